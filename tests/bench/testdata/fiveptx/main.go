// Fiveptx uses five PTX instructions, to show what that links.
package main

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func main() {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("k")
	p, x := k.Reg(ptx.U64), k.Reg(ptx.U32)
	ptx.Ld{Space: ptx.Param, Type: ptx.U64, D: p, A: k.Param("p", ptx.U64)}.Emit(k)
	ptx.Mov{Type: ptx.U32, D: x, A: ptx.TidX}.Emit(k)
	ptx.Add{Type: ptx.U32, D: x, A: x, B: x}.Emit(k)
	ptx.St{Type: ptx.U32, A: p, B: x}.Emit(k)
	ptx.Ret{}.Emit(k)
	text, err := m.Text()
	fmt.Println(string(text), err)
}
