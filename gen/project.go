package gen

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/gpuisa/gpuisa"
	"github.com/gpuisa/gpuisa/gen/source"
)

// The folders of a checkout that the generator reads and writes.
const (
	grammarDir = source.Dir
	isaDir     = "isa"
)

// Project is where the grammars and the hand-written cores come from: a checkout
// of gpuisa or of a fork, or else the copies built into the program.
type Project struct {
	Root  string // the checkout, or "" for the built-in copies
	files fs.FS
}

// FindProject returns the checkout that holds dir, or the built-in project if none does.
func FindProject(dir string) Project {
	root, ok := moduleRoot(dir)
	if !ok || !isDir(filepath.Join(root, grammarDir)) || !isDir(filepath.Join(root, "gen", "source")) {
		return Project{files: gpuisa.Sources}
	}
	return Project{Root: root, files: os.DirFS(root)}
}

// ISADir returns the checkout's own output folder, or "" for the built-in project.
func (p Project) ISADir() string {
	if p.Root == "" {
		return ""
	}
	return filepath.Join(p.Root, isaDir)
}

// isOwnOutput reports whether dir is the checkout's isa folder, where the cores already are.
func (p Project) isOwnOutput(dir string) bool {
	own, ownErr := os.Stat(p.ISADir())
	other, otherErr := os.Stat(dir)
	return ownErr == nil && otherErr == nil && os.SameFile(own, other) || absolute(dir) == p.ISADir()
}

// describe returns the path by which messages name one of the project's folders.
func (p Project) describe(dir string) string {
	if p.Root == "" {
		return "(built in) " + dir
	}
	return displayPath(filepath.Join(p.Root, dir))
}

// destination is what a Go module means for code in one of its folders.
type destination struct {
	importPath string
	language   string // such as "go1.26"
}

// destinationOf describes dir, which need not exist yet.
func destinationOf(dir string) (destination, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return destination{}, fmt.Errorf("%s: not a folder; --out names the folder to write in", dir)
	}
	root, ok := moduleRoot(dir)
	if !ok {
		return destination{}, fmt.Errorf("%s: not inside a Go module, whose go.mod would give the import path; run 'go mod init' first", dir)
	}
	d, err := readGoMod(os.DirFS(root), displayPath(filepath.Join(root, "go.mod")))
	if err != nil {
		return destination{}, err
	}
	below, _ := relativeInside(root, dir)
	d.importPath = path.Join(d.importPath, filepath.ToSlash(below))
	if err := module.CheckImportPath(d.importPath); err != nil {
		return destination{}, fmt.Errorf("%s: Go could not import this folder as %q: %w", dir, d.importPath, errors.Unwrap(err))
	}
	return d, nil
}

// readGoMod describes the root folder of a module, whose go.mod messages call shown.
func readGoMod(root fs.FS, shown string) (destination, error) {
	data, err := fs.ReadFile(root, "go.mod")
	if err != nil {
		return destination{}, source.Placed(shown, err)
	}
	file, err := modfile.ParseLax(shown, source.CleanText(data), nil)
	if err != nil {
		return destination{}, err
	}
	if file.Module == nil {
		return destination{}, fmt.Errorf("%s: no module line; expected one such as 'module example.com/kernels'", shown)
	}
	d := destination{importPath: file.Module.Mod.Path, language: "go1.16"} // what Go assumes
	if file.Go != nil {
		d.language = version.Lang("go" + file.Go.Version)
	}
	return d, nil
}

// preamble returns the first lines of a file for d. In a module written for an
// older Go, a build constraint gives the file the language that it is written in.
func (p Project) preamble(d destination) (string, error) {
	own, err := readGoMod(p.files, p.describe("go.mod"))
	if err != nil || version.Compare(d.language, own.language) >= 0 {
		return header, err
	}
	return header + "\n//go:build " + own.language + "\n", nil
}

// moduleRoot returns the nearest folder at or above dir that has a go.mod.
func moduleRoot(dir string) (root string, ok bool) {
	for root = absolute(dir); ; root = filepath.Dir(root) {
		if info, err := os.Stat(filepath.Join(root, "go.mod")); err == nil && !info.IsDir() {
			return root, true
		}
		if root == filepath.Dir(root) {
			return "", false
		}
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// absolute is filepath.Abs, except that it leaves the path alone if there is no working directory.
func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// relativeInside returns path relative to dir, and whether it lies inside dir.
func relativeInside(dir, path string) (string, bool) {
	rel, err := filepath.Rel(absolute(dir), absolute(path))
	return rel, err == nil && filepath.IsLocal(rel)
}

// displayPath shortens a path that is below the working directory.
func displayPath(path string) string {
	if rel, ok := relativeInside(".", path); ok {
		return rel
	}
	return path
}
