// Package sim runs PTX kernels on the CPU, so that go test can check them with no GPU.
//
// It computes what a kernel computes, not how long that takes, and gives the same result every time.
// It is also a checker: a launch that reads out of bounds, races, skips a wait or deadlocks
// stops with a [Report]. An instruction that it does not model is refused when the kernel loads.
// docs/simulator.md lists what is modelled and what is reported.
package sim

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() {
	device.Register(device.Driver{Name: "sim", Open: func(index int) (device.Device, error) {
		if index != 0 {
			return nil, fmt.Errorf("sim: %w: there is no simulator %d; its name is just sim", device.ErrUnavailable, index)
		}
		return Open()
	}})
}

// Config chooses what the simulated GPU looks like. The zero Config is the one that Open uses.
type Config struct {
	// Target, unless it is 0, makes the device a GPU of that target. It advertises the target and its shared memory, so that recipes
	// choose the kernels that they would there, and refuses code that the GPU could not load.
	Target ptx.Target
	// Multiprocessors is the number that the device advertises, which persistent kernels size
	// their grids by. The default is 4, so that small problems give each block several tiles.
	Multiprocessors int
	// Output receives what kernels print, block after block. The default is standard output.
	Output io.Writer
	// Ignore switches off some kinds of report, for kernels that you cannot mend. It takes what [Ignorable] lists.
	Ignore []Fault
	// Seed, unless it is 0, chooses another order of warps, blocks and asynchronous completions. One seed always gives one order.
	Seed uint64
	// TensorCores is the GPU whose tensor cores' rounding is reproduced. The default is Target, or else ptx.SM90, an H100.
	// A module whose own target is newer gets that target's.
	TensorCores ptx.Target
	// StopAtNaN stops a launch at the first instruction that computes a NaN from defined values, with a report of [NaN].
	StopAtNaN bool
	// StopAtInfinity does so at the first that computes an [Infinity] from finite ones. A deliberate -inf, as in attention's mask, passes.
	StopAtInfinity bool
	// Profile, unless it is nil, receives the counts of every launch.
	Profile *Profile
	// ProxyFences has no effect: a missing proxy fence is reported unless Ignore has MissingProxyFence.
	ProxyFences bool
}

// Open returns a simulated GPU that runs every target. It never fails.
func Open() (device.Device, error) { return Config{}.Open(), nil }

// Open returns a simulated GPU with this configuration.
func (c Config) Open() device.Device {
	c.Multiprocessors = cmp.Or(max(c.Multiprocessors, 0), 4)
	c.TensorCores = cmp.Or(c.TensorCores, c.Target, ptx.SM90)
	c.Ignore = slices.Clone(c.Ignore)
	if c.Output == nil {
		c.Output = os.Stdout
	}
	return driver.New(&gpu{config: c, busy: make(chan struct{}, 1), regions: make([]*allocation, firstAllocation)})
}

// A gpu implements driver.Backend and driver.Simulator.
type gpu struct {
	config   Config
	busy     chan struct{} // holds a token while a kernel or a copy runs
	schedule schedule
	spares   spares

	mu      sync.Mutex
	regions []*allocation // by address>>regionShift; it only grows, so a launch reads its own copy unlocked
}

func (g *gpu) Info() device.Info {
	info := device.Info{
		Driver: "sim", Name: "PTX on the CPU", Format: device.PTX, Multiprocessors: g.config.Multiprocessors,
		SharedBytes: nvidia.MostSharedBytes(), BlockThreads: nvidia.BlockThreads, SubgroupSize: warpSize, SubgroupSizes: []int{warpSize},
	}
	if t := g.config.Target; t != 0 {
		info.Name, info.Target, info.SharedBytes = t.String()+" on the CPU", t.String(), nvidia.LimitsOf(t).SharedBytes
	}
	return info
}

func (g *gpu) Alloc(size int) (driver.Memory, error) { return g.allocate(size) }

func (g *gpu) allocate(size int) (*allocation, error) {
	if size < 0 || int64(size) > maxAllocation {
		return nil, fmt.Errorf("out of memory: the simulator allows 0 to %d bytes at a time", int64(maxAllocation))
	}
	data := make([]byte, size)
	g.mu.Lock()
	defer g.mu.Unlock()
	a := &allocation{gpu: g, address: uint64(len(g.regions))<<regionShift + regionMargin}
	a.data.Store(&data)
	a.written.init(size)
	g.regions = append(g.regions, a)
	return a, nil
}

func (g *gpu) memory() []*allocation {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.regions
}

func (g *gpu) Close() error { return nil }

// An allocation is a buffer, or a variable of a module. Each has a region of the
// address space to itself, so that no stray access lands in another.
type allocation struct {
	gpu     *gpu
	address uint64
	data    atomic.Pointer[[]byte] // nil once freed
	written writtenBytes
	exposed exposure
}

func (a *allocation) Free() error {
	a.data.Store(nil)
	return nil
}

func (p *program) Close() error {
	p.gpu.spares.drop(p)
	for _, a := range p.variables {
		a.data.Store(nil)
	}
	return nil
}
