package parser

import "github.com/gpuisa/gpuisa/isa/ptx"

// label is a label that a block has placed or, so far, only named. A jump may come before its label, and
// that may hide one outside, so a name is matched with the blocks around only when its own block closes.
type label struct {
	entry  int // in the table of labels
	symbol ptx.SymbolID
	depth  int
	placed bool
	usedAt int
	hides  *label
	merged *label // the outer label that it turned out to be
}

// labelNamed returns the current block's label of a name.
func (p *parser) labelNamed(name string, at int) *label {
	entry := p.labels.entry(name)
	hidden := p.labels.entries[entry].innermost
	if hidden != nil && hidden.depth == len(p.blocks) {
		return hidden
	}
	symbol := p.addSymbol(p.function, ptx.Symbol{Name: p.fragment.rename(name), Kind: ptx.LabelSymbol}).Symbol()
	l := p.labelPool.take()
	*l = label{entry: entry, symbol: symbol, usedAt: at, hides: hidden}
	p.adopt(l)
	return l
}

func (p *parser) adopt(l *label) {
	l.depth = len(p.blocks)
	p.labels.entries[l.entry].innermost = l
	p.openLabels = append(p.openLabels, l)
}

func (p *parser) placeLabel(name string) {
	l := p.labelNamed(name, p.start)
	if l.placed || p.declaredHere(name) != nil {
		p.redeclared(name, p.start)
	}
	l.placed = true
	p.add(ptx.Internal.SymbolStatement(p.module, ptx.LabelStatement, l.symbol))
}

// closeLabels hands the labels that a block named but did not place to the block around it.
func (p *parser) closeLabels(first int) {
	labels := p.openLabels[first:]
	p.openLabels = p.openLabels[:first]
	for _, l := range labels {
		entry := &p.labels.entries[l.entry]
		entry.innermost = l.hides
		switch {
		case l.placed && len(p.mergedLabels) == 0:
			p.labelPool.put(l)
		case l.placed:
		case len(p.blocks) == 0:
			if !p.isExcused(entry.name) {
				p.report(l.usedAt, "there is no label %s in this block or those around it", shorten(entry.name))
			}
		case l.hides != nil && l.hides.depth == len(p.blocks):
			l.merged = l.hides
			put(&p.mergedLabels, l.symbol, l)
		default:
			p.adopt(l)
		}
	}
	if len(p.blocks) == 0 {
		p.labels.empty()
	}
}

// redirectJumps makes the statements name the labels that theirs were merged with.
func (p *parser) redirectJumps(statements []ptx.Inst) {
	if len(p.mergedLabels) == 0 {
		return
	}
	final := func(id ptx.SymbolID) ptx.SymbolID {
		for l := p.mergedLabels[id]; l != nil; l = l.merged {
			id = l.symbol
		}
		return id
	}
	for _, in := range statements {
		operands := p.function.Operands(in)
		for i, o := range operands {
			if ptx.Internal.TakesLabel(ptx.Internal.Variant(in), i) && o.Kind() == ptx.SymbolOperand {
				operands[i] = p.module.Operand(final(o.Symbol()))
			}
		}
		if in.Kind() == ptx.DeclarationStatement {
			targets := p.module.Symbol(in.Symbol()).Targets
			for i, id := range targets {
				targets[i] = final(id)
			}
		}
	}
	p.mergedLabels = nil
}
