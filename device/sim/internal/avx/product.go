package avx

// The shape of a product.
const (
	Side  = 8  // the rows, and the columns, of a tile of sums
	Depth = 16 // the products that are added to each
)

// Codes is eight rows of A or eight columns of B.
type Codes [Side][Depth]uint16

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
