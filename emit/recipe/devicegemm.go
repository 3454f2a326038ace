package recipe

import (
	"context"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/portable"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// A DeviceGEMM multiplies on one device. It picks a kernel for each problem's shape, builds it when it is first needed,
// and keeps it. It is safe from any goroutine.
type DeviceGEMM struct {
	*runner
	config GEMMConfig
	tuning *tuning
	chosen memo[gemmKey, gemmChoice]
	built  memo[kernelKey, *GEMM]
	// finishes turn sums in the workspace into D, with groups or without.
	finishes memo[bool, *portable.Finish]
	// checkExtra is for all but an epilogue in PTX, whose parameters only its kernel knows.
	checkExtra func(args []device.Arg, m, n int) error
}

// A gemmKey is all that the choice of a kernel goes by.
type gemmKey struct {
	// size is that of each of so many matrices. Groups count as equal.
	size  Size
	batch int
	form  Form
	// packed says that B is packed.
	packed bool
	job    gemmJob
}

type gemmJob uint8

const (
	wholeJob gemmJob = iota
	// sumsJob leaves A·Bᵀ in the workspace.
	sumsJob
	// plainJob is the whole job for operands that no other kernel can be made to take.
	plainJob
	// packJob only tells how B is packed, which no tuning may change.
	packJob
)

func keyOf(p Product) gemmKey {
	key := gemmKey{size: p.Size, batch: p.Batch(), form: p.Form(), packed: contract.IsPacked(p.B)}
	if p.Groups.IsSet() {
		return key.inGroups(p.Groups.Count())
	}
	return key
}

// inGroups shares the key's rows among so many groups. Those that are sure to have none do not count.
func (key gemmKey) inGroups(groups int) gemmKey {
	key.batch = max(min(groups, key.size.M), 1)
	key.size.M = intmath.CeilDiv(key.size.M, key.batch)
	return key
}

// narrow returns the config for the key's problems.
func (key gemmKey) narrow(c GEMMConfig) GEMMConfig {
	c.Size, c.Batch, c.Form = key.size, key.batch, key.form
	if key.packed || key.job != wholeJob {
		c.Slices = 1
	}
	if key.job == sumsJob {
		c = forSums(c)
	}
	return c
}

// A kernelKey tells kernels apart. Many problems get the same one.
type kernelKey struct {
	name string
	form Form
	out  dtype.Type
	// fused says that it has the config's epilogue.
	fused bool
}

// NewGEMM returns the GEMM for a device: NVIDIA's, Intel's or Vulkan's, with or without a matrix engine. Its Type is by default BF16.
// What the config sets of a kernel's tile, stages and cluster holds for every problem.
// Where the tuning file has a winner for a problem, that is used: see [DeviceGEMM.Tune].
func NewGEMM(d device.Device, c GEMMConfig) (*DeviceGEMM, error) {
	c.Device = d.Info()
	choices, err := chooseGEMM(c)
	if err != nil {
		return nil, err
	}
	c.Type, c.Out = choices[0].config.Type, choices[0].out
	tuning := readTuning(c)
	c.Target = choices[0].config.Target
	return &DeviceGEMM{runner: newRunner(d), config: c, tuning: tuning, checkExtra: c.Fused.Check(c.Device)}, nil
}

func (g *DeviceGEMM) choose(key gemmKey) (gemmChoice, error) {
	return g.chosen.get(key, func() (gemmChoice, error) {
		choose := chooseGEMM
		if key.job == plainJob {
			choose = choosePlain
		}
		choices, err := choose(key.narrow(g.config))
		if err != nil {
			return gemmChoice{}, err
		}
		return g.tuning.choose(key, choices), nil
	})
}

func (g *DeviceGEMM) kernel(c gemmChoice) (*GEMM, error) {
	return g.built.get(kernelKey{c.name, c.config.Form, c.config.Out, c.config.HasEpilogue()}, c.build)
}

// For returns the kernel that multiplies one problem of this size and form.
func (g *DeviceGEMM) For(size Size, form Form) (*GEMM, error) {
	return g.kernelFor(gemmKey{size: size, batch: 1, form: form})
}

func (g *DeviceGEMM) kernelFor(key gemmKey) (*GEMM, error) {
	c, err := g.choose(key)
	if err != nil {
		return nil, err
	}
	return g.kernel(c)
}

// Enqueue queues a product of any size, whose operands lie in any way. An empty one does nothing. An error means that nothing was queued.
func (g *DeviceGEMM) Enqueue(s device.Stream, p Product) error {
	return g.enqueueWith(s, gemmChoice{}, p)
}

// enqueueWith is Enqueue with a given choice. The zero choice is the default.
func (g *DeviceGEMM) enqueueWith(s device.Stream, c gemmChoice, p Product) error {
	p, err := p.Checked(g.config.Types())
	if err != nil || p.D.Count() == 0 || p.Groups.Count() == 0 {
		return err
	}
	if g.config.Epilogue == nil {
		if err := g.checkExtra(p.Extra, p.Size.M, p.Size.N); err != nil {
			return err
		}
	}
	if c.name == "" {
		// An epilogue is told each row and its matrix.
		if !g.config.HasEpilogue() {
			p = p.Stacked(g.config.Types())
		}
		if c, err = g.choose(keyOf(p)); err != nil {
			return err
		}
	}
	return g.enqueue(s, func(plan *contract.Plan) { plan.Fail(g.plan(plan, c, p)) })
}

// Weights are a B of one or more matrices on the device, in the order that its kernels read.
type Weights struct {
	B, ScaleB tensor.View
	// N and K are the rows and columns of each, which a packed B does not tell.
	N, K int
}

// Times returns the product of an A and the weights, which it declares constant.
func (w Weights) Times(a, d tensor.View) Product {
	return Product{A: a, B: w.B, ScaleB: w.ScaleB, D: d, ConstantB: true, Size: Size{N: w.N, K: w.K}}
}

// Free releases the weights.
func (w Weights) Free() error { return errors.Join(w.B.Free(), w.ScaleB.Free()) }

// Weights uploads a B, and packs it if its type or the device needs that, so that no product has to.
// Several matrices must be of one size. They are those of a batch, or of the experts that a product's Groups count rows for.
func (g *DeviceGEMM) Weights(b ...Matrix) (Weights, error) {
	if len(b) == 0 {
		return Weights{}, errors.New("weights need at least one matrix")
	}
	w := Weights{N: b[0].Rows, K: b[0].Columns}
	for i, m := range b {
		name := "B"
		if len(b) > 1 {
			name = fmt.Sprintf("matrix %d of B", i)
		}
		if err := checkOperand(name, m, g.config.Type, w.N, w.K, g.config.Types().BlockRows()); err != nil {
			return Weights{}, err
		}
		// The Vulkan kernels add such weights in f32.
		if err := checkInt4Range(name, m, g.config.Types().A()); err != nil && g.info.Driver != "vulkan" {
			return Weights{}, err
		}
	}
	kernel, err := g.packing(w.N, w.K)
	if err != nil {
		return Weights{}, err
	}
	u, padded := uploader{device: g.device}, kernel.Padded(Size{N: w.N, K: w.K})
	for i, m := range b {
		if kernel.PackB != nil {
			m = m.Resized(padded.N, padded.K)
		}
		u.oneOf(&w.B, i, len(b), m.Elements(), kernel.PackB)
		u.oneOf(&w.ScaleB, i, len(b), m.Factors(), kernel.PackScales)
	}
	if u.err != nil {
		return Weights{}, u.free()
	}
	return w, nil
}

// packing returns the kernel whose order weights take.
func (g *DeviceGEMM) packing(n, k int) (*GEMM, error) {
	return g.kernelFor(gemmKey{size: Size{M: 1, N: n, K: k}, batch: 1, packed: true, job: packJob})
}

// upload puts operands on the device as they are, but for B, which becomes Weights.
func (g *DeviceGEMM) upload(u *uploader, o Operands) Product {
	if u.err = o.check(g.config.Types()); u.err != nil {
		return Product{}
	}
	w, err := g.Weights(o.B)
	u.made, u.err = append(u.made, w.B.Buffer, w.ScaleB.Buffer), err
	p := w.Times(u.view(o.A.Elements()), tensor.View{})
	p.Alpha, p.Extra, p.ScaleA = o.Alpha, o.Extra, u.view(o.A.Factors())
	if o.C.Type != 0 {
		p.C = u.view(o.C.Elements())
	}
	return p
}

// Multiply computes D for operands on the host.
func (g *DeviceGEMM) Multiply(ctx context.Context, o Operands) (_ Matrix, err error) {
	u, d := uploader{device: g.device}, Matrix{Type: g.config.Out, Rows: o.A.Rows, Columns: g.config.Types().Columns(o.B.Rows)}
	defer release(&err, u.free)
	p := g.upload(&u, o)
	if p.D = u.alloc(tensor.Dense(d.Type, d.Rows, d.Columns)); u.err != nil {
		return Matrix{}, u.err
	}
	if err := check.Once(ctx, g.device, func(s device.Stream) error { return g.Enqueue(s, p) }); err != nil {
		return Matrix{}, err
	}
	result, err := p.D.Download()
	d.Data = result.Data
	return d, err
}
