package source

import (
	"go/format"
	"strings"
)

// Page is what gpuisa doc says of one thing in a grammar.
type Page struct {
	Name      string   // no other page has it
	Spellings []string // what assembly text calls the thing
	Also      []string // further names that find it, such as those in Go
	Text      func() string
}

// Section returns a heading and indented lines, or "" if there are no lines.
func Section(heading string, lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n" + heading + "\n")
	for _, line := range lines {
		text.WriteString(strings.TrimRight("    "+line, " ") + "\n")
	}
	return text.String()
}

// Columns returns rows as lines, with their cells lined up.
func Columns(rows [][]string) (lines []string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-len(cell)+2))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return lines
}

// GoSection returns the section that shows declarations of a package.
func GoSection(importPath, declarations string) string {
	if formatted, err := format.Source([]byte(declarations)); err == nil {
		declarations = string(formatted)
	}
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(declarations), "\t", "    "), "\n")
	return Section("Go, in "+importPath, lines...)
}
