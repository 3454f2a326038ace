package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

// A scope is the threads with which a strong access or a fence can synchronise. The widest comes first.
// There is one GPU, and the host waits for a launch, so .sys is as .gpu.
type scope uint8

const (
	gpuScope scope = iota
	clusterScope
	blockScope
	scopeCount
)

func (s scope) String() string { return [...]string{".gpu", ".cluster", ".cta"}[s] }

// An ordering is how an access or a fence takes part in the memory model.
type ordering struct {
	strong, acquires, releases bool
	scope                      scope
	volatile                   bool
	incoherent                 bool // it is ld.global.nc or ldu, for memory that does not change
}

func (d *decoder) ordering(sem ptx.Sem, s ptx.Scope) ordering {
	both := sem == ptx.SemAcqRel || sem == ptx.SemSC
	o := ordering{
		strong: sem != 0 && sem != ptx.SemWeak, acquires: both || sem == ptx.SemAcquire, releases: both || sem == ptx.SemRelease,
		volatile: sem == ptx.SemVolatile, scope: map[ptx.Scope]scope{ptx.ScopeCluster: clusterScope, ptx.ScopeCTA: blockScope}[s],
	}
	d.program.narrowest = max(d.program.narrowest, o.scope)
	return o
}

// accessOrdering is ordering for an access. If a strong one may reach global memory, the clusters run in order.
func (d *decoder) accessOrdering(a address, sem ptx.Sem, s ptx.Scope) ordering {
	o := d.ordering(sem, s)
	d.program.ordered = d.program.ordered || o.strong && (a.space == 0 || a.space == ptx.Global)
	return o
}

// relaxed reports whether a barrier's arrival or wait orders nothing by itself.
func (d *decoder) relaxed(sem ptx.Sem) bool {
	d.program.listens = d.program.listens || sem == ptx.SemRelaxed
	return sem == ptx.SemRelaxed
}

// A flagWord is a place that strong writes have released through.
type flagWord struct {
	wide *news
	near map[audience]*news
	// writer is the thread of the last write, and own what that has released here, which its further stores carry on.
	writer audience
	own    [scopeCount]*news
}

// An audience is a cluster, a block or a thread.
type audience struct {
	cluster int64
	part    int // -1 for the whole cluster
}

func (w *warp) audience(s scope) audience {
	if s == clusterScope {
		return audience{w.cluster.index, -1}
	}
	return audience{w.cluster.index, int(w.block.rank)}
}

// flagWords returns where the flag at a location is kept, and under which key. Nothing is, for a thread's own memory.
func (w *warp) flagWords(b *block, address uint64) (words *map[uint64]*flagWord, key uint64) {
	switch {
	case b != nil:
		return &w.cluster.sharedFlags, uint64(b.rank)<<rankShift | address
	case address>>regionShift >= firstAllocation:
		return &w.launch.globalFlags, address
	}
	return nil, 0
}

// polls notes a strong read, after which the warp may be waiting for another.
func (w *warp) polls(global bool) {
	w.polled(nil)
	w.jostle()
	if global {
		w.cluster.watching++
	}
}

// readFlag lets some lanes' strong read take what was released through a word.
func (w *warp) readFlag(lanes mask, b *block, address uint64, o ordering) {
	words, key := w.flagWords(b, address)
	if words == nil || (*words)[key] == nil {
		return
	}
	word := (*words)[key]
	var found [scopeCount]*news
	for s := o.scope; s <= w.launch.narrowest; s++ {
		if found[s] = word.wide; s != gpuScope {
			found[s] = word.near[w.audience(s)]
		}
	}
	w.hear(lanes, func(h hearsay) hearsay {
		for s, n := range found {
			if o.acquires {
				h.heard = w.cluster.unite(h.heard, n)
			} else {
				h.seen[s] = w.cluster.unite(h.seen[s], n)
			}
		}
		return h
	})
}

// readFlags is readFlag for each element of each lane of a load.
func (r *reach) readFlags(w *warp, o ordering, elements, size int) {
	for rest := r.lanes; rest != 0; {
		at, alike := r.at[rest.first()], mask(0)
		for l := range rest.lanes() {
			alike |= mask(flag(r.at[l] == at)) << l
		}
		rest &^= alike
		for i := range elements {
			w.readFlag(alike, r.block, r.origin+at+uint64(i*size), o)
		}
	}
}

// writeFlags is writeFlag for each element of each lane of a store.
func (r *reach) writeFlags(w *warp, o ordering, elements, size int) {
	for l := range r.lanes.lanes() {
		for i := range elements {
			w.writeFlag(l, r.block, r.origin+r.at[l]+uint64(i*size), o, false)
		}
	}
	w.endRelease(o)
}

// writeFlag follows a strong write. It releases if it says so or comes after a fence. An atomic carries on what
// earlier writes released, and a store ends that.
func (w *warp) writeFlag(lane int, b *block, address uint64, o ordering, atomic bool) {
	if o.releases {
		w.loads.finish()
	}
	words, key := w.flagWords(b, address)
	if words == nil || !w.launch.listens {
		return
	}
	var released [scopeCount]*news
	var own *news
	if o.releases {
		own = w.snapshot(lane).of(1 << lane)
	}
	for s := range w.launch.narrowest + 1 {
		if released[s] = own; own == nil || s < o.scope {
			released[s] = w.fenced(lane, s)
		}
	}
	word, writer := (*words)[key], audience{w.cluster.index, int(w.agent) + lane}
	if word == nil {
		if released == [scopeCount]*news{} {
			return
		}
		if word = new(flagWord); *words == nil {
			*words = map[uint64]*flagWord{}
		}
		(*words)[key] = word
	}
	for s := range scopeCount {
		if word.writer == writer && (!o.releases || s < o.scope) {
			released[s] = union(word.own[s], released[s])
		}
	}
	if !atomic {
		*word = flagWord{}
	}
	word.writer, word.own = writer, released
	for s := o.scope; s <= w.launch.narrowest; s++ {
		if s == gpuScope {
			word.wide = union(word.wide, released[s])
		} else if released[s] != nil {
			if word.near == nil {
				word.near = map[audience]*news{}
			}
			word.near[w.audience(s)] = union(word.near[w.audience(s)], released[s])
		}
	}
}

// endRelease follows a strong write, and sets the warp's later accesses apart from those that it may have released.
func (w *warp) endRelease(o ordering) {
	w.time += uint32(flag(o.releases))
	w.jostle()
}

// snapshot returns what a lane knows and has done, for a release.
func (w *warp) snapshot(lane int) *snapshot {
	return &snapshot{
		releaseNote: releaseNote{times: w.known[lane].times, cluster: uint32(w.cluster.index), agent: w.agent, time: w.time, synced: w.synced},
		heard:       w.known[lane].rumours().heard, ledger: w.cluster.ledger,
	}
}

// A snapshot is the state of lanes that knew the same when they released. Each of them releases only its own accesses.
type snapshot struct {
	releaseNote
	heard  *news
	ledger *ledger
	latest *news // that it has given
}

func (s *snapshot) of(lanes mask) *news {
	if s.latest == nil || s.lanes != lanes {
		s.lanes, s.latest = lanes, s.ledger.newItem(s.heard, nil)
		s.latest.release = new(s.releaseNote)
	}
	return s.latest
}

// fences holds, for each scope, the latest fence of each lane of a warp that no barrier has yet put into its clock.
type fences [scopeCount][warpSize]*snapshot

// readied returns what the fences of some lanes would release to a scope, apart from what their clocks hold.
func (k *knowledge) readied(lanes mask, s scope) (all *news) {
	for lanes &= k.fencing; lanes != 0; {
		own, alike := k.fences[s][lanes.first()], mask(0)
		for l := range lanes.lanes() {
			alike |= mask(flag(k.fences[s][l] == own)) << l
		}
		if lanes &^= alike; own != nil {
			all = union(all, own.of(alike))
		}
	}
	return all
}

// fenced returns what a lane's strong write would release to a scope.
func (k *knowledge) fenced(lane int, s scope) *news {
	return union(k.readied(1<<lane, s), k.known[lane].rumours().fenced[s])
}

// passFences adds the fences of some lanes to a barrier's tally.
func (k *knowledge) passFences(lanes mask, to *tally) {
	var h hearsay
	for s := range scopeCount {
		h.fenced[s] = k.readied(lanes, s)
	}
	to.hearsay = to.hearsay.with(&h)
}

// unite is union, but gives one item to all the threads that ask for the same, so that they share an inquiry too.
func (c *cluster) unite(a, b *news) *news {
	if a == nil || b == nil {
		return union(a, b)
	}
	for _, u := range c.unions {
		if u[0] == a && u[1] == b {
			return u[2]
		}
	}
	copy(c.unions[1:], c.unions[:])
	c.unions[0] = [3]*news{a, b, union(a, b)}
	return c.unions[0][2]
}

// hear changes the hearsay of some lanes.
func (k *knowledge) hear(lanes mask, change func(hearsay) hearsay) {
	var before, after *clock
	for l := range lanes.lanes() {
		if k.known[l] != before {
			before, after = k.known[l], k.known[l]
			if h := change(before.rumours()); h != before.rumours() {
				after = &clock{before.times, new(h)}
				k.alike = k.alike && lanes == allLanes
			}
		}
		k.known[l] = after
	}
}

// memoryFence acquires what strong reads have found, and readies a release for the strong writes that follow.
func (w *warp) memoryFence(active mask, o ordering) {
	w.loads.finish()
	if !w.launch.listens {
		return
	}
	if o.acquires {
		w.hear(active, func(h hearsay) hearsay {
			for s := o.scope; s < scopeCount; s++ {
				h.heard, h.seen[s] = w.cluster.unite(h.heard, h.seen[s]), nil
			}
			return h
		})
	}
	if !o.releases {
		return
	}
	if w.fences == nil {
		w.fences = new(fences)
	}
	var latest *snapshot
	var known *clock
	for l := range active.lanes() {
		if w.known[l] != known {
			latest, known = w.snapshot(l), w.known[l]
		}
		for s := range w.launch.narrowest + 1 {
			if s >= o.scope {
				w.fences[s][l] = latest
			} else if !w.fencing.has(l) {
				w.fences[s][l] = nil
			}
		}
	}
	w.fencing |= active
	w.time++
}

// releaseFenced is release for a .relaxed arrival at a barrier, which passes on only what a fence has readied,
// and that asynchronous work is complete.
func (w *warp) releaseFenced(active mask, s scope, to *tally) {
	threads := len(w.cluster.warps) * warpSize
	if w.alike && w.fencing == 0 {
		active = 1 << active.first()
	}
	for l := range active.lanes() {
		to.grow(len(w.known[l].times))
		for queue := threads; queue < len(w.known[l].times); queue++ {
			to.raise(agent(queue), w.known[l].times[queue])
		}
		if n := w.fenced(l, min(s, w.launch.narrowest)); n != nil {
			to.hearsay = to.hearsay.with(&hearsay{heard: n})
		}
	}
}

// acquireLater is acquire for a .relaxed wait at an mbarrier, which teaches nothing until a fence.
func (w *warp) acquireLater(active mask, from *clock) {
	n := w.cluster.ledger.newItem(from.rumours().heard, nil)
	n.release = &releaseNote{times: from.times, cluster: uint32(w.cluster.index)}
	w.hear(active, func(h hearsay) hearsay {
		h.seen[blockScope] = w.cluster.unite(h.seen[blockScope], n)
		return h
	})
}
