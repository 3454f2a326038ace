package sim

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
)

// An extent is a named range of generic addresses: a variable, or a Buffer that was passed.
type extent struct {
	span
	name string
}

func (s span) holds(t span) bool { return s.from <= t.from && t.to <= s.to }

var everywhere = span{0, lowBits(64)}

// bounds holds addresses to the slices and variables that they were computed from.
type bounds struct {
	roots    []extent
	lineages []lineage // by node; nil if no root has a neighbour to run into
}

// A solution is the lineages of a program's nodes, given which of its parameters are pointers.
type solution struct {
	pointers []int // by offset
	lineages []lineage
}

// boundsOf returns the bounds of a launch whose arguments have been encoded.
func (p *program) boundsOf(args []device.Arg, params []byte) (b bounds) {
	var pointers []int
	crowded := len(p.extents) > 1
	b.roots = slices.Clip(p.extents)
	var find func(arg device.Arg, offset, number int)
	find = func(arg device.Arg, offset, number int) {
		switch arg := arg.(type) {
		case device.Struct:
			for _, f := range arg.Fields {
				find(f.Value, offset+f.Offset, number)
			}
		case device.Buffer:
			address := getBytes(params[offset:][:8])
			s := span{address, address + uint64(arg.Size)}
			crowded = crowded || !arg.IsNull() && arg.Size < p.gpu.memory()[address>>regionShift].written.size
			pointers, b.roots = append(pointers, offset), append(b.roots, extent{s, p.parameters[number].name})
		}
	}
	for i, arg := range args {
		find(arg, p.parameters[i].offset, i)
	}
	if !crowded {
		return b
	}
	s := p.solution.Load()
	if s == nil || !slices.Equal(s.pointers, pointers) {
		s = &solution{pointers, p.solve(pointers)}
		p.solution.Store(s)
	}
	b.lineages = s.lineages
	return b
}

func (p *program) solve(pointers []int) []lineage {
	lineages := make([]lineage, firstNode+p.pedigree.nodes)
	root := func(i int) lineage { return lineage{roots: 1 << i, plain: i >= 64} }
	for i, n := range p.pedigree.variables {
		lineages[n] = root(i)
	}
	for _, n := range p.pedigree.parameters {
		lineages[n] = lineage{plain: true, foreign: true}
	}
	for i, offset := range pointers {
		if n, read := p.pedigree.parameters[offset]; read {
			lineages[n] = root(len(p.extents) + i)
		}
	}
	return p.pedigree.solve(lineages)
}

// span returns the generic addresses of a location, as if it were in the first block of the cluster.
func (p *location) span() span {
	from := p.address
	if p.block != nil {
		from += sharedWindow
	}
	return span{from, from + uint64(len(p.data))}
}

// confine checks that an access lies in what its address was computed from, and returns how far that reaches.
func (w *warp) confine(lane int, from node, access span) span {
	b := &w.launch.bounds
	if access.from == access.to {
		return everywhere
	}
	if b.lineages == nil || !b.lineages[from].confined() {
		return w.confineLoosely(lane, access)
	}
	roots := b.lineages[from].roots
	for rest := roots; rest != 0; rest &= rest - 1 {
		if root := &b.roots[bits.TrailingZeros64(rest)]; root.holds(access) {
			return root.span
		}
	}
	var left []extent
	for ; roots != 0; roots &= roots - 1 {
		left = append(left, b.roots[bits.TrailingZeros64(roots)])
	}
	return w.overrun(lane, access, left...)
}

// confineLoosely is confine for an address of unknown lineage. It must lie in some variable, or where some Buffer has pointed.
func (w *warp) confineLoosely(lane int, access span) span {
	p := w.launch.program
	switch region := access.from >> regionShift; {
	case region >= firstAllocation:
		a := w.launch.regions[region]
		if s, ok := a.exposed.around(access); ok {
			return s
		}
		w.complain(lane, SliceOverrun, "%d bytes at offset %d of an allocation, where no Buffer that was given to a kernel lies",
			access.to-access.from, access.from-a.address)
	case region == sharedWindow>>regionShift && len(p.extents) > 1 && access.from < sharedWindow+sharedStart+uint64(p.sharedBytes):
		v := p.variableAt(access.from)
		if v.holds(access) {
			return v.span
		}
		return w.overrun(lane, access, v)
	}
	return everywhere
}

// variableAt returns the last variable that starts no later than a generic address in shared memory.
func (p *program) variableAt(address uint64) (found extent) {
	for _, v := range p.extents {
		if v.from <= address && v.from >= found.from {
			found = v
		}
	}
	return found
}

// sharedPlace describes a shared address.
func (p *program) sharedPlace(address uint64) string {
	if v := p.variableAt(sharedWindow + address); sharedWindow+address < v.to {
		return fmt.Sprintf("shared address %#x, byte %d of %s", address, sharedWindow+address-v.from, v.name)
	}
	return fmt.Sprintf("shared address %#x", address)
}

// overrun reports an access that is in none of the extents that it may be in. If that is switched off, it may be anywhere.
func (w *warp) overrun(lane int, access span, left ...extent) span {
	fault, kind := VariableOverrun, ""
	if access.from>>regionShift >= firstAllocation {
		fault, kind = SliceOverrun, "the Buffer of "
	}
	if w.launch.ignores(fault) {
		return everywhere
	}
	if near := slices.DeleteFunc(slices.Clone(left), func(e extent) bool { return e.from>>regionShift != access.from>>regionShift }); len(near) > 0 {
		left = near
	}
	var places []string
	for _, e := range left {
		places = append(places, fmt.Sprintf("at offset %d of %s%s, which has %d", int64(access.from-e.from), kind, e.name, e.to-e.from))
	}
	detail := fmt.Sprintf("%d bytes %s", access.to-access.from, strings.Join(places, ", or "))
	for _, e := range w.launch.bounds.roots {
		if e.overlaps(access) && !slices.Contains(left, e) {
			detail += "; they reach into " + kind + e.name
			break
		}
	}
	panic(w.report(lane, fault, "%s", detail))
}

// An exposure is the parts of an allocation whose addresses have been given out. No other pointer into it can exist.
type exposure struct {
	all   atomic.Bool
	mu    sync.RWMutex
	spans []span // in order, with gaps between
}

// first returns the index of the first span that ends no earlier than an address.
func (e *exposure) first(address uint64) int {
	i, _ := slices.BinarySearchFunc(e.spans, address, func(s span, address uint64) int { return int(int64(s.to - address)) })
	return i
}

// expose notes that the address of a range of the allocation has been given out.
func (a *allocation) expose(offset, size int) {
	e, s := &a.exposed, span{a.address + uint64(offset), a.address + uint64(offset+size)}
	if e.all.Load() {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	from := e.first(s.from)
	to := from
	for ; to < len(e.spans) && e.spans[to].from <= s.to; to++ {
		s = span{min(s.from, e.spans[to].from), max(s.to, e.spans[to].to)}
	}
	e.spans = slices.Replace(e.spans, from, to, s)
	e.all.Store(s.to-s.from == uint64(a.written.size))
}

// around returns the exposed span that holds an access.
func (e *exposure) around(access span) (span, bool) {
	if e.all.Load() {
		return everywhere, true
	}
	e.mu.RLock()
	defer e.mu.RUnlock()
	if i := e.first(access.from); i < len(e.spans) && e.spans[i].holds(access) {
		return e.spans[i], true
	}
	return span{}, false
}

// extent returns the Buffer of a box's tensor map. It is empty if that is not known.
func (b *box) extent() extent {
	start := b.Buffer.Memory.(mapped).of.address + uint64(b.Buffer.Offset)
	return extent{span{start, start + uint64(b.Buffer.Size)}, "the tensor map"}
}

// confine checks that the rows of a box lie in the Buffer of its tensor map.
func (b *box) confine(w *warp, lane int) {
	buffer := b.extent()
	for _, row := range b.spans {
		if b.Buffer.Size == 0 {
			w.confineLoosely(lane, row)
		} else if !buffer.holds(row) {
			w.overrun(lane, row, buffer)
		}
	}
}

// checkTail reports a TMA store into rows that end inside a chunk. If that is switched off, it
// lengthens them as an H100 does, but not past the Buffer.
func (b *box) checkTail(w *warp, lane int) {
	if len(b.spans) == 0 || b.spans[0].to%chunkBytes == 0 {
		return
	}
	rest := chunkBytes - b.spans[0].to%chunkBytes
	w.complain(lane, RaggedStore, "a row of the tensor has %d bytes, and TMA writes whole %d: an H100 overwrites the %d bytes after each row",
		b.Dims[0]*b.Element.Bits()/8, chunkBytes, rest)
	buffer, next := b.extent(), 0
	for i, row := range b.rows {
		if len(row) == 0 {
			continue
		}
		s, more := &b.spans[next], min(rest, uint64(cap(row)-len(row)))
		if b.Buffer.Size != 0 {
			more = min(more, max(buffer.to, s.to)-s.to)
		}
		b.rows[i], s.to, next = row[:len(row)+int(more)], s.to+more, next+1
	}
}
