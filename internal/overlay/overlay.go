// Package overlay gives the commands a SPIR-V grammar that is extended at run
// time, by the same files that isagen --overlay turns into packages.
package overlay

import (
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
	return spirv.Internal.Core().Extend(overlays...)
}

// Load returns the tables that a package generated from an overlay's file would declare.
func Load(path string) (*spirv.Overlay, error) {
	file, err := source.ReadFile(path)
	if err != nil {
		return nil, err
	}
	files, err := source.BuiltIn("spir") // an overlay cannot refer to the extended sets
	if err != nil {
		return nil, err
	}
	model, err := spirvgen.Load(files)
	if err != nil {
		return nil, err
	}
	grammar, err := model.LoadOverlay(file)
	if err != nil {
		return nil, err
	}
	return &spirv.Overlay{Name: path, Instructions: each(grammar.Instructions, instruction), Kinds: each(grammar.Kinds, kind)}, nil
}
