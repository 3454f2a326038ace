//go:build linux

package bench

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/layout"
)

// cudaRows time our side of CUDA, on a fake driver that checks each call and runs nothing.
func cudaRows() []row {
	fake := func(t testing.TB) []byte { return ffitest.BuildFakeCUDA(t, "-O1") }
	enqueue := func(s device.Stream, p device.Program, l device.Launch) func() {
		call := must(p.Bind(l))
		return func() { s.Enqueue(call) }
	}
	on := func(name string, prepare func(device.Device, device.Stream, device.Program, device.Launch) func()) row {
		return api("cuda-"+name, fake, onFakeCUDA(prepare))
	}
	return []row{
		on("enqueue", func(_ device.Device, s device.Stream, p device.Program, l device.Launch) func() {
			return enqueue(s, p, l)
		}).under(500 * time.Nanosecond),
		on("unbound", func(_ device.Device, s device.Stream, p device.Program, l device.Launch) func() {
			return func() { s.Launch(p, l) }
		}).under(3 * time.Microsecond),
		on("launch-and-wait", func(_ device.Device, _ device.Stream, p device.Program, l device.Launch) func() {
			return func() { must(0, p.Launch(context.Background(), l)) }
		}),
		on("graph/300", func(d device.Device, s device.Stream, p device.Program, l device.Launch) func() {
			graph := must(d.Capture(func(s device.Stream) {
				for range dispatches {
					s.Launch(p, l)
				}
			}))
			return func() { s.Replay(graph) }
		}),
	}
}

// onFakeCUDA prepares a launch of a kernel that takes a pointer, a number and three tensor maps.
func onFakeCUDA(prepare func(device.Device, device.Stream, device.Program, device.Launch) func()) call {
	const code = `.version 8.0
.target sm_90a
.address_size 64
.entry empty(.param .u64 p, .param .u32 n, .param .align 128 .b8 a[128], .param .align 128 .b8 b[128], .param .align 128 .b8 c[128]) .reqntid 128 { ret; }`
	return func(library []byte) func() error {
		file := must(os.CreateTemp("", "libfakecuda"))
		defer func() { must(0, os.Remove(file.Name())) }()
		must(file.Write(library))
		must(0, file.Close())
		d := must(cuda.Open(cuda.Options{Library: file.Name()}))
		launch := device.Launch{Grid: device.Dim3{X: 132}, Args: []device.Arg{must(d.Alloc(4)), device.U32(1)}}
		for range 3 {
			launch.Args = append(launch.Args, device.TensorMap{
				Buffer: must(d.Alloc(512 * 512 * 2)), Element: dtype.BF16,
				Dims: []int{512, 512}, Strides: []int{512 * 2}, Box: []int{64, 128}, Swizzle: layout.Swizzle128B,
			})
		}
		s := d.NewStream()
		work := prepare(d, s, must(d.Load(device.Kernel{Code: []byte(code)})), launch)
		// A stream with an error would drop the work, and time nothing.
		work()
		must(0, s.Sync(context.Background()))
		return func() error { work(); return nil }
	}
}
