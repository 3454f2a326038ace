//go:build linux

package bench

import (
	"time"

	"github.com/gpuisa/gpuisa/emit/recipe"
)

// recipeRows choose and build the default kernel of each family, for its first target and type.
func recipeRows() (all []row) {
	for _, entry := range recipe.Catalogue() {
		build := func() error {
			candidates, err := entry.Candidates(recipe.Request{Target: entry.Targets[0]})
			if err != nil {
				return err
			}
			return errorOf(candidates[0].Build())
		}
		all = append(all, api("recipe/"+entry.Name+"/"+entry.Targets[0], nil, direct(build)).under(5*time.Millisecond))
	}
	for _, name := range []string{"coop-matrix", "wgmma"} {
		all = append(all, gpuisa("recipe/"+name, nil, "recipe "+name+" -o $OUT"))
	}
	return all
}
