// Package cublas times NVIDIA's own GEMMs, as the peers of our recipes.
package cublas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/cublas/api"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// workspaceBytes is what NVIDIA recommends for Hopper and later.
const workspaceBytes = 32 << 20

// A Library is cuBLAS and cuBLASLt on one GPU. Close it before the GPU.
type Library struct {
	gpu              *cuda.Device
	blas             *api.API
	lt               *api.LtAPI
	handle, ltHandle uintptr
	workspace        device.Buffer
}

// Open loads the libraries of CUDA 13 or 12, or those at the paths in GPUISA_CUBLAS_LIBRARY
// and GPUISA_CUBLASLT_LIBRARY. Without them the error wraps device.ErrUnavailable.
func Open(gpu *cuda.Device) (*Library, error) {
	// cuBLAS links to cuBLASLt, and so finds it anywhere once it is loaded.
	lt, errLt := bind[api.LtAPI]("cublasLt", "GPUISA_CUBLASLT_LIBRARY")
	blas, errBlas := bind[api.API]("cublas", "GPUISA_CUBLAS_LIBRARY")
	if err := errors.Join(errBlas, errLt); err != nil {
		return nil, fmt.Errorf("cublas: %w: %w", device.ErrUnavailable, err)
	}
	workspace, err := gpu.Alloc(workspaceBytes)
	if err != nil {
		return nil, err
	}
	l := &Library{gpu: gpu, blas: blas, lt: lt, workspace: workspace}
	err = l.do(func() error {
		return errors.Join(l.check("cublasCreate", blas.CublasCreate(&l.handle)), l.check("cublasLtCreate", lt.CublasLtCreate(&l.ltHandle)))
	})
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func bind[T any](name, variable string) (*T, error) {
	var err error
	for _, version := range []string{"13", "12"} {
		var library ffi.Library
		names := ffi.Names{Variable: variable, Linux: "lib" + name + ".so." + version, Windows: name + "64_" + version + ".dll"}
		if library, err = ffi.Open("", names); err == nil {
			return ffi.Bind[T](library)
		}
	}
	return nil, err
}

// Close releases the libraries' handles and workspace.
func (l *Library) Close() error {
	return errors.Join(l.workspace.Free(), l.do(func() (err error) {
		if l.handle != 0 {
			err = l.check("cublasDestroy", l.blas.CublasDestroy(l.handle))
		}
		if l.ltHandle != 0 {
			err = errors.Join(err, l.check("cublasLtDestroy", l.lt.CublasLtDestroy(l.ltHandle)))
		}
		l.handle, l.ltHandle = 0, 0
		return err
	}))
}

// do calls f with the GPU's context current. It has a stream of its own, since an error sticks.
func (l *Library) do(f func() error) error {
	s := l.gpu.NewStream()
	return errors.Join(l.gpu.Enqueue(s, func(uintptr) error { return f() }), s.Sync(context.Background()), s.Close())
}

func (l *Library) check(what string, status api.Status) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("%s: %s", what, l.blas.CublasGetStatusString(status))
}

// A GEMM is D = Alpha·A·Bᵀ, where A is M×K, B is N×K and D is M×N, all dense and row-major.
//
// cuBLAS is column-major, so it sees Dᵀ = B·Aᵀ: our B is its first operand, transposed.
type GEMM struct {
	M, N, K int
	Alpha   float32
	// In is Float16 or BFloat16 for cuBLAS, or an 8-bit float for cuBLASLt. Out is Float32 or a 16-bit float.
	In, Out dtype.Type
	A, B, D device.Buffer
}

var dataTypes = map[dtype.Type]int32{
	dtype.F32: api.CUDA_R_32F, dtype.F16: api.CUDA_R_16F, dtype.BF16: api.CUDA_R_16BF,
	dtype.E4M3: api.CUDA_R_8F_E4M3, dtype.E5M2: api.CUDA_R_8F_E5M2,
}

// call is a GEMM in C's terms.
type call struct {
	m, n, k, in, out int32
	alpha, beta      float32
	a, b, d          uint64
	workspace        uint64
}

// Time replays a graph of so many runs of a GEMM, accumulating in f32, and returns the mean time of one.
func (l *Library) Time(ctx context.Context, g GEMM, runs int) (time.Duration, error) {
	in, okIn := dataTypes[g.In]
	out, okOut := dataTypes[g.Out]
	if !okIn || !okOut {
		return 0, fmt.Errorf("%w: a cuBLAS GEMM from %v to %v", device.ErrUnsupported, g.In, g.Out)
	}
	if min(g.M, g.N, g.K) < 1 || g.A.Size < g.M*g.K*g.In.Bits()/8 || g.B.Size < g.N*g.K*g.In.Bits()/8 || g.D.Size < g.M*g.N*g.Out.Bits()/8 {
		return 0, fmt.Errorf("buffers of %d, %d and %d bytes do not hold a GEMM of %dx%dx%d", g.A.Size, g.B.Size, g.D.Size, g.M, g.N, g.K)
	}
	a, errA := l.gpu.Address(g.A)
	b, errB := l.gpu.Address(g.B)
	d, errD := l.gpu.Address(g.D)
	workspace, errWorkspace := l.gpu.Address(l.workspace)
	if err := errors.Join(errA, errB, errD, errWorkspace); err != nil {
		return 0, err
	}
	c := &call{m: int32(g.M), n: int32(g.N), k: int32(g.K), in: in, out: out, alpha: g.Alpha, a: a, b: b, d: d, workspace: workspace}
	if g.In.Bits() == 8 {
		return l.timeLt(ctx, c, runs)
	}
	return l.time(ctx, runs, func(stream uintptr) error {
		// Choosing a stream forgets the workspace, and without ours cuBLAS would allocate one inside the graph.
		return cmp.Or(
			l.check("cublasSetStream", l.blas.CublasSetStream(l.handle, stream)),
			l.check("cublasSetWorkspace", l.blas.CublasSetWorkspace(l.handle, c.workspace, workspaceBytes)),
			l.check("cublasGemmEx", l.blas.CublasGemmEx(l.handle, api.CUBLAS_OP_T, api.CUBLAS_OP_N, c.n, c.m, c.k,
				&c.alpha, c.b, c.in, c.k, c.a, c.in, c.k, &c.beta, c.d, c.out, c.n, api.CUBLAS_COMPUTE_32F, api.CUBLAS_GEMM_DEFAULT)))
	})
}

func (l *Library) time(ctx context.Context, runs int, product func(stream uintptr) error) (time.Duration, error) {
	// The first run of a shape loads its kernel, which a capture may forbid.
	warm := l.gpu.NewStream()
	if err := errors.Join(l.gpu.Enqueue(warm, product), warm.Sync(ctx), warm.Close()); err != nil {
		return 0, err
	}
	return device.TimeGraph(ctx, l.gpu, runs, func(s device.Stream, _ int) {
		_ = l.gpu.Enqueue(s, product) // The stream is the GPU's own.
	})
}

// plan is what cuBLASLt wants described before a product.
type plan struct {
	desc, a, b, d, preference uintptr
	best                      api.CublasLtMatmulHeuristicResult_t
}

// timeLt leaves fast accumulation off, since our FP8 recipes also keep their sums accurate.
func (l *Library) timeLt(ctx context.Context, c *call, runs int) (elapsed time.Duration, err error) {
	var p plan
	defer func() { err = errors.Join(err, l.do(func() error { return l.destroy(&p) })) }()
	if err := l.do(func() error { return l.describe(&p, c) }); err != nil {
		return 0, err
	}
	return l.time(ctx, runs, func(stream uintptr) error {
		return l.check("cublasLtMatmul", l.lt.CublasLtMatmul(l.ltHandle, p.desc, &c.alpha, c.b, p.b, c.a, p.a,
			&c.beta, c.d, p.d, c.d, p.d, &p.best.Algo, c.workspace, workspaceBytes, stream))
	})
}

func (l *Library) describe(p *plan, c *call) error {
	layout := func(handle *uintptr, dataType, rows, columns int32) error {
		return l.check("cublasLtMatrixLayoutCreate", l.lt.CublasLtMatrixLayoutCreate(handle, dataType, uint64(rows), uint64(columns), int64(rows)))
	}
	if err := errors.Join(
		l.check("cublasLtMatmulDescCreate", l.lt.CublasLtMatmulDescCreate(&p.desc, api.CUBLAS_COMPUTE_32F, api.CUDA_R_32F)),
		l.check("cublasLtMatmulPreferenceCreate", l.lt.CublasLtMatmulPreferenceCreate(&p.preference)),
		layout(&p.b, c.in, c.k, c.n), layout(&p.a, c.in, c.k, c.m), layout(&p.d, c.out, c.n, c.m),
	); err != nil {
		return err
	}
	transpose, limit, found := int32(api.CUBLAS_OP_T), uint64(workspaceBytes), int32(0)
	if err := errors.Join(
		l.check("cublasLtMatmulDescSetAttribute", l.lt.CublasLtMatmulDescSetAttribute(
			p.desc, api.CUBLASLT_MATMUL_DESC_TRANSA, unsafe.Pointer(&transpose), unsafe.Sizeof(transpose))),
		l.check("cublasLtMatmulPreferenceSetAttribute", l.lt.CublasLtMatmulPreferenceSetAttribute(
			p.preference, api.CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, unsafe.Pointer(&limit), unsafe.Sizeof(limit))),
	); err != nil {
		return err
	}
	status := l.lt.CublasLtMatmulAlgoGetHeuristic(l.ltHandle, p.desc, p.b, p.a, p.d, p.d, p.preference, 1, &p.best, &found)
	if status != 0 || found == 0 {
		return errors.Join(fmt.Errorf("%w: cuBLASLt has no kernel for these types and sizes", device.ErrUnsupported),
			l.check("cublasLtMatmulAlgoGetHeuristic", status))
	}
	return nil
}

func (l *Library) destroy(p *plan) (err error) {
	release := func(destroy func(uintptr) api.Status, handles ...uintptr) {
		for _, handle := range handles {
			if handle != 0 {
				err = errors.Join(err, l.check("destroying a cuBLASLt descriptor", destroy(handle)))
			}
		}
	}
	release(l.lt.CublasLtMatmulDescDestroy, p.desc)
	release(l.lt.CublasLtMatmulPreferenceDestroy, p.preference)
	release(l.lt.CublasLtMatrixLayoutDestroy, p.a, p.b, p.d)
	return err
}
