package spvbuild_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A statement of a random program works on one number, and has a meaning both in Go and in SPIR-V.
type statement struct {
	run  func(x *uint32) exit
	emit func(f fn, x spirv.ID)
}

type exit int

const (
	goesOn exit = iota
	breaks
	continues
	returns
)

type programmer struct{ *rand.Rand }

func (p programmer) block(depth int, inLoop bool) statement {
	var list []statement
	for range p.IntN(4) {
		list = append(list, p.statement(depth, inLoop))
	}
	// A jump can only end a block, but what follows a branch whose arms all jump is dead code too.
	if jump := exit(p.IntN(8)); jump == returns || inLoop && jump > goesOn && jump < returns {
		list = append(list, statement{
			func(*uint32) exit { return jump },
			func(f fn, x spirv.ID) {
				[]func(){breaks: f.Break, continues: f.Continue, returns: func() { f.ReturnValue(f.Load(x)) }}[jump]()
			},
		})
	}
	return statement{
		func(x *uint32) exit {
			for _, s := range list {
				if e := s.run(x); e != goesOn {
					return e
				}
			}
			return goesOn
		},
		func(f fn, x spirv.ID) {
			for _, s := range list {
				s.emit(f, x)
			}
		},
	}
}

func (p programmer) statement(depth int, inLoop bool) statement {
	shift, salt := p.Uint32N(6), p.Uint32()
	pick := func(x *uint32, n uint32) uint32 { return *x >> shift % n }
	emitPick := func(f fn, x spirv.ID, n uint32) spirv.ID { return f.Rem(f.Shr(f.Load(x), f.U32(shift)), f.U32(n)) }
	kind := p.IntN(7)
	switch {
	case depth == 0 || kind == 0:
		return statement{
			func(x *uint32) exit { *x = *x*31 + salt; return goesOn },
			func(f fn, x spirv.ID) { f.Store(x, f.Add(f.Mul(f.Load(x), f.U32(31)), f.U32(salt))) },
		}
	case kind <= 2:
		arms := []statement{p.block(depth-1, inLoop), p.block(depth-1, inLoop)}[:kind]
		return statement{
			func(x *uint32) exit { return runArm(arms, pick(x, 2), x) },
			func(f fn, x spirv.ID) {
				then, even := func() { arms[0].emit(f, x) }, f.Equal(emitPick(f, x, 2), f.U32(0))
				if kind == 1 {
					f.If(even, then)
				} else {
					f.IfElse(even, then, func() { arms[1].emit(f, x) })
				}
			},
		}
	case kind == 3:
		arms := []statement{p.block(depth-1, inLoop), p.block(depth-1, inLoop), p.block(depth-1, inLoop)}[:p.IntN(4)]
		values := [][]int64{{0, 3}, {1}, nil}
		return statement{
			func(x *uint32) exit { return runArm(arms, []uint32{0, 1, 2, 0, 2}[pick(x, 5)], x) },
			func(f fn, x spirv.ID) {
				var cases []spvbuild.Case
				for i, arm := range arms {
					cases = append(cases, spvbuild.Case{Values: values[i], Body: func() { arm.emit(f, x) }})
				}
				f.Switch(emitPick(f, x, 5), cases...)
			},
		}
	}
	body := p.block(depth-1, true)
	return statement{
		func(x *uint32) exit {
			for i := range pick(x, 4) {
				*x += i
				if e := body.run(x); e == breaks {
					break
				} else if e == returns {
					return e
				}
			}
			return goesOn
		},
		func(f fn, x spirv.ID) {
			emitLoop(f, kind-4, emitPick(f, x, 4), func(i spirv.ID) {
				f.Store(x, f.Add(f.Load(x), i))
				body.emit(f, x)
			})
		},
	}
}

func runArm(arms []statement, i uint32, x *uint32) exit {
	if int(i) >= len(arms) {
		return goesOn
	}
	return arms[i].run(x)
}

// emitLoop counts with For, While or Loop.
func emitLoop(f fn, spelling int, rounds spirv.ID, body func(i spirv.ID)) {
	if spelling == 0 {
		f.For(f.U32(0), rounds, f.U32(1), body)
		return
	}
	counter := f.Variable(f.U32(0))
	more := func() spirv.ID { return f.Less(f.Load(counter), rounds) }
	round := func() {
		i := f.Load(counter)
		f.Store(counter, f.Add(i, f.U32(1)))
		body(i)
	}
	if spelling == 1 {
		f.While(more, round)
	} else {
		f.Loop(func() { f.IfElse(more(), round, f.Break) }, spirv.LoopControlDontUnroll)
	}
}

func TestRandomControlFlow(t *testing.T) {
	const lanes = 64
	d := drivers.Lavapipe(t)
	changed := 0
	for seed := range uint64(80) {
		p := programmer{rand.New(rand.NewPCG(seed, 0))}
		program := []statement{p.statement(4, false), p.statement(3, false)}
		env := []spvbuild.Environment{spvbuild.Vulkan1_1, spvbuild.Vulkan1_4}[seed%2]
		b := spvbuild.New(env)
		f := b.Function(b.Uint(32), b.Uint(32))
		x := f.Variable(f.Param(0))
		for _, s := range program {
			s.emit(f, x)
		}
		f.ReturnValue(f.Load(x))
		main := b.Compute("main", lanes, 1, 1)
		element := main.Element(b.StorageBuffer(0, 0, b.Uint(32)), main.Builtin(spirv.BuiltInLocalInvocationIndex))
		main.Store(element, main.Call(f.ID(), main.Load(element)))
		main.Return()

		inputs := make([]uint32, lanes)
		for i := range inputs {
			inputs[i] = p.Uint32()
		}
		data := devicetest.Upload(t, d, inputs)
		devicetest.Run(t, d, device.Kernel{Code: finish(t, b, env)}, device.Dim3{X: 1}, data)
		for i, got := range devicetest.Download[uint32](t, data) {
			want := inputs[i]
			if program[0].run(&want) != returns {
				program[1].run(&want)
			}
			if got != want {
				t.Fatalf("program %d takes %#x to %#x, want %#x", seed, inputs[i], got, want)
			}
			if got != inputs[i] {
				changed++
			}
		}
	}
	if changed < 40*lanes {
		t.Errorf("only %d runs changed their number, so the programs test little", changed)
	}
}
