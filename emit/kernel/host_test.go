package kernel_test

import (
	"math"
	"math/big"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/minifloat"
)

// This file says in Go what the package's documentation says that each operator does.

// A cell is one number on the host. It is open where targets may differ: after a subnormal f32, the sign of a zero from Min, or the bits of a NaN.
type cell struct {
	code uint64
	open bool
}

func elementTypes() (types []dtype.Type) {
	for _, t := range dtype.All() {
		if t.Element() == t {
			types = append(types, t)
		}
	}
	return types
}

func truncated(t dtype.Type, n uint64) uint64 { return n << (64 - t.Bits()) >> (64 - t.Bits()) }

// extended returns an integer's value in 64 bits.
func extended(t dtype.Type, code uint64) uint64 {
	if spare := 64 - t.Bits(); t.IsSigned() {
		return uint64(int64(code<<spare) >> spare)
	}
	return code
}

func exactly(t dtype.Type, code uint64) *big.Int {
	if t.IsSigned() {
		return big.NewInt(int64(extended(t, code)))
	}
	return new(big.Int).SetUint64(code)
}

func wrapped(t dtype.Type, n *big.Int) uint64 {
	return truncated(t, new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
}

func floatOf(t dtype.Type, code uint64) float64 {
	if t == dtype.F64 {
		return math.Float64frombits(code)
	}
	return float64(t.Format().Float32(uint32(code)))
}

func rounded(t dtype.Type, x float64) uint64 {
	switch format := t.Format(); {
	case t == dtype.F64:
		return math.Float64bits(x)
	case math.IsNaN(x):
		return uint64(format.NaN())
	case t == dtype.UE8M0:
		return uint64(format.Round(math.Abs(x), minifloat.Up|minifloat.Saturate))
	case t.Bits() <= 8:
		return uint64(format.Round(x, minifloat.NearestEven|minifloat.Saturate))
	default:
		return uint64(format.FromFloat64(x))
	}
}

// mayFlush reports whether a Vulkan device may take a number for zero.
func mayFlush(x float64) bool { return x != 0 && math.Abs(x) < 0x1p-126 }

func converted(to, from dtype.Type, c cell) cell {
	switch {
	case to == from:
		return c
	case from.IsInteger() && to.IsInteger():
		return cell{truncated(to, extended(from, c.code)), c.open}
	case from.IsInteger():
		exact := new(big.Float).SetInt(exactly(from, c.code))
		x, accuracy := exact.Float64()
		if to != dtype.F64 && accuracy != big.Exact && math.Float64bits(x)%2 == 0 {
			x = math.Nextafter(x, math.Inf(-int(accuracy))) // An odd last bit keeps the second rounding right.
		}
		return cell{rounded(to, x), c.open}
	}
	x := floatOf(from, c.code)
	if to.IsFloat() {
		return cell{rounded(to, x), c.open || (to == dtype.F64 || from == dtype.F64) && mayFlush(x)}
	}
	least, most := big.NewInt(0), exactly(to, truncated(to, math.MaxUint64))
	if to.IsSigned() {
		least, most = exactly(to, 1<<(to.Bits()-1)), exactly(to, 1<<(to.Bits()-1)-1)
	}
	if math.IsNaN(x) {
		x = 0
	}
	whole, _ := big.NewFloat(min(max(x, -0x1p65), 0x1p65)).Int(nil)
	if whole.Cmp(least) < 0 {
		whole = least
	} else if whole.Cmp(most) > 0 {
		whole = most
	}
	return cell{wrapped(to, whole), c.open}
}

// same reports whether a device's code is right. Any NaN is as good as another.
func same(t dtype.Type, got uint64, want cell) bool {
	return want.open || got == want.code || t.IsFloat() && math.IsNaN(floatOf(t, got)) && math.IsNaN(floatOf(t, want.code))
}

// codeType returns an integer type with the bits that t takes in memory.
func codeType(t dtype.Type) dtype.Type {
	return map[int]dtype.Type{4: dtype.I4, 6: dtype.U8, 8: dtype.U8, 16: dtype.U16, 32: dtype.U32, 64: dtype.U64}[t.Bits()]
}

// packed lays codes out as a buffer of a type.
func packed(t dtype.Type, cells []cell) []byte {
	bits := codeType(t).Bits()
	data := make([]byte, (len(cells)*bits+7)/8)
	for i, c := range cells {
		for b := 0; b < bits; b += 4 {
			data[(i*bits+b)/8] |= byte(c.code>>b&15) << ((i*bits + b) % 8)
		}
	}
	return data
}

func unpacked(t dtype.Type, data []byte, i int) (code uint64) {
	for b, bits := 0, codeType(t).Bits(); b < bits; b += 4 {
		code |= uint64(data[(i*bits+b)/8]>>((i*bits+b)%8)&15) << b
	}
	return code
}
