package opencl_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/internal/cl"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

// answers holds what a driver says to some queries.
type answers map[uint32][]byte

func (a answers) give(api *cl.API) {
	query := api.ClGetDeviceInfo
	api.ClGetDeviceInfo = func(id uintptr, what uint32, room uintptr, value []byte, size *uintptr) cl.Result {
		answer, ok := a[what]
		if !ok {
			return query(id, what, room, value, size)
		}
		if copy(value, answer); size != nil {
			*size = uintptr(len(answer))
		}
		return 0
	}
}

// altered opens pocl as another driver, and has Go's runtime judge every pointer that it is given.
func altered(t *testing.T, options opencl.Options, changes ...func(*cl.API)) *opencl.Device {
	t.Helper()
	drivers.UsePocl(t)
	d, err := opencl.OpenAltered(options, func(api *cl.API) {
		for _, change := range changes {
			change(api)
		}
		ffitest.CheckPins(t, api)
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

// A source is a kernel with the parameters %to and %other, which point to global memory, and %scratch, to local memory.
type source struct{ version, capabilities, modes, number, body string }

func (s source) assemble(t *testing.T) device.Kernel {
	t.Helper()
	return judge.Compile(t, "k.spvasm", `OpCapability Addresses
OpCapability Kernel
`+s.capabilities+`
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "k"
`+s.modes+`
%void = OpTypeVoid
%u32 = OpTypeInt 32 0
%number = `+s.number+`
%global = OpTypePointer CrossWorkgroup %number
%local = OpTypePointer Workgroup %number
%signature = OpTypeFunction %void %global %global %local %local
%one = OpConstant %number 1
%relaxed = OpConstant %u32 0
%group = OpConstant %u32 2
%main = OpFunction %void None %signature
%to = OpFunctionParameter %global
%other = OpFunctionParameter %global
%scratch = OpFunctionParameter %local
%more = OpFunctionParameter %local
%entry = OpLabel
`+s.body+`
OpReturn
OpFunctionEnd`, "spirv-as", "--target-env", "spv"+s.version)
}

func store(version string) source {
	return source{version: version, number: "OpTypeFloat 32", body: "OpStore %to %one"}
}

// Intel's 22.43 lists only the newest version that it takes.
func TestEarlierVersionsNeedNotBeListed(t *testing.T) {
	d := altered(t, opencl.Options{}, answers{cl.CL_DEVICE_IL_VERSION: []byte("SPIR-V_1.2 \x00")}.give)
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		if _, err := d.Load(store(version).assemble(t)); err != nil {
			t.Error(err)
		}
	}
	judge.WantRefusal(t, d, store("1.3").assemble(t), "takes up to 1.2")
}

func TestADeviceBefore21IsPassedOver(t *testing.T) {
	drivers.UsePocl(t)
	_, err := opencl.OpenAltered(opencl.Options{}, answers{cl.CL_DEVICE_VERSION: []byte("OpenCL 1.2 with cl_khr_il_program\x00")}.give)
	if !errors.Is(err, device.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

func dpas(t *testing.T, lanes int) device.Kernel {
	s := store("1.2")
	s.capabilities = "OpCapability SubgroupDispatch\nOpCapability SubgroupMatrixMultiplyAccumulateINTEL\n" + `OpExtension "SPV_INTEL_subgroup_matrix_multiply_accumulate"`
	if lanes != 0 {
		s.modes = fmt.Sprint("OpExecutionMode %main SubgroupSize ", lanes)
	}
	return s.assemble(t)
}

func TestDPASNeedsTheSmallestSubgroup(t *testing.T) {
	for _, sizes := range [][]uint64{{8, 16, 32}, {16, 32}} {
		d := altered(t, opencl.Options{}, answers{
			cl.CL_DEVICE_EXTENSIONS:            []byte("cl_intel_subgroups cl_intel_subgroup_matrix_multiply_accumulate\x00"),
			cl.CL_DEVICE_SUB_GROUP_SIZES_INTEL: device.Bytes(sizes),
		}.give)
		for _, lanes := range append(sizes[1:], 0) {
			judge.WantRefusal(t, d, dpas(t, int(lanes)), fmt.Sprint("the smallest size of ", d.Info(), ", which is ", sizes[0]))
		}
		if _, err := d.Load(dpas(t, int(sizes[0]))); errors.Is(err, device.ErrUnsupported) {
			t.Error(err)
		}
	}
}

func TestTheSoftwareDPASIsPinned(t *testing.T) {
	if _, err := altered(t, opencl.Options{SoftwareDPAS: true}).Load(dpas(t, 8)); err != nil {
		t.Error(err)
	}
}

func TestAtomicsAreForEachOperationAndKindOfMemory(t *testing.T) {
	d := altered(t, opencl.Options{}, answers{
		cl.CL_DEVICE_EXTENSIONS:                        []byte("cl_ext_float_atomics cl_khr_int64_base_atomics\x00"),
		cl.CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: device.Bytes([]uint64{cl.CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT}),
	}.give)
	float := func(pointer string) device.Kernel {
		return source{"1.2", "OpCapability AtomicFloat32AddEXT\n" + `OpExtension "SPV_EXT_shader_atomic_float_add"`, "", "OpTypeFloat 32",
			"%old = OpAtomicFAddEXT %number " + pointer + " %group %relaxed %one"}.assemble(t)
	}
	long := func(operation string) device.Kernel {
		return source{"1.2", "OpCapability Int64\nOpCapability Int64Atomics", "", "OpTypeInt 64 0", "%old = " + operation + " %number %to %group %relaxed %one"}.assemble(t)
	}
	judge.WantRefusal(t, d, float("%scratch"), "f32 atomic add in workgroup memory")
	judge.WantRefusal(t, d, long("OpAtomicUMax"), "i64 atomic min or max in a buffer")
	for _, k := range []device.Kernel{float("%to"), long("OpAtomicIAdd")} {
		if _, err := d.Load(k); err != nil {
			t.Error(err)
		}
	}
}

func TestEachExtentOfABlockHasItsLimit(t *testing.T) {
	k := store("1.2").assemble(t)
	k.Block = device.Dim3{Z: 65}
	judge.WantRefusal(t, altered(t, opencl.Options{}, answers{cl.CL_DEVICE_MAX_WORK_ITEM_SIZES: device.Bytes([]uint64{1024, 1024, 64})}.give), k, "1024x1024x64")
}

func TestMemoryKeepsToTheDevicesSize(t *testing.T) {
	d := altered(t, opencl.Options{}, answers{cl.CL_DEVICE_GLOBAL_MEM_SIZE: device.Bytes([]uint64{1 << 20})}.give)
	first, err := d.Alloc(3 << 18)
	if err != nil {
		t.Fatal(err)
	}
	_, err = d.Alloc(1 << 19)
	judge.WantError(t, err, "out of memory: 262144 of the device's 1048576 bytes are left")
	if err := first.Free(); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Alloc(1 << 20); err != nil {
		t.Error(err)
	}
}

func TestSlicesAndLocalMemory(t *testing.T) {
	var regions [][]uintptr
	d := altered(t, opencl.Options{}, func(api *cl.API) {
		create := api.ClCreateSubBuffer
		api.ClCreateSubBuffer = func(buffer uintptr, flags uint64, kind uint32, region []uintptr, result *cl.Result) uintptr {
			regions = append(regions, region)
			return create(buffer, flags, kind, region, result)
		}
	})
	k, one, four := store("1.2").assemble(t), device.Dim3{X: 1}, device.U32(4)
	whole := devicetest.Upload(t, d, make([]float32, 128))
	for _, offset := range []int{0, 256, 512} {
		devicetest.Run(t, d, k, one, whole.Slice(offset, 0), device.Null, four, four)
	}
	if got := devicetest.Download[float32](t, whole); slices.Contains(got, 1) {
		t.Errorf("a store to an empty slice reached its allocation: %v", got)
	}
	// To use two sub-buffers that overlap is undefined. The first of all is the whole allocation.
	devicetest.Run(t, d, k, one, whole.Slice(0, 4), whole.Slice(256, 4), four, four)
	devicetest.Run(t, d, k, one, whole.Slice(256, 8), whole.Slice(256, 8), four, four)
	if got := fmt.Sprint(regions); got != "[[0 512] [0 4] [256 4] [256 8]]" {
		t.Errorf("the sub-buffers are %v", got)
	}
	most := device.U32(uint32(d.Info().SharedBytes))
	judge.WantError(t, device.Run(t.Context(), d, k, one, whole, whole, most, most), "bytes of local memory")
}

func TestVectorsAndStructsMustHaveTheirSize(t *testing.T) {
	d := altered(t, opencl.Options{})
	program, err := d.Load(judge.Assemble(t, `OpCapability Addresses
OpCapability Kernel
OpCapability Int8
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %main "sum"
OpDecorate %pointer FuncParamAttr ByVal
%void = OpTypeVoid
%u8 = OpTypeInt 8 0
%u32 = OpTypeInt 32 0
%three = OpTypeVector %u32 3
%struct = OpTypeStruct %u8 %u32 %u8
%byValue = OpTypePointer Function %struct
%global = OpTypePointer CrossWorkgroup %u32
%signature = OpTypeFunction %void %global %three %byValue
%main = OpFunction %void None %signature
%out = OpFunctionParameter %global
%vector = OpFunctionParameter %three
%pointer = OpFunctionParameter %byValue
%entry = OpLabel
%members = OpLoad %struct %pointer
%byte = OpCompositeExtract %u8 %members 2
%a = OpUConvert %u32 %byte
%b = OpCompositeExtract %u32 %vector 2
%sum = OpIAdd %u32 %a %b
OpStore %out %sum
OpReturn
OpFunctionEnd`))
	if err != nil {
		t.Fatal(err)
	}
	out := devicetest.Output[uint32](t, d, 1)
	run := func(vector, members device.Arg) error {
		return program.Launch(t.Context(), device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{out, vector, members}})
	}
	three := device.Value[uint32](1, 2, 30)
	for _, err := range []error{run(three, device.Scalar{8: 4}), run(device.Value[uint32](1, 2, 30, 0), device.Value[uint32](0, 0, 4))} {
		if got := devicetest.Download[uint32](t, out)[0]; err != nil || got != 34 {
			t.Errorf("got %d, %v", got, err)
		}
	}
	judge.WantError(t, run(three, device.Scalar{7: 0}), "argument 3 of sum: it has 8 bytes, and must have 12")
	judge.WantError(t, run(three, device.Scalar{15: 0}), "it has 16 bytes, and must have 12")
	judge.WantError(t, run(device.Value[uint64](1, 2), three), "argument 2 has numbers of 8 bytes")
}
