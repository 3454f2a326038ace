package spirv

// Internal is how the builder, the assembler, the devices and the commands reach this package's insides. It changes without notice: no other code
// should use it. An internal package cannot do its job, because isagen copies this one alone.
var Internal internal

type internal struct{}

// Core returns the generated tables themselves, which must never reach a user. Unlike a copy, they cost
// nothing to make, and the garbage collector need not follow their pointers.
func (internal) Core() *Grammar { return &core }

// StartWalker readies a walker for a module whose owner knows the type of each value, so that the walker need not keep them.
func (internal) StartWalker(w *Walker, grammar *Grammar, owner valueTypes, room []Operand) {
	*w = Walker{Context: Context{grammar: grammar, owner: owner}, found: room}
}
