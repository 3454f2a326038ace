package opencl

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/internal/shader"
)

// atomics is what a device has of the optional atomics.
type atomics struct {
	// floats holds the flags of cl_ext_float_atomics for each width.
	floats                   map[int]int
	baseInt64, extendedInt64 bool
}

func queryAtomics(q querier) atomics {
	extensions := strings.Fields(q.text(cl.CL_DEVICE_EXTENSIONS))
	return atomics{
		floats: map[int]int{
			16: q.number(cl.CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT),
			32: q.number(cl.CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT),
			64: q.number(cl.CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT),
		},
		baseInt64:     slices.Contains(extensions, "cl_khr_int64_base_atomics"),
		extendedInt64: slices.Contains(extensions, "cl_khr_int64_extended_atomics"),
	}
}

// floatAtomicFlags has the flag for global memory, and then the one for local memory.
var floatAtomicFlags = map[shader.AtomicOperation][2]int{
	shader.Move:   {cl.CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT, cl.CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT},
	shader.Add:    {cl.CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT, cl.CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT},
	shader.MinMax: {cl.CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT, cl.CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT},
}

func (s atomics) has(a shader.Atomic) bool {
	// Moving an f32 or an f64 is moving the integer of its width.
	if a.Number == shader.Float && (a.Operation != shader.Move || a.Bits == 16) {
		flag := floatAtomicFlags[a.Operation][0]
		if a.Shared {
			flag = floatAtomicFlags[a.Operation][1]
		}
		return s.floats[a.Bits]&flag != 0
	}
	if a.Bits != 64 {
		return true
	}
	if a.Operation == shader.Move || a.Operation == shader.Add {
		return s.baseInt64
	}
	return s.extendedInt64
}
