package isagen_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// A table that a user kept from an earlier release knows none of the later keys, names and directives.
func TestATableOfTheFirstReleaseStillGenerates(t *testing.T) {
	t.Parallel()
	dir := newModule(t)
	testfiles.Write(t, dir, testfiles.Files{"table/ptx-isa.yaml": testfiles.Read(t, "testdata")["format1.yaml"], "main.go": `package main

import (
	"fmt"

	"example.com/user/gpu/ptx"
)

func main() {
	m := ptx.NewModule(ptx.SM80)
	k := m.Kernel("k")
	k.Param("n", ptx.U32)
	x := k.Reg(ptx.F32)
	ptx.Plus{Round: ptx.RoundRZ, FTZ: true, Type: ptx.F32, D: x, A: x, B: ptx.ImmF32(1)}.Emit(k)
	text, err := m.Text()
	fmt.Print(string(text), err)
}
`})
	testfiles.Run(t, dir, isagen, "--grammar", "table", "--out", "gpu")
	mustContain(t, testfiles.Run(t, dir, "go", "run", "-trimpath", "."), ".version 7.0", ".param .u32 n", "add.rz.ftz.f32 %f0, %f0, 0f3F800000;", "<nil>")
}
