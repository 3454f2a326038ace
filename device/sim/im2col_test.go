package sim_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

// CUTLASS's convolutions, in tests/sim, judge .im2col itself. These are its faults, and the modes that CUTLASS does not use.
func TestIm2col(t *testing.T) {
	// There are 8 images of 3 rows of 10 pixels, each of 16 words. A thread reads the first word of a row of the box.
	images := func(swizzle layout.Swizzle, pixels int, c *device.Im2col) func(in, out device.Buffer) device.TensorMap {
		return func(in, _ device.Buffer) device.TensorMap {
			return device.TensorMap{
				Buffer: in, Element: dtype.U32, Dims: []int{16, 10, 3, 8}, Strides: []int{64, 640, 1920},
				Box: []int{16, pixels}, Swizzle: swizzle, Im2col: c,
			}
		}
	}
	pixel := func(image, row, column int) int {
		if row < 0 || row >= 3 || column < 0 || column >= 10 || image >= 8 {
			return 0
		}
		return (image*30 + row*10 + column) * 16
	}
	loading := func(mode, coordinates, offsets string) string {
		return initBarrier + `mov.u32 %r1, %ntid.x; shl.b32 %r1, %r1, 6; @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], %r1;
			@%p0 cp.async.bulk.tensor.4d.shared::cluster.global.` + mode + `.mbarrier::complete_tx::bytes [%s], [%map, {0, ` + coordinates + `}], [%s+16376], {` + offsets + `};` +
			waitBarrier + `shl.b32 %r0, %t, 6; shr.u32 %r1, %r0, 3; and.b32 %r1, %r1, 48; xor.b32 %r0, %r0, %r1; add.u32 %r0, %r0, %s; ld.shared.u32 %v, [%r0];`
	}
	padded := snippet{name: "a padded filter of 3x3", threads: 64, body: loading("im2col", "4, 0, 6", "2, 1"),
		tensorMap: images(layout.Swizzle64B, 64, &device.Im2col{Lower: []int{-1, -1}, Upper: []int{-1, -1}}),
		want:      func(i int) int { i += 15; return pixel(6+i/30, i/10%3, i%10+1) }}
	wide := snippet{name: "along the width", target: "sm_100a", threads: 32, body: loading("im2col::w", "2, 1, 0", "2, 1"),
		tensorMap: images(layout.Swizzle64B, 30, &device.Im2col{Mode: device.Im2colW, Lower: []int{-1}, Upper: []int{0}}),
		want:      func(i int) int { i += 3; return pixel(i/11, 1, i%11) }}
	grouped := snippet{name: "128 along the width", target: "sm_100a", threads: 136, body: loading("im2col::w::128", "0, 2, 0", "2, 0"),
		tensorMap: images(layout.Swizzle64B, 1, &device.Im2col{Mode: device.Im2colW128, Lower: []int{0}, Upper: []int{7}}),
		want: func(i int) int {
			if i >= 128 {
				i = 32*(i%4+1) + (i-128)/4
			}
			return pixel(i/17, 2, i%17)
		}}
	stored := snippet{name: "a store with padding", tensorMap: padded.tensorMap, fault: sim.InvalidDescriptor, says: "inside the image",
		body: `cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group [%map, {0, 0, 0, 0}], [%s];`}
	checkSnippets(t, []snippet{
		padded, wide, grouped, stored,
		padded.edited("a corner past the last", "4, 0, 6", "9, 0, 6", sim.Illegal, "corners allow -1 to 8"),
		padded.edited("an offset too large", "{2, 1}", "{2, 256}", sim.Illegal, "below 256"),
		stored.edited("a tiled copy", ".im2col_no_offs", "", sim.InvalidDescriptor, "is for im2col"),
		wide.edited("another mode", "im2col::w.", "im2col.", sim.InvalidDescriptor, "is for im2col::w"),
	})
}

func TestAStoreOfFP6DropsEachBytesPadding(t *testing.T) {
	store := snippet{name: "store", target: "sm_100a", threads: 128, words: 24,
		tensorMap: func(_, out device.Buffer) device.TensorMap {
			return device.TensorMap{Buffer: out, Element: dtype.E3M2, Padded: true, Dims: []int{128}, Box: []int{128}}
		},
		body: `add.u32 %r0, %s, %t; ld.shared.u8 %r1, [%r0]; bfi.b32 %r1, %t, %r1, 0, 6; st.shared.u8 [%r0], %r1; fence.proxy.async; bar.sync 0;
			@%p0 cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%map, {0}], [%s];`,
		want: func(i int) int {
			return int(fromBits(32, func(bit int) uint64 { bit += 32 * i; return uint64(bit / 6 >> (bit % 6) & 1) }))
		}}
	checkSnippets(t, []snippet{store, store.edited("a bit short", "0, 6;", "0, 5;", sim.Undefined, "reaches global memory")})
}
