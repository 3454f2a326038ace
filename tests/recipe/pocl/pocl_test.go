// Package pocl_test runs the OpenCL recipes on pocl.
package pocl_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
)

func TestBlockCopy(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{})
	for _, config := range []recipe.IntelBlockCopyConfig{
		{GPU: layout.DG2, Type: dtype.F32}, {GPU: layout.DG2, Type: dtype.I8, Stages: 1}, {GPU: layout.PVC, Type: dtype.BF16},
	} {
		c, err := recipe.IntelBlockCopy(config)
		testfiles.Must(t, err)
		for _, count := range []int{0, 1, 255, 1024, 1025, 70001} {
			if _, err := c.Verify(t.Context(), d, count); err != nil {
				t.Errorf("%+v: %v", config, err)
			}
		}
	}
}

func TestDPAS(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	configs := []recipe.DPASConfig{
		{GPU: layout.DG2, Type: dtype.BF16, Builtin: true},
		{GPU: layout.PVC, Type: dtype.I8, Builtin: true},
		{GPU: layout.DG2, Type: dtype.I8, Builtin: true, Instruction: recipe.Size{M: 1, N: 8, K: 32}, Tile: recipe.Size{M: 6, N: 16}},
		{GPU: layout.PVC, Type: dtype.F16, Builtin: true, Tile: recipe.Size{M: 16, N: 96}},
	}
	for _, gpu := range []layout.IntelGPU{layout.DG2, layout.PVC} {
		for _, typ := range []dtype.Type{dtype.BF16, dtype.F16, dtype.I8} {
			configs = append(configs, recipe.DPASConfig{GPU: gpu, Type: typ})
		}
	}
	for _, config := range configs {
		t.Run(fmt.Sprint(config.GPU, config.Type, config.Builtin), func(t *testing.T) {
			g, err := recipe.DPAS(config)
			testfiles.Must(t, err)
			for _, size := range []recipe.Size{{M: 1, N: 1, K: 1}, {M: 37, N: 45, K: 75}, {M: 32, N: 64, K: 64}} {
				if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestDPASNeedsAskingFor(t *testing.T) {
	g, err := recipe.DPAS(recipe.DPASConfig{})
	testfiles.Must(t, err)
	if _, err := drivers.Pocl(t, opencl.Options{}).Load(g.Kernel); !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestBrokenKernelFails(t *testing.T) {
	g, err := recipe.DPAS(recipe.DPASConfig{Type: dtype.I8})
	testfiles.Must(t, err)
	m, err := spirv.Decode(g.Kernel.Code)
	testfiles.Must(t, err)
	for _, in := range spirv.All[*spirv.OpSubgroupMatrixMultiplyAccumulateINTEL](m) {
		in.MatrixMultiplyAccumulateOperands.Value &^= spirv.MatrixMultiplyAccumulateOperandsMatrixBSignedComponentsINTEL
	}
	g.Kernel.Code, err = m.Bytes()
	testfiles.Must(t, err)
	d := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	if _, err := g.Verify(t.Context(), d, recipe.Size{M: 8, N: 8, K: 32}, recipe.VerifyOptions{}); !errors.Is(err, recipe.ErrWrong) {
		t.Errorf("got %v, want a wrong result", err)
	}
}

func TestCommandSaysThatDPASIsSoftware(t *testing.T) {
	drivers.UsePocl(t)
	out := testfiles.Run(t, testtool.Root(t), "go", "run", "./cmd/gpuisa", "recipe", "dpas", "--type", "i8", "--verify", "9,10,11")
	for _, want := range []string{"device: opencl (", "with a software DPAS", "verify dpas dg2 i8 9x10x11: 90 of 90 elements compared, all exact"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}
