package kernel

import (
	"math/bits"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A spirvMemory is one in which a pointer of any type can be made: all of OpenCL's, and Vulkan's buffers.
type spirvMemory struct {
	*spirvTarget
	scope spirv.Scope
	// pointer returns one to n numbers of a type.
	pointer func(at address, t dtype.Type, n int) spirv.ID
	// variables has those of a shader's binding.
	variables         []spirv.ID
	isRead, isWritten bool
}

// global gives a shader one variable for each type that a binding is accessed as, since its pointers cannot be cast.
func (s *spirvTarget) global(name string, unit int) memory {
	f := s.f
	if f.IsKernel() {
		base := f.Name(f.AddParam(f.Pointer(spirv.StorageClassCrossWorkgroup, f.Uint(8))), name)
		offset := f.AddParam(f.Uint(64))
		return s.castable(spirv.StorageClassCrossWorkgroup, spirv.ScopeDevice, unit, func() spirv.ID { return f.Element(base, offset) })
	}
	binding, skipped, views := f.NextBinding(), f.AddPushConstant(f.Uint(32)), map[spirv.ID]spirv.ID{}
	m := &spirvMemory{spirvTarget: s, scope: spirv.ScopeDevice}
	m.pointer = func(at address, t dtype.Type, n int) spirv.ID {
		typ := f.Vector(s.typ(t), uint32(n))
		if views[typ] == 0 {
			views[typ] = f.Decorate(f.Name(f.StorageBuffer(0, binding, typ), name), spirv.DecorationAliased.With())
			m.variables = append(m.variables, views[typ])
		}
		return f.Element(views[typ], s.rescale(f.Add(s.units(at, unit), skipped()), unit, t.Bytes(n)))
	}
	m.load(address{}, dtype.U32, 1) // A binding that nothing reads or writes would take no argument. Compilers drop this.
	m.isRead, s.bindings = false, append(s.bindings, m)
	return m
}

// units returns an address as one u32.
func (s *spirvTarget) units(at address, unit int) spirv.ID {
	sum := s.f.U32(uint32(at.bytes / unit))
	for _, part := range [...]Value{at.start, at.index} {
		if part.IsSet() {
			sum = s.f.Add(part.regs[0].id, sum)
		}
	}
	return sum
}

// rescale turns an index in units of from bytes into one in units of to bytes, which are no smaller.
func (s *spirvTarget) rescale(index spirv.ID, from, to int) spirv.ID {
	if from >= to {
		return index
	}
	return s.f.Shr(index, s.f.U32(uint32(bits.TrailingZeros(uint(to/from)))))
}

// castable returns a kernel's memory that starts at a pointer.
func (s *spirvTarget) castable(class spirv.StorageClass, scope spirv.Scope, unit int, base func() spirv.ID) memory {
	f := s.f
	return &spirvMemory{spirvTarget: s, scope: scope, pointer: func(at address, t dtype.Type, n int) spirv.ID {
		pointer := f.Bitcast(f.Pointer(class, f.Uint(uint32(8*unit))), base())
		if at.start.IsSet() || at.index.IsSet() || at.bytes != 0 {
			index := f.U64(uint64(at.bytes / unit))
			for _, part := range [...]Value{at.start, at.index} {
				if part.IsSet() {
					index = f.Add(s.convert(dtype.U64, part.t, part.regs[0]).id, index)
				}
			}
			pointer = f.Element(pointer, index)
		}
		return f.Bitcast(f.Pointer(class, f.Vector(s.typ(t), uint32(n))), pointer)
	}}
}

// aligned tells a kernel's compiler what it would not infer: Intel's then moves a whole vector at once.
func (m *spirvMemory) aligned(t dtype.Type, n int) (access spirv.MemoryAccessArgs) {
	if m.f.IsKernel() {
		access.Mask, access.Aligned = spirv.MemoryAccessAligned, uint32(t.Bytes(n))
	}
	return access
}

func (m *spirvMemory) load(at address, t dtype.Type, n int) []reg {
	m.isRead = true
	whole := spirv.OpLoad{Type: m.f.Vector(m.typ(t), uint32(n)), Pointer: m.pointer(at, t, n), MemoryAccess: m.aligned(t, n)}.Emit(m.f)
	if n == 1 {
		return []reg{{id: m.f.Convert(m.typ(regType(t)), whole)}}
	}
	values := make([]reg, n)
	for i := range values {
		values[i].id = m.f.Extract(whole, uint32(i))
	}
	return values
}

func (m *spirvMemory) store(at address, t dtype.Type, values []reg) {
	m.isWritten = true
	whole := m.f.Convert(m.typ(t), values[0].id)
	if len(values) > 1 {
		parts := make([]spirv.ID, len(values))
		for i, v := range values {
			parts[i] = v.id
		}
		whole = m.f.Construct(m.f.Vector(m.typ(t), uint32(len(parts))), parts...)
	}
	spirv.OpStore{Pointer: m.pointer(at, t, len(values)), Object: whole, MemoryAccess: m.aligned(t, len(values))}.Emit(m.f)
}

func (m *spirvMemory) atomic(o op, at address, t dtype.Type, x ...reg) reg {
	m.isRead, m.isWritten = true, true
	if t == dtype.F32 {
		return m.addFloat(m.pointer(at, dtype.U32, 1), m.scope, x[0].id)
	}
	return m.atomicAt(o, m.pointer(at, t, 1), m.scope, t, x...)
}

func (s *spirvTarget) atomicAt(o op, pointer spirv.ID, scope spirv.Scope, t dtype.Type, x ...reg) reg {
	f := s.f
	// All these instructions have the same operands.
	in := spirv.OpAtomicIAdd{Type: s.typ(t), Pointer: pointer, Memory: f.U32(uint32(scope)), Semantics: f.U32(0), Value: x[0].id}
	switch {
	case o == opCompareAndSwap:
		return reg{id: spirv.OpAtomicCompareExchange{
			Type: in.Type, Pointer: pointer, Memory: in.Memory, Equal: in.Semantics, Unequal: in.Semantics, Value: in.Value, Comparator: x[1].id,
		}.Emit(f)}
	case o == opSwap:
		return reg{id: spirv.OpAtomicExchange(in).Emit(f)}
	case o == opAnd:
		return reg{id: spirv.OpAtomicAnd(in).Emit(f)}
	case o == opOr:
		return reg{id: spirv.OpAtomicOr(in).Emit(f)}
	case o == opXor:
		return reg{id: spirv.OpAtomicXor(in).Emit(f)}
	case o == opMin && t.IsSigned():
		return reg{id: spirv.OpAtomicSMin(in).Emit(f)}
	case o == opMax && t.IsSigned():
		return reg{id: spirv.OpAtomicSMax(in).Emit(f)}
	case o == opMin:
		return reg{id: spirv.OpAtomicUMin(in).Emit(f)}
	case o == opMax:
		return reg{id: spirv.OpAtomicUMax(in).Emit(f)}
	}
	return reg{id: in.Emit(f)}
}

// addFloat tries until no other thread comes between, since many devices have no atomic sum of floats. Its first guess is 0.
func (s *spirvTarget) addFloat(word spirv.ID, scope spirv.Scope, x spirv.ID) reg {
	f := s.f
	seen := f.Variable(f.U32(0))
	f.While(func() spirv.ID {
		guess := f.Load(seen)
		sum := f.Bitcast(f.Uint(32), f.Add(f.Bitcast(f.Float(32), guess), x))
		found := s.atomicAt(opCompareAndSwap, word, scope, dtype.U32, reg{id: sum}, reg{id: guess}).id
		f.Store(seen, found)
		return f.NotEqual(found, guess)
	}, nil)
	return reg{id: f.Bitcast(f.Float(32), f.Load(seen))}
}

func (s *spirvTarget) shared(name string, unit, count int) memory {
	f := s.f
	if f.IsKernel() {
		array := f.Name(f.Workgroup(f.Array(f.Vector(f.Uint(32), widestAccess/4), uint32(intmath.CeilDiv(unit*count, widestAccess)))), name)
		f.Decorate(array, spirv.DecorationAlignmentWith(widestAccess))
		return s.castable(spirv.StorageClassWorkgroup, spirv.ScopeWorkgroup, unit, func() spirv.ID { return array })
	}
	size := max(unit, 4)
	return &vulkanShared{s, f.Name(f.Workgroup(f.Array(f.Uint(uint32(8*size)), uint32(intmath.CeilDiv(unit*count, size)))), name), unit}
}

// vulkanShared is an array of words, or of 64-bit integers, since a shader can see its shared memory as one type only.
type vulkanShared struct {
	*spirvTarget
	array spirv.ID
	unit  int
}

func (m *vulkanShared) pointer(at address, word int) spirv.ID {
	return m.f.Element(m.array, m.f.Add(m.rescale(m.units(at, m.unit), m.unit, 4), m.f.U32(uint32(word))))
}

// within returns the first bit of an address in its word, and the mask of a narrow type.
func (m *vulkanShared) within(at address, t dtype.Type) (shift, mask spirv.ID) {
	f := m.f
	return f.And(f.Mul(m.units(at, m.unit), f.U32(uint32(8*m.unit))), f.U32(31)), f.U32(1<<t.Bits() - 1)
}

func (m *vulkanShared) load(at address, t dtype.Type, n int) []reg {
	f, values := m.f, make([]reg, n)
	for i := range values {
		values[i].id = f.Bitcast(m.typ(regType(t)), f.Load(m.pointer(at, i)))
	}
	if isNarrow(t) {
		shift, mask := m.within(at, t)
		values[0].id = f.And(f.Shr(values[0].id, shift), mask)
	}
	return values
}

func (m *vulkanShared) store(at address, t dtype.Type, values []reg) {
	f := m.f
	if isNarrow(t) {
		// Other threads may be storing the rest of the word.
		shift, mask := m.within(at, t)
		word := m.pointer(at, 0)
		m.atomicAt(opAnd, word, spirv.ScopeWorkgroup, dtype.U32, reg{id: f.Not(f.Shl(mask, shift))})
		m.atomicAt(opOr, word, spirv.ScopeWorkgroup, dtype.U32, reg{id: f.Shl(values[0].id, shift)})
		return
	}
	for i, v := range values {
		f.Store(m.pointer(at, i), f.Bitcast(f.Uint(uint32(t.Bits())), v.id))
	}
}

func (m *vulkanShared) atomic(o op, at address, t dtype.Type, x ...reg) reg {
	if t == dtype.F32 {
		return m.addFloat(m.pointer(at, 0), spirv.ScopeWorkgroup, x[0].id)
	}
	return m.atomicAt(o, m.pointer(at, 0), spirv.ScopeWorkgroup, t, x...)
}
