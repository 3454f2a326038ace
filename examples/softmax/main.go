// Softmax prints a kernel that takes the softmax of each row of a matrix, with one warp for a row.
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func softmax() (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM80).Kernel("softmax")
	k.Block(32)
	in, out, columns := k.Pointer("in"), k.Pointer("out"), k.Param("columns", ptx.U32)
	start := k.MulWide(ptx.CtaidX, columns)
	in, out = k.Index(in, start, 4), k.Index(out, start, 4)
	eachColumn := func(body func(column, x ptx.Operand)) {
		k.For(ptx.TidX, columns, ptx.Imm(32), func(column ptx.Operand) {
			body(column, k.Load(ptx.Global, ptx.F32, k.Index(in, column, 4)))
		})
	}

	k.Comment("Subtracting the row's maximum keeps the exponentials finite.")
	peak := k.Var(ptx.F32, ptx.ImmF64(math.Inf(-1)))
	eachColumn(func(_, x ptx.Operand) { k.Assign(peak, k.Max(peak, x)) })
	peak = k.WarpReduce(ptx.OpMax, peak)

	sum := k.Var(ptx.F32, ptx.Imm(0))
	eachColumn(func(_, x ptx.Operand) { k.Assign(sum, k.Add(sum, k.Exp(k.Sub(x, peak)))) })
	scale := k.Rcp(k.WarpReduce(ptx.OpAdd, sum))

	eachColumn(func(column, x ptx.Operand) {
		k.Store(ptx.Global, k.Index(out, column, 4), k.Mul(k.Exp(k.Sub(x, peak)), scale))
	})
	return k.Build()
}

func main() {
	kernel, err := softmax()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", kernel.Code)
}
