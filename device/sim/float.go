package sim

import (
	"cmp"
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// floatArithmetic takes the floating-point forms of the instructions that have integer forms too.
func (d *decoder) floatArithmetic(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Add:
		return isFloat(x.Type) && d.compute(x.D, floatSum(x, 1))
	case *ptx.Sub:
		return isFloat(x.Type) && d.compute(x.D, floatSum((*ptx.Add)(x), -1))
	case *ptx.Mul:
		return isFloat(x.Type) && d.compute(x.D, floatProduct(x))
	case *ptx.Mad:
		return isFloat(x.Type) && d.compute(x.D, fusedMultiplyAdd(&ptx.Fma{Type: x.Type, Round: x.Round, FTZ: x.FTZ, Sat: x.Sat}))
	case *ptx.Fma:
		if x.OOB {
			return d.refuse("(a product that is 0 if a factor is the NaN with which TMA fills)")
		}
		return d.compute(x.D, fusedMultiplyAdd(x))
	case *ptx.Div:
		return isFloat(x.Type) && d.compute(x.D, floatQuotient(x))
	case *ptx.Abs:
		return isFloat(x.Type) && d.compute(x.D, floatingOf(x.Type, 0, x.FTZ).unary(x.Type, absolute))
	case *ptx.Neg:
		return isFloat(x.Type) && d.compute(x.D, floatingOf(x.Type, 0, x.FTZ).unary(x.Type, func(a float64) float64 { return -a }))
	case *ptx.Min:
		return isFloat(x.Type) && d.compute(x.D, floatExtreme(x, ptx.OpMin))
	case *ptx.Max:
		return isFloat(x.Type) && d.compute(x.D, floatExtreme((*ptx.Min)(x), ptx.OpMax))
	}
	return false
}

// floatFunction takes the instructions that exist for floating point alone.
// An approximation gives the value that it approximates, rounded to nearest.
func (d *decoder) floatFunction(x ptx.Instruction) bool {
	approximate := func(result ptx.Operand, t ptx.Type, flush bool, function func(float64) float64) bool {
		return d.compute(result, floatingOf(t, 0, flush).unary(t, function))
	}
	switch x := x.(type) {
	case *ptx.Rcp:
		f := floatingOf(x.Type, x.Round, x.FTZ)
		return d.compute(x.D, f.unary(x.Type, func(a float64) float64 { return f.quotient(1, a) }))
	case *ptx.Sqrt:
		f := floatingOf(x.Type, x.Round, x.FTZ)
		return d.compute(x.D, f.unary(x.Type, f.root))
	case *ptx.Rsqrt:
		return approximate(x.D, x.Type, x.FTZ, reciprocalRoot)
	case *ptx.Sin:
		return approximate(x.D, ptx.F32, x.FTZ, math.Sin)
	case *ptx.Cos:
		return approximate(x.D, ptx.F32, x.FTZ, math.Cos)
	case *ptx.Lg2:
		return approximate(x.D, ptx.F32, x.FTZ, math.Log2)
	case *ptx.Ex2:
		return approximate(x.D, x.Type, x.FTZ, math.Exp2)
	case *ptx.Tanh:
		return approximate(x.D, x.Type, false, math.Tanh)
	case *ptx.RcpApproxFTZF64:
		return d.compute(x.D, upperWord(func(a float64) float64 { return 1 / a }))
	case *ptx.RsqrtApproxFTZF64:
		return d.compute(x.D, upperWord(reciprocalRoot))
	case *ptx.Copysign:
		sign := uint64(1) << (x.Type.Bits() - 1)
		return d.compute(x.D, lanewise(func(a, b, _ uint64) uint64 { return a&sign | b&^sign }))
	case *ptx.Testp:
		f := floatingOf(x.Type, 0, false)
		return d.compute(x.P, lanewise(func(a, _, _ uint64) uint64 { return flag(f.inClass(f.value(a), x.Class)) }))
	}
	return false
}

func (f *floating) unary(t ptx.Type, function func(float64) float64) formula {
	return elementwise(t, func(a, _, _ uint64) uint64 { return f.code(function(f.value(a))) })
}

// floatSum adds b times a factor of 1 or -1 to a.
func floatSum(x *ptx.Add, factor float32) formula {
	f, first := floatingOf(x.Type, x.Round, x.FTZ), floatingOf(cmp.Or(x.AType, x.Type), 0, x.FTZ)
	f.sat = x.Sat
	if x.Type == ptx.F32 && x.AType == 0 && f.plain(minifloat.F32) {
		return lanewise(func(a, b, _ uint64) uint64 { return singleCode(single(a) + single(b)*factor) })
	}
	return elementwise(x.Type, func(a, b, _ uint64) uint64 { return f.code(f.sum(first.value(a), f.value(b)*float64(factor))) })
}

func floatProduct(x *ptx.Mul) formula {
	f := floatingOf(x.Type, x.Round, x.FTZ)
	f.sat = x.Sat
	if x.Type == ptx.F32 && f.plain(minifloat.F32) {
		return lanewise(func(a, b, _ uint64) uint64 { return singleCode(single(a) * single(b)) })
	}
	return elementwise(x.Type, func(a, b, _ uint64) uint64 { return f.code(f.product(f.value(a), f.value(b))) })
}

func fusedMultiplyAdd(x *ptx.Fma) formula {
	f, factor := floatingOf(x.Type, x.Round, x.FTZ), floatingOf(cmp.Or(x.AType, x.Type), 0, x.FTZ)
	f.sat, f.relu = x.Sat, x.Relu
	if x.Type == ptx.F32 && x.AType == 0 && f.plain(minifloat.F32) {
		return lanewise(func(a, b, c uint64) uint64 {
			return singleCode(float32(oddSum(float64(single(a))*float64(single(b)), float64(single(c)))))
		})
	}
	return elementwise(x.Type, func(a, b, c uint64) uint64 { return f.code(f.fused(factor.value(a), factor.value(b), f.value(c))) })
}

func floatQuotient(x *ptx.Div) formula {
	f := floatingOf(x.Type, x.Round, x.FTZ)
	return lanewise(func(a, b, _ uint64) uint64 {
		divisor := f.value(b)
		if x.Approx && math.Abs(divisor) > 0x1p126 {
			divisor *= math.Inf(1) // it multiplies by a reciprocal, which is flushed
		}
		return f.code(f.quotient(f.value(a), divisor))
	})
}

func floatExtreme(x *ptx.Min, op ptx.Op) formula {
	f, e, three := floatingOf(x.Type, 0, x.FTZ), extreme{op, x.NaN, x.Abs, x.XorSign}, x.C.IsSet()
	return elementwise(x.Type, func(a, b, c uint64) uint64 {
		result := e.of(f.value(a), f.value(b))
		if three {
			result = e.of(result, f.value(c))
		}
		return f.code(result)
	})
}

// floatOperation returns an operation that atom, red and redux name, on one element: an extreme, or the sum.
func floatOperation(e extreme, f *floating) func(a, b, _ uint64) uint64 {
	combine := e.of
	if e.op == ptx.OpAdd {
		combine = f.sum
	}
	return func(a, b, _ uint64) uint64 { return f.code(combine(f.value(a), f.value(b))) }
}

// absolute passes a NaN through whole, as abs.f64 does.
func absolute(a float64) float64 {
	if math.IsNaN(a) {
		return a
	}
	return math.Abs(a)
}

func reciprocalRoot(a float64) float64 { return 1 / math.Sqrt(a) }

// upperWord makes the rough f64 functions, which read and write only the upper 32 bits.
func upperWord(function func(float64) float64) formula {
	f := floatingOf(ptx.F64, 0, true)
	return lanewise(func(a, _, _ uint64) uint64 {
		x := function(f.value(a >> 32 << 32))
		if math.IsNaN(x) {
			return math.MaxInt32 << 32
		}
		return f.code(x) >> 32 << 32
	})
}

func (f *floating) inClass(x float64, class ptx.FloatClass) bool {
	finite, subnormal := math.Abs(x) <= math.MaxFloat64, x != 0 && math.Abs(x) < f.leastNormal()
	return [...]bool{
		ptx.FloatClassFinite: finite, ptx.FloatClassInfinite: math.IsInf(x, 0),
		ptx.FloatClassNumber: !math.IsNaN(x), ptx.FloatClassNaN: math.IsNaN(x),
		ptx.FloatClassNormal: finite && !subnormal, ptx.FloatClassSubnormal: subnormal,
	}[class]
}
