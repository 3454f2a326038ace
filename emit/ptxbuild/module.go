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
// A literal must be a value of its type, a helper's result ends with the branch or loop body that made it,
// and an address knows its state space.
//
// No method returns an error. The first one sticks, with the caller's line, and [Module.Text] or
// [Function.Build] returns it in place of code. A library of kernel parts calls [Function.Helper].
package ptxbuild

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild/internal/origin"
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
	origins   origin.Log
}

// New returns an empty module for a target. Its version is the lowest that its code needs.
func New(target ptx.Target) *Module {
	m := &Module{ptx: ptx.NewModule(target)}
	ptx.Internal.Hide(m.ptx)
	return m
}

// PTX returns the module underneath, which can declare any kind of variable.
func (m *Module) PTX() *ptx.Module {
	ptx.Internal.Reveal(m.ptx)
	return m.ptx
}

// Kernel adds an entry point.
func (m *Module) Kernel(name string) *Function { return m.add(m.ptx.Kernel(name)) }

// Func adds a device function that returns a value of the given type, or nothing if that is 0.
func (m *Module) Func(name string, result ptx.Type) *Function {
	f := m.add(m.ptx.Func(name))
	if result != 0 {
		f.resultType, f.declared = result, origin.Here()
		f.returned = f.s.DeclareResult(parameter(name+"$result", result, false))
	}
	return f
}

func (m *Module) add(s *ptx.Stream) *Function {
	f := &Function{module: m, s: s}
	f.facts, f.open = f.room.facts[:], f.room.open[:0]
	f.function = ptx.Internal.Watch(s, (*watcher)(f))
	m.functions = append(m.functions, f)
	return f
}

// Helper marks the calling function as part of a library: see [Function.Helper].
func (m *Module) Helper() { m.ptx.Helper() }

// Text returns the module as PTX, or its first error. Building may go on afterwards.
func (m *Module) Text() ([]byte, error) {
	defer m.reopen()
	return m.text()
}

// text closes each function with a ret, which reopen takes away again.
func (m *Module) text() ([]byte, error) {
	for _, f := range m.functions {
		f.end()
	}
	if err := m.ptx.Check(); err != nil {
		return nil, err
	}
	for _, f := range m.functions {
		if err := f.checkPaths(); err != nil {
			return nil, err
		}
	}
	return m.ptx.Text()
}

func (m *Module) reopen() {
	for _, f := range m.functions {
		f.function.Body = f.function.Body[:f.written]
	}
	ptx.Internal.Settle(m.ptx)
}

// Function builds a kernel or a device function.
type Function struct {
	module   *Module
	s        *ptx.Stream
	function *ptx.Function // that of s, whose Function method would reveal the module

	staticShared, dynamicShared int
	names                       int // made by freshName
	written                     int // the statements before the ret that closes it

	formals    []formal
	called     bool
	returned   ptx.Operand // the variable of its result
	resultType ptx.Type
	declared   uint32 // where the user declared it, if it has a result

	flush     bool // of denormals
	depth     int  // of control flow
	loop      loop
	hasLabels bool // of the user's own

	facts []facts  // of each register
	open  []uint32 // the results of the bodies that are being written
	// room spares a small kernel two allocations.
	room struct {
		facts [40]facts
		open  [12]uint32
	}
}

// Stream makes the function a [ptx.Sink].
func (f *Function) Stream() *ptx.Stream { return f.s }

// Module returns the module that the function belongs to.
func (f *Function) Module() *Module { return f.module }

// Target returns the architecture that the module is for.
func (f *Function) Target() ptx.Target { return f.module.ptx.Target() }

// Fail records an error of the caller's own, unless there is one already or err is nil.
func (f *Function) Fail(err error) { f.s.Fail(err) }

// Helper marks the calling function as part of a library, as testing.T.Helper does. Errors, and the simulator's reports,
// then name the line that called it. [ptx.HelperPackage] marks a whole package at once.
func (f *Function) Helper() { f.s.Helper() }

// fail returns an unset operand, which later helpers pass over in silence.
func (f *Function) fail(message string) ptx.Operand {
	f.s.Fail(errors.New(message))
	return ptx.Operand{}
}

func (f *Function) end() {
	if f.depth > 0 {
		f.fail(f.function.Name + " is still inside a branch or loop; take the module's code after that")
	}
	if f.written = len(f.function.Body); f.written == 0 || !isReturn(f.function, f.function.Body[f.written-1]) {
		guard := f.s.SetGuard(ptx.Operand{})
		ptx.Ret{}.Emit(f)
		f.s.SetGuard(guard)
	}
}

func isReturn(f *ptx.Function, in ptx.Inst) bool {
	return in.Opcode() == ptx.OpcodeRet && !f.Guard(in).IsSet()
}

// Build returns the whole module's code with this kernel's name, block, cluster and dynamic shared memory, ready for a device.
func (f *Function) Build() (device.Kernel, error) {
	f.kernelOnly("Build")
	defer f.module.reopen()
	code, err := f.module.text()
	if err != nil {
		return device.Kernel{}, err
	}
	return device.Kernel{
		Code: code, Name: f.function.Name, Block: f.fixedShape("reqntid"), Cluster: f.fixedShape("reqnctapercluster"),
		SharedBytes: f.dynamicShared, Origins: f.module.origins.Counters(f.module.ptx),
	}, nil
}

func (f *Function) kernelOnly(what string) {
	if !f.function.Kernel {
		f.fail(fmt.Sprintf("%s is for kernels, and %s is a device function", what, f.function.Name))
	}
}

// Comment adds a comment. Any text is safe.
func (f *Function) Comment(text string) { f.s.Comment(text) }
