package spvasm_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

func TestKnownCases(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testtool.Root(t), "isa/spirv/spvasm/testdata/*.spvasm"))
	if err != nil || len(paths) < 10 {
		t.Fatalf("%d cases: %v", len(paths), err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		mustAgree(t, path, string(text))
	}
}

// Each line is a text of its own, which spirv-as may accept or refuse. A ¶ is a new line.
const oddTexts = `; only a comment
; Version: 1.3¶OpNop
;¶  ; Version: 1.0 and more¶; Version: 1.2¶OpNop
; Version: 1.9¶; Version: 1.4¶OpNop
; Version: 1.10¶OpNop
;Version: 1.2¶OpNop
; note ; Version: 1.2¶OpNop
OpNop¶; Version: 1.2
; Version: 1.0¶OpModuleProcessed "x"
; Version: 1.0¶OpCapability GroupNonUniform OpTerminateInvocation
; Version: 1.3¶%1 = OpCopyLogical %2 %3
%a¶=¶;c¶OpTypeVoid;c¶%b = OpTypeBool OpNop OpNop
%a=OpTypeVoid
%a =OpTypeVoid
%a = OpNop
OpTypeVoid
OpTypeVoid %a
%a = %b = OpTypeVoid
%a.b = OpTypeVoid
% = OpTypeVoid
%é = OpTypeVoid
%a = OpTypeVoid %a = OpTypeBool
%a = OpLabel %a = OpLabel
%a = OpUndef %t %a = OpUndef %t
%a = OpTypeVoid %a = OpUndef %a
%007 = OpTypeVoid %7 = OpTypeBool
%0x10 = OpTypeVoid %010 = OpTypeBool %08 = OpLabel %name = OpLabel %1 = OpLabel %4294967296 = OpLabel
%4000000000 = OpTypeVoid %x = OpTypePointer Function %4000000000
%0 = OpTypeVoid
OpName %1 "a\"b\\c\nd;e(,)" OpName %2 "two¶lines" OpName %3 "" OpName %4 "a"b"c"
OpName %1 "open
OpName %1 bare
OpName %1 5
OpName %1 "a""b"
OpName %1 "a" "b"
OpName %1, "a"
OpSource GLSL 450 %f "text" OpSource GLSL +0x1C2 OpSource GLSL 0777
OpSource GLSL 08
OpSource GLSL -1
OpSource GLSL -0
OpSource GLSL 0x
OpSource GLSL 1_0
OpSource GLSL ++1
OpSource GLSL 1.0
OpSource GLSL 4294967296
OpSource 2 450
OpStore %a %b None|Volatile|Volatile OpStore %a %b Nontemporal|Aligned 4
OpStore %a %b Volatile|
OpStore %a %b Volatile | Nontemporal
OpStore %a %b Aligned
OpCapability Shader|Kernel
!0x00020011 1 !0x00010000
OpNop !0x00030005 %a "s" OpNop
OpCapability !1 !0x00020011 !6
OpStore %a %b !2 4 -5 1.5 "s" %c 0x1.8p1
OpStore %a !2 Volatile
OpStore !-1
OpStore !
%r = OpIAdd !7 %a 9
%r = OpIAdd !7
%r = OpTypeInt !32 1 %c = OpConstant %r -1
%r = OpConstant %undefined !1
%r = OpConstant %undefined 1
!1 = OpTypeVoid
OpUnknown(17, 2) 1 OpUnknown ( 0x13 , 02 ) %v OpUnknown(0,1)
OpUnknown(5, 3) %a "a long string"
OpUnknown(9999, 3) 1
OpUnknown(9999, 1) 1
OpUnknown(9999, 0)
OpUnknown(65536, 1)
OpUnknown(1 1)
%a = OpUnknown(19, 2)
%t = OpTypeInt 8 1 %a = OpConstant %t 128
%t = OpTypeInt 8 1 %a = OpConstant %t -129
%t = OpTypeInt 8 1 %a = OpConstant %t 0x100
%t = OpTypeInt 8 1 %a = OpConstant %t +0x80
%t = OpTypeInt 8 1 %a = OpConstant %t 0200
%t = OpTypeInt 64 1 %a = OpConstant %t 9223372036854775808
%t = OpTypeInt 64 0 %a = OpConstant %t 18446744073709551616
%t = OpTypeInt 128 0 %a = OpConstant %t 1
%t = OpTypeInt 16 1 %a = OpConstant %t !0x12345678
%t = OpTypeFloat 16 %a = OpConstant %t !0x12345678
%t = OpTypeFloat 8 %a = OpConstant %t 1
%t = OpTypeFloat 32 BFloat16KHR
%t = OpTypeFloat 32 %a = OpConstant %t 1. %b = OpConstant %t .5 %c = OpConstant %t -1e-60 %d = OpConstant %t 010 %e = OpConstant %t 0xp0
%t = OpTypeFloat 32 %a = OpConstant %t 0x1p99999999999 %b = OpConstant %t 0x1p-99999999999
%t = OpTypeFloat 32 %a = OpConstant %t 1e39
%t = OpTypeFloat 32 %a = OpConstant %t inf
%t = OpTypeFloat 32 %a = OpConstant %t nan
%t = OpTypeFloat 32 %a = OpConstant %t 1f
%t = OpTypeFloat 32 %a = OpConstant %t 1_0
%t = OpTypeFloat 32 %a = OpConstant %t 1e
%t = OpTypeFloat 32 %a = OpConstant %t --1
%t = OpTypeFloat 32 %a = OpConstant %t 0x1
%t = OpTypeFloat 32 %a = OpConstant %t 0x1P0
%t = OpTypeFloat 32 %a = OpConstant %t 0x1.1.1p0
%t = OpTypeFloat 16 %a = OpConstant %t 65535 %b = OpConstant %t -1e-10
%t = OpTypeFloat 16 %a = OpConstant %t 65536
%t = OpTypeFloat 16 BFloat16KHR %a = OpConstant %t 3.4e38
%t = OpTypeFloat 16 BFloat16KHR %a = OpConstant %t 3.41e38
%t = OpTypeFloat 8 Float8E4M3EXT %a = OpConstant %t -448.00001
%t = OpTypeFloat 8 Float8E4M3EXT %a = OpConstant %t -449
%t = OpTypeFloat 8 Float8E5M2EXT %a = OpConstant %t 65535
%t = OpTypeFloat 32 %s = OpUndef %t OpSwitch %s %d 1 %l
OpSwitch %s %d
OpSwitch %s %d 1 %l
%t = OpTypeInt 32 0 %s = OpUndef %t OpSwitch %s %d 1
%r = OpSpecConstantOp %t Load %p
%r = OpSpecConstantOp %t OpIAdd %a %b
%r = OpSpecConstantOp %t !128 %a %b
%s = OpExtInstImport "Unheard.Of"
%s = OpExtInstImport "GLSL.std.450" %s = OpExtInstImport "OpenCL.std"
%s = OpExtInstImport "GLSL.std.450" %r = OpExtInst %t %s 31 %x
%s = OpExtInstImport "GLSL.std.450" %r = OpExtInst %t %s !31 %x
%s = OpExtInstImport "GLSL.std.450" %r = OpExtInst %t %s !9999 %x
%s = OpExtInstImport "GLSL.std.450" %r = OpExtInst %t %s Sqrt %x %y
%r = OpExtInst %t %s Sqrt %x
%s = OpExtInstImport "NonSemantic.X" %r = OpExtInst %t %s 010 %x %q = OpExtInst %t %s 0
%s = OpExtInstImport "NonSemantic.X" %r = OpExtInst %t %s 0x10
%s = OpExtInstImport "NonSemantic.X" %r = OpExtInst %t %s 1 2
%s = OpExtInstImport "NonSemantic.DebugPrintf" %r = OpExtInst %t %s DebugPrintf %f
%s = OpExtInstImport "NonSemantic.Shader.DebugInfo.999" %r = OpExtInst %t %s 35 %f %q = OpExtInst %t %s DebugNoLine %more %p = OpExtInst %t %s 9999
%s = OpExtInstImport "NonSemantic.Shader.DebugInfo.100" %r = OpExtInst %t %s 35`

func TestOddTexts(t *testing.T) {
	for line := range strings.SplitSeq(oddTexts, "\n") {
		for _, preserve := range []bool{false, true} {
			if module, err := sameWords(t, line, []byte(strings.ReplaceAll(line, "¶", "\n")), preserve); err == nil {
				_, _ = sameText(t, line, module, spvasm.DisassembleOptions{}) // it may refuse, if we do too
			}
		}
	}
}

// Few names for many ids, among them numbers and what the suffixes and the types would be.
func TestNameCollisions(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	names := strings.Split("a|a|a_0|a_1|a_0_0|a.0||_|é|7|7_0|07|12|40|90|uint|uint_1|_struct_9|true|gl_Position", "|")
	for round := range 20 {
		var text strings.Builder
		text.WriteString("%200 = OpTypeInt 32 0\n")
		id := func() int { return 1 + random.IntN(100) }
		for _, result := range random.Perm(100) {
			fmt.Fprintf(&text, "%%%d = %s\n", result+1, []string{
				"OpLabel", "OpUndef %200", "OpTypeStruct", "OpConstantTrue %200", "OpConstant %200 1", `OpTypeOpaque ""`,
				fmt.Sprintf("OpTypeArray %%%d %%%d", id(), id()), fmt.Sprintf("OpTypePointer Input %%%d", id()),
			}[random.IntN(8)])
			fmt.Fprintf(&text, "OpName %%%d %q\n", id(), names[random.IntN(len(names))])
			if random.IntN(10) == 0 {
				fmt.Fprintf(&text, "OpDecorate %%%d BuiltIn Position\n", id())
			}
		}
		mustAgree(t, fmt.Sprint("round ", round), text.String())
	}
}

func TestDisassemblerFlags(t *testing.T) {
	module, err := sameWords(t, "module", []byte(`OpName %a "a_name_wider_than_the_indent" %a = OpTypeVoid %b = OpLabel`), false)
	if err != nil {
		t.Fatal(err)
	}
	for flags := range 8 {
		options := spvasm.DisassembleOptions{RawIDs: flags&1 != 0, NoHeader: flags&2 != 0, NoIndent: flags&4 != 0}
		if _, err := sameText(t, "module", module, options); err != nil {
			t.Error(err)
		}
	}
}

func TestHeaders(t *testing.T) {
	for number := range uint32(64) {
		header := spirv.Header{Version: spirv.Version1_0 + spirv.Version(number%7)<<8, Generator: number<<16 | 1000*number, Bound: spirv.ID(number << 26), Schema: number}
		if _, err := sameText(t, "header", spirv.Bytes(header.Append(nil)), spvasm.DisassembleOptions{}); err != nil {
			t.Error(err)
		}
	}
	for _, version := range []spirv.Version{0, 0x10700, 0x20000, 0x10001, 0x1010000} {
		if _, err := sameText(t, "version", spirv.Bytes(spirv.Header{Version: version}.Append(nil)), spvasm.DisassembleOptions{}); err == nil {
			t.Errorf("version %#x is accepted", uint32(version))
		}
	}
}

func TestEnvironments(t *testing.T) {
	help, err := testtool.Run(t, "spirv-as", "--help")
	if err != nil {
		t.Fatal(err)
	}
	_, list, _ := strings.Cut(help, "--target-env")
	list, _, _ = strings.Cut(list, "Use specified")
	names := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("{|} \n", r) })
	if len(names) < 20 {
		t.Fatalf("spirv-as lists only %q", names)
	}
	text := []byte("; Version: 1.1\nOpNop")
	for _, name := range names {
		version, err := spvasm.EnvironmentVersion(name)
		if err != nil {
			t.Fatal(err)
		}
		got, ours := spvasm.Assemble(text, spvasm.AssembleOptions{Version: version})
		if want, theirs := khronos(t, "spirv-as", text, "--target-env", name); ours != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: got %x, %v; want %x, %v", name, got, ours, want, theirs)
		}
	}
}

// What spirv-dis leaves out or cannot read, we write so that spirv-as reads it back.
func TestWhatSpirvDisLoses(t *testing.T) {
	for _, text := range []string{
		"%t = OpTypeInt 128 0 %a = OpConstant %t !1 2 3 4",
		"%t = OpTypeFloat 8 %a = OpConstant %t !1",
		"OpDecorate %a FPMaxErrorDecorationINTEL 2.5", // it leaves this out in some modules
		"OpDecorate %a InitModeALTERA InitOnDeviceResetALTERA",
	} {
		module, err := sameWords(t, text, []byte(text), false)
		if err != nil {
			t.Fatal(err)
		}
		var listing bytes.Buffer
		if err := spvasm.Disassemble(&listing, module, spvasm.DisassembleOptions{}); err != nil {
			t.Fatal(err)
		}
		if back, err := sameWords(t, text, listing.Bytes(), false); !bytes.Equal(back, module) {
			t.Errorf("the module does not come back from this: %v\n%s", err, &listing)
		}
	}
}

func TestLongNames(t *testing.T) {
	for _, digits := range []string{"", `OpName %other "3" OpName %later "4"`} {
		var text strings.Builder
		for i, length := range []int{255, 256, 257, 300, 256} {
			fmt.Fprintf(&text, "OpName %%%d %q OpName %%%[1]d \"second\"\n", i+1, strings.Repeat("x", length))
			if i == 2 {
				fmt.Fprintln(&text, digits)
			}
		}
		text.WriteString("%t0 = OpTypeBool %3 = OpTypeVoid\n")
		for i := range 50 {
			fmt.Fprintf(&text, "%%t%d = OpTypePointer Function %%t%d\n", i+1, i)
		}
		mustAgree(t, "long names", text.String())
	}
}
