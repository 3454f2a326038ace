package workload

import (
	"errors"
	"slices"
)

// A Build makes one kernel, from a new builder to its bytes. The peers have it under the same name.
type Build struct {
	Name string
	Code func() ([]byte, error)
}

// SPIRVBuilds returns the mixes, a small shader and a very large one.
func SPIRVBuilds() (all []Build) {
	for _, m := range Mixes {
		all = append(all, Build{"spirv-build/" + m.Name, func() ([]byte, error) { return m.SPIRV().Finish() }})
	}
	return append(all,
		Build{"spirv-build/small", func() ([]byte, error) { return SPIRVHelpers(20).Finish() }},
		Build{"spirv-build/large", func() ([]byte, error) { return SPIRVHelpers(LargeSteps).Finish() }})
}

// PTXBuilds returns the mixes, a small kernel and a very large one.
func PTXBuilds() (all []Build) {
	for _, m := range Mixes {
		all = append(all, Build{"ptx-build/" + m.Name, func() ([]byte, error) { return m.PTX().Module().Text() }})
	}
	return append(all,
		Build{"ptx-build/small", func() ([]byte, error) { return PTXVectorAdd().Module().Text() }},
		Build{"ptx-build/large", func() ([]byte, error) { return PTXBlock(LargeSteps).Module().Text() }})
}

// Named returns the work of one build, and fails if there is none of that name.
func Named(builds []Build, name string) (run func() error) {
	i := slices.IndexFunc(builds, func(b Build) bool { return b.Name == name })
	return func() error {
		if i < 0 {
			return errors.New("no workload is named " + name)
		}
		_, err := builds[i].Code()
		return err
	}
}
