// Package gen turns grammar files into the Go packages under isa.
//
// Each instruction set has its own loader, model and templates in a subpackage.
// This package finds their input, formats their output, compares it with what
// is on disk, and writes it all or not at all. It imports nothing under isa,
// so it works with every generated file deleted.
package gen

import (
	"strings"

	"github.com/gpuisa/gpuisa/gen/ptxgen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/gen/spirvgen"
)

// Model is one instruction set, loaded from its grammar files.
type Model interface {
	// Generate writes the packages that will be imported from below importRoot.
	Generate(importRoot string) ([]source.Output, error)
	Items() []source.Item
	Revision() string
}

// Generator makes the package of one instruction set.
type Generator struct {
	Name    string // such as "SPIR-V"
	Package string // the folder and name of its package
	Load    func(source.Set) (Model, error)
}

// Revision names a model's grammar, starting with the instruction set, as in "PTX 9.2".
func (g Generator) Revision(model Model) string {
	return g.Name + " " + strings.TrimPrefix(model.Revision(), g.Name+" ")
}

// Generators lists the instruction sets. The first is the one that overlays add to.
func Generators() []Generator {
	return []Generator{
		{Name: "SPIR-V", Package: "spirv", Load: loader(spirvgen.Load)},
		{Name: "PTX", Package: "ptx", Load: loader(ptxgen.Load)},
	}
}

// loader adapts a subpackage's Load to the Model interface.
func loader[M Model](load func(source.Set) (M, error)) func(source.Set) (Model, error) {
	return func(set source.Set) (Model, error) { return load(set) }
}
