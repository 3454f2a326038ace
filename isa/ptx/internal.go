package ptx

import (
	"iter"
	"runtime"
	"slices"
	"strings"
)

// Internal gives the parser, the builder and the simulator access to this package's unexported parts.
// It skips checks, and changes without notice: no other code should use it. An internal package cannot
// do its job, because isagen copies this one alone.
var Internal internal

type internal struct{}

// Lookup returns the shared variants that an instruction in text may be, for Append.
//
// The modifiers in mnemonic may come in any order, but for those that are part of the name. The layout is the operands'
// punctuation with no spaces and with _ for each operand, vector or list: "_|_,[_,_]" or "(_),_,(_)".
// A flag that text has after an address, as in [a].unified, follows the mnemonic and a space: "ld.u32 .unified".
// It searches the table, so a parser should keep the results.
func (internal) Lookup(mnemonic, layout string) ([]*Variant, error) {
	q := search{mnemonic: mnemonic, suits: func(other string) bool { return other == layout }}
	return q.run()
}

// Append adds an instruction that was read from text. Unlike Emit, it accepts tolerated forms, and returns its error
// without recording it, so that a parser can go on. An [*OperandError] says which operand is at fault.
func (internal) Append(s *Stream, variants []*Variant, guard Operand, operands []Operand, line uint32) error {
	return s.append(variants, guard, operands, false, line)
}

// Discard drops the function's statements and frees the operands of the whole module for use again.
// It is for a parser that only checks: no earlier instruction of any function can be read afterwards.
func (internal) Discard(s *Stream) {
	*s.body = (*s.body)[:0]
	s.function.module.operands.used = 0
}

// Finish notes that the module's symbols so far came from text.
func (internal) Finish(m *Module) { m.parsed.count = SymbolID(len(m.symbols)) }

// ReserveSymbols makes room for n more symbols, which spares a parser copying them as they grow.
func (internal) ReserveSymbols(m *Module, n int) { m.symbols = slices.Grow(m.symbols, n) }

// KeepZeroOffset has an operand of the module's latest instruction print with +0.
func (internal) KeepZeroOffset(m *Module, in Inst, operand int) {
	m.zeroOffsets = append(m.zeroOffsets, in.index+uint32(operand))
}

// Body returns the statements that a stream appends to.
func (internal) Body(s *Stream) *[]Inst { return s.body }

// TakesLabel reports whether an operand is the target of a jump, which text may name before placing it.
func (internal) TakesLabel(v *Variant, operand int) bool {
	return v.Operands[operand].accepts&acceptsLabel != 0
}

// Places returns the places of a declaration, for CheckVariable.
func (internal) Places() (module, body, kernelParams, params, results place) {
	return inModule, inBody, inKernelParams, inParams, inResults
}

// Hide lets a new module that its builder has not shown to the user grow in scratch memory. Until Reveal,
// the builder must keep no part of its lists over a call that adds to them, or over Settle.
func (internal) Hide(m *Module) { m.hidden = true }

// Watch has a builder see each instruction that is added to a stream's function. It returns that function, still hidden.
func (internal) Watch(s *Stream, w watcher) *Function {
	s.function.watcher = w
	return s.function
}

// Key returns a number that stays with an instruction, and is above those of the module's earlier ones.
func (internal) Key(in Inst) uint32 { return in.index }

// Variant returns the shared variant of an instruction, which must not be changed.
func (internal) Variant(in Inst) *Variant { return in.variant() }

// The methods below only forward to the unexported function of the same name.

func (internal) Variants(o Opcode) iter.Seq[*Variant]               { return o.variants() }
func (internal) Add(s *Stream, statement Inst)                      { s.add(statement) }
func (internal) AddFunction(m *Module, name string) *Stream         { return m.addFunction(name) }
func (internal) AddRegister(f *Function, r Register) Operand        { return f.addRegister(r) }
func (internal) UncheckedLabel(s *Stream) Operand                   { return s.uncheckedLabel() }
func (internal) Statement(f *Function, k StatementKind) Inst        { return f.statement(k) }
func (internal) Spelled(m *Module, text string) Operand             { return m.spelled(text) }
func (internal) Settle(m *Module)                                   { m.settle() }
func (internal) Reveal(m *Module)                                   { m.reveal() }
func (internal) SetVerbatim(m *Module)                              { m.verbatim = true }
func (internal) IsDelimiter(c byte) bool                            { return strings.IndexByte(delimiterSet, c) >= 0 }
func (internal) IsPredefined(name string) bool                      { return isPredefined(name) }
func (internal) IsHelper(frame runtime.Frame) bool                  { return isHelper(frame) }
func (internal) HelpersMarked() uint32                              { return helpers.marked.Load() }
func (internal) SameSignature(f, other *Function) bool              { return f.sameSignature(other) }
func (internal) CheckHeader(f *Function) error                      { return f.checkHeader() }
func (internal) CheckField(field OpaqueField, t Type) error         { return field.check(t) }
func (internal) CheckInitial(m *Module, t Type, v Initial) error    { return m.checkInitial(t, v) }
func (internal) CheckVariable(m *Module, s *Symbol, p place) error  { return m.checkVariable(s, p) }
func (internal) AddSymbol(m *Module, f *Function, s Symbol) Operand { return m.addSymbol(f, s) }
func (internal) Indexed(array, index Operand, n int32) Operand      { return array.indexed(index, n) }

func (internal) SymbolStatement(m *Module, kind StatementKind, id SymbolID) Inst {
	return m.symbolStatement(kind, id)
}

func (internal) TextStatement(m *Module, kind StatementKind, text string) Inst {
	return m.textStatement(kind, text)
}

func (internal) InnerComment(m *Module, text string, delimiters int, afterItem, ownLine bool) Inst {
	return m.innerComment(text, delimiters, afterItem, ownLine)
}
