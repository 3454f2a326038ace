package spirv_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// frame is a valid module. A case replaces parts of its text.
const frame = `OpCapability Shader
OpCapability Linkage
;preamble
OpMemoryModel Logical GLSL450
;annotations
%1 = OpTypeVoid
%2 = OpTypeFunction %1
%3 = OpTypeInt 32 0
%4 = OpConstant %3 3
;globals
%5 = OpFunction %1 None %2
%6 = OpLabel
;body
OpReturn
OpFunctionEnd
`

type checkCase struct {
	name    string
	version string
	edits   []string // old and new text in turn
	want    string   // part of the first fault, or "" for none
}

var checkCases = []checkCase{
	{"the frame", "1.0", nil, ""},

	{"a wide integer", "1.0", []string{";globals", "%7 = OpTypeInt 64 0"}, "this size of OpTypeInt needs the capability Int64"},
	{"an implied capability", "1.0", []string{";preamble", "OpCapability Int64Atomics", ";globals", "%7 = OpTypeInt 64 0"}, ""},
	{"any one capability", "1.3", []string{";preamble", "OpCapability StoragePushConstant16", ";globals", "%7 = OpTypeFloat 16"}, ""},
	{"an encoding", "1.6", []string{";globals", "%7 = OpTypeFloat 16 BFloat16KHR"}, "FPEncoding BFloat16KHR needs the capability BFloat16TypeKHR"},
	{"an encoding, not Float16", "1.6", []string{";preamble", "OpCapability BFloat16TypeKHR\nOpExtension \"SPV_KHR_bfloat16\"", ";globals", "%7 = OpTypeFloat 16 BFloat16KHR"}, ""},
	{"a waiver", "1.0", []string{";preamble", `OpExtension "SPV_AMD_gpu_shader_half_float"`, ";globals", "%7 = OpTypeFloat 16"}, ""},
	{"a mere mention", "1.0", []string{";annotations", "OpDecorate %8 BuiltIn ClipDistance", ";globals", "%7 = OpTypePointer Output %3\n%8 = OpVariable %7 Output"}, ""},
	{"a parameter", "1.0", []string{";annotations", "OpDecorate %8 BuiltIn SampleId", ";globals", "%7 = OpTypePointer Input %3\n%8 = OpVariable %7 Input"}, "BuiltIn SampleId needs the capability SampleRateShading"},
	{"an instruction", "1.0", []string{";globals", "%7 = OpTypeEvent"}, "instruction OpTypeEvent needs the capability Kernel"},
	{"a mask's bit", "1.0", []string{"%1 None", "%1 Inline|OptNoneEXT"}, "FunctionControl OptNoneEXT needs the capability OptNoneEXT"},

	{"too old", "1.2", []string{";globals", "%7 = OpTypePointer StorageBuffer %3"}, "needs SPIR-V 1.3 (this is 1.2) or the extension SPV_KHR_storage_buffer_storage_class"},
	{"old with the extension", "1.2", []string{";preamble", `OpExtension "SPV_KHR_variable_pointers"`, ";globals", "%7 = OpTypePointer StorageBuffer %3"}, ""},
	{"too new", "1.4", []string{";annotations", "OpDecorate %7 BufferBlock", ";globals", "%7 = OpTypeStruct %3"}, "needs SPIR-V 1.3 or earlier (this is 1.4)"},
	{"a capability's extension", "1.6", []string{";preamble", "OpCapability RayQueryKHR"}, "needs the extension SPV_KHR_ray_query"},
	{"a version despite the capability", "1.5", []string{"OpReturn", "OpTerminateInvocation"}, "OpTerminateInvocation needs SPIR-V 1.6"},
	{"a non-semantic set", "1.5", []string{";preamble", `%7 = OpExtInstImport "NonSemantic.Example"`}, "SPV_KHR_non_semantic_info"},
	{"a non-semantic global", "1.6", []string{";preamble", `%7 = OpExtInstImport "NonSemantic.Example"`, ";globals", "%8 = OpExtInst %1 %7 77 %4"}, ""},

	{"an undefined id", "1.0", []string{";annotations", `OpName %9 "x"`}, "OpName: %9 is never defined"},
	{"a use too early", "1.0", []string{";body", "%7 = OpIAdd %3 %8 %4\n%8 = OpIAdd %3 %4 %4"}, "OpIAdd: %8 is used before it is defined"},
	{"a forward label", "1.0", []string{";body", "OpBranch %7\n%7 = OpLabel"}, ""},
	{"a value as a type", "1.0", []string{";body", "%7 = OpUndef %4"}, "its type %4 must be a type"},
	{"an id twice", "1.0", []string{";globals", "!0x00030001 !3 !4"}, "OpUndef: %4 is defined already"},
	{"an id above the bound", "1.0", []string{";globals", "!0x00030001 !3 !99"}, "below the header's bound, 7"},

	{"an unknown opcode", "1.0", []string{";preamble", "!0x0001fff0"}, "opcode 65520 is not in the grammar"},
	{"an unknown enumerant", "1.0", []string{";preamble", "!0x00020011 !99999"}, "Capability 99999 is not in the grammar"},
	{"an operand too few", "1.0", []string{";preamble", "!0x00010011"}, "where its Capability operand must follow"},
	{"an operand too many", "1.0", []string{";preamble", "!0x00030011 !1 !1"}, "it has 3 words, but its operands end after 2"},
	{"an open string", "1.0", []string{";preamble", "!0x0002000a !0x41414141"}, "with no NUL"},

	{"a section out of order", "1.0", []string{";globals", `OpName %3 "x"`}, "OpName belongs in the section Names, which must come before the section Globals"},
	{"a type in a function", "1.0", []string{";body", "%7 = OpTypeBool"}, "OpTypeBool belongs in the section Globals"},
	{"code among the globals", "1.0", []string{";globals", "%7 = OpIAdd %3 %4 %4"}, "OpIAdd must be inside a block"},
	{"an extended global", "1.0", []string{";preamble", `%7 = OpExtInstImport "GLSL.std.450"`, ";globals", "%8 = OpExtInst %3 %7 SAbs %4"}, "OpExtInst must be inside a block"},
	{"code after the end", "1.0", []string{";body", "OpUnreachable"}, "OpReturn must be inside a block"},
	{"a block with no end", "1.0", []string{"OpReturn\n", ""}, "follows a block that has no end"},
	{"a function with no end", "1.0", []string{"OpFunctionEnd\n", ""}, "ends inside a function"},
	{"a late parameter", "1.0", []string{";body", "%7 = OpFunctionParameter %3"}, "must follow OpFunction"},
	{"a late declaration", "1.0", []string{"OpFunctionEnd", "OpFunctionEnd\n%7 = OpFunction %1 None %2\nOpFunctionEnd"}, "must come before those with one"},
	{"no memory model", "1.0", []string{"OpMemoryModel Logical GLSL450", ""}, "without an OpMemoryModel"},
	{"two memory models", "1.0", []string{";annotations", "OpMemoryModel Logical GLSL450"}, "only one OpMemoryModel"},
}

func TestCheckAgreesWithSpirvVal(t *testing.T) {
	for _, c := range checkCases {
		t.Run(c.name, func(t *testing.T) {
			data := assemble(t, strings.NewReplacer(c.edits...).Replace(frame), "spv1.6")
			data[5] = c.version[2] - '0' // spirv-as would refuse some of them for their own version
			faults := spirv.Check(data, spirv.Core())
			if valid := validates(t, data); valid != (c.want == "") {
				t.Errorf("spirv-val passes it: %t", valid)
			}
			if c.want == "" && faults != nil || c.want != "" && (len(faults) == 0 || !strings.Contains(faults[0].Error(), c.want)) {
				t.Errorf("got %v, want %q", errors.Join(faults...), c.want)
			}
		})
	}
}

// TestContextDependentOperands covers the instructions whose words the grammar alone does not decide.
func TestContextDependentOperands(t *testing.T) {
	cases := []struct {
		text string
		want spirv.Instruction
	}{
		{`%9 = OpExtInstImport "NonSemantic.Example"`, &spirv.OpExtInstImport{Result: 9, Name: "NonSemantic.Example"}},
		{"%1 = OpTypeInt 64 1", &spirv.OpTypeInt{Result: 1, Width: 64, Signedness: 1}},
		{"%2 = OpTypeInt 8 1", &spirv.OpTypeInt{Result: 2, Width: 8, Signedness: 1}},
		{"%3 = OpTypeFloat 64", &spirv.OpTypeFloat{Result: 3, Width: 64}},
		{"%4 = OpConstant %1 -2", &spirv.OpConstant{Type: 1, Result: 4, Value: spirv.Int64(-2)}},
		{"%5 = OpConstant %2 -2", &spirv.OpConstant{Type: 2, Result: 5, Value: spirv.Int32(-2)}},
		{"%6 = OpSpecConstant %3 1.5", &spirv.OpSpecConstant{Type: 3, Result: 6, Value: spirv.Float64(1.5)}},
		{"%7 = OpSpecConstantOp %2 VectorShuffle %4 %5 3 0", &spirv.OpSpecConstantOp{Type: 2, Result: 7, OpcodeOperand: spirv.OpcodeVectorShuffle, Operands: []uint32{4, 5, 3, 0}}},
		{"%8 = OpExtInstWithForwardRefsKHR %1 %9 77 %10", &spirv.OpExtInstWithForwardRefsKHR{Type: 1, Result: 8, Set: 9, Instruction: 77, Operands: []uint32{10}}},
		{"OpSwitch %4 %11 4294967298 %12 -1 %13", &spirv.OpSwitch{Selector: 4, Default: 11, Wide: true, Cases: []spirv.Case{{Literal: 1<<32 + 2, Label: 12}, {Literal: 1<<64 - 1, Label: 13}}}},
		{"OpSwitch %5 %11 1 %12 2 %13 3 %14", &spirv.OpSwitch{Selector: 5, Default: 11, Cases: []spirv.Case{{Literal: 1, Label: 12}, {Literal: 2, Label: 13}, {Literal: 3, Label: 14}}}},
		{`OpDecorate %1 LinkageAttributes "four" Import`, &spirv.OpDecorate{Target: 1, Decoration: spirv.DecorationLinkageAttributesWith("four", spirv.LinkageTypeImport)}},
		{"OpDecorate %1 FPMaxErrorDecorationINTEL 2.5", &spirv.OpDecorate{Target: 1, Decoration: spirv.DecorationFPMaxErrorDecorationINTELWith(2.5)}},
		{"OpDecorate %1 BankBitsINTEL 4 5", &spirv.OpDecorate{Target: 1, Decoration: spirv.DecorationBankBitsINTELWith([]uint32{4, 5})}},
		{"OpExecutionModeId %1 LocalSizeId %2 %3 %4", &spirv.OpExecutionModeId{EntryPoint: 1, Mode: spirv.ExecutionModeLocalSizeIdWith(2, 3, 4)}},
	}
	var text string
	for _, c := range cases {
		text += c.text + "\n"
	}
	data := assemble(t, text, "spv1.6")
	module, err := spirv.Decode(data)
	testfiles.Must(t, err)
	walker := spirv.NewWalker(spirv.Core(), 100)
	for i, words := range split(t, data) {
		c := cases[i]
		if got, err := c.want.Append(nil); err != nil || !slices.Equal(got, words) {
			t.Errorf("%s: Append gives %v, %v; spirv-as gives %v", c.text, got, err, words)
		}
		if got := module.Instructions[i]; !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: Decode gives %+v", c.text, got)
		}
		tokens := len(strings.Fields(strings.Replace(c.text, "=", "", 1))) - 1
		if err := walker.Walk(words); err != nil || len(walker.Operands) != tokens {
			t.Errorf("%s: Walk finds %d operands, %v", c.text, len(walker.Operands), err)
		}
	}
}
