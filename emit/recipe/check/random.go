package check

import (
	"fmt"
	"math/rand/v2"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// Random returns a matrix of values that suit its type, and are the same for the same seed.
func Random(t dtype.Type, rows, columns int, seed uint64) (tensor.Matrix, error) {
	return RandomBlocks(t, rows, columns, 0, seed)
}

// RandomBlocks is Random for a matrix in which so many rows share their scale factors.
func RandomBlocks(t dtype.Type, rows, columns, blockRows int, seed uint64) (tensor.Matrix, error) {
	if rows > 0 && columns > MaxElements/rows {
		return tensor.Matrix{}, fmt.Errorf("a matrix of %dx%d is too large for random data; it may have %d elements", rows, columns, MaxElements)
	}
	source := rand.NewPCG(seed, 0)
	powerOfTwo := func(spread uint64) float32 {
		return float32(int(1)<<(source.Uint64()%(2*spread+1))) / float32(int(1)<<spread)
	}
	return tensor.Generate(t, rows, columns, blockRows, func(i int, row []float32) {
		run := columns
		if t.ScaleBlock() > 0 {
			run = t.ScaleBlock()
		}
		for block := 0; block*run < columns; block++ {
			values := row[block*run : min((block+1)*run, columns)]
			var limit float32 = 1
			switch t {
			case dtype.I8:
				limit = 127
			case dtype.I32:
				limit = 1 << 20
			case dtype.E4M3, dtype.E5M2:
				// Rows of different magnitudes make most exponents count in some element of D.
				limit = powerOfTwo(4)
			case dtype.NVFP4, dtype.MXFP4, dtype.Int4, dtype.E4M3Block:
				// With equal scale factors, reading the wrong one would not show.
				if limit = powerOfTwo(2); blockRows > 1 {
					limit = float32(1 + (i/blockRows*3+block)%5)
				}
			}
			for j := range values {
				values[j] = float32(int32(source.Uint64())) * (limit / (1 << 31))
			}
		}
	})
}
