package spirv_test

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// library returns a module with a 64-bit constant, and without the capability for one.
func library() []byte {
	var s spirv.Stream
	spirv.OpCapability{Capability: spirv.CapabilityShader}.Emit(&s)
	spirv.OpCapability{Capability: spirv.CapabilityLinkage}.Emit(&s)
	spirv.OpMemoryModel{AddressingModel: spirv.AddressingModelLogical, MemoryModel: spirv.MemoryModelGLSL450}.Emit(&s)
	u64 := spirv.OpTypeInt{Width: 64}.Emit(&s)
	spirv.OpConstant{Type: u64, Value: spirv.Uint64(1 << 40)}.Emit(&s)
	words, err := s.Finish(spirv.Version1_3)
	if err != nil {
		log.Fatal(err)
	}
	return spirv.Bytes(words)
}

func ExampleStream() {
	var s spirv.Stream
	u32 := spirv.OpTypeInt{Width: 32}.Emit(&s)
	seven := spirv.OpConstant{Type: u32, Value: spirv.Uint32(7)}.Emit(&s)
	fmt.Printf("%%%d in %x\n", seven, s.Words)
	// Output: %2 in [40015 1 20 0 4002b 1 2 7]
}

func ExampleDecode() {
	data := library()
	module, err := spirv.Decode(data)
	if err != nil {
		log.Fatal(err)
	}
	for _, in := range module.Instructions {
		switch in := in.(type) {
		case *spirv.OpCapability:
			fmt.Println("needs", in.Capability)
		case *spirv.OpConstant:
			fmt.Println("constant", in.Value.Bits)
		}
	}
	// Output:
	// needs Shader
	// needs Linkage
	// constant 1099511627776
}

func ExampleCheck() {
	data := library()
	for _, fault := range spirv.Check(data, spirv.Core()) {
		fmt.Println(fault)
	}
	// Output: instruction 4, at word 12: this size of OpTypeInt needs the capability Int64
}

func ExampleWalker() {
	data := library()
	header, words, err := spirv.ReadBinary(data)
	if err != nil {
		log.Fatal(err)
	}
	walker := spirv.NewWalker(spirv.Core(), header.IDs(words))
	for len(words) > 0 {
		var in spirv.Raw
		if in, words, err = spirv.Cut(words); err == nil {
			err = walker.Walk(in)
		}
		if err != nil {
			log.Fatal(err)
		}
		for _, operand := range walker.Operands {
			if operand.Class == spirv.ClassResult {
				fmt.Printf("%s defines %%%d\n", walker.Info.Name, in[operand.Offset])
			}
		}
	}
	// Output:
	// OpTypeInt defines %1
	// OpConstant defines %2
}
