package sim

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device/driver"
)

// hostMemory is pinned memory. The host's stores to it cannot be watched, so they are found afterwards, by what has changed.
// The schedule's lock guards all but the allocation.
type hostMemory struct {
	*allocation
	// seen is what the bytes that unfinished copies use were when they were last looked at.
	seen []byte
	// uses are the copies that the host does not know to be done, and bounds covers them all.
	uses   map[*hostUse]bool
	bounds span
}

// A hostUse is one copy's use of pinned memory.
type hostUse struct {
	memory *hostMemory
	// span counts from the start of the memory.
	span
	writes bool
	task   *task
}

func (g *gpu) AllocHost(size int) (driver.HostMemory, error) {
	a, err := g.allocate(size)
	if err != nil {
		return nil, err
	}
	a.written.add(0, size) // the host writes it unseen
	return &hostMemory{allocation: a, seen: make([]byte, size), uses: map[*hostUse]bool{}}, nil
}

func (m *hostMemory) Bytes() []byte { return *m.data.Load() }

func useOfHost(s driver.Span, writes bool) *hostUse {
	return &hostUse{memory: s.Memory.(*hostMemory), span: span{uint64(s.Offset), uint64(s.Offset + s.Size)}, writes: writes}
}

// begin is called when the copy is queued. From then on the host must leave its bytes alone.
func (u *hostUse) begin(t *task) {
	m := u.memory
	u.task = t
	u.checkUnchanged()
	u.remember()
	if len(m.uses) == 0 {
		m.bounds = u.span
	}
	m.uses[u], m.bounds = true, span{min(m.bounds.from, u.from), max(m.bounds.to, u.to)}
}

// end is called when the host learns that the copy is done.
func (u *hostUse) end() { delete(u.memory.uses, u) }

func (u *hostUse) remember() { copy(u.memory.seen[u.from:u.to], u.memory.Bytes()[u.from:]) }

// checkUnchanged fails the unfinished copies whose bytes the host has changed, among those that this one uses.
func (u *hostUse) checkUnchanged() {
	m, now := u.memory, u.memory.Bytes()
	if len(m.uses) == 0 || !m.bounds.overlaps(u.span) || !m.gpu.checksStreams() || bytes.Equal(now[u.from:u.to], m.seen[u.from:u.to]) {
		return
	}
	var spoiled []*hostUse
	for other := range m.uses {
		if from, to := max(u.from, other.from), min(u.to, other.to); from < to && !bytes.Equal(now[from:to], m.seen[from:to]) {
			spoiled = append(spoiled, other)
		}
	}
	// Each queue reports its first.
	slices.SortFunc(spoiled, func(a, b *hostUse) int { return int(a.task.index) - int(b.task.index) })
	for _, other := range spoiled {
		at, verb := max(u.from, other.from), "reads"
		for now[at] == m.seen[at] {
			at++
		}
		if other.writes {
			verb = "writes"
		}
		other.task.queue.fail(other.task, &streamRace{fmt.Sprintf("the host wrote byte %d of pinned memory of %d, which %v %s; wait for the copy with Sync first",
			at, len(now), other.task, verb)})
	}
}
