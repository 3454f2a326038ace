package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
)

// Thread 0 fills a stage twice. The second warp loads from it in between, and releases it.
func TestACopyOvertakesALoad(t *testing.T) {
	const (
		full, empty = "[%s+16376]", "[%s+16368]"
		bytes       = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%in], 128, " + full + ";"
		box         = "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%map, {0}], " + full + ";"
		expect      = "mbarrier.arrive.expect_tx.shared.b64 _, " + full + ", 128;"
		load        = "ld.shared.u32 %r1, [%r0];"
		release     = "bar.warp.sync -1; @%p2 mbarrier.arrive.shared.b64 _, " + empty + ";"
		use         = "add.u32 %v, %r1, 1;"
		refilled    = "again: mbarrier.try_wait.parity.shared.b64 %p3, " + full + ", 1; @!%p3 bra again;"
		says        = "which a load may not have read yet"
	)
	want := func(i int) int { return max(i-31, 0) }
	early := snippet{name: "released before the use", threads: 64, want: want, fault: sim.MissingProxyFence, says: says, body: `
		@%p0 mbarrier.init.shared.b64 ` + empty + `, 1;` + initBarrier + `setp.lt.u32 %p1, %t, 32; setp.eq.u32 %p2, %t, 32; @%p1 bra producer;
		sub.u32 %r0, %r0, 128;` + waitBarrier + load + release + use + `bra end;
		producer: @!%p0 bra end;` + expect + bytes + `
		free: mbarrier.try_wait.parity.shared.b64 %p3, ` + empty + `, 0; @!%p3 bra free;` + expect + bytes + refilled + `end:`}
	mended := func(name, from, to string) snippet { return early.edited(name, from, to, "", "") }
	faulty := func(name, from, to string) snippet { return early.edited(name, from, to, sim.MissingProxyFence, says) }
	matrix := faulty("ldmatrix", load, "mad.lo.u32 %r0, %t, 16, %s; sub.u32 %r0, %r0, 512; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%r0];")
	tensor := faulty("TMA", bytes+refilled, box+refilled)
	tensor.tensorMap = func(in, _ device.Buffer) device.TensorMap {
		return device.TensorMap{Buffer: in, Element: dtype.U32, Dims: []int{32}, Box: []int{32}}
	}
	ignored := mended("switched off", "", "")
	ignored.config.Ignore = []sim.Fault{sim.MissingProxyFence}
	own := snippet{name: "one warp has both roles", threads: 32, want: func(i int) int { return i + 1 }, fault: sim.MissingProxyFence, says: says,
		body: initBarrier + "@%p0 " + expect + "@%p0 " + bytes + waitBarrier + load + "bar.warp.sync -1; @%p0 " + expect + "@%p0 " + bytes + use + refilled}
	checkSnippets(t, []snippet{
		early, matrix, tensor, own,
		early.edited("names the load", "", "", sim.MissingProxyFence, "ld.shared"),
		early.edited("names the copy", "", "", sim.MissingProxyFence, "cp.async.bulk"),
	})
	checkInEveryOrder(t, []snippet{
		early, ignored,
		mended("used first", release+use, use+release),
		mended("a proxy fence", release, "fence.proxy.async;"+release),
		mended("the producer fences", "bra free;", "bra free; fence.proxy.async.shared::cta;"),
		mended("a block's barrier", release, "bar.sync 1, 32;"+release),
		mended("a memory fence", release, "fence.acq_rel.cta;"+release),
		mended("a release to the cluster", "mbarrier.arrive.shared", "mbarrier.arrive.release.cluster.shared"),
		mended("a later load is used", release, "ld.shared.u32 %r2, [%r0]; add.u32 %v, %r2, 1;"+release),
		mended("another stage is loaded ahead by the same instruction", load+release+use, `st.shared.u32 [%r0+1024], 0; mov.u32 %r2, 0;
			next:`+load+`setp.eq.u32 %p1, %r2, 1; @%p1 bra ahead;`+use+`mov.u32 %r2, 1; add.u32 %r0, %r0, 1024; bra next;
			ahead:`+release+`add.u32 %v, %v, %r1;`),
		mended("a second release follows the use", release+use, release+use+release).edited("and is needed", empty+", 1;", empty+", 2;", "", ""),
		faulty("the fence after the release", release, release+"fence.proxy.async;"),
		faulty("the fence before the load", load, "fence.proxy.async;"+load),
		faulty("a fence for global memory", release, "fence.proxy.async.global;"+release),
		faulty("the producer fences before it waits", "free:", "fence.proxy.async; free:"),
		faulty("only an earlier load is used", load, "ld.shared.u32 %r2, [%r0];"+load+"add.u32 %v, %r2, 1;"),
		faulty("every lane arrives", release, "mbarrier.arrive.shared.b64 _, "+empty+";").edited("and is counted", empty+", 1;", empty+", 32;", sim.MissingProxyFence, says),
		matrix.edited("used first", release+use, use+release, "", ""),
		own.edited("a block's barrier", "bar.warp.sync -1;", "bar.sync 0;", "", ""),
	})
}
