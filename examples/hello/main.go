// Hello writes a vector add as add.ptx and an empty compute shader as empty.spv,
// with the two instruction packages alone.
package main

import (
	"log"
	"os"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// vectorAdd computes a[i] += b[i], with one thread of a single block for each i.
func vectorAdd() ([]byte, error) {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("add")
	i, p, x := k.Reg(ptx.U32), k.Regs(ptx.U64, 2), k.Regs(ptx.F32, 2)
	ptx.Mov{Type: ptx.U32, D: i, A: ptx.TidX}.Emit(k)
	for n, name := range []string{"a", "b"} {
		ptx.Ld{Space: ptx.Param, Type: ptx.U64, D: p[n], A: k.Param(name, ptx.U64)}.Emit(k)
		ptx.Mad{Mode: ptx.ModeWide, Type: ptx.U32, D: p[n], A: i, B: ptx.Imm(4), C: p[n]}.Emit(k)
		ptx.Ld{Type: ptx.F32, D: x[n], A: p[n]}.Emit(k)
	}
	ptx.Add{Type: ptx.F32, D: x[0], A: x[0], B: x[1]}.Emit(k)
	ptx.St{Type: ptx.F32, A: p[0], B: x[0]}.Emit(k)
	ptx.Ret{}.Emit(k)
	return m.Text()
}

func emptyShader() ([]byte, error) {
	s := new(spirv.Stream)
	main := s.NewID()
	spirv.OpCapability{Capability: spirv.CapabilityShader}.Emit(s)
	spirv.OpMemoryModel{AddressingModel: spirv.AddressingModelLogical, MemoryModel: spirv.MemoryModelGLSL450}.Emit(s)
	spirv.OpEntryPoint{ExecutionModel: spirv.ExecutionModelGLCompute, EntryPoint: main, Name: "main"}.Emit(s)
	spirv.OpExecutionMode{EntryPoint: main, Mode: spirv.ExecutionModeLocalSizeWith(64, 1, 1)}.Emit(s)
	void := spirv.OpTypeVoid{}.Emit(s)
	spirv.OpFunction{Type: void, Result: main, FunctionType: spirv.OpTypeFunction{ReturnType: void}.Emit(s)}.Emit(s)
	spirv.OpLabel{}.Emit(s)
	spirv.OpReturn{}.Emit(s)
	spirv.OpFunctionEnd{}.Emit(s)
	words, err := s.Finish(spirv.Version1_3)
	return spirv.Bytes(words), err
}

func main() {
	for name, build := range map[string]func() ([]byte, error){"add.ptx": vectorAdd, "empty.spv": emptyShader} {
		code, err := build()
		if err == nil {
			err = os.WriteFile(name, code, 0o644)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}
