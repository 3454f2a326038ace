package spvasm

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

func mustAssemble(t testing.TB, text string) []byte {
	t.Helper()
	module, err := Assemble([]byte(text), AssembleOptions{PreserveNumericIDs: true})
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func wordsOf(t testing.TB, text string) []uint32 {
	t.Helper()
	_, words, err := spirv.ReadBinary(mustAssemble(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return words
}

func knownCases(t testing.TB) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.spvasm")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Base(path)] = string(text)
	}
	return texts
}

func TestLastWords(t *testing.T) {
	for text, want := range map[string][]uint32{
		"%1 = OpTypeInt 16 1 %2 = OpConstant %1 -2":                                {0xfffffffe},
		"%1 = OpTypeInt 16 1 %2 = OpConstant %1 0xfffe":                            {0xfffffffe},
		"%1 = OpTypeInt 16 0 %2 = OpConstant %1 65534":                             {0xfffe},
		"%1 = OpTypeInt 64 1 %2 = OpUndef %1 OpSwitch %2 %3 -2 %4":                 {3, 0xfffffffe, 0xffffffff, 4},
		"%1 = OpTypeFloat 32 %2 = OpConstant %1 0x1.000246p+128":                   {0x7f800123},
		"%1 = OpTypeFloat 32 %2 = OpConstant %1 -0.0":                              {0x80000000},
		"%1 = OpTypeFloat 32 %2 = OpConstant %1 0x1p-149":                          {1},
		"%1 = OpTypeFloat 64 %2 = OpConstant %1 -0x1p+1024":                        {0, 0xfff00000},
		"%1 = OpTypeFloat 16 %2 = OpConstant %1 1.5":                               {0x3e00},
		"%1 = OpTypeFloat 16 %2 = OpConstant %1 1.0009":                            {0x3c01},
		"%1 = OpTypeFloat 16 BFloat16KHR %2 = OpConstant %1 1.5":                   {0x3fc0},
		"%1 = OpTypeFloat 8 Float8E4M3EXT %2 = OpConstant %1 1.5":                  {0x3c},
		"%1 = OpSpecConstantOp %2 CompositeExtract %3 7":                           {uint32(spirv.OpcodeCompositeExtract), 3, 7},
		"OpCopyMemory %1 %2 MakePointerAvailable|Aligned 16 %3 Aligned 4":          {10, 16, 3, 2, 4},
		"%1 = OpCooperativeMatrixLoadTensorNV %2 %3 %4 %5 Volatile|Aligned 8 None": {3, 8, 0},
	} {
		if words := wordsOf(t, text); !slices.Equal(words[len(words)-len(want):], want) {
			t.Errorf("%s: got %#x, which should end in %#x", text, words, want)
		}
	}
}

// Each value, each tie between two values, and the decimals just beside each tie, which a float64 cannot tell from it.
func TestNarrowDecimalsRoundToNearest(t *testing.T) {
	for _, f := range []*floatFormat{&formatF16, &formatBF16, &formatE4M3, &formatE5M2} {
		step := uint64(1 + f.width()/16*12)
		for code := uint64(0); f.narrow.Float32(uint32(code+1)) <= f.narrow.Max() && code+1 < f.signBit(); code += step {
			low, high := float64(f.narrow.Float32(uint32(code))), float64(f.narrow.Float32(uint32(code+1)))
			beside := func(side float64) string {
				tie := new(big.Float).SetPrec(300).SetFloat64((low + high) / 2)
				return tie.Add(tie, big.NewFloat(side*math.Ldexp(high, -80))).Text('e', 150)
			}
			for text, want := range map[string]uint64{
				fmt.Sprint(low): code, beside(-1): code, beside(0): code + code%2, beside(1): code + 1, "-" + beside(1): code + 1 | f.signBit(),
			} {
				if got, err := f.parse(text); got != want || err != nil {
					t.Fatalf("%s %s: got %#x, %v; want %#x", f.name, text, got, err, want)
				}
			}
		}
	}
}

func TestTheWayAFileIsSavedDoesNotMatter(t *testing.T) {
	texts := knownCases(t)
	texts["source"] = "; Version: 1.2\n%1 = OpString \"two\nlines\"\n"
	for name, text := range texts {
		want := mustAssemble(t, text)
		for way, variant := range map[string]string{
			"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "byte-order mark": "\ufeff" + text, "final NUL": text + "\x00",
			"tabs": strings.ReplaceAll(text, " = ", "\t=\t"), "no final newline": strings.TrimSpace(text), "CR": strings.ReplaceAll(text, "\n", "\r"),
		} {
			if !bytes.Equal(mustAssemble(t, variant), want) {
				t.Errorf("%s: %s changes the module", name, way)
			}
		}
	}
	if words := wordsOf(t, "%1 = OpString \"a\r\n\"\n"); words[2] != 'a'|'\r'<<8|'\n'<<16 {
		t.Errorf("a CRLF in a string of an LF file gives %#x", words)
	}
}

func TestMistakes(t *testing.T) {
	const glsl = `%glsl = OpExtInstImport "GLSL.std.450"` + "\n"
	for text, want := range map[string]string{
		"":                                            "1:1: the input is empty",
		"\x03\x02\x23\x07\x00\x00\x01":                "1:1: the input is a binary module",
		"OpNop\n\x00OpNop":                            "2:1: the text has a NUL",
		"OpNop\n  %a = OpLod %t %p":                   `2:8: the instruction "OpLod" is not in the grammar; did you mean OpLoad?`,
		"%a = IAdd %t":                                `1:6: expected the name of an instruction after =, but found "IAdd"; did you mean OpIAdd,`,
		"%a =":                                        "1:5: expected the name of an instruction after =, but found the end of the text",
		"%a=OpLabel":                                  `1:1: expected = after "%a=OpLabel", with a space on each side`,
		".version 8.0":                                `1:1: expected an instruction, such as OpReturn or %void = OpTypeVoid, but found ".version"`,
		"OpLabel":                                     "1:1: OpLabel has a result; write %name = OpLabel",
		"%a = OpReturn":                               "1:1: OpReturn has no result",
		"%a = OpUnknown(1, 1)":                        "1:6: OpUnknown takes its result as an operand",
		"OpReturn %a":                                 `1:10: OpReturn takes no more operands, but "%a" follows`,
		"OpStore %a\nOpReturn":                        "1:1: OpStore ends too soon: an id must follow",
		"%a = OpPhi %t %b":                            "1:1: OpPhi ends too soon: an id must follow",
		"OpMemoryModel Logical":                       "1:1: OpMemoryModel ends too soon: its MemoryModel must follow",
		`OpEntryPoint Vertex %m "é" 5`:                `1:28: expected an id, such as %name or %12, but found "5"`,
		"OpStore %a.x %b":                             `1:9: "%a.x" is not an id`,
		"OpName %a \"open\nOpNop":                     `1:11: this string has no " at its end`,
		"OpName %a main":                              "1:11: expected a string in double quotes",
		"OpCapability Shadr":                          `1:14: the Capability "Shadr" is not in the grammar; did you mean Shader?`,
		"OpCapability 6118":                           "1:14: the Capability \"6118\" is not in the grammar; write its name, or !6118",
		"OpStore %a %b Volatile|Zzz":                  `1:24: the MemoryAccess "Zzz" is not in the grammar; see gpuisa doc MemoryAccess`,
		"OpStore %a !2 Volatile":                      "1:15: only numbers, strings and ids can follow a !word",
		"OpUnknown(7, 3) 1":                           "1:1: OpUnknown states 3 words, so 2 operands must follow, not 1",
		"OpUnknown(7 3)":                              "1:13: expected the , of OpUnknown(opcode, words)",
		"%c = OpConstant %flaot 1":                    "1:24: OpConstant: its type %flaot is not an earlier integer or float type",
		"OpSwitch %x %d 1 %l":                         "1:16: OpSwitch: its selector %x is not an earlier integer value",
		"%t = OpTypeVoid\n%t = OpTypeBool":            "2:1: OpTypeBool: %t is defined already",
		"%t = OpTypeFloat 8 BFloat16KHR":              "1:1: OpTypeFloat: the width of BFloat16KHR is 16, not 8",
		"%c = OpSpecConstantOp %t Load %p":            "1:26: OpSpecConstantOp: OpLoad is not an operation that a specialisation constant can have",
		"%c = OpSpecConstantOp %t OpIAdd":             "1:1: OpSpecConstantOp ends too soon: an operation such as IAdd (with no Op) must follow",
		`%s = OpExtInstImport "GLSL.std.451"`:         `1:1: the extended set "GLSL.std.451" is not in the grammar; did you mean GLSL.std.450?`,
		glsl + "%r = OpExtInst %t %glsl sqrt":         `2:25: the instruction "sqrt" of "GLSL.std.450" is not in the grammar; did you mean Sqrt?`,
		glsl + "%r = OpExtInst %t %gsl Sqrt":          "2:24: OpExtInst: its set %gsl is not the result of an earlier OpExtInstImport",
		"; Version: 1.3\n%a = OpCopyLogical %t %b":    "2:6: OpCopyLogical needs SPIR-V 1.4 or later, but the target is 1.3",
		"%t = OpTypeInt 8 1\n%c = OpConstant %t 128":  `2:20: "128" does not fit this 8-bit integer, which is from -128 to 127`,
		"%t = OpTypeFloat 16\n%c = OpConstant %t 1e5": `2:20: "1e5" is too large for the type half, whose infinity is written 0x1p+16`,
		"%t = OpTypeFloat 8 Float8E4M3EXT\n%c = OpConstant %t 0x1p+9":           "2:20: \"0x1p+9\" is too large for the type fp8e4m3, which ends at 448",
		"%t = OpTypeFloat 16\n%c = OpConstant %t 1." + strings.Repeat("0", 999): "2:20: a decimal half has at most 1000 characters",
		"%t = OpTypeStruct" + strings.Repeat(" %m", 65534):                      "1:1: OpTypeStruct has 65536 words, but an instruction can have at most 65535",
	} {
		module, err := Assemble([]byte(text), AssembleOptions{})
		if !errors.As(err, new(*Error)) || !strings.HasPrefix(err.Error(), want) || module != nil {
			t.Errorf("%.70q:\n got %v\nwant %s", text, err, want)
		}
	}
	if words := wordsOf(t, "%t = OpTypeStruct"+strings.Repeat(" %m", 65533)); words[0]>>16 != spirv.MaxInstructionWords {
		t.Errorf("the longest instruction starts with %#x", words[0])
	}
}

func TestCheckPlacesWhatTheModuleLacks(t *testing.T) {
	for text, line := range map[string]int{"; nothing": 1, "OpCapability Shader\nOpCapability Linkage\n": 2} {
		errs := Check([]byte(text), AssembleOptions{})
		if len(errs) != 1 || !strings.HasPrefix(errs[0].Error(), fmt.Sprint(line, ":1: ")) || !strings.Contains(errs[0].Error(), "OpMemoryModel") {
			t.Errorf("%q: %v", text, errs)
		}
	}
}

func FuzzAssemble(f *testing.F) {
	for _, text := range knownCases(f) {
		f.Add([]byte(text), false)
	}
	f.Add([]byte("; Version: 1.3\r\nOpUnknown(17, 2) 1 %0x10 = OpIAdd !7 \"a\\\"\r\n\" -1.5 %x\r\n"), true)
	f.Fuzz(func(t *testing.T, text []byte, preserve bool) {
		options := AssembleOptions{PreserveNumericIDs: preserve}
		module, err := Assemble(text, options)
		errs := Check(text, options)
		for _, err := range append(errs, err) {
			if placed, ok := errors.AsType[*Error](err); err != nil && (!ok || placed.Line > 1+bytes.Count(text, []byte("\n")) || strings.Contains(err.Error(), "\n")) {
				t.Fatalf("the error is not one line with a place: %q", err)
			}
		}
		if err == nil {
			checkListing(t, module)
		}
	})
}
