package spvasm

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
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

// benchmark runs work on a small and a large module, with and without names.
func benchmark(b *testing.B, work func(module, text []byte, options DisassembleOptions) error) {
	for _, name := range []string{"small", "large", "large-raw"} {
		b.Run(name, func(b *testing.B) {
			module := mustAssemble(b, shader(20))
			if name != "small" {
				module = testtool.Libclc(b)
			}
			options := DisassembleOptions{RawIDs: name == "large-raw"}
			text := []byte(mustDisassemble(b, module, options))
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if err := work(module, text, options); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkAssemble(b *testing.B) {
	benchmark(b, func(_, text []byte, _ DisassembleOptions) error {
		_, err := Assemble(text, AssembleOptions{})
		return err
	})
}

func BenchmarkDisassemble(b *testing.B) {
	benchmark(b, func(module, _ []byte, options DisassembleOptions) error {
		return Disassemble(io.Discard, module, options)
	})
}
