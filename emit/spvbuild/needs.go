package spvbuild

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
)

// needs is what the instructions so far ask of the module.
type needs struct {
	list []need
	// noted and ruled keep the list free of repeats: from the grammar, and from rules.
	noted []*spirv.Needs
	ruled []ruledNeed

	undecided   scalars // the types that no instruction has computed with yet
	kernel      bool    // something was seen that only a kernel has
	deviceScope bool

	// oldest is the least version to give the module. Above preferred, an extension is taken where there is one.
	oldest, preferred spirv.Version

	capabilityKind *spirv.Kind
}

// A need holds only in a module of one dialect, or in either.
type need struct {
	spirv.Requirement
	in dialect
}

type ruledNeed struct {
	capability spirv.Capability
	version    spirv.Version
	extension  string
	in         dialect
}

// isKernel reports whether the module is OpenCL's kind, as far as is known yet.
func (b *Builder) isKernel() bool {
	return b.env.dialect() == kernel || b.env.dialect() == either && b.needs.kernel
}

// noteNeeds notes what the instruction that was last walked needs.
func (b *Builder) noteNeeds(in spirv.Raw) {
	w := b.walker
	if w.Info.Opcode == spirv.OpcodeCapability {
		if c := spirv.Capability(in[1]); !b.allows(b.env.dialect(), c) {
			b.failf("%v cannot have the capability %s", b.env, b.capabilityRow(c).Name)
		}
		b.needs.kernel = b.needs.kernel || spirv.Capability(in[1]) == spirv.CapabilityKernel
		return
	}
	for r := range w.Requirements(in) {
		b.note(r)
	}
	for _, operand := range w.Operands {
		if operand.Class == spirv.ClassID {
			if kind := enumKindOf(operand.Kind); kind != "" {
				b.noteEnumByID(kind, spirv.ID(in[operand.Offset]))
			}
		}
	}
	if rule := ruleFor(w.Info); rule != nil {
		rule(b, in)
	}
	if b.needs.undecided != 0 {
		b.noteNarrowValues(in)
	}
}

// enumKindOf returns the kind of enumerant that an operand gives by the id of a constant, if it does.
func enumKindOf(operand *spirv.Kind) string {
	switch operand.Name {
	case "IdScope":
		return "Scope"
	case "IdMemorySemantics":
		return "MemorySemantics"
	}
	return ""
}

func (b *Builder) noteEnumByID(kindName string, id spirv.ID) {
	value, ok := b.constantValue(id)
	if !ok {
		return
	}
	kind := b.walker.Grammar().Kind(kindName)
	if kind.Class == spirv.ClassMask {
		// Compilers set these bits whether or not there is such memory, and consumers ignore them.
		value &^= uint32(spirv.MemorySemanticsAtomicCounterMemory | spirv.MemorySemanticsUniformMemory)
	} else if spirv.Scope(value) == spirv.ScopeDevice && b.walker.Info.Opcode != spirv.OpcodeReadClockKHR {
		b.needs.deviceScope = true
	}
	for i := range kind.Enumerants {
		if row := &kind.Enumerants[i]; row.Value == value || kind.Class == spirv.ClassMask && row.Value&value != 0 {
			b.note(spirv.Requirement{Needs: &row.Needs, Kind: kind.Name, Name: row.Name})
		}
	}
}

// isNew adds an element to a short list, unless it is there already.
func isNew[T comparable](list *[]T, element T) bool {
	if slices.Contains(*list, element) {
		return false
	}
	*list = append(*list, element)
	return true
}

func (b *Builder) note(r spirv.Requirement) {
	// Dozens of things need the Shader capability and nothing else. The first stands for them all.
	n := r.Needs
	if len(n.Capabilities) == 1 && n.Capabilities[0] == spirv.CapabilityShader && n.Since|n.Until == 0 && len(n.Extensions)+len(n.Waivers) == 0 {
		n = nil
	}
	if isNew(&b.needs.noted, n) {
		b.add(need{r, either})
	}
}

// need says that the instruction that was last walked needs a capability for a reason that the grammar lacks.
func (b *Builder) need(c spirv.Capability) { b.needIn(either, c) }

func (b *Builder) needIn(in dialect, c spirv.Capability) {
	if isNew(&b.needs.ruled, ruledNeed{capability: c, in: in}) {
		b.addRuled(in, &spirv.Needs{Capabilities: []spirv.Capability{c}})
	}
}

func (b *Builder) needVersion(in dialect, version spirv.Version) {
	if isNew(&b.needs.ruled, ruledNeed{version: version, in: in}) {
		b.addRuled(in, &spirv.Needs{Since: version})
	}
}

func (b *Builder) needExtension(name string) {
	if isNew(&b.needs.ruled, ruledNeed{extension: name}) {
		b.addRuled(either, &spirv.Needs{Since: spirv.VersionNone, Extensions: []string{name}})
	}
}

func (b *Builder) addRuled(in dialect, n *spirv.Needs) {
	b.add(need{spirv.Requirement{Needs: n, Kind: "this use of", Name: b.walker.Info.Name}, in})
}

// add refuses at once what the environment cannot have, while the caller's line is at hand.
func (b *Builder) add(n need) {
	d, anyOf := b.env.dialect(), n.Capabilities()
	if d != either && n.in != either && n.in != d {
		return
	}
	b.needs.list = append(b.needs.list, n)
	b.needs.kernel = b.needs.kernel || n.in == either && slices.Equal(anyOf, []spirv.Capability{spirv.CapabilityKernel})

	allowed := func(c spirv.Capability) bool { return b.allows(d, c) }
	var lack spirv.Lack
	if len(anyOf) > 0 && !slices.ContainsFunc(anyOf, allowed) {
		lack = spirv.LacksCapability
	} else if coreOnly(n.Needs) && n.Needs.Since > b.env.newest() && !b.comesByExtension(n.Requirement, allowed) {
		lack = spirv.LacksVersion
	}
	if lack != 0 {
		b.failf("%s, which %v cannot have", spirv.NewFeatures(b.walker.Grammar(), b.env.newest()).Explain(n.Requirement, lack), b.env)
	}
}

// comesByExtension reports whether an extension can stand in for a requirement's version: one that a capability of the requirement names.
func (b *Builder) comesByExtension(r spirv.Requirement, has func(spirv.Capability) bool) bool {
	return slices.ContainsFunc(r.Capabilities(), func(c spirv.Capability) bool {
		row := b.capabilityRow(c)
		return has(c) && row.Needs.Since >= r.Needs.Since && len(row.Needs.Extensions) > 0
	})
}

// A rule notes what an instruction needs because of its operands' types, which the grammar does not say.
type rule func(b *Builder, in spirv.Raw)

func ruleFor(info *spirv.InstructionInfo) rule {
	switch info.Opcode {
	case spirv.OpcodeExtInstImport:
		return (*Builder).noteImport
	case spirv.OpcodeExtInst:
		return (*Builder).noteShortExponent
	case spirv.OpcodeVariable:
		return (*Builder).noteDescriptorArray
	case spirv.OpcodeSelect:
		return (*Builder).noteSelect
	case spirv.OpcodePhi, spirv.OpcodeFunction, spirv.OpcodeFunctionParameter, spirv.OpcodePtrAccessChain, spirv.OpcodeConstantNull:
		return func(b *Builder, in spirv.Raw) { b.noteVariablePointer(spirv.ID(in[1])) }
	case spirv.OpcodePtrEqual, spirv.OpcodePtrNotEqual, spirv.OpcodePtrDiff:
		return func(b *Builder, in spirv.Raw) { b.noteVariablePointer(b.TypeOf(spirv.ID(in[3]))) }
	case spirv.OpcodeImageRead, spirv.OpcodeImageSparseRead, spirv.OpcodeImageWrite:
		return (*Builder).noteImageAccess
	case spirv.OpcodeImageGather, spirv.OpcodeImageSparseGather:
		return (*Builder).noteGather
	case spirv.OpcodeImageGatherQCOM:
		return (*Builder).noteGatherMode
	case spirv.OpcodeCooperativeMatrixLoadKHR, spirv.OpcodeCooperativeMatrixStoreKHR:
		return (*Builder).noteMatrixLayout
	case spirv.OpcodeSDot, spirv.OpcodeUDot, spirv.OpcodeSUDot, spirv.OpcodeSDotAccSat, spirv.OpcodeUDotAccSat, spirv.OpcodeSUDotAccSat:
		return (*Builder).noteIntegerDot
	case spirv.OpcodeDot, spirv.OpcodeBitcast, spirv.OpcodeCopyMemory, spirv.OpcodeCopyMemorySized, spirv.OpcodeSpecConstantOp,
		spirv.OpcodeGroupNonUniformBroadcast, spirv.OpcodeGroupNonUniformQuadBroadcast:
		return (*Builder).noteLaterUse
	}
	switch info.Class {
	case "Atomic":
		return (*Builder).noteAtomic
	case "Derivative":
		return (*Builder).noteDerivative
	}
	return nil
}

// noteImport adds the extension of a set that is named after one.
func (b *Builder) noteImport(in spirv.Raw) {
	if _, name := b.walker.Import(spirv.ID(in[1])); strings.HasPrefix(name, "SPV_") {
		b.needExtension(name)
	}
}

// noteShortExponent notes what GLSL's Frexp and FrexpStruct need when their exponent is narrower than the core's 32 bits.
func (b *Builder) noteShortExponent(in spirv.Raw) {
	var holder spirv.ID
	switch w := b.walker; {
	case w.Nested == nil || w.Set.ImportName != glsl.ImportName:
	case w.Nested.Name == "FrexpStruct":
		holder = spirv.ID(in[1])
	case w.Nested.Name == "Frexp":
		holder = b.declarationOf(b.TypeOf(spirv.ID(in[len(in)-1]))).element
	}
	if b.declarationOf(holder).scalars&holdsInt16 != 0 {
		b.needExtension("SPV_AMD_gpu_shader_int16")
	}
}

func (b *Builder) noteDescriptorArray(in spirv.Raw) {
	pointee := b.declarationOf(spirv.ID(in[1])).element
	if b.declarationOf(pointee).op == spirv.OpcodeTypeRuntimeArray {
		b.needIn(shader, spirv.CapabilityRuntimeDescriptorArray)
	}
}

func (b *Builder) noteSelect(in spirv.Raw) {
	typ := spirv.ID(in[1])
	b.noteVariablePointer(typ)
	d, condition := b.declarationOf(typ), b.declarationOf(b.TypeOf(spirv.ID(in[3])))
	if isComposite := b.part(typ, 0) != 0; isComposite && (d.op != spirv.OpcodeTypeVector || condition.op != d.op) {
		b.needVersion(either, spirv.Version1_4)
	}
}

// noteVariablePointer notes the capability for choosing a value at run time, if its type is a pointer.
func (b *Builder) noteVariablePointer(typ spirv.ID) {
	d := b.declarationOf(typ)
	switch class, op := d.storageClass(), b.walker.Info.Opcode; {
	case d.op != spirv.OpcodeTypePointer:
	case class == spirv.StorageClassStorageBuffer && (op == spirv.OpcodeSelect || op == spirv.OpcodePhi):
		// The lesser capability would do only for pointers into one buffer.
		b.needIn(shader, spirv.CapabilityVariablePointers)
	case class == spirv.StorageClassStorageBuffer:
		b.needIn(shader, spirv.CapabilityVariablePointersStorageBuffer)
	case class == spirv.StorageClassWorkgroup && op != spirv.OpcodeFunctionParameter:
		b.needIn(shader, spirv.CapabilityVariablePointers)
	}
}

// noteLaterUse finds the uses of old instructions that a later version or an extension allowed.
func (b *Builder) noteLaterUse(in spirv.Raw) {
	switch in.Opcode() {
	case spirv.OpcodeDot:
		if b.declarationOf(spirv.ID(in[1])).scalars == holdsBFloat16 {
			b.need(spirv.CapabilityBFloat16DotProductKHR)
		}
	case spirv.OpcodeBitcast:
		to, from := b.declarationOf(spirv.ID(in[1])).op, b.declarationOf(b.TypeOf(spirv.ID(in[3]))).op
		if min(to, from) == spirv.OpcodeTypeVector && max(to, from) == spirv.OpcodeTypePointer {
			b.needVersion(kernel, spirv.Version1_5)
		}
	case spirv.OpcodeCopyMemory, spirv.OpcodeCopyMemorySized:
		masks := 0
		for _, operand := range b.walker.Operands {
			if operand.Class == spirv.ClassMask {
				masks++
			}
		}
		if masks > 1 {
			b.needVersion(either, spirv.Version1_4)
		}
	case spirv.OpcodeSpecConstantOp:
		if b.walker.Nested.Opcode == spirv.OpcodeUConvert {
			b.needVersion(shader, spirv.Version1_4)
		}
	default:
		if lane := b.declarationOf(spirv.ID(in[5])); lane.traits&(spirv.DeclaresConstant|spirv.DeclaresSpecConstant) == 0 {
			b.needVersion(either, spirv.Version1_5)
		}
	}
}

func (b *Builder) noteIntegerDot(in spirv.Raw) {
	switch d := b.declarationOf(b.TypeOf(spirv.ID(in[3]))); {
	case d.op == spirv.OpcodeTypeInt:
		b.need(spirv.CapabilityDotProductInput4x8BitPacked)
	case d.count == 4 && d.width == 8:
		b.need(spirv.CapabilityDotProductInput4x8Bit)
	default:
		b.need(spirv.CapabilityDotProductInputAll)
	}
}

func (b *Builder) noteAtomic(in spirv.Raw) {
	pointer := spirv.ID(in[b.walker.Info.Traits.ResultWord()+1])
	d := b.declarationOf(b.declarationOf(b.TypeOf(pointer)).element)
	byWidth := [...]spirv.Capability{spirv.CapabilityAtomicFloat16MinMaxEXT, spirv.CapabilityAtomicFloat32MinMaxEXT, spirv.CapabilityAtomicFloat64MinMaxEXT}
	switch op := in.Opcode(); {
	case d.isInteger() && d.width == 64:
		b.need(spirv.CapabilityInt64Atomics)
	case d.class != classFloat || d.width < 16 || d.width > 64:
	case d.op == spirv.OpcodeTypeVector:
		b.need(spirv.CapabilityAtomicFloat16VectorNV)
	case op == spirv.OpcodeAtomicFAddEXT:
		byWidth = [...]spirv.Capability{spirv.CapabilityAtomicFloat16AddEXT, spirv.CapabilityAtomicFloat32AddEXT, spirv.CapabilityAtomicFloat64AddEXT}
		fallthrough
	case op == spirv.OpcodeAtomicFMinEXT || op == spirv.OpcodeAtomicFMaxEXT:
		b.need(byWidth[d.width/32])
	}
}

func (b *Builder) noteMatrixLayout(in spirv.Raw) {
	// The layout follows the type, the result and the pointer of a load, or the pointer and the object of a store.
	b.noteEnumByID("CooperativeMatrixLayout", spirv.ID(in[3+b.walker.Info.Traits.ResultWord()/2]))
}

// imageOperands returns the mask of the instruction that was last walked.
func (b *Builder) imageOperands(in spirv.Raw) spirv.ImageOperands {
	for _, operand := range b.walker.Operands {
		if operand.Class == spirv.ClassMask {
			return spirv.ImageOperands(in[operand.Offset])
		}
	}
	return 0
}

func (b *Builder) noteGather(in spirv.Raw) {
	if b.imageOperands(in)&(spirv.ImageOperandsBias|spirv.ImageOperandsLod) != 0 {
		b.need(spirv.CapabilityImageGatherBiasLodAMD)
	}
}

func (b *Builder) noteGatherMode(in spirv.Raw) {
	if mode, ok := b.constantValue(spirv.ID(in[6])); ok && spirv.GatherModes(mode) == spirv.GatherModesGather4x1QCOM {
		b.need(spirv.CapabilityImageGatherLinearQCOM)
	} else if ok {
		b.need(spirv.CapabilityImageGatherExtendedModesQCOM)
	}
}

func (b *Builder) noteDerivative(in spirv.Raw) {
	if b.declarationOf(spirv.ID(in[1])).scalars == holdsFloat16 {
		b.needExtension("SPV_AMD_gpu_shader_half_float")
	}
}

func (b *Builder) noteImageAccess(in spirv.Raw) {
	if b.imageOperands(in)&spirv.ImageOperandsLod != 0 {
		b.needIn(shader, spirv.CapabilityImageReadWriteLodAMD)
	}
	var image spirv.OpTypeImage
	typ := b.TypeOf(spirv.ID(in[b.walker.Info.Traits.ResultWord()+1]))
	switch {
	case image.Decode(b.words(b.declarationOf(typ))) != nil || image.ImageFormat != spirv.ImageFormatUnknown:
	case in.Opcode() == spirv.OpcodeImageWrite:
		b.needIn(shader, spirv.CapabilityStorageImageWriteWithoutFormat)
	case image.Dim != spirv.DimSubpassData:
		b.needIn(shader, spirv.CapabilityStorageImageReadWithoutFormat)
	}
}

// noteType applies the rules for a type that has just been declared.
func (b *Builder) noteType(in spirv.Raw, d *declaration) {
	switch d.op {
	case spirv.OpcodeTypeInt, spirv.OpcodeTypeFloat:
		if d.class == classSigned && b.env.dialect() == kernel {
			b.failf("OpenCL has no signed types; use Uint, and instructions such as OpSDiv where the sign counts")
		}
		if d.isInteger() {
			b.noteIntegerWidth(in[2])
		}
		b.noteNarrowScalar(d.scalars)
	case spirv.OpcodeTypeVector:
		if d.count > 4 && d.count != 8 && d.count != 16 { // the grammar already has the capability for 8 and 16
			b.needIn(shader, spirv.CapabilityLongVectorEXT)
			b.needIn(kernel, spirv.CapabilityVectorAnyINTEL)
		}
	case spirv.OpcodeTypePointer:
		b.noteNarrowPointer(d.shape)
		b.noteVariablePointer(d.element)
	case spirv.OpcodeTypeCooperativeMatrixKHR:
		b.needIn(shader, spirv.CapabilityVulkanMemoryModel)
		b.needArithmetic(either, d.scalars)
		switch d.scalars {
		case holdsFloat8:
			b.need(spirv.CapabilityFloat8CooperativeMatrixEXT)
		case holdsBFloat16:
			b.need(spirv.CapabilityBFloat16CooperativeMatrixKHR)
		}
	case spirv.OpcodeTypeImage:
		var image spirv.OpTypeImage
		_ = image.Decode(in) // It has been walked.
		b.noteImageType(image)
	}
}

func (b *Builder) noteIntegerWidth(width uint32) {
	switch width {
	case 8, 16, 32, 64:
	case 4:
		b.addRuled(either, &spirv.Needs{Capabilities: []spirv.Capability{spirv.CapabilityInt4TypeINTEL, spirv.CapabilityArbitraryPrecisionIntegersALTERA}})
	default:
		b.need(spirv.CapabilityArbitraryPrecisionIntegersALTERA)
	}
}

func (b *Builder) noteImageType(image spirv.OpTypeImage) {
	const storage = 2
	isStorage, arrayed := image.Sampled == storage, image.Arrayed != 0
	texel := b.declarationOf(image.SampledType)
	for _, c := range []struct {
		needed     bool
		in         dialect
		capability spirv.Capability
	}{
		{true, kernel, spirv.CapabilityImageBasic},
		{image.AccessQualifier == spirv.Some(spirv.AccessQualifierReadWrite), kernel, spirv.CapabilityImageReadWrite},
		{isStorage && image.Dim == spirv.Dim1D, shader, spirv.CapabilityImage1D},
		{isStorage && image.Dim == spirv.DimRect, shader, spirv.CapabilityImageRect},
		{isStorage && image.Dim == spirv.DimBuffer, shader, spirv.CapabilityImageBuffer},
		{isStorage && image.Dim == spirv.DimCube && arrayed, shader, spirv.CapabilityImageCubeArray},
		{image.Dim == spirv.DimCube && arrayed, shader, spirv.CapabilitySampledCubeArray},
		{isStorage && image.MS != 0 && image.Dim != spirv.DimSubpassData, shader, spirv.CapabilityStorageImageMultisample},
		{isStorage && image.MS != 0 && arrayed, shader, spirv.CapabilityImageMSArray},
		{texel.isInteger() && texel.width == 64, shader, spirv.CapabilityInt64ImageEXT},
		{texel.scalars == holdsFloat16, shader, spirv.CapabilityFloat16ImageAMD},
	} {
		if c.needed {
			b.needIn(c.in, c.capability)
		}
	}
}
