package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// stops reports whether the user wants to stop at a NaN or an infinity.
func (c *Config) stops() bool { return c.StopAtNaN || c.StopAtInfinity }

// stopFor returns the fault that a result raises, if any. An infinity that an operand brought is
// only passed on: attention masks its scores with -inf, and a maximum starts from it.
func (c *Config) stopFor(result float64, finiteOperands func() bool) Fault {
	switch {
	case math.IsNaN(result) && c.StopAtNaN:
		return NaN
	case math.IsInf(result, 0) && c.StopAtInfinity && finiteOperands():
		return Infinity
	}
	return ""
}

func finite(values ...float64) bool {
	for _, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return true
}

// A floatPort is a port of a floating-point type.
type floatPort struct {
	port
	*floating
	count, width int
}

func floatsOf(t ptx.Type) (p floatPort, ok bool) {
	if t != ptx.F64 && formatOf(t) == 0 {
		return p, false
	}
	return floatPort{floating: floatingOf(t, 0, false), count: t.Lanes(), width: t.Bits() / t.Lanes()}, true
}

func (f *flow) floatPorts(ports []port) (floats []floatPort) {
	for _, p := range ports {
		if float, ok := floatsOf(f.info(p).Type); ok {
			float.port = p
			floats = append(floats, float)
		}
	}
	return floats
}

func (p *floatPort) element(code uint64, index int) float64 {
	return p.value(code >> (index * p.width) & lowBits(p.width))
}

// operandsOf returns the numbers that one element of a result was computed from.
func operandsOf(inputs []floatPort, codes []values, lane, index, count int) (numbers []float64) {
	for i, p := range inputs {
		for j := range p.count {
			if p.count != count || j == index {
				numbers = append(numbers, p.element(codes[i][lane], j))
			}
		}
	}
	return numbers
}

// watchResults makes an arithmetic instruction stop at a NaN or an infinity. Moves and selects compute nothing, and are let be.
func (d *decoder) watchResults(f *flow) {
	switch f.variant.Opcode {
	case ptx.OpcodeMov, ptx.OpcodeSelp, ptx.OpcodeSlct:
		return
	}
	inputs, results := f.floatPorts(f.inputs), f.floatPorts(f.results)
	if !f.pure || len(results) == 0 {
		return
	}
	last, config := &d.program.code[f.end-1], &d.program.gpu.config
	run := last.run
	last.run = func(w *warp, active mask) {
		var codes [maxRouted]values
		for i, p := range inputs {
			codes[i] = *w.reg(p.operand)
		}
		run(w, active)
		for _, p := range results {
			for l := range active.lanes() {
				for i := range p.count {
					x := p.element(w.reg(p.operand)[l], i)
					if !finite(x) && w.markOf(p.operand, l).field(i*p.width, p.width).bits == 0 {
						w.stopAt(config, l, x, operandsOf(inputs, codes[:], l, i, p.count)...)
					}
				}
			}
		}
	}
}

func (w *warp) stopAt(config *Config, lane int, result float64, operands ...float64) {
	if fault := config.stopFor(result, func() bool { return finite(operands...) }); fault != "" {
		w.fail(lane, fault, "it computes %.7g from %s", result, listed(operands))
	}
}

func listed(numbers []float64) string {
	if len(numbers) == 0 {
		return "an integer"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%.7g", numbers), "[]"), " ", ", ")
}

// watchUpdate is watchResults for what an atom or a red leaves in memory.
func (w *warp) watchUpdate(lane int, t ptx.Type, memory marked, old, given, next uint64) {
	p, isFloat := floatsOf(t)
	for i := 0; isFloat && i < p.count && memory.defined(); i++ {
		w.stopAt(&w.launch.gpu.config, lane, p.element(next, i), p.element(old, i), p.element(given, i))
	}
}

// keepSums remembers D as it is before the products are added, if watch will need it.
func (p *product) keepSums(w *warp) {
	if w.launch.gpu.config.stops() {
		p.before = append(p.before[:0], p.d...)
	}
}

// watch is watchResults for some rows of a product, of which kept says which elements are written, if not all.
func (p *product) watch(by issuer, format *number, firstRow, rows int, kept func(index int) bool) {
	config := &by.w.launch.gpu.config
	if !config.stops() || format.float == 0 && format.bits != 64 {
		return
	}
	for i := firstRow * p.n; i < (firstRow+rows)*p.n; i++ {
		x, row, col := p.d[i], i/p.n, i%p.n
		if format.float != 0 {
			x = format.value(format.code(x))
		}
		if finite(x) || p.marks.any && p.marks.elements[sideD][i].bits != 0 || kept != nil && !kept(i) {
			continue
		}
		a, b := p.a[row*p.k:][:p.k], p.b[col*p.depth:][:p.depth]
		if fault := config.stopFor(x, func() bool { return finite(p.before[i]) && finite(a...) && finite(b...) }); fault != "" {
			by.act(func() {
				by.w.fail(by.lane, fault, "it computes %.7g in row %d, column %d of D, from the sum %.7g, the row %.7g of A and the column %.7g of B",
					x, row, col, p.before[i], a, b)
			})
		}
	}
}

// holds reports whether some lane has an element of the matrix. Those of mma.m8n8k4 have only the blocks on its diagonal.
func (f *fragment) holds(index int) bool {
	return slices.ContainsFunc(f.where, func(lanes [warpSize]int32) bool { return slices.Contains(lanes[:], int32(index)) })
}
