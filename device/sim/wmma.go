package sim

import (
	"cmp"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// tile arranges a wmma fragment, whose layout the manual leaves open. Sums of 16×16 lie as on
// today's hardware, since kernels peek at them. Elsewhere each lane has a run of the elements,
// with B's counted column by column, and repeats them if it has room.
func (d *decoder) tile(registers []operand, t ptx.Type, matrix ptx.Matrix, shape ptx.Shape) (f fragment, rows, cols int) {
	rows, cols, k := shape.MNK()
	f = newFragment(registers, t)
	switch {
	case matrix == ptx.MatrixA:
		cols = k
	case matrix == ptx.MatrixB:
		rows, cols = cols, k
	case rows == 16:
		return d.spread(f, layout.Accumulator(), cols), rows, cols
	}
	run := rows * cols / warpSize
	f.where = tabulate(len(registers)*f.perRegister(), func(lane, value int) int { return lane*run + value%run })
	return f, rows, cols
}

// A tileMove is a wmma.load or a wmma.store.
type tileMove struct {
	fragment
	rows, cols int
	address    address
	stride     operand
	across     bool // the fragment's rows are not contiguous in memory
}

func (d *decoder) tileMove(registers []operand, x *ptx.WmmaLoad) *tileMove {
	t := &tileMove{address: d.address(x.A, x.Space), across: (x.Layout == ptx.LayoutCol) != (x.Matrix == ptx.MatrixB)}
	t.fragment, t.rows, t.cols = d.tile(registers, x.Type, x.Matrix, x.Shape)
	dense := t.cols
	if t.across {
		dense = t.rows
	}
	t.stride = d.sourceOr(x.Stride, ptx.U32, uint64(dense))
	return t
}

// each visits every value of every lane: the bytes that hold it and its bit in them, and its register and its bit there.
func (t *tileMove) each(w *warp, writes bool, move func(data []byte, bit int, register *uint64, shift int)) {
	stride, width, per := int(w.uniform(t.stride, 32, "the stride")), t.width(), t.perRegister()
	w.uniform(t.address.base, 32, "the address")
	v := w.visit(0, writes)
	for value := range t.where {
		for l, index := range &t.where[value] {
			line, at := int(index)/t.cols, int(index)%t.cols
			if t.across {
				line, at = at, line
			}
			bit, size, element := (line*stride+at)*width, max(width/8, 1), t.address
			element.offset += uint64(bit / 8)
			p := element.find(w, l, size, size)
			v.moveTo(l)
			w.note(&v, &p)
			w.moveElementMark(t.registers[value/per], l, w.marked(l, p), bit%8, value%per*width, width, writes)
			move(p.data, bit%8, &w.reg(t.registers[value/per])[l], value%per*width)
		}
	}
	w.synchronise(allLanes)
}

func (d *decoder) loadTile(x *ptx.WmmaLoad) bool {
	t := d.tileMove(d.dests(x.D), x)
	return d.aligned(func(w *warp) {
		time := w.time
		t.each(w, false, func(data []byte, bit int, register *uint64, shift int) {
			*register = *register&(1<<shift-1) | getBytes(data)>>bit<<shift
		})
		if t.address.find(w, 0, 1, 1).block != nil {
			w.startLoad(time, t.registers)
		}
	})
}

func (d *decoder) storeTile(x *ptx.WmmaStore) bool {
	t := d.tileMove(d.sources(x.B, x.Type), &ptx.WmmaLoad{
		Matrix: ptx.MatrixD, Layout: x.Layout, Shape: x.Shape, Space: x.Space, Type: x.Type, A: x.A, Stride: x.Stride,
	})
	d.conveys(t.registers)
	return d.aligned(func(w *warp) {
		t.each(w, true, func(data []byte, _ int, register *uint64, shift int) { putBytes(data, *register>>shift) })
		w.cluster.progress++
	})
}

func (d *decoder) tileProduct(x *ptx.WmmaMma) bool {
	if x.SatFinite && x.DType != ptx.S32 {
		return d.refuse("(the saturation of floating-point sums, which PTX 6.5 removed)")
	}
	aType, bType := cmp.Or(x.AType, ptx.F16), cmp.Or(x.BType, ptx.F16)
	a, m, k := d.tile(d.sources(x.A, aType), aType, ptx.MatrixA, x.Shape)
	b, n, _ := d.tile(d.sources(x.B, bType), bType, ptx.MatrixB, x.Shape)
	c, _, _ := d.tile(d.sources(x.C, x.CType), x.CType, ptx.MatrixC, x.Shape)
	sum, _, _ := d.tile(d.dests(x.D), x.DType, ptx.MatrixD, x.Shape)
	sum.number.saturate = x.SatFinite
	o := warpOp{adder: adderOf(d.tensorCores(), a.number.float, b.number.float, sum.number.float), op: x.Op, round: x.Round}
	if aType == ptx.TF32 {
		o.adder.terms = 4 // ptxas builds it from m16n8k4
	}
	return d.product([3]int{m, n, k}, a, b, c, sum, o)
}
