package recipe_test

import (
	"fmt"
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
)

// timedShapes returns the shapes of more than 64 rows on which cuBLASLt and the prototypes were timed on an H100.
func timedShapes() []recipe.Size {
	shapes := []recipe.Size{{M: 3000, N: 5000, K: 2040}, {M: 8192, N: 8192, K: 256}, {M: 8192, N: 128, K: 8192}}
	for _, n := range []int{1024, 2048, 4096, 8192} {
		shapes = append(shapes, recipe.Size{M: n, N: n, K: n})
	}
	for _, m := range []int{128, 256, 512, 2048, 8192} {
		for _, llama := range [][2]int{{6144, 4096}, {4096, 4096}, {28672, 4096}, {4096, 14336}} {
			shapes = append(shapes, recipe.Size{M: m, N: llama[0], K: llama[1]})
		}
	}
	return shapes
}

// The prototypes' loops had 44 instructions in bf16, and in e4m3 184, of which 128 were the additions of a tile of 256 columns.
func TestChosenKernelsKeepTheTimedMainLoops(t *testing.T) {
	for typ, timed := range map[dtype.Type]int{dtype.BF16: 44, dtype.E4M3: 184 - 128} {
		seen := map[string]bool{}
		for _, size := range timedShapes() {
			c := wgmma.complete(t, recipe.GEMMConfig{Type: typ, Out: dtype.BF16, Size: size})
			if seen[c.String()] || testing.Short() && len(seen) > 0 {
				continue
			}
			seen[c.String()] = true
			t.Run(fmt.Sprint(typ, "/", c), func(t *testing.T) {
				t.Parallel()
				loop := disassemble(t, assemble(t, wgmma.must(t, c).Kernel.Code, c.Target)).loop(t, "GMMA")
				adds := 0
				if typ == dtype.E4M3 {
					adds = c.Tile.N / 2
				}
				if 100*len(loop) > 105*(timed+adds) {
					t.Errorf("the main loop has %d instructions, and the timed one %d:\n%v", len(loop), timed+adds, loop)
				}
			})
		}
	}
}
