package spvasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func listingOf(module []byte, options DisassembleOptions) (string, error) {
	var text strings.Builder
	err := Disassemble(&text, module, options)
	return text.String(), err
}

func mustDisassemble(t testing.TB, module []byte, options DisassembleOptions) string {
	t.Helper()
	listing, err := listingOf(module, options)
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

func TestKnownCasesSurviveTextInEitherByteOrder(t *testing.T) {
	for name, text := range knownCases(t) {
		module := mustAssemble(t, text)
		listing := mustDisassemble(t, module, DisassembleOptions{RawIDs: true})
		if !bytes.Equal(mustAssemble(t, listing), module) {
			t.Errorf("%s changes on its way through\n%s", name, listing)
		}
		var swapped []byte
		for at := 0; at < len(module); at += 4 {
			swapped = binary.BigEndian.AppendUint32(swapped, binary.LittleEndian.Uint32(module[at:]))
		}
		if got := mustDisassemble(t, swapped, DisassembleOptions{RawIDs: true}); got != listing {
			t.Errorf("%s, big-endian:\n%s", name, got)
		}
	}
}

func TestListing(t *testing.T) {
	module := mustAssemble(t, `OpName %1 "a.b" OpName %2 "a_b" OpName %3 "4" OpDecorateStringGOOGLE %1 HlslSemanticGOOGLE "\"\\"
		%1 = OpLabel %2 = OpLabel %4 = OpLabel %5 = OpTypeInt 8 1 %6 = OpConstant %5 -1 %7 = OpTypeArray %5 %6`)
	const want = `; SPIR-V
; Version: 1.6
; Generator: Khronos SPIR-V Tools Assembler; 0
; Bound: 8
; Schema: 0
               OpName %a_b "a.b"
               OpName %a_b_0 "a_b"
               OpName %4 "4"
               OpDecorateString %a_b UserSemantic "\"\\"
        %a_b = OpLabel
      %a_b_0 = OpLabel
        %4_0 = OpLabel
       %char = OpTypeInt 8 1
    %char_n1 = OpConstant %char -1
%_arr_char_char_n1 = OpTypeArray %char %char_n1
`
	if got := mustDisassemble(t, module, DisassembleOptions{}); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"OpNop OpUnknown(9999, 1)":  "instruction 2, at word 6: opcode 9999 is not in the grammar",
		"OpCapability !9999":        "instruction 1, at word 5: OpCapability: Capability 9999 is not in the grammar",
		"OpNop !0x00050000":         "instruction 2, at word 6: an instruction of opcode 0 states 5 words, but 1 are there",
		"OpStore %1 !0":             "instruction 1, at word 5: OpStore: it has an id of 0",
		"%1 = OpLabel %1 = OpLabel": "instruction 2, at word 7: OpLabel: %1 is defined already",
	} {
		_, err := listingOf(mustAssemble(t, text), DisassembleOptions{})
		if !errors.As(err, new(*spirv.Fault)) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAWriteErrorComesBack(t *testing.T) {
	reader, writer := io.Pipe()
	reader.CloseWithError(os.ErrPermission)
	module := mustAssemble(t, strings.Repeat("OpNop\n", 10000))
	if err := Disassemble(writer, module, DisassembleOptions{}); !errors.Is(err, os.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestMemoryFollowsTheInput(t *testing.T) {
	doubling := `OpName %1 "t"`
	for id := 2; id < 100; id++ {
		doubling += fmt.Sprintf(" %%%d = OpTypeArray %%%d %%%[2]d", id, id-1)
	}
	for name, text := range map[string]string{
		"names that double": doubling,
		"huge ids":          "%4294967294 = OpTypeVoid %name = OpUndef %4294967294",
		"one long line":     `OpName %1 "` + strings.Repeat("n", 1e5) + `" %2 = OpTypeStruct` + strings.Repeat(" %1", 1000),
	} {
		var err error
		used := testtool.BytesAllocated(func() { err = Disassemble(io.Discard, mustAssemble(t, text), DisassembleOptions{}) })
		if err != nil || used > 32<<20 {
			t.Errorf("%s: %d bytes, %v", name, used, err)
		}
	}
}

func TestDecimals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		power, _ := strconv.Atoi("1" + strings.Repeat("0", rapid.IntRange(0, 9).Draw(t, "zeros")))
		for _, value := range []uint32{rapid.Uint32().Draw(t, "value"), rapid.Uint32Max(1e6).Draw(t, "id"), uint32(power), uint32(power - 1)} {
			want := strconv.FormatUint(uint64(value), 10)
			back, ok := plainDecimal(want)
			if got := string(appendDecimal([]byte("%"), value)); got != "%"+want || back != value || !ok {
				t.Fatalf("%d: written as %s, read as %d", value, got, back)
			}
		}
	})
}

// stricter matches what the assembler refuses though a listing may hold it.
var stricter = regexp.MustCompile(`does not fit|the width of|SPIR-V|%4294967295`)

// checkListing checks that a module's listing, if it has one, is the listing of what it assembles to.
func checkListing(t *testing.T, module []byte) {
	t.Helper()
	options := DisassembleOptions{RawIDs: true, NoHeader: true}
	listing, err := listingOf(module, options)
	named, namedErr := listingOf(module, DisassembleOptions{})
	if (err == nil) != (namedErr == nil) {
		t.Fatalf("with numbers: %v; with names: %v", err, namedErr)
	}
	if err != nil {
		return
	}
	text := listing + "; end\n"
	back, err := Assemble([]byte(text), AssembleOptions{PreserveNumericIDs: true})
	if err != nil {
		if !stricter.MatchString(err.Error()) {
			t.Fatalf("%v\n%s", err, text)
		}
		return
	}
	if again := mustDisassemble(t, back, options); again != listing {
		t.Fatalf("first\n%s\nthen\n%s", listing, again)
	}
	if _, err := Assemble([]byte(named), AssembleOptions{Version: spirv.LatestVersion}); err != nil {
		t.Fatalf("%v\n%s", err, named)
	}
}

func FuzzDisassemble(f *testing.F) {
	for _, text := range knownCases(f) {
		f.Add(mustAssemble(f, text))
	}
	f.Fuzz(checkListing)
}

func TestHostileStringsStayText(t *testing.T) {
	piece := rapid.SampledFrom([]string{`"`, `\`, "\n", "\r", "\r\n", ";", " ", "%2 = OpTypeVoid", "*/", "é", "\xff", "\ufeff", "1", "_0"})
	rapid.Check(t, func(t *rapid.T) {
		var s spirv.Stream
		for range 3 {
			text := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), "")
			spirv.OpName{Target: spirv.OpString{String: text}.Emit(&s), Name: text}.Emit(&s)
		}
		words, _ := s.Finish(spirv.Version1_0)
		listing, err := listingOf(spirv.Bytes(words), DisassembleOptions{NoHeader: rapid.Bool().Draw(t, "NoHeader")})
		back, backErr := Assemble([]byte(listing), AssembleOptions{})
		if err != nil || backErr != nil || !bytes.Equal(back[4*spirv.HeaderWords:], spirv.Bytes(s.Words)) {
			t.Fatalf("%v, %v:\n%s", err, backErr, listing)
		}
	})
}
