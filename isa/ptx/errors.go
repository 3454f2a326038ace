package ptx

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// Error is a mistake in the code that builds a module, with the place of the call that made it.
type Error struct {
	File string
	Line int
	Err  error
}

// Error returns "file:line: what, and what would be right".
func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err) }

// Unwrap returns the mistake without its place.
func (e *Error) Unwrap() error { return e.Err }

// Fail records err as the module's error, with the caller's place, unless err is nil or there is one already.
func (m *Module) Fail(err error) {
	if err != nil {
		m.failHere(err)
	}
}

// failHere is apart so that Fail is inlined.
func (m *Module) failHere(err error) {
	if m.err == nil {
		var stack [32]uintptr
		m.err = blame(stack[:runtime.Callers(1, stack[:])], err)
	}
}

// Err returns the first error so far. [Module.Check] also looks for what is left unfinished.
func (m *Module) Err() error { return m.err }

// Check returns the first error of a finished module.
func (m *Module) Check() error {
	if m.err != nil {
		return m.err
	}
	for i := range m.labels {
		if label := &m.labels[i]; !m.symbols[label.id].placed {
			return blame(label.caller[:], fmt.Errorf("label %s is never placed", m.symbols[label.id].Name))
		}
	}
	for _, f := range m.Functions {
		m.Fail(f.CheckHeader())
	}
	return m.err
}

// callers is the top of a stack: deep enough to leave this package and a builder.
type callers [4]uintptr

// capture skips itself and the exported function that calls it.
func (c *callers) capture() { runtime.Callers(3, c[:]) }

// blame finds the first frame outside this package and the builder on top of it.
func blame(stack []uintptr, err error) error {
	// The folder tells, not the function's name: a closure takes the name of the function that it is inlined into.
	_, thisFile, _, _ := runtime.Caller(0)
	core := path.Dir(thisFile)
	builder := path.Join(core, "../../emit/ptxbuild")
	frames := runtime.CallersFrames(stack)
	for {
		frame, more := frames.Next()
		folder := path.Dir(frame.File)
		ours := folder == core || folder == builder
		if !ours || !more || strings.HasSuffix(frame.File, "_test.go") {
			return &Error{frame.File, frame.Line, err}
		}
	}
}
