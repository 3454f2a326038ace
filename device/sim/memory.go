package sim

import (
	"encoding/binary"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// The generic address space is cut into regions. The first few are windows on the other
// spaces, whose addresses have 32 bits, and each of the rest holds one allocation.
const (
	regionShift = 36
	// regionMargin lies before an allocation in its region, so that a negative index is reported against it.
	regionMargin = 1 << 34

	sharedWindow    = 1 << regionShift
	localWindow     = 2 << regionShift
	paramWindow     = 3 << regionShift
	constWindow     = 4 << regionShift
	functionWindow  = 5 << regionShift
	firstAllocation = 6

	// As on the hardware, shared addresses start after a reserved kilobyte, and their top byte is the
	// block's rank in its cluster. Kernels count on both: they mask addresses to reach the other block of a pair.
	sharedStart = 1024
	rankShift   = 24

	// paramStart sets the addresses of a kernel's parameters apart from those of a function's, which are local.
	paramStart = 1 << 30
)

// generic converts an address in a space to a generic one.
func generic(space ptx.Space, address uint64) uint64 {
	short := uint64(uint32(address))
	switch {
	case space == ptx.Shared:
		return sharedWindow + short
	case space == ptx.Const:
		return constWindow + short
	case space == ptx.Param && short >= paramStart:
		return paramWindow + short
	case space == ptx.Param || space == ptx.Local:
		return localWindow + short
	}
	return address
}

// An address is an operand in brackets.
type address struct {
	base    operand
	offset  uint64
	keep    uint64    // the bits of the base register
	space   ptx.Space // a base space, or 0 for generic
	from    node      // the base's, for its lineage
	cluster bool      // it may name another block's shared memory
}

func (d *decoder) address(o ptx.Operand, space ptx.Space) address {
	a := address{base: d.constant(0), offset: uint64(o.Value()), keep: lowBits(64)}
	switch o.Kind() {
	case ptx.RegisterOperand:
		a.base, a.keep = operand{slot: d.registers.slotOf(o)}, lowBits(o.Type().Bits())
	case ptx.SymbolOperand, ptx.IndexedOperand:
		if a = d.symbolAddress(o); space == 0 {
			space = a.space
		}
	}
	a.from = d.nodeOf(o)
	a.space, a.cluster = space.Base(), space == 0 || space == ptx.SharedCluster
	return a
}

func (d *decoder) symbolAddress(o ptx.Operand) address {
	if o.Kind() == ptx.IndexedOperand {
		register, constant := o.Index()
		array, index := d.symbolAddress(d.module.Operand(o.Symbol())), d.registers.slotAt(register)
		s, extend := d.module.Symbol(o.Symbol()), 64-d.function.source.Registers[register].Type.Bits()
		size := uint64(s.Type.Bits()/8) * uint64(max(s.Vector, 1))
		element := d.computed(func(w *warp, l int) uint64 {
			return array.in(w, l) + uint64(int64(w.regs[index][l])<<extend>>extend+int64(constant))*size
		})
		return address{base: element, keep: array.keep, space: array.space}
	}
	h := d.homes[o.Symbol()]
	a := address{base: d.constant(0), offset: h.address + uint64(o.Value()), keep: lowBits(64), space: h.space}
	switch h.space {
	case 0:
		d.refuse("of " + d.module.Symbol(o.Symbol()).Name + ", which has no memory here")
	case ptx.Shared:
		a.base = operand{slot: windowSlot}
	case ptx.Local:
		a.base = operand{slot: frameSlot}
	}
	return a
}

func (a *address) in(w *warp, lane int) uint64 { return (w.reg(a.base)[lane] + a.offset) & a.keep }

// A location is bytes that an address was found to name.
type location struct {
	data    []byte
	block   *block // if they are shared
	address uint64 // without the block's rank if they are shared, and otherwise generic
}

func (p *location) global() bool { return p.address>>regionShift >= firstAllocation }

// within returns the same range of another block's shared memory.
func (p location) within(b *block) location {
	return location{b.shared[p.address-sharedStart:][:len(p.data)], b, p.address}
}

// find checks a lane's address, and returns the bytes that it names.
func (a *address) find(w *warp, lane, size, align int) location {
	if a.space == ptx.Shared {
		return a.shared(w, lane, size, align)
	}
	p := w.locate(lane, a.space, a.in(w, lane), size, align)
	w.confine(lane, a.from, p.span())
	return p
}

// shared is find for an instruction that works only on shared memory. It looks only at the low 32 bits,
// as the hardware does; Triton counts on that, and passes a shared address where a generic one is due.
func (a *address) shared(w *warp, lane, size, align int) location {
	address := a.in(w, lane)
	if a.space != ptx.Shared && address>>regionShift > sharedWindow>>regionShift {
		w.fail(lane, OutOfBounds, "address %#x is not in shared memory, as this instruction needs", address)
	}
	p := w.locateShared(lane, uint32(address), size, align, a.cluster)
	w.confine(lane, a.from, p.span())
	return p
}

func (w *warp) checkAlignment(lane int, address uint64, align int) {
	if address&uint64(align-1) != 0 {
		w.fail(lane, Misaligned, "address %#x must be a multiple of %d", address, align)
	}
}

func (w *warp) locateShared(lane int, address uint32, size, align int, cluster bool) location {
	b, rank, offset := w.block, address>>rankShift, address&(1<<rankShift-1)
	if rank != b.rank && (cluster || rank != 0) {
		if int(rank) >= len(w.cluster.blocks) || !cluster {
			w.fail(lane, OutOfBounds, "shared address %#x names block %d of the cluster, which this instruction cannot reach; %s", address, rank, b.extent())
		}
		b = w.cluster.blocks[rank]
	}
	if !b.holds(offset, uint32(size)) {
		w.fail(lane, OutOfBounds, "%d bytes at shared address %#x; %s", size, offset, b.extent())
	}
	w.checkAlignment(lane, uint64(offset), align)
	return location{b.shared[offset-sharedStart:][:size], b, uint64(offset)}
}

func (w *warp) locate(lane int, space ptx.Space, address uint64, size, align int) location {
	address = generic(space, address)
	region, offset := address>>regionShift, address&(1<<regionShift-1)
	var memory []byte
	var name string
	switch window := region << regionShift; {
	case region >= firstAllocation && region < uint64(len(w.launch.regions)):
		memory, offset, name = w.contents(lane, w.launch.regions[region], address), offset-regionMargin, "an allocation"
	case space == ptx.Global || window < sharedWindow || window > constWindow || offset>>32 != 0:
		w.fail(lane, OutOfBounds, "%d bytes at address %#x, which is in no allocation", size, address)
	case window == sharedWindow:
		return w.locateShared(lane, uint32(address), size, align, true)
	case window == localWindow:
		w.checkAlignment(lane, offset, align)
		return location{data: w.local(lane, offset, size), address: address}
	case window == paramWindow:
		memory, offset, name = w.launch.params, offset-paramStart, "the parameters"
	default:
		memory, name = w.launch.constants, "the constants"
	}
	if offset > uint64(len(memory)) || uint64(size) > uint64(len(memory))-offset {
		w.fail(lane, OutOfBounds, "%d bytes at offset %d of %s of %d bytes", size, int64(offset), name, len(memory))
	}
	w.checkAlignment(lane, address, align)
	return location{data: memory[offset:][:size], address: address}
}

func (w *warp) contents(lane int, a *allocation, address uint64) []byte {
	data := a.data.Load()
	if data == nil {
		w.fail(lane, OutOfBounds, "address %#x is in memory that was freed", address)
	}
	return *data
}

// note checks a thread's access to a location against the other accesses to it.
func (w *warp) note(v *visit, p *location) {
	switch window := p.address >> regionShift << regionShift; {
	case p.block != nil:
		if p.block.live == 0 {
			w.fail(int(v.lane), OutOfBounds, "shared memory of block %d of the cluster, which has exited; it needs a barrier.cluster first", p.block.rank)
		}
		if p.block != w.block && v.unit == byThread {
			w.visitPeer(int(v.lane), p.block)
		}
		v.touch(&p.block.shadow, uint32(p.address-sharedStart), uint32(len(p.data)))
	case window == paramWindow || window == constWindow:
		if v.writes {
			w.fail(int(v.lane), Illegal, "it writes to a kernel's parameters or constants, which are read-only")
		}
	case window != localWindow:
		v.touchBytes(p.address, uint64(len(p.data)))
	}
}

// getBytes reads a little-endian number of 1, 2, 4 or 8 bytes. Like putBytes it is hidden from Go's race
// detector: blocks that share a word of global memory are the kernel's business, and often harmless.
//
//go:norace
func getBytes(b []byte) uint64 {
	switch len(b) {
	case 4:
		return uint64(binary.LittleEndian.Uint32(b))
	case 8:
		return binary.LittleEndian.Uint64(b)
	case 2:
		return uint64(binary.LittleEndian.Uint16(b))
	}
	return uint64(b[0])
}

//go:norace
func putBytes(b []byte, x uint64) {
	switch len(b) {
	case 4:
		binary.LittleEndian.PutUint32(b, uint32(x))
	case 8:
		binary.LittleEndian.PutUint64(b, x)
	case 2:
		binary.LittleEndian.PutUint16(b, uint16(x))
	default:
		b[0] = byte(x)
	}
}

// addressing models the instructions that convert and inspect addresses.
func (d *decoder) addressing(x ptx.Instruction) bool {
	derive := func(result, from ptx.Operand, t ptx.Type, f func(w *warp, lane int, address uint64) uint64) bool {
		a, to, keep := d.source(from, t), d.dest(result), lowBits(t.Bits())
		return d.eachLane(func(w *warp, l int) { w.reg(to)[l] = f(w, l, w.reg(a)[l]&keep) })
	}
	switch x := x.(type) {
	case *ptx.Cvta:
		space, keep := x.Space.Base(), lowBits(x.Type.Bits())
		if x.To && space != ptx.Global {
			space, keep = ptx.Global, lowBits(32)
		}
		if space == ptx.Global {
			return d.compute(x.D, lanewise(func(a, _, _ uint64) uint64 { return a & keep }))
		}
		return derive(x.D, x.A, x.Type, func(_ *warp, _ int, a uint64) uint64 { return generic(space, a) })
	case *ptx.Isspacep:
		return derive(x.P, x.A, ptx.U64, func(w *warp, _ int, a uint64) uint64 { return flag(w.inSpace(x.Space, a)) })
	case *ptx.Getctarank:
		return derive(x.D, x.A, x.Type, func(_ *warp, _ int, a uint64) uint64 { return uint64(uint32(a) >> rankShift) })
	case *ptx.Mapa:
		rank := d.source(x.B, ptx.U32)
		return derive(x.D, x.A, x.Type, func(w *warp, l int, a uint64) uint64 {
			return a&^(0xff<<rankShift) | min(w.reg(rank)[l]&lowBits(32), 0xff)<<rankShift
		})
	}
	return false
}

func (w *warp) inSpace(space ptx.Space, address uint64) bool {
	window := address >> regionShift << regionShift
	switch space.Base() {
	case ptx.Global:
		return window != sharedWindow && window != localWindow && window != constWindow
	case ptx.Shared:
		return window == sharedWindow && (space == ptx.SharedCluster || uint32(address)>>rankShift == w.block.rank)
	}
	return window == generic(space.Base(), paramStart)-paramStart
}
