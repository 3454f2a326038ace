package sim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
)

// spoiled is edited for a change that lets an undefined value through.
func (s snippet) spoiled(name, from, to, says string) snippet {
	return s.edited(name, from, to, sim.Undefined, says)
}

const (
	toGlobal   = "which nothing had written, reaches global memory"
	fromShared = "of smem, " + toGlobal
)

// No snippet here writes %r39, %d7, %h1 or %p3.
func TestUndefinedRegisters(t *testing.T) {
	var all []snippet
	add := func(name, body string, want int, from, to string) {
		s := snippet{name: name, threads: 32, body: body, want: always(want)}
		all = append(all, s, s.spoiled("spoiled", from, to, toGlobal))
	}
	add("accumulator", `mov.u32 %r1, 0; add.u32 %v, %r1, 5;`, 5, "mov.u32 %r1, 0;", "")
	add("one side of a branch", `@%p0 bra first; mov.u32 %r1, 1; bra join; first: mov.b32 %r1, 1; join: mov.u32 %v, %r1;`, 1, "mov.b32 %r1, 1;", "")
	add("masked load", `mov.u32 %r1, 0; @%p0 ld.global.u32 %r1, [%in]; mov.u32 %v, %r1;`, 0, "mov.u32 %r1, 0;", "")
	add("select", `setp.lt.u32 %p1, %t, 32; selp.u32 %v, 7, %r39, %p1;`, 7, "%t, 32", "%t, 31")
	add("select of equals", `selp.u32 %v, 7, 7, %p3;`, 7, "7, 7", "7, 6")
	add("guarded arithmetic", `mov.u32 %r1, 1; @%p3 add.u32 %r1, %r1, 1; mov.u32 %v, 3;`, 3, "%v, 3", "%v, %r1")
	add("and", `and.b32 %v, %r39, 0;`, 0, ", 0;", ", 16;")
	add("or", `or.b32 %v, %r39, -1;`, -1, "-1", "-2")
	add("xor with itself", `xor.b32 %v, %r39, %r39;`, 0, "%r39;", "%r38;")
	add("lop3", `lop3.b32 %v, -1, 9, %r39, 0xca;`, 9, "-1", "-2")
	add("shifts", `shl.b32 %r1, %r39, 8; shl.b32 %v, %r1, 24;`, 0, "24", "23")
	add("sign", `shr.u32 %r1, %r39, 1; shr.s32 %v, %r1, 31;`, 0, "shr.u32", "shr.s32")
	add("count of a shift", `and.b32 %r1, %r39, 32; shf.l.wrap.b32 %v, 0, 3, %r1;`, 3, "wrap", "clamp")
	add("pack", `mov.b16 %h0, 6; mov.b32 %r1, {%h0, %h1}; cvt.u32.u16 %v, %r1;`, 6, "{%h0, %h1}", "{%h1, %h0}")
	add("unpack", `mov.b64 %d0, {%r39, 4}; mov.b64 {%r1, %v}, %d0;`, 4, "{%r1, %v}", "{%v, %r1}")
	add("128 bits", `.reg .b128 q; mov.b64 %d0, 8; mov.b128 q, {%d7, %d0}; mov.b128 {%d1, %d2}, q; cvt.u32.u64 %v, %d2;`, 8, "%v, %d2", "%v, %d1")
	add("prmt", `prmt.b32 %v, 0x0201, %r39, 0x3201;`, 0x0102, "0x3201", "0x4201")
	add("fields", `bfi.b32 %r1, 5, %r39, 4, 3; bfe.u32 %v, %r1, 4, 3;`, 5, "%r1, 4, 3", "%r1, 4, 4")
	add("sum below", `shl.b32 %r1, %r39, 16; add.u32 %r1, %r1, 9; and.b32 %v, %r1, 0xffff;`, 9, "0xffff", "0x1ffff")
	add("sum with no carry", `and.b32 %r1, %r39, 15; add.u32 %r1, %r1, 0x30; shr.u32 %v, %r1, 4;`, 3, "0x30", "0x31")
	add("borrow", `and.b32 %r1, %r39, 15; sub.u32 %r1, 0x3f, %r1; shr.u32 %v, %r1, 4;`, 3, "0x3f", "0x3e")
	add("integer times zero", `mad.lo.u32 %v, %r39, 0, 2;`, 2, "%r39, 0", "%r39, 1")
	add("float times zero", `mov.b32 %r1, 1; mul.f32 %v, %r1, 0f00000000;`, 0, "%v, %r1", "%v, %r39")
	add("dot", `shl.b32 %r1, %r39, 8; or.b32 %r1, %r1, 3; dp4a.u32.u32 %v, %r1, 2, 1;`, 7, "%r1, 2, 1", "%r1, 258, 1")
	add("halves", `mov.b16 %h0, 0x3c00; mov.b32 %r1, {%h0, %h1}; add.f16x2 %r1, %r1, %r1; and.b32 %v, %r1, 0xffff;`, 0x4000, "0xffff", "0x10000")
	add("pair conversion", `cvt.rn.f16x2.f32 %r1, %r39, 0f3f800000; and.b32 %v, %r1, 0xffff;`, 0x3c00, "%r39, 0f3f800000", "0f3f800000, %r39")
	add("cvt.pack", `cvt.pack.sat.u8.s32.b32 %r1, %r39, 9, 0; and.b32 %v, %r1, 0xffff00ff;`, 9, "%r39, 9", "9, %r39")
	add("range", `and.b32 %r1, %r39, 7; setp.lt.u32 %p1, %r1, 8; selp.u32 %v, 1, 0, %p1;`, 1, "%r1, 8", "%r1, 7")
	add("inequality", `or.b32 %r1, %r39, 1; setp.ne.u32 %p1, %r1, 0; selp.u32 %v, 1, 0, %p1;`, 1, "%r1, 0", "%r1, 1")
	add("combined comparison", `setp.gt.u32 %p1, %t, 99; setp.lt.and.f32 %p2, %r39, 0f00000000, %p1; selp.u32 %v, 1, 0, %p2;`, 0, ", %p1; selp", ", !%p1; selp")
	add("comparison that settles", `setp.gt.and.u32 %p2, %t, 99, %p3; selp.u32 %v, 1, 0, %p2;`, 0, "gt.and", "gt.or")
	add("carry", `add.cc.u32 %r1, 1, 1; addc.u32 %v, 1, 1;`, 2, "%r1, 1, 1", "%r1, %r39, 1")
	add("ballot", `@!%p0 setp.eq.u32 %p1, 0, 0; vote.sync.ballot.b32 %r1, %p1, -1; shr.u32 %v, %r1, 1;`, 1<<31-1, "%r1, 1", "%r1, 0")
	add("vote", `@!%p0 setp.eq.u32 %p1, 0, 0; vote.sync.any.pred %p2, %p1, -1; selp.u32 %v, 1, 0, %p2;`, 1, "any", "all")
	add("redux", `mov.u32 %r1, 1; redux.sync.add.u32 %v, %r1, -1;`, 32, "mov.u32 %r1", "@!%p0 mov.u32 %r1")
	add("shuffle", `@%p0 mov.u32 %r1, 4; shfl.sync.idx.b32 %v, %r1, 0, 31, -1;`, 4, "%r1, 0, 31", "%r1, 1, 31")
	add("no rule of its own", `mov.u32 %r1, 3; vabsdiff4.u32.u32.u32 %v, %r1, %r1, %r1;`, 0, "%r1, %r1, %r1", "%r1, %r39, %r1")
	checkSnippets(t, all)
}

func TestWhereUndefinedValuesAreReported(t *testing.T) {
	report := func(name, body, says string) snippet {
		return snippet{name: name, threads: 32, body: body, fault: sim.Undefined, says: says}
	}
	checkSnippets(t, []snippet{
		report("origin", "add.u32 %r1, %r39, 1;\nmul.lo.u32 %v, %r1, 3;", "register %r39, "+toGlobal+"\n\tit was first read at line 11 (add.u32)"),
		report("address", `and.b32 %r1, %r39, 12; add.u32 %r1, %r1, %s; st.shared.u32 [%r1], 0;`, "is used as an address"),
		report("branch", `setp.eq.u32 %p1, %r39, 0; @%p1 bra over; over:`, "guards the instruction"),
		report("guard of a store", `@%p3 st.shared.u32 [%s], 0;`, "guards the instruction"),
		report("index", `list: .branchtargets over; brx.idx %r39, list; over:`, "operand index"),
		report("barrier", `bar.sync %r39;`, "operand barrier"),
		report("member mask", `redux.sync.add.u32 %r1, 1, %r39;`, "operand memberMask"),
		report("atomic", `red.global.add.u32 [%out], %r39;`, toGlobal),
		report("endless loop", `ld.shared.u32 %r1, [%s]; again: add.u32 %r1, %r1, 2; setp.ne.u32 %p1, %r1, 0; @%p1 bra again;`, "guards the instruction"),
		report("wild address", `ld.shared.u64 %d0, [%s]; ld.global.u32 %v, [%d0];`, "byte 0 of smem, which nothing had written, is used as an address"),
	})
}

func TestShufflesFromAbsentLanes(t *testing.T) {
	const says = "which took no part in a shuffle, reaches global memory"
	// A warp's sum in a block that does not fill it.
	tail := snippet{name: "partial warp", threads: 20, want: always(0), body: `shfl.sync.down.b32 %r1, %v, 16, 31, -1;
		setp.lt.u32 %p1, %t, 4; @%p1 add.u32 %v, %v, %r1;`}
	half := snippet{name: "half a mask", threads: 32, want: always(0), body: `setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.down.b32 %v, %v, 8, 0x101f, 0xffff;`}
	exited := snippet{name: "early exit", threads: 32, words: 31, want: always(0), body: `setp.eq.u32 %p1, %t, 31; shfl.sync.bfly.b32 %v, %v, 1, 31, -1;
		@%p1 exit; st.global.u32 [%mine], %v;`}
	checkSnippets(t, []snippet{
		tail, tail.spoiled("unguarded", "@%p1 add", "add", "lane 20, "+says),
		half, half.spoiled("full width", "0x101f", "31", "lane 16, "+says),
		exited, exited.spoiled("before the shuffle", "shfl", "@%p1 exit; shfl", "lane 31, "+says),
	})
}

func TestUndefinedMemory(t *testing.T) {
	const mine = `mad.lo.u32 %r0, %t, 4, %s; `
	// The last step of a block's reduction, in which one warp reads a slot for each of 32.
	partials := snippet{name: "partial sums", threads: 64, want: always(2), body: `shr.u32 %r1, %t, 5; mad.lo.u32 %r1, %r1, 4, %s; st.shared.u32 [%r1], 1;
		bar.sync 0; and.b32 %r2, %t, 31; mad.lo.u32 %r1, %r2, 4, %s; ld.shared.u32 %r3, [%r1];
		setp.lt.u32 %p1, %r2, 2; selp.u32 %r3, %r3, 0, %p1; redux.sync.add.u32 %v, %r3, -1;`}
	histogram := snippet{name: "histogram", threads: 32, want: always(32), body: `@%p0 st.shared.u32 [%s], 0; bar.sync 0;
		red.shared.add.u32 [%s], 1; bar.sync 0; ld.shared.u32 %v, [%s];`}
	bits := snippet{name: "atomic bits", want: always(6), body: `red.shared.and.b32 [%s], 0xff; red.shared.or.b32 [%s], 6; red.shared.and.b32 [%s], 6; atom.shared.exch.b32 %v, [%s], 0;`}
	exchange := snippet{name: "exchange", want: always(4), body: `atom.shared.exch.b32 %r1, [%s], 3; atom.shared.cas.b32 %r1, [%s], 3, 4; ld.shared.u32 %v, [%s];`}
	nibbles := snippet{name: "nibbles", want: always(0x21), body: `ld.shared.u8 %r1, [%s]; bfi.b32 %r1, 1, %r1, 0, 4; st.shared.u8 [%s], %r1;
		ld.shared.s8 %r1, [%s]; bfi.b32 %r1, 2, %r1, 4, 4; st.shared.u8 [%s], %r1; ld.shared.s8 %v, [%s];`}
	padding := snippet{name: "padding through shared memory", threads: 32, want: same, body: `mad.lo.u32 %r0, %t, 8, %s;
		st.shared.v2.u32 [%r0], {%t, %r39}; ld.shared.v2.u32 {%v, %r1}, [%r0];`}
	local := snippet{name: "local", want: always(1), body: `.local .u32 a[4]; st.local.u32 [a+4], 1; ld.local.u32 %v, [a+4];`}
	frames := snippet{name: "an earlier call's frame", want: always(1), module: `.func (.reg .u32 r) f(.reg .u32 fill) { .local .u32 a; .reg .pred p;
		setp.ne.u32 p, fill, 0; @p st.local.u32 [a], 1; ld.local.u32 r, [a]; ret; }`, body: `call (%r1), f, (1); call (%v), f, (2);`}
	registers := snippet{name: "an earlier call's register", want: always(1), module: `.func (.reg .u32 r) f(.reg .u32 fill) { .reg .pred p;
		setp.ne.u32 p, fill, 0; @p mov.u32 r, 1; ret; }`, body: `call (%r1), f, (1); call (%v), f, (2);`}
	structs := snippet{name: "a struct with padding", want: always(3), module: `.func (.param .b32 r) f(.param .align 4 .b8 s[8]) { .reg .b32 x;
		ld.param.u32 x, [s+4]; st.param.u32 [r], x; ret; }`,
		body: `{ .param .align 4 .b8 s[8]; .param .b32 r; st.param.u32 [s+4], 3; call (r), f, (s); ld.param.u32 %v, [r]; }`}
	recursion := snippet{name: "recursion", want: always(5), module: `.func (.reg .u32 r) f(.reg .u32 n, .reg .u32 x) { .reg .pred p; .reg .u32 inner;
		setp.ne.u32 p, n, 0; @p call (inner), f, (0, 9); mov.u32 r, x; ret; }`, body: `call (%v), f, (1, 5);`}
	zeroFill := snippet{name: "cp.async fills with zeros", threads: 32, want: always(0), body: mine +
		`selp.u32 %r1, 4, 0, %p0; cp.async.ca.shared.global [%r0], [%in], 4, %r1; cp.async.wait_all; ld.shared.u32 %v, [%r0];`}
	bulk := snippet{name: "bulk store", threads: 32, words: 32, want: same, body: mine + `st.shared.u32 [%r0], %t; fence.proxy.async; bar.sync 0;
		@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], 128; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`}
	checkSnippets(t, []snippet{
		partials, partials.spoiled("unmasked", "%r2, 2", "%r2, 3", "byte 8 "+fromShared),
		histogram, histogram.spoiled("not cleared", "@%p0 st.shared.u32 [%s], 0;", "", fromShared),
		bits, bits.spoiled("one too few", "[%s], 6; red", "[%s], 4; red", fromShared),
		exchange, exchange.spoiled("compared", "atom.shared.exch.b32 %r1, [%s], 3;", "", fromShared),
		nibbles, nibbles.spoiled("a bit short", "4, 4", "4, 3", fromShared),
		padding, padding.spoiled("kept", "{%v, %r1}", "{%r1, %v}", "register %r39"),
		local, local.spoiled("another element", "%v, [a+4]", "%v, [a]", "local address"),
		frames, frames.spoiled("stale", "(2)", "(0)", "local address"),
		registers, registers.spoiled("stale", "(2)", "(0)", "register r,"),
		structs, structs.spoiled("the field left out", "[s+4], 3", "[s], 3", "local address"),
		recursion, recursion.spoiled("saved", "(1, 5)", "(1, %r39)", "register %r39"),
		zeroFill, zeroFill.spoiled("guarded instead", "cp.async.ca", "@%p0 cp.async.ca", "byte 4 "+fromShared),
		bulk, bulk.spoiled("too long", "128", "144", "byte 128 "+fromShared),
		// The first warp reads before the second writes. The cause is the barrier, and not the value.
		partials.edited("no barrier", "bar.sync 0;", "", sim.Race, "no barrier between"),
	})
}

func TestUndefinedValuesThroughTensorCores(t *testing.T) {
	// A batch of 8 rows in a tile of 16. Only rows 0 to 7 of D are kept.
	rows := snippet{name: "mma", threads: 32, want: always(float(16)), body: `mov.b32 %r1, 0x3c003c00; mad.lo.u32 %r0, %t, 16, %s; and.b32 %r2, %t, 8;
		setp.eq.u32 %p1, %r2, 0; @%p1 st.shared.v4.b32 [%r0], {%r1, %r1, %r1, %r1}; bar.sync 0;
		ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r0];
		mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%v, %r9, %r10, %r11}, {%r4, %r5, %r6, %r7}, {%r1, %r1}, {%v, %v, %r39, %r39};`}
	integers := snippet{name: "zeros cancel integers", threads: 32, want: always(16), body: `mov.b32 %r1, 0x01010101; mov.b32 %r2, 0;
		mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%v, %r9, %r10, %r11}, {%r1, %r1, %r2, %r2}, {%r1, %r39}, {%v, %v, %v, %v};`}
	unusedLanes := snippet{name: "stmatrix and movmatrix", threads: 32, want: always(7), body: `setp.lt.u32 %p1, %t, 8; @%p1 mad.lo.u32 %r0, %t, 16, %s;
		mov.b16 %h0, 7; mov.b32 %r1, {%h0, %h1}; movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r1;
		stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%r1}; bar.sync 0; ld.shared.u16 %v, [%s+2];`}
	tiles := snippet{name: "wmma", threads: 32, want: always(float(16)), body: `mov.b32 %r1, 0x3c003c00; mad.lo.u32 %r0, %t, 8, %s; st.shared.v2.b32 [%r0], {%r1, %r1}; bar.sync 0;
		wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {%r2, %r3, %r4, %r5, %r6, %r7, %r8, %r9}, [%s];
		wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17}, {%r2, %r3, %r4, %r5, %r6, %r7, %r8, %r9},
			{%r1, %r1, %r1, %r1, %r1, %r1, %r1, %r1}, {%v, %v, %v, %v, %v, %v, %v, %v};
		wmma.store.d.sync.aligned.row.m16n16k16.shared.f32 [%s+1024], {%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17}; bar.sync 0; ld.shared.u32 %v, [%s+1532];`}
	group := snippet{name: "wgmma", threads: 128, want: always(float(16)), body: ones + `wgmma.fence.sync.aligned;
		wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r4, %r5, %r6, %r7}, {%r1, %r39, %r1, %r39}, %d0, 0, 1, 1, 0;
		wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; mov.b32 %v, %r5;`}
	const allocate = `tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+16368], 32; bar.sync 0; ld.shared.u32 %r3, [%s+16368];`
	const free = `tcgen05.wait::ld.sync.aligned; tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r3, 32;`
	cells := snippet{name: "tensor memory", target: "sm_100a", threads: 32, want: same, body: allocate + `
		tcgen05.st.sync.aligned.32x32b.x2.b32 [%r3], {%t, %r39}; tcgen05.wait::st.sync.aligned;
		tcgen05.ld.sync.aligned.32x32b.x4.b32 {%v, %r5, %r6, %r7}, [%r3];` + free}
	core := snippet{name: "tcgen05", target: "sm_100a", threads: 32, want: always(float(16)), body: initBarrier + allocate + ones + `
		or.b64 %d0, %d0, 0x400000000000; @%p0 tcgen05.mma.cta_group::1.kind::f16 [%r3], %d0, %d0, 0x08020010, 0;
		@%p0 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%s+16376];
		wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16376], 0; @!%p1 bra wait; tcgen05.fence::after_thread_sync;
		tcgen05.ld.sync.aligned.32x32b.x1.b32 {%v}, [%r3];` + free}
	checkSnippets(t, []snippet{
		rows, rows.spoiled("a padding row kept", "{%v, %r9, %r10, %r11}", "{%r10, %r9, %v, %r11}", toGlobal),
		rows.spoiled("padding along K", "%t, 8", "%t, 16", "byte 256 "+fromShared),
		rows.spoiled("sums not cleared", "{%v, %v, %r39", "{%r39, %v, %r39", "register %r39"),
		rows.spoiled("zero times padding", "{%r4, %r5, %r6, %r7}, {%r1, %r1}", "{%r4, %r5, %v, %v}, {%r1, %r39}", "register %r39"),
		integers, integers.spoiled("not zeros", "%r2, 0", "%r2, 1", "register %r39"),
		unusedLanes, unusedLanes.spoiled("an odd row", "[%s+2]", "[%s+16]", "register %h1"),
		unusedLanes.spoiled("a lane that counts", "%t, 8", "%t, 7", "is used as an address"),
		tiles, tiles.spoiled("row 8", "1532", "1536", "byte 256 "+fromShared),
		group, group.spoiled("row 8", "%v, %r5", "%v, %r6", "register %r39"),
		group.spoiled("first step accumulates", "%d0, 0, 1", "%d0, 1, 1", "register %r5"),
		group.spoiled("B not filled", "%t, 32, %s", "%t, 64, %s", "it was first read at line 13 (wgmma.mma_async"),
		cells, cells.spoiled("stored padding", "{%v, %r5", "{%r5, %v", "register %r39"),
		cells.spoiled("never stored", "{%v, %r5, %r6", "{%r6, %r5, %v", "lane 0, column 2 of tensor memory"),
		core, core.spoiled("first step accumulates", "0x08020010, 0", "0x08020010, 1", "column 0 of tensor memory, "+toGlobal),
		core.spoiled("rows not filled", "%t, 32, %s;", "%t, 32, %s; min.u32 %r0, %r0, 1760;", fromShared),
	})
}

// onFresh runs some kernels in turn on a buffer from Alloc, which each has as %in and as a tensor map of 8 rows of 32 words.
func onFresh(t *testing.T, d device.Device, fresh device.Buffer, bodies ...string) error {
	t.Helper()
	out := devicetest.Output[uint32](t, d, bufferWords)
	for _, body := range bodies {
		kernel := device.Kernel{Code: []byte(snippet{body: body}.text()), Block: device.Dim3{X: 32}}
		if err := device.Run(t.Context(), d, kernel, device.Dim3{X: 1}, fresh, out, wordRows(fresh, 32, 8)); err != nil {
			return err
		}
	}
	return nil
}

func allocate(t *testing.T, d device.Device, size int) device.Buffer {
	t.Helper()
	b, err := d.Alloc(size)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestFreshAllocations(t *testing.T) {
	const (
		at       = `mad.wide.u32 %d0, %t, 4, %in; mad.lo.u32 %r0, %t, 4, %s; `
		wait     = `wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16376], 0; @!%p1 bra wait; ld.shared.u32 %v, [%r0];`
		expect   = initBarrier + `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 128;`
		fill     = at + `st.shared.u32 [%r0], 1; fence.proxy.async; bar.sync 0;`
		complete = `cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`
	)
	writers := map[string]string{
		"st":   at + `st.global.u32 [%d0], 1;`,
		"exch": at + `atom.global.exch.b32 %r1, [%d0], 1;`,
		"bulk": fill + `@%p0 cp.async.bulk.global.shared::cta.bulk_group [%in], [%s], 128;` + complete,
		"TMA":  fill + `@%p0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {0, 0}], [%s];` + complete,
	}
	for name, reader := range map[string]string{
		"ld":          at + `ld.global.u32 %v, [%d0];`,
		"split-K":     at + `red.global.add.f32 [%d0], 0f3f800000;`,
		"cp.async":    at + `cp.async.ca.shared.global [%r0], [%d0], 4; cp.async.wait_all; ld.shared.u32 %v, [%r0];`,
		"bulk":        at + expect + `@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%in], 128, [%s+16376];` + wait,
		"TMA":         at + expect + `@%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%map, {0, 0}], [%s+16376];` + wait,
		"bulk reduce": fill + `@%p0 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%in], [%s], 128;` + complete,
		"TMA reduce":  fill + `@%p0 cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%map, {0, 0}], [%s];` + complete,
	} {
		d := sim.Config{}.Open()
		fresh := allocate(t, d, 1024)
		if err := fresh.Write(make([]byte, 100)); err != nil {
			t.Fatal(err)
		}
		if err := onFresh(t, d, fresh, reader); !errors.Is(err, sim.Undefined) || !strings.Contains(err.Error(), "byte 100 of a buffer from Alloc") {
			t.Errorf("%s: got %v", name, err)
		}
		for how, writer := range writers {
			if err := onFresh(t, d, allocate(t, d, 1024), writer, reader); err != nil {
				t.Errorf("%s after %s: %v", name, how, err)
			}
		}
		d = sim.Config{Ignore: []sim.Fault{sim.Undefined}}.Open()
		if err := onFresh(t, d, allocate(t, d, 1024), reader); err != nil {
			t.Errorf("%s, ignored: %v", name, err)
		}
	}
}

// TestNoDependenceIsMissed draws chains of instructions on registers of which some bits are undefined. If the
// simulator lets the result through, it must be the same whatever those bits are.
func TestNoDependenceIsMissed(t *testing.T) {
	forms := strings.Split(`add.u32 D, A, B|sub.s32 D, A, B|mul.lo.u32 D, A, B|mad.lo.s32 D, A, B, C|mul.hi.u32 D, A, B|and.b32 D, A, B|or.b32 D, A, B|`+
		`xor.b32 D, A, B|not.b32 D, A|lop3.b32 D, A, B, C, 0x6a|shl.b32 D, A, B|shr.s32 D, A, B|shf.r.wrap.b32 D, A, B, C|prmt.b32 D, A, B, C|`+
		`prmt.b32.f4e D, A, B, C|bfe.s32 D, A, B, C|bfi.b32 D, A, B, C, 5|brev.b32 D, A|cvt.s32.s8 D, A|slct.b32.s32 D, A, B, C|dp4a.s32.u32 D, A, B, C|`+
		`add.s16x2 D, A, B|fma.rn.f16x2 D, A, B, C|cvt.rn.bf16x2.f32 D, A, B|cvt.pack.sat.s8.s32.b32 D, A, B, C|min.s32 D, A, B|`+
		`mul.wide.s32 %d0, A, B; mov.b64 {_, D}, %d0|setp.lt.s32 %p1, A, B; selp.b32 D, B, C, %p1|setp.eq.u32 %p1, A, B; @%p1 mov.b32 D, C|`+
		`setp.hs.u32 %p1, A, B; setp.ne.or.u32 %p1, B, C, !%p1; selp.b32 D, 1, 2, %p1`, "|")
	words := rapid.OneOf(rapid.SampledFrom([]uint32{0, 1, 4, 0xff, 0xff00, 0xffff0000, 1 << 31, 0xffffffff}), rapid.Uint32())
	rapid.Check(t, func(r *rapid.T) {
		var chain, known, guessed strings.Builder
		for i := range 4 {
			line := fmt.Sprintf("and.b32 %%r%d, X, %#x; xor.b32 %%r%[1]d, %%r%[1]d, %#[3]x;\n", i, words.Draw(r, "undefined")&words.Draw(r, "thinned"), words.Draw(r, "value"))
			known.WriteString(strings.Replace(line, "X", fmt.Sprintf("%%r3%d", i), 1))
			fmt.Fprintf(&guessed, "mul.lo.u32 %%r3%d, %%t, %#x;\n", i, 0x9e3779b1*uint32(2*i+1))
		}
		register := rapid.SampledFrom([]string{"%r0", "%r1", "%r2", "%r3"})
		for range rapid.IntRange(1, 3).Draw(r, "length") {
			fmt.Fprintln(&chain, strings.NewReplacer("D", "%r0", "A", register.Draw(r, "a"), "B", register.Draw(r, "b"), "C", register.Draw(r, "c")).
				Replace(rapid.SampledFrom(forms).Draw(r, "form")), ";")
		}
		fmt.Fprintf(&chain, "and.b32 %%v, %%r0, %#x;", words.Draw(r, "kept"))
		_, verdict := snippet{body: known.String() + chain.String()}.launch(t.Context(), t)
		got, err := snippet{threads: 256, body: guessed.String() + known.String() + chain.String()}.launch(t.Context(), t)
		if err != nil || verdict != nil && !errors.Is(verdict, sim.Undefined) {
			r.Fatal(err, verdict)
		}
		for _, word := range got[:256] {
			if verdict == nil && word != got[0] {
				r.Fatalf("no report, though the result can be %#x or %#x:\n%s%s", got[0], word, &known, &chain)
			}
		}
	})
}

// wordRows returns a map of a dense tensor of words, whose box is one row of 32.
func wordRows(b device.Buffer, width, rows int) device.TensorMap {
	return device.TensorMap{Buffer: b, Element: dtype.U32, Dims: []int{width, rows}, Strides: []int{128}, Box: []int{32, 1}}
}

func TestStreamsCarryWhatIsWritten(t *testing.T) {
	for name, c := range map[string]struct {
		work func(s device.Stream, to, fresh device.Buffer) device.Buffer
		says string
	}{
		"fill": {work: func(s device.Stream, to, _ device.Buffer) device.Buffer {
			s.Fill(to, 0)
			return to
		}},
		"short upload": {says: "byte 124 of", work: func(s device.Stream, to, _ device.Buffer) device.Buffer {
			s.Upload(to, make([]byte, 124))
			return to
		}},
		"copy": {says: "byte 41 of", work: func(s device.Stream, to, fresh device.Buffer) device.Buffer {
			s.Fill(to, 0)
			s.Fill(fresh.Slice(0, 33), 0)
			s.Copy(to.Slice(8, 64), fresh.Slice(0, 64))
			return to
		}},
		"pool": {says: "byte 0 of", work: func(s device.Stream, _, _ device.Buffer) device.Buffer {
			used, _ := s.Alloc(1024)
			s.Fill(used, 0)
			s.Free(used)
			again, _ := s.Alloc(1024)
			return again
		}},
	} {
		d := sim.Config{}.Open()
		s := d.NewStream()
		b := c.work(s, allocate(t, d, 1024), allocate(t, d, 1024))
		if err := s.Sync(t.Context()); err != nil {
			t.Fatal(err)
		}
		err := onFresh(t, d, b, `mad.wide.u32 %d0, %t, 4, %in; ld.global.u32 %v, [%d0];`)
		if c.says == "" && err != nil || c.says != "" && (!errors.Is(err, sim.Undefined) || !strings.Contains(err.Error(), c.says)) {
			t.Errorf("%s: got %v, want %q", name, err, c.says)
		}
	}
}
