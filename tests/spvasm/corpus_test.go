package spvasm_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func TestLibclc(t *testing.T) {
	if err := sameBothWays(t, "libclc", testtool.Libclc(t)); err != nil {
		t.Error(err)
	}
}

// TestCorpus converts every module, binary or text, in the folder that GPUISA_SPIRV_CORPUS names.
func TestCorpus(t *testing.T) {
	var files, refused int
	err := filepath.WalkDir(testtool.OptionalDir(t, "GPUISA_SPIRV_CORPUS"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		module, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var report error
		if text := module; !spirv.IsBinary(text) {
			if _, report = sameWords(t, path, text, false); report == nil {
				module, report = sameWords(t, path, text, true)
			}
		}
		if report == nil {
			report = sameBothWays(t, path, module)
		}
		if files++; report != nil {
			refused++
		}
		return nil
	})
	if err != nil || files == refused {
		t.Fatalf("%d files, %d refused: %v", files, refused, err)
	}
	t.Logf("%d files, of which Khronos's programs refuse %d", files, refused)
}
