package cublas_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/cublas"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// The fake library multiplies as column-major BLAS does, so a wrong transposition gives wrong numbers.
func TestRowMajorProduct(t *testing.T) {
	fake := ffitest.FakeCUDA(t)
	gpu, err := cuda.Open(cuda.Options{Library: fake})
	testfiles.Must(t, err)
	t.Setenv("GPUISA_CUBLASLT_LIBRARY", filepath.Join(t.TempDir(), "absent.so"))
	if _, err := cublas.Open(gpu); !errors.Is(err, device.ErrUnavailable) {
		t.Errorf("with no library: got %v", err)
	}
	t.Setenv("GPUISA_CUBLASLT_LIBRARY", fake)
	library, err := cublas.Open(gpu)
	testfiles.Must(t, err)
	if got := library.String(); got != "cuBLASLt 13.2.1" {
		t.Errorf("the version is %s", got)
	}
	// A is [1 2 3 4; 4 0 0 1] and B is [1 0 0 0; 0 1 0 2; 1 1 1 1].
	a, b := []int{1, 2, 3, 4, 4, 0, 0, 1}, []int{1, 0, 0, 0, 0, 1, 0, 2, 1, 1, 1, 1}
	bf16, e4m3 := []uint16{0, 0x3f80, 0x4000, 0x4040, 0x4080}, []uint8{0, 0x38, 0x40, 0x44, 0x48}
	for in, operands := range map[dtype.Type][2]device.Buffer{
		dtype.BF16: {upload(t, gpu, a, bf16), upload(t, gpu, b, bf16)},
		dtype.E4M3: {upload(t, gpu, a, e4m3), upload(t, gpu, b, e4m3)},
	} {
		plan, err := library.Plan(cublas.GEMM{M: 2, N: 3, K: 4, In: in, Out: dtype.F32})
		testfiles.Must(t, err)
		s, d := gpu.NewStream(), devicetest.Output[float32](t, gpu, 6)
		if plan.Enqueue(s, operands[0], operands[1], d.Slice(0, 20)) == nil {
			t.Errorf("%v: a D that is too small was taken", in)
		}
		testfiles.Must(t, errors.Join(plan.Enqueue(s, operands[0], operands[1], d), s.Sync(t.Context()), s.Close(), plan.Close()))
		if got, want := devicetest.Download[float32](t, d), []float32{1, 10, 10, 4, 2, 5}; !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", in, got, want)
		}
	}
	for _, in := range []dtype.Type{dtype.E5M2, dtype.F16, dtype.NVFP4} {
		if _, err := library.Plan(cublas.GEMM{M: 2, N: 3, K: 4, In: in, Out: dtype.F32}); !errors.Is(err, device.ErrUnsupported) {
			t.Errorf("%v, with no kernel: got %v", in, err)
		}
	}
	// The fake driver refuses to close while a descriptor is left.
	testfiles.Must(t, errors.Join(library.Close(), gpu.Close()))
}

func upload[T device.Number](t *testing.T, d device.Device, values []int, encodings []T) device.Buffer {
	var encoded []T
	for _, v := range values {
		encoded = append(encoded, encodings[v])
	}
	return devicetest.Upload(t, d, encoded)
}
