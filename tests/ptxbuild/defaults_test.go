package ptxbuild_test

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestALiteralConvertsAsARegisterDoes(t *testing.T) {
	for _, to := range scalars {
		for from, literal := range map[ptx.Type]func(uint64) operand{
			ptx.U64: ptx.Imm[uint64], ptx.S64: func(n uint64) operand { return ptx.Imm(int64(n)) },
		} {
			// The last lies just above a tie of bf16, by less than a float64 can hold.
			for _, n := range []uint64{0, 2, 300, math.MaxUint64, 1 << 63, 1<<60 + 1<<52 + 1} {
				got := mapOnSim(t, ptx.SM80, from, []uint64{n}, func(k function, _ operand) operand { return k.Convert(to, literal(n)) })[0]
				if want := codeOf(to, valueOf(from, n), true); got != want {
					t.Errorf("the .%v literal %#x became the .%v %#x, want %#x", from, n, to, got, want)
				}
			}
		}
	}
}

func TestForGoesTheWayItsStepSays(t *testing.T) {
	const mostPasses = 12
	rapid.Check(t, func(r *rapid.T) {
		typ := rapid.SampledFrom([]ptx.Type{ptx.S16, ptx.U16, ptx.S32, ptx.U32, ptx.S64, ptx.U64}).Draw(r, "type")
		exact := func(name string) *big.Int {
			base := rapid.SampledFrom([]uint64{0, lowBits(typ) / 3, lowBits(typ) / 2}).Draw(r, name)
			n, _ := valueOf(typ, (base+uint64(rapid.Int64Range(-9, 9).Draw(r, name+" offset")))&lowBits(typ)).Int(nil)
			return n
		}
		literal := func(n *big.Int) operand {
			if n.IsInt64() {
				return ptx.Imm(n.Int64())
			}
			return ptx.Imm(n.Uint64())
		}
		first, end, step := exact("first"), exact("end"), exact("step")
		inRegister, copies := rapid.Bool().Draw(r, "in a register"), 1
		if !inRegister {
			copies = rapid.IntRange(1, 5).Draw(r, "copies")
			if typ.Kind() == ptx.UnsignedKind && step.IsInt64() && rapid.Bool().Draw(r, "down") {
				step.Neg(step)
			}
		}
		if step.Sign() == 0 {
			return
		}
		var want uint64
		for i, n := new(big.Int).Set(first), 0; end.Cmp(i) == step.Sign() && n < mostPasses; n++ {
			want = want*31 + uint64(literal(i).Value()) + 1
			i.Add(i, step)
		}
		got := mapOnSim(t, ptx.SM80, typ, []uint64{0}, func(k function, _ operand) operand {
			hash, passes, by := k.Var(ptx.U64, ptx.Imm(0)), k.Var(ptx.U32, ptx.Imm(0)), literal(step)
			if inRegister {
				by = k.Var(typ, by)
			}
			k.For(k.Var(typ, literal(first)), literal(end), by, func(i operand) {
				k.Assign(hash, k.Mad(hash, ptx.Imm(31), k.Add(k.Convert(ptx.U64, i), ptx.Imm(1))))
				k.Assign(passes, k.Add(passes, ptx.Imm(1)))
				k.If(k.Compare(ptx.CmpEQ, passes, ptx.Imm(mostPasses)), k.Break)
			}, ptxbuild.Unroll(copies))
			return hash
		})[0]
		if got != want {
			r.Errorf("from %v to %v by %v: the passes hash to %#x, want %#x", first, end, step, got, want)
		}
	})
}

func TestValuesThatWereWrongInSilence(t *testing.T) {
	imm := ptx.Imm[int]
	never := func(k function, x operand) operand { return k.Compare(ptx.CmpNE, x, x) }
	clear := func(sink ptx.Sink, x operand) { ptx.Mov{Type: ptx.S32, D: x, A: imm(0)}.Emit(sink) }
	// Each starts from a 7, and must leave one.
	for name, build := range map[string]func(k function, x operand){
		"a step of -1 in a register": func(k function, x operand) {
			k.For(x, imm(-1), k.Var(ptx.S32, imm(-1)), func(operand) { k.Assign(x, k.Add(x, imm(1))) })
			k.Assign(x, k.Sub(x, imm(8)))
		},
		"a sink used twice": func(k function, x operand) {
			sink := k.When(never(k, x))
			clear(sink, x)
			clear(sink, x)
		},
		"a sink that is not used": func(k function, x operand) {
			clear(k, x)
			k.When(never(k, x))
			k.Assign(x, imm(7))
		},
		"a sink from outside a guard": func(k function, x operand) {
			sink := k.When(never(k, x).Not())
			k.Guarded(never(k, x), func() { clear(sink, x) })
		},
		"data under a guard": func(k function, x operand) {
			k.Guarded(never(k, x), func() { k.Stream().Append(ptx.OpcodeMov, []string{"s32"}, x, imm(0)) })
		},
		"a call under the stream's guard": func(k function, x operand) {
			trap := k.Module().Func("stop", 0)
			ptx.Trap{}.Emit(trap)
			k.Stream().SetGuard(never(k, x))
			k.Call(trap)
			clear(k, x)
			k.Stream().SetGuard(operand{})
		},
		"a negated literal": func(k function, x operand) {
			k.Assign(x, k.Convert(ptx.S32, k.Mul(k.Convert(ptx.F32, k.Div(x, imm(1).Neg())), imm(1).Neg())))
			k.Assign(x, k.Neg(k.Div(x, imm(1).Neg())))
		},
		"the only lane": func(k function, x operand) { clear(k, k.Unpack(x)[0]) },
		"a break in a condition": func(k function, x operand) {
			clear(k, x)
			k.For(imm(0), imm(7), imm(1), func(operand) {
				k.While(func() operand { k.Break(); return never(k, x) }, func() {})
				k.Assign(x, k.Add(x, imm(1)))
			})
		},
	} {
		if got := mapOnSim(t, ptx.SM80, ptx.S32, []uint64{7}, func(k function, x operand) operand { build(k, x); return x }); got[0] != 7 {
			t.Errorf("%s: got %d, want 7", name, int32(got[0]))
		}
	}
}

func TestAnIndexIsSignedAsItsTypeIs(t *testing.T) {
	for _, typ := range []ptx.Type{ptx.U8, ptx.U16, ptx.U32, ptx.S8, ptx.S16, ptx.S32} {
		for _, base := range []ptx.Type{ptx.U32, ptx.U64} {
			for _, stride := range []int{3, -3} {
				got := mapOnSim(t, ptx.SM80, typ, []uint64{lowBits(typ)}, func(k function, i operand) operand {
					return k.Index(k.Var(base, ptx.Imm(100)), i, stride)
				})
				i, _ := valueOf(typ, lowBits(typ)).Int64()
				if want := uint64(100+i*int64(stride)) & lowBits(base); !slices.Equal(got, []uint64{want}) {
					t.Errorf("the .%v index %d by %d from a .%v: got %#x, want %#x", typ, i, stride, base, got, want)
				}
			}
		}
	}
}
