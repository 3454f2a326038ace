package kernel

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// spirvTarget spells the vocabulary on spvbuild. Since OpenCL has no signed types, all its integers are unsigned, and the instructions say where a sign counts.
type spirvTarget struct {
	f *spvbuild.Function
	// scratch has the memory of block reductions, for each type.
	scratch map[spirv.ID]spirv.ID
	// bindings has a shader's buffers.
	bindings           []*spirvMemory
	hasF64, hasBarrier bool
}

func (s *spirvTarget) fail(err error) { s.f.Stream().Fail(err) }

// build has a shader keep infinities, NaNs and the signs of zeros, as the other targets do.
func (s *spirvTarget) build() (device.Kernel, error) {
	if !s.f.IsKernel() {
		s.f.Mode(spirv.ExecutionModeSignedZeroInfNanPreserveWith(32))
		if s.hasF64 {
			s.f.Mode(spirv.ExecutionModeSignedZeroInfNanPreserveWith(64))
		}
		if s.hasBarrier {
			s.makeCoherent()
		}
	}
	return s.f.Build()
}

func (s *spirvTarget) setThreads(threads int) {
	s.f.Mode(spirv.ExecutionModeLocalSizeWith(uint32(threads), 1, 1))
}

func (s *spirvTarget) typ(t dtype.Type) spirv.ID {
	if t.IsFloat() {
		s.hasF64 = s.hasF64 || t == dtype.F64
		return s.f.Float(uint32(t.Bits()))
	}
	return s.f.Uint(uint32(t.Bits()))
}

func (s *spirvTarget) constant(t dtype.Type, bits uint64) reg {
	number := spirv.Uint32(uint32(bits))
	if t.Bits() == 64 {
		number = spirv.Uint64(bits)
	}
	return reg{id: spirv.OpConstant{Type: s.typ(t), Value: number}.Emit(s.f)}
}

var (
	spirvUnary = map[op]func(*spvbuild.Function, spirv.ID) spirv.ID{
		opNeg: (*spvbuild.Function).Neg, opAbs: (*spvbuild.Function).Abs, opNot: (*spvbuild.Function).Not,
		opOnesCount: (*spvbuild.Function).OnesCount, opLeadingZeros: (*spvbuild.Function).LeadingZeros,
		opFloor: (*spvbuild.Function).Floor, opCeil: (*spvbuild.Function).Ceil, opTrunc: (*spvbuild.Function).Trunc, opRound: (*spvbuild.Function).RoundToEven,
		opSqrt: (*spvbuild.Function).Sqrt, opRsqrt: (*spvbuild.Function).Rsqrt,
		opRcp:  func(f *spvbuild.Function, x spirv.ID) spirv.ID { return f.Div(f.F32(1), x) },
		opExp2: (*spvbuild.Function).Exp2, opLog2: (*spvbuild.Function).Log2, opSin: (*spvbuild.Function).Sin, opCos: (*spvbuild.Function).Cos,
	}
	spirvBinary = map[op]func(*spvbuild.Function, spirv.ID, spirv.ID) spirv.ID{
		opAdd: (*spvbuild.Function).Add, opSub: (*spvbuild.Function).Sub, opMul: (*spvbuild.Function).Mul, opMulHi: (*spvbuild.Function).MulHi,
		opDiv: (*spvbuild.Function).Div, opRem: (*spvbuild.Function).Rem, opMin: (*spvbuild.Function).Min, opMax: (*spvbuild.Function).Max,
		opAnd: (*spvbuild.Function).And, opOr: (*spvbuild.Function).Or, opXor: (*spvbuild.Function).Xor,
		opShl: (*spvbuild.Function).Shl, opShr: (*spvbuild.Function).Shr,
		opEqual: (*spvbuild.Function).Equal, opNotEqual: (*spvbuild.Function).NotEqual,
		opLess: (*spvbuild.Function).Less, opLessEqual: (*spvbuild.Function).LessEqual,
	}
)

func (s *spirvTarget) apply(o op, t dtype.Type, x ...reg) reg {
	f, first := s.f, x[0].id
	if t.IsSigned() {
		if id := s.applySigned(o, t, first, x[len(x)-1].id); id != 0 {
			return reg{id: id}
		}
	}
	switch {
	case len(x) == 1:
		return reg{id: spirvUnary[o](f, first)}
	case o == opSelect:
		return reg{id: f.Select(x[2].id, first, x[1].id)}
	case o == opSub && t.IsFloat() && !f.IsKernel():
		// Mesa would otherwise make 0 of x - x, for an infinity or a NaN too.
		return reg{id: f.Decorate(f.Sub(first, x[1].id), spirv.DecorationNoContraction.With())}
	case o == opMulAdd && t.IsFloat():
		return reg{id: f.Fma(first, x[1].id, x[2].id)}
	case o == opMulAdd:
		return reg{id: f.Add(f.Mul(first, x[1].id), x[2].id)}
	}
	return reg{id: spirvBinary[o](f, first, x[1].id)}
}

// applySigned returns 0 for an operation in which the sign does not count.
func (s *spirvTarget) applySigned(o op, t dtype.Type, x, y spirv.ID) spirv.ID {
	f, typ := s.f, s.typ(t)
	signed := func(o op, x, y spirv.ID) spirv.ID { return s.applySigned(o, t, x, y) }
	switch o {
	case opLess:
		return spirv.OpSLessThan{Type: f.Bool(), Operand1: x, Operand2: y}.Emit(f)
	case opLessEqual:
		return spirv.OpSLessThanEqual{Type: f.Bool(), Operand1: x, Operand2: y}.Emit(f)
	case opMin:
		return f.Select(signed(opLess, x, y), x, y)
	case opMax:
		return f.Select(signed(opLess, x, y), y, x)
	case opAbs:
		return signed(opMax, x, f.Sub(f.Constant(typ, 0), x))
	case opNeg:
		return f.Sub(f.Constant(typ, 0), x)
	case opDiv:
		return spirv.OpSDiv{Type: typ, Operand1: x, Operand2: y}.Emit(f)
	case opRem:
		// Vulkan leaves OpSRem undefined for negative operands.
		return f.Sub(x, f.Mul(signed(opDiv, x, y), y))
	case opShr:
		return spirv.OpShiftRightArithmetic{Type: typ, Base: x, Shift: f.Convert(typ, f.Min(y, f.U32(uint32(t.Bits()-1))))}.Emit(f)
	case opMulHi:
		// Taken as unsigned, a negative factor adds the other one to the high half.
		excess := func(x, y spirv.ID) spirv.ID { return f.And(signed(opShr, x, f.U32(31)), y) }
		return f.Sub(f.MulHi(x, y), f.Add(excess(x, y), excess(y, x)))
	}
	return 0
}

func (s *spirvTarget) convert(to, from dtype.Type, x reg) reg {
	switch typ := s.typ(to); {
	case from.IsSigned() && to.IsFloat():
		return reg{id: spirv.OpConvertSToF{Type: typ, SignedValue: x.id}.Emit(s.f)}
	case from.IsFloat() && to.IsSigned():
		return reg{id: spirv.OpConvertFToS{Type: typ, FloatValue: x.id}.Emit(s.f)}
	case from.IsSigned() && to.Bits() > from.Bits():
		return reg{id: spirv.OpSConvert{Type: typ, SignedValue: x.id}.Emit(s.f)}
	case from == dtype.F64 && to == dtype.F32 && !s.f.IsKernel():
		// Mesa would otherwise skip the rounding of a number that is widened again.
		return reg{id: s.f.Decorate(s.f.Convert(typ, x.id), spirv.DecorationNoContraction.With())}
	default:
		return reg{id: s.f.Convert(typ, x.id)}
	}
}

func (s *spirvTarget) saturates(_, _ dtype.Type) bool { return false }

func (s *spirvTarget) bitcast(to, _ dtype.Type, x reg) reg {
	return reg{id: s.f.Bitcast(s.typ(to), x.id)}
}

func (s *spirvTarget) decode(t dtype.Type, codes reg, n int) []reg {
	values := []reg{{id: s.f.Decode(t.Format(), codes.id)}}
	if n == 2 {
		values = append(values, reg{id: s.f.Decode(t.Format(), s.f.Shr(codes.id, s.f.U32(uint32(storedBits(t)))))})
	}
	return values
}

func (s *spirvTarget) encode(t dtype.Type, values []reg) reg {
	codes := s.f.Encode(t.Format(), values[0].id)
	if len(values) == 2 {
		codes = s.f.Or(codes, s.f.Shl(s.f.Encode(t.Format(), values[1].id), s.f.U32(uint32(storedBits(t)))))
	}
	return reg{id: codes}
}

func (s *spirvTarget) variable(_ dtype.Type, initial reg) (func() reg, func(reg)) {
	v := s.f.Variable(initial.id)
	return func() reg { return reg{id: s.f.Load(v)} }, func(x reg) { s.f.Store(v, x.id) }
}

func (s *spirvTarget) branch(condition reg, then, otherwise func()) {
	s.f.IfElse(condition.id, then, otherwise)
}

func (s *spirvTarget) count(t dtype.Type, from, to, step reg, body func(reg)) {
	// With their top bits flipped, signed numbers are in the order of unsigned ones.
	flip := func(x spirv.ID) spirv.ID {
		if t.IsSigned() {
			return s.f.Xor(x, s.constant(t, 1<<(t.Bits()-1)).id)
		}
		return x
	}
	s.f.For(flip(from.id), flip(to.id), step.id, func(i spirv.ID) { body(reg{id: flip(i)}) })
}

func (s *spirvTarget) repeat(condition func() reg, body func()) {
	s.f.While(func() spirv.ID { return condition().id }, body)
}

func (s *spirvTarget) jump(to jump) {
	switch to {
	case jumpBreak:
		s.f.Break()
	case jumpContinue:
		s.f.Continue()
	case jumpReturn:
		s.f.Return()
	}
}

var spirvPlaces = map[place]spirv.BuiltIn{
	placeLane: spirv.BuiltInSubgroupLocalInvocationId, placeSubgroup: spirv.BuiltInSubgroupId,
	placeSubgroupSize: spirv.BuiltInSubgroupSize, placeSubgroups: spirv.BuiltInNumSubgroups,
}

func (s *spirvTarget) place(which place) reg {
	f := s.f
	along := func(builtin spirv.BuiltIn, axis uint32) spirv.ID {
		return f.Convert(f.Uint(32), f.Extract(f.Builtin(builtin), axis))
	}
	switch {
	case which == placeThread:
		return reg{id: along(spirv.BuiltInLocalInvocationId, 0)}
	case which == placeBlock && f.IsKernel():
		return reg{id: along(spirv.BuiltInWorkgroupId, 0)}
	case which == placeBlock:
		return reg{id: f.Add(f.Mul(along(spirv.BuiltInWorkgroupId, 1), along(spirv.BuiltInNumWorkgroups, 0)), along(spirv.BuiltInWorkgroupId, 0))}
	case which == placeSubgroupSize && f.IsKernel():
		return reg{id: f.Builtin(spirv.BuiltInSubgroupMaxSize)}
	}
	return reg{id: f.Builtin(spirvPlaces[which])}
}

// barrier orders buffers too, as PTX's does and spvbuild's does not.
func (s *spirvTarget) barrier() {
	f, buffers := s.f, spirv.MemorySemanticsUniformMemory
	if s.hasBarrier = true; f.IsKernel() {
		buffers = spirv.MemorySemanticsCrossWorkgroupMemory
	}
	block, semantics := f.U32(uint32(spirv.ScopeWorkgroup)), spirv.MemorySemanticsAcquireRelease|spirv.MemorySemanticsWorkgroupMemory|buffers
	spirv.OpControlBarrier{Execution: block, Memory: block, Semantics: f.U32(uint32(semantics))}.Emit(f)
}

// makeCoherent marks the buffers through which a shader's threads may pass values, since a barrier orders no others.
// The rest stay unmarked, and so keep the use of the nearest cache.
func (s *spirvTarget) makeCoherent() {
	for _, m := range s.bindings {
		if m.isRead && m.isWritten {
			for _, variable := range m.variables {
				s.f.Decorate(variable, spirv.DecorationCoherent.With())
			}
		}
	}
}

func (s *spirvTarget) gather(o op, over group, t dtype.Type, x reg) reg {
	f, typ := s.f, s.typ(t)
	how := map[op]spvbuild.Reduction{opAdd: spvbuild.ReduceAdd, opMin: spvbuild.ReduceMin, opMax: spvbuild.ReduceMax}[o]
	if t.IsSigned() && (o == opMin || o == opMax) {
		how += spvbuild.ReduceSignedMin - spvbuild.ReduceMin
	}
	if over != overSubgroup && s.scratch[typ] == 0 {
		s.scratch[typ] = f.WorkgroupScratch(typ)
	}
	switch {
	case o == opScan && over == overBlock:
		return reg{id: f.WorkgroupScan(x.id, s.scratch[typ])}
	case o == opScan:
		return reg{id: f.SubgroupScan(x.id)}
	case over == overBlock:
		return reg{id: f.WorkgroupReduce(how, x.id, s.scratch[typ])}
	case over == overSubgroup:
		return reg{id: f.SubgroupReduce(how, x.id)}
	}
	return reg{id: f.TeamReduce(how, x.id, s.scratch[typ], uint32(over))}
}

func (s *spirvTarget) shuffle(_ dtype.Type, x, lane reg) reg {
	return reg{id: s.f.SubgroupShuffle(x.id, lane.id)}
}

func (s *spirvTarget) param(name string, t dtype.Type) func() reg {
	f := s.f
	if f.IsKernel() {
		id := f.Name(f.AddParam(s.typ(t)), name)
		return func() reg { return reg{id: id} }
	}
	if t.Bits() == 32 {
		read := f.AddPushConstant(s.typ(t))
		return func() reg { return reg{id: read()} }
	}
	low, high := f.AddPushConstant(f.Uint(32)), f.AddPushConstant(f.Uint(32))
	return func() reg { return reg{id: f.Bitcast(s.typ(t), f.Construct(f.Vector(f.Uint(32), 2), low(), high()))} }
}
