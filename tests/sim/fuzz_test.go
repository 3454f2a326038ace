package sim_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// forms holds the variants of each instruction, by the line of the table that allows them.
// A few instructions have so many that listing them all takes gigabytes, so they are cut short.
var forms = sync.OnceValue(func() map[ptx.Opcode][][]*ptx.Variant {
	all, most := map[ptx.Opcode][][]*ptx.Variant{}, 1500
	if *exhaustive {
		most = 15000
	} else if testing.Short() {
		most = 10
	}
	for _, opcode := range ptx.Opcodes() {
		last, count := -1, 0
		for v := range opcode.Variants() {
			if count++; count > most {
				break
			}
			if v.Form != last {
				all[opcode], last = append(all[opcode], nil), v.Form
			}
			form := &all[opcode][len(all[opcode])-1]
			*form = append(*form, v)
		}
	}
	return all
})

// A scribbler writes instructions of the table at random. Their registers start with values that
// mean something, such as addresses and descriptors, so that many get past the simulator's first check.
type scribbler struct {
	*rand.Rand
	*ptx.Stream
	registers map[int][]ptx.Operand // by width
	top       ptx.Operand
}

func pick[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

func newScribbler(seed uint64, target ptx.Target) *scribbler {
	m := ptx.NewModule(target)
	m.Declare(ptx.Symbol{Name: "smem", Space: ptx.Shared, Type: ptx.B8, Align: 1024, Dims: []int{16384}})
	s := &scribbler{Rand: rand.New(rand.NewPCG(seed, 0)), Stream: m.Kernel("k"), registers: map[int][]ptx.Operand{}}
	s.Param("data", ptx.U64)
	s.DeclareParam(ptx.Symbol{Name: "map", Space: ptx.Param, Type: ptx.B8, Align: 64, Dims: []int{device.TensorMapBytes}})
	m.Fail(s.Function().AddAttribute(ptx.Attribute{Name: "reqnctapercluster", Values: []int{2}}))
	const (
		thread = ".reg .b32 t; mov.u32 t, %tid.x; "
		shared = "mov.u32 %0, smem; "
		global = "ld.param.u64 %0, [data]; "
	)
	for _, group := range []struct {
		t      ptx.Type
		starts []string
	}{
		{ptx.Pred, []string{"mov.pred %0, 1;", "mov.pred %0, 0;", thread + "setp.eq.u32 %0, t, 0;", thread + "setp.lt.u32 %0, t, 32;"}},
		{ptx.B8, []string{""}},
		{ptx.B16, []string{"mov.b16 %0, 1;", "mov.b16 %0, 3;", "mov.b16 %0, -1;"}},
		{ptx.B32, []string{
			"mov.b32 %0, 0;", "mov.b32 %0, 0;", "mov.b32 %0, 1;", "mov.b32 %0, 32;", "mov.b32 %0, -1;", "mov.b32 %0, 0x80000000;", "mov.u32 %0, %tid.x;",
			"mov.b32 %0, 0x8020010;", "mov.b32 %0, 0x10840480;", thread + "shr.u32 t, t, 5; shl.b32 %0, t, 21;", // for tcgen05
			shared + "add.u32 %0, %0, 1024;", thread + shared + "mad.lo.u32 %0, t, 32, %0;",
			thread + shared + "add.u32 %0, %0, 8192; .reg .pred p; setp.eq.u32 p, t, 0; @p mbarrier.init.shared.b64 [%0], 128; barrier.cluster.arrive; barrier.cluster.wait;",
		}},
		{ptx.B64, []string{
			"mov.b64 %0, 0;", "mov.b64 %0, -1;", "mov.b64 %0, 0x8000000000000000;", "mov.b64 %0, 0x1000080040;", "mov.b64 %0, 0x401000080040;",
			global, thread + global + "mad.wide.u32 %0, t, 32, %0;", "cvta.param.u64 %0, map;", "cvta.shared.u64 %0, smem;", "cvta.shared.u64 %0, smem+8192;",
		}},
		{ptx.B128, []string{"", ""}},
	} {
		for _, text := range group.starts {
			r := s.Reg(group.t)
			m.Fail(parser.Inline(s.Stream, text, r))
			s.registers[group.t.Bits()] = append(s.registers[group.t.Bits()], r)
		}
	}
	if target == ptx.SM100a {
		m.Fail(parser.Inline(s.Stream, "@%0 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [smem+16380], 512; bar.sync 0;", s.registers[1][3]))
	}
	if target == ptx.SM90a {
		ptx.WgmmaFence{}.Emit(s.Stream)
	}
	s.top = s.Label()
	s.Place(s.top)
	return s
}

func (s *scribbler) scalar(info ptx.OperandInfo) ptx.Operand {
	switch chance := s.IntN(20); {
	case info.Address:
		return pick(s.Rand, s.registers[pick(s.Rand, 32, 64)]...)
	case chance == 0:
		return pick(s.Rand, ptx.Blank, s.top)
	case len(s.registers[info.Type.Register().Bits()]) == 0 || info.Role == ptx.In && chance < 9:
		return ptx.Imm(pick[int64](s.Rand, 0, 0, 1, 1, 1, 1, -1, 2, 4, 8, 16, 32, 128, 1<<31-1))
	case chance == 19 && info.Role == ptx.In:
		return pick(s.Rand, s.registers[1]...)
	}
	return pick(s.Rand, s.registers[info.Type.Register().Bits()]...)
}

// add appends an instruction, if it finds operands that fit and the target has it.
func (s *scribbler) add(v *ptx.Variant) bool {
	operands, guard := make([]ptx.Operand, len(v.Operands)), pick(s.Rand, ptx.Operand{}, pick(s.Rand, s.registers[1]...))
	choose := func(i int) {
		if operands[i] = s.scalar(v.Operands[i]); v.Operands[i].Len > 0 {
			elements := make([]ptx.Operand, v.Operands[i].Len)
			for j := range elements {
				if elements[j] = operands[i]; j < 5 {
					elements[j] = s.scalar(v.Operands[i])
				}
			}
			operands[i] = s.Vector(elements)
		}
	}
	for i := range operands {
		choose(i)
	}
	for range 100 {
		var misfit *ptx.OperandError
		if err := ptx.Internal.Append(s.Stream, []*ptx.Variant{v}, guard, operands, 0); !errors.As(err, &misfit) {
			return err == nil
		}
		choose(misfit.Operand)
	}
	return false
}

func (s *scribbler) text(t testing.TB) []byte {
	code, err := s.Function().Module().Text()
	if err != nil {
		t.Fatal(err)
	}
	return code
}

var targets = []ptx.Target{ptx.SM90a, ptx.SM100a, ptx.SM120a}

func scribble(t testing.TB, seed uint64) []byte {
	s := newScribbler(seed, targets[seed%3])
	for left := 1 + s.IntN(6); left > 0; {
		opcode := pick(s.Rand, append(ptx.Opcodes(), ptx.OpcodeBra, ptx.OpcodeBra)...)
		if all := forms()[opcode]; len(all) > 0 && s.add(pick(s.Rand, pick(s.Rand, all...)...)) {
			left--
		}
	}
	return s.text(t)
}

// survive launches a text's kernels twice. Whatever they do, it must be the same both times, and no crash.
func survive(t *testing.T, code []byte) (err error) {
	for _, f := range kernelsIn(code) {
		var memory [2][]byte
		var outcome [2]error
		for i := range 2 {
			if memory[i], outcome[i] = launchBlind(t, code, f, 8192, 50*time.Millisecond); errors.Is(outcome[i], context.DeadlineExceeded) {
				return outcome[i]
			}
		}
		if err = outcome[0]; fmt.Sprint(err) != fmt.Sprint(outcome[1]) || !bytes.Equal(memory[0], memory[1]) {
			t.Errorf("two launches differ: %v\n%s", outcome, code)
		}
	}
	return err
}

// TestEveryFormRunsOrIsRefusedByName leaves out the arithmetic, of which package sim tests every variant.
func TestEveryFormRunsOrIsRefusedByName(t *testing.T) {
	seed, refused, swept := uint64(0), map[ptx.Opcode]int{}, sweep.Opcodes()
	for i, opcode := range ptx.Opcodes() {
		if slices.Contains(swept, opcode) || testing.Short() && i%4 != 0 {
			continue
		}
		for _, form := range forms()[opcode] {
			for _, target := range targets {
				seed++
				s := newScribbler(seed, target)
				v := pick(s.Rand, form...)
				if !s.add(v) {
					continue
				}
				switch err := survive(t, s.text(t)); {
				case errors.Is(err, device.ErrUnsupported) && strings.Contains(err.Error(), "does not model "+v.Mnemonic):
					if refused[opcode]++; strings.HasSuffix(err.Error(), v.Mnemonic) {
						t.Errorf("%v; it must also say what the feature is", err)
					}
				case err != nil && !errors.As(err, new(*sim.Report)) && !errors.Is(err, context.DeadlineExceeded):
					t.Errorf("%s: %v", v.Mnemonic, err)
				}
				break
			}
		}
	}
	t.Log("refused:", refused)
}

func TestRandomKernelsNeverCrash(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		code := scribble(t, rapid.Uint64().Draw(r, "seed"))
		r.Logf("%s", code)
		_ = survive(t, code) // any error will do
	})
}

// TestAWrongNumberNeverCrashes flips a bit of one literal in a compiled kernel. That reaches
// the tensor cores and TMA with operands that are nearly right, which random kernels seldom do.
func TestAWrongNumberNeverCrashes(t *testing.T) {
	literal := regexp.MustCompile(`[ +{](\d+)[;,\]}]`)
	all := slices.DeleteFunc(committed(t), large)
	rapid.Check(t, func(r *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0))
		k := pick(random, all...)
		at := pick(random, literal.FindAllSubmatchIndex(k.PTX, -1)...)
		n, _ := strconv.ParseUint(string(k.PTX[at[2]:at[3]]), 10, 64)
		n ^= 1 << random.IntN(bits.Len64(n)+2)
		r.Logf("%s has %d at byte %d", k.Name, n, at[2])
		k.PTX, k.Grid = slices.Concat(k.PTX[:at[2]], strconv.AppendUint(nil, n, 10), k.PTX[at[3]:]), k.Cluster
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, _ = k.Run(ctx, sim.Config{}.Open()) // any error will do
	})
}

func FuzzLaunch(f *testing.F) {
	for seed := range uint64(30) {
		f.Add(scribble(f, seed))
	}
	for _, name := range []string{"triton_sm80_softmax", "cute_sm90_wgmma_e4m3_plain", "cute_sm100_tcgen05_f16_pair_m128"} {
		f.Add(named(f, name).PTX)
	}
	f.Fuzz(func(t *testing.T, code []byte) { _ = survive(t, code) })
}
