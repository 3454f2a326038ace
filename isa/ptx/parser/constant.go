package parser

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// warpSize is the one named constant of PTX, and threadsInWarp its value on every target.
const (
	warpSize      = "WARP_SZ"
	threadsInWarp = 32
)

// constant is the value of a constant expression.
type constant struct {
	bits uint64
	kind constantKind
}

type constantKind uint8

const (
	signed constantKind = iota
	unsigned
	double
	single // a literal like 0f3F800000, which keeps its bits and takes part in no arithmetic
)

func doubleOf(v float64) constant { return constant{math.Float64bits(v), double} }

func truth(holds bool) constant {
	if holds {
		return constant{bits: 1}
	}
	return constant{}
}

func (c constant) float() float64 { return math.Float64frombits(c.bits) }

func (c constant) operand() ptx.Operand {
	switch c.kind {
	case double:
		return ptx.ImmF64(0).Offset(int64(c.bits))
	case single:
		// Going through a float32 could change a signalling NaN.
		return ptx.ImmF32(0).Offset(int64(c.bits))
	}
	return ptx.Imm(int64(c.bits))
}

// literal reads a constant expression as an operand.
func (p *parser) literal() ptx.Operand { return p.expression().operand() }

// integer reads a constant expression that must be an integer.
func (p *parser) integer() int64 {
	start := p.here()
	return int64(p.integral(p.expression(), start).bits)
}

func (p *parser) integral(c constant, at int) constant {
	if c.kind >= double {
		p.fail(at, "this needs an integer, not a floating-point number")
	}
	return c
}

// count reads a plain number where PTX takes no expression, as in an array's size.
func (p *parser) count(limit int) int {
	start := p.here()
	n, end := p.shortDecimal(start)
	if p.pos = end; end == start {
		if !isDigit(p.peek()) && p.peekName() != warpSize {
			p.unexpected("a number")
		}
		n = p.integral(p.primary(), start).bits
	}
	if n > uint64(limit) {
		p.fail(start, "%d is too large; the most here is %d", n, limit)
	}
	return int(n)
}

func (p *parser) expression() constant {
	start := p.here()
	if n, end := p.shortDecimal(start); end > start && endsExpression(p.at(end)) {
		p.pos = end
		return constant{bits: n}
	}
	condition := p.binary(0)
	if !p.accept('?') {
		return condition
	}
	p.descend()
	yes := p.expression()
	p.expect(':')
	no := p.expression()
	p.nesting--
	// The manual converts the two to one type and allows floats. ptxas does neither.
	if yes, no = p.integral(yes, start), p.integral(no, start); p.integral(condition, start).bits != 0 {
		return yes
	}
	return no
}

func endsExpression(c byte) bool { return c == ',' || c == ';' || c == ']' }

func (p *parser) descend() {
	if p.nesting++; p.nesting > MaxDepth {
		p.fail(p.pos, "this expression nests more than %d deep", MaxDepth)
	}
}

// peekOperator returns the binary operator that comes next and how tightly it binds, or 0.
func (p *parser) peekOperator() (operator string, precedence int) {
	c := p.peek()
	if endsExpression(c) {
		return "", 0
	}
	switch operator = p.text[p.pos:min(p.pos+2, len(p.text))]; operator {
	case "||":
		return operator, 1
	case "&&":
		return operator, 2
	case "==", "!=":
		return operator, 6
	case "<=", ">=":
		return operator, 7
	case "<<", ">>":
		return operator, 8
	case "/*":
		return "", 0
	}
	if c == '%' && classes[p.at(p.pos+1)]&wordClass != 0 {
		return "", 0 // a name, as in 7 %4
	}
	if i := strings.IndexByte("|^&<>+-*/%", c); i >= 0 {
		return operator[:1], [...]int{3, 4, 5, 7, 7, 9, 9, 10, 10, 10}[i]
	}
	return "", 0
}

// binary reads operands joined by operators that bind tighter than looser.
func (p *parser) binary(looser int) constant {
	left := p.unary()
	for {
		operator, precedence := p.peekOperator()
		if precedence <= looser {
			return left
		}
		at := p.pos
		p.pos += len(operator)
		left = p.apply(operator, left, p.binary(precedence), at)
	}
}

// commonKind is the type that two operands are converted to.
func (p *parser) commonKind(a, b constant, at int) constantKind {
	p.refuseSingle(a, at)
	p.refuseSingle(b, at)
	if (a.kind == double) != (b.kind == double) {
		p.fail(at, "an expression cannot mix integers and floating-point numbers; write 1.0 for 1")
	}
	return max(a.kind, b.kind)
}

func (p *parser) refuseSingle(c constant, at int) {
	if c.kind == single {
		p.fail(at, "a literal like 0f3F800000 cannot be part of an expression; write it in decimal, or as its final bits")
	}
}

func (p *parser) apply(operator string, a, b constant, at int) constant {
	kind := p.commonKind(a, b, at)
	if (operator == "/" || operator == "%") && (b.bits == 0 || kind == double && b.float() == 0) {
		p.fail(at, "division by zero")
	}
	var result constant
	var known bool
	switch kind {
	case double:
		result, known = arithmetic(operator, a.float(), b.float(), doubleOf)
	case signed:
		result, known = arithmetic(operator, int64(a.bits), int64(b.bits), func(v int64) constant { return constant{uint64(v), signed} })
	default:
		result, known = arithmetic(operator, a.bits, b.bits, func(v uint64) constant { return constant{v, unsigned} })
	}
	if known {
		return result
	}
	return bitwise(operator, p.integral(a, at), b, kind)
}

func arithmetic[T int64 | uint64 | float64](operator string, a, b T, wrap func(T) constant) (result constant, known bool) {
	switch operator {
	case "+":
		return wrap(a + b), true
	case "-":
		return wrap(a - b), true
	case "*":
		return wrap(a * b), true
	case "/":
		return wrap(a / b), true
	case "<":
		return truth(a < b), true
	case "<=":
		return truth(a <= b), true
	case ">":
		return truth(a > b), true
	case ">=":
		return truth(a >= b), true
	}
	return truth((a == b) == (operator == "==")), operator == "==" || operator == "!="
}

func bitwise(operator string, a, b constant, kind constantKind) constant {
	shift := b.bits % 64
	switch operator {
	case "%":
		return constant{a.bits % b.bits, unsigned}
	case "<<":
		return constant{a.bits << shift, a.kind}
	case ">>":
		if a.kind == signed {
			return constant{uint64(int64(a.bits) >> shift), signed}
		}
		return constant{a.bits >> shift, unsigned}
	case "&":
		return constant{a.bits & b.bits, kind}
	case "|":
		return constant{a.bits | b.bits, kind}
	case "^":
		return constant{a.bits ^ b.bits, kind}
	case "&&":
		return truth(a.bits != 0 && b.bits != 0)
	}
	return truth(cmp.Or(a.bits, b.bits) != 0)
}

func (p *parser) unary() constant {
	c := p.peek()
	at := p.pos
	if c != '+' && c != '-' && c != '!' && c != '~' && c != '(' {
		return p.primary()
	}
	p.pos++
	p.descend()
	defer func() { p.nesting-- }()
	if c == '(' {
		return p.parenthesized()
	}
	value := p.unary()
	p.refuseSingle(value, at)
	switch {
	case c == '!':
		return truth(p.integral(value, at).bits == 0)
	case c == '~':
		return constant{^p.integral(value, at).bits, unsigned}
	case c == '-' && value.kind == double:
		value.bits ^= 1 << 63
	case c == '-':
		value.bits = -value.bits
	}
	return value
}

// parenthesized reads an expression in parentheses, or a cast.
func (p *parser) parenthesized() constant {
	at := p.here()
	if p.peek() != '.' || isDigit(p.at(at+1)) {
		value := p.expression()
		p.expect(')')
		return value
	}
	kind := signed
	switch ptx.ParseType(p.directive()) {
	case ptx.S64:
	case ptx.U64:
		kind = unsigned
	default:
		p.fail(at, "the only casts are (.s64) and (.u64)")
	}
	p.expect(')')
	return constant{p.integral(p.unary(), at).bits, kind}
}

// shortDecimal reads the commonest kind of number. It returns an end of start for anything else.
func (s *scanner) shortDecimal(start int) (n uint64, end int) {
	const mostDigits = 18
	text := s.text
	for end = start; uint(end) < uint(len(text)) && isDigit(text[end]); end++ {
		n = 10*n + uint64(text[end]-'0')
	}
	if classes[s.at(end)]&mnemonicClass != 0 || end-start > mostDigits || end-start > 1 && text[start] == '0' {
		return 0, start
	}
	return n, end
}

func (p *parser) primary() constant {
	start := p.here()
	if n, end := p.shortDecimal(start); end > start {
		p.pos = end
		return constant{bits: n}
	}
	if c := p.at(start); !isDigit(c) && (c != '.' || !isDigit(p.at(start+1))) {
		if !p.acceptName(warpSize) {
			p.unexpected("a number")
		}
		return constant{bits: threadsInWarp}
	}
	p.pos = p.span(start, mnemonicClass)
	if sign := p.at(p.pos); (sign == '+' || sign == '-') && p.text[p.pos-1]|0x20 == 'e' && strings.Trim(p.text[start:p.pos-1], decimalCharacters) == "" {
		p.pos = p.span(p.pos+1, mnemonicClass)
	}
	return p.number(p.text[start:p.pos], start)
}

const (
	decimalCharacters = "0123456789."
	smallestNormal    = 0x1p-1022
)

// number converts a literal that is not a short decimal integer.
func (p *parser) number(text string, at int) constant {
	var marker byte
	if len(text) > 2 && text[0] == '0' {
		marker = text[1] | 0x20
	}
	var result constant
	var err error
	switch digits, isUnsigned := strings.CutSuffix(text, "U"); {
	case marker == 'f' && len(text) == len("0f3F800000"):
		result.kind = single
		result.bits, err = strconv.ParseUint(text[2:], 16, 32)
	case marker == 'd' && len(text) == len("0d3FF0000000000000"):
		result.kind = double
		result.bits, err = strconv.ParseUint(text[2:], 16, 64)
	case marker == 'f' || marker == 'd':
		p.fail(at, "%s is not a number; 0f takes exactly 8 hexadecimal digits, and 0d exactly 16", shorten(text))
	case marker == 'o' || strings.Contains(text, "_"):
		err = strconv.ErrSyntax
	case marker != 'x' && strings.ContainsAny(text, ".eE"):
		var value float64
		value, err = strconv.ParseFloat(text, 64)
		if mantissa, _, _ := strings.Cut(strings.ToLower(text), "e"); value < smallestNormal && strings.Trim(mantissa, "0.") != "" {
			err = strconv.ErrRange
		}
		result = doubleOf(value)
	default:
		if result.bits, err = strconv.ParseUint(digits, 0, 64); isUnsigned || result.bits > math.MaxInt64 {
			result.kind = unsigned
		}
	}
	if err != nil {
		p.fail(at, "%s is not a number of 64 bits; want one like 42, 0x2A, 052, 0b101, 1.5e3 or 0f3FC00000", shorten(text))
	}
	return result
}
