package ptxbuild_test

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// cells is how many words of each memory a thread of a random kernel owns.
const cells = 8

// program writes a kernel from a list of random numbers. Its threads reuse a few registers and cells,
// and trade cells at barriers, so that most wrong orders change the result.
type program struct {
	function
	dice                     []int
	ints, floats             []operand
	global, shared, neighbor operand
}

func (p *program) roll(n int) int {
	if len(p.dice) == 0 {
		return 0
	}
	die := p.dice[0]
	p.dice = p.dice[1:]
	return die % n
}

func (p *program) pick(from []operand) operand { return from[p.roll(len(from))] }
func (p *program) cell(base operand) operand   { return base.Offset(int64(4 * p.roll(cells))) }
func (p *program) test() operand               { return p.Compare(ptx.CmpLT, p.pick(p.ints), p.pick(p.ints)) }

func (p *program) statements(depth int, convergent bool) {
	for n := 2 + p.roll(24>>depth); n > 0 && len(p.dice) > 0; n-- {
		p.statement(depth, convergent)
	}
}

func (p *program) statement(depth int, convergent bool) {
	i, x := p.pick(p.ints), p.pick(p.floats)
	switch kind := p.roll(18); {
	case kind == 0:
		p.Assign(i, p.Mad(p.pick(p.ints), ptx.Imm(2654435761), p.pick(p.ints)))
	case kind == 1:
		p.Assign(x, p.Min(p.Mad(x, ptx.ImmF32(0.5), p.Convert(ptx.F32, p.And(i, ptx.Imm(255)))), ptx.Imm(300)))
	case kind == 2:
		p.Assign(i, p.Convert(ptx.U32, p.Convert([]ptx.Type{ptx.BF16, ptx.E4M3, ptx.F16}[p.roll(3)], x)))
	case kind == 3 || kind == 4:
		p.Assign(i, p.Add(i, p.Load(ptx.Global, ptx.U32, p.cell(p.global))))
	case kind == 5:
		p.Store(ptx.Global, p.cell(p.global), i)
	case kind == 6:
		p.Store(0, p.Generic(ptx.Shared, p.cell(p.shared)), i)
	case kind == 7:
		p.Assign(i, p.Load(ptx.Shared, ptx.U32, p.cell(p.shared)))
	case kind == 8:
		p.Assign(i, p.Atomic(ptx.OpXor, ptx.Global, p.cell(p.global), p.pick(p.ints)))
	case kind == 9:
		p.Comment("a carry")
		ptx.AddCC{Type: ptx.U32, D: i, A: i, B: p.pick(p.ints)}.Emit(p)
		ptx.Addc{Type: ptx.U32, D: p.pick(p.ints), A: p.pick(p.ints), B: ptx.Imm(0)}.Emit(p)
	case kind == 10:
		p.Guarded(p.test(), func() { p.Assign(i, p.Load(ptx.Global, ptx.U32, p.cell(p.global))) })
	case kind == 11:
		p.CopyAsync(p.cell(p.shared), p.cell(p.global), 4, operand{})
		p.CommitCopies()
		p.WaitCopies(0)
	case kind == 12 && convergent:
		p.Assign(i, p.Shuffle(ptx.ShuffleBfly, i, ptx.Imm(1+p.roll(31))))
	case kind == 13 && convergent:
		p.SyncBlock()
		p.Assign(i, p.Load(ptx.Shared, ptx.U32, p.cell(p.neighbor)))
		p.SyncBlock()
	case kind == 14 && depth < 3:
		p.IfElse(p.test(), func() { p.statements(depth+1, false) }, func() { p.statements(depth+1, false) })
	case kind == 15 && depth < 3:
		p.For(ptx.Imm(0), ptx.Imm(3), ptx.Imm(1), func(operand) { p.statements(depth+1, convergent) }, ptxbuild.Unroll(1+p.roll(2)))
	default:
		p.Assign(i, p.Xor(p.Shr(p.pick(p.ints), ptx.Imm(p.roll(9))), p.pick(p.ints)))
	}
}

func randomKernel(m *ptxbuild.Module, name string, dice []int) function {
	k := m.Kernel(name)
	k.Block(64)
	shared := k.Shared("cells", 64*4*cells, 4)
	p := &program{
		function: k, dice: dice, global: k.Index(k.Pointer("memory"), ptx.TidX, 8*cells),
		shared: k.Index(shared, ptx.TidX, 4*cells), neighbor: k.Index(shared, k.Xor(ptx.TidX, ptx.Imm(33)), 4*cells),
	}
	for n := range cells {
		word := k.Load(ptx.Global, ptx.U32, p.global.Offset(int64(4*n)))
		if k.Store(ptx.Shared, p.shared.Offset(int64(4*n)), word); n < 4 {
			p.ints, p.floats = append(p.ints, word), append(p.floats, k.Var(ptx.F32, ptx.Imm(n)))
		}
	}
	for len(p.dice) > 0 {
		p.statements(0, true)
	}
	k.Store(ptx.Global, p.global.Offset(4*cells), p.ints...)
	k.Store(ptx.Global, p.global.Offset(6*cells), p.floats...)
	return k
}

func runRandom(t *testing.T, k function) []uint32 {
	kernel, err := k.Build()
	if err != nil {
		t.Fatal(err)
	}
	words := make([]uint32, 64*2*cells)
	for i := range words {
		words[i] = uint32(i) * 2246822519
	}
	gpu := sim.Config{}.Open()
	memory := devicetest.Upload(t, gpu, words)
	devicetest.Run(t, gpu, kernel, device.Dim3{X: 1}, memory)
	return devicetest.Download[uint32](t, memory)
}

// writersSeen maps each instruction to the instructions whose results it reads in straight-line order, and those that it overwrites.
func writersSeen(f *ptx.Function) map[ptx.Inst][]ptx.Inst {
	seen, last := map[ptx.Inst][]ptx.Inst{}, map[int]ptx.Inst{}
	for _, in := range f.Body {
		var written []int
		for i := range f.Operands(in) {
			for _, o := range append([]operand{f.Guard(in)}, f.Elements(in, i)...) {
				if o.Kind() == ptx.RegisterOperand {
					seen[in] = append(seen[in], last[o.Register()])
					if in.Variant().Operands[i].Role != ptx.In && o != f.Guard(in) {
						written = append(written, o.Register())
					}
				}
			}
		}
		for _, register := range written {
			last[register] = in
		}
	}
	return seen
}

var dice = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) int { return int(rapid.Uint64().Draw(t, "die") * 0x9e3779b97f4a7c15 >> 40) }), 60, 240)

func TestSchedulingKeepsDependencesAndResults(t *testing.T) {
	moved := map[ptxbuild.Strategy]int{}
	for seed := range 60 {
		rolls := dice.Example(seed)
		want := runRandom(t, randomKernel(ptxbuild.New(ptx.SM80), "random", rolls))
		for _, strategy := range []ptxbuild.Strategy{ptxbuild.MostParallelism, ptxbuild.LeastPressure} {
			k := randomKernel(ptxbuild.New(ptx.SM80), "random", rolls)
			before := writersSeen(k.Stream().Function())
			report := k.Schedule(strategy)
			moved[strategy] += report.Moved
			if goal := []ptxbuild.Change{report.CriticalPath, report.PeakLive}[strategy]; goal.After > goal.Before {
				t.Errorf("seed %d, strategy %d made it worse: %v", seed, strategy, report)
			}
			if !maps.EqualFunc(before, writersSeen(k.Stream().Function()), slices.Equal) {
				t.Errorf("seed %d, strategy %d: an instruction follows another writer of its registers", seed, strategy)
			}
			if diff := cmp.Diff(want, runRandom(t, k)); diff != "" {
				t.Fatalf("seed %d, strategy %d changed the result:\n%s", seed, strategy, diff)
			}
		}
	}
	if moved[ptxbuild.MostParallelism] < 500 || moved[ptxbuild.LeastPressure] < 100 {
		t.Errorf("only %v instructions moved, which tests little", moved)
	}
}

func TestRandomKernelsAssemble(t *testing.T) {
	m := ptxbuild.New(ptx.SM90)
	for seed := range 20 {
		randomKernel(m, fmt.Sprint("plain", seed), dice.Example(seed))
		randomKernel(m, fmt.Sprint("scheduled", seed), dice.Example(seed)).Schedule(ptxbuild.Strategy(seed % 2))
	}
	text, err := m.Text()
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := m.Text(); !bytes.Equal(text, again) {
		t.Error("a second Text differs from the first")
	}
	testtool.MustAssemble(t, text, "sm_90")
}
