package sim

import (
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

func (d *decoder) mma(x ptx.Instruction) bool {
	if x, sparse := asWarpProduct(x); x != nil {
		return d.warpProduct(x, sparse)
	}
	switch x := x.(type) {
	case *ptx.WmmaLoad:
		return d.loadTile(x)
	case *ptx.WmmaStore:
		return d.storeTile(x)
	case *ptx.WmmaMma:
		return d.tileProduct(x)
	}
	return false
}

// elementNumber returns the format of one element of a PTX type.
func elementNumber(t ptx.Type) number {
	if f := formatOf(t); f != 0 {
		return newNumber(f.Bits(), f, false)
	}
	return newNumber(t.Bits()/t.Lanes(), 0, isSigned(t))
}

// A fragment is a matrix spread over the registers of a warp.
type fragment struct {
	registers []operand
	where     places
	number    number
	contained bool // each element has a byte to itself
}

func (f *fragment) width() int {
	if f.contained {
		return 8
	}
	return f.number.bits
}

func (f *fragment) perRegister() int { return max(32/f.width(), 1) }

func newFragment(registers []operand, t ptx.Type) fragment {
	return fragment{registers: registers, number: elementNumber(t)}
}

// spread gives a fragment one of package layout's arrangements, in a matrix with rows of the given width.
func (d *decoder) spread(f fragment, arrangement layout.Fragment, rowWidth int) fragment {
	f.where = d.placesOf(arrangement, len(f.registers)*f.perRegister(), rowWidth)
	return f
}

//go:norace
func (f *fragment) read(w *warp, matrix []float64) {
	width, per := f.width(), f.perRegister()
	for value := range f.where {
		register, shift, where := w.reg(f.registers[value/per]), value%per*width, &f.where[value]
		switch {
		case width == 64:
			for l, index := range where {
				matrix[index] = math.Float64frombits(register[l])
			}
		case f.number.float == minifloat.F32:
			for l, index := range where {
				matrix[index] = float64(math.Float32frombits(uint32(register[l])))
			}
		case f.contained:
			for l, index := range where {
				matrix[index] = f.number.contained(uint32(register[l] >> shift))
			}
		default:
			for l, index := range where {
				matrix[index] = f.number.value(uint32(register[l] >> shift))
			}
		}
	}
}

//go:norace
func (f *fragment) write(w *warp, matrix []float64) {
	width, per := f.width(), f.perRegister()
	for value := range f.where {
		register, shift := w.reg(f.registers[value/per]), value%per*width
		for l, index := range &f.where[value] {
			switch x := matrix[index]; {
			case width == 64:
				register[l] = math.Float64bits(x)
			case f.number.float == minifloat.F32 && !math.IsNaN(x):
				register[l] = uint64(math.Float32bits(float32(x)))
			default:
				register[l] = register[l]&(1<<shift-1) | uint64(f.number.code(x))<<shift
			}
		}
	}
}

func (d *decoder) warpProduct(x *ptx.Mma, sparse sparseOperands) bool {
	m, n, k := x.Shape.MNK()
	a, b := newFragment(d.sources(x.A, x.AType), x.AType), newFragment(d.sources(x.B, x.BType), x.BType)
	c, sum := newFragment(d.sources(x.C, x.CType), x.CType), newFragment(d.dests(x.D), x.DType)
	a.contained = x.Kind == ptx.KindF8F6F4 || x.Kind == ptx.KindMXF8F6F4
	b.contained, sum.number.saturate = a.contained, x.SatFinite
	o := warpOp{adder: warpAdder(d.tensorCores(), x), op: x.Op, round: x.Round}
	depth := k
	if sparse.metadata.IsSet() {
		k, o.metadata = k/2, d.registerMetadata(sparse.metadata, sparse.selector, a.width(), sparse.ordered)
	}
	if x.Shape == ptx.ShapeM8n8k4 && x.AType == ptx.F16 {
		// Four separate products, here the blocks on the diagonal of one.
		m, n = 4*m, 4*n
		a, b = d.spread(a, layout.QuadPairOperand(x.ALayout == ptx.LayoutRow), k), d.spread(b, layout.QuadPairOperand(x.BLayout == ptx.LayoutCol), k)
		c, sum = d.spread(c, layout.QuadPairAccumulator(c.width()), n), d.spread(sum, layout.QuadPairAccumulator(sum.width()), n)
	} else {
		a, b = d.spread(a, layout.OperandA(a.width()), k), d.spread(b, layout.OperandB(b.width()).Transposed(), depth)
		c, sum = d.spread(c, layout.Accumulator(), n), d.spread(sum, layout.Accumulator(), n)
	}
	if x.BlockScale {
		o.scale = d.registerScales(x)
	}
	// Half of the sums are written before the other half is read.
	apart := len(sum.registers) == 4 && !slices.ContainsFunc(c.registers[2:], func(o operand) bool { return slices.Contains(sum.registers[:2], o) })
	if quick := d.program.gpu.config.quickAdderOf(o.adder, k, a.number, b.number, c.number, sum.number); quick != nil && apart && o.metadata == nil {
		d.conveys(a.registers, b.registers, c.registers)
		return d.wholeWarp(func(w *warp) {
			quick.multiplyWarp(w, a.registers, b.registers, c.registers, sum.registers)
			w.cluster.shape(m, n, k).followWarp(w, &a, &b, &c, &sum, true)
		})
	}
	return d.product([3]int{m, n, k}, a, b, c, sum, o)
}

// A warpOp is what an mma or a wmma.mma does with its fragments.
type warpOp struct {
	adder    adder
	op       ptx.Op
	round    ptx.Round
	metadata *registerMetadata // if A is sparse
	scale    func(*warp, *product)
}

func (d *decoder) product(shape [3]int, a, b, c, sum fragment, o warpOp) bool {
	fused := floatingOf(ptx.F64, o.round, false).fused
	d.conveys(a.registers, b.registers, c.registers)
	return d.wholeWarp(func(w *warp) {
		p := w.cluster.shape(shape[0], shape[1], shape[2])
		if o.metadata != nil {
			o.metadata.read(w, p.sparse())
		}
		a.read(w, p.a)
		b.read(w, p.b)
		c.read(w, p.d)
		if o.scale != nil {
			o.scale(w, p)
		}
		p.keepSums(w)
		switch {
		case a.width() == 64:
			p.each(fused)
		case o.op == ptx.OpXor:
			p.each(func(a, b, sum float64) float64 { return sum + math.Abs(a-b) })
		default:
			p.multiply(&o.adder)
		}
		p.followWarp(w, &a, &b, &c, &sum, o.op != ptx.OpXor)
		p.watch(issuer{w, 0, w.at}, &sum.number, 0, p.m, sum.holds)
		sum.write(w, p.d)
	})
}

// scaleCount returns how many factors scale each row in one instruction.
func scaleCount(kind ptx.Kind, vec ptx.ScaleVec) int {
	switch {
	case kind == ptx.KindMXF8F6F4:
		return 1
	case vec == ptx.ScaleVec4X || vec == ptx.ScaleVecBlock16:
		return 4
	}
	return 2
}

// registerScales applies the factors of a block-scaled mma. Each quad holds those of two rows of A and of one column of B.
func (d *decoder) registerScales(x *ptx.Mma) func(*warp, *product) {
	count, format := scaleCount(x.Kind, x.ScaleVec), elementNumber(x.SType)
	scaleA, selectA := d.source(x.ScaleA, ptx.B32), d.sources(x.SelectA, ptx.U16)
	scaleB, selectB := d.source(x.ScaleB, ptx.B32), d.sources(x.SelectB, ptx.U16)
	d.conveys([]operand{scaleA, scaleB})
	return func(w *warp, p *product) {
		choose := func(selectors []operand, threads uint64) (shift, thread int) {
			first, id := w.uniform(selectors[0], 16, "the byte selector"), w.uniform(selectors[1], 16, "the thread selector")
			if first > 3 || first%uint64(count) != 0 || id >= threads {
				w.fail(0, Illegal, "a scale selector is {%d, %d}; want a multiple of %d below 4, and a thread below %d", first, id, count, threads)
			}
			return 8 * int(first), int(id)
		}
		shift, pair := choose(selectA, 2)
		for row := range p.m {
			p.scaleRow(sideA, row, w.reg(scaleA)[row%8*4+2*pair+row/8]>>shift, count, format)
			p.markScales(sideA, row, w.markOf(scaleA, row%8*4+2*pair+row/8).field(shift, 32), count)
		}
		shift, thread := choose(selectB, 4)
		for col := range p.n {
			p.scaleRow(sideB, col, w.reg(scaleB)[4*col+thread]>>shift, count, format)
			p.markScales(sideB, col, w.markOf(scaleB, 4*col+thread).field(shift, 32), count)
		}
	}
}
