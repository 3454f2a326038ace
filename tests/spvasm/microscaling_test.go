package spvasm_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// Every code is listed as spirv-dis lists it, and comes back. spirv-as refuses or misreads some of that listing.
func TestMicroscalingBits(t *testing.T) {
	for _, c := range []struct {
		bits              int
		encoding, misread string
	}{
		{4, "Float4E2M1EXT", `-?0x1p-1`}, {6, "Float6E2M3EXT", `-?0x\S*p-\d`}, {6, "Float6E3M2EXT", `-?0x\S*p-[34]`},
		{8, "Float8UnsignedE8M0EXT", `0x1p\+128`}, {8, "MXInt8EXT", `-0x1p\+1`},
	} {
		text := constants(fmt.Sprint("OpTypeFloat ", c.bits, " ", c.encoding), 1<<c.bits, func(i int) string { return fmt.Sprint("!", i) })
		module, err := spvasm.Assemble([]byte(text), spvasm.AssembleOptions{})
		testfiles.Must(t, err)
		listing, err := sameText(t, c.encoding, module, spvasm.DisassembleOptions{})
		testfiles.Must(t, err)
		if back, err := spvasm.Assemble(listing, spvasm.AssembleOptions{}); !bytes.Equal(back, module) {
			t.Errorf("%s: the bits do not survive text: %v", c.encoding, err)
		}
		mustAgree(t, c.encoding, regexp.MustCompile(" "+c.misread+"\n").ReplaceAllString(string(listing), " 1\n"))
	}
	for _, typ := range []string{"8 Float4E2M1EXT", "8 Float6E3M2EXT", "32 MXInt8EXT", "4 Float8UnsignedE8M0EXT"} {
		if _, err := sameWords(t, typ, []byte("%1 = OpTypeFloat "+typ), false); err == nil {
			t.Errorf("the width of %s is taken", typ)
		}
	}
}

func TestMicroscalingLiteralsAreReadAlike(t *testing.T) {
	for typ, literals := range map[string]string{
		"8 Float8UnsignedE8M0EXT": "0 -0 1 +1 -1 1.5 3 .25 32 1e-50 1e39 0x1.8p+0 0x0.8p+0 0x2p+0 0x1p-127 0x1p-128 0x1p+129 0x40 inf nan 1_6 -",
		"8 MXInt8EXT":             "0 -0 1 -1 1.5 1.984375 -0.015625 1.99 2 0.3 0x1.fcp+0 0x1.ffp+0 0x1p-7 0x0.8p+0 0x40 inf",
		"4 Float4E2M1EXT":         "0 -0 0.5 1.5 -3 6 6.5 8 1e39 0.01",
		"6 Float6E2M3EXT":         "0 -0 0.125 1.5 -3 7.5 7.9 8",
		"6 Float6E3M2EXT":         "0 -0 0.0625 1.5 -3 7 28 30",
	} {
		for literal := range strings.FieldsSeq(literals) {
			_, _ = sameWords(t, typ+" "+literal, []byte(constants("OpTypeFloat "+typ, 1, func(int) string { return literal })), false) // refusing alike is agreement too
		}
	}
}

// The right codes are from the tables of the OCP Microscaling Formats specification.
func TestMicroscalingLiteralsThatSpirvAsMisreads(t *testing.T) {
	const refused = 0xffff
	for _, c := range []struct {
		typ, literal string
		want         uint32
	}{
		{"6 Float6E2M3EXT", "6", 0x1c}, {"6 Float6E2M3EXT", "0x0.8p+0", 4}, {"4 Float4E2M1EXT", "0x0.8p+0", 1},
		{"4 Float4E2M1EXT", "1.9", 4}, {"4 Float4E2M1EXT", "2.5", 4}, {"4 Float4E2M1EXT", "0x1p+3", refused}, {"6 Float6E3M2EXT", "0x1p+5", refused},
	} {
		text := []byte(constants("OpTypeFloat "+c.typ, 1, func(int) string { return c.literal }))
		got := uint32(refused)
		if module, err := spvasm.Assemble(text, spvasm.AssembleOptions{}); err == nil {
			got = binary.LittleEndian.Uint32(module[len(module)-4:])
		}
		if got != c.want {
			t.Errorf("%s %s is %#x, want %#x", c.typ, c.literal, got, c.want)
		}
	}
}
