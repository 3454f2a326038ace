// Reduce prints a kernel that adds the elements of an array to a total, through a tree in shared memory.
package main

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

const threads = 256

func reduce() (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM80).Kernel("reduce")
	k.Block(threads)
	in, total, n := k.Pointer("in"), k.Pointer("total"), k.Param("n", ptx.U32)

	k.Comment("Each thread sums a share of the array, so any grid will do.")
	sum := k.Var(ptx.F32, ptx.Imm(0))
	k.For(k.GlobalID(ptxbuild.X), n, k.Mul(ptx.NctaidX, ptx.Imm(threads)), func(i ptx.Operand) {
		k.Assign(sum, k.Add(sum, k.Load(ptx.Global, ptx.F32, k.Index(in, i, 4))))
	})

	k.Comment("The lower half of the threads adds in the upper half's sums, again and again.")
	mine := k.Index(k.Shared("sums", 4*threads, 4), ptx.TidX, 4)
	k.Store(ptx.Shared, mine, sum)
	for half := threads / 2; half > 0; half /= 2 {
		k.SyncBlock()
		k.If(k.Compare(ptx.CmpLT, ptx.TidX, ptx.Imm(half)), func() {
			k.Assign(sum, k.Add(sum, k.Load(ptx.Shared, ptx.F32, mine.Offset(int64(4*half)))))
			k.Store(ptx.Shared, mine, sum)
		})
	}
	k.If(k.Compare(ptx.CmpEQ, ptx.TidX, ptx.Imm(0)), func() {
		k.Reduce(ptx.OpAdd, ptx.Global, total, sum)
	})
	return k.Build()
}

func main() {
	kernel, err := reduce()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", kernel.Code)
}
