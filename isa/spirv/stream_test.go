package spirv_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
	"pgregory.net/rapid"
)

func TestEncodingErrors(t *testing.T) {
	tooMany := slices.Repeat([]spirv.ID{1}, spirv.MaxInstructionWords-1)
	aligned := spirv.MemoryAccessArgs{Aligned: 4}
	for want, in := range map[string]spirv.Instruction{
		"OpTypeStruct has 65536 words, but an instruction can have at most 65535": &spirv.OpTypeStruct{Result: 1, MemberTypes: tooMany},
		"OpString has 65538 words":                              &spirv.OpString{Result: 1, String: strings.Repeat("x", 4*65535)},
		"OpName: Name holds a NUL":                              &spirv.OpName{Target: 1, Name: "a\x00b"},
		"OpDecorate: Decoration lacks parameters, or has a str": &spirv.OpDecorate{Target: 1, Decoration: spirv.DecorationUserSemanticWith("a\x00")},
		"has 0 words of parameters, but enumerant 33 takes 1":   &spirv.OpDecorate{Target: 1, Decoration: spirv.DecorationBinding.With()},
		"OpTypeStruct: MemberTypes[1] is unset":                 &spirv.OpTypeStruct{Result: 1, MemberTypes: []spirv.ID{1, 0}},
		"OpSource: Source is set, so File before it must":       &spirv.OpSource{Source: spirv.Some("")},
		"MemoryAccess2 is set, so MemoryAccess before it must":  &spirv.OpCopyMemory{Target: 1, Source: 2, MemoryAccess2: aligned},
		"OpStore: MakePointerAvailable is unset":                &spirv.OpStore{MemoryAccess: spirv.MemoryAccessArgs{Mask: spirv.MemoryAccessMakePointerAvailable}},
		"OpStore: MemoryAccess has Extra parameters":            &spirv.OpStore{MemoryAccess: spirv.MemoryAccessArgs{Aligned: 4, Extra: []uint32{1}}},
		"OpSwitch: Cases does not fit in one word":              &spirv.OpSwitch{Cases: []spirv.Case{{Literal: 1 << 32, Label: 1}}},
		"states 3 words, but 1 are there":                       spirv.Raw{3 << 16},
	} {
		words, err := in.Append([]uint32{7})
		if err == nil || !strings.Contains(err.Error(), want) || !slices.Equal(words, []uint32{7}) {
			t.Errorf("got %d words and %v, want %q", len(words), err, want)
		}
	}
	if words, err := (&spirv.OpTypeStruct{Result: 1, MemberTypes: tooMany[1:]}).Append(nil); err != nil || words[0]>>16 != spirv.MaxInstructionWords {
		t.Errorf("the longest instruction: %v", err)
	}
}

func TestDecodeRefusesAnotherInstruction(t *testing.T) {
	for _, in := range []spirv.Raw{nil, raw(spirv.OpcodeISub, 1, 2, 3, 4), raw(spirv.OpcodeIAdd, 1, 2, 3), raw(spirv.OpcodeExtInst, 1, 2, 3, 1, 5)} {
		for _, into := range []spirv.Decodable{&spirv.OpIAdd{}, &spirv.OpLoad{}, &glsl.Sqrt{}} {
			if into.Decode(in) == nil {
				t.Errorf("%T takes %v", into, in)
			}
		}
	}
}

func TestFirstErrorSticksWithItsLine(t *testing.T) {
	var s spirv.Stream
	fork := s.Fork()
	_, file, line, _ := runtime.Caller(0)
	glsl.Pow{Type: 1, X: 2}.Emit(fork)
	spirv.OpName{Target: 1, Name: "\x00"}.Emit(&s)
	want := fmt.Sprintf("%s:%d: Pow: Y is unset; give it an id", file, line+1)
	if words, err := s.Finish(spirv.Version1_0); words != nil || err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestChosenResultsRaiseTheBound(t *testing.T) {
	var s spirv.Stream
	chosen, next := spirv.OpLabel{Result: 40}.Emit(&s), spirv.OpLabel{}.Emit(s.Fork())
	if chosen != 40 || next != 41 || s.Bound() != 42 {
		t.Errorf("got %d, %d and the bound %d", chosen, next, s.Bound())
	}
	if (spirv.OpLabel{Result: math.MaxUint32}).Emit(&s); s.Err() == nil {
		t.Error("no bound is above the last id")
	}
}

func TestImportHappensOnce(t *testing.T) {
	var s spirv.Stream
	set := spirv.OpExtInstImport{Name: glsl.ImportName}.Emit(&s)
	words := len(s.Words)
	if got := s.Fork().Import(glsl.ImportName); got != set || len(s.Words) != words {
		t.Errorf("imported again as %d", got)
	}
}

func TestHookPlacesAndShares(t *testing.T) {
	var globals spirv.Stream
	body := globals.Fork()
	var shared spirv.ID
	body.Hook = func(in spirv.Raw, form spirv.Form) spirv.ID {
		if form.Traits&spirv.DeclaresType == 0 {
			return body.Keep(in, form)
		}
		if shared == 0 {
			shared = globals.Keep(in, form)
		}
		return shared
	}
	spirv.OpUndef{Type: spirv.OpTypeBool{}.Emit(body)}.Emit(body)
	spirv.OpUndef{Type: spirv.OpTypeBool{}.Emit(body)}.Emit(body)
	if want := slices.Concat(raw(spirv.OpcodeUndef, 1, 2), raw(spirv.OpcodeUndef, 1, 3)); !slices.Equal(body.Words, want) || len(globals.Words) != 2 {
		t.Errorf("got %v and %v", globals.Words, body.Words)
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	s := spirv.Stream{Words: make([]uint32, 0, 256)}
	walker := spirv.NewWalker(spirv.Core(), 256)
	load := raw(spirv.OpcodeLoad, 1, 2, 3, uint32(spirv.MemoryAccessAligned), 4)
	chain := raw(spirv.OpcodeAccessChain, 1, 2, 3, 4, 5)
	for name, run := range map[string]func(){
		"Emit": func() {
			s.Words = s.Words[:0]
			x := spirv.OpIAdd{Type: 1, Operand1: 2, Operand2: 3}.Emit(&s)
			spirv.OpLoad{Type: 1, Pointer: x, MemoryAccess: spirv.MemoryAccessArgs{Aligned: 4}}.Emit(&s)
			spirv.OpAccessChain{Type: 1, Base: x, Indexes: []spirv.ID{x, x}}.Emit(&s)
			spirv.OpPhi{Type: 1, Incoming: []spirv.PairIdRefIdRef{{First: x, Second: x}}}.Emit(&s)
			spirv.OpSwitch{Selector: x, Default: x, Cases: []spirv.Case{{Literal: 1, Label: x}}}.Emit(&s)
			spirv.OpDecorate{Target: x, Decoration: spirv.DecorationBindingWith(uint32(x))}.Emit(&s)
			spirv.OpConstant{Type: 1, Value: spirv.Float64(1.5)}.Emit(&s)
			spirv.OpName{Target: x, Name: "sum"}.Emit(&s)
			glsl.Sqrt{Type: 1, X: x}.Emit(&s)
		},
		"Decode": func() {
			if new(spirv.OpLoad).Decode(load) != nil || new(spirv.OpAccessChain).Decode(chain) != nil {
				t.Error("no decoding")
			}
		},
		"Walk": func() {
			if walker.Walk(load) != nil || walker.Walk(chain) != nil {
				t.Error("no walking")
			}
			for r := range walker.Requirements(chain) {
				t.Error(r)
			}
		},
	} {
		if allocations := testing.AllocsPerRun(10, run); allocations != 0 || s.Err() != nil {
			t.Errorf("%s: %v allocations, %v", name, allocations, s.Err())
		}
	}
}

func TestNames(t *testing.T) {
	vendor, tool, _ := spirv.GeneratorName(7)
	got := fmt.Sprintln(spirv.OpcodeIAdd, spirv.Opcode(65000), spirv.Dim1D, spirv.Dim(77), spirv.MemoryAccessNone,
		spirv.MemoryAccessVolatile|spirv.MemoryAccessAligned|1<<30, spirv.CapabilityStorageUniform16, spirv.Version1_3, vendor, tool)
	const want = "OpIAdd Opcode(65000) 1D Dim(77) None Volatile|Aligned|0x40000000 UniformAndStorageBuffer16BitAccess 1.3 Khronos SPIR-V Tools Assembler\n"
	if got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestStringsOfEveryLength(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 1, 'a', 'b', 0x7f, 0x80, 0x81, 0xff}), 0, 13).Draw(t, "text")
		words, err := (&spirv.OpExtension{Name: string(text)}).Append(nil)
		if (err != nil) != slices.Contains(text, 0) {
			t.Fatalf("got %v", err)
		}
		if want := slices.Concat(text, make([]byte, 4-len(text)%4)); err == nil && !slices.Equal(spirv.Bytes(words[1:]), want) {
			t.Fatalf("got %#x", words)
		}
	})
}
