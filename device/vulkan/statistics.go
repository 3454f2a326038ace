package vulkan

import (
	"strings"

	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/ffi"
)

// readStatistics fills in the registers and spills, if the driver tells them by a name that we know. Vulkan fixes no names.
func (p *program) readStatistics() {
	if !p.features[statisticsFeature] {
		return
	}
	executables, _ := enumerate(vk.VkPipelineExecutablePropertiesKHR{SType: vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR},
		func(count *uint32, list []vk.VkPipelineExecutablePropertiesKHR) vk.Result {
			return p.api.VkGetPipelineExecutablePropertiesKHR(p.handle, &vk.VkPipelineInfoKHR{SType: vk.VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, Pipeline: p.pipeline}, count, list)
		})
	if len(executables) == 0 {
		return
	}
	statistics, _ := enumerate(vk.VkPipelineExecutableStatisticKHR{SType: vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR},
		func(count *uint32, list []vk.VkPipelineExecutableStatisticKHR) vk.Result {
			first := &vk.VkPipelineExecutableInfoKHR{SType: vk.VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, Pipeline: p.pipeline}
			return p.api.VkGetPipelineExecutableStatisticsKHR(p.handle, first, count, list)
		})
	lanes := int(max(executables[0].SubgroupSize, 1))
	for _, s := range statistics {
		// NVIDIA's driver leaves other bits in the upper half.
		switch value := int(uint32(s.Value)); strings.ToLower(ffi.GoString(s.Name[:])) {
		case "register count", "vgprs": // NVIDIA; RADV
			p.about.Registers = value
		case "local memory size", "stack size": // NVIDIA
			p.about.SpillBytes += value
		case "scratch size", "scratch memory size": // RADV and Intel, for a whole subgroup
			p.about.SpillBytes = (value + lanes - 1) / lanes
		}
	}
}
