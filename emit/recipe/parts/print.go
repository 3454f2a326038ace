package parts

import (
	"fmt"
	"strings"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// printMatrix writes the loops that print a heading and each element. element gives a value, and whether this thread prints it.
func printMatrix(k *ptxbuild.Function, name string, s Shape, first ptx.Operand, element func(row, column ptx.Operand) (value, mine ptx.Operand), sync func()) {
	k.If(first, func() { k.Printf(strings.ReplaceAll(name, "%", "%%") + fmt.Sprintf(": %v\n", s)) })
	upTo := func(n int, body func(ptx.Operand)) {
		k.For(k.Var(ptx.U32, ptx.Imm(0)), ptx.Imm(n), ptx.Imm(1), body, ptxbuild.NoUnroll())
	}
	upTo(s.Rows, func(row ptx.Operand) {
		upTo(s.Columns, func(column ptx.Operand) {
			sync()
			value, mine := element(row, column)
			k.If(mine, func() {
				if s.Type.IsInteger() {
					k.Printf("%9d", value)
				} else {
					k.Printf(" %8.4g", value)
				}
			})
		})
		sync()
		k.If(first, func() { k.Printf("\n") })
	})
}

// Print prints the tile as a matrix, for debugging. Let one team do so at a time.
// Warpgroup n keeps its order through the named barrier 15 - n.
func (r Registers) Print(name string) {
	k, threads, sum := r.team.k, r.team.warps*warpSize, nvidia.PTXType(sumType(r.shape.Type))
	sync := k.SyncWarp
	if r.team.warps > 1 {
		barrier := k.Sub(ptx.Imm(15), k.Div(ptx.TidX, ptx.Imm(threads)))
		sync = func() { k.SyncThreads(barrier, threads) }
	}
	// An element's place is one number, so that finding it is one comparison for each that the thread holds.
	top, left := r.Corner()
	corner, values := k.Mad(top, ptx.Imm(r.shape.Columns), left), r.unpacked()
	printMatrix(k, name, r.shape, k.Compare(ptx.CmpEQ, corner, ptx.Imm(0)), func(row, column ptx.Operand) (value, mine ptx.Operand) {
		place := k.Sub(k.Mad(row, ptx.Imm(r.shape.Columns), column), corner)
		value, mine = k.Var(sum, ptx.Imm(0)), k.Var(ptx.Pred, ptx.Imm(0))
		for _, c := range values {
			here := k.Compare(ptx.CmpEQ, place, ptx.Imm(c.at.Row*r.shape.Columns+c.at.Col))
			value, mine = k.Select(here, k.Convert(sum, c.register), value), k.Or(mine, here)
		}
		return value, mine
	}, sync)
}

// Print has the thread print the tile as a matrix, for debugging. Let one thread do so, once it may read the tile.
// FP4 is printed without its scale factors.
func (s Shared) Print(name string) {
	k, t := s.k, s.stored.Type.Element()
	always := k.Var(ptx.Pred, ptx.Imm(1))
	printMatrix(k, name, s.Shape(), always, func(row, column ptx.Operand) (value, mine ptx.Operand) {
		if t != dtype.E2M1 {
			return k.Load(ptx.Shared, nvidia.PTXType(t), s.At(row, column)), always
		}
		pair, along := k.Unpack(k.Load(ptx.Shared, ptx.E2M1x2, s.At(row, column))), column
		if s.transposed {
			along = row
		}
		even := k.Compare(ptx.CmpEQ, k.And(along, ptx.Imm(1)), ptx.Imm(0))
		return k.Select(even, k.Convert(ptx.F32, pair[0]), k.Convert(ptx.F32, pair[1])), always
	}, func() {})
}
