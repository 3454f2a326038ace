package ptx

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The short ways through checking and printing must agree with the long ones.
func TestPlainInstructionsNeedNoCloserLook(t *testing.T) {
	var variants []*Variant
	for _, opcode := range []Opcode{OpcodeAdd, OpcodeMad, OpcodeMov, OpcodeShl, OpcodeSelp, OpcodeBra, OpcodeBfe, OpcodeLop3, OpcodeShflSync, OpcodeLdu, OpcodeNanosleep} {
		variants = slices.AppendSeq(variants, opcode.variants())
	}
	admitted := 0
	rapid.Check(t, func(r *rapid.T) {
		k := NewModule(rapid.SampledFrom([]Target{SM75, SM90a}).Draw(r, "target")).Kernel("k")
		m, label := k.function.module, k.Label()
		k.Place(label)
		others := []Operand{
			{}, label, label.Offset(4), k.Name(), ImmF32(1), ImmF64(1), TidX, Blank, k.Reg(Pred).Not(), k.Reg(U64).Offset(8), Imm(uint64(math.MaxUint64)),
			Imm(0), Imm(255), Imm(256), Imm(-128), Imm(-129), Imm(65536), Imm(-32769), Imm(math.MaxInt32), Imm(int64(1) << 32), m.Func("f").Reg(U32),
		}
		for range 50 {
			v := rapid.SampledFrom(variants).Draw(r, "variant")
			fields := make([]Operand, len(v.spec.fields))
			for _, info := range v.Operands {
				if fields[info.field] = k.Reg(U64); info.Type.Register() != 0 {
					fields[info.field] = k.Reg(info.Type)
				}
				if rapid.IntRange(0, 3).Draw(r, "odd") == 0 {
					fields[info.field] = rapid.SampledFrom(others).Draw(r, "operand")
				}
			}
			quick, careful, before := make([]Operand, len(v.Operands)), make([]Operand, len(v.Operands)), m.versions
			if !k.admitPlain(v, quick, fields) {
				continue
			}
			admitted++
			after := m.versions
			m.versions = before
			if v.arrange(careful, fields); !k.admit(v, careful, false, true, new(misfit)) || !slices.Equal(quick, careful) || m.versions != after {
				r.Fatalf("%s: only the short way admits %v", v.Mnemonic, quick)
			}
			k.SetGuard(rapid.SampledFrom([]Operand{{}, k.Reg(Pred), k.Reg(Pred).Not()}).Draw(r, "guard"))
			k.emitWithCare([]*Variant{v}, k.guard, fields)
		}
		text, err := m.Text()
		for _, in := range k.function.Body[1:] {
			if line := "\t" + string(k.function.AppendInstruction(nil, in)) + "\n"; !strings.Contains(string(text), line) {
				r.Fatalf("the text lacks %q (%v):\n%s", line, err, text)
			}
		}
	})
	if admitted == 0 {
		t.Error("no instruction was plain")
	}
}

func TestPrintingBeforeTheProcessHasMetAnInstruction(t *testing.T) {
	defer interned.byID.Store(interned.byID.Swap(nil))
	m := NewModule(SM80)
	m.Kernel("k").Comment("nothing yet")
	if text, err := m.Text(); err != nil || !strings.Contains(string(text), "\t// nothing yet\n") {
		t.Errorf("got %q, %v", text, err)
	}
}
