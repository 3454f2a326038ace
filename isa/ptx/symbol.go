package ptx

import "strings"

// SymbolID numbers the symbols of a module.
type SymbolID uint32

// SymbolKind says what a [Symbol] names.
type SymbolKind uint8

// The kinds of symbol.
const (
	VariableSymbol SymbolKind = iota // in any space, registers and parameters included
	FunctionSymbol
	LabelSymbol
	BranchTargetsSymbol
	CallTargetsSymbol
	PrototypeSymbol
	EventLabelSymbol // ties a trace.mark to a record of the .metadata_section
)

// Linkage says who else sees a module's variable or function.
type Linkage uint8

// The linkages. The default is private to the module.
const (
	Visible Linkage = iota + 1
	Extern
	Weak
	Common
)

// String returns the directive, such as ".visible", or "".
func (l Linkage) String() string {
	names := [...]string{Visible: ".visible", Extern: ".extern", Weak: ".weak", Common: ".common"}
	if int(l) >= len(names) {
		return ""
	}
	return names[l]
}

// Symbol is anything that has a name: a variable, a function, a label, or a list of targets.
type Symbol struct {
	Name    string
	Kind    SymbolKind
	Linkage Linkage
	Space   Space
	Type    Type
	Vector  uint8 // 2 or 4 for .v2 or .v4, else 0
	Bank    uint8 // of constant memory, in old versions
	Managed bool  // host and device share the variable
	Hidden  bool  // a kernel's parameter that is marked .hidden
	Joined  bool  // declared after a comma, in one statement with the symbol before it
	placed  bool
	Align   int   // in bytes, or 0 for that of the type
	Count   int   // n for the n registers that Name<n> declares, else 0
	Dims    []int // of an array; the first may be 0, for []

	Initializer *Initializer
	Pointer     *Pointer // of a kernel parameter with .ptr
	Unified     *UUID

	Function *Function  // of a function or a prototype
	Targets  []SymbolID // of a list of branch or call targets

	owner *Function // nil for one of the module's
}

// Pointer says what a kernel parameter points to.
type Pointer struct {
	Space  Space // 0 is generic
	Align  int   // in bytes, or 0 for the default of 4
	Opaque Type  // in place of a space, for the handle of a texture, sampler or surface
	Bare   bool  // only the alignment is written, with no .ptr before it
}

// UUID is the upper and lower half of the number by which the host knows a .unified variable or function.
type UUID [2]uint64

// Owner returns the function that the symbol is local to, or nil.
func (s *Symbol) Owner() *Function { return s.owner }

// Size returns the bytes that a variable takes: 0 for an array of unstated length.
func (s *Symbol) Size() int {
	size := s.Type.Bits() / 8 * max(int(s.Vector), 1)
	for _, n := range s.Dims {
		size *= n
	}
	return size
}

// Alignment returns the alignment of a variable in bytes, whether stated or not.
func (s *Symbol) Alignment() int {
	if s.Align != 0 {
		return s.Align
	}
	return max(s.Type.Bits()/8, 1) * max(int(s.Vector), 1)
}

func (s *Symbol) unsized() bool { return len(s.Dims) > 0 && s.Dims[0] == 0 }

// Register is one scalar register of a function.
type Register struct {
	Declaration SymbolID
	Number      uint32 // within a declaration Name<n>
	Type        Type
	Element     uint8 // 1 to 4 for .x to .w of a vector register, else 0
}

// IsIdentifier reports whether PTX allows name as an identifier.
func IsIdentifier(name string) bool {
	for i := range len(name) {
		switch c := name[i]; {
		case 'a' <= c|0x20 && c|0x20 <= 'z':
		case c == '_' || c == '$' || c == '%' && i == 0:
			if len(name) == 1 {
				return false
			}
		case '0' <= c && c <= '9' && i > 0:
		default:
			return false
		}
	}
	return name != "" && !isReserved(name)
}

// isPredefined reports whether a name is taken outside functions before a module declares anything.
func isPredefined(name string) bool {
	return name == "A7" || strings.HasPrefix(name, "%") && (ParseSpecial(name).IsSet() || ParseSpecial(name+".x").IsSet())
}

func isReserved(name string) bool {
	return name == "WARP_SZ" || name == "function_name" || name == "inlined_at"
}
