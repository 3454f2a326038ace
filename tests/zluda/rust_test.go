package zluda_test

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/minifloat"
)

// A testCase is a kernel's buffers. One with no input runs on two warps, and the others on one thread.
type testCase struct {
	name          string
	input, output []byte
}

var (
	comment = regexp.MustCompile(`//.*`)
	macro   = regexp.MustCompile(`(?m)^test_ptx\w*!\(\s*(\w+),\s*(?:\[([^\]]*)\],\s*)?\[([^\]]*)\],?\s*\)`)
	typed   = regexp.MustCompile(`^(?:half::|std::)?([uif]\d+)::(.*)$|^(-?0x[\da-fA-F]+|-?[^xuif]+)([uif]\d+)?$`)
	call    = regexp.MustCompile(`^from_(\w+)\((.*)\)$`)
)

// readCases reads the calls of the test macros in Rust source.
func readCases(source string) (cases []testCase, err error) {
	for _, m := range macro.FindAllStringSubmatch(comment.ReplaceAllString(source, ""), -1) {
		input, inputErr := readArray(m[2])
		output, outputErr := readArray(m[3])
		if err := cmp.Or(inputErr, outputErr); err != nil {
			return nil, fmt.Errorf("%s: %w", m[1], err)
		}
		cases = append(cases, testCase{m[1], input, output})
	}
	return cases, nil
}

// readArray gives all the elements the type that any of them names, as Rust does.
func readArray(text string) (data []byte, err error) {
	var typ string
	var values []string
	for element := range strings.SplitSeq(text, ",") {
		if element = strings.TrimSpace(element); element == "" {
			continue
		}
		if !strings.Contains(element, "::") {
			element = strings.ReplaceAll(element, "_", "")
		}
		m := typed.FindStringSubmatch(strings.TrimSuffix(element, ".to_bits()"))
		if m == nil {
			return nil, fmt.Errorf("cannot read %q", element)
		}
		if strings.HasSuffix(element, ".to_bits()") {
			code, err := floatCode(m[1], m[2])
			if err != nil {
				return nil, err
			}
			m = []string{"", "u" + m[1][1:], fmt.Sprint(code), "", ""}
		}
		typ, values = cmp.Or(typ, m[1], m[4]), append(values, m[2]+m[3])
	}
	typ = cmp.Or(typ, "i32")
	bits, _ := strconv.Atoi(typ[1:])
	for _, value := range values {
		read := integerCode
		if typ[0] == 'f' {
			read = floatCode
		}
		code, err := read(typ, value)
		if err != nil {
			return nil, err
		}
		data = append(data, binary.LittleEndian.AppendUint64(nil, code)[:bits/8]...)
	}
	return data, nil
}

func integerCode(typ, value string) (uint64, error) {
	bits, _ := strconv.Atoi(typ[1:])
	var least uint64
	if typ[0] == 'i' {
		least = 1 << (bits - 1)
	}
	switch value {
	case "MIN":
		return least, nil
	case "MAX", "max_value()":
		return least - 1, nil
	}
	n, ok := new(big.Int).SetString(strings.TrimSuffix(value, typ), 0)
	if !ok {
		return 0, fmt.Errorf("cannot read %q as %s", value, typ)
	}
	return n.And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64(), nil
}

func floatCode(typ, value string) (uint64, error) {
	if m := call.FindStringSubmatch(value); m != nil {
		if value = m[2]; m[1] == "bits" {
			return integerCode("u"+typ[1:], value)
		}
	}
	x, named := map[string]float64{
		"NAN": math.NaN(), "INFINITY": math.Inf(1), "NEG_INFINITY": math.Inf(-1), "consts::PI": math.Pi, "consts::PI / 2f32": math.Pi / 2,
	}[value]
	if !named {
		var err error
		if x, err = strconv.ParseFloat(value, 64); err != nil {
			return 0, err
		}
	}
	switch typ {
	case "f16":
		return uint64(minifloat.F16.FromFloat64(x)), nil
	case "f32":
		return uint64(math.Float32bits(float32(x))), nil
	}
	return math.Float64bits(x), nil
}

func TestReadCases(t *testing.T) {
	cases, err := readCases(`
test_ptx!(ints, [1, -0b1_1i16, i16::MIN], [0xf32, -1]); // a comment
// test_ptx!(skipped, [1], [1]);
test_ptx!(unrun);
test_ptx_warp!(
    floats,
    [0.5, f32::from_bits(0x1), f32::NEG_INFINITY,]
);`)
	var got []string
	for _, c := range cases {
		got = append(got, c.name, hex.EncodeToString(c.input), hex.EncodeToString(c.output))
	}
	if want := "ints 0100fdff0080 320f0000ffffffff floats  0000003f01000000000080ff"; strings.Join(got, " ") != want || err != nil {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
