package sim

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A reach is the lanes of one load or store whose addresses lie in one memory.
// Nearly always that is all of them, so the memory is looked up once for the warp.
type reach struct {
	location // of the first lane
	lanes    mask
	memory   []byte
	at       [warpSize]uint64 // each lane's offset in memory
	origin   uint64           // the address of memory, as a location has it
}

// reach checks the address of the first of some lanes, and takes in those after it for as long as they are as good.
func (a *address) reach(w *warp, active mask, size int, r *reach) {
	first := active.first()
	switch r.location = a.find(w, first, size, size); {
	case r.block != nil:
		r.memory, r.origin = r.block.shared, sharedStart
	case r.global():
		allocation := w.launch.regions[r.address>>regionShift]
		r.memory, r.origin = w.contents(first, allocation, r.address), allocation.address
	default:
		r.lanes, r.memory, r.origin, r.at[first] = 1<<first, r.data, r.address, 0
		return
	}
	// The lanes that are as good have offsets from least up to least+room.
	access := r.span()
	bounds, start := w.confine(first, a.from, access), access.from-(r.address-r.origin)
	least := max(bounds.from, start) - start
	base, offset, keep, room := w.reg(a.base), a.offset, a.keep, min(bounds.to-start, uint64(len(r.memory)))-uint64(size)-least
	bias := r.address - r.origin - a.in(w, first)
	r.lanes = active
	for l := range active.lanes() {
		at := (base[l]+offset)&keep + bias
		if at-least > room || at&uint64(size-1) != 0 {
			r.lanes &= 1<<l - 1
			return
		}
		r.at[l] = at
	}
}

// spread reports whether the lanes have different addresses.
func (r *reach) spread() bool {
	for l := range r.lanes.lanes() {
		if r.at[l] != r.at[r.lanes.first()] {
			return true
		}
	}
	return false
}

// watched returns the lanes whose accesses must be noted one by one. Those to global memory it notes itself, all at once.
func (r *reach) watched(v *visit, skipped uint32) mask {
	if !r.global() || skipped != 0 {
		return r.lanes
	}
	v.touchLanes(r.lanes, &r.at, r.origin, uint64(len(r.data)))
	return 0
}

// note is warp.note for one lane, less the bytes that skipped has a bit for.
func (r *reach) note(v *visit, lane int, skipped uint32) {
	v.moveTo(lane)
	at, size := r.at[lane], len(r.data)
	if r.block == v.by.block && skipped == 0 {
		v.touch(&r.block.shadow, uint32(at), uint32(size))
		return
	}
	for from := 0; from < size; from++ {
		if n := min(bits.TrailingZeros32(skipped>>from), size-from); n > 0 {
			v.by.note(v, &location{r.memory[at:][from:][:n], r.block, r.origin + at + uint64(from)})
			from += n
		}
	}
}

// read fills registers with the elements of each lane's bytes, and extends their signs by some bits.
//
//go:norace
func (r *reach) read(w *warp, to []operand, size int, extend uint) {
	if len(to) == 4 && size == 4 && extend == 0 {
		x, y, z, t := &w.regs[to[0].slot], &w.regs[to[1].slot], &w.regs[to[2].slot], &w.regs[to[3].slot]
		for l := range r.lanes.lanes() {
			chunk := (*[chunkBytes]byte)(r.memory[r.at[l]:])
			low, high := binary.LittleEndian.Uint64(chunk[:]), binary.LittleEndian.Uint64(chunk[8:])
			x[l], y[l], z[l], t[l] = low&math.MaxUint32, low>>32, high&math.MaxUint32, high>>32
		}
		return
	}
	for i, o := range to {
		register, memory := &w.regs[o.slot], r.memory[i*size:]
		for l := range r.lanes.lanes() {
			register[l] = uint64(int64(getBytes(memory[r.at[l]:][:size])) << (extend & 63) >> (extend & 63))
		}
	}
}
