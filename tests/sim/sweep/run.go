package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// A Batch is cases that share a kernel, in which each thread computes one row of every case.
type Batch struct {
	Cases  []Case
	Target ptx.Target
	// Rows is a multiple of the size of a warp.
	Rows int

	// chosen holds the values of every input, where the usual ones are not wanted.
	chosen []uint64
}

// An Outcome is the bits that a case read and wrote, by operand and row.
type Outcome struct {
	Case            Case
	Inputs, Results [][]uint64
}

// Row returns the values of one row of an outcome's inputs or results.
func Row(columns [][]uint64, row int) []uint64 {
	values := make([]uint64, len(columns))
	for i, column := range columns {
		values[i] = column[row]
	}
	return values
}

const warpSize = 32

// Batches groups cases by the version of PTX that they need, so that an old driver refuses only what it must.
func Batches(cases []Case, target ptx.Target, rows int) (batches []Batch) {
	const most = 128
	cases = slices.Clone(cases)
	slices.SortStableFunc(cases, func(a, b Case) int { return cmp.Compare(a.version, b.version) })
	for i, c := range cases {
		if i == 0 || c.version != cases[i-1].version || len(batches[len(batches)-1].Cases) == most {
			batches = append(batches, Batch{Target: target, Rows: rows})
		}
		last := &batches[len(batches)-1]
		last.Cases = append(last.Cases, c)
	}
	return batches
}

// A columnKey names the values that all cases use for an input.
type columnKey struct {
	t        ptx.Type
	position int
}

// columns lists the inputs of a batch in the order in which they lie in memory.
func (b Batch) columns() (keys []columnKey) {
	for _, c := range b.Cases {
		for position, t := range c.Inputs {
			if key := (columnKey{t, position}); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (b Batch) column(key columnKey) []uint64 {
	if b.chosen == nil || key.t != b.Cases[0].Inputs[0] {
		return column(key.t, key.position, b.Rows)
	}
	values := make([]uint64, b.Rows)
	for row := range values {
		for i := range key.t.Lanes() {
			values[row] |= b.chosen[(row+5*i+11*key.position)%len(b.chosen)] << (i * widthOf(key.t))
		}
	}
	return values
}

// PTX returns the kernel. Its parameters are the inputs and the results, as columns of 64-bit words.
func (b Batch) PTX() ([]byte, error) {
	m := ptx.NewModule(b.Target)
	k := m.Kernel("sweep")
	in, out := k.Reg(ptx.B64), k.Reg(ptx.B64)
	m.Fail(parser.Inline(k, `.reg .b32 block, row; mov.u32 block, %ctaid.x; mov.u32 row, %tid.x; mad.lo.u32 row, block, WARP_SZ, row;
		ld.param.u64 %0, [%2]; mad.wide.u32 %0, row, 8, %0; ld.param.u64 %1, [%3]; mad.wide.u32 %1, row, 8, %1;`,
		in, out, k.Param("inputs", ptx.U64), k.Param("results", ptx.U64)))
	keys, stored, spare := b.columns(), 0, newScratch(k)
	word := spare.word
	if b.Cases[0].IsAtomic() {
		m.Fail(spare.findCells(k))
	}
	for _, c := range b.Cases {
		registers := c.registers(k)
		for i, t := range c.Inputs {
			r, at := registers[len(c.Results)+i], in.Offset(int64(8*b.Rows*slices.Index(keys, columnKey{t, i})))
			if t == ptx.Pred {
				ptx.Ld{Space: ptx.Global, Type: ptx.B32, D: word, A: at}.Emit(k)
				ptx.Setp{Cmp: ptx.CmpNE, Type: ptx.B32, P: r, A: word, B: ptx.Imm(0)}.Emit(k)
			} else {
				ptx.Ld{Space: ptx.Global, Type: storedAs(t), D: r, A: at}.Emit(k)
			}
			if bits := t.Bits(); bits == 16 || bits == 32 {
				// This adds 0, but leaves stray bits above the value in a simulator that has wider registers.
				half := ptx.Imm((0x35 + 2*i) << (bits / 2))
				ptx.Mad{Mode: ptx.ModeLo, Type: ptx.TypeOf(ptx.UnsignedKind, bits), D: r, A: half, B: half, C: r}.Emit(k)
			}
		}
		m.Fail(parser.Inline(k, c.withCarry(), append(registers, spare.operands()...)...))
		for i, t := range c.Results {
			r := registers[i]
			if t == ptx.Pred {
				ptx.Selp{Type: ptx.B32, D: word, A: ptx.Imm(1), B: ptx.Imm(0), C: r}.Emit(k)
				r, t = word, ptx.B32
			}
			ptx.St{Space: ptx.Global, Type: storedAs(t), A: out.Offset(int64(8 * b.Rows * stored)), B: r}.Emit(k)
			stored++
		}
	}
	ptx.Ret{}.Emit(k)
	return m.Text()
}

// withCarry returns the instruction between others that move the carry flag from and to its predicates, by way of an extra word.
func (c Case) withCarry() string {
	text, word := c.Text+";", len(c.Results)+len(c.Inputs)
	if c.Effects.Reads&ptx.CarryFlag != 0 {
		text = fmt.Sprintf("selp.b32 %%%[1]d, 1, 0, %%%[2]d; add.cc.u32 %%%[1]d, %%%[1]d, -1; ", word, word-1) + text
	}
	if c.Effects.Writes&ptx.CarryFlag != 0 {
		text += fmt.Sprintf(" addc.u32 %%%[1]d, 0, 0; setp.ne.b32 %%1, %%%[1]d, 0;", word)
	}
	return text
}

// Run runs the batch, and returns the outcome of each case.
func (b Batch) Run(ctx context.Context, d device.Device) (outcomes []Outcome, err error) {
	code, err := b.PTX()
	if err != nil {
		return nil, err
	}
	keys, inputs, resultCount := b.columns(), []uint64(nil), 0
	for _, key := range keys {
		inputs = append(inputs, b.column(key)...)
	}
	for _, c := range b.Cases {
		resultCount += len(c.Results)
	}
	// The results follow the inputs.
	buffer, err := device.Upload(d, append(inputs, make([]uint64, resultCount*b.Rows)...))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, buffer.Free()) }()
	out := buffer.Slice(8*len(inputs), 8*resultCount*b.Rows)
	if err := device.Run(ctx, d, device.Kernel{Code: code, Block: device.Dim3{X: warpSize}}, device.Dim3{X: b.Rows / warpSize}, buffer, out); err != nil {
		return nil, err
	}
	results, err := device.Download[uint64](out)
	if err != nil {
		return nil, err
	}
	for _, c := range b.Cases {
		o := Outcome{Case: c}
		for i, t := range c.Inputs {
			o.Inputs = append(o.Inputs, inputs[slices.Index(keys, columnKey{t, i})*b.Rows:][:b.Rows])
		}
		for range c.Results {
			o.Results, results = append(o.Results, results[:b.Rows]), results[b.Rows:]
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}
