package sim

import (
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file moves marks between registers and memory, beside the instructions that move the values.

// markedAll returns the marks of all the memory that a reach's offsets count from.
func (r *reach) markedAll(w *warp) marked {
	switch {
	case r.block != nil:
		return r.block.marked(0, len(r.memory))
	case r.global():
		return marked{nil, w.launch.regions[r.address>>regionShift], 0, len(r.memory)}
	}
	return w.marked(r.lanes.first(), r.location)
}

// eachRun visits the ranges that the lanes access, joining those of neighbouring lanes, until visit returns false.
func (r *reach) eachRun(visit func(offset, size int) bool) bool {
	size := uint64(len(r.data))
	from := r.at[r.lanes.first()]
	to := from
	for l := range r.lanes.lanes() {
		at := r.at[l]
		if at < from || at > to {
			if !visit(int(from), int(to-from)) {
				return false
			}
			from, to = at, at
		}
		to = max(to, at+size)
	}
	return visit(int(from), int(to-from))
}

// known reports whether a memory is one of which every byte is defined, and stays so.
func (r marked) known() bool {
	return r.marks == nil && (r.allocation == nil || r.allocation.written.all.Load())
}

// loadMarks marks the registers that a load has filled, with elements of a size whose sign is extended by some bits.
func (r *reach) loadMarks(w *warp, to []operand, size int, extend uint) {
	all := r.markedAll(w)
	if all.known() || r.eachRun(func(offset, size int) bool { return all.part(offset, size).defined() }) {
		return
	}
	for l := range r.lanes.lanes() {
		for i, o := range to {
			m := all.part(int(r.at[l])+i*size, size).read(w, l)
			m.bits = uint64(int64(m.bits) << extend >> extend)
			w.setMark(o, l, m)
		}
	}
}

// storeMarks marks the memory that a store has written, but for the bytes that skipped has a bit for.
func (r *reach) storeMarks(w *warp, from []operand, size int, skipped uint32) {
	all := r.markedAll(w)
	if w.spoiled(from...)&r.lanes == 0 && skipped == 0 {
		if !all.known() {
			r.eachRun(func(offset, size int) bool {
				all.part(offset, size).define()
				return true
			})
		}
		return
	}
	for l := range r.lanes.lanes() {
		for i, o := range from {
			if skipped>>(i*size)&1 == 0 {
				all.part(int(r.at[l])+i*size, size).write(w, l, w.markOf(o, l))
			}
		}
	}
}

// writeMarks marks a range with the elements of some registers, as a store does if the operation is 0, and otherwise as a reduction does.
func (w *warp) writeMarks(lane int, p location, from []operand, op ptx.Op) {
	if op == 0 && w.spoiled(from...) == 0 {
		w.marked(lane, p).define()
		return
	}
	size := len(p.data) / len(from)
	for i, o := range from {
		element, m := w.marked(lane, p).part(i*size, size), w.markOf(o, lane).only(lowBits(8*size))
		if op != 0 {
			m = m.or(element.read(w, lane)).spread(lowBits(64))
		}
		element.write(w, lane, m)
	}
}

// An update is an atom or a red, as far as its marks go.
type update struct {
	op       ptx.Op
	elements int // in each of b
	b, c, to []operand
}

// mark follows one lane's update of a location. It comes before the data changes.
func (u *update) mark(w *warp, lane int, p location) {
	memory := w.marked(lane, p)
	if (w.spoiled(u.b...)|w.spoiled(u.c...))>>lane&1 == 0 && memory.defined() {
		w.define(1<<lane, u.to...)
		return
	}
	size := len(p.data) / len(u.b)
	keep := lowBits(8 * size)
	var old [8]mark
	var compared mark
	matches := true
	for i, o := range u.b {
		old[i] = memory.part(i*size, size).read(w, lane)
		compared = compared.or(old[i]).or(w.markOf(o, lane).only(keep))
		matches = matches && getBytes(p.data[i*size:][:size]) == w.reg(o)[lane]&keep
	}
	for i, o := range u.b {
		b, was, given := w.markOf(o, lane).only(keep), getBytes(p.data[i*size:][:size]), w.reg(o)[lane]
		next := old[i].or(b)
		switch u.op {
		case ptx.OpExch:
			next = b
		case ptx.OpCAS:
			if next = compared.spread(keep); matches {
				next = next.or(w.markOf(u.c[i], lane))
			}
		case ptx.OpAnd:
			next = next.only((was | old[i].bits) & (given | b.bits))
		case ptx.OpOr:
			next = next.only((^was | old[i].bits) & (^given | b.bits))
		case ptx.OpXor:
		default:
			whole, width := next, 8*size/u.elements
			for at := 0; at < 8*size; at += width {
				next = next.or(whole.field(at, width).spread(lowBits(width) << at))
			}
		}
		memory.part(i*size, size).write(w, lane, next)
	}
	for i, o := range u.to {
		w.setMark(o, lane, old[i])
	}
}

// fillMarks marks a range of shared memory as a copy of its start from global memory, and the rest as the zeros that it is filled with.
func (w *warp) fillMarks(lane int, to, from *location) {
	target := to.block.marked(uint32(to.address-sharedStart), len(to.data))
	if target.define(); from.global() && !w.launch.regions[from.address>>regionShift].written.all.Load() {
		w.copyMarks(lane, target.part(0, len(from.data)), w.marked(lane, *from))
	}
}

// reducedBytes returns the size that moveMarks takes for an operation, which is 0 for a copy.
func reducedBytes(op ptx.Op, t ptx.Type) int { return int(flag(op != 0)) * t.Bits() / 8 }

// storeChosenMarks is moveMarks for a bulk store, which writes those bytes of each chunk that chosen has a bit for.
func (w *warp) storeChosenMarks(lane int, to, from location, chosen uint16, reduced int) {
	target, source := w.marked(lane, to), w.marked(lane, from)
	if ^chosen == 0 {
		w.moveMarks(lane, target, source, reduced)
		return
	}
	for i := range target.size {
		if chosen>>(i%chunkBytes)&1 != 0 {
			w.copyMarks(lane, target.part(i, 1), source.part(i, 1))
		}
	}
}

// eachMarked visits the marks of each chunk of a box's image, and of the part of the tensor that it holds, which may be empty.
func (b *box) eachMarked(image location, visit func(chunk, inside marked)) {
	a := b.Buffer.Memory.(mapped).of
	next, last, start := 0, -1, 0
	b.chunks(func(offset uint32, row, at int) {
		if row != last && len(b.rows[row]) > 0 {
			start, next, last = int(b.spans[next].from-a.address), next+1, row
		}
		visit(image.block.marked(offset, b.perChunk), marked{nil, a, start + at - b.skip, len(b.inside(row, at))})
	})
}

// written reports whether all that the box holds of its tensor is defined.
func (b *box) written() bool {
	a := b.Buffer.Memory.(mapped).of
	return a.written.all.Load() || !slices.ContainsFunc(b.spans, func(s span) bool { return !a.written.has(int(s.from-a.address), int(s.to-s.from)) })
}

// loadMarks marks the image of a TMA load. The padding of packed elements is left as it was.
func (b *box) loadMarks(w *warp, lane int, image location) {
	size := len(b.image.offsets) * b.perChunk
	if int(b.image.high-b.image.low)+chunkBytes == size && b.written() {
		image.block.marked(b.image.low, size).define()
		return
	}
	b.eachMarked(image, func(chunk, inside marked) {
		if chunk.define(); !inside.known() {
			w.copyMarks(lane, chunk.part(0, inside.size), inside)
		}
	})
}

// storeMarks follows a TMA store. What lies outside the tensor is dropped, and so may be undefined.
func (b *box) storeMarks(w *warp, lane int, image location, reduced int) {
	b.eachMarked(image, func(chunk, inside marked) {
		switch {
		case inside.size == 0 || inside.known() && chunk.defined():
		case b.Padded:
			for i := range chunkBytes {
				inside.part(i*3/4, 1).write(w, lane, chunk.part(i, 1).read(w, lane).only(63))
			}
		default:
			w.moveMarks(lane, inside, chunk, reduced)
		}
	})
}

// packedMark returns the mark of an element of a chunk, whose elements are packed from the lowest bit up.
func (r marked) packedMark(w *warp, lane, index, bits int) mark {
	at := index * bits
	return r.part(at/8, (at%8+bits+7)/8).read(w, lane).field(at%8, bits)
}
