// Vecadd prints a kernel that computes c[i] = a[i] + b[i].
package main

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func vecadd() (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM80).Kernel("vecadd")
	k.Block(256)
	a, b, c, n := k.Pointer("a"), k.Pointer("b"), k.Pointer("c"), k.Param("n", ptx.U32)
	i := k.GlobalID(ptxbuild.X)
	k.If(k.Compare(ptx.CmpLT, i, n), func() {
		x := k.Load(ptx.Global, ptx.F32, k.Index(a, i, 4))
		y := k.Load(ptx.Global, ptx.F32, k.Index(b, i, 4))
		k.Store(ptx.Global, k.Index(c, i, 4), k.Add(x, y))
	})
	return k.Build()
}

func main() {
	kernel, err := vecadd()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", kernel.Code)
}
