package isagen_test

import (
	"path/filepath"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// The overlay is a copy of the first release's, and must never be edited.
func TestReleasedOverlayStillGenerates(t *testing.T) {
	t.Parallel()
	root := testtool.Root(t)
	dir := testfiles.New(t, testfiles.Files{
		"go.mod":  "module example.com/user\n\ngo 1.26.0\n",
		"go.work": "go 1.26.0\n\nuse .\nuse \"" + filepath.ToSlash(root) + "\"\n",
		"main.go": `package main

import (
	"fmt"

	"example.com/user/jointmatrix"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func main() {
	grammar, err := spirv.Core().Extend(&jointmatrix.Overlay)
	fmt.Println(err, grammar.Instruction(jointmatrix.OpcodeTypeJointMatrixINTEL).Name)
}
`,
	})
	testfiles.Run(t, dir, isagen, "--overlay", filepath.Join(root, "tests/isagen/testdata/released/joint-matrix.json"), "--out", "jointmatrix")
	mustContain(t, testfiles.Run(t, dir, "go", "run", "."), "<nil> OpTypeJointMatrixINTEL")
}
