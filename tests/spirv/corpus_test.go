package spirv_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext"
)

// roundTrip decodes a module to structs, checks that they encode to the same bytes, and counts those left raw.
func roundTrip(t *testing.T, name string, data []byte) (raw int) {
	t.Helper()
	module, err := spirv.Decode(data, ext.Structs()...)
	if err != nil {
		if validates(t, data) {
			t.Errorf("%s: %v", name, err)
		}
		return 0
	}
	if back, err := module.Bytes(); err != nil || !bytes.Equal(back, data) {
		t.Errorf("%s does not come back word for word: %v", name, err)
	}
	for range spirv.All[spirv.Raw](module) {
		raw++
	}
	return raw
}

func TestLibclc(t *testing.T) {
	data := testtool.Libclc(t)
	if raw := roundTrip(t, "libclc", data); raw > 0 {
		t.Errorf("%d instructions have no struct", raw)
	}
	if faults := spirv.Check(data, spirv.Core()); faults != nil && validates(t, data) {
		t.Errorf("spirv-val passes it, but Check says: %v", faults[0])
	}
}

// TestCorpus reads every module, binary or text, in the folder that GPUISA_SPIRV_CORPUS names.
func TestCorpus(t *testing.T) {
	var modules, unreadable, refused int
	err := filepath.WalkDir(testtool.OptionalDir(t, "GPUISA_SPIRV_CORPUS"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if err == nil && !spirv.IsBinary(data) {
			data = assembleForAnyVersion(t, path, data)
		}
		if data == nil {
			unreadable++
			return err
		}
		modules++
		raw, faults := roundTrip(t, path, data), spirv.Check(data, spirv.Core())
		if raw == 0 && faults == nil {
			return nil
		}
		if refused++; validates(t, data) {
			t.Errorf("%s: spirv-val passes it, but %d instructions have no struct and Check says: %v", path, raw, faults)
		} else {
			t.Logf("%s: %d raw, %v", path, raw, faults[:min(1, len(faults))])
		}
		return nil
	})
	if err != nil || modules == 0 {
		t.Fatalf("%d modules: %v", modules, err)
	}
	t.Logf("%d modules, of which Check and spirv-val both refuse %d; spirv-as refuses %d more", modules, refused, unreadable)
}

// assembleForAnyVersion uses the version that the text's header comment states. It returns nil if spirv-as refuses the text.
func assembleForAnyVersion(t *testing.T, path string, text []byte) []byte {
	env := "spv1.6"
	if _, rest, found := strings.Cut(string(text), "; Version: 1."); found && rest != "" {
		env = "spv1." + rest[:1]
	}
	module, _, err := assembleFile(t, path, env)
	if err != nil {
		return nil
	}
	return module
}
