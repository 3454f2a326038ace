// Package trial gives any device's NewGEMM seeded random products, and judges them by a reference of its own.
package trial

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Product is a GEMM's config and problem, with how each operand lies.
type Product struct {
	Config recipe.GEMMConfig
	Size   recipe.Size
	// Batch is 0 for matrices of two axes. With Groups, it counts the matrices of B.
	Batch  int
	Groups []int32
	// Epilogue is none, marks or swiglu.
	Epilogue    string
	Alpha, Beta float32
	// C is none, own or D. With Weights, B comes from the GEMM's method of that name.
	C          string
	Weights    bool
	A, B, D, E Placement
}

// A Placement is how an operand lies in its allocation. E is that of C.
type Placement struct {
	Transposed bool
	// Skipped elements come before the first, and Gap after each row.
	Skipped, Gap int
	// Shared is one matrix for the whole batch.
	Shared bool
}

func (p Product) String() string {
	c := p.Config
	p.Config = recipe.GEMMConfig{}
	type plain Product
	text := fmt.Sprintf("%+v", plain(p))
	return fmt.Sprintf("%v %v to %v, %v, %s", c.Target, c.Type, c.Out, c, text[strings.Index(text, "Size:"):])
}

// Random returns the product of a seed, for one of some types.
func Random(seed int, target ptx.Target, types []dtype.Type) Product {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(target)))
	pick := func(choices ...int) int { return choices[random.IntN(len(choices))] }
	p := Product{Config: recipe.GEMMConfig{Target: target, Type: types[seed%len(types)]}, Batch: pick(0, 0, 0, 1, 2, 3)}
	c := &p.Config
	// Most are aligned, since only those reach the fast kernels as they lie.
	unit := pick(32, 32, 32, 1)
	extent := func(most int) int { return (random.IntN(most) + unit) / unit * unit }
	p.Size = recipe.Size{M: 1 + random.IntN(pick(4, 40, 200, 280)), N: extent(pick(70, 200)), K: extent(pick(100, 400))}
	place := func(t dtype.Type) Placement {
		at := Placement{Transposed: pick(0, 0, 0, 1) == 1, Skipped: unit * pick(0, 1, 3), Gap: unit * pick(0, 0, 1, 2), Shared: pick(0, 0, 1) == 1}
		if t.Bits() < 8 {
			at.Transposed, at.Skipped, at.Gap = false, 2*at.Skipped, 2*at.Gap
		}
		return at
	}
	c.Out, p.Epilogue = []dtype.Type{dtype.F32, dtype.BF16, dtype.F16}[pick(0, 1, 1, 2)], []string{"none", "marks", "swiglu"}[pick(0, 0, 1, 1, 2)]
	p.Alpha, p.Beta, p.C = 0.5, []float32{0, -0.25}[pick(0, 1)], []string{"none", "own", "D"}[pick(0, 1, 2)]
	if c.Type.IsInteger() {
		if p.Alpha = 0x1p-14; p.Epilogue == "none" {
			c.Out, p.Alpha, p.Beta = dtype.I32, 0, 0
		}
	}
	if p.Epilogue == "swiglu" {
		p.Size.N, p.C = 2*p.Size.N, "none"
	}
	p.A, p.B, p.D, p.E = place(c.Types().A()), place(c.Type), place(c.Out), place(c.Out)
	p.D.Shared, p.D.Transposed, p.E.Transposed = false, pick(0, 0, 0, 0, 0, 0, 0, 1) == 1, pick(0, 0, 0, 0, 0, 0, 0, 1) == 1
	if p.A.Transposed && unit > 1 {
		p.Size.M = (p.Size.M + 7) / 8 * 8
	}
	switch pick(0, 1, 1, 2, 3, 3) {
	case 0:
		p.Batch, p.B.Shared = 2+random.IntN(3), false
		for range p.Batch {
			p.Groups = append(p.Groups, int32(pick(0, 1, 1, 1)*random.IntN(2*p.Size.M/p.Batch+2)))
		}
		if p.Weights = pick(0, 1) == 1; pick(0, 0, 1) == 1 {
			p.Groups[random.IntN(p.Batch)] = int32(pick(-3, math.MinInt32, math.MaxInt32))
		}
	case 1:
		p.Weights = true
	case 2:
		p.Batch, c.Slices = 0, pick(2, 3)
	}
	return p
}

// marks adds a number that differs for each matrix, row and column. The simulator reports an index past the bias.
func marks(k *kernel.Kernel) epilogue.Function {
	step := k.Param("step", dtype.F32)
	return func(p epilogue.Pair) [2]kernel.Value {
		mark := p.Matrix.MulAdd(k.Int(7), p.Row).To(dtype.F32).Mul(step)
		return [2]kernel.Value{p.Values[0].Add(mark), p.Values[1].Sub(mark)}
	}
}

const markStep = 0x1p-5

// A run is a product on its way through a device.
type run struct {
	Product
	t      *testing.T
	device device.Device
	// a, b and c have a matrix for each of the batch, or one for all.
	a, b, c []tensor.Matrix
	bias    []float32
	seed    uint64
}

// layout returns where so many matrices lie, after those elements that are skipped.
func (at Placement) layout(t dtype.Type, count, rows, columns int) tensor.Layout {
	if at.Transposed {
		return tensor.Strided(t, []int{count, rows, columns}, []int{columns*(rows+at.Gap) + at.Gap, 1, rows + at.Gap})
	}
	stride := columns + at.Gap
	if t.Bits() < 8 {
		stride += stride % 2
	}
	return tensor.Strided(t, []int{count, rows, columns}, []int{rows*stride + at.Gap, stride, 1})
}

// upload puts matrices in an allocation that is otherwise full of NaNs and large numbers.
func (r *run) upload(at Placement, matrices []tensor.Host) tensor.View {
	first := matrices[0]
	if !first.IsSet() {
		return tensor.View{}
	}
	l, skipped := at.layout(first.Type(), len(matrices), first.Extent(0), first.Extent(1)), first.Type().Bytes(at.Skipped)
	data := bytes.Repeat([]byte{check.Poison}, skipped+l.Bytes()+1)
	for i, m := range matrices {
		testfiles.Must(r.t, l.Over(data[skipped:]).Index(0, i).Set(m))
	}
	v := l.On(devicetest.Upload(r.t, r.device, data).Slice(skipped, l.Bytes()))
	if len(matrices) == 1 && (r.Batch != 1 || at.Shared) {
		return v.Index(0, 0)
	}
	return v
}

func (r *run) operand(at Placement, t dtype.Type, count, rows, columns, blockRows int) (matrices []tensor.Matrix, elements, scales tensor.View) {
	if at.Shared {
		count = 1
	}
	var values, factors []tensor.Host
	for range count {
		r.seed++
		m, err := check.RandomBlocks(t, rows, columns, blockRows, r.seed)
		testfiles.Must(r.t, err)
		matrices, values, factors = append(matrices, m), append(values, m.Elements()), append(factors, m.Factors())
	}
	return matrices, r.upload(at, values), r.upload(Placement{Gap: at.Gap % 3, Transposed: at.Skipped%3 == 1}, factors)
}

// Check fails the test unless the device gives the right D, and writes nothing else.
func (p Product) Check(t *testing.T, d device.Device) {
	t.Helper()
	t.Log(p)
	r, c, s, batch := run{Product: p, t: t, device: d}, p.Config, p.Size, max(p.Batch, 1)
	product := recipe.Product{Alpha: p.Alpha, Beta: p.Beta}
	switch p.Epilogue {
	case "marks":
		for i := range s.N {
			r.bias = append(r.bias, float32(i%17)/4)
		}
		c.Fused = epilogue.Bias(dtype.F32).Then(epilogue.Epilogue{Begin: marks}).Then(epilogue.ReLU())
		product.Extra = []device.Arg{devicetest.Upload(t, d, r.bias), device.F32(markStep)}
	case "swiglu":
		c.Fused = epilogue.SwiGLU()
	}
	g, err := recipe.NewGEMM(d, c)
	testfiles.Must(t, err)
	defer func() { testfiles.Must(t, g.Close()) }()
	types := c.Types()
	r.b, product.B, product.ScaleB = r.operand(p.B, c.Type, batch, s.N, s.K, types.BlockRows())
	if p.Groups != nil {
		product.Groups, batch = tensor.Dense(dtype.I32, batch).On(devicetest.Upload(t, d, p.Groups)), 1
	}
	if p.Weights {
		w, err := g.Weights(r.b...)
		testfiles.Must(t, err)
		defer func() { testfiles.Must(t, w.Free()) }()
		product.B, product.ScaleB, product.ConstantB = w.B, w.ScaleB, true
	}
	r.a, product.A, product.ScaleA = r.operand(p.A, types.A(), batch, s.M, s.K, 1)
	if p.C != "none" {
		r.c, product.C, _ = r.operand(p.E, c.Out, batch, s.M, s.N, 1)
	}
	result := p.D.layout(c.Out, batch, s.M, types.Columns(s.N))
	got, err := check.Run(t.Context(), d, []tensor.Layout{result}, func(stream device.Stream, outputs []tensor.View) error {
		if product.D = outputs[0]; p.C == "D" {
			if err := copyTo(t, product.D, product.C); err != nil {
				return err
			}
			product.C = product.D
		}
		return g.Enqueue(stream, product)
	})
	testfiles.Must(t, err)
	for matrix := range batch {
		r.compare(got[0].Index(0, matrix), matrix)
	}
}

// copyTo writes C's matrices over D's, before any work is queued.
func copyTo(t *testing.T, d, c tensor.View) error {
	from, err := c.Download()
	image := d.Over(devicetest.Download[byte](t, d.Buffer))
	for matrix := range d.Extent(0) {
		one := from.Reshape(from.Extent(-3), from.Extent(-2), from.Extent(-1))
		err = errors.Join(err, image.Index(0, matrix).Set(one.Index(0, matrix%one.Extent(0))))
	}
	return errors.Join(err, d.Buffer.Write(image.Data))
}

// groupOf returns the group of a row, or -1 for one past the last.
func (r *run) groupOf(row int) int {
	for group, count := range r.Groups {
		if row -= max(int(count), 0); row < 0 {
			return group
		}
	}
	return -1
}

func (r *run) compare(d tensor.Host, matrix int) {
	s, comparison := r.Size, check.Compare(fmt.Sprint("D of matrix ", matrix), d)
	tolerance := 0x1p-16
	if r.Config.Type.Bits() == 8 && r.Config.Type.IsFloat() {
		tolerance = 0x1p-9
	} else if r.Config.Type == dtype.Int4 {
		tolerance = 0x1.01p-8 // Each weight is rounded to bf16, and a short K does not average that out.
	} else if r.Config.Out.IsInteger() {
		tolerance = 0
	}
	a, b := r.a[matrix%len(r.a)].Values(), make([][]float32, len(r.b))
	for i, m := range r.b {
		b[i] = m.Values()
	}
	for i := range s.M {
		number := matrix
		if r.Groups != nil {
			number = r.groupOf(i)
		}
		// element returns α·A·Bᵀ + β·C, and the error that it may have.
		element := func(j int) (sum, slack float64) {
			for l, x := range a[i*s.K:][:s.K] {
				term := float64(x) * float64(b[number%len(b)][j*s.K+l])
				sum, slack = sum+term, slack+math.Abs(term)
			}
			alpha, c := float64(cmp.Or(r.Alpha, 1)), 0.0
			if r.c != nil {
				c = float64(cmp.Or(r.Beta, 1)) * r.c[matrix%len(r.c)].At(i, j)
			}
			return alpha*sum + c, tolerance * (alpha*slack + math.Abs(c))
		}
		for j := range d.Extent(1) {
			switch {
			case number < 0 && r.C == "D":
				comparison.Near(r.c[0].At(i, j), 0, i, j)
			case number < 0:
				poison := tensor.Dense(d.Type(), 1).Over(bytes.Repeat([]byte{check.Poison}, 4))
				comparison.Near(poison.At(0), 0, i, j)
			case r.Epilogue == "swiglu":
				gate, gateSlack := element(2 * j)
				up, upSlack := element(2*j + 1)
				want := gate / (1 + math.Exp(-gate)) * up
				comparison.Near(want, 1.1*(gateSlack+0x1p-20)*(math.Abs(up)+upSlack)+upSlack*math.Abs(gate)+0x1p-16*math.Abs(want), i, j)
			case r.Epilogue == "marks":
				sum, slack := element(j)
				mark := float64(7*number+i) * markStep * float64(1-j%2*2)
				comparison.Near(max(sum+float64(r.bias[j])+mark, 0), slack+0x1p-18*(4+math.Abs(mark)), i, j)
			default:
				sum, slack := element(j)
				comparison.Near(sum, slack, i, j)
			}
		}
	}
	_, err := comparison.Result()
	testfiles.Must(r.t, err)
}

// Count returns how many random cases a run has: eight times as many under make recipe-wide.
func Count(usual int) int {
	switch {
	case os.Getenv("GPUISA_WIDE") != "":
		return 8 * usual
	case testing.Short():
		return max(usual/10, 1)
	}
	return usual
}

// Types has every type that a GEMM takes on some device.
var Types = []dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.E4M3Block, dtype.I8, dtype.BF16, dtype.Int4, dtype.E5M2, dtype.NVFP4, dtype.MXFP4, dtype.F32}

// Run checks so many random products, each on the device that open gives.
func Run(t *testing.T, count int, target ptx.Target, open func(t *testing.T, seed int) device.Device) {
	for seed := range Count(count) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { Random(seed, target, Types).Check(t, open(t, seed)) })
	}
}
