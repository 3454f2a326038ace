package sim

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// tensorMemory is a block's tensor memory, made by its first tcgen05.alloc.
type tensorMemory struct {
	cells        [layout.TensorLanes][layout.TensorColumns]uint32
	marks        memoryMarks
	shadow       shadow // with a word for each band of each column
	allocations  []columns
	relinquished bool
	latest       columns // that the block allocated
}

// bandLanes is the least number of lanes that an instruction touches in a column.
const (
	bandLanes        = 16
	tensorMemoryName = "tensor memory"
	leastColumns     = 32
)

// columns is one allocation.
type columns struct {
	first, count int
	site         Site
}

// tensorQueues are the agents of a warp's tcgen05 work; 0 before it has any.
type tensorQueues struct {
	loads, stores agent
	core          *[warpSize]coreQueue
}

// A coreQueue is one thread's work for the tensor core.
type coreQueue struct {
	agent          agent
	issued, fenced uint32
}

func (w *warp) coreQueue(lane int) *coreQueue {
	if w.tensor.core == nil {
		w.tensor.core = new([warpSize]coreQueue)
	}
	return &w.tensor.core[lane]
}

// issuedAgent is added to the agent of a thread's work for the tensor core. A thread that knows this
// one's time knows that the work has been issued, so that its own will come after it.
const issuedAgent = 1

func (c *cluster) agentFor(a *agent) agent {
	if *a == 0 {
		*a = c.newAgents(1)
	}
	return *a
}

func tensorPlace(cell uint32) string {
	lane := cell / layout.TensorColumns * bandLanes
	return fmt.Sprintf("column %d of tensor memory in lanes %d to %d", cell%layout.TensorColumns, lane, lane+bandLanes-1)
}

func (b *block) tensorMemory() *tensorMemory {
	if b.tensor == nil {
		b.tensor = &tensorMemory{shadow: shadow{name: tensorMemoryName}}
		b.tensor.reset()
	}
	return b.tensor
}

func (t *tensorMemory) reset() {
	if t != nil {
		t.shadow.reset(layout.TensorLanes / bandLanes * layout.TensorColumns * cellBytes)
		t.allocations, t.relinquished, t.latest = nil, false, columns{}
	}
}

func (t *tensorMemory) checkFreed(p *program) {
	if t != nil && len(t.allocations) > 0 {
		a := t.allocations[0]
		p.raise(&Report{Fault: Leak, Site: a.site, Detail: fmt.Sprintf("the block exits with these %d columns allocated; it needs tcgen05.dealloc", a.count)})
	}
}

// tensorCell splits an address. Like the hardware it ignores the lane's high bits: kernels for a pair count the odd block's rows from 128.
func tensorCell(address uint64) (lane, column int) {
	lane, column = layout.SplitTensorAddress(uint32(address))
	return lane % layout.TensorLanes, column
}

// A window is a rectangle of tensor memory.
type window struct{ lane, lanes, column, columns int }

// claimTensor checks that a window is allocated and may be accessed, and records the access.
func (b *block) claimTensor(v *visit, name string, r window) {
	t := b.tensorMemory()
	allocated := 0
	for _, a := range t.allocations {
		allocated += max(min(a.first+a.count, r.column+r.columns)-max(a.first, r.column), 0)
	}
	if allocated < r.columns || r.lane+r.lanes > layout.TensorLanes {
		v.by.fail(int(v.lane), OutOfBounds, "%s takes columns %d to %d of lanes %d to %d, which block %d of the cluster has not all allocated",
			name, r.column, r.column+r.columns-1, r.lane, r.lane+r.lanes-1, b.rank)
	}
	for band := r.lane / bandLanes; band*bandLanes < r.lane+r.lanes; band++ {
		v.touch(&t.shadow, uint32(band*layout.TensorColumns+r.column)*cellBytes, uint32(r.columns)*cellBytes)
	}
}

// pairOf returns the even and the odd block of a block's pair.
func (w *warp) pairOf(lane int, b *block) []*block {
	if int(b.rank|1) >= len(w.cluster.blocks) {
		w.fail(lane, Illegal, "cta_group::2 needs a pair of blocks; block %d of a cluster of %d has no peer", b.rank, len(w.cluster.blocks))
	}
	return w.cluster.blocks[b.rank&^1:][:2]
}

// group returns the blocks that a tcgen05 instruction works on.
func (w *warp) group(lane int, g ptx.CTAGroup) []*block {
	if g == ptx.CTAGroup2 {
		return w.pairOf(lane, w.block)
	}
	return w.cluster.blocks[w.block.rank:][:1]
}

func (d *decoder) tensorMemory(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Tcgen05Alloc:
		return d.allocateColumns(x)
	case *ptx.Tcgen05Dealloc:
		return d.freeColumns(x)
	case *ptx.Tcgen05RelinquishAllocPermit:
		d.meetPeer(x.CTAGroup, "relinquish its permit", d.constant(0))
		return d.aligned(func(w *warp) { w.block.tensorMemory().relinquished = true })
	case *ptx.Tcgen05Ld:
		d.moveTensor(d.dests(x.D), x.A, x.Shape, x.SplitOffset, x.Pack, false)
		return !x.Red || d.reduceLoaded(x)
	case *ptx.Tcgen05St:
		return d.moveTensor(d.sources(x.B, ptx.B32), x.A, x.Shape, x.SplitOffset, x.Unpack, true)
	case *ptx.Tcgen05Wait:
		return d.aligned(func(w *warp) {
			queue := &w.tensor.loads
			if x.WaitFor == ptx.WaitForSt {
				queue = &w.tensor.stores
			}
			w.observe(allLanes, w.cluster.agentFor(queue), w.time)
			w.time++
		})
	}
	return false
}

// A vacancy is a wait for free columns.
type vacancy struct {
	*tensorMemory
	count int
}

// first returns the lowest column at which they are free, or -1.
func (v vacancy) first() int {
	for first := 0; first < layout.TensorColumns; first += v.count {
		if !slices.ContainsFunc(v.allocations, func(a columns) bool { return a.first < first+v.count && first < a.first+a.count }) {
			return first
		}
	}
	return -1
}

func (v vacancy) met() bool      { return v.first() >= 0 }
func (v vacancy) String() string { return fmt.Sprintf("%d free columns of tensor memory", v.count) }

func (d *decoder) allocateColumns(x *ptx.Tcgen05Alloc) bool {
	to, count := d.address(x.Dst, x.Space), d.source(x.Columns, ptx.U32)
	d.meetPeer(x.CTAGroup, "allocate tensor memory", count)
	d.aligned(func(w *warp) {
		t, n := w.block.tensorMemory(), w.uniform(count, 32, "the number of columns")
		if n < leastColumns || n > layout.TensorColumns || bits.OnesCount64(n) != 1 {
			w.fail(0, Illegal, "it asks for %d columns; want a power of two from %d to %d", n, leastColumns, layout.TensorColumns)
		}
		if t.relinquished {
			w.fail(0, Illegal, "the block has given up its permit to allocate")
		}
		if t.latest.count != 0 && int(n) > t.latest.count {
			r := w.report(0, Illegal, "it asks for %d columns after %d; no allocation of a block may be larger than an earlier one", n, t.latest.count)
			r.Other = new(t.latest.site)
			panic(r)
		}
		t.latest = columns{count: int(n), site: w.site(w.at, 0)}
	})
	// A block has its multiprocessor to itself, so only its own dealloc can end this wait.
	return d.emit(func(w *warp, active mask) {
		free := vacancy{w.block.tensorMemory(), int(uint32(w.reg(count)[0]))}
		if active != allLanes || !w.await(active, free) {
			return
		}
		first := free.first()
		free.allocations = append(free.allocations, columns{first, free.count, w.site(w.at, 0)})
		free.forgetColumns(first, free.count)
		for lane := range free.cells {
			for i := range free.count {
				free.cells[lane][first+i] = poison * 0x01010101
			}
		}
		p, v := to.shared(w, 0, 4, 4), w.visit(0, true)
		w.note(&v, &p)
		putBytes(p.data, uint64(layout.TensorAddress(0, first)))
		w.marked(0, p).define()
		w.synchronise(allLanes)
	})
}

func (d *decoder) freeColumns(x *ptx.Tcgen05Dealloc) bool {
	address, count := d.source(x.A, ptx.U32), d.source(x.Columns, ptx.U32)
	d.meetPeer(x.CTAGroup, "free tensor memory", count)
	return d.aligned(func(w *warp) {
		t, first, n := w.block.tensorMemory(), int(w.uniform(address, 32, "the address")), int(w.uniform(count, 32, "the number of columns"))
		i := slices.IndexFunc(t.allocations, func(a columns) bool { return a.first == first && a.count == n })
		if i < 0 {
			w.fail(0, Illegal, "%d columns at address %#x are not what a tcgen05.alloc gave", n, first)
		}
		// Kernels free columns whose loads they have issued and used but never waited for.
		v := w.visit(0, true)
		v.excused, v.unrecorded = byTensorLoad|byTensorStore, true
		w.block.claimTensor(&v, "it", window{0, layout.TensorLanes, first, n})
		for band := range layout.TensorLanes / bandLanes {
			t.shadow.forget(uint32(band*layout.TensorColumns+first)*cellBytes, uint32(n)*cellBytes)
		}
		t.allocations = slices.Delete(t.allocations, i, i+1)
		w.cluster.progress++
	})
}

func tensorFragment(shape ptx.TmemShape) layout.Fragment {
	switch shape {
	case ptx.TmemShape16x64b:
		return layout.Tensor16x64b()
	case ptx.TmemShape16x128b:
		return layout.Tensor16x128b()
	case ptx.TmemShape16x256b:
		return layout.Tensor16x256b()
	case ptx.TmemShape16x32bx2:
		return layout.Tensor16x32bx2(0) // its split is not doubled by packing, so moveTensor adds it
	}
	return layout.Tensor32x32b()
}

// moveTensor models tcgen05.ld and tcgen05.st. The data moves at once, since a load's registers
// may be read before its wait; other accesses to the cells are held off until the wait all the same.
func (d *decoder) moveTensor(registers []operand, at ptx.Operand, shape ptx.TmemShape, splitOffset ptx.Operand, packed, stores bool) bool {
	a, fragment := d.address(at, 0), tensorFragment(shape)
	where, last := d.placesOf(fragment, len(registers), layout.TensorColumns), fragment.At(warpSize-1, len(registers)-1)
	split, spacing := int(uint16(splitOffset.Value())), 1+int(flag(packed))
	if stores {
		d.conveys(registers)
	}
	return d.aligned(func(w *warp) {
		lane, column := tensorCell(w.uniform(a.base, 32, "the address") + a.offset)
		r := window{lane, last.Row + 1, column, (last.Col + 1) * spacing}
		if quarter := w.index % warpgroupWarps * warpSize; lane < quarter || lane+r.lanes > quarter+warpSize || lane%bandLanes != 0 {
			w.fail(0, OutOfBounds, "it takes lanes %d to %d of tensor memory; this warp can reach %d to %d, from a multiple of %d",
				lane, lane+r.lanes-1, quarter, quarter+warpSize-1, bandLanes)
		}
		w.claimOwnQuarter(r, stores)
		if r.column += split; split != 0 {
			w.claimOwnQuarter(r, stores)
		}
		cells, defined := &w.block.tensor.cells, w.definedWindows(registers, stores, window{lane, r.lanes, column, r.columns}, r)
		for i, o := range registers {
			register := w.reg(o)
			for l, index := range &where[i] {
				row, at := lane+int(index)/layout.TensorColumns, column+int(index)%layout.TensorColumns*spacing+l/16*split
				cell := cells[row][at:]
				if !defined {
					w.moveCellMarks(o, l, w.block.tensor.marked(row, at, spacing), stores)
				}
				switch {
				case stores && packed:
					cell[0], cell[1] = uint32(uint16(register[l])), uint32(register[l])>>16
				case stores:
					cell[0] = uint32(register[l])
				case packed:
					register[l] = uint64(cell[0]&0xffff | cell[1]<<16)
				default:
					register[l] = uint64(cell[0])
				}
			}
		}
	})
}

// reduceLoaded gives each thread the least or the greatest of what tcgen05.ld.red has loaded for it.
func (d *decoder) reduceLoaded(x *ptx.Tcgen05Ld) bool {
	loaded, result := d.dests(x.D), d.dest(x.Reduced)
	combine := floatOperation(extreme{op: x.Op, nan: x.NaN, abs: x.Abs}, floatingOf(ptx.F32, 0, false))
	if x.Type != ptx.F32 {
		combine = integerOperation(x.Op, x.Type)
	}
	return d.eachLane(func(w *warp, l int) {
		value, undefined := w.reg(loaded[0])[l], mark{}
		for _, o := range loaded {
			value, undefined = combine(value, w.reg(o)[l], 0), undefined.or(w.markOf(o, l).only(lowBits(32)))
		}
		w.reg(result)[l] = value
		w.setMark(result, l, undefined.spread(lowBits(32)))
	})
}

func (w *warp) claimOwnQuarter(r window, stores bool) {
	if stores {
		v := w.asyncVisit(0, true, byTensorStore, w.cluster.agentFor(&w.tensor.stores), w.time)
		// A warp's stores follow its own loads and stores; kernels rescale an accumulator with no wait between.
		v.excused, v.follows = byTensorLoad, v.agent
		w.block.claimTensor(&v, "it", r)
		return
	}
	// The second visit records when the load was issued, which is all that a store or a dealloc must come after.
	for _, v := range [...]visit{w.asyncVisit(0, false, byTensorLoad, w.cluster.agentFor(&w.tensor.loads), w.time), w.visit(0, false)} {
		w.block.claimTensor(&v, "it", r)
	}
}
