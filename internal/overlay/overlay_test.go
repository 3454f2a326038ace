package overlay_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gpuisa/gpuisa/examples/overlay/jointmatrix"
	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/overlay"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

var acme = filepath.Join("testdata", "acme.json")

func TestLoadMatchesTheGeneratedPackage(t *testing.T) {
	loaded, err := overlay.Load(filepath.Join(testtool.Root(t), "examples", "overlay", "joint-matrix.json"))
	testfiles.Must(t, err)
	options := cmp.Options{cmpopts.IgnoreUnexported(spirv.Kind{}), cmpopts.IgnoreFields(spirv.Overlay{}, "Name", "New")}
	if diff := cmp.Diff(&jointmatrix.Overlay, loaded, options); diff != "" {
		t.Error(diff)
	}
}

// The module is written through a generated package, and read here through the tables alone.
func TestOverlayInUse(t *testing.T) {
	testdata := testfiles.Read(t, "testdata")
	dir := testfiles.New(t, testfiles.Files{
		"main.go": testdata["main.go"],
		"go.mod":  fmt.Sprintf("module user\ngo 1.26.0\nrequire github.com/gpuisa/gpuisa v0.0.0\nreplace github.com/gpuisa/gpuisa => %q\n", testtool.Root(t)),
	})
	set, err := gen.FindProject(".").Grammars("")
	testfiles.Must(t, err)
	tree, err := gen.GenerateOverlay(set, source.File{Path: acme, Data: []byte(testdata["acme.json"])}, filepath.Join(dir, "acme"))
	testfiles.Must(t, err)
	testfiles.Write(t, tree.Dir, testfiles.Files{tree.Files[0].Path: string(tree.Files[0].Text)})
	module := []byte(testfiles.Run(t, dir, "go", "run", "."))

	grammar, err := overlay.Grammar("", acme)
	testfiles.Must(t, err)
	if faults := spirv.Check(module, grammar); faults != nil {
		t.Errorf("with the overlay: %v", faults)
	}
	faults := spirv.Check(module, spirv.Core())
	if len(faults) < 4 || !errors.Is(faults[0], spirv.ErrUnknown) {
		t.Errorf("without the overlay: %v", faults)
	}
	undeclared := append(module[:20:20], module[28:]...)
	got := fmt.Sprint(spirv.Check(undeclared, grammar))
	for _, user := range []string{"Decoration TiledACME", "instruction OpTileSizeACME", "MemoryAccess StreamACME"} {
		if !strings.Contains(got, user+" needs the capability TilesACME") {
			t.Errorf("without the capability, nothing about %s in %s", user, got)
		}
	}
}

func TestGrammarErrors(t *testing.T) {
	clash := testtool.WriteTemp(t, "clash.json", []byte("\ufeff{\r\n\"instructions\": [{\"opname\": \"OpMine\", \"opcode\": 128}]}"))
	for want, paths := range map[string][]string{
		"clash.json:2: OpMine clashes with OpIAdd at (built in) grammar/spirv.core.grammar.json:":      {clash},
		"TilesACME of " + acme + " and TilesACME of " + acme + " both have the Capability number 9000": {acme, acme},
		"missing.json": {"missing.json"},
	} {
		if _, err := overlay.Grammar(paths...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if grammar, err := overlay.Grammar(); grammar != spirv.Internal.Core() || err != nil {
		t.Errorf("no overlays give another grammar, or %v", err)
	}
}
