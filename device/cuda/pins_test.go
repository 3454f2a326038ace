package cuda

import (
	"runtime"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/contract"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// Go's runtime judges the calls that go through the binding. A launch does not, but pins its call as these do.
func TestNestedPointersArePinned(t *testing.T) {
	d, err := Open(Options{Library: ffitest.FakeCUDA(t)})
	testfiles.Must(t, err)
	ffitest.CheckPins(t, d.gpu.api)
	k, err := contract.Kernel(d.Info())
	testfiles.Must(t, err)
	k.Cluster = device.Dim3{X: 2}
	program, err := d.Load(k)
	testfiles.Must(t, err)
	call, err := program.Bind(device.Launch{Grid: k.Cluster, Args: []device.Arg{device.Null, device.Null, device.U32(0), device.F32(0), device.U32(0)}})
	testfiles.Must(t, err)
	graph, err := d.Capture(func(s device.Stream) { s.Enqueue(call) })
	testfiles.Must(t, err)
	b, err := d.Alloc(256)
	testfiles.Must(t, err)
	testfiles.Must(t, call.SetArg(0, b))
	testfiles.Must(t, call.SetArg(1, b))
	runtime.GC()
	d.NewStream().Replay(graph)
	testfiles.Must(t, d.Close())
}
