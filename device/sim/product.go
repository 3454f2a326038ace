package sim

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A product is the work of one tensor-core instruction: d += a × bᵀ.
// Every input type is exact in float64, and so is each product of two, so the sums
// are the same on every host. They are rounded once, when d goes back to its own type.
type product struct {
	m, n, k int
	a, b, d []float64 // m×k, n×k and m×n, row by row
}

// shape sizes the matrices, whose elements are then stale.
func (p *product) shape(m, n, k int) *product {
	size := func(s []float64, n int) []float64 {
		if cap(s) < n {
			return make([]float64, n)
		}
		return s[:n]
	}
	p.m, p.n, p.k = m, n, k
	p.a, p.b, p.d = size(p.a, m*k), size(p.b, n*k), size(p.d, m*n)
	return p
}

// multiply works on 2×4 elements of d at a time, which fills the registers. Every shape divides so.
//
//go:norace
func (p *product) multiply() {
	n, k := p.n, p.k
	for i := 0; i < p.m; i += 2 {
		a0, a1 := p.a[i*k:][:k], p.a[(i+1)*k:][:k]
		for j := 0; j < n; j += 4 {
			b := p.b[j*k:]
			b0, b1, b2, b3 := b[:k], b[k:][:k], b[2*k:][:k], b[3*k:][:k]
			d0, d1 := (*[4]float64)(p.d[i*n+j:]), (*[4]float64)(p.d[(i+1)*n+j:])
			s00, s01, s02, s03, s10, s11, s12, s13 := d0[0], d0[1], d0[2], d0[3], d1[0], d1[1], d1[2], d1[3]
			for x, u := range a0 {
				v := a1[x]
				s00, s10 = s00+u*b0[x], s10+v*b0[x]
				s01, s11 = s01+u*b1[x], s11+v*b1[x]
				s02, s12 = s02+u*b2[x], s12+v*b2[x]
				s03, s13 = s03+u*b3[x], s13+v*b3[x]
			}
			*d0, *d1 = [4]float64{s00, s01, s02, s03}, [4]float64{s10, s11, s12, s13}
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

// A sharedMatrix is an operand of wgmma or tcgen05 in shared memory: rows of M or N, each of k elements.
type sharedMatrix struct {
	layout.SharedDescriptor
	block    *block
	major    layout.Major
	number   number
	rows, k  int
	perChunk int // elements; the rest of a chunk is padding
	negated  bool
}

// chunks calls visit with the address of each chunk in a range of rows, and the place of its first element.
func (m *sharedMatrix) chunks(from, to int, visit func(address uint32, row, k int)) {
	if m.major == layout.KMajor {
		for row := from; row < to; row++ {
			for i := range m.k / m.perChunk {
				visit(m.Address(m.major, uint32(row), uint32(i*chunkBytes)), row, i*m.perChunk)
			}
		}
		return
	}
	for k := range m.k {
		for i := from / m.perChunk; i < to/m.perChunk; i++ {
			visit(m.Address(m.major, uint32(k), uint32(i*chunkBytes)), i*m.perChunk, k)
		}
	}
}

// claim checks that a range of rows lies in shared memory and may be read, and records the read.
func (m *sharedMatrix) claim(v *visit, name string, from, to int) {
	m.chunks(from, to, func(address uint32, row, k int) {
		if !m.block.holds(address, chunkBytes) {
			v.by.fail(int(v.lane), InvalidDescriptor, "it puts element (%d, %d) of %s at %#x; %s", row, k, name, address, m.block.extent())
		}
		v.touch(&m.block.shadow, address-sharedStart, chunkBytes)
	})
}

// load decodes the matrix into rows of k values.
//
//go:norace
func (m *sharedMatrix) load(into []float64) {
	step, sign := 1, 1.0
	if m.major == layout.MNMajor {
		step = m.k
	}
	if m.negated {
		sign = -1
	}
	m.chunks(0, m.rows, func(address uint32, row, k int) {
		chunk := m.block.shared[address-sharedStart:][:chunkBytes]
		for i := range m.perChunk {
			into[row*m.k+k+i*step] = sign * m.number.value(packedCode(chunk, i, m.number.bits))
		}
	})
}
