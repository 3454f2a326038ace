package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// rowEntries returns an entry for each row recipe. Its candidates differ in the size of a block.
var rowEntries = sync.OnceValue(func() (entries []Entry) {
	for _, t := range rowTrials {
		entries = append(entries, Entry{
			Offer: contract.Offer{
				Name: t.name, Types: []dtype.Type{dtype.BF16, dtype.F16, dtype.F32}, Devices: []string{"sim", "cuda", "vulkan", "opencl"},
				Targets: union([]string{ptx.SM90.String()}, append(choice.Names(sm.TargetsWith(ptx.SM75)), "vulkan", "opencl")),
			},
			Operation: &Operation{
				Name: t.name, Sizes: []string{"ROWS", "COLUMNS"},
				Samples: [][]int{{7, 1030}, {37, 24}, {2, 33_000}, {4, 4096}}, Large: [][]int{{1031, 5120}, {3, 128_256}},
				// The first two are far beyond any cache, and the last is one token's.
				Timed: [][]int{{16384, 4096}, {4096, 16384}, {1, 4096}},
			},
			Candidates: t.candidates,
		})
	}
	return entries
})

func (t rowTrial) candidates(r Request) (list []Candidate, _ error) {
	on, err := kernel.Target(cmp.Or(r.Target, ptx.SM90.String()))
	switch {
	case err != nil:
		return nil, err
	case r.Device.Driver == "":
	case r.Target != "" && !slices.Contains(DevicesOf(r.Target), r.Device.Driver):
		return nil, fmt.Errorf("%w: %v does not run kernels for %s", device.ErrUnsupported, r.Device, r.Target)
	default:
		if on = r.Device; on.Format == device.PTX {
			on.Target = cmp.Or(r.Target, on.Target, ptx.SM90.String())
		}
	}
	for _, threads := range []int{0, 128, 512} {
		c := rowCandidate{t, on, cmp.Or(r.Type, dtype.BF16), threads}
		text := "blocks to suit the problem"
		if threads > 0 {
			text = fmt.Sprintf("blocks of up to %d", threads)
		}
		if threads <= kernel.MaxThreads(on) {
			list = append(list, Candidate{text, cmp.Or(on.Target, on.Driver), c.typ, func() (Recipe, error) {
				main, err := c.kernel(r.Sizes)
				return Recipe{Kernel: main, Verify: c.verify, Bench: c.bench}, err
			}})
		}
	}
	return list, nil
}

type rowCandidate struct {
	rowTrial
	on      device.Info
	typ     dtype.Type
	threads int
}

// kernel returns the first that a problem launches, by planning it on memory that is not there.
func (c rowCandidate) kernel(sizes []int) (device.Kernel, error) {
	next := 0
	plan := contract.Plan{Device: c.on, Alloc: func(bytes int) (device.Buffer, error) {
		b := device.Buffer{Offset: next, Size: bytes}
		next += intmath.RoundUp(bytes, device.Alignment)
		return b, nil
	}}
	const usual = 4096
	o := c.operands(c.typ, cmp.Or(size(sizes, 0), usual), cmp.Or(size(sizes, 1), usual))
	var in, out []tensor.View
	for _, input := range o.inputs {
		in = append(in, plan.Scratch(input.Layout))
	}
	for _, l := range o.outputs {
		out = append(out, plan.Scratch(l))
	}
	if plan.Err == nil {
		o.add(&plan, c.threads, out, in)
	}
	if plan.Err != nil {
		return device.Kernel{}, plan.Err
	}
	return *plan.Steps[0].Kernel, nil
}

// A rowRun is a problem with random inputs on a device.
type rowRun struct {
	*runner
	rowOperands
	hosts []tensor.Host
	views []tensor.View
}

func (c rowCandidate) start(d device.Device, sizes []int) (*rowRun, error) {
	rows, columns := size(sizes, 0), size(sizes, 1)
	if min(rows, columns) < 0 || max(rows, columns) > check.MaxElements || rows*columns > check.MaxElements {
		return nil, fmt.Errorf("a matrix of %dx%d is too large for random data; it may have %d elements", rows, columns, check.MaxElements)
	}
	r := &rowRun{runner: newRunner(d), rowOperands: c.operands(c.typ, rows, columns)}
	if r.info.Format == device.PTX {
		r.info.Target = c.on.Target
	}
	for i, input := range r.inputs {
		host, err := input.make(uint64(i))
		var view tensor.View
		if err == nil {
			view, err = tensor.Upload(d, host)
		}
		if err != nil {
			return nil, errors.Join(err, r.end())
		}
		r.hosts, r.views = append(r.hosts, host), append(r.views, view)
	}
	return r, nil
}

func (r *rowRun) end() error {
	err := r.Close()
	for _, v := range r.views {
		err = errors.Join(err, v.Free())
	}
	return err
}

func (c rowCandidate) verify(ctx context.Context, d device.Device, sizes []int) (_ Report, err error) {
	r, err := c.start(d, sizes)
	if err != nil {
		return Report{}, err
	}
	defer release(&err, r.end)
	got, err := check.Run(ctx, d, r.outputs, func(s device.Stream, out []tensor.View) error {
		return r.enqueue(s, func(plan *contract.Plan) { r.add(plan, c.threads, out, r.views) })
	})
	if err != nil {
		return Report{}, err
	}
	return r.compare(got, r.hosts, r.info)
}

// bench counts each byte of every operand once, so that its rate compares with a copy's.
func (c rowCandidate) bench(ctx context.Context, d device.Device, sizes []int) (rate Rate, err error) {
	r, err := c.start(d, sizes)
	if err != nil {
		return Rate{}, err
	}
	defer release(&err, r.end)
	for _, l := range r.outputs {
		out, err := tensor.Alloc(d, l.Type(), l.Shape()...)
		if err != nil {
			return Rate{}, err
		}
		r.views = append(r.views, out)
	}
	rate.Unit = "B"
	for _, v := range r.views {
		rate.Work += float64(v.Bytes())
	}
	in, out := r.views[:len(r.inputs)], r.views[len(r.inputs):]
	rate.Time, err = tune.Time(ctx, d, func(s device.Stream, _ int) error {
		return r.enqueue(s, func(plan *contract.Plan) { r.add(plan, c.threads, out, in) })
	})
	return rate, err
}
