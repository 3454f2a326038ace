package device_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

const scalePTX = `
.version 7.0
.target sm_80
.address_size 64
.visible .entry scale(.param .u64 data, .param .f32 factor) {
	.reg .u32 %i;
	.reg .u64 %p;
	.reg .f32 %x, %factor;
	ld.param.u64 %p, [data];
	ld.param.f32 %factor, [factor];
	mov.u32 %i, %tid.x;
	mad.wide.u32 %p, %i, 4, %p;
	ld.global.f32 %x, [%p];
	mul.f32 %x, %x, %factor;
	st.global.f32 [%p], %x;
	ret;
}`

func scale(ctx context.Context, d device.Device, values []float32, factor float32) ([]float32, error) {
	data, err := device.Upload(d, values)
	if err != nil {
		return nil, err
	}
	kernel := device.Kernel{Code: []byte(scalePTX), Block: device.Dim3{X: len(values)}}
	if err := device.Run(ctx, d, kernel, device.Dim3{X: 1}, data, device.F32(factor)); err != nil {
		return nil, err
	}
	return device.Download[float32](data)
}

func Example() {
	d, err := sim.Open()
	if err != nil {
		log.Fatal(err)
	}
	result, err := scale(context.Background(), d, []float32{1, 2, 3}, 1.5)
	fmt.Println(result, errors.Join(err, d.Close()))
	// Output: [1.5 3 4.5] <nil>
}

func ExampleIm2col() {
	const n, h, w, c = 2, 14, 14, 64
	d := sim.Config{}.Open()
	images, err := d.Alloc(2 * n * h * w * c)
	if err != nil {
		log.Fatal(err)
	}
	convolution := device.TensorMap{
		Buffer: images, Element: dtype.F16, Swizzle: layout.Swizzle128B,
		Dims: []int{c, w, h, n}, Strides: []int{2 * c, 2 * c * w, 2 * c * w * h}, Box: []int{64, 128},
		Im2col: &device.Im2col{Lower: []int{-1, -1}, Upper: []int{-1, -1}},
	}
	fmt.Println(convolution.Validate(), d.Close())
	// Output: <nil> <nil>
}
