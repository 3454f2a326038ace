package device

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// An Arg is one argument of a kernel: a Buffer, a Scalar, a TensorMap or a Struct.
type Arg interface {
	// Validate says what is wrong with the argument, if anything.
	Validate() error
	isArg()
}

func (Buffer) isArg()    {}
func (Scalar) isArg()    {}
func (TensorMap) isArg() {}
func (Struct) isArg()    {}

// validate also refuses a pointer to an Arg, which Go lets pass for one.
func validate(arg Arg) error {
	switch arg.(type) {
	case Buffer, Scalar, TensorMap, Struct:
		return arg.Validate()
	case nil:
		return errors.New("it is nil; a null pointer is device.Null")
	}
	return fmt.Errorf("it is a %T; pass the value that it points to", arg)
}

// A Scalar is an argument passed by value, as its little-endian bytes.
type Scalar []byte

// Validate implements Arg.
func (s Scalar) Validate() error {
	if len(s) == 0 {
		return errors.New("the scalar has no bytes")
	}
	return nil
}

// Value returns a number, or a vector of them, as an argument.
func Value[T Number](values ...T) Scalar { return Bytes(append([]T(nil), values...)) }

// U32 returns a .u32 argument.
func U32(v uint32) Scalar { return Value(v) }

// S32 returns a .s32 argument.
func S32(v int32) Scalar { return Value(v) }

// U64 returns a .u64 argument.
func U64(v uint64) Scalar { return Value(v) }

// F32 returns a .f32 argument.
func F32(v float32) Scalar { return Value(v) }

// F64 returns a .f64 argument.
func F64(v float64) Scalar { return Value(v) }

// A Struct is a PTX parameter that holds pointers or tensor maps among
// other things, as C++ compilers make them. Bytes that no field covers are zero.
type Struct struct {
	Size   int
	Fields []Field
}

// A Field is a part of a Struct, at an offset in bytes.
type Field struct {
	Offset int
	Value  Arg
}

// Validate implements Arg.
func (s Struct) Validate() error {
	if s.Size < 1 || s.Size > nvidia.ParamBytes {
		return fmt.Errorf("the struct has %d bytes; it must have 1 to %d", s.Size, nvidia.ParamBytes)
	}
	for _, f := range s.Fields {
		if err := validate(f.Value); err != nil {
			return fmt.Errorf("the field at offset %d: %w", f.Offset, err)
		}
		if size := SizeOf(f.Value); f.Offset < 0 || size > s.Size-f.Offset {
			return fmt.Errorf("a field of %d bytes at offset %d lies outside a struct of %d", size, f.Offset, s.Size)
		}
	}
	return nil
}

// SizeOf returns the number of bytes that an argument takes as a PTX parameter.
func SizeOf(arg Arg) int {
	switch arg := arg.(type) {
	case Scalar:
		return len(arg)
	case TensorMap:
		return TensorMapBytes
	case Struct:
		return arg.Size
	default:
		return 8
	}
}

// An Encoder is the part of a PTX device that knows how its pointers and tensor maps look.
type Encoder interface {
	// Address returns the address of a buffer that is not null.
	Address(Buffer) (uint64, error)
	// EncodeTensorMap fills dst, which has TensorMapBytes, from a valid tensor map.
	EncodeTensorMap(dst []byte, m TensorMap) error
}

// Encode writes a valid argument to dst, which has SizeOf(arg) bytes, as a PTX kernel receives it.
func Encode(dst []byte, arg Arg, e Encoder) (err error) {
	switch arg := arg.(type) {
	case Scalar:
		copy(dst, arg)
	case Buffer:
		var address uint64
		if !arg.IsNull() {
			address, err = e.Address(arg)
		}
		binary.LittleEndian.PutUint64(dst, address)
	case TensorMap:
		err = e.EncodeTensorMap(dst, arg)
	case Struct:
		clear(dst)
		for _, f := range arg.Fields {
			if err := Encode(dst[f.Offset:][:SizeOf(f.Value)], f.Value, e); err != nil {
				return err
			}
		}
	}
	return err
}
