package ffi

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A Frame makes one call without reflection or allocation, for the functions that are called for each
// kernel. Its arguments are integers and pointers, at most one of them narrower than 64 bits after the eighth.
type Frame struct {
	pins runtime.Pinner
	args [12]uintptr
}

var frames = sync.Pool{New: func() any { return new(Frame) }}

// NewFrame returns a frame that lasts until its Call.
func NewFrame() *Frame { return frames.Get().(*Frame) }

// Pointer returns p as an argument of a frame's call.
func Pointer[T any](f *Frame, p *T) uintptr {
	f.pins.Pin(p)
	return uintptr(unsafe.Pointer(p))
}

// Slice returns the address of a slice's elements as an argument of a frame's call.
func Slice[T any](f *Frame, s []T) uintptr { return Pointer(f, unsafe.SliceData(s)) }

// Call calls the function at an address.
func (f *Frame) Call(function uintptr, args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, f.args[:copy(f.args[:], args)]...)
	f.pins.Unpin()
	frames.Put(f)
	return result
}
