package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// A Reduction is a way to combine the numbers of several invocations.
type Reduction uint8

// The reductions. The signed ones take any integers for signed, as OpenCL needs; the others go by the type.
const (
	ReduceAdd Reduction = iota
	ReduceMin
	ReduceMax
	ReduceSignedMin
	ReduceSignedMax
	reductions
)

// groupOpcodes has the instruction of shaders and that of kernels, for floats and then for integers.
var groupOpcodes = [reductions][2][2]spirv.Opcode{
	ReduceAdd:       {{spirv.OpcodeGroupNonUniformFAdd, spirv.OpcodeGroupFAdd}, {spirv.OpcodeGroupNonUniformIAdd, spirv.OpcodeGroupIAdd}},
	ReduceMin:       {{spirv.OpcodeGroupNonUniformFMin, spirv.OpcodeGroupFMin}, {spirv.OpcodeGroupNonUniformUMin, spirv.OpcodeGroupUMin}},
	ReduceMax:       {{spirv.OpcodeGroupNonUniformFMax, spirv.OpcodeGroupFMax}, {spirv.OpcodeGroupNonUniformUMax, spirv.OpcodeGroupUMax}},
	ReduceSignedMin: {1: {spirv.OpcodeGroupNonUniformSMin, spirv.OpcodeGroupSMin}},
	ReduceSignedMax: {1: {spirv.OpcodeGroupNonUniformSMax, spirv.OpcodeGroupSMax}},
}

// SubgroupReduce gives every invocation the sum, minimum or maximum of a number over its subgroup. All of them must take part.
func (f *Function) SubgroupReduce(how Reduction, x spirv.ID) spirv.ID {
	return f.overSubgroup("SubgroupReduce", how, spirv.GroupOperationReduce, x)
}

// SubgroupScan gives each invocation the sum of a number over its subgroup, up to and including itself.
func (f *Function) SubgroupScan(x spirv.ID) spirv.ID {
	return f.overSubgroup("SubgroupScan", ReduceAdd, spirv.GroupOperationInclusiveScan, x)
}

func (f *Function) overSubgroup(helper string, how Reduction, operation spirv.GroupOperation, x spirv.ID) spirv.ID {
	typ := f.TypeOf(x)
	d := f.declarationOf(typ)
	if how >= reductions || d.op != spirv.OpcodeTypeInt && (d.op != spirv.OpcodeTypeFloat || how > ReduceMax) {
		return f.failf("%s: it is given %s, and needs an integer or a float, and a reduction that suits it", helper, f.describe(x))
	}
	if d.class == classSigned && (how == ReduceMin || how == ReduceMax) {
		how += ReduceSignedMin - ReduceMin
	}
	index := func(second bool) int { return map[bool]int{true: 1}[second] }
	op := groupOpcodes[how][index(d.isInteger())][index(f.isKernel())]
	if !f.isKernel() {
		spirv.OpCapability{Capability: spirv.CapabilityGroupNonUniformArithmetic}.Emit(f)
	}
	return f.apply(op, typ, f.U32(uint32(spirv.ScopeSubgroup)), spirv.ID(operation), x)
}

// SubgroupShuffle returns the x of the invocation with a given place in the subgroup. A kernel needs cl_intel_subgroups for it.
func (f *Function) SubgroupShuffle(x, lane spirv.ID) spirv.ID {
	if f.u32Type("SubgroupShuffle", lane); f.isKernel() {
		return spirv.OpSubgroupShuffleINTEL{Type: f.TypeOf(x), Data: x, InvocationId: lane}.Emit(f)
	}
	return spirv.OpGroupNonUniformShuffle{Type: f.TypeOf(x), Execution: f.U32(uint32(spirv.ScopeSubgroup)), Value: x, InvocationId: lane}.Emit(f)
}

// WorkgroupScratch returns the memory that [Function.WorkgroupReduce] and its like need for numbers of a type.
// One serves any number of them. The entry point must have its workgroup size.
func (f *Function) WorkgroupScratch(typ spirv.ID) spirv.ID {
	size := f.WorkgroupSize()
	if size.X == 0 {
		return f.failf("WorkgroupScratch needs the entry point's LocalSize first")
	}
	return f.Workgroup(f.Array(typ, uint32(size.Count())))
}

// WorkgroupReduce is [Function.SubgroupReduce] over a whole workgroup, with subgroups of any size. The invocations meet at two barriers.
func (f *Function) WorkgroupReduce(how Reduction, x, scratch spirv.ID) spirv.ID {
	x = f.SubgroupReduce(how, x)
	f.If(f.Equal(f.Builtin(spirv.BuiltInSubgroupLocalInvocationId), f.U32(0)), func() {
		f.Store(f.Element(scratch, f.Builtin(spirv.BuiltInSubgroupId)), x)
	})
	f.Barrier()
	// The last subgroup may be short, so each invocation goes through all the parts by itself.
	total := f.Variable(f.Load(f.Element(scratch, f.U32(0))))
	f.For(f.U32(1), f.Builtin(spirv.BuiltInNumSubgroups), f.U32(1), func(i spirv.ID) {
		f.Store(total, f.combine(how, f.Load(total), f.Load(f.Element(scratch, i))))
	})
	f.Barrier()
	return f.Load(total)
}

// TeamReduce is [Function.WorkgroupReduce] within each run of so many invocations, by LocalInvocationIndex. The size must divide the workgroup's.
// It uses no subgroups, since nothing says that they follow that order.
func (f *Function) TeamReduce(how Reduction, x, scratch spirv.ID, size uint32) spirv.ID {
	if count := f.WorkgroupSize().Count(); size == 0 || count%int(size) != 0 {
		return f.failf("TeamReduce: a workgroup of %d cannot be cut into teams of %d", count, size)
	}
	own := f.Convert(f.Uint(32), f.Builtin(spirv.BuiltInLocalInvocationIndex))
	f.Store(f.Element(scratch, own), x)
	f.Barrier()
	first := f.Sub(own, f.Rem(own, f.U32(size)))
	x = f.Load(f.Element(scratch, first))
	for i := uint32(1); i < size; i++ {
		x = f.combine(how, x, f.Load(f.Element(scratch, f.Add(first, f.U32(i)))))
	}
	f.Barrier()
	return x
}

func (f *Function) combine(how Reduction, x, y spirv.ID) spirv.ID {
	switch how {
	case ReduceMin:
		return f.Min(x, y)
	case ReduceMax:
		return f.Max(x, y)
	case ReduceSignedMin:
		return f.Select(f.apply(spirv.OpcodeSLessThan, f.Bool(), x, y), x, y)
	case ReduceSignedMax:
		return f.Select(f.apply(spirv.OpcodeSLessThan, f.Bool(), x, y), y, x)
	}
	return f.Add(x, y)
}

// WorkgroupScan gives each invocation the sum of a number over the workgroup, up to and including itself by LocalInvocationIndex.
// It uses no subgroups, since nothing says that they follow that order.
func (f *Function) WorkgroupScan(x, scratch spirv.ID) spirv.ID {
	own := f.Convert(f.Uint(32), f.Builtin(spirv.BuiltInLocalInvocationIndex))
	for distance, count := 1, f.WorkgroupSize().Count(); distance < count; distance *= 2 {
		f.Store(f.Element(scratch, own), x)
		f.Barrier()
		has := f.GreaterEqual(own, f.U32(uint32(distance)))
		below := f.Load(f.Element(scratch, f.Select(has, f.Sub(own, f.U32(uint32(distance))), own)))
		x = f.Select(has, f.Add(below, x), x)
		f.Barrier()
	}
	return x
}
