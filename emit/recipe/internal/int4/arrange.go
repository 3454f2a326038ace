package int4

import (
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// Declare makes a GEMM one that takes packed weights, and activations of a type.
func Declare(g *contract.GEMM, target ptx.Target, activations dtype.Type) {
	g.In, g.Activations, g.PackB, g.PackScales, g.Tolerance = dtype.Int4, activations, PackCodes, PackScales, wideTypes[activations].tolerance
	arrangeCodes, arrangeScales := newPass(target, "int4_arrange_codes", pass.arrangeCodes), newPass(target, "int4_arrange_scales", pass.arrangeScales)
	g.Arrange = func(plan *contract.Plan, p *contract.Product) {
		arrange := func(v *tensor.View, to tensor.Layout, run runPass) {
			if !contract.IsPacked(*v) {
				packed := plan.Scratch(tensor.Dense(dtype.U8, to.Bytes()))
				run(plan, v.Extent(-3), p.Size, v.Buffer, packed.Buffer)
				*v = packed
			}
		}
		codes, _ := layouts(p.B.Extent(-3), p.Size)
		_, scales := layouts(p.ScaleB.Extent(-3), p.Size)
		arrange(&p.B, codes, arrangeCodes)
		arrange(&p.ScaleB, scales, arrangeScales)
	}
}

// A pass is a kernel that goes once through some matrices of weights. A block has a strip, whose groups its warps take in turn.
type pass struct {
	*ptxbuild.Function
	// All are U32s. The thread is lane 4g+t, and has rows g and g+8 of the strip.
	rows, columns, strips, groups, matrix, strip, g, t ptx.Operand
}

const passWarps = 8

// A runPass adds a pass over so many matrices to a plan, with the arguments of its own parameters.
type runPass func(plan *contract.Plan, matrices int, s contract.Size, buffers ...device.Arg)

// newPass builds the kernel when it is first run.
func newPass(target ptx.Target, name string, write func(pass)) runPass {
	build := sync.OnceValues(func() (*device.Kernel, error) {
		k := pass{Function: ptxbuild.New(target).Kernel(name)}
		k.Block(passWarps * nvidia.WarpSize)
		k.rows, k.columns, k.strips, k.groups = k.Param("N", ptx.U32), k.Param("K", ptx.U32), k.Param("strips", ptx.U32), k.Param("groups", ptx.U32)
		k.matrix, k.strip = k.Div(ptx.CtaidX, k.strips), k.Rem(ptx.CtaidX, k.strips)
		k.g, k.t = Quad(k.Function)
		write(k)
		kernel, err := k.Build()
		return &kernel, err
	})
	return func(plan *contract.Plan, matrices int, s contract.Size, buffers ...device.Arg) {
		kernel, err := build()
		plan.Fail(err)
		strips := intmath.CeilDiv(s.N, parts.StripRows)
		sizes := []device.Arg{device.U32(uint32(s.N)), device.U32(uint32(s.K)), device.U32(uint32(strips)), device.U32(uint32(intmath.CeilDiv(s.K, Group)))}
		plan.Launch(kernel, device.Launch{Grid: device.Dim3{X: matrices * strips}, Args: append(sizes, buffers...)})
	}
}

func (k pass) eachGroup(body func(group ptx.Operand)) {
	k.For(k.Div(ptx.TidX, ptx.Imm(nvidia.WarpSize)), k.groups, ptx.Imm(passWarps), body)
}

// row returns the number among all the matrices, as a U64, of the thread's upper or lower row, and whether there is such a row.
func (k pass) row(half int) (number, exists ptx.Operand) {
	row := k.Mad(k.strip, ptx.Imm(parts.StripRows), k.Add(k.g, ptx.Imm(half*halfStrip)))
	return k.MadWide(k.matrix, k.rows, k.Convert(ptx.U64, row)), k.Compare(ptx.CmpLT, row, k.rows)
}

// packedAt returns the address of the strip's so many bytes of a group, where each matrix has so many groups.
func (k pass) packedAt(base, groups, group ptx.Operand, bytes int) ptx.Operand {
	return k.Index(base, k.MadWide(k.Mad(k.matrix, groups, group), k.strips, k.Convert(ptx.U64, k.strip)), bytes)
}

// pieceAt returns the address of one of the lane's two pieces of a group, and its first column.
func (k pass) pieceAt(codes, group ptx.Operand, piece int) (address, column ptx.Operand) {
	address = k.Index(k.packedAt(codes, k.groups, group, BlockBytes), PieceBytes(k.Function), 1).Offset(int64(piece * BlockBytes / 2))
	return address, k.Mad(group, ptx.Imm(Group), k.Mad(k.t, ptx.Imm(pieceColumns), ptx.Imm(piece*Group/2)))
}

// scalesAt returns the address of the lane's word of a group's scale factors, or after the last group of the units.
func (k pass) scalesAt(scales, group ptx.Operand) ptx.Operand {
	return k.Index(k.packedAt(scales, k.Add(k.groups, ptx.Imm(1)), group, ScaleBytes), k.g, 4)
}

// loadOrZero returns a U32 from global memory where a predicate holds.
func (k pass) loadOrZero(p ptx.Operand, t ptx.Type, address ptx.Operand) ptx.Operand {
	x := k.Var(ptx.U32, ptx.Imm(0))
	ptx.Ld{Space: ptx.Global, Type: t, D: x, A: address}.Emit(k.When(p))
	return x
}

// arrangeCodes is PackCodes for rows of whole words.
func (k pass) arrangeCodes() {
	const wordColumns = 8
	from, to := k.Pointer("B"), k.Pointer("packed")
	k.eachGroup(func(group ptx.Operand) {
		for piece := range 2 {
			address, column := k.pieceAt(to, group, piece)
			words := []ptx.Operand{ptx.Imm(signs), ptx.Imm(signs), ptx.Imm(signs), ptx.Imm(signs)}
			for half := range 2 {
				row, exists := k.row(half)
				var read [2]ptx.Operand
				for i := range read {
					column := k.Add(column, ptx.Imm(i*wordColumns))
					at := k.Div(k.Mad(row, k.Convert(ptx.U64, k.columns), k.Convert(ptx.U64, column)), ptx.Imm(2))
					read[i] = k.loadOrZero(k.And(exists, k.Compare(ptx.CmpLT, column, k.columns)), ptx.U32, k.Index(from, at, 1))
				}
				for i := range words {
					bytes := k.Reg(ptx.U32)
					ptx.Prmt{D: bytes, A: read[0], B: read[1], C: ptx.Imm(0x4040 + 0x1111*i)}.Emit(k)
					spread := k.Or(k.And(bytes, ptx.Imm(0x0f0f)), k.And(k.Shr(bytes, ptx.Imm(4)), ptx.Imm(0x0f0f0000)))
					words[i] = k.Xor(k.Shl(spread, ptx.Imm(4*half)), words[i])
				}
			}
			k.Store(ptx.Global, address, words...)
		}
	})
}

// arrangeScales is PackScales.
func (k pass) arrangeScales() {
	from, to := k.Pointer("ScaleB"), k.Pointer("packed")
	factor := func(half int, group ptx.Operand) ptx.Operand {
		row, exists := k.row(half)
		return k.loadOrZero(exists, ptx.U16, k.Index(from, k.Mad(row, k.Convert(ptx.U64, k.groups), k.Convert(ptx.U64, group)), 2))
	}
	value := func(code ptx.Operand) ptx.Operand { return k.Bitcast(ptx.F32, k.Shl(code, ptx.Imm(16))) }
	var units [2]ptx.Operand
	for half := range units {
		most := k.Var(ptx.U32, ptx.Imm(leastUnit))
		k.For(k.t, k.groups, ptx.Imm(4), func(group ptx.Operand) {
			k.Assign(most, k.Max(most, k.And(factor(half, group), ptx.Imm(exponentBits))))
		})
		units[half] = value(k.Min(k.LanesReduce(ptx.OpMax, most, 4), ptx.Imm(greatestUnit)))
	}
	k.If(k.Compare(ptx.CmpEQ, k.t, ptx.Imm(0)), func() {
		k.eachGroup(func(group ptx.Operand) {
			stored := func(half int) ptx.Operand {
				return k.Mul(k.Div(value(factor(half, group)), units[half]), ptx.ImmF32(scaleOfUnit))
			}
			k.Store(ptx.Global, k.scalesAt(to, group), k.Pack(ptx.BF16x2, stored(0), stored(1)))
		})
		k.If(k.Compare(ptx.CmpLT, ptx.TidX, ptx.Imm(nvidia.WarpSize)), func() {
			k.Store(ptx.Global, k.scalesAt(to, k.groups), k.Pack(ptx.BF16x2, units[:]...))
		})
	})
}
