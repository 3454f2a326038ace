package device

import (
	"errors"
	"fmt"
	"unsafe"
)

// Alignment is the least alignment, in bytes, of the memory that Alloc returns.
const Alignment = 256

// Memory is one allocation. Two buffers can overlap only if theirs are equal.
// Package driver implements it, and users go through Buffer.
type Memory interface {
	Read(dst []byte, offset int) error
	Write(src []byte, offset int) error
	Free() error
}

// A Buffer is a range of a device's memory. As an argument it is a pointer to its first byte.
type Buffer struct {
	Memory       Memory
	Offset, Size int
}

// Null is the null pointer. It is the zero Buffer.
var Null Buffer

// IsNull reports whether b is the null pointer.
func (b Buffer) IsNull() bool { return b.Memory == nil }

// Slice returns size bytes of b that start at offset. Like a Go slice, it panics if they are not all in b.
func (b Buffer) Slice(offset, size int) Buffer {
	if offset < 0 || size < 0 || size > b.Size-offset {
		panic(fmt.Sprintf("device: %d bytes at offset %d lie outside a buffer of %d", size, offset, b.Size))
	}
	return Buffer{b.Memory, b.Offset + offset, size}
}

// Read fills dst from the start of b. It does not wait for any stream.
func (b Buffer) Read(dst []byte) error {
	if err := b.holds(len(dst)); err != nil || len(dst) == 0 {
		return err
	}
	return b.Memory.Read(dst, b.Offset)
}

// Write copies src to the start of b. It does not wait for any stream.
func (b Buffer) Write(src []byte) error {
	if err := b.holds(len(src)); err != nil || len(src) == 0 {
		return err
	}
	return b.Memory.Write(src, b.Offset)
}

func (b Buffer) holds(n int) error {
	if b.IsNull() {
		return errors.New("the buffer is null; get one from Alloc")
	}
	if n > b.Size {
		return fmt.Errorf("cannot copy %d bytes: the buffer has %d", n, b.Size)
	}
	return b.Validate()
}

// Free ends the whole allocation that b is a part of. It does not wait: the memory is
// released once the work that is queued has run. Freeing Null does nothing.
func (b Buffer) Free() error {
	if b.IsNull() {
		return nil
	}
	return b.Memory.Free()
}

// Validate implements Arg.
func (b Buffer) Validate() error {
	if b.Offset < 0 || b.Size < 0 {
		return fmt.Errorf("the buffer has offset %d and size %d; neither may be negative", b.Offset, b.Size)
	}
	return nil
}

// Number is a type whose values mean the same to the host and to a device.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

// Bytes returns the memory of a slice of numbers, without copying it.
func Bytes[T Number](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

// View returns bytes as the whole numbers that they hold, without copying them. It is the inverse of Bytes,
// for pinned memory. It panics unless the bytes are aligned for T.
func View[T Number](data []byte) []T {
	start := unsafe.Pointer(unsafe.SliceData(data))
	if len(data) < sizeOf[T]() {
		return nil
	}
	if uintptr(start)%unsafe.Alignof(T(0)) != 0 {
		panic(fmt.Sprintf("device: bytes at %p are not aligned for %T", start, T(0)))
	}
	return unsafe.Slice((*T)(start), len(data)/sizeOf[T]())
}

func sizeOf[T Number]() int { return int(unsafe.Sizeof(T(0))) }

// Upload returns a new buffer that holds the values.
func Upload[T Number](d Device, values []T) (Buffer, error) {
	data := Bytes(values)
	b, err := d.Alloc(len(data))
	if err != nil {
		return Null, err
	}
	if err := b.Write(data); err != nil {
		return Null, errors.Join(err, b.Free())
	}
	return b, nil
}

// Download returns all the values in a buffer.
func Download[T Number](b Buffer) ([]T, error) {
	values := make([]T, max(b.Size, 0)/sizeOf[T]())
	if err := b.Read(Bytes(values)); err != nil {
		return nil, err
	}
	return values, nil
}

// Whole returns all of the allocation that b is a part of. For memory that does not tell its size, it ends where b does.
func (b Buffer) Whole() Buffer {
	if sized, ok := b.Memory.(interface{ Size() int }); ok {
		return Buffer{b.Memory, 0, sized.Size()}
	}
	return Buffer{b.Memory, 0, b.Offset + b.Size}
}
