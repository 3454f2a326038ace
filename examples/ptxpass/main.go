// Ptxpass edits a PTX module so that its kernels count their loads from global memory. Each kernel gets one more
// parameter: the address of a u64, which grows by one for every such load or asynchronous copy that a thread executes.
//
//	go run ./examples/ptxpass in.ptx out.ptx
package main

import (
	"log"
	"os"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: ptxpass IN.ptx OUT.ptx")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if text, err = instrument(os.Args[1], text); err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[2], text, 0o666); err != nil {
		log.Fatal(err)
	}
}

func instrument(name string, text []byte) ([]byte, error) {
	m, err := parser.Parse(name, text)
	if err != nil {
		return nil, err
	}
	// A device function cannot see a kernel's parameter, so kernels leave the address in a variable.
	var shared ptx.Operand
	if slices.ContainsFunc(m.Functions, func(f *ptx.Function) bool { return !f.Kernel && slices.ContainsFunc(f.Body, mayLoadGlobal) }) {
		shared = m.Declare(ptx.Symbol{Name: "load_counter_address", Space: ptx.Global, Type: ptx.U64})
	}
	for _, f := range m.Functions {
		if f.Kernel && !f.Bodiless || slices.ContainsFunc(f.Body, mayLoadGlobal) {
			if err := countLoads(f, shared); err != nil {
				return nil, err
			}
		}
	}
	return m.Text()
}

var loads = []ptx.Opcode{
	ptx.OpcodeLd, ptx.OpcodeLdGlobalNC, ptx.OpcodeLdu, ptx.OpcodeWmmaLoad, ptx.OpcodeCpAsync, ptx.OpcodeCpAsyncBulk, ptx.OpcodeCpAsyncBulkTensor,
}

func mayLoadGlobal(in ptx.Inst) bool {
	return slices.Contains(loads, in.Opcode()) && in.Effects().Reads&ptx.Global.Resources() != 0
}

func countLoads(f *ptx.Function, shared ptx.Operand) error {
	counter := f.Stream().Reg(ptx.U64)
	err := f.Rewrite(func(c *ptx.Cursor) {
		in := c.Inst()
		if !mayLoadGlobal(in) {
			return
		}
		s := c.Before() // which has the load's guard
		if in.Effects().Reads == ptx.AllSpaces {
			s = s.When(isGlobal(s, genericAddress(f, in)))
		}
		ptx.Red{Space: ptx.Global, Op: ptx.OpAdd, Type: ptx.U64, A: counter, B: ptx.Imm(1)}.Emit(s)
	})
	if err != nil {
		return err
	}
	// This comes second, so that its own load is not counted.
	return f.Prepend(func(s *ptx.Stream) {
		if !f.Kernel {
			ptx.Ld{Sem: ptx.SemVolatile, Space: ptx.Global, Type: ptx.U64, D: counter, A: shared}.Emit(s)
			return
		}
		ptx.Ld{Space: ptx.Param, Type: ptx.U64, D: counter, A: s.Param("load_counter", ptx.U64)}.Emit(s)
		if shared.IsSet() {
			ptx.St{Sem: ptx.SemVolatile, Space: ptx.Global, Type: ptx.U64, A: shared, B: counter}.Emit(s)
		}
	})
}

func genericAddress(f *ptx.Function, load ptx.Inst) ptx.Operand {
	return f.Operands(load)[slices.IndexFunc(load.Variant().Operands, func(o ptx.OperandInfo) bool { return o.Address })]
}

// isGlobal returns a predicate that says whether a generic address lies in global memory.
func isGlobal(s *ptx.Stream, address ptx.Operand) ptx.Operand {
	p := s.Reg(ptx.Pred)
	switch {
	case address.Kind() == ptx.RegisterOperand:
		ptx.Isspacep{Space: ptx.Global, P: p, A: address.Offset(-address.Value())}.Emit(s)
	case s.Function().Module().Symbol(address.Symbol()).Space == ptx.Global:
		ptx.Mov{Type: ptx.Pred, D: p, A: ptx.Imm(1)}.Emit(s)
	default:
		ptx.Mov{Type: ptx.Pred, D: p, A: ptx.Imm(0)}.Emit(s)
	}
	return p
}
