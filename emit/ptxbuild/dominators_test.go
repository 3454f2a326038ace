package ptxbuild

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestABlockDominatesWhatCannotBeReachedWithoutIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		blocks := make([]ptx.Block, rapid.IntRange(1, 24).Draw(t, "blocks"))
		for i := range blocks {
			for _, step := range rapid.SliceOfN(rapid.IntRange(1, len(blocks)), 1, 2).Draw(t, "steps") {
				blocks[i].Next = append(blocks[i].Next, (i+step)%len(blocks))
			}
		}
		tree := newDominators(blocks)
		for without := range blocks {
			reached := make([]bool, len(blocks))
			var reach func(b int)
			reach = func(b int) {
				if b != without && !reached[b] {
					reached[b] = true
					for _, next := range blocks[b].Next {
						reach(next)
					}
				}
			}
			reach(0)
			for b := range blocks {
				if tree.dominates(without, b) == reached[b] {
					t.Fatalf("%d dominates %d: %v", without, b, reached[b])
				}
			}
		}
	})
}
