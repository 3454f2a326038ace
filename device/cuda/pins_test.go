package cuda

import (
	"reflect"
	"runtime"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/contract"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// Go's runtime judges the calls that go through the binding.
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

func TestAddressesThatTravelAsNumbersArePinned(t *testing.T) {
	d, err := Open(Options{Library: ffitest.FakeCUDA(t)})
	testfiles.Must(t, err)
	given := map[string]*byte{}
	give := func(name string, address *byte) {
		if given[name] = address; !ffitest.IsPinned(address) {
			t.Errorf("the driver is given the %s with no pin", name)
		}
	}
	ffitest.Watch(d.gpu.api, func(name string, args []reflect.Value) {
		if name == "CuModuleLoadDataEx" {
			give("log", *(**byte)(args[4].UnsafePointer()))
		}
	})
	d.gpu.hot.encodeMap = purego.NewCallback(func(_, _, _, _ uintptr, dims *byte) uintptr {
		give("dims", dims)
		return 0
	})
	d.gpu.hot.launch = purego.NewCallback(func(config *byte, _ uintptr, parameters *byte) uintptr {
		give("config", config)
		give("parameters", parameters)
		return 0
	})
	b, err := d.Alloc(256)
	testfiles.Must(t, err)
	k := device.Kernel{Block: device.Dim3{X: 1}, Code: []byte(".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 out, .param .u32 value, .param .align 64 .b8 map[128]) { ret; }")}
	m := device.TensorMap{Buffer: b, Element: dtype.F32, Dims: []int{64}, Box: []int{32}}
	testfiles.Must(t, device.Run(t.Context(), d, k, device.Dim3{X: 1}, device.Null, device.U32(0), m))
	testfiles.Must(t, d.Close())
	if len(given) != 4 {
		t.Errorf("the driver was given only %v", given)
	}
	// The runtime takes memory on a stack for pinned too, though it moves. Only a real pin ends.
	for name, address := range given {
		if ffitest.IsPinned(address) {
			t.Errorf("the %s stays pinned, or lies on a stack", name)
		}
	}
}
