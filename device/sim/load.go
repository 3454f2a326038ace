package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/ptxentry"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// A program is a kernel, and the functions that it may call, decoded into ops.
type program struct {
	gpu            *gpu
	name           string
	block, cluster device.Dim3
	clustered      bool // the launch or the code names a cluster shape
	target         ptx.Target

	code      []op
	entry     *function
	functions map[uint64]*function // by address
	slots     slot
	specials  []special

	extents  []extent // of its shared, constant and local variables
	pedigree pedigree
	solution atomic.Pointer[solution] // the latest
	profiled []ProfileLine

	parameters   []parameter
	takes        []driver.Parameter
	paramBytes   int
	constants    []byte
	variables    []*allocation
	sharedBytes  int // static and dynamic
	dynamicBytes int
	reserved     bool // it uses the system's part of shared memory too

	// lockstep says that the lanes of a warp need no barrier between them, as before sm_70.
	lockstep bool
	ordered  bool // its clusters can see one another, so they run in order
	// listens says that it uses what some strong read finds, so releases must be followed.
	listens        bool
	workspace      *allocation // if it asks for that of a cooperative launch
	startRegisters int         // of each thread, if setmaxnreg has an effect
	narrowest      scope       // of its strong accesses and fences
	tensorFences   bool        // it has tcgen05.fence, which makes even a .relaxed mbarrier order the tensor core's work
	bulkFills      bool        // it has a bulk copy into shared memory, which may overtake a load
}

type parameter struct {
	name         string
	offset, size int
}

func (g *gpu) Load(k device.Kernel) (driver.Program, error) {
	if err := g.config.checkIgnored(); err != nil {
		return nil, err
	}
	if ptxentry.IsCubin(k.Code) {
		return nil, fmt.Errorf("%w: the simulator cannot run a cubin, but it can run its PTX", device.ErrUnsupported)
	}
	m, err := parser.Parse("PTX", k.Code)
	if err != nil {
		return nil, err
	}
	p, err := g.load(m, k)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (g *gpu) load(m *ptx.Module, k device.Kernel) (_ *program, err error) {
	// With no directive the manual says 32, but today's drivers have only 64.
	if m.AddressSize == 32 {
		return nil, fmt.Errorf("%w: the module has .address_size 32; the simulator needs 64", device.ErrUnsupported)
	}
	if own := g.config.Target; own != 0 && !own.Has(m.Target()) {
		return nil, fmt.Errorf("%w: the simulator stands for %v, which cannot run code for %v", device.ErrUnsupported, own, m.Target())
	}
	entry, err := ptxentry.Find(m, k)
	if err != nil {
		return nil, err
	}
	p := &program{gpu: g, name: entry.Name, dynamicBytes: k.SharedBytes, functions: map[uint64]*function{}, slots: firstFreeSlot}
	p.target, p.takes = m.Target(), ptxentry.Parameters(m, entry)
	p.lockstep = !m.Target().Has(ptx.SM70)
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("kernel %s: %w", entry.Name, err), p.Close())
		}
	}()
	if err := p.chooseShape(entry, k); err != nil {
		return nil, err
	}
	if err := newDecoder(p, m, slices.Clone(k.Origins)).decodeKernel(entry); err != nil {
		return nil, err
	}
	if bytes := p.registerBytes(); bytes > maxRegisterBytes {
		return nil, fmt.Errorf("%w: its %d registers take %d bytes in a cluster; the limit is %d", device.ErrUnsupported, p.slots, bytes, maxRegisterBytes)
	}
	return p, nil
}

func (p *program) warpsPerBlock() int { return (p.block.Count() + warpSize - 1) / warpSize }

func (p *program) registerBytes() int64 {
	return int64(p.slots) * int64(p.warpsPerBlock()*p.cluster.Count()) * warpSize * 8
}

// chooseShape settles the block and the cluster between the caller and the kernel's directives.
func (p *program) chooseShape(entry *ptx.Function, k device.Kernel) error {
	var blockErr, clusterErr error
	k.Block, blockErr = ptxentry.Settle("block", k.Block, ptxentry.Shape(entry, "reqntid"), "reqntid")
	k.Cluster, clusterErr = ptxentry.Settle("cluster", k.Cluster, ptxentry.Shape(entry, "reqnctapercluster"), "reqnctapercluster")
	if err := cmp.Or(blockErr, clusterErr, k.Validate(p.gpu.Info())); err != nil {
		return err
	}
	p.block, p.cluster, p.clustered = k.Block.Filled(), k.Cluster.Filled(), k.Cluster != device.Dim3{}
	if most := ptxentry.Shape(entry, "maxntid"); most.X > 0 && p.block.Count() > most.Count() {
		return fmt.Errorf("the block is %v; its .maxntid allows %d threads", p.block, most.Count())
	}
	if most := ptxentry.Shape(entry, "maxclusterrank"); most.X > 0 && p.cluster.Count() > most.X {
		return fmt.Errorf("the cluster is %v; its .maxclusterrank allows %d blocks", p.cluster, most.X)
	}
	return nil
}
