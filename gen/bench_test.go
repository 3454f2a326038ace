package gen_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func BenchmarkRegenerate(b *testing.B) {
	project := gen.FindProject(".")
	b.ReportAllocs()
	for b.Loop() {
		set, err := project.Grammars("")
		testfiles.Must(b, err)
		tree, err := project.Generate(set, project.ISADir())
		testfiles.Must(b, err)
		_, err = tree.Changes()
		testfiles.Must(b, err)
	}
}

func BenchmarkReview(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := gen.FindProject(".").Review(b.Context(), "../grammar", "../grammar")
		testfiles.Must(b, err)
	}
}
