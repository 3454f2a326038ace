package vulkan_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/device/vulkan"
	"github.com/gpuisa/gpuisa/internal/ffi"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/internal/testtool/judge"
)

// altered opens lavapipe as another driver, and has Go's runtime judge every pointer that it is given.
func altered(t *testing.T, changes ...func(*vk.API)) *vulkan.Device {
	t.Helper()
	drivers.UseLavapipe(t)
	return openAltered(t, vulkan.Options{}, changes...)
}

func openAltered(t *testing.T, options vulkan.Options, changes ...func(*vk.API)) *vulkan.Device {
	t.Helper()
	d, err := vulkan.OpenAltered(options, func(api *vk.LoaderAPI) { ffitest.CheckPins(t, api) }, func(api *vk.API) {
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

// find returns the struct of a type in a chain, or nil.
func find[T any](chain unsafe.Pointer, sType int32) *T {
	type header struct {
		sType int32
		next  unsafe.Pointer
	}
	for chain != nil && (*header)(chain).sType != sType {
		chain = (*header)(chain).next
	}
	return (*T)(chain)
}

func without(features ...string) func(*vk.API) {
	return func(api *vk.API) {
		query := api.VkGetPhysicalDeviceFeatures2
		api.VkGetPhysicalDeviceFeatures2 = func(physical uintptr, chain unsafe.Pointer) {
			query(physical, chain)
			for _, set := range vk.FeatureSets {
				for _, f := range set.Features {
					if s := find[[16]byte](chain, set.SType); s != nil && slices.Contains(features, f.Name) {
						(*vk.Features)(unsafe.Pointer(s)).Has[f.Index] = 0
					}
				}
			}
		}
	}
}

func withProperties[T any](sType int32, change func(*T)) func(*vk.API) {
	return func(api *vk.API) {
		query := api.VkGetPhysicalDeviceProperties2
		api.VkGetPhysicalDeviceProperties2 = func(physical uintptr, all *vk.VkPhysicalDeviceProperties2) {
			query(physical, all)
			change(find[T](unsafe.Pointer(all), sType))
		}
	}
}

func withLimits(change func(*vk.VkPhysicalDeviceLimits)) func(*vk.API) {
	return withProperties(vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, func(p *vk.VkPhysicalDeviceProperties2) { change(&p.Properties.Limits) })
}

// withExtension adds one that lavapipe lacks to what is offered. It notes what is enabled, and takes that one out again.
func withExtension(extension string, enabled *[]string) func(*vk.API) {
	return func(api *vk.API) {
		list, create := api.VkEnumerateDeviceExtensionProperties, api.VkCreateDevice
		api.VkEnumerateDeviceExtensionProperties = func(physical, layer uintptr, count *uint32, extensions []vk.VkExtensionProperties) vk.Result {
			result := list(physical, layer, count, extensions)
			if *count++; extensions != nil {
				copy(extensions[*count-1].ExtensionName[:], extension)
			}
			return result
		}
		api.VkCreateDevice = func(physical uintptr, info *vk.VkDeviceCreateInfo, allocator uintptr, device *uintptr) vk.Result {
			info.EnabledExtensionCount = uint32(len(slices.DeleteFunc(unsafe.Slice(info.PpEnabledExtensionNames, info.EnabledExtensionCount), func(name *byte) bool {
				*enabled = append(*enabled, ffi.GoStringAt(name))
				return ffi.GoStringAt(name) == extension
			})))
			return create(physical, info, allocator, device)
		}
	}
}

func TestTheLayersAreHeard(t *testing.T) {
	d := altered(t, func(api *vk.API) {
		create := api.VkCreateBuffer
		api.VkCreateBuffer = func(device uintptr, info *vk.VkBufferCreateInfo, allocator uintptr, buffer *uintptr) vk.Result {
			info.SType++
			return create(device, info, allocator, buffer)
		}
	})
	_, _ = d.Alloc(1)
	if said := drivers.LayerMessages(t); !strings.Contains(said, "VUID-VkBufferCreateInfo-sType-sType") {
		t.Errorf("the layers said %q", said)
	}
}

func TestPortabilityDriver(t *testing.T) {
	drivers.UseLavapipe(t)
	manifest := strings.Replace(judge.ReadFile(t, os.Getenv("VK_DRIVER_FILES")), `"api_version"`, `"is_portability_driver": true, "api_version"`, 1)
	t.Setenv("VK_DRIVER_FILES", testtool.WriteTemp(t, "portable.json", []byte(manifest)))
	var enabled []string
	d := openAltered(t, vulkan.Options{}, withExtension("VK_KHR_portability_subset", &enabled))
	if !slices.Contains(enabled, "VK_KHR_portability_subset") {
		t.Errorf("enabled only %v", enabled)
	}
	judge.Copies(t, d)
}

func atomic(t *testing.T, typ, call string, shared bool) device.Kernel {
	declaration := "layout(binding = 0) buffer B { " + typ + " v; };"
	if shared {
		declaration = "shared " + typ + " v;"
	}
	return judge.GLSL(t, "vulkan1.3", `
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_float2 : require
`+declaration+" void main() { "+call+"(v, "+typ+"(1)); }")
}

func TestAtomicsAreForEachWidthAndKindOfMemory(t *testing.T) {
	d := altered(t, without("shaderSharedFloat32AtomicAdd", "shaderBufferFloat32AtomicMinMax", "shaderSharedInt64Atomics", "shaderSharedFloat32Atomics"))
	for _, c := range []struct {
		typ, call string
		shared    bool
		lacks     string
	}{
		{"float", "atomicAdd", true, "f32 atomic add in workgroup memory needs shaderSharedFloat32AtomicAdd"},
		{"float", "atomicMax", false, "shaderBufferFloat32AtomicMinMax"},
		{"float", "atomicExchange", true, "shaderSharedFloat32Atomics"},
		{"uint64_t", "atomicOr", true, "shaderSharedInt64Atomics"},
	} {
		judge.WantRefusal(t, d, atomic(t, c.typ, c.call, c.shared), c.lacks)
		if _, err := d.Load(atomic(t, c.typ, c.call, !c.shared)); err != nil {
			t.Error(err)
		}
	}
}

func withModes(t *testing.T, modes ...string) device.Kernel {
	var capabilities, lines string
	for _, mode := range modes {
		capabilities += "OpCapability " + strings.Fields(mode)[0] + "\n"
		lines += "OpExecutionMode %main " + mode + "\n"
	}
	return judge.Compile(t, "k.spvasm", capabilities+`OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
`+lines+`%void = OpTypeVoid
%signature = OpTypeFunction %void
%main = OpFunction %void None %signature
%entry = OpLabel
OpReturn
OpFunctionEnd`, "spirv-as", "--target-env", "spv1.4")
}

func TestFloatControlsAreForEachWidth(t *testing.T) {
	d := altered(t, withProperties(vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES, func(p *vk.VkPhysicalDeviceFloatControlsProperties) {
		p.ShaderSignedZeroInfNanPreserveFloat64, p.ShaderRoundingModeRTEFloat16 = 0, 0
		p.ShaderDenormPreserveFloat16, p.ShaderDenormPreserveFloat32 = 1, 0
		p.ShaderRoundingModeRTZFloat16, p.RoundingModeIndependence = 1, vk.VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY
	}))
	judge.WantRefusal(t, d, withModes(t, "SignedZeroInfNanPreserve 32", "SignedZeroInfNanPreserve 64"), "shaderSignedZeroInfNanPreserveFloat64")
	judge.WantRefusal(t, d, withModes(t, "RoundingModeRTE 16"), "shaderRoundingModeRTEFloat16")
	judge.WantRefusal(t, d, withModes(t, "DenormPreserve 32"), "shaderDenormPreserveFloat32")
	judge.WantRefusal(t, d, withModes(t, "RoundingModeRTE 64", "RoundingModeRTZ 16"), "RoundingModeRTE for f64 and RoundingModeRTZ for f16")
	if _, err := d.Load(withModes(t, "SignedZeroInfNanPreserve 32", "RoundingModeRTE 32", "RoundingModeRTE 64")); err != nil {
		t.Error(err)
	}
}

func TestAShaderThatUsesSubgroupsGetsTheSizeOfInfo(t *testing.T) {
	required := 0
	d := altered(t, func(api *vk.API) {
		create := api.VkCreateComputePipelines
		api.VkCreateComputePipelines = func(device, cache uintptr, count uint32, info *vk.VkComputePipelineCreateInfo, allocator uintptr, pipeline *uintptr) vk.Result {
			if info.Stage.PNext != nil {
				required = int((*vk.VkPipelineShaderStageRequiredSubgroupSizeCreateInfo)(info.Stage.PNext).RequiredSubgroupSize)
			}
			return create(device, cache, count, info, allocator, pipeline)
		}
	})
	k := judge.GLSL(t, "vulkan1.3", `#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x_id = 0) in; layout(binding = 0) buffer B { uint v; }; layout(push_constant) uniform P { uint n; };
void main() { v = gl_SubgroupSize + n; }`)
	k.Block = device.Dim3{X: 16}
	devicetest.Run(t, d, k, device.Dim3{X: 1}, devicetest.Output[uint32](t, d, 1), device.U32(1))
	if required != d.Info().SubgroupSize {
		t.Errorf("the pipeline requires subgroups of %d", required)
	}
}

func TestWorkgroupMemoryFollowsTheBlock(t *testing.T) {
	k := judge.GLSL(t, "vulkan1.3", "layout(local_size_x_id = 0) in; shared float s[gl_WorkGroupSize.x * 1024]; void main() { s[0] = 1; }")
	k.Block = device.Dim3{X: 256}
	judge.WantRefusal(t, altered(t), k, "1048576 bytes of workgroup memory")
}

func TestMemoryKeepsToTheDevicesLimits(t *testing.T) {
	const heap = 8 << 20
	held := 0
	d := altered(t, withLimits(func(l *vk.VkPhysicalDeviceLimits) { l.MaxMemoryAllocationCount = 4 }), func(api *vk.API) {
		query, allocate, free := api.VkGetPhysicalDeviceMemoryProperties, api.VkAllocateMemory, api.VkFreeMemory
		api.VkGetPhysicalDeviceMemoryProperties = func(physical uintptr, p *vk.VkPhysicalDeviceMemoryProperties) {
			query(physical, p)
			p.MemoryHeaps[0].Size = heap
		}
		api.VkAllocateMemory = func(device uintptr, info *vk.VkMemoryAllocateInfo, allocator uintptr, memory *uintptr) vk.Result {
			held++
			return allocate(device, info, allocator, memory)
		}
		api.VkFreeMemory = func(device, memory, allocator uintptr) { held--; free(device, memory, allocator) }
	})
	alloc := func(count, size int) (buffers []device.Buffer) {
		t.Helper()
		for range count {
			b, err := d.Alloc(size)
			if err != nil {
				t.Fatal(err)
			}
			buffers = append(buffers, b)
		}
		return buffers
	}
	free := func(buffers []device.Buffer) {
		for _, b := range buffers {
			if err := b.Free(); err != nil {
				t.Fatal(err)
			}
		}
	}
	small := alloc(1000, 100)
	if free(small); held != 1 {
		t.Errorf("1,000 small buffers leave %d blocks", held)
	}
	// The second fits only once the unused block is given back.
	large := alloc(2, heap/2)
	_, err := d.Alloc(1)
	judge.WantError(t, err, "out of memory: 0 of the device's 8388608 bytes are left")
	free(large)
	alloc(4, heap/8)
	_, err = d.Alloc(heap / 8)
	judge.WantError(t, err, "out of memory: the device allows 4 blocks")
	if err := d.Close(); err != nil || held != 0 {
		t.Errorf("%d blocks outlive the device: %v", held, err)
	}
}

// reacher stores a buffer's length and the sum of its first 16 elements, and then writes 7 to each of those.
func reacher(t *testing.T, bits int, measures bool) device.Kernel {
	length := "0"
	if measures {
		length = "v.length()"
	}
	return judge.GLSL(t, "vulkan1.3", fmt.Sprintf(`
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer B { uint%d_t v[]; };
layout(binding = 1) buffer Out { uint count, sum; } o;
void main() {
	o.count = %s;
	o.sum = 0;
	for (int i = 0; i < 16; i++) { o.sum += uint(v[i]) & 0xff; v[i] = uint%[1]d_t(7); }
}`, bits, length))
}

func TestAShaderStaysWithinItsSlice(t *testing.T) {
	d := altered(t)
	for _, bits := range []int{8, 16, 32, 64} {
		program, err := d.Load(reacher(t, bits, true))
		if err != nil {
			t.Fatal(err)
		}
		out := devicetest.Output[uint32](t, d, 2)
		check := func(b device.Buffer) {
			t.Helper()
			if err := program.Launch(t.Context(), device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{b, out}}); err != nil {
				t.Fatal(err)
			}
			if got, count := devicetest.Download[uint32](t, out), uint32(8*b.Size/bits); got[0] != count || got[1] != count {
				t.Errorf("%d bytes of u%d at offset %d: the length is %d and the sum %d, want %d", b.Size, bits, b.Offset, got[0], got[1], count)
			}
		}
		check(device.Null)
		for _, size := range []int{0, 1, 5, 6, 8, 15} {
			check(devicetest.Upload(t, d, bytes.Repeat([]byte{1}, size)))
			for _, offset := range []int{0, 256} {
				want := bytes.Repeat([]byte{1}, 512)
				whole := devicetest.Upload(t, d, want)
				check(whole.Slice(offset, size))
				for i := range 8 * size / bits {
					copy(want[offset+i*bits/8:][:bits/8], device.Value[uint64](7))
				}
				if got := devicetest.Download[byte](t, whole); !bytes.Equal(got, want) {
					t.Errorf("%d bytes of u%d at offset %d became %v", size, bits, offset, got[offset:][:32])
				}
			}
		}
	}
}

func TestWhatCannotBeBoundedIsRefused(t *testing.T) {
	run := func(d device.Device, bits int, measures bool, b device.Buffer) ([]uint32, error) {
		out := devicetest.Output[uint32](t, d, 2)
		err := device.Run(t.Context(), d, reacher(t, bits, measures), device.Dim3{X: 1}, b, out)
		return devicetest.Download[uint32](t, out), err
	}
	d := altered(t)
	// A shader may take a whole allocation of bytes as words.
	if got, err := run(d, 32, false, devicetest.Upload(t, d, []byte{1, 0, 0, 0, 2})); err != nil || got[1] != 3 {
		t.Errorf("the sum is %d: %v", got[1], err)
	}
	_, err := run(d, 32, false, devicetest.Output[byte](t, d, 8).Slice(0, 5))
	judge.WantError(t, err, "the slice has 5 bytes, and so ends within one of the shader's 4-byte numbers; give it 8")

	d = altered(t, without("nullDescriptor"),
		withProperties(vk.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT, func(p *vk.VkPhysicalDeviceRobustness2PropertiesEXT) {
			p.RobustStorageBufferAccessSizeAlignment = 4
		}))
	six := devicetest.Output[byte](t, d, 6)
	_, err = run(d, 16, true, six)
	judge.WantError(t, err, "bounds and measures buffers in units of 4; give it 8")
	_, err = run(d, 8, false, six.Slice(0, 5))
	judge.WantError(t, err, "in units of 4")
	_, err = run(d, 32, true, device.Null)
	judge.WantError(t, err, "the device has no empty bindings")
	for _, b := range []device.Buffer{six, six.Slice(0, 4), six.Slice(0, 0), device.Null} {
		if _, err := run(d, 16, false, b); err != nil {
			t.Error(err)
		}
	}
}

func TestAMatrixStaysWithinItsSlice(t *testing.T) {
	d := altered(t)
	whole := devicetest.Upload(t, d, make([]float32, 64))
	devicetest.Run(t, d, judge.GLSL(t, "vulkan1.3", `#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 8) in;
layout(binding = 0) buffer D { float d[]; };
void main() { coopMatStore(coopmat<float, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator>(1), d, 0, 8, gl_CooperativeMatrixLayoutRowMajor); }`),
		device.Dim3{X: 1}, whole.Slice(0, 16*4))
	if got := devicetest.Download[float32](t, whole); slices.Contains(got[:16], 0) || slices.Contains(got[16:], 1) {
		t.Errorf("got %v", got)
	}
}
