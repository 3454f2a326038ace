package spvbuild

import (
	"math"
	"strconv"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// An integer is a value of any integer type.
type integer struct {
	magnitude uint64
	negative  bool
}

func (n integer) String() string {
	if n.negative {
		return "-" + strconv.FormatUint(n.magnitude, 10)
	}
	return strconv.FormatUint(n.magnitude, 10)
}

// limits returns the magnitudes of an integer type's lowest and highest values.
func (s shape) limits() (lowest, highest uint64) {
	highest = math.MaxUint64 >> (64 - min(s.width, 64))
	if s.class == classSigned {
		return highest/2 + 1, highest / 2
	}
	return 0, highest
}

// roomIn returns how far a value is from the highest of its type, or from the lowest.
func (n integer) roomIn(typ shape, down bool) uint64 {
	lowest, limit := typ.limits()
	if down {
		limit = lowest
	}
	if n.negative == down {
		return limit - n.magnitude
	}
	return limit + n.magnitude
}

// integerConstant returns the value of a scalar integer that specialisation cannot change.
func (b *Builder) integerConstant(id spirv.ID) (integer, bool) {
	d := b.declarationOf(id)
	if d.op != spirv.OpcodeConstant && d.op != spirv.OpcodeConstantNull {
		return integer{}, false
	}
	typ := b.declarationOf(b.TypeOf(id))
	if typ.op != spirv.OpcodeTypeInt || typ.width > 64 || d.op == spirv.OpcodeConstantNull {
		return integer{}, typ.op == spirv.OpcodeTypeInt && typ.width <= 64
	}
	in := b.words(d)
	bits, signed := uint64(in[3]), int64(int32(in[3]))
	if len(in) > 4 {
		bits |= uint64(in[4]) << 32
		signed = int64(bits)
	}
	if typ.class == classSigned && signed < 0 {
		return integer{-uint64(signed), true}, true
	}
	return integer{magnitude: bits}, true
}

// integerRange returns the least and the greatest magnitude in an integer constant or a vector of them, and whether any is negative.
func (b *Builder) integerRange(id spirv.ID) (least, greatest uint64, negative, isConstant bool) {
	d := b.declarationOf(id)
	if d.op != spirv.OpcodeConstantComposite {
		n, ok := b.integerConstant(id)
		return n.magnitude, n.magnitude, n.negative, ok || d.op == spirv.OpcodeConstantNull
	}
	least = math.MaxUint64
	for _, part := range b.words(d)[3:] {
		n, ok := b.integerConstant(spirv.ID(part))
		if !ok {
			return 0, 0, false, false
		}
		least, greatest, negative = min(least, n.magnitude), max(greatest, n.magnitude), negative || n.negative
	}
	return least, greatest, negative, true
}

// constantValue returns the value of an integer constant that a u32 holds.
func (b *Builder) constantValue(id spirv.ID) (uint32, bool) {
	if n, ok := b.integerConstant(id); ok && !n.negative && n.magnitude <= math.MaxUint32 {
		return uint32(n.magnitude), true
	}
	return 0, false
}

func (b *Builder) isScalarInteger(typ spirv.ID) bool {
	return b.declarationOf(typ).op == spirv.OpcodeTypeInt
}

func (b *Builder) isInteger32(typ spirv.ID) bool {
	d := b.declarationOf(typ)
	return d.op == spirv.OpcodeTypeInt && d.width == 32
}

// alikeButForSign reports whether two types are integers of one width, or vectors of as many of them.
func (b *Builder) alikeButForSign(x, y spirv.ID) bool {
	s, t := b.declarationOf(x), b.declarationOf(y)
	return s.isInteger() && t.isInteger() && s.op == t.op && s.width == t.width && s.count == t.count
}

// bitwise gives its result the type of x, or that of y if x alone is a constant.
func (f *Function) bitwise(o *operator, x, y spirv.ID) spirv.ID {
	typ := f.TypeOf(x)
	if typ == f.TypeOf(y) || !f.alikeButForSign(typ, f.TypeOf(y)) {
		return f.binary(o, x, y)
	}
	if f.isConstant(x) && !f.isConstant(y) {
		typ = f.TypeOf(y)
	}
	return f.apply(f.opcode(o, x), typ, x, y)
}

func (f *Function) shift(o *operator, x, count spirv.ID) spirv.ID {
	typ, countType := f.TypeOf(x), f.TypeOf(count)
	d := f.declarationOf(typ)
	if by := f.declarationOf(countType); !by.isInteger() || by.count != d.count {
		return f.failf("%s: the count is %s, and must have an integer for each component of %s", o.name, f.describe(count), f.describe(x))
	}
	op := f.opcode(o, x)
	_, greatest, negative, isConstant := f.integerRange(count)
	switch {
	case negative:
		return f.failf("%s: the count is negative", o.name)
	case isConstant && greatest < uint64(d.width):
		return f.apply(op, typ, x, f.asCount(count, typ))
	}
	// The instructions are undefined for a count of the width or more, and most GPUs then take its low bits.
	last := f.Constant(countType, float64(d.width-1))
	within := f.apply(spirv.OpcodeULessThanEqual, f.withComponent(countType, f.Bool()), count, last)
	if op == spirv.OpcodeShiftRightArithmetic {
		return f.apply(op, typ, x, f.asCount(f.Select(within, count, last), typ))
	}
	return f.Select(within, f.apply(op, typ, x, f.asCount(count, typ)), f.Constant(typ, 0))
}

// asCount gives a shift's count the width of what it shifts. SPIR-V allows any, but OpenCL's compilers fail on another.
func (f *Function) asCount(count, typ spirv.ID) spirv.ID {
	if !f.IsKernel() || f.declarationOf(f.TypeOf(count)).width == f.declarationOf(typ).width {
		return count
	}
	return f.Convert(typ, count)
}

func (f *Function) divide(o *operator, x, y spirv.ID) spirv.ID {
	if least, _, _, isConstant := f.integerRange(y); isConstant && least == 0 && f.declarationOf(f.TypeOf(y)).isInteger() {
		return f.failf("%s: the divisor is the integer 0", o.name)
	}
	return f.binary(o, x, y)
}

// asIndex widens an unsigned index whose top bit may be set, since access chains read every index as signed.
// length is that of what it indexes, or 0 if that is not known.
func (f *Function) asIndex(index spirv.ID, class spirv.StorageClass, length uint32) spirv.ID {
	d := f.declarationOf(f.TypeOf(index))
	// Only an address of 64 bits can lie 2³¹ elements on.
	width := uint8(32)
	if d.width >= 32 && (length == 0 || length > 1<<31) && f.hasAddresses(class) {
		width = 64
	}
	if d.class == classSigned || d.width >= width {
		return index
	}
	n, isConstant := f.integerConstant(index)
	switch {
	case !isConstant:
		return f.Convert(f.Uint(uint32(width)), index)
	case n.magnitude>>(d.width-1) == 0:
		return index
	}
	return f.Constant(f.Uint(uint32(width)), float64(n.magnitude))
}
