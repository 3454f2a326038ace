package spvbuild

import (
	"math"

	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// layoutRules stands for std430 or std140. Its value is the least alignment of arrays and structs, the only difference between them.
type layoutRules uint64

const (
	std430 layoutRules = 1
	std140 layoutRules = 16
)

// maxNesting is the specification's limit on structs within structs.
const maxNesting = 255

// Vulkan forbids offsets and strides on the types of variables outside buffers. So a buffer holds twins
// of the user's arrays and structs, and Load and Store convert between the two.
type layouts struct {
	twins map[twinKey]laidOut
	plain map[spirv.ID]spirv.ID // what each twin stands for
	// strides has the ArrayStride of each type that has one, and 0 for each struct that has offsets.
	strides         map[spirv.ID]uint32
	forwardPointers map[spirv.ID]bool
}

type twinKey struct {
	typ   spirv.ID
	rules layoutRules
}

type laidOut struct {
	typ                       spirv.ID
	size, align, matrixStride uint64
}

func (l *layouts) plainOf(typ spirv.ID) spirv.ID {
	if plain, ok := l.plain[typ]; ok {
		return plain
	}
	return typ
}

// noteLayout follows the declarations that set a type apart from its equals.
func (b *Builder) noteLayout(in spirv.Raw) {
	switch in.Opcode() {
	case spirv.OpcodeTypeForwardPointer:
		set(&b.layouts.forwardPointers, spirv.ID(in[1]), true)
	case spirv.OpcodeMemberDecorate:
		if spirv.Decoration(in[3]) == spirv.DecorationOffset {
			set(&b.layouts.strides, spirv.ID(in[1]), 0)
		}
	case spirv.OpcodeDecorate, spirv.OpcodeDecorateId:
		target := spirv.ID(in[1])
		if d := b.declarationOf(target); d.op == spirv.OpcodeTypeArray || d.op == spirv.OpcodeTypeRuntimeArray {
			d.retired = true
		}
		if spirv.Decoration(in[2]) != spirv.DecorationArrayStride {
			return
		}
		if old, ok := b.layouts.strides[target]; ok {
			b.failf("the type %s has the ArrayStride %d, and cannot have %d too; for a second type, give its declaration a Result from NewID",
				b.typeName(target), old, in[3])
		}
		set(&b.layouts.strides, target, in[3])
	}
}

// layOut returns a type's twin, or the type itself if it has no parts to place.
func (b *Builder) layOut(typ spirv.ID, rules layoutRules, depth int) laidOut {
	key := twinKey{typ, rules}
	if l, ok := b.layouts.twins[key]; ok {
		return l
	}
	d, l := *b.declarationOf(typ), laidOut{typ: typ, align: 1}
	_, hasLayout := b.layouts.strides[typ]
	switch {
	case b.Err() != nil:
	case d.op == spirv.OpcodeTypePointer && d.storageClass() == spirv.StorageClassPhysicalStorageBuffer, b.layouts.forwardPointers[typ]:
		l.size, l.align = 8, 8
	case hasLayout:
		b.failf("the type %s has offsets or a stride already; give this helper a plain type, or use Global", b.typeName(typ))
	case depth > maxNesting:
		b.failf("a buffer's types are nested more than %d deep", maxNesting)
	case d.width >= 8 && d.op != spirv.OpcodeTypeCooperativeMatrixKHR:
		bytes, count := uint64(d.width/8), uint64(max(d.count, 1))
		if l.size, l.align = bytes*count, bytes*count; count == 3 {
			l.align += bytes
		}
	case d.op == spirv.OpcodeTypeMatrix:
		l.align = max(b.layOut(d.element, rules, depth+1).align, uint64(rules))
		l.size, l.matrixStride = l.align*uint64(d.count), l.align
	case d.op == spirv.OpcodeTypeArray && d.count != 0, d.op == spirv.OpcodeTypeRuntimeArray && depth == 1 && rules == std430:
		l = b.layOutArray(&d, rules, depth)
	case d.op == spirv.OpcodeTypeStruct:
		members := make([]spirv.ID, d.count)
		for i := range members {
			members[i] = b.part(typ, uint32(i))
		}
		l = b.layOutStruct(members, rules, depth)
	default:
		b.failf("the type %s has no fixed layout, so a buffer cannot hold it; use numbers, vectors, matrices, arrays and structs", b.typeName(typ))
	}
	if l.size > math.MaxUint32 {
		b.failf("the type %s takes %d bytes, and offsets and strides have 32 bits", b.typeName(typ), l.size)
	}
	if set(&b.layouts.twins, key, l); l.typ != typ && d.op != spirv.OpcodeTypeRuntimeArray {
		set(&b.layouts.plain, l.typ, typ)
	}
	return l
}

func (b *Builder) layOutArray(d *declaration, rules layoutRules, depth int) laidOut {
	element := b.layOut(d.element, rules, depth+1)
	l := laidOut{typ: b.stream.NewID(), align: max(element.align, uint64(rules)), matrixStride: element.matrixStride}
	stride := intmath.RoundUp(element.size, l.align)
	if d.op == spirv.OpcodeTypeArray {
		spirv.OpTypeArray{Result: l.typ, ElementType: element.typ, Length: b.U32(d.count)}.Emit(b)
	} else {
		spirv.OpTypeRuntimeArray{Result: l.typ, ElementType: element.typ}.Emit(b)
	}
	b.Decorate(l.typ, spirv.DecorationArrayStrideWith(uint32(stride)))
	l.size = stride * uint64(d.count)
	return l
}

func (b *Builder) layOutStruct(members []spirv.ID, rules layoutRules, depth int) laidOut {
	l := laidOut{typ: b.stream.NewID(), align: uint64(rules)}
	twins := make([]spirv.ID, len(members))
	for i, typ := range members {
		decorate := func(decoration spirv.DecorationArgs) {
			spirv.OpMemberDecorate{StructureType: l.typ, Member: uint32(i), Decoration: decoration}.Emit(b)
		}
		member := b.layOut(typ, rules, depth+1)
		offset := intmath.RoundUp(l.size, member.align)
		decorate(spirv.DecorationOffsetWith(uint32(offset)))
		if member.matrixStride != 0 {
			decorate(spirv.DecorationColMajor.With())
			decorate(spirv.DecorationMatrixStrideWith(uint32(member.matrixStride)))
		}
		twins[i], l.size, l.align = member.typ, offset+member.size, max(l.align, member.align)
	}
	spirv.OpTypeStruct{Result: l.typ, MemberTypes: twins}.Emit(b)
	l.size = intmath.RoundUp(l.size, l.align)
	return l
}

// relayout returns a value as its type's twin, or the reverse. OpCopyLogical would need SPIR-V 1.4.
func (f *Function) relayout(to, value spirv.ID) spirv.ID {
	if f.TypeOf(value) == to || f.Err() != nil {
		return value
	}
	count := f.declarationOf(to).count
	if count > spirv.MaxInstructionWords {
		return f.failf("the type %s is too large to load or store whole; use Element", f.typeName(to))
	}
	parts := make([]spirv.ID, count)
	for i := range count {
		parts[i] = f.relayout(f.part(to, i), f.Extract(value, i))
	}
	return f.Construct(to, parts...)
}

// scalarAlignment returns the size of the largest scalar in a type, which an access through a physical pointer must state.
func (b *Builder) scalarAlignment(typ spirv.ID) uint32 {
	return 1 << b.declarationOf(typ).scalars.largestScalar()
}
