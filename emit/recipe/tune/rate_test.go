package tune

import (
	"slices"
	"testing"
	"time"
)

func TestMeasure(t *testing.T) {
	var batches []int
	times := []time.Duration{900, 4, 9, 1, 5, 7, 3}
	got, err := Measure(func(runs int) (time.Duration, error) {
		batches = append(batches, runs)
		return times[len(batches)-1] * time.Millisecond, nil
	})
	if got != 5*time.Millisecond || err != nil || !slices.Equal(batches, []int{1, 1, 6, 6, 6, 6, 6}) {
		t.Errorf("got %v, %v from batches of %v", got, err, batches)
	}
	if got, want := (Rate{180 * time.Microsecond, 2 * 4096 * 4096 * 4096, "FLOP"}).String(), "763.5 TFLOP/s (180µs a run)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
