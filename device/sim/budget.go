package sim

import (
	"fmt"

	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// registerUnit is the multiple in which a thread is given registers.
const registerUnit = 8

// A registerPool is a block's side of setmaxnreg. A warp that exits gives nothing back to it.
type registerPool struct {
	spare  int // given up and not yet taken, counting one lane of each warp
	groups [nvidia.BlockThreads / warpgroupThreads]struct {
		held    int // by each thread; 0 if as at the start
		request *registerRequest
	}
}

// A registerRequest is one setmaxnreg of a warpgroup.
type registerRequest struct {
	pool           *registerPool
	count, more    int // for each thread, and beyond what it holds
	warps, arrived int
	granted        bool
}

func (r *registerRequest) met() bool {
	return r.granted || r.arrived == r.warps && r.more*r.warps <= r.pool.spare
}

func (r *registerRequest) String() string {
	if r.arrived < r.warps {
		return fmt.Sprintf("the rest of their warpgroup, of which %d warps have reached it", r.arrived)
	}
	return fmt.Sprintf("%d more registers for each thread, %d in all; setmaxnreg.dec has left the block %d",
		r.more, r.more*r.warps*warpSize, r.pool.spare*warpSize)
}

// registerLimit returns the most registers that a kernel's directives let a thread start with.
// It is 0 if they do not say, and then ptxas drops every setmaxnreg.
func registerLimit(entry *ptx.Function) int {
	const schedulers = 4 // each has its share of the registers, and of the warps
	threads, blocks := 0, 0
	for _, a := range entry.Attributes {
		product := 1
		for _, n := range a.Values {
			product *= n
		}
		switch a.Name {
		case "maxnreg":
			return product
		case "maxntid", "reqntid":
			threads = product
		case "minnctapersm":
			blocks = product
		}
	}
	if threads <= 0 || blocks <= 0 {
		return 0
	}
	return nvidia.Registers / warpSize / alignUp(alignUp(threads, warpSize)/warpSize*blocks, schedulers) / registerUnit * registerUnit
}

func (d *decoder) setRegisters(x *ptx.Setmaxnreg) bool {
	p, count := d.program, int(x.Count.Value())
	limit := registerLimit(p.entry.source)
	if limit == 0 {
		return d.collective(ptx.Operand{}, func(*warp, mask) {})
	}
	// ptxas starts a thread with what the largest setmaxnreg names, if the directives allow so many.
	p.startRegisters = max(p.startRegisters, alignUp(min(limit, count), registerUnit))
	d.collective(ptx.Operand{}, func(w *warp, active mask) { w.requestRegisters(active.first(), count, x.Action == ptx.ActionInc) })
	return d.emit(func(w *warp, active mask) {
		if r := w.arrival.registers; w.await(active, r) && !r.granted {
			r.granted, r.pool.spare = true, r.pool.spare-r.more*r.warps
			w.cluster.progress++
		}
	})
}

func (w *warp) requestRegisters(lane, count int, grows bool) {
	pool, start := &w.block.registers, w.launch.startRegisters
	if all := start * len(w.block.warps) * warpSize; all > nvidia.Registers {
		w.fail(lane, Illegal, "the block starts with %d registers for each thread, %d in all; a multiprocessor has %d", start, all, nvidia.Registers)
	}
	g := &pool.groups[w.index/warpgroupWarps]
	if g.held == 0 {
		g.held = start
	}
	if g.request == nil {
		g.request = &registerRequest{
			pool: pool, count: count, more: count - g.held, warps: min(len(w.block.warps)-w.index/warpgroupWarps*warpgroupWarps, warpgroupWarps),
		}
	}
	r := g.request
	switch {
	case r.count != count:
		w.fail(lane, Illegal, "it asks for %d registers, and other warps of the warpgroup for %d; all must execute the same one", count, r.count)
	case grows && r.more < 0:
		w.fail(lane, Illegal, "each thread holds %d registers, so %d needs .dec", g.held, count)
	case !grows && r.more > 0:
		w.fail(lane, Illegal, "each thread holds %d registers, so %d needs .inc", g.held, count)
	}
	w.arrival.registers = r
	w.cluster.progress++
	if r.arrived++; r.arrived == r.warps {
		g.held, g.request = count, nil
	}
}
