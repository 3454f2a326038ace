package ptx_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func text(t *testing.T, m *ptx.Module) string {
	t.Helper()
	code, err := m.Text()
	if err != nil {
		t.Fatal(err)
	}
	return string(code)
}

func TestEmitAllocatesNothing(t *testing.T) {
	k := ptx.NewModule(ptx.SM80).Kernel("k")
	p, x := k.Reg(ptx.U64), k.Regs(ptx.F32, 4)
	// The average is rounded down, which leaves out the growth of the module.
	if n := testing.AllocsPerRun(1000, func() {
		ptx.Ld{Space: ptx.Global, Vec: ptx.Vec4, Type: ptx.F32, DVec: x, A: p.Offset(16)}.Emit(k)
		ptx.Fma{Round: ptx.RoundRN, Type: ptx.F32, D: k.Reg(ptx.F32), A: x[0], B: x[1], C: ptx.ImmF32(1)}.Emit(k)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
	text(t, k.Function().Module())
}

func TestDecodeGivesBackTheStruct(t *testing.T) {
	k := ptx.NewModule(ptx.SM80).Kernel("k")
	load := ptx.Ld{Space: ptx.Global, Vec: ptx.Vec2, Type: ptx.F32, DVec: k.Regs(ptx.F32, 2), A: k.Reg(ptx.U64).Offset(-8)}
	load.Emit(k)
	f := k.Function()
	if diff := cmp.Diff(ptx.Instruction(&load), ptx.Lift(f, f.Body[0]), cmp.AllowUnexported(ptx.Operand{})); diff != "" {
		t.Error(diff)
	}
	if new(ptx.St).Decode(f, f.Body[0]) {
		t.Error("a load decodes as a store")
	}
}

// The sizes pass every threshold of the storage: the first room, several chunks, and a list longer than a chunk.
func TestLongFunctionsKeepEveryOperand(t *testing.T) {
	m := ptx.NewModule(ptx.SM80)
	k, want := m.Kernel("k"), []string{}
	first := k.Reg(ptx.U32)
	for i := range 12_000 {
		ptx.Add{Type: ptx.U32, D: k.Reg(ptx.U32), A: first, B: ptx.Imm(i)}.Emit(k)
		want = append(want, fmt.Sprintf("\tadd.u32 %%u%d, %%u0, %d;\n", i+1, i))
		if i%1500 == 0 {
			arguments, types := make([]ptx.Operand, i), make([]ptx.Type, i)
			for n := range arguments {
				arguments[n], types[n] = first, ptx.U32
			}
			ptx.Call{Func: m.Extern(fmt.Sprint("f", i), 0, types...), Args: arguments}.Emit(k)
			want = append(want, fmt.Sprintf("\tcall f%d%s;\n", i, list(i)))
		}
	}
	if _, body, _ := strings.Cut(text(t, m), ">;\n\n"); body != strings.Join(want, "")+"}\n" {
		t.Errorf("the body differs; it starts %.300q", body)
	}
}

func list(n int) string {
	if n == 0 {
		return ""
	}
	return ", (%u0" + strings.Repeat(", %u0", n-1) + ")"
}

func TestNamesStayDistinctAmongMany(t *testing.T) {
	const count = 40
	for repeated := range count {
		m := ptx.NewModule(ptx.SM80)
		k := m.Kernel("k")
		var params []ptx.Operand
		for i := range count {
			params = append(params, k.Param(fmt.Sprint("p", i), ptx.U32))
		}
		name := fmt.Sprint("p", repeated)
		if m.Kernel("other").Param(name, ptx.U32); k.Find(name) != params[repeated] || m.Err() != nil {
			t.Fatalf("%s is not found, or not free in another kernel: %v", name, m.Err())
		}
		if m.Kernel(name); m.Err() == nil {
			t.Fatalf("a kernel may shadow %s", name)
		}
	}
}

func TestAppendTextNeedsNoSpareRoom(t *testing.T) {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("k")
	for range 50 {
		ptx.Bar{Action: ptx.ActionSync, Barrier: k.Reg(ptx.U32), Threads: k.Reg(ptx.U32)}.Emit(k)
	}
	want := "// before\n" + text(t, m)
	for room := len("// before\n"); room < len(want)+40; room++ {
		if got, _ := m.AppendText(append(make([]byte, 0, room), "// before\n"...)); !bytes.Equal(got, []byte(want)) {
			t.Fatalf("with room for %d bytes:\n%s", room, got)
		}
	}
}

func TestTryLeavesNothingOfAFailure(t *testing.T) {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("k")
	x := k.Reg(ptx.B32)
	before := text(t, m)
	if k.Try(func() {
		ptx.Bmsk{Bound: ptx.BoundClamp, D: x, A: x, B: x}.Emit(k) // raises the version
		ptx.WgmmaFence{}.Emit(k)
	}) {
		t.Error("sm_80 has wgmma")
	}
	if after := text(t, m); after != before {
		t.Errorf("the module became\n%s", after)
	}
}
