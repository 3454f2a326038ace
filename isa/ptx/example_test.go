package ptx_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func Example() {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("count")
	counter := k.Reg(ptx.U64)
	ptx.Ld{Space: ptx.Param, Type: ptx.U64, D: counter, A: k.Param("counter", ptx.U64)}.Emit(k)
	ptx.Red{Op: ptx.OpAdd, Type: ptx.U32, A: counter, B: ptx.Imm(1)}.Emit(k)
	ptx.Ret{}.Emit(k)
	code, err := m.Text()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", code)
	// Output:
	// .version 7.0
	// .target sm_80
	// .address_size 64
	//
	// .visible .entry count(
	// 	.param .u64 counter
	// )
	// {
	// 	.reg .u64 %ud<1>;
	//
	// 	ld.param.u64 %ud0, [counter];
	// 	red.add.u32 [%ud0], 1;
	// 	ret;
	// }
}

func ExampleModule_Err() {
	m := ptx.NewModule(ptx.SM90)
	ptx.WgmmaFence{}.Emit(m.Kernel("k"))
	fmt.Println(errors.Unwrap(m.Err()))
	// Output: wgmma.fence.sync.aligned needs sm_90a with PTX 8.0 or later; the module has sm_90
}

func ExampleLift() {
	k := ptx.NewModule(ptx.SM80).Kernel("k")
	x := k.Reg(ptx.F32)
	ptx.Add{Round: ptx.RoundRZ, Type: ptx.F32, D: x, A: x, B: ptx.ImmF32(1)}.Emit(k)
	for _, in := range k.Function().Body {
		if add, ok := ptx.Lift(k.Function(), in).(*ptx.Add); ok {
			fmt.Println(add.Type, add.Round)
		}
	}
	// Output: f32 rz
}
