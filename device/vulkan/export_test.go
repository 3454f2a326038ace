package vulkan

import "github.com/gpuisa/gpuisa/device/internal/vk"

// OpenAltered opens the first device through functions that a test has wrapped, to watch them or to play another driver.
func OpenAltered(options Options, alterLoader func(*vk.LoaderAPI), alter func(*vk.API)) (*Device, error) {
	l, err := loadLibrary("")
	if err != nil {
		return nil, err
	}
	alterLoader(l.LoaderAPI)
	return open(library{l.LoaderAPI, func(instance uintptr) (*vk.API, error) {
		api, err := l.bind(instance)
		if err == nil {
			alter(api)
		}
		return api, err
	}}, options)
}
