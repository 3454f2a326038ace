package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpuisa/gpuisa"
)

// Dir is the project's folder of grammars.
const Dir = "grammar"

// MaxSize is the size in bytes of the largest grammar file that is read.
const MaxSize = 64 << 20

// IsGrammarName tells grammars from the licences, notes and editors' files beside them.
func IsGrammarName(name string) bool {
	switch path.Ext(name) {
	case ".json", ".yaml", ".xml":
		return name[0] != '.'
	}
	return false
}

// ReadSet reads the wanted files at the top of a folder that messages call dir.
func ReadSet(folder fs.FS, dir string, wanted func(name string) bool) (Set, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, Placed(dir, err)
	}
	set := Set{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !wanted(name) {
			continue
		}
		if set[name], err = readIn(folder, name, filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func readIn(folder fs.FS, name, shown string) (File, error) {
	file, err := folder.Open(name)
	if err != nil {
		return File{}, Placed(shown, err)
	}
	defer file.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return File{}, Placed(shown, err)
	}
	return NewFile(shown, data)
}

// NewFile makes a grammar file of data that messages call path.
func NewFile(path string, data []byte) (File, error) {
	if len(data) > MaxSize {
		return File{}, fmt.Errorf("%s: larger than the limit of %d MiB for a grammar", path, MaxSize>>20)
	}
	if at := bytes.IndexByte(data, 0); at >= 0 {
		line := 1 + bytes.Count(data[:at], []byte("\n"))
		return File{}, &Error{Path: path, Line: line, Message: "this file is binary; a grammar is UTF-8 text"}
	}
	return File{Path: path, Data: CleanText(data)}, nil
}

// CleanText undoes what editors and checkouts on Windows do to a file.
func CleanText(data []byte) []byte {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// Placed words a file system's error as "path: cause".
func Placed(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// BuiltIn returns the grammar files whose names start with a prefix, as
// this program was made from them, never those of a checkout nearby.
func BuiltIn(prefix string) (Set, error) {
	own, err := fs.Sub(gpuisa.Sources, Dir)
	if err != nil {
		return nil, err
	}
	return ReadSet(own, "(built in) "+Dir, func(name string) bool {
		return IsGrammarName(name) && strings.HasPrefix(name, prefix)
	})
}

// ReadFile is NewFile for the file at a path.
func ReadFile(path string) (File, error) {
	return readIn(os.DirFS(filepath.Dir(path)), filepath.Base(path), path)
}
