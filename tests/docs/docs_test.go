// Package docs_test keeps the manual true to the repository.
package docs_test

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^[ \t]*```(\\w*)[^\n]*\n(.*?)^[ \t]*```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`(?m)\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

// pages returns the Markdown files outside testdata.
func pages(files testfiles.Files) testfiles.Files {
	found := testfiles.Files{}
	for name, text := range files {
		if path.Ext(name) == ".md" && !strings.Contains(name, "testdata/") {
			found[name] = text
		}
	}
	return found
}

// unindented returns whole lines without the space around each, between newlines.
func unindented(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimSpace(text)) {
		out.WriteString("\n" + strings.TrimSpace(line))
	}
	return out.String() + "\n"
}

// strayExcerpts returns the Go blocks of the pages that are in no compiled file.
func strayExcerpts(files testfiles.Files) (problems []string) {
	var sources []string
	for name, text := range files {
		if path.Ext(name) == ".go" && !strings.Contains(name, "testdata/") {
			sources = append(sources, unindented(text))
		}
	}
	for name, text := range pages(files) {
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			excerpt := unindented(block[2])
			holds := func(source string) bool { return strings.Contains(source, excerpt) }
			if block[1] == "go" && !slices.ContainsFunc(sources, holds) {
				problems = append(problems, name+": no .go file has these lines:\n"+block[2])
			}
		}
	}
	return problems
}

func anchors(page string) (list []string) {
	for _, match := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
		list = append(list, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return list
}

// brokenLinks returns the relative links of the pages that lead to no file or heading.
func brokenLinks(root string, files testfiles.Files) (problems []string) {
	for name, text := range pages(files) {
		prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(text, ""), "")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			written := match[1] + match[2]
			target, err := url.Parse(written)
			if err != nil {
				problems = append(problems, name+": "+err.Error())
				continue
			}
			if target.IsAbs() {
				continue
			}
			file := name
			if target.Path != "" {
				file = path.Join(path.Dir(name), target.Path)
			}
			if _, err := os.Stat(filepath.Join(root, file)); err != nil || !filepath.IsLocal(file) {
				problems = append(problems, name+": no file for the link "+written)
			} else if target.Fragment != "" && path.Ext(file) == ".md" && !slices.Contains(anchors(files[file]), target.Fragment) {
				problems = append(problems, name+": no heading for the link "+written)
			}
		}
	}
	return problems
}

func TestManual(t *testing.T) {
	root := testtool.Root(t)
	files := testfiles.Read(t, root)
	if len(pages(files)) == 0 {
		t.Fatal("no pages")
	}
	for _, problem := range append(strayExcerpts(files), brokenLinks(root, files)...) {
		t.Error(problem)
	}
}

func TestTheChecksFindMistakes(t *testing.T) {
	files := testfiles.Files{
		"a.go":      "func f() {\n\tx := 1\n\tuse(x)\n}\n",
		"README.md": "# The `f` call\n```go\nx := 1\n  use(x)\n```\n```go\nx := 2\n```\n```sh\n[a](b)\n```\n`f[int](x)`",
		"docs/b.md": "[ok](../README.md#the-f-call) [ok](https://example.com/x) [bad](c.md) [bad](../README.md#g)",
	}
	got := append(strayExcerpts(files), brokenLinks(testfiles.New(t, files), files)...)
	want := []string{
		"README.md: no .go file has these lines:\nx := 2\n",
		"docs/b.md: no file for the link c.md",
		"docs/b.md: no heading for the link ../README.md#g",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
