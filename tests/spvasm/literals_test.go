package spvasm_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

var floatTypes = []struct {
	text           string
	bits, exponent int
}{
	{"8 Float8E4M3EXT", 8, 4}, {"8 Float8E5M2EXT", 8, 5}, {"16", 16, 5}, {"16 BFloat16KHR", 16, 8}, {"32", 32, 8}, {"64", 64, 11},
}

func constants(typeText string, count int, literal func(i int) string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%%1 = %s\n", typeText)
	for i := range count {
		fmt.Fprintf(&text, "%%%d = OpConstant %%1 %s\n", i+2, literal(i))
	}
	return text.String()
}

// Every code of the narrow types, and random ones of the others, with many zeros and ones at the ends.
func TestFloatBits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, float := range floatTypes {
		text := constants("OpTypeFloat "+float.text, 1<<min(float.bits, 16), func(i int) string {
			code := uint64(i)
			if float.bits > 16 {
				code = random.Uint64() >> (64 - float.bits)
				top := (uint64(1)<<float.exponent - 1) << (float.bits - 1 - float.exponent)
				low := uint64(1)<<random.IntN(float.bits) - 1
				code = [...]uint64{code, code, code &^ low, code & low, code | top, code &^ top, code&^low | top}[i%7]
			}
			if float.bits == 64 {
				return fmt.Sprintf("!%d !%d", uint32(code), code>>32)
			}
			return fmt.Sprintf("!%d", code)
		})
		module, err := spvasm.Assemble([]byte(text), spvasm.AssembleOptions{})
		if err != nil {
			t.Fatal(err)
		}
		listing, err := sameText(t, float.text, module, spvasm.DisassembleOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if back, err := sameWords(t, float.text, listing, false); !bytes.Equal(back, module) {
			t.Errorf("%s: the bits do not survive text: %v", float.text, err)
		}
	}
}

func TestHexadecimalFloatsOfAnyLength(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	digits := func(most int) string {
		return fmt.Sprintf("%016x%016X", random.Uint64()>>random.IntN(20), random.Uint64())[:random.IntN(most+1)]
	}
	for _, float := range floatTypes {
		reach := 1<<(float.exponent-1) + float.bits
		mustAgree(t, float.text, constants("OpTypeFloat "+float.text, 3000, func(i int) string {
			whole, exponent := digits(3), random.IntN(2*reach)-reach
			if float.exponent == 4 { // what is too large for it is one of the known differences
				exponent = min(exponent, 8-4*len(whole))
			}
			return fmt.Sprintf("%s0x%s.%sp%d", []string{"", "-", "+"}[i%3], whole, digits(20), exponent)
		}))
	}
}

func TestDecimalFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for bits, reach := range map[int]int{32: 37, 64: 307} {
		mustAgree(t, "decimals", constants(fmt.Sprint("OpTypeFloat ", bits), 5000, func(i int) string {
			value := random.NormFloat64() * math.Pow10(random.IntN(2*reach+20)-reach-20)
			return strconv.FormatFloat(value, "eEfg"[i%4], random.IntN(30), 64)
		}))
	}
}

func TestIntegersOfEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	var text strings.Builder
	for bits := 1; bits <= 64; bits++ {
		fmt.Fprintf(&text, "%%u%d = OpTypeInt %[1]d 0\n%%s%[1]d = OpTypeInt %[1]d 1\n", bits)
		for i, code := range []uint64{0, math.MaxUint64, 1 << 63, 1<<63 - 1, random.Uint64(), random.Uint64()} {
			unsigned, signed := code>>(64-bits), int64(code)>>(64-bits)
			for sign, literals := range map[string]string{
				"u": fmt.Sprintf("%d %#[1]x %#[1]o +%[1]d", unsigned),
				"s": fmt.Sprintf("%d %#[1]x %#[1]o %#X", signed, unsigned),
			} {
				for j, literal := range strings.Fields(literals) {
					id := fmt.Sprintf("%%%s%d_%d_%d", sign, bits, i, j)
					fmt.Fprintf(&text, "%s = OpConstant %%%s%d %s\nOpSwitch %[1]s %%a %[4]s %%b\n", id, sign, bits, literal)
				}
			}
		}
	}
	mustAgree(t, "integers", text.String())
}
