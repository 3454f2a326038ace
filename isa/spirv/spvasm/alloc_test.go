package spvasm

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// shader returns a text with so many rounds of arithmetic; 20 make a module of 2 KB.
func shader(rounds int) string {
	var text strings.Builder
	text.WriteString(`OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
		OpExecutionMode %main LocalSize 64 1 1 OpName %main "main" OpName %x "x"
		%void = OpTypeVoid %fn = OpTypeFunction %void %f32 = OpTypeFloat 32 %ptr = OpTypePointer Function %f32 %k = OpConstant %f32 1.5
		%main = OpFunction %void None %fn %entry = OpLabel %x = OpVariable %ptr Function`)
	for id := 100; id < 100+4*rounds; id += 4 {
		fmt.Fprintf(&text, "\n%%%d = OpLoad %%f32 %%x Aligned 4\n%%%d = OpFAdd %%f32 %%%[1]d %%k\n%%%[3]d = OpFMul %%f32 %%%[2]d %%k\n"+
			"%%%[4]d = OpFNegate %%f32 %%%[3]d\nOpStore %%x %%%[4]d", id, id+1, id+2, id+3)
	}
	return text.String() + "\nOpReturn OpFunctionEnd"
}

func TestAllocationsDoNotFollowTheInstructions(t *testing.T) {
	text := []byte(shader(5000))
	module := mustAssemble(t, string(text))
	assemble := testing.AllocsPerRun(2, func() { _, _ = Assemble(text, AssembleOptions{}) })
	disassemble := testing.AllocsPerRun(2, func() { _ = Disassemble(io.Discard, module, DisassembleOptions{}) })
	if assemble > 50 || disassemble > 90 {
		t.Errorf("25,000 instructions take %v allocations to assemble and %v to disassemble", assemble, disassemble)
	}
}
