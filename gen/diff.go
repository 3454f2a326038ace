package gen

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const contextLines = 3

// Diff returns the changes as a unified diff for git apply or patch -p1. Its
// paths start at the working directory if the tree is inside it, else at the tree's module.
func (t *Tree) Diff(changes []Change) []byte {
	base := "."
	if _, inside := relativeInside(base, t.Dir); !inside {
		base = t.Dir
		if root, ok := moduleRoot(t.Dir); ok {
			base = root
		}
	}
	var out bytes.Buffer
	for _, change := range changes {
		name, _ := relativeInside(base, change.Path)
		fmt.Fprintf(&out, "--- %s\n+++ %s\n", diffName("a/", name, change.Old), diffName("b/", name, change.New))
		writeHunks(&out, diffLines(string(change.Old), string(change.New)))
	}
	return out.Bytes()
}

func diffName(prefix, name string, text []byte) string {
	switch {
	case text == nil:
		return "/dev/null"
	case strings.Contains(name, " "):
		name += "\t" // marks the end of the name
	}
	return prefix + filepath.ToSlash(name)
}

type diffLine struct {
	mark byte // ' ', '-' or '+'
	text string
}

func (l diffLine) changed() bool { return l.mark != ' ' }

func diffLines(before, after string) []diffLine {
	differ := diffmatchpatch.New()
	differ.DiffTimeout = 0 // a deadline would make the result depend on the machine
	a, b, distinct := differ.DiffLinesToRunes(before, after)
	marks := map[diffmatchpatch.Operation]byte{
		diffmatchpatch.DiffEqual: ' ', diffmatchpatch.DiffDelete: '-', diffmatchpatch.DiffInsert: '+',
	}
	var lines []diffLine
	for _, run := range differ.DiffCharsToLines(differ.DiffMainRunes(a, b, false), distinct) {
		for text := range strings.Lines(run.Text) {
			lines = append(lines, diffLine{marks[run.Type], text})
		}
	}
	return lines
}

// span is a range of line numbers on one side of a diff.
type span struct{ before, count int }

func (s span) String() string {
	return fmt.Sprintf("%d,%d", s.before+min(s.count, 1), s.count) // an empty range names the line before it
}

func writeHunks(out *bytes.Buffer, lines []diffLine) {
	var from, to span
	for {
		first := slices.IndexFunc(lines, diffLine.changed)
		if first < 0 {
			return
		}
		last := first
		for i := first; i < len(lines) && i <= last+2*contextLines+1; i++ {
			if lines[i].changed() {
				last = i
			}
		}
		start, end := max(first-contextLines, 0), min(last+1+contextLines, len(lines))
		from, to = span{before: from.before + from.count + start}, span{before: to.before + to.count + start}
		for _, line := range lines[start:end] {
			if line.mark != '+' {
				from.count++
			}
			if line.mark != '-' {
				to.count++
			}
		}
		fmt.Fprintf(out, "@@ -%v +%v @@\n", from, to)
		for _, line := range lines[start:end] {
			out.WriteByte(line.mark)
			out.WriteString(line.text)
			if !strings.HasSuffix(line.text, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
		lines = lines[end:]
	}
}
