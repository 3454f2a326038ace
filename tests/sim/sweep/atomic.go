package sweep

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

var atomics = []ptx.Opcode{ptx.OpcodeAtom, ptx.OpcodeRed}

// IsAtomic reports whether the case is an atom or a red. Its inputs are then what memory holds and the instruction's
// own, and its results are what memory holds afterwards and, for an atom, what it returns.
func (c Case) IsAtomic() bool { return slices.Contains(atomics, c.Opcode) }

// A scratch is the registers that a case may use beside its operands.
type scratch struct {
	word ptx.Operand
	// global and shared are the addresses of cellBytes that only this thread uses.
	global, shared ptx.Operand
}

const cellBytes = 16

func newScratch(k *ptx.Stream) scratch {
	return scratch{k.Reg(ptx.B32), k.Reg(ptx.B64), k.Reg(ptx.B64)}
}

func (s scratch) operands() []ptx.Operand { return []ptx.Operand{s.word, s.global, s.shared} }

// maxRows bounds the rows of an atomic case, each of which has a cell in a global variable.
const maxRows = 1 << 16

func (s scratch) findCells(k *ptx.Stream) error {
	cells := func(name string, space ptx.Space, count int) ptx.Operand {
		return k.Function().Module().Declare(ptx.Symbol{Name: name, Space: space, Type: ptx.B8, Align: cellBytes, Dims: []int{count * cellBytes}})
	}
	return parser.Inline(k, `.reg .b32 lane; mov.u32 lane, %tid.x; mov.u32 %0, %ctaid.x; mad.lo.u32 %0, %0, WARP_SZ, lane;
		mov.u64 %1, %3; mad.wide.u32 %1, %0, %5, %1; mov.u64 %2, %4; mad.wide.u32 %2, lane, %5, %2;`,
		append(s.operands(), cells("globalCells", ptx.Global, maxRows), cells("sharedCells", ptx.Shared, warpSize), ptx.Imm(cellBytes))...)
}

// newAtomicCase leaves out the variants that differ only in ordering or caching, and those too wide for a column.
func newAtomicCase(v *ptx.Variant) (c Case, wanted bool) {
	c = Case{Variant: v}
	space, last := v.Modifier("space"), v.Operands[len(v.Operands)-1]
	if space != "global" && space != "shared" || v.Modifier("sem") != "" || v.Modifier("scope") != "" || c.Has("L2::cache_hint") || last.Type == ptx.B128 {
		return c, false
	}
	t, count := last.Type, max(last.Len, 1)
	for _, info := range v.Operands {
		// The address stands for both what is stored there first, and what is loaded from there last.
		if info.Address || info.Role == ptx.Out {
			c.Results = append(c.Results, slices.Repeat([]ptx.Type{t}, count)...)
		}
		if info.Address || info.Role != ptx.Out {
			c.Inputs = append(c.Inputs, slices.Repeat([]ptx.Type{t}, count)...)
		}
	}
	cell := len(c.Results) + len(c.Inputs) + 1 + slices.Index([]string{"global", "shared"}, space)
	var before, after string
	for i := range count {
		before += fmt.Sprintf("st.%s.%v [%%%d+%d], %%%d; ", space, storedAs(t), cell, i*t.Bits()/8, len(c.Results)+i)
		after += fmt.Sprintf("; ld.%s.%v %%%d, [%%%d+%d]", space, storedAs(t), i, cell, i*t.Bits()/8)
	}
	var operands []string
	next := len(c.Results) + count
	for _, info := range v.Operands {
		switch {
		case info.Address:
			operands = append(operands, fmt.Sprintf("[%%%d]", cell))
		case info.Role == ptx.Out:
			operands = append(operands, placeholders(count, info.Len))
		default:
			operands, next = append(operands, placeholders(next, info.Len)), next+count
		}
	}
	c.Text = before + v.Mnemonic + " " + strings.Join(operands, ", ") + after
	return c, true
}

// placeholders spells a vector of operands from the first on, or a scalar if the length is 0.
func placeholders(first, length int) string {
	if length == 0 {
		return fmt.Sprint("%", first)
	}
	elements := make([]string, length)
	for i := range elements {
		elements[i] = placeholders(first+i, 0)
	}
	return "{" + strings.Join(elements, ", ") + "}"
}
