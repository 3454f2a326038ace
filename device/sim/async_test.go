package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

// These keep an mbarrier in the last bytes of shared memory, and put this thread's word of it in %r0.
const (
	initBarrier = `@%p0 mbarrier.init.shared.b64 [%s+16376], 1; bar.sync 0; mad.lo.u32 %r0, %t, 4, %s;`
	waitBarrier = `wait: mbarrier.try_wait.parity.shared.b64 %p3, [%s+16376], 0; @!%p3 bra wait;`
)

func TestAsyncCopies(t *testing.T) {
	const start = `mad.lo.u32 %r0, %t, 4, %s; mad.wide.u32 %d0, %t, 4, %in; cp.async.ca.shared.global [%r0], [%d0], 4;`
	groups := snippet{name: "groups", threads: 32, body: start + `cp.async.commit_group;
		cp.async.ca.shared.global [%r0+128], [%d0+1024], 4, 1; cp.async.commit_group; cp.async.wait_group 1;
		ld.shared.u32 %r1, [%r0]; cp.async.wait_group 0; bar.sync 0; xor.b32 %r0, %r0, 4; ld.shared.u32 %v, [%r0+128]; mad.lo.u32 %v, %v, 100, %r1;`,
		want: func(i int) int { return (i^1)*100 + i }}
	checkSnippets(t, []snippet{
		groups,
		groups.edited("too few", "wait_group 1", "wait_group 2", sim.MissingWait, "cp.async.wait_group"),
		groups.edited("one thread waits", "cp.async.wait_group 0", "@%p0 cp.async.wait_group 0", sim.MissingWait, "thread (1,0,0)"),
		groups.edited("no barrier", "bar.sync 0;", "", sim.Race, ""),
		groups.edited("source overwritten", "cp.async.wait_group 1;", "st.global.u32 [%d0], 0;", sim.MissingWait, "global address"),
		{name: "through an mbarrier", threads: 64, want: func(i int) int { return i ^ 32 },
			body: `@%p0 mbarrier.init.shared.b64 [%s+16376], 64; bar.sync 0;` + start +
				`cp.async.mbarrier.arrive.noinc.shared.b64 [%s+16376];` + waitBarrier + `xor.b32 %r0, %r0, 128; ld.shared.u32 %v, [%r0];`},
	})
}

func TestMbarriers(t *testing.T) {
	tokens := snippet{name: "state tokens", threads: 64, body: `@%p0 mbarrier.init.shared.b64 [%s+16376], 64; bar.sync 0;
		mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; mbarrier.arrive.shared.b64 %d0, [%s+16376];
		wait: mbarrier.test_wait.shared.b64 %p1, [%s+16376], %d0; @!%p1 bra wait;
		xor.b32 %r0, %r0, 128; ld.shared.u32 %v, [%r0];`, want: func(i int) int { return i ^ 32 }}
	checkSnippets(t, []snippet{
		tokens,
		tokens.edited("count too high", "], 64", "], 65", sim.Deadlock, "lacks 1 of 65 arrivals"),
		tokens.edited("count too low", "], 64", "], 32", sim.Deadlock, "whose phase 2"),
		tokens.edited("initialisation unseen", "bar.sync 0;", "", sim.Race, "mbarrier.init"),
		tokens.edited("never initialised", "@%p0 mbarrier.init.shared.b64 [%s+16376], 64;", "", sim.Illegal, "needs mbarrier.init"),
		tokens.edited("a counting loop", "mbarrier.arrive.shared.b64 %d0, [%s+16376];\n\t\twait:", "mov.b64 %d0, 0; wait: add.u32 %r5, %r5, 1;", sim.Deadlock, ""),
		{name: "all threads poll what one thread drives", threads: 96, want: always(6), body: initBarrier + `
			next: @%p0 mbarrier.arrive.shared.b64 _, [%s+16376];
			wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16376], %v; @!%p1 bra wait;
			add.u32 %v, %v, 1; setp.lt.u32 %p1, %v, 6; @%p1 bra next;`},
		{name: "a stored value from another block", cluster: 2, want: func(i int) int { return i ^ 1 }, body: initBarrier + `
			mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 4; barrier.cluster.arrive; barrier.cluster.wait;
			xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r1, %s, %r1;
			st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r1], %b, [%r1+16376];` + waitBarrier + `ld.shared.u32 %v, [%s];`},
	})
}

func TestBulkCopies(t *testing.T) {
	load := snippet{name: "load", threads: 64, want: func(i int) int { return i + 4 }, body: initBarrier + `
		mov.u32 %r1, 120; @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 256;
		@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%in+16], 128, [%s+16376];
		@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s+128], [%in+144], 128, [%s+16376];` +
		waitBarrier + `ld.shared.u32 %v, [%r0];`}
	store := snippet{name: "store", threads: 64, words: 64, want: func(i int) int { return 2 * i }, body: `
		mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; fence.proxy.async; bar.sync 0;
		@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], 256; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
		@%p0 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [%s], 256; cp.async.bulk.commit_group;
		cp.async.bulk.wait_group.read 0; bar.sync 1; st.shared.u32 [%r0], -1;`}
	checkSnippets(t, []snippet{
		load, store,
		load.edited("one warp waits", "wait:", "setp.ge.u32 %p3, %t, 32; wait: @!%p3", sim.MissingWait, "thread (32,0,0)"),
		load.edited("one lane does not wait", "wait:", "setp.eq.u32 %p3, %t, 5; wait: @!%p3", sim.MissingWait, "thread (5,0,0)"),
		load.edited("too few bytes expected", "], 256", "], 128", sim.MissingWait, "0x480"),
		load.edited("too many bytes expected", "], 256", "], 512", sim.Deadlock, "and 256 bytes"),
		load.edited("odd size", "16], 128", "16], %r1", sim.Misaligned, "120 bytes"),
		store.edited("no fence", "fence.proxy.async;", "", sim.MissingFence, ""),
		store.edited("source reused", "cp.async.bulk.wait_group.read 0;", "", sim.MissingWait, "cp.reduce.async.bulk"),
		store.edited("others not told", "bar.sync 1;", "", sim.MissingWait, "thread (1,0,0)"),
		store.edited("result read", "cp.async.bulk.wait_group 0;", "ld.global.u32 %v, [%out];", sim.MissingWait, "global address"),
	})
}

func TestTensorCopies(t *testing.T) {
	// The tensor is 10 rows of 40 words, 64 words apart.
	matrix := func(swizzle layout.Swizzle, rows int, out bool, steps ...int) func(in, out device.Buffer) device.TensorMap {
		return func(a, b device.Buffer) device.TensorMap {
			return device.TensorMap{
				Buffer: map[bool]device.Buffer{false: a, true: b}[out], Element: dtype.U32,
				Dims: []int{40, 10}, Strides: []int{256}, Box: []int{32, rows}, Swizzle: swizzle, ElementStrides: steps,
			}
		}
	}
	element := func(row, col int) int {
		if row < 0 || row >= 10 || col < 0 || col >= 40 {
			return 0
		}
		return row*64 + col
	}
	loading := func(mode, coords string) string {
		return initBarrier + `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 512;
			@%p0 cp.async.bulk.tensor.2d.shared::cluster.global` + mode + `.mbarrier::complete_tx::bytes [%s], [%map, {` + coords + `}], [%s+16376];` +
			waitBarrier + `ld.shared.u32 %v, [%r0];`
	}
	plain := snippet{name: "before the corner", threads: 128, tensorMap: matrix(layout.SwizzleNone, 4, false), body: loading("", "-4, -1"),
		want: func(i int) int { return element(i/32-1, i%32-4) }}
	noMap := plain.edited("no map", "", "", sim.InvalidDescriptor, "not those of a tensor map")
	noMap.tensorMap = nil
	checkSnippets(t, []snippet{
		plain, noMap,
		plain.edited("misaligned box", "-4, -1", "1, 0", sim.Misaligned, "4 bytes into a row"),
		plain.edited("misaligned destination", "bytes [%s]", "bytes [%s+16]", sim.Misaligned, "multiple of 128"),
		plain.edited("past shared memory", "bytes [%s]", "bytes [%s+16256]", sim.OutOfBounds, "the box reaches"),
		{name: "swizzled, past the edge", threads: 128, tensorMap: matrix(layout.Swizzle128B, 4, false), body: loading("", "16, 7"),
			want: func(i int) int { return element(7+i/32, 16+(i%32^i/32*4)) }},
		{name: "every second row", threads: 128, tensorMap: matrix(layout.SwizzleNone, 8, false, 1, 2), body: loading("", "0, 5"),
			want: func(i int) int { return element(5+i/32*2, i%32) }},
		{name: "gather", target: "sm_100a", threads: 128, tensorMap: matrix(layout.SwizzleNone, 1, false), body: loading(".tile::gather4", "0, 9, 2, 11, 0"),
			want: func(i int) int { return element([]int{9, 2, 11, 0}[i/32], i%32) }},
		{name: "clipped store and reduction", threads: 128, words: 1024, tensorMap: matrix(layout.SwizzleNone, 4, true), body: `
			mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; fence.proxy.async; bar.sync 0;
			@%p0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {32, 8}], [%s]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
			@%p0 cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%map, {32, 8}], [%s];`,
			want: func(i int) int { return min(element(i/64, i%64), 1) * min(i/512, i%64/32) * 2 * ((i/64-8)*32 + i%32) }},
	})
}
