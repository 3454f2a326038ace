package spvbuild

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A preamble is what Finish adds to meet a module's needs.
type preamble struct {
	*Builder
	features *spirv.Features
	dialect  dialect

	capabilities []spirv.Capability
	extensions   []string
	memoryModel  spirv.Optional[spirv.OpMemoryModel] // absent if the user gave one

	met []spirv.Requirement // the requirements whose capability is declared, and those of the capabilities themselves
}

// resolve chooses the capabilities, then the memory model, then the version and the extensions.
func (b *Builder) resolve() (*preamble, error) {
	p := &preamble{Builder: b, features: spirv.NewFeatures(b.grammar(), b.needs.oldest), dialect: shader}
	p.met = make([]spirv.Requirement, 0, len(b.needs.list)+2) // with Shader, and Matrix that it implies
	if b.isKernel() {
		p.dialect = kernel
	}
	s := b.survey()
	for _, c := range s.capabilities {
		p.adopt(c)
	}
	for _, name := range s.extensions {
		p.features.AddExtension(name)
	}
	if len(s.memoryModels) > 1 {
		return nil, errors.New("the module is given two different OpMemoryModel, and may have only one")
	}
	if len(s.memoryModels) == 0 && p.dialect == kernel {
		p.declare(spirv.CapabilityAddresses, spirv.CapabilityKernel)
	} else if len(s.memoryModels) == 0 {
		p.declare(spirv.CapabilityShader)
	}
	if err := p.declareFor(s); err != nil {
		return nil, err
	}

	// Needs that only one capability meets go first, since that often meets those that have a choice too.
	needs := slices.DeleteFunc(slices.Clone(b.needs.list), func(n need) bool { return n.in != either && n.in != p.dialect })
	slices.SortStableFunc(needs, func(x, y need) int { return cmp.Compare(len(x.Capabilities()), len(y.Capabilities())) })
	for _, n := range needs {
		if p.features.Lacks(n.Requirement)&spirv.LacksCapability != 0 {
			p.declare(slices.MinFunc(n.Capabilities(), func(x, y spirv.Capability) int { return cmp.Compare(p.rank(x), p.rank(y)) }))
		}
	}
	if err := p.chooseMemoryModel(s); err != nil {
		return nil, err
	}
	for _, n := range needs {
		p.met = append(p.met, n.Requirement)
	}
	return p, p.chooseVersion(s.extensions)
}

// declare adds the capabilities that the module does not have yet.
func (p *preamble) declare(capabilities ...spirv.Capability) {
	for _, c := range capabilities {
		if !p.features.HasCapability(c) {
			p.capabilities = append(p.capabilities, c)
			p.adopt(c)
		}
	}
}

// adopt notes that the module has a capability, which has needs of its own, as do those that it implies.
func (p *preamble) adopt(c spirv.Capability) {
	row := p.capabilityRow(c)
	for _, implied := range row.Needs.Capabilities {
		if !p.features.HasCapability(implied) {
			p.adopt(implied)
		}
	}
	p.features.AddCapability(c)
	r := spirv.Requirement{Needs: &row.Needs, Kind: "Capability", Name: row.Name}
	if c == spirv.CapabilityGroups && p.dialect == shader {
		// Groups is in the core only for kernels, so a shader needs its extension.
		r.Needs = &spirv.Needs{Since: spirv.VersionNone, Extensions: row.Needs.Extensions}
	}
	p.met = append(p.met, r)
}

// rank is lower for a capability that more devices have.
func (p *preamble) rank(c spirv.Capability) int {
	const unlikely = 10
	if !p.allows(p.env.dialect(), c) {
		return 2 * unlikely
	}
	switch row := p.capabilityRow(c); {
	case !p.allows(p.dialect, c), strings.Contains(row.Name, "Provisional"):
		return unlikely
	case row.Needs.Since <= min(p.env.newest(), p.needs.preferred):
		return 0
	case len(row.Needs.Extensions) > 0:
		return extensionRank(bestExtension(row.Needs.Extensions))
	}
	return unlikely - 1
}

func extensionRank(name string) int {
	switch {
	case strings.HasPrefix(name, "SPV_KHR_"):
		return 1
	case strings.HasPrefix(name, "SPV_EXT_"):
		return 2
	}
	return 3
}

func bestExtension(names []string) string {
	return slices.MinFunc(names, func(x, y string) int { return cmp.Compare(extensionRank(x), extensionRank(y)) })
}

// A survey is what the declarations say when they are all there.
type survey struct {
	capabilities    []spirv.Capability
	extensions      []string
	memoryModels    []spirv.MemoryModel
	stages          []spirv.ExecutionModel
	hasGraph        bool
	picksLayer      bool
	coherent        bool
	readOnlyPrivate bool
	workgroupBlocks []scalars
}

func (b *Builder) survey() (s survey) {
	blocks := map[spirv.ID]bool{}
	var workgroupTypes []spirv.ID
	for d := range b.allDeclarations {
		if d.traits&(spirv.DeclaresType|spirv.DeclaresConstant) != 0 {
			continue
		}
		switch in := b.words(d); d.op {
		case spirv.OpcodeCapability:
			s.capabilities = append(s.capabilities, spirv.Capability(in[1]))
		case spirv.OpcodeExtension:
			name, _ := spirv.StringBytes(in[1:])
			s.extensions = append(s.extensions, string(name))
		case spirv.OpcodeMemoryModel:
			s.memoryModels = append(s.memoryModels, spirv.MemoryModel(in[2]))
		case spirv.OpcodeEntryPoint:
			s.stages = append(s.stages, spirv.ExecutionModel(in[1]))
		case spirv.OpcodeGraphEntryPointARM:
			s.hasGraph = true
		case spirv.OpcodeVariable:
			if spirv.StorageClass(in[3]) == spirv.StorageClassWorkgroup {
				workgroupTypes = append(workgroupTypes, b.declarationOf(spirv.ID(in[1])).element)
			}
		case spirv.OpcodeMemberDecorate:
			s.noteDecoration(in[3:])
		case spirv.OpcodeDecorate:
			s.noteDecoration(in[2:])
			switch target := spirv.ID(in[1]); spirv.Decoration(in[2]) {
			case spirv.DecorationBlock:
				blocks[target] = true
			case spirv.DecorationNonWritable:
				class := b.declarationOf(b.TypeOf(target)).storageClass()
				s.readOnlyPrivate = s.readOnlyPrivate || class == spirv.StorageClassPrivate || class == spirv.StorageClassFunction
			}
		}
	}
	for _, typ := range workgroupTypes {
		if blocks[typ] {
			s.workgroupBlocks = append(s.workgroupBlocks, b.declarationOf(typ).scalars)
		}
	}
	return s
}

func (s *survey) noteDecoration(words []uint32) {
	switch spirv.Decoration(words[0]) {
	case spirv.DecorationCoherent, spirv.DecorationVolatile:
		s.coherent = true
	case spirv.DecorationBuiltIn:
		builtin := spirv.BuiltIn(words[1])
		s.picksLayer = s.picksLayer || builtin == spirv.BuiltInLayer || builtin == spirv.BuiltInViewportIndex
	}
}

// declareFor adds what depends on several declarations at once.
func (p *preamble) declareFor(s survey) error {
	if len(s.stages) == 0 && !s.hasGraph {
		if !p.allows(p.env.dialect(), spirv.CapabilityLinkage) {
			return fmt.Errorf("the module has no entry point, and %v needs one; begin it with Compute or EntryPoint", p.env)
		}
		p.declare(spirv.CapabilityLinkage)
	}
	beforeGeometry := slices.Contains(s.stages, spirv.ExecutionModelVertex) || slices.Contains(s.stages, spirv.ExecutionModelTessellationEvaluation)
	if s.picksLayer && beforeGeometry && !p.features.HasCapability(spirv.CapabilityShaderLayer) && !p.features.HasCapability(spirv.CapabilityShaderViewportIndex) {
		p.declare(spirv.CapabilityShaderViewportIndexLayerEXT)
	}
	if s.readOnlyPrivate {
		p.met = append(p.met, spirv.Requirement{Needs: &spirv.Needs{Since: spirv.Version1_4}, Kind: "NonWritable on", Name: "a Private or Function variable"})
	}
	for _, n := range s.workgroupBlocks {
		p.declare(spirv.CapabilityWorkgroupMemoryExplicitLayoutKHR)
		if n&holds8Bits != 0 {
			p.declare(spirv.CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR)
		}
		if n&holds16Bits != 0 {
			p.declare(spirv.CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR)
		}
	}
	return nil
}

func (p *preamble) chooseMemoryModel(s survey) error {
	model := spirv.OpMemoryModel{AddressingModel: spirv.AddressingModelLogical, MemoryModel: spirv.MemoryModelGLSL450}
	if p.features.HasCapability(spirv.CapabilityPhysicalStorageBufferAddresses) {
		model.AddressingModel = spirv.AddressingModelPhysicalStorageBuffer64
	}
	if p.features.HasCapability(spirv.CapabilityVulkanMemoryModel) {
		model.MemoryModel = spirv.MemoryModelVulkan
		switch {
		case len(s.memoryModels) > 0 && s.memoryModels[0] != spirv.MemoryModelVulkan:
			return fmt.Errorf("the module uses what needs the Vulkan memory model, but its OpMemoryModel says %v", s.memoryModels[0])
		case s.coherent:
			return errors.New("the module needs the Vulkan memory model, which has no Coherent or Volatile decoration; say so in each access")
		case p.needs.deviceScope:
			p.declare(spirv.CapabilityVulkanMemoryModelDeviceScope)
		}
	}
	if p.dialect == kernel {
		model = spirv.OpMemoryModel{AddressingModel: spirv.AddressingModelPhysical64, MemoryModel: spirv.MemoryModelOpenCL}
	}
	p.memoryModel = spirv.Optional[spirv.OpMemoryModel]{Value: model, Present: len(s.memoryModels) == 0}
	return nil
}

// chooseVersion takes the lowest version whose core has all that the module uses. Extensions give
// what no version has that the module can have.
func (p *preamble) chooseVersion(declared []string) error {
	f, preferred := p.features, min(p.env.newest(), p.needs.preferred)
	// What the module has already, a later version or an extension can take away only if it ends in some version.
	p.met = slices.DeleteFunc(p.met, func(r spirv.Requirement) bool { return r.Needs.Until == 0 && f.Lacks(r) == 0 })
	for _, r := range p.met {
		if r.Needs.Until != 0 {
			preferred = min(preferred, r.Needs.Until)
		}
	}
	lacks := func(r spirv.Requirement) spirv.Lack {
		if coreOnly(r.Needs) && p.comesByExtension(r, f.HasCapability) {
			return f.Lacks(r) &^ spirv.LacksVersion
		}
		return f.Lacks(r)
	}
	raise := func(r spirv.Requirement) error {
		if r.Needs.Since > p.env.newest() {
			return fmt.Errorf("%s, which %v cannot have", f.Explain(r, spirv.LacksVersion), p.env)
		}
		f.Version = max(f.Version, r.Needs.Since)
		return nil
	}
	for _, r := range p.met {
		if lacks(r)&spirv.LacksVersion != 0 && (r.Needs.Since <= preferred || coreOnly(r.Needs)) {
			if err := raise(r); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(p.met, func(x, y spirv.Requirement) int { return cmp.Compare(len(x.Needs.Extensions), len(y.Needs.Extensions)) })
	for _, r := range p.met {
		if lacks(r)&spirv.LacksVersion != 0 {
			name := bestExtension(r.Needs.Extensions)
			p.extensions = append(p.extensions, name)
			f.AddExtension(name)
		}
	}
	for _, e := range oldestFor {
		if slices.Contains(declared, e.extension) || slices.Contains(p.extensions, e.extension) {
			if err := raise(spirv.Requirement{Needs: &spirv.Needs{Since: e.version}, Kind: "the extension", Name: e.extension}); err != nil {
				return err
			}
		}
	}
	for _, r := range p.met {
		if lack := lacks(r); lack != 0 {
			return errors.New(f.Explain(r, lack))
		}
	}
	return nil
}
