package tune

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

const (
	// coldBytes is three times the L2 cache of an H100.
	coldBytes = 150_000_000
	// mostCopies leaves tensors of less than 600 kB partly in the cache.
	mostCopies = 256
)

// A Rotation is copies of some tensors, for runs to take in turn. Together they outgrow a GPU's cache,
// so each run reads them from memory, as a model reads its weights.
type Rotation struct {
	// sets starts with the tensors themselves.
	sets [][]tensor.View
}

// Rotate copies tensors until they fill 150 MB, or there are 256 of each. A view that is not set stays so.
// The tensors themselves are the first set, and remain the caller's.
func Rotate(ctx context.Context, d device.Device, views ...tensor.View) (*Rotation, error) {
	r, bytes := &Rotation{[][]tensor.View{slices.Clone(views)}}, 0
	for _, v := range views {
		bytes += v.Buffer.Size
	}
	copies := min(intmath.CeilDiv(coldBytes, max(bytes, 1)), mostCopies)
	err := check.Once(ctx, d, func(s device.Stream) error {
		for len(r.sets) < copies {
			set := make([]tensor.View, len(views))
			r.sets = append(r.sets, set)
			for i, v := range views {
				if set[i] = v; v.Buffer.IsNull() {
					continue
				}
				var err error
				if set[i].Buffer, err = d.Alloc(v.Buffer.Size); err != nil {
					return err
				}
				s.Copy(set[i].Buffer, v.Buffer)
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making %d copies of %d bytes: %w", copies, bytes, err), r.Free())
	}
	return r, nil
}

// Len returns the number of sets, which is a side's Cycle.
func (r *Rotation) Len() int { return len(r.sets) }

// At returns the set for a run, in the order that Rotate was given.
func (r *Rotation) At(run int) []tensor.View { return r.sets[run%len(r.sets)] }

// Free frees the copies.
func (r *Rotation) Free() (err error) {
	for _, set := range r.sets[1:] {
		for _, v := range set {
			err = errors.Join(err, v.Free())
		}
	}
	r.sets = r.sets[:1]
	return err
}
