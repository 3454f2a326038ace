package sweep

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// edgeCount is the number of edge values of each type.
const edgeCount = 32

// EdgeRows is the number of rows in which the first two inputs run through every pair of edge values.
// They alternate with rows of random values, so twice as many rows hold them all.
const EdgeRows = edgeCount * edgeCount

// Format returns the format of a type's elements, or 0 for f64 and for what is not floating point.
func Format(t ptx.Type) minifloat.Format {
	for f := minifloat.F16; f <= minifloat.UE4M3; f++ {
		if strings.HasPrefix(t.String(), f.String()) {
			return f
		}
	}
	return 0
}

// Element returns one of the values that a type packs.
func Element(t ptx.Type, packed uint64, i int) uint64 {
	width := widthOf(t)
	return packed >> (i * width) & ones(width)
}

// Float returns the value of one element of a floating-point type.
func Float(t ptx.Type, code uint64) float64 {
	if t == ptx.F64 {
		return math.Float64frombits(code)
	}
	return float64(Format(t).Float32(uint32(code)))
}

func widthOf(t ptx.Type) int { return t.Bits() / t.Lanes() }

func ones(width int) uint64 { return math.MaxUint64 >> (64 - width) }

// column returns the values of an input of a type at a position among the inputs. A row is the same however many there are.
func column(t ptx.Type, position, rows int) []uint64 {
	random, width := seeded(fmt.Sprint(t, position)), widthOf(t)
	edges, usual := integerEdges(width), usualInteger
	if t.Kind() == ptx.FloatKind && width >= 16 {
		edges, usual = floatEdges(t), func(random *rand.Rand) uint64 { return usualFloat(t, random) }
	}
	values := make([]uint64, rows)
	for row := range values {
		for i := range t.Lanes() {
			pair := row / 2
			code := edges[([]int{pair, pair + pair/edgeCount + i, random.IntN(edgeCount)}[min(position, 2)]+7*i)%edgeCount]
			switch row % 8 {
			case 1, 5:
				code = usual(random)
			case 3, 7:
				code = random.Uint64()
			}
			if f := Format(t); f == minifloat.E2M3 || f == minifloat.E3M2 {
				code &= ones(6)
			}
			values[row] |= code & ones(width) << (i * width)
		}
	}
	return values
}

func integerEdges(width int) [edgeCount]uint64 {
	const all = math.MaxUint64
	top := uint64(1) << (width - 1)
	return [...]uint64{
		0, 1, 2, 3, 8, 15, 16, 31, 32, 33, 63, 64, 0x7f, 0x80, 0xff, 0x100, 0x1c07, 0x7fff, 0x8000, 0xffff,
		0x7fffff, 0x800000, 0x1000001, top - 1, top, top + 1, top>>2 + top>>26 + 1, all, all - 1, all - 31, all - 128, all / 3,
	}
}

// usualInteger has any number of significant bits, so that it is often a useful count, divisor or position.
func usualInteger(random *rand.Rand) uint64 {
	return uint64(int64(random.Uint64()) >> (64 - 1<<random.IntN(6) - random.IntN(8)))
}

func floatCode(t ptx.Type, x float64) uint64 {
	if t == ptx.F64 {
		return math.Float64bits(x)
	}
	return uint64(Format(t).FromFloat64(x))
}

func floatEdges(t ptx.Type) [edgeCount]uint64 {
	of := func(x float64) uint64 { return floatCode(t, x) }
	infinity, minus := of(math.Inf(1)), of(math.Copysign(0, -1))
	normal := infinity & -infinity
	halfUnit := Float(t, of(1)+1)/2 - 0.5
	return [...]uint64{
		0, minus, 1, minus | 1, normal - 1, minus | (normal - 1), normal, minus | (normal + 1),
		infinity - 1, minus | (infinity - 1), infinity, minus | infinity, infinity | normal/2, minus | infinity | 1,
		of(1), of(-1), of(1) + 1, of(1) - 1, of(halfUnit), of(0.5), of(-0.5), of(1.5), of(2.5), of(-3),
		of(464), of(65520), of(0x1p-25), of(0x1p31), of(-0x1p31) + 1, of(0x1p32), of(0x1p63), of(0x1p64),
	}
}

// usualFloat is near 1, so that sums cancel and narrow formats hold it, and often has few bits, so that it ties.
func usualFloat(t ptx.Type, random *rand.Rand) uint64 {
	bits := 1 + random.IntN(1<<(3+random.IntN(4))-2)
	return floatCode(t, math.Ldexp(float64(int64(random.Uint64())>>(63-bits)), random.IntN(16)-8-bits))
}
