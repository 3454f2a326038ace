package sim

import (
	"encoding/binary"
	"slices"

	"github.com/gpuisa/gpuisa/layout"
)

// A chunkList is where the chunks of a matrix or a box lie. Kernels use a few again and again, so a cluster keeps them.
type chunkList struct {
	offsets   []uint32 // in block.shared
	low, high uint32   // the least and the greatest
}

// keptValues bounds each of the maps in which a cluster keeps what it has worked out.
const keptValues = 1024

// keep adds a value to such a map, and returns it.
func keep[K comparable, V any](kept *map[K]V, key K, value V) V {
	if *kept == nil || len(*kept) == keptValues {
		*kept = map[K]V{}
	}
	(*kept)[key] = value
	return value
}

func newChunkList(count int, address func(i int) uint32) *chunkList {
	l := &chunkList{offsets: make([]uint32, count)}
	for i := range l.offsets {
		l.offsets[i] = address(i) - sharedStart
	}
	if count > 0 {
		l.low, l.high = slices.Min(l.offsets), slices.Max(l.offsets)
	}
	return l
}

// outside returns the index of the first chunk that a block does not have, or -1.
func (l *chunkList) outside(b *block) int {
	if b.holds(sharedStart+l.high, chunkBytes) && l.high < 1<<rankShift {
		return -1
	}
	return slices.IndexFunc(l.offsets, func(offset uint32) bool { return !b.holds(sharedStart+offset, chunkBytes) })
}

// confine checks that the chunks lie in the variable that the first one does, whose address has a lineage.
func (l *chunkList) confine(w *warp, lane int, from node) {
	spanOf := func(low, high uint32) span {
		return span{sharedWindow + sharedStart + uint64(low), sharedWindow + sharedStart + uint64(high) + chunkBytes}
	}
	if len(l.offsets) == 0 {
		return
	}
	within := w.confine(lane, from, spanOf(l.offsets[0], l.offsets[0]))
	for i := 0; !within.holds(spanOf(l.low, l.high)); i++ {
		if chunk := spanOf(l.offsets[i], l.offsets[i]); !within.holds(chunk) {
			within = w.overrun(lane, chunk, w.launch.variableAt(within.from))
		}
	}
}

// defined reports whether every byte of the chunks holds a value.
//
//go:norace
func (l *chunkList) defined(m *memoryMarks) bool {
	var undefined uint64
	for _, offset := range l.offsets {
		chunk := (*[chunkBytes]byte)(m.bits[offset:])
		undefined |= binary.LittleEndian.Uint64(chunk[:]) | binary.LittleEndian.Uint64(chunk[8:])
	}
	return undefined == 0
}

// A sharedMatrix is an operand of wgmma or tcgen05 in shared memory: rows of M or N, each of k elements.
type sharedMatrix struct {
	matrixPlace
	*chunkList
	block   *block
	number  number
	negated bool
}

// A matrixPlace is all that decides where a matrix's chunks lie.
type matrixPlace struct {
	layout.SharedDescriptor
	major    layout.Major
	rows, k  int
	first    int // the row of the descriptor's matrix at which this one starts
	perChunk int // elements; the rest of a chunk is padding
}

// chunksBefore returns the number of chunks in the rows before one. They come first in the list.
func (m *matrixPlace) chunksBefore(row int) int {
	if m.major == layout.KMajor {
		return row * (m.k / m.perChunk)
	}
	return row / m.perChunk * m.k
}

// element returns the place of the first element of a chunk.
func (m *matrixPlace) element(chunk int) (row, k int) {
	if m.major == layout.KMajor {
		return chunk / (m.k / m.perChunk), chunk % (m.k / m.perChunk) * m.perChunk
	}
	return chunk / m.k * m.perChunk, chunk % m.k
}

// locate lists the matrix's chunks.
func (m *sharedMatrix) locate(c *cluster) {
	if m.chunkList = c.matrices[m.matrixPlace]; m.chunkList != nil {
		return
	}
	m.chunkList = keep(&c.matrices, m.matrixPlace, newChunkList(m.chunksBefore(m.rows), func(i int) uint32 {
		line, along := m.element(i)
		if line += m.first; m.major == layout.MNMajor {
			line, along = along, line
		}
		return m.Address(m.major, uint32(line), uint32(along/m.perChunk*chunkBytes))
	}))
}

// chunks calls visit with the offset of each chunk, and the place of its first element.
func (m *sharedMatrix) chunks(visit func(offset uint32, row, k int)) {
	rowStep, kStep := 1, m.perChunk
	if m.major == layout.MNMajor {
		rowStep, kStep = kStep, rowStep
	}
	row, k := 0, 0
	for _, offset := range m.offsets {
		visit(offset, row, k)
		if k += kStep; k+kStep > m.k {
			row, k = row+rowStep, 0
		}
	}
}

// check reports a matrix that does not lie in one variable of its block.
func (m *sharedMatrix) check(w *warp, lane int, name string) {
	if i := m.outside(m.block); i >= 0 {
		row, k := m.element(i)
		w.fail(lane, InvalidDescriptor, "it puts element (%d, %d) of %s at %#x; %s", row, k, name, sharedStart+m.offsets[i], m.block.extent())
	}
	m.confine(w, lane, numberNode)
}

// claim checks that a range of rows may be read, and records the read.
func (m *sharedMatrix) claim(v *visit, from, to int) {
	v.touchChunks(&m.block.shadow, m.offsets[m.chunksBefore(from):m.chunksBefore(to)])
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
	m.chunks(func(offset uint32, row, k int) {
		chunk := m.block.shared[offset:][:chunkBytes]
		for i := range m.perChunk {
			into[row*m.k+k+i*step] = sign * m.number.value(packedCode(chunk, i, m.number.bits))
		}
	})
}
