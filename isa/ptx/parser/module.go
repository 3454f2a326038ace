package parser

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// header reads .version, .target and .address_size. Nothing else can be checked without them.
func (p *parser) header() {
	var statements []span
	end := func() { statements = append(statements, span{p.start, p.pos}) }

	// Such a text would be one line, which its first comment swallows.
	if !strings.Contains(p.text, "\n") && strings.Contains(p.text, "\r") {
		p.refuseOtherEncodings()
		p.stop(0, "the lines end in a lone carriage return; save the text with line feeds")
	}
	if p.begin(); !p.acceptDirective("version") {
		p.refuseOtherEncodings()
		p.unexpected(".version, with which a PTX module starts")
	}
	at := p.here()
	p.pos = p.span(at, mnemonicClass)
	version, err := ptx.ParseVersion(shorten(p.text[at:p.pos]))
	p.check(at, err)
	end()

	if p.begin(); !p.acceptDirective("target") {
		p.unexpected(".target after .version")
	}
	var target ptx.Target
	var options []span
	for more := true; more; more = p.acceptDirective("target") {
		target, options = p.targets(version, options)
		end()
		p.begin()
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

// refuseOtherEncodings names the cause when a text fails at its start because it is not ASCII.
func (p *parser) refuseOtherEncodings() {
	start := p.text[:min(len(p.text), 64)]
	switch {
	case strings.HasPrefix(start, "\xff\xfe") || strings.HasPrefix(start, "\xfe\xff"):
		p.stop(0, "this text is in UTF-16; save it as UTF-8")
	case strings.ContainsFunc(start, func(r rune) bool { return r < '\t' }):
		p.stop(0, "this is binary; want PTX text")
	}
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
	case "metadata_section":
		p.metadataSection()
	case "nv_intermediate_source_section":
		p.sourceSection()
	case "pragma":
		p.pragma()
	case "alias":
		p.alias()
	case "version", "target", "address_size":
		p.recovery = (*parser).skipLine
		p.fail(p.start, "a module has one .%s, at its start: .version, then .target, then .address_size", word)
	case "loc", "loc_intermediate":
		p.recovery = (*parser).skipLine
		p.fail(p.start, ".%s goes inside a function", word)
	default:
		if p.recovery = (*parser).skipDeclaration; ptx.ParseType(word) != 0 {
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
		p.report(p.sectionAt, "this section never ends; want a closing }")
	}
	if p.hasOption("debug") && !p.hasDebugData && len(p.mistakes) == 0 {
		p.report(p.optionsAt, "the target option debug needs a .section of debug data")
	}
	p.link()
	p.checkMemory()
	p.checkFunctionNames()
	p.keepEnd()
}

// bodyPragmas are those that the manual keeps to functions. It leaves the set of all pragmas open.
var bodyPragmas = []string{"used_bytes_mask", "enable_smem_spilling", "frequency", "mma_throughput"}

func (p *parser) pragma() {
	p.directive()
	if hints := p.hints(); p.stream == nil {
		p.refuseBodyPragmas(p.start, hints)
	}
	p.require(p.start, "pragma")
	p.addText()
}

func (p *parser) refuseBodyPragmas(at int, hints []string) {
	for _, hint := range hints {
		if word, _, _ := strings.Cut(hint, " "); slices.Contains(bodyPragmas, word) {
			p.report(at, "the pragma %s goes inside a function", word)
		}
	}
}

// hints reads the strings of a .pragma.
func (p *parser) hints() (hints []string) {
	p.list(func() { hints = append(hints, p.quoted()) })
	p.semicolon("a comma or a semicolon")
	return hints
}
