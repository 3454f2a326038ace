// Package source holds what the generators for both instruction sets share:
// the grammar files that go in, the Go files that come out, and errors that name a line.
package source

import "fmt"

// File is one grammar file.
type File struct {
	Path string // as errors name it
	Data []byte // without a byte-order mark
}

// Set maps base names, such as "ptx-isa.yaml", to grammar files.
type Set map[string]File

// Output is one generated Go file. Its text need not be formatted, and lacks
// the "Code generated" header: package gen sees to both.
type Output struct {
	Path string // slash-separated, below the output folder, such as "ptx/z_integer_gen.go"
	Text []byte
}

// Error is a mistake in a grammar file.
type Error struct {
	Path    string
	Line    int
	Message string
}

// Error returns "path:line: message".
func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d: %s", e.Path, e.Line, e.Message)
}
