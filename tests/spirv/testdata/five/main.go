// Five uses five instructions, to show what that links.
package main

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

func main() {
	var s spirv.Stream
	spirv.OpCapability{Capability: spirv.CapabilityShader}.Emit(&s)
	spirv.OpMemoryModel{MemoryModel: spirv.MemoryModelGLSL450}.Emit(&s)
	spirv.OpDecorate{Target: 2, Decoration: spirv.DecorationSpecIdWith(0)}.Emit(&s)
	u32 := spirv.OpTypeInt{Width: 32}.Emit(&s)
	spirv.OpSpecConstant{Type: u32, Value: spirv.Uint32(7)}.Emit(&s)
	fmt.Println(s.Finish(spirv.Version1_0))
}
