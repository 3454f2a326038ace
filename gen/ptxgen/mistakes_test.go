package ptxgen

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/gen/source"
)

// mistakes are edits of the small table. The error is on the edited line, or else on the line that holds at.
var mistakes = []struct{ old, new, at, says string }{
	// The file
	{"format: 1", "format: 2\nnovelty: x", "", "the table has format 2, but this isagen reads format 1"},
	{"format: 1\n", "", "", `the key "format" is missing`},
	{"flags: ftz=FTZ sat\n", "", "format", `the key "flags" is missing`},
	{"    class: memory", "\tclass: memory", "", "tab"},
	{"Adds two values.", "Adds: two values.", "", "not valid YAML"},
	{"*binary", "*ternary", "", "ternary"},
	{"<<: *binary", "<<: binary", "", "want keys with values here"},
	{"Adds two values.", "[Adds, two]", "", "want one line of text here"},
	{"- ftz => type=f32", "- !ftz => type=f32", "", "put this line in quotes"},
	{"  ld:", "  add:", "", `the key "add" appears twice`},
	{"Adds two", "Adds \x00 two", "", "this file is binary"},
	{"Adds two", "Adds \xe9 two", "", "UTF-8"},

	// Unknown keys
	{"flags:", "flag:", "", `unknown key "flag"; the keys here are format, versions`},
	{"family:", "families:", "", `unknown key "families"`},
	{"wider:", "wide:", "", `unknown key "wide"`},
	{"generic:", "general:", "", `unknown key "general"`},
	{"volatile:", "variable:", "", `unknown key "variable"`},
	{"{needs: ptx7.0,", "{need: ptx7.0,", "", `unknown key "need"`},
	{"effects:", "effect:", "", `unknown key "effect"`},
	{"tolerated:", "allowed:", "", `unknown key "allowed"`},
	{"      p: pred", "      q: pred\n      p: pred", "", "no syntax line that this entry applies to has the operand q"},

	// Declarations
	{"{ptx: 7.0}", "{ptx: 7.0, limits: {local: 1}}", "", `unknown key "local"`},
	{"{ptx: 7.0}", "{ptx: 7.0, limits: {shared: 48K}}", "", `want a whole number from 1 to`},
	{"volatile: true", "directive: maxntid", "", `unknown directive "maxntid"`},
	{"aliases: plus", "implied: ftz", "", ".ftz cannot be implied"},
	{"7.0 8.0", "8.0 7.0", "", `version "7.0" is malformed or out of order`},
	{"{ptx: 7.0}", "{ptx: 7.1}", "", `unknown version "7.1"`},
	{"sm_80:", "ampere:", "", `named like sm_90a, not "ampere"`},
	{"bits: 128", "bits: many", "", `want a whole number from 0 to 4096, not "many"`},
	{"kind: signed", "kind: integer", "", `want one of pred, bits, unsigned, signed, float, opaque, not "integer"`},
	{`"%fd"`, `"%f"`, "", `the prefix "%f" must be`},
	{"takes: f64", "takes: f65", "", `"f65" is not a value of Type`},
	{"imm: f32", "imm: f16", "", `want one of int, f32, f64, not "f16"`},
	{"pointers: 32 64", "pointers: 23", "", `want one of 32, 64, not "23"`},
	{"generic: true", "generic: yes", "", "want one of true, false"},
	{"rz=RZ", "rn=RZ", "", "Round lists rn twice"},
	{"rz=RZ", ".rz=RZ", "", "write it without dots"},
	{"{8..32/8}k16\n  Vec", "{32..8}k16\n  Vec", "", "the range 32..8 is empty"},
	{"rnd: Round", "rnd: Rounding", "", "the enum must be defined"},
	{"ftz=FTZ sat", "ftz=FTZ ftz", "", `"ftz" is malformed or declared twice`},
	{"pm{0..1}: {", "pm{0..1}: {go: Counter, ", "", "go must hold the same range as the key"},
	{"components: x y", "components: x y-z", "", `"%tid.y-z" cannot be a special register`},
	{"  f64: {bits: 64, kind: float, prefix: \"%fd\", takes: f64}\n", "", "format", "package ptx needs the table to define F64"},

	// Go names
	{"rz=RZ", "rz=RN", "", "the Round .rn and the Round .rz both get the Go name RoundRN"},
	{"aliases: plus", "go: Global", "  add:", "the Space .global and the instruction add both get the Go name Global"},
	{"aliases: plus", "go: Stream", "  add:", "the instruction add gets the Go name Stream, which package ptx already has"},
	{"aliases: plus", "go: add", "  add:", "give it one that starts with a capital"},
	{"aliases: plus", "aliases: a*/b", "", `"a*/b" cannot be a heading`},
	{"ftz=FTZ", "ftz=Emit", "  add:", "the method Emit and .ftz both get the Go name Emit"},

	// Instructions and syntax lines
	{"    doc: Loads a value.\n", "", "class: memory", `the key "doc" is missing`},
	{"class: memory", "class: ../memory", "  ld:", "its class with small letters"},
	{"add{.rnd}{.ftz}", "add{.rnd{.ftz}}", "", "with one level of braces"},
	{"ld.const.b32", "st.const.b32", "", "this line starts with st, but the first of ld starts with ld"},
	{"{.ftz}.type", "{.fzt}.type", "", "unknown modifier .fzt"},
	{"{.ftz}.type", "{.ftz}.type.vec", "", "the values of .vec are not listed"},
	{"{.ftz}.type", "{.ftz}.type.kind=f32", "", "unknown slot .kind"},
	{"{.ftz}.type", "{.ftz}.type.type", "", "the line fills .type twice"},
	{"shape.dtype.type d", "shape{.f64} d", "", ".f64 could belong to several slots; name one, as in .type=f64"},
	{".rnd: rn rz", ".rnd: rn up", "", `"up" is not a value of Round`},
	{".rnd: rn rz", ".rnd:", "", ".rnd lists no values"},
	{".rnd: rn rz", ".vec: v2\n        .rnd: rn rz", "", "no syntax line of add has .vec"},
	{".type: $words", ".type: $word", "", "unknown set $word"},
	{"f32.u32|f32", "f32.u32.f32", "", "has 3 parts, but its key names 2 slots"},
	{"d, [a], size", "d, [a, size", "", "is not closed"},
	{"d, [a], size", "d, [[a]], size", "", `unexpected "["`},
	{"d, a, b\n", "d, a, c\n", "", "operand c has no entry under operands"},
	{"d, a, b\n", "d, a, a\n", "", "the line has operand a twice"},
	{"d, a, b\n", "d, a, (b)\n", "", "(b) is a list, so its entry needs a length"},
	{"a{.sel}", "a{.asel}", "", "the selectors of .asel are not listed"},
	{".sel: b[0-3]", ".sel: b[0-3", "", "cannot read the selector"},
	{"aliases: plus", "leading: sat", "", "no syntax line of add has .sat"},
	{"uniform: shape", "uniform: group", "", `"group" is not a slot, flag or operand of mma.sync`},

	// Operands
	{"a: addr", "a: output addr", "", "cannot read the operand"},
	{"a: addr", "a: address", "", `"address" is neither a Type, nor a slot of ld that holds one, nor a kind of operand`},
	{"a: addr", "a: addr(remote)", "", `"remote" is neither a Space`},
	{"a: addr", "a: imm", "", "has no type; use int or float"},
	{"imm(0..16/4)", "imm(0..x)", "", `"x" is not a number`},
	{"imm(0..16/4)", "firstimm(0)|imm(0..16/4)", "", "is for the first element of a vector"},
	{"default 4", "default 5", "", "does not accept its own default, 5"},
	{"{.ftz}.type", "{.ftz}{.type}", "&binary", "the operand's type is .type, which the line"},
	{"shape.n/2", "shape.n//2", "", "cannot read the length"},
	{"shape.n/2", "shape.bits/2", "", "shape has no measure .bits"},
	{"shape.n/2", "2/shape.n", "", "divided only by a number"},
	{"shape.n/2", "shape.n/0", "", "the numbers in a length lie between 1 and"},

	// Rules, needs and effects
	{"ftz => type", "ftz type", "", "has no =>"},
	{"ftz => type", "sat => type", "", `"sat" is not a slot, flag or operand of add`},
	{"ftz => type", "ftz=on => type", "", "ftz is a flag; test it as ftz or !ftz"},
	{"type=f32 ptx1.4", "type=f33", "", `"f33" is not a value of Type`},
	{" type=f32 ptx1.4", "", "", "an alternative is empty"},
	{"or sm_80", "or sm_81", "", "unknown target sm_81"},
	{"or sm_80", "sm_80", "", `sm_80 repeats a limit; put "or" between alternatives`},
	{"or sm_80", "or sm<x", "", "write it like sm<70"},
	{"option=debug", "option=fast", "", `unknown option "fast"`},
	{"[rnd => type=f32]", "[rnd => sm_80]", "", "a strict rule cannot name versions or targets"},
	{"orders if", "blocks if", "", `unknown effect "blocks"`},
	{"reads space", "reads disk", "", `"disk" is neither a Space`},

	// Limits
	{"v4=4", "v4=4 w{0..300}", "", "Vec has more than 254 values"},
	{"v4=4", "w{0..9999}{0..9999}", "", "the list expands to more than 4096 values"},
	{"  words:", doublingSets(20) + "  words:", "  s15:", "its sets expand to more than 65536 bytes"},
	{"{.ftz}.type", strings.Repeat("{.ftz}", 70) + ".type", "", "a syntax line has at most 64 modifiers"},
	{"<<: *binary", "<<: &self {<<: *self}", "", "merged at most 8 deep"},
}

func doublingSets(n int) string {
	text := "  s0: xx\n"
	for i := range n {
		text += fmt.Sprintf("  s%d: $s%d $s%[2]d\n", i+1, i)
	}
	return text
}

func TestAMistakeGivesFileLineAndCause(t *testing.T) {
	for _, m := range mistakes {
		table := edited(t, small, m.old, m.new)
		offset := strings.Index(small, m.old)
		if m.at != "" {
			offset = strings.Index(table, m.at)
		}
		place := fmt.Sprintf("table.yaml:%d: ", 1+strings.Count(table[:offset], "\n"))
		for _, table := range []string{table, "\ufeff" + strings.ReplaceAll(table, "\n", "\r\n")} {
			_, err := generate(table)
			if got := fmt.Sprint(err); !strings.HasPrefix(got, place) || !strings.Contains(got, m.says) {
				t.Errorf("with %.60q:\n got %s\nwant %s... %s", m.new, got, place, m.says)
				break
			}
		}
	}
}

func TestWhatIsNoTable(t *testing.T) {
	for table, want := range map[string]string{
		"":            "table.yaml:1: the table is empty",
		"# nothing\n": "table.yaml:1: the table is empty",
		"- format\n":  "table.yaml:1: want keys with values here",
	} {
		if _, err := load(table); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %s", table, err, want)
		}
	}
	if _, err := Load(source.Set{}); !strings.Contains(fmt.Sprint(err), "ptx-isa.yaml is missing") {
		t.Errorf("no file gives %v", err)
	}
}
