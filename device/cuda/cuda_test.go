package cuda_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/layout"
)

func TestNoDriver(t *testing.T) {
	_, err := cuda.Open(cuda.Options{Library: filepath.Join(t.TempDir(), "libcuda.so.1")})
	if !errors.Is(err, device.ErrUnavailable) || !strings.Contains(err.Error(), "no NVIDIA driver") {
		t.Errorf("got %v", err)
	}
}

// The fake driver refuses a call from a thread without the context, and reports leaks at Close.
func TestFakeDriver(t *testing.T) {
	library := ffitest.FakeCUDA(t)
	open := func(t *testing.T) *cuda.Device {
		d, err := cuda.Open(cuda.Options{Library: library})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if err := d.Close(); err != nil && !errors.Is(err, device.ErrClosed) {
				t.Error(err)
			}
		})
		return d
	}
	for name, test := range map[string]func(*testing.T, *cuda.Device){
		"info": testInfo, "launch": testLaunch, "timing": testTiming, "goroutines": testGoroutines,
		"errors": testErrors, "cancel": testCancel, "lifetimes": testLifetimes,
	} {
		t.Run(name, func(t *testing.T) { test(t, open(t)) })
	}
	t.Run("two devices", func(t *testing.T) {
		first, second := open(t), open(t)
		_, err := second.Address(devicetest.Output[byte](t, first, 1))
		wantError(t, err, "belongs to another device")
		_, err = cuda.Open(cuda.Options{Library: library, Index: 1})
		wantError(t, err, "there is no GPU 1; the driver has 1")
	})
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func kernel(names ...string) device.Kernel {
	code := ".version 8.0\n.target sm_90a\n.address_size 64\n"
	for _, name := range names {
		code += ".entry " + name + "(.param .u64 out, .param .u32 value, .param .align 64 .b8 map[128]) .reqntid 32, 2 { ret; }\n"
	}
	return device.Kernel{Code: []byte(code)}
}

var noMap = make(device.Scalar, device.TensorMapBytes)

func testInfo(t *testing.T, d *cuda.Device) {
	want := device.Info{
		Driver: "cuda", Name: "Fake GPU 7", Format: device.PTX, Target: "sm_90a",
		Multiprocessors: 132, SharedBytes: 232448, BlockThreads: 1024, SubgroupSize: 32, SubgroupSizes: []int{32},
	}
	if diff := cmp.Diff(want, d.Info()); diff != "" {
		t.Error(diff)
	}
}

func testLaunch(t *testing.T, d *cuda.Device) {
	k := kernel("other", "describe")
	// The block comes from .reqntid.
	k.Name, k.Cluster, k.SharedBytes = "describe", device.Dim3{X: 4, Y: 2, Z: 2}, 200<<10
	tensor := device.TensorMap{
		Buffer:  devicetest.Upload(t, d, []byte("0123456789abcdefhere")).Slice(16, 4),
		Element: dtype.BF16, Dims: []int{100, 7}, Strides: []int{208}, Box: []int{32, 8}, ElementStrides: []int{1, 2},
		Swizzle: layout.Swizzle64B, L2Promotion: device.L2Promotion256B, Fill: device.FillNaN,
	}
	images := tensor
	images.Dims, images.Strides, images.ElementStrides = []int{32, 9, 7, 2}, []int{64, 576, 4032}, []int{1, 2, 3, 1}
	wide := images
	images.Im2col = &device.Im2col{Lower: []int{-1, -2}, Upper: []int{-3, 4}}
	wide.Im2col = &device.Im2col{Mode: device.Im2colW128, Lower: []int{-5}, Upper: []int{6}}
	const tiled, im2col = "[100 0 32 1] [7 208 8 2]", "[32 0 32 1] [9 64 8 2] [7 576 0 3] [2 4032 0 1] "
	args := []device.Arg{tensor, device.Struct{Size: 128, Fields: []device.Field{{Value: tensor}}}, images, wide}
	for i, arg := range args {
		want := "grid 8,4,6 block 32,2,1 cluster 4,2,2 shared 204800 value 5 map here type 9 modes 0,2,3,1 " +
			[]string{tiled, tiled, im2col + "-2 to 4", im2col + "-5 to 6 w128"}[i]
		out := devicetest.Output[byte](t, d, 512).Slice(100, 300)
		devicetest.Run(t, d, k, device.Dim3{X: 8, Y: 4, Z: 6}, out, device.U32(5), arg)
		if got := ffi.GoString(devicetest.Download[byte](t, out)); got != want {
			t.Errorf("the driver saw\n%s, want\n%s", got, want)
		}
	}
}

func testTiming(t *testing.T, d *cuda.Device) {
	program, err := d.Load(kernel("describe"))
	if err != nil {
		t.Fatal(err)
	}
	launch := device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{device.Null, device.U32(0), noMap}}
	if got, err := program.Time(t.Context(), launch, 5); err != nil || got != 2*time.Millisecond {
		t.Errorf("a launch takes %v, %v; want 2ms", got, err)
	}
	_, err = program.Time(t.Context(), launch, 0)
	wantError(t, err, "at least 1")

	src, dst := devicetest.Upload(t, d, []float32{1, 2, 3}), devicetest.Output[float32](t, d, 3)
	if got, err := device.TimeGraph(t.Context(), d, 4, func(s device.Stream, _ int) { s.Copy(dst, src) }); err != nil || got != 3*time.Millisecond {
		t.Errorf("a copy takes %v, %v; want 3ms", got, err)
	}
	if got := devicetest.Download[float32](t, dst); !slices.Equal(got, []float32{1, 2, 3}) {
		t.Errorf("copied %v", got)
	}
}

func testGoroutines(t *testing.T, d *cuda.Device) {
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			out, err := d.Alloc(256)
			err = errors.Join(err, device.Run(t.Context(), d, kernel("describe"), device.Dim3{X: 1}, out, device.U32(uint32(i)), noMap))
			text, errRead := device.Download[byte](out)
			if err := errors.Join(err, errRead); err != nil || !strings.HasSuffix(ffi.GoString(text), fmt.Sprintf("value %d map", i)) {
				t.Errorf("goroutine %d: %q, %v", i, ffi.GoString(text), err)
			}
		})
	}
	group.Wait()
}

func testErrors(t *testing.T, d *cuda.Device) {
	run := func(k device.Kernel, args ...device.Arg) error {
		return device.Run(t.Context(), d, k, device.Dim3{X: 3}, args...)
	}
	named, clustered := kernel("a", "b"), kernel("a")
	named.Name, clustered.Cluster = "c", device.Dim3{X: 2}
	wantError(t, run(device.Kernel{Code: []byte("nonsense"), Block: device.Dim3{X: 1}}), "(CUDA_ERROR_INVALID_PTX)\nline 1; fatal: Missing .version")
	wantError(t, run(device.Kernel{Code: append(kernel("a").Code, ".newer"...)}), "set the kernel's Block")
	wantError(t, run(kernel()), "has no kernel")
	wantError(t, run(kernel("a", "b")), "name one of a, b")
	wantError(t, run(named), `no kernel "c"; it has a, b`)
	wantError(t, run(clustered), "a multiple of the cluster")
	wantError(t, run(kernel("a"), device.Null), "a takes 3 arguments, and was given 1")
	wantError(t, run(kernel("a"), device.Null, device.U64(0), noMap), "argument 2 has 8 bytes; .u32 value takes 4")
	wantError(t, run(kernel("a"), device.Null, device.U32(0), device.TensorMap{}), "argument 3: tensor map")
	_, err := d.Alloc(1 << 40)
	wantError(t, err, "CUDA_ERROR_OUT_OF_MEMORY")
	wantError(t, run(kernel("fault"), device.Null, device.U32(0), noMap), "CUDA_ERROR_ILLEGAL_ADDRESS")
}

func testCancel(t *testing.T, d *cuda.Device) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := device.Run(ctx, d, kernel("slow"), device.Dim3{X: 1}, device.Null, device.U32(500), noMap); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func testLifetimes(t *testing.T, d *cuda.Device) {
	freed, kept := devicetest.Output[byte](t, d, 8), devicetest.Output[byte](t, d, 0)
	if err := freed.Free(); err != nil {
		t.Fatal(err)
	}
	wantError(t, device.Buffer{Memory: kept.Memory, Size: 1}.Write([]byte{1}), "outside an allocation of 0")
	errs := []error{freed.Free(), freed.Write([]byte{1}), device.Run(t.Context(), d, kernel("a"), device.Dim3{X: 1}, freed, device.U32(0), noMap)}
	if err := d.Close(); err != nil {
		t.Fatal(err)
	}
	_, errAlloc := d.Alloc(1)
	for i, err := range append(errs, errAlloc, kept.Free(), d.Close()) {
		if !errors.Is(err, device.ErrClosed) {
			t.Errorf("use %d: got %v, want ErrClosed", i, err)
		}
	}
}
