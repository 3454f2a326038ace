// Spirvpass edits a SPIR-V module: it turns each multiplication by a constant
// power of two into a shift, and drops the debug names.
//
//	go run ./examples/spirvpass in.spv out.spv
package main

import (
	"log"
	"math/bits"
	"os"
	"slices"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: spirvpass IN.spv OUT.spv")
	}
	data, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if data, err = rewrite(data); err != nil {
		log.Fatalf("%s: %v", os.Args[1], err)
	}
	if err := os.WriteFile(os.Args[2], data, 0o666); err != nil {
		log.Fatal(err)
	}
}

func rewrite(data []byte) ([]byte, error) {
	module, err := spirv.Decode(data)
	if err != nil {
		return nil, err
	}
	multiplyByShifting(module)
	module.Instructions = slices.DeleteFunc(module.Instructions, func(in spirv.Instruction) bool {
		return in.Opcode() == spirv.OpcodeName || in.Opcode() == spirv.OpcodeMemberName
	})
	return module.Bytes()
}

func multiplyByShifting(module *spirv.Module) {
	powers := map[spirv.ID]*spirv.OpConstant{}
	for _, constant := range spirv.All[*spirv.OpConstant](module) {
		if bits.OnesCount64(constant.Value.Bits) == 1 {
			powers[constant.Result] = constant
		}
	}

	shifts := map[spirv.ID]spirv.ID{} // from a power of two to its exponent
	var added []spirv.Instruction
	for i, mul := range spirv.All[*spirv.OpIMul](module) {
		power := powers[mul.Operand2]
		if power == nil {
			continue
		}
		if shifts[power.Result] == 0 {
			exponent := spirv.Number{Bits: uint64(bits.TrailingZeros64(power.Value.Bits)), Wide: power.Value.Wide}
			shifts[power.Result] = module.NewID()
			added = append(added, &spirv.OpConstant{Type: power.Type, Result: shifts[power.Result], Value: exponent})
		}
		module.Instructions[i] = &spirv.OpShiftLeftLogical{Type: mul.Type, Result: mul.Result, Base: mul.Operand1, Shift: shifts[power.Result]}
	}

	// Constants must come before the first function.
	for i := range spirv.All[*spirv.OpFunction](module) {
		module.Instructions = slices.Insert(module.Instructions, i, added...)
		break
	}
}
