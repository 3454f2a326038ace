package ptxbuild_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func Example() {
	k := ptxbuild.New(ptx.SM80).Kernel("double")
	p := k.Index(k.Pointer("data"), ptx.TidX, 4)
	k.Store(ptx.Global, p, k.Mul(k.Load(ptx.Global, ptx.F32, p), ptx.Imm(2)))
	kernel, err := k.Build()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", kernel.Code)
	// Output:
	// .version 7.0
	// .target sm_80
	// .address_size 64
	//
	// .visible .entry double(
	// 	.param .u64 data
	// )
	// {
	// 	.reg .u64 %ud<2>;
	// 	.reg .u32 %u<1>;
	// 	.reg .f32 %f<2>;
	//
	// 	ld.param.u64 %ud0, [data];
	// 	cvta.to.global.u64 %ud0, %ud0;
	// 	mov.u32 %u0, %tid.x;
	// 	mad.wide.u32 %ud1, %u0, 4, %ud0;
	// 	ld.global.f32 %f0, [%ud1];
	// 	mul.f32 %f1, %f0, 0f40000000;
	// 	st.global.f32 [%ud1], %f1;
	// 	ret;
	// }
}

// Any instruction of the table can be emitted between the helpers, as a struct or as text.
func ExampleFunction_Inline() {
	k := ptxbuild.New(ptx.SM80).Kernel("swap")
	x := k.Param("x", ptx.B32)
	ptx.Prmt{D: x, A: x, B: x, C: ptx.Imm(0x0123)}.Emit(k)
	k.Inline("prmt.b32 %0, %0, %0, 0x0123;", x)
	_, err := k.Build()
	fmt.Println(err)
	// Output: <nil>
}

// The first mistake sticks, and Build returns it with the caller's file and line.
func ExampleFunction_Build() {
	k := ptxbuild.New(ptx.SM80).Kernel("mixed")
	k.Add(k.Param("count", ptx.U32), k.Param("scale", ptx.F32))
	_, err := k.Build()
	fmt.Println(errors.Unwrap(err))
	// Output: the operands are .u32 and .f32; give them one type with Convert or Bitcast
}

func ExampleFunction_Schedule() {
	k := ptxbuild.New(ptx.SM80).Kernel("sum")
	p, sum := k.Pointer("data"), k.Var(ptx.F32, ptx.Imm(0))
	for i := range int64(8) {
		sum = k.Add(sum, k.Load(ptx.Global, ptx.F32, p.Offset(4*i)))
	}
	k.Store(ptx.Global, p, sum)
	fmt.Println(k.Schedule(ptxbuild.MostParallelism))
	// Output: moved 8 instructions; critical path 1640 -> 261 cycles; peak live registers 4 -> 11
}
