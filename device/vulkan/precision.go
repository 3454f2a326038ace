package vulkan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/vk"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// noteFloatControls names the float controls, which are properties, as if they were features.
func (o *offer) noteFloatControls() {
	f := &o.floats
	for capability, has := range map[spirv.Capability][3]uint32{
		spirv.CapabilityDenormPreserve:           {f.ShaderDenormPreserveFloat16, f.ShaderDenormPreserveFloat32, f.ShaderDenormPreserveFloat64},
		spirv.CapabilityDenormFlushToZero:        {f.ShaderDenormFlushToZeroFloat16, f.ShaderDenormFlushToZeroFloat32, f.ShaderDenormFlushToZeroFloat64},
		spirv.CapabilityRoundingModeRTE:          {f.ShaderRoundingModeRTEFloat16, f.ShaderRoundingModeRTEFloat32, f.ShaderRoundingModeRTEFloat64},
		spirv.CapabilityRoundingModeRTZ:          {f.ShaderRoundingModeRTZFloat16, f.ShaderRoundingModeRTZFloat32, f.ShaderRoundingModeRTZFloat64},
		spirv.CapabilitySignedZeroInfNanPreserve: {f.ShaderSignedZeroInfNanPreserveFloat16, f.ShaderSignedZeroInfNanPreserveFloat32, f.ShaderSignedZeroInfNanPreserveFloat64},
	} {
		o.capabilities[capability] = has != [3]uint32{}
		for i := range has {
			o.features[floatControl(capability, 16<<i)] = has[i] != 0
		}
	}
}

// floatControl returns Vulkan's name for a control, which its capability and its execution mode are both named after.
func floatControl(control fmt.Stringer, bits int) string {
	return fmt.Sprintf("shader%vFloat%d", control, bits)
}

// admitPrecision refuses what a capability allows only for some widths, kinds of memory or scopes.
func (o *offer) admitPrecision(m *shader.Module) (err error) {
	need := func(feature string, what any) {
		if err == nil && !o.features[feature] {
			err = fmt.Errorf("%w: the module's %v needs %s, which %v lacks", device.ErrUnsupported, what, feature, o.info)
		}
	}
	for _, a := range m.Atomics() {
		if feature := atomicFeature(a); feature != "" {
			need(feature, a)
		}
	}
	for _, mode := range []spirv.ExecutionMode{
		spirv.ExecutionModeDenormPreserve, spirv.ExecutionModeDenormFlushToZero, spirv.ExecutionModeRoundingModeRTE, spirv.ExecutionModeRoundingModeRTZ,
	} {
		for _, bits := range m.FloatControls(mode) {
			need(floatControl(mode, bits), mode)
		}
	}
	for _, bits := range m.PreservedWidths() {
		need(floatControl(spirv.ExecutionModeSignedZeroInfNanPreserve, bits), "keeping of signed zeros, infinities or NaNs")
	}
	for _, in := range spirv.All[*spirv.OpFmaKHR](m.Module) {
		need(fmt.Sprint("shaderFmaFloat", m.Bits(in.Type)), in.Opcode())
	}
	for _, in := range spirv.All[*spirv.OpReadClockKHR](m.Module) {
		need(fmt.Sprintf("shader%vClock", m.Scope(in.Scope)), in.Opcode())
	}
	for _, in := range spirv.All[*spirv.OpGroupNonUniformRotateKHR](m.Module) {
		if in.ClusterSize != 0 {
			need("shaderSubgroupRotateClustered", in.Opcode())
		}
	}
	return cmp.Or(err,
		o.admitMix(m, o.floats.DenormBehaviorIndependence, spirv.ExecutionModeDenormPreserve, spirv.ExecutionModeDenormFlushToZero),
		o.admitMix(m, o.floats.RoundingModeIndependence, spirv.ExecutionModeRoundingModeRTE, spirv.ExecutionModeRoundingModeRTZ))
}

// atomicFeature returns the feature that an atomic needs, or "" if every device has it.
func atomicFeature(a shader.Atomic) string {
	place := "Buffer"
	if a.Shared {
		place = "Shared"
	}
	switch {
	case a.Number == shader.Float:
		operation := map[shader.AtomicOperation]string{shader.Move: "Atomics", shader.Add: "AtomicAdd", shader.MinMax: "AtomicMinMax"}[a.Operation]
		return fmt.Sprintf("shader%sFloat%d%s", place, a.Bits, operation)
	case a.Bits == 64:
		return "shader" + place + "Int64Atomics"
	}
	return ""
}

// admitMix refuses two opposite modes for widths that the device can only set together.
func (o *offer) admitMix(m *shader.Module, independence uint32, one, other spirv.ExecutionMode) error {
	tied := func(mode spirv.ExecutionMode) []int {
		return slices.DeleteFunc(m.FloatControls(mode), func(bits int) bool {
			return independence == vk.VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL || independence == vk.VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY && bits == 32
		})
	}
	if a, b := tied(one), tied(other); len(a) > 0 && len(b) > 0 {
		return fmt.Errorf("%w: the module has %v for f%d and %v for f%d, which %v cannot set apart", device.ErrUnsupported, one, a[0], other, b[0], o.info)
	}
	return nil
}
