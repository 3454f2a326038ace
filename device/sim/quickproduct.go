package sim

import (
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A quickAdder computes the commonest products, of 16-bit floats into f32, straight from registers and
// shared memory and with the host's vector instructions. It gives the bits that its adder gives.
type quickAdder struct {
	adder
	number number
	format *avx.Format
}

// quickAdderOf returns nil for other products, on other hosts, and if the user stops at NaN.
func (c *Config) quickAdderOf(r adder, k int, a, b number, sums ...number) *quickAdder {
	format := map[minifloat.Format]*avx.Format{minifloat.F16: &avx.F16, minifloat.BF16: &avx.BF16}[a.float]
	if !avx.Available || format == nil || b.float != a.float || k != avx.Depth || r.terms < 8 || c.stops() ||
		slices.ContainsFunc(sums, func(n number) bool { return n.float != minifloat.F32 }) {
		return nil
	}
	return &quickAdder{r, a, format}
}

// A quickTile is eight rows of A or columns of B.
type quickTile struct {
	codes   avx.Codes
	decoded avx.Tile
}

func (t *quickTile) gather(w *warp, low, high operand) {
	avx.Gather(&t.codes, w.reg(low).vector(), w.reg(high).vector())
}

// decode readies tiles, as rows or as columns.
func (q *quickAdder) decode(tiles []quickTile, negated bool, as func(*avx.Tile, *avx.Codes, *avx.Format)) {
	for i := range tiles {
		t := &tiles[i]
		for at := 0; negated && at < avx.Side*avx.Depth; at++ {
			t.codes[at/avx.Depth][at%avx.Depth] ^= 0x8000
		}
		as(&t.decoded, &t.codes, q.format)
	}
}

// multiply adds the products of two tiles to the sums in two registers, which have the even and the odd columns.
//
//go:norace
func (q *quickAdder) multiply(d0, d1, c0, c1 *values, a, b *quickTile) {
	if avx.Multiply(d0.vector(), d1.vector(), c0.vector(), c1.vector(), &a.decoded, &b.decoded, q.terms, q.bits) {
		return
	}
	var numbers [2][avx.Side][avx.Depth]float64
	var exponents [2][avx.Side][avx.Depth]int32
	var rows [2][avx.Side]factor
	for side, t := range [...]*quickTile{a, b} {
		for i := range t.codes {
			for k, code := range t.codes[i] {
				numbers[side][i][k] = q.number.value(uint32(code))
				exponents[side][i][k] = exponent(numbers[side][i][k], q.least[side])
			}
			rows[side][i] = factor{numbers[side][i][:], exponents[side][i][:], specialExponent}
		}
	}
	sum := number{float: minifloat.F32}
	for l := range warpSize {
		add := func(old uint64, column int) uint64 {
			return uint64(sum.code(q.add(float64(math.Float32frombits(uint32(old))), &rows[sideA][l/4], &rows[sideB][column])))
		}
		d0[l], d1[l] = add(c0[l], l%4*2), add(c1[l], l%4*2+1)
	}
}

// multiplyWarp is an mma of the shape m16n8k16.
func (q *quickAdder) multiplyWarp(w *warp, a, b, c, sum []operand) {
	tiles := w.cluster.quickTiles(3)
	tiles[2].gather(w, b[0], b[1])
	avx.DecodeColumns(&tiles[2].decoded, &tiles[2].codes, q.format)
	for i := range 2 {
		tiles[i].gather(w, a[i], a[i+2])
		avx.DecodeRows(&tiles[i].decoded, &tiles[i].codes, q.format)
	}
	for i := range 2 {
		q.multiply(w.reg(sum[2*i]), w.reg(sum[2*i+1]), w.reg(c[2*i]), w.reg(c[2*i+1]), &tiles[i], &tiles[2])
	}
}

func (c *cluster) quickTiles(n int) []quickTile {
	c.tiles = resized(c.tiles, n)
	return c.tiles
}

// multiplyGroup is a dense wgmma.
func (q *quickAdder) multiplyGroup(c *cluster, p *groupProduct) {
	const perWarp = rowsPerWarp / avx.Side
	tiles := c.quickTiles(warpgroupWarps*perWarp + p.n/avx.Side)
	a, b := tiles[:warpgroupWarps*perWarp], tiles[warpgroupWarps*perWarp:]
	p.b.loadCodes(b)
	q.decode(b, p.bMatrix.negated, avx.DecodeColumns)
	if p.a.block != nil {
		p.a.loadCodes(a)
	}
	for i := range a {
		w, half := p.warps[i/perWarp], i%perWarp
		if p.a.block == nil {
			a[i].gather(w, p.registers.registers[half], p.registers.registers[half+2])
		}
		q.decode(a[i:i+1], p.aMatrix.negated, avx.DecodeRows)
		for j := range b {
			d0, d1 := w.reg(p.sum.registers[4*j+2*half]), w.reg(p.sum.registers[4*j+2*half+1])
			if !p.accumulates[i/perWarp] {
				*d0, *d1 = values{}, values{}
			}
			q.multiply(d0, d1, d0, d1, &a[i], &b[j])
		}
	}
}

// multiplyCore is a dense tcgen05.mma whose A is in shared memory, and which keeps all of the old D or none.
//
//go:norace
func (q *quickAdder) multiplyCore(c *cluster, p *coreRun, cells func(row int) []uint32) {
	tiles := c.quickTiles((p.rows + p.dCell.columns) / avx.Side)
	a, b := tiles[:p.rows/avx.Side], tiles[p.rows/avx.Side:]
	p.a.loadCodes(a)
	for i := range p.pieces {
		p.pieces[i].loadCodes(b[i*p.pieces[i].rows/avx.Side:])
	}
	q.decode(a, p.NegateA, avx.DecodeRows)
	q.decode(b, p.NegateB, avx.DecodeColumns)
	even, odd, keep := &c.registers[0], &c.registers[1], uint32(p.keep)
	for i := range a {
		var rows [avx.Side][]uint32
		var written uint8
		for r := range rows {
			rows[r], written = cells(i*avx.Side+r), written|uint8(flag(p.writes(i*avx.Side+r)))<<r
		}
		for j := range b {
			for l := range warpSize {
				pair := rows[l/4][j*avx.Side+l%4*2:][:2]
				even[l], odd[l] = uint64(pair[0]*keep), uint64(pair[1]*keep)
			}
			q.multiply(even, odd, even, odd, &a[i], &b[j])
			for l := range warpSize {
				if pair := rows[l/4][j*avx.Side+l%4*2:][:2]; written>>(l/4)&1 != 0 {
					pair[0], pair[1] = uint32(even[l]), uint32(odd[l])
				}
			}
		}
	}
}

// loadCodes copies a matrix of 16-bit elements, as they are.
//
//go:norace
func (m *sharedMatrix) loadCodes(into []quickTile) {
	shared := m.block.shared
	if m.major == layout.KMajor {
		for row := range m.rows {
			// The hosts that come here are little-endian.
			to := (*[2][chunkBytes]byte)(unsafe.Pointer(&into[row/avx.Side].codes[row%avx.Side]))
			to[0], to[1] = [chunkBytes]byte(shared[m.offsets[2*row]:]), [chunkBytes]byte(shared[m.offsets[2*row+1]:])
		}
		return
	}
	m.chunks(func(offset uint32, row, k int) {
		chunk, to := (*[chunkBytes]byte)(shared[offset:]), &into[row/avx.Side].codes
		for i := range to {
			to[i][k] = binary.LittleEndian.Uint16(chunk[2*i:])
		}
	})
}
