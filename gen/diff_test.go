package gen

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func TestGitAppliesTheDiff(t *testing.T) {
	line := rapid.SampledFrom([]string{"a\n", "b\n", "\n", "-- c\n", "é\r\n", "no end", "1\n2\n3\n4\n5\n6\n", "7\n8\n9\n"})
	text := rapid.Map(rapid.SliceOfN(line, 0, 20), func(lines []string) string { return strings.Join(lines, "") })
	before, after := testfiles.Files{}, testfiles.Files{}
	var changes []Change
	for i := range 300 {
		name, old, changed := fmt.Sprintf("out dir/%d.go", i), text.Example(i), text.Example(i/2+1000)
		if i%3 == 0 {
			changed = strings.Replace(old, "b\n", changed, 2)
		}
		if old == changed {
			continue
		}
		change := Change{Path: filepath.FromSlash(name)}
		if old != "" {
			before[name], change.Old = old, []byte(old)
		}
		if changed != "" {
			after[name], change.New = changed, []byte(changed)
		}
		changes = append(changes, change)
	}
	// Below the top of a repository, git silently skips paths of the wrong form.
	repository := t.TempDir()
	dir := filepath.Join(repository, "below")
	testfiles.Write(t, dir, before)
	testfiles.Run(t, repository, "git", "init", "--quiet")
	t.Chdir(dir)
	testfiles.Write(t, repository, testfiles.Files{"patch": string((&Tree{Dir: "out dir"}).Diff(changes))})
	testfiles.Run(t, dir, "git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", "../patch")
	if diff := cmp.Diff(after, testfiles.Read(t, dir)); diff != "" {
		t.Error(diff)
	}
}

func TestDiffShowsThreeLinesOfContext(t *testing.T) {
	change := Change{Path: "f.go", Old: []byte("1\n2\n3\n4\n5\n6\n7\n8\n"), New: []byte("1\n2\n3\n4\nnew\n5\n6\n7\n8\n")}
	want := "--- a/f.go\n+++ b/f.go\n@@ -2,6 +2,7 @@\n 2\n 3\n 4\n+new\n 5\n 6\n 7\n"
	if got := string((&Tree{Dir: "."}).Diff([]Change{change})); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
