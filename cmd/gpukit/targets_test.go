package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/cuda"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

// The fake driver runs none of our kernels, so two fills stand in. Its clock gives each 3 ms, a copy 3 ms, and a product 5 ms.
func TestPeersOnAFakeDriver(t *testing.T) {
	fake := ffitest.FakeCUDA(t)
	gpu, err := cuda.Open(cuda.Options{Library: fake})
	testfiles.Must(t, err)
	gemm := func(in dtype.Type) func(*duel) {
		return func(d *duel) {
			shape := tune.Shape{Size: recipe.Size{M: 3, N: 8, K: 128}}
			d.work = shape.Rate(in, 0)
			d.verify(d.againstCuBLAS(contract.Types{In: in, Out: dtype.BF16}, shape))
		}
	}
	fight := func(b *bench, peer func(*duel), want string) {
		t.Helper()
		r, err := b.fight(t.Context(), func(d *duel) {
			v := d.output(dtype.F32, 4)
			d.ours = tune.Side{Name: "fills", Enqueue: func(s device.Stream, _ int) error {
				s.FillWords(v.Buffer, 0)
				s.FillWords(v.Buffer, 1)
				return nil
			}}
			peer(d)
		})
		if err != nil || !strings.Contains(r.Detail, want) {
			t.Errorf("got %q and %v, want %q", r.Detail, err, want)
		}
	}
	t.Setenv("GPUISA_CUBLASLT_LIBRARY", filepath.Join(t.TempDir(), "absent.so"))
	fight(newBench(request{}, gpu, func() {}), gemm(dtype.BF16), "(6ms a run); no peer: device unavailable: cannot load")
	t.Setenv("GPUISA_CUBLASLT_LIBRARY", fake)
	b := newBench(request{}, gpu, func() {})
	fight(b, func(d *duel) { d.againstCopy(6000) }, "fills: in bursts 1 MB/s (6ms a run), 0.500x the driver's copy (3ms); sustained 1 MB/s (6ms a run), 0.500x")
	fight(b, gemm(dtype.E4M3), "sustained 1.024 MFLOP/s (6ms a run), 0.833x cuBLASLt 13.2.1 (5ms)")
	fight(b, gemm(dtype.Int4), "0.833x cuBLASLt 13.2.1 on bf16 (5ms)")
	fight(b, gemm(dtype.E5M2), "cuBLASLt has no kernel for 3x8x128 from e5m2")

	copied := recipe.Recipe{Bench: func(context.Context, device.Device, []int) (recipe.Rate, error) {
		return recipe.Rate{Time: time.Millisecond, Work: 64, Unit: "B"}, nil
	}}
	if got, err := b.benchBesideCopy(t.Context(), copied, nil); err != nil || got.versus() != "3.000x the driver's copy" {
		t.Errorf("got %v and %v", got, err)
	}
	testfiles.Must(t, errors.Join(b.blas.Close(), gpu.Close()))
}

func TestTable(t *testing.T) {
	// row gives all of a target's problems the last ratio, but the first few, in bursts and sustained.
	row := func(name, peer string, ratios ...[2]float64) (results []result) {
		for _, target := range targets() {
			for i := 0; target.name == name && i < len(target.problems); i++ {
				timed := func(method int) *bout {
					ours := recipe.Rate{Time: time.Millisecond, Work: 290e9, Unit: "FLOP"}
					return &bout{ours, peer, time.Duration(ratios[min(i, len(ratios)-1)][method] * 1e6)}
				}
				results = append(results, result{Name: fmt.Sprintf("targets/%s/%d", name, i), Bursts: timed(0), Sustained: timed(1)})
			}
		}
		return results
	}
	const h100 = "cuda (NVIDIA H100 80GB HBM3)"
	fast := row("gemm-small", "rival", [2]float64{2, 2})
	for _, c := range []struct {
		device  string
		results []result
		want    string
	}{
		{h100, fast, "GEMM, M up to 64 16 of 16 rival 2.000x, least 2.000x 2.000x, least 2.000x 1.15x, least 1.00x yes\n"},
		{h100, row("gemm-small", "rival", [2]float64{1, 0.5}, [2]float64{2, 2}), "1.915x, least 1.000x 1.834x, least 0.500x 1.15x, least 1.00x in bursts only\n"},
		{h100, row("gemm-int4", "rival", [2]float64{3.3, 3.4}), "3.40x sustained only\n"},
		{h100, row("gemm-large", "rival", [2]float64{1, 1}), "35 of 35 rival 1.000x, least 1.000x 1.000x, least 1.000x 1.08x, least 0.97x no\n"},
		{h100, row("vulkan", "", [2]float64{}), "1 of 1 - 290 TFLOP/s 290 TFLOP/s 300 TFLOP/s no\n"},
		// Nothing is judged on another GPU, without the peer, or with a problem missing.
		{"cuda (NVIDIA L4)", fast, "least 1.00x -\n"},
		{h100, row("gemm-small", "", [2]float64{}), "16 of 16 - 290 TFLOP/s 290 TFLOP/s 1.15x, least 1.00x -\n"},
		{h100, append(fast[1:16:16], result{Name: fast[0].Name, Status: failed}), "15 of 16 rival 2.000x, least 2.000x 2.000x, least 2.000x 1.15x, least 1.00x -\n"},
		{h100, []result{{Name: fast[0].Name, Status: crashed}}, "0 of 16 - - - 1.15x, least 1.00x -\n"},
	} {
		var text strings.Builder
		(&report{device: c.device, results: c.results}).writeTargets(&text)
		wantInOrder(t, text.String(), "GOAL ON AN H100 MET\n", c.want)
	}
}

func TestAGivenShapeIsTimedOnLavapipe(t *testing.T) {
	checks := checksOn(t, drivers.Lavapipe(t), request{Sections: []string{targetsSection}, Shapes: []recipe.Size{{M: 64, N: 64, K: 64}}}, "")
	if r := checks[0].outcome(); len(checks) != 1 || r.Status != passed || r.Bursts.Rate.Time <= 0 || r.Sustained.Rate.Work != 2*64*64*64 {
		t.Errorf("%d checks, and the first gave %v", len(checks), r)
	}
}
