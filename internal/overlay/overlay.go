// Package overlay gives the commands a SPIR-V grammar that is extended at run
// time, by the same files that isagen --overlay turns into packages.
package overlay

import (
	"io/fs"
	"os"
	"path"

	"github.com/gpuisa/gpuisa"
	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/gen/spirvgen"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Grammar returns the built-in grammar with the overlays in some files. An empty path is passed over.
func Grammar(paths ...string) (*spirv.Grammar, error) {
	var overlays []*spirv.Overlay
	for _, path := range paths {
		if path == "" {
			continue
		}
		overlay, err := Load(path)
		if err != nil {
			return nil, err
		}
		overlays = append(overlays, overlay)
	}
	return spirv.Core().Extend(overlays...)
}

// Load returns the tables that a package generated from an overlay's file would declare.
func Load(path string) (*spirv.Overlay, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := gen.GrammarFile(path, data)
	if err != nil {
		return nil, err
	}
	model, err := builtInModel()
	if err != nil {
		return nil, err
	}
	grammar, err := model.LoadOverlay(file)
	if err != nil {
		return nil, err
	}
	return &spirv.Overlay{Name: path, Instructions: each(grammar.Instructions, instruction), Kinds: each(grammar.Kinds, kind)}, nil
}

// builtInModel loads the grammar that this program's tables were made from, never that of a checkout nearby.
func builtInModel() (*spirvgen.Model, error) {
	names, err := fs.Glob(gpuisa.Sources, "grammar/spir*")
	if err != nil {
		return nil, err
	}
	files := source.Set{}
	for _, name := range names {
		data, err := gpuisa.Sources.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files[path.Base(name)] = source.File{Path: "(built in) " + name, Data: data}
	}
	return spirvgen.Load(files)
}
