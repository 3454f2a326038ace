package schedule

import (
	"container/heap"
	"slices"
)

// displaced returns the fewest instructions that must move to give the order: all but a longest rising subsequence.
func displaced(order []*node) int {
	var tails []int32
	for _, n := range order {
		if i, _ := slices.BinarySearch(tails, n.index); i == len(tails) {
			tails = append(tails, n.index)
		} else {
			tails[i] = n.index
		}
	}
	return len(order) - len(tails)
}

// order is a list scheduler that works up from the end of the block. A node is free once all that depend on it are placed.
//
// For cycles, a free node waits out the latency to those, and then the one with the longest path above it goes first.
// For registers, the node freed last goes first, which puts each value just before its use.
func (g *graph) order(goal Strategy) []*node {
	waiting := &queue{first: func(a, b *node) bool { return a.due < b.due }}
	ready := &queue{first: func(a, b *node) bool {
		switch {
		case goal == LeastPressure && a.freed != b.freed:
			return a.freed > b.freed
		case goal == LeastPressure && a.freed != 0 && a.depth != b.depth:
			return a.depth < b.depth
		case goal == MostParallelism && a.depth != b.depth:
			return a.depth > b.depth
		}
		return a.index > b.index
	}}
	for i := range g.nodes {
		if n := &g.nodes[i]; n.dependents == 0 {
			heap.Push(ready, n)
		}
	}
	order := make([]*node, len(g.nodes))
	for placed, clock := 1, int32(0); placed <= len(order); placed, clock = placed+1, clock+1 {
		if ready.Len() == 0 {
			clock = max(clock, waiting.nodes[0].due)
		}
		for waiting.Len() > 0 && waiting.nodes[0].due <= clock {
			heap.Push(ready, heap.Pop(waiting))
		}
		n := heap.Pop(ready).(*node)
		order[len(order)-placed] = n
		for _, e := range g.edgesOf(n) {
			from := &g.nodes[e.from]
			if goal == MostParallelism {
				from.due = max(from.due, clock+e.latency)
			}
			if from.dependents--; from.dependents == 0 {
				from.freed = int32(placed)
				heap.Push(waiting, from)
			}
		}
	}
	return order
}

// queue is a heap of nodes for container/heap.
type queue struct {
	nodes []*node
	first func(a, b *node) bool
}

func (q *queue) Len() int           { return len(q.nodes) }
func (q *queue) Less(i, j int) bool { return q.first(q.nodes[i], q.nodes[j]) }
func (q *queue) Swap(i, j int)      { q.nodes[i], q.nodes[j] = q.nodes[j], q.nodes[i] }
func (q *queue) Push(n any)         { q.nodes = append(q.nodes, n.(*node)) }

func (q *queue) Pop() any {
	n := q.nodes[len(q.nodes)-1]
	q.nodes = q.nodes[:len(q.nodes)-1]
	return n
}
