package minifloat_test

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	mf "github.com/gpuisa/gpuisa/minifloat"
)

// reference describes a format by the published facts, and converts by searching
// the list of its values. It shares no bit tricks with the package.
type reference struct {
	format         mf.Format
	bits           int
	least, largest float64 // positive values
	perBinade      int
	sign           uint32
	overflow       string // what follows the largest value
	stride         uint32 // between neighbouring codes
}

var references = []reference{
	{mf.F16, 16, 0x1p-24, 65504, 1024, 0x8000, "inf", 1},
	{mf.BF16, 16, 0x1p-133, 0x1.fep127, 128, 0x8000, "inf", 1},
	{mf.TF32, 32, 0x1p-136, 0x1.ffcp127, 1024, 1 << 31, "inf", 1 << 13},
	{mf.E4M3, 8, 0x1p-9, 448, 8, 0x80, "nan", 1},
	{mf.E5M2, 8, 0x1p-16, 57344, 4, 0x80, "inf", 1},
	{mf.E2M3, 8, 0.125, 7.5, 8, 0x20, "", 1},
	{mf.E3M2, 8, 0.0625, 28, 4, 0x20, "", 1},
	{mf.E2M1, 4, 0.5, 6, 2, 0x8, "", 1},
	{mf.UE8M0, 8, 0x1p-127, 0x1p127, 1, 0, "nan", 1},
	{mf.UE4M3, 8, 0x1p-9, 448, 8, 0, "nan", 1},
}

var modes = []mf.Mode{
	mf.NearestEven, mf.NearestAway, mf.TowardZero, mf.Down, mf.Up,
	mf.NearestEven | mf.Saturate, mf.NearestAway | mf.Saturate, mf.TowardZero | mf.Saturate, mf.Down | mf.Saturate, mf.Up | mf.Saturate,
}

// values lists the format's magnitudes, and then the one that would come next.
func (r reference) values() []float64 {
	list, step := []float64{0}, r.least
	if r.format == mf.UE8M0 {
		list[0] = r.least
	}
	for x := list[0]; x <= r.largest; {
		x += step
		list = append(list, x)
		if x == 2*float64(r.perBinade)*step {
			step *= 2
		}
	}
	return list
}

func (r reference) round(values []float64, x float64, mode mf.Mode) uint32 {
	negative, size, beyond := math.Signbit(x) && r.sign != 0, math.Abs(x), len(values)-1
	direction := mode &^ mf.Saturate
	outward := direction == mf.Up && !negative || direction == mf.Down && negative
	nearest := direction == mf.NearestEven || direction == mf.NearestAway

	i, exact := slices.BinarySearch(values, size)
	switch {
	case size >= values[beyond]:
		i = beyond
		if !nearest && !outward && !math.IsInf(x, 0) {
			i--
		}
	case exact || i == 0 || outward:
	case !nearest:
		i--
	default:
		middle := (values[i-1] + values[i]) / 2
		if size < middle || size == middle && direction == mf.NearestEven && i%2 == 1 {
			i--
		}
	}
	if i == beyond && (mode&mf.Saturate != 0 || r.overflow == "") {
		i--
	}
	if negative {
		return uint32(i)*r.stride | r.sign
	}
	return uint32(i) * r.stride
}

func forEachFormat(t *testing.T, test func(*testing.T, reference, []float64)) {
	for _, r := range references {
		t.Run(r.format.String(), func(t *testing.T) { test(t, r, r.values()) })
	}
}

func TestEveryCodeHasItsValue(t *testing.T) {
	forEachFormat(t, func(t *testing.T, r reference, values []float64) {
		f := r.format
		if f.Bits() != r.bits || float64(f.Max()) != r.largest {
			t.Errorf("%d bits up to %g, want %d up to %g", f.Bits(), f.Max(), r.bits, r.largest)
		}
		for i := range int(f.NaN()/r.stride) + 1 {
			want := math.NaN()
			if i < len(values)-1 {
				want = values[i]
			} else if i == len(values)-1 && r.overflow == "inf" {
				want = math.Inf(1)
			}
			for _, sign := range []uint32{0, r.sign} {
				code := uint32(i)*r.stride | sign
				got := float64(f.Float32(code))
				if math.Signbit(got) != (sign != 0) || math.IsNaN(got) != math.IsNaN(want) || !math.IsNaN(want) && math.Abs(got) != want {
					t.Fatalf("Float32(%#x) = %g, want magnitude %g", code, got, want)
				}
			}
		}
	})
}

// A float64 beside a midpoint is also what rounding twice gets wrong.
func TestRoundingAtEveryCodeAndMidpoint(t *testing.T) {
	forEachFormat(t, func(t *testing.T, r reference, values []float64) {
		points := []float64{0, 0x1p-1060, 0x1p-1022, 1e-60, 1e60, math.MaxFloat64}
		for i := 1; i < len(values); i++ {
			if r.format != mf.TF32 || i%1024 < 3 || i%1024 > 1021 { // F16 has the same mantissa
				points = append(points, values[i-1], (values[i-1]+values[i])/2)
			}
		}
		points = append(points, values[len(values)-1])
		for _, point := range points {
			for _, size := range []float64{point, math.Nextafter(point, -1), math.Nextafter(point, math.Inf(1))} {
				for _, mode := range modes {
					if mode&mf.Saturate != 0 && size < r.largest/2 && r.bits > 8 {
						continue // far from where saturating matters, and there are many such
					}
					for _, x := range []float64{size, -size} {
						if got, want := r.format.Round(x, mode), r.round(values, x, mode); got != want {
							t.Fatalf("Round(%x, mode %d) = %#x, want %#x", x, mode, got, want)
						}
					}
				}
			}
		}
	})
}

func TestNaN(t *testing.T) {
	lowPayload, negative := math.Float64frombits(0x7ff0000000000001), math.Float64frombits(0xfffa000000000000)
	for f, want := range map[mf.Format][3]uint32{
		mf.F16: {0x7e00, 0xfe80, 0x7fff}, mf.BF16: {0x7fc0, 0xffd0, 0x7fff}, mf.F32: {0x7fc00000, 0xffd00000, 0x7fffffff},
		mf.TF32: {0x7fc00000, 0xffd00000, 0x7fffe000}, mf.E4M3: {0x7f, 0xff, 0x7f}, mf.E5M2: {0x7e, 0xfe, 0x7f},
		mf.E2M1: {7, 7, 7}, mf.E2M3: {0x1f, 0x1f, 0x1f}, mf.UE8M0: {0xff, 0xff, 0xff}, mf.UE4M3: {0x7f, 0x7f, 0x7f},
	} {
		for _, mode := range modes {
			if got := [3]uint32{f.Round(lowPayload, mode), f.Round(negative, mode), f.NaN()}; got != want {
				t.Errorf("%v, mode %d: %#x, want %#x", f, mode, got, want)
			}
		}
	}
}

func TestF32AgreesWithGo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := math.Ldexp(rapid.Float64Range(-2, 2).Draw(t, "fraction"), rapid.IntRange(-155, 126).Draw(t, "exponent"))
		if got, want := mf.F32.FromFloat64(x), math.Float32bits(float32(x)); got != want {
			t.Fatalf("%#x, want %#x", got, want)
		}
		down, up := mf.F32.Float32(mf.F32.Round(x, mf.Down)), mf.F32.Float32(mf.F32.Round(x, mf.Up))
		if float64(down) > x || float64(up) < x || math.Nextafter32(down, up) != up {
			t.Fatalf("%x and %x are not the neighbours of %x", down, up, x)
		}
	})
}

func TestSlicesAgreeWithSingleValues(t *testing.T) {
	src := []float32{1} // an odd count leaves half a byte of FP4
	for high := range uint32(1 << 14) {
		for _, low := range []uint32{0, 1, 1<<18 - 1} {
			src = append(src, math.Float32frombits(high<<18|low))
		}
	}
	forEachFormat(t, func(t *testing.T, r reference, _ []float64) {
		f := r.format
		for _, mode := range modes {
			want := make([]byte, 1+(len(src)*r.bits+7)/8)
			packed := f.Pack(bytes.Repeat([]byte{0xff}, len(want))[:1], src, mode)
			values := f.Unpack([]float32{9}, packed[1:])
			want[0] = 0xff
			for i, x := range src {
				code := f.Round(float64(x), mode)
				for bit := 0; bit < r.bits; bit += 8 {
					want[1+(i*r.bits+bit)/8] |= byte(code >> bit << (i * r.bits % 8))
				}
				if math.Float32bits(values[1+i]) != math.Float32bits(f.Float32(code)) {
					t.Fatalf("mode %d: %x came back as %x, want %x", mode, x, values[1+i], f.Float32(code))
				}
			}
			if !bytes.Equal(packed, want) || values[0] != 9 {
				t.Fatalf("mode %d: wrong layout, or what was in dst is lost", mode)
			}
		}
	})
}

func TestConversionsDoNotAllocate(t *testing.T) {
	values, packed := make([]float32, 64), make([]byte, 256)
	for _, r := range references {
		allocs := testing.AllocsPerRun(10, func() {
			values[0] = r.format.Float32(r.format.FromFloat32(1))
			r.format.Unpack(values[:0], r.format.Pack(packed[:0], values, mf.NearestEven))
		})
		if allocs != 0 {
			t.Errorf("%v: %v allocations", r.format, allocs)
		}
	}
}

func BenchmarkRound(b *testing.B) {
	for x := 0.0; b.Loop(); x += 0.01 {
		mf.F16.Round(x, mf.NearestEven)
	}
}
