package sim

import (
	"context"
	"errors"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
)

// A launch is one run of a program.
type launch struct {
	*program
	ctx         context.Context
	grid        device.Dim3
	params      []byte
	bounds      bounds
	regions     []*allocation
	clusters    int64
	cooperative bool
	// prerequisites are the kernels that may still be running, if the launch is dependent.
	prerequisites []prerequisite
	earlierWrites []span // all of theirs
	// checksGlobal says that races on global memory are looked for. Otherwise only the footprint is kept.
	checksGlobal bool
	// shuffles is the order that a seed gives each window of clusters, and a last one that is not full.
	shuffles [2][]int
	// unskimmed are the regions that an attempt took to be read-only, wrongly.
	unskimmed map[uint64]bool

	attempt
}

// An attempt is all that changes as a launch runs. A launch that is undone starts a new one, so
// whatever a launch gathers for the user belongs here, and is handed over when the last has ended.
type attempt struct {
	parallel bool         // clusters run side by side
	next     atomic.Int64 // the cluster to start next
	failed   atomic.Int64 // the lowest cluster that went wrong; later ones give up

	memory  globalShadow
	skimmed []span // once the clusters have ended
	// These are for clusters that can see one another, and so share a goroutine.
	globalFlags  map[uint64]*flagWord
	allFences    map[uint32]*proxyFences // by cluster
	sharedLedger ledger

	printedBytes atomic.Int64
	heldBack     atomic.Bool // a block waited for its prerequisites before it let a dependent launch start
	meters       []meter     // for program.profiled

	mu         sync.Mutex
	err        error
	printed    []printed
	allSkims   []*skims
	handedOver []*news // what fences released before griddepcontrol.launch_dependents
}

type printed struct {
	cluster int64
	text    []byte
}

// run runs a call that is first in a queue, and returns what it touched if that is wanted.
func (c *binding) run(ctx context.Context, q *queue) (touched footprint, err error) {
	p := c.program
	l := &launch{program: p, ctx: ctx, grid: c.grid, params: c.params, bounds: c.bounds, regions: p.gpu.memory(), unskimmed: map[uint64]bool{}}
	l.clusters = int64(l.grid.Count() / p.cluster.Count())
	l.checksGlobal = !p.ignores(GlobalRace)
	l.cooperative, l.prerequisites, q.prerequisites = c.cooperative, q.prerequisites, nil
	for _, earlier := range l.prerequisites {
		l.earlierWrites = merged(l.earlierWrites, merged(slices.Clip(earlier.weak.written), earlier.strong.written))
	}
	l.shuffleGrid()
	l.clearWorkspace()
	wantsFootprint := p.gpu.hasRivals(q)
	if l.run(); wantsFootprint {
		touched = l.footprint()
	}
	if q.nextIsDependent() {
		q.prerequisites = l.forDependent()
	}
	if r, ok := errors.AsType[*Report](l.err); ok {
		l.explainTrap(r)
		r.Fault, r.Kind, r.Seed = r.Fault.broad(), r.Fault, p.gpu.config.Seed
	}
	slices.SortFunc(l.printed, func(a, b printed) int { return int(a.cluster - b.cluster) })
	for _, out := range l.printed {
		// What clusters after a failed one print depends on timing.
		if out.cluster <= l.failed.Load() {
			if _, err := p.gpu.config.Output.Write(out.text); err != nil {
				return touched, errors.Join(l.err, err)
			}
		}
	}
	return touched, l.err
}

// run runs the grid, and again if the outcome may have depended on timing or on an access that was forgotten.
func (l *launch) run() {
	parallel := !l.ordered && l.clusters > 1 && runtime.GOMAXPROCS(0) > 1
	var thorough map[uint64]uint16
	for {
		l.attempt = attempt{
			parallel: parallel, allFences: map[uint32]*proxyFences{}, meters: make([]meter, len(l.profiled)),
			memory: globalShadow{directories: map[uint64]*directory{}, thorough: thorough},
		}
		if l.failed.Store(l.clusters); parallel {
			l.runOnAllCores()
		} else {
			l.runInOrder()
		}
		l.skimmed = l.gatherSkims()
		wasCrossed, misjudged := errors.Is(l.err, crossed{}), l.misjudged()
		if maps.Copy(l.unskimmed, misjudged); !wasCrossed && (!l.memory.doubted.Load() && len(misjudged) == 0 || l.ctx.Err() != nil) {
			l.gpu.config.Profile.add(l.profiled, l.meters)
			return
		}
		parallel, thorough = parallel && !wasCrossed, l.undo()
	}
}

// take claims the next cluster that has not started.
func (l *launch) take() (index int64, ok bool) {
	index = l.next.Add(1) - 1
	return index, index < l.failed.Load()
}

// finish records how a cluster ended. The lowest cluster's error wins, whichever came first.
func (l *launch) finish(c *cluster, err error) {
	if !errors.Is(err, crossed{}) {
		err = c.suspicion.verdict(err)
	}
	if err == nil && len(c.output) == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(c.output) > 0 {
		l.printed = append(l.printed, printed{c.index, c.output})
	}
	if errors.Is(err, crossed{}) {
		l.err = err
		l.failed.Store(-1)
	} else if err != nil && c.index < l.failed.Load() {
		l.err = err
		l.failed.Store(c.index)
	}
}

func (l *launch) runOnAllCores() {
	var workers sync.WaitGroup
	for range min(int64(runtime.GOMAXPROCS(0)), l.clusters) {
		workers.Go(func() {
			c := l.takeCluster(l.newSkims())
			defer c.leave()
			for index, ok := l.take(); ok; index, ok = l.take() {
				c.start(index)
				done, err := c.run(false)
				if !done {
					err = crossed{} // it waits for a cluster that may not get a core
				}
				l.finish(c, err)
			}
		})
	}
	workers.Wait()
}

// room returns how many clusters can wait for one another.
func (l *launch) room() int {
	if l.cooperative {
		return int(l.clusters)
	}
	return max(min(residentWarps/(l.warpsPerBlock()*l.cluster.Count()), int(4*maxRegisterBytes/l.registerBytes())), 1)
}

// runInOrder runs one cluster after another, which makes global atomics repeatable.
// While those that have started only poll global memory, it starts more.
func (l *launch) runInOrder() {
	var resident []*cluster
	var spare *cluster
	room, skims := l.room(), l.newSkims()
	for {
		admitted := false
		// The blocks of a cooperative launch all start at once, which spares the first ones from polling for each of the rest.
		// For the same reason, the more of any launch are waiting, the more start.
		wanted := len(resident) + 1 + len(resident)/2*int(flag(len(resident) > interleaved))
		for more := true; more && len(resident) < room; {
			var index int64
			if index, more = l.take(); more {
				admitted, more = true, l.cooperative || len(resident)+1 < wanted
				if spare == nil {
					spare = l.takeCluster(skims)
				}
				spare.start(index)
				resident, spare = append(resident, spare), nil
			}
		}
		if len(resident) == 0 {
			if spare != nil {
				spare.leave()
			}
			return
		}
		stuck, waiting := !admitted, resident[:0]
		for _, c := range resident {
			before := c.progress
			done, err := c.run(l.ordered && len(resident) <= interleaved)
			if done {
				l.finish(c, err)
				spare = c
			} else {
				waiting = append(waiting, c)
			}
			if err != nil {
				return
			}
			stuck = stuck && !done && c.frozen && c.progress == before
		}
		if resident = waiting; stuck {
			l.finish(resident[0], resident[0].deadlock())
			return
		}
	}
}
