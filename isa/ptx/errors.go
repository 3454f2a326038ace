package ptx

import "fmt"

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

// failHere is a function of its own so that Fail is small enough to inline.
func (m *Module) failHere(err error) {
	if m.err == nil {
		m.err = blame(callers(), err)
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
			return blame(label.caller, fmt.Errorf("label %s is never placed", m.symbols[label.id].Name))
		}
	}
	for _, f := range m.Functions {
		m.Fail(f.checkHeader())
		m.Fail(f.checkDeclaredAlike())
	}
	return m.err
}
