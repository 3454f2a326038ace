package spvasm_test

import (
	"fmt"
	"log"
	"os"

	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

func Example() {
	text := []byte(`
		%f32 = OpTypeFloat 32
		%half = OpConstant %f32 0.5`)

	module, err := spvasm.Assemble(text, spvasm.AssembleOptions{})
	if err != nil {
		log.Fatal(err)
	}
	err = spvasm.Disassemble(os.Stdout, module, spvasm.DisassembleOptions{NoHeader: true, NoIndent: true})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// %float = OpTypeFloat 32
	// %float_0_5 = OpConstant %float 0.5
}

func ExampleCheck() {
	text := []byte(`OpCapability Shader
OpCapability Linkage
OpMemoryModel Logical GLSL450
%long = OpTypeInt 64 1
%pair = OpTypeVector %lnog 2`)

	for _, mistake := range spvasm.Check(text, spvasm.AssembleOptions{}) {
		fmt.Println(mistake)
	}
	// Output:
	// 4:1: this size of OpTypeInt needs the capability Int64
	// 5:1: OpTypeVector: %lnog is never defined
}
