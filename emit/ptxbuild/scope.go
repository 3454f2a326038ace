package ptxbuild

import "github.com/gpuisa/gpuisa/isa/ptx"

// InScope reports whether a value can be used here: it is set, and no branch or loop body that made it has ended.
// A library asks it before it reuses what it computed earlier.
func (f *Function) InScope(value ptx.Operand) bool {
	return value.IsSet() && f.factsOf(value)&hasEnded == 0
}

// LateParam adds a kernel parameter after those that there are. Unlike [Function.Param] it may stand inside control flow:
// it returns a function that reads the parameter wherever it is called.
func (f *Function) LateParam(name string, t ptx.Type) (read func() ptx.Operand) {
	f.kernelOnly("LateParam")
	param := f.s.DeclareParam(parameter(name, t, true))
	return func() ptx.Operand { return f.loadParameter(t, param) }
}
