package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kernel adds a visible entry point to the module and returns its stream.
func (m *Module) Kernel(name string) *Stream {
	s := m.define(name)
	s.function.Kernel, s.function.Linkage = true, Visible
	return s
}

// Func adds a device function to the module and returns its stream. Any function of the module may call it.
func (m *Module) Func(name string) *Stream {
	s := m.define(name)
	if s.function.number > 0 {
		m.Preamble = append(m.Preamble, s.function.statement(FunctionHeaderStatement))
	}
	return s
}

// Extern declares a device function that is defined elsewhere, such as the driver's vprintf, and returns its name.
// The result is 0 if it has none.
func (m *Module) Extern(name string, result Type, params ...Type) Operand {
	s := m.addFunction(name)
	f := s.function
	f.Linkage, f.Bodiless = Extern, true
	if result != 0 {
		s.DeclareResult(Symbol{Name: name + "$result", Space: Param, Type: result})
	}
	for i, t := range params {
		s.Param(name+"$"+strconv.Itoa(i), t)
	}
	m.Preamble = append(m.Preamble, f.statement(FunctionHeaderStatement))
	return m.addNamed(nil, Symbol{Name: name, Kind: FunctionSymbol, Function: f})
}

func (m *Module) define(name string) *Stream {
	s := m.adopt(newRoomyFunction(), name)
	s.function.name = m.addNamed(nil, Symbol{Name: name, Kind: FunctionSymbol, Function: s.function})
	m.Body = append(m.Body, s.function.statement(FunctionStatement))
	return s
}

// Declare adds a variable that all functions of the module can use, and returns its name.
func (m *Module) Declare(variable Symbol) Operand {
	name := m.addVariable(nil, variable, inModule)
	m.Preamble = append(m.Preamble, m.symbolStatement(DeclarationStatement, name.Symbol()))
	return name
}

// Name returns the operand that names the function, as a call needs it.
func (s *Stream) Name() Operand {
	f := s.function
	if f.isParsed() {
		return f.module.find(scopedName{f.Name, moduleScope})
	}
	return f.name
}

// Declare adds a variable at this point of the function, or in a pass at its top, and returns its name.
func (s *Stream) Declare(variable Symbol) Operand {
	m := s.function.module
	name := m.addVariable(s.function, variable, inBody)
	// What a pass declares goes at the top, outside the braces that its cursor may be in.
	if statement := m.symbolStatement(DeclarationStatement, name.Symbol()); !s.function.editing && !s.function.isParsed() {
		s.add(statement)
	} else {
		s.function.Preamble = append(s.function.Preamble, statement)
	}
	return name
}

// Param adds a scalar parameter and returns its name, which is an address in the space [Param].
func (s *Stream) Param(name string, t Type) Operand {
	return s.DeclareParam(Symbol{Name: name, Space: Param, Type: t})
}

// DeclareParam adds any parameter, such as an aligned array, and returns its name.
func (s *Stream) DeclareParam(param Symbol) Operand {
	place := inParams
	if s.function.Kernel {
		place = inKernelParams
	} else if s.function.isParsed() {
		s.Fail(fmt.Errorf("parameter %s: the calls of the parsed function %s would not pass it", param.Name, s.function.Name))
	}
	name := s.function.module.addVariable(s.function, param, place)
	s.function.Params = append(s.function.Params, name.Symbol())
	return name
}

// DeclareResult adds a device function's result and returns its name.
func (s *Stream) DeclareResult(result Symbol) Operand {
	f := s.function
	if f.Kernel || len(f.Results) > 0 {
		s.Fail(fmt.Errorf("result %s: a kernel has no result, and a device function at most one", result.Name))
	}
	name := f.module.addVariable(f, result, inResults)
	f.Results = append(f.Results, name.Symbol())
	return name
}

// Attribute adds a directive such as "maxntid" to the function.
func (s *Stream) Attribute(name string, values ...int) {
	s.Fail(s.function.AddAttribute(Attribute{Name: name, Values: slices.Clone(values)}))
}

// Reg returns a new register that holds a t.
func (s *Stream) Reg(t Type) Operand {
	f, declared := s.function, t.Register()
	if f.banks[declared] == 0 && !s.openBank(t) {
		return Operand{}
	}
	id := f.banks[declared] - 1
	bank := &f.module.symbols[id]
	bank.Count++
	return f.addRegister(Register{Declaration: id, Number: uint32(bank.Count - 1), Type: t})
}

// openBank declares the numbered registers that hold a t.
func (s *Stream) openBank(t Type) bool {
	f, declared := s.function, t.Register()
	if declared == 0 {
		s.Fail(fmt.Errorf("no register holds the type .%v", t))
		return false
	}
	bank := Symbol{Name: f.module.freeStem(declared.row().prefix), Space: Reg, Type: declared}
	s.Fail(f.module.checkVariable(&bank, inBody))
	id := f.module.addSymbol(f, bank).Symbol()
	f.Preamble = append(f.Preamble, f.module.symbolStatement(DeclarationStatement, id))
	f.banks[declared] = id + 1
	return true
}

// Regs returns n new registers that each hold a t, as a vector operand takes them.
func (s *Stream) Regs(t Type, n int) []Operand {
	if n < 0 {
		s.Fail(fmt.Errorf("cannot make %d registers", n))
		return nil
	}
	regs := make([]Operand, n)
	for i := range regs {
		regs[i] = s.Reg(t)
	}
	return regs
}

// labelPrefix starts the name of every label that a stream makes.
const labelPrefix = "$L"

// reservedLabel remembers where a label was made, in case it is never placed.
type reservedLabel struct {
	id     SymbolID
	caller []uintptr
}

// Label returns a new label, which must be given to [Stream.Place] once.
func (s *Stream) Label() Operand {
	m, label := s.function.module, s.uncheckedLabel()
	m.labels = append(m.labels, reservedLabel{label.Symbol(), callers()})
	return label
}

// uncheckedLabel is for builders that are sure to place their labels. It saves [Stream.Label]'s look at the call stack.
func (s *Stream) uncheckedLabel() Operand {
	f := s.function
	m := f.module
	var number [20]byte
	start := m.labelNames.Len()
	m.labelNames.WriteString(m.freeStem(labelPrefix))
	m.labelNames.Write(appendInt(number[:0], f.labels))
	f.labels++
	return m.addSymbol(f, Symbol{Name: m.labelNames.String()[start:], Kind: LabelSymbol})
}

// Place puts a label before the next instruction.
func (s *Stream) Place(label Operand) {
	switch symbol := s.symbol(label); {
	case symbol == nil || symbol.Kind != LabelSymbol:
		s.Fail(fmt.Errorf("cannot place %s; want a label of this function", s.describe(label)))
	case symbol.placed:
		s.Fail(fmt.Errorf("label %s is already placed", symbol.Name))
	default:
		s.add(s.function.module.symbolStatement(LabelStatement, label.Symbol()))
	}
}

func (m *Module) addVariable(owner *Function, v Symbol, place place) Operand {
	v.Kind, v.Dims = VariableSymbol, slices.Clone(v.Dims)
	m.Fail(m.checkVariable(&v, place))
	if v.Space == Reg || v.Count != 0 {
		m.Fail(fmt.Errorf("variable %q: registers come from Reg and Regs; use Dims for an array", v.Name))
	}
	if v.Initializer != nil {
		m.Fail(m.checkInitializer(&v))
	}
	return m.addNamed(owner, v)
}

// addNamed refuses shadowing too: operands print as names, so a shadowed one would silently mean another symbol.
func (m *Module) addNamed(owner *Function, s Symbol) Operand {
	m.indexParsedNames()
	own, rival := scopedName{s.Name, moduleScope}, scopedName{s.Name, anyFunction}
	if owner != nil {
		own.scope, rival.scope = int32(owner.number), moduleScope
	}
	_, repeated := m.names.find(own)
	_, shadowed := m.names.find(rival)
	switch {
	case !IsIdentifier(s.Name):
		m.Fail(fmt.Errorf("%q is not a PTX name; use ASCII letters, digits, _ and $, and start with a letter", s.Name))
	case s.Name[0] == '%' || strings.HasPrefix(s.Name, labelPrefix):
		m.Fail(fmt.Errorf("%q: names that start with %% or %s are kept for registers and labels", s.Name, labelPrefix))
	case owner == nil && isPredefined(s.Name):
		m.Fail(errors.New("ptxas defines the name " + s.Name + " for itself; choose another"))
	case repeated || shadowed || m.parsed.covers(s.Name):
		m.Fail(fmt.Errorf("the name %q is already in use", s.Name))
	}
	name := m.addSymbol(owner, s)
	m.names.add(own, name.Symbol())
	if owner != nil {
		m.names.add(scopedName{s.Name, anyFunction}, name.Symbol())
	}
	return name
}

// Find returns the variable or function that was declared by that name in the function or its module, or an unset operand.
func (s *Stream) Find(name string) Operand {
	m := s.function.module
	return cmp.Or(m.find(scopedName{name, int32(s.function.number)}), m.find(scopedName{name, moduleScope}))
}

func (m *Module) find(name scopedName) Operand {
	m.indexParsedNames()
	if id, found := m.names.find(name); found {
		return m.Operand(id)
	}
	return Operand{}
}
