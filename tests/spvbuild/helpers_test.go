// Package spvbuild_test holds the SPIR-V builder to account with spirv-val and with drivers.
package spvbuild_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func validate(t *testing.T, module []byte, env spvbuild.Environment) (report string, err error) {
	t.Helper()
	return testtool.Run(t, "spirv-val", "--target-env", env.String(), testtool.WriteTemp(t, "module.spv", module))
}

// finish returns a builder's module, which spirv-val and Check must both accept.
func finish(t *testing.T, b *spvbuild.Builder, env spvbuild.Environment) []byte {
	t.Helper()
	module, err := b.Finish()
	testfiles.Must(t, err)
	testtool.MustValidate(t, module, env.String())
	if faults := spirv.Check(module, spirv.Core()); faults != nil {
		t.Fatal(faults)
	}
	return module
}

func decode(t *testing.T, module []byte) *spirv.Module {
	t.Helper()
	m, err := spirv.Decode(module)
	testfiles.Must(t, err)
	return m
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testfiles.Must(t, err)
	return data
}

type summary struct {
	version      spirv.Version
	capabilities []spirv.Capability
	extensions   []string
}

func summarize(t *testing.T, module []byte) summary {
	t.Helper()
	m := decode(t, module)
	s := summary{version: m.Version}
	for _, in := range spirv.All[*spirv.OpCapability](m) {
		s.capabilities = append(s.capabilities, in.Capability)
	}
	for _, in := range spirv.All[*spirv.OpExtension](m) {
		s.extensions = append(s.extensions, in.Name)
	}
	return s
}

// String lists the version, and then the capabilities and extensions in the order of their names.
func (s summary) String() string {
	var names []string
	for _, c := range s.capabilities {
		names = append(names, c.String())
	}
	slices.Sort(names)
	return fmt.Sprint(s.version, " ", strings.Join(append(names, slices.Sorted(slices.Values(s.extensions))...), " "))
}

func featuresOf(t *testing.T, module []byte) *spirv.Features {
	t.Helper()
	s := summarize(t, module)
	features := spirv.NewFeatures(spirv.Core(), s.version)
	for _, c := range s.capabilities {
		features.AddCapability(c)
	}
	return features
}
