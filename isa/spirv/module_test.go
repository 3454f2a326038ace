package spirv_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/opencl"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

// shader returns a compute shader that does some steps of arithmetic on one variable.
func shader(t testing.TB, steps int) []byte {
	var s spirv.Stream
	main := s.NewID()
	spirv.OpCapability{Capability: spirv.CapabilityShader}.Emit(&s)
	spirv.OpMemoryModel{AddressingModel: spirv.AddressingModelLogical, MemoryModel: spirv.MemoryModelGLSL450}.Emit(&s)
	spirv.OpEntryPoint{ExecutionModel: spirv.ExecutionModelGLCompute, EntryPoint: main, Name: "main"}.Emit(&s)
	spirv.OpExecutionMode{EntryPoint: main, Mode: spirv.ExecutionModeLocalSizeWith(64, 1, 1)}.Emit(&s)
	void := spirv.OpTypeVoid{}.Emit(&s)
	f32 := spirv.OpTypeFloat{Width: 32}.Emit(&s)
	pointer := spirv.OpTypePointer{StorageClass: spirv.StorageClassFunction, TypeOperand: f32}.Emit(&s)
	spirv.OpFunction{Type: void, Result: main, FunctionType: spirv.OpTypeFunction{ReturnType: void}.Emit(&s)}.Emit(&s)
	spirv.OpLabel{}.Emit(&s)
	variable := spirv.OpVariable{Type: pointer, StorageClass: spirv.StorageClassFunction}.Emit(&s)
	for range steps {
		x := spirv.OpLoad{Type: f32, Pointer: variable}.Emit(&s)
		y := spirv.OpFAdd{Type: f32, Operand1: x, Operand2: x}.Emit(&s)
		y = spirv.OpFMul{Type: f32, Operand1: y, Operand2: x}.Emit(&s)
		y = spirv.OpFSub{Type: f32, Operand1: y, Operand2: x}.Emit(&s)
		spirv.OpStore{Pointer: variable, Object: y}.Emit(&s)
	}
	glsl.Sqrt{Type: f32, X: spirv.OpUndef{Type: f32}.Emit(&s)}.Emit(&s)
	spirv.OpReturn{}.Emit(&s)
	spirv.OpFunctionEnd{}.Emit(&s)
	words, err := s.Finish(spirv.Version1_3)
	if err != nil {
		t.Fatal(err)
	}
	return spirv.Bytes(words)
}

func mustDecode(t testing.TB, data []byte, more ...spirv.Structs) *spirv.Module {
	module, err := spirv.Decode(data, more...)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func raw(op spirv.Opcode, operands ...uint32) spirv.Raw {
	return append(spirv.Raw{uint32(len(operands)+1)<<16 | uint32(op)}, operands...)
}

func moduleOf(t testing.TB, instructions ...spirv.Instruction) []byte {
	data, err := (&spirv.Module{Header: spirv.Header{Version: spirv.Version1_6, Bound: 100}, Instructions: instructions}).Bytes()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func swapped(data []byte) []byte {
	data = bytes.Clone(data)
	for word := range slices.Chunk(data, 4) {
		slices.Reverse(word)
	}
	return data
}

func TestByteOrderAndAlignment(t *testing.T) {
	data := shader(t, 2)
	want := mustDecode(t, data).Instructions
	for name, data := range map[string][]byte{"swapped": swapped(data), "unaligned": append([]byte{0}, data...)[1:]} {
		module := mustDecode(t, data)
		if !reflect.DeepEqual(module.Instructions, want) {
			t.Errorf("%s: other instructions", name)
		}
		if back, err := module.Bytes(); err != nil || !bytes.Equal(back, data) {
			t.Errorf("%s: other bytes, %v", name, err)
		}
		if faults := spirv.Check(data, spirv.Core()); faults != nil {
			t.Errorf("%s: %v", name, faults)
		}
	}
}

func TestDecodeOwnsItsWords(t *testing.T) {
	data := moduleOf(t, &spirv.OpTypeStruct{Result: 1, MemberTypes: []spirv.ID{2}}, &spirv.OpNop{})
	original := bytes.Clone(data)
	module := mustDecode(t, data)
	in := module.Instructions[0].(*spirv.OpTypeStruct)
	in.MemberTypes[0] = 3
	in.MemberTypes = append(in.MemberTypes, 4)
	got, _ := module.Bytes()
	if want := moduleOf(t, &spirv.OpTypeStruct{Result: 1, MemberTypes: []spirv.ID{3, 4}}, &spirv.OpNop{}); !bytes.Equal(got, want) || !bytes.Equal(data, original) {
		t.Error("an edit reached other words")
	}
}

func TestWhatTheGrammarLacksComesBack(t *testing.T) {
	for name, c := range map[string]struct {
		in    spirv.Raw
		isRaw bool
	}{
		"opcode":                  {raw(65000, 1, 2), true},
		"enumerant":               {raw(spirv.OpcodeCapability, 99999), false},
		"enumerant's parameters":  {raw(spirv.OpcodeDecorate, 1, 99999, 0, 7), false},
		"mask bit's parameters":   {raw(spirv.OpcodeStore, 1, 2, 1<<30|2, 4, 9), false},
		"bit below a known one":   {raw(spirv.OpcodeStore, 1, 2, 1<<8|1<<16, 4, 9), true},
		"set":                     {raw(spirv.OpcodeExtInst, 1, 2, 3, 4, 0), false},
		"extra operand":           {raw(spirv.OpcodeReturn, 1), true},
		"bytes after a NUL":       {raw(spirv.OpcodeName, 1, 0x41004141), true},
		"optional id of 0":        {raw(spirv.OpcodeVariable, 1, 2, 7, 0), true},
		"mask of None":            {raw(spirv.OpcodeCopyMemory, 1, 2, 0, 0), false},
		"128-bit constant":        {raw(spirv.OpcodeConstant, 1, 2, 1, 2, 3, 4), true},
		"wide nested opcode":      {raw(spirv.OpcodeSpecConstantOp, 1, 2, 1<<16|128), true},
		"switch on unknown value": {raw(spirv.OpcodeSwitch, 1, 2, 3, 4), true},
	} {
		data := moduleOf(t, c.in)
		module := mustDecode(t, data)
		if _, isRaw := module.Instructions[0].(spirv.Raw); isRaw != c.isRaw {
			t.Errorf("%s: decoded as %T", name, module.Instructions[0])
		}
		if back, err := module.Bytes(); err != nil || !bytes.Equal(back, data) {
			t.Errorf("%s: other bytes, %v", name, err)
		}
	}
}

func TestDecodeExtendedStructs(t *testing.T) {
	data := shader(t, 0)
	for want, structs := range []spirv.Structs{&opencl.Structs, &glsl.Structs} {
		got := 0
		for range spirv.All[*spirv.OpExtInst](mustDecode(t, data, structs)) {
			got++
		}
		if got != 1-want {
			t.Errorf("%d OpExtInst are left, want %d", got, 1-want)
		}
	}
}

func TestBadBinaries(t *testing.T) {
	good := shader(t, 1)
	for want, data := range map[string][]byte{
		"is empty":                          nil,
		"is text":                           []byte("OpCapability Shader\n"),
		"not a SPIR-V module":               {0x7f, 'E', 'L', 'F', 0},
		"it has 8 bytes":                    good[:8],
		"whole 4-byte words":                good[:len(good)-1],
		"instruction 1, at word 5":          good[:24],
		"states 2 words, but 1 are there":   good[:24],
		"instruction has a word count of 0": append(bytes.Clone(good), 0, 0, 0, 0),
	} {
		_, err := spirv.Decode(data)
		for _, err := range []error{err, errors.Join(spirv.Check(data, spirv.Core())...)} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

func TestHugeIDsCostNoMemory(t *testing.T) {
	module := spirv.Module{Header: spirv.Header{Version: spirv.Version1_0, Bound: math.MaxUint32}, Instructions: []spirv.Instruction{
		&spirv.OpTypeInt{Result: 4e9, Width: 64},
		&spirv.OpUndef{Type: 4e9, Result: 4e9 + 1},
		&spirv.OpSwitch{Selector: 4e9 + 1, Default: 1, Cases: []spirv.Case{{Literal: 1 << 40, Label: 1}}, Wide: true},
	}}
	data, _ := module.Bytes()
	var last spirv.Instruction
	used := testtool.BytesAllocated(func() {
		last = mustDecode(t, data).Instructions[2]
		spirv.Check(data, spirv.Core())
	})
	if used > 1<<16 || !last.(*spirv.OpSwitch).Wide {
		t.Errorf("%d bytes, %+v", used, last)
	}
}

// survives feeds data to every reader. Whatever decodes must come back the same.
func survives(t interface{ Errorf(string, ...any) }, data []byte) {
	_, walkErr := workload.WalkSPIRV(data)
	if faults := spirv.Check(data, spirv.Core()); walkErr != nil && faults == nil || len(faults) > spirv.MaxFaults {
		t.Errorf("Walk says %v, Check %v", walkErr, faults)
	}
	if module, err := spirv.Decode(data, &glsl.Structs); err == nil {
		if back, err := module.Bytes(); err != nil || !bytes.Equal(back, data) {
			t.Errorf("other bytes, %v", err)
		}
	}
}

func TestAnyInstructionComesBack(t *testing.T) {
	infos := slices.Collect(spirv.Core().Instructions())
	start := shader(t, 0)
	word := rapid.OneOf(rapid.Uint32Range(0, 12), rapid.Uint32())
	rapid.Check(t, func(t *rapid.T) {
		var words []uint32
		for range 40 {
			words = append(words, raw(rapid.SampledFrom(infos).Draw(t, "info").Opcode, rapid.SliceOfN(word, 0, 9).Draw(t, "operands")...)...)
		}
		survives(t, slices.Concat(start, spirv.Bytes(words)))
	})
}

func FuzzRead(f *testing.F) {
	f.Add(shader(f, 1))
	f.Add(swapped(shader(f, 0)))
	f.Add(moduleOf(f,
		&spirv.OpExtInstImport{Result: 9, Name: "OpenCL.DebugInfo.100"},
		&spirv.OpDecorate{Target: 1, Decoration: spirv.DecorationLinkageAttributesWith("f", spirv.LinkageTypeExport)},
		&spirv.OpTypeInt{Result: 1, Width: 64},
		&spirv.OpConstant{Type: 1, Result: 2, Value: spirv.Int64(-1)},
		&spirv.OpSpecConstantOp{Type: 1, Result: 3, OpcodeOperand: spirv.OpcodeIAdd, Operands: []uint32{2, 2}},
		&spirv.OpExtInst{Type: 1, Result: 4, Set: 9, Instruction: 30, Operands: []uint32{3, 1}},
		&spirv.OpCopyMemory{Target: 1, Source: 2, MemoryAccess: spirv.MemoryAccessArgs{Aligned: 4}},
		&spirv.OpSwitch{Selector: 2, Default: 1, Cases: []spirv.Case{{Literal: 1, Label: 1}}, Wide: true},
	))
	f.Fuzz(func(t *testing.T, data []byte) { survives(t, data) })
}

func TestStructsShareAllocations(t *testing.T) {
	data := shader(t, 4000)
	var module *spirv.Module
	decode := testing.AllocsPerRun(2, func() { module = mustDecode(t, data) })
	encode := testing.AllocsPerRun(2, func() { _, _ = module.Bytes() })
	if decode > 80 || encode > 1 {
		t.Errorf("%d instructions take %v allocations to decode and %v to encode", len(module.Instructions), decode, encode)
	}
}
