package recipe_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/recipe"
)

// forgetfulCopy stops one element early.
const forgetfulCopy = `
.version 7.0
.target sm_80
.address_size 64
.visible .entry copy(.param .u64 dst, .param .u64 src, .param .u32 count) {
	.reg .pred %done;
	.reg .u32 %i, %last, %x;
	.reg .u64 %to, %from;
	ld.param.u64 %to, [dst];
	ld.param.u64 %from, [src];
	ld.param.u32 %last, [count];
	sub.u32 %last, %last, 1;
	mov.u32 %i, %ctaid.x;
	setp.ge.u32 %done, %i, %last;
	@%done ret;
	mad.wide.u32 %to, %i, 4, %to;
	mad.wide.u32 %from, %i, 4, %from;
	ld.global.u32 %x, [%from];
	st.global.u32 [%to], %x;
	ret;
}`

// A kernel of your own gets Verify and Bench by saying how it is launched.
func ExampleCopy_Verify() {
	d, err := sim.Open()
	if err != nil {
		log.Fatal(err)
	}
	mine := recipe.Copy{
		Kernel:       device.Kernel{Code: []byte(forgetfulCopy)},
		ElementBytes: 4,
		Plan: func(dst, src device.Buffer, count int, _ device.Info) (device.Launch, error) {
			return device.Launch{Grid: device.Dim3{X: count}, Args: []device.Arg{dst, src, device.U32(uint32(count))}}, nil
		},
	}
	_, err = mine.Verify(context.Background(), d, 100)
	fmt.Printf("%.31s\n", err)
	// Output: wrong result: element 99 of 100
}
