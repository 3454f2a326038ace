package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/examples/overlay/jointmatrix"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func TestReadBack(t *testing.T) {
	data, err := tile()
	testfiles.Must(t, err)

	module, err := spirv.Decode(data, &jointmatrix.Overlay)
	testfiles.Must(t, err)
	loads := 0
	for range spirv.All[*jointmatrix.OpJointMatrixLoadINTEL](module) {
		loads++
	}
	grammar, err := spirv.Core().Extend(&jointmatrix.Overlay)
	testfiles.Must(t, err)
	faults := spirv.Check(data, grammar)

	if loads != 3 || faults != nil {
		t.Errorf("%d loads, and the faults %v", loads, faults)
	}
}

// spirv-val does not know these instructions, but the LLVM translator does. It spells out their operands in the names that it calls.
func TestTranslatorReadsIt(t *testing.T) {
	data, err := tile()
	testfiles.Must(t, err)
	dir := filepath.Dir(testtool.WriteTemp(t, "tile.spv", data))
	testfiles.Run(t, dir, testtool.File(t, "opencl", "bin/llvm-spirv-19"), "-r", "--spirv-target-env=SPV-IR", "tile.spv")
	bitcode := testfiles.Read(t, dir)["tile.bc"]
	for _, name := range []string{"JointMatrixLoadINTEL", "JointMatrixMadINTEL", "JointMatrixStoreINTEL", "char_8_32_0_3", "char_32_8_3_3", "uint_8_8_0_3"} {
		if !strings.Contains(bitcode, name) {
			t.Errorf("the translation has no %s", name)
		}
	}
}

func TestPackageIsFresh(t *testing.T) {
	testfiles.Run(t, ".", "go", "run", "../../cmd/isagen", "--check", "--overlay", "joint-matrix.json", "--out", "jointmatrix")
}
