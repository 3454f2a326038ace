package kernel

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
)

// maxLanes bounds a vector, far beyond what a thread's registers hold.
const maxLanes = 1 << 10

// A Value is one or more numbers of one type, in each thread. It never changes.
type Value struct {
	k *Kernel
	t dtype.Type // 0 for a constant that has none yet
	n int        // 0 for a value that is unset, or that an error stands for
	// regs has one for each lane, or for a narrow type the U32 words that hold the codes, with zeros above the last.
	regs []reg
	// constant is the number in every lane, if that is known.
	constant *number
}

type number struct {
	isFloat bool
	whole   int64
	real    float64
}

func (n number) String() string {
	if n.isFloat {
		return fmt.Sprint(n.real)
	}
	return fmt.Sprint(n.whole)
}

// storedBits returns the room that an element takes in memory and in a word. FP6 takes a byte.
func storedBits(t dtype.Type) int {
	if t.Bits() == 6 {
		return 8
	}
	return t.Bits()
}

func isNarrow(t dtype.Type) bool { return t.Bits() < 32 }

// regType returns the type of the registers that hold a t.
func regType(t dtype.Type) dtype.Type {
	switch {
	case isNarrow(t):
		return dtype.U32
	case t == dtype.TF32:
		return dtype.F32
	}
	return t
}

// computeType returns the type in which operators work on a t.
func computeType(t dtype.Type) dtype.Type {
	switch {
	case t.Bits() > 32:
		return t
	case t.IsFloat():
		return dtype.F32
	case t.IsSigned():
		return dtype.I32
	}
	return dtype.U32
}

func (k *Kernel) scalar(t dtype.Type, r reg) Value { return Value{k: k, t: t, n: 1, regs: []reg{r}} }

func (k *Kernel) word(bits int) reg { return k.target.constant(dtype.U32, uint64(uint32(bits))) }

// Int returns a constant that takes the type of the other operand, which must hold it. Alone it is a U32, or an I32 if it is negative.
func (k *Kernel) Int(n int) Value {
	return Value{k: k, n: 1, constant: &number{whole: int64(n), real: float64(n)}}
}

// Float returns a constant that takes the type of the other operand, rounded to that. Alone it is an F32.
func (k *Kernel) Float(x float64) Value {
	return Value{k: k, n: 1, constant: &number{isFloat: true, whole: int64(x), real: x}}
}

// IsSet reports whether v is a value: not the zero Value, nor what a call gave that failed.
func (v Value) IsSet() bool { return v.n > 0 }

// Kernel returns the kernel that the value belongs to, so that a function of values can make constants.
func (v Value) Kernel() *Kernel { return v.k }

// Type returns the type of the numbers. For a constant that has none yet, it is the one that it has alone.
func (v Value) Type() dtype.Type {
	switch {
	case v.t != 0 || v.constant == nil:
		return v.t
	case v.constant.isFloat:
		return dtype.F32
	case v.constant.whole < 0:
		return dtype.I32
	}
	return dtype.U32
}

// Len returns the number of lanes.
func (v Value) Len() int { return v.n }

func (v Value) describe() string {
	switch {
	case v.t == 0:
		return fmt.Sprint("the constant ", v.constant)
	case v.n > 1:
		return fmt.Sprintf("%d of %v", v.n, v.t)
	}
	return v.t.String()
}

// usable reports whether all the values are set and belong to k, and records an error if not.
func (k *Kernel) usable(what string, values ...Value) bool {
	for _, v := range values {
		switch {
		case !v.IsSet():
			k.failf("%s: a value is unset", what)
			return false
		case v.k != k:
			k.failf("%s: a value belongs to another kernel", what)
			return false
		}
	}
	return true
}

func (k *Kernel) validType(what string, t dtype.Type) bool {
	if !t.Valid() {
		k.failf("%s: %v is not a type; choose one of package dtype", what, t)
	}
	return t.Valid()
}

// typed gives a constant that has no type the type t. Other values stay as they are.
func (v Value) typed(t dtype.Type) Value {
	if v.t != 0 || !v.IsSet() {
		return v
	}
	code, ok := v.constant.code(t)
	if !ok {
		return v.k.failf("the constant %v is not a value of %v", v.constant, t)
	}
	typed := v.k.scalar(t, v.k.target.constant(regType(t), code)).Repeat(v.n)
	typed.constant = v.constant
	return typed
}

// settled gives a constant the type that it has alone.
func (v Value) settled() Value { return v.typed(v.Type()) }

// code returns the bits of the number in a type, and whether it is a value of that. A float may round, but not overflow.
func (n number) code(t dtype.Type) (uint64, bool) {
	spare := 64 - t.Bits()
	switch format := t.Format(); {
	case t == dtype.F64:
		return math.Float64bits(n.real), true
	case t.IsFloat():
		code := format.FromFloat64(n.real)
		got, most := float64(format.Float32(code)), float64(format.Max())
		if math.IsNaN(n.real) || math.IsInf(n.real, 0) {
			return uint64(code), got == n.real || math.IsNaN(got) && math.IsNaN(n.real)
		}
		unsigned := format == minifloat.UE8M0 || format == minifloat.UE4M3
		return uint64(code), math.Abs(got) <= most && (t.Bits() > 8 || math.Abs(n.real) <= most) && (n.real >= 0 || !unsigned)
	case n.isFloat && (n.real != math.Trunc(n.real) || math.Abs(n.real) >= 1<<63):
		return 0, false
	case t.IsSigned():
		return uint64(n.whole) << spare >> spare, n.whole<<spare>>spare == n.whole
	}
	return uint64(n.whole), n.whole >= 0 && uint64(n.whole)<<spare>>spare == uint64(n.whole)
}

// agree gives operands their one type, and returns the length that those have which are no scalars. That is 0 after an error.
func agree(what string, operands []Value) (k *Kernel, t dtype.Type, n int) {
	var alone dtype.Type
	for _, v := range operands {
		k, t, n = cmp.Or(k, v.k), cmp.Or(t, v.t), max(n, v.n)
		alone = max(alone, v.Type()) // U32 gives way to I32, and that to F32.
	}
	if !k.usable(what, operands...) {
		return k, 0, 0
	}
	t = cmp.Or(t, alone)
	for i, v := range operands {
		switch operands[i] = v.typed(t); {
		case !operands[i].IsSet():
			return k, 0, 0
		case operands[i].t != t:
			k.failf("%s: the operands are %v and %v; give them one type with To", what, t, v.t)
			return k, 0, 0
		case v.n != 1 && v.n != n:
			k.failf("%s: the operands have %d and %d lanes; they must have as many, or one", what, n, v.n)
			return k, 0, 0
		}
	}
	return k, t, n
}

// field returns some bits of a word, at the low end. The word has only zeros from the bit end on.
func (k *Kernel) field(word reg, from, length, end int) reg {
	if from > 0 {
		word = k.target.apply(opShr, dtype.U32, word, k.word(from))
	}
	if from+length < end {
		word = k.target.apply(opAnd, dtype.U32, word, k.word(1<<length-1))
	}
	return word
}

// cut returns all the bits of some words as pieces of a width, each at the low end of a U32.
func (k *Kernel) cut(words []reg, total, width int) (pieces []reg) {
	for from := 0; from < total; from += width {
		pieces = append(pieces, k.field(words[from/32], from%32, width, min(total-from/32*32, 32)))
	}
	return pieces
}

// join is the inverse of cut.
func (k *Kernel) join(pieces []reg, width int) (words []reg) {
	for i, piece := range pieces {
		if at := i * width % 32; at == 0 {
			words = append(words, piece)
		} else {
			last := &words[len(words)-1]
			*last = k.target.apply(opOr, dtype.U32, *last, k.target.apply(opShl, dtype.U32, piece, k.word(at)))
		}
	}
	return words
}

// lanes returns a register for each lane. Those of a narrow type hold codes.
func (v Value) lanes() []reg {
	if bits := storedBits(v.t); bits < 32 {
		return v.k.cut(v.regs, v.n*bits, bits)
	}
	return v.regs
}

// fromLanes is the inverse of Value.lanes.
func (k *Kernel) fromLanes(t dtype.Type, lanes []reg) Value {
	v := Value{k: k, t: t, n: len(lanes), regs: lanes}
	if isNarrow(t) {
		v.regs = k.join(lanes, storedBits(t))
	}
	return v
}

// Lane returns one of the numbers.
func (v Value) Lane(i int) Value { return v.Slice(i, i+1) }

// Slice returns the lanes from one up to another.
func (v Value) Slice(from, to int) Value {
	switch bits := storedBits(v.t); {
	case !v.k.usable("Slice", v):
		return Value{k: v.k}
	case from < 0 || to <= from || to > v.n:
		return v.k.failf("%s has no lanes %d up to %d", v.describe(), from, to)
	case v.t == 0:
	case bits >= 32:
		v.regs = v.regs[from:to]
	case from*bits%32 == 0 && (to*bits%32 == 0 || to == v.n):
		v.regs = v.regs[from*bits/32 : (to*bits+31)/32]
	default:
		codes := make([]reg, to-from)
		for i := range codes {
			at := (from + i) * bits
			codes[i] = v.k.field(v.regs[at/32], at%32, bits, 32)
		}
		v.regs = v.k.join(codes, bits)
	}
	v.n = to - from
	return v
}

// Repeat returns a vector that holds all of v so many times.
func (v Value) Repeat(times int) Value {
	switch {
	case times < 1 || times > maxLanes:
		return v.k.failf("Repeat: the count is %d; it must be 1 to %d", times, maxLanes)
	case times == 1:
		return v
	case v.t == 0:
		v.n *= times
		return v
	}
	repeated := v.k.Vector(slices.Repeat([]Value{v}, times)...)
	repeated.constant = v.constant
	return repeated
}

// Vector returns the lanes of all the parts, one after another.
func (k *Kernel) Vector(parts ...Value) Value {
	if len(parts) == 0 {
		return k.failf("Vector needs at least one value")
	}
	if !k.usable("Vector", parts...) {
		return Value{k: k}
	}
	heads, n, inWords := make([]Value, len(parts)), 0, true
	for i, part := range parts {
		heads[i], n = part, n+part.n
		heads[i].n = 1
	}
	_, t, ok := agree("Vector", heads)
	if n > maxLanes || ok == 0 {
		return k.failf("Vector: it would have %d lanes; the most is %d", n, maxLanes)
	}
	for _, part := range parts {
		inWords = inWords && part.n*storedBits(t)%32 == 0
	}
	var regs []reg
	for _, part := range parts {
		if part = part.typed(t); inWords {
			regs = append(regs, part.regs...)
		} else {
			regs = append(regs, part.lanes()...)
		}
	}
	if inWords {
		return Value{k: k, t: t, n: n, regs: regs}
	}
	return k.fromLanes(t, regs)
}

// PTX returns a register for each lane. That of a type under 32 bits is a U32 with the lane's code; for packed words, Bitcast to U32 first.
func (v Value) PTX() (registers []ptx.Operand) {
	if v = v.settled(); !v.k.usable("PTX", v) || v.k.PTX() == nil {
		v.k.failf("PTX: the kernel is SPIR-V")
		return make([]ptx.Operand, max(v.n, 1))
	}
	for _, lane := range v.lanes() {
		registers = append(registers, v.k.target.(*ptxTarget).register(regType(v.t), lane))
	}
	return registers
}

// FromPTX is the inverse of [Value.PTX]. A register may have any type of the right size, and must not change while the value is in use.
func (k *Kernel) FromPTX(t dtype.Type, registers ...ptx.Operand) Value {
	f, lanes := k.PTX(), make([]reg, len(registers))
	if f == nil || len(lanes) == 0 || !k.validType("FromPTX", t) {
		return k.failf("FromPTX needs a PTX kernel and at least one register")
	}
	want := nvidia.PTXType(regType(t))
	for i, r := range registers {
		if lanes[i].ptx = r; r.Kind() == ptx.IntOperand {
			lanes[i].ptx = f.Var(want, r)
		} else if !r.IsRegister() || r.Type() != want {
			lanes[i].ptx = f.Bitcast(want, r)
		}
	}
	return k.fromLanes(t.Element(), lanes)
}

// SPIRV returns a scalar for each lane. An integer's is unsigned, and that of a type under 32 bits is a u32 with the lane's code.
func (v Value) SPIRV() (ids []spirv.ID) {
	if v = v.settled(); !v.k.usable("SPIRV", v) || v.k.SPIRV() == nil {
		v.k.failf("SPIRV: the kernel is PTX")
		return make([]spirv.ID, max(v.n, 1))
	}
	for _, lane := range v.lanes() {
		ids = append(ids, lane.id)
	}
	return ids
}

// FromSPIRV is the inverse of [Value.SPIRV]. A scalar may have any type of the right size.
func (k *Kernel) FromSPIRV(t dtype.Type, ids ...spirv.ID) Value {
	target, ok := k.target.(*spirvTarget)
	if !ok || len(ids) == 0 || !k.validType("FromSPIRV", t) {
		return k.failf("FromSPIRV needs a SPIR-V kernel and at least one id")
	}
	lanes := make([]reg, len(ids))
	for i, id := range ids {
		lanes[i].id = target.f.Bitcast(target.typ(regType(t)), id)
	}
	return k.fromLanes(t.Element(), lanes)
}
