package ptxtext_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

const header = ".version 9.2\n.target sm_90\n.address_size 64\n"

// bothValues returns the initial bytes of a module's one variable, as we lay them out and as ptxas does.
func bothValues(t *testing.T, declaration string) (ours, theirs []byte) {
	t.Helper()
	m, err := parser.Parse("k.ptx", []byte(header+declaration))
	testfiles.Must(t, err)
	ours = make([]byte, m.Symbol(0).Size())
	m.Symbol(0).Fill(ours, func(ptx.SymbolID, bool) uint64 { return 0 })
	cubin, report, err := assemble(t, []byte(header+declaration))
	if err != nil {
		t.Fatal(report)
	}
	return ours, sections(t, cubin)[".nv.global.init"]
}

func TestInitialValues(t *testing.T) {
	for _, declaration := range []string{
		".u16 x[3][2] = {{1}, {2, 3}, {}}",
		".v2 .u8 x[3] = {{1, 257}, {-1, 4}}",
		".f32 x[] = {0.1, 1e-40, 1e39, -0.0, 0d3FF0000010000001, 0f7FA00001}",
		".f64 x[] = {0.1, 1.0 / 3.0, 0f3F800000, -0d7FF0000000000000}",
		".b32 x[] = {1.5, 0f3FC00000, 7}",
		".b64 x[] = {1.5, 0f3FC00000, 7}",
		".b16 x[] = {1.1, 0f3FC01234, 7}",
		".u8 x[] = {0xFF00(0x1234), 0xFF(-2)}",
	} {
		if ours, theirs := bothValues(t, ".global "+declaration+";"); !bytes.Equal(ours, theirs) {
			t.Errorf("%s is %x, but %x to ptxas", declaration, ours, theirs)
		}
	}
}

func expression(random *rand.Rand, depth int) string {
	oneOf := func(choices string) string {
		all := strings.Fields(choices)
		return all[random.IntN(len(all))]
	}
	switch kind := random.IntN(10); {
	case depth == 0:
		return oneOf("0 1 2 3 7 63 64 65 1U 5U 017 0b11 WARP_SZ 0x80000000 0x7FFFFFFFFFFFFFFF 0xFFFFFFFFFFFFFFFF 9223372036854775809")
	case kind < 2:
		return oneOf("- - ~ ! + (.s64) (.u64)") + " " + expression(random, depth-1)
	case kind < 4:
		return "(" + expression(random, depth-1) + ")"
	case kind < 5:
		return fmt.Sprintf("(%s ? %s : %s)", expression(random, depth-1), expression(random, depth-1), expression(random, depth-1))
	}
	return expression(random, depth-1) + " " + oneOf("+ - * / % << >> < <= > >= == != & | ^ && ||") + " " + expression(random, depth-1)
}

func TestConstantExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(*mutantSeed, 0))
	var expressions []string
	for len(expressions) < 5000 {
		// Those that divide by zero are left out.
		if e := expression(random, 1+random.IntN(3)); parser.Check("", []byte(header+".global .u64 x = "+e+";")) == nil {
			expressions = append(expressions, e)
		}
	}
	ours, theirs := bothValues(t, ".global .u64 x[] = {\n"+strings.Join(expressions, ",\n")+"};")
	for i, e := range expressions {
		if a, b := ours[8*i:][:8], theirs[8*i:][:8]; !bytes.Equal(a, b) {
			t.Errorf("%s is %x, but %x to ptxas", e, a, b)
		}
	}
}
