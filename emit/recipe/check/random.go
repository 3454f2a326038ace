package check

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// Random returns a matrix of values that suit its type, and are the same for the same seed.
func Random(t dtype.Type, rows, columns int, seed uint64) (tensor.Matrix, error) {
	if rows > 0 && columns > MaxElements/rows {
		return tensor.Matrix{}, fmt.Errorf("a matrix of %dx%d is too large for random data; it may have %d elements", rows, columns, MaxElements)
	}
	source := rand.NewPCG(seed, 0)
	powerOfTwo := func(spread uint64) float32 {
		return float32(int(1)<<(source.Uint64()%(2*spread+1))) / float32(int(1)<<spread)
	}
	return tensor.Generate(t, rows, columns, func(_ int, row []float32) {
		run := columns
		if t.ScaleBlock() > 0 {
			run = t.ScaleBlock()
		}
		for values := range slices.Chunk(row, run) {
			var limit float32 = 1
			switch t {
			case dtype.I8:
				limit = 127
			case dtype.I32:
				limit = 1 << 20
			case dtype.E4M3, dtype.E5M2:
				// Rows of different magnitudes make most exponents count in some element of D.
				limit = powerOfTwo(4)
			case dtype.NVFP4, dtype.MXFP4:
				// With equal scale factors, reading the wrong one would not show.
				limit = powerOfTwo(2)
			}
			for j := range values {
				values[j] = float32(int32(source.Uint64())) * (limit / (1 << 31))
			}
		}
	})
}
