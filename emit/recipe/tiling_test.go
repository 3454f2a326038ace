package recipe

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/blackwell"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

var mmaCore, wgmmaCore, tcgen05Core = ampere.GEMM(), hopper.GEMM(), blackwell.GEMM()

func cube(n int) Size { return Size{M: n, N: n, K: n} }

func TestDefaultsFollowTheProblem(t *testing.T) {
	for _, c := range []struct {
		core   contract.GEMMFamily
		config GEMMConfig
		want   string
	}{
		{mmaCore, GEMMConfig{}, "tile 128x256x64, 3 stages, cluster 1x1"},
		{mmaCore, GEMMConfig{Target: ptx.SM89}, "tile 128x256x32, 4 stages, cluster 1x1"},
		{mmaCore, GEMMConfig{Device: device.Info{SharedBytes: 99 << 10}}, "tile 128x256x32, 4 stages, cluster 1x1"},
		{mmaCore, GEMMConfig{Size: Size{M: 16, N: 4096, K: 4096}}, "tile 32x64x64, 3 stages, cluster 1x1"},
		{wgmmaCore, GEMMConfig{}, "tile 128x256x64, 4 stages, cluster 2x1"},
		{wgmmaCore, GEMMConfig{Size: cube(8192)}, "tile 128x256x64, 4 stages, cluster 2x1"},
		{wgmmaCore, GEMMConfig{Size: cube(4096)}, "tile 128x256x64, 4 stages, cluster 2x1"},
		{wgmmaCore, GEMMConfig{Size: cube(2048)}, "tile 128x256x64, 4 stages, cluster 2x1"},
		{wgmmaCore, GEMMConfig{Size: cube(1024)}, "tile 128x64x64, 8 stages, cluster 1x1"},
		{wgmmaCore, GEMMConfig{Size: Size{M: 16, N: 8192, K: 8192}}, "tile 64x64x64, 8 stages, cluster 1x2"},
		{wgmmaCore, GEMMConfig{Type: dtype.E4M3}, "tile 128x256x128, 4 stages, cluster 2x1"},
		{wgmmaCore, GEMMConfig{Out: dtype.BF16, Size: Size{M: 8192, N: 8192, K: 128}}, "tile 128x256x64, 4 stages, cluster 2x1, deferred 2"},
		{wgmmaCore, GEMMConfig{Out: dtype.BF16, Size: Size{M: 3000, N: 5000, K: 2040}}, "tile 128x232x64, 4 stages, cluster 2x1, deferred 4"},
		{wgmmaCore, GEMMConfig{Stages: 6}, "tile 128x128x64, 6 stages, cluster 2x1"},
		{tcgen05Core, GEMMConfig{}, "tile 128x256x64, 6 stages, cluster 2x1"},
		{tcgen05Core, GEMMConfig{Size: cube(4096)}, "tile 128x256x64, 6 stages, cluster 2x1"},
		{tcgen05Core, GEMMConfig{Type: dtype.NVFP4}, "tile 128x256x256, 5 stages, cluster 2x1"},
		{tcgen05Core, GEMMConfig{Size: Size{M: 16, N: 8192, K: 8192}}, "tile 128x64x64, 8 stages, cluster 1x1"},
	} {
		if configs, err := c.core.Configs(c.config); err != nil || configs[0].String() != c.want {
			t.Errorf("%s of %v for %v: %v %v, want %s", c.core.Name, c.config.Type, c.config.Size, configs[:min(len(configs), 1)], err, c.want)
		}
	}
}

// A sweep relies on each candidate being built as it stands, and a launch on the plan's count of shared memory.
func TestCandidatesAreBuiltAsListed(t *testing.T) {
	for _, core := range []contract.GEMMFamily{mmaCore, wgmmaCore, tcgen05Core} {
		for _, typ := range core.Types {
			configs, err := core.Configs(GEMMConfig{Type: typ, Size: cube(4096), Target: map[string]ptx.Target{"mma": ptx.SM89}[core.Name]})
			if err != nil || len(configs) < 6 {
				t.Fatalf("%s of %v has %d candidates: %v", core.Name, typ, len(configs), err)
			}
			for _, c := range configs {
				again, _ := core.Configs(c)
				g, err := core.Write(c)
				if err != nil || len(again) != 1 || again[0].String() != c.String() || !bytes.Contains(g.Kernel.Code, fmt.Appendf(nil, "needs %d bytes", g.Kernel.SharedBytes)) {
					t.Errorf("%s of %v, %v: %v; it is listed again as %v, or misses its count of shared memory", core.Name, typ, c, err, again)
				}
			}
		}
	}
}

func TestPTXRecipesNameTheLimit(t *testing.T) {
	ada := device.Info{Driver: "cuda", Name: "RTX 4090", Target: "sm_89"}
	keepsHalves := func(k *ptxbuild.Function) parts.Elementwise {
		return func(_, _, value ptx.Operand) ptx.Operand { return k.Convert(ptx.F16, value) }
	}
	for _, c := range []struct {
		core        contract.GEMMFamily
		config      GEMMConfig
		want        string
		unsupported bool
	}{
		{mmaCore, GEMMConfig{Target: ptx.SM75}, "mma has no target sm_75; choose sm_80, ", true},
		{mmaCore, GEMMConfig{Type: dtype.E4M3}, "mma has no type e4m3; choose bf16, f16 or i8", true},
		{mmaCore, GEMMConfig{Out: dtype.I32}, "mma of bf16 has no result type i32; choose f32, f16 or bf16", true},
		{wgmmaCore, GEMMConfig{Device: ada}, "wgmma has no target sm_89; choose sm_90a", true},
		{wgmmaCore, GEMMConfig{Target: ptx.SM90a, Device: ada}, "cuda (RTX 4090) is sm_89, and cannot run code for sm_90a", true},
		{mmaCore, GEMMConfig{Size: Size{M: -4}}, "it must have 0 to", false},
		{mmaCore, GEMMConfig{Tile: Size{M: 256, N: 256}}, "a multiprocessor has 65536", false},
		{mmaCore, GEMMConfig{Target: ptx.SM86, Tile: Size{M: 128, N: 256, K: 64}, Stages: 3}, "needs 147456 bytes of shared memory, and a block on sm_86 has 101376", false},
		{mmaCore, GEMMConfig{Cluster: Cluster{M: 2}}, "the cluster's M must be 1", false},
		{wgmmaCore, GEMMConfig{Stages: 1}, "must be 2 to 16", false},
		{wgmmaCore, GEMMConfig{Tile: Size{K: 32}}, "its K must be 64", false},
		{wgmmaCore, GEMMConfig{Type: dtype.E5M2, Tile: Size{M: 256, N: 256}}, "needs 320 registers for its sums, and has 208", false},
		{wgmmaCore, GEMMConfig{Cluster: Cluster{M: 4, N: 2}}, "the cluster's blocks must be 1, 2 or 4", false},
		{wgmmaCore, GEMMConfig{Epilogue: keepsHalves}, "must return an .f32", false},
		{tcgen05Core, GEMMConfig{Tile: Size{M: 64}}, "its M must be 128", false},
		{tcgen05Core, GEMMConfig{Type: dtype.NVFP4, Tile: Size{N: 192}}, "its N must be 128 or 256", false},
	} {
		_, err := c.core.Build(c.config)
		if err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, device.ErrUnsupported) != c.unsupported {
			t.Errorf("%s with %v: %v, want %q", c.core.Name, c.config, err, c.want)
		}
	}
}

func TestUnpackedScalesAreRefused(t *testing.T) {
	g, err := Tcgen05(GEMMConfig{Type: dtype.NVFP4})
	if err != nil {
		t.Fatal(err)
	}
	gpu := sim.Config{}.Open()
	o, _ := g.RandomOperands(cube(64), 0)
	g.PackScales = nil
	if _, err := g.Multiply(t.Context(), gpu, o); err == nil || !strings.Contains(err.Error(), "have 256 bytes, and take 512 once packed") {
		t.Error(err)
	}
}
