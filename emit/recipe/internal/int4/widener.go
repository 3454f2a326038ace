package int4

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

// A wideType has what differs between the types that weights are widened to.
type wideType struct {
	pair ptx.Type
	// least is the least subnormal. A stored scale factor times shrink fits the type.
	least, shrink float64
	// tolerance allows for the rounding of each weight.
	tolerance float64
}

var wideTypes = map[dtype.Type]wideType{
	dtype.BF16: {ptx.BF16x2, 0x1p-133, 1, 0x1.01p-8},
	dtype.F16:  {ptx.F16x2, 0x1p-24, 0x1p-112, 0x1p-11},
}

// A Widener turns the words of one block into A fragments, at 9 instructions for 8 weights.
//
// The low 8 bits of a 16-bit float count linearly in units of its least subnormal. So a mask alone makes a number of
// either half of a byte, and one fma then gives (q+8)·s - 8·s. Its addend is exact, so it rounds once, just as q·s would.
// That is why the stored factors are so large, and why a row's sums must be multiplied by its [Gains].
type Widener struct {
	k *ptxbuild.Function
	// These are for rows g and g+8.
	times, addend [2]ptx.Operand
}

// NewWidener takes the lane's word of a block's scale factors.
func NewWidener(k *ptxbuild.Function, to dtype.Type, scales ptx.Operand) Widener {
	w, wide := Widener{k: k}, wideTypes[to]
	if to != dtype.BF16 {
		scales = k.Convert(wide.pair, k.Mul(k.Bitcast(ptx.BF16x2, scales), ptx.ImmF64(wide.shrink)))
	}
	for i, twice := range []int{0x1010, 0x3232} {
		w.times[i] = k.Reg(wide.pair)
		ptx.Prmt{D: w.times[i], A: scales, B: scales, C: ptx.Imm(twice)}.Emit(k)
		w.addend[i] = k.Mul(w.times[i], ptx.ImmF64(-8*wide.least))
	}
	w.times[1] = k.Mul(w.times[1], ptx.ImmF64(1./16)) // Row g+8 has the high halves.
	return w
}

// Fragments returns four registers for each word that ldmatrix gives, in the order of an A of [parts.Registers].
func (w Widener) Fragments(words ...ptx.Operand) (registers []ptx.Operand) {
	k := w.k
	for _, word := range words {
		for _, bytes := range []ptx.Operand{word, k.Shr(word, ptx.Imm(8))} {
			for i, times := range w.times {
				registers = append(registers, k.Mad(k.Bitcast(times.Type(), k.And(bytes, ptx.Imm(0x000f000f<<(4*i)))), times, w.addend[i]))
			}
		}
	}
	return registers
}

// PieceBytes returns where in a block a lane's first piece lies, if it reads the block with plain loads. Lane 4g+t has
// columns 16t to 16t+15 of rows g and g+8 there, and half a block further those from 64+16t.
func PieceBytes(k *ptxbuild.Function) ptx.Operand {
	g, t := Quad(k)
	return k.Mad(t, ptx.Imm(matrixBytes), k.Mul(g, ptx.Imm(pieceBytes)))
}

// Piece widens the four words of a piece. For each two columns in turn it returns a register of row g, and one of row g+8.
func (w Widener) Piece(words []ptx.Operand) []ptx.Operand {
	var near, far []ptx.Operand
	for _, word := range words {
		fragment := w.Fragments(word)
		near, far = append(near, fragment[:2]...), append(far, fragment[2:]...)
	}
	return append(near, far...)
}

// Gains returns the F32s that a Widener's weights of rows g and g+8 are too small by, given the lane's word of the units.
func Gains(k *ptxbuild.Function, to dtype.Type, units ptx.Operand) (gains [2]ptx.Operand) {
	wide := wideTypes[to]
	for i, unit := range k.Unpack(k.Bitcast(ptx.BF16x2, units)) {
		gains[i] = k.Mul(k.Convert(ptx.F32, unit), ptx.ImmF64(1/(wide.least*wide.shrink*scaleOfUnit)))
	}
	return gains
}

// Quad returns the g and the t of lane 4g+t.
func Quad(k *ptxbuild.Function) (g, t ptx.Operand) {
	return k.Div(k.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize)), ptx.Imm(4)), k.Rem(ptx.TidX, ptx.Imm(4))
}
