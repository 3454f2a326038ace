// Package ptxgemm is what the PTX GEMMs share: the choice of a tiling, the parameters and their arguments, and the epilogue.
package ptxgemm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A Core is what sets one PTX GEMM apart from the others.
type Core struct {
	Name    string
	Targets []ptx.Target
	Types   []dtype.Type
	// Needs gives the targets of which one must grant a type, if not all of Targets have it.
	Needs map[dtype.Type][]ptx.Target
	// Tiles returns those that a default is chosen from, and more that only a sweep should try.
	Tiles    func(dtype.Type) (usual, more []contract.Size)
	Clusters []parts.Cluster
	// Products is about how many a multiprocessor computes in a cycle, with 16-bit inputs.
	Products int
	// Shape checks the tile and the cluster, and fills in what follows from them.
	Shape func(*Tiling) error
	Write func(*Kernel)
}

// Family returns the core as the catalogue takes it.
func (core Core) Family() contract.GEMMFamily {
	return contract.GEMMFamily{Offer: sm.Offer(core.Name, core.Targets, core.Types...), Configs: core.configs, Write: core.build}
}

// A Tiling is a complete config, with what follows from it.
type Tiling struct {
	contract.GEMMConfig
	gpu sm.GPU

	Threads int
	// StageBytes is the shared memory of one stage, and OtherBytes all that is neither a stage nor the epilogue's.
	StageBytes, OtherBytes int
	// Deepest is the most stages that a default has.
	Deepest int
	// Resident is the number of blocks on one multiprocessor.
	Resident int
	// Tolerance is as in the GEMM.
	Tolerance float64

	Writer parts.Epilogue
	// StoringWarps store by TMA, from buffers of their own. With none, the epilogue borrows the stages.
	StoringWarps int
}

// Schedule returns how the tiles are dealt to blocks.
func (t *Tiling) Schedule() parts.Schedule {
	return parts.Schedule{Rows: t.Tile.M, Columns: t.Tile.N, Cluster: t.Cluster}
}

// Sums returns the type in which products are added.
func (t *Tiling) Sums() dtype.Type {
	if t.Type.IsInteger() {
		return dtype.I32
	}
	return dtype.F32
}

// Promotes reports whether sums must leave an mma or a wgmma at intervals. With FP8 inputs their
// accumulator is narrower than an f32, and drops small terms once a long sum has grown.
func (t *Tiling) Promotes() bool { return t.Type.Bits() == 8 && t.Type.IsFloat() }

// FP8Tolerance suits a sum of which the tensor core keeps only about 14 bits between promotions.
const FP8Tolerance = 0x1p-11

func (t *Tiling) sharedBytes() int {
	return t.Stages*t.StageBytes + t.OtherBytes + t.StoringWarps*t.Writer.WarpBytes()
}

// fit completes a config that has its tile and cluster, or says which limit it breaks.
func (core Core) fit(c contract.GEMMConfig, gpu sm.GPU) (*Tiling, error) {
	t := &Tiling{GEMMConfig: c, gpu: gpu, Resident: 1}
	t.Writer = parts.Epilogue{Type: nvidia.PTXType(c.Out), Columns: c.Tile.N, Function: c.Epilogue}
	if err := core.Shape(t); err != nil {
		return nil, fmt.Errorf("%s of %v cannot have tile %v and cluster %v: %w", core.Name, c.Type, c.Tile, c.Cluster, err)
	}
	// Stages come first, after two buffers for each warp, which let it fill one while TMA reads the other.
	slabs := c.Tile.M / parts.StripRows * c.Tile.N / t.Writer.SlabColumns()
	if t.StoringWarps > 0 {
		t.Writer.Buffers = min(2, slabs/t.StoringWarps)
	}
	if c.Stages == 0 {
		t.Stages = min(max((gpu.SharedBytes-t.sharedBytes())/t.StageBytes, 2), t.Deepest)
	}
	if err := choice.Within("the number of stages", t.Stages, 2, parts.MaxStages); err != nil {
		return nil, err
	}
	if t.StoringWarps > 0 {
		// The epilogue takes what is left, up to a whole tile, so that it waits for TMA as seldom as it can.
		for t.Writer.Buffers = slabs / t.StoringWarps; t.Writer.Buffers > 1 && t.sharedBytes() > gpu.SharedBytes; {
			t.Writer.Buffers--
		}
		if c.Form.Strided {
			t.Writer.Outer = 1
		}
	}
	t.Resident = min(t.Resident, gpu.Resident(t.Threads, t.sharedBytes()))
	return t, gpu.CheckShared(t.GEMMConfig, t.sharedBytes())
}

// cycles is a rough guess at a tiling's time, by which defaults are chosen. A large tile and a cluster load fewer
// bytes for each product; small tiles fill more multiprocessors, and waste less at the edges and in the last wave.
func (core Core) cycles(t *Tiling) float64 {
	const bytesPerCycle, stepCycles, tileCycles, clusterCycles = 128, 40, 500, 200
	_, waves := t.Schedule().Grid(t.Size.M, t.Size.N, t.gpu.Multiprocessors, 1)
	step := stepCycles + float64(t.Tile.M*t.Tile.N*t.Tile.K*t.Type.Bits())/float64(16*core.Products) +
		float64((t.Tile.M/t.Cluster.N+t.Tile.N/t.Cluster.M)*t.Type.Bytes(t.Tile.K))/bytesPerCycle
	if t.Stages < 3 {
		step *= 1.5 // Nothing hides the time that a load takes.
	}
	return float64(waves)*(float64(choice.CeilDiv(t.Size.K, t.Tile.K))*step+tileCycles) + float64((t.Cluster.Blocks()-1)*clusterCycles)
}

// complete fills in and checks all but the tile, the stages and the cluster.
func (core Core) complete(c contract.GEMMConfig) (contract.GEMMConfig, sm.GPU, error) {
	gpu, err := sm.Choose(core.Name, core.Targets, c.Target, c.Device)
	c.Target, c.Type = gpu.Target, cmp.Or(c.Type, core.Types[0])
	types := slices.DeleteFunc(slices.Clone(core.Types), func(t dtype.Type) bool {
		return core.Needs[t] != nil && !slices.ContainsFunc(core.Needs[t], gpu.Target.Has)
	})
	results := []dtype.Type{dtype.F32, dtype.F16, dtype.BF16}
	if c.Type.IsInteger() {
		results = slices.Insert(results, 0, dtype.I32)
	}
	c.Out = cmp.Or(c.Out, results[0])
	if c.Type.Bits() != 16 {
		// The hardware turns only 16-bit elements round.
		c.Form.TransposedA, c.Form.TransposedB = false, false
	}
	size, sizeErr := contract.Typical(c.Size)
	c.Size = size
	return c, gpu, cmp.Or(err, choice.Offered(core.Name, "type", c.Type, types...), choice.Offered(core.Name+" of "+c.Type.String(), "result type", c.Out, results...), sizeErr)
}

// tilings returns all that keep what c sets, with the likeliest first.
func (core Core) tilings(c contract.GEMMConfig) ([]*Tiling, error) {
	c, gpu, err := core.complete(c)
	if err != nil {
		return nil, err
	}
	var all []*Tiling
	var refusal error
	add := func(tile contract.Size, cluster parts.Cluster, stages int) {
		next := c
		next.Tile = contract.Size{M: cmp.Or(c.Tile.M, tile.M), N: cmp.Or(c.Tile.N, tile.N), K: cmp.Or(c.Tile.K, tile.K)}
		next.Cluster, next.Stages = parts.Cluster{M: cmp.Or(c.Cluster.M, cluster.M), N: cmp.Or(c.Cluster.N, cluster.N)}, cmp.Or(c.Stages, stages)
		t, err := core.fit(next, gpu)
		if refusal = cmp.Or(refusal, err); err == nil && !slices.ContainsFunc(all, t.same) {
			all = append(all, t)
		}
	}
	usual, more := core.Tiles(c.Type)
	for _, tiles := range [][]contract.Size{usual, more} {
		start := len(all)
		for _, tile := range tiles {
			for _, cluster := range core.Clusters {
				add(tile, cluster, 0)
			}
		}
		slices.SortStableFunc(all[start:], func(a, b *Tiling) int { return cmp.Compare(core.cycles(a), core.cycles(b)) })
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

func (t *Tiling) same(other *Tiling) bool {
	return t.Tile == other.Tile && t.Cluster == other.Cluster && t.Stages == other.Stages
}

func (core Core) configs(c contract.GEMMConfig) (configs []contract.GEMMConfig, _ error) {
	tilings, err := core.tilings(c)
	for _, t := range tilings {
		configs = append(configs, t.GEMMConfig)
	}
	return configs, err
}
