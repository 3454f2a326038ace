package parser

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file checks the target's limits on shared and constant memory, which ptxas lays out in the order of declaration.

type memoryState struct {
	constBytes int
	shared     []ptx.SymbolID // every static variable, in the order of declaration
	kernels    []kernel
	uses       []use
}

type kernel struct {
	*ptx.Function
	at int
}

// use says that a function needs a shared variable or another function. It needs its own variables even if it never names them.
type use struct {
	by     *ptx.Function
	symbol ptx.SymbolID
}

func (p *parser) noteDefinition(sig *signature) {
	if p.function.Kernel {
		p.kernels = append(p.kernels, kernel{p.function, sig.nameAt})
	}
}

func (p *parser) noteVariable(id ptx.SymbolID, at int) {
	switch s := p.module.Symbol(id); {
	case s.Linkage == ptx.Extern:
	case s.Space == ptx.Const:
		before, limit := p.constBytes, p.module.Target().Limit(ptx.Const)
		if p.constBytes = endOf(s, before); before <= limit && p.constBytes > limit {
			p.report(at, "%s brings the module's constants to %d bytes; the limit is %d, so move some to .global", shorten(s.Name), p.constBytes, limit)
		}
	case s.Space == ptx.Shared:
		if p.shared = append(p.shared, id); p.function != nil {
			p.uses = append(p.uses, use{p.function, id})
		}
	}
}

// noteUse is called for each name in an instruction that is no register.
func (p *parser) noteUse(id ptx.SymbolID) {
	if s := p.module.Symbol(id); s.Kind == ptx.FunctionSymbol || s.Space == ptx.Shared && s.Owner() == nil {
		p.uses = append(p.uses, use{p.function, id})
	}
}

// endOf returns the offset after a variable that is placed at or after another offset. It stops growing far above any limit.
func endOf(s *ptx.Symbol, offset int) int {
	const most = 1 << 30
	align := int64(s.Alignment())
	size := min(int64(s.Size()), most) * int64(max(s.Count, 1))
	return int(min((int64(offset)+align-1)/align*align+size, most))
}

func (p *parser) sharedBytes(variables []ptx.SymbolID) (bytes int) {
	for _, id := range variables {
		bytes = endOf(p.module.Symbol(id), bytes)
	}
	return bytes
}

func (p *parser) checkMemory() {
	target := p.module.Target()
	limit := target.Limit(ptx.Shared)
	if p.sharedBytes(p.shared) <= limit {
		return
	}
	uses := map[*ptx.Function][]ptx.SymbolID{}
	for _, u := range p.uses {
		uses[u.by] = append(uses[u.by], u.symbol)
	}
	for _, k := range p.kernels {
		if bytes := p.sharedBytes(p.sharedOf(k.Function, uses)); bytes > limit {
			p.report(k.at, "%s has %d bytes of static shared memory; the limit on %v is %d, so make the rest dynamic, with an .extern .shared array",
				shorten(k.Name), bytes, target, limit)
		}
	}
}

// sharedOf returns the static shared variables of a kernel and of the device functions that it reaches.
func (p *parser) sharedOf(kernel *ptx.Function, uses map[*ptx.Function][]ptx.SymbolID) (variables []ptx.SymbolID) {
	reached := map[*ptx.Function]bool{kernel: true}
	for work := []*ptx.Function{kernel}; len(work) > 0; work = work[1:] {
		for _, id := range uses[work[0]] {
			switch s := p.module.Symbol(id); {
			case s.Kind != ptx.FunctionSymbol:
				if s.Linkage != ptx.Extern {
					variables = append(variables, id)
				}
			case !reached[s.Function] && !s.Function.Kernel:
				reached[s.Function], work = true, append(work, s.Function)
			}
		}
	}
	slices.Sort(variables)
	return slices.Compact(variables)
}
