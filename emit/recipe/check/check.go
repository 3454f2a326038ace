// Package check verifies any recipe, ours or yours: [Run] runs it on poisoned outputs with guards around them,
// and a [Comparison] holds what it wrote against a float64 reference.
package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/tensor"
)

// ErrWrong is wrapped by the error for a kernel that ran, but wrote the wrong thing.
var ErrWrong = errors.New("wrong result")

// MaxElements bounds each tensor of random data, of which the host holds several.
const MaxElements = 1 << 29

// Poison is every byte of an output before a run: a NaN in f16 and FP8, and far beyond any result in the wider types.
const Poison = 0x7f

// Whole tiles of rows past the end should land in the guard, and not in a CPU driver's heap.
const guardBefore, guardAfter = 4 << 10, 256 << 10

// Run gives enqueue a stream and a poisoned output of each layout, waits, and returns what became of them.
// A byte written before or after an output, or between its rows, is an error; on Vulkan, see [Exposed].
func Run(ctx context.Context, d device.Device, layouts []tensor.Layout, enqueue func(s device.Stream, outputs []tensor.View) error) ([]tensor.Host, error) {
	images, wholes, views := make([][]byte, len(layouts)), make([]device.Buffer, len(layouts)), make([]tensor.View, len(layouts))
	for i, l := range layouts {
		err := l.Err()
		if err == nil {
			images[i] = bytes.Repeat([]byte{Poison}, guardBefore+l.Bytes()+guardAfter)
			wholes[i], err = device.Upload(d, images[i])
		}
		if err != nil {
			return nil, err
		}
		// It fails only if the device has been closed, which frees it too.
		defer func() { _ = wholes[i].Free() }()
		views[i] = l.On(wholes[i].Slice(guardBefore, l.Bytes()))
	}
	err := Once(ctx, d, func(s device.Stream) error {
		if d.Info().Driver == "vulkan" {
			s = guardedStream{s, wholes}
		}
		return enqueue(s, views)
	})
	if err != nil {
		return nil, err
	}
	results := make([]tensor.Host, len(layouts))
	for i, l := range layouts {
		err := wholes[i].Read(images[i])
		if err == nil {
			results[i], err = extract(l, images[i])
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Once gives enqueue a new stream, and waits for it.
func Once(ctx context.Context, d device.Device, enqueue func(device.Stream) error) error {
	s := d.NewStream()
	// Sync has told of any error that Close could.
	defer func() { _ = s.Close() }()
	if err := enqueue(s); err != nil {
		return err
	}
	return s.Sync(ctx)
}

// extract takes an output from its image, and checks that all the rest is still poison.
func extract(l tensor.Layout, image []byte) (tensor.Host, error) {
	inImage, result := l.Over(image[guardBefore:]), tensor.Zeros(l.Type(), l.Shape()...)
	if err := errors.Join(result.Set(inImage), inImage.Set(result.Over(bytes.Repeat([]byte{Poison}, result.Bytes())))); err != nil {
		return result, err
	}
	if rest := bytes.TrimLeft(image, string(rune(Poison))); len(rest) > 0 {
		if at := len(image) - len(rest) - guardBefore; at >= 0 {
			return result, fmt.Errorf("%w: the kernel wrote at byte %d of an output of %d, which is no element of its %v", ErrWrong, at, l.Bytes(), l)
		}
		return result, fmt.Errorf("%w: the kernel wrote %d bytes before its output", ErrWrong, guardBefore-len(image)+len(rest))
	}
	return result, nil
}
