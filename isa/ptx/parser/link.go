package parser

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file checks what can be known about functions only at the end of a module.

type linkState struct {
	aliases        []alias
	promises       []promise
	localFunctions []ptx.SymbolID // declared inside a body
	narrow         []parameter    // of device functions, and too small for the ABI
	withoutABI     bool
}

// promise is the first declaration of a function that is not .extern, and so needs a body somewhere.
type promise struct {
	at       int
	function ptx.SymbolID
}

func (p *parser) link() {
	p.resolveAliases()
	for _, id := range p.localFunctions {
		s := p.module.Symbol(id)
		if b := p.names[s.Name]; b != nil && p.module.Symbol(b.symbol).Kind == ptx.FunctionSymbol {
			s.Function = p.module.Symbol(b.symbol).Function
		}
	}
	if len(p.mistakes) > 0 {
		return // what seems to be missing may be what could not be read
	}
	for _, promised := range p.promises {
		if s := p.module.Symbol(promised.function); s.Function.Bodiless && !isSystemCall(s.Name) {
			p.report(promised.at, "%s is never defined; give it a body, or declare it .extern", shorten(s.Name))
		}
	}
	if len(p.narrow) > 0 && p.usesABI() {
		for _, param := range p.narrow {
			p.report(param.at, "a device function cannot pass a .%v; widen %s to 32 bits", param.Type, shorten(param.Name))
		}
	}
}

// isSystemCall reports whether ptxas itself supplies a function.
func isSystemCall(name string) bool {
	return slices.Contains([]string{"vprintf", "vfprintf", "malloc", "free", "__assertfail", "__profile"}, name) ||
		strings.HasPrefix(name, "__cuda_") || strings.HasPrefix(name, "cnp")
}

// noteConvention notes what a function's definition says about the ABI.
func (p *parser) noteConvention(sig *signature) {
	p.withoutABI = p.withoutABI || len(sig.results) > 1
	if p.function.Kernel {
		return
	}
	for i := range p.parameterRoom {
		param := &p.parameterRoom[i]
		if kind := param.Type.Kind(); kind != ptx.BitsKind && kind != ptx.FloatKind && param.Type.Bits() < 32 && param.Vector == 0 && len(param.Dims) == 0 {
			p.narrow = append(p.narrow, *param)
		}
	}
}

// usesABI follows ptxas: the ABI needs parameters in memory and at most one result, and is off in the old versions that allow registers outside functions.
func (p *parser) usesABI() bool {
	return !p.withoutABI && p.module.RequireDirective("func with .param parameters") == nil && p.module.RequireDirective("reg with module scope") != nil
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
	resolved := map[*ptx.Symbol]*ptx.Function{} // applied last, so that one alias cannot name another
	for _, a := range p.aliases {
		switch name, target := p.module.Symbol(a.name), p.module.Symbol(a.target); {
		case p.isExcused(target.Name):
		case !name.Function.Bodiless:
			p.report(a.at, "%s has a body already, so it cannot be an alias", name.Name)
		case resolved[name] != nil:
			p.report(a.at, "%s is an alias already", name.Name)
		case target.Function.Bodiless:
			p.report(a.at, "%s has no body in this module, so it cannot have an alias", target.Name)
		case target.Linkage == ptx.Weak:
			p.report(a.at, "%s is .weak, so it cannot have an alias", target.Name)
		case !ptx.Internal.SameSignature(name.Function, target.Function):
			p.report(a.at, "%s and %s have different parameters or results", name.Name, target.Name)
		default:
			resolved[name] = target.Function
		}
	}
	for name, f := range resolved {
		name.Function = f
	}
}
