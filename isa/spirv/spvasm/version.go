package spvasm

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// versionComment starts the line of a listing that states the module's version.
const versionComment = "; Version: "

// environments are those of Khronos's tools, less spv1.0 and the like.
var environments = [...]struct {
	version spirv.Version
	names   string
}{
	{spirv.Version1_0, "vulkan1.0 opencl1.2 opencl1.2embedded opencl2.0 opencl2.0embedded opencl2.1 opencl2.1embedded " +
		"opengl4.0 opengl4.1 opengl4.2 opengl4.3 opengl4.5"},
	{spirv.Version1_2, "opencl2.2 opencl2.2embedded"},
	{spirv.Version1_3, "vulkan1.1"},
	{spirv.Version1_4, "vulkan1.1spv1.4"},
	{spirv.Version1_5, "vulkan1.2"},
	{spirv.Version1_6, "vulkan1.3 vulkan1.4"},
}

func versions(yield func(spirv.Version) bool) {
	const minor = spirv.Version1_1 - spirv.Version1_0
	for v := spirv.Version1_0; v <= spirv.LatestVersion && yield(v); {
		v += minor
	}
}

// Environments yields each name that --target-env takes, and its version of SPIR-V.
func Environments() iter.Seq2[string, spirv.Version] {
	return func(yield func(string, spirv.Version) bool) {
		for v := range versions {
			if !yield("spv"+v.String(), v) {
				return
			}
		}
		for _, group := range environments {
			for name := range strings.FieldsSeq(group.names) {
				if !yield(name, group.version) {
					return
				}
			}
		}
	}
}

// EnvironmentVersion returns the version of SPIR-V for an environment such as vulkan1.2, opencl2.2 or spv1.4.
func EnvironmentVersion(environment string) (spirv.Version, error) {
	var names []string
	for name, version := range Environments() {
		if name == environment {
			return version, nil
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return 0, fmt.Errorf("%s is not a target environment; use one of %s", quoted(environment), strings.Join(names, ", "))
}

// statedVersion returns the version in the comments that a text starts with, or else the latest.
func statedVersion(text string) spirv.Version {
	for line := range strings.Lines(text[:skipBlanks(text, 0)]) {
		stated, found := strings.CutPrefix(strings.TrimLeft(line, " \t\r"), versionComment)
		if !found {
			continue
		}
		for v := range versions {
			if rest, ok := strings.CutPrefix(stated, v.String()); ok && (rest == "" || !isDigit(rest[0])) {
				return v
			}
		}
	}
	return spirv.LatestVersion
}
