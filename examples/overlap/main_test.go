package main

import (
	"errors"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
)

func TestOverlap(t *testing.T) {
	for _, batches := range []int{0, 1, 7} {
		gpu, produced, consumed := sim.Config{}.Open(), 0, 0
		err := run(t.Context(), gpu, batches, func(batch []float32) {
			for i := range batch {
				batch[i] = float32(produced + i%100)
			}
			produced++
		}, func(squares []float32) {
			for i, got := range squares {
				if x := float32(consumed + i%100); got != x*x {
					t.Fatalf("batch %d has %v for the square of %v", consumed, got, x)
				}
			}
			if consumed++; produced != min(consumed+2, batches) {
				t.Errorf("%d batches were produced when number %d came back", produced, consumed)
			}
		})
		if err := errors.Join(err, gpu.Close()); err != nil || consumed != batches {
			t.Errorf("%d of %d batches came back: %v", consumed, batches, err)
		}
	}
}
