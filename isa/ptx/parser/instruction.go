package parser

import (
	"errors"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// instructionState is the instruction being read. Its slices are reused from one to the next.
type instructionState struct {
	operands     [maxOperands]ptx.Operand
	offsets      [maxOperands]int // of each operand in the text
	operandCount int
	elements     []ptx.Operand
	punctuation  punctuation
	// unknown holds the offsets of names that are not declared, which is a mistake unless they are labels.
	unknown  []int
	trailing string // a flag after an address, as in [a].unified
	array    int    // 1 + the operand that is an array's element, which may be an address or a value
	offsetAt int    // of the last plus after a name
	isCall   bool
	nesting  int // of the constant expression being read
}

func (p *parser) tooLong() { p.fail(p.start, "no instruction has so many modifiers or operands") }

// mnemonicEnd returns the end of the words, dots and double colons that start at i.
func (p *parser) mnemonicEnd(i int) int {
	for i = p.span(i, mnemonicClass); p.at(i) == ':' && p.at(i+1) == ':'; {
		if i = p.span(i+2, mnemonicClass); p.at(i) == ':' && isDigit(p.at(i+1)) { // as in sp::2:4
			i = p.span(i+1, mnemonicClass)
		}
	}
	return i
}

// instructionOrLabel reads a statement that starts with a name or a guard.
func (p *parser) instructionOrLabel() {
	p.unknown = p.unknown[:0]
	var guard ptx.Operand
	if p.text[p.pos] == '@' {
		guard = p.guard()
	}
	at := p.pos
	p.pos = p.mnemonicEnd(at + 1)
	mnemonic := p.text[at:p.pos]
	c := p.peek()
	if c == ':' && at == p.start {
		p.pos, p.line = at, p.startLine
		p.labelled()
		return
	}
	hasBank := c == '[' && p.bank(mnemonic)
	if hasBank {
		c = p.peek()
	}
	for c == '.' && !isDigit(p.at(p.pos+1)) {
		if len(mnemonic) > maxMnemonic {
			p.tooLong()
		}
		start := p.pos
		p.pos = p.mnemonicEnd(start)
		mnemonic, c = mnemonic+p.text[start:p.pos], p.peek()
	}
	p.readOperands(mnemonic, c)
	s := p.match(mnemonic, at)
	if s.label != 0 {
		p.jumpTarget(s.label - 1)
	}
	if len(p.unknown) > 0 {
		name := scanner{text: p.text, pos: p.unknown[0]}
		p.undeclared(name.peekName(), name.pos)
	}
	p.keepLayout()
	if err := ptx.Internal.Append(p.stream, s.variants, guard, p.operands[:p.operandCount], p.startLine); err != nil {
		if wrong, ok := errors.AsType[*ptx.OperandError](err); ok {
			at = p.offsets[wrong.Operand]
		}
		p.report(at, "%v", err)
	} else if p.onlyChecking {
		ptx.Internal.Discard(p.stream)
	} else if p.layout != nil && hasBank {
		p.function.Body[len(p.function.Body)-1] = p.textOf(span{p.start, p.pos})
	} else if p.layout != nil {
		p.keepSpellings()
	} else if p.offsetAt > p.start && p.hasOption("debug") && p.fragment == nil {
		p.keepZeroOffset()
	}
}

// keepZeroOffset keeps the +0 of the instruction just added: in debug builds ptxas makes other code for [%SP+0] than for [%SP].
func (p *parser) keepZeroOffset() {
	for i := p.operandCount - 1; i >= 0; i-- {
		if p.offsets[i] < p.offsetAt {
			if o := p.operands[i]; o.Value() == 0 && p.array == 0 && (o.IsRegister() || o.Kind() == ptx.SymbolOperand) {
				ptx.Internal.KeepZeroOffset(p.module, p.function.Body[len(p.function.Body)-1], i)
			}
			return
		}
	}
}

// bank reads the [2] of an old ld.const[2].u32, if that comes next. The record leaves it out, since the variable has it.
func (p *parser) bank(mnemonic string) bool {
	if !strings.HasSuffix(mnemonic, "."+ptx.Const.String()) || !isDigit(p.at(p.pos+1)) {
		return false
	}
	p.require(p.pos, "const with a bank")
	p.pos++
	p.count(lastBank)
	p.expect(']')
	return true
}

func (p *parser) guard() ptx.Operand {
	p.pos++
	negated := p.accept('!')
	if !startsName(p.peek()) {
		p.unexpected("a predicate after @")
	}
	at, guard := p.here(), p.named()
	if guard.Type() != ptx.Pred && len(p.unknown) == 0 {
		p.fail(at, "the guard %s is not a predicate; want a .pred register", shorten(p.text[at:p.tokenEnd(at)]))
	}
	if c := p.peek(); !startsName(c) {
		if c == '{' {
			p.resumeAt, p.resumeLine = p.pos, p.line
		}
		p.unexpected("an instruction after the guard")
	}
	if negated {
		return guard.Not()
	}
	return guard
}

// match finds the variants for the operands just read. From here on, the whole statement has been read.
func (p *parser) match(mnemonic string, at int) *spelling {
	if p.at(p.pos) == ';' {
		p.pos++
	} else {
		p.semicolon("a comma or a semicolon")
	}
	p.resumeAt, p.resumeLine = p.pos, p.line
	if p.trailing != "" {
		mnemonic += " ." + p.trailing
	}
	if len(mnemonic) > maxMnemonic {
		p.tooLong()
	}
	s := spellingOf(mnemonic, p.punctuation)
	if s.err != nil && p.array != 0 {
		s = spellingOf(mnemonic, p.punctuation|(opensBracket|closesBracket)<<(operandBits*(p.operandCount-p.array)))
	}
	if s.err != nil {
		p.fail(at, "%v", s.err)
	}
	return s
}

// jumpTarget reads an operand again as a label, which may lie ahead, or hide a variable once it is placed.
func (p *parser) jumpTarget(operand int) {
	s := scanner{text: p.text, pos: p.offsets[operand]}
	at, name := s.here(), s.peekName()
	if s.pos += len(name); !isIdentifier(name) || s.peek() == '+' || s.peek() == '.' || p.fragment.operand(name).IsSet() {
		return
	}
	if n := len(p.unknown); n > 0 && p.unknown[n-1] == at {
		p.unknown = p.unknown[:n-1]
	} else if l := p.labels.find(name); l == nil || !l.placed {
		return
	}
	p.operands[operand] = p.module.Operand(p.labelNamed(name, at).symbol)
}

func (p *parser) readOperands(mnemonic string, c byte) {
	p.operandCount, p.punctuation, p.trailing, p.array = 0, noOperands, "", 0
	if p.layout != nil {
		p.layout.scalars = p.layout.scalars[:0]
	}
	p.isCall = mnemonic[0] == ptx.OpcodeCall[0] && strings.HasPrefix(mnemonic, string(ptx.OpcodeCall))
	if c == ';' || p.line != p.startLine && c == '}' {
		return
	}
	for marks := punctuation(0); ; {
		switch {
		case c == '[':
			p.address(marks)
		case c == '(' && p.isCall:
			p.push(p.here(), p.vector(')'), marks|inParentheses)
		default:
			p.operand(c, marks)
		}
		if c = p.at(p.pos); classes[c] == spaceClass {
			c = p.skipSpace()
		}
		switch c {
		case ',':
			marks = 0
		case '|':
			marks = afterBar
		default:
			return
		}
		if p.pos++; p.at(p.pos) == ' ' {
			p.pos++
		}
		if c = p.at(p.pos); classes[c] == spaceClass {
			c = p.skipSpace()
		}
	}
}

func (p *parser) push(at int, o ptx.Operand, marks punctuation) {
	n := uint(p.operandCount)
	if n >= maxOperands {
		p.tooLong()
		return
	}
	p.operands[n], p.offsets[n] = o, at
	p.operandCount++
	p.punctuation = p.punctuation<<operandBits | marks
}

// operand reads a scalar or a vector, which starts with c.
func (p *parser) operand(c byte, marks punctuation) {
	at := p.pos
	if c == '{' {
		p.push(at, p.vector('}'), marks)
	} else {
		p.push(at, p.scalar(c), marks)
		p.noteScalar(at)
	}
}

func (p *parser) address(marks punctuation) {
	p.pos++
	for p.operand(p.peek(), marks|opensBracket); p.accept(','); {
		p.operand(p.peek(), 0)
	}
	if p.array != 0 {
		p.fail(p.offsets[p.array-1], "an array's element is an address already; write it without the outer brackets")
	}
	if p.peek() == '-' {
		p.fail(p.pos, "an address takes its offset after a plus; write +-4 for -4")
	}
	p.expect(']')
	p.punctuation |= closesBracket
	if p.peek() == '.' && p.line == p.startLine {
		p.trailing = p.directive()
	}
}

// vector reads the elements between braces, or between the parentheses of a call.
func (p *parser) vector(closer byte) ptx.Operand {
	p.pos++
	p.elements = p.elements[:0]
	if closer == ')' && p.accept(closer) {
		return p.stream.Vector(nil)
	}
	for more := true; more; more = p.accept(',') {
		c := p.peek()
		at := p.pos
		element := p.scalar(c)
		if element.Kind() == ptx.VectorOperand || p.array != 0 {
			p.fail(at, "the elements of a vector must be scalars")
		}
		if closer == '}' && p.offsetAt > at {
			p.fail(p.offsetAt, "an element of a vector takes no offset")
		}
		p.elements = append(p.elements, element)
		p.noteScalar(at)
	}
	p.closeList(closer)
	return p.stream.Vector(p.elements)
}
