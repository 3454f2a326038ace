package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestAPeerMustBeRunning(t *testing.T) {
	const start, end = "barrier.cluster.arrive.relaxed; barrier.cluster.wait; mapa", "barrier.cluster.arrive.relaxed; barrier.cluster.wait;\n"
	store := snippet{name: "a store", cluster: 2, want: always(7), body: "xor.b32 %r1, %b, 1; " + start + `.shared::cluster.u32 %r0, %s, %r1;
		st.shared::cluster.u32 [%r0], 7; barrier.cluster.arrive; barrier.cluster.wait; ld.shared.u32 %v, [%s];`}
	load := snippet{name: "a load", cluster: 2, want: func(i int) int { return 1 - i }, body: `st.shared.u32 [%s], %b; barrier.cluster.arrive; barrier.cluster.wait;
		setp.eq.u32 %p1, %b, 0; mapa.shared::cluster.u32 %r0, %s, 1; @%p1 ld.shared::cluster.u32 %v, [%r0];` + end}
	checkInEveryOrder(t, []snippet{store, load, store.edited("at once", start, "mapa", sim.Race, "may not have started")})
	// Block 1 is still running when block 0 reads, though nothing makes it.
	checkSnippets(t, []snippet{load.edited("and no barrier", "[%r0];"+end, "[%r0]; barrier.cluster.arrive; @%p1 barrier.cluster.wait;", sim.Race, "may have exited")})
}

func TestLanesAreNotInStep(t *testing.T) {
	exchange := snippet{name: "volatile", threads: 32, want: func(i int) int { return i ^ 8 },
		body: "mad.lo.u32 %r0, %t, 4, %s; st.volatile.shared.u32 [%r0], %t; xor.b32 %r0, %r0, 32; bar.warp.sync -1; ld.volatile.shared.u32 %v, [%r0];"}
	old := exchange.edited("on sm_60", "bar.warp.sync -1;", "", "", "")
	old.target = ptx.SM60.String()
	halves := exchange.edited("in halves", "bar.warp.sync -1", "and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; bar.warp.sync %r1", "", "")
	poll := snippet{name: "a poll", threads: 32, want: always(1), body: `@%p0 st.shared.u32 [%s], 0; bar.warp.sync -1; @%p0 st.volatile.shared.u32 [%s], 1;
		w: ld.volatile.shared.u32 %v, [%s]; setp.eq.u32 %p1, %v, 0; @%p1 bra w;`}
	branch := snippet{name: "a branch", threads: 32, want: func(i int) int { return min(i, 1) }, body: "@%p0 bra x; mov.u32 %v, 1; x:"}
	cluster := snippet{name: "a cluster's barrier", cluster: 2, threads: 32, want: always(0),
		body: "@%p0 bra x; barrier.cluster.arrive; bra y; x: barrier.cluster.arrive; y: barrier.cluster.wait.aligned;"}
	checkSnippets(t, []snippet{
		exchange, old, halves, poll, branch, cluster,
		exchange.edited("no barrier", "bar.warp.sync -1;", "", sim.Race, "volatile is not enough"),
		exchange.edited("half a mask", "sync -1", "sync 0xffff", sim.Illegal, "leaves out its own lane, 16"),
		halves.edited("across", "%r0, 32", "%r0, 64", sim.Race, "volatile is not enough"),
		branch.edited("that promises", "bra", "bra.uni", sim.DivergentBranch, "only lanes 0x00000001"),
		cluster.edited("aligned", "arrive; bra y; x: barrier.cluster.arrive", "arrive.aligned; bra y; x: barrier.cluster.arrive.aligned", sim.DivergentBarrier, "its own warp"),
	})
}

func TestAnMbarrierAndItsCopies(t *testing.T) {
	load := snippet{name: "a load", want: always(0), body: `mbarrier.init.shared.b64 [%s+16376], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 16;
		cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%in], 16, [%s+16376];` + waitBarrier}
	checkInEveryOrder(t, []snippet{
		load,
		load.edited("in flight at exit", waitBarrier, "", sim.MissingWait, "the block exits"),
		load.edited("a store over the barrier", "mbarrier.arrive", "st.shared.u32 [%s+16380], 0; mbarrier.arrive", sim.Illegal, "overwritten"),
		load.edited("and after its last use", waitBarrier, waitBarrier+"st.shared.u32 [%s+16380], 0;", "", ""),
	})
}

func TestAnMbarrierEndsWhileItIsPolled(t *testing.T) {
	const renew, meet, says = "@%p0 mbarrier.init.shared.b64 [%s+16376], 2;", "bar.sync 1;", "may still be polling"
	// In the usual order the second warp has finished its wait when the first ends the mbarrier.
	reused := snippet{name: "initialised again", threads: 64, want: always(0), body: `
		@%p0 mbarrier.init.shared.b64 [%s+16376], 1; @%p0 mbarrier.arrive.shared.b64 _, [%s+16376]; bar.sync 0;` + waitBarrier + meet + renew}
	invalidated := reused.edited("invalidated", renew, "@%p0 mbarrier.inval.shared.b64 [%s+16376];", "", "")
	checkInEveryOrder(t, []snippet{
		reused, invalidated,
		reused.edited("a relaxed barrier", meet, "barrier.cluster.arrive.relaxed; barrier.cluster.wait;", "", ""),
		reused.edited("the poller has exited", meet, "setp.ge.u32 %p1, %t, 32; @%p1 exit;"+meet, "", ""),
		reused.edited("no barrier", meet, "", sim.Race, ""),
	})
	checkSnippets(t, []snippet{
		reused.edited("no barrier", meet, "", sim.Race, says),
		reused.edited("a warp's barrier", meet, "bar.warp.sync -1;", sim.Race, "mbarrier.try_wait"),
		invalidated.edited("no barrier", meet, "", sim.Race, says),
	})
}

func TestLocalVariablesAndDiscardedLines(t *testing.T) {
	local := snippet{name: "local", want: always(1), body: `.local .b32 first[4]; .local .b32 second[4]; st.local.u32 [second], 1;
		cvta.local.u64 %d0, first; st.u32 [%d0+12], 2; ld.local.u32 %v, [second];`}
	discard := snippet{name: "discard", want: always(32), body: "discard.global.L2 [%in], 128; ld.global.u32 %v, [%in+128];"}
	checkSnippets(t, []snippet{
		local, local.edited("overrun", "+12", "+16", sim.VariableOverrun, "they reach into second"),
		discard, discard.edited("and read", "+128", "+124", sim.Undefined, "byte 124"),
	})
}

// After many reads, the simulator takes an allocation to be read-only.
func TestALateWriteToWhatWasOnlyRead(t *testing.T) {
	const read = `mad.wide.u32 %d0, %t, 4, %in; mov.u32 %r0, 0;
		again: ld.global.u32 %r1, [%d0]; add.u32 %v, %v, %r1; add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 300; @%p1 bra again; ld.global.u32 %r1, [%d0+1024];`
	own := snippet{name: "in place", threads: 32, want: func(i int) int { return 301*i + 257 },
		body: read + "add.u32 %r1, %r1, 1; st.global.u32 [%d0+1024], %r1; ld.global.u32 %r1, [%d0+1024]; add.u32 %v, %v, %r1;"}
	other := snippet{name: "by another block", threads: 32, blocks: 4, want: func(i int) int { return i % 32 * 300 },
		body: read + "setp.eq.u32 %p1, %b, 3; @%p1 st.global.u32 [%d0+1152], 0;"}
	checkSnippets(t, []snippet{
		own, own.edited("by another lane", "st.global.u32 [%d0+1024]", "st.global.u32 [%d0+1028]", sim.GlobalRace, "another thread of the block reads"),
		other, other.edited("of one word", "1152", "1148", sim.GlobalRace, "byte 1148"),
	})
}

func TestWaitingForLaterBlocks(t *testing.T) {
	plain := snippet{name: "with plain loads", blocks: 5, fault: sim.GlobalRace, says: "another block reads", body: `setp.eq.u32 %p1, %b, 4; @%p1 st.global.u32 [%in], 1;
		w: ld.global.u32 %r0, [%in]; setp.eq.u32 %p2, %r0, 0; @%p2 bra w;`}
	many := snippet{name: "all of many", blocks: 200, want: always(200), body: `red.release.gpu.global.add.u32 [%in], 1;
		w: ld.acquire.gpu.global.u32 %v, [%in]; setp.lt.u32 %p2, %v, 200; @%p2 bra w;`}
	checkSnippets(t, []snippet{plain, many})
}
