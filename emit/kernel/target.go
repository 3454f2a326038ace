package kernel

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A reg is one number or truth of the builder underneath. One of its fields is set.
type reg struct {
	ptx ptx.Operand
	id  spirv.ID
}

// truth stands for the type of a condition, where a target takes a type.
const truth dtype.Type = 0

// A target spells the vocabulary for one builder. It knows truths and the integers and floats of 32 and 64 bits;
// narrower types are codes in a U32. Its operands have been checked.
type target interface {
	fail(err error)
	setThreads(threads int)
	build() (device.Kernel, error)

	constant(t dtype.Type, bits uint64) reg
	// apply takes operands of type t, but for a shift's count and a choice's condition.
	apply(o op, t dtype.Type, x ...reg) reg
	// convert need not be right for a float that the integer type cannot hold, unless the target saturates.
	convert(to, from dtype.Type, x reg) reg
	saturates(to, from dtype.Type) bool
	bitcast(to, from dtype.Type, x reg) reg
	// decode returns the F32 values of one or two codes in the low bits of a U32, and encode is its inverse.
	decode(t dtype.Type, codes reg, n int) []reg
	encode(t dtype.Type, values []reg) reg

	variable(t dtype.Type, initial reg) (get func() reg, set func(reg))
	branch(condition reg, then, otherwise func())
	count(t dtype.Type, from, to, step reg, body func(i reg))
	repeat(condition func() reg, body func())
	jump(to jump)

	place(which place) reg
	barrier()
	// gather is a sum, a minimum or a maximum over threads, or a running sum.
	gather(o op, over group, t dtype.Type, x reg) reg
	shuffle(t dtype.Type, x, lane reg) reg

	param(name string, t dtype.Type) (read func() reg)
	// global adds the parameters that format.bind fills. Its indexes count units of so many bytes.
	global(name string, unit int) memory
	shared(name string, unit, count int) memory
}

// A memory is a buffer or an array in shared memory. A piece of it is 1, 2 or 4 numbers of 32 or 64 bits, or one U8 or U16 in a U32.
type memory interface {
	load(at address, t dtype.Type, n int) []reg
	store(at address, t dtype.Type, values []reg)
	// atomic takes the value, and for opCompareAndSwap then what is expected.
	atomic(o op, at address, t dtype.Type, x ...reg) reg
}

// An address is the sum of its parts. The first two count units, and may be unset.
type address struct {
	start, index Value
	bytes        int
}

type op uint8

const (
	opAdd op = iota
	opSub
	opMul
	opDiv
	opRem
	opMin
	opMax
	opMulAdd
	opMulHi
	opNeg
	opAbs
	opAnd
	opOr
	opXor
	opNot
	opShl
	opShr
	opOnesCount
	opLeadingZeros
	opFloor
	opCeil
	opTrunc
	opRound
	opSqrt
	opRsqrt
	opRcp
	opExp2
	opLog2
	opSin
	opCos
	opEqual
	opNotEqual
	opLess
	opLessEqual
	opSelect
	opScan
	opSwap
	opCompareAndSwap
)

type jump uint8

const (
	jumpBreak jump = iota
	jumpContinue
	jumpReturn
)

type place uint8

const (
	placeThread place = iota
	placeBlock
	placeLane
	placeSubgroup
	placeSubgroupSize
	placeSubgroups
)

// A group is the threads that combine their values: one of the constants, or so many neighbours.
type group int

const (
	overSubgroup group = -1 - iota
	overBlock
)
