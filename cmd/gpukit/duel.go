package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	checking "github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/cublas"
	"github.com/gpuisa/gpuisa/tensor"
)

// A duel sets up one problem for a recipe and its peer. Its first error sticks, and it frees what it is told to hold.
type duel struct {
	bench *bench
	ctx   context.Context
	gpu   device.Device

	ours tune.Side
	// work is that of a run, and has no time yet.
	work tune.Rate
	// peer has no Enqueue if the recipe runs alone. Then alone may say why.
	peer  tune.Side
	alone error

	err  error
	held []func() error
}

// ok keeps an error, and reports whether the duel can go on.
func (d *duel) ok(err error) bool {
	d.bench.progress()
	d.err = cmp.Or(d.err, err)
	return d.err == nil
}

// hold is ok for what has just been made, unless with an error. It has free called at the end.
func (d *duel) hold(err error, free func() error) bool {
	if err == nil {
		d.held = append(d.held, free)
	}
	return d.ok(err)
}

// time has enter set a duel up, and times it by each method.
func (b *bench) time(ctx context.Context, enter func(*duel), methods ...tune.Method) (bouts []bout, alone, err error) {
	d := &duel{bench: b, ctx: ctx, gpu: b.gpu}
	defer func() {
		for _, free := range slices.Backward(d.held) {
			err = cmp.Or(err, free())
		}
	}()
	enter(d)
	sides := []tune.Side{d.ours}
	if d.peer.Enqueue != nil {
		sides = append(sides, d.peer)
	}
	for i := 0; i < len(methods) && d.err == nil; i++ {
		if b.simulated() {
			methods[i] = tune.Method{Rounds: 1}
		}
		if times, err := methods[i].Time(ctx, d.gpu, sides...); d.ok(err) {
			next := bout{Rate: d.work}
			if next.Rate.Time = times[0]; len(times) > 1 {
				next.Peer, next.PeerTime = d.peer.Name, times[1]
			}
			bouts = append(bouts, next)
		}
	}
	return bouts, d.alone, d.err
}

// fight times a problem of the table.
func (b *bench) fight(ctx context.Context, enter func(*duel)) (result, error) {
	var name string
	bouts, alone, err := b.time(ctx, func(d *duel) { enter(d); name = d.ours.Name }, tune.Bursts, tune.Sustained)
	if errors.Is(err, device.ErrUnsupported) {
		return result{}, fmt.Errorf("%w: %w", errSkipped, err)
	} else if err != nil {
		return result{}, err
	}
	return result{Detail: fmt.Sprintf("%s: in bursts %v; sustained %v%s", name, bouts[0], bouts[1], whyAlone(alone)), Bursts: &bouts[0], Sustained: &bouts[1]}, nil
}

func whyAlone(err error) string {
	if err == nil {
		return ""
	}
	return fmt.Sprintf("; no peer: %v", err)
}

// A bout is the speed of a recipe, and of its peer if it has one, by one method.
type bout struct {
	Rate     tune.Rate
	Peer     string        `json:",omitempty"`
	PeerTime time.Duration `json:",omitempty"`
}

// ratio is above 1 where the recipe is faster.
func (b bout) ratio() float64 { return float64(b.PeerTime) / float64(max(b.Rate.Time, 1)) }

func (b bout) versus() string {
	if b.Peer == "" {
		return "-"
	}
	return fmt.Sprintf("%.3fx %s", b.ratio(), b.Peer)
}

func (b bout) String() string {
	if b.Peer == "" {
		return b.Rate.String()
	}
	return fmt.Sprintf("%v, %s (%v)", b.Rate, b.versus(), b.PeerTime)
}

// random returns a dense tensor of random values, which differ from those of the duel's other tensors.
func (d *duel) random(t dtype.Type, shape ...int) tensor.View {
	v := d.output(t, shape...)
	// A prime number of values is uploaded, and doubled on the device.
	seed, err := checking.Random(t, 1, min(v.Count(), 1_000_003), uint64(len(d.held)))
	if d.ok(err) && d.ok(v.Buffer.Write(seed.Data)) {
		d.ok(checking.Once(d.ctx, d.gpu, func(s device.Stream) error {
			for filled := len(seed.Data); filled < v.Bytes(); filled *= 2 {
				more := min(filled, v.Bytes()-filled)
				s.Copy(v.Buffer.Slice(filled, more), v.Buffer.Slice(0, more))
			}
			return nil
		}))
	}
	return v
}

// output returns a dense tensor whose contents are undefined.
func (d *duel) output(t dtype.Type, shape ...int) tensor.View {
	v, err := tensor.Alloc(d.gpu, t, shape...)
	d.hold(err, v.Free)
	return v
}

// cold returns a side whose runs get copies of some tensors in turn.
func (d *duel) cold(name string, enqueue func(device.Stream, []tensor.View) error, views ...tensor.View) tune.Side {
	if d.err != nil {
		return tune.Side{}
	}
	r, err := tune.Rotate(d.ctx, d.gpu, views...)
	if !d.hold(err, r.Free) {
		return tune.Side{}
	}
	return tune.Side{Name: name, Cycle: r.Len(), Enqueue: func(s device.Stream, run int) error { return enqueue(s, r.At(run)) }}
}

const driversCopy = "the driver's copy"

// againstCopy counts the work as so many bytes read and written, and makes the peer the driver's copy that moves as many.
func (d *duel) againstCopy(bytes int) {
	d.work = tune.Rate{Work: float64(bytes), Unit: "B"}
	d.peer = d.cold(driversCopy, func(s device.Stream, v []tensor.View) error {
		s.Copy(v[0].Buffer, v[1].Buffer)
		return nil
	}, d.output(dtype.I8, bytes/2), d.random(dtype.I8, bytes/2))
}

// againstCuBLAS makes cuBLASLt the peer, and returns it, if there is one. It has no int4, and multiplies by weights of bf16 in their place.
func (d *duel) againstCuBLAS(t contract.Types, s tune.Shape) (peer tune.Candidate) {
	gpu, isCUDA := d.gpu.(*cuda.Device)
	if !isCUDA || d.err != nil {
		return peer
	}
	b := d.bench
	if b.blas == nil && b.blasErr == nil {
		b.blas, b.blasErr = cublas.Open(gpu)
	}
	if d.alone = b.blasErr; d.alone != nil {
		return peer
	}
	name := b.blas.String()
	if t.In == dtype.Int4 {
		t, name = contract.Types{In: t.A(), Out: t.Out}, fmt.Sprintf("%s on %v", name, t.A())
	}
	plan, err := b.blas.Plan(cublas.GEMM{M: s.M, N: s.N, K: s.K, In: t.In, Out: t.Out})
	if errors.Is(err, device.ErrUnsupported) {
		d.alone = err
		return peer
	}
	w, errWorkload := tune.NewWorkload(d.ctx, t, s)
	if !d.hold(err, plan.Close) || !d.ok(errWorkload) {
		return peer
	}
	if operands, err := w.Upload(d.ctx, gpu, nil); d.hold(err, operands.Free) {
		// The tolerance is loose: it is there to show that the library was asked for the same product.
		peer = operands.Candidate(name, 0x1p-8, func(s device.Stream, p recipe.Product) error {
			return plan.Enqueue(s, p.A.Buffer, p.B.Buffer, p.D.Buffer)
		})
		d.peer = peer.Side
		d.ok(checking.Once(d.ctx, gpu, func(s device.Stream) error { return peer.Enqueue(s, 0) }))
	}
	return peer
}

// verify passes the zero candidate, which stands for no peer.
func (d *duel) verify(c tune.Candidate) {
	if d.err != nil || c.Verify == nil {
		return
	}
	if err := c.Verify(d.ctx); err != nil {
		d.ok(fmt.Errorf("%s: %w", c.Name, err))
	}
}

// moveToVulkan holds the duel on the same model of GPU, through Vulkan.
func (d *duel) moveToVulkan() {
	for index, want := 0, d.gpu.Info().Name; d.gpu.Info().Driver != "vulkan" && d.err == nil; index++ {
		other, err := device.Open(fmt.Sprint("vulkan:", index))
		if errors.Is(err, device.ErrUnavailable) {
			err = fmt.Errorf("%w: Vulkan has no %s: %w", errSkipped, want, err)
		}
		if d.hold(err, func() error { return other.Close() }) && other.Info().Name == want {
			d.gpu = other
		}
	}
}
