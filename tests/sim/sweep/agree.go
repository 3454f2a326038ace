package sweep

import (
	"math"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Agree reports whether two devices' results for a row are the same, as far as the manual fixes them.
// It leaves open which NaN is given, division by zero, some operands out of range, and the last bits of an approximation.
func (c Case) Agree(inputs, want, got []uint64) bool {
	if c.undefined(inputs) {
		return true
	}
	for r, t := range c.Results {
		for i := range t.Lanes() {
			a, b := Element(t, want[r], i), Element(t, got[r], i)
			if a != b && (t != ptx.F64 && Format(t) == 0 || !c.near(t, Float(t, a), Float(t, b))) {
				return false
			}
		}
	}
	return true
}

func (c Case) undefined(in []uint64) bool {
	switch c.Opcode {
	case ptx.OpcodeDiv, ptx.OpcodeRem:
		return c.Inputs[1].Kind() != ptx.FloatKind && in[1] == 0
	case ptx.OpcodeFns:
		return in[1] > 31
	case ptx.OpcodeBfe, ptx.OpcodeBfi:
		return max(in[len(in)-2], in[len(in)-1]) > 255
	case ptx.OpcodeSin, ptx.OpcodeCos:
		return math.Abs(Float(ptx.F32, in[0])) > 100*math.Pi
	}
	return false
}

// near allows an approximation at least the error that the manual does.
func (c Case) near(t ptx.Type, want, got float64) bool {
	if math.IsNaN(want) || math.IsNaN(got) {
		return math.IsNaN(want) == math.IsNaN(got)
	}
	if !c.Has("approx") && !c.Has("full") {
		return false
	}
	tolerance, floor := 0x1p-21, 0x1p-126 // the error is relative above the floor, and absolute below it
	switch {
	case t == ptx.F64:
		tolerance, floor = 0x1p-18, 0
	case Format(t) == minifloat.BF16:
		tolerance = 0x1p-6
	case Format(t) == minifloat.F16:
		tolerance, floor = 0x1p-9, 0x1p-14
	}
	switch c.Opcode {
	case ptx.OpcodeSin, ptx.OpcodeCos:
		tolerance, floor = 0x1p-14, 1
	case ptx.OpcodeLg2:
		floor = 1
	case ptx.OpcodeTanh:
		tolerance, floor = max(tolerance, 0x1p-10), 1
	}
	return !math.IsInf(want, 0) && math.Abs(want-got) <= tolerance*max(math.Abs(want), floor)
}
