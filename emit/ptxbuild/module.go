// Package ptxbuild writes PTX kernels in Go.
//
// A [Function] is a [ptx.Sink], so any instruction struct can be emitted into it. Its helpers cover
// the common ones: they take their type from their operands, choose the spelling that the target
// has, and return their result in a fresh register.
//
// Helpers take literals, special registers and addresses with offsets wherever they take a
// register. As in Go, two registers of different types do not mix: see [Function.Convert] and
// [Function.Bitcast].
//
// No method returns an error. The first one sticks, with the caller's line, and [Module.Text] or
// [Function.Build] returns it in place of code.
package ptxbuild

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

// Module builds one PTX file. It is not safe for concurrent use, but separate modules are.
type Module struct {
	ptx       *ptx.Module
	functions []*Function
	vprintf   ptx.Operand
	dynamic   ptx.Operand // the start of dynamic shared memory
	formats   map[string]ptx.Operand
}

// New returns an empty module for a target. Its version is the lowest that its code needs.
func New(target ptx.Target) *Module { return &Module{ptx: ptx.NewModule(target)} }

// PTX returns the module underneath, which can declare any kind of variable.
func (m *Module) PTX() *ptx.Module { return m.ptx }

// Kernel adds an entry point.
func (m *Module) Kernel(name string) *Function { return m.add(m.ptx.Kernel(name)) }

// Func adds a device function that returns a value of the given type, or nothing if that is 0.
func (m *Module) Func(name string, result ptx.Type) *Function {
	f := m.add(m.ptx.Func(name))
	if result != 0 {
		f.resultType = result
		f.result = f.s.DeclareResult(parameter(name+"$result", result, false))
	}
	return f
}

func (m *Module) add(s *ptx.Stream) *Function {
	f := &Function{module: m, s: s}
	m.functions = append(m.functions, f)
	return f
}

// Text returns the module as PTX, or its first error. Building may go on afterwards.
func (m *Module) Text() ([]byte, error) {
	for _, f := range m.functions {
		defer f.end()()
	}
	return m.ptx.Text()
}

// Function builds a kernel or a device function.
type Function struct {
	module *Module
	s      *ptx.Stream

	launch       device.Kernel
	staticShared int
	names        int // made by freshName

	paramTypes []ptx.Type
	called     bool
	result     ptx.Operand
	resultType ptx.Type
	returns    bool // it has a Return

	depth int // of control flow
	loop  *loop
	guard ptx.Operand
}

// Stream makes the function a [ptx.Sink].
func (f *Function) Stream() *ptx.Stream { return f.s }

// Module returns the module that the function belongs to.
func (f *Function) Module() *Module { return f.module }

// Target returns the architecture that the module is for.
func (f *Function) Target() ptx.Target { return f.module.ptx.Target() }

// Fail records an error of the caller's own, unless there is one already or err is nil.
func (f *Function) Fail(err error) { f.s.Fail(err) }

// fail returns an unset operand, which later helpers pass over in silence.
func (f *Function) fail(message string) ptx.Operand {
	f.s.Fail(errors.New(message))
	return ptx.Operand{}
}

// end closes the function with a ret, and returns what takes that away again.
func (f *Function) end() (reopen func()) {
	function := f.s.Function()
	open := len(function.Body)
	if f.result.IsSet() && !f.returns {
		f.fail(fmt.Sprintf("function %s has a result, but no Return", function.Name))
	}
	if open == 0 || !isReturn(function, function.Body[open-1]) {
		ptx.Ret{}.Emit(f)
	}
	return func() { function.Body = function.Body[:open] }
}

func isReturn(f *ptx.Function, in ptx.Inst) bool {
	return in.Opcode() == ptx.OpcodeRet && !f.Guard(in).IsSet()
}

// Build returns the whole module's code with this kernel's name, block, cluster and dynamic shared memory, ready for a device.
func (f *Function) Build() (device.Kernel, error) {
	f.kernelOnly("Build")
	code, err := f.module.Text()
	if err != nil {
		return device.Kernel{}, err
	}
	kernel := f.launch
	kernel.Code, kernel.Name = code, f.s.Function().Name
	return kernel, nil
}

func (f *Function) kernelOnly(what string) {
	if function := f.s.Function(); !function.Kernel {
		f.fail(fmt.Sprintf("%s is for kernels, and %s is a device function", what, function.Name))
	}
}

// Comment adds a comment. Any text is safe.
func (f *Function) Comment(text string) { f.s.Comment(text) }
