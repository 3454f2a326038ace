package spvbuild

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An Environment is what will consume a module. It limits the version and the capabilities.
type Environment uint8

// The environments.
const (
	Vulkan1_1 Environment = iota + 1 // up to SPIR-V 1.3
	Vulkan1_2                        // up to SPIR-V 1.5
	Vulkan1_3                        // up to SPIR-V 1.6
	Vulkan1_4                        // up to SPIR-V 1.6
	OpenCL                           // up to SPIR-V 1.2, with 64-bit addresses
	Universal                        // any shader or kernel, of any version
)

// A dialect is one of the two kinds of module, or either.
type dialect uint8

const (
	either dialect = iota
	shader
	kernel
)

var environments = [...]struct {
	name    string
	newest  spirv.Version
	dialect dialect
}{
	Vulkan1_1: {"vulkan1.1", spirv.Version1_3, shader},
	Vulkan1_2: {"vulkan1.2", spirv.Version1_5, shader},
	Vulkan1_3: {"vulkan1.3", spirv.Version1_6, shader},
	Vulkan1_4: {"vulkan1.4", spirv.Version1_6, shader},
	OpenCL:    {"opencl2.2", spirv.Version1_2, kernel},
	Universal: {"spv1.6", spirv.Version1_6, either},
}

func (e Environment) valid() bool { return e > 0 && int(e) < len(environments) }

// String returns the name that spirv-val's --target-env takes, such as vulkan1.3.
func (e Environment) String() string {
	if !e.valid() {
		return fmt.Sprintf("Environment(%d)", uint8(e))
	}
	return environments[e].name
}

func (e Environment) newest() spirv.Version { return environments[e].newest }
func (e Environment) dialect() dialect      { return environments[e].dialect }

// foreign lists the capabilities that the consumers of a dialect lack, and so all that imply them.
var foreign = [...][]spirv.Capability{
	either: nil,
	shader: {
		spirv.CapabilityKernel, spirv.CapabilityAddresses, spirv.CapabilityLinkage,
		spirv.CapabilityAtomicStorage, spirv.CapabilitySampledRect, spirv.CapabilityUniformDecoration,
	},
	kernel: {spirv.CapabilityMatrix},
}

// capabilityRow returns the grammar's row for a capability that a walker has accepted or that a row names.
func (b *Builder) capabilityRow(c spirv.Capability) *spirv.EnumerantInfo {
	if b.needs.capabilityKind == nil {
		b.needs.capabilityKind = b.walker.Grammar().Kind("Capability")
	}
	return b.needs.capabilityKind.Enumerant(uint32(c))
}

// allows reports whether a module of a dialect can have a capability in the builder's environment.
func (b *Builder) allows(d dialect, c spirv.Capability) bool {
	row := b.capabilityRow(c)
	if row == nil || slices.Contains(foreign[d], c) || coreOnly(&row.Needs) && row.Needs.Since > b.env.newest() {
		return false
	}
	return !slices.ContainsFunc(row.Needs.Capabilities, func(implied spirv.Capability) bool { return !b.allows(d, implied) })
}

// coreOnly reports whether only a version of SPIR-V, and no extension, meets these needs.
func coreOnly(n *spirv.Needs) bool { return n.Since != spirv.VersionNone && len(n.Extensions) == 0 }

// oldestFor gives the oldest version that some extensions work with; the grammar does not.
var oldestFor = [...]struct {
	extension string
	version   spirv.Version
}{
	{"SPV_KHR_vulkan_memory_model", spirv.Version1_3},
	{"SPV_KHR_cooperative_matrix", spirv.Version1_3},
	{"SPV_QCOM_cooperative_matrix_conversion", spirv.Version1_3},
	{"SPV_KHR_workgroup_memory_explicit_layout", spirv.Version1_4},
	{"SPV_KHR_opacity_micromap", spirv.Version1_4},
	{"SPV_EXT_mesh_shader", spirv.Version1_4},
	{"SPV_NV_shader_invocation_reorder", spirv.Version1_4},
	{"SPV_EXT_shader_invocation_reorder", spirv.Version1_4},
	{"SPV_NV_cluster_acceleration_structure", spirv.Version1_4},
	{"SPV_NV_linear_swept_spheres", spirv.Version1_4},
	{"SPV_QCOM_image_processing", spirv.Version1_4},
	{"SPV_QCOM_image_processing2", spirv.Version1_4},
}
