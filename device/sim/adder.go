package sim

import (
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// An adder is the way in which a tensor core adds products to a sum. It takes a few products and the
// sum at once, finds the greatest exponent among them, cuts each toward zero some bits below that,
// adds exactly, and rounds. The zero adder loses nothing, which suits integers.
type adder struct {
	terms   int // products taken at once
	bits    int // kept below the greatest exponent
	floor   int // the least that the greatest exponent is taken to be
	sumBits int // of the sum's fraction
	// least is the exponent of a subnormal in A, in B and in the sum. Products are not normalised.
	least [3]int
	half  bool // the sum is an f16, which is rounded to nearest where an f32 is cut
	route route
}

// A route is how an instruction's products reach the adder.
type route uint8

const (
	direct route = iota
	// byBlocks is FP4's: each 16 products are first summed exactly, and take the exponent of their scale factors.
	byBlocks
	// asHalves is ptxas's stand-in for FP8 mma: two products in f16, of the even and then the odd pairs of k, and an ordinary add.
	asHalves
	// asScalars is its stand-in for m8n8k4 in f16: a chain of fma in f32, and an ordinary add.
	asScalars
)

// tensorCores returns the GPU whose tensor cores run the module.
func (d *decoder) tensorCores() int {
	return max(d.program.gpu.config.TensorCores.Number(), d.module.Target().Number())
}

// adderOf describes a GPU's adder for the formats of A, B and the sum.
func adderOf(gpu int, a, b, sum minifloat.Format) adder {
	if sum == 0 {
		return adder{}
	}
	r := adder{terms: 16, bits: 25, floor: -133, sumBits: 23, least: [3]int{leastExponent(a), leastExponent(b), leastExponent(sum)}}
	switch {
	case gpu < 75:
		r.terms, r.bits = 4, 23
	case gpu < 90:
		r.terms, r.bits, r.floor = 8, 24, -132
	}
	if sum == minifloat.F16 {
		r.half, r.sumBits, r.floor = true, 10, 4-r.bits
	}
	switch {
	case a == minifloat.TF32:
		r.terms /= 2
	case a.Bits() <= 8 && gpu < 100:
		r.terms, r.bits, r.sumBits = 2*r.terms, 13, min(r.sumBits, 13)
	case a.Bits() <= 8:
		r.terms *= 2
	}
	return r
}

// forBlocks returns the adder of the kinds mxf4 and mxf4nvf4.
func (r adder) forBlocks() adder {
	r.terms, r.bits, r.route = 96, 35, byBlocks
	return r
}

// warpAdder describes mma, some of whose forms ptxas builds from other instructions on newer GPUs.
func warpAdder(gpu int, x *ptx.Mma) adder {
	a, b, sum := formatOf(x.AType), formatOf(x.BType), formatOf(x.DType)
	r := adderOf(gpu, a, b, sum)
	switch {
	case sum == 0:
	case x.Kind == ptx.KindMXF4 || x.Kind == ptx.KindMXF4NVF4:
		return r.forBlocks()
	case a.Bits() == 8 && gpu >= 90 && gpu < 120:
		r = adderOf(gpu, minifloat.F16, minifloat.F16, sum)
		r.route = asHalves
	case x.Shape == ptx.ShapeM8n8k4 && gpu >= 80:
		r.route = asScalars
	}
	return r
}

func leastExponent(f minifloat.Format) int {
	switch f {
	case minifloat.F16, minifloat.E5M2:
		return -14
	case minifloat.E4M3, minifloat.UE4M3:
		return -6
	case minifloat.E3M2:
		return -2
	case minifloat.E2M3, minifloat.E2M1:
		return 0
	case minifloat.UE8M0:
		return -127
	}
	return -126
}

// The exponents given to zero, and to infinity and NaN. Sums with other exponents can still be told apart.
const (
	zeroExponent    = -1 << 12
	specialExponent = 1 << 16
)

// exponent returns the exponent that x has in a format whose subnormals have the least one.
func exponent(x float64, least int) int32 {
	switch field := int(math.Float64bits(x) >> 52 & 0x7ff); field {
	case 0:
		return zeroExponent
	case 0x7ff:
		return specialExponent
	default:
		return int32(max(field-1023, least))
	}
}

func powerOfTwo(n int) float64 { return math.Float64frombits(uint64(n+1023) << 52) }

// A factor is a row of A or of B.
type factor struct {
	values    []float64
	exponents []int32
	top       int32 // no exponent is greater
}

// add returns the sum with the products of two rows added to it.
//
//go:norace
func (r *adder) add(sum float64, a, b *factor) float64 {
	switch {
	case r.terms == 0:
		return plainSum(sum, a.values, b.values)
	case r.route == asHalves:
		return r.addAsHalves(sum, a, b)
	case r.route == asScalars:
		var chain float32
		for x, u := range a.values {
			chain += float32(u * b.values[x]) // the product is exact
		}
		return r.nearest(sum + float64(chain))
	}
	for from := 0; from < len(a.values); from += r.terms {
		to := min(from+r.terms, len(a.values))
		u, v := a.values[from:to], b.values[from:to]
		top := exponent(sum, r.least[sideD])
		if top < a.top+b.top {
			top = greatest(top, a.exponents[from:to], b.exponents[from:to])
		}
		if top > specialExponent/2 {
			sum = plainSum(sum, u, v)
			continue
		}
		unit := max(int(top), r.floor) - r.bits
		scale := powerOfTwo(-unit)
		units := int64(sum * scale)
		if r.route == byBlocks {
			for x := 0; x < len(u); x += 16 {
				units += int64(plainSum(0, u[x:x+16], v[x:x+16]) * scale)
			}
		} else {
			units += cutProducts(u, v, scale)
		}
		sum = r.round(float64(units) * powerOfTwo(unit))
	}
	return sum
}

//go:norace
func plainSum(sum float64, a, b []float64) float64 {
	for x, u := range a {
		sum += u * b[x]
	}
	return sum
}

// greatest and cutProducts take four terms at a time, since they are most of a large product's time.
//
//go:norace
func greatest(top int32, a, b []int32) int32 {
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		top = max(top, max(max(a[0]+b[0], a[1]+b[1]), max(a[2]+b[2], a[3]+b[3])))
	}
	return top
}

//go:norace
func cutProducts(a, b []float64, scale float64) (units int64) {
	for x := 0; x+4 <= len(a); x += 4 {
		u, v := (*[4]float64)(a[x:]), (*[4]float64)(b[x:])
		units += int64(u[0]*v[0]*scale) + int64(u[1]*v[1]*scale) + int64(u[2]*v[2]*scale) + int64(u[3]*v[3]*scale)
	}
	return units
}

func (r *adder) addAsHalves(sum float64, a, b *factor) float64 {
	var values [2][16]float64
	var exponents [2][16]int32
	halves, n, partial := *r, len(a.values)/2, 0.0
	halves.route = direct
	for pair := 0; pair <= 2; pair += 2 {
		for side, row := range [...]*factor{a, b} {
			for i := range n {
				x := i/2*4 + pair + i%2
				values[side][i], exponents[side][i] = row.values[x], row.exponents[x]
			}
		}
		partial = halves.add(partial, &factor{values[0][:n], exponents[0][:n], a.top}, &factor{values[1][:n], exponents[1][:n], b.top})
	}
	return r.nearest(sum + partial)
}

// nearest rounds as an ordinary add does. A float64 is wide enough that its own rounding of two such terms changes nothing.
func (r *adder) nearest(x float64) float64 {
	if r.half {
		return float64(minifloat.F16.Float32(minifloat.F16.FromFloat64(x)))
	}
	return float64(float32(x))
}

// round gives an exact sum the accumulator's precision. What is too large for an f32 becomes infinite, although the rest is cut.
func (r *adder) round(x float64) float64 {
	switch size := math.Abs(x); {
	case r.half:
		return r.nearest(x)
	case size >= 0x1p128:
		return x * math.Inf(1)
	case size < 0x1p-126:
		return float64(int64(x*powerOfTwo(126+r.sumBits))) * powerOfTwo(-126-r.sumBits)
	}
	return math.Float64frombits(math.Float64bits(x) &^ (1<<((52-r.sumBits)&63) - 1))
}

// A bitRange is the exponents of the lowest and the highest bit that any of some numbers has set.
type bitRange struct{ low, high int }

// bitRangeOf fails for numbers with bits beyond 2^±26. Added to 2^26, the others have their bits in fixed places.
//
//go:norace
func bitRangeOf(values []float64) (s bitRange, ok bool) {
	const anchor = 0x1p26
	seen := math.Float64bits(anchor)
	for _, x := range values {
		size := math.Abs(x)
		fixed := size + anchor
		if seen |= math.Float64bits(fixed); fixed-anchor != size {
			return s, false
		}
	}
	seen ^= math.Float64bits(anchor)
	return bitRange{bits.TrailingZeros64(seen) - 26, bits.Len64(seen) - 27}, seen>>52 == 0
}

// losesNothing reports whether every term and every partial sum of a dense product surely fits in the
// bits that the adder keeps. If so, the products are multiples of 2^unit.
func (r *adder) losesNothing(p *product) (unit int, exact bool) {
	if len(p.picks) > 0 || r.terms == 0 {
		return 0, len(p.picks) == 0
	}
	a, ok := bitRangeOf(p.a)
	if !ok {
		return 0, false
	}
	b, ok := bitRangeOf(p.b)
	kept, unit := min(r.bits, r.sumBits), a.low+b.low
	high := max(a.high, r.least[sideA]+p.topScale(sideA)) + max(b.high, r.least[sideB]+p.topScale(sideB)) + 1 + bits.Len(uint(p.k-1))
	if !ok || high-unit > kept {
		return 0, false
	}
	sums, ok := bitRangeOf(p.d)
	high = max(high, sums.high, r.least[sideD]) + 1
	return unit, ok && high-min(unit, sums.low) <= kept && (!r.half || high < 16)
}
