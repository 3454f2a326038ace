package cublas_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/cublas"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
)

// The fake libraries multiply as column-major BLAS does, so a wrong transposition gives wrong numbers.
func TestRowMajorProduct(t *testing.T) {
	fake := ffitest.FakeCUDA(t)
	t.Setenv("GPUISA_CUBLAS_LIBRARY", fake)
	t.Setenv("GPUISA_CUBLASLT_LIBRARY", fake)
	gpu, err := cuda.Open(cuda.Options{Library: fake})
	if err != nil {
		t.Fatal(err)
	}
	library, err := cublas.Open(gpu)
	if err != nil {
		t.Fatal(err)
	}
	// A is [1 2 3 4; 4 0 0 1] and B is [1 0 0 0; 0 1 0 2; 1 1 1 1].
	a, b := []int{1, 2, 3, 4, 4, 0, 0, 1}, []int{1, 0, 0, 0, 0, 1, 0, 2, 1, 1, 1, 1}
	bf16, e4m3 := []uint16{0, 0x3f80, 0x4000, 0x4040, 0x4080}, []uint8{0, 0x38, 0x40, 0x44, 0x48}
	for _, g := range []cublas.GEMM{
		{In: dtype.BF16, A: upload(t, gpu, a, bf16), B: upload(t, gpu, b, bf16)},
		{In: dtype.E4M3, A: upload(t, gpu, a, e4m3), B: upload(t, gpu, b, e4m3)},
	} {
		g.M, g.N, g.K, g.Alpha, g.Out, g.D = 2, 3, 4, 2, dtype.F32, devicetest.Output[float32](t, gpu, 6)
		if elapsed, err := library.Time(t.Context(), g, 3); err != nil || elapsed != 5*time.Millisecond {
			t.Fatalf("%v: %v, %v", g.In, elapsed, err)
		}
		if got, want := devicetest.Download[float32](t, g.D), []float32{2, 20, 20, 8, 4, 10}; !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", g.In, got, want)
		}
		g.In = dtype.E5M2
		if _, err := library.Time(t.Context(), g, 1); !errors.Is(err, device.ErrUnsupported) {
			t.Errorf("with no kernel: got %v", err)
		}
	}
	if err := errors.Join(library.Close(), gpu.Close()); err != nil {
		t.Error(err)
	}
}

func upload[T device.Number](t *testing.T, d device.Device, values []int, encodings []T) device.Buffer {
	var encoded []T
	for _, v := range values {
		encoded = append(encoded, encodings[v])
	}
	return devicetest.Upload(t, d, encoded)
}
