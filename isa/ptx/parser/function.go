package parser

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func (p *parser) bodyStatement() {
	switch c := p.text[p.pos]; {
	case c == '@' && p.atDWARF():
		p.dwarf()
	case startsName(c) || c == '@':
		p.instructionOrLabel()
	case c == '.':
		p.bodyDirective()
	case c == '{':
		p.pos++
		p.addBrace(ptx.OpenStatement)
		p.openBlock(p.start)
	case c == '}' && len(p.blocks) > 1:
		p.pos++
		p.addBrace(ptx.CloseStatement)
		p.closeBlock()
	case c == '}' && p.fragment == nil:
		p.pos++
		p.keepLayout()
		ahead := p.scanner
		p.finishFunction(ahead.peek() == '.' || ahead.atEnd() || ahead.atDWARF())
	default:
		p.unexpected("an instruction, a label or a directive")
	}
}

func (p *parser) bodyDirective() {
	switch word := p.peekDirective(); word {
	case "loc":
		p.loc()
	case "loc_intermediate":
		p.intermediateLoc()
	case "pragma":
		p.pragma()
	case "alias":
		p.alias()
	case "target":
		p.innerTarget()
	case "file", "section", "version", "address_size":
		p.recovery = (*parser).skipLine
		p.fail(p.start, ".%s goes outside functions", word)
	case "metadata_section", "nv_intermediate_source_section":
		p.fail(p.start, ".%s goes outside functions", word)
	case "branchtargets", "calltargets", "callprototype":
		p.fail(p.start, ".%s needs a name and a colon before it", word)
	default:
		p.declaration()
	}
}

// finishFunction closes the function. If its braces seem wrong, labels that it lacks are not mistakes of their own.
func (p *parser) finishFunction(whole bool) {
	before := len(p.mistakes)
	for len(p.blocks) > 0 {
		p.closeBlock()
	}
	if !whole {
		p.mistakes = p.mistakes[:before]
	}
	p.redirectJumps(p.function.Body)
	p.spare.body, p.spare.registers = p.function.Body, p.function.Registers
	p.enter(nil)
}

func (p *parser) enter(s *ptx.Stream) {
	p.slots, p.expectedRegisters = p.slots[:0], 0
	if p.stream, p.function = s, nil; s != nil {
		p.function = s.Function()
	}
}

// signature is a function's header as it was read, before its parameters are declared.
type signature struct {
	stream          *ptx.Stream
	nameAt          int
	earlier         *ptx.Function // a declaration that it must agree with
	results, params []parameter
}

type parameter struct {
	ptx.Symbol
	at int
}

// functionHeader reads from .entry or .func to the semicolon or the body's brace.
func (p *parser) functionHeader(linkage ptx.Linkage) {
	p.recovery = (*parser).skipHeader
	sig := signature{stream: ptx.Internal.AddFunction(p.module, "")}
	f := sig.stream.Function()
	f.Linkage, f.Kernel = linkage, p.directive() == "entry"
	if at := p.here(); !f.Kernel && p.peekDirective() == "attribute" {
		var s ptx.Symbol
		if p.variableAttributes(&s); s.Managed {
			p.report(at, "only a variable can be .managed")
		}
		f.Unified = s.Unified
		p.note(at, p.module.RequireDirective("attribute with .unified"))
	}
	if !f.Kernel {
		sig.results = p.parameters(inResults)
	}
	sig.nameAt, f.Name = p.here(), p.name("the function's name")
	place := inParams
	if f.Kernel {
		if place = inKernelParams; p.peek() == '(' {
			p.note(p.pos, p.module.RequireDirective("entry with a parameter list"))
		}
	}
	sig.params = p.parameters(place)
	f.Results = make([]ptx.SymbolID, len(sig.results)) // .noreturn asks whether there are any
	p.attributes(f)
	lacksBrace := p.stream == nil && p.atBodyOnly()
	if lacksBrace {
		p.report(p.lastTokenEnd(), "the body of %s needs a { before it", shorten(f.Name))
	}
	if f.Bodiless = p.peek() != '{' && !lacksBrace; f.Bodiless {
		// Old compilers end the declaration of a device function with nothing at all.
		if !p.accept(';') && (f.Kernel || !p.atEnd() && p.peekDirective() == "") {
			p.unexpected("{ or a semicolon")
		}
		if f.Kernel && len(f.Attributes) > 0 {
			p.fail(sig.nameAt, "a kernel with .%s needs a body, and no semicolon before it", f.Attributes[0].Name)
		}
		p.refuseLanguage(f, sig.nameAt)
		for _, param := range p.parameterRoom {
			if param.Name == "_" {
				p.report(param.at, "a parameter needs a name here; _ is for a .callprototype")
			}
		}
		p.declareFunction(&sig)
		p.addParameters(&sig, false)
		p.add(ptx.Internal.Statement(f, ptx.FunctionHeaderStatement))
		return
	}
	p.leaveUnfinishedFunction()
	brace := p.pos
	p.accept('{')
	p.declareFunction(&sig)
	p.add(ptx.Internal.Statement(f, ptx.FunctionStatement))
	p.enter(sig.stream)
	p.reserve()
	p.openBlock(brace)
	p.addParameters(&sig, true)
	p.noteConvention(&sig)
	p.noteDefinition(&sig)
}

// atBodyOnly reports whether a statement comes next that cannot stand outside a function.
func (p *parser) atBodyOnly() bool {
	if startsName(p.peek()) {
		return strings.Contains(p.text[p.lastTokenEnd():p.pos], "\n")
	}
	word := p.peekDirective()
	return (word == "reg" || word == "local") && p.module.RequireDirective(word+" with module scope") != nil
}

// reserve guesses the size of the body that starts here from its punctuation, which is much quicker to count than to read.
func (p *parser) reserve() {
	if p.onlyChecking {
		p.function.Body, p.function.Registers = p.spare.body[:0], p.spare.registers[:0]
		return
	}
	if p.pos < p.reservedTo {
		return
	}
	ahead := p.scanner
	for !startsModuleStatement(ahead.peekDirective()) && !ahead.atEnd() && ahead.at(ahead.pos) != '/' { // a slash here starts a comment that never ends
		_, rest, _ := strings.Cut(p.text[ahead.pos:], "}\n")
		ahead.pos = len(p.text) - len(rest)
	}
	p.reservedTo = ahead.pos
	body := p.text[p.pos:ahead.pos]
	p.function.Body = slices.Grow(p.function.Body, max(strings.Count(body, "\n"), strings.Count(body, ";")))
}

// leaveUnfinishedFunction closes the function in which another is about to be defined.
func (p *parser) leaveUnfinishedFunction() {
	switch {
	case p.fragment != nil:
		p.stop(p.start, "inline text cannot define a function")
	case p.stream != nil:
		p.report(p.start, "%s has not ended; want a closing } before this function", shorten(p.function.Name))
		p.finishFunction(false)
	}
}

// skipHeader moves past a header that failed, and into its body so that this is checked all the same.
func (p *parser) skipHeader() {
	p.skipTo("{;")
	p.excuseNames(p.start, p.pos)
	if p.accept(';'); p.stream == nil && p.accept('{') {
		p.enter(ptx.Internal.AddFunction(p.module, "the function"))
		p.openBlock(p.pos - 1)
	}
}

// parameters reads a list in parentheses, if one comes next.
func (p *parser) parameters(place uint8) []parameter {
	if place != inParams { // parameters follow the results
		p.parameterRoom = p.parameterRoom[:0]
	}
	if !p.accept('(') || p.accept(')') {
		return nil
	}
	first := len(p.parameterRoom)
	p.list(func() {
		hidden := p.acceptDirective("hidden")
		p.parameterRoom = append(p.parameterRoom, parameter{Symbol: p.variableType(0), at: p.here()})
		param := &p.parameterRoom[len(p.parameterRoom)-1]
		if param.Hidden = hidden; p.acceptName("_") {
			param.Name = "_"
		} else {
			param.Name = p.name("the parameter's name")
		}
		p.dimensions(&param.Symbol)
		p.checkVariable(&param.Symbol, place, param.at)
	})
	p.closeList(')')
	return p.parameterRoom[first:]
}

// addParameters gives a function its parameters, and with inScope declares them in the current block.
func (p *parser) addParameters(sig *signature, inScope bool) {
	f := sig.stream.Function()
	add := func(list []parameter) []ptx.SymbolID {
		ids := make([]ptx.SymbolID, len(list))
		for i := range list {
			param := &list[i]
			if !inScope || param.Name == "_" {
				ids[i] = p.addSymbol(f, param.Symbol).Symbol()
				continue
			}
			if ids[i] = p.declare(&param.Symbol, param.at); param.Space == ptx.Reg {
				// A caller fills or reads such a register even if the body never names it.
				p.member(p.declared[len(p.declared)-1], 0)
			}
		}
		return ids
	}
	f.Results, f.Params = add(sig.results), add(sig.params)
	p.note(sig.nameAt, ptx.Internal.CheckHeader(f))
	if earlier := sig.earlier; earlier != nil && !ptx.Internal.SameSignature(earlier, f) {
		p.report(sig.nameAt, "%s was declared with other parameters, results or directives", shorten(f.Name))
	}
}

func (p *parser) attributes(f *ptx.Function) {
	for word := p.peekDirective(); word != "" && !startsModuleStatement(word) && ptx.ParseSpace(word) == 0; word = p.peekDirective() {
		at, a := p.here(), ptx.Attribute{Name: p.directive()}
		if a.Name == "pragma" {
			a.Strings = p.hints()
			p.refuseBodyPragmas(at, a.Strings)
		} else if a.Name == "language" {
			p.languages(&a)
		} else if isDigit(p.peek()) || p.peekName() == warpSize {
			p.list(func() { a.Values = append(a.Values, p.count(math.MaxInt32)) })
		}
		p.check(at, f.AddAttribute(a))
	}
}

// languages reads the names and numbers of a .language.
func (p *parser) languages(a *ptx.Attribute) {
	p.list(func() {
		if p.peek() == '"' {
			a.Strings = append(a.Strings, p.quoted())
		} else {
			a.Values = append(a.Values, p.count(math.MaxInt32))
		}
	})
}

// refuseLanguage fails if a header that has no body names a language.
func (p *parser) refuseLanguage(f *ptx.Function, at int) {
	if slices.ContainsFunc(f.Attributes, func(a ptx.Attribute) bool { return a.Name == "language" }) {
		p.fail(at, ".language goes only before a function's body")
	}
}

// declareFunction binds a function's name, which earlier declarations may have done.
func (p *parser) declareFunction(sig *signature) {
	f, at := sig.stream.Function(), sig.nameAt
	switch {
	case f.Linkage == ptx.Common:
		p.report(p.start, "only a variable can be .common")
	case f.Linkage == ptx.Weak:
		p.note(p.start, p.module.RequireDirective("weak"))
	case f.Linkage == ptx.Extern && !f.Bodiless:
		p.report(at, "%s is .extern, so it cannot have a body", shorten(f.Name))
	}
	b := p.names[f.Name]
	if b == nil || p.module.Symbol(b.symbol).Kind != ptx.FunctionSymbol {
		id := p.declare(&ptx.Symbol{Name: f.Name, Kind: ptx.FunctionSymbol, Linkage: f.Linkage, Function: f}, at)
		if f.Bodiless && f.Linkage != ptx.Extern {
			p.promises = append(p.promises, promise{at, id})
		}
		if p.stream != nil {
			p.localFunctions = append(p.localFunctions, id)
		}
		return
	}
	switch s := p.module.Symbol(b.symbol); {
	case !s.Function.Bodiless:
		p.report(at, "%s is already defined", shorten(f.Name))
	case f.Linkage != s.Linkage && (f.Linkage != 0 || s.Linkage == ptx.Extern):
		p.report(at, "%s was declared with another linkage; give both the same", shorten(f.Name))
	default:
		sig.earlier, s.Function = s.Function, f
	}
}

// labelled reads a label, or a name for a prototype or a list of targets.
func (p *parser) labelled() {
	name := p.name("a label")
	p.expect(':')
	afterColon := p.scanner
	s := ptx.Symbol{Name: name}
	word := p.directive()
	switch word {
	case "branchtargets":
		s.Kind = ptx.BranchTargetsSymbol
		p.list(func() { s.Targets = p.branchTargets(s.Targets) })
	case "calltargets":
		s.Kind = ptx.CallTargetsSymbol
		p.list(func() { s.Targets = append(s.Targets, p.functionNamed()) })
	case "callprototype":
		s.Kind, s.Function = ptx.PrototypeSymbol, p.prototype(name)
	default:
		p.scanner = afterColon
		p.placeLabel(name)
		return
	}
	p.semicolon("a semicolon")
	p.note(p.start, p.module.RequireDirective(word))
	p.add(ptx.Internal.SymbolStatement(p.module, ptx.DeclarationStatement, p.declare(&s, p.start)))
}

// branchTargets reads one label, or a range such as L<4>.
func (p *parser) branchTargets(targets []ptx.SymbolID) []ptx.SymbolID {
	at, name := p.here(), p.name("a label")
	if o := p.fragment.operand(name); o.Kind() == ptx.SymbolOperand {
		return append(targets, o.Symbol())
	}
	if !p.accept('<') {
		return append(targets, p.labelNamed(name, at).symbol)
	}
	// Each label must be placed somewhere, so there cannot be more of them than characters.
	count := p.count(math.MaxInt32)
	if p.rangedLabels += count * len(name); count == 0 || p.rangedLabels > 4*len(p.text) {
		p.fail(at, "the text does not have %d labels named %s", count, shorten(name))
	}
	p.expect('>')
	for i := range count {
		targets = append(targets, p.labelNamed(name+strconv.Itoa(i), at).symbol)
	}
	return targets
}

func (p *parser) prototype(name string) *ptx.Function {
	sig := signature{stream: ptx.Internal.AddFunction(p.module, name), nameAt: p.start}
	f := sig.stream.Function()
	sig.results = p.parameters(inResults)
	if !p.acceptName("_") {
		p.unexpected("_ in place of the function's name")
	}
	sig.params = p.parameters(inParams)
	f.Bodiless = true
	p.addParameters(&sig, false)
	p.attributes(f)
	p.refuseLanguage(f, sig.nameAt)
	return f
}
