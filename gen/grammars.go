package gen

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gpuisa/gpuisa"
	"github.com/gpuisa/gpuisa/gen/source"
)

// MaxGrammarSize is the size in bytes of the largest grammar file that is read.
const MaxGrammarSize = 64 << 20

// How Khronos lays out a release.
const (
	khronosDir   = "include/spirv/unified1"
	coreGrammar  = "spirv.core.grammar.json"
	extendedSets = "extinst.*.grammar.json"
)

// Grammars returns the project's grammar files. If dir is not "", the files in
// it replace those of the same name, and its further extended sets are added.
func (p Project) Grammars(dir string) (source.Set, error) {
	own, err := fs.Sub(p.files, grammarDir)
	if err != nil {
		return nil, err
	}
	set, err := readGrammars(own, p.describe(grammarDir), isGrammarName)
	if err != nil || dir == "" {
		return set, err
	}
	if !isDir(dir) {
		return nil, fmt.Errorf("%s: not a folder; expected one that holds grammar files", dir)
	}
	given, err := readReplacements(set, os.DirFS(dir), dir)
	if err != nil {
		return nil, err
	}
	maps.Copy(set, given)
	return set, nil
}

// readReplacements reads the files of a folder that replace one in own, or are extended sets.
func readReplacements(own source.Set, folder fs.FS, dir string) (source.Set, error) {
	given, err := readGrammars(folder, dir, func(name string) bool {
		_, replaces := own[name]
		return replaces || isExtendedSet(name)
	})
	if err == nil && len(given) == 0 {
		err = fmt.Errorf("%s: no grammar files here; expected a folder such as SPIRV-Headers/%s, with %s, %s or ptx-isa.yaml",
			dir, khronosDir, coreGrammar, extendedSets)
	}
	return given, err
}

func isExtendedSet(name string) bool {
	matches, _ := path.Match(extendedSets, name) // the pattern is well formed
	return matches
}

// isGrammarName tells grammars from the licences, notes and editors' files beside them.
func isGrammarName(name string) bool {
	switch path.Ext(name) {
	case ".json", ".yaml", ".xml":
		return name[0] != '.'
	}
	return false
}

// readGrammars reads the wanted files at the top of a folder that messages call dir.
func readGrammars(folder fs.FS, dir string, wanted func(name string) bool) (source.Set, error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, placed(dir, err)
	}
	set := source.Set{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || !wanted(name) {
			continue
		}
		if set[name], err = readGrammar(folder, name, filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func readGrammar(folder fs.FS, name, shown string) (source.File, error) {
	file, err := folder.Open(name)
	if err != nil {
		return source.File{}, placed(shown, err)
	}
	defer file.Close() //nolint:errcheck // only read
	data, err := io.ReadAll(io.LimitReader(file, MaxGrammarSize+1))
	if err != nil {
		return source.File{}, placed(shown, err)
	}
	return GrammarFile(shown, data)
}

// GrammarFile makes a grammar file of data that messages call path.
func GrammarFile(path string, data []byte) (source.File, error) {
	if len(data) > MaxGrammarSize {
		return source.File{}, fmt.Errorf("%s: larger than the limit of %d MiB for a grammar", path, MaxGrammarSize>>20)
	}
	if at := bytes.IndexByte(data, 0); at >= 0 {
		line := 1 + bytes.Count(data[:at], []byte("\n"))
		return source.File{}, &source.Error{Path: path, Line: line, Message: "this file is binary; a grammar is UTF-8 text"}
	}
	return source.File{Path: path, Data: cleanText(data)}, nil
}

// cleanText undoes what editors and checkouts on Windows do to a file.
func cleanText(data []byte) []byte {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if bytes.IndexByte(data, '\r') < 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

// placed words a file system's error as "path: cause".
func placed(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// BuiltInGrammars returns the grammar files whose names start with a prefix, as
// this program was made from them, never those of a checkout nearby.
func BuiltInGrammars(prefix string) (source.Set, error) {
	own, err := fs.Sub(gpuisa.Sources, grammarDir)
	if err != nil {
		return nil, err
	}
	return readGrammars(own, "(built in) "+grammarDir, func(name string) bool {
		return isGrammarName(name) && strings.HasPrefix(name, prefix)
	})
}

// ReadGrammarFile is GrammarFile for the file at a path.
func ReadGrammarFile(path string) (source.File, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return source.File{}, placed(path, err)
	}
	return GrammarFile(path, data)
}
