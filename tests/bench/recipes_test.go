//go:build linux

package bench

import (
	"time"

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
		built("dpas/large", recipe.DPAS, recipe.DPASConfig{TilesM: 4, TilesN: 4}),
		built("coop-matrix/small", recipe.CoopMatrix, recipe.CoopMatrixConfig{}),
		built("coop-matrix/large", recipe.CoopMatrix, recipe.CoopMatrixConfig{Widen: true, TilesM: 4, TilesN: 4}),
	}
	for _, name := range []string{"block-copy", "dpas", "coop-matrix"} {
		all = append(all, gpuisa("recipe/"+name, nil, "recipe "+name+" -o $OUT"))
	}
	return all
}
