package sim

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A product is the work of one tensor-core instruction: d += a × bᵀ.
// Every input type is exact in float64, and so is each product of two, so the sums are the same on every host.
type product struct {
	m, n, k int
	depth   int       // of b: k, or twice that if a is sparse
	a, b, d []float64 // m×k, n×depth and m×n, row by row
	picks   []uint8   // if a is sparse, the column of b that each of its elements meets
	// scales has the exponents of the scale factors of a and of b, row by row, if there are any.
	scales    [2][]int32
	paired    []float64
	exponents [2][]int32
	rows      [2][]factor
	marks     productMarks
	before    []float64 // d, if the user stops at an infinity
}

// resized returns a slice whose elements are stale.
func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// shape sizes the matrices of a dense product, whose elements are then stale.
func (p *product) shape(m, n, k int) *product {
	p.m, p.n, p.k, p.depth, p.marks.any = m, n, k, k, false
	p.a, p.b, p.d = resized(p.a, m*k), resized(p.b, n*k), resized(p.d, m*n)
	p.picks, p.scales = p.picks[:0], [2][]int32{p.scales[0][:0], p.scales[1][:0]}
	return p
}

// sparse doubles the depth of b, and returns the picks for the caller to fill in.
func (p *product) sparse() []uint8 {
	p.depth = 2 * p.k
	p.b, p.picks = resized(p.b, p.n*p.depth), resized(p.picks, len(p.a))
	return p.picks
}

// side returns a or b, and the length of its rows.
func (p *product) side(i int) (values []float64, width int) {
	if i == sideA {
		return p.a, p.k
	}
	return p.b, p.depth
}

// scaleRow multiplies the blocks of a row of one side by the factors in the low bytes of a word. Rows must come in order.
func (p *product) scaleRow(side, row int, factors uint64, count int, format number) {
	values, width := p.side(side)
	for block := range slices.Chunk(values[row*width:][:width], width/count) {
		scale := format.value(uint32(factors))
		for i := range block {
			block[i] *= scale
		}
		p.scales[side], factors = append(p.scales[side], exponent(scale, leastExponent(format.float))), factors>>8
	}
}

// topScale returns the greatest exponent of a side's scale factors.
func (p *product) topScale(side int) int {
	if len(p.scales[side]) == 0 {
		return 0
	}
	return int(slices.Max(p.scales[side]))
}

// multiply adds the products to d, as an adder does.
//
//go:norace
func (p *product) multiply(r *adder) {
	if unit, exact := r.losesNothing(p); exact {
		p.multiplyExactly(unit)
		return
	}
	a, b := p.factors(sideA, r), p.factors(sideB, r)
	for i := range a {
		if len(p.picks) > 0 {
			p.multiplySparse(r, i, &a[i], b)
			continue
		}
		sums := p.d[i*p.n:][:p.n]
		for j, sum := range sums {
			sums[j] = r.add(sum, &a[i], &b[j])
		}
	}
}

//go:norace
func (p *product) multiplySparse(r *adder, i int, a *factor, b []factor) {
	var values [64]float64
	var exponents [64]int32
	for j, row := range b {
		for x, column := range p.picks[i*p.k:][:p.k] {
			values[x], exponents[x] = row.values[column], row.exponents[column]
		}
		p.d[i*p.n+j] = r.add(p.d[i*p.n+j], a, &factor{values[:p.k], exponents[:p.k], row.top})
	}
}

// factors returns the rows of a side, with the exponents that an adder sees.
//
//go:norace
func (p *product) factors(side int, r *adder) []factor {
	values, width := p.side(side)
	scales, exponents := p.scales[side], resized(p.exponents[side], len(values))
	for i, x := range values {
		if len(scales) == 0 {
			exponents[i] = exponent(x, r.least[side])
		} else if scale := scales[i*len(scales)/len(values)]; r.route == byBlocks {
			exponents[i] = scale
		} else {
			exponents[i] = exponent(x, r.least[side]+int(scale))
		}
	}
	rows := p.rows[side][:0]
	for i := 0; i < len(values); i += width {
		rows = append(rows, factor{values[i:][:width], exponents[i:][:width], slices.Max(exponents[i:][:width])})
	}
	p.exponents[side], p.rows[side] = exponents, rows
	return rows
}

// multiplyExactly is multiply where no bit is lost, and every product is a multiple of 2^unit. Their sums then have
// at most 24 bits, so one float64 holds two: each row of a's first half carries one of the second half, 27 bits higher.
// It works on 2×4 such pairs at a time, which fills the registers. Every shape divides so.
//
//go:norace
func (p *product) multiplyExactly(unit int) {
	const gap = 1 << 27
	n, k, rounder := p.n, p.k, 0x3p51*gap*powerOfTwo(unit)
	p.paired = resized(p.paired, len(p.a)/2)
	for i, upper := range p.a[len(p.paired):] {
		p.paired[i] = p.a[i] + upper*gap
	}
	add := func(at int, sums [4]float64) {
		first, second := (*[4]float64)(p.d[at:]), (*[4]float64)(p.d[at+len(p.d)/2:])
		for i, sum := range sums {
			upper := sum + rounder - rounder
			first[i], second[i] = first[i]+(sum-upper), second[i]+upper/gap
		}
	}
	for i := 0; i < p.m/2; i += 2 {
		a0, a1 := p.paired[i*k:][:k], p.paired[(i+1)*k:][:k]
		for j := 0; j < n; j += 4 {
			b := p.b[j*k:]
			b0, b1, b2, b3 := b[:k], b[k:][:k], b[2*k:][:k], b[3*k:][:k]
			var s00, s01, s02, s03, s10, s11, s12, s13 float64
			for x, u := range a0 {
				v := a1[x]
				s00, s10 = s00+u*b0[x], s10+v*b0[x]
				s01, s11 = s01+u*b1[x], s11+v*b1[x]
				s02, s12 = s02+u*b2[x], s12+v*b2[x]
				s03, s13 = s03+u*b3[x], s13+v*b3[x]
			}
			add(i*n+j, [4]float64{s00, s01, s02, s03})
			add((i+1)*n+j, [4]float64{s10, s11, s12, s13})
		}
	}
}

// each is multiply with another step than adding a product, taken along k in order.
func (p *product) each(step func(a, b, sum float64) float64) {
	for i := range p.d {
		for x := range p.k {
			p.d[i] = step(p.a[i/p.n*p.k+x], p.b[i%p.n*p.k+x], p.d[i])
		}
	}
}

// A number is the format of a matrix's elements.
type number struct {
	bits     int
	float    minifloat.Format // or 0 for an integer
	signed   bool
	saturate bool
	table    []float32 // the value of each code of a float of at most 16 bits
}

// tables has a table for each such format, made when it is first needed.
var tables = func() (all [minifloat.UE4M3 + 1]func() []float32) {
	for i := range all {
		f := minifloat.Format(i)
		all[f] = sync.OnceValue(func() (table []float32) {
			for code := uint32(0); f != 0 && f.Bits() <= 16 && code < 1<<max(f.Bits(), 8); code++ {
				table = append(table, f.Float32(code))
			}
			return table
		})
	}
	return all
}()

func newNumber(bits int, float minifloat.Format, signed bool) number {
	return number{bits: bits, float: float, signed: signed, table: tables[float]()}
}

func numberOf(e dtype.Type) number { return newNumber(e.Bits(), e.Format(), e.IsSigned()) }

// value returns the element in the low bits of code.
func (n *number) value(code uint32) float64 {
	if n.table != nil {
		return float64(n.table[int(code)&(len(n.table)-1)])
	}
	return n.computed(code)
}

func (n *number) computed(code uint32) float64 {
	switch {
	case n.float == minifloat.F32:
		return float64(math.Float32frombits(code))
	case n.float != 0:
		return float64(n.float.Float32(code))
	case n.signed:
		return float64(int32(code) << (32 - n.bits) >> (32 - n.bits))
	}
	return float64(code & (1<<n.bits - 1))
}

// code rounds a sum to an accumulator's format.
func (n *number) code(x float64) uint32 {
	switch {
	case n.float != 0 && math.IsNaN(x):
		return n.float.NaN()
	case n.float == minifloat.F32:
		return math.Float32bits(float32(x))
	case n.float != 0:
		return n.float.FromFloat64(x)
	case n.saturate:
		x = min(max(x, math.MinInt32), math.MaxInt32)
	}
	return uint32(int64(x))
}

// decode is value for the cells of a row of sums, times a factor. It and encode are quick for f32.
//
//go:norace
func (n *number) decode(sums []float64, cells []uint32, factor float64) {
	sums = sums[:len(cells)]
	for i, code := range cells {
		if n.float == minifloat.F32 {
			sums[i] = factor * float64(math.Float32frombits(code))
		} else {
			sums[i] = factor * n.value(code)
		}
	}
}

//go:norace
func (n *number) encode(cells []uint32, sums []float64) {
	for i, x := range sums[:len(cells)] {
		if n.float == minifloat.F32 && !math.IsNaN(x) {
			cells[i] = math.Float32bits(float32(x))
		} else {
			cells[i] = n.code(x)
		}
	}
}

// contained returns an element that has a byte to itself, where FP4 lies in bits 2 to 5.
func (n *number) contained(code uint32) float64 {
	if n.float == minifloat.E2M1 {
		code >>= 2
	}
	return n.value(code)
}

// chunkBytes is the unit in which the tensor cores read shared memory. No swizzle splits one.
const chunkBytes = 16

// packedCode returns the element at an index of a chunk, whose elements are packed from the lowest bit up.
func packedCode(chunk []byte, index, bits int) uint32 {
	switch at := index * bits; bits {
	case 32:
		return binary.LittleEndian.Uint32(chunk[at/8:])
	case 16:
		return uint32(binary.LittleEndian.Uint16(chunk[at/8:]))
	case 6:
		return uint32(binary.LittleEndian.Uint16(chunk[at/8:])) >> (at % 8) & 63
	default:
		return uint32(chunk[at/8]) >> (at % 8) & (1<<bits - 1)
	}
}
