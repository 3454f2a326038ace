package recipe_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// wide is set by make recipe-wide.
var wide = os.Getenv("GPUISA_WIDE") != ""

// A ptxGEMM is one of the three recipes.
type ptxGEMM struct {
	name    string
	build   func(recipe.GEMMConfig) (*recipe.GEMM, error)
	configs func(recipe.GEMMConfig) ([]recipe.GEMMConfig, error)
	targets []ptx.Target
	// multiplies gives each type's instruction in SASS, in the order of ptxTypes, and needs the other instructions.
	multiplies, needs []string
}

var (
	ptxTypes = []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E5M2, dtype.NVFP4, dtype.MXFP4}

	mma = ptxGEMM{"mma", recipe.MMA, recipe.MMAConfigs, recipe.MMATargets(),
		[]string{`HMMA\.16816\.F32\.BF16`, `HMMA\.16816\.F32 `}, []string{"LDGSTS", "LDSM", `STG\.E\.128`}}
	wgmma = ptxGEMM{"wgmma", recipe.WGMMA, recipe.WGMMAConfigs, recipe.WGMMATargets(),
		[]string{`HGMMA\.64x256x16\.F32\.BF16`, `HGMMA\.64x256x16\.F32 `, `QGMMA\.64x\d+x32\.F32\.E4M3\.E4M3`, `QGMMA\.64x\d+x32\.F32\.E5M2\.E5M2`},
		[]string{`UTMALDG\.2D\.MULTICAST`, "UTMASTG", `USETMAXREG\.TRY_ALLOC`, `USETMAXREG\.DEALLOC`}}
	tcgen05 = ptxGEMM{"tcgen05", recipe.Tcgen05, recipe.Tcgen05Configs, recipe.Tcgen05Targets(),
		[]string{`UTCHMMA\.2CTA`, `UTCHMMA\.2CTA`, `UTCQMMA\.2CTA`, `UTCQMMA\.2CTA`, `UTCOMMA\.2CTA`, `UTCOMMA\.2CTA`},
		[]string{`UTMALDG\.2D\.2CTA`, "UTMASTG", "LDTM", `UTCBAR\.2CTA\.MULTICAST`}}
	ptxGEMMs = []ptxGEMM{mma, wgmma, tcgen05}
)

func (r ptxGEMM) types() []dtype.Type { return ptxTypes[:len(r.multiplies)] }

func (r ptxGEMM) must(t testing.TB, c recipe.GEMMConfig) *recipe.GEMM {
	t.Helper()
	g, err := r.build(c)
	testfiles.Must(t, err)
	return g
}

// resultsOf returns f32, and a 16-bit type that the input allows.
func resultsOf(in dtype.Type) [2]dtype.Type {
	if in == dtype.F16 || in == dtype.E5M2 || in == dtype.MXFP4 {
		return [2]dtype.Type{dtype.F32, dtype.F16}
	}
	return [2]dtype.Type{dtype.F32, dtype.BF16}
}

// sampled reports whether a default run takes a type on a target: every type on the first, and one in turn on the others.
func sampled(target, typ, types int) bool {
	if testing.Short() {
		return target == 0 && typ == 0
	}
	return wide || target == 0 || target%types == typ
}

func TestPTXGEMMsAssemble(t *testing.T) {
	for _, r := range ptxGEMMs {
		for i, target := range r.targets {
			for j, typ := range r.types() {
				for o, out := range resultsOf(typ) {
					if !sampled(i, j, len(r.types())) || !wide && (i/2+j)%2 != o {
						continue
					}
					t.Run(fmt.Sprint(r.name, "/", target, "/", typ, "/", out), func(t *testing.T) {
						t.Parallel()
						g := r.must(t, recipe.GEMMConfig{Target: target, Type: typ, Out: out})
						code := disassemble(t, assemble(t, g.Kernel.Code, target))
						for _, want := range r.needs {
							if code.count(want) == 0 {
								t.Errorf("there is no %s", want)
							}
						}
						// A serialised wgmma loop waits once for each multiplication.
						loop := code.loop(t, r.multiplies[j])
						if loop.count(r.multiplies[j]) < 4*max(loop.count(`WARPGROUP\.DEPBAR`), 1) || loop.count("MEMBAR|MUFU|LDL|STL") > 0 {
							t.Errorf("the main loop has too few multiplications, or a fence, a division or a spill:\n%v", loop)
						}
					})
				}
			}
		}
	}
}

func TestPTXCandidatesAssemble(t *testing.T) {
	if !wide {
		t.Skip("GPUISA_WIDE is not set; TestPTXRandomConfigs takes a sample")
	}
	for _, r := range ptxGEMMs {
		for i, typ := range r.types() {
			configs, err := r.configs(recipe.GEMMConfig{Type: typ, Out: resultsOf(typ)[i%2]})
			testfiles.Must(t, err)
			for _, c := range configs {
				t.Run(fmt.Sprint(r.name, "/", typ, "/", c), func(t *testing.T) {
					t.Parallel()
					assemble(t, r.must(t, c).Kernel.Code, c.Target)
					c.Epilogue = biasReLU
					assemble(t, r.must(t, c).Kernel.Code, c.Target)
				})
			}
		}
	}
}

func TestPTXEpilogueFitsBesideTheMostSums(t *testing.T) {
	for _, c := range []struct {
		ptxGEMM
		config recipe.GEMMConfig
	}{
		{mma, recipe.GEMMConfig{}},
		{wgmma, recipe.GEMMConfig{Out: dtype.BF16}},
		{wgmma, recipe.GEMMConfig{Type: dtype.E4M3, Out: dtype.BF16, Form: recipe.Form{Strided: true, ConstantB: true}}},
		{wgmma, recipe.GEMMConfig{Out: dtype.BF16, Form: recipe.Form{Grouped: true}}},
		{wgmma, recipe.GEMMConfig{Out: dtype.BF16, Tile: recipe.Size{M: 256, N: 192}}},
	} {
		c.config.Epilogue = biasReLU
		assemble(t, c.must(t, c.config).Kernel.Code, c.targets[0])
	}
}

func TestRotaryFitsBesideTheWidestTile(t *testing.T) {
	for _, form := range []recipe.Form{{}, {Strided: true, ConstantB: true}} {
		c := recipe.GEMMConfig{Out: dtype.BF16, Tile: recipe.Size{M: 128, N: 256}, Fused: epilogue.Rotary(128, 5120), Form: form}
		assemble(t, wgmma.must(t, c).Kernel.Code, ptx.SM90a)
	}
}

var copyTypes = []dtype.Type{dtype.F32, dtype.I32, dtype.F16, dtype.BF16, dtype.I8, dtype.E4M3, dtype.E5M2}

func TestPTXCopyAssembles(t *testing.T) {
	for i, target := range recipe.BlockCopyTargets() {
		for j, typ := range copyTypes {
			if !sampled(i, j, len(copyTypes)) {
				continue
			}
			t.Run(fmt.Sprint(target, "/", typ), func(t *testing.T) {
				t.Parallel()
				c, err := recipe.BlockCopy(recipe.BlockCopyConfig{Target: target, Type: typ})
				testfiles.Must(t, err)
				code, needs := disassemble(t, assemble(t, c.Kernel.Code, target)), []string{`LDGSTS.*\.128`, `STG\.E\.128`}
				if target.Has(ptx.SM90) {
					needs = []string{`UBLKCP\.S\.G`, `UBLKCP\.G\.S`}
				}
				for _, want := range needs {
					code.loop(t, want)
				}
			})
		}
	}
}

// Only hardware shows what the narrow accumulator loses, so this checks that no sum stays in it for more than a stage.
func TestPTXFP8LeavesTheTensorCoreEveryStage(t *testing.T) {
	g := wgmma.must(t, recipe.GEMMConfig{Type: dtype.E4M3, Tile: recipe.Size{M: 128, N: 128}})
	loop := disassemble(t, assemble(t, g.Kernel.Code, ptx.SM90a)).loop(t, "QGMMA")
	at := func(text string) int {
		return slices.IndexFunc(loop, func(line string) bool { return strings.Contains(line, text) })
	}
	const sums = 128 * 128 / 256
	if first := loop[at("QGMMA")]; loop.count("QGMMA") != 4 || !strings.HasSuffix(first, "RZ, !UPT") {
		t.Errorf("want four QGMMA of which the first starts from zero:\n%v", loop)
	}
	if wait := at("WARPGROUP.DEPBAR.LE gsb0, 0x0"); wait < 0 || loop[wait:].count("FADD") != sums {
		t.Errorf("want a wait for them all, and then %d FADD:\n%v", sums, loop)
	}
}

// The manual signals between blocks with .relaxed.cluster, which needs a newer driver than the plain spelling.
func TestPTXRemoteArrivalsAssembleAsTheManualsDo(t *testing.T) {
	for _, r := range []ptxGEMM{wgmma, tcgen05} {
		ours := r.must(t, recipe.GEMMConfig{Tile: recipe.Size{M: 128, N: 32}, Cluster: recipe.Cluster{M: 2}}).Kernel.Code
		manuals := regexp.MustCompile(`mbarrier\.(arrive|try_wait\.parity)\.shared`).ReplaceAll(ours, []byte("mbarrier.$1.relaxed.cluster.shared"))
		manuals = regexp.MustCompile(`\.version \S+`).ReplaceAll(manuals, []byte(".version 9.0"))
		if !strings.Contains(string(manuals), "arrive.relaxed.cluster.shared::cluster") ||
			!slices.Equal(disassemble(t, assemble(t, ours, r.targets[0])), disassemble(t, assemble(t, manuals, r.targets[0]))) {
			t.Errorf("%s has no remote arrival, or its machine code differs", r.name)
		}
	}
}

// These are the lengths that the kernels had when they were written out instruction by instruction.
func TestPTXMainLoopsCostNothingForBeingOnTiles(t *testing.T) {
	for _, c := range []struct {
		ptxGEMM
		config recipe.GEMMConfig
		most   int
	}{
		{mma, recipe.GEMMConfig{Target: ptx.SM80, Out: dtype.BF16}, 246}, {mma, recipe.GEMMConfig{Target: ptx.SM89}, 132},
		{tcgen05, recipe.GEMMConfig{Target: ptx.SM100a}, 44}, {tcgen05, recipe.GEMMConfig{Target: ptx.SM100a, Type: dtype.NVFP4}, 93},
	} {
		if loop := disassemble(t, assemble(t, c.must(t, c.config).Kernel.Code, c.config.Target)).loop(t, "MMA"); len(loop) > c.most {
			t.Errorf("%s has %d instructions, want at most %d:\n%v", c.name, len(loop), c.most, loop)
		}
	}
}

// The peers have the same tile, 128x256x64 of bf16; make recipe-peers compiles them.
func TestPTXMainLoopIsNoLongerThanPeers(t *testing.T) {
	measure := func(name string, code []byte) float64 {
		loop := disassemble(t, testtool.MustAssemble(t, code, "sm_90a")).loop(t, `HGMMA\.64x256x16`)
		t.Logf("%s: %d instructions for %d HGMMA", name, len(loop), loop.count("HGMMA"))
		return float64(len(loop)) / float64(loop.count("HGMMA"))
	}
	ours := measure("wgmma", wgmma.must(t, recipe.GEMMConfig{Out: dtype.BF16}).Kernel.Code)
	for _, name := range []string{"cutlass", "triton"} {
		code, err := os.ReadFile("testdata/" + name + ".ptx")
		testfiles.Must(t, err)
		if theirs := measure(name, code); ours > theirs {
			t.Errorf("%.2f instructions for each HGMMA, and %s has %.2f", ours, name, theirs)
		}
	}
}
