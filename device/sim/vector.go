package sim

import (
	"math"

	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A vectorFormula gives what an instruction's formula gives, for the whole warp at once.
type vectorFormula struct {
	run       avx.Formula // or nil
	constants avx.Constants
}

func (v *values) vector() *avx.Register { return (*avx.Register)(v) }

// applyVector is apply for a vectorFormula.
func (d *decoder) applyVector(to, a, b, c operand, f vectorFormula) bool {
	run, constants := f.run, &f.constants
	return d.emit(func(w *warp, active mask) {
		result := w.reg(to)
		if active != allLanes {
			result = &w.cluster.results
		}
		if run(result.vector(), w.reg(a).vector(), w.reg(b).vector(), w.reg(c).vector(), constants); active != allLanes {
			avx.Blend(w.reg(to).vector(), result.vector(), uint32(active))
		}
	})
}

// vectorArithmetic comes first in families, and takes the commonest forms if the host has vector code for them.
func (d *decoder) vectorArithmetic(x ptx.Instruction) bool {
	if !avx.Available {
		return false
	}
	result, f := vectorFormulaOf(x)
	if f.run == nil {
		return false
	}
	in := d.inputs()
	return d.applyVector(d.dest(result), in[0], in[1], in[2], f)
}

// vectorIf returns a formula if a condition holds, and otherwise none.
func vectorIf(fits bool, run avx.Formula, constants ...uint64) (f vectorFormula) {
	if copy(f.constants[:], constants); fits {
		f.run = run
	}
	return f
}

func isScalarInteger(t ptx.Type) bool { return !isFloat(t) && t.Lanes() == 1 && t.Bits() <= 64 }

func isNearest(round ptx.Round) bool { return round == 0 || round == ptx.RoundRN }

func vectorFormulaOf(x ptx.Instruction) (result ptx.Operand, f vectorFormula) {
	switch x := x.(type) {
	case *ptx.Add:
		return x.D, vectorSum(x, avx.Add, 1)
	case *ptx.Sub:
		return x.D, vectorSum((*ptx.Add)(x), avx.Sub, -1)
	case *ptx.Mul:
		if x.Type == ptx.F32 {
			return x.D, vectorIf(isNearest(x.Round) && !x.FTZ && !x.Sat, avx.MulF32)
		}
		return x.D, vectorProduct(x.Type, x.Mode)
	case *ptx.Mad:
		return x.D, vectorProduct(x.Type, x.Mode)
	case *ptx.Fma:
		return x.D, vectorIf(x.Type == ptx.F32 && x.AType == 0 && isNearest(x.Round) && !x.FTZ && !x.Sat, avx.FusedF32)
	case *ptx.And:
		return x.D, vectorIf(true, avx.And)
	case *ptx.Or:
		return x.D, vectorIf(true, avx.Or)
	case *ptx.Xor:
		return x.D, vectorIf(true, avx.Xor)
	case *ptx.Shl:
		return x.D, vectorIf(true, avx.ShiftLeft)
	case *ptx.Shr:
		if isSigned(x.Type) {
			return x.D, vectorIf(x.Type == ptx.S32, avx.ShiftRightS32)
		}
		return x.D, vectorIf(true, avx.ShiftRight, lowBits(x.Type.Bits()))
	case *ptx.Selp:
		return x.D, vectorIf(true, avx.Select)
	case *ptx.Setp:
		return x.P, vectorComparison(x.BoolOp == 0 && !x.Q.IsSet(), avx.Compare, x.Type, relations[x.Cmp])
	case *ptx.Min:
		return x.D, vectorComparison(!x.Relu, avx.Extreme, x.Type, less)
	case *ptx.Max:
		return x.D, vectorComparison(!x.Relu, avx.Extreme, x.Type, greater)
	case *ptx.Cvt:
		return x.D, vectorConversion(x)
	case *ptx.Cvta:
		return x.D, vectorIf(x.Space == ptx.Global, avx.Extend, lowBits(x.Type.Bits()), 0, lowBits(64), 0)
	case *ptx.Mov:
		half := x.Type.Bits() / 2
		return x.D, vectorIf(x.D.IsSet() && len(x.AVec) == 2 && x.Vec == 0 && half <= 32 && !isFloatLiteral(x.AVec[0]) && !isFloatLiteral(x.AVec[1]),
			avx.Pack, lowBits(half), uint64(half))
	}
	return result, f
}

func isFloatLiteral(o ptx.Operand) bool {
	return o.Kind() == ptx.F32Operand || o.Kind() == ptx.F64Operand
}

func vectorSum(x *ptx.Add, ofIntegers avx.Formula, factor float32) vectorFormula {
	if x.Type == ptx.F32 {
		return vectorIf(x.AType == 0 && isNearest(x.Round) && !x.FTZ && !x.Sat, avx.AddF32, uint64(math.Float32bits(factor)))
	}
	return vectorIf(isScalarInteger(x.Type) && !x.Sat, ofIntegers)
}

func vectorProduct(t ptx.Type, mode ptx.Mode) vectorFormula {
	switch {
	case mode == ptx.ModeLo && t.Bits() == 64:
		return vectorIf(true, avx.MulAdd64)
	case mode == ptx.ModeWide && t == ptx.S32:
		return vectorIf(true, avx.MulAddS32)
	}
	return vectorIf(mode == ptx.ModeLo || mode == ptx.ModeWide && t == ptx.U32, avx.MulAddU32)
}

func vectorComparison(fits bool, run avx.Formula, t ptx.Type, r relation) vectorFormula {
	if !isScalarInteger(t) {
		return vectorFormula{}
	}
	n := integerOf(t)
	return vectorIf(fits, run, n.keep, n.sign^1<<63, uint64(r))
}

func vectorConversion(x *ptx.Cvt) vectorFormula {
	plain := !x.Sat && !x.FTZ && !x.Relu && !x.SatFinite
	switch {
	case isScalarInteger(x.AType) && isScalarInteger(x.DType):
		from, to := integerOf(x.AType), integerOf(x.DType)
		return vectorIf(plain, avx.Extend, from.keep, from.sign, to.keep, to.sign)
	case x.AType == ptx.BF16:
		return vectorIf(plain && x.DType == ptx.F32 && isNearest(x.Round), avx.WidenBF16)
	}
	return vectorIf(plain && x.AType == ptx.F32 && x.DType == ptx.BF16 && x.Round == ptx.RoundRN, avx.RoundToBF16)
}

// differences returns the bits in which some lane differs from the first.
func (v *values) differences() (bits uint64) {
	if avx.Available {
		return avx.Differences(v.vector())
	}
	for _, x := range v {
		bits |= x ^ v[0]
	}
	return bits
}
