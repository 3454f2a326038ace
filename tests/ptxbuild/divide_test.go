package ptxbuild_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestDivisionByALiteralIsExactWithNoDivision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	divisors := []int64{1, 2, 3, 7, 32, 192, 641, 1<<31 - 1, 1 << 31, 1<<31 + 1, math.MaxUint32}
	for shift := range 30 {
		divisors = append(divisors, int64(random.Uint32()>>shift|1))
	}
	for _, d := range divisors {
		var inputs []uint64
		for _, near := range []int64{0, d, -d, 1 << 31, 1 << 31 / d * d, -(1 << 31 / d * d), math.MaxUint32 / d * d, int64(random.Uint32())} {
			inputs = append(inputs, uint64(uint32(near-1)), uint64(uint32(near)), uint64(uint32(near+1)))
		}
		for _, typ := range []ptx.Type{ptx.U32, ptx.S32} {
			if typ == ptx.S32 && d > math.MaxInt32 {
				continue
			}
			quotients := mapOnSim(t, ptx.SM80, typ, inputs, func(k function, x operand) operand { return k.Div(x, ptx.Imm(d)) })
			remainders := mapOnSim(t, ptx.SM80, typ, inputs, func(k function, x operand) operand {
				remainder := k.Rem(x, ptx.Imm(d))
				if text, _ := k.Module().Text(); bytes.Contains(text, []byte("rem.")) || bytes.Contains(text, []byte("div.")) {
					t.Errorf("%v by %d still divides:\n%s", typ, d, text)
				}
				return remainder
			})
			for i, code := range inputs {
				x, _ := valueOf(typ, code).Int64()
				if uint32(quotients[i]) != uint32(x/d) || uint32(remainders[i]) != uint32(x%d) {
					t.Errorf("%v %d by %d is %#x with %#x left, want %d with %d", typ, x, d, quotients[i], remainders[i], x/d, x%d)
				}
			}
		}
	}
}
