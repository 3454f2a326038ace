package spvbuild_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

type fn = *spvbuild.Function

// ended returns a value that was computed in a branch that has ended.
func ended(f fn, x spirv.ID) spirv.ID {
	f.If(f.Truth(true), func() { x = f.Neg(x) })
	return x
}

// indexedBuffer returns a buffer that Element has seen before.
func indexedBuffer(f fn) spirv.ID {
	buffer := f.StorageBuffer(0, 0, f.Uint(32))
	f.Element(buffer, f.U32(0))
	return buffer
}

// Each mistake is on one line, which the error must name.
var mistakes = []struct {
	want string
	make func(f fn)
}{
	{"OpIAdd: Operand2 is unset", func(f fn) { spirv.OpIAdd{Type: f.Uint(32), Operand1: f.U32(1)}.Emit(f) }},
	{"OpIAdd: Operand1 is unset", func(f fn) { spirv.OpIAdd{Type: f.Uint(32), Operand2: f.Add(f.U32(1), f.U32(1))}.Emit(f) }},
	{"OpNot: %999 is not defined", func(f fn) { spirv.OpNot{Type: f.Uint(32), Operand: 999}.Emit(f) }},
	{"OpNot: its Type is a value of type u32", func(f fn) { spirv.OpNot{Type: f.Not(f.U32(1)), Operand: f.U32(1)}.Emit(f) }},
	{"is defined already", func(f fn) { spirv.OpNot{Type: f.Uint(32), Result: f.U32(1), Operand: f.U32(1)}.Emit(f) }},
	{"the largest that a module may have", func(f fn) { spirv.OpUndef{Type: f.Uint(32), Result: 1 << 31}.Emit(f) }},
	{"reserved here, but it is never defined", func(f fn) { spirv.OpBranch{TargetLabel: f.NewID()}.Emit(f); spirv.OpLabel{}.Emit(f) }},
	{"before it is defined", func(f fn) { x, u := f.NewID(), f.Uint(32); spirv.OpNot{Type: u, Operand: x}.Emit(f); undef(f, x) }},
	{"follows a block that has no terminator", func(f fn) { spirv.OpLabel{}.Emit(f) }},
	{"begins here has no terminator", func(f fn) { f.Function(f.Void()) }},
	{"begins here has no terminator", func(f fn) { f.Compute("second", 1, 1, 1) }},
	{"OpNot is outside any block", func(f fn) { f.Not(f.U32(1)); f.Return(); f.Not(f.U32(1)) }},
	{"OpReturn belongs in a function", func(f fn) { spirv.OpReturn{}.Emit(f.Builder) }},
	{"Sqrt belongs in a function", func(f fn) { glsl.Sqrt{Type: f.Float(32), X: f.F32(1)}.Emit(f.Builder) }},
	{"a branch or a loop that has ended", func(f fn) { x := f.U32(1); f.If(f.Truth(true), func() { x = f.Not(x) }); f.Not(x) }},
	{"a branch or a loop that has ended", func(f fn) { x := f.Max(f.F32(1), f.F32(2)); f.Max(x, ended(f, x)) }},
	{"that has ended", func(f fn) { x := indexedBuffer(f); f.Element(x, ended(f, f.U32(0))) }},
	{"a branch or a loop that has ended", func(f fn) { f.Store(f.Variable(f.U32(1)), ended(f, f.U32(1))) }},
	{"a branch or a loop that has ended", func(f fn) { f.If(f.Less(ended(f, f.U32(1)), f.U32(2)), nil) }},
	{"a branch or a loop that has ended", func(f fn) { f.For(f.U32(0), f.U32(9), ended(f, f.U32(1)), nil) }},
	{"a branch or a loop that has ended", func(f fn) { f.For(ended(f, f.U32(1)), f.U32(9), f.U32(1), nil) }},
	{"OpControlBarrier is outside any block", func(f fn) { f.Barrier(); f.Return(); f.Barrier() }},
	{"OpSelectionMerge is outside any block", func(f fn) { f.Return(); f.If(f.Truth(true), nil) }},
	{"belongs to another function", func(f fn) { f.Function(f.Void()).Not(f.Not(f.U32(1))) }},
	{"only constants can be used outside", func(f fn) { spirv.OpTypeArray{ElementType: f.Bool(), Length: f.Not(f.U32(1))}.Emit(f) }},
	{"given a value of type u32 and a value of type f32", func(f fn) { f.Add(f.U32(1), f.F32(1)) }},
	{"And does not work on a value of type f32", func(f fn) { f.And(f.F32(1), f.F32(1)) }},
	{"Convert it to f16 or f32 first", func(f fn) { f.Neg(f.Constant(f.EncodedFloat(spirv.FPEncodingBFloat16KHR), 1)) }},
	{"must be a bool", func(f fn) { f.If(f.U32(1), nil) }},
	{"Break is outside any Loop", func(f fn) { f.Break() }},
	{"the value 3 is given twice", func(f fn) { f.Switch(f.U32(1), spvbuild.Case{Values: []int64{3, 3}}) }},
	{"-1 does not fit the type u32", func(f fn) { f.Switch(f.U32(1), spvbuild.Case{Values: []int64{-1}}) }},
	{"128 does not fit the type i8, which holds -128 to 127", func(f fn) { f.Constant(f.Int(8), 128) }},
	{"-1 does not fit the type u64, which holds 0 to 18446744073709551615", func(f fn) { f.Constant(f.Uint(64), -1) }},
	{"-1 does not fit the type u64", func(f fn) { f.Switch(f.U64(1), spvbuild.Case{Values: []int64{-1}}) }},
	{"100000 is not a value of the type f16, whose largest is 65504", func(f fn) { f.Constant(f.Float(16), 1e5) }},
	{"1e+39 is not a value of the type f32", func(f fn) { f.Constant(f.Vector(f.Float(32), 2), 1e39) }},
	{"500 is not a value of the type e4m3", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingFloat8E4M3EXT), 500) }},
	{"+Inf is not a value of the type", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingFloat8E4M3EXT), math.Inf(1)) }},
	{"7 is not a value of the type e2m1, whose largest is 6", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingFloat4E2M1EXT), 7) }},
	{"NaN is not a value of the type e3m2", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingFloat6E3M2EXT), math.NaN()) }},
	{"0 is not a value of the type ue8m0", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingFloat8UnsignedE8M0EXT), 0) }},
	{"-2 is not a value of the type ue8m0", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingFloat8UnsignedE8M0EXT), -2) }},
	{"2 is not a value of the type mxint8", func(f fn) { f.Constant(f.EncodedFloat(spirv.FPEncodingMXInt8EXT), 2) }},
	{"Convert it to f16 or f32 first", func(f fn) { f.Neg(f.Null(f.EncodedFloat(spirv.FPEncodingFloat4E2M1EXT))) }},
	{"converts from the type MXInt8EXT, but not to it", func(f fn) { f.Convert(f.EncodedFloat(spirv.FPEncodingMXInt8EXT), f.F32(1)) }},
	{"Workgroup cannot hold [2]Float4E2M1EXT", func(f fn) { f.Workgroup(f.Array(f.EncodedFloat(spirv.FPEncodingFloat4E2M1EXT), 2)) }},
	{"Div: the divisor is the integer 0", func(f fn) { f.Div(f.U32(1), f.U32(0)) }},
	{"Rem: the divisor is the integer 0", func(f fn) { f.Rem(f.I32(1), f.Null(f.Int(32))) }},
	{"Shl: the count is negative", func(f fn) { f.Shl(f.U32(1), f.I32(-1)) }},
	{"the step is 0", func(f fn) { f.For(f.U32(0), f.U32(8), f.U32(0), nil) }},
	{"may be meant as a negative one", func(f fn) { f.For(f.U32(7), f.U32(0), f.U32(math.MaxUint32), nil) }},
	{"all must be integers of one type", func(f fn) { f.For(f.U32(7), f.I32(-1), f.I32(-1), nil) }},
	{"[]u32 has no part at the index -1", func(f fn) { f.Element(f.StorageBuffer(0, 0, f.Uint(32)), f.I32(-1)) }},
	{"[]u8 has no part at the index 2147483648", func(f fn) { f.Element(f.StorageBuffer(0, 0, f.Uint(8)), f.U32(1<<31)) }},
	{"no part at the index 4294967296", func(f fn) { f.Element(f.Workgroup(f.Array(f.Float(32), 4)), f.U64(1<<32)) }},
	{"a pointer keeps its storage class", func(f fn) { f.Bitcast(f.TypeOf(f.Workgroup(f.Uint(32))), f.Variable(f.U32(1))) }},
	{"a Variable that is made before", func(f fn) { x := f.U32(1); f.If(f.Truth(false), func() { x = f.Variable(x) }); f.Load(x) }},
	{"end every path with ReturnValue", func(f fn) { g := f.Function(f.Bool()); g.If(f.Truth(true), func() { g.ReturnValue(f.Truth(true)) }) }},
	{"OpReturn gives no value, but the function's result is u32", func(f fn) { spirv.OpReturn{}.Emit(f.Function(f.Uint(32))) }},
	{"OpReturnValue gives a value of type f32", func(f fn) { spirv.OpReturnValue{Value: f.F32(1)}.Emit(f.Function(f.Uint(32))) }},
	{"OpNot: %500 is not defined yet", func(f fn) { f.Stream().Reserve(1000); spirv.OpNot{Type: f.Uint(32), Operand: 500}.Emit(f) }},
	{"Use: the overlay is nil", func(f fn) { f.Stream().Use(nil) }},
	{"Add: it is given a value of type u32 and", func(f fn) { outerHelper(f, func() {}) }},
	{"Break is outside", func(f fn) { outerHelper(f, func() { f.Break() }) }},
	{"begins here has no terminator", func(f fn) { deepHelper(f, 20, beginFunction) }},
	{"reserved here", func(f fn) { deepHelper(f, 20, branchNowhere) }},
	{"1.5 is not a whole number", func(f fn) { f.Constant(f.Int(32), 1.5) }},
	{"more than the 8 bits of its type", func(f fn) { spirv.OpConstant{Type: f.Uint(8), Value: spirv.Uint32(256)}.Emit(f) }},
	{"a literal of 64 bits", func(f fn) { spirv.OpConstant{Type: f.Uint(64), Value: spirv.Uint32(1)}.Emit(f) }},
	{"Load: it is given a value of type u32, and needs a pointer", func(f fn) { f.Load(f.U32(1)) }},
	{"but the pointer points to u32", func(f fn) { f.Store(f.Variable(f.U32(1)), f.F32(1)) }},
	{"PushConstant is read-only", func(f fn) { f.Store(f.Member(f.PushConstants(f.Uint(32)), 0), f.U32(1)) }},
	{"[4]f32 has no part at the index 4", func(f fn) { f.Element(f.Workgroup(f.Array(f.Float(32), 4)), f.U32(4)) }},
	{"vec3<u32> has no part at the index 3", func(f fn) { f.Extract(f.Builtin(spirv.BuiltInWorkgroupId), 3) }},
	{"bool has no fixed layout", func(f fn) { f.StorageBuffer(0, 0, f.Bool()) }},
	{"offsets and strides have 32 bits", func(f fn) { f.PushConstants(f.Array(f.Float(32), math.MaxUint32)) }},
	{"has the ArrayStride 4, and cannot have 16", func(f fn) { f.Decorate(f.Array(f.Float(32), 2), stride(4), stride(16)) }},
	{"the type u32 is declared already", func(f fn) { f.Uint(32); spirv.OpTypeInt{Result: f.NewID(), Width: 32}.Emit(f) }},
	{"argument 0 is a value of type f32", func(f fn) { f.Call(f.Function(f.Void(), f.Uint(32)).ID(), f.F32(1)) }},
	{"can have at most 65535", func(f fn) { spirv.OpName{Target: f.ID(), Name: strings.Repeat("x", 1<<18)}.Emit(f) }},
	{"holds a NUL", func(f fn) { f.Name(f.ID(), "a\x00b") }},
	{"needs the capability Linkage, which vulkan1.1 cannot have", func(f fn) { f.Import("sin", f.Void()) }},
	{"vulkan1.1 cannot have the capability Kernel", func(f fn) { spirv.OpCapability{Capability: spirv.CapabilityKernel}.Emit(f) }},
	{"OpCopyLogical needs SPIR-V 1.4", func(f fn) { spirv.OpCopyLogical{Type: f.Uint(32), Operand: f.U32(1)}.Emit(f) }},
	{"this use of OpSelect needs SPIR-V 1.4", func(f fn) { x := f.Null(f.Struct(f.Bool())); f.Select(f.Truth(true), x, x) }},
}

// A library is a builder that stands on another.
type library struct{ f fn }

func (l library) Helper() { l.f.Helper() }

func outerHelper(f fn, callback func()) {
	library{f}.Helper()
	f.If(f.Truth(true), func() {
		callback()
		for range slices.Values([]int{0}) {
			innerHelper(f)
		}
	})
}

func innerHelper(f fn) {
	f.Stream().Helper()
	f.Add(f.U32(1), f.F32(1))
}

func deepHelper(f fn, depth int, last func(fn)) {
	if f.Helper(); depth == 0 {
		last(f)
		return
	}
	deepHelper(f, depth-1, last)
}

func branchNowhere(f fn) {
	f.Helper()
	spirv.OpBranch{TargetLabel: f.NewID()}.Emit(f)
	spirv.OpLabel{}.Emit(f)
}

func beginFunction(f fn) {
	f.Helper()
	f.Function(f.Void())
}

func stride(bytes uint32) spirv.DecorationArgs { return spirv.DecorationArrayStrideWith(bytes) }
func undef(f fn, result spirv.ID)              { spirv.OpUndef{Type: f.Uint(32), Result: result}.Emit(f) }

func TestErrorsNameTheLine(t *testing.T) {
	for _, m := range mistakes {
		f := spvbuild.New(spvbuild.Vulkan1_1).Compute("main", 1, 1, 1)
		m.make(f)
		f.Return()
		code := reflect.ValueOf(m.make).Pointer()
		file, line := runtime.FuncForPC(code).FileLine(code)
		place := fmt.Sprintf("%s:%d: ", file, line)
		module, err := f.Finish()
		if module != nil || err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(err.Error(), m.want) {
			t.Errorf("got %v\nwant %s...%s", err, place, m.want)
		}
	}
}

func TestErrorsOfWholeModules(t *testing.T) {
	matrix := func(b *spvbuild.Builder) {
		b.Compute("main", 1, 1, 1).Return()
		b.CooperativeMatrix(b.Float(32), 8, 8, spirv.CooperativeMatrixUseMatrixAKHR)
	}
	for _, c := range []struct {
		env  spvbuild.Environment
		want string
		make func(b *spvbuild.Builder)
	}{
		{0, "Environment(0) is not an environment", func(*spvbuild.Builder) {}},
		{spvbuild.Vulkan1_4, "has no entry point", func(*spvbuild.Builder) {}},
		{spvbuild.OpenCL, "no signed types", func(b *spvbuild.Builder) { b.Int(32) }},
		{spvbuild.OpenCL, "Shader, which opencl2.2 cannot have", func(b *spvbuild.Builder) { b.Compute("main", 1, 1, 1) }},
		{spvbuild.Vulkan1_3, "its OpMemoryModel says GLSL450", func(b *spvbuild.Builder) {
			matrix(b)
			spirv.OpMemoryModel{MemoryModel: spirv.MemoryModelGLSL450}.Emit(b)
		}},
		{spvbuild.Vulkan1_3, "no Coherent or Volatile", func(b *spvbuild.Builder) {
			matrix(b)
			b.Decorate(b.StorageBuffer(0, 0, b.Uint(32)), spirv.DecorationCoherent.With())
		}},
		{spvbuild.Vulkan1_1, "SPV_EXT_mesh_shader needs SPIR-V 1.4", func(b *spvbuild.Builder) {
			b.EntryPoint(spirv.ExecutionModelMeshEXT, "main").Return()
		}},
	} {
		b := spvbuild.New(c.env)
		c.make(b)
		if _, err := b.Finish(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

// Whatever ids the helpers are given, the builder gives an error or a module that passes Check.
func TestHelpersTakeAnyID(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := spvbuild.New(rapid.SampledFrom([]spvbuild.Environment{spvbuild.Vulkan1_3, spvbuild.Universal}).Draw(t, "env")).Compute("main", 1, 1, 1)
		vector, record := f.Vector(f.Float(32), 3), f.Struct(f.Uint(32), f.Array(f.Float(16), 2))
		ids := []spirv.ID{
			0, 9999, f.ID(), f.Block(), f.Void(), f.Bool(), f.Uint(32), vector, record, f.Struct(), f.U32(0), f.U32(1), f.F32(1), f.Truth(true),
			f.Null(vector), f.Null(record), f.StorageBuffer(0, 0, record), f.Variable(f.U32(1)),
		}
		for range 20 {
			// Each call is made on the chance that it is wrong, and most are: the rest run with the error in place.
			method := reflect.ValueOf(f).Method(rapid.IntRange(0, reflect.TypeOf(f).NumMethod()-1).Draw(t, "method"))
			var args []reflect.Value
			for i := range method.Type().NumIn() {
				typ := method.Type().In(i)
				if typ.Kind() == reflect.Slice {
					typ = typ.Elem()
				}
				switch {
				case typ == reflect.TypeFor[spirv.ID]():
					args = append(args, reflect.ValueOf(rapid.SampledFrom(ids).Draw(t, "id")))
				case typ.Kind() == reflect.Func:
					args = append(args, reflect.MakeFunc(typ, func([]reflect.Value) []reflect.Value {
						return []reflect.Value{reflect.ValueOf(f.Truth(true))}[:typ.NumOut()]
					}))
				case typ.ConvertibleTo(reflect.TypeFor[int]()):
					args = append(args, reflect.ValueOf(rapid.SampledFrom([]int{0, 1, 2, 16, 32, -1}).Draw(t, "number")).Convert(typ))
				default:
					args = append(args, reflect.Zero(typ))
				}
			}
			for _, result := range method.Call(args) {
				if id, ok := result.Interface().(spirv.ID); ok {
					ids = append(ids, id)
				}
			}
		}
		f.Return()
		if module, err := f.Finish(); err == nil {
			if faults := spirv.Check(module, spirv.Core()); faults != nil {
				t.Fatal(faults)
			}
		}
	})
}

func FuzzInfer(f *testing.F) {
	for _, build := range []func(int) *spvbuild.Builder{workload.SPIRVHelpers, workload.SPIRVArrayTypes, workload.SPIRVLoops, workload.SPIRVFunctions} {
		module, err := build(20).Finish()
		if err != nil {
			f.Fatal(err)
		}
		f.Add(module)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := spirv.Decode(data)
		if err != nil || spvbuild.Infer(m, spvbuild.Universal) != nil {
			return
		}
		count := len(m.Instructions)
		if err := spvbuild.Infer(m, spvbuild.Universal); err != nil || len(m.Instructions) != count {
			t.Errorf("inferring again takes %d instructions to %d: %v", count, len(m.Instructions), err)
		}
	})
}

func TestInferNamesTheInstruction(t *testing.T) {
	m := decoded(workload.SPIRVArrayTypes(1))
	err := spvbuild.Infer(m, spvbuild.Vulkan1_2)
	fault, ok := errors.AsType[*spirv.Fault](err)
	if !ok || !reflect.DeepEqual(m.Instructions[fault.Instruction-1], &spirv.OpCapability{Capability: spirv.CapabilityLinkage}) {
		t.Errorf("got %v, want a fault at the Linkage capability", err)
	}
}

func TestFinishEndsTheModule(t *testing.T) {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	x := f.U32(1)
	for range 10_000 { // long enough for several parts
		x = f.Not(x)
	}
	f.Return()
	first, _ := f.Finish()
	want := bytes.Clone(first)
	clear(first)

	next := spvbuild.New(spvbuild.Vulkan1_3).Compute("next", 1, 1, 1)
	for range 10_000 {
		next.Neg(next.F32(1))
	}
	if again, err := f.Finish(); err != nil || len(want) == 0 || !bytes.Equal(again, want) {
		t.Errorf("a second Finish gives another module, or %v", err)
	}
	f.Name(x, "late")
	if _, err := f.Finish(); err == nil || !strings.Contains(err.Error(), "OpName follows Finish") {
		t.Errorf("got %v", err)
	}
}
