package trial

import (
	"cmp"

	"github.com/gpuisa/gpuisa/emit/recipe"
)

// Aligned returns a batch of products that a config's own kernel takes as they lie, and in the config's Form.
// Rows have gaps between them, and do not start their allocations.
func Aligned(c recipe.GEMMConfig, size recipe.Size, epilogue string) Product {
	at := func(transposed bool) Placement { return Placement{Transposed: transposed, Skipped: 64, Gap: 64} }
	p := Product{
		Config: c, Size: size, Batch: 2, Epilogue: epilogue, Alpha: 0.5, Beta: -3, C: "own",
		A: at(c.Form.TransposedA), B: at(c.Form.TransposedB), D: at(false), E: at(false),
	}
	if p.Config.Out = cmp.Or(c.Out, c.Types().Sums()); p.Config.Out.IsInteger() {
		p.Alpha, p.Beta = 0, 0
	}
	if epilogue == "swiglu" {
		p.C = "none"
	}
	return p
}
