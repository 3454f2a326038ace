package sim

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// maxPrintWidth bounds a conversion's width and precision, so that a stray number cannot use up the memory.
const maxPrintWidth = 1 << 12

// A printer is one thread's call of vprintf.
type printer struct {
	w      *warp
	lane   int
	format string // what is left of it
	buffer uint64 // the generic address of the arguments
	offset uint64
	taken  uint64
}

// vprintf formats as C does, and returns the number of arguments that it took, or -1 for a null format.
func vprintf(w *warp, lane int, args []uint64) uint64 {
	if args[0] == 0 {
		return math.MaxUint64
	}
	p := printer{w: w, lane: lane, format: w.text(lane, args[0]), buffer: args[1]}
	for {
		plain, rest, found := strings.Cut(p.format, "%")
		w.cluster.output = append(w.cluster.output, plain...)
		if !found {
			return p.taken
		}
		p.format = rest
		w.cluster.output = append(w.cluster.output, p.conversion()...)
	}
}

// argument takes the next one, which is aligned to its size.
func (p *printer) argument(size uint64) uint64 {
	at := (p.offset + size - 1) &^ (size - 1)
	p.offset, p.taken = at+size, p.taken+1
	return getBytes(p.w.peek(p.lane, p.buffer+at, int(size)))
}

// accept takes from the format a run of the given characters.
func (p *printer) accept(characters string) string {
	rest := strings.TrimLeft(p.format, characters)
	run := p.format[:len(p.format)-len(rest)]
	p.format = rest
	return run
}

// amount takes a width or a precision.
func (p *printer) amount() int {
	n, _ := strconv.Atoi(p.accept("0123456789")) // no digits mean 0, and too many the largest int
	if p.accept("*") != "" {
		n = int(int32(p.argument(4)))
	}
	return min(max(n, -maxPrintWidth), maxPrintWidth)
}

// A printSpec is what stands between a % and its verb.
type printSpec struct {
	flags            string
	width, precision int // a negative width pads on the right, and a negative precision is none
	bits             int // of an integer
}

func (s printSpec) has(flag string) bool { return strings.Contains(s.flags, flag) }

// conversion takes what follows a %. One that C does not have is printed as it is.
func (p *printer) conversion() string {
	start := p.format
	s := printSpec{flags: p.accept("-+ #0"), width: p.amount(), precision: -1, bits: 32}
	if s.has("-") {
		s.width = min(s.width, -s.width)
	}
	if p.accept(".") != "" {
		s.precision = p.amount()
	}
	if p.accept("ljzt") != "" {
		s.bits = 64
	}
	s.bits >>= min(len(p.accept("h")), 2)
	if p.format == "" {
		return "%" + start
	}
	verb := p.format[0]
	p.format = p.format[1:]
	switch verb {
	case '%':
		return "%"
	case 'c':
		return s.pad("", string([]byte{byte(p.argument(4))}), false)
	case 's':
		return s.pad("", s.text(p), false)
	case 'p':
		return s.pad("0x", strconv.FormatUint(p.argument(8), 16), false)
	case 'd', 'i', 'u', 'o', 'x', 'X':
		return s.integer(verb, p.argument(uint64(max(s.bits/8, 4))))
	case 'f', 'F', 'e', 'E', 'g', 'G', 'a', 'A':
		text := s.float(verb|' ', math.Float64frombits(p.argument(8)))
		if verb < 'a' {
			return strings.ToUpper(text)
		}
		return text
	}
	return "%" + start[:len(start)-len(p.format)]
}

func (s printSpec) text(p *printer) string {
	address := p.argument(8)
	if address == 0 {
		return "(null)"
	}
	if s.precision < 0 {
		return p.w.text(p.lane, address)
	}
	// With a precision, the string need not end in a zero.
	var text []byte
	for i := range uint64(s.precision) {
		b := p.w.peek(p.lane, address+i, 1)[0]
		if b == 0 {
			break
		}
		text = append(text, b)
	}
	return string(text)
}

func (s printSpec) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case s.has("+"):
		return "+"
	case s.has(" "):
		return " "
	}
	return ""
}

func (s printSpec) integer(verb byte, x uint64) string {
	signed, prefix := verb == 'd' || verb == 'i', ""
	if x = newInteger(s.bits, signed).extend(x); signed {
		prefix, x = s.sign(int64(x) < 0), choose(x>>63, -x, x)
	}
	if signed || verb == 'u' {
		verb = 'd'
	}
	digits := fmt.Sprintf("%.*"+string(verb), max(s.precision, int(flag(s.precision < 0))), x)
	switch {
	case !s.has("#") || verb == 'd':
	case verb == 'o' && !strings.HasPrefix(digits, "0"):
		prefix = "0"
	case verb != 'o' && x != 0:
		prefix = "0" + string(verb)
	}
	return s.pad(prefix, digits, s.precision < 0)
}

func (s printSpec) float(verb byte, x float64) string {
	sign := s.sign(math.Signbit(x))
	switch x = math.Abs(x); {
	case math.IsNaN(x):
		return s.pad(sign, "nan", false)
	case math.IsInf(x, 0):
		return s.pad(sign, "inf", false)
	case verb == 'a':
		// Go writes two digits of exponent where C writes one.
		digits := strings.NewReplacer("p+0", "p+", "p-0", "p-").Replace(strconv.FormatFloat(x, 'x', s.precision, 64))
		return s.pad(sign+"0x", digits[len("0x"):], true)
	case s.precision < 0:
		s.precision = 6
	}
	layout := "%.*"
	if s.has("#") {
		layout = "%#.*"
	}
	return s.pad(sign, fmt.Sprintf(layout+string(verb), s.precision, x), true)
}

// pad fills the width: with zeros after the prefix, if they are allowed and asked for, or else with spaces.
func (s printSpec) pad(prefix, body string, zeros bool) string {
	room := max(max(s.width, -s.width)-len(prefix)-len(body), 0)
	switch {
	case s.width < 0:
		return prefix + body + strings.Repeat(" ", room)
	case zeros && s.has("0"):
		return prefix + strings.Repeat("0", room) + body
	}
	return strings.Repeat(" ", room) + prefix + body
}
