// Package int4 is the packed form of [dtype.Int4] weights, which every kernel for them reads, and the code that widens it.
//
// The weights are cut into blocks of a strip of 16 rows by a group of 128 columns. Blocks lie strip after strip, and then group
// after group, so that any tile's share of a group is one run of bytes. A block is eight 8×8 matrices as ldmatrix reads them,
// one for each 16 columns, and each word of them is a lane's whole A fragment: see [Widener].
//
// The scale factors lie likewise: for each group, for each strip, a word for rows g and g+8, with g from 0 to 7.
// Each is stored times 2^127/unit, where a row's unit is the power of two at or below its largest factor.
// The units follow, as one group more.
package int4

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/minifloat"
	"github.com/gpuisa/gpuisa/tensor"
)

const (
	// Group is the number of columns that share a scale factor.
	Group = 128
	// BlockBytes is the size of a block's codes.
	BlockBytes = parts.StripRows * Group / 2
	// ScaleBytes is the size of a block's scale factors.
	ScaleBytes = parts.StripRows * 2
	// A piece is 16 columns of rows g and g+8, and a matrix the eight pieces of those columns.
	pieceColumns, pieceBytes, matrixBytes = 16, 16, 128
	halfStrip                             = parts.StripRows / 2
	// signs turns eight codes from two's complement to q+8.
	signs = 0x88888888
	// A unit is a bf16's exponent alone, of a finite, normal number.
	exponentBits, leastUnit, greatestUnit = 0x7f80, 0x0080, 0x7f00
	scaleOfUnit                           = 0x1p127
)

// PackCodes is the [contract.Packer] of the weights.
func PackCodes(data []byte, rows, rowBytes int) []byte {
	const groupBytes = Group / 2
	strips, groups := intmath.CeilDiv(rows, parts.StripRows), intmath.CeilDiv(rowBytes, groupBytes)
	packed := make([]byte, groups*strips*BlockBytes)
	// spread puts the codes of two bytes, which are 8 columns apart, in the low halves of a word's bytes.
	spread := func(near, far byte) uint32 {
		x := uint32(near) | uint32(far)<<8
		return x&0x0f0f | x&0xf0f0<<12
	}
	for strip := range strips {
		for group := range groups {
			var block [parts.StripRows][groupBytes]byte
			for i := range min(parts.StripRows, rows-strip*parts.StripRows) {
				copy(block[i][:], data[(strip*parts.StripRows+i)*rowBytes:][group*groupBytes:rowBytes])
			}
			to := packed[(group*strips+strip)*BlockBytes:]
			for word := range BlockBytes / 4 {
				upper, lower, at := &block[word/4%halfStrip], &block[word/4%halfStrip+halfStrip], word/32*8+word%4
				binary.LittleEndian.PutUint32(to[4*word:], (spread(upper[at], upper[at+4])|spread(lower[at], lower[at+4])<<4)^signs)
			}
		}
	}
	return packed
}

// PackScales is the [contract.Packer] of the scale factors.
func PackScales(data []byte, rows, rowBytes int) []byte {
	groups, groupBytes := rowBytes/2, intmath.CeilDiv(rows, parts.StripRows)*ScaleBytes
	packed := make([]byte, (groups+1)*groupBytes)
	value := func(code uint16) float32 { return math.Float32frombits(uint32(code) << 16) }
	for row := range groupBytes / 2 {
		factors, unit := make([]uint16, groups), uint16(leastUnit)
		for i := 0; i < groups && row < rows; i++ {
			factors[i] = binary.LittleEndian.Uint16(data[row*rowBytes+2*i:])
			unit = min(max(unit, factors[i]&exponentBits), greatestUnit)
		}
		to := packed[row/parts.StripRows*ScaleBytes+row%halfStrip*4+row/halfStrip%2*2:]
		for i, factor := range factors {
			binary.LittleEndian.PutUint16(to[i*groupBytes:], uint16(minifloat.BF16.FromFloat32(value(factor)/value(unit)*scaleOfUnit)))
		}
		binary.LittleEndian.PutUint16(to[groups*groupBytes:], unit)
	}
	return packed
}

// layouts returns the shapes of so many packed matrices: for each, a row of words for each group.
func layouts(matrices int, s contract.Size) (codes, scales tensor.Layout) {
	strips, groups := intmath.CeilDiv(s.N, parts.StripRows), intmath.CeilDiv(s.K, Group)
	return tensor.Dense(dtype.U32, matrices, groups, strips*BlockBytes/4), tensor.Dense(dtype.U32, matrices, groups+1, strips*ScaleBytes/4)
}

// Shaped returns the product with its packed B and ScaleB as tensors of words, whose axes are the matrix, the group and all the strips.
// They hold one matrix, or end to end one for each product of the batch or each of its Groups.
func Shaped(p contract.Product) (contract.Product, error) {
	matrices := max(p.Batch(), p.Groups.Count())
	if one, _ := layouts(1, p.Size); p.B.Count() == one.Bytes() {
		matrices = 1
	}
	codes, scales := layouts(matrices, p.Size)
	if !p.ScaleB.IsSet() || p.B.Count() != codes.Bytes() || p.ScaleB.Count() != scales.Bytes() {
		return p, fmt.Errorf("the packed B has %d bytes and its ScaleB %d; for %d of %dx%d in %v they must have %d and %d",
			p.B.Buffer.Size, p.ScaleB.Buffer.Size, matrices, p.Size.N, p.Size.K, dtype.Int4, codes.Bytes(), scales.Bytes())
	}
	p.B, p.ScaleB = codes.On(p.B.Buffer), scales.On(p.ScaleB.Buffer)
	return p, nil
}
