package sim

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// A program is a kernel, and the functions that it may call, decoded into ops.
type program struct {
	gpu            *gpu
	name           string
	block, cluster device.Dim3
	clustered      bool // the launch or the code names a cluster shape
	closed         atomic.Bool

	code      []op
	entry     *function
	functions map[uint64]*function // by address
	slots     slot
	specials  []special

	parameters      []parameter
	paramBytes      int
	constants       []byte
	variables       []*allocation
	sharedVariables []variable // by address
	sharedBytes     int        // static and dynamic
	dynamicBytes    int
	reserved        bool // it uses the system's part of shared memory too

	tracked bool // it has shared or tensor memory, so the order of accesses matters
	// lockstep says that the lanes of a warp need no barrier between them, as before sm_70.
	lockstep bool
	ordered  bool // its clusters can see one another, so they run in order
	// listens says that it uses what some strong read finds, so releases must be followed.
	listens      bool
	narrowest    scope // of its strong accesses and fences
	tensorFences bool  // it has tcgen05.fence, which makes even a .relaxed mbarrier order the tensor core's work
}

type parameter struct {
	name         string
	offset, size int
}

func (g *gpu) Load(k device.Kernel) (device.Program, error) {
	if g.closed.Load() {
		return nil, errDeviceClosed
	}
	if err := cmp.Or(g.config.checkIgnored(), k.Validate(g.Info())); err != nil {
		return nil, err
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
	entry, err := findKernel(m, k)
	if err != nil {
		return nil, err
	}
	p := &program{gpu: g, name: entry.Name, dynamicBytes: k.SharedBytes, functions: map[uint64]*function{}, slots: firstFreeSlot}
	p.lockstep = !m.Target().Has(ptx.SM70)
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("kernel %s: %w", entry.Name, err), p.Close())
		}
	}()
	if err := p.chooseShape(entry, k); err != nil {
		return nil, err
	}
	if err := newDecoder(p, m).decodeKernel(entry); err != nil {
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

func findKernel(m *ptx.Module, k device.Kernel) (*ptx.Function, error) {
	var kernels []*ptx.Function
	var names []string
	for _, in := range m.Body {
		if in.Kind() == ptx.FunctionStatement && m.FunctionOf(in).Kernel {
			kernels = append(kernels, m.FunctionOf(in))
			names = append(names, m.FunctionOf(in).Name)
		}
	}
	i, err := k.Entry(names)
	if err != nil {
		return nil, err
	}
	return kernels[i], nil
}

// chooseShape settles the block and the cluster between the caller and the kernel's directives.
func (p *program) chooseShape(entry *ptx.Function, k device.Kernel) error {
	directives := map[string]device.Dim3{}
	for _, a := range entry.Attributes {
		var v [3]int
		copy(v[:], a.Values)
		directives[a.Name] = device.Dim3{X: v[0], Y: v[1], Z: v[2]}.Filled()
	}
	choose := func(what string, given device.Dim3, directive string) (device.Dim3, error) {
		fixed, ok := directives[directive]
		if ok && given != (device.Dim3{}) && given.Filled() != fixed {
			return given, fmt.Errorf("the %s is %v; its .%s demands %v", what, given, directive, fixed)
		}
		return cmp.Or(fixed, given), nil
	}
	var blockErr, clusterErr error
	k.Block, blockErr = choose("block", k.Block, "reqntid")
	k.Cluster, clusterErr = choose("cluster", k.Cluster, "reqnctapercluster")
	if err := cmp.Or(blockErr, clusterErr, k.Validate(p.gpu.Info())); err != nil {
		return err
	}
	p.block, p.cluster, p.clustered = k.Block.Filled(), k.Cluster.Filled(), k.Cluster != device.Dim3{}
	if most, ok := directives["maxntid"]; ok && p.block.Count() > most.Count() {
		return fmt.Errorf("the block is %v; its .maxntid allows %d threads", p.block, most.Count())
	}
	if most, ok := directives["maxclusterrank"]; ok && p.cluster.Count() > most.X {
		return fmt.Errorf("the cluster is %v; its .maxclusterrank allows %d blocks", p.cluster, most.X)
	}
	return nil
}
