package ptxbuild

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// Inline adds statements given as PTX text, which are parsed and checked like any others. In the text, %0, %1 and so on
// stand for the operands. It may declare registers and labels of its own, and can be used more than once.
func (f *Function) Inline(text string, operands ...ptx.Operand) {
	if f.module.ptx.Err() == nil {
		f.Fail(parser.Inline(f.s, text, operands...))
	}
}

// Data adds a variable that holds some bytes from the start, in the space [ptx.Global] or [ptx.Const], and returns its name.
func (m *Module) Data(space ptx.Space, name string, align int, data []byte) ptx.Operand {
	values := make([]ptx.Initial, len(data))
	for i, b := range data {
		values[i] = ptx.Initial{Value: ptx.Imm(b)}
	}
	return m.ptx.Declare(ptx.Symbol{
		Name: name, Space: space, Type: ptx.B8, Align: align, Dims: []int{len(data)}, Initializer: &ptx.Initializer{Values: values},
	})
}

// maxPrintfArgs is the driver's limit.
const maxPrintfArgs = 32

// Printf prints from each thread that reaches it, for debugging. The format is C's, and is checked against the arguments:
// %d, %u and %x take integers of up to 32 bits and predicates, %lld, %llu, %llx and %p take 64 bits, and %f, %e and %g take any float.
// A packed register, such as a BF16x2, stands for its lanes, and takes a verb for each.
func (f *Function) Printf(format string, args ...ptx.Operand) {
	verbs, args := printfVerbs(format), f.spread(args)
	if len(verbs) != len(args) || len(args) > maxPrintfArgs || strings.Contains(format, "\x00") {
		f.fail(fmt.Sprintf("the format %q has %d verbs for %d arguments; want one each, at most %d, and no NUL", format, len(verbs), len(args), maxPrintfArgs))
		return
	}
	m := f.module
	if !m.vprintf.IsSet() {
		m.vprintf, m.formats = m.ptx.Extern("vprintf", ptx.B32, ptx.B64, ptx.B64), map[string]ptx.Operand{}
	}
	if !m.formats[format].IsSet() {
		m.formats[format] = m.Data(ptx.Global, "$format"+strconv.Itoa(len(m.formats)), 1, []byte(format+"\x00"))
	}
	buffer, offset := f.Local(f.freshName("$printf"), 8*max(len(args), 1), 8), 0
	for i, arg := range args {
		value := f.promote(verbs[i], arg)
		size := value.Type().Bits() / 8
		offset = intmath.RoundUp(offset, size)
		f.Store(ptx.Local, buffer.Offset(int64(offset)), value)
		offset += size
	}
	f.call(m.vprintf, ptx.S32, f.Generic(ptx.Global, f.AddressOf(m.formats[format])), f.Generic(ptx.Local, buffer))
}

// spread puts the lanes of each packed register in its place.
func (f *Function) spread(args []ptx.Operand) (all []ptx.Operand) {
	for _, arg := range args {
		if arg.IsRegister() && arg.Type().Lanes() > 1 {
			all = append(all, f.Unpack(arg)...)
		} else {
			all = append(all, arg)
		}
	}
	return all
}

// printfVerbs returns each verb's size and letter, such as "lld", without its flags, width and precision.
func printfVerbs(format string) (verbs []string) {
	for {
		_, rest, found := strings.Cut(format, "%")
		if !found {
			return verbs
		}
		verb := strings.TrimLeft(rest, "#0123456789.+- ")
		end := min(len(verb)-len(strings.TrimLeft(verb, "hl"))+1, len(verb))
		if format = verb[end:]; verb[:end] != "%" {
			verbs = append(verbs, verb[:end])
		}
	}
}

// promote converts an argument as C does, and refuses one that its verb would misread.
func (f *Function) promote(verb string, arg ptx.Operand) ptx.Operand {
	letter := strings.TrimLeft(verb, "hl")
	wantsFloat := letter != "" && strings.Contains("fFeEgGaA", letter)
	wantsInteger := letter != "" && strings.Contains("diuxXocp", letter)
	wantsWide := strings.Contains(verb, "l") || letter == "p"
	if arg.Kind() == ptx.IntOperand {
		t := map[bool]ptx.Type{false: ptx.U32, true: ptx.U64}[wantsWide]
		if letter == "d" || letter == "i" {
			t = ptx.TypeOf(ptx.SignedKind, t.Bits())
		} else if letter != "u" {
			arg = mask(t, arg)
		}
		arg = f.Var(t, arg)
	}
	arg = f.register(arg)
	switch t := arg.Type(); {
	case wantsFloat && t.Kind() == ptx.FloatKind:
		return f.Convert(ptx.F64, arg)
	case !wantsInteger || t.Kind() == ptx.FloatKind || t.Lanes() > 1 || t.Bits() > 64 || wantsWide != (t.Bits() == 64):
		return f.fail(fmt.Sprintf("%%%s cannot print a .%v; use %%d, %%u or %%x up to 32 bits, %%lld, %%llu or %%llx for 64, and %%f, %%e or %%g for floats", verb, t))
	case t.Bits() >= 32:
		return arg
	case t.Kind() == ptx.BitsKind:
		return f.code(arg)
	}
	return f.Convert(ptx.S32, arg)
}
