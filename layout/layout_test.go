package layout_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

func ExampleSharedDescriptor() {
	word, _ := layout.KMajorTile(layout.Swizzle128B).Wgmma()
	fmt.Printf("%#x\n", word)
	// Output: 0x4000004000010000
}

func ExampleFragment() {
	fmt.Println(layout.Accumulator().At(37, 6))
	// Output: {25 10}
}

func ExampleInstructionDescriptor() {
	word, _ := layout.InstructionDescriptor{Kind: layout.KindF16, M: 128, N: 256, A: dtype.BF16, B: dtype.BF16, D: dtype.F32}.Encode()
	fmt.Printf("%#x\n", word)
	// Output: 0x8400490
}

func TestSwizzleMovesChunksByRow(t *testing.T) {
	for _, c := range []struct {
		swizzle       layout.Swizzle
		address, want uint32
	}{
		{layout.SwizzleNone, 0x3F5, 0x3F5},
		{layout.Swizzle32B, 0x185, 0x195},
		{layout.Swizzle64B, 0x385, 0x3B5},
		{layout.Swizzle128B, 0x7A5, 0x7D5},
		{layout.Swizzle128BAtom32B, 0x395, 0x3F5},
	} {
		if got := c.swizzle.Apply(c.address); got != c.want {
			t.Errorf("%v: %#x goes to %#x, want %#x", c.swizzle, c.address, got, c.want)
		}
	}
}

func TestFragmentsCoverTheirMatrixOnce(t *testing.T) {
	for name, c := range map[string]struct {
		fragment            layout.Fragment
		threads, rows, cols int
	}{
		"wgmma D":  {layout.Accumulator(), 128, 64, 256},
		"f16 A":    {layout.OperandA(16), 32, 16, 16},
		"f64 A":    {layout.OperandA(64), 32, 16, 16},
		"wgmma A":  {layout.OperandA(8), 128, 64, 32},
		"b1 B":     {layout.OperandB(1), 32, 256, 8},
		"m8n8":     {layout.Matrix8x8(true), 32, 32, 8},
		"m8n16":    {layout.Matrix8x16(), 32, 32, 16},
		"m16n16":   {layout.Matrix16x16(), 32, 32, 16},
		"m16n8":    {layout.Matrix16x8(), 32, 32, 16},
		"32x32b":   {layout.Tensor32x32b(), 32, 32, 128},
		"16x64b":   {layout.Tensor16x64b(), 32, 16, 256},
		"16x128b":  {layout.Tensor16x128b(), 32, 16, 256},
		"16x256b":  {layout.Tensor16x256b(), 32, 16, 256},
		"16x32bx2": {layout.Tensor16x32bx2(8), 32, 16, 16},
	} {
		seen := map[layout.Coord]bool{}
		for i := range c.rows * c.cols {
			at := c.fragment.At(i%c.threads, i/c.threads)
			if seen[at] || at.Row >= c.rows || at.Col >= c.cols {
				t.Fatalf("%s: thread %d value %d is at %v", name, i%c.threads, i/c.threads, at)
			}
			seen[at] = true
		}
	}
}

func TestSharedDescriptorRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		offset := rapid.Map(rapid.Uint32Range(0, 1<<14-1), func(n uint32) uint32 { return n * 16 })
		d := layout.SharedDescriptor{
			Start: offset.Draw(t, "start"), Leading: offset.Draw(t, "leading"), Stride: offset.Draw(t, "stride"),
			Swizzle: layout.Swizzle(rapid.IntRange(1, 3).Draw(t, "swizzle")), BaseOffset: rapid.Uint8Max(7).Draw(t, "base"),
		}
		hopper, _ := d.Wgmma()
		blackwell, _ := d.Tcgen05()
		if got, err := layout.DecodeWgmma(hopper); got != d || err != nil {
			t.Fatalf("wgmma: got %+v, %v", got, err)
		}
		if got, err := layout.DecodeTcgen05(blackwell); got != d || err != nil {
			t.Fatalf("tcgen05: got %+v, %v", got, err)
		}
	})
}

// A tile that TMA wrote is read back by the descriptor made for it.
func TestTileDescriptorsMatchPlainSwizzledRows(t *testing.T) {
	for s := layout.Swizzle32B; s <= layout.Swizzle128B; s++ {
		width := uint32(s.Bytes())
		for line := range uint32(16) {
			for offset := range 2 * width {
				want := s.Apply(offset/width*16*width + line*width + offset%width)
				if got := layout.MNMajorTile(s, 16).Address(layout.MNMajor, line, offset); got != want {
					t.Fatalf("%v MN-major (%d, %d): %d, want %d", s, line, offset, got, want)
				}
				if got := layout.KMajorTile(s).Address(layout.KMajor, line, offset); offset < width && got != want {
					t.Fatalf("%v K-major (%d, %d): %d, want %d", s, line, offset, got, want)
				}
			}
		}
	}
}

func TestBadDescriptorsAreNamed(t *testing.T) {
	fail := func(_ layout.SharedDescriptor, err error) error { return err }
	instruction := func(kind layout.Kind, pair bool, word uint32) error {
		_, err := layout.DecodeInstruction(kind, pair, word)
		return err
	}
	for want, err := range map[string]error{
		"start address is 8":     layout.SharedDescriptor{Start: 8}.Validate(),
		"reserved bits":          fail(layout.DecodeWgmma(1 << 55)),
		"bits 46 to 48 hold 0":   fail(layout.DecodeTcgen05(0)),
		"swizzle mode is 3":      fail(layout.DecodeTcgen05(3<<61 | 1<<46)),
		"M is 64; want 128 or":   instruction(layout.KindF16, true, 0x4400490),
		"N is 0":                 instruction(layout.KindF16, false, 0x8000490),
		"type of A is none":      instruction(layout.KindTF32, false, 0x8400490),
		"bits 0x40 are set":      instruction(layout.KindF16, false, 0x84004D0),
		"selector is 1":          instruction(layout.KindF16, false, 0x8400491),
		"maximum shift is 8":     instruction(layout.KindF16, false, 0x48400490),
		"K is 96":                instruction(layout.KindMXF8F6F4, false, 0x88C00000),
		"a leading address with": fail(layout.DecodeTcgen05(1<<52 | 1<<46)),
		"scale-factor id is 1":   instruction(layout.KindMXF4, false, 0x8C00490),
		"of the scale factors":   instruction(layout.KindMXF4, false, 0x8400480),
		"f32 results for bf16":   instruction(layout.KindF16, false, 0x8400480),
		"unknown Kind(9)":        instruction(9, false, 0),
		"narrower than 8 bits ":  instruction(layout.KindMXF4, false, 0x8C08480),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestScaleLayout(t *testing.T) {
	s := layout.ScaleLayout{Rows: 200, Blocks: 6}
	if got, want := [...]int{s.Bytes(), s.Offset(33, 1), s.Offset(0, 4), s.Offset(128, 0)}, [...]int{2048, 21, 512, 1024}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The right-hand sides are the manual's formulas for the first of the four products, whose lanes are 0 to 3 and 16 to 19.
func TestQuadPairs(t *testing.T) {
	for _, lane := range []int{0, 1, 2, 3, 16, 17, 18, 19} {
		high := lane / 16 * 4
		for i := range 8 {
			got := [...]layout.Coord{
				layout.QuadPairOperand(true).At(lane, i%4), layout.QuadPairOperand(false).At(lane, i%4),
				layout.QuadPairAccumulator(16).At(lane, i), layout.QuadPairAccumulator(32).At(lane, i),
			}
			want := [...]layout.Coord{
				{Row: lane%4 + high, Col: i % 4}, {Row: i%4 + high, Col: lane % 4},
				{Row: lane%4 + high, Col: i}, {Row: lane&1 + i&2 + high, Col: i&4 + lane&2 + i&1},
			}
			if got != want {
				t.Errorf("lane %d, value %d: got %v, want %v", lane, i, got, want)
			}
		}
	}
}

func TestInstructionDescriptorRoundTrip(t *testing.T) {
	for _, d := range []layout.InstructionDescriptor{
		{Kind: layout.KindF16, M: 64, N: 8, A: dtype.F16, B: dtype.F16, D: dtype.F32, Sparse: true, Selector: 3},
		{Kind: layout.KindI8, WeightStationary: true, M: 32, N: 256, A: dtype.U8, B: dtype.I8, D: dtype.I32, MaxShift: 32},
		{Kind: layout.KindMXF4, M: 128, N: 16, A: dtype.E2M1, B: dtype.E2M1, D: dtype.F32, Scale: dtype.UE8M0, ScaleIDA: 3, K96: true},
	} {
		word, err := d.Encode()
		got, _ := layout.DecodeInstruction(d.Kind, d.Pair, word)
		if d.WeightStationary {
			got, _ = layout.DecodeWeightStationary(d.Kind, word)
		}
		if err != nil || got != d {
			t.Errorf("%+v comes back as %+v, %v", d, got, err)
		}
	}
}
