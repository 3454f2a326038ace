package ptxtext_test

import (
	"crypto/sha256"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

type file struct {
	name string
	text []byte
}

// corpus returns the .ptx files below the folder that GPUISA_PTX_CORPUS names, with only one of each set of copies.
func corpus(t *testing.T) (files []file) {
	t.Helper()
	folder := os.DirFS(testtool.OptionalDir(t, "GPUISA_PTX_CORPUS"))
	seen := map[[sha256.Size]byte]bool{}
	testfiles.Must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".ptx") {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		if sum := sha256.Sum256(text); !seen[sum] {
			seen[sum], files = true, append(files, file{name, text})
		}
		return err
	}))
	if len(files) == 0 {
		t.Fatal("GPUISA_PTX_CORPUS holds no .ptx file")
	}
	return files
}

func TestCorpus(t *testing.T) {
	files := corpus(t)
	var accepted, bothRefuse, onlyPtxasRefuses atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d distinct files: ptxas accepts %d; it refuses %d that we refuse too, and %d that we pass",
			len(files), accepted.Load(), bothRefuse.Load(), onlyPtxasRefuses.Load())
	})
	for _, f := range files {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			cubin, report, err := assemble(t, f.text)
			if err == nil {
				accepted.Add(1)
				checkFormat(t, f.name, f.text, cubin)
			} else if parser.Check(f.name, f.text) != nil {
				bothRefuse.Add(1)
			} else {
				onlyPtxasRefuses.Add(1)
				t.Logf("we pass this, but ptxas says:\n%s", report[max(len(report)-300, 0):])
			}
		})
	}
}
