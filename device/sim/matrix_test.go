package sim_test

import (
	"math"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
)

func float(x int) int { return int(int32(math.Float32bits(float32(x)))) }

// fillShared makes byte i of the first kilobyte i, modulo 256.
const fillShared = `mov.u32 %r1, %t; fill: add.u32 %r0, %s, %r1; st.shared.u8 [%r0], %r1; add.u32 %r1, %r1, 32;
	setp.lt.u32 %p1, %r1, 1024; @%p1 bra fill; bar.sync 0; mad.lo.u32 %r0, %t, 16, %s;`

func word(a, b, c, d int) int { return a | b<<8 | c<<16 | d<<24 }

func TestMatrixMoves(t *testing.T) {
	transposed := func(l int) int { at := l%4*32 + l/4*2; return word(at, at+1, at+16, at+17) }
	checkSnippets(t, []snippet{
		{name: "ldmatrix.trans", threads: 32, body: fillShared + `ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%v}, [%r0];`, want: transposed},
		{name: "movmatrix", threads: 32, want: transposed,
			body: fillShared + `ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%v}, [%r0]; movmatrix.sync.aligned.m8n8.trans.b16 %v, %v;`},
		{name: "m16n16", target: "sm_100a", threads: 32, body: fillShared + `ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%r5, %v}, [%r0];`,
			want: func(l int) int { at := l%4*64 + l/4 + 8; return word(at, at+16, at+32, at+48) }},
		{name: "the low nibble comes first", target: "sm_100a", threads: 32,
			body: fillShared + `ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.b4x16_p64 {%v}, [%r0];`,
			want: func(l int) int { return word(l%4*2, l/4, l%4*2+1, l/4) }},
		{name: "part of a warp", threads: 16, body: `ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%v}, [%s];`, fault: sim.Illegal, says: "needs all 32"},
	})
}

func TestWarpProducts(t *testing.T) {
	checkSnippets(t, []snippet{
		// A[i][k] is 4i+k and B[k][j] is 4j+k; a lane's second sum is at row lane/4 and column 2*(lane%4)+1.
		{name: "f64", threads: 32, body: `.reg .f64 %f<3>; cvt.rn.f64.u32 %f0, %t; mov.f64 %f1, 1.0;
			mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%f1, %f2}, {%f0}, {%f0}, {%f1, %f1}; cvt.rni.s32.f64 %v, %f2;`,
			want: func(l int) int { i, j := l/4*4, (l%4*2+1)*4; return 4*i*j + 6*(i+j) + 14 + 1 }},
		{name: "f64 rounded up", threads: 32, want: always(4), body: `.reg .f64 %f<3>; mov.f64 %f0, 1e-100; mov.f64 %f1, 1.0;
			mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64.rp {%f1, %f2}, {%f0}, {%f0}, {%f1, %f1}; mov.b64 {%v, _}, %f2;`},
		{name: "b1", threads: 32, want: always(4*16 + 5),
			body: `mov.b32 %r0, 0xff; mov.b32 %r1, 0xff00; mov.b32 %r2, 5; mma.sync.aligned.m8n8k128.row.col.s32.b1.b1.s32.xor.popc {%v, %r3}, {%r0}, {%r1}, {%r2, %r2};`},
		{name: "saturation", threads: 32, want: always(math.MinInt32),
			body: `mov.b32 %r0, -1; mov.b32 %r2, 0x80000001; mma.sync.aligned.m8n8k32.row.col.satfinite.s32.s4.u4.s32 {%v, %r3}, {%r0}, {%r0}, {%r2, %r2};`},
		// A's rows are 32 bytes apart in the counting bytes, and B's 16.
		{name: "wmma", threads: 32, words: 256, body: fillShared + `
			wmma.load.a.sync.aligned.row.m32n8k16.shared.u8 {%r1, %r2, %r3, %r4}, [%s], 32;
			wmma.load.b.sync.aligned.row.m32n8k16.shared.u8 {%r5}, [%s], 16;
			wmma.load.c.sync.aligned.col.m32n8k16.global.s32 {%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17}, [%in];
			wmma.mma.sync.aligned.row.row.m32n8k16.s32.u8.u8.s32 {%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17}, {%r1, %r2, %r3, %r4}, {%r5}, {%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17};
			wmma.store.d.sync.aligned.row.m32n8k16.global.s32 [%out], {%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17};`,
			want: func(i int) int {
				sum := i%8*32 + i/8
				for k := range 16 {
					sum += (i/8*32 + k) % 256 * (k*16 + i%8)
				}
				return sum
			}},
	})
}

// ones fills the first 4 KiB of shared memory with f16 ones from 128 threads, and puts its address in the descriptor %d0.
const ones = `mad.lo.u32 %r0, %t, 32, %s; mov.b32 %r1, 0x3c003c00; st.shared.v4.b32 [%r0], {%r1, %r1, %r1, %r1}; st.shared.v4.b32 [%r0+16], {%r1, %r1, %r1, %r1};
	fence.proxy.async; bar.sync 0; bfe.u32 %r2, %s, 4, 14; cvt.u64.u32 %d0, %r2; or.b64 %d0, %d0, 0x1000080000;`

func TestWgmma(t *testing.T) {
	chain := snippet{name: "chain", threads: 128, want: always(float(-16)), body: ones + `wgmma.fence.sync.aligned;
		wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%v, %r5, %r6, %r7}, %d0, %d0, 0, 1, 1, 0, 0;
		wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%v, %r5, %r6, %r7}, {%r1, %r1, %r1, %r1}, %d0, 1, -1, 1, 0;
		wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%v, %r5, %r6, %r7}, %d0, %d0, 1, 1, -1, 0, 0;
		wgmma.commit_group.sync.aligned; mov.b32 %r8, %v; /* in flight */ wgmma.wait_group.sync.aligned 0; mov.b32 %v, %r8;`}
	// Every warp loads A, and the first overwrites its source once the product is complete.
	reused := chain.edited("source of a register operand reused", "wgmma.fence", "ld.shared.b32 %r1, [%s+4000]; wgmma.fence", "", "")
	reused.body += "@%p0 st.shared.b32 [%s+4000], 0;"
	checkSnippets(t, []snippet{
		chain, reused,
		reused.edited("read again", "/* in flight */", "ld.shared.b32 %r9, [%s+4000];", sim.Race, "no barrier"),
		chain.edited("no proxy fence", "fence.proxy.async;", "", sim.MissingFence, "fence.proxy.async"),
		chain.edited("sum read", "/* in flight */", "add.f32 %r9, %r5, %r5;", sim.MissingWait, "uses an accumulator"),
		chain.edited("copy of a sum read", "/* in flight */", "add.f32 %r9, %r8, %r8;", sim.MissingWait, "uses an accumulator"),
		chain.edited("register operand overwritten", "/* in flight */", "mov.b32 %r1, 0;", sim.MissingWait, "overwrites an operand"),
		chain.edited("shared operand overwritten", "/* in flight */", "st.shared.u32 [%r0], 0;", sim.MissingWait, "wgmma.wait_group"),
		chain.edited("one warp waits", "wgmma.wait", "setp.lt.u32 %p1, %t, 32; @%p1 wgmma.wait", sim.MissingWait, "thread (32,0,0)"),
		chain.edited("a warp missing", "wgmma.fence", "setp.ge.u32 %p1, %t, 96; @%p1 exit; wgmma.fence", sim.Deadlock, "of which 3 warps"),
		chain.edited("reserved bits", "0x1000080000", "0x80001000080000", sim.InvalidDescriptor, "reserved bits"),
		chain.edited("stride too long", "0x1000080000", "0x100000080000", sim.InvalidDescriptor, "element (8, 0) of A"),
	})
}

// These give a kernel of 128 threads 64 columns of tensor memory at %r20, of which %r21 is a warp's own quarter, and end by loading %v from there.
const (
	allocateTensor = `setp.lt.u32 %p1, %t, 32; @%p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+16368], 64;` + initBarrier + `
			ld.shared.u32 %r20, [%s+16368]; shr.u32 %r21, %t, 5; mad.lo.u32 %r21, %r21, 0x200000, %r20;`
	finishTensor = `@%p0 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%r22];` + waitBarrier + `
			tcgen05.ld.sync.aligned.32x32b.x1.b32 {%v}, [%r21]; bar.sync 1; @%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r20, 64;`
	prepareTensor = allocateTensor + ones + `or.b64 %d0, %d0, 0x400000000000; add.u32 %r22, %s, 16376;`
)

func TestTensorMemory(t *testing.T) {
	copied := snippet{name: "cp then mma", target: "sm_100a", threads: 128, want: always(float(20)), body: prepareTensor + `
		@%p0 tcgen05.cp.cta_group::1.128x256b [%r20+32], %d0;
		@%p0 tcgen05.mma.cta_group::1.kind::f16 [%r20], [%r20+32], %d0, 0x8020010, 0;
		@%p0 tcgen05.mma.cta_group::1.kind::f16 [%r20], %d0, %d0, 0x8020010, 1, 2;` + finishTensor}
	// A's elements have a byte each; elements 2 and 18 are 1 and the rest 0. B's are packed in bytes 0x00, 0x3c and so on,
	// so by the manual's order those two are 0xc, which is -2.
	nibbles := snippet{name: "FP4 keeps its first element in the low nibble", target: "sm_100a", threads: 128, want: always(float(-2 * 2)), body: prepareTensor + `
		mov.b32 %r4, 0; tcgen05.st.sync.aligned.32x32b.x8.b32 [%r21+32], {%r4, %r4, %r4, %r4, %r4, %r4, %r4, %r4};
		mov.b32 %r3, 0x080000; tcgen05.st.sync.aligned.32x32b.x2.b32 [%r21+32], {%r3, %r4}; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r21+36], {%r3};
		tcgen05.wait::st.sync.aligned; bar.sync 2; @%p0 tcgen05.mma.cta_group::1.kind::f8f6f4 [%r20], [%r20+32], %d0, 0x8021690, 0;` + finishTensor}
	checkSnippets(t, []snippet{
		copied, nibbles,
		copied.edited("lanes count modulo 128", "{%v}, [%r21]", "{%v}, [%r21+0x800000]", "", ""),
		copied.edited("a wgmma descriptor", "or.b64 %d0, %d0, 0x400000000000;", "", sim.InvalidDescriptor, "bits 46 to 48"),
		copied.edited("bad shape", "0x8020010, 0", "0x2020010, 0", sim.InvalidDescriptor, "M is 32"),
		copied.edited("too wide", "0x8020010, 0", "0x8200010, 0", sim.OutOfBounds, "columns 0 to 127"),
		copied.edited("another warp's lanes", "{%v}, [%r21]", "{%v}, [%r20]", sim.OutOfBounds, "can reach 32 to 63"),
		copied.edited("another thread commits", "@%p0 tcgen05.commit", "setp.eq.u32 %p2, %t, 1; @%p2 tcgen05.commit", sim.MissingWait, "tcgen05.commit"),
		copied.edited("odd allocation", "16368], 64", "16368], %t", sim.Illegal, "same in the whole warp"),
		copied.edited("not freed", "@%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r20, 64;", "", sim.Leak, "tcgen05.alloc"),
		nibbles.edited("store not waited for", "tcgen05.wait::st.sync.aligned;", "", sim.MissingWait, "tcgen05.wait::st"),
	})
}
