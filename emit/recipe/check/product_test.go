package check

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// A kernel that gets any one tile wrong must not slip through the sample.
func TestSampleMeetsEveryTile(t *testing.T) {
	const m, n, k, tile = 4099, 4101, 2, 8
	a, _ := Random(dtype.BF16, m, k, 0)
	b, _ := Random(dtype.BF16, n, k, 1)
	product, err := Multiply(t.Context(), a, b, 0)
	sums := product.sums
	if err != nil || len(sums) >= m*n/4 {
		t.Fatalf("%d sums, %v", len(sums), err)
	}
	met, edge := make([]bool, intmath.CeilDiv(m, tile)*intmath.CeilDiv(n, tile)), 0
	for index, s := range sums {
		i, j := int(s.row), int(s.column)
		met[i/tile*intmath.CeilDiv(n, tile)+j/tile] = true
		if i == m-1 || j == n-1 {
			edge++
		}
		if index%101 == 0 && s.value != a.At(i, 0)*b.At(j, 0)+a.At(i, 1)*b.At(j, 1) {
			t.Fatalf("the sum at %d,%d is %v", i, j, s.value)
		}
	}
	if i := slices.Index(met, false); i >= 0 || edge != m+n-1 {
		t.Errorf("tile %d was missed, and %d elements are on the edge", i, edge)
	}
}

func ExampleRun() {
	gpu := sim.Config{}.Open()
	rows := tensor.Strided(dtype.F32, []int{2, 2}, []int{4, 1})
	got, _ := Run(context.Background(), gpu, []tensor.Layout{rows}, func(s device.Stream, out []tensor.View) error {
		s.Fill(out[0].Rows(0, 1).Buffer, 0)
		return nil
	})
	_, err := Compare("y", got[0]).Written().Result()
	fmt.Println(err)
	_, err = Run(context.Background(), gpu, []tensor.Layout{rows}, func(s device.Stream, out []tensor.View) error {
		s.Fill(out[0].Buffer, 0)
		return nil
	})
	fmt.Println(err)
	// Output:
	// wrong result: y[1][0] was never written, or is NaN; 0 of 0 elements compared are wrong
	// wrong result: the kernel wrote at byte 8 of an output of 24, which is no element of its 2x2 of f32 with strides [4 1]
}
