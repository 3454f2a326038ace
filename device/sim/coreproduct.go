package sim

import (
	"math"

	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A coreInstruction is any form of tcgen05.mma. Its metadata is unset if it is dense.
type coreInstruction struct {
	ptx.Tcgen05MmaSp
	stationary  bool
	zeroColumns ptx.Operand
}

// asCoreProduct returns nil for other instructions.
func asCoreProduct(x ptx.Instruction) *coreInstruction {
	switch x := x.(type) {
	case *ptx.Tcgen05MmaSp:
		return &coreInstruction{Tcgen05MmaSp: *x}
	case *ptx.Tcgen05Mma:
		return asCoreProduct(&ptx.Tcgen05MmaSp{
			CTAGroup: x.CTAGroup, Kind: x.Kind, AShift: x.AShift, BlockScale: x.BlockScale, ScaleVec: x.ScaleVec,
			D: x.D, A: x.A, ADesc: x.ADesc, BDesc: x.BDesc, IDesc: x.IDesc, DisabledLanes: x.DisabledLanes,
			EnableD: x.EnableD, ScaleD: x.ScaleD, ScaleA: x.ScaleA, ScaleB: x.ScaleB,
		})
	case *ptx.Tcgen05MmaWSSp:
		return &coreInstruction{ptx.Tcgen05MmaSp{
			Kind: x.Kind, D: x.D, A: x.A, ADesc: x.ADesc, BDesc: x.BDesc, Metadata: x.Metadata, IDesc: x.IDesc, EnableD: x.EnableD,
		}, true, x.ZeroColumns}
	case *ptx.Tcgen05MmaWS:
		return asCoreProduct(&ptx.Tcgen05MmaWSSp{
			Kind: x.Kind, D: x.D, A: x.A, ADesc: x.ADesc, BDesc: x.BDesc, IDesc: x.IDesc, EnableD: x.EnableD, ZeroColumns: x.ZeroColumns,
		})
	}
	return nil
}

var coreKinds = map[ptx.Kind]layout.Kind{
	ptx.KindF16: layout.KindF16, ptx.KindTF32: layout.KindTF32, ptx.KindF8F6F4: layout.KindF8F6F4, ptx.KindI8: layout.KindI8,
	ptx.KindMXF8F6F4: layout.KindMXF8F6F4, ptx.KindMXF4: layout.KindMXF4, ptx.KindMXF4NVF4: layout.KindMXF4NVF4,
}

// described decodes an instruction descriptor, and checks it against the instruction and the target.
func (x *coreInstruction) described(w *warp, lane int, word uint32, target ptx.Target) layout.InstructionDescriptor {
	id, err := layout.DecodeInstruction(coreKinds[x.Kind], x.CTAGroup == ptx.CTAGroup2, word)
	if x.stationary {
		id, err = layout.DecodeWeightStationary(coreKinds[x.Kind], word)
	}
	switch {
	case err != nil:
		w.fail(lane, InvalidDescriptor, "%v", err)
	case id.Sparse != x.Metadata.IsSet():
		w.fail(lane, InvalidDescriptor, "the instruction descriptor's sparsity bit is %d; it must be set with .sp, and only then", flag(id.Sparse))
	case id.K96 && target != ptx.SM103a:
		w.fail(lane, InvalidDescriptor, "the instruction descriptor has a K of 96, which needs sm_103a; the target is %v", target)
	case x.AShift && id.M/id.CTAs() != layout.TensorLanes:
		w.fail(lane, InvalidDescriptor, "the instruction descriptor has an M of %d; .ashift needs %d", id.M, layout.TensorLanes*id.CTAs())
	}
	return id
}

// A coreProduct is one block's share of a tcgen05.mma: its own rows of A and D, and all of B.
type coreProduct struct {
	layout.InstructionDescriptor
	by           issuer
	block        *block
	rows         int
	a            sharedMatrix // unless A is in tensor memory
	b            [2]sharedMatrix
	aCell, dCell window
	metadata     window
	scales       [2]window
	scaleCount   int
	keep         float64 // the factor of the old D
	disabled     [layout.TensorLanes / 32]uint32
	zeroColumns  zeroColumns
}

// zeroColumns is the descriptor with which a weight-stationary product shifts the columns of B, and takes some to be 0.
type zeroColumns uint64

func (z zeroColumns) shift() int { return int(z >> 56 & 63) }

// has reports whether a column of a run is 0. Spans of used and of zero columns alternate, and each run starts at its own place in them.
func (z zeroColumns) has(run, column int) bool {
	zeros, used := int(z>>40&255)+1, int(z>>48&255)+1
	at := column + int(z>>(8*run)&255) + used*int(z>>(32+run)&1)
	return z>>39&1 != 0 && at%(used+zeros) >= used
}

func (d *decoder) coreProduct(x *coreInstruction) bool {
	sums, a, metadata := d.address(x.D, 0), d.address(x.A, 0), d.address(x.Metadata, 0)
	scales, target := [2]address{d.address(x.ScaleA, 0), d.address(x.ScaleB, 0)}, d.module.Target()
	aDesc, bDesc, iDesc := d.source(x.ADesc, ptx.U64), d.source(x.BDesc, ptx.U64), d.source(x.IDesc, ptx.U32)
	accumulate, disabled, zeros := d.source(x.EnableD, ptx.Pred), d.sources(x.DisabledLanes, ptx.B32), d.source(x.zeroColumns, ptx.U64)
	return d.eachLane(func(w *warp, l int) {
		id, blocks, v := x.described(w, l, uint32(w.reg(iDesc)[l]), target), w.group(l, x.CTAGroup), w.coreVisit(l)
		shared := coreProduct{InstructionDescriptor: id, by: issuer{w, l, w.at}, rows: id.M / len(blocks), zeroColumns: zeroColumns(w.reg(zeros)[l])}
		shared.keep = math.Ldexp(float64(w.reg(accumulate)[l]&1), -int(x.ScaleD.Value()))
		shared.dCell.lane, shared.dCell.column = tensorCell(sums.in(w, l))
		shared.aCell.lane, shared.aCell.column = tensorCell(a.in(w, l))
		shared.metadata.lane, shared.metadata.column = tensorCell(metadata.in(w, l))
		if x.BlockScale {
			shared.scaleCount = scaleCount(x.Kind, x.ScaleVec) * shared.storedDepth() / id.Kind.K()
			_, shared.scales[sideA].column = tensorCell(scales[sideA].in(w, l))
			_, shared.scales[sideB].column = tensorCell(scales[sideB].in(w, l))
		}
		for i, b := range blocks {
			shared.b[i] = shared.operand(&v, b, "B", w.reg(bDesc)[l], target)
		}
		for i, b := range blocks {
			p := shared
			p.block = b
			if x.ADesc.IsSet() {
				p.a = p.operand(&v, b, "A", w.reg(aDesc)[l], target)
			}
			for j := range len(disabled) / len(blocks) {
				p.disabled[j] = uint32(w.reg(disabled[i*len(p.disabled)+j])[l])
			}
			p.claim(&v)
			if w.cluster.pipe.add(func() { p.by.act(p.compute) }); x.AShift {
				b.shiftRows(&v, p.aCell.column)
			}
		}
	})
}

// storedDepth returns how many elements a row of A has in memory.
func (p *coreProduct) storedDepth() int { return p.K() >> flag(p.Sparse) }

// operand decodes, checks and claims a block's part of A or B in shared memory.
func (p *coreProduct) operand(v *visit, b *block, name string, descriptor uint64, target ptx.Target) sharedMatrix {
	w, lane := v.by, int(v.lane)
	m := sharedMatrix{matrixPlace: matrixPlace{major: p.MajorA, rows: p.rows, k: p.storedDepth()}, number: numberOf(p.A), negated: p.NegateA}
	if name == "B" {
		m = sharedMatrix{matrixPlace: matrixPlace{major: p.MajorB, rows: p.N / p.CTAs(), k: p.K(), first: p.zeroColumns.shift()}, number: numberOf(p.B), negated: p.NegateB}
	}
	m.perChunk = p.Kind.K() / 2
	m = w.describe(lane, m, name, descriptor, layout.DecodeTcgen05)
	switch wide, mostShift := m.Swizzle == layout.Swizzle128BAtom32B, min(p.M/2, 32); {
	case wide != (m.major == layout.MNMajor && m.number.bits == 32):
		w.fail(lane, InvalidDescriptor, "%s has swizzle %v; an MN-major tf32 operand, and no other, has %v", name, m.Swizzle, layout.Swizzle128BAtom32B)
	case m.LeadingIsAddress && (target != ptx.SM103a || m.major != layout.KMajor):
		w.fail(lane, InvalidDescriptor, "%s has a leading address in place of an offset, which only K-major operands have, and only on sm_103a", name)
	case m.first > mostShift:
		w.fail(lane, InvalidDescriptor, "the zero-column descriptor shifts B by %d columns; with an M of %d the most is %d", m.first, p.M, mostShift)
	case m.major == layout.MNMajor && m.first%m.perChunk != 0:
		w.fail(lane, InvalidDescriptor, "the simulator does not model a shift of an N-major B by %d columns, which is part of 16 bytes", m.first)
	}
	m.block = b
	m.check(w, lane, name)
	m.claim(v, 0, m.rows)
	return m
}

// claim checks and records the product's accesses to its block's tensor memory.
func (p *coreProduct) claim(v *visit) {
	p.dCell.columns, p.aCell.columns = p.N/p.Runs(), rowCells*p.storedDepth()/p.Kind.K()
	if p.a.block == nil {
		p.claimRows(v, "A", p.aCell)
	}
	if p.Sparse {
		_, first, _ := p.MetadataCell(0, 0)
		_, last, _ := p.MetadataCell(0, p.K()/p.sparsity().chunk-1)
		p.claimRows(v, "the metadata", window{p.metadata.lane, 0, p.metadata.column + first, last - first + 1})
	}
	if p.scaleCount != 0 {
		p.claimScales(v)
	}
	v.writes = true
	p.claimRows(v, "D", p.dCell)
	v.writes = false
}

// claimRows claims some columns in the lanes that have the rows of D.
func (p *coreProduct) claimRows(v *visit, name string, r window) {
	switch halfUsed := p.rows*p.Runs() < layout.TensorLanes; {
	case r.lane != 0 && (!halfUsed || r.lane != bandLanes):
		v.by.fail(int(v.lane), Misaligned, "%s starts at lane %d of tensor memory; it must start at 0, or at %d if M is 64", name, r.lane, bandLanes)
	case r.lane != p.dCell.lane && p.dCell.lane <= bandLanes:
		v.by.fail(int(v.lane), Misaligned, "%s starts at lane %d of tensor memory and D at %d; they must agree", name, r.lane, p.dCell.lane)
	case !halfUsed:
		p.block.claimTensor(v, name, window{0, layout.TensorLanes, r.column, r.columns})
		return
	}
	for ; r.lane < layout.TensorLanes; r.lane += warpSize {
		p.block.claimTensor(v, name, window{r.lane, bandLanes, r.column, r.columns})
	}
}

func (p *coreProduct) claimScales(v *visit) {
	n, align := p.scaleCount, p.scaleCount&-p.scaleCount
	if p.ScaleIDA%align != 0 || p.ScaleIDB%align != 0 || p.Scale == dtype.UE4M3 && n < 4 {
		v.by.fail(int(v.lane), InvalidDescriptor, "scale factors of type %v with ids %d and %d; with %d to a row the ids must be multiples of %d, and ue4m3 needs 4 or 6",
			p.Scale, p.ScaleIDA, p.ScaleIDB, n, align)
	}
	for side, count := range [...]int{p.rows, p.dCell.columns} {
		_, last := layout.ScaleCell(count - 1)
		p.scales[side].columns = (last + 4) &^ 3
		for cell := 0; cell*cellBytes < p.scaleID(side)+n; cell++ {
			p.block.claimTensor(v, "the scale factors", window{0, layout.TensorLanes, p.scales[side].column + cell*p.scales[side].columns, last + 1})
		}
	}
}

func (p *coreProduct) scaleID(side int) int { return [...]int{p.ScaleIDA, p.ScaleIDB}[side] }

func (p *coreProduct) sparsity() sparsity { return sparsityOf(8*2*chunkBytes/p.Kind.K(), false) }

// A coreRun is the columns of a product whose sums lie in one set of lanes. Those lanes have their own
// A, metadata and scale factors, which need not be copies: kernels use that to make two products at once.
type coreRun struct {
	*coreProduct
	run    int
	pieces []sharedMatrix // of B
}

func (p *coreProduct) compute() {
	for run := range p.Runs() {
		r := coreRun{p, run, p.b[:p.CTAs()]}
		if p.WeightStationary {
			piece := p.b[0]
			piece.first, piece.rows = piece.first+run*p.dCell.columns, p.dCell.columns
			piece.locate(p.by.w.cluster)
			r.pieces = []sharedMatrix{piece}
		} else if p.Runs() > 1 {
			r.pieces = p.b[run:][:1]
		}
		r.compute(p.by.w.cluster.shape(p.rows, p.dCell.columns, p.storedDepth()))
	}
}

// laneOf returns the lane of a row, past that of the addresses.
func (p *coreRun) laneOf(row int) int {
	_, lane, _ := p.AccumulatorCell(row, p.run*p.dCell.columns)
	return lane
}

func (p *coreRun) zeroes(column int) bool { return p.zeroColumns.has(p.run, column) }

func (p *coreRun) writes(row int) bool {
	lane := p.dCell.lane + p.laneOf(row)
	return p.disabled[lane/32]>>(lane%32)&1 == 0
}

func (p *coreRun) compute(work *product) {
	format := numberOf(p.D)
	format.saturate = p.Saturate
	cells := func(row int) []uint32 {
		return p.block.tensor.cells[p.dCell.lane+p.laneOf(row)][p.dCell.column:][:work.n]
	}
	adder := adderOf(ptx.SM100.Number(), p.A.Format(), p.B.Format(), format.float)
	if p.Kind >= layout.KindMXF4 {
		adder = adder.forBlocks()
	}
	c := p.by.w.cluster
	plain := !p.Sparse && p.a.block != nil && p.zeroColumns == 0 && (p.keep == 0 || p.keep == 1) && p.pieces[0].rows%avx.Side == 0
	if quick := c.gpu.config.quickAdderOf(adder, work.k, numberOf(p.A), numberOf(p.B), format); quick != nil && plain {
		quick.multiplyCore(c, p, cells)
		p.follow(work)
		return
	}
	if p.Sparse {
		p.readMetadata(work.sparse())
	}
	if p.a.block != nil {
		p.a.load(work.a)
	} else {
		p.loadA(work)
	}
	for i := range p.pieces {
		p.pieces[i].load(work.b[i*p.pieces[i].rows*work.depth:])
	}
	for col := 0; p.zeroColumns != 0 && col < work.n; col++ {
		if p.zeroes(col) {
			clear(work.b[col*work.depth:][:work.depth])
		}
	}
	if p.scaleCount != 0 {
		p.scale(work)
	}
	clear(work.d)
	for row := 0; p.keep != 0 && row < work.m; row++ {
		format.decode(work.d[row*work.n:], cells(row), p.keep)
	}
	work.keepSums(p.by.w)
	work.multiply(&adder)
	p.follow(work)
	work.watch(p.by, &format, 0, work.m, func(i int) bool { return p.writes(i / work.n) })
	for row := range work.m {
		if p.writes(row) {
			format.encode(cells(row), work.d[row*work.n:])
		}
	}
}

// loadA reads A from tensor memory, where a row fills cells of the lane that has its sums.
func (p *coreRun) loadA(work *product) {
	format, width := numberOf(p.A), 8*cellBytes*p.aCell.columns/work.k
	for row := range p.rows {
		cells := p.block.tensor.cells[p.aCell.lane+p.laneOf(row)][p.aCell.column:]
		for i := range work.k {
			code := cells[i*width/32] >> (i * width % 32)
			x := format.value(code)
			if width == 8 {
				x = format.contained(code)
			}
			if p.NegateA {
				x = -x
			}
			work.a[row*work.k+i] = x
		}
	}
}

func (p *coreRun) readMetadata(picks []uint8) {
	s, t, w := p.sparsity(), p.block.tensor, p.by.w
	for row := range p.rows {
		for chunk := range p.K() / s.chunk {
			lane, column, bit := p.MetadataCell(p.metadata.lane+p.laneOf(row), chunk)
			column += p.metadata.column
			s.use(w, p.by.lane, picks[row*p.storedDepth():], row, chunk, t.cells[lane][column]>>bit&15, t.marked(lane, column, 1).read(w, p.by.lane).field(bit, 4))
		}
	}
}

// factors returns the scale factors of a row of A or a column of B, as a lane has them.
// With a K of 96 they may go on in the next cell of that row, which is a whole tile further.
func (p *coreRun) factors(work *product, side, index, lane int) (word uint64) {
	_, column := layout.ScaleCell(index)
	t, id, undefined := p.block.tensor, p.scaleID(side), mark{}
	for cell := 0; cell*cellBytes < id+p.scaleCount; cell++ {
		at := p.scales[side].column + column + cell*p.scales[side].columns
		word |= uint64(t.cells[lane][at]) << (32 * cell)
		undefined = undefined.or(t.marked(lane, at, 1).read(p.by.w, p.by.lane).shifted(32 * cell))
	}
	work.markScales(side, index, undefined.field(8*id, 64), p.scaleCount)
	return word >> (8 * id) & lowBits(8*p.scaleCount)
}

// scale applies the factors. Each quarter of the lanes reads its own copy, so copies
// of B's that differ give wrong sums on the hardware; here they give NaN.
func (p *coreRun) scale(work *product) {
	format := numberOf(p.Scale)
	for row := range work.m {
		work.scaleRow(sideA, row, p.factors(work, sideA, row, p.laneOf(row)), p.scaleCount, format)
	}
	first := p.laneOf(0)
	for col := range work.n {
		lane, _ := layout.ScaleCell(col)
		word := p.factors(work, sideB, col, first+lane)
		for quarter := first + warpSize; quarter < first+p.rows; quarter += warpSize {
			if p.factors(work, sideB, col, quarter+lane) != word {
				word = math.MaxUint64
			}
		}
		work.scaleRow(sideB, col, word, p.scaleCount, format)
	}
}
