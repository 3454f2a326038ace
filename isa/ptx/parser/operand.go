package parser

import (
	"math"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// scalar reads an operand that has no brackets around it, and starts with c.
func (p *parser) scalar(c byte) ptx.Operand {
	switch {
	case startsName(c):
		if o := p.numberedRegister(); o.IsSet() {
			if p.text[p.pos] == '+' {
				return p.withOffset(o)
			}
			return o
		}
		if c != warpSize[0] || p.peekName() != warpSize {
			at := p.pos
			o := p.named()
			if p.at(p.pos) == '+' && (o.Kind() == ptx.VectorOperand || !p.isName(span{at, p.pos})) {
				p.fail(p.pos, "only a scalar register or a variable takes an offset")
			}
			return p.withOffset(o)
		}
	case c == '!' || c == '-':
		ahead := p.scanner
		ahead.pos++
		if name := ahead.peekName(); name != "" && name != warpSize {
			if p.scanner = ahead; c == '!' {
				return p.named().Not()
			}
			return p.named().Neg()
		}
	case !isDigit(c) && strings.IndexByte("+~(.", c) < 0:
		p.unexpected("an operand")
	}
	return p.literal()
}

func (p *parser) withOffset(o ptx.Operand) ptx.Operand {
	if p.at(p.pos) != '+' {
		return o
	}
	p.offsetAt = p.pos
	p.pos++
	return o.Offset(p.integer())
}

// numberedRegister is a shortcut through named for most operands of compiled code:
// a scalar register such as %r12 of the innermost range with its stem, and punctuation right after it. Anything else gives an unset operand.
func (p *parser) numberedRegister() ptx.Operand {
	text, start := p.text, p.pos
	i, key := start+1, stemKey(text[start])
	for ; i < len(text) && classes[text[i]] == letterClass; i++ {
		key = key.with(text[i])
	}
	stemEnd, number := i, uint32(0)
	for ; i < len(text) && isDigit(text[i]); i++ {
		number = 10*number + uint32(text[i]-'0')
	}
	f := p.recent[key.hash()]
	if i == len(text) || classes[text[i]] != 0 || text[i] == '[' || uint(i-stemEnd-1) >= safeDigits || stemEnd-start > stemKeyBytes || f == nil || f.key != key {
		return ptx.Operand{}
	}
	b := f.numbered
	if b == nil || number >= b.count || f.single != nil || b.vector != 0 || b.register == 0 {
		return ptx.Operand{}
	}
	if p.pos = i; b.user == p.function && int(number) < len(b.dense) && b.dense[number] != 0 {
		return p.function.Register(int(b.dense[number] - 1))
	}
	return p.member(b, number)
}

// named reads a name with its selector or index, and the space after them.
func (p *parser) named() ptx.Operand {
	at := p.pos
	p.pos = p.span(at+1, wordClass)
	name := p.text[at:p.pos]
	line := p.line
	c := p.peek()
	var selector string
	if c == '.' && p.line == line {
		selector = p.directive()
		c = p.peek()
	}
	b, number := p.lookup(name)
	var o ptx.Operand
	switch {
	case b != nil && b.vector != 0 && b.register != 0:
		return p.vectorRegister(b, number, selector, at)
	case b != nil:
		if o = p.member(b, number); b.register == 0 {
			p.noteUse(b.symbol)
		}
	case name == "_":
		o = ptx.Blank
	default:
		if o = p.special(name, selector); o.IsSet() {
			return o
		}
		if o = p.fragment.find(name); !o.IsSet() {
			if selector != "" && name[0] == '%' && ptx.Internal.IsPredefined(name) {
				p.fail(at, "the special register %s has no element .%s", name, shorten(selector))
			}
			p.unknown = append(p.unknown, at)
		}
	}
	switch {
	case selector != "":
		return o.Select(selector)
	case c == '[' && p.line == line && (o.Kind() == ptx.SymbolOperand || !o.IsSet()):
		return p.arrayElement(o)
	}
	return o
}

// component returns the position that a selector such as x or r names, or -1.
func component(selector string) int {
	if len(selector) != 1 {
		return -1
	}
	return max(strings.Index("xyzw", selector), strings.Index("rgba", selector))
}

func (p *parser) vectorRegister(b *binding, number uint32, selector string, at int) ptx.Operand {
	if selector == "" && p.isCall {
		return p.memberSymbol(b, number)
	}
	first := p.member(b, number).Register()
	if selector == "" {
		var elements [4]ptx.Operand
		for i := range b.vector {
			elements[i] = p.function.Register(first + int(i))
		}
		return p.stream.Vector(elements[:b.vector])
	}
	i := component(selector)
	if i < 0 || i >= int(b.vector) {
		p.fail(at, "a .v%d register has no element .%s; want one from .x to .%c", b.vector, shorten(selector), "xyzw"[b.vector-1])
	}
	return p.function.Register(first + i)
}

// special returns a special register, a vector of the four that %tid stands for, or an unset operand.
func (p *parser) special(name, selector string) ptx.Operand {
	if name[0] != '%' {
		return ptx.Operand{}
	}
	if i := component(selector); i >= 0 {
		return p.specialNamed(name, i)
	}
	if selector != "" {
		return ptx.Operand{}
	}
	if o := p.specialNamed(name, -1); o.IsSet() || !p.specialNamed(name, 0).IsSet() {
		return o
	}
	var elements [4]ptx.Operand
	for i := range elements {
		elements[i] = p.specialNamed(name, i)
	}
	return p.stream.Vector(elements[:])
}

type specialName struct {
	name      string
	component int
}

func (p *parser) specialNamed(name string, component int) ptx.Operand {
	key := specialName{name, component}
	o, found := p.specials[key]
	if !found {
		if component >= 0 {
			name += "." + "xyzw"[component:component+1]
		}
		o = ptx.ParseSpecial(name)
		if o.IsSet() {
			put(&p.specials, specialName{strings.Clone(key.name), component}, o) // it outlives the text
		}
	}
	return o
}

// arrayElement reads the index of a[1] or a[i+1], which counts elements and not bytes.
func (p *parser) arrayElement(array ptx.Operand) ptx.Operand {
	p.pos++
	p.descend()
	c := p.peek()
	at := p.pos
	index := p.scalar(c)
	p.nesting--
	p.expect(']')
	p.peek()
	p.array = p.operandCount + 1
	if len(p.unknown) > 0 {
		return array
	}
	s := p.module.Symbol(array.Symbol())
	switch kind, constant := index.Type().Kind(), index.Value(); {
	case len(s.Dims) == 0:
		p.fail(at, "%s is not an array", s.Name)
	case index.Kind() == ptx.IntOperand:
		return array.Offset(constant * int64(s.Type.Bits()/8*max(int(s.Vector), 1)))
	case index.Kind() != ptx.RegisterOperand || index.Negated() || index.Selector() != "" || kind == ptx.FloatKind || kind == ptx.PredKind ||
		constant < math.MinInt32 || constant > math.MaxInt32:
		p.fail(at, "an index is an integer, or an integer register plus a constant of 32 bits")
	}
	return ptx.Internal.Indexed(array, index, int32(index.Value()))
}
