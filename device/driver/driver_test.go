package driver_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// counting is a back end whose programs, calls, graphs and marks are objects that it counts, and that fails on demand.
type counting struct {
	host
	live    atomic.Int64
	failing atomic.Value // the name of a method
	// launched is what the last launch was given.
	launched []byte
}

var errDriver = errors.New("the driver refuses")

func (c *counting) outcome(method string) error {
	if c.failing.Load() == method {
		return errDriver
	}
	return nil
}

// An object is any of them.
type object struct {
	passed
	*counting
	data     []byte
	launches []driver.Call
}

func (c *counting) create(method string) (*object, error) {
	if err := c.outcome(method); err != nil {
		return nil, err
	}
	c.live.Add(1)
	return &object{counting: c}, nil
}

func (c *counting) Load(device.Kernel) (driver.Program, error) { return asProgram(c.create("Load")) }
func (c *counting) NewQueue(string) (driver.Queue, error)      { return c, c.outcome("NewQueue") }
func (c *counting) Mark(bool) (driver.Mark, error)             { return c.create("Mark") }

func (c *counting) Launch(call driver.Call) error {
	c.launched = call.(*object).data
	return c.outcome("Launch")
}

func (c *counting) NewGraph(record func(driver.Commands) error) (driver.Graph, error) {
	graph, err := c.create("NewGraph")
	if err != nil {
		return nil, err
	}
	return graph, record(graph)
}

func (o *object) Close() error                  { o.live.Add(-1); return o.outcome("Close") }
func (o *object) Wait(context.Context) error    { return o.outcome("Wait") }
func (o *object) Done() (bool, error)           { return true, o.outcome("Wait") }
func (o *object) Kernel() string                { return "k" }
func (o *object) Launch(call driver.Call) error { o.launches = append(o.launches, call); return nil }
func (o *object) Replay(on driver.Queue) error  { return on.Launch(o.launches[0]) }

type program struct{ *object }

func asProgram(o *object, err error) (driver.Program, error) { return program{o}, err }

func (program) Info() device.ProgramInfo               { return device.ProgramInfo{Name: "k"} }
func (program) Parameters() ([]driver.Parameter, bool) { return nil, false }

func (p program) Bind(l device.Launch) (driver.Call, error) {
	call, err := p.create("Bind")
	if err != nil {
		return nil, err
	}
	call.data = bytes.Repeat([]byte{9}, l.Args[0].ParameterBytes())
	if err := driver.Encode(call.data, l.Args[0], p); err != nil {
		return nil, errors.Join(err, call.Close())
	}
	return call, nil
}

func (program) Address(s driver.Span) (uint64, error) { return 0x0100 + uint64(s.Offset), nil }

func (program) EncodeTensorMap([]byte, uint64, device.TensorMap) error { return errDriver }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open() (*counting, device.Device, device.Program) {
	backend := new(counting)
	d := driver.New(backend)
	return backend, d, must(d.Load(device.Kernel{Code: []byte("k")}))
}

func with(arg device.Arg) device.Launch {
	return device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{arg}}
}

func TestEncode(t *testing.T) {
	backend, d, p := open()
	testfiles.Must(t, p.Launch(t.Context(), with(device.Struct{Size: 24, Fields: []device.Field{
		{Offset: 0, Value: device.Value[int16](-2)},
		{Offset: 4, Value: device.F32(1)},
		{Offset: 8, Value: must(d.Alloc(16)).Slice(3, 1)},
		{Offset: 16, Value: device.Null},
	}})))
	if want := []byte{0xfe, 0xff, 0, 0, 0, 0, 0x80, 0x3f, 3, 1, 23: 0}; !bytes.Equal(backend.launched, want) {
		t.Errorf("got % x, want % x", backend.launched, want)
	}
	freed := must(d.Alloc(8))
	testfiles.Must(t, freed.Free())
	if _, err := p.Bind(with(device.Struct{Size: 8, Fields: []device.Field{{Value: freed}}})); !errors.Is(err, device.ErrClosed) {
		t.Errorf("a freed buffer in a struct: got %v", err)
	}
}

func TestEveryFailureOfTheBackEndIsTold(t *testing.T) {
	for _, method := range []string{"NewQueue", "Bind", "Launch", "Mark", "Wait", "NewGraph", "Close"} {
		backend, d, p := open()
		backend.failing.Store(method)
		s := d.NewStream()
		s.Launch(p, with(device.U32(1)))
		_, err := d.Capture(func(device.Stream) {})
		err = errors.Join(err, s.Sync(t.Context()), d.Close())
		if !errors.Is(err, errDriver) || backend.live.Load() != 0 {
			t.Errorf("%s: got %v, and %d objects are left", method, err, backend.live.Load())
		}
		if strings.Contains("Bind Launch Mark Wait", method) && !strings.Contains(err.Error(), "kernel k: ") {
			t.Errorf("%s: %v does not name the kernel", method, err)
		}
	}
}

func TestAChangeOutlastsAFailedRecording(t *testing.T) {
	backend, d, p := open()
	call := must(p.Bind(with(device.Scalar{1})))
	graph := must(d.Capture(func(s device.Stream) { s.Enqueue(call) }))
	testfiles.Must(t, call.SetArg(0, device.Scalar{2}))
	for _, failing := range []string{"NewGraph", ""} {
		backend.failing.Store(failing)
		s := d.NewStream()
		s.Replay(graph)
		if err := s.Sync(t.Context()); (err == nil) != (failing == "") {
			t.Errorf("got %v", err)
		}
	}
	if !bytes.Equal(backend.launched, []byte{2}) {
		t.Errorf("the graph launched %v", backend.launched)
	}
}

func TestObjectsDoNotPileUp(t *testing.T) {
	backend, d, p := open()
	s, call := d.NewStream(), must(p.Bind(with(device.U32(0))))
	graph := must(d.Capture(func(s device.Stream) { s.Enqueue(call) }))
	for i := range uint32(5000) {
		s.Launch(p, with(device.U32(i)))
		testfiles.Must(t, call.SetArg(0, device.U32(i)))
		s.Replay(graph)
	}
	if n := backend.live.Load(); n > 1000 {
		t.Errorf("%d objects in a stream that nobody waits for", n)
	}
	testfiles.Must(t, errors.Join(s.Sync(t.Context()), graph.Close()))
	for range 5000 {
		must(p.Bind(with(device.U32(0))))
	}
	for start := time.Now(); backend.live.Load() > 2; time.Sleep(time.Millisecond) {
		if runtime.GC(); time.Since(start) > time.Minute {
			t.Fatalf("%d objects, though their calls are forgotten", backend.live.Load())
		}
	}
	// A call that is kept ends with its program.
	if testfiles.Must(t, p.Close()); backend.live.Load() != 0 {
		t.Errorf("%d objects outlast the program", backend.live.Load())
	}
	runtime.KeepAlive(call)
}

func TestAPanicInACaptureLeavesNothing(t *testing.T) {
	_, d, _ := open()
	var b device.Buffer
	func() {
		defer func() { _ = recover() }()
		_, _ = d.Capture(func(s device.Stream) { b = must(s.Alloc(4)); panic("the user's") })
	}()
	if err := b.Free(); !errors.Is(err, device.ErrClosed) {
		t.Errorf("got %v", err)
	}
	testfiles.Must(t, d.Close())
}

// slowLoads keeps a call inside the device for as long as a test likes.
type slowLoads struct {
	counting
	loading func()
}

func (b *slowLoads) Load(k device.Kernel) (driver.Program, error) {
	b.loading()
	return b.counting.Load(k)
}

func TestWorkRefusedByCloseIsNoErrorOfClose(t *testing.T) {
	backend := &slowLoads{loading: func() {}}
	d, kernel, closed := driver.New(backend), device.Kernel{Code: []byte("k")}, make(chan error)
	p, s := must(d.Load(kernel)), d.NewStream()
	backend.loading = func() {
		go func() { closed <- d.Close() }()
		for err := error(nil); !errors.Is(err, device.ErrClosed); runtime.Gosched() {
			_, err = d.Alloc(1)
		}
		s.Launch(p, with(device.Scalar(make([]byte, 24))))
	}
	_, _ = d.Load(kernel) // Whether it still succeeds does not matter.
	if err := <-closed; err != nil {
		t.Errorf("Close: %v", err)
	}
	if err := s.Sync(t.Context()); !errors.Is(err, device.ErrClosed) {
		t.Errorf("Sync: %v", err)
	}
}
