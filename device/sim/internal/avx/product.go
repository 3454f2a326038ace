// Package avx adds products of f16 or bf16 numbers to f32 sums as a tensor core does, eight sums at a time, with
// the host's vector instructions. It takes only ordinary numbers; package sim's adder defines the result, and does the rest.
package avx

// Side is the rows and the columns of a tile of sums, and Depth the products that are added to each.
const Side, Depth = 8, 16

// Codes is eight rows of A or eight columns of B.
type Codes [Side][Depth]uint16

// A Register is one of a warp. The bits of a lane above its low 32 mean nothing.
type Register = [32]uint64

// A Tile is Codes, decoded. A line is a row of A, or one pair of k in all the columns of B.
type Tile [Side]struct {
	Even, Odd [Side]float32
	Exponents [Side][2]int16
}

// A Format is the fields of a 16-bit float.
type Format struct{ FractionBits, Bias, Special uint64 }

// The formats. Special is the exponent field of infinity and NaN.
var (
	F16  = Format{10, 15, 31}
	BF16 = Format{7, 127, 255}
)
