package parts

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// A Factor is an operand of a product: a [Shared] tile, a tile of [Registers], or one that is [Scaled].
// A is M×K and B is K×N, so a B whose K is contiguous is a Transposed tile.
type Factor interface {
	Shape() Shape
	isFactor()
}

func (Shared) isFactor()    {}
func (Registers) isFactor() {}
func (Scaled) isFactor()    {}

// An Accumulator takes products. Where it lies decides the instruction:
//
//	Registers of OneWarp     mma      A and B from registers or shared memory
//	Registers of Warpgroup   wgmma    A from either, B from shared memory
//	TensorTile               tcgen05  A and B from shared memory
//
// wgmma and tcgen05 only start the work: see [Team.Wait] and [TensorMemory.Commit].
type Accumulator interface {
	Shape() Shape
	// AccumulateIf adds a·b where a predicate holds, and otherwise overwrites the sums with it. The literals 0 and 1 will do.
	AccumulateIf(keep ptx.Operand, a, b Factor)
}

var (
	_ Accumulator = Registers{}
	_ Accumulator = TensorTile{}
)

// sumType returns the type in which products of a type are added.
func sumType(t dtype.Type) dtype.Type {
	if t.IsInteger() {
		return dtype.I32
	}
	return dtype.F32
}

// checkProduct reports whether the shapes make a product, and fails the build if not.
func checkProduct(k *ptxbuild.Function, d, a, b Shape) bool {
	switch depth := perBytes(a.Type, sliceBytes); {
	case a.Rows != d.Rows || b.Columns != d.Columns || a.Columns != b.Rows:
		k.Fail(fmt.Errorf("cannot add %v times %v to %v; want M×K times K×N into M×N, so a B that is stored as N×K must be Transposed", a, b, d))
	case a.Type.Bits() != b.Type.Bits() || sumType(a.Type) != d.Type || sumType(b.Type) != d.Type || a.Type.Bits() > 8 && a.Type != b.Type || isSum(a.Type) || a.Type.ScaleBlock() != b.Type.ScaleBlock():
		k.Fail(fmt.Errorf("cannot add %v times %v to %v; want factors of one type that tensor cores read, and sums of %v", a.Type, b.Type, d.Type, sumType(a.Type)))
	case !a.divides(1, depth):
		k.Fail(fmt.Errorf("the product's K is %d; for %v it must be a multiple of %d", a.Columns, a.Type, depth))
	default:
		return true
	}
	return false
}

// Product returns a·b in new registers.
func (t Team) Product(a, b Factor) Registers {
	return t.Registers(Shape{sumType(a.Shape().Type), a.Shape().Rows, b.Shape().Columns}).Multiply(a, b)
}

// Multiply overwrites the sums with a·b.
func (r Registers) Multiply(a, b Factor) Registers {
	r.AccumulateIf(ptx.Imm(0), a, b)
	return r
}

// Accumulate adds a·b to the sums.
func (r Registers) Accumulate(a, b Factor) Registers {
	r.AccumulateIf(ptx.Imm(1), a, b)
	return r
}

// Unfenced returns the same sums, for a warpgroup's product that directly follows another and shares its fence.
// Nothing may have touched these sums, or an A in registers, since the other was started.
func (r Registers) Unfenced() Registers {
	r.unfenced = true
	return r
}

// AccumulateIf implements [Accumulator].
func (r Registers) AccumulateIf(keep ptx.Operand, a, b Factor) {
	switch k := r.team.k; {
	case !checkProduct(k, r.shape, a.Shape(), b.Shape()):
	case !r.laidOutAs(layout.Accumulator()) || !r.shape.divides(r.team.Rows(), 8):
		k.Fail(fmt.Errorf("the sums are %v; they must be a multiple of %dx8, and not transposed", r.shape, r.team.Rows()))
	case r.team.warps == 1:
		r.mma(keep, a, b)
	default:
		r.wgmma(keep, a, b)
	}
}

// Commit closes a group of the products that a warpgroup has started. For one warp it does nothing.
func (t Team) Commit() {
	if t.warps > 1 {
		ptx.WgmmaCommitGroup{}.Emit(t.k)
	}
}

// Wait waits until at most so many of a warpgroup's latest groups are unfinished. Until then their sums
// may not be touched, nor their factors changed. For one warp it does nothing.
func (t Team) Wait(pending int) {
	if t.warps > 1 {
		ptx.WgmmaWaitGroup{N: ptx.Imm(pending)}.Emit(t.k)
	}
}

// Wait commits and waits for all of the team's products.
func (r Registers) Wait() Registers {
	r.team.Commit()
	r.team.Wait(0)
	return r
}

// pieces returns what finds the registers that one instruction takes of a factor, from a row and a column on.
// A shared tile is first loaded into those that empty makes.
func (t Team) pieces(name string, f Factor, fragment layout.Fragment, count int, empty func(Shape) Registers) func(row, column int) []ptx.Operand {
	r, ok := f.(Registers)
	if s, isShared := f.(Shared); isShared {
		r, ok = empty(s.Shape()).Load(s), true
	}
	if !ok || r.team != t || !r.laidOutAs(fragment) {
		t.k.Fail(fmt.Errorf("%s is %v, and does not lie in the team's registers as the instruction reads it; B comes from RightRegisters or a Transposed tile, and only tcgen05 takes scales", name, f.Shape()))
	}
	places := r.byPlace()
	return func(row, column int) []ptx.Operand {
		registers := make([]ptx.Operand, count)
		for i := range registers {
			at := fragment.At(0, i*r.packed)
			registers[i] = places[layout.Coord{Row: row + at.Row, Col: column + at.Col}]
		}
		return registers
	}
}

func (r Registers) mma(keep ptx.Operand, a, b Factor) {
	const columns = 8
	t, k, in := r.team, r.team.k, a.Shape().Type
	left := t.pieces("A", a, layout.OperandA(in.Bits()), 4, t.Registers)
	right := t.pieces("B", b, layout.OperandB(in.Bits()), 2, t.RightRegisters)
	sums, sum := t.pieces("D", r, layout.Accumulator(), 4, nil), nvidia.PTXType(r.shape.Type)
	if keep == ptx.Imm(0) {
		r.Fill(keep)
	} else if keep.Kind() != ptx.IntOperand {
		r.Map(func(x ptx.Operand) ptx.Operand { return k.Select(keep, x, ptx.Imm(0)) })
	}
	depth := perBytes(in, sliceBytes)
	mma := ptx.Mma{
		Shape: ptx.MNK(StripRows, columns, depth), ALayout: ptx.LayoutRow, BLayout: ptx.LayoutCol,
		DType: sum, AType: nvidia.PTXType(in), BType: nvidia.PTXType(b.Shape().Type), CType: sum,
	}
	for along := 0; along < a.Shape().Columns; along += depth {
		for row := 0; row < r.shape.Rows; row += StripRows {
			mma.A = left(row, along)
			for i := 0; i < r.shape.Columns; i += columns {
				column := i
				if row/StripRows%2 == 1 {
					// Back and forth, so that each mma shares an operand with the one before, which the hardware keeps at hand.
					column = r.shape.Columns - columns - i
				}
				mma.B, mma.C = right(along, column), sums(row, column)
				mma.D = mma.C
				mma.Emit(k)
			}
		}
	}
}

func (r Registers) wgmma(keep ptx.Operand, a, b Factor) {
	t, k, in := r.team, r.team.k, a.Shape().Type
	left, leftIsShared := a.(Shared)
	right, ok := b.(Shared)
	if !ok || r.shape.Columns > maxBox {
		k.Fail(fmt.Errorf("the B is %v; wgmma reads it from a Shared tile of at most %d columns", b.Shape(), maxBox))
		return
	}
	if right = right.Transposed(); in.Bits() != 16 && (left.transposed || right.transposed) {
		k.Fail(errors.New("wgmma reads " + in.String() + " only with K contiguous: A as it is stored, and B Transposed"))
	}
	depth := perBytes(in, sliceBytes)
	wgmma := ptx.WgmmaMmaAsync{
		Shape: ptx.MNK(t.Rows(), r.shape.Columns, depth), DType: nvidia.PTXType(r.shape.Type), AType: nvidia.PTXType(in), BType: nvidia.PTXType(b.Shape().Type),
	}
	if left.transposed {
		wgmma.TransA = ptx.Imm(1)
	}
	if right.transposed {
		wgmma.TransB = ptx.Imm(1)
	}
	var setA func(row, along int)
	if leftIsShared {
		find := left.descriptors(layout.SharedDescriptor.Wgmma)
		setA = func(row, along int) { wgmma.ADesc = find(row, along) }
	} else {
		find := t.pieces("A", a, layout.OperandA(in.Bits()), 4, nil)
		setA = func(row, along int) { wgmma.A = find(row, along) }
	}
	findB := right.descriptors(layout.SharedDescriptor.Wgmma)
	if !r.unfenced {
		ptx.WgmmaFence{}.Emit(k)
	}
	for row := 0; row < r.shape.Rows; row += t.Rows() {
		wgmma.D, wgmma.ScaleD = r.Rows(row, t.Rows()).Operands(), keep
		for along := 0; along < a.Shape().Columns; along += depth {
			setA(row, along)
			wgmma.BDesc = findB(0, along)
			wgmma.Emit(k)
			wgmma.ScaleD = ptx.Imm(1)
		}
	}
}
