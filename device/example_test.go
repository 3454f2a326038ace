package device_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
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
