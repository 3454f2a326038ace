package gemm

import (
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGEMM(t *testing.T) {
	const m, n, k = 300, 264, 520
	gpu := sim.Config{}.Open()
	program := must(gpu.Load(must(Kernel())))
	a, b := must(check.Random(dtype.BF16, m, k, 1)), must(check.Random(dtype.BF16, n, k, 2))
	onA, onB := must(tensor.Upload(gpu, a.Elements())), must(tensor.Upload(gpu, b.Elements()))
	// D is a part of a wider matrix, whose other columns must stay as they are.
	wide := tensor.Strided(dtype.BF16, []int{m, n}, []int{2 * n, 1})
	got := must(check.Run(t.Context(), gpu, []tensor.Layout{wide}, func(s device.Stream, d []tensor.View) error {
		s.Launch(program, must(Launch(gpu.Info(), d[0], onA, onB)))
		return nil
	}))
	if _, err := must(check.Multiply(t.Context(), a, b, 0)).Compare(got[0], check.Epilogue{Alpha: 1}); err != nil {
		t.Error(err)
	}
}

func TestAssemblesWithNoLossOfSpeed(t *testing.T) {
	if _, report, err := testtool.Ptxas(t, must(Kernel()).Code, "sm_90a"); err != nil || report != "" {
		t.Error(err, report)
	}
}
