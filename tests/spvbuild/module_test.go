package spvbuild_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/examples/overlay/jointmatrix"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
)

type fn = *spvbuild.Function

func entryPoint(env spvbuild.Environment) fn {
	if env == spvbuild.OpenCL {
		return spvbuild.New(env).Kernel("main")
	}
	return spvbuild.New(env).Compute("main", 8, 1, 1)
}

func all[T spirv.Instruction](m *spirv.Module) (list []T) {
	for _, in := range spirv.All[T](m) {
		list = append(list, in)
	}
	return list
}

func TestInference(t *testing.T) {
	first := func(f fn, typ spirv.ID) spirv.ID { return f.Element(f.StorageBuffer(0, 0, typ), f.U32(0)) }
	matrixOf := func(encoding spirv.FPEncoding) func(fn) {
		return func(f fn) {
			f.CooperativeMatrix(f.EncodedFloat(encoding), 16, 16, spirv.CooperativeMatrixUseMatrixAKHR)
		}
	}
	atomicAdd := func(f fn) {
		spirv.OpAtomicIAdd{Type: f.Uint(64), Pointer: first(f, f.Uint(64)), Memory: f.U32(uint32(spirv.ScopeDevice)), Semantics: f.U32(0), Value: f.U64(1)}.Emit(f)
	}
	terminate := func(f fn) {
		fragment := f.EntryPoint(spirv.ExecutionModelFragment, "fragment")
		fragment.Mode(spirv.ExecutionModeOriginUpperLeft.With())
		spirv.OpDemoteToHelperInvocation{}.Emit(fragment)
		spirv.OpTerminateInvocation{}.Emit(fragment)
	}
	const matrices = "SPV_KHR_cooperative_matrix"
	for _, c := range []struct {
		env   spvbuild.Environment
		want  string
		build func(f fn)
	}{
		{spvbuild.Vulkan1_4, "1.0 Shader", func(fn) {}},
		{spvbuild.Vulkan1_1, "1.3 Shader", func(f fn) { first(f, f.Uint(32)) }},
		{spvbuild.Vulkan1_3, "1.2 Shader", func(f fn) {
			second := f.EntryPoint(spirv.ExecutionModelGLCompute, "second")
			second.Mode(spirv.ExecutionModeLocalSizeIdWith(f.SpecConstant(0, f.U32(8)), f.U32(1), f.U32(1)))
			second.Return()
		}},
		{spvbuild.Vulkan1_1, "1.3 Shader StorageBuffer8BitAccess SPV_KHR_8bit_storage", func(f fn) { f.Convert(f.Uint(32), f.Load(first(f, f.Uint(8)))) }},
		{spvbuild.Vulkan1_2, "1.5 Shader StorageBuffer8BitAccess", func(f fn) { f.Convert(f.Uint(32), f.Load(first(f, f.Uint(8)))) }},
		{spvbuild.Vulkan1_2, "1.3 Float16 Shader StorageBuffer16BitAccess", func(f fn) {
			f.Neg(f.F32(1)) // The builder must not then take the next for plain.
			f.Neg(f.Load(first(f, f.Float(16))))
		}},
		{spvbuild.Vulkan1_2, "1.3 Shader StoragePushConstant16", func(f fn) { f.Load(f.Member(f.PushConstants(f.Int(16)), 0)) }},
		{spvbuild.Vulkan1_1, "1.0 Int16 Shader", func(f fn) { f.Workgroup(f.Array(f.Int(16), 4)) }},
		{spvbuild.Vulkan1_1, "1.3 Int64 Int64Atomics Shader", atomicAdd},
		{spvbuild.Vulkan1_1, "1.3 AtomicFloat64AddEXT Float64 Shader SPV_EXT_shader_atomic_float_add", func(f fn) {
			f64 := f.Float(64)
			spirv.OpAtomicFAddEXT{Type: f64, Pointer: first(f, f64), Memory: f.U32(1), Semantics: f.U32(0), Value: f.Constant(f64, 1)}.Emit(f)
		}},
		{spvbuild.Vulkan1_1, "1.3 BFloat16CooperativeMatrixKHR BFloat16TypeKHR CooperativeMatrixKHR Shader VulkanMemoryModel SPV_KHR_bfloat16 " +
			matrices + " SPV_KHR_vulkan_memory_model", matrixOf(spirv.FPEncodingBFloat16KHR)},
		{spvbuild.Vulkan1_3, "1.5 CooperativeMatrixKHR Float8CooperativeMatrixEXT Float8EXT Shader VulkanMemoryModel SPV_EXT_float8 " + matrices,
			matrixOf(spirv.FPEncodingFloat8E5M2EXT)},
		{spvbuild.Vulkan1_2, "1.5 Int64 Int64Atomics Shader VulkanMemoryModel VulkanMemoryModelDeviceScope", func(f fn) {
			atomicAdd(f)
			spirv.OpMemoryBarrier{Memory: f.U32(uint32(spirv.ScopeQueueFamily)), Semantics: f.U32(0x48)}.Emit(f)
		}},
		{spvbuild.Vulkan1_2, "1.0 DemoteToHelperInvocation Shader SPV_EXT_demote_to_helper_invocation SPV_KHR_terminate_invocation", terminate},
		{spvbuild.Vulkan1_3, "1.6 DemoteToHelperInvocation Shader", terminate},
		{spvbuild.Vulkan1_2, "1.5 PhysicalStorageBufferAddresses Shader", func(f fn) {
			pointer := f.Load(f.Member(f.PushConstants(f.Pointer(spirv.StorageClassPhysicalStorageBuffer, f.Float(32))), 0))
			f.Store(pointer, f.Neg(f.Load(pointer)))
		}},
		{spvbuild.Vulkan1_3, "1.6 DotProduct DotProductInput4x8BitPacked Shader", func(f fn) {
			packed := spirv.Some(spirv.PackedVectorFormatPackedVectorFormat4x8Bit)
			spirv.OpUDot{Type: f.Uint(32), Vector1: f.U32(1), Vector2: f.U32(2), PackedVectorFormat: packed}.Emit(f)
		}},
		{spvbuild.Vulkan1_1, "1.0 ImageQuery Shader", queryLevels},
		{spvbuild.Vulkan1_3, "1.0 LongVectorEXT Shader SPV_EXT_long_vector", func(f fn) { f.Vector(f.Float(32), 8) }},
		{spvbuild.Vulkan1_3, "1.0 LongVectorEXT Shader SPV_EXT_long_vector", func(f fn) { spirv.OpTypeVector{ComponentType: f.Float(32), ComponentCount: 5}.Emit(f) }},
		{spvbuild.Vulkan1_3, "1.0 Int8 LongVectorEXT Shader SPV_EXT_long_vector", func(f fn) {
			spirv.OpCapability{Capability: spirv.CapabilityLongVectorEXT}.Emit(f)
			f.Global(spirv.StorageClassPrivate, spirv.OpTypeVectorIdEXT{ComponentType: f.Uint(8), ComponentCount: f.U32(20)}.Emit(f))
		}},
		{spvbuild.Vulkan1_3, "1.5 CooperativeMatrixKHR CooperativeMatrixLayoutsARM Shader VulkanMemoryModel SPV_ARM_cooperative_matrix_layouts " + matrices, func(f fn) {
			spirv.OpCooperativeMatrixLoadKHR{
				Type: f.CooperativeMatrix(f.Float(32), 8, 8, spirv.CooperativeMatrixUseMatrixAKHR), Pointer: first(f, f.Float(32)),
				MemoryLayout: f.U32(uint32(spirv.CooperativeMatrixLayoutRowBlockedInterleavedARM)), Stride: f.U32(1),
			}.Emit(f)
		}},
		{spvbuild.Vulkan1_1, "1.0 ImageReadWriteLodAMD Shader SPV_AMD_shader_image_load_store_lod", func(f fn) {
			image := spirv.OpTypeImage{SampledType: f.Float(32), Dim: spirv.Dim2D, Sampled: 2, ImageFormat: spirv.ImageFormatRgba8}.Emit(f)
			spirv.OpImageRead{
				Type: f.Vector(f.Float(32), 4), Image: spirv.OpUndef{Type: image}.Emit(f), Coordinate: f.Null(f.Vector(f.Int(32), 2)),
				ImageOperands: spirv.ImageOperandsArgs{Lod: f.I32(1)},
			}.Emit(f)
		}},
		{spvbuild.Vulkan1_1, "1.0 ImageGatherBiasLodAMD Shader SPV_AMD_texture_gather_bias_lod", func(f fn) {
			image := spirv.OpTypeImage{SampledType: f.Float(32), Dim: spirv.Dim2D, Sampled: 1}.Emit(f)
			spirv.OpImageGather{
				Type: f.Vector(f.Float(32), 4), SampledImage: spirv.OpUndef{Type: spirv.OpTypeSampledImage{ImageType: image}.Emit(f)}.Emit(f),
				Coordinate: f.Null(f.Vector(f.Float(32), 2)), Component: f.U32(0), ImageOperands: spirv.ImageOperandsArgs{Lod: f.F32(1)},
			}.Emit(f)
		}},
		{spvbuild.Vulkan1_1, "1.0 Int16 Shader SPV_AMD_gpu_shader_int16", func(f fn) { glsl.FrexpStruct{Type: f.Struct(f.Float(32), f.Int(16)), X: f.F32(3)}.Emit(f) }},
		{spvbuild.OpenCL, "1.0 Addresses Kernel Vector16", func(f fn) { f.Vector(f.Float(32), 8) }},
		{spvbuild.OpenCL, "1.0 Addresses Float16Buffer Kernel", func(f fn) { f.Pointer(spirv.StorageClassCrossWorkgroup, f.Float(16)) }},
		{spvbuild.OpenCL, "1.0 Addresses Int64 Kernel Linkage", func(f fn) { f.Call(f.Import("later", f.Uint(64))) }},
	} {
		t.Run(fmt.Sprint(c.env, " ", c.want), func(t *testing.T) {
			f := entryPoint(c.env)
			c.build(f)
			f.Return()
			if got := summarize(t, finish(t, f.Builder, c.env)).String(); got != c.want {
				t.Errorf("got %s", got)
			}
		})
	}
}

// queryLevels needs Kernel or ImageQuery.
func queryLevels(f fn) {
	image := spirv.OpTypeImage{SampledType: f.Float(32), Dim: spirv.Dim2D, Sampled: 1}.Emit(f)
	spirv.OpImageQueryLevels{Type: f.Int(32), Image: spirv.OpUndef{Type: image}.Emit(f)}.Emit(f)
}

// The builder refuses a capability only if spirv-val refuses it, or it implies one that spirv-val does.
func TestCapabilitiesOfEachEnvironment(t *testing.T) {
	// Two demand instructions of their own. OpenCL has the others by extensions that spirv-val does not know.
	apart := []spirv.Capability{spirv.CapabilityBindlessTextureNV, spirv.CapabilityGraphARM, spirv.CapabilityInt64Atomics, spirv.CapabilityImageMipmap, spirv.CapabilityNamedBarrier}
	for _, env := range []spvbuild.Environment{spvbuild.Vulkan1_1, spvbuild.Vulkan1_2, spvbuild.Vulkan1_4, spvbuild.OpenCL} {
		everything, refused := entryPoint(env), 0
		if env == spvbuild.OpenCL {
			spirv.OpCapability{Capability: spirv.CapabilityImageBasic}.Emit(everything)
		}
		everything.Return()
		for _, row := range spirv.Core().Kind("Capability").Enumerants {
			declaration, f := spirv.OpCapability{Capability: spirv.Capability(row.Value)}, entryPoint(env)
			f.Return()
			declaration.Emit(f)
			if _, err := f.Finish(); err == nil {
				if !slices.Contains(apart, declaration.Capability) {
					declaration.Emit(everything)
				}
				continue
			}
			if refused++; len(row.Needs.Extensions) > 0 || len(row.Needs.Capabilities) > 0 {
				continue
			}
			bare := entryPoint(env)
			bare.Return()
			m := decode(t, must(t, bare))
			m.Instructions = slices.Insert(m.Instructions, 0, spirv.Instruction(&declaration))
			module, err := m.Bytes()
			testfiles.Must(t, err)
			if _, err := validate(t, module, env); err == nil {
				t.Errorf("%v: the builder refuses %s, and spirv-val does not", env, row.Name)
			}
		}
		if report, err := validate(t, must(t, everything), env); err != nil || refused == 0 {
			t.Errorf("%v, with %d capabilities refused: %s", env, refused, report)
		}
	}
}

func must(t *testing.T, f fn) []byte {
	t.Helper()
	module, err := f.Finish()
	testfiles.Must(t, err)
	return module
}

func TestSectionsInAnyOrder(t *testing.T) {
	b := spvbuild.New(spvbuild.Vulkan1_2)
	main, helper := b.Function(b.Void()), b.Function(b.Uint(32))
	main.If(main.Truth(true), func() {
		counter := main.Name(main.Variable(main.Call(helper.ID())), "counter")
		helper.ReturnValue(helper.Load(helper.Global(spirv.StorageClassPrivate, helper.Uint(32))))
		main.Store(counter, main.U32(2))
	})
	main.Mode(spirv.ExecutionModeLocalSizeWith(1, 1, 1))
	spirv.OpEntryPoint{ExecutionModel: spirv.ExecutionModelGLCompute, EntryPoint: main.ID(), Name: "main"}.Emit(main)
	spirv.OpSource{SourceLanguage: spirv.SourceLanguageUnknown}.Emit(main)
	spirv.OpCapability{Capability: spirv.CapabilityInt64}.Emit(main)
	main.Return()
	if module := finish(t, b, spvbuild.Vulkan1_2); !bytes.Equal(module, must(t, main)) {
		t.Error("a second Finish gives another module")
	}
}

func TestInterfaces(t *testing.T) {
	for _, needs1_4 := range []bool{false, true} {
		b := spvbuild.New(spvbuild.Vulkan1_2)
		used, other := b.StorageBuffer(0, 0, b.Uint(32)), b.StorageBuffer(0, 1, b.Uint(32))
		first, second, shared := b.Compute("first", 1, 1, 1), b.Compute("second", 1, 1, 1), b.Function(b.Void())
		first.Call(shared.ID())
		second.Length(other)
		second.Length(used)
		shared.Store(shared.Element(used, b.U32(0)), shared.Builtin(spirv.BuiltInLocalInvocationIndex))
		second.Length(used)
		if x := b.Null(b.Array(b.Uint(32), 2)); needs1_4 {
			second.Select(b.Truth(true), x, x)
		}
		for _, f := range []fn{first, second, shared} {
			f.Return()
		}
		m := decode(t, finish(t, b, spvbuild.Vulkan1_2))
		variables := all[*spirv.OpVariable](m)
		builtin := variables[len(variables)-1].Result
		want := [][]spirv.ID{{builtin}, {}}
		if needs1_4 {
			want = [][]spirv.ID{{used, builtin}, {other, used}}
		}
		for i, entry := range all[*spirv.OpEntryPoint](m) {
			if !slices.Equal(entry.Interface, want[i]) {
				t.Errorf("SPIR-V %v: %s lists %v, want %v", m.Version, entry.Name, entry.Interface, want[i])
			}
		}
	}
}

func TestSharing(t *testing.T) {
	b := spvbuild.New(spvbuild.Universal)
	f32 := b.Float(32)
	array := func() spirv.ID { return spirv.OpTypeArray{ElementType: f32, Length: b.U32(4)}.Emit(b) }
	negativeZero := spirv.OpConstant{Type: f32, Value: spirv.Uint32(1 << 31)}.Emit(b)
	for name, pair := range map[string][2]spirv.ID{
		"floats": {f32, spirv.OpTypeFloat{Width: 32}.Emit(b)}, "arrays": {array(), b.Array(f32, 4)},
		"constants": {b.F32(1.5), b.Constant(f32, 1.5)}, "composites": {b.Constant(b.Vector(f32, 2), 3), b.Constant(b.Vector(f32, 2), 3)},
	} {
		if pair[0] != pair[1] {
			t.Errorf("equal %s are not shared", name)
		}
	}
	tight := b.Decorate(array(), spirv.DecorationArrayStrideWith(4))
	loose := b.Decorate(array(), spirv.DecorationArrayStrideWith(16))
	for name, pair := range map[string][2]spirv.ID{
		"arrays with two strides": {tight, loose}, "a decorated and a plain array": {loose, array()},
		"structs": {b.Struct(f32), b.Struct(f32)}, "0 and -0": {b.F32(0), negativeZero}, "1 of two types": {b.U32(1), b.I32(1)},
		"specialisation constants": {b.SpecConstant(0, b.U32(1)), b.SpecConstant(1, b.U32(1))},
	} {
		if pair[0] == pair[1] {
			t.Errorf("%s are shared", name)
		}
	}
	ids := map[uint32]spirv.ID{}
	for i := range uint32(6000) {
		n := 100 + i%3000
		if id := b.Array(f32, n); i < 3000 {
			ids[n] = id
		} else if id != ids[n] {
			t.Fatalf("the array of %d is %%%d, and was %%%d", n, id, ids[n])
		}
	}
	if arrays := all[*spirv.OpTypeArray](decode(t, finish(t, b, spvbuild.Universal))); len(arrays) != 3003 {
		t.Errorf("the module has %d arrays, want 3003", len(arrays))
	}
}

func TestLiteralsFollowTheirTypes(t *testing.T) {
	b := spvbuild.New(spvbuild.Universal)
	b.Constant(b.Int(16), -2)
	b.Constant(b.Uint(16), 65534)
	spirv.OpConstant{Type: b.Int(8), Value: spirv.Uint32(0xfe)}.Emit(b)
	b.Constant(b.Float(16), 1.5)
	b.Constant(b.EncodedFloat(spirv.FPEncodingBFloat16KHR), 1.5)
	b.Constant(b.EncodedFloat(spirv.FPEncodingFloat8E4M3EXT), 1.5)
	b.Constant(b.Float(16), 1.0009)
	f := b.Function(b.Void())
	seven := b.Constant(b.Int(64), 7)
	f.Switch(f.Add(seven, seven), spvbuild.Case{Values: []int64{1<<32 + 2, -1}})
	f.Return()
	m := decode(t, finish(t, b, spvbuild.Universal))
	var got []uint64
	for _, in := range all[*spirv.OpConstant](m) {
		got = append(got, in.Value.Bits)
	}
	for _, c := range all[*spirv.OpSwitch](m)[0].Cases {
		got = append(got, c.Literal)
	}
	if want := []uint64{0xfffffffe, 0xfffe, 0xfffffffe, 0x3e00, 0x3fc0, 0x3c, 0x3c01, 7, 1<<32 + 2, 1<<64 - 1}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestRepeatsAreEmittedOnce(t *testing.T) {
	f := entryPoint(spvbuild.Vulkan1_2)
	flag := f.SpecConstant(3, f.Truth(true))
	for range 2 {
		f.Decorate(flag, spirv.DecorationSpecIdWith(3))
		f.Mode(spirv.ExecutionModeDenormPreserveWith(32))
		f.Mode(spirv.ExecutionModeDenormPreserveWith(64))
	}
	f.Return()
	m := decode(t, finish(t, f.Builder, spvbuild.Vulkan1_2))
	if modes, decorations := len(all[*spirv.OpExecutionMode](m)), len(all[*spirv.OpDecorate](m)); modes != 3 || decorations != 1 {
		t.Errorf("%d execution modes and %d decorations, want 3 and 1", modes, decorations)
	}
}

func TestNonSemanticInstructionsOutsideFunctions(t *testing.T) {
	f := entryPoint(spvbuild.Vulkan1_1)
	f.Return()
	b := f.Builder
	note := func(about spirv.ID) spirv.ID {
		return spirv.OpExtInst{Type: b.Void(), Set: b.Stream().Import("NonSemantic.Example"), Instruction: 77, Operands: []uint32{uint32(about)}}.Emit(b)
	}
	note(note(f.ID()))
	note(spirv.OpString{String: "note"}.Emit(b))
	var got []spirv.Opcode
	for _, in := range decode(t, finish(t, b, spvbuild.Vulkan1_1)).Instructions {
		if op := in.Opcode(); op == spirv.OpcodeExtInst || op == spirv.OpcodeFunction {
			got = append(got, op)
		}
	}
	if diff := cmp.Diff([]spirv.Opcode{spirv.OpcodeExtInst, spirv.OpcodeFunction, spirv.OpcodeExtInst, spirv.OpcodeExtInst}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWorkgroupMemoryStaysCoherent(t *testing.T) {
	f := entryPoint(spvbuild.Vulkan1_3)
	shared, private := f.Workgroup(f.Uint(32)), f.Variable(f.U32(1))
	f.Store(shared, f.Load(private))
	f.Barrier()
	f.Load(shared)
	f.CooperativeMatrix(f.Float(32), 8, 8, spirv.CooperativeMatrixUseMatrixAKHR)
	f.Return()
	m := decode(t, finish(t, f.Builder, spvbuild.Vulkan1_3))
	for _, in := range all[*spirv.OpLoad](m) {
		if coherent := in.MemoryAccess.MakePointerVisible != 0; coherent != (in.Pointer == shared) {
			t.Errorf("%+v", in)
		}
	}
	for _, in := range all[*spirv.OpStore](m) {
		if coherent := in.MemoryAccess.MakePointerAvailable != 0; coherent != (in.Pointer == shared) {
			t.Errorf("%+v", in)
		}
	}
}

// spirv-val does not know the overlay, so the grammar with the overlay is the judge.
func TestOverlayInstructions(t *testing.T) {
	b := spvbuild.New(spvbuild.OpenCL)
	f := b.Kernel("main", b.Pointer(spirv.StorageClassCrossWorkgroup, b.Float(32)))
	eight, rowMajor, subgroup := b.U32(8), b.U32(0), b.U32(uint32(spirv.ScopeSubgroup))
	declaration := jointmatrix.OpTypeJointMatrixINTEL{ComponentType: b.Float(32), Rows: eight, Columns: eight, Layout: rowMajor, Scope: subgroup}
	typ := declaration.Emit(f)
	x := jointmatrix.OpJointMatrixLoadINTEL{Type: typ, Pointer: f.Param(0), Stride: eight, Layout: rowMajor, Scope: subgroup}.Emit(f)
	if declaration.Emit(b) != typ || f.TypeOf(x) != typ {
		t.Error("the overlay's type is not shared, or its value has no type")
	}
	f.Store(f.Param(0), f.F32(1))
	f.Return()
	module := must(t, f)
	grammar, err := spirv.Core().Extend(&jointmatrix.Overlay)
	testfiles.Must(t, err)
	if faults := spirv.Check(module, grammar); faults != nil {
		t.Error(faults)
	}
	if got := summarize(t, module); !slices.Contains(got.capabilities, jointmatrix.CapabilityJointMatrixINTEL) || len(got.extensions) != 1 {
		t.Errorf("the module declares %v", got)
	}
}

// glslang is the judge of offsets and strides.
func TestLayoutsMatchGLSL(t *testing.T) {
	const source = `#version 450
struct Inner { vec2 a; float b; };
struct Record { float a; vec3 b; float c; double d; float e[3]; Inner f[2]; mat3x2 g; vec3 h[2]; uint i; };
layout(binding = 0, %s Block { Record record%s; };
void main() {}`
	for head, tail := range map[string]string{"std430) buffer": "[]", "std140) uniform": ""} {
		f := entryPoint(spvbuild.Vulkan1_1)
		f32 := f.Float(32)
		vec2, vec3 := f.Vector(f32, 2), f.Vector(f32, 3)
		record := f.Struct(f32, vec3, f32, f.Float(64), f.Array(f32, 3), f.Array(f.Struct(vec2, f32), 2),
			spirv.OpTypeMatrix{ColumnType: vec2, ColumnCount: 3}.Emit(f), f.Array(vec3, 2), f.Uint(32))
		if tail == "" {
			f.UniformBuffer(0, 0, record)
		} else {
			f.StorageBuffer(0, 0, record)
		}
		f.Return()

		out := testtool.WriteTemp(t, "out.spv", nil)
		shader := testtool.WriteTemp(t, "in.comp", fmt.Appendf(nil, source, head, tail))
		if report, err := testtool.Run(t, "glslang", "--target-env", "vulkan1.1", "-o", out, shader); err != nil {
			t.Fatal(report)
		}
		want := layoutOf(decode(t, readFile(t, out)))
		if diff := cmp.Diff(want, layoutOf(decode(t, finish(t, f.Builder, spvbuild.Vulkan1_1)))); diff != "" || len(want) < 15 {
			t.Errorf("%s, of %d decorations: %s", head, len(want), diff)
		}
	}
}

func layoutOf(m *spirv.Module) (list []string) {
	for _, in := range all[*spirv.OpMemberDecorate](m) {
		list = append(list, fmt.Sprint(in.Member, in.Decoration.Value, in.Decoration.Params))
	}
	for _, in := range all[*spirv.OpDecorate](m) {
		if in.Decoration.Value == spirv.DecorationArrayStride {
			list = append(list, fmt.Sprint(in.Decoration.Value, in.Decoration.Params))
		}
	}
	slices.Sort(list)
	return list
}
