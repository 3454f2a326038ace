package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// Global returns a pointer to a new variable outside functions.
func (b *Builder) Global(class spirv.StorageClass, typ spirv.ID) spirv.ID {
	if b.declarationOf(typ).scalars&holdsFloatUnder8 != 0 && class != spirv.StorageClassPrivate {
		return b.failf("the storage class %v cannot hold %s; keep FP6 and FP4 in integers, and read them with OpBitcastExtractEXT", class, b.typeName(typ))
	}
	return spirv.OpVariable{Type: b.Pointer(class, typ), StorageClass: class}.Emit(b)
}

// Workgroup returns a pointer to a new variable that the invocations of a workgroup share.
func (b *Builder) Workgroup(typ spirv.ID) spirv.ID { return b.Global(spirv.StorageClassWorkgroup, typ) }

// StorageBuffer declares a buffer of any number of elements, laid out by the std430 rules.
// [Function.Element] points into it.
func (b *Builder) StorageBuffer(set, binding uint32, element spirv.ID) spirv.ID {
	b.requireTypes("a buffer's elements", element)
	array := spirv.OpTypeRuntimeArray{ElementType: element}.Emit(b)
	return b.bind(b.block(spirv.StorageClassStorageBuffer, std430, []spirv.ID{array}), set, binding)
}

// UniformBuffer declares a read-only buffer with members of the given types, laid out by the
// std140 rules. [Function.Member] points into it.
func (b *Builder) UniformBuffer(set, binding uint32, members ...spirv.ID) spirv.ID {
	return b.bind(b.block(spirv.StorageClassUniform, std140, members), set, binding)
}

// PushConstants declares push constants of the given types, laid out by the std430 rules.
// [Function.Member] points to each.
func (b *Builder) PushConstants(members ...spirv.ID) spirv.ID {
	return b.block(spirv.StorageClassPushConstant, std430, members)
}

func (b *Builder) block(class spirv.StorageClass, rules layoutRules, members []spirv.ID) spirv.ID {
	if b.requireTypes("a block's members", members...); len(members) == 0 {
		return b.failf("a block must have at least one member")
	}
	return b.Global(class, b.Decorate(b.layOutStruct(members, rules, 0).typ, spirv.DecorationBlock.With()))
}

func (b *Builder) bind(variable spirv.ID, set, binding uint32) spirv.ID {
	return b.Decorate(variable, spirv.DecorationDescriptorSetWith(set), spirv.DecorationBindingWith(binding))
}

// Builtin returns the value of a builtin of compute shaders or kernels, such as GlobalInvocationId.
// Those of three dimensions are vectors: of u32 in a shader, and of u64 in a kernel.
// For any other builtin, decorate a [Builder.Global].
func (f *Function) Builtin(builtin spirv.BuiltIn) spirv.ID {
	variable, ok := f.builtin[builtin]
	if !ok {
		variable = f.Decorate(f.Global(spirv.StorageClassInput, f.builtinType(builtin)), spirv.DecorationBuiltInWith(builtin))
		if f.isKernel() {
			f.Decorate(variable, spirv.DecorationConstant.With())
		}
		set(&f.builtin, builtin, variable)
	}
	return f.Load(variable)
}

func (b *Builder) builtinType(builtin spirv.BuiltIn) spirv.ID {
	sizeBits := uint32(32)
	if b.isKernel() {
		sizeBits = 64
	}
	switch builtin {
	case spirv.BuiltInWorkgroupSize:
		if !b.isKernel() {
			return b.failf("Builtin: in a shader WorkgroupSize is a constant; use the numbers that Compute was given")
		}
		fallthrough
	case spirv.BuiltInGlobalInvocationId, spirv.BuiltInLocalInvocationId, spirv.BuiltInWorkgroupId, spirv.BuiltInNumWorkgroups,
		spirv.BuiltInGlobalSize, spirv.BuiltInGlobalOffset, spirv.BuiltInEnqueuedWorkgroupSize:
		return b.Vector(b.Uint(sizeBits), 3)
	case spirv.BuiltInLocalInvocationIndex, spirv.BuiltInGlobalLinearId:
		return b.Uint(sizeBits)
	case spirv.BuiltInSubgroupSize, spirv.BuiltInSubgroupMaxSize, spirv.BuiltInNumSubgroups, spirv.BuiltInNumEnqueuedSubgroups,
		spirv.BuiltInSubgroupId, spirv.BuiltInSubgroupLocalInvocationId, spirv.BuiltInWorkDim:
		return b.Uint(32)
	case spirv.BuiltInSubgroupEqMask, spirv.BuiltInSubgroupGeMask, spirv.BuiltInSubgroupGtMask,
		spirv.BuiltInSubgroupLeMask, spirv.BuiltInSubgroupLtMask:
		return b.Vector(b.Uint(32), 4)
	}
	return b.failf("Builtin: %v is not a builtin of compute shaders or kernels; decorate a Global with it", builtin)
}
