package recipe

import (
	"context"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/blackwell"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/coopmatrix"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/emit/recipe/intel"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// catalogue has a line for each family. Of those that can serve a problem, NewGEMM and its like take the first.
var catalogue = sync.OnceValue(func() []Entry {
	return []Entry{
		copying(intel.Copy()),
		copying(ampere.Copy()),
		copying(hopper.Copy()),
		multiplying(intel.GEMM()),
		multiplying(coopmatrix.GEMM()),
		multiplyingFewRows(hopper.FewRows()),
		multiplyingFewRows(ampere.FewRows()),
		multiplying(hopper.GEMM()),
		multiplying(blackwell.GEMM()),
		multiplying(ampere.GEMM()),
		multiplying(int4.Widened(hopper.GEMM())),
		multiplying(int4.Widened(blackwell.GEMM())),
		multiplying(int4.Widened(ampere.GEMM())),
		multiplying(portable.GEMM()),
		attending("sim", "cuda"), attending("vulkan"), attending("opencl"),
	}
})

// Catalogue lists every family of kernels, then the row recipes, and last the entry "gemm", which chooses among the GEMMs as NewGEMM does.
// Several entries may have one name, for different targets.
func Catalogue() []Entry { return slices.Concat(catalogue(), rowEntries(), []Entry{anyGEMM()}) }

// An Entry is a family of kernels, as the command, the tuner, the GPU kit and the tests see it.
type Entry struct {
	contract.Offer
	Operation *Operation
	// Candidates returns the configs that are worth timing and keep what a request sets. The first is the default.
	// Where the family cannot serve the request, the error wraps device.ErrUnsupported.
	Candidates func(Request) ([]Candidate, error)

	// One of these is the family itself.
	gemm contract.GEMMFamily
	copy contract.CopyFamily
}

// An Operation is what several families compute.
type Operation struct {
	Name string
	// Sizes names the numbers that make a problem.
	Sizes []string
	// Samples are ragged problems that take a simulator about a second at most. The last is the one that it is timed on.
	Samples [][]int
	// Large are more that a GPU is verified on, and Timed those that it is timed on.
	Large, Timed [][]int
	// Options names the optional fields of a Request that apply, as the command spells them.
	Options []string
}

// A Request is what may be asked of any entry. Each zero field gets a default, and one that the operation lacks is ignored.
type Request struct {
	// Target is one of the entry's.
	Target    string
	Type, Out dtype.Type
	Device    device.Info
	// Sizes is the problem that defaults are chosen for.
	Sizes   []int
	Tile    Size
	Stages  int
	Cluster Cluster
	Builtin bool
	Causal  bool
	Window  int
}

// A Candidate is one config of a family.
type Candidate struct {
	// Config describes it. Target and Type are the request's, or the defaults.
	Config, Target string
	Type           dtype.Type
	Build          func() (Recipe, error)
}

// A Recipe is a candidate that has been built. Its sizes are those of its operation.
type Recipe struct {
	// Kernel is the one that does the work, of however many a problem takes.
	Kernel device.Kernel
	Verify func(ctx context.Context, d device.Device, sizes []int) (Report, error)
	Bench  func(ctx context.Context, d device.Device, sizes []int) (Rate, error)
	// GEMM is set if the recipe is one.
	GEMM *GEMM
}

// targets returns the NVIDIA target or the Intel GPU that a request names. What it does not name is 0.
func (r Request) targets() (target ptx.Target, gpu layout.IntelGPU) {
	target, _ = ptx.ParseTarget(r.Target)
	for _, g := range layout.IntelGPUs() {
		if g.String() == r.Target {
			gpu = g
		}
	}
	return target, gpu
}

// targetName is the inverse of Request.targets.
func targetName(target ptx.Target, gpu layout.IntelGPU, otherwise string) string {
	switch {
	case target != 0:
		return target.String()
	case gpu != 0:
		return gpu.String()
	}
	return otherwise
}

// serving returns the entries of an operation that a device's driver runs.
func serving(o *Operation, on device.Info) []Entry {
	return slices.DeleteFunc(slices.Clone(catalogue()), func(e Entry) bool { return e.Operation != o || !slices.Contains(e.Devices, on.Driver) })
}

var (
	copyOperation = &Operation{
		Name: "copy", Sizes: []string{"COUNT"}, Options: []string{"stages"},
		// As f32, the first that is timed is far beyond any cache, and the second within the L2 of a large GPU.
		Samples: [][]int{{100_003}, {1}, {4096}}, Large: [][]int{{1<<25 + 5}}, Timed: [][]int{{1 << 28}, {1 << 22}},
	}
	gemmOperation = &Operation{
		Name: "gemm", Sizes: []string{"M", "N", "K"}, Options: []string{"result", "tile", "stages", "cluster"},
		// One is long enough in K to show an accumulator that loses bits, and one has more tiles than a GPU has multiprocessors.
		// The last two reach the kernels for few rows.
		Samples: [][]int{{200, 328, 192}, {3, 5, 7}}, Large: [][]int{{128, 256, 16384}, {4000, 4104, 1056}, {13, 4104, 4608}, {50, 10000, 1056}},
		Timed: [][]int{
			{4096, 4096, 4096}, {8192, 8192, 8192}, {2048, 2048, 2048}, {1024, 1024, 1024},
			{16, 8192, 8192}, {128, 8192, 8192}, {8192, 128, 8192}, {8192, 8192, 256},
		},
	}
)

// size returns the i-th of some sizes, or 0.
func size(sizes []int, i int) int {
	if i < len(sizes) {
		return sizes[i]
	}
	return 0
}

func gemmSize(sizes []int) Size { return Size{M: size(sizes, 0), N: size(sizes, 1), K: size(sizes, 2)} }

func copying(f contract.CopyFamily) Entry {
	return Entry{Offer: f.Offer, Operation: copyOperation, copy: f, Candidates: func(r Request) (list []Candidate, _ error) {
		c := CopyConfig{Type: r.Type, Device: r.Device, Stages: r.Stages}
		c.Target, c.GPU = r.targets()
		configs, err := f.Configs(c)
		for _, c := range configs {
			list = append(list, Candidate{c.String(), targetName(c.Target, c.GPU, ""), c.Type, func() (Recipe, error) {
				kernel, err := asCopy(f.Write(c))
				if err != nil {
					return Recipe{}, err
				}
				return Recipe{
					Kernel: kernel.Kernel,
					Verify: func(ctx context.Context, d device.Device, s []int) (Report, error) {
						return kernel.Verify(ctx, d, size(s, 0))
					},
					Bench: func(ctx context.Context, d device.Device, s []int) (Rate, error) {
						return kernel.Bench(ctx, d, size(s, 0))
					},
				}, nil
			}})
		}
		return list, err
	}}
}

func (r Request) gemmConfig() GEMMConfig {
	c := GEMMConfig{Type: r.Type, Out: r.Out, Device: r.Device, Size: gemmSize(r.Sizes), Tile: r.Tile, Stages: r.Stages, Cluster: r.Cluster, Builtin: r.Builtin}
	c.Target, c.GPU = r.targets()
	return c
}

func multiplying(f contract.GEMMFamily) Entry {
	return Entry{Offer: f.Offer, Operation: gemmOperation, gemm: f, Candidates: func(r Request) (list []Candidate, _ error) {
		configs, err := f.Configs(r.gemmConfig())
		for _, c := range configs {
			list = append(list, gemmCandidate(c.String(), c, f.Offer, func() (*GEMM, error) { return asGEMM(f.Write(c)) }))
		}
		return list, err
	}}
}

// multiplyingFewRows is for a family that refuses a large problem, which is what a request with no sizes otherwise stands for.
func multiplyingFewRows(f contract.GEMMFamily) Entry {
	e := multiplying(f)
	candidates := e.Candidates
	e.Candidates = func(r Request) ([]Candidate, error) {
		if r.Sizes == nil {
			r.Sizes = []int{16, 4096, 4096}
		}
		return candidates(r)
	}
	return e
}

func gemmCandidate(text string, c GEMMConfig, offer contract.Offer, build func() (*GEMM, error)) Candidate {
	otherwise := offer.Targets[0]
	if offer.Name == portable.GEMMName {
		otherwise = c.Device.Driver
	}
	return Candidate{text, targetName(c.Target, c.GPU, otherwise), c.Type, func() (Recipe, error) {
		g, err := build()
		if err != nil {
			return Recipe{}, err
		}
		return Recipe{
			Kernel: g.Kernel, GEMM: g,
			Verify: func(ctx context.Context, d device.Device, s []int) (Report, error) {
				return g.Verify(ctx, d, gemmSize(s), VerifyOptions{})
			},
			Bench: func(ctx context.Context, d device.Device, s []int) (Rate, error) { return g.Bench(ctx, d, gemmSize(s)) },
		}, nil
	}}
}
