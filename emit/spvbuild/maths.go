package spvbuild

import (
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/opencl"
)

// A unaryMath is an instruction of an extended set that takes one operand.
type unaryMath interface {
	~struct {
		Type, Result, Set, X spirv.ID
	}
	Emit(spirv.Sink) spirv.ID
}

// maths emits the instruction of the set that the module's dialect has.
func maths[OfShaders, OfKernels unaryMath](f *Function, name string, x spirv.ID) spirv.ID {
	typ := f.floatType(name, x)
	if f.isKernel() {
		return OfKernels{Type: typ, X: x}.Emit(f)
	}
	return OfShaders{Type: typ, X: x}.Emit(f)
}

// floatType returns the type that operands share, which must be a float or a vector of them.
func (f *Function) floatType(helper string, operands ...spirv.ID) spirv.ID {
	typ := f.TypeOf(operands[0])
	d := f.declarationOf(typ)
	for _, x := range operands {
		if f.TypeOf(x) != typ || d.class != classFloat || d.scalars.isEncodedFloat() || d.op == spirv.OpcodeTypeCooperativeMatrixKHR {
			return f.failf("%s: it is given %s, and needs floats or vectors of them, all of one type", helper, f.describe(x))
		}
	}
	return typ
}

// transcendental is maths for the functions that shaders lack for f64.
func transcendental[OfShaders, OfKernels unaryMath](f *Function, name string, x spirv.ID) spirv.ID {
	if !f.isKernel() && f.declarationOf(f.TypeOf(x)).width == 64 {
		return f.failf("%s: it is given %s, and a shader has it only for f16 and f32", name, f.describe(x))
	}
	return maths[OfShaders, OfKernels](f, name, x)
}

// Abs returns the magnitude of a float. Like the other functions of floats, it takes a scalar or a vector,
// and emits the instruction of GLSL.std.450 in a shader and that of OpenCL.std in a kernel, with that set's precision.
func (f *Function) Abs(x spirv.ID) spirv.ID { return maths[glsl.FAbs, opencl.Fabs](f, "Abs", x) }

// Floor returns the greatest whole number that is at most x.
func (f *Function) Floor(x spirv.ID) spirv.ID { return maths[glsl.Floor, opencl.Floor](f, "Floor", x) }

// Ceil returns the least whole number that is at least x.
func (f *Function) Ceil(x spirv.ID) spirv.ID { return maths[glsl.Ceil, opencl.Ceil](f, "Ceil", x) }

// Trunc returns x without its fraction.
func (f *Function) Trunc(x spirv.ID) spirv.ID { return maths[glsl.Trunc, opencl.Trunc](f, "Trunc", x) }

// RoundToEven returns the whole number nearest to x, and of two the even one.
func (f *Function) RoundToEven(x spirv.ID) spirv.ID {
	return maths[glsl.RoundEven, opencl.Rint](f, "RoundToEven", x)
}

// Sqrt returns √x.
func (f *Function) Sqrt(x spirv.ID) spirv.ID { return maths[glsl.Sqrt, opencl.Sqrt](f, "Sqrt", x) }

// Rsqrt returns 1/√x.
func (f *Function) Rsqrt(x spirv.ID) spirv.ID {
	return maths[glsl.InverseSqrt, opencl.Rsqrt](f, "Rsqrt", x)
}

// Exp returns eˣ.
func (f *Function) Exp(x spirv.ID) spirv.ID { return transcendental[glsl.Exp, opencl.Exp](f, "Exp", x) }

// Exp2 returns 2ˣ.
func (f *Function) Exp2(x spirv.ID) spirv.ID {
	return transcendental[glsl.Exp2, opencl.Exp2](f, "Exp2", x)
}

// Log returns ln x.
func (f *Function) Log(x spirv.ID) spirv.ID { return transcendental[glsl.Log, opencl.Log](f, "Log", x) }

// Log2 returns log₂ x.
func (f *Function) Log2(x spirv.ID) spirv.ID {
	return transcendental[glsl.Log2, opencl.Log2](f, "Log2", x)
}

// Sin returns sin x.
func (f *Function) Sin(x spirv.ID) spirv.ID { return transcendental[glsl.Sin, opencl.Sin](f, "Sin", x) }

// Cos returns cos x.
func (f *Function) Cos(x spirv.ID) spirv.ID { return transcendental[glsl.Cos, opencl.Cos](f, "Cos", x) }

// Fma returns a × b + c. A kernel rounds it once, and a shader once or twice.
func (f *Function) Fma(a, b, c spirv.ID) spirv.ID {
	typ := f.floatType("Fma", a, b, c)
	if f.isKernel() {
		return opencl.Fma{Type: typ, A: a, B: b, C: c}.Emit(f)
	}
	return glsl.Fma{Type: typ, A: a, B: b, C: c}.Emit(f)
}

// u32Type returns the type of a value that must be a u32.
func (f *Function) u32Type(helper string, x spirv.ID) spirv.ID {
	typ := f.Uint(32)
	if f.TypeOf(x) != typ {
		f.failf("%s: it is given %s, and needs a u32", helper, f.describe(x))
	}
	return typ
}

// OnesCount returns the number of set bits in a u32.
func (f *Function) OnesCount(x spirv.ID) spirv.ID {
	return spirv.OpBitCount{Type: f.u32Type("OnesCount", x), Base: x}.Emit(f)
}

// LeadingZeros returns the number of clear bits above the highest set one in a u32.
func (f *Function) LeadingZeros(x spirv.ID) spirv.ID {
	typ := f.u32Type("LeadingZeros", x)
	if f.isKernel() {
		return opencl.Clz{Type: typ, X: x}.Emit(f)
	}
	return f.Sub(f.U32(31), glsl.FindUMsb{Type: typ, Value: x}.Emit(f))
}

// MulHi returns the high half of the product of two u32.
func (f *Function) MulHi(x, y spirv.ID) spirv.ID {
	typ := f.u32Type("MulHi", x)
	if f.u32Type("MulHi", y); f.isKernel() {
		return opencl.UMulHi{Type: typ, X: x, Y: y}.Emit(f)
	}
	return f.Extract(spirv.OpUMulExtended{Type: f.Struct(typ, typ), Operand1: x, Operand2: y}.Emit(f), 1)
}
