package ptxbuild

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// AddressOf returns the address of a variable in its own space: a U32 for shared memory, and otherwise a U64.
func (f *Function) AddressOf(variable ptx.Operand) ptx.Operand {
	t, m := ptx.U64, f.module.ptx
	if variable.Kind() != ptx.SymbolOperand || int(variable.Symbol()) >= m.SymbolCount() {
		return f.fail("AddressOf needs the name of a variable")
	}
	space := m.Symbol(variable.Symbol()).Space
	if space == ptx.Shared {
		t = ptx.U32
	}
	d := f.result(t)
	ptx.Mov{Type: t, D: d, A: variable}.Emit(f.s)
	return f.pointing(d, kindOf(space))
}

// Generic returns the generic address of an address in a space.
func (f *Function) Generic(space ptx.Space, address ptx.Operand) ptx.Operand {
	f.requireSpace("Generic: the operand", address, space)
	if address = f.register(address); address.Type().Bits() == 32 {
		address = f.cvt(0, ptx.U64, f.code(address))
	}
	d := f.result(ptx.U64)
	ptx.Cvta{Space: space, Type: ptx.U64, D: d, A: address}.Emit(f.s)
	return f.pointing(d, kindOf(space)|generic)
}

// Index returns the address of element i of an array at base, whose elements lie stride bytes apart.
// With a 64-bit base the product is taken in 64 bits, so that large arrays work with 32-bit indexes.
// The index is signed or unsigned as its type is.
func (f *Function) Index(base, i ptx.Operand, stride int) ptx.Operand {
	if base.Kind() == ptx.SymbolOperand {
		base = f.AddressOf(base)
	}
	base = f.register(base)
	return f.moved(f.index(base, i, stride), base)
}

func (f *Function) index(base, i ptx.Operand, stride int) ptx.Operand {
	t := ptx.U64
	if base.Type().Bits() == 32 {
		t = ptx.U32
	}
	d := f.result(t)
	if i.Kind() == ptx.IntOperand {
		if high, bytes := bits.Mul64(magnitude(i), magnitude(ptx.Imm(stride))); high != 0 || bytes > math.MaxInt64 {
			return f.fail(fmt.Sprintf("element %s of %d bytes lies outside all memory", spell(i), stride))
		}
		ptx.Add{Type: t, D: d, A: base, B: ptx.Imm(i.Value() * int64(stride))}.Emit(f.s)
		return d
	}
	switch i = f.register(i); {
	case !isInteger(i.Type()) || i.Type().Lanes() > 1:
		return f.fail("the index is a ." + i.Type().String() + "; want a signed or unsigned integer")
	case t == ptx.U64 && i.Type().Bits() == 32 && 0 <= stride && stride <= math.MaxInt32:
		ptx.Mad{Mode: ptx.ModeWide, Type: i.Type(), D: d, A: i, B: ptx.Imm(stride), C: base}.Emit(f.s)
		return d
	case i.Type().Bits() != t.Bits():
		i = f.Convert(t, i)
	}
	ptx.Mad{Mode: ptx.ModeLo, Type: t, D: d, A: i, B: ptx.Imm(stride), C: base}.Emit(f.s)
	return d
}

// Load reads a t from an address in a space, or from a generic address if the space is 0.
func (f *Function) Load(space ptx.Space, t ptx.Type, address ptx.Operand) ptx.Operand {
	d := f.result(t)
	ptx.Ld{Space: space, Type: memoryType(t), D: d, A: address}.Emit(f.s)
	return d
}

// LoadVector reads n consecutive values in one access. The address must be aligned to their total size.
// Values of 8 or 16 bits travel packed in words, so that eight BF16 are one load of 16 bytes.
func (f *Function) LoadVector(space ptx.Space, t ptx.Type, n int, address ptx.Operand) []ptx.Operand {
	return f.loadVector(ptx.Ld{Space: space, A: address}, t, n)
}

// perWord returns how many of n values share a word on their way to or from memory.
func perWord(t ptx.Type, n int) int {
	if bits := t.Register().Bits(); n > 4 && (bits == 8 || bits == 16) && n*bits%32 == 0 {
		return 32 / bits
	}
	return 1
}

func (f *Function) loadVector(x ptx.Ld, t ptx.Type, n int) []ptx.Operand {
	if packed := perWord(t, n); packed > 1 {
		d := f.results(t, n)
		for i, word := range f.loadVector(x, ptx.B32, n/packed) {
			ptx.Mov{Type: ptx.B32, DVec: d[i*packed:][:packed], A: word}.Emit(f.s)
		}
		return d
	}
	x.DVec, x.Vec, x.Type = f.results(t, n), f.vec(n), memoryType(t)
	x.Emit(f.s)
	return x.DVec
}

// Store writes one value, or several of one type in one access, to an address in a space.
func (f *Function) Store(space ptx.Space, address ptx.Operand, values ...ptx.Operand) {
	f.store(ptx.St{Space: space, A: address}, values)
}

func (f *Function) store(x ptx.St, values []ptx.Operand) {
	t := f.commonType(values...)
	switch packed := perWord(t, len(values)); {
	case packed > 1:
		words := f.results(ptx.B32, len(values)/packed)
		for i, word := range words {
			lanes := f.allAs(t, values[i*packed:][:packed])
			for j, lane := range lanes {
				if !lane.IsRegister() {
					lanes[j] = f.Var(t, lane)
				}
			}
			ptx.Mov{Type: ptx.B32, D: word, AVec: lanes}.Emit(f.s)
		}
		x.Vec, x.Type, x.BVec = f.vec(len(words)), ptx.B32, words
	case len(values) == 1:
		x.Type, x.B = memoryType(t), f.as(t, values[0])
	default:
		x.Vec, x.Type, x.BVec = f.vec(len(values)), memoryType(t), f.allAs(t, values)
	}
	x.Emit(f.s)
}

// CachePolicy returns a hint that says how soon what an access touches should leave the L2 cache, such as [ptx.L2EvictFirst]. It needs sm_80.
func (f *Function) CachePolicy(priority ptx.L2) ptx.Operand {
	d := f.result(ptx.B64)
	ptx.Createpolicy{Method: ptx.PolicyFractional, L2: priority, D: d}.Emit(f.s)
	return d
}

// LoadCached is [Function.LoadVector] from global memory, with a policy from [Function.CachePolicy].
func (f *Function) LoadCached(policy ptx.Operand, t ptx.Type, n int, address ptx.Operand) []ptx.Operand {
	return f.loadVector(ptx.Ld{Space: ptx.Global, A: address, CacheHint: true, Policy: policy}, t, n)
}

// StoreCached is [Function.Store] to global memory, with such a policy.
func (f *Function) StoreCached(policy, address ptx.Operand, values ...ptx.Operand) {
	f.store(ptx.St{Space: ptx.Global, A: address, CacheHint: true, Policy: policy}, values)
}

func (f *Function) allAs(t ptx.Type, values []ptx.Operand) []ptx.Operand {
	all := make([]ptx.Operand, len(values))
	for i, value := range values {
		all[i] = f.as(t, value)
	}
	return all
}

// vec returns the modifier for a vector of n, which is none for 1.
func (f *Function) vec(n int) ptx.Vec {
	switch n {
	case 1:
		return 0
	case 2:
		return ptx.Vec2
	case 4:
		return ptx.Vec4
	case 8:
		return ptx.Vec8
	}
	f.fail(fmt.Sprintf("one access moves 1, 2, 4 or 8 values, not %d; narrow ones may be 16", n))
	return 0
}

// atomicType returns how atom and red spell an operation on a t.
func (f *Function) atomicType(op ptx.Op, t ptx.Type) (spelled ptx.Type, noFTZ bool) {
	switch {
	case op == ptx.OpExch || op == ptx.OpCAS:
		return bitsType(t), false
	case op == ptx.OpAnd || op == ptx.OpOr || op == ptx.OpXor:
		return f.integerBits(t), false
	case op == ptx.OpAdd && t == ptx.S64:
		return ptx.U64, false
	}
	return t, t.Kind() == ptx.FloatKind && !isNativeFloat(t)
}

// Atomic combines value into memory as one step, and returns what was there before. It orders no other access.
func (f *Function) Atomic(op ptx.Op, space ptx.Space, address, value ptx.Operand) ptx.Operand {
	value = f.register(value)
	d := f.result(value.Type())
	t, noFTZ := f.atomicType(op, value.Type())
	ptx.Atom{Space: space, Op: op, Type: t, NoFTZ: noFTZ, D: d, A: address, B: value}.Emit(f.s)
	return d
}

// Reduce is [Function.Atomic] without the result, which the thread then need not wait for.
func (f *Function) Reduce(op ptx.Op, space ptx.Space, address, value ptx.Operand) {
	value = f.register(value)
	t, noFTZ := f.atomicType(op, value.Type())
	ptx.Red{Space: space, Op: op, Type: t, NoFTZ: noFTZ, A: address, B: value}.Emit(f.s)
}

// CompareAndSwap stores value if memory holds the bits of expected, as one step, and returns what was there before.
func (f *Function) CompareAndSwap(space ptx.Space, address, expected, value ptx.Operand) ptx.Operand {
	t := f.commonType(expected, value)
	d := f.result(t)
	ptx.Atom{Space: space, Op: ptx.OpCAS, Type: bitsType(t), D: d, A: address, B: f.bitsOf(t, expected), C: f.bitsOf(t, value)}.Emit(f.s)
	return d
}

// matrices returns the modifier for 1, 2 or 4 matrices.
func (f *Function) matrices(n int) ptx.Num {
	switch n {
	case 1:
		return ptx.NumX1
	case 2:
		return ptx.NumX2
	case 4:
		return ptx.NumX4
	}
	f.fail(fmt.Sprintf("a warp moves 1, 2 or 4 matrices at once, not %d", n))
	return 0
}

// LoadMatrices has the warp read n 8×8 matrices of 16-bit elements from shared memory, into one register each (ldmatrix).
// Lane 8i+r gives the address of row r of matrix i.
func (f *Function) LoadMatrices(n int, transpose bool, row ptx.Operand) []ptx.Operand {
	d := f.results(ptx.B32, n)
	ptx.Ldmatrix{Shape: ptx.ShapeM8n8, Num: f.matrices(n), Trans: transpose, Space: ptx.Shared, Type: ptx.B16, D: d, A: row}.Emit(f.s)
	return d
}

// StoreMatrices is the inverse of [Function.LoadMatrices] (stmatrix).
func (f *Function) StoreMatrices(transpose bool, row ptx.Operand, matrices ...ptx.Operand) {
	ptx.Stmatrix{Shape: ptx.ShapeM8n8, Num: f.matrices(len(matrices)), Trans: transpose, Space: ptx.Shared, Type: ptx.B16, A: row, B: matrices}.Emit(f.s)
}
