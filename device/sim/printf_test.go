package sim_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

const printKernel = `.version 8.0
.target sm_80
.address_size 64
.extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
.entry k(.param .u64 format, .param .u64 arguments, .param .u64 word, .param .u64 result) {
.reg .b64 %d<4>; .reg .b32 %r;
ld.param.u64 %d0, [format]; ld.param.u64 %d1, [arguments]; ld.param.u64 %d2, [word]; ld.param.u64 %d3, [result];
st.u64 [%d1], %d2;
{ .param .b64 a; .param .b64 b; .param .b32 c; st.param.b64 [a], %d0; st.param.b64 [b], %d1; call (c), vprintf, (a, b); ld.param.b32 %r, [c]; }
st.u32 [%d3], %r;
}`

// printed formats the address of the string "word", and then the words given.
func printed(t *testing.T, format string, words ...uint64) (text string, taken int32, err error) {
	var output strings.Builder
	d := sim.Config{Output: &output}.Open()
	result := devicetest.Output[int32](t, d, 1)
	err = device.Run(t.Context(), d, device.Kernel{Code: []byte(printKernel)}, device.Dim3{X: 1}, devicetest.Upload(t, d, []byte(format+"\x00")),
		devicetest.Upload(t, d, append([]uint64{0}, words...)), devicetest.Upload(t, d, []byte("word\x00")), result)
	return output.String(), devicetest.Download[int32](t, result)[0], err
}

// The expected texts are those of the GNU C library.
func TestPrintf(t *testing.T) {
	pair := func(first, second int32) uint64 { return uint64(uint32(first)) | uint64(second)<<32 }
	float := math.Float64bits
	for _, c := range []struct {
		format string
		words  []uint64
		want   string
	}{
		{"%s|100%%|%y|%", nil, "word|100%|%y|%"},
		{"%-6.2s|%d %u", []uint64{pair(-5, -5)}, "wo    |-5 4294967291"},
		{"%6s %d %lld %llx", []uint64{7, 1 << 63, 1 << 40}, "  word 7 -9223372036854775808 10000000000"},
		{"%.0s%+05d|% d|%.3d|%-4i|", []uint64{pair(42, 7), pair(-9, 1)}, "+0042| 7|-009|1   |"},
		{"%.0s%#08x %#x %#o %X", []uint64{pair(255, 0), pair(8, 171)}, "0x0000ff 0 010 AB"},
		{"%.0s%hd %hhu %c|%.0d|", []uint64{pair(0x18000, 0x1ff), pair('A', 0)}, "-32768 255 A||"},
		{"%.0s%*d|%*d|", []uint64{pair(4, 1), pair(-4, 2)}, "   1|2   |"},
		{"%.0s%f %08.2f %e %G", []uint64{float(1.5), float(-2.125), float(12345.678), float(1e-10)}, "1.500000 -0002.12 1.234568e+04 1E-10"},
		{"%.0s%g %g %g %#g", []uint64{float(100000), float(1e6), float(0.1 + 1e-9), float(2)}, "100000 1e+06 0.1 2.00000"},
		{"%.0s%05f %F %a %.1A", []uint64{float(math.Inf(-1)), float(math.NaN()), float(3), float(0.5)}, " -inf NAN 0x1.8p+1 0X1.0P-1"},
		{"%.0s%p %s", []uint64{0xbeef, 0}, "0xbeef (null)"},
	} {
		if got, _, err := printed(t, c.format, c.words...); got != c.want || err != nil {
			t.Errorf("%q gives %q, %v; want %q", c.format, got, err, c.want)
		}
	}
}

func TestPrintfLimits(t *testing.T) {
	if text, taken, err := printed(t, fmt.Sprintf("%%s%%%dd", math.MaxInt64), 1); len(text) > 1<<13 || taken != 2 || err != nil {
		t.Errorf("a huge width prints %d bytes and takes %d arguments, %v", len(text), taken, err)
	}
	if _, _, err := printed(t, "%s %d"); !errors.Is(err, sim.OutOfBounds) {
		t.Errorf("a missing argument gives %v, want a report", err)
	}
}
