package gen

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/atomicfile"
)

// Change is one way in which a folder differs from the Tree that belongs in it.
type Change struct {
	Path string
	Old  []byte // nil if the file is missing
	New  []byte // nil if the file is an orphan
}

// String says what is wrong with the file as it is now.
func (c Change) String() string {
	state := "stale"
	switch {
	case c.Old == nil:
		state = "missing"
	case c.New == nil:
		state = "no longer generated"
	}
	return displayPath(c.Path) + ": " + state
}

// Changes compares the tree with its folder. Line ends do not count. It is an
// error if a file that isagen did not write is where a generated one belongs.
func (t *Tree) Changes() ([]Change, error) {
	var changes []Change
	var errs []error
	wanted := make(map[string]bool, len(t.Files))
	for _, file := range t.Files {
		path := filepath.Join(t.Dir, filepath.FromSlash(file.Path))
		wanted[path] = true
		old, err := os.ReadFile(path)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !isLink(path):
			changes = append(changes, Change{Path: path, New: file.Text})
		case err != nil:
			return nil, source.Placed(displayPath(path), err)
		case bytes.Equal(source.CleanText(old), file.Text):
		case t.owns(old) && !isLink(path):
			changes = append(changes, Change{Path: path, Old: old, New: file.Text})
		default:
			errs = append(errs, fmt.Errorf("%s: a generated file belongs here, but isagen did not write this one; "+
				"move it away, or choose another --out", displayPath(path)))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	orphans, err := t.orphans(wanted)
	if err != nil {
		return nil, err
	}
	changes = append(changes, orphans...)
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

func (t *Tree) owns(text []byte) bool {
	return bytes.HasPrefix(source.CleanText(text), []byte(t.header))
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// orphans finds the Go files that have the tree's header but are not wanted.
func (t *Tree) orphans(wanted map[string]bool) ([]Change, error) {
	var found []Change
	visit := func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(t.Dir, filepath.FromSlash(name))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return source.Placed(displayPath(path), err)
		case entry.IsDir() && name != "." && (t.packages == nil || ignoredByGo(entry.Name())):
			return fs.SkipDir
		case !entry.Type().IsRegular() || filepath.Ext(name) != ".go" || wanted[path]:
			return nil
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return source.Placed(displayPath(path), err)
		}
		if t.owns(text) {
			found = append(found, Change{Path: path, Old: text})
		}
		return nil
	}
	roots := t.packages
	if roots == nil {
		roots = []string{"."}
	}
	for _, root := range roots {
		if err := fs.WalkDir(os.DirFS(t.Dir), root, visit); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func ignoredByGo(dir string) bool {
	return dir == "testdata" || strings.HasPrefix(dir, ".") || strings.HasPrefix(dir, "_")
}

// Apply makes all of the changes or none, then removes the folders that held only orphans.
func (t *Tree) Apply(ctx context.Context, changes []Change) error {
	edits := make([]atomicfile.Edit, len(changes))
	for i, change := range changes {
		edits[i] = atomicfile.Edit{Path: change.Path, Data: change.New}
	}
	if err := atomicfile.Apply(ctx, edits); err != nil {
		return err
	}
	for _, change := range changes {
		if change.New != nil {
			continue
		}
		// Remove refuses a folder that is not empty.
		for dir := filepath.Dir(change.Path); dir != filepath.Clean(t.Dir) && !isLink(dir); dir = filepath.Dir(dir) {
			if os.Remove(dir) != nil {
				break
			}
		}
	}
	return nil
}
