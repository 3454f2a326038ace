package ptxentry

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

func TestWhatEachParameterTakes(t *testing.T) {
	type celsius float32
	args := map[string]device.Arg{
		"u16": device.Value[uint16](1), "s16": device.Value[int16](1), "u32": device.U32(1), "s32": device.S32(1), "u64": device.U64(1),
		"f32": device.F32(1), "named": device.Value(celsius(1)), "f64": device.F64(1), "bits": device.Scalar{0, 0, 0, 0},
		"2xu16": device.Value[uint16](1, 2), "2xf32": device.Value[float32](1, 2), "buffer": device.Null, "map": device.TensorMap{},
	}
	for declaration, want := range map[string]string{
		".u32 p":     "2xu16 bits s32 u32",
		".f32 p":     "bits f32 named",
		".b32 p":     "2xu16 bits f32 named s32 u32",
		".f16 p":     "u16",
		".u64 p":     "buffer u64",
		".f64 p":     "f64",
		".f32 p[2]":  "2xf32",
		".b8 p[8]":   "2xf32 buffer f64 u64",
		".b8 p[128]": "map",
	} {
		m, err := parser.Parse("k", []byte(".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param "+declaration+") { ret; }"))
		testfiles.Must(t, err)
		kernel, err := Find(m, device.Kernel{})
		testfiles.Must(t, err)
		var got []string
		for name, arg := range args {
			if Parameters(m, kernel)[0].Check(driver.ShapeOf(arg)) == nil {
				got = append(got, name)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s takes %v, want %s", declaration, got, want)
		}
	}
}
