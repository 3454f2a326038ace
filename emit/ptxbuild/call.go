package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// passedType returns the parameter in which a device function passes a t. The calling convention has none under 32 bits.
func passedType(t ptx.Type) ptx.Type {
	if t == ptx.Pred || t.Register().Bits() >= 32 {
		return bitsType(t)
	}
	return ptx.B32
}

// passed widens a value to its parameter.
func (f *Function) passed(t ptx.Type, value ptx.Operand) ptx.Operand {
	if value = f.Var(t, value); t.Register().Bits() < 32 {
		return f.code(value)
	}
	return value
}

// Call calls a device function of the same module. It returns the result, or an unset operand if there is none.
func (f *Function) Call(callee *Function, args ...ptx.Operand) ptx.Operand {
	if callee == nil || callee.module != f.module || callee.s.Function().Kernel {
		return f.fail("Call needs a device function of the same module")
	}
	if len(args) != len(callee.paramTypes) {
		return f.fail(fmt.Sprintf("%s takes %d arguments, not %d", callee.s.Function().Name, len(callee.paramTypes), len(args)))
	}
	callee.called = true
	call := ptx.Call{Func: callee.s.Name()}
	for i, t := range callee.paramTypes {
		call.Args = append(call.Args, f.passed(t, args[i]))
	}
	if callee.resultType == 0 {
		call.Emit(f.s)
		return ptx.Operand{}
	}
	call.Results = f.Regs(passedType(callee.resultType), 1)
	call.Emit(f.s)
	if callee.resultType.Register().Bits() < 32 {
		return f.fromCode(callee.resultType, f.code(call.Results[0]))
	}
	return f.Bitcast(callee.resultType, call.Results[0])
}

// Return leaves the kernel or function, with one value if it has a result. The end of the code returns by itself.
func (f *Function) Return(result ...ptx.Operand) {
	switch name := f.s.Function().Name; {
	case f.resultType == 0 && len(result) > 0:
		f.fail(name + " has no result, so Return takes no value")
	case f.resultType != 0 && len(result) != 1:
		f.fail(fmt.Sprintf("%s returns one .%v, so Return takes one value", name, f.resultType))
	case f.resultType != 0:
		f.Store(ptx.Param, f.result, f.passed(f.resultType, result[0]))
	}
	f.returns = true
	ptx.Ret{}.Emit(f.s)
}
