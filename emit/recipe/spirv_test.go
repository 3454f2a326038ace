package recipe_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
)

func ExampleDPAS() {
	g, err := recipe.DPAS(recipe.DPASConfig{GPU: layout.PVC, Type: dtype.I8})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(g.Kernel.Name, g.Kernel.Block, g.In, g.Out, g.Padded(recipe.Size{M: 5, N: 6, K: 7}))
	// Output: dpas_gemm 256x1x1 i8 i32 5x6x8
}

func offering(shapes ...device.MatrixShape) device.Info {
	return device.Info{Driver: "vulkan", Name: "a GPU", SubgroupSize: 64, MatrixShapes: shapes}
}

func shapeOf(m, n, k int, in, out dtype.Type) device.MatrixShape {
	return device.MatrixShape{M: m, N: n, K: k, A: in, B: in, C: out, Result: out}
}

func TestCoopMatrixFollowsTheDevice(t *testing.T) {
	half, fp8 := shapeOf(16, 8, 16, dtype.F16, dtype.F32), shapeOf(16, 16, 32, dtype.E4M3, dtype.F32)
	for _, c := range []struct {
		config  recipe.CoopMatrixConfig
		native  bool
		threads int
		grid    device.Dim3
	}{
		{recipe.CoopMatrixConfig{}, true, 128, device.Dim3{X: 4, Y: 1}},
		{recipe.CoopMatrixConfig{Device: offering(half, fp8)}, true, 256, device.Dim3{X: 4, Y: 1}},
		{recipe.CoopMatrixConfig{Device: offering(half, fp8), Widen: true}, false, 256, device.Dim3{X: 8, Y: 1}},
		{recipe.CoopMatrixConfig{Device: offering(half, fp8), Type: dtype.E5M2}, false, 256, device.Dim3{X: 8, Y: 1}},
		{recipe.CoopMatrixConfig{Device: offering(shapeOf(8, 8, 8, dtype.F16, dtype.F32), half)}, false, 256, device.Dim3{X: 8, Y: 1}},
	} {
		g, err := recipe.CoopMatrix(c.config)
		if err != nil {
			t.Fatal(err)
		}
		m, err := spirv.Decode(g.Kernel.Code)
		if err != nil {
			t.Fatal(err)
		}
		native := false
		for _, in := range spirv.All[*spirv.OpCapability](m) {
			native = native || in.Capability == spirv.CapabilityFloat8CooperativeMatrixEXT
		}
		part := func(i int) device.Buffer { return device.Buffer{Offset: i << 18, Size: 1 << 18} }
		launch, err := g.Launch(recipe.Problem{Size: recipe.Size{M: 256, N: 256, K: 1}, A: part(0), B: part(1), D: part(2)}, c.config.Device)
		if err != nil || native != c.native || g.Kernel.Block.X != c.threads || launch.Grid != c.grid {
			t.Errorf("%+v: native is %v, with a block of %v and a grid of %v: %v", c.config, native, g.Kernel.Block, launch.Grid, err)
		}
	}
}

// NewGEMM then goes on to the plain kernel.
func TestCoopMatrixLeavesShapesThatDoNotFit(t *testing.T) {
	for _, shape := range []device.MatrixShape{shapeOf(4, 8, 8, dtype.F16, dtype.F32), shapeOf(64, 64, 16, dtype.F16, dtype.F32)} {
		if _, err := recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: dtype.F16, Device: offering(shape)}); !errors.Is(err, device.ErrUnsupported) {
			t.Errorf("%v: got %v, want a refusal", shape, err)
		}
	}
}

func TestSPIRVRecipesRefuse(t *testing.T) {
	failure := func(_ *recipe.GEMM, err error) error { return err }
	_, fp4Copy := recipe.IntelBlockCopy(recipe.IntelBlockCopyConfig{Type: dtype.NVFP4})
	_, noGPU := recipe.IntelBlockCopy(recipe.IntelBlockCopyConfig{GPU: 9})
	dpas, err := recipe.DPAS(recipe.DPASConfig{})
	if err != nil {
		t.Fatal(err)
	}
	launch := func(k int) error {
		roomy := device.Buffer{Size: 64}
		_, err := dpas.Launch(recipe.Problem{Size: recipe.Size{M: 1, N: 1, K: k}, A: roomy, B: roomy, D: device.Buffer{Offset: 64, Size: 64}}, device.Info{})
		return err
	}
	for want, err := range map[string]error{
		"choose a type of whole bytes":        fp4Copy,
		"choose DG2, PVC or Xe2":              noGPU,
		"choose bf16, f16, i8 or int4":        failure(recipe.DPAS(recipe.DPASConfig{Type: dtype.E4M3})),
		"it supports 16x8":                    failure(recipe.DPAS(recipe.DPASConfig{Instruction: recipe.Size{M: 8, N: 16, K: 16}})),
		"1, 2, 4 or 8 rows":                   failure(recipe.DPAS(recipe.DPASConfig{Instruction: recipe.Size{M: 3, N: 8, K: 16}})),
		"and its N of 8":                      failure(recipe.DPAS(recipe.DPASConfig{Tile: recipe.Size{N: -1}})),
		"rows of whole 4-byte words":          launch(3),
		"takes 256 once it is packed":         launch(2),
		"e5m2, f16, bf16, i8 or int4":         failure(recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: dtype.MXFP4})),
		"the instruction's M must be 8":       failure(recipe.CoopMatrix(recipe.CoopMatrixConfig{Instruction: recipe.Size{N: 8, K: 8}})),
		"it has [8x8x8 i8*i8+i32->i32]":       failure(recipe.CoopMatrix(recipe.CoopMatrixConfig{Device: offering(shapeOf(8, 8, 8, dtype.I8, dtype.I32))})),
		"no cooperative matrices that take i": failure(recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: dtype.I8, Device: offering()})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
