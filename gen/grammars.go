package gen

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"

	"github.com/gpuisa/gpuisa/gen/source"
)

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
	set, err := source.ReadSet(own, p.describe(grammarDir), source.IsGrammarName)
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
	given, err := source.ReadSet(folder, dir, func(name string) bool {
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
