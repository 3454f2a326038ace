package opencl

import "github.com/gpuisa/gpuisa/device/internal/cl"

// OpenAltered opens a device through functions that a test has wrapped, to watch them or to play another driver.
func OpenAltered(options Options, alter func(*cl.API)) (*Device, error) {
	api, err := loadLibrary("")
	if err != nil {
		return nil, err
	}
	alter(api)
	return open(api, options)
}
