package ptx

import (
	"fmt"
	"slices"
)

func namesSymbol(operands []Operand) bool {
	for i := range operands {
		if operands[i].Kind() == SymbolOperand {
			return true
		}
	}
	return false
}

// checkSymbols applies the rules of the calling convention to an instruction whose operands are each of a legal kind.
func (s *Stream) checkSymbols(v *Variant, operands []Operand) error {
	if v.spec == &specCall {
		return s.checkCall(v, operands)
	}
	for i, o := range operands {
		if symbol := s.symbol(o); symbol != nil && symbol.Space == Param && symbol.Type.Kind() != OpaqueKind {
			if problem := s.function.paramMisuse(v, &v.Operands[i], o.Symbol()); problem != "" {
				return &OperandError{i, fmt.Sprintf("%s: %s %s", v.Mnemonic, symbol.Name, problem)}
			}
		}
	}
	return nil
}

// paramMisuse adds to [Stream.misusedParam] what holds only of a parameter that is named.
func (f *Function) paramMisuse(v *Variant, info *OperandInfo, id SymbolID) string {
	switch {
	case info.Address && info.Space == 0:
		return "is a parameter, which needs the space .param"
	case v.spec == &specLd && slices.Contains(f.Results, id):
		return "is the function's result, which can only be written"
	case !info.Address && !f.isInput(id) && !slices.Contains(f.Results, id):
		return "belongs to a call, so its address cannot be taken"
	}
	return ""
}

// isInput reports whether a .param variable is one that the function is given. It relies on those having rising ids.
func (f *Function) isInput(id SymbolID) bool {
	_, listed := slices.BinarySearch(f.Params, id)
	// Before there were lists, a kernel declared its own parameters in its body.
	return listed || f.module.versions.highest < kernelListsSince
}

// checkCall compares a call with all that it may reach.
func (s *Stream) checkCall(v *Variant, operands []Operand) error {
	f, m := s.function, s.function.module
	call := callSite{stream: s, variant: v}
	var named *Symbol
	at := 0
	for i, o := range operands {
		switch {
		case o.Kind() == VectorOperand && v.Operands[i].Role == Out:
			call.results = callList{i, f.elements(o)}
		case o.Kind() == VectorOperand:
			call.arguments = callList{i, f.elements(o)}
		case o.Kind() == SymbolOperand:
			named, at = &m.symbols[o.index], i
		}
	}
	if named == nil {
		return nil
	}
	callees := []*Symbol{named}
	if named.Function == nil {
		callees = m.functionsIn(named)
	}
	if len(callees) == 0 {
		return call.fail(at, "%s is not a table of functions; want an array initialised with their names, a .calltargets or a .callprototype", named.Name)
	}
	for _, callee := range callees {
		if callee.Function.Kernel {
			return call.fail(at, "%s is a kernel; only a .func can be called", callee.Name)
		}
		if err := call.match(call.results, "result", callee.Name, callee.Function.Results); err != nil {
			return err
		}
		if err := call.match(call.arguments, "argument", callee.Name, callee.Function.Params); err != nil {
			return err
		}
	}
	return nil
}

// maxCheckedCallees keeps the time for many calls through one long table linear.
const maxCheckedCallees = 64

// functionsIn returns the first functions of a .calltargets list or of an array's initial values.
func (m *Module) functionsIn(table *Symbol) (functions []*Symbol) {
	for _, id := range table.Targets[:min(len(table.Targets), maxCheckedCallees)] {
		functions = append(functions, &m.symbols[id])
	}
	if table.Initializer != nil {
		values := table.Initializer.Values
		for _, initial := range values[:min(len(values), maxCheckedCallees)] {
			if o := initial.Value; o.Kind() == SymbolOperand && m.symbols[o.index].Kind == FunctionSymbol {
				functions = append(functions, &m.symbols[o.index])
			}
		}
	}
	return functions
}

type callSite struct {
	stream             *Stream
	variant            *Variant
	results, arguments callList
}

type callList struct {
	operand  int
	elements []Operand
}

func (c *callSite) fail(operand int, format string, args ...any) error {
	return &OperandError{operand, c.variant.Mnemonic + ": " + fmt.Sprintf(format, args...)}
}

func (c *callSite) match(list callList, noun, callee string, formals []SymbolID) error {
	s, m := c.stream, c.stream.function.module
	if n := len(formals); n == len(list.elements)+1 && m.symbols[formals[n-1]].unsized() {
		formals = formals[:n-1]
	}
	if len(formals) != len(list.elements) {
		if len(formals) != 1 {
			noun += "s"
		}
		return c.fail(list.operand, "%s has %d %s, but the call has %d", callee, len(formals), noun, len(list.elements))
	}
	for i, o := range list.elements {
		formal, got := &m.symbols[formals[i]], s.describe
		actual := s.symbol(o)
		switch {
		case actual != nil && actual.Space == Param && s.function.isFormal(o.Symbol()):
			return c.fail(list.operand, "%s %d is the caller's own parameter %s; copy it to a register or a new .param variable", noun, i+1, actual.Name)
		case actual != nil:
			if passes(actual, formal) && o.value == 0 {
				continue
			}
			got = func(Operand) string { return m.declarationOf(actual) }
		case o.Kind() != RegisterOperand && o != Blank && noun == "result":
		case o == Blank, len(formal.Dims) == 0 && formal.Vector == 0 && passesAs(o, formal.Type):
			continue
		}
		return c.fail(list.operand, "%s %d is %s; %s has %s", noun, i+1, got(o), callee, m.declarationOf(formal))
	}
	return nil
}

func (m *Module) declarationOf(s *Symbol) string {
	bare := *s
	bare.Initializer = nil
	return string(m.appendDeclaration(nil, &bare, 0))
}

func (f *Function) isFormal(id SymbolID) bool { return f.isInput(id) || slices.Contains(f.Results, id) }

// passes reports whether a variable can stand for a formal parameter.
func passes(actual, formal *Symbol) bool {
	switch {
	case actual.Space != Param && actual.Space != Reg, actual.Vector != formal.Vector, len(actual.Dims) != len(formal.Dims):
		return false
	case actual.Space == Param && actual.Alignment() != formal.Alignment():
		return false
	}
	if len(formal.Dims) > 0 {
		return formal.unsized() || actual.Size() == formal.Size()
	}
	return formal.Type.row().takes.has(actual.Type)
}

// passesAs reports whether a register or a literal can stand for a scalar of a type.
func passesAs(o Operand, t Type) bool {
	switch o.Kind() {
	case RegisterOperand:
		return t.row().takes.has(o.Type().Register())
	case IntOperand:
		return t.Kind() != FloatKind
	}
	return t.Kind() == FloatKind || t.Kind() == BitsKind
}

// sameSignature reports whether two functions have the same kinds of results and parameters, and device functions the same directives.
func (f *Function) sameSignature(other *Function) bool {
	same := func(a, b SymbolID) bool {
		x, y := &f.module.symbols[a], &other.module.symbols[b]
		return x.Space == y.Space && x.Type == y.Type && x.Vector == y.Vector && x.Alignment() == y.Alignment() && slices.Equal(x.Dims, y.Dims)
	}
	return f.Kernel == other.Kernel && (f.Kernel || f.hasAttributesOf(other) && other.hasAttributesOf(f)) &&
		slices.EqualFunc(f.Results, other.Results, same) && slices.EqualFunc(f.Params, other.Params, same)
}

func (f *Function) hasAttributesOf(other *Function) bool {
	return !slices.ContainsFunc(other.Attributes, func(a Attribute) bool {
		return a.Name != languageAttribute && !slices.ContainsFunc(f.Attributes, func(b Attribute) bool { return a.Name == b.Name && slices.Equal(a.Values, b.Values) })
	})
}
