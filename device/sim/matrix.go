package sim

import (
	"cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

func (d *decoder) matrixMove(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Ldmatrix:
		return d.loadMatrix(x)
	case *ptx.Stmatrix:
		return d.storeMatrix(x)
	case *ptx.Movmatrix:
		from, to := d.source(x.A, ptx.B32), d.dest(x.D)
		plain, transposed := d.placesOf(layout.Matrix8x8(false), 2, 8), d.placesOf(layout.Matrix8x8(true), 2, 8)
		d.conveys([]operand{from})
		return d.wholeWarp(func(w *warp) {
			if w.spoiled(from) != 0 {
				var marks matrixMarks
				marks.take(w, []operand{from}, plain, 2)
				marks.give(w, []operand{to}, transposed, 2)
			}
			var matrix [64]uint16
			for l, word := range w.reg(from) {
				matrix[plain[0][l]], matrix[plain[1][l]] = uint16(word), uint16(word>>16)
			}
			for l := range warpSize {
				w.reg(to)[l] = uint64(matrix[transposed[0][l]]) | uint64(matrix[transposed[1][l]])<<16
			}
		})
	}
	return false
}

// places holds, for each value of each lane, its index in a matrix that is stored row by row.
type places [][warpSize]int32

// placesKey tells fragments apart by where they put the lowest bits of a lane and a value, which decide all the rest.
type placesKey struct {
	lanes           [5]layout.Coord
	values          [8]layout.Coord
	count, rowWidth int
}

// placesOf tabulates a fragment. A kernel repeats a few fragments many times, so they are shared.
func (d *decoder) placesOf(f layout.Fragment, count, rowWidth int) places {
	key := placesKey{count: count, rowWidth: rowWidth}
	for i := range key.lanes {
		key.lanes[i] = f.At(1<<i, 0)
	}
	for i := range key.values {
		key.values[i] = f.At(0, 1<<i)
	}
	if d.places[key] == nil {
		d.places[key] = tabulate(count, func(lane, value int) int {
			at := f.At(lane, value)
			return at.Row*rowWidth + at.Col
		})
	}
	return d.places[key]
}

func tabulate(count int, index func(lane, value int) int) places {
	p := make(places, count)
	for value := range p {
		for lane := range warpSize {
			p[value][lane] = int32(index(lane, value))
		}
	}
	return p
}

// matrixRows is the 16-byte rows of an ldmatrix or stmatrix, one for each lane that gives an address.
type matrixRows [warpSize * chunkBytes]byte

func (m *matrixRows) row(lane int) []byte { return m[lane*chunkBytes:][:chunkBytes] }

// matrixMarks has a mark for each element of matrixRows.
type matrixMarks [warpSize * chunkBytes]mark

// take reads the marks of registers, whose elements have a size.
func (m *matrixMarks) take(w *warp, registers []operand, where places, size int) {
	for value := range where {
		for l, index := range &where[value] {
			m[index] = w.markOf(registers[value*size/4], l).field(value*size%4*8, 8*size)
		}
	}
}

// give is the inverse of take.
func (m *matrixMarks) give(w *warp, registers []operand, where places, size int) {
	for r, o := range registers {
		for l := range warpSize {
			var joined mark
			for i := range 4 / size {
				joined = joined.or(m[where[r*4/size+i][l]].shifted(8 * size * i))
			}
			w.setMark(o, l, joined)
		}
	}
}

func (d *decoder) loadMatrix(x *ptx.Ldmatrix) bool {
	a, to := d.address(x.A, x.Space), d.dests(x.D)
	fragment, size := layout.Matrix8x8(x.Trans), 2
	switch x.Shape {
	case ptx.ShapeM8n16:
		fragment, size = layout.Matrix8x16(), 1
	case ptx.ShapeM16n16:
		fragment, size = layout.Matrix16x16(), 1
	}
	perRegister, packedBits := 4/size, packedWidth(x.Packing)
	where := d.placesOf(fragment, perRegister*len(to), chunkBytes/size)
	d.addressLanes = mask(lowBits(8 * len(to)))
	return d.aligned(func(w *warp) {
		var rows matrixRows
		var marks *matrixMarks
		v := w.visit(0, false)
		for l := range 8 * len(to) {
			p := a.shared(w, l, chunkBytes, chunkBytes)
			v.moveTo(l)
			w.note(&v, &p)
			copy(rows.row(l), p.data)
			for i := 0; packedBits != 0 && i < chunkBytes; i++ {
				rows.row(l)[i] = byte(packedCode(p.data, i, packedBits))
			}
			if row := w.marked(l, p); !row.defined() {
				if marks == nil {
					marks = new(matrixMarks)
				}
				for i := range chunkBytes / size {
					marks[l*chunkBytes/size+i] = row.packedMark(w, l, i, cmp.Or(packedBits, 8*size))
				}
			}
		}
		if marks != nil {
			marks.give(w, to, where, size)
		}
		for r, o := range to {
			register := w.reg(o)
			*register = values{}
			for i := range perRegister {
				for l, index := range &where[r*perRegister+i] {
					register[l] |= getBytes(rows[int(index)*size:][:size]) << (8 * size * i)
				}
			}
		}
		w.startLoad(v.time, to)
		w.synchronise(allLanes)
	})
}

// packedWidth returns the bits of each of the 16 elements at the start of a padded chunk, or 0 if there is no packing.
func packedWidth(p ptx.Packing) int {
	switch p {
	case ptx.PackingB4x16P64:
		return 4
	case ptx.PackingB6x16P32:
		return 6
	}
	return 0
}

func (d *decoder) storeMatrix(x *ptx.Stmatrix) bool {
	a, from := d.address(x.A, x.Space), d.sources(x.B, ptx.B32)
	fragment, size := layout.Matrix8x8(x.Trans), 2
	if x.Shape == ptx.ShapeM16n8 {
		fragment, size = layout.Matrix16x8(), 1
	}
	perRegister := 4 / size
	where := d.placesOf(fragment, perRegister*len(from), chunkBytes/size)
	d.conveys(from)
	d.addressLanes = mask(lowBits(8 * len(from)))
	return d.aligned(func(w *warp) {
		var marks *matrixMarks
		if w.spoiled(from...) != 0 {
			marks = new(matrixMarks)
			marks.take(w, from, where, size)
		}
		var rows matrixRows
		for value := range where {
			register := w.reg(from[value/perRegister])
			for l, index := range &where[value] {
				putBytes(rows[int(index)*size:][:size], register[l]>>(value%perRegister*8*size))
			}
		}
		v := w.visit(0, true)
		for l := range 8 * len(from) {
			p := a.shared(w, l, chunkBytes, chunkBytes)
			v.moveTo(l)
			v.repeats = string(p.data) == string(rows.row(l))
			w.note(&v, &p)
			copy(p.data, rows.row(l))
			row := w.marked(l, p)
			row.define()
			for i := 0; marks != nil && i < chunkBytes/size; i++ {
				row.part(i*size, size).write(w, l, marks[l*chunkBytes/size+i])
			}
		}
		w.synchronise(allLanes)
		w.cluster.progress++
	})
}
