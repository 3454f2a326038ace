package kernel_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/tensor"
)

// rmsNorm gives each row to a block, in which a thread holds 8 elements. The columns are a multiple of 256.
func rmsNorm(on device.Info, columns int) (*kernel.Built, error) {
	k := kernel.New(on, "rmsnorm")
	k.SetThreads(columns / 8)
	y, x, w := k.Buffer("y", dtype.BF16), k.Buffer("x", dtype.BF16), k.Buffer("w", dtype.BF16)
	epsilon := k.Param("epsilon", dtype.F32)

	column := k.Thread().Mul(k.Int(8))
	i := k.Block().MulAdd(k.Int(columns), column)
	v := x.LoadVector(i, 8).To(dtype.F32)
	scale := k.BlockSum(v.Mul(v).Sum()).MulAdd(k.Float(1/float64(columns)), epsilon).Rsqrt()
	y.Store(i, v.Mul(scale).Mul(w.LoadVector(column, 8).To(dtype.F32)))
	return k.Build()
}

func Example() {
	const rows, columns = 2, 256
	gpu := sim.Config{}.Open()
	defer func() { _ = gpu.Close() }()
	norm, err := rmsNorm(gpu.Info(), columns)
	if err != nil {
		log.Fatal(err)
	}

	x := upload(gpu, func(i int) float32 { return float32(i%2*6 + 1) }, rows, columns)
	w := upload(gpu, func(int) float32 { return 10 }, columns)
	// The size of this launch counts blocks. Each row is written over itself.
	if err := norm.Run(context.Background(), gpu, rows, x.Buffer, x.Buffer, w.Buffer, device.F32(1e-5)); err != nil {
		log.Fatal(err)
	}
	y, err := x.Download()
	fmt.Println(y.Values()[:4], err)
	// Output: [2 14 2 14] <nil>
}

func ExampleKernel_Tensor() {
	gpu := sim.Config{}.Open()
	defer func() { _ = gpu.Close() }()

	k := kernel.New(gpu.Info(), "add")
	sum, x := k.Tensor("sum", dtype.BF16, 2), k.Tensor("x", dtype.BF16, 2)
	k.Each(func(i kernel.Value) {
		row, column := i.Div(sum.Extent(1)), i.Rem(sum.Extent(1))
		sum.Store(sum.Load(row, column).Add(x.Load(row, column)), row, column)
	})
	add, err := k.Build()
	if err != nil {
		log.Fatal(err)
	}

	a, b := upload(gpu, func(i int) float32 { return float32(i) }, 2, 2), upload(gpu, func(i int) float32 { return float32(10 * i) }, 2, 2)
	if err := add.Run(context.Background(), gpu, a.Count(), kernel.View(a), kernel.View(b.Transposed())); err != nil {
		log.Fatal(err)
	}
	got, err := a.Download()
	fmt.Println(got.Values(), err)
	// Output: [0 21 12 33] <nil>
}

func upload(gpu device.Device, value func(i int) float32, shape ...int) tensor.View {
	host, err := tensor.New(dtype.BF16, sequenceOf(tensor.Dense(dtype.BF16, shape...).Count(), value), shape...)
	if err != nil {
		log.Fatal(err)
	}
	view, err := tensor.Upload(gpu, host)
	if err != nil {
		log.Fatal(err)
	}
	return view
}
