package ptxbuild

import (
	"fmt"
	"strconv"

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
	passed := make([]ptx.Operand, len(args))
	for i, t := range callee.paramTypes {
		passed[i] = f.passed(t, args[i])
	}
	return f.call(callee.s.Name(), callee.resultType, passed...)
}

// call passes values through parameter variables in a scope of their own, as compilers do: ptxas
// can crash on a wide register given directly. Only the call itself may have a guard.
func (f *Function) call(callee ptx.Operand, resultType ptx.Type, args ...ptx.Operand) (result ptx.Operand) {
	m := f.module.ptx
	variable := func(t ptx.Type) ptx.Operand {
		return f.s.Declare(ptx.Symbol{Name: f.freshName("$param"), Space: ptx.Param, Type: passedType(t)})
	}
	f.s.SetGuard(ptx.Operand{})
	f.s.Add(m.TextStatement(ptx.OpenStatement, ""))
	call := ptx.Call{Func: callee}
	for i, arg := range args {
		call.Args = append(call.Args, variable(arg.Type()))
		f.Store(ptx.Param, call.Args[i], arg)
	}
	if resultType != 0 {
		call.Results = []ptx.Operand{variable(resultType)}
	}
	f.s.SetGuard(f.guard)
	call.Emit(f.s)
	f.s.SetGuard(ptx.Operand{})
	if resultType != 0 {
		result = f.Load(ptx.Param, resultType, call.Results[0])
	}
	f.s.Add(m.TextStatement(ptx.CloseStatement, ""))
	f.s.SetGuard(f.guard)
	return result
}

func (f *Function) freshName(prefix string) string {
	f.names++
	return prefix + strconv.Itoa(f.names)
}

// Return leaves the kernel or function, with one value if it has a result. The end of the code returns by itself.
func (f *Function) Return(result ...ptx.Operand) {
	switch name := f.s.Function().Name; {
	case f.resultType == 0 && len(result) > 0:
		f.fail(name + " has no result, so Return takes no value")
	case f.resultType != 0 && len(result) != 1:
		f.fail(fmt.Sprintf("%s returns one .%v, so Return takes one value", name, f.resultType))
	case f.resultType != 0:
		f.unguarded()
		f.Store(ptx.Param, f.result, f.passed(f.resultType, result[0]))
	}
	f.returns = true
	ptx.Ret{}.Emit(f.s)
}
