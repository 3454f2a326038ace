package shader

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const seed = `#version 460
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x_id = 1) in;
layout(binding = 0) buffer D { int d[]; } parts[2];
struct Pair { float x, y[2]; };
layout(push_constant) uniform Push { ivec2 v; Pair pair[2]; layout(row_major) mat2 m; } p;
shared int scratch[64];
void main() {
	coopMatStore(coopMatMulAdd(
		coopmat<int, gl_ScopeSubgroup, 8, 8, gl_MatrixUseA>(p.v.x),
		coopmat<int, gl_ScopeSubgroup, 8, 8, gl_MatrixUseB>(scratch[0]),
		coopmat<int, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(1)), parts[0].d, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
}`

// FuzzRead checks that no module makes the reader panic, or hand a driver a layout beyond its limits.
func FuzzRead(f *testing.F) {
	for _, env := range []string{"vulkan1.1", "vulkan1.3"} {
		out := filepath.Join(f.TempDir(), "seed.spv")
		if report, err := testtool.Run(f, "glslang", "--target-env", env, "-o", out, testtool.WriteTemp(f, "seed.comp", []byte(seed))); err != nil {
			f.Fatal(report, err)
		}
		code, err := os.ReadFile(out)
		if err == nil {
			_, err = Read(device.Kernel{Code: code}, spirv.ExecutionModelGLCompute)
		}
		if err != nil {
			f.Fatal(err)
		}
		f.Add(code, uint8(8))
	}
	const pushBytes = 128
	on := device.Info{
		Format: device.SPIRV, BlockThreads: 64, SharedBytes: 256,
		MatrixShapes: []device.MatrixShape{{M: 8, N: 8, K: 8, A: dtype.I32, B: dtype.I32, C: dtype.I32, Result: dtype.I32}},
	}
	f.Fuzz(func(t *testing.T, code []byte, threads uint8) {
		m, err := Read(device.Kernel{Code: code}, spirv.ExecutionModelGLCompute)
		if err != nil {
			return
		}
		if block, _, err := m.Block(device.Dim3{X: int(threads)}); err == nil && m.Fits(block, on) == nil && block.Count() > on.BlockThreads {
			t.Errorf("a block of %v fits", block)
		}
		slots, _ := m.PushConstants(pushBytes)
		for _, slot := range slots {
			if slot.Offset < 0 || slot.Size < 1 || slot.Offset+slot.Size > pushBytes {
				t.Errorf("a push constant is at %+v", slot)
			}
		}
		bindings, _ := m.Bindings()
		for _, b := range bindings {
			if b.Count == 0 || b.Binding > maxBinding {
				t.Errorf("a binding is %+v", b)
			}
		}
		_, _ = m.Parameters()
		_, _ = m.Imports(), m.RequireShapes(on, nil)
	})
}
