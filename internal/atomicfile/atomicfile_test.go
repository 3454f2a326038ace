package atomicfile_test

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/internal/atomicfile"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func TestWriteKeepsPermissionsAndLinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix permissions and links")
	}
	dir := testfiles.New(t, testfiles.Files{"real": "old"})
	target, link := filepath.Join(dir, "real"), filepath.Join(dir, "link")
	testfiles.Must(t, os.Chmod(target, 0o751))
	testfiles.Must(t, os.Symlink("real", link))
	testfiles.Must(t, atomicfile.Write(link, []byte("new")))
	if diff := cmp.Diff(testfiles.Files{"real": "new", "link": "new"}, testfiles.Read(t, dir)); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(target); err != nil || info.Mode() != 0o751 {
		t.Errorf("the file is now %v, %v", info, err)
	}
}

func TestWriteNamesTheUsersFile(t *testing.T) {
	for _, path := range []string{filepath.Join(t.TempDir(), "missing", "out"), t.TempDir()} {
		if err := atomicfile.Write(path, nil); err == nil || !strings.HasPrefix(err.Error(), "cannot write "+path+": ") {
			t.Errorf("Write(%s): %v", path, err)
		}
	}
}

func TestApplyIsAllOrNothing(t *testing.T) {
	before := testfiles.Files{"replaced": "old", "removed": "old", "folder/kept": "kept"}
	after := testfiles.Files{"replaced": "new", "a/b/created": "", "folder/kept": "kept", "last": "new"}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for name, test := range map[string]struct {
		ctx  context.Context
		last string
		ok   bool
	}{
		"success":             {t.Context(), "last", true},
		"fails while staging": {t.Context(), "folder/kept/below a file", false},
		"a folder in the way": {t.Context(), "folder", false},
		"interrupted":         {interrupted, "last", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(testfiles.New(t, before))
			err := atomicfile.Apply(test.ctx, []atomicfile.Edit{
				{Path: "replaced", Data: []byte("new")},
				{Path: "removed"},
				{Path: "a/b/created", Data: []byte{}},
				{Path: test.last, Data: []byte("new")},
			})
			want := before
			if test.ok {
				want = after
			}
			if diff := cmp.Diff(want, testfiles.Read(t, ".")); diff != "" || (err == nil) != test.ok {
				t.Errorf("error %v\n%s", err, diff)
			}
			if _, err := os.Stat("a"); (err == nil) != test.ok {
				t.Errorf("the new folder: %v", err)
			}
		})
	}
}

// endsLater is a context that ends once it has been asked so many times.
type endsLater struct {
	context.Context
	left *int
}

func (c endsLater) Err() error {
	if *c.left--; *c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestApplyIsUndoneFromEveryStep(t *testing.T) {
	before := testfiles.Files{"grows": "old", "shrinks": "old", "replaced": "old", "removed": "old"}
	t.Chdir(testfiles.New(t, before))
	for _, name := range []string{"grows", "shrinks"} {
		testfiles.Must(t, os.Link(name, name+" too"))
		before[name+" too"] = "old"
	}
	edits := []atomicfile.Edit{{Path: "grows", Data: []byte("longer")}, {Path: "shrinks", Data: []byte{}}, {Path: "replaced", Data: []byte("new")}, {Path: "removed"}, {Path: "made", Data: []byte("new")}}
	steps := 0
	for ; atomicfile.Apply(endsLater{context.Background(), new(steps)}, edits) != nil && steps < 100; steps++ {
		if diff := cmp.Diff(before, testfiles.Read(t, ".")); diff != "" {
			t.Fatalf("after %d steps:\n%s", steps, diff)
		}
	}
	after := testfiles.Files{"grows": "longer", "grows too": "longer", "shrinks": "", "shrinks too": "", "replaced": "new", "made": "new"}
	if diff := cmp.Diff(after, testfiles.Read(t, ".")); diff != "" || steps < len(edits) {
		t.Errorf("done in %d steps:\n%s", steps, diff)
	}
}
