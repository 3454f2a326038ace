// Package spirvcorpus reads the third-party modules that some optional tests run on.
package spirvcorpus

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Each visits every module in the folder that GPUISA_SPIRV_CORPUS names. Text goes
// through spirv-as, for the version that its header comment states, and is left out if that refuses it.
func Each(t *testing.T, visit func(path string, module []byte)) {
	t.Helper()
	out := testtool.WriteTemp(t, "out.spv", nil)
	err := filepath.WalkDir(testtool.OptionalDir(t, "GPUISA_SPIRV_CORPUS"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err == nil && !spirv.IsBinary(data) {
			env := "spv1.6"
			if _, rest, found := strings.Cut(string(data), "; Version: 1."); found && rest != "" {
				env = "spv1." + rest[:1]
			}
			if _, refusal := testtool.Run(t, "spirv-as", "--target-env", env, "--preserve-numeric-ids", "-o", out, path); refusal != nil {
				return nil
			}
			data, err = os.ReadFile(out)
		}
		if err == nil {
			visit(path, data)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
