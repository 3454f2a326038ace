package sim

import (
	"math"

	"github.com/gpuisa/gpuisa/dtype"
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
	q := &w.tensor.core[lane]
	if q.issued++; q.agent == 0 {
		q.agent = w.cluster.newAgents(1 + issuedAgent)
	}
	v := w.asyncVisit(lane, false, byTensorCore, q.agent, q.issued)
	v.follows = q.agent
	return v
}

func (d *decoder) tensorCore(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Tcgen05Mma:
		return d.coreProduct(x)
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
		place, q, done := a.mbarrierPlace(w, l), w.tensor.core[l], new(tally)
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
	return 0, 0, nil
}

func (d *decoder) copyToTensor(x *ptx.Tcgen05Cp) bool {
	rows, chunks, rowOf := copyShape(x)
	if rows == 0 {
		return d.refuse("")
	}
	to, descriptor, packedBits := d.address(x.Dst, 0), d.source(x.SrcDesc, ptx.U64), packedWidth(x.Packing)
	return d.eachLane(func(w *warp, l int) {
		lane, column := tensorCell(to.in(w, l))
		v, by := w.coreVisit(l), issuer{w, l, w.at}
		for _, b := range w.group(l, x.CTAGroup) {
			m := w.describe(l, sharedMatrix{rows: rows, k: chunks, perChunk: 1}, "the source", w.reg(descriptor)[l], layout.DecodeTcgen05)
			m.block, v.writes = b, false
			m.claim(&v, "the source", 0, rows)
			v.writes = true
			b.claimTensor(&v, "the destination", window{lane, layout.TensorLanes, column, chunks * chunkBytes / cellBytes})
			w.cluster.pipe.add(func() {
				for lane := range layout.TensorLanes {
					m.chunks(rowOf(lane), rowOf(lane)+1, func(address uint32, _, chunk int) {
						unpackChunk(b.tensor.cells[lane][column+4*chunk:][:4], b.shared[address-sharedStart:][:chunkBytes], packedBits)
						by.unpackMarks(b.tensor.marked(lane, column+4*chunk, 4), b.marked(address-sharedStart, chunkBytes), packedBits)
					})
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

// A coreProduct is one block's share of a tcgen05.mma: its own rows of A and D, and all of B.
type coreProduct struct {
	layout.InstructionDescriptor
	by         issuer
	block      *block
	rows       int
	a          sharedMatrix // unless A is in tensor memory
	b          [2]sharedMatrix
	aCell      window
	dCell      window
	scales     [2]window
	scaleCount int
	keep       float64 // the factor of the old D
	disabled   [layout.TensorLanes / 32]uint32
}

func (d *decoder) coreProduct(x *ptx.Tcgen05Mma) bool {
	if x.AShift {
		return d.refuse("")
	}
	kind := map[ptx.Kind]layout.Kind{
		ptx.KindF16: layout.KindF16, ptx.KindTF32: layout.KindTF32, ptx.KindF8F6F4: layout.KindF8F6F4, ptx.KindI8: layout.KindI8,
		ptx.KindMXF8F6F4: layout.KindMXF8F6F4, ptx.KindMXF4: layout.KindMXF4, ptx.KindMXF4NVF4: layout.KindMXF4NVF4,
	}[x.Kind]
	sums, a, scaleA, scaleB := d.address(x.D, 0), d.address(x.A, 0), d.address(x.ScaleA, 0), d.address(x.ScaleB, 0)
	aDesc, bDesc, iDesc := d.source(x.ADesc, ptx.U64), d.source(x.BDesc, ptx.U64), d.source(x.IDesc, ptx.U32)
	accumulate, disabled := d.source(x.EnableD, ptx.Pred), d.sources(x.DisabledLanes, ptx.B32)
	return d.eachLane(func(w *warp, l int) {
		id, err := layout.DecodeInstruction(kind, x.CTAGroup == ptx.CTAGroup2, uint32(w.reg(iDesc)[l]))
		if err != nil {
			w.fail(l, InvalidDescriptor, "%v", err)
		}
		blocks, v := w.group(l, x.CTAGroup), w.coreVisit(l)
		shared := coreProduct{InstructionDescriptor: id, by: issuer{w, l, w.at}, rows: id.M / len(blocks)}
		shared.keep = math.Ldexp(float64(w.reg(accumulate)[l]&1), -int(x.ScaleD.Value()))
		shared.dCell.lane, shared.dCell.column = tensorCell(sums.in(w, l))
		shared.aCell.lane, shared.aCell.column = tensorCell(a.in(w, l))
		if x.BlockScale {
			shared.scaleCount = scaleCount(x.Kind, x.ScaleVec)
			_, shared.scales[0].column = tensorCell(scaleA.in(w, l))
			_, shared.scales[1].column = tensorCell(scaleB.in(w, l))
		}
		for i, b := range blocks {
			shared.b[i] = shared.operand(&v, b, "B", w.reg(bDesc)[l])
		}
		for i, b := range blocks {
			p := shared
			p.block = b
			if x.ADesc.IsSet() {
				p.a = p.operand(&v, b, "A", w.reg(aDesc)[l])
			}
			for j := range len(disabled) / len(blocks) {
				p.disabled[j] = uint32(w.reg(disabled[i*len(p.disabled)+j])[l])
			}
			p.claim(&v)
			w.cluster.pipe.add(func() { p.compute(&w.cluster.product) })
		}
	})
}

// operand decodes, checks and claims a block's part of A or B in shared memory.
func (p *coreProduct) operand(v *visit, b *block, name string, descriptor uint64) sharedMatrix {
	m := sharedMatrix{major: p.MajorA, number: numberOf(p.A), rows: p.rows, negated: p.NegateA}
	if name == "B" {
		m = sharedMatrix{major: p.MajorB, number: numberOf(p.B), rows: p.N / p.CTAs(), negated: p.NegateB}
	}
	m.k, m.perChunk = p.Kind.K(), p.Kind.K()/2
	m = v.by.describe(int(v.lane), m, name, descriptor, layout.DecodeTcgen05)
	if wide := m.Swizzle == layout.Swizzle128BAtom32B; wide != (m.major == layout.MNMajor && m.number.bits == 32) {
		v.by.fail(int(v.lane), InvalidDescriptor, "%s has swizzle %v; an MN-major tf32 operand, and no other, has %v", name, m.Swizzle, layout.Swizzle128BAtom32B)
	}
	m.block = b
	m.claim(v, name, 0, m.rows)
	return m
}

// claim checks and records the product's accesses to its block's tensor memory.
func (p *coreProduct) claim(v *visit) {
	w, lane := v.by, int(v.lane)
	halfUsed := p.rows < layout.TensorLanes && !p.Pair
	inLanes := func(name string, r window) {
		switch {
		case r.lane != 0 && (!halfUsed || r.lane != bandLanes):
			w.fail(lane, Misaligned, "%s starts at lane %d of tensor memory; it must start at 0, or at %d if M is 64", name, r.lane, bandLanes)
		case !halfUsed:
			p.block.claimTensor(v, name, window{0, layout.TensorLanes, r.column, r.columns})
			return
		}
		for ; r.lane < layout.TensorLanes; r.lane += warpSize {
			p.block.claimTensor(v, name, window{r.lane, bandLanes, r.column, r.columns})
		}
	}
	_, _, lastColumn := p.AccumulatorCell(0, p.N-1)
	p.dCell.columns, p.aCell.columns = lastColumn+1, 2*chunkBytes/cellBytes
	if p.a.block == nil {
		inLanes("A", p.aCell)
	}
	if n := p.scaleCount; n != 0 {
		if p.ScaleIDA%n != 0 || p.ScaleIDB%n != 0 || p.Scale == dtype.UE4M3 && n != 4 {
			w.fail(lane, InvalidDescriptor, "scale factors of type %v with ids %d and %d; with %d to a row the ids must be multiples of that, and ue4m3 needs 4",
				p.Scale, p.ScaleIDA, p.ScaleIDB, n)
		}
		for i, count := range [...]int{p.rows, p.dCell.columns} {
			_, last := layout.ScaleCell(count - 1)
			p.block.claimTensor(v, "the scale factors", window{0, layout.TensorLanes, p.scales[i].column, last + 1})
		}
	}
	v.writes = true
	inLanes("D", p.dCell)
	v.writes = false
}

func (p *coreProduct) compute(scratch *product) {
	k, cells := p.Kind.K(), &p.block.tensor.cells
	work := scratch.shape(p.rows, p.N, k)
	if p.a.block != nil {
		p.a.load(work.a)
	} else {
		p.loadA(work.a)
	}
	for i := range p.CTAs() {
		p.b[i].load(work.b[i*p.b[i].rows*k:])
	}
	if p.scaleCount != 0 {
		p.scale(work)
	}
	format := numberOf(p.D)
	format.saturate = p.Saturate
	p.eachRun(work.d, func(lane int, sums []float64) {
		clear(sums)
		for i := 0; p.keep != 0 && i < len(sums); i++ {
			sums[i] = p.keep * format.value(cells[lane][p.dCell.column+i])
		}
	})
	adder := adderOf(100, numberOf(p.A).float, numberOf(p.B).float, format.float)
	if k == 64 {
		adder = adder.forBlocks()
	}
	work.multiply(&adder)
	p.follow(work)
	p.eachRun(work.d, func(lane int, sums []float64) {
		for i := 0; p.disabled[lane/32]>>(lane%32)&1 == 0 && i < len(sums); i++ {
			cells[lane][p.dCell.column+i] = format.code(sums[i])
		}
	})
}

// eachRun visits the runs of D that lie in one lane.
func (p *coreProduct) eachRun(sums []float64, visit func(lane int, sums []float64)) {
	for row := range p.rows {
		for col := 0; col < p.N; col += p.dCell.columns {
			_, lane, _ := p.AccumulatorCell(row, col)
			visit(p.dCell.lane+lane, sums[row*p.N+col:][:p.dCell.columns])
		}
	}
}

// loadA reads A from tensor memory, where a row fills eight cells of the lane that has its sums.
func (p *coreProduct) loadA(into []float64) {
	k, format := p.Kind.K(), numberOf(p.A)
	width := 8 * 2 * chunkBytes / k
	for row := range p.rows {
		_, lane, _ := p.AccumulatorCell(row, 0)
		for i := range k {
			code := p.block.tensor.cells[p.aCell.lane+lane][p.aCell.column+i*width/32] >> (i * width % 32)
			x := format.value(code)
			if width == 8 {
				x = format.contained(code)
			}
			if p.NegateA {
				x = -x
			}
			into[row*k+i] = x
		}
	}
}

// scale applies the factors. Each quarter of the lanes reads its own copy, so copies
// of B's that differ give wrong sums on the hardware; here they give NaN.
func (p *coreProduct) scale(work *product) {
	cells, format := &p.block.tensor.cells, numberOf(p.Scale)
	for row := range work.m {
		_, lane, _ := p.AccumulatorCell(row, 0)
		_, column := layout.ScaleCell(row)
		work.scaleRow(0, row, cells[lane][p.scales[0].column+column]>>(8*p.ScaleIDA), p.scaleCount, format)
	}
	used := uint32(lowBits(8 * p.scaleCount))
	for col := range work.n {
		_, first, index := p.AccumulatorCell(0, col)
		lane, column := layout.ScaleCell(index)
		factors := func(quarter int) uint32 {
			return cells[quarter+lane][p.scales[1].column+column] >> (8 * p.ScaleIDB) & used
		}
		word := factors(first)
		for quarter := first; quarter < first+p.rows; quarter += warpSize {
			if factors(quarter) != factors(first) {
				word = math.MaxUint32
			}
		}
		work.scaleRow(1, col, word, p.scaleCount, format)
	}
}
