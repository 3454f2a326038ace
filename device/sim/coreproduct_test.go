package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
)

// storeRow stores %r3 and seven zeros to a column of each lane, and waits for all warps.
func storeRow(column string) string {
	return `mov.b32 %r4, 0; tcgen05.st.sync.aligned.32x32b.x8.b32 [%r21+` + column + `], {%r3, %r4, %r4, %r4, %r4, %r4, %r4, %r4};
		tcgen05.wait::st.sync.aligned; tcgen05.fence::before_thread_sync; bar.sync 2; tcgen05.fence::after_thread_sync;`
}

// laneAsHalf makes a row of A that begins with the lane's number. Times B's ones, that is then each sum.
var laneAsHalf = `cvt.rn.f16.u32 %h0, %t; cvt.u32.u16 %r3, %h0;` + storeRow("32")

func nextInQuarter(lane int) int { return min(lane+1, lane|31) }

func TestShifts(t *testing.T) {
	shift := snippet{name: "shift", target: "sm_100a", threads: 128, want: nextInQuarter,
		body: prepareTensor + `mov.b32 %r3, %t;` + storeRow("0") + `@%p0 tcgen05.shift.cta_group::1.down [%r20];` + finishTensor}
	refilled := shift.edited("the last lanes refilled", "down [%r20];", "down [%r20]; @%p0 tcgen05.cp.cta_group::1.4x256b [%r20+0x1f0000], %d0;", "", "")
	refilled.want = func(lane int) int { return []int{lane + 1, 0x3c003c00}[lane%32/31] }
	ashift := snippet{name: "ashift", target: "sm_100a", threads: 128, want: func(lane int) int { return float(lane + nextInQuarter(lane)) },
		body: prepareTensor + laneAsHalf + `
		@%p0 tcgen05.mma.cta_group::1.kind::f16.ashift [%r20], [%r20+32], %d0, 0x8020010, 0;
		@%p0 tcgen05.mma.cta_group::1.kind::f16 [%r20], [%r20+32], %d0, 0x8020010, 1;` + finishTensor}
	checkSnippets(t, []snippet{
		shift, refilled, ashift,
		shift.edited("store not waited for", "tcgen05.wait::st.sync.aligned;", "", sim.MissingWait, "tcgen05.wait::st"),
		shift.edited("of what nothing wrote", "x8.b32 [%r21+0]", "x8.b32 [%r21+8]", sim.Undefined, "tensor memory"),
		shift.edited("from an odd lane", "down [%r20]", "down [%r20+0x10000]", sim.Misaligned, "multiple of 32"),
		refilled.edited("past the quarter", "0x1f0000", "0x200000", sim.OutOfBounds, "lanes 128 to 128"),
		ashift.edited("half the lanes", "0x8020010, 0", "0x4020010, 0", sim.InvalidDescriptor, ".ashift needs 128"),
	})
}

func TestLoadsThatReduce(t *testing.T) {
	reduction := func(name, modifiers, first string, want func(int) int) snippet {
		return snippet{name: name, target: "sm_103a", threads: 128, want: want, body: allocateTensor + first + storeRow("0") +
			`tcgen05.ld.red.sync.aligned.32x32b.x2.` + modifiers + ` {%r5, %r6}, %v, [%r21]; tcgen05.wait::ld.sync.aligned;
			bar.sync 1; @%p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r20, 64;`}
	}
	const around0 = `sub.s32 %r3, %t, 64;`
	signed := reduction("signed", "min.s32", around0, func(i int) int { return min(i-64, 0) })
	checkSnippets(t, []snippet{
		signed, signed.edited("half unwritten", "%v, [%r21]", "%v, [%r21+7]", sim.Undefined, "column 8 of tensor memory"),
		reduction("unsigned", "max.u32", around0, func(i int) int { return i - 64 }),
		reduction("magnitude", "max.abs.f32", around0+`cvt.rn.f32.s32 %r3, %r3;`, func(i int) int { return float(max(i-64, 64-i)) }),
		reduction("NaN ignored", "max.f32", `mov.b32 %r3, -1;`, always(0)),
		reduction("NaN kept", "max.NaN.f32", `mov.b32 %r3, -1;`, always(0x7fffffff)),
	})
}

func TestWeightStationaryProducts(t *testing.T) {
	// M is 32 and N 64, so each warp has 16 columns. A thread's result has a bit for each that is 0.
	// The descriptor and the masks are the manual's fourth example.
	masked := snippet{name: "zero columns", target: "sm_100a", threads: 128, body: prepareTensor + `
		@%p0 tcgen05.mma.ws.cta_group::1.kind::f16 [%r20], %d0, %d0, 0x2100010, 0, 0x0203028301020100;` + finishTensor,
		want: func(i int) int { return []int{0b111_0000_111, 0b0_111_0000_11, 0b1_0000_111_00, 0b0000_111_000}[i/32] }}
	masked = masked.edited("bits", "bar.sync 1;", `mov.b32 %v, 0; mov.b32 %r7, 10;
		column: sub.u32 %r7, %r7, 1; add.u32 %r8, %r21, %r7; tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r9}, [%r8];
		setp.eq.u32 %p2, %r9, 0; selp.b32 %r9, 1, 0, %p2; mad.lo.u32 %v, %v, 2, %r9; setp.ne.u32 %p2, %r7, 0; @%p2 bra column; bar.sync 1;`, "", "")
	// Column 3 of B is made twos.
	shifted := snippet{name: "shifted columns", target: "sm_100a", threads: 128, want: func(i int) int { return float([]int{24, 16}[min(i/32, 1)]) },
		body: prepareTensor + `bar.sync 2; mov.b32 %r1, 0x40004000; @%p0 st.shared.v4.b32 [%s+560], {%r1, %r1, %r1, %r1}; fence.proxy.async; bar.sync 2;
		add.u64 %d1, %d0, 128; add.u64 %d2, %d0, 32; @%p0 tcgen05.mma.ws.cta_group::1.kind::f16 [%r20], %d1, %d2, 0x2100010, 0, 0x0300000000000000;` + finishTensor}
	halves := snippet{name: "each half of the lanes has its own A", target: "sm_100a", threads: 128, want: float,
		body: prepareTensor + laneAsHalf + `@%p0 tcgen05.mma.ws.cta_group::1.kind::f16 [%r20], [%r20+32], %d0, 0x4100010, 0;` + finishTensor}
	checkSnippets(t, []snippet{
		masked, shifted, halves,
		shifted.edited("too far", "0x0300000000000000", "0x1100000000000000", sim.InvalidDescriptor, "the most is 16"),
		halves.edited("too narrow", "0x4100010", "0x4020010", sim.InvalidDescriptor, ".ws wants"),
	})
}

func TestSparseProducts(t *testing.T) {
	// A is ones. B[k] is k, for k from 0 to 15, and the metadata of the quad's third thread picks 1 and 3 of each four in row 0 to 7.
	warp := snippet{name: "mma", threads: 32, want: always(float(64)), body: `
		and.b32 %r0, %t, 3; setp.eq.u32 %p1, %r0, 2; @%p1 mov.b32 %r9, 0x4444dddd; mov.b32 %r1, 0x3c003c00; mov.b32 %r4, 0;
		shl.b32 %r0, %r0, 1; cvt.rn.f16.u32 %h0, %r0; add.u32 %r0, %r0, 1; cvt.rn.f16.u32 %h1, %r0; mov.b32 %r2, {%h0, %h1}; /* B */
		mov.b32 %r3, 0x48004800; add.f16x2 %r3, %r2, %r3;
		mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%v, %r5, %r6, %r7}, {%r1, %r1}, {%r2, %r3}, {%r4, %r4, %r4, %r4}, %r9, 2;`}
	unordered := warp.edited("indices in either order", "0x4444dddd", "0x44447777", "", "")
	// M is 64, so only half of each quarter has sums.
	core := snippet{name: "tcgen05", target: "sm_100a", threads: 128, want: func(i int) int { return []int{float(16), 7}[i%32/16] },
		body: prepareTensor + `mov.b32 %r3, 7;` + storeRow("0") + `mov.b32 %r3, 0x4e4e4e4e;` + storeRow("41") + `
		@%p0 tcgen05.mma.sp.cta_group::1.kind::f16 [%r20], %d0, %d0, [%r20+40], 0x4020015, 0;` + finishTensor}
	checkSnippets(t, []snippet{
		warp, core, unordered.edited("allowed", "::ordered_metadata", "", "", ""),
		unordered.edited("refused", "", "", sim.Illegal, "0b0111; its low index"),
		warp.edited("NaN where A has no element", "/* B */", "or.b32 %r2, %r2, 0x7fff;", "", ""),
		warp.edited("one index twice", "0x4444dddd", "0x4454dddd", sim.Illegal, "row 8, columns 4 to 7, is 0b0101"),
		warp.edited("another thread's metadata", "%r9, 2", "%r9, 1", sim.Undefined, "sparsity metadata"),
		core.edited("another column", "0x4020015", "0x4020014", sim.Undefined, "sparsity metadata"),
		core.edited("codes of 0", "0x4020015", "0x4020016", sim.Illegal, "is 0b0000"),
		core.edited("a dense descriptor", "0x4020015", "0x4020010", sim.InvalidDescriptor, "sparsity bit is 0"),
		core.edited("metadata in the other lanes", "[%r20+40]", "[%r20+0x100028]", sim.Misaligned, "must agree"),
		core.edited("a leading address", "0x400000000000;", "0x4010400000000000;", sim.InvalidDescriptor, "only on sm_103a"),
	})
}
