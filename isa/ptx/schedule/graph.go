package schedule

import (
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Cycles from an instruction's issue to its result: round figures for any recent GPU.
const (
	arithmeticLatency = 4
	onChipLatency     = 24
	globalLatency     = 200
)

func latencyOf(e *ptx.Effects) int32 {
	switch {
	case e.Reads&(ptx.Global.Resources()|ptx.Local.Resources()) != 0:
		return globalLatency
	case e.Reads&^ptx.CarryFlag != 0 || e.Convergent != "":
		return onChipLatency
	}
	return arithmeticLatency
}

// node is an instruction, with the comments before it.
type node struct {
	statements      []ptx.Inst
	index           int32
	latency         int32
	depth           int32 // cycles along the longest path from the top of the block
	edges, accesses [2]int32

	dependents, due, freed int32 // while ordering
	issued                 int32 // while costing
}

// edge says that its node comes some cycles after another.
type edge struct{ from, latency int32 }

// place is a register or a resource, with who last wrote it and who has read it since.
type place struct {
	build  int32 // the build that the rest belongs to
	writer int32 // a node, or none
	reader int32 // the head of a list in readers, or none
}

const none = -1

type readerLink struct{ node, next int32 }

// The places after the registers: one for each bit of ptx.Resources, and two more.
const (
	orderPlace       = 64 // barriers and asynchronous work write it; all else with an effect reads it
	convergencePlace = 65 // keeps the instructions that threads execute together in order
	otherPlaces      = 66
)

// graph holds the dependences of one block at a time, in memory that the next block reuses.
type graph struct {
	f   *ptx.Function
	use *usage

	nodes    []node
	edges    []edge
	accesses []access
	readers  []readerLink
	places   []place
	builds   int32
	pending  []int32 // for each register, its uses still to come while costing
	live     []bool
}

func newGraph(f *ptx.Function, use *usage) *graph {
	n := len(f.Registers)
	return &graph{f: f, use: use, places: make([]place, n+otherPlaces), pending: make([]int32, n), live: make([]bool, n)}
}

func (g *graph) edgesOf(n *node) []edge      { return g.edges[n.edges[0]:n.edges[1]] }
func (g *graph) accessesOf(n *node) []access { return g.accesses[n.accesses[0]:n.accesses[1]] }

func (g *graph) build(statements []ptx.Inst) {
	g.builds++
	g.nodes = slices.Grow(g.nodes[:0], len(statements))
	g.edges = slices.Grow(g.edges[:0], 4*len(statements))
	g.accesses = slices.Grow(g.accesses[:0], 4*len(statements))
	g.readers = slices.Grow(g.readers[:0], 4*len(statements))
	start := 0
	for i, in := range statements {
		if in.Kind() == ptx.InstructionStatement {
			g.add(statements[start : i+1])
			start = i + 1
		}
	}
}

func (g *graph) add(statements []ptx.Inst) {
	in := statements[len(statements)-1]
	effects := in.Effects()
	g.nodes = append(g.nodes, node{statements: statements, index: int32(len(g.nodes)), latency: latencyOf(&effects)})
	n := &g.nodes[len(g.nodes)-1]
	n.edges[0], n.accesses[0] = int32(len(g.edges)), int32(len(g.accesses))

	holdsAsync := false
	g.accesses = appendAccesses(g.accesses, g.f, in)
	n.accesses[1] = int32(len(g.accesses))
	// Reads come first: a register that is both read and written is read as its last writer left it.
	for _, a := range g.accessesOf(n) {
		if a.reads {
			g.touch(n, a.register, false, true)
		}
		holdsAsync = holdsAsync || g.use.registers[a.register].async
	}
	for _, a := range g.accessesOf(n) {
		if a.writes {
			g.touch(n, a.register, true, false)
		}
	}
	others := int32(len(g.f.Registers))
	touched := (effects.Reads | effects.Writes) & g.use.resources
	for rest := uint64(touched); rest != 0; rest &= rest - 1 {
		bit := bits.TrailingZeros64(rest)
		g.touch(n, others+int32(bit), effects.Writes>>bit&1 != 0, false)
	}
	if effects.Convergent != "" {
		g.touch(n, others+convergencePlace, true, false)
	}
	orders := effects.Orders || readsClock(g.f, in) || len(effects.Async)+len(effects.Waits) > 0
	if orders || holdsAsync || touched != 0 || effects.Convergent != "" {
		g.touch(n, others+orderPlace, orders, false)
	}
	n.edges[1] = int32(len(g.edges))
}

// touch orders n after the last writer of a place, and if it writes, after the readers too.
// Only a use of the writer's result waits for its latency.
func (g *graph) touch(n *node, at int32, writes, usesResult bool) {
	p := &g.places[at]
	if p.build != g.builds {
		*p = place{g.builds, none, none}
	}
	if p.writer != none {
		latency := int32(1)
		if usesResult {
			latency = g.nodes[p.writer].latency
		}
		g.depend(n, p.writer, latency)
	}
	if !writes {
		g.readers = append(g.readers, readerLink{n.index, p.reader})
		p.reader = int32(len(g.readers) - 1)
		return
	}
	for link := p.reader; link != none; link = g.readers[link].next {
		g.depend(n, g.readers[link].node, 1)
	}
	p.writer, p.reader = n.index, none
}

func (g *graph) depend(n *node, on, latency int32) {
	if on != n.index {
		g.edges = append(g.edges, edge{on, latency})
		g.nodes[on].dependents++
		n.depth = max(n.depth, g.nodes[on].depth+latency)
	}
}

func (g *graph) original() []*node {
	order := make([]*node, len(g.nodes))
	for i := range order {
		order[i] = &g.nodes[i]
	}
	return order
}

// cost counts only the registers that live and die within the block.
func (g *graph) cost(order []*node) (c cost) {
	for _, a := range g.accesses {
		g.pending[a.register]++
	}
	clock, live := int32(0), int32(0)
	for _, n := range order {
		for _, e := range g.edgesOf(n) {
			clock = max(clock, g.nodes[e.from].issued+e.latency)
		}
		n.issued = clock
		clock++
		for _, a := range g.accessesOf(n) {
			r := &g.use.registers[a.register]
			g.pending[a.register]--
			if stays := g.pending[a.register] > 0; !r.outlasts && stays != g.live[a.register] {
				if g.live[a.register] = stays; stays {
					live += r.words
				} else {
					live -= r.words
				}
			}
		}
		c.registers = max(c.registers, int(live))
	}
	c.cycles = int(clock)
	return c
}
