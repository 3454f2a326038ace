package ptxbuild

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// dynamicSharedBase is the alignment of dynamic shared memory; a 128-byte swizzle needs this much.
const dynamicSharedBase = 1024

// Param adds a parameter and returns a register with its value. Parameters are in the order of these calls.
func (f *Function) Param(name string, t ptx.Type) ptx.Operand {
	f.beforeParam(name)
	if !f.function.Kernel {
		f.formals = append(f.formals, formal{t: t})
	}
	return f.loadParameter(t, f.s.DeclareParam(parameter(name, t, f.function.Kernel)))
}

func (f *Function) beforeParam(name string) {
	if f.depth > 0 || f.called {
		f.fail(fmt.Sprintf("parameter %s: declare parameters outside control flow, and before the function is called", name))
	}
}

// Pointer adds a parameter that points to global memory, and returns its address in the space [ptx.Global].
func (f *Function) Pointer(name string) ptx.Operand {
	pointer := f.Param(name, ptx.U64)
	if f.function.Kernel {
		ptx.Cvta{To: true, Space: ptx.Global, Type: ptx.U64, D: pointer, A: pointer}.Emit(f)
	} else {
		f.formals[len(f.formals)-1].pointer = true
	}
	return f.pointing(pointer, kindOf(ptx.Global))
}

// TensorMap adds a kernel parameter that holds a [device.TensorMap], and returns its generic address.
func (f *Function) TensorMap(name string) ptx.Operand {
	f.kernelOnly("TensorMap")
	f.beforeParam(name)
	param := f.s.DeclareParam(ptx.Symbol{Name: name, Space: ptx.Param, Type: ptx.B8, Align: 64, Dims: []int{device.TensorMapBytes}})
	return f.Generic(ptx.Param, f.AddressOf(param))
}

// Block fixes the shape of the kernel's blocks, as one to three extents.
func (f *Function) Block(extents ...int) { f.shape("reqntid", extents, nvidia.BlockThreads) }

// MaxThreads bounds the threads in a block, and leaves its shape to the launch. A kernel has this or [Function.Block].
func (f *Function) MaxThreads(threads int) { f.shape("maxntid", []int{threads}, nvidia.BlockThreads) }

// Cluster fixes the shape of the kernel's clusters, as one to three extents.
func (f *Function) Cluster(extents ...int) {
	f.shape("reqnctapercluster", extents, nvidia.ClusterBlocks)
}

// MinBlocks asks ptxas to use so few registers that this many blocks fit on one multiprocessor.
func (f *Function) MinBlocks(blocks int) { f.shape("minnctapersm", []int{blocks}, 32) }

// MaxRegisters bounds the registers of each thread.
func (f *Function) MaxRegisters(registers int) {
	f.shape("maxnreg", []int{registers}, nvidia.ThreadRegisters)
}

func (f *Function) shape(directive string, extents []int, most int) {
	f.kernelOnly("." + directive)
	if len(extents) < 1 || len(extents) > 3 || slices.Min(extents) < 1 || slices.Max(extents) > most || dim3(extents).Count() > most {
		f.fail(fmt.Sprintf(".%s is %v; want one to three positive numbers whose product is at most %d", directive, slices.Clone(extents), most))
	}
	for _, earlier := range f.function.Attributes {
		if earlier.Name == directive {
			f.fail("the kernel has ." + directive + " already")
		}
	}
	f.s.Attribute(directive, extents...)
}

func dim3(extents []int) device.Dim3 {
	var all [3]int
	copy(all[:], extents)
	return device.Dim3{X: all[0], Y: all[1], Z: all[2]}
}

// fixedShape returns the shape that a directive gives the kernel, or a zero one.
func (f *Function) fixedShape(directive string) device.Dim3 {
	for _, a := range f.function.Attributes {
		if a.Name == directive {
			return dim3(a.Values)
		}
	}
	return device.Dim3{}
}

// Shared adds an array to the block's static shared memory, and returns its 32-bit address in the space [ptx.Shared].
func (f *Function) Shared(name string, bytes, align int) ptx.Operand {
	if f.staticShared = intmath.RoundUp(f.staticShared, align) + bytes; f.staticShared > nvidia.StaticSharedBytes {
		f.fail(fmt.Sprintf("%s brings static shared memory to %d bytes, past its limit of %d; use DynamicShared", name, f.staticShared, nvidia.StaticSharedBytes))
	}
	return f.array(ptx.Shared, name, bytes, align)
}

// DynamicShared is like [Function.Shared], but takes the bytes from memory that the launch provides, which may exceed 48 KB.
// [Function.Build] asks for the total.
func (f *Function) DynamicShared(bytes, align int) ptx.Operand {
	f.kernelOnly("DynamicShared")
	if bytes < 0 || align < 1 || align > dynamicSharedBase || align&(align-1) != 0 {
		return f.fail(fmt.Sprintf("dynamic shared memory of %d bytes aligned to %d; want a size from 0 and a power of two up to %d", bytes, align, dynamicSharedBase))
	}
	m := f.module
	if !m.dynamic.IsSet() {
		m.dynamic = m.ptx.Declare(ptx.Symbol{Name: "$shared", Linkage: ptx.Extern, Space: ptx.Shared, Type: ptx.B8, Align: dynamicSharedBase, Dims: []int{0}})
	}
	offset := intmath.RoundUp(f.dynamicShared, align)
	f.dynamicShared = offset + bytes
	return f.AddressOf(m.dynamic.Offset(int64(offset)))
}

// Local adds an array that is private to each thread, and returns its address in the space [ptx.Local].
func (f *Function) Local(name string, bytes, align int) ptx.Operand {
	return f.array(ptx.Local, name, bytes, align)
}

func (f *Function) array(space ptx.Space, name string, bytes, align int) ptx.Operand {
	return f.AddressOf(f.s.Declare(ptx.Symbol{Name: name, Space: space, Type: ptx.B8, Align: align, Dims: []int{bytes}}))
}

// Axis is a dimension of the grid.
type Axis uint8

// The axes.
const (
	X Axis = iota
	Y
	Z
)

// GlobalID returns the thread's position in the whole grid along an axis, as a U32.
// For an axis of more than 2³² threads, use MadWide of the same three special registers.
func (f *Function) GlobalID(axis Axis) ptx.Operand {
	switch axis {
	case X:
		return f.Mad(ptx.CtaidX, ptx.NtidX, ptx.TidX)
	case Y:
		return f.Mad(ptx.CtaidY, ptx.NtidY, ptx.TidY)
	case Z:
		return f.Mad(ptx.CtaidZ, ptx.NtidZ, ptx.TidZ)
	}
	return f.fail("the axis must be X, Y or Z")
}
