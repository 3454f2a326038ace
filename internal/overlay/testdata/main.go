// Main uses the package generated from acme.json, beside core structs, and writes out the module.
package main

import (
	"log"
	"os"

	"user/acme"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

func main() {
	var s spirv.Stream
	spirv.OpCapability{Capability: acme.CapabilityTilesACME}.Emit(&s)
	spirv.OpExtension{Name: "SPV_ACME_tiles"}.Emit(&s)
	spirv.OpMemoryModel{MemoryModel: spirv.MemoryModelGLSL450}.Emit(&s)
	spirv.OpDecorate{Target: 1, Decoration: acme.DecorationTiledACMEWith("tile", acme.TileShape8x8)}.Emit(&s)
	u32 := spirv.OpTypeInt{Width: 32}.Emit(&s)
	size := acme.OpTileSizeEXP{Type: u32, TileShape: acme.TileShape8x8}.Emit(&s)
	spirv.OpFunction{Type: u32, FunctionType: spirv.OpTypeFunction{ReturnType: u32}.Emit(&s)}.Emit(&s)
	spirv.OpLabel{}.Emit(&s)
	access := spirv.MemoryAccessArgs{Aligned: 4, Mask: acme.MemoryAccessStreamACME, Extra: []uint32{2}}
	spirv.OpReturnValue{Value: spirv.OpLoad{Type: u32, Pointer: size, MemoryAccess: access}.Emit(&s)}.Emit(&s)
	spirv.OpFunctionEnd{}.Emit(&s)
	words, err := s.Finish(spirv.Version1_3)
	if err != nil {
		log.Fatal(err)
	}
	grammar, err := spirv.Core().Extend(s.Overlays()...)
	if err != nil {
		log.Fatal(err)
	}
	if faults := spirv.Check(spirv.Bytes(words), grammar); faults != nil {
		log.Fatal(faults)
	}
	if _, err := os.Stdout.Write(spirv.Bytes(words)); err != nil {
		log.Fatal(err)
	}
}
