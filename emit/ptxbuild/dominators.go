package ptxbuild

import "github.com/gpuisa/gpuisa/isa/ptx"

// dominators numbers the blocks so that those which one dominates form a range. A block that cannot be reached has none.
type dominators struct{ first, count []int }

// dominates reports whether every path from the entry to b passes through a.
func (d dominators) dominates(a, b int) bool {
	return d.count[b] == 0 || d.first[a] <= d.first[b] && d.first[b] < d.first[a]+d.count[a]
}

// newDominators is the semi-NCA algorithm of Georgiadis. Inside it, blocks go by their number in a depth-first search.
func newDominators(blocks []ptx.Block) dominators {
	number := make([]int, len(blocks)) // from 1
	order, parent := []int{0}, []int{0}
	var search func(block, from int)
	search = func(block, from int) {
		number[block] = len(order)
		order, parent = append(order, block), append(parent, from)
		for _, next := range blocks[block].Next {
			if number[next] == 0 {
				search(next, number[block])
			}
		}
	}
	search(0, 0)

	n := len(order)
	before, semi, least, ancestor := make([][]int, n), make([]int, n), make([]int, n), make([]int, n)
	for v := 1; v < n; v++ {
		least[v] = v
		for _, next := range blocks[order[v]].Next {
			before[number[next]] = append(before[number[next]], v)
		}
	}
	// lowest returns the least semidominator on the way up from v through the blocks that are done.
	var lowest func(v int) int
	lowest = func(v int) int {
		if a := ancestor[v]; a != 0 && ancestor[a] != 0 {
			least[v] = min(least[v], lowest(a))
			ancestor[v] = ancestor[a]
		}
		return least[v]
	}
	for v := n - 1; v > 1; v-- {
		semi[v] = v
		for _, u := range before[v] {
			semi[v] = min(semi[v], lowest(u))
		}
		least[v], ancestor[v] = semi[v], parent[v]
	}
	for v := 2; v < n; v++ {
		for parent[v] > semi[v] {
			parent[v] = parent[parent[v]]
		}
	}

	d := dominators{make([]int, len(blocks)), make([]int, len(blocks))}
	for v := n - 1; v > 0; v-- {
		if d.count[order[v]]++; v > 1 {
			d.count[order[parent[v]]] += d.count[order[v]]
		}
	}
	given := make([]int, n) // how much of its range a block has handed to those below it
	for v := 2; v < n; v++ {
		d.first[order[v]] = d.first[order[parent[v]]] + 1 + given[parent[v]]
		given[parent[v]] += d.count[order[v]]
	}
	return d
}
