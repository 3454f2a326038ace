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
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

func TestBlockCopy(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{})
	for _, config := range []recipe.IntelBlockCopyConfig{
		{GPU: layout.DG2, Type: dtype.F32}, {GPU: layout.DG2, Type: dtype.I8, Stages: 1}, {GPU: layout.PVC, Type: dtype.BF16}, {GPU: layout.Xe2, Type: dtype.I8},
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

// With no Size, a kernel has the plain parameters and a packed B.
func TestDPAS(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	for _, config := range []recipe.DPASConfig{
		{GPU: layout.DG2, Type: dtype.BF16},
		{GPU: layout.PVC, Type: dtype.I8, Builtin: true, Tile: recipe.Size{M: 16, N: 48}},
		{GPU: layout.DG2, Type: dtype.I8, Builtin: true, Instruction: recipe.Size{M: 1, N: 8, K: 32}, Tile: recipe.Size{M: 6, N: 16}},
		{GPU: layout.PVC, Type: dtype.F16, Tile: recipe.Size{M: 24, N: 16}},
		{GPU: layout.PVC, Type: dtype.BF16, Out: dtype.BF16},
		{GPU: layout.Xe2, Type: dtype.F16, Out: dtype.BF16},
		{GPU: layout.PVC, Type: dtype.F16, Size: recipe.Size{M: 1, N: 1, K: 1}},
	} {
		t.Run(fmt.Sprint(config.GPU, config.Type, config.Builtin), func(t *testing.T) {
			g, err := recipe.DPAS(config)
			testfiles.Must(t, err)
			for _, size := range []recipe.Size{{M: 1, N: 1, K: 1}, {M: 137, N: 45, K: 91}, {M: 32, N: 160, K: 64}} {
				if _, err := g.Verify(t.Context(), d, size, recipe.VerifyOptions{}); err != nil {
					t.Error(err)
				}
			}
		})
	}
}

func TestViews(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	tile, turned := recipe.Size{M: 16, N: 16}, recipe.Form{TransposedB: true}
	for epilogue, configs := range map[string][]recipe.GEMMConfig{
		"marks":  {{GPU: layout.DG2, Type: dtype.I8, Out: dtype.F16, Tile: tile, Split: 2}, {GPU: layout.PVC, Type: dtype.BF16, Tile: tile, Builtin: true, Form: turned}},
		"swiglu": {{GPU: layout.DG2, Type: dtype.Int4, Out: dtype.BF16, Tile: tile}, {GPU: layout.PVC, Type: dtype.F16, Tile: tile, Split: 4}},
		"none": {
			{GPU: layout.DG2, Type: dtype.F16, Tile: tile}, {GPU: layout.PVC, Type: dtype.Int4, Activations: dtype.F16, Tile: tile, Split: 3},
			{GPU: layout.PVC, Type: dtype.I8, Tile: tile, Form: turned},
		},
	} {
		for _, c := range configs {
			t.Run(fmt.Sprint(c.GPU, "/", c.Type), func(t *testing.T) { trial.Aligned(c, recipe.Size{M: 21, N: 64, K: 320}, epilogue).Check(t, d) })
		}
	}
}

// A kernel that leans on what the hardware leaves undefined must not pass on the software.
func TestBlocksKeepTheirRules(t *testing.T) {
	d := drivers.Pocl(t, opencl.Options{SoftwareDPAS: true})
	g, err := recipe.DPAS(recipe.DPASConfig{GPU: layout.PVC, Type: dtype.F16, Tile: recipe.Size{M: 8, N: 16}, Form: recipe.Form{Strided: true}})
	testfiles.Must(t, err)
	g.Multiple.K, g.Align = 0, 0
	for k, right := range map[int]bool{40: true, 36: false, 24: false} {
		if _, err := g.Verify(t.Context(), d, recipe.Size{M: 3, N: 16, K: k}, recipe.VerifyOptions{}); right && err != nil || !right && !errors.Is(err, recipe.ErrWrong) {
			t.Errorf("rows of %d bytes: %v", 2*k, err)
		}
	}
}

// DPAS leaves groups to the plain GEMM, whose threads past a group's last row must store nothing.
func TestGroups(t *testing.T) {
	p := trial.Aligned(recipe.GEMMConfig{Type: dtype.F16, Out: dtype.F16}, recipe.Size{M: 23, N: 128, K: 384}, "none")
	p.Groups, p.D.Gap = []int32{0, 11}, 0
	p.Check(t, drivers.Pocl(t, opencl.Options{SoftwareDPAS: true}))
}

func TestDPASNeedsAskingFor(t *testing.T) {
	g, err := recipe.DPAS(recipe.DPASConfig{})
	testfiles.Must(t, err)
	if _, err := drivers.Pocl(t, opencl.Options{}).Load(g.Kernel); !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestBrokenKernelFails(t *testing.T) {
	g, err := recipe.DPAS(recipe.DPASConfig{Type: dtype.I8, Tile: recipe.Size{M: 8, N: 8}})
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
