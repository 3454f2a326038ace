package sim

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A pairCall is a warp's tcgen05.alloc, dealloc or relinquish_alloc_permit for a pair of blocks. A GPU may hold the
// first warp until one of the other block does the same, or may not. So it waits here, and learns nothing by it.
type pairCall struct {
	name    string
	columns uint64
	block   *block
	joined  bool
}

func (c *pairCall) met() bool { return c.joined }

func (c *pairCall) String() string {
	return fmt.Sprintf("a warp of block %d of the cluster to %s too, as cta_group::2 demands", c.block.rank^1, c.name)
}

// meetPeer adds the ops that make an instruction which manages tensor memory collective, if its group is a pair.
func (d *decoder) meetPeer(group ptx.CTAGroup, name string, columns operand) {
	d.aligned(func(w *warp) {
		blocks := w.group(0, group)
		if group != ptx.CTAGroup2 {
			return
		}
		waiting := &blocks[0].pairCalls
		call := &pairCall{name: name, columns: w.uniform(columns, 32, "the number of columns"), block: w.block}
		w.arrival.pair = call
		w.cluster.progress++
		i := slices.IndexFunc(*waiting, func(other *pairCall) bool { return other.block != w.block && other.name == name })
		if i < 0 {
			*waiting = append(*waiting, call)
			return
		}
		other := (*waiting)[i]
		if other.columns != call.columns {
			w.fail(0, Illegal, "it names %d columns, and the other block of the pair %d; they must agree", call.columns, other.columns)
		}
		call.joined, other.joined, *waiting = true, true, slices.Delete(*waiting, i, i+1)
	})
	if group == ptx.CTAGroup2 {
		d.emit(func(w *warp, active mask) { w.await(active, w.arrival.pair) })
	}
}
