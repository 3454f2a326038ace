package ptx_test

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func ExampleOpcode_Variants() {
	for v := range ptx.OpcodeMatchSync.Variants() {
		fmt.Println(v.Mnemonic, "with", len(v.Operands), "operands")
	}
	// Output:
	// match.any.sync.b32 with 3 operands
	// match.any.sync.b64 with 3 operands
	// match.all.sync.b32 with 3 operands
	// match.all.sync.b32 with 4 operands
	// match.all.sync.b64 with 3 operands
	// match.all.sync.b64 with 4 operands
}
