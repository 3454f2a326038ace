package tune

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/tensor"
)

// Operands are a workload on a device, with a B that is cold.
type Operands struct {
	device   device.Device
	workload *Workload
	product  contract.Product
	weights  *Rotation
}

// An Uploader puts the matrices of B on the device in an order of its own. The second view, of scale factors, may be left out.
type Uploader func(matrices ...tensor.Matrix) (b, scales tensor.View, err error)

// Upload copies the workload to a device. With no uploader, B lies as the shape's form says.
func (w *Workload) Upload(ctx context.Context, d device.Device, weights Uploader) (_ *Operands, err error) {
	s := w.Shape
	p := contract.Product{Size: s.Size, ConstantB: s.Form.ConstantB}
	// upload keeps the first error.
	upload := func(transposed bool, batch int, parts ...tensor.Host) (v tensor.View) {
		if err != nil || !parts[0].IsSet() {
			return v
		}
		h := stack(parts, batch)
		if transposed {
			v, err = tensor.Upload(d, h.Transposed())
			return v.Transposed()
		}
		v, err = tensor.Upload(d, h)
		return v
	}
	products := s.rows() / s.M
	p.A, p.ScaleA = upload(s.Form.TransposedA, products, w.A.Elements()), upload(false, products, w.A.Factors())
	var elements, factors []tensor.Host
	counts := make([]int32, len(w.B))
	for i, m := range w.B {
		elements, factors, counts[i] = append(elements, m.Elements()), append(factors, m.Factors()), int32(s.firstRow(i+1)-s.firstRow(i))
	}
	if s.Form.Grouped {
		p.Groups = upload(false, 1, tensor.Dense(dtype.I32, len(counts)).Over(device.Bytes(counts)))
	}
	if weights == nil {
		p.B, p.ScaleB = upload(s.Form.TransposedB, len(w.B), elements...), upload(false, len(w.B), factors...)
	} else if err == nil {
		p.B, p.ScaleB, err = weights(w.B...)
	}
	if err == nil {
		shape := []int{products, s.M, s.N}
		p.D, err = tensor.Alloc(d, w.Types.Out, shape[max(2-products, 0):]...)
	}
	o := &Operands{device: d, workload: w, product: p}
	if err == nil {
		o.weights, err = Rotate(ctx, d, p.B, p.ScaleB)
	}
	if err != nil {
		return nil, errors.Join(err, o.Free())
	}
	return o, nil
}

// stack joins the rows of dense matrices, and cuts them into a batch if that is more than 1.
func stack(parts []tensor.Host, batch int) tensor.Host {
	first := parts[0]
	if batch == 1 {
		return first
	}
	data := make([][]byte, len(parts))
	for i, part := range parts {
		data[i] = part.Data
	}
	return tensor.Dense(first.Type(), batch, len(parts)*first.Extent(0)/batch, first.Extent(1)).Over(slices.Concat(data...))
}

// Product returns the operands for a run.
func (o *Operands) Product(run int) contract.Product {
	p, weights := o.product, o.weights.At(run)
	p.B, p.ScaleB = weights[0], weights[1]
	return p
}

// Candidate returns the candidate that multiplies with enqueue. The tolerance is as in a [check.Epilogue].
func (o *Operands) Candidate(name string, tolerance float64, enqueue func(device.Stream, contract.Product) error) Candidate {
	return Candidate{
		Side:   Side{name, func(s device.Stream, run int) error { return enqueue(s, o.Product(run)) }, o.weights.Len()},
		Verify: func(ctx context.Context) error { return o.verify(ctx, tolerance, enqueue) },
	}
}

// verify checks the second of two runs in a graph, since launches that overlap can go wrong where one alone does not.
func (o *Operands) verify(ctx context.Context, tolerance float64, enqueue func(device.Stream, contract.Product) error) error {
	got, err := check.Run(ctx, o.device, []tensor.Layout{o.product.D.Layout}, func(s device.Stream, outputs []tensor.View) error {
		graph, err := capture(o.device, 2, func(s device.Stream, run int) error {
			p := o.Product(run)
			if run == 1 {
				p.D = outputs[0]
			}
			return enqueue(s, p)
		})
		if err != nil {
			return err
		}
		s.Replay(graph)
		return graph.Close()
	})
	if err != nil {
		return err
	}
	return o.workload.Compare(got[0], tolerance)
}

// Free frees all that Upload allocated, and what its uploader did.
func (o *Operands) Free() (err error) {
	if o.weights != nil {
		err = o.weights.Free()
	}
	p := o.product
	for _, v := range []tensor.View{p.A, p.ScaleA, p.B, p.D, p.Groups} {
		err = cmp.Or(err, v.Free())
	}
	// Packed weights may have their scale factors in the same allocation.
	if p.ScaleB.Buffer.Memory != p.B.Buffer.Memory {
		err = cmp.Or(err, p.ScaleB.Free())
	}
	return err
}
