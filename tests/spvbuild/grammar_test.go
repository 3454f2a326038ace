package spvbuild_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

// Each encoding in the grammar has a type and constants, converts to every class of type, and is read from memory.
func TestEveryFloatEncoding(t *testing.T) {
	for _, row := range spirv.Core().Kind("FPEncoding").Enumerants {
		t.Run(row.Name, func(t *testing.T) {
			f := entryPoint(spvbuild.Vulkan1_3)
			typ := f.EncodedFloat(spirv.FPEncoding(row.Value))
			half, pair := f.Constant(typ, 0.5), f.Constant(f.Vector(typ, 2), 1)
			for _, to := range []spirv.ID{f.Float(16), f.Float(32), f.Int(32), f.Bool()} {
				f.Convert(to, f.Load(f.Variable(half)))
				f.Convert(to, pair)
			}
			if scalar, _ := spvinspect.EncodedFloat(spirv.FPEncoding(row.Value)); scalar.Width >= 8 {
				f.Store(f.Element(f.StorageBuffer(0, 0, typ), f.U32(0)), f.Load(f.Workgroup(typ)))
			} else {
				spirv.OpBitcastExtractEXT{Type: typ, Base: f.U32(0x21), Offset: f.U32(4)}.Emit(f)
			}
			f.Return()
			index, err := spvinspect.NewIndex(decode(t, finish(t, f.Builder, spvbuild.Vulkan1_3)), spirv.Core())
			testfiles.Must(t, err)
			if got, err := index.Number(half); got != 0.5 {
				t.Errorf("the constant 0.5 reads as %v: %v", got, err)
			}
		})
	}
}

// The right codes are from the tables of the OCP Microscaling Formats specification.
func TestMicroscalingConstants(t *testing.T) {
	for _, c := range []struct {
		encoding spirv.FPEncoding
		value    float64
		want     uint64
	}{
		{spirv.FPEncodingFloat4E2M1EXT, -1.5, 0xb}, {spirv.FPEncodingFloat4E2M1EXT, 6.9, 7}, {spirv.FPEncodingFloat6E2M3EXT, -7.5, 0x3f},
		{spirv.FPEncodingFloat6E3M2EXT, 0.0625, 1}, {spirv.FPEncodingFloat8UnsignedE8M0EXT, 8, 130}, {spirv.FPEncodingFloat8UnsignedE8M0EXT, 0x1p-127, 0},
		{spirv.FPEncodingMXInt8EXT, -2, 0x80}, {spirv.FPEncodingMXInt8EXT, -1.0 / 64, 0xff}, {spirv.FPEncodingMXInt8EXT, 0.3, 19},
	} {
		b := spvbuild.New(spvbuild.Universal)
		b.Constant(b.EncodedFloat(c.encoding), c.value)
		if got := all[*spirv.OpConstant](decode(t, finish(t, b, spvbuild.Universal)))[0].Value.Bits; got != c.want {
			t.Errorf("%v in %v is %#x, want %#x", c.value, c.encoding, got, c.want)
		}
	}
}

// The grammar does not say which version an extension needs, so spirv-val is asked about each.
func TestEveryExtensionGetsItsVersion(t *testing.T) {
	with := func(extensions ...string) *spvbuild.Builder {
		b := spvbuild.New(spvbuild.Universal)
		for _, name := range extensions {
			spirv.OpExtension{Name: name}.Emit(b)
		}
		return b
	}
	byVersion := map[spirv.Version][]string{}
	for _, row := range spirv.Core().Kind("Capability").Enumerants {
		for _, name := range row.Needs.Extensions {
			module, err := with(name).Finish()
			testfiles.Must(t, err)
			version := decode(t, module).Version
			byVersion[version] = append(byVersion[version], name)
		}
	}
	for _, version := range slices.Sorted(maps.Keys(byVersion)) {
		t.Run(fmt.Sprint(version), func(t *testing.T) { finish(t, with(byVersion[version]...), spvbuild.Universal) })
	}
}

func TestNeedsOfGatherModesAndHalfDerivatives(t *testing.T) {
	f := spvbuild.New(spvbuild.Vulkan1_3).EntryPoint(spirv.ExecutionModelFragment, "main")
	f.Mode(spirv.ExecutionModeOriginUpperLeft.With())
	f32 := f.Float(32)
	image := spirv.OpTypeSampledImage{ImageType: spirv.OpTypeImage{SampledType: f32, Dim: spirv.Dim2D, Sampled: 1}.Emit(f)}.Emit(f)
	texture := f.Decorate(f.Global(spirv.StorageClassUniformConstant, image), spirv.DecorationDescriptorSetWith(0), spirv.DecorationBindingWith(0))
	for _, mode := range []spirv.GatherModes{spirv.GatherModesGather4x1QCOM, spirv.GatherModesGatherV2QCOM} {
		spirv.OpImageGatherQCOM{
			Type: f.Vector(f32, 4), SampledImage: f.Load(texture), Coordinate: f.Null(f.Vector(f32, 2)), Component: f.U32(0), Mode: f.U32(uint32(mode)),
		}.Emit(f)
	}
	spirv.OpDPdx{Type: f.Float(16), P: f.Constant(f.Float(16), 1)}.Emit(f)
	f.Return()
	finish(t, f.Builder, spvbuild.Vulkan1_3)
}
