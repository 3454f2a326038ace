package parser_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

const scale = `.version 8.0
.target sm_80
.address_size 64
.visible .entry scale(.param .u64 p) { .reg .b64 a; .reg .f32 x;
ld.param.u64 a,[p];
ld.f32.global x,[a]; mul.f32 x,x,2.0; // double it
st.global.f32 [a],x; }
`

func ExampleParse() {
	m, err := parser.Parse("scale.ptx", []byte(scale))
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range m.Functions {
		for _, in := range f.Body {
			if load, ok := ptx.Lift(f, in).(*ptx.Ld); ok {
				fmt.Printf("line %d loads %v from %v\n", in.Line, load.Type, load.Space)
			}
		}
	}
	// Output:
	// line 5 loads u64 from param
	// line 6 loads f32 from global
}

func ExampleErrorList() {
	_, err := parser.Parse("k.ptx", []byte(`.version 8.0
.target sm_80
.entry k() {
	.reg .b32 %r<2>;
	add.u32 %r1, %r2, 1;
	bra done;
}`))
	mistakes, _ := errors.AsType[parser.ErrorList](err)
	for _, e := range mistakes {
		fmt.Println(e.Line, e.Column, e.Message)
	}
	// Output:
	// 5 15 %r2 is not declared; %r<2> ends at %r1
	// 6 6 there is no label done in this block or those around it
}

func ExampleFormat() {
	text, err := parser.Format("scale.ptx", []byte(scale))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", text)
	// Output:
	// .version 8.0
	// .target sm_80
	// .address_size 64
	// .visible .entry scale(
	// 	.param .u64 p
	// )
	// {
	// 	.reg .b64 a;
	// 	.reg .f32 x;
	// 	ld.param.u64 a, [p];
	// 	ld.global.f32 x, [a];
	// 	mul.f32 x, x, 2.0; // double it
	// 	st.global.f32 [a], x;
	// }
}

func ExampleInline() {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("k")
	x := k.Reg(ptx.U32)
	if err := parser.Inline(k, "mov.u32 %0, %laneid; shl.b32 %0, %0, 2;", x); err != nil {
		log.Fatal(err)
	}
	f := k.Function()
	for _, in := range f.Body {
		fmt.Printf("%s\n", f.AppendInstruction(nil, in))
	}
	// Output:
	// mov.u32 %u0, %laneid;
	// shl.b32 %u0, %u0, 2;
}
