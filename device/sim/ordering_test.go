package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
)

// checkInEveryOrder is checkSnippets with no seed and with a few. What a report says may depend on the order; its fault may not.
func checkInEveryOrder(t *testing.T, snippets []snippet) {
	checkSnippets(t, snippets)
	for seed := range uint64(4) {
		for i := range snippets {
			snippets[i].config.Seed, snippets[i].says = seed+1, "the seed is"
		}
		checkSnippets(t, snippets)
	}
}

// These are the ways in which a split sum is put together. Each block adds its number plus one, for each thread.
func TestSumsOfBlocks(t *testing.T) {
	const part, sum = `add.u32 %r1, %b, 1; mad.wide.u32 %d0, %t, 4, %out;`, 1 + 2 + 3 + 4 + 5 + 6
	// As CUTLASS's serial split-K: each block waits for its turn, adds to the output, and passes the turn on.
	serial := snippet{name: "split-K", threads: 64, blocks: 6, words: 64, want: always(sum), body: part + `
		turn: @%p0 ld.acquire.gpu.global.u32 %v, [%in]; setp.ne.and.u32 %p1, %v, %b, %p0; bar.red.or.pred %p1, 0, %p1; @%p1 bra turn;
		ld.global.u32 %v, [%d0]; add.u32 %v, %v, %r1; st.global.u32 [%d0], %v; bar.sync 1; @%p0 st.release.gpu.global.u32 [%in], %r1;`}
	// As its stream-K: the others leave their parts and count up, and the last waits, adds them and resets the count.
	stream := snippet{name: "stream-K", threads: 64, blocks: 6, words: 64, want: always(sum), body: part + `
		setp.eq.u32 %p1, %b, 5; @%p1 bra owner;
		st.global.u32 [%mine+256], %r1; bar.sync 1; @%p0 fence.acq_rel.gpu; @%p0 red.relaxed.gpu.global.add.u32 [%in], 1; exit;
		owner: @!%p0 bra ready; poll: ld.acquire.gpu.global.u32 %r0, [%in]; setp.lt.u32 %p1, %r0, 5; @%p1 bra poll; st.global.u32 [%in], 0;
		ready: bar.sync 2; mov.u32 %r0, 0;
		next: mad.wide.u32 %d1, %r0, 256, %d0; ld.global.u32 %v, [%d1+256]; add.u32 %r1, %r1, %v; add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 5; @%p1 bra next;
		st.global.u32 [%d0], %r1;`}
	// As Triton's layer norm: a lock around the sum.
	locked := snippet{name: "a lock", threads: 64, blocks: 6, words: 64, want: always(sum), body: part + `
		@!%p0 bra held; lock: atom.acq_rel.gpu.global.cas.b32 %r0, [%in], 0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra lock;
		held: bar.sync 0; ld.global.u32 %v, [%d0]; add.u32 %v, %v, %r1; st.global.u32 [%d0], %v;
		bar.sync 1; @%p0 atom.acq_rel.gpu.global.exch.b32 %r0, [%in], 0;`}
	ticket := snippet{name: "the last block", threads: 64, blocks: 6, words: 64, want: always(sum), body: part + `
		red.global.add.u32 [%d0+256], %r1; membar.gl; bar.sync 0; @%p0 atom.global.inc.u32 %v, [%in], 99; setp.eq.u32 %p1, %v, 5;
		bar.red.or.pred %p1, 1, %p1; @!%p1 exit; @%p0 st.global.u32 [%in], 0; fence.sc.gpu; ld.global.u32 %v, [%d0+256]; st.global.u32 [%d0], %v;`}
	atomic := snippet{name: "atomics", threads: 64, blocks: 6, words: 64, want: always(sum), body: part + `atom.acq_rel.gpu.global.add.u32 %v, [%d0], %r1;`}
	checkInEveryOrder(t, []snippet{
		serial, stream, locked, ticket, atomic,
		serial.edited("the turn is passed before the other warps have stored", "bar.sync 1;", "", sim.GlobalRace, "another block"),
		serial.edited("a volatile wait", "ld.acquire.gpu", "ld.volatile", sim.GlobalRace, "another block writes"),
		serial.edited("a release for the block", "st.release.gpu", "st.release.cta", sim.GlobalRace, "a scope of .cta"),
		stream.edited("no fence", "@%p0 fence.acq_rel.gpu;", "", sim.GlobalRace, "block (5,0,0)"),
		stream.edited("the fence before the barrier, in one thread", "bar.sync 1; @%p0 fence.acq_rel.gpu;", "@%p0 fence.acq_rel.gpu; bar.sync 1;", sim.GlobalRace, "thread (1,0,0)"),
		stream.edited("a block's fence", "fence.acq_rel.gpu", "membar.cta", sim.GlobalRace, ""),
		stream.edited("the owner's threads do not wait for its poll", "bar.sync 2;", "", sim.GlobalRace, ""),
		stream.edited("a relaxed poll", "ld.acquire.gpu", "ld.relaxed.gpu", sim.GlobalRace, ""),
		stream.edited("parts through the read-only cache", "ld.global.u32 %v, [%d1", "ld.global.nc.u32 %v, [%d1", sim.GlobalRace, "non-coherent"),
		locked.edited("unlocked before the block has stored", "bar.sync 1;", "", sim.GlobalRace, ""),
		locked.edited("atomicCAS and atomicExch with no fence", "acq_rel.gpu.global.exch", "global.exch", sim.GlobalRace, ""),
		ticket.edited("no fence before the ticket", "membar.gl;", "", sim.GlobalRace, ""),
		ticket.edited("no fence after it", "fence.sc.gpu;", "", sim.GlobalRace, ""),
		ticket.edited("a warp's barrier serves for one warp only", "bar.sync 0;", "bar.warp.sync -1;", sim.GlobalRace, "thread (32,0,0)"),
		ticket.edited("no barrier before it", "bar.sync 0;", "", sim.GlobalRace, ""),
		atomic.edited("atomicAdd_block", ".gpu", ".cta", sim.GlobalRace, "a scope of .cta"),
		atomic.edited("the first block clears the sum", "atom.", "setp.eq.u32 %p1, %b, 0; @%p1 st.global.u32 [%d0], 0; atom.", sim.GlobalRace, ""),
	})
}

// TestReleasesOfALargeGrid has enough releases for their history to be digested.
func TestReleasesOfALargeGrid(t *testing.T) {
	last := snippet{name: "the last of many blocks", threads: 64, blocks: 1500, words: 1, want: always(1500), body: `
		setp.eq.u32 %p1, %t, 40; mad.wide.u32 %d0, %b, 4, %out; @%p1 st.global.u32 [%d0+4], 1; setp.ne.u32 %p1, %b, 9999; @%p1 membar.gl; bar.sync 0;
		@!%p0 exit; atom.global.add.u32 %r0, [%in], 1; setp.ne.u32 %p1, %r0, 1499; @%p1 exit; membar.gl;
		next: mad.wide.u32 %d0, %v, 4, %out; ld.global.u32 %r0, [%d0+4]; add.u32 %v, %v, %r0; setp.lt.u32 %p1, %v, 1500; @%p1 bra next; st.global.u32 [%out], %v;`}
	checkSnippets(t, []snippet{last, last.edited("one has no fence", "9999", "17", sim.GlobalRace, "block (17,0,0), thread (40,0,0)")})
}

func TestAsynchronousCopiesOfGlobalMemory(t *testing.T) {
	const flag = `st.release.gpu.global.u32 [%in], 1; exit; second: ld.acquire.gpu.global.u32 %r0, [%in]; setp.eq.u32 %p1, %r0, 0; @%p1 bra second;`
	const roles, load = `setp.eq.u32 %p1, %b, 1; @%p1 bra second;`, `mbarrier.init.shared.b64 [%s+16376], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 16;
		cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%out+64], 16, [%s+16376];` + waitBarrier
	stored := snippet{name: "a bulk store and a flag", blocks: 2, want: func(i int) int { return 7 * i }, body: roles + `
		st.shared.v4.u32 [%s], {7, 7, 7, 7}; fence.proxy.async.shared::cta; cp.async.bulk.global.shared::cta.bulk_group [%out+64], [%s], 16;
		cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;` + flag + `ld.global.u32 %v, [%out+64];`}
	loaded := snippet{name: "a flag and a bulk load", blocks: 2, want: stored.want,
		body: roles + `st.global.u32 [%out+64], 7;` + flag + `fence.proxy.async.global;` + load + `ld.shared.u32 %v, [%s];`}
	reused := snippet{name: "a source is handed back", blocks: 2, want: always(0), body: roles + load + flag + `st.global.u32 [%out+64], 7;`}
	tiles := snippet{name: "tiles", threads: 32, blocks: 3, words: 12, want: func(i int) int { return i / 4 }, body: `
		@%p0 st.shared.v4.u32 [%s], {%b, %b, %b, %b}; fence.proxy.async; bar.sync 0; mad.wide.u32 %d0, %b, 16, %out;
		cp.async.bulk.global.shared::cta.bulk_group [%d0], [%s], 16;`}
	sums := tiles.edited("reduced into one", "cp.async.bulk.global.shared::cta.bulk_group [%d0]", "@%p0 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out]", "", "")
	sums.words, sums.want = 4, always(3)
	checkInEveryOrder(t, []snippet{
		stored, loaded, reused, tiles, sums,
		stored.edited("only the source is waited for", "wait_group 0", "wait_group.read 0", sim.MissingWait, "without .read"),
		stored.edited("a proxy fence for the other space", "async.shared::cta;", "async.global;", sim.MissingProxyFence, "shared address"),
		loaded.edited("no proxy fence", "fence.proxy.async.global;", "", sim.MissingProxyFence, "fence.proxy.async.global"),
		loaded.edited("a proxy fence for the other space", "async.global;", "async.shared::cta;", sim.MissingProxyFence, ""),
		loaded.edited("", "fence.proxy.async.global;", "", "", "").edited("the writer fences", "7;", "7; fence.proxy.async;", "", ""),
		loaded.edited("no acquire", "ld.acquire", "ld.relaxed", sim.GlobalRace, "cp.async.bulk"),
		reused.edited("before it is read", waitBarrier, "", "", "").
			edited("and waited for later", "[%in], 1;", "[%in], 1;"+waitBarrier, sim.MissingWait, "asynchronous work reads"),
		tiles.edited("in one place", "%b, 16, %out", "%b, 0, %out", sim.MissingWait, "block (1,0,0)"),
		{name: "cp.async of another block's output", threads: 32, blocks: 2, fault: sim.GlobalRace, says: "cp.async",
			body: `mad.lo.u32 %r0, %t, 4, %s; xor.b64 %d0, %mine, 128; cp.async.ca.shared.global [%r0], [%d0], 4; cp.async.wait_all;`},
	})
}

func TestProxyFences(t *testing.T) {
	const store = `@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], 256;`
	tile := snippet{name: "each writer fences", threads: 64, words: 64, want: same, body: `mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; fence.proxy.async; bar.sync 0;` + store}
	ignored := tile.edited("switched off", "fence.proxy.async;", "", "", "")
	ignored.config.Ignore = []sim.Fault{sim.MissingProxyFence}
	// As a grouped product does: it copies a map to global memory, and loads through that.
	published := snippet{name: "a tensor map that the kernel wrote", threads: 32, want: same, tensorMap: func(in, _ device.Buffer) device.TensorMap {
		return device.TensorMap{Buffer: in, Element: dtype.U32, Dims: []int{32}, Box: []int{32}}
	}, body: initBarrier + `mad.wide.u32 %d0, %t, 4, %map; ld.u32 %r1, [%d0]; st.global.u32 [%mine+1024], %r1; add.u64 %d1, %out, 1024;
		fence.proxy.tensormap::generic.release.gpu; bar.sync 0; @%p0 fence.proxy.tensormap::generic.acquire.gpu [%d1], 128;
		@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 128;
		@%p0 cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%d1, {0}], [%s+16376];` + waitBarrier + `ld.shared.u32 %v, [%r0];`}
	checkInEveryOrder(t, []snippet{
		tile, ignored, published,
		tile.edited("the reader fences", "fence.proxy.async; bar.sync 0;", "bar.sync 0; @%p0 fence.proxy.async;", "", ""),
		tile.edited("one thread fences before the barrier", "fence.proxy.async;", "@%p0 fence.proxy.async;", sim.MissingProxyFence, "thread (1,0,0)"),
		tile.edited("the fence before the store", "st.shared.u32 [%r0], %t; fence.proxy.async;", "fence.proxy.async; st.shared.u32 [%r0], %t;", sim.MissingProxyFence, ""),
		tile.edited("an ordinary fence", "fence.proxy.async;", "fence.sc.gpu;", sim.MissingFence, ""),
		published.edited("not released", "fence.proxy.tensormap::generic.release.gpu;", "", sim.MissingProxyFence, "release"),
		published.edited("not acquired", "@%p0 fence.proxy.tensormap::generic.acquire.gpu [%d1], 128;", "", sim.MissingProxyFence, "acquire"),
	})
}

func TestOnlyBarriersOrderLanes(t *testing.T) {
	var all []snippet
	for _, space := range []string{"mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; xor.b32 %r0, %r0, 4; bar.warp.sync -1; ld.shared.u32 %v, [%r0];",
		"st.global.u32 [%mine+128], %t; xor.b64 %d0, %mine, 4; bar.warp.sync -1; ld.global.u32 %v, [%d0+128];"} {
		s := snippet{name: "lanes", threads: 32, body: space, want: func(i int) int { return i ^ 1 }}
		all = append(all, s)
		for _, other := range []string{"shfl.sync.idx.b32 %r1, %t, 0, 31, -1", "vote.sync.ballot.b32 %r1, %p0, -1", "redux.sync.add.u32 %r1, %t, -1",
			"match.any.sync.b32 %r1, %t, -1", "elect.sync %r1|%p1, -1", "membar.cta",
			"mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r1, %r2}, {%t}, {%t}, {%t, %t}"} {
			all = append(all, s.edited(other, "bar.warp.sync -1", other, sim.Race, "no barrier between"))
		}
	}
	rows := snippet{name: "ldmatrix", threads: 32, want: same, body: `mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; bar.warp.sync -1;
		mad.lo.u32 %r0, %t, 16, %s; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%v}, [%r0];`}
	checkSnippets(t, append(all, rows, rows.edited("is one", "bar.warp.sync -1;", "", "", "")))
}

func TestRelaxedBarriers(t *testing.T) {
	exchange := snippet{name: "of a cluster", cluster: 2, want: func(i int) int { return i ^ 1 }, body: `st.shared.u32 [%s], %b;
		fence.acq_rel.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;
		xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r0, %s, %r1; ld.shared::cluster.u32 %v, [%r0]; barrier.cluster.arrive; barrier.cluster.wait;`}
	initialised := snippet{name: "after mbarrier.init", cluster: 2, want: always(0), body: `mbarrier.init.shared.b64 [%s+16376], 1;
		fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;
		xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r0, %s, %r1; mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%r0+16376];` + waitBarrier}
	phase := snippet{name: "an mbarrier", threads: 64, want: func(i int) int { return i ^ 32 }, body: `@%p0 mbarrier.init.shared.b64 [%s+16376], 64; bar.sync 0;
		mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; fence.release.cta; mbarrier.arrive.relaxed.cta.shared.b64 _, [%s+16376];
		wait: mbarrier.try_wait.parity.relaxed.cta.shared.b64 %p1, [%s+16376], 0; @!%p1 bra wait; fence.acquire.cta; xor.b32 %r0, %r0, 128; ld.shared.u32 %v, [%r0];`}
	counter := snippet{name: "a counter in the first block", cluster: 2, want: always(2), body: `st.shared.u32 [%s], 0; barrier.cluster.arrive; barrier.cluster.wait;
		mapa.shared::cluster.u32 %r0, %s, 0; red.cluster.shared::cluster.add.u32 [%r0], 1; barrier.cluster.arrive; barrier.cluster.wait;
		ld.shared::cluster.u32 %v, [%r0]; barrier.cluster.arrive; barrier.cluster.wait;`}
	checkInEveryOrder(t, []snippet{
		exchange, initialised, phase, counter,
		exchange.edited("no fence", "fence.acq_rel.cluster;", "", sim.Race, ""),
		exchange.edited("a block's fence", "acq_rel.cluster", "acq_rel.cta", sim.Race, ""),
		initialised.edited("no fence", "fence.mbarrier_init.release.cluster;", "", sim.Race, "mbarrier.init"),
		initialised.edited("no more than that", "mbarrier.init.shared.b64 [%s+16376], 1;", "mbarrier.init.shared.b64 [%s+16376], 1; st.shared.u32 [%s], 1;", "", "").
			edited("a store", "mbarrier.arrive.", "ld.shared::cluster.u32 %r2, [%r0]; mbarrier.arrive.", sim.Race, "st.shared"),
		initialised.edited("fence first", "fence.mbarrier_init.release.cluster;", "", "", "").
			edited("as in CUTLASS", "mbarrier.init", "fence.mbarrier_init.release.cluster; mbarrier.init", "", ""),
		phase.edited("no release", "fence.release.cta;", "", sim.Race, ""),
		phase.edited("no acquire", "fence.acquire.cta;", "", sim.Race, ""),
		counter.edited("in a block's scope", "red.cluster", "red.cta", sim.Race, "a scope of .cta"),
	})
}

func TestAlignedBarriers(t *testing.T) {
	const branches = `@%p1 bra other; barrier.sync 0; bra after; other: barrier.sync 0; after:`
	warps := snippet{name: "warps", threads: 64, want: always(0), body: `setp.lt.u32 %p1, %t, 32;` + branches}
	lanes := snippet{name: "lanes", threads: 32, want: always(0), body: `setp.lt.u32 %p1, %t, 5;` + branches}
	const both = "barrier.sync 0; bra after; other: barrier.sync 0;"
	ignored := warps.edited("switched off", "barrier.sync", "bar.sync", "", "")
	ignored.config.Ignore = []sim.Fault{sim.DivergentBarrier}
	checkInEveryOrder(t, []snippet{
		warps, lanes, ignored,
		warps.edited("one is aligned", "barrier.sync", "barrier.sync.aligned", sim.DivergentBarrier, "warps of the block"),
		warps.edited("with a count", both, "bar.sync 1, 64; bra after; other: bar.sync 1, 64;", "", ""),
		warps.edited("one skips a barrier", branches, "@%p1 bar.sync 0; bar.sync 0;", sim.DivergentBarrier, ""),
		warps.edited("one reduces", both, "barrier.red.popc.u32 %r0, 1, 64, %p1; bra after; other: barrier.sync 1, 64;", sim.Illegal, "some warps reduce"),
		lanes.edited("aligned", "barrier.sync", "bar.sync", sim.DivergentBarrier, "lanes of its own warp"),
		lanes.edited("with a count", both, "bar.sync 1, 32; bra after; other: bar.sync 1, 32;", sim.DivergentBarrier, ""),
		{name: "a loop that some threads leave early", threads: 64, fault: sim.DivergentBarrier,
			body: `mov.u32 %r0, %t; again: bar.sync 0; add.u32 %r0, %r0, 64; setp.lt.u32 %p1, %r0, 100; @%p1 bra again; bar.sync 0;`},
	})
}

func TestRegisterBudget(t *testing.T) {
	// ptxas starts this kernel with 168 registers for each thread.
	roles := snippet{name: "a producer and two consumers", threads: 384, directives: ".maxntid 384 .minnctapersm 1", want: always(0), body: `setp.lt.u32 %p1, %t, 128;
		@%p1 setmaxnreg.dec.sync.aligned.u32 40; @!%p1 setmaxnreg.inc.sync.aligned.u32 232;`}
	greedy := roles.edited("eight too many", "232", "240", sim.Deadlock, "72 more registers for each thread, 9216 in all; setmaxnreg.dec has left the block 7168")
	dropped, crowded, capped := greedy.edited("with no directive it does nothing", "", "", "", ""), roles, roles
	dropped.directives = ""
	crowded.name, crowded.directives, crowded.fault = "two blocks for each multiprocessor", ".maxntid 384 .minnctapersm 2", sim.Deadlock
	capped.name, capped.directives, capped.fault, capped.says = "too many from the start", ".maxnreg 200", sim.Illegal, "76800 in all"
	checkInEveryOrder(t, []snippet{
		roles, greedy, dropped, crowded, capped,
		greedy.edited("which the producer gives", "40", "24", "", ""),
		roles.edited("and back", "232;", "232; bar.sync 0; @!%p1 setmaxnreg.dec.sync.aligned.u32 168; @%p1 setmaxnreg.inc.sync.aligned.u32 168;", "", ""),
		roles.edited("only the producer's first warp gives", "@%p1 setmaxnreg.dec", "setp.lt.u32 %p2, %t, 32; @%p2 setmaxnreg.dec", sim.Deadlock, "the rest of their warpgroup"),
		roles.edited("the roles split a warpgroup", "%t, 128", "%t, 160", sim.Illegal, "all must execute the same"),
		roles.edited("down is up", "u32 40", "u32 176", sim.Illegal, "holds 168 registers, so 176 needs .inc"),
		roles.edited("up is down", "232;", "232; bar.sync 0; @!%p1 setmaxnreg.inc.sync.aligned.u32 200;", sim.Illegal, "needs .dec"),
	})
}

func TestAllocatingTensorMemory(t *testing.T) {
	const alloc, free = `tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 `, `tcgen05.dealloc.cta_group::1.sync.aligned.b32 `
	alone := snippet{name: "alone", target: "sm_100a", threads: 32, want: always(0),
		body: alloc + `[%s], 128;` + alloc + `[%s+4], 64; ld.shared.v2.u32 {%r0, %r1}, [%s];` + free + `%r0, 128;` + free + `%r1, 64;`}
	const meet, freePair = `barrier.cluster.arrive; barrier.cluster.wait;`, `tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r0, %r1;`
	pair := snippet{name: "a pair", target: "sm_100a", threads: 32, cluster: 2, want: always(0), body: `setp.eq.u32 %p1, %b, 0; mov.u32 %r1, 64;
		tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%s], %r1; ld.shared.u32 %r0, [%s];
		tcgen05.relinquish_alloc_permit.cta_group::2.sync.aligned;` + meet + freePair}
	checkInEveryOrder(t, []snippet{
		alone, pair,
		alone.edited("growing", "[%s+4], 64", "[%s+4], 256", sim.Illegal, "256 columns after 128"),
		alone.edited("growing after a free", "%r1, 64;", "%r1, 64;"+alloc+"[%s], 128;", sim.Illegal, "128 columns after 64"),
		alone.edited("freed in halves", "%r0, 128;", "%r0, 64;", sim.Illegal, "not what a tcgen05.alloc gave"),
		alone.edited("more than there is", "[%s], 128;", "[%s], 512;", sim.Deadlock, "64 free columns"),
		pair.edited("only the leader allocates", "tcgen05.alloc", "@!%p1 exit; tcgen05.alloc", sim.Deadlock, "block 1 of the cluster to allocate"),
		pair.edited("only the leader relinquishes", "tcgen05.relinquish", "@%p1 tcgen05.relinquish", sim.Deadlock, "relinquish"),
		pair.edited("different sizes", "mov.u32 %r1, 64", "selp.u32 %r1, 64, 32, %p1", sim.Illegal, "they must agree"),
		pair.edited("one frees before the barrier", meet+freePair, "@%p1 "+freePair+meet+"@!%p1 "+freePair, sim.Deadlock, "to free tensor memory"),
	})
}

func TestTensorCoreWorkOfTwoThreads(t *testing.T) {
	const product = `tcgen05.mma.cta_group::1.kind::f16 [%r0], %d0, %d0, 0x08100010, 0;`
	const before = "tcgen05.fence::before_thread_sync;"
	handed := snippet{name: "handed over", target: "sm_100a", threads: 64, want: always(0), body: `setp.lt.u32 %p1, %t, 32; setp.eq.u32 %p2, %t, 32;
		@%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+16368], 64; @%p0 mbarrier.init.shared.b64 [%s+16376], 2;
		mad.lo.u32 %r1, %t, 16, %s; zero: st.shared.v4.u32 [%r1], {0, 0, 0, 0}; add.u32 %r1, %r1, 1024; setp.lt.u32 %p3, %r1, 17376; @%p3 bra zero;
		fence.proxy.async; bar.sync 0; ld.shared.u32 %r0, [%s+16368]; mov.b64 %d0, 0x4000404000010040;
		@%p0 ` + product + before + `bar.sync 1; tcgen05.fence::after_thread_sync; @%p2 ` + product + `or.pred %p2, %p2, %p0;
		@%p2 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%s+16376];` + waitBarrier + `
		bar.sync 2; @%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r0, 64;`}
	checkInEveryOrder(t, []snippet{
		handed,
		handed.edited("no barrier", "bar.sync 1;", "", sim.Race, "another thread's work for the tensor core"),
		handed.edited("no fence", before, "", sim.Race, "before_thread_sync"),
	})
}
