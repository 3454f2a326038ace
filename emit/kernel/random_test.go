package kernel_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

const randomThreads = 64

// A term is a value of a random kernel, with what every lane of every thread should hold.
type term struct {
	kernel.Value
	cells []cell
	how   string
}

// A generator writes a random kernel, and follows it on the host.
type generator struct {
	*rand.Rand
	k     *kernel.Kernel
	lanes int
	// pool has what later operators may take, and results all that is checked.
	pool, results []term
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// code leans to the values at which targets are known to differ.
func (g *generator) code(t dtype.Type) uint64 {
	if t.IsFloat() {
		return rounded(t, pick(g, 0, 1, 0.5, 2.5, math.Inf(1), math.NaN(), 0x1p31, 0x1p63, 448, 65520, g.NormFloat64(), 100*g.NormFloat64(),
			math.Ldexp(g.NormFloat64(), g.IntN(100)-40), float64(g.IntN(300)))*pick(g, 1.0, -1))
	}
	sign := uint64(1) << (t.Bits() - 1)
	return truncated(t, pick(g, 0, 1, math.MaxUint64, sign, sign-1, g.Uint64N(70), g.Uint64(), g.Uint64()>>g.IntN(64), 0x1010001<<g.IntN(39)))
}

func (g *generator) derive(v kernel.Value, how string, at func(i int) cell) term {
	return term{v, sequenceOf(randomThreads*g.lanes, at), how}
}

func (g *generator) to(t dtype.Type, x term) term {
	return g.derive(x.To(t), fmt.Sprintf("%v to %v", x.Type(), t), func(i int) cell { return converted(t, x.Type(), x.cells[i]) })
}

// operand returns something of the pool, in a type.
func (g *generator) operand(t dtype.Type) term { return g.to(t, pick(g, g.pool...)) }

var integerOperators = []struct {
	name   string
	device func(a, b kernel.Value) kernel.Value
	host   func(z, a, b *big.Int) *big.Int
}{
	{"Add", kernel.Value.Add, (*big.Int).Add}, {"Sub", kernel.Value.Sub, (*big.Int).Sub}, {"Mul", kernel.Value.Mul, (*big.Int).Mul},
	{"And", kernel.Value.And, (*big.Int).And}, {"Or", kernel.Value.Or, (*big.Int).Or}, {"Xor", kernel.Value.Xor, (*big.Int).Xor},
	{"Div", kernel.Value.Div, func(z, a, b *big.Int) *big.Int { return z.Quo(a, orOne(b)) }},
	{"Rem", kernel.Value.Rem, func(z, a, b *big.Int) *big.Int { return z.Rem(a, orOne(b)) }},
	{"Min", kernel.Value.Min, func(_, a, b *big.Int) *big.Int { return slices.MinFunc([]*big.Int{a, b}, (*big.Int).Cmp) }},
	{"Max", kernel.Value.Max, func(_, a, b *big.Int) *big.Int { return slices.MaxFunc([]*big.Int{a, b}, (*big.Int).Cmp) }},
	{"Neg", func(a, _ kernel.Value) kernel.Value { return a.Neg() }, func(z, a, _ *big.Int) *big.Int { return z.Neg(a) }},
	{"Abs", func(a, _ kernel.Value) kernel.Value { return a.Abs() }, func(z, a, _ *big.Int) *big.Int { return z.Abs(a) }},
	{"Not", func(a, _ kernel.Value) kernel.Value { return a.Not() }, func(z, a, _ *big.Int) *big.Int { return z.Not(a) }},
	{"MulAdd", func(a, b kernel.Value) kernel.Value { return a.MulAdd(b, a) }, func(z, a, b *big.Int) *big.Int { return z.Add(z.Mul(a, b), a) }},
	{"Div by 7", func(a, _ kernel.Value) kernel.Value { return a.Div(a.Kernel().Int(7)) }, func(z, a, _ *big.Int) *big.Int { return z.Quo(a, big.NewInt(7)) }},
}

func orOne(n *big.Int) *big.Int {
	return map[bool]*big.Int{true: big.NewInt(1), false: n}[n.Sign() == 0]
}

func (g *generator) integer(a term) term {
	t, o := a.Type(), pick(g, integerOperators...)
	b := g.operand(t)
	switch g.IntN(6) {
	case 0:
		left := g.IntN(2) == 0
		b = g.to(dtype.U32, g.operand(dtype.U8))
		o.name, o.device = "a shift", map[bool]func(a, b kernel.Value) kernel.Value{true: kernel.Value.Shl, false: kernel.Value.Shr}[left]
		o.host = func(z, a, b *big.Int) *big.Int {
			return map[bool]func(*big.Int, uint) *big.Int{true: z.Lsh, false: z.Rsh}[left](a, uint(b.Uint64()))
		}
	case 1:
		if t.Bits() == 32 {
			o.name, o.device = "MulHi and the counts of bits", func(a, b kernel.Value) kernel.Value {
				return a.MulHi(b).Xor(a.OnesCount().Add(b.LeadingZeros()).To(t))
			}
			o.host = func(z, a, b *big.Int) *big.Int {
				return z.Xor(z.Rsh(z.Mul(a, b), 32), big.NewInt(int64(bits.OnesCount32(uint32(a.Int64()))+bits.LeadingZeros32(uint32(b.Int64())))))
			}
		}
	}
	return g.derive(o.device(a.Value, b.Value), o.name, func(i int) cell {
		return cell{wrapped(t, o.host(new(big.Int), exactly(t, a.cells[i].code), exactly(b.Type(), b.cells[i].code))), a.cells[i].open || b.cells[i].open}
	})
}

func passingNaN(choose func(a, b float64) float64) func(a, b float64) float64 {
	return func(a, b float64) float64 {
		if math.IsNaN(a) || math.IsNaN(b) {
			return map[bool]float64{true: b, false: a}[math.IsNaN(a)]
		}
		return choose(a, b)
	}
}

func ofFirst[T any](f func(T) T) func(a, b T) T { return func(a, _ T) T { return f(a) } }

var floatOperators = []struct {
	name   string
	device func(a, b kernel.Value) kernel.Value
	host   func(a, b float64) float64
}{
	{"Add", kernel.Value.Add, func(a, b float64) float64 { return a + b }}, {"Sub", kernel.Value.Sub, func(a, b float64) float64 { return a - b }},
	{"Mul", kernel.Value.Mul, func(a, b float64) float64 { return a * b }},
	{"Min", kernel.Value.Min, passingNaN(math.Min)}, {"Max", kernel.Value.Max, passingNaN(math.Max)},
	{"Neg", ofFirst(kernel.Value.Neg), ofFirst(func(a float64) float64 { return -a })}, {"Abs", ofFirst(kernel.Value.Abs), ofFirst(math.Abs)},
	{"Floor", ofFirst(kernel.Value.Floor), ofFirst(math.Floor)}, {"Ceil", ofFirst(kernel.Value.Ceil), ofFirst(math.Ceil)},
	{"Trunc", ofFirst(kernel.Value.Trunc), ofFirst(math.Trunc)}, {"RoundToEven", ofFirst(kernel.Value.RoundToEven), ofFirst(math.RoundToEven)},
}

func (g *generator) float(a term) term {
	t, o := a.Type(), pick(g, floatOperators...)
	b := g.operand(t)
	return g.derive(o.device(a.Value, b.Value), o.name, func(i int) cell {
		x, y := floatOf(t, a.cells[i].code), floatOf(t, b.cells[i].code)
		z := o.host(x, y)
		open := a.cells[i].open || b.cells[i].open || mayFlush(x) || mayFlush(y) || mayFlush(z) || x == 0 && y == 0 && (o.name == "Min" || o.name == "Max")
		if t != dtype.F64 {
			z = float64(float32(z))
		}
		return cell{rounded(t, z), open}
	})
}

// condition returns a comparison, and for each cell 1 where it holds.
func (g *generator) condition() (kernel.Cond, []cell) {
	a := pick(g, g.pool...)
	t, b, which := a.Type(), g.operand(a.Type()), g.IntN(6)
	compare := []func(a, b kernel.Value) kernel.Cond{
		kernel.Value.Equal, kernel.Value.NotEqual, kernel.Value.Less, kernel.Value.LessEqual, kernel.Value.Greater, kernel.Value.GreaterEqual,
	}[which]
	return compare(a.Value, b.Value), sequenceOf(len(a.cells), func(i int) cell {
		x, y := 0.0, float64(exactly(t, b.cells[i].code).Cmp(exactly(t, a.cells[i].code)))
		if t.IsFloat() {
			x, y = floatOf(t, a.cells[i].code), floatOf(t, b.cells[i].code)
		}
		holds := []bool{x == y, x != y, x < y, x <= y, x > y, x >= y}[which]
		return cell{map[bool]uint64{true: 1}[holds], a.cells[i].open || b.cells[i].open || mayFlush(x) || mayFlush(y)}
	})
}

func (g *generator) choice(a term) term {
	b, perThread := g.operand(a.Type()), g.IntN(2) == 0
	c, holds := g.condition()
	v := c.Select(a.Value, b.Value)
	if perThread {
		chosen := g.k.Var(b.Value)
		g.k.If(c.Lane(0), func() { chosen.Set(a.Value) })
		v = chosen.Get()
	}
	return g.derive(v, "a choice", func(i int) cell {
		h := holds[map[bool]int{true: i - i%g.lanes, false: i}[perThread]]
		chosen := []term{b, a}[h.code].cells[i]
		return cell{chosen.code, chosen.open || h.open}
	})
}

// throughShared takes the value of the opposite thread, and turns its lanes by one.
func (g *generator) throughShared(a term) term {
	k, last := g.k, randomThreads-1
	shared := k.Shared("shared", a.Type(), len(a.cells))
	shared.Store(k.Thread().Mul(k.Int(g.lanes)), a.Value)
	k.Barrier()
	other := shared.LoadVector(k.Int(last).Sub(k.Thread()).Mul(k.Int(g.lanes)), g.lanes)
	return g.derive(k.Vector(other.Slice(1, g.lanes), other.Lane(0)), "shared memory", func(i int) cell { return a.cells[(last-i/g.lanes)*g.lanes+(i+1)%g.lanes] })
}

func (g *generator) acrossThreads() term {
	a := g.operand(pick(g, dtype.I8, dtype.U32, dtype.I32, dtype.I64))
	t, team, which := a.Type(), pick(g, 2, 16, randomThreads), g.IntN(4)
	var v kernel.Value
	if which == 3 {
		v, team = g.k.BlockScan(a.Value), randomThreads
	} else {
		v = []func(kernel.Value, int) kernel.Value{g.k.TeamSum, g.k.TeamMin, g.k.TeamMax}[which](a.Value, team)
	}
	combine := integerOperators[[]int{0, 8, 9, 0}[which]]
	return g.derive(v, fmt.Sprint(combine.name, " across ", team), func(i int) cell {
		own := i / g.lanes
		first, end := own-own%team, map[bool]int{true: own + 1, false: own - own%team + team}[which == 3]
		total := a.cells[first*g.lanes+i%g.lanes]
		for thread := first + 1; thread < end; thread++ {
			c := a.cells[thread*g.lanes+i%g.lanes]
			total = cell{wrapped(t, combine.host(new(big.Int), exactly(t, total.code), exactly(t, c.code))), total.open || c.open}
		}
		return total
	})
}

func (g *generator) step() {
	a := pick(g, g.pool...)
	var next term
	switch n := g.IntN(20); {
	case n < 6:
		next = g.to(pick(g, elementTypes()...), a)
	case n < 9:
		next = g.choice(a)
	case n == 9:
		next = g.throughShared(a)
	case n == 10:
		next = g.acrossThreads()
	case a.Type().IsInteger():
		next = g.integer(a)
	default:
		next = g.float(a)
	}
	// A product of floats could be fused with a later sum.
	if g.results = append(g.results, next); next.how != "Mul" || next.Type().IsInteger() {
		g.pool = append(g.pool, next)
	}
}

// TestRandomKernels holds every device against the host, and so against the others. GPUISA_SEEDS asks for more kernels.
func TestRandomKernels(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("GPUISA_SEEDS"))
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		for seed := range cmp.Or(seeds, 4) {
			checkRandomKernel(t, d, seed)
		}
	})
}

func checkRandomKernel(t *testing.T, d device.Device, seed int) {
	const inputs, steps = 5, 30
	on := d.Info()
	if on.Format == device.PTX {
		on.Target = []string{"sm_90", "sm_75", "sm_120a", "sm_80"}[seed%4]
	}
	g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 20)), k: kernel.New(on, "random"), lanes: []int{2, 4, 2, 6}[seed/4%4]}
	k, count := g.k, randomThreads*g.lanes
	k.SetThreads(randomThreads)
	first := k.Thread().Mul(k.Int(g.lanes))
	var args []device.Arg
	for i := range inputs {
		typ := elementTypes()[(seed*inputs+i)*5%len(elementTypes())]
		x := g.derive(k.Buffer(fmt.Sprint("in", i), typ).LoadVector(first, g.lanes), "an input", func(int) cell { return cell{code: g.code(typ)} })
		g.pool, args = append(g.pool, x), append(args, devicetest.Upload(t, d, packed(typ, x.cells)))
	}
	for range steps {
		g.step()
	}
	codes, out := k.Buffer("codes", dtype.U64).From(first), devicetest.Output[uint64](t, d, steps*count)
	for i, r := range g.results {
		codes.Store(k.Int(i*count), r.Bitcast(codeType(r.Type())))
	}
	runFor(t, d, on, k, 1, append(args, out)...)

	got, open := devicetest.Download[uint64](t, out), 0
	for i, r := range g.results {
		for j, want := range r.cells {
			if code := truncated(codeType(r.Type()), got[i*count+j]); !same(r.Type(), code, want) {
				t.Errorf("seed %d, step %d (%s, of %v): element %d is %#x, want %#x", seed, i, r.how, r.Type(), j, code, want.code)
				return
			}
			open += map[bool]int{true: 1}[want.open]
		}
	}
	if open > len(got)/2 {
		t.Errorf("seed %d: %d of %d results are left open, so the kernel shows little", seed, open, len(got))
	}
}
