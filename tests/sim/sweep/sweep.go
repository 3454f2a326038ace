// Package sweep runs every variant of PTX's arithmetic, conversion, atomic and warp-level instructions on edge
// values and random ones, on any device. The simulator's tests compare the results with references, and the GPU kit
// compares them with hardware.
package sweep

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// A Case is one instruction.
type Case struct {
	*ptx.Variant
	// Text is the instruction, in which %0, %1 and so on stand for the results, the inputs, and then a scratch's registers.
	Text string
	// Results and Inputs give the operands' types. The last of each is the carry flag, if the instruction writes or reads it.
	Results, Inputs []ptx.Type
	// Selectors holds the selector of each operand of a video instruction, and Minus those that it negates.
	Selectors []string
	Minus     []bool
	// Table is the literal of a lop3.
	Table uint8

	version ptx.Version
}

// Opcodes returns the instructions whose results depend on nothing but registers, and the atomic ones.
func Opcodes() []ptx.Opcode {
	all := ptx.Opcodes()
	between := func(first, last ptx.Opcode) []ptx.Opcode {
		return all[slices.Index(all, first) : slices.Index(all, last)+1]
	}
	return slices.Concat(between(ptx.OpcodeAdd, ptx.OpcodePrmt), between(ptx.OpcodeCvt, ptx.OpcodeCvtPack),
		between(ptx.OpcodeShfl, ptx.OpcodeElectSync), between(ptx.OpcodeVadd, ptx.OpcodeVset4), atomics)
}

// ScalarVideo lists the instructions for which ptxas writes code that departs from the manual.
var ScalarVideo = []ptx.Opcode{
	ptx.OpcodeVadd, ptx.OpcodeVsub, ptx.OpcodeVabsdiff, ptx.OpcodeVmin, ptx.OpcodeVmax, ptx.OpcodeVshl, ptx.OpcodeVshr, ptx.OpcodeVmad, ptx.OpcodeVset,
}

// Cases returns a case for each variant of an instruction that a target has in the newest version of PTX.
func Cases(opcode ptx.Opcode, target ptx.Target) (cases []Case) {
	random := seeded(string(opcode))
	for v := range ptx.Internal.Variants(opcode) {
		c, wanted := Case{}, true
		if slices.Contains(atomics, opcode) {
			c, wanted = newAtomicCase(v)
		} else {
			c = newCase(v, random)
		}
		if wanted && c.fits(target) {
			cases = append(cases, c)
		}
	}
	return cases
}

func seeded(name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

// Has reports whether the case has a modifier, such as "ftz".
func (c Case) Has(modifier string) bool { return strings.Contains(c.Mnemonic+".", "."+modifier+".") }

func newCase(v *ptx.Variant, random *rand.Rand) Case {
	c := Case{Variant: v, Text: v.Mnemonic, Table: uint8(random.Uint32())}
	_, syntax, _ := strings.Cut(v.Syntax, " ")
	spellings := strings.Split(syntax, ", ")
	for _, info := range v.Operands {
		if info.Role == ptx.Out {
			c.Results = append(c.Results, info.Type)
		}
	}
	if v.Effects.Writes&ptx.CarryFlag != 0 {
		c.Results = append(c.Results, ptx.Pred)
	}
	input := func(t ptx.Type) string {
		c.Inputs = append(c.Inputs, t)
		return fmt.Sprint("%", len(c.Results)+len(c.Inputs)-1)
	}
	for i, info := range v.Operands {
		separator, text := ", ", ""
		switch {
		case info.Role == ptx.Out:
			separator, text = []string{" ", "|"}[i], fmt.Sprint("%", i)
		case info.Name == "memberMask":
			text = "-1"
		case info.Name == "lut":
			text = fmt.Sprint(c.Table)
		case info.Len > 0:
			elements := make([]string, info.Len)
			for e := range elements {
				elements[e] = input(info.Type)
			}
			text = "{" + strings.Join(elements, ", ") + "}"
		default:
			text = input(info.Type)
		}
		c.Text += separator + c.mark(text, spellings[min(i, len(spellings)-1)], random)
	}
	if v.Effects.Reads&ptx.CarryFlag != 0 {
		input(ptx.Pred)
	}
	return c
}

// mark gives an operand a selector and a sign at random, where its spelling in the syntax line allows them.
func (c *Case) mark(operand, spelling string, random *rand.Rand) string {
	selector := ""
	if strings.HasSuffix(spelling, "sel") || strings.HasSuffix(spelling, "sel}") && random.IntN(3) > 0 {
		selector = c.selector(spelling[0] == 'd', random)
		operand += "." + selector
	}
	minus := strings.HasPrefix(spelling, "{-}") && random.IntN(2) == 0
	if minus {
		operand = "-" + operand
	}
	c.Selectors, c.Minus = append(c.Selectors, selector), append(c.Minus, minus)
	return operand
}

// Parts returns how many parts of a register a video instruction works on at once.
func (c Case) Parts() int {
	return max(strings.IndexByte("01234", c.Opcode[len(c.Opcode)-1]), 1)
}

func (c Case) selector(result bool, random *rand.Rand) string {
	parts := c.Parts()
	if parts == 1 {
		return []string{"b0", "b1", "b2", "b3", "h0", "h1"}[random.IntN(6)]
	}
	selector, written := map[int]string{2: "h", 4: "b"}[parts], 1+random.IntN(1<<parts-1)
	for i := parts - 1; i >= 0; i-- {
		if !result {
			selector += fmt.Sprint(random.IntN(2 * parts))
		} else if written>>i&1 != 0 {
			selector += fmt.Sprint(i)
		}
	}
	return selector
}

// fits reports whether the target has the case, and notes the version of PTX that it needs.
func (c *Case) fits(target ptx.Target) bool {
	m := ptx.NewModule(target)
	k := m.Kernel("trial")
	err := parser.Inline(k, c.Text+";", append(c.registers(k), newScratch(k).operands()...)...)
	c.version = m.Version()
	return err == nil
}

func (c Case) registers(k *ptx.Stream) (all []ptx.Operand) {
	for _, t := range slices.Concat(c.Results, c.Inputs) {
		if t != ptx.Pred {
			t = storedAs(t)
		}
		all = append(all, k.Reg(t))
	}
	return all
}

// Modelled reports whether the simulator runs the case. The manual does not give the bits that decide the results of .oob,
// and the simulator's arithmetic ends with PTX 9.2.
func (c Case) Modelled() bool { return c.Since() <= ptx.PTX92 && !c.Has("oob") }

func storedAs(t ptx.Type) ptx.Type { return ptx.TypeOf(ptx.BitsKind, max(t.Bits(), 8)) }
