package contract

import (
	"cmp"
	"errors"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Plan is the work that one problem takes: launches in order, and a workspace that lasts as long as they do.
// Its first error sticks.
type Plan struct {
	// Device is the one that will run it.
	Device device.Info
	// Alloc gives the workspace. A plan without it can have none.
	Alloc func(bytes int) (device.Buffer, error)
	// Zeroed is memory of the stream's own that is zeros between kernels. It may be empty.
	Zeroed device.Buffer

	Steps     []Step
	Workspace []device.Buffer
	Err       error
}

// A Step launches a kernel, or if it has none fills a buffer with zeros.
type Step struct {
	// Kernel is loaded once for each address, so a family keeps its kernels where they are.
	Kernel *device.Kernel
	Launch device.Launch
	Clear  device.Buffer
}

// Fail records an error, unless there is one already or err is nil.
func (p *Plan) Fail(err error) { p.Err = cmp.Or(p.Err, err) }

// Launch adds a launch.
func (p *Plan) Launch(kernel *device.Kernel, launch device.Launch) {
	p.Steps = append(p.Steps, Step{Kernel: kernel, Launch: launch})
}

// Scratch returns a tensor in the workspace, whose contents are undefined.
func (p *Plan) Scratch(l tensor.Layout) tensor.View {
	if p.Fail(l.Err()); p.Alloc == nil {
		p.Fail(errors.New("the problem takes a workspace; use Enqueue"))
	}
	if p.Err != nil {
		return tensor.View{}
	}
	b, err := p.Alloc(l.Bytes())
	if p.Fail(err); err == nil {
		p.Workspace = append(p.Workspace, b)
	}
	return l.On(b)
}

// Zeros is Scratch for a tensor that starts as zeros.
func (p *Plan) Zeros(l tensor.Layout) tensor.View {
	v := p.Scratch(l)
	p.Steps = append(p.Steps, Step{Clear: v.Buffer})
	return v
}

// Counters returns so many words of zeros, for one kernel that leaves them zero. Unlike Zeros, that seldom takes a fill.
func (p *Plan) Counters(words int) device.Buffer {
	if l := tensor.Dense(dtype.U32, words); l.Bytes() > p.Zeroed.Size {
		return p.Zeros(l).Buffer
	}
	return p.Zeroed
}
