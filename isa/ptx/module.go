package ptx

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
)

// Module is one PTX file. It is not safe for concurrent use, but separate modules are.
type Module struct {
	TargetOptions []string // such as "debug"
	AddressSize   int      // 32 or 64; 0 leaves the directive out
	Functions     []*Function
	// Preamble and Body are the statements outside functions, printed in that order.
	Preamble, Body []Inst

	// verbatim says that the statements are the whole text, as a formatter leaves them:
	// the printer adds no .version, .target or .address_size, and no blank lines.
	verbatim bool
	hidden   bool   // from the user, by a builder: see scratch.go
	tries    int32  // the calls of Try that are running
	owner    uint32 // the bits that mark its symbols' operands as this module's
	target   Target
	versions versionRange // the versions of PTX that allow all its code so far
	symbols  []Symbol
	texts    []string
	operands operandStore
	names    nameTable
	parsed   parsedNames
	// zeroOffsets holds, rising, the index of each address that a debug build wrote as [a+0]. ptxas makes other code for [a].
	zeroOffsets []uint32
	labels      []reservedLabel
	labelNames  strings.Builder // of the labels that streams make, one after another, so that none is an allocation
	err         error
}

// NewModule returns an empty 64-bit module for a target. Its version is the lowest that its code needs.
func NewModule(target Target) *Module {
	m := newModule(target, versionRange{target.Since(), math.MaxUint16})
	if target.Number() == 0 {
		m.Fail(fmt.Errorf("the module has no target; give one such as ptx.SM80"))
	}
	m.Fail(m.RequireDirective("address_size"))
	return m
}

// NewModuleAt is like [NewModule], but the version is fixed: code that needs a later one is an error.
func NewModuleAt(version Version, target Target) *Module {
	m := newModule(target, versionRange{version, version})
	switch {
	case target.Number() == 0 || !slices.Contains(versions[:], version):
		m.Fail(fmt.Errorf("the module needs a known version and target, such as ptx.PTX80 and ptx.SM80"))
	case version < target.Since():
		m.Fail(fmt.Errorf("target %v needs PTX %v or later; the module has PTX %v", target, target.Since(), version))
	}
	return m
}

// Target returns the architecture that the module is for.
func (m *Module) Target() Target { return m.target }

// Version returns the module's version: the fixed one, or the lowest that allows its code so far.
func (m *Module) Version() Version { return m.versions.lowest }

// narrow returns the module's versions that meet all needs, or the need that none meets.
func (m *Module) narrow(r versionRange, needs ...need) (versionRange, need) {
	for _, n := range needs {
		if len(n) == 0 {
			continue
		}
		var ok bool
		if r, ok = n.narrow(r, m); !ok {
			return r, n
		}
	}
	return r, nil
}

func (m *Module) unmet(what string, n need) error {
	has := m.target.String()
	if m.versions.lowest == m.versions.highest {
		has += " with PTX " + m.Version().String()
	}
	return fmt.Errorf("%s needs %v; the module has %s", what, n, has)
}

// RequireDirective returns an error unless the module may use a directive, named without its dot.
// It raises a version that is not fixed as far as the directive needs.
func (m *Module) RequireDirective(name string) error {
	for i := range directiveRows {
		if row := &directiveRows[i]; row.name == name {
			r, unmet := m.narrow(m.versions, row.need)
			if unmet != nil {
				return m.unmet("."+name, unmet)
			}
			m.versions = r
			return nil
		}
	}
	return fmt.Errorf("unknown directive .%s", name)
}

// Symbol returns a symbol of the module. The pointer is good until the next symbol is added.
func (m *Module) Symbol(id SymbolID) *Symbol { return &m.symbols[id] }

// SymbolCount returns the number of symbols. Their ids run from 0 up to it.
func (m *Module) SymbolCount() int { return len(m.symbols) }

// addSymbol enters a symbol, local to owner if that is not nil, and returns the operand that names it.
// It checks nothing and adds no statement: it is for parsers, which keep their own scopes.
func (m *Module) addSymbol(owner *Function, s Symbol) Operand {
	s.owner = owner
	if len(m.symbols) == cap(m.symbols) {
		grow(m, &m.symbols, &symbolScratch)
	}
	m.symbols = append(m.symbols, s)
	return m.Operand(SymbolID(len(m.symbols) - 1))
}

// Operand returns the operand that names a symbol.
func (m *Module) Operand(id SymbolID) Operand {
	return Operand{tag: uint32(SymbolOperand) | uint32(m.symbols[id].Type)<<typeShift | m.owner, index: uint32(id)}
}

// symbolStatement returns a label or a declaration of a symbol.
func (m *Module) symbolStatement(kind StatementKind, id SymbolID) Inst {
	m.symbols[id].placed = true
	return Inst{id: uint32(kind), index: uint32(id)}
}

// textStatement returns a statement of one of the kinds that hold text, which is printed as it is, or a brace.
func (m *Module) textStatement(kind StatementKind, text string) Inst {
	if len(m.texts) == cap(m.texts) {
		m.texts = slices.Grow(m.texts, len(m.texts)+8)
	}
	m.texts = append(m.texts, text)
	return Inst{id: uint32(kind), index: uint32(len(m.texts) - 1)}
}

// TextOf returns the text of a directive or comment.
func (m *Module) TextOf(in Inst) string { return m.texts[in.index] }

// FunctionOf returns the function that a statement defines or declares.
func (m *Module) FunctionOf(in Inst) *Function { return m.Functions[in.index] }

// Function is a kernel, a device function, or the signature of one.
type Function struct {
	Name       string
	Kernel     bool
	Linkage    Linkage
	Results    []SymbolID
	Params     []SymbolID
	Attributes []Attribute
	Unified    *UUID
	// Bodiless marks a prototype, or a declaration in parsed text. A definition that follows
	// is another Function, which [Symbol.Function] then holds, as it does the target of an .alias.
	Bodiless bool
	// Preamble and Body are its statements, printed in that order.
	// The preamble declares the registers that [Stream.Reg] hands out.
	Preamble, Body []Inst
	Registers      []Register

	module  *Module
	number  uint32 // its index in the module
	uniform []uniformValue

	stream      Stream // appends to Body
	watcher     watcher
	editing     bool // a Rewrite or Prepend is running
	name        Operand
	registerTag uint32   // the kind and the owner of its registers' operands
	firstSymbol SymbolID // the first that was entered after its header began
	labels      int
	banks       [len(typeRows)]SymbolID // for each declared type, 1 + the id of its registers' declaration
}

// Attribute is a directive between a function's parameters and its body, such as .maxntid 128, 1, 1.
type Attribute struct {
	Name   string // without its dot
	Values []int
	// Strings holds the hints of a .pragma or the names of a .language, without their quotes.
	Strings []string
}

// Module returns the module that the function belongs to.
func (f *Function) Module() *Module { return f.module }

// Stream returns the stream that appends to the function's body, which makes it a [Sink]. [Function.Rewrite] edits the rest.
func (f *Function) Stream() *Stream { return &f.stream }

// statement returns the statement that defines the function, or that only declares it.
func (f *Function) statement(kind StatementKind) Inst {
	return Inst{id: uint32(kind), index: f.number}
}

// addFunction adds an empty function and returns its stream.
func (m *Module) addFunction(name string) *Stream { return m.adopt(new(Function), name) }

func (m *Module) adopt(f *Function, name string) *Stream {
	f.stream = Stream{function: f, body: &f.Body}
	f.registerTag, f.firstSymbol = uint32(RegisterOperand)|newOwner(), SymbolID(len(m.symbols))
	f.Name, f.module, f.number = name, m, uint32(len(m.Functions))
	m.Functions = append(m.Functions, f)
	return &f.stream
}

// addRegister enters a register and returns the operand that names it.
func (f *Function) addRegister(r Register) Operand {
	if len(f.Registers) == cap(f.Registers) {
		grow(f.module, &f.Registers, &registerScratch)
	}
	f.Registers = append(f.Registers, r)
	return f.registerOperand(r.Type, uint32(len(f.Registers)-1))
}

// Register returns the operand that names one of [Function.Registers].
func (f *Function) Register(index int) Operand {
	return f.registerOperand(f.Registers[index].Type, uint32(index))
}

func (f *Function) registerOperand(t Type, index uint32) Operand {
	return Operand{tag: f.registerTag | uint32(t)<<typeShift, index: index}
}

// owners numbers the modules and functions of the process.
var owners atomic.Uint32

// newOwner returns the bits by which a register or a name that strays into another function or module is caught.
// They repeat after 65,536 calls.
func newOwner() uint32 { return owners.Add(1) << ownerShift }
