package recipe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Cluster is the shape of a cluster of blocks, in tiles.
type Cluster = parts.Cluster

// GEMMConfig configures MMA, WGMMA and Tcgen05. Each zero field gets a default.
type GEMMConfig struct {
	// Target is by default Device's, or else the recipe's first.
	Target ptx.Target
	// Type is that of A and B, by default BF16. Out is that of C and D: F32, the default, or a 16-bit type,
	// which for 16-bit inputs must be theirs.
	Type, Out dtype.Type
	// Size is the problem that the defaults are chosen for, and is otherwise a large one. The kernel takes any size.
	Size Size
	// Device is the one that will run the kernel, if that is known.
	Device device.Info
	// Tile is the M×N part of D that a block computes at a time, and the K that each stage holds.
	Tile Size
	// Stages is the number of steps along K that shared memory holds.
	Stages int
	// Cluster's blocks share the rows of A and B that they have in common.
	Cluster Cluster
	// Epilogue is applied to each element of α·A·Bᵀ + C. The arguments for its parameters are a Problem's Extra.
	Epilogue parts.Function
}

// String returns a text such as "tile 128x256x64, 4 stages, cluster 2x1".
func (c GEMMConfig) String() string {
	return fmt.Sprintf("tile %v, %d stages, cluster %v", c.Tile, c.Stages, c.Cluster)
}

// A tensorCore is what sets one PTX GEMM apart from the others.
type tensorCore struct {
	name    string
	targets []ptx.Target
	types   []dtype.Type
	// tiles returns those that a default is chosen from, and more that only a sweep should try.
	tiles    func(dtype.Type) (usual, more []Size)
	clusters []Cluster
	// products is about how many a multiprocessor computes in a cycle, with 16-bit inputs.
	products int
	// shape checks the tile and the cluster, and fills in what follows from them.
	shape func(*tiling) error
	write func(*gemmKernel)
}

// A tiling is a complete config, with what follows from it.
type tiling struct {
	GEMMConfig
	gpu nvidiaGPU

	threads int
	// stageBytes is the shared memory of one stage, and otherBytes all that is neither a stage nor the epilogue's.
	stageBytes, otherBytes int
	// deepest is the most stages that a default has.
	deepest int
	// resident is the number of blocks on one multiprocessor.
	resident int

	epilogue parts.Epilogue
	// storingWarps store by TMA, from buffers of their own. With none, the epilogue borrows the stages.
	storingWarps int
}

func (t *tiling) schedule() parts.Schedule {
	return parts.Schedule{Rows: t.Tile.M, Columns: t.Tile.N, Cluster: t.Cluster}
}

func (t *tiling) sharedBytes() int {
	return t.Stages*t.stageBytes + t.otherBytes + t.storingWarps*t.epilogue.WarpBytes()
}

// fit completes a config that has its tile and cluster, or says which limit it breaks.
func (core tensorCore) fit(c GEMMConfig, gpu nvidiaGPU) (*tiling, error) {
	t := &tiling{GEMMConfig: c, gpu: gpu, resident: 1}
	t.epilogue = parts.Epilogue{Type: nvidia.PTXType(c.Out), Columns: c.Tile.N, Function: c.Epilogue}
	if err := core.shape(t); err != nil {
		return nil, fmt.Errorf("%s of %v cannot have tile %v and cluster %v: %w", core.name, c.Type, c.Tile, c.Cluster, err)
	}
	// Stages come first, after two buffers for each warp, which let it fill one while TMA reads the other.
	slabs := c.Tile.M / parts.StripRows * c.Tile.N / t.epilogue.SlabColumns()
	if t.storingWarps > 0 {
		t.epilogue.Buffers = min(2, slabs/t.storingWarps)
	}
	if c.Stages == 0 {
		t.Stages = min(max((gpu.sharedBytes-t.sharedBytes())/t.stageBytes, 2), t.deepest)
	}
	if err := checkStages(t.Stages); err != nil {
		return nil, err
	}
	if t.storingWarps > 0 {
		// The epilogue takes what is left, up to a whole tile, so that it waits for TMA as seldom as it can.
		for t.epilogue.Buffers = slabs / t.storingWarps; t.epilogue.Buffers > 1 && t.sharedBytes() > gpu.sharedBytes; {
			t.epilogue.Buffers--
		}
	}
	t.resident = min(t.resident, gpu.resident(t.sharedBytes()))
	return t, gpu.checkShared(t.GEMMConfig, t.sharedBytes())
}

// cycles is a rough guess at a tiling's time, by which defaults are chosen. A large tile and a cluster load fewer
// bytes for each product; small tiles fill more multiprocessors, and waste less at the edges and in the last wave.
func (core tensorCore) cycles(t *tiling) float64 {
	const bytesPerCycle, stepCycles, tileCycles, clusterCycles = 128, 40, 500, 200
	_, waves := t.schedule().Grid(t.Size.M, t.Size.N, t.gpu.multiprocessors, 1)
	step := stepCycles + float64(t.Tile.M*t.Tile.N*t.Tile.K*t.Type.Bits())/float64(16*core.products) +
		float64((t.Tile.M/t.Cluster.N+t.Tile.N/t.Cluster.M)*t.Type.Bytes(t.Tile.K))/bytesPerCycle
	if t.Stages < 3 {
		step *= 1.5 // Nothing hides the time that a load takes.
	}
	return float64(waves)*(float64(ceilDiv(t.Size.K, t.Tile.K))*step+tileCycles) + float64((t.Cluster.Blocks()-1)*clusterCycles)
}

// complete fills in and checks all but the tile, the stages and the cluster.
func (core tensorCore) complete(c GEMMConfig) (GEMMConfig, nvidiaGPU, error) {
	const large = 1 << 15
	gpu, err := chooseGPU(core.name, core.targets, c.Target, c.Device)
	c.Target, c.Type, c.Out, c.Size = gpu.target, cmp.Or(c.Type, dtype.BF16), cmp.Or(c.Out, dtype.F32), cmp.Or(c.Size, Size{large, large, large})
	results := []dtype.Type{dtype.F32, dtype.F16, dtype.BF16}
	if c.Type.Bits() == 16 {
		results = []dtype.Type{dtype.F32, c.Type}
	}
	return c, gpu, cmp.Or(err, checkAmong(core.name, "type", c.Type, core.types),
		checkAmong(core.name+" of "+c.Type.String(), "result type", c.Out, results), (&GEMM{In: c.Type, Out: c.Out}).checkSize(c.Size))
}

// tilings returns all that keep what c sets, with the likeliest first.
func (core tensorCore) tilings(c GEMMConfig) ([]*tiling, error) {
	c, gpu, err := core.complete(c)
	if err != nil {
		return nil, err
	}
	var all []*tiling
	var refusal error
	add := func(tile Size, cluster Cluster, stages int) {
		next := c
		next.Tile = Size{cmp.Or(c.Tile.M, tile.M), cmp.Or(c.Tile.N, tile.N), cmp.Or(c.Tile.K, tile.K)}
		next.Cluster, next.Stages = Cluster{M: cmp.Or(c.Cluster.M, cluster.M), N: cmp.Or(c.Cluster.N, cluster.N)}, cmp.Or(c.Stages, stages)
		t, err := core.fit(next, gpu)
		if refusal = cmp.Or(refusal, err); err == nil && !slices.ContainsFunc(all, t.same) {
			all = append(all, t)
		}
	}
	usual, more := core.tiles(c.Type)
	for _, tiles := range [][]Size{usual, more} {
		start := len(all)
		for _, tile := range tiles {
			for _, cluster := range core.clusters {
				add(tile, cluster, 0)
			}
		}
		slices.SortStableFunc(all[start:], func(a, b *tiling) int { return cmp.Compare(core.cycles(a), core.cycles(b)) })
	}
	if len(all) == 0 {
		return nil, refusal
	}
	// A stage fewer leaves room for the epilogue's buffers, or for another block.
	for _, t := range all[:min(len(all), 3)] {
		add(t.Tile, t.Cluster, t.Stages-1)
	}
	return all, nil
}

func (t *tiling) same(other *tiling) bool {
	return t.Tile == other.Tile && t.Cluster == other.Cluster && t.Stages == other.Stages
}

func (core tensorCore) configs(c GEMMConfig) ([]GEMMConfig, error) {
	tilings, err := core.tilings(c)
	var configs []GEMMConfig
	for _, t := range tilings {
		configs = append(configs, t.GEMMConfig)
	}
	return configs, err
}

// checkExtent returns an error unless one extent of a tile or a cluster is among the choices.
func checkExtent(name string, n int, choices ...int) error {
	if !slices.Contains(choices, n) {
		return fmt.Errorf("%s must be %s", name, listOf(choices))
	}
	return nil
}
