// Package ptxgemm is what the PTX GEMMs share: the choice of a tiling, the parameters and their arguments, and the epilogue.
package ptxgemm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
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
	Tiles    func(contract.GEMMConfig) (usual, more []contract.Size)
	Clusters []parts.Cluster
	// Products is about how many a multiprocessor computes in a cycle, with 16-bit inputs.
	Products int
	// Cycles may give a better guess at a tiling's time than Products does, or 0.
	Cycles func(*Tiling) float64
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

	// Writer has the columns of the sums that a warp writes at a time.
	Writer parts.Epilogue
	// StoringWarps have buffers of their own for the epilogue. With none, it borrows the stages.
	StoringWarps int

	cycles float64
}

// storesByTMA is false for groups, where a tile must stop at a row that no tensor map knows of.
func (t *Tiling) storesByTMA() bool { return t.StoringWarps > 0 && !t.Form.Grouped }

// Waves returns how many tiles the busiest multiprocessor takes.
func (t *Tiling) Waves() int {
	cluster := t.Cluster.Filled()
	clusters := intmath.CeilDiv(t.Size.M, t.Tile.M*cluster.M) * intmath.CeilDiv(t.Size.N, t.Tile.N*cluster.N) * max(t.Batch, 1)
	return intmath.CeilDiv(clusters, max(t.gpu.Multiprocessors/cluster.Blocks(), 1))
}

// Steps returns the number of stages that a tile of the typical problem goes through.
func (t *Tiling) Steps() int { return intmath.CeilDiv(t.Size.K, t.Tile.K) }

// Slabs returns the number of the epilogue's slabs that each storing warp has of a tile.
func (t *Tiling) Slabs() int {
	return t.Tile.M / parts.StripRows / t.StoringWarps * intmath.CeilDiv(t.Types().Columns(t.Tile.N), t.writer().SlabColumns())
}

// writer returns the epilogue with the columns of D.
func (t *Tiling) writer() parts.Epilogue {
	w := t.Writer
	w.Columns = t.Types().Columns(w.Columns)
	return w
}

// Schedule returns how the tiles are dealt to blocks.
func (t *Tiling) Schedule() parts.Schedule {
	return parts.Schedule{Rows: t.Tile.M, Columns: t.Tile.N, Cluster: t.Cluster}
}

// Factors returns the type that the tensor cores see. They know nothing of E4M3Block's scale factors.
func (t *Tiling) Factors() dtype.Type {
	if t.Type == dtype.E4M3Block {
		return dtype.E4M3
	}
	return t.Type
}

// Promotes reports whether sums must leave an mma or a wgmma at intervals. With FP8 inputs their
// accumulator is narrower than an f32, and drops small terms once a long sum has grown.
func (t *Tiling) Promotes() bool { return IsFP8(t.Type) }

// IsFP8 reports whether a type's elements are floats of 8 bits.
func IsFP8(t dtype.Type) bool { return t.Bits() == 8 && t.IsFloat() }

// FP8Tolerance suits a sum of which the tensor core keeps only about 14 bits between promotions.
const FP8Tolerance = 0x1p-11

func (t *Tiling) sharedBytes() int {
	return t.Stages*t.StageBytes + t.OtherBytes + t.StoringWarps*t.writer().WarpBytes()
}

// fit completes a config that has its tile and cluster, or says which limit it breaks.
func (core Core) fit(c contract.GEMMConfig, gpu sm.GPU) (*Tiling, error) {
	t := &Tiling{GEMMConfig: c, gpu: gpu, Resident: 1}
	t.Writer = parts.Epilogue{Type: nvidia.PTXType(c.Out), Columns: c.Tile.N, Halves: c.Types().Halves}
	if err := cmp.Or(core.Shape(t), t.checkWidth()); err != nil {
		return nil, fmt.Errorf("%s of %v cannot have tile %v and cluster %v: %w", core.Name, c.Type, c.Tile, c.Cluster, err)
	}
	// Stages come first, after two buffers for each warp, which let it fill one while TMA reads the other.
	// One will do where a step of the next tile passes between two slabs.
	if t.storesByTMA() {
		t.Writer.Buffers = min(2, intmath.CeilDiv(t.Slabs(), max(t.Deferred, 1)))
	}
	if c.Stages == 0 {
		t.Stages = min(max((gpu.SharedBytes-t.sharedBytes())/t.StageBytes, 2), t.Deepest)
	}
	if err := choice.Within("the number of stages", t.Stages, 2, parts.MaxStages); err != nil {
		return nil, err
	}
	if t.storesByTMA() {
		// The epilogue takes what is left, up to a whole tile, so that it waits for TMA as seldom as it can.
		for t.Writer.Buffers = t.Slabs(); t.Writer.Buffers > 1 && t.sharedBytes() > gpu.SharedBytes; {
			t.Writer.Buffers--
		}
		if c.Form.Strided {
			t.Writer.Outer = 1
		}
	}
	t.Resident = min(t.Resident, gpu.Resident(t.Threads, t.sharedBytes()))
	if core.Cycles != nil {
		t.cycles = core.Cycles(t)
	}
	t.cycles = cmp.Or(t.cycles, core.guess(t))
	return t, gpu.CheckShared(t.GEMMConfig, t.sharedBytes())
}

// checkWidth refuses a strip that the epilogue cannot cut into slabs. Only TMA stores a narrow last one.
func (t *Tiling) checkWidth() error {
	unit := 32
	if t.storesByTMA() && t.Writer.Columns == t.Tile.N {
		unit = 8
	}
	if columns := t.writer().Columns; columns%unit != 0 {
		return fmt.Errorf("a warp would store %d columns, which must be a multiple of %d", columns, unit)
	}
	return nil
}

// guess is a rough count of a tiling's cycles, by which defaults are chosen. A large tile and a cluster load fewer
// bytes for each product; small tiles fill more multiprocessors, and waste less at the edges and in the last wave.
func (core Core) guess(t *Tiling) float64 {
	const bytesPerCycle, stepCycles, tileCycles, clusterCycles = 128, 40, 500, 200
	step := stepCycles + float64(t.Tile.M*t.Tile.N*t.Tile.K*t.Type.Bits())/float64(16*core.Products) +
		float64((t.Tile.M/t.Cluster.N+t.Tile.N/t.Cluster.M)*t.Type.Bytes(t.Tile.K))/bytesPerCycle
	if t.Stages < 3 {
		step *= 1.5 // Nothing hides the time that a load takes.
	}
	return float64(t.Waves())*(float64(t.Steps())*step+tileCycles) + float64((t.Cluster.Blocks()-1)*clusterCycles)
}

// complete fills in and checks all but the tile, the stages and the cluster.
func (core Core) complete(c contract.GEMMConfig) (contract.GEMMConfig, sm.GPU, error) {
	gpu, err := sm.Choose(core.Name, core.Targets, c.Target, c.Device)
	c.Target, c.Type = gpu.Target, cmp.Or(c.Type, core.Types[0])
	types := slices.DeleteFunc(slices.Clone(core.Types), func(t dtype.Type) bool {
		return core.Needs[t] != nil && !slices.ContainsFunc(core.Needs[t], gpu.Target.Has)
	})
	c, resultErr := c.WithResult(core.Name)
	if c.Type.Bits() != 16 {
		// The hardware turns only 16-bit elements round.
		c.Form.TransposedA, c.Form.TransposedB = false, false
	}
	c.Form = GroupedForm(c.Form)
	size, sizeErr := contract.Typical(c.Size)
	if c.Form.Grouped && c.Type.Element() == dtype.E2M1 {
		sizeErr = fmt.Errorf("%w: %s takes no groups of %v, whose scale factors lie in tiles of whole rows", device.ErrUnsupported, core.Name, c.Type)
	}
	c.Size = size
	return c, gpu, cmp.Or(err, choice.Offered(core.Name, "type", c.Type, types...), resultErr, sizeErr)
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
	const mostOfEach = 12
	usual, more := core.Tiles(c)
	for _, tiles := range [][]contract.Size{usual, more} {
		start := len(all)
		for _, tile := range tiles {
			for _, cluster := range core.Clusters {
				add(tile, cluster, 0)
			}
		}
		slices.SortStableFunc(all[start:], func(a, b *Tiling) int { return cmp.Compare(a.cycles, b.cycles) })
		all = all[:min(len(all), start+mostOfEach)]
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
