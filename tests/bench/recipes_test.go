//go:build linux

package bench

import (
	"time"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
)

// built is the row of a recipe in one configuration.
func built[Config, Recipe any](name string, build func(Config) (Recipe, error), config Config) row {
	return api("recipe/"+name, nil, direct(func() error { return errorOf(build(config)) })).under(5 * time.Millisecond)
}

func recipeRows() []row {
	all := []row{
		built("block-copy/intel", recipe.IntelBlockCopy, recipe.IntelBlockCopyConfig{}),
		built("dpas/small", recipe.DPAS, recipe.DPASConfig{}),
		built("dpas/large", recipe.DPAS, recipe.DPASConfig{Tile: recipe.Size{M: 64, N: 64}}),
		built("coop-matrix/small", recipe.CoopMatrix, recipe.CoopMatrixConfig{}),
		built("coop-matrix/large", recipe.CoopMatrix, recipe.CoopMatrixConfig{Widen: true, Tile: recipe.Size{M: 128, N: 128}}),
		built("block-copy/ptx", recipe.BlockCopy, recipe.BlockCopyConfig{}),
		built("mma/small", recipe.MMA, recipe.GEMMConfig{Size: recipe.Size{M: 64, N: 64, K: 64}}),
		built("mma/large", recipe.MMA, recipe.GEMMConfig{Out: dtype.BF16}),
		built("wgmma/small", recipe.WGMMA, recipe.GEMMConfig{Size: recipe.Size{M: 64, N: 64, K: 64}}),
		built("wgmma/large", recipe.WGMMA, recipe.GEMMConfig{Out: dtype.BF16, Tile: recipe.Size{M: 256, N: 192}}),
		built("tcgen05/bf16", recipe.Tcgen05, recipe.GEMMConfig{}),
		built("tcgen05/nvfp4", recipe.Tcgen05, recipe.GEMMConfig{Type: dtype.NVFP4, Out: dtype.BF16}),
	}
	for _, name := range []string{"block-copy", "dpas", "coop-matrix", "mma", "wgmma", "tcgen05"} {
		all = append(all, gpuisa("recipe/"+name, nil, "recipe "+name+" -o $OUT"))
	}
	return all
}
