package sim

import (
	"maps"
	"math/rand/v2"
	"slices"
)

const (
	// shuffleWindow is how many clusters a seed shuffles among themselves. Kernels that wait for
	// earlier blocks count on a GPU starting them roughly in order, so all of them must fit at once.
	shuffleWindow = 64
	// interleaved is how many clusters take turns when they can see one another and there is a seed.
	interleaved = 8
)

// dice returns the source of one cluster's choices, or that of the launch's for -1. It is nil if there is no seed.
func (l *launch) dice(cluster int64) *rand.Rand {
	if l.gpu.config.Seed == 0 {
		return nil
	}
	return rand.New(rand.NewPCG(l.gpu.config.Seed, uint64(cluster)))
}

// shuffleGrid chooses the order in which clusters start.
func (l *launch) shuffleGrid() {
	if dice := l.dice(-1); dice != nil {
		window := min(l.room(), shuffleWindow)
		l.shuffles = [2][]int{dice.Perm(window), dice.Perm(int(l.clusters % int64(window)))}
	}
}

// placeInGrid returns the number in the grid of the cluster that starts at an index.
func (l *launch) placeInGrid(index int64) int {
	window := int64(len(l.shuffles[0]))
	if window == 0 {
		return int(index)
	}
	first := index - index%window
	return int(first) + l.shuffles[flag(first+window > l.clusters)][index%window]
}

// nextRound returns the warps in the order of their next turns. With a seed, it also lets some asynchronous work complete unasked.
func (c *cluster) nextRound() []*warp {
	if c.random == nil {
		return c.warps
	}
	enough := func() bool { return c.random.IntN(2) == 0 }
	for _, b := range c.blocks {
		for _, address := range slices.Sorted(maps.Keys(b.mbarriers)) {
			b.mbarriers[address].drain(enough)
		}
	}
	if c.shuffled == nil {
		c.shuffled = slices.Clone(c.warps)
	}
	c.random.Shuffle(len(c.shuffled), func(i, j int) { c.shuffled[i], c.shuffled[j] = c.shuffled[j], c.shuffled[i] })
	for _, w := range c.shuffled {
		for _, q := range &w.bulk {
			if q != nil {
				q.complete(c.random.IntN(len(q.pending) + 1))
			}
		}
	}
	return c.shuffled
}

// jostles reports whether a seed may cut turns short. A short turn looks like work,
// so it is only done soon after a round in which something happened; a deadlock is then still found.
func (c *cluster) jostles() bool { return c.random != nil && c.calm < 4 }

// turnBudget returns the backward jumps that the next turn may take.
func (c *cluster) turnBudget() int {
	if c.jostles() {
		return 1 << c.random.IntN(10)
	}
	return turnLength
}

// jostle may end a warp's turn after a strong access, so that another's comes between it and the next.
func (w *warp) jostle() {
	if w.cluster.jostles() && w.cluster.random.IntN(2) == 0 {
		w.giveWay()
	}
}
