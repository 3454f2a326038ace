package spirv_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/gen/spirvgen"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// compileRevision generates package spirv and the sets from a Khronos folder, and builds them in a module of their own.
func compileRevision(t *testing.T, dir string) {
	set, err := gen.FindProject(".").Grammars(dir)
	testfiles.Must(t, err)
	model, err := spirvgen.Load(set)
	testfiles.Must(t, err)
	outputs, err := model.Generate("user")
	testfiles.Must(t, err)

	files := testfiles.Files{"go.mod": "module user\n\ngo 1.26\n"}
	for name, text := range testfiles.Read(t, filepath.Join(testtool.Root(t), "isa", "spirv")) {
		if !strings.Contains(name, "/") && name[0] != 'z' && !strings.HasSuffix(name, "_test.go") {
			files["spirv/"+name] = text
		}
	}
	for _, output := range outputs {
		files[output.Path] = string(output.Text)
	}
	testfiles.Run(t, testfiles.New(t, files), "go", "build", "-trimpath", "./...")
}

func TestPinnedRevisionsCompile(t *testing.T) {
	for _, set := range []string{"headers-1.4.335.0", "headers-1.4.341.0"} {
		t.Run(set, func(t *testing.T) { compileRevision(t, testtool.File(t, set, "include/spirv/unified1")) })
	}
}

// TestOtherRevisionsCompile takes a folder of checkouts of SPIRV-Headers from GPUISA_SPIRV_HEADERS.
func TestOtherRevisionsCompile(t *testing.T) {
	dirs, err := filepath.Glob(filepath.Join(testtool.OptionalDir(t, "GPUISA_SPIRV_HEADERS"), "*", "include", "spirv", "unified1"))
	if len(dirs) == 0 {
		t.Fatalf("no checkouts: %v", err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(filepath.Join(dir, "..", "..", "..")), func(t *testing.T) { compileRevision(t, dir) })
	}
}

func TestSmallProgramLinksOnlyWhatItNames(t *testing.T) {
	program := filepath.Join(t.TempDir(), "five")
	testfiles.Run(t, ".", "go", "build", "-o", program, "./testdata/five")
	symbols := testfiles.Run(t, ".", "go", "tool", "nm", program)
	for name, want := range map[string]bool{"spirv.OpCapability.Emit": true, "spirv.OpIAdd": false, "spirv.core": false, "spirv.kind": false, "spirv.init": false} {
		if strings.Contains(symbols, name) != want {
			t.Errorf("%s is linked: %t", name, !want)
		}
	}
}
