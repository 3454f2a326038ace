package sim_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
)

const squarePTX = `.version 8.0
.target sm_90
.address_size 64
.entry square(.param .u64 data) {
	.reg .u32 %i; .reg .u64 %at; .reg .f32 %x;
	ld.param.u64 %at, [data];
	mov.u32 %i, %tid.x;
	mad.wide.u32 %at, %i, 4, %at;
	ld.global.f32 %x, [%at];
	mul.f32 %x, %x, %x;
	st.global.f32 [%at], %x;
}`

func Example() {
	gpu := sim.Config{}.Open()
	data, err := device.Upload(gpu, []float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	kernel := device.Kernel{Code: []byte(squarePTX), Block: device.Dim3{X: 3}}
	if err := device.Run(context.Background(), gpu, kernel, device.Dim3{X: 1}, data); err != nil {
		log.Fatal(err)
	}
	fmt.Println(device.Download[float32](data))
	// Output: [1 4 9] <nil>
}

func ExampleReport() {
	gpu := sim.Config{}.Open()
	data, err := device.Upload(gpu, []float32{1, 2, 3})
	if err != nil {
		log.Fatal(err)
	}
	kernel := device.Kernel{Code: []byte(squarePTX), Block: device.Dim3{X: 32}}
	err = device.Run(context.Background(), gpu, kernel, device.Dim3{X: 1}, data)

	var report *sim.Report
	if errors.As(err, &report) {
		fmt.Println(report.Fault, "in line", report.Line, "by thread", report.Thread[0])
		fmt.Println(report.Detail)
	}
	// Output:
	// out of bounds in line 9 by thread 3
	// 4 bytes at offset 12 of an allocation of 12 bytes
}

func ExampleProfile() {
	profile := new(sim.Profile)
	gpu := sim.Config{Profile: profile}.Open()
	data, err := device.Upload(gpu, make([]float32, 128))
	if err != nil {
		log.Fatal(err)
	}
	everyFourth := strings.Replace(squarePTX, "%i, 4,", "%i, 16,", 1)
	kernel := device.Kernel{Code: []byte(everyFourth), Block: device.Dim3{X: 32}}
	if err := device.Run(context.Background(), gpu, kernel, device.Dim3{X: 1}, data); err != nil {
		log.Fatal(err)
	}
	fmt.Print(profile)
	// Output:
	// square     instruction    warps  lanes  divergent  bank conflicts  sectors used
	// line 9     ld.global.f32  1      32     -          -               4 of 16 (25%)
	// line 11    st.global.f32  1      32     -          -               4 of 16 (25%)
	// all lines                 6      32     -          -               8 of 32 (25%)
}

func ExampleConfig_stopAtInfinity() {
	gpu := sim.Config{StopAtNaN: true, StopAtInfinity: true}.Open()
	data, err := device.Upload(gpu, []float32{1, 2e30, 3})
	if err != nil {
		log.Fatal(err)
	}
	kernel := device.Kernel{Code: []byte(squarePTX), Block: device.Dim3{X: 3}}
	fmt.Println(device.Run(context.Background(), gpu, kernel, device.Dim3{X: 1}, data))
	// Output: infinity at line 10 (mul.f32), block (0,0,0), thread (1,0,0): it computes +Inf from 2e+30, 2e+30
}
