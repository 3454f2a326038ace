package ptxbuild

import "github.com/gpuisa/gpuisa/isa/ptx"

// Floor returns the greatest whole number that is at most the floating-point x.
func (f *Function) Floor(x ptx.Operand) ptx.Operand { return f.whole(ptx.RoundRMI, x) }

// Ceil returns the least whole number that is at least x.
func (f *Function) Ceil(x ptx.Operand) ptx.Operand { return f.whole(ptx.RoundRPI, x) }

// Trunc returns x without its fraction.
func (f *Function) Trunc(x ptx.Operand) ptx.Operand { return f.whole(ptx.RoundRZI, x) }

// RoundToEven returns the whole number nearest to x, and of two the even one.
func (f *Function) RoundToEven(x ptx.Operand) ptx.Operand { return f.whole(ptx.RoundRNI, x) }

func (f *Function) whole(round ptx.Round, x ptx.Operand) ptx.Operand {
	return f.apply(func(f *Function, t ptx.Type, d, a, _, _ ptx.Operand) {
		ptx.Cvt{Round: round, DType: t, AType: t, D: d, A: a}.Emit(f.s)
	}, x)
}
