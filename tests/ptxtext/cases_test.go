package ptxtext_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/ptxcases"
)

// TestCases asks ptxas about the cases that the parser's own tests rely on.
func TestCases(t *testing.T) {
	for i, c := range ptxcases.All() {
		if testing.Short() && i%20 != 0 {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			cubin, report, err := assemble(t, c.Text)
			if (err == nil) != c.PtxasAccepts {
				t.Fatalf("ptxas's verdict is not the recorded one:\n%s\n%s", report, c.Text)
			}
			if err == nil && c.Message == "" {
				checkFormat(t, c.Name, c.Text, cubin)
			}
		})
	}
}

// TestOwnFiles is TestCorpus on files that the project has, its own and those of Triton and nvcc.
func TestOwnFiles(t *testing.T) {
	names := []string{"isa/ptx/parser/testdata/features.ptx", "isa/ptx/parser/testdata/vecadd.ptx"}
	if !testing.Short() {
		for _, kernel := range []string{"triton_sm80_softmax", "triton_sm100_tcgen05_mxfp4", "cute_sm90_wgmma_e4m3_plain"} {
			names = append(names, "tests/sim/kernels/testdata/"+kernel+".ptx")
		}
	}
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(testtool.Root(t), name))
			testfiles.Must(t, err)
			cubin, report, err := assemble(t, text)
			if err != nil {
				t.Fatal(report)
			}
			checkFormat(t, name, text, cubin)
		})
	}
}
