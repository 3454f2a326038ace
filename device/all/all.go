// Package all makes every driver known to device.Open. Import it for that alone:
//
//	import _ "github.com/gpuisa/gpuisa/device/all"
package all

import (
	// Each registers itself.
	_ "github.com/gpuisa/gpuisa/device/cuda"
	_ "github.com/gpuisa/gpuisa/device/opencl"
	_ "github.com/gpuisa/gpuisa/device/sim"
	_ "github.com/gpuisa/gpuisa/device/vulkan"
)
