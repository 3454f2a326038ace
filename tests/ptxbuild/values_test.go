package ptxbuild_test

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

type (
	operand  = ptx.Operand
	function = *ptxbuild.Function
)

// mapOnSim gives each input to one thread as a t, in warps of 32, and returns the bits of what body makes of it.
func mapOnSim(t *testing.T, target ptx.Target, typ ptx.Type, inputs []uint64, body func(k function, x operand) operand) []uint64 {
	t.Helper()
	k := ptxbuild.New(target).Kernel("map")
	k.Block(32)
	i := k.GlobalID(ptxbuild.X)
	s := site{Function: k, global: k.Index(k.Pointer("in"), i, 8)}
	x := s.of(typ)
	s.global = k.Index(k.Pointer("out"), i, 8)
	s.keep(body(k, x))
	kernel, err := k.Build()
	if err != nil {
		t.Fatal(err)
	}
	gpu := sim.Config{}.Open()
	warps := (len(inputs) + 31) / 32
	padded := append(slices.Clone(inputs), make([]uint64, 32*warps-len(inputs))...)
	out := devicetest.Upload(t, gpu, make([]uint64, len(padded)))
	devicetest.Run(t, gpu, kernel, device.Dim3{X: warps}, devicetest.Upload(t, gpu, padded), out)
	return devicetest.Download[uint64](t, out)[:len(inputs)]
}

var hostFormats = map[ptx.Type]minifloat.Format{
	ptx.F32: minifloat.F32, ptx.F16: minifloat.F16, ptx.BF16: minifloat.BF16, ptx.TF32: minifloat.TF32,
	ptx.E4M3: minifloat.E4M3, ptx.E5M2: minifloat.E5M2, ptx.E3M2: minifloat.E3M2, ptx.E2M3: minifloat.E2M3,
	ptx.E2M1: minifloat.E2M1, ptx.UE8M0: minifloat.UE8M0, ptx.UE4M3: minifloat.UE4M3,
}

func lowBits(t ptx.Type) uint64 {
	if t == ptx.UE4M3 {
		return 0x7f
	}
	return 1<<t.Bits() - 1
}

// valueOf returns what some bits mean as a t, or nil for a NaN.
func valueOf(t ptx.Type, code uint64) *big.Float {
	var x float64
	switch {
	case t.Kind() == ptx.SignedKind:
		return new(big.Float).SetInt64(int64(code) << (64 - t.Bits()) >> (64 - t.Bits()))
	case t.Kind() != ptx.FloatKind:
		return new(big.Float).SetUint64(code)
	case t == ptx.F64:
		x = math.Float64frombits(code)
	case t == ptx.TF32:
		x = float64(math.Float32frombits(uint32(code)))
	default:
		x = float64(hostFormats[t].Float32(uint32(code)))
	}
	if math.IsNaN(x) {
		return nil
	}
	return big.NewFloat(x)
}

// codeOf rounds a number to a t as the documentation of Convert says.
func codeOf(t ptx.Type, x *big.Float, fromInteger bool) uint64 {
	if t == ptx.Pred {
		return uint64(x.Sign() & 1)
	}
	if t.Kind() != ptx.FloatKind {
		low, high := valueOf(t, 0), valueOf(t, lowBits(t))
		if t.Kind() == ptx.SignedKind {
			low, high = valueOf(t, 1<<(t.Bits()-1)), valueOf(t, lowBits(t)>>1)
		}
		if !fromInteger && x.Cmp(low) < 0 {
			x = low
		} else if !fromInteger && x.Cmp(high) > 0 {
			x = high
		}
		n, _ := x.Int(nil)
		return n.And(n, new(big.Int).SetUint64(lowBits(t))).Uint64()
	}
	nearest, accuracy := x.Float64()
	if t == ptx.F64 {
		return math.Float64bits(nearest)
	}
	// Of the two float64s around a 64-bit integer, the odd one rounds on as the integer itself would.
	if accuracy != big.Exact && math.Float64bits(nearest)&1 == 0 {
		nearest = math.Nextafter(nearest, math.Inf(-int(accuracy)))
	}
	switch format := hostFormats[t]; {
	case t == ptx.TF32:
		return uint64(math.Float32bits(format.Float32(format.FromFloat64(nearest))))
	case t == ptx.UE8M0:
		return uint64(format.Round(math.Abs(nearest), minifloat.Up|minifloat.Saturate))
	case t == ptx.UE4M3:
		return uint64(format.Round(math.Abs(nearest), minifloat.Saturate))
	case t.Bits() <= 8:
		return uint64(format.Round(nearest, minifloat.Saturate))
	default:
		return uint64(format.FromFloat64(nearest))
	}
}

// samples returns every code of a small type. For a larger one it returns codes on and beside the
// ties of every narrower type, where rounding twice goes wrong, and random ones.
func samples(t ptx.Type) (codes []uint64) {
	if t.Bits() <= 8 {
		for code := range lowBits(t) + 1 {
			codes = append(codes, code)
		}
		return codes
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, x := range []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), 448, 464, 65520, 0x1p-127, 0x1p31, 0x1p63, -0x1p63} {
		codes = append(codes, codeOf(t, big.NewFloat(x), false))
	}
	for range 160 {
		digits := []int{2, 3, 4, 5, 9, 12, 25}[random.IntN(7)]
		tie := math.Ldexp(float64(1<<(digits-1)|random.IntN(1<<(digits-1))|1), random.IntN([]int{20, 80}[random.IntN(2)])-digits-10)
		code := codeOf(t, big.NewFloat(tie*float64(1-2*random.IntN(2))), false)
		codes = append(codes, code, code+1, code-1, random.Uint64())
	}
	for i := range codes {
		if codes[i] &= lowBits(t); t == ptx.TF32 {
			codes[i] &^= 1<<13 - 1
		}
	}
	return codes
}

// Old targets take the paths in software, and new ones the instructions.
var valueTargets = []ptx.Target{ptx.SM75, ptx.SM100a}

func TestConvertBetweenEveryPairOfTypes(t *testing.T) {
	for _, target := range valueTargets {
		for _, from := range scalars {
			inputs := samples(from)
			for _, to := range scalars {
				got := mapOnSim(t, target, from, inputs, func(k function, x operand) operand { return k.Convert(to, x) })
				for i, input := range inputs {
					x := valueOf(from, input)
					if from == to {
						if got[i] != input {
							t.Errorf("%v: converting the .%v %#x to its own type gave %#x", target, from, input, got[i])
						}
					} else if x == nil {
						if hasNaN := to.Kind() == ptx.FloatKind && to.Bits() >= 8; hasNaN && valueOf(to, got[i]) != nil || to == ptx.Pred && got[i] != 1 {
							t.Errorf("%v: the .%v NaN %#x became the .%v %#x", target, from, input, to, got[i])
						}
					} else if want := codeOf(to, x, from.Kind() != ptx.FloatKind); got[i] != want {
						t.Errorf("%v: the .%v %#x (%v) became the .%v %#x, want %#x", target, from, input, x, to, got[i], want)
						break
					}
				}
			}
		}
	}
}

func TestPackedTypesConvertLaneByLane(t *testing.T) {
	pairs := []ptx.Type{ptx.F32x2, ptx.F16x2, ptx.BF16x2, ptx.E4M3x2, ptx.E5M2x2, ptx.E3M2x2, ptx.E2M1x2, ptx.S16x2}
	pack := func(t ptx.Type) uint64 {
		return codeOf(t.Lane(), big.NewFloat(2), false) | codeOf(t.Lane(), big.NewFloat(-6), false)<<(t.Bits()/2)
	}
	for _, target := range valueTargets {
		for _, from := range pairs {
			for _, to := range pairs {
				got := mapOnSim(t, target, from, []uint64{pack(from)}, func(k function, x operand) operand { return k.Convert(to, x) })
				if got[0] != pack(to) {
					t.Errorf("%v: (2, -6) as .%v became the .%v %#x, want %#x", target, from, to, got[0], pack(to))
				}
			}
		}
	}
}

func TestFloatingPointHelpers(t *testing.T) {
	inputs := []float64{0.25, 0.5, 1.5, 2, 3}
	for name, c := range map[string]struct {
		build func(k function, x operand) operand
		want  func(x float64) float64
	}{
		"Add":  {func(k function, x operand) operand { return k.Add(x, ptx.ImmF64(0.5)) }, func(x float64) float64 { return x + 0.5 }},
		"Sub":  {func(k function, x operand) operand { return k.Sub(ptx.Imm(7), x) }, func(x float64) float64 { return 7 - x }},
		"Mad":  {func(k function, x operand) operand { return k.Mad(x, x, ptx.Imm(-1)) }, func(x float64) float64 { return x*x - 1 }},
		"Div":  {func(k function, x operand) operand { return k.Div(k.Mul(x, ptx.Imm(2)), ptx.Imm(3)) }, func(x float64) float64 { return 2 * x / 3 }},
		"Min":  {func(k function, x operand) operand { return k.Max(k.Min(x, ptx.Imm(2)), ptx.Imm(1)) }, func(x float64) float64 { return max(min(x, 2), 1) }},
		"Neg":  {func(k function, x operand) operand { return k.Neg(k.Abs(k.Neg(x))) }, func(x float64) float64 { return -x }},
		"Rcp":  {function.Rcp, func(x float64) float64 { return 1 / x }},
		"Root": {function.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }},
		"Sqrt": {function.Sqrt, math.Sqrt}, "Exp": {function.Exp, math.Exp}, "Exp2": {function.Exp2, math.Exp2},
		"Log": {function.Log, math.Log}, "Log2": {function.Log2, math.Log2},
		"Sin": {function.Sin, math.Sin}, "Cos": {function.Cos, math.Cos}, "Tanh": {function.Tanh, math.Tanh},
	} {
		for typ, tolerance := range map[ptx.Type]float64{ptx.F32: 1e-6, ptx.F16: 0x1p-10, ptx.BF16x2: 0x1p-7} {
			var codes []uint64
			for _, x := range inputs {
				codes = append(codes, codeOf(typ.Lane(), big.NewFloat(x), false)<<(typ.Bits()-typ.Lane().Bits()))
			}
			for _, target := range valueTargets {
				for i, code := range mapOnSim(t, target, typ, codes, c.build) {
					got, _ := valueOf(typ.Lane(), code>>(typ.Bits()-typ.Lane().Bits())).Float64()
					if want := c.want(inputs[i]); math.Abs(got-want) > tolerance*math.Abs(want) {
						t.Errorf("%v: %s of the .%v %v is %v, want %v", target, name, typ, inputs[i], got, want)
					}
				}
			}
		}
	}
}

func TestIntegerAndWarpHelpers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var inputs []uint64
	var all []int32
	for range 32 {
		all = append(all, int32(random.Uint32()))
		inputs = append(inputs, uint64(uint32(all[len(all)-1])))
	}
	var sum, negatives int32
	for lane, x := range all {
		sum, negatives = sum+x, negatives|x>>31&(1<<lane)
	}
	imm := ptx.Imm[int]
	negative := func(k function, x operand) operand { return k.Compare(ptx.CmpLT, x, imm(0)) }
	for name, c := range map[string]struct {
		build func(k function, x operand) operand
		want  func(x int32, lane int) int32
	}{
		"arithmetic": {func(k function, x operand) operand { return k.Mad(k.Div(x, imm(-7)), k.Rem(x, imm(9)), k.Neg(x)) }, func(x int32, _ int) int32 { return x/-7*(x%9) - x }},
		"high": {func(k function, x operand) operand { return k.MadHi(x, x, k.MulHi(x, imm(-5))) }, func(x int32, _ int) int32 {
			return int32(int64(x)*int64(x)>>32) + int32(int64(x)*-5>>32)
		}},
		"wide": {func(k function, x operand) operand { return k.Shr(k.MadWide(x, imm(3), k.MulWide(x, x)), imm(20)) }, func(x int32, _ int) int32 {
			return int32((int64(x)*3 + int64(x)*int64(x)) >> 20)
		}},
		"logic": {func(k function, x operand) operand {
			return k.Xor(k.And(k.Shl(x, imm(3)), k.Not(x)), k.Or(k.Shr(x, ptx.TidX), imm(6)))
		}, func(x int32, lane int) int32 {
			return x<<3&^x ^ (x>>lane | 6)
		}},
		"fields": {func(k function, x operand) operand {
			return k.InsertBits(k.ExtractBits(x, imm(4), imm(8)), x, imm(12), imm(4))
		}, func(x int32, _ int) int32 {
			return int32(int8(x>>4))&^0xf000 | x&15<<12
		}},
		"counts": {func(k function, x operand) operand {
			return k.Mad(k.OnesCount(x), imm(100), k.LeadingZeros(k.ReverseBits(x)))
		}, func(x int32, _ int) int32 {
			return int32(100*bits.OnesCount32(uint32(x)) + bits.TrailingZeros32(uint32(x)))
		}},
		"dot": {func(k function, x operand) operand {
			return k.Dot2(ptx.ModeLo, x, k.Var(ptx.U32, imm(0x0302)), k.Dot4(x, k.Var(ptx.U8x4, imm(200)), imm(1)))
		}, func(x int32, _ int) int32 {
			return 2*int32(int16(x)) + 3*(x>>16) + 200*(int32(int8(x))+int32(int8(x>>8))+int32(int8(x>>16))+x>>24) + 1
		}},
		"select": {func(k function, x operand) operand {
			return k.Convert(ptx.S32, k.Select(negative(k, x).Not(), k.Convert(ptx.S8, x), imm(-3)))
		}, func(x int32, _ int) int32 {
			return map[bool]int32{true: int32(int8(x)), false: -3}[x >= 0]
		}},
		"guards": {func(k function, x operand) operand {
			k.Guarded(negative(k, x), func() {
				k.Guarded(k.Compare(ptx.CmpLT, ptx.TidX, imm(16)).Not(), func() { k.Assign(x, imm(-1)) })
				k.Assign(x, k.Sub(x, imm(1)))
			})
			return x
		}, func(x int32, lane int) int32 { return map[bool]int32{true: -2, false: x + x>>31}[x < 0 && lane >= 16] }},
		"recursion": {func(k function, _ operand) operand {
			triangle := k.Module().Func("triangle", ptx.U16)
			n := triangle.Param("n", ptx.U16)
			triangle.If(triangle.Compare(ptx.CmpEQ, n, imm(0)), func() { triangle.Return(imm(0)) })
			triangle.Return(triangle.Add(n, triangle.Call(triangle, triangle.Sub(n, imm(1)))))
			return k.Call(triangle, k.Convert(ptx.U16, ptx.TidX))
		}, func(_ int32, lane int) int32 { return int32(lane * (lane + 1) / 2) }},
		"inline": {func(k function, x operand) operand {
			k.Inline("xor.b32 %0, %0, %1;", x, imm(5))
			return x
		}, func(x int32, _ int) int32 { return x ^ 5 }},
		"data": {func(k function, _ operand) operand {
			return k.Load(ptx.Const, ptx.U8, k.Index(k.Module().Data(ptx.Const, "table", 1, []byte{3, 1, 4, 1}), k.And(ptx.TidX, imm(3)), 1))
		}, func(_ int32, lane int) int32 { return []int32{3, 1, 4, 1}[lane&3] }},
		"atomics": {func(k function, x operand) operand {
			total := k.Shared("total", 4, 4)
			k.If(k.Elect(), func() { k.Store(ptx.Shared, total, k.Var(ptx.S32, imm(0))) })
			k.SyncWarp()
			k.Atomic(ptx.OpAdd, ptx.Shared, total, x)
			k.SyncBlock()
			return k.CompareAndSwap(ptx.Shared, total, imm(int(sum)+1), x)
		}, func(int32, int) int32 { return sum }},
		"up": {func(k function, x operand) operand { return k.Shuffle(ptx.ShuffleUp, x, imm(3)) }, func(x int32, lane int) int32 {
			return map[bool]int32{true: x, false: all[max(lane-3, 0)]}[lane < 3]
		}},
		"wide shuffle": {func(k function, x operand) operand {
			return k.Shr(k.Shuffle(ptx.ShuffleBfly, k.Convert(ptx.S64, x), imm(5)), imm(8))
		}, func(_ int32, lane int) int32 { return all[lane^5] >> 8 }},
		"sum":    {func(k function, x operand) operand { return k.WarpReduce(ptx.OpAdd, x) }, func(int32, int) int32 { return sum }},
		"least":  {func(k function, x operand) operand { return k.WarpReduce(ptx.OpMin, x) }, func(int32, int) int32 { return slices.Min(all) }},
		"ballot": {func(k function, x operand) operand { return k.Vote(ptx.VoteModeBallot, negative(k, x)) }, func(int32, int) int32 { return negatives }},
	} {
		for _, target := range valueTargets {
			for lane, got := range mapOnSim(t, target, ptx.S32, inputs, c.build) {
				if want := c.want(all[lane], lane); int32(got) != want {
					t.Errorf("%v: %s of %d in lane %d is %d, want %d", target, name, all[lane], lane, int32(got), want)
					break
				}
			}
		}
	}
}

// Each lane loops to another end, some next to the limit of the type, where i + step wraps.
func TestForVisitsWhatGoWould(t *testing.T) {
	for _, step := range []int64{1, 3, -1, -4} {
		for _, first := range []int64{0, math.MaxInt16 - 20, math.MinInt16 + 20} {
			for _, copies := range []int{1, 2, 5} {
				var ends, want []uint64
				for end := max(first-24, math.MinInt16); end <= min(first+24, math.MaxInt16); end++ {
					var hash int16
					for i := first; (end-i)*step > 0 && i != first+18*step; i += step {
						if i != first+2*step {
							hash = hash*31 + int16(i) + 1
						}
					}
					ends, want = append(ends, uint64(uint16(end))), append(want, uint64(uint16(hash)))
				}
				got := mapOnSim(t, ptx.SM80, ptx.S16, ends, func(k function, end operand) operand {
					hash := k.Var(ptx.S16, ptx.Imm(0))
					k.For(ptx.Imm(first), end, ptx.Imm(step), func(i operand) {
						k.If(k.Compare(ptx.CmpEQ, i, ptx.Imm(int16(first+18*step))), k.Break)
						k.If(k.Compare(ptx.CmpEQ, i, ptx.Imm(first+2*step)), k.Continue)
						k.Assign(hash, k.Mad(hash, ptx.Imm(31), k.Add(i, ptx.Imm(1))))
					}, ptxbuild.Unroll(copies))
					return hash
				})
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("from %d by %d, %d copies:\n%s", first, step, copies, diff)
				}
			}
		}
	}
}

func TestPrintf(t *testing.T) {
	k := ptxbuild.New(ptx.SM80).Kernel("print")
	k.Block(2)
	k.Printf("größe \"%u\": %d %.2f %lld 100%%\n", ptx.TidX, k.Var(ptx.S8, ptx.Imm(-3)), k.Var(ptx.BF16, ptx.ImmF32(1.5)), ptx.Imm(1<<40))
	kernel, err := k.Build()
	if err != nil {
		t.Fatal(err)
	}
	var printed bytes.Buffer
	devicetest.Run(t, sim.Config{Output: &printed}.Open(), kernel, device.Dim3{X: 1})
	const line = "größe \"%d\": -3 1.50 1099511627776 100%%\n"
	if want := fmt.Sprintf(line+line, 0, 1); printed.String() != want {
		t.Errorf("printed %q, want %q", &printed, want)
	}
}
