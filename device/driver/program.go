package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpuisa/gpuisa/device"
)

// A program implements device.Program.
type program struct {
	*resource
	native Program
	info   device.ProgramInfo

	mu sync.Mutex
	// calls are those that hold objects of the driver's, which end with the program.
	calls map[*resource]struct{}
}

// Load implements device.Device.
func (d *Device) Load(k device.Kernel) (device.Program, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	if err := k.Validate(d.info); err != nil {
		return nil, err
	}
	d.collect()
	native, err := d.backend.Load(k)
	if err != nil {
		return nil, err
	}
	p := &program{resource: d.own(native.Close), native: native, info: native.Info(), calls: map[*resource]struct{}{}}
	p.info.Block, p.info.Cluster = p.info.Block.Filled(), p.info.Cluster.Filled()
	return p, nil
}

func (p *program) Info() device.ProgramInfo { return p.info }

func (p *program) Close() error {
	if err := p.close("program"); err != nil {
		return err
	}
	p.mu.Lock()
	calls := slices.Collect(maps.Keys(p.calls))
	p.mu.Unlock()
	for _, c := range calls {
		c.end(soon)
	}
	return nil
}

// A binding is a launch that the back end has encoded.
type binding struct {
	program *program
	call    Call
	life    *resource // nil unless the call must be closed
	uses    []*allocation
	few     [6]*allocation // spares most launches an allocation for uses
}

// bind checks and encodes a launch. One for a graph may use the graph's memory after its Free.
func (p *program) bind(l device.Launch, forGraph bool) (*binding, error) {
	if err := p.device.enter(); err != nil {
		return nil, err
	}
	defer p.device.leave()
	if p.ended.Load() || !p.hold() {
		return nil, errEnded("program")
	}
	defer p.drop()
	if err := p.check(l); err != nil {
		return nil, err
	}
	b := &binding{program: p}
	b.uses = b.few[:0]
	defer func() {
		for _, a := range b.uses {
			a.block.drop()
		}
	}()
	for i, arg := range l.Args {
		if err := eachBuffer(arg, func(buffer device.Buffer) error { return b.use(buffer, forGraph) }); err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	var err error
	l.Grid = l.Grid.Filled()
	if b.call, err = p.native.Bind(l); err != nil {
		return nil, err
	}
	if closer, ok := b.call.(io.Closer); ok {
		b.life = p.adopt(closer)
	}
	return b, nil
}

// use holds a buffer's memory while the back end looks at it.
func (b *binding) use(buffer device.Buffer, forGraph bool) error {
	r, err := b.program.device.resolve(buffer)
	if err != nil {
		return err
	}
	if r.usableBy(nil, forGraph) != nil || !r.block.hold() {
		return errEnded("buffer")
	}
	b.uses = append(b.uses, r.allocation)
	return nil
}

// adopt returns the resource of a call, which holds the program.
func (p *program) adopt(call io.Closer) (life *resource) {
	p.hold()
	p.mu.Lock()
	defer p.mu.Unlock()
	life = p.device.own(func() error {
		defer p.drop()
		p.mu.Lock()
		delete(p.calls, life)
		p.mu.Unlock()
		return call.Close()
	})
	p.calls[life] = struct{}{}
	return life
}

func (p *program) check(l device.Launch) error {
	if err := l.Validate(); err != nil {
		return err
	}
	grid, cluster := l.Grid.Filled(), p.info.Cluster
	switch {
	case grid.X%cluster.X != 0 || grid.Y%cluster.Y != 0 || grid.Z%cluster.Z != 0:
		return fmt.Errorf("the grid is %v; it must be a multiple of the cluster, %v", grid, cluster)
	case !l.Cooperative:
	case p.device.info.Format != device.PTX:
		return fmt.Errorf("%w: only PTX kernels have cooperative launches", device.ErrUnsupported)
	case grid.Count() > p.info.ResidentClusters*cluster.Count():
		return fmt.Errorf("%w: a cooperative launch of %d blocks; %v runs %d of %s at once",
			device.ErrUnsupported, grid.Count(), p.device.info, p.info.ResidentClusters*cluster.Count(), p.info.Name)
	}
	parameters, ok := p.native.Parameters()
	if ok && len(l.Args) != len(parameters) {
		return fmt.Errorf("%s takes %d arguments, and was given %d", p.info.Name, len(parameters), len(l.Args))
	}
	for i, parameter := range parameters {
		if err := parameter.Check(ShapeOf(l.Args[i])); err != nil {
			return fmt.Errorf("argument %d %w", i+1, err)
		}
	}
	return nil
}

func (b *binding) usableBy(s *stream, inGraph bool) error {
	if b.program.ended.Load() {
		return errEnded("program")
	}
	for _, a := range b.uses {
		if err := a.usableBy(s, inGraph); err != nil {
			return err
		}
	}
	return nil
}

func (b *binding) end() {
	if b.life != nil {
		b.life.end(eventually)
	}
}

func (p *program) Launch(ctx context.Context, l device.Launch) error {
	return p.device.directly(ctx, func(s *stream) { s.Launch(p, l) })
}

func (p *program) Time(ctx context.Context, l device.Launch, runs int) (time.Duration, error) {
	if runs < 1 {
		return 0, fmt.Errorf("cannot time %d runs; it takes at least 1", runs)
	}
	b, err := p.bind(l, false)
	if err != nil {
		return 0, err
	}
	defer b.end()
	var start, end device.Event
	queued := 0
	if err := p.device.directly(ctx, func(s *stream) {
		for start = s.startClock(); queued < runs && ctx.Err() == nil; queued++ {
			s.submit(command{kind: launch, binding: b})
		}
		end = s.Record()
	}); err != nil {
		return 0, err
	}
	if queued < runs {
		return 0, ctx.Err()
	}
	elapsed, err := end.Since(ctx, start)
	return elapsed / time.Duration(runs), err
}

// startClock returns the event from which to time what is queued next.
func (s *stream) startClock() device.Event {
	watch, ok := s.queue.(Stopwatch)
	if !ok {
		return s.Record()
	}
	s.submit(command{kind: native, native: func(Commands) error { return watch.StartClock() }})
	return &mark{stream: s, over: true}
}

// A call implements device.Call. A change gives it a new binding, and queued work keeps the old.
type call struct {
	program *program
	// binding is apart from the call, so that it can be ended when the call is forgotten.
	binding *atomic.Pointer[binding]

	mu     sync.Mutex
	launch device.Launch
}

func (p *program) Bind(l device.Launch) (device.Call, error) {
	c := &call{program: p, binding: new(atomic.Pointer[binding])}
	if err := c.rebind(l, false); err != nil {
		return nil, err
	}
	if c.binding.Load().life != nil {
		runtime.AddCleanup(c, func(b *atomic.Pointer[binding]) { b.Load().end() }, c.binding)
	}
	return c, nil
}

func (c *call) rebind(l device.Launch, forGraph bool) error {
	b, err := c.program.bind(l, forGraph)
	if err != nil {
		return err
	}
	c.launch = l
	c.launch.Args = make([]device.Arg, len(l.Args))
	for i, arg := range l.Args {
		c.launch.Args[i] = snapshot(arg)
	}
	if old := c.binding.Swap(b); old != nil {
		old.end()
	}
	return nil
}

func (c *call) SetArg(index int, arg device.Arg) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := c.launch
	if index < 0 || index >= len(l.Args) {
		return fmt.Errorf("there is no argument at index %d; the call of %s has %d", index, c.program.info.Name, len(l.Args))
	}
	l.Args = slices.Clone(l.Args)
	l.Args[index] = arg
	return c.rebind(l, true)
}

func (c *call) Update(l device.Launch) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.Dependent != c.launch.Dependent || l.Cooperative != c.launch.Cooperative {
		return errors.New("a call's Dependent and Cooperative cannot change; bind another")
	}
	return c.rebind(l, true)
}
