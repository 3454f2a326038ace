package sim

import (
	"encoding/binary"
	"slices"

	"github.com/gpuisa/gpuisa/layout"
)

// memoryMarks are the marks of shared, local or tensor memory.
type memoryMarks struct {
	bits []byte // those of each byte that are undefined
	// origins has one for each word to which an undefined value was stored. It grows with the first such store.
	origins []origin
	source  source
}

const originBytes = 4

// reset makes the marks those of some bytes that nothing has written.
func (m *memoryMarks) reset(size int, s source) {
	m.bits, m.origins, m.source = m.bits[:0], m.origins[:0], s
	m.grow(size)
}

func (m *memoryMarks) grow(size int) {
	had := len(m.bits)
	m.bits = slices.Grow(m.bits, size-had)[:size]
	m.forget(had, size-had)
}

// forget makes a range unwritten.
func (m *memoryMarks) forget(offset, size int) {
	fillWithPoison(m.bits[offset:][:size])
	if first := offset / originBytes; first < len(m.origins) {
		clear(m.origins[first:min((offset+size+originBytes-1)/originBytes, len(m.origins))])
	}
}

//go:norace
func (m *memoryMarks) defined(offset, size int) bool {
	var undefined uint64
	bits := m.bits[offset:][:size]
	for ; len(bits) >= 16; bits = bits[16:] {
		undefined |= binary.LittleEndian.Uint64(bits) | binary.LittleEndian.Uint64(bits[8:])
	}
	for ; len(bits) >= 4; bits = bits[4:] {
		undefined |= uint64(binary.LittleEndian.Uint32(bits))
	}
	for _, b := range bits {
		undefined |= uint64(b)
	}
	return undefined == 0
}

// at returns the mark of 1, 2, 4 or 8 bytes. If nothing wrote them, their origin is this read.
func (m *memoryMarks) at(offset, size int, read origin) mark {
	bits := getBytes(m.bits[offset:][:size])
	if bits == 0 {
		return mark{}
	}
	for m.bits[offset] == 0 {
		offset++
	}
	if word := offset / originBytes; word < len(m.origins) && m.origins[word].source != 0 {
		return mark{bits, m.origins[word]}
	}
	read.place = uint64(offset)
	return mark{bits, read}
}

func (m *memoryMarks) set(offset, size int, to mark) {
	if putBytes(m.bits[offset:][:size], to.bits); to.bits&lowBits(8*size) == 0 {
		return
	}
	last := (offset + size - 1) / originBytes
	if last >= len(m.origins) {
		m.origins = append(m.origins, make([]origin, last+1-len(m.origins))...)
	}
	for word := offset / originBytes; word <= last; word++ {
		m.origins[word] = to.from
	}
}

// A marked is a range of memory, as its marks are found. With neither marks nor an allocation it is constants or parameters.
// A fifth field would keep it out of the processor's registers.
type marked struct {
	marks        *memoryMarks
	allocation   *allocation
	offset, size int
}

// marked returns the marks of a location that a lane has found.
func (w *warp) marked(lane int, p location) marked {
	switch {
	case p.block != nil:
		return p.block.marked(uint32(p.address-sharedStart), len(p.data))
	case p.global():
		a := w.launch.regions[p.address>>regionShift]
		return marked{nil, a, int(p.address - a.address), len(p.data)}
	case p.address>>regionShift == localWindow>>regionShift:
		return marked{&w.stackOf(lane).marks, nil, int(p.address - localWindow), len(p.data)}
	}
	return marked{size: len(p.data)}
}

func (b *block) marked(offset uint32, size int) marked {
	return marked{&b.marks, nil, int(offset), size}
}

// marked returns the marks of some cells of one lane.
func (t *tensorMemory) marked(lane, column, cells int) marked {
	return marked{&t.marks, nil, (lane*layout.TensorColumns + column) * cellBytes, cells * cellBytes}
}

func cellAt(offset int) (lane, column int) {
	return offset / cellBytes / layout.TensorColumns, offset / cellBytes % layout.TensorColumns
}

// forgetColumns makes some columns unwritten, as they are when they are allocated.
func (t *tensorMemory) forgetColumns(first, count int) {
	if t.marks.bits == nil {
		t.marks = memoryMarks{bits: make([]byte, layout.TensorLanes*layout.TensorColumns*cellBytes), source: fromTensor}
	}
	for lane := range layout.TensorLanes {
		r := t.marked(lane, first, count)
		t.marks.forget(r.offset, r.size)
	}
}

func (r marked) part(offset, size int) marked {
	r.offset, r.size = r.offset+offset, size
	return r
}

func (r marked) defined() bool {
	if r.marks != nil {
		return r.marks.defined(r.offset, r.size)
	}
	return r.allocation == nil || r.allocation.written.has(r.offset, r.size)
}

func (r marked) define() {
	if r.marks != nil {
		clear(r.marks.bits[r.offset:][:r.size])
	} else if r.allocation != nil {
		r.allocation.written.add(r.offset, r.size)
	}
}

// read returns the mark of a range of 1, 2, 4 or 8 bytes.
func (r marked) read(w *warp, lane int) (m mark) {
	if r.marks != nil {
		return r.marks.at(r.offset, r.size, w.origin(lane, r.marks.source, 0))
	}
	for i := 0; !r.defined() && i < r.size; i++ {
		if !r.part(i, 1).defined() {
			m = m.or(mark{0xff << (8 * i), w.origin(lane, fromGlobal, uint64(r.offset+i))})
		}
	}
	return m
}

// write is the inverse of read. Global memory takes only defined values.
func (r marked) write(w *warp, lane int, m mark) {
	if r.marks != nil {
		r.marks.set(r.offset, r.size, m)
		return
	}
	w.useUndefined(lane, m.only(lowBits(8*r.size)), reachesGlobal)
	r.define()
}

// copyMarks gives a range the marks of another, which is at least as long.
//
// Asynchronous work moves its marks when it is issued. Whoever could see the difference is reported for a missing wait.
func (w *warp) copyMarks(lane int, to, from marked) {
	if from.part(0, to.size).defined() {
		to.define()
		return
	}
	step := 1 << (2 * flag((to.offset|from.offset|to.size)%originBytes == 0))
	for i := 0; i < to.size; i += step {
		to.part(i, step).write(w, lane, from.part(i, step).read(w, lane))
	}
}

// reduceMarks is copyMarks for a reduction of elements of some size, each of which depends on all of both sides.
func (w *warp) reduceMarks(lane int, to, from marked, size int) {
	if to.defined() && from.part(0, to.size).defined() {
		return
	}
	for i := 0; i+size <= to.size; i += size {
		element := to.part(i, size)
		element.write(w, lane, from.part(i, size).read(w, lane).or(element.read(w, lane)).spread(lowBits(64)))
	}
}

// moveMarks is copyMarks if size is 0, and otherwise reduceMarks.
func (w *warp) moveMarks(lane int, to, from marked, size int) {
	if size == 0 {
		w.copyMarks(lane, to, from)
	} else {
		w.reduceMarks(lane, to, from, size)
	}
}
