package workload

// A Build makes one kernel, from a new builder to its bytes. The peers have it under the same name.
type Build struct {
	Name string
	Code func() ([]byte, error)
}

// Builds returns the mixes, a small kernel and a very large one, in SPIR-V and then in PTX.
func Builds() (all []Build) {
	for _, m := range Mixes {
		all = append(all, Build{"spirv-build/" + m.Name, func() ([]byte, error) { return m.SPIRV().Finish() }})
	}
	all = append(all,
		Build{"spirv-build/small", func() ([]byte, error) { return SPIRVHelpers(20).Finish() }},
		Build{"spirv-build/large", func() ([]byte, error) { return SPIRVHelpers(LargeSteps).Finish() }})
	for _, m := range Mixes {
		all = append(all, Build{"ptx-build/" + m.Name, func() ([]byte, error) { return m.PTX().Module().Text() }})
	}
	return append(all,
		Build{"ptx-build/small", func() ([]byte, error) { return PTXVectorAdd().Module().Text() }},
		Build{"ptx-build/large", func() ([]byte, error) { return PTXBlock(LargeSteps).Module().Text() }})
}
