// Package cublas runs NVIDIA's own GEMMs from cuBLASLt, as the peers of our recipes.
package cublas

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/cublas/api"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// workspaceBytes is what NVIDIA recommends for Hopper and later.
const workspaceBytes = 32 << 20

// A Library is cuBLASLt on one GPU. It has one workspace, so its products must not run at the same time. Close it before the GPU.
type Library struct {
	gpu       *cuda.Device
	lt        *api.API
	handle    uintptr
	workspace device.Buffer
}

// Open loads the library of CUDA 13 or 12, or that at the path in GPUISA_CUBLASLT_LIBRARY.
// Without it the error wraps device.ErrUnavailable.
func Open(gpu *cuda.Device) (_ *Library, err error) {
	l := &Library{gpu: gpu}
	if l.lt, err = bind(); err != nil {
		return nil, fmt.Errorf("%w: %w", device.ErrUnavailable, err)
	}
	if l.workspace, err = gpu.Alloc(workspaceBytes); err != nil {
		return nil, err
	}
	if err := l.do(func() error { return l.check("cublasLtCreate", l.lt.CublasLtCreate(&l.handle)) }); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func bind() (_ *api.API, err error) {
	for _, version := range []string{"13", "12"} {
		var library ffi.Library
		names := ffi.Names{Variable: "GPUISA_CUBLASLT_LIBRARY", Linux: "libcublasLt.so." + version, Windows: "cublasLt64_" + version + ".dll"}
		if library, err = ffi.Open("", names); err == nil {
			return ffi.Bind[api.API](library)
		}
	}
	return nil, err
}

// String returns a text such as "cuBLASLt 13.2.1".
func (l *Library) String() string {
	v := l.lt.CublasLtGetVersion()
	return fmt.Sprintf("cuBLASLt %d.%d.%d", v/10000, v/100%100, v%100)
}

// Close releases the library's handle and workspace.
func (l *Library) Close() error {
	return errors.Join(l.workspace.Free(), l.do(func() error { return l.release(l.lt.CublasLtDestroy, &l.handle) }))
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
	return fmt.Errorf("%s: %s", what, l.lt.CublasLtGetStatusString(status))
}

func (l *Library) release(destroy func(uintptr) api.Status, handles ...*uintptr) (err error) {
	for _, handle := range handles {
		if *handle != 0 {
			err, *handle = errors.Join(err, l.check("destroying an object of cuBLASLt's", destroy(*handle))), 0
		}
	}
	return err
}

// A GEMM is D = A·Bᵀ, where A is M×K, B is N×K and D is M×N, all dense and row-major.
//
// cuBLASLt is column-major, so it sees Dᵀ = B·Aᵀ: our B is its first operand, transposed.
type GEMM struct {
	M, N, K int
	// In is a float of 8 or 16 bits, and Out one of 16 or 32.
	In, Out dtype.Type
}

var dataTypes = map[dtype.Type]int32{
	dtype.F32: api.CUDA_R_32F, dtype.F16: api.CUDA_R_16F, dtype.BF16: api.CUDA_R_16BF,
	dtype.E4M3: api.CUDA_R_8F_E4M3, dtype.E5M2: api.CUDA_R_8F_E5M2,
}

// A Plan is the kernel that cuBLASLt ranks first for a GEMM. Close it before the library.
type Plan struct {
	library                   *Library
	gemm                      GEMM
	desc, a, b, d, preference uintptr
	best                      api.CublasLtMatmulHeuristicResult_t
}

// Plan chooses a kernel that sums in f32. FP8's fast accumulation stays off, since our recipes also keep their sums accurate.
// If there is none, the error wraps device.ErrUnsupported.
func (l *Library) Plan(g GEMM) (*Plan, error) {
	in, okIn := dataTypes[g.In]
	out, okOut := dataTypes[g.Out]
	if !okIn || !okOut || min(g.M, g.N, g.K) < 1 {
		return nil, g.unsupported()
	}
	p := &Plan{library: l, gemm: g}
	if err := l.do(func() error { return p.describe(in, out) }); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (g GEMM) unsupported() error {
	return fmt.Errorf("%w: cuBLASLt has no kernel for %dx%dx%d from %v to %v", device.ErrUnsupported, g.M, g.N, g.K, g.In, g.Out)
}

func (p *Plan) describe(in, out int32) error {
	l, g := p.library, p.gemm
	layout := func(handle *uintptr, dataType int32, rows, columns int) error {
		return l.check("cublasLtMatrixLayoutCreate", l.lt.CublasLtMatrixLayoutCreate(handle, dataType, uint64(rows), uint64(columns), int64(rows)))
	}
	if err := errors.Join(
		l.check("cublasLtMatmulDescCreate", l.lt.CublasLtMatmulDescCreate(&p.desc, api.CUBLAS_COMPUTE_32F, api.CUDA_R_32F)),
		l.check("cublasLtMatmulPreferenceCreate", l.lt.CublasLtMatmulPreferenceCreate(&p.preference)),
		layout(&p.b, in, g.K, g.N), layout(&p.a, in, g.K, g.M), layout(&p.d, out, g.N, g.M),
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
	status := l.lt.CublasLtMatmulAlgoGetHeuristic(l.handle, p.desc, p.b, p.a, p.d, p.d, p.preference, 1, &p.best, &found)
	if status != 0 || found == 0 || p.best.State != 0 {
		return errors.Join(g.unsupported(), l.check("cublasLtMatmulAlgoGetHeuristic", status))
	}
	return nil
}

// Enqueue queues a product of buffers that are aligned as Alloc gives them.
// The first one loads the kernel, which a capture may forbid, so give it a plain stream.
func (p *Plan) Enqueue(s device.Stream, a, b, d device.Buffer) error {
	l, g := p.library, p.gemm
	if a.Size < g.M*g.In.Bytes(g.K) || b.Size < g.N*g.In.Bytes(g.K) || d.Size < g.M*g.Out.Bytes(g.N) {
		return fmt.Errorf("buffers of %d, %d and %d bytes do not hold a GEMM of %dx%dx%d", a.Size, b.Size, d.Size, g.M, g.N, g.K)
	}
	atA, errA := l.gpu.Address(a)
	atB, errB := l.gpu.Address(b)
	atD, errD := l.gpu.Address(d)
	workspace, errWorkspace := l.gpu.Address(l.workspace)
	if err := errors.Join(errA, errB, errD, errWorkspace); err != nil {
		return err
	}
	return l.gpu.Enqueue(s, func(stream uintptr) error {
		alpha, beta := float32(1), float32(0)
		return l.check("cublasLtMatmul", l.lt.CublasLtMatmul(l.handle, p.desc, &alpha, atB, p.b, atA, p.a,
			&beta, atD, p.d, atD, p.d, &p.best.Algo, workspace, workspaceBytes, stream))
	})
}

// Close releases the plan's descriptors.
func (p *Plan) Close() error {
	l := p.library
	return l.do(func() error {
		return errors.Join(l.release(l.lt.CublasLtMatmulDescDestroy, &p.desc), l.release(l.lt.CublasLtMatmulPreferenceDestroy, &p.preference),
			l.release(l.lt.CublasLtMatrixLayoutDestroy, &p.a, &p.b, &p.d))
	})
}
