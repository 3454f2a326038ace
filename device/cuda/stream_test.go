package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// A fake is a device on a fake driver of its own, and a way to that driver behind the device's back.
type fake struct {
	*cuda.Device
	*testing.T
	api   *cu.API
	knobs *knobs
}

type knobs struct {
	FakeCalls, FakeObjects func() int64
	FakeSetVersion         func(int32)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openFake(t *testing.T, version int32) fake {
	path := ffitest.FakeCUDA(t)
	library := must(ffi.Open(path, ffi.Names{}))
	f := fake{T: t, api: must(ffi.Bind[cu.API](library)), knobs: must(ffi.Bind[knobs](library))}
	f.knobs.FakeSetVersion(version)
	f.Device = must(cuda.Open(cuda.Options{Library: path}))
	t.Cleanup(func() {
		if err := f.Close(); !errors.Is(err, device.ErrClosed) {
			testfiles.Must(t, err)
		}
	})
	return f
}

const cuda13_1, cuda13_2 = 13010, 13020

func (f fake) load(name string) device.Program { return must(f.Load(kernel(name))) }

func (f fake) sync(s device.Stream) {
	f.Helper()
	testfiles.Must(f.T, s.Sync(f.Context()))
}

func (f fake) text(b device.Buffer) string { return ffi.GoString(devicetest.Download[byte](f.T, b)) }

func launchOf(out device.Buffer, value uint32) device.Launch {
	return device.Launch{Grid: device.Dim3{X: 2}, Args: []device.Arg{out, device.U32(value), noMap}}
}

// The race detector makes a sync.Pool, which purego has, drop what it is given.
func underRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func TestEnqueuingAllocatesNothing(t *testing.T) {
	f := openFake(t, cuda13_2)
	s, call := f.NewStream(), must(f.load("describe").Bind(launchOf(devicetest.Output[byte](t, f, 256), 1)))
	graph := must(f.Capture(func(s device.Stream) {
		for range 300 {
			s.Enqueue(call)
		}
	}))
	for name, work := range map[string]func(){"a call": func() { s.Enqueue(call) }, "a graph of 300": func() { s.Replay(graph) }} {
		before := f.knobs.FakeCalls()
		work()
		if calls := f.knobs.FakeCalls() - before; calls != 1 {
			t.Errorf("%s takes %d calls of the driver", name, calls)
		}
		if n := testing.AllocsPerRun(20, work); n != 0 && !underRaceDetector() {
			t.Errorf("%s allocates %v times", name, n)
		}
		f.sync(s)
	}
}

func TestLaunchModesReachTheDriver(t *testing.T) {
	f := openFake(t, cuda13_2)
	k := kernel("describe")
	k.Cluster, k.SharedBytes = device.Dim3{X: 2}, 1000
	program, out, s := must(f.Load(k)), devicetest.Output[byte](t, f, 256), f.NewStream()
	want := device.ProgramInfo{
		Name: "describe", Block: device.Dim3{X: 32, Y: 2, Z: 1}, Cluster: device.Dim3{X: 2, Y: 1, Z: 1},
		Registers: 168, SpillBytes: 24, SharedBytes: 1064, ResidentClusters: 132,
	}
	if got := program.Info(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	launch := launchOf(out, 1)
	launch.Dependent, launch.Cooperative = true, true
	call := must(program.Bind(launch))
	graph := must(f.Capture(func(s device.Stream) { s.Enqueue(call) }))
	launch.Grid.X, launch.Args[1] = 6, device.U32(9)
	testfiles.Must(t, call.Update(launch))
	s.Replay(graph)
	f.sync(s)
	if got, want := f.text(out), "grid 6,1,1 block 32,2,1 cluster 2,1,1 shared 1000 dependent cooperative value 9 map"; got != want {
		t.Errorf("the driver saw\n%s, want\n%s", got, want)
	}
}

func TestShapesThatTheCodeFixes(t *testing.T) {
	f := openFake(t, cuda13_2)
	k := kernel("a")
	k.Code = []byte(strings.Replace(string(k.Code), ".reqntid 32, 2", ".reqnctapercluster 4", 1))
	program := must(f.Load(k))
	if got := program.Info().ResidentClusters; got != 66 {
		t.Errorf("%d clusters are resident", got)
	}
	wantError(t, program.Launch(t.Context(), launchOf(device.Null, 0)), "a multiple of the cluster, 4x1x1")
	k.Block = device.Dim3{X: 512}
	if _, err := f.Load(k); !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), "with 168 registers a thread, can have 384 threads") {
		t.Errorf("got %v", err)
	}
	k = kernel("a")
	k.Block = device.Dim3{X: 64}
	_, err := f.Load(k)
	wantError(t, err, "its .reqntid demands 32x2x1")
}

func TestCubin(t *testing.T) {
	f, path := openFake(t, cuda13_2), filepath.Join(t.TempDir(), "k.cubin")
	if report, err := testtool.Run(t, "ptxas", "-arch=sm_90a", "-o", path, testtool.WriteTemp(t, "k.ptx", kernel("describe").Code)); err != nil {
		t.Fatal(report)
	}
	k, out := device.Kernel{Code: must(os.ReadFile(path))}, devicetest.Output[byte](t, f, 256)
	_, err := f.Load(k)
	wantError(t, err, "set the kernel's Block")
	k.Block = device.Dim3{X: 32, Y: 2}
	// A cubin tells only the sizes of its parameters.
	devicetest.Run(t, f, k, device.Dim3{X: 1}, out, device.F32(0), noMap)
	if got := f.text(out); !strings.HasPrefix(got, "grid 1,1,1 block 32,2,1") {
		t.Errorf("the driver saw %s", got)
	}
	for _, size := range []int{4, 100, len(k.Code) / 2, len(k.Code) - 1} {
		_, err := f.Load(device.Kernel{Code: k.Code[:size], Block: k.Block})
		wantError(t, err, "cut short")
	}
}

func TestSmallTensorsOnOldDrivers(t *testing.T) {
	for version, mended := range map[int32]bool{cuda13_1: true, cuda13_2: false} {
		f := openFake(t, version)
		out, tensor := devicetest.Output[byte](t, f, 256), must(f.Alloc(1<<20))
		for _, c := range []struct {
			element       dtype.Type
			dims, strides []int
			small         bool
		}{
			{dtype.F16, []int{64, 128}, []int{1024}, true},
			{dtype.F16, []int{511, 128}, []int{1024}, true},
			{dtype.F16, []int{512, 128}, []int{1024}, false},
			{dtype.F16, []int{64, 129}, []int{1024}, false},
			{dtype.F16, []int{64, 1, 4}, []int{1 << 30, 128}, true},
			{dtype.F16, []int{64, 1 << 32}, []int{0}, true},
			{dtype.F16, []int{64, 1<<31 + 1}, []int{1 << 33}, false},
			{dtype.E2M1, []int{1<<18 - 2}, nil, true},
		} {
			m := device.TensorMap{Buffer: tensor, Element: c.element, Dims: c.dims, Strides: c.strides, Box: []int{32, 1, 1}[:len(c.dims)]}
			devicetest.Run(t, f, kernel("describe"), device.Dim3{X: 1}, out, device.U32(0), m)
			if large := strings.Contains(f.text(out), "large"); large == (c.small && mended) {
				t.Errorf("CUDA %d, %+v: the map says that it is large: %v", version, c, large)
			}
		}
	}
}

func TestAFaultNamesItsKernels(t *testing.T) {
	for want, names := range map[string][]string{"kernel fault: running": {"fault"}, "one of the kernels first, fault: running": {"first", "fault", "first"}} {
		f := openFake(t, cuda13_2)
		s, programs := f.NewStream(), map[string]device.Program{"fault": f.load("fault"), "first": f.load("first")}
		s.Launch(f.load("cleared"), launchOf(device.Null, 0))
		f.sync(s)
		for _, name := range names {
			s.Launch(programs[name], launchOf(device.Null, 0))
		}
		wantError(t, s.Sync(t.Context()), want)
		wantError(t, s.Sync(t.Context()), "CUDA_ERROR_ILLEGAL_ADDRESS); after a fault")
	}
}

func TestWhatIsForgottenIsBounded(t *testing.T) {
	f := openFake(t, cuda13_2)
	s := f.NewStream()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var kept []device.Event
	for i := range 3000 {
		kept = append(kept, s.Record())
		if err := device.Run(ended, f, kernel("a"), device.Dim3{X: 1}); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		scratch := must(s.Alloc(i))
		s.Fill(scratch, 0)
		s.Free(scratch)
		if i%10 == 0 {
			f.sync(s)
		}
	}
	if n := f.knobs.FakeObjects(); n > 50 {
		t.Errorf("the driver has %d objects", n)
	}
	// The fake's clock has run for many times what one float32 of milliseconds measures well.
	if got := must(kept[2996].Since(t.Context(), kept[2992])); got != 7*3*time.Millisecond {
		t.Errorf("seven copies took %v", got)
	}
}

func TestEndingDoesNotWait(t *testing.T) {
	f := openFake(t, cuda13_2)
	s, program, out := f.NewStream(), f.load("slow"), must(f.Alloc(600<<20))
	s.Launch(program, launchOf(out, 300))
	done := s.Record()
	testfiles.Must(t, errors.Join(out.Free(), program.Close(), s.Close()))
	if done.Done() {
		t.Error("the kernel is over")
	}
	// The fake has 1 GiB, so this has to wait for the first to be released, and then the pool has to give up its own.
	s = f.NewStream()
	s.Free(must(s.Alloc(600 << 20)))
	must(f.Alloc(700 << 20))
	if !done.Done() {
		t.Error("the kernel is not over")
	}
}

func TestAnotherLibrary(t *testing.T) {
	f := openFake(t, cuda13_2)
	s := f.NewStream()
	var address uint64
	var handle uintptr
	inContext := func(work func()) {
		testfiles.Must(t, f.Enqueue(s, func(uintptr) error { work(); return nil }))
	}
	inContext(func() {
		f.api.CuMemAlloc(&address, 512)
		f.api.CuStreamCreate(&handle, cu.CU_STREAM_NON_BLOCKING)
	})
	theirs, wrapped := must(f.Wrap(address+264, 8)), f.WrapStream(handle)
	if got := must(f.Address(theirs.Slice(4, 4))); got != address+268 || must(f.Handle(wrapped)) != handle {
		t.Errorf("got the address %#x for %#x, or another handle", got, address+268)
	}
	misaligned := device.TensorMap{Buffer: theirs, Element: dtype.U8, Dims: []int{8}, Box: []int{16}}
	wantError(t, misaligned.Validate(), "multiple of 16 bytes")

	// Sync knows nothing of this work, and must still wait for it.
	inContext(func() { f.api.CuMemsetD32Async(address+264, 7, 2, handle) })
	f.sync(wrapped)
	wantWords(t, theirs, 7, 7)

	graph := must(f.Capture(func(s device.Stream) {
		s.Fill(theirs, 0)
		testfiles.Must(t, f.Enqueue(s, func(stream uintptr) error { f.api.CuMemsetD32Async(address+268, 9, 1, stream); return nil }))
		_, err := f.Handle(s)
		wantError(t, err, "being captured")
	}))
	wantWords(t, theirs, 7, 7)
	wrapped.Replay(graph)
	f.sync(wrapped)
	wantWords(t, theirs, 0, 9)

	// What was wrapped is still the other library's to release.
	testfiles.Must(t, errors.Join(theirs.Free(), wrapped.Close()))
	f.sync(s)
	inContext(func() {
		if results := [2]cu.Result{f.api.CuMemFree(address), f.api.CuStreamDestroy(handle)}; results != [2]cu.Result{} {
			t.Errorf("got %v", results)
		}
	})
	testfiles.Must(t, f.Enqueue(s, func(uintptr) error { return errors.New("theirs failed") }))
	wantError(t, s.Sync(t.Context()), "theirs failed")
}

func wantWords(t *testing.T, b device.Buffer, want ...uint32) {
	t.Helper()
	if got := devicetest.Download[uint32](t, b); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// The other tests show something only if the fake objects to these.
func TestTheFakeIsStrict(t *testing.T) {
	f := openFake(t, cuda13_2)
	want := func(name string, result cu.Result) {
		t.Helper()
		var got *byte
		if f.api.CuGetErrorName(result, &got); ffi.GoStringAt(got) != "CUDA_ERROR_"+name {
			t.Errorf("got %d, want %s", result, name)
		}
	}
	var other uint64
	b, s := must(f.Alloc(8)), f.NewStream()
	address := must(f.Address(b))
	// The device leaves no context on a thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s.Fill(b, 0)
	want("INVALID_CONTEXT", f.api.CuMemAlloc(&other, 8))
	testfiles.Must(t, f.Enqueue(s, func(stream uintptr) error {
		want("ILLEGAL_STATE", f.api.CuMemFree(address))
		want("INVALID_VALUE", f.api.CuMemsetD32Async(address, 0, 3, stream))
		want("INVALID_VALUE", f.api.CuMemcpyHtoDAsync(address, new(byte), 1, stream))
		want("INVALID_HANDLE", f.api.CuEventQuery(stream+1))
		return nil
	}))
	_, err := f.Capture(func(s device.Stream) {
		testfiles.Must(t, f.Enqueue(s, func(uintptr) error { want("STREAM_CAPTURE_UNSUPPORTED", f.api.CuMemAlloc(&other, 8)); return nil }))
	})
	wantError(t, err, "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED")
	testfiles.Must(t, f.Enqueue(s, func(uintptr) error { f.api.CuMemAlloc(&other, 8); return nil }))
	wantError(t, f.Close(), "cuDevicePrimaryCtxRelease")
}

func ExampleDevice_Enqueue() {
	gpu, err := cuda.Open(cuda.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	s := gpu.NewStream()
	err = gpu.Enqueue(s, func(stream uintptr) error {
		// Call cublasSetStream with stream here, and then cublasGemmEx with addresses from gpu.Address.
		return nil
	})
	fmt.Println(errors.Join(err, s.Sync(context.Background()), gpu.Close()))
}
