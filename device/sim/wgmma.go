package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

const (
	warpgroupWarps   = 4
	warpgroupThreads = warpgroupWarps * warpSize
	rowsPerWarp      = 16
)

// A warpgroup queues the products of four warps. One warp's wait completes a product for all four,
// as kernels that release a buffer from one thread assume, but frees only its own registers.
type warpgroup struct {
	agent     agent
	forming   *groupProduct
	pending   []*groupProduct
	completed uint32
}

// A groupProduct is one wgmma.mma_async.
type groupProduct struct {
	*wgmmaOp
	a, b        sharedMatrix
	descriptors [2]uint64
	warps       [warpgroupWarps]*warp
	accumulates [warpgroupWarps]bool
	picks       []uint8 // of a sparse A
	arrived     int
}

func (p *groupProduct) met() bool { return p.arrived == warpgroupWarps }

func (p *groupProduct) String() string {
	return fmt.Sprintf("the rest of their warpgroup, of which %d warps have reached it", p.arrived)
}

// A wgmmaOp is what decoding knows of a wgmma.mma_async.
type wgmmaOp struct {
	n, k             int
	sum, registers   fragment // registers holds A, unless it is in shared memory
	aMatrix, bMatrix sharedMatrix
	aDesc, bDesc     operand
	accumulate       operand
	metadata         *registerMetadata // if A is sparse
	adder            adder
	quick            *quickAdder // or nil
	pc               int32
}

// wgmmaState is a warp's side of its warpgroup's products.
type wgmmaState struct {
	groups
	joined *groupProduct
	busy   []inFlight // by slot
	fence  fenceState
	fed    []feeding // the latest products that took A or metadata from registers
}

// A feeding is a product, and the warp's time when it joined.
type feeding struct{ time, product uint32 }

// knowsConsumed reports whether a thread knows that a product is complete which a warp fed from registers after a load.
// The load must then be complete too, and CUTLASS releases a buffer from another warp on that ground.
func (w *warp) knowsConsumed(lane uint8, load *access) bool {
	reader := w.cluster.warps[load.warp]
	i, _ := slices.BinarySearchFunc(reader.wgmma.fed, load.time, func(f feeding, time uint32) int { return cmp.Compare(f.time, time) })
	return i < len(reader.wgmma.fed) && w.unseen(lane, &access{agent: reader.warpgroup().agent, lanes: 1, time: reader.wgmma.fed[i].product}) == 0
}

// inFlight says which product last used a register.
type inFlight struct {
	product uint32
	pc      int32
	written bool
}

// A fenceState follows whether a wgmma.fence is due. Compilers move arithmetic past a fence and
// ptxas mends that, so one is demanded only if there was none between a wait and the next product.
type fenceState uint8

const (
	fenceDue fenceState = iota
	fenceDone
	fenceDueIfTouched
)

func (d *decoder) wgmma(x ptx.Instruction) bool {
	if x, sparse := asGroupProduct(x); x != nil {
		return d.groupProduct(x, sparse)
	}
	switch x := x.(type) {
	case *ptx.WgmmaFence:
		return d.aligned(func(w *warp) { w.wgmma.fence = fenceDone })
	case *ptx.WgmmaCommitGroup:
		return d.aligned(func(w *warp) { w.wgmma.commit() })
	case *ptx.WgmmaWaitGroup:
		return d.aligned(func(w *warp) {
			if s := &w.wgmma; s.wait(int(x.N.Value())) {
				g := w.warpgroup()
				g.complete(w.cluster, s.waited)
				w.observe(allLanes, g.agent, s.waited)
				if s.fence == fenceDone && s.waited == s.issued {
					s.fence = fenceDueIfTouched
				}
			}
		})
	}
	return false
}

func (w *warp) warpgroup() *warpgroup {
	g := &w.block.warpgroups[w.index/warpgroupWarps]
	if *g == nil {
		*g = &warpgroup{agent: w.cluster.newAgents(1)}
	}
	return *g
}

func (d *decoder) groupProduct(x *ptx.WgmmaMmaAsync, sparse sparseOperands) bool {
	m, n, depth := x.Shape.MNK()
	k := depth >> flag(sparse.metadata.IsSet())
	matrix := func(t ptx.Type, rows, k int, transposed, scale ptx.Operand) sharedMatrix {
		number := elementNumber(t)
		place := matrixPlace{major: layout.Major(transposed.Value()), rows: rows, k: k, perChunk: 8 * chunkBytes / number.bits}
		return sharedMatrix{matrixPlace: place, number: number, negated: scale.Value() < 0}
	}
	o := &wgmmaOp{
		n: n, k: k, aMatrix: matrix(x.AType, m, k, x.TransA, x.ScaleA), bMatrix: matrix(x.BType, n, depth, x.TransB, x.ScaleB),
		aDesc: d.source(x.ADesc, ptx.U64), bDesc: d.source(x.BDesc, ptx.U64), accumulate: d.source(x.ScaleD, ptx.Pred),
		sum:       d.spread(newFragment(d.dests(x.D), x.DType), layout.Accumulator(), n),
		registers: d.spread(newFragment(d.sources(x.A, ptx.B32), x.AType), layout.OperandA(x.AType.Bits()), k),
	}
	o.adder = adderOf(d.tensorCores(), formatOf(x.AType), formatOf(x.BType), formatOf(x.DType))
	if sparse.metadata.IsSet() {
		o.metadata = d.registerMetadata(sparse.metadata, sparse.selector, x.AType.Bits(), false)
	} else {
		o.quick = d.program.gpu.config.quickAdderOf(o.adder, k, o.aMatrix.number, o.bMatrix.number, o.sum.number)
	}
	o.sum.number.saturate, o.pc = x.SatFinite, int32(len(d.program.code))
	d.conveys(o.sum.registers, o.registers.registers)
	d.aligned(func(w *warp) { w.joinProduct(o) })
	return d.emit(func(w *warp, active mask) { w.await(active, w.wgmma.joined) })
}

// joinProduct adds a warp to the product that its warpgroup is issuing. The last to come issues it.
func (w *warp) joinProduct(o *wgmmaOp) {
	s, g := &w.wgmma, w.warpgroup()
	if s.fence == fenceDue {
		w.complain(0, MissingFence, "it needs wgmma.fence first: before a warp's first wgmma, and after other instructions use its registers")
	}
	descriptors := [2]uint64{w.uniform(o.aDesc, 64, "the descriptor of A"), w.uniform(o.bDesc, 64, "the descriptor of B")}
	if g.forming == nil {
		g.forming = &groupProduct{wgmmaOp: o, descriptors: descriptors}
	}
	p := g.forming
	switch {
	case p.wgmmaOp != o:
		w.fail(0, Illegal, "other warps of the warpgroup are at the wgmma of %v; all four must execute the same one", &w.code[p.pc])
	case p.descriptors != descriptors:
		w.fail(0, InvalidDescriptor, "the descriptors are %#x here and %#x in another warp; the warpgroup must agree", descriptors, p.descriptors)
	}
	s.issued++
	s.joined = p
	w.occupyRegisters(o)
	if o.metadata != nil || len(o.registers.registers) > 0 {
		s.fed = append(s.fed[max(len(s.fed)-queueDepth, 0):], feeding{w.time, s.issued})
		w.time++
	}
	place := w.index % warpgroupWarps
	p.warps[place], p.accumulates[place] = w, w.uniform(o.accumulate, 1, "scale-d") != 0
	if o.metadata != nil {
		if p.picks == nil {
			p.picks = make([]uint8, warpgroupWarps*rowsPerWarp*o.k)
		}
		o.metadata.read(w, p.picks[place*rowsPerWarp*o.k:][:rowsPerWarp*o.k])
	}
	w.cluster.progress++
	if p.arrived++; !p.met() {
		return
	}
	if len(g.pending) == queueDepth {
		g.complete(w.cluster, g.completed+1)
	}
	g.forming, g.pending = nil, append(g.pending, p)
	v := w.asyncVisit(0, false, byWgmma, g.agent, s.issued)
	v.with = p.warps[:]
	p.b = w.describe(0, o.bMatrix, "B", descriptors[1], layout.DecodeWgmma)
	p.b.check(w, 0, "B")
	p.b.claim(&v, 0, o.n)
	if len(o.registers.registers) > 0 {
		return
	}
	p.a = w.describe(0, o.aMatrix, "A", descriptors[0], layout.DecodeWgmma)
	p.a.check(w, 0, "A")
	for i, reader := range p.warps {
		v = reader.asyncVisit(0, false, byWgmma, g.agent, s.issued)
		p.a.claim(&v, i*rowsPerWarp, (i+1)*rowsPerWarp)
	}
}

// describe completes a matrix in the warp's own block from its descriptor.
func (w *warp) describe(lane int, m sharedMatrix, name string, descriptor uint64, decode func(uint64) (layout.SharedDescriptor, error)) sharedMatrix {
	var err error
	if m.SharedDescriptor, err = decode(descriptor); err != nil {
		w.fail(lane, InvalidDescriptor, "%s: %v", name, err)
	}
	m.block = w.block
	m.locate(w.cluster)
	return m
}

// complete computes the products up to a number. Their registers cannot have changed since they were issued.
func (g *warpgroup) complete(c *cluster, through uint32) {
	for ; g.completed < through && len(g.pending) > 0; g.completed++ {
		p := g.pending[0]
		g.pending = g.pending[1:]
		work := c.shape(warpgroupWarps*rowsPerWarp, p.n, p.k)
		if p.quick != nil {
			p.quick.multiplyGroup(c, p)
			p.follow(work)
			continue
		}
		if p.picks != nil {
			copy(work.sparse(), p.picks)
		}
		p.b.load(work.b)
		if p.a.block != nil {
			p.a.load(work.a)
		}
		for i, w := range p.warps {
			p.registers.read(w, work.a[i*rowsPerWarp*p.k:])
			if sums := work.d[i*rowsPerWarp*p.n:][:rowsPerWarp*p.n]; p.accumulates[i] {
				p.sum.read(w, sums)
			} else {
				clear(sums)
			}
		}
		for i := 0; p.a.block == nil && p.aMatrix.negated && i < len(work.a); i++ {
			work.a[i] = -work.a[i]
		}
		work.keepSums(p.warps[0])
		work.multiply(&p.adder)
		p.follow(work)
		for i, w := range p.warps {
			work.watch(issuer{w, 0, p.pc}, &p.sum.number, i*rowsPerWarp, rowsPerWarp, nil)
			p.sum.write(w, work.d[i*rowsPerWarp*p.n:])
		}
	}
}

func (w *warp) occupyRegisters(o *wgmmaOp) {
	s := &w.wgmma
	if len(s.busy) == 0 {
		s.busy = resized(s.busy, len(w.regs))
		clear(s.busy)
	}
	for _, r := range o.registers.registers {
		if r.constant == nil {
			w.checkFree(0, r.slot, false)
			s.busy[r.slot] = inFlight{s.issued, w.at, false}
		}
	}
	for _, r := range o.sum.registers {
		s.busy[r.slot] = inFlight{s.issued, w.at, true}
	}
}

func (w *warp) checkFree(lane int, r slot, writes bool) {
	use := w.wgmma.busy[r]
	if use.product <= w.wgmma.waited || !writes && !use.written {
		return
	}
	what := "uses an accumulator of"
	if !use.written {
		what = "overwrites an operand of"
	}
	report, other := w.report(lane, MissingWait, "it %s a wgmma that is not complete; it needs wgmma.commit_group and wgmma.wait_group", what), w.site(use.pc, lane)
	report.Other = &other
	w.launch.raise(report)
}

// moved returns the operands of a mov, which may pack or unpack, and nothing for another instruction.
func moved(x ptx.Instruction) (to, from []ptx.Operand) {
	if m, ok := x.(*ptx.Mov); ok {
		return either(m.D, m.DVec), either(m.A, m.AVec)
	}
	return nil, nil
}

// wgmmaRegisters marks the registers that a wgmma uses, and those that mov copies them to. It is nil if there are none.
func wgmmaRegisters(f *ptx.Function) (marked []bool) {
	var work []ptx.Operand
	for _, in := range f.Body {
		var x ptx.WgmmaMmaAsync
		var sparse ptx.WgmmaMmaAsyncSp
		if x.Decode(f, in) {
			work = append(append(work, x.D...), x.A...)
		} else if sparse.Decode(f, in) {
			work = append(append(work, sparse.D...), sparse.A...)
		}
	}
	if len(work) == 0 {
		return nil
	}
	copies := map[int][]ptx.Operand{}
	for _, in := range f.Body {
		to, from := moved(ptx.Lift(f, in))
		for _, o := range from {
			if o.Kind() == ptx.RegisterOperand {
				copies[o.Register()] = append(copies[o.Register()], to...)
			}
		}
	}
	marked = make([]bool, len(f.Registers))
	for i := 0; i < len(work); i++ {
		if r := work[i].Register(); work[i].Kind() == ptx.RegisterOperand && !marked[r] {
			marked[r], work = true, append(work, copies[r]...)
		}
	}
	return marked
}

// checkWgmmaRegisters guards an instruction that names a register which a wgmma may be using.
func (d *decoder) checkWgmmaRegisters(x ptx.Instruction) {
	if product, _ := asGroupProduct(x); product != nil || d.registers.watched == nil {
		return
	}
	var used [2][]slot // read, and written
	eachRegister(d.function.source, d.inst, func(register int, role ptx.Role) {
		if i := flag(role != ptx.In); d.registers.watches(register) {
			used[i] = append(used[i], d.registers.slotAt(register))
		}
	})
	if len(used[0])+len(used[1]) == 0 {
		return
	}
	_, renames := x.(*ptx.Mov)
	renames = renames && len(used[0]) > 0
	d.emit(func(w *warp, active mask) {
		s := &w.wgmma
		switch {
		case s.issued == s.waited:
			if s.fence == fenceDueIfTouched && !renames && len(used[1]) > 0 {
				s.fence = fenceDue
			}
		case renames && s.busy[used[0][0]].product > s.waited && s.busy[used[0][0]].written:
			// Compilers copy and repack accumulators that are in flight, and ptxas leaves them where they are.
			w.warpgroup().complete(w.cluster, s.issued)
			for _, r := range used[1] {
				s.busy[r] = s.busy[used[0][0]]
			}
		default:
			for i, slots := range used {
				for _, r := range slots {
					w.checkFree(active.first(), r, i == 1)
				}
			}
		}
	})
}
