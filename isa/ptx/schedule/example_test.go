package schedule_test

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/isa/ptx/schedule"
)

func Example() {
	m, err := parser.Parse("k.ptx", []byte(`.version 8.0
.target sm_80
.address_size 64
.global .f32 data[2];
.entry k() {
	.reg .f32 x, y;
	ld.global.f32 x, [data];
	mul.f32 x, x, x;
	ld.global.f32 y, [data+4];
	add.f32 x, x, y;
	st.global.f32 [data], x;
}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(schedule.Function(m.Functions[0], schedule.MostParallelism))
	// Output: moved 1 instructions; critical path 406 -> 209 cycles; peak live registers 2 -> 2
}
