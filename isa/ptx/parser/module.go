package parser

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// header reads .version, .target and .address_size. Nothing else can be checked without them.
func (p *parser) header() {
	var statements []span
	begin := func() { p.start, p.startLine = p.here(), p.line }
	end := func() { statements = append(statements, span{p.start, p.pos}) }

	if begin(); !p.acceptDirective("version") {
		p.unexpected(".version, with which a PTX module starts")
	}
	at := p.here()
	p.pos = p.span(at, mnemonicClass)
	version, err := ptx.ParseVersion(shorten(p.text[at:p.pos]))
	p.check(at, err)
	end()

	if begin(); !p.acceptDirective("target") {
		p.unexpected(".target after .version")
	}
	var target ptx.Target
	var options []span
	for more := true; more; more = p.acceptDirective("target") {
		target, options = p.targets(version, options)
		end()
		begin()
	}
	p.module = ptx.NewModuleAt(version, target)
	p.setOptions(options)

	p.module.AddressSize = 0
	if p.acceptDirective("address_size") {
		p.note(p.start, p.module.RequireDirective("address_size"))
		at := p.here()
		if p.module.AddressSize = p.count(1 << 30); p.module.AddressSize != 32 && p.module.AddressSize != 64 {
			p.report(at, "the address size must be 32 or 64")
		}
		end()
	}
	p.keepHeader(statements)
}

// targets reads the list after .target. It returns the last architecture, and adds the rest to options.
func (p *parser) targets(version ptx.Version, options []span) (target ptx.Target, _ []span) {
	p.list(func() {
		at, name := p.here(), p.name("a target such as sm_90")
		if target != 0 && isTargetOption(name) {
			options = append(options, span{at, p.pos})
			return
		}
		var err error
		target, err = ptx.ParseTarget(strings.Replace(shorten(name), "compute_", "sm_", 1))
		if p.check(at, err); version < target.Since() {
			p.fail(at, "target %v needs PTX %v or later; the module has PTX %v", target, target.Since(), version)
		}
	})
	return target, options
}

// innerTarget reads a .target inside a function. Code is still checked against the module's.
func (p *parser) innerTarget() {
	p.recovery = (*parser).skipLine
	p.directive()
	if target, _ := p.targets(p.module.Version(), nil); !p.module.Target().Has(target) {
		p.fail(p.start, "the module is for %v; name %v in its first .target", p.module.Target(), target)
	}
	p.addText()
}

func (p *parser) setOptions(options []span) {
	for _, option := range options {
		name := p.text[option.start:option.end]
		p.optionsAt = options[0].start
		p.note(option.start, p.module.RequireDirective("target with "+name))
		if !slices.Contains(p.module.TargetOptions, name) {
			p.module.TargetOptions = append(p.module.TargetOptions, name)
		}
	}
	if p.hasOption(unifiedTextures) && p.hasOption(independentTextures) {
		p.report(p.optionsAt, "a module has either %s or %s, not both", unifiedTextures, independentTextures)
	}
}

const (
	unifiedTextures     = "texmode_unified"
	independentTextures = "texmode_independent"
)

func isTargetOption(name string) bool {
	return slices.Contains([]string{unifiedTextures, independentTextures, "debug", "map_f64_to_f32"}, name)
}

func (p *parser) hasOption(name string) bool { return slices.Contains(p.module.TargetOptions, name) }

func (p *parser) moduleStatement() {
	switch {
	case p.stream != nil:
		p.bodyStatement()
		return
	case p.inSection:
		p.sectionStatement()
		return
	}
	switch word := p.peekDirective(); word {
	case "":
		if p.atDWARF() {
			p.dwarf()
			return
		}
		p.recovery = (*parser).skipToModuleStatement
		p.unexpected("a directive; instructions go inside an .entry or a .func")
	case "file":
		p.file()
	case "section":
		p.section()
	case "pragma":
		p.pragma()
	case "alias":
		p.alias()
	case "version", "target", "address_size":
		p.recovery = (*parser).skipLine
		p.fail(p.start, "a module has one .%s, at its start: .version, then .target, then .address_size", word)
	case "loc":
		p.recovery = (*parser).skipLine
		p.fail(p.start, ".loc goes inside a function")
	default:
		if ptx.ParseType(word) != 0 {
			p.recovery = (*parser).skipToModuleStatement // the rest of a section that was closed too early
		}
		p.declaration()
	}
}

func (p *parser) finishModule() {
	switch {
	case p.gaveUp():
		return
	case p.stream != nil:
		p.report(p.blocks[0].at, "%s never ends; want a closing }", shorten(p.function.Name))
	case p.inSection:
		p.report(len(p.text), "the text ends inside a .section; want a closing }")
	}
	if p.hasOption("debug") && !p.hasDebugData && len(p.mistakes) == 0 {
		p.report(p.optionsAt, "the target option debug needs a .section of debug data")
	}
	p.resolveAliases()
	for _, id := range p.localFunctions {
		s := p.module.Symbol(id)
		if b := p.names[s.Name]; b != nil && p.module.Symbol(b.symbol).Kind == ptx.FunctionSymbol {
			s.Function = p.module.Symbol(b.symbol).Function
		}
	}
	p.keepEnd()
}

func (p *parser) pragma() {
	p.directive()
	p.hints()
	p.require(p.start, "pragma")
	p.addText()
}

// hints reads the strings of a .pragma.
func (p *parser) hints() (hints []string) {
	p.list(func() { hints = append(hints, p.quoted()) })
	p.semicolon("a comma or a semicolon")
	return hints
}

// alias is a .alias directive. The function that it names may be defined after it.
type alias struct {
	at           int
	name, target ptx.SymbolID
}

func (p *parser) alias() {
	p.directive()
	name := p.functionNamed()
	p.expect(',')
	target := p.functionNamed()
	p.semicolon("a semicolon")
	p.require(p.start, "alias")
	p.aliases = append(p.aliases, alias{p.start, name, target})
	p.addText()
}

// functionNamed reads the name of a device function.
func (p *parser) functionNamed() ptx.SymbolID {
	const want = "a device function"
	at, id := p.here(), p.symbolNamed(want).Symbol()
	if s := p.module.Symbol(id); s.Kind != ptx.FunctionSymbol || s.Function.Kernel {
		p.fail(at, "%s is not %s", s.Name, want)
	}
	return id
}

func (p *parser) resolveAliases() {
	for _, a := range p.aliases {
		switch name, target := p.module.Symbol(a.name), p.module.Symbol(a.target); {
		case p.isExcused(target.Name):
		case !name.Function.Bodiless:
			p.report(a.at, "%s has a body already, so it cannot be an alias", name.Name)
		case target.Function.Bodiless:
			p.report(a.at, "%s has no body in this module, so it cannot have an alias", target.Name)
		case target.Linkage == ptx.Weak:
			p.report(a.at, "%s is .weak, so it cannot have an alias", target.Name)
		case !name.Function.SameSignature(target.Function):
			p.report(a.at, "%s and %s have different parameters or results", name.Name, target.Name)
		default:
			name.Function = target.Function
		}
	}
}
