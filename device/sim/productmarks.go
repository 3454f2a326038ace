package sim

import (
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

// productMarks are the marks of a product's elements, laid out as its values are. An undefined
// element of A spoils only its row of D, and one of B its column.
type productMarks struct {
	any      bool // all else is stale until it is set
	elements [3][]mark
	rows     [2][]mark // of A and B: what spoils every sum that the row is in
}

// The matrices of a product.
const (
	sideA = iota
	sideB
	sideD
)

// spoil returns the marks for writing. They are made only when an element needs one.
func (p *product) spoil() *productMarks {
	m := &p.marks
	if !m.any {
		m.any, m.rows = true, [2][]mark{resized(m.rows[sideA], p.m), resized(m.rows[sideB], p.n)}
		for i, values := range [...][]float64{p.a, p.b, p.d} {
			m.elements[i] = resized(m.elements[i], len(values))
			clear(m.elements[i])
		}
		clear(m.rows[sideA])
		clear(m.rows[sideB])
	}
	return m
}

// markScales notes the mark of the scale factors of a row, which lie in its low bytes.
func (p *product) markScales(side, row int, m mark, count int) {
	if m = m.only(lowBits(8 * count)); m.bits != 0 {
		p.spoil().rows[side][row] = m
	}
}

// used returns the bits of an element's container that hold it.
func (n *number) used(contained bool) uint64 {
	if contained && n.float == minifloat.E2M1 {
		return lowBits(n.bits) << 2
	}
	return lowBits(n.bits)
}

// markFragment reads the marks of a fragment whose elements start at an index of a side.
func (p *product) markFragment(side, start int, f *fragment, w *warp) {
	if w.spoiled(f.registers...) == 0 {
		return
	}
	marks, width, per := p.spoil().elements[side][start:], f.width(), f.perRegister()
	for value := range f.where {
		for l, index := range &f.where[value] {
			marks[index] = marks[index].or(w.markOf(f.registers[value/per], l).field(value%per*width, width).only(f.number.used(f.contained)))
		}
	}
}

// markShared is markFragment for a matrix in shared memory.
func (p *product) markShared(side, start int, m *sharedMatrix, w *warp, lane int) {
	if m.defined(&m.block.marks) {
		return
	}
	step := 1
	if m.major == layout.MNMajor {
		step = m.k
	}
	m.chunks(func(offset uint32, row, k int) {
		chunk := m.block.marked(offset, m.perChunk*m.number.bits/8)
		if chunk.marks.defined(chunk.offset, chunk.size) {
			return
		}
		marks := p.spoil().elements[side][start:]
		for i := range m.perChunk {
			marks[row*m.k+k+i*step] = chunk.packedMark(w, lane, i, m.number.bits)
		}
	})
}

// alwaysFinite reports whether every code of a format is a number, so that zero times any of them is zero.
func (n *number) alwaysFinite() bool {
	return n.float == 0 && n.bits < 64 || n.float != 0 && n.bits < 8
}

// markSums passes the marks of A and B on to D. If a side cancels, a defined zero on the other side cancels its undefined elements.
func (p *product) markSums(cancels [2]bool) {
	m := &p.marks
	if !m.any {
		return
	}
	var spoiled [2][]bool
	for side, rows := range m.rows {
		_, width := p.side(side)
		spoiled[side] = make([]bool, len(rows))
		for i, element := range m.elements[side] {
			switch {
			case element.bits == 0:
			case cancels[side] || side == sideB && len(p.picks) > 0:
				spoiled[side][i/width] = true
			default:
				rows[i/width] = rows[i/width].or(element)
			}
		}
	}
	for i, sum := range m.elements[sideD] {
		row, col := i/p.n, i%p.n
		sum = sum.or(m.rows[sideA][row]).or(m.rows[sideB][col])
		for x := 0; sum.bits == 0 && (spoiled[sideA][row] || spoiled[sideB][col]) && x < p.k; x++ {
			left, right := row*p.k+x, col*p.depth+x
			if len(p.picks) > 0 {
				right = col*p.depth + int(p.picks[left])
			}
			a, b := m.elements[sideA][left], m.elements[sideB][right]
			if cancelled := cancels[sideA] && b.bits == 0 && p.b[right] == 0 || cancels[sideB] && a.bits == 0 && p.a[left] == 0; !cancelled {
				sum = a.or(b)
			}
		}
		m.elements[sideD][i] = sum.spread(lowBits(64))
	}
}

// markResult gives a fragment the marks of D, from an index on.
func (p *product) markResult(start int, f *fragment, w *warp) {
	if !p.marks.any {
		w.define(allLanes, f.registers...)
		return
	}
	marks, width, per := p.marks.elements[sideD][start:], f.width(), f.perRegister()
	for r, o := range f.registers {
		for l := range warpSize {
			var joined mark
			for i := range per {
				joined = joined.or(marks[f.where[r*per+i][l]].only(lowBits(width)).shifted(i * width))
			}
			w.setMark(o, l, joined)
		}
	}
}

// followWarp moves the marks of an mma. A product that is not a sum of products, such as one with xor, cancels nothing.
func (p *product) followWarp(w *warp, a, b, c, sum *fragment, multiplies bool) {
	p.markFragment(sideA, 0, a, w)
	p.markFragment(sideB, 0, b, w)
	p.markFragment(sideD, 0, c, w)
	p.markSums([2]bool{multiplies && a.number.alwaysFinite(), multiplies && b.number.alwaysFinite()})
	p.markResult(0, sum, w)
}

// An issuer is the thread and the op that issued some work.
type issuer struct {
	w    *warp
	lane int
	pc   int32
}

// act runs a function as if the thread were still at the op, which is where reads and reports then are.
func (i issuer) act(f func()) {
	at := i.w.at
	i.w.at = i.pc
	f()
	i.w.at = at
}

// follow moves the marks of a wgmma.
func (p *groupProduct) follow(work *product) {
	for i, w := range p.warps {
		issuer{w, 0, p.pc}.act(func() {
			if i == 0 {
				work.markShared(sideB, 0, &p.b, w, 0)
			}
			if i == 0 && p.a.block != nil {
				work.markShared(sideA, 0, &p.a, w, 0)
			}
			work.markFragment(sideA, i*rowsPerWarp*p.k, &p.registers, w)
			if p.accumulates[i] {
				work.markFragment(sideD, i*rowsPerWarp*p.n, &p.sum, w)
			}
		})
	}
	work.markSums([2]bool{p.aMatrix.number.alwaysFinite(), p.bMatrix.number.alwaysFinite()})
	for i, w := range p.warps {
		work.markResult(i*rowsPerWarp*p.n, &p.sum, w)
	}
}

// follow moves the marks of a run of a tcgen05.mma. Those of the scale factors and the metadata have been read with their values.
func (p *coreRun) follow(work *product) {
	w, a, b := p.by.w, numberOf(p.A), numberOf(p.B)
	sums := func(row int) marked { return p.block.tensor.marked(p.dCell.lane+p.laneOf(row), p.dCell.column, work.n) }
	if p.a.block != nil {
		work.markShared(sideA, 0, &p.a, w, p.by.lane)
	} else {
		p.markTensorA(work, &a)
	}
	for i := range p.pieces {
		work.markShared(sideB, i*p.pieces[i].rows*work.depth, &p.pieces[i], w, p.by.lane)
	}
	for col := 0; work.marks.any && col < work.n; col++ {
		if p.zeroes(col) {
			clear(work.marks.elements[sideB][col*work.depth:][:work.depth])
		}
	}
	for row := range work.m {
		if old := sums(row); p.keep != 0 && !old.defined() {
			for i := range work.n {
				work.spoil().elements[sideD][row*work.n+i] = old.part(i*cellBytes, cellBytes).read(w, p.by.lane).only(lowBits(p.D.Bits()))
			}
		}
	}
	work.markSums([2]bool{a.alwaysFinite(), b.alwaysFinite()})
	for row := range work.m {
		if !p.writes(row) {
			continue
		}
		sums(row).define()
		for i := 0; work.marks.any && i < work.n; i++ {
			sums(row).part(i*cellBytes, cellBytes).write(w, p.by.lane, work.marks.elements[sideD][row*work.n+i])
		}
	}
}

func (p *coreRun) markTensorA(work *product, format *number) {
	width := 8 * cellBytes * p.aCell.columns / work.k
	for row := range p.rows {
		cells := p.block.tensor.marked(p.aCell.lane+p.laneOf(row), p.aCell.column, p.aCell.columns)
		if cells.defined() {
			continue
		}
		for i := range work.k {
			work.spoil().elements[sideA][row*work.k+i] = cells.packedMark(p.by.w, p.by.lane, i, width).only(format.used(width == 8))
		}
	}
}

// unpackMarks is unpackChunk for marks.
func (i issuer) unpackMarks(cells, chunk marked, packedBits int) {
	i.act(func() {
		if packedBits == 0 {
			i.w.copyMarks(i.lane, cells, chunk)
			return
		}
		for at := range chunkBytes {
			cells.part(at, 1).write(i.w, i.lane, chunk.packedMark(i.w, i.lane, at, packedBits).shifted(6-packedBits))
		}
	})
}

// definedWindows is the quick way of a tcgen05.ld or st, for when no value is undefined. It reports whether that was so.
func (w *warp) definedWindows(registers []operand, stores bool, windows ...window) bool {
	if stores && w.spoiled(registers...) != 0 {
		return false
	}
	for _, r := range windows {
		for lane := r.lane; lane < r.lane+r.lanes; lane++ {
			if cells := w.block.tensor.marked(lane, r.column, r.columns); stores {
				cells.define()
			} else if !cells.defined() {
				return false
			}
		}
	}
	return true
}

// moveCellMarks moves the mark of one lane's register to or from a cell, or two that each hold half of it.
func (w *warp) moveCellMarks(o operand, lane int, cells marked, stores bool) {
	var m mark
	count := cells.size / cellBytes
	for i := range count {
		if cell, width := cells.part(i*cellBytes, cellBytes), 32/count; stores {
			cell.write(w, lane, w.markOf(o, lane).field(i*width, width))
		} else {
			m = m.or(cell.read(w, lane).field(0, width).shifted(i * width))
		}
	}
	if !stores {
		w.setMark(o, lane, m)
	}
}

// moveElementMark moves the mark of one element of a wmma fragment, which lies at a bit of some bytes and at one of a register.
func (w *warp) moveElementMark(o operand, lane int, bytes marked, bit, shift, width int, stores bool) {
	if stores {
		bytes.write(w, lane, w.markOf(o, lane).field(shift, width))
	} else if !bytes.defined() {
		w.setMark(o, lane, w.markOf(o, lane).or(bytes.read(w, lane).field(bit, width).shifted(shift)))
	}
}
