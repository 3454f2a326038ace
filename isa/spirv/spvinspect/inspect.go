// Package spvinspect answers questions about a decoded SPIR-V module that take more than one instruction to answer.
package spvinspect

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Index finds instructions by their result. It does not follow later edits to the module's list of instructions.
type Index struct {
	definitions map[spirv.ID]spirv.Instruction
}

// NewIndex indexes a module. Results of instructions that the grammar lacks are not in it.
func NewIndex(module *spirv.Module, grammar *spirv.Grammar) (*Index, error) {
	x := &Index{make(map[spirv.ID]spirv.Instruction, len(module.Instructions))}
	var words []uint32
	for _, in := range module.Instructions {
		var err error
		if words, err = in.Append(words[:0]); err != nil {
			return nil, err
		}
		if info := grammar.Instruction(in.Opcode()); info != nil {
			if word := info.Traits.ResultWord(); word > 0 && word < len(words) {
				x.definitions[spirv.ID(words[word])] = in
			}
		}
	}
	return x, nil
}

// Definition returns the instruction whose result is id, or nil.
func (x *Index) Definition(id spirv.ID) spirv.Instruction { return x.definitions[id] }

func (x *Index) mismatch(id spirv.ID, want string) error {
	if in := x.definitions[id]; in != nil {
		return fmt.Errorf("%%%d is an %v, not %s", id, in.Opcode(), want)
	}
	return fmt.Errorf("%%%d is not defined, but should be %s", id, want)
}

// Scalar returns the integer or float type that an id stands for.
func (x *Index) Scalar(id spirv.ID) (Scalar, error) {
	switch in := x.definitions[id].(type) {
	case *spirv.OpTypeInt:
		return Scalar{spirv.NumberType{Width: in.Width, Signed: in.Signedness != 0}}, nil
	case *spirv.OpTypeFloat:
		encoding := spirv.Optional[uint32]{Value: uint32(in.FloatingPointEncoding.Value), Present: in.FloatingPointEncoding.Present}
		return Scalar{spirv.NumberType{Width: in.Width, Float: true, Encoding: encoding}}, nil
	}
	return Scalar{}, x.mismatch(id, "an integer or float type")
}

// Number returns the value of a scalar constant, or the default of a
// specialisation constant. An integer of more than 53 bits is rounded.
func (x *Index) Number(id spirv.ID) (float64, error) {
	var typ spirv.ID
	var bits uint64
	switch in := x.definitions[id].(type) {
	case *spirv.OpConstant:
		typ, bits = in.Type, in.Value.Bits
	case *spirv.OpSpecConstant:
		typ, bits = in.Type, in.Value.Bits
	case *spirv.OpConstantNull:
		typ = in.Type
	default:
		return 0, x.mismatch(id, "a scalar constant")
	}
	scalar, err := x.Scalar(typ)
	switch format, known := scalar.Format(); {
	case err != nil:
		return 0, err
	case known:
		return float64(format.Float32(uint32(bits))), nil
	case scalar.isMXInt8():
		return minifloat.MXInt8Value(uint8(bits)), nil
	case scalar.Float && (scalar.Width != 64 || scalar.Encoding.Present):
		return 0, fmt.Errorf("%%%d is a float of %d bits in an unknown encoding", id, scalar.Width)
	case scalar.Float:
		return math.Float64frombits(bits), nil
	case scalar.Signed && scalar.Width <= 32:
		return float64(int32(bits)), nil
	case scalar.Signed:
		return float64(int64(bits)), nil
	}
	return float64(bits), nil
}
