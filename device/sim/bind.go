package sim

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// A binding is a launch with its arguments encoded. It implements driver.Call.
type binding struct {
	program                *program
	grid                   device.Dim3
	dependent, cooperative bool
	params                 []byte
	bounds                 bounds
	// given are its buffers.
	given []span
}

func (c *binding) Kernel() string { return c.program.name }

// Info counts resident clusters as if registers were no limit, since only ptxas knows how many a kernel takes.
func (p *program) Info() device.ProgramInfo {
	blocks := nvidia.LimitsOf(p.target).Resident(p.warpsPerBlock()*warpSize, p.sharedBytes) * p.gpu.config.Multiprocessors
	return device.ProgramInfo{
		Name: p.name, Block: p.block, Cluster: p.cluster, SharedBytes: p.sharedBytes, ResidentClusters: max(blocks/p.cluster.Count(), 1),
	}
}

func (p *program) Parameters() ([]driver.Parameter, bool) { return p.takes, true }

func (p *program) Bind(l device.Launch) (driver.Call, error) {
	c := &binding{program: p, grid: l.Grid, dependent: l.Dependent, cooperative: l.Cooperative}
	// Compilers read a little past a last parameter that is narrow, and ignore what they get.
	c.params = make([]byte, alignUp(p.paramBytes, 4))
	for i, arg := range l.Args {
		param := p.parameters[i]
		if err := driver.Encode(c.params[param.offset:][:param.size], arg, c); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	c.bounds = p.boundsOf(l.Args, c.params)
	return c, nil
}

// Address implements driver.Encoder.
func (c *binding) Address(s driver.Span) (uint64, error) {
	c.given = append(c.given, spanOf(s))
	allocationOf(s).expose(s.Offset, s.Size)
	return spanOf(s).from, nil
}

func allocationOf(s driver.Span) *allocation {
	if host, ok := s.Memory.(*hostMemory); ok {
		return host.allocation
	}
	return s.Memory.(*allocation)
}

func spanOf(s driver.Span) span {
	from := allocationOf(s).address + uint64(s.Offset)
	return span{from, from + uint64(s.Size)}
}

func bytesOf(s driver.Span) []byte { return (*allocationOf(s).data.Load())[s.Offset:][:s.Size] }
