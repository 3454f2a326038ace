package sim

import (
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A tensorPipe holds a cluster's tcgen05.mma, cp and commit. They complete in the order of their issue.
type tensorPipe struct {
	pending   []func()
	completed int
}

// add queues work, and returns its number.
func (p *tensorPipe) add(work func()) (number int) {
	p.pending = append(p.pending, work)
	number = p.completed + len(p.pending)
	p.complete(number - queueDepth)
	return number
}

// complete does the work up to a number.
func (p *tensorPipe) complete(through int) {
	for p.completed < through {
		work := p.pending[0]
		p.pending = p.pending[1:]
		p.completed++
		work()
	}
}

// coreVisit starts the accesses of a thread's next instruction for the tensor core.
func (w *warp) coreVisit(lane int) visit {
	q := w.coreQueue(lane)
	if q.issued++; q.agent == 0 {
		q.agent = w.cluster.newAgents(1 + issuedAgent)
	}
	v := w.asyncVisit(lane, false, byTensorCore, q.agent, q.issued)
	v.follows = q.agent
	return v
}

func (d *decoder) tensorCore(x ptx.Instruction) bool {
	if x := asCoreProduct(x); x != nil {
		return d.coreProduct(x)
	}
	switch x := x.(type) {
	case *ptx.Tcgen05Shift:
		return d.shiftTensor(x)
	case *ptx.Tcgen05Cp:
		return d.copyToTensor(x)
	case *ptx.Tcgen05Commit:
		return d.commitCore(x)
	}
	return false
}

func (d *decoder) commitCore(x *ptx.Tcgen05Commit) bool {
	a, ranks := d.address(x.Mbar, x.Space), d.source(x.CtaMask, ptx.B16)
	return d.eachLane(func(w *warp, l int) {
		place, q, done := a.mbarrierPlace(w, l), *w.coreQueue(l), new(tally)
		w.release(1<<l, done)
		done.raise(q.agent, q.issued)
		for _, b := range w.receivers(l, place.block, x.Multicast, ranks) {
			m := w.mbarrierAt(l, place.within(b))
			number := w.cluster.pipe.add(func() {
				m.arrivals.join(&done.clock)
				m.signal(w, l, 1, 0)
			})
			m.expect(func() { w.cluster.pipe.complete(number) })
		}
	})
}

// copyShape returns the rows and the chunks in each that tcgen05.cp reads, and which row each lane gets.
func copyShape(x *ptx.Tcgen05Cp) (rows, chunks int, rowOf func(lane int) int) {
	switch {
	case x.Shape == ptx.TmemShape128x256b:
		return 128, 2, func(lane int) int { return lane }
	case x.Shape == ptx.TmemShape128x128b:
		return 128, 1, func(lane int) int { return lane }
	case x.Warps == ptx.Warps02And13:
		return 64, 1, func(lane int) int { return lane % 64 }
	case x.Warps == ptx.Warps01And23:
		return 64, 1, func(lane int) int { return lane/64*32 + lane%32 }
	case x.Warps == ptx.WarpsAll:
		return 32, 1, func(lane int) int { return lane % 32 }
	}
	return 4, 2, func(lane int) int { return lane / 32 } // to one lane of each quarter
}

func (d *decoder) copyToTensor(x *ptx.Tcgen05Cp) bool {
	rows, chunks, rowOf := copyShape(x)
	step := 1
	if x.Shape == ptx.TmemShape4x256b {
		step = warpSize
	}
	to, descriptor, packedBits := d.address(x.Dst, 0), d.source(x.SrcDesc, ptx.U64), packedWidth(x.Packing)
	return d.eachLane(func(w *warp, l int) {
		first, column := tensorCell(to.in(w, l))
		v, by := w.coreVisit(l), issuer{w, l, w.at}
		for _, b := range w.group(l, x.CTAGroup) {
			m := w.describe(l, sharedMatrix{matrixPlace: matrixPlace{rows: rows, k: chunks, perChunk: 1}}, "the source", w.reg(descriptor)[l], layout.DecodeTcgen05)
			m.block, v.writes = b, false
			m.check(w, l, "the source")
			m.claim(&v, 0, rows)
			v.writes = true
			if r := (window{first, layout.TensorLanes, column, chunks * chunkBytes / cellBytes}); step == 1 {
				b.claimTensor(&v, "the destination", r)
			} else {
				for quarter := range warpgroupWarps {
					b.claimTensor(&v, "the destination", window{first + quarter*step, 1, r.column, r.columns})
				}
			}
			w.cluster.pipe.add(func() {
				for lane := first; lane < layout.TensorLanes; lane += step {
					for chunk, offset := range m.offsets[rowOf(lane)*chunks:][:chunks] {
						unpackChunk(b.tensor.cells[lane][column+4*chunk:][:4], b.shared[offset:][:chunkBytes], packedBits)
						by.unpackMarks(b.tensor.marked(lane, column+4*chunk, 4), b.marked(offset, chunkBytes), packedBits)
					}
				}
			})
		}
	})
}

// unpackChunk copies a chunk to four cells, giving each packed element a byte as the tensor core wants it.
func unpackChunk(cells []uint32, chunk []byte, packedBits int) {
	for i := range cells {
		cells[i] = packedCode(chunk, i, 32)
		if packedBits != 0 {
			cells[i] = 0
			for j := range 4 {
				cells[i] |= packedCode(chunk, 4*i+j, packedBits) << (6 - packedBits) << (8 * j)
			}
		}
	}
}

// rowCells is the width of a row of A in tensor memory, and so of what a shift moves.
const rowCells = 8

func (d *decoder) shiftTensor(x *ptx.Tcgen05Shift) bool {
	at := d.address(x.A, 0)
	return d.eachLane(func(w *warp, l int) {
		lane, column := tensorCell(at.in(w, l))
		if lane%warpSize != 0 {
			w.fail(l, Misaligned, "it starts at lane %d of tensor memory; that must be a multiple of %d", lane, warpSize)
		}
		v := w.coreVisit(l)
		for _, b := range w.group(l, x.CTAGroup) {
			b.shiftRows(&v, column)
		}
	})
}

// shiftRows queues a shift, by which each lane but the last of each quarter takes the next one's row.
func (b *block) shiftRows(v *visit, column int) {
	by := issuer{v.by, int(v.lane), v.by.at}
	v.writes = true
	b.claimTensor(v, "the shift", window{0, layout.TensorLanes, column, rowCells})
	v.writes = false
	by.w.cluster.pipe.add(func() {
		for lane := range layout.TensorLanes {
			if t := b.tensor; lane%warpSize != warpSize-1 {
				copy(t.cells[lane][column:][:rowCells], t.cells[lane+1][column:])
				by.unpackMarks(t.marked(lane, column, rowCells), t.marked(lane+1, column, rowCells), 0)
			}
		}
	})
}
