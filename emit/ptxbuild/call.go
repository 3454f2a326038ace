package ptxbuild

import (
	"fmt"
	"strconv"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// formal is a parameter of a device function.
type formal struct {
	t       ptx.Type
	pointer bool // to global memory
}

// parameter returns the variable in which a function passes a t. Only a kernel's may be under 32 bits.
// One of 128 bits is an array, moved in halves, because ptxas 13.2 can crash on a call with a whole one.
func parameter(name string, t ptx.Type, ofKernel bool) ptx.Symbol {
	p := ptx.Symbol{Name: name, Space: ptx.Param, Type: memoryType(t)}
	switch bits := t.Register().Bits(); {
	case bits == 128:
		p.Type, p.Align, p.Dims = ptx.B8, 16, []int{16}
	case !ofKernel && t != ptx.Pred:
		p.Type = ptx.TypeOf(ptx.BitsKind, max(bits, 32))
	}
	return p
}

func (f *Function) loadParameter(t ptx.Type, name ptx.Operand) ptx.Operand {
	if t.Bits() < 128 {
		return f.Load(ptx.Param, t, name)
	}
	d := f.result(t)
	ptx.Mov{Type: ptx.B128, D: d, AVec: f.LoadVector(ptx.Param, ptx.B64, 2, name)}.Emit(f.s)
	return d
}

func (f *Function) storeParameter(name, value ptx.Operand) {
	if value.Type().Bits() < 128 {
		f.Store(ptx.Param, name, value)
		return
	}
	halves := f.results(ptx.B64, 2)
	ptx.Mov{Type: ptx.B128, DVec: halves, A: value}.Emit(f.s)
	f.Store(ptx.Param, name, halves...)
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
	if callee == nil || callee.module != f.module || callee.function.Kernel {
		return f.fail("Call needs a device function of the same module")
	}
	if len(args) != len(callee.formals) {
		return f.fail(fmt.Sprintf("%s takes %d arguments, not %d", callee.function.Name, len(callee.formals), len(args)))
	}
	callee.called = true
	passed := make([]ptx.Operand, len(args))
	for i, formal := range callee.formals {
		if formal.pointer {
			f.requireSpace("argument "+strconv.Itoa(i+1), args[i], ptx.Global)
		}
		passed[i] = f.passed(formal.t, args[i])
	}
	return f.call(callee.s.Name(), callee.resultType, passed...)
}

// call passes values through parameter variables in a scope of their own, as compilers do.
// Only the call itself may have a guard.
func (f *Function) call(callee ptx.Operand, resultType ptx.Type, args ...ptx.Operand) (result ptx.Operand) {
	variable := func(t ptx.Type) ptx.Operand {
		return f.s.Declare(parameter(f.freshName("$param"), t, false))
	}
	guard := f.s.SetGuard(ptx.Operand{})
	f.s.Braces(func() {
		call := ptx.Call{Func: callee}
		for i, arg := range args {
			call.Args = append(call.Args, variable(arg.Type()))
			f.storeParameter(call.Args[i], arg)
		}
		if resultType != 0 {
			call.Results = []ptx.Operand{variable(resultType)}
		}
		f.s.SetGuard(guard)
		call.Emit(f.s)
		f.s.SetGuard(ptx.Operand{})
		if resultType != 0 {
			result = f.loadParameter(resultType, call.Results[0])
		}
	})
	f.s.SetGuard(guard)
	return result
}

func (f *Function) freshName(prefix string) string {
	f.names++
	return prefix + strconv.Itoa(f.names)
}

// Return leaves the kernel or function, with one value if it has a result; every path through such a function must then
// have a Return, or trap or exit. Without a result, the end of the code returns by itself.
func (f *Function) Return(result ...ptx.Operand) {
	switch name := f.function.Name; {
	case f.resultType == 0 && len(result) > 0:
		f.fail(name + " has no result, so Return takes no value")
	case f.resultType != 0 && len(result) != 1:
		f.fail(fmt.Sprintf("%s returns one .%v, so Return takes one value", name, f.resultType))
	case f.resultType != 0:
		f.unguarded()
		f.storeParameter(f.returned, f.passed(f.resultType, result[0]))
	}
	ptx.Ret{}.Emit(f.s)
}
