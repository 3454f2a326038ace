package device

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// An Arg is one argument of a kernel: a Buffer, Numbers, a Scalar, a TensorMap or a Struct.
type Arg interface {
	// Validate says what is wrong with the argument, if anything.
	Validate() error
	// ParameterBytes returns the size of the parameter that takes it.
	ParameterBytes() int
	// isArg reports whether arg has the receiver's own type, and is no pointer to it or struct around it.
	isArg(arg Arg) bool
}

func is[T Arg](arg Arg) bool { _, ok := arg.(T); return ok }

func (Buffer) isArg(arg Arg) bool     { return is[Buffer](arg) }
func (Scalar) isArg(arg Arg) bool     { return is[Scalar](arg) }
func (Numbers[T]) isArg(arg Arg) bool { return is[Numbers[T]](arg) }
func (TensorMap) isArg(arg Arg) bool  { return is[TensorMap](arg) }
func (Struct) isArg(arg Arg) bool     { return is[Struct](arg) }

// ParameterBytes implements Arg.
func (Buffer) ParameterBytes() int { return 8 }

// ParameterBytes implements Arg.
func (TensorMap) ParameterBytes() int { return TensorMapBytes }

// validate also refuses a pointer to an Arg, which Go lets pass for one.
func validate(arg Arg) error {
	switch {
	case arg == nil:
		return errors.New("it is nil; a null pointer is device.Null")
	case reflect.TypeOf(arg).Kind() == reflect.Pointer:
		return fmt.Errorf("it is a %T; pass the value that it points to", arg)
	case !arg.isArg(arg):
		return fmt.Errorf("it is a %T; pass the argument that it holds", arg)
	}
	return arg.Validate()
}

// A Scalar is an argument passed by value, as little-endian bytes of no type. It fits any parameter of its size.
type Scalar []byte

// Validate implements Arg.
func (s Scalar) Validate() error {
	if len(s) == 0 {
		return errors.New("the scalar has no bytes")
	}
	return nil
}

// ParameterBytes implements Arg.
func (s Scalar) ParameterBytes() int { return len(s) }

// Numbers are the bytes of one or more values of a type, passed by value. Integers do not fit a float
// parameter, nor floats an integer one; convert them to a Scalar to pass their bits. As Go has no
// floats under 32 bits, uint16 and uint8 also stand for those.
type Numbers[T Number] []byte

// Validate implements Arg.
func (n Numbers[T]) Validate() error { return Scalar(n).Validate() }

// ParameterBytes implements Arg.
func (n Numbers[T]) ParameterBytes() int { return len(n) }

// Split returns the bytes, and T apart from them.
func (n Numbers[T]) Split() (Scalar, reflect.Type) { return Scalar(n), reflect.TypeFor[T]() }

// Value returns a number, or a vector of them, as an argument.
func Value[T Number](values ...T) Numbers[T] { return Bytes(append([]T(nil), values...)) }

// U32 returns a .u32 argument.
func U32(v uint32) Numbers[uint32] { return Value(v) }

// S32 returns a .s32 argument.
func S32(v int32) Numbers[int32] { return Value(v) }

// U64 returns a .u64 argument.
func U64(v uint64) Numbers[uint64] { return Value(v) }

// F32 returns a .f32 argument.
func F32(v float32) Numbers[float32] { return Value(v) }

// F64 returns a .f64 argument.
func F64(v float64) Numbers[float64] { return Value(v) }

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
		if size := f.Value.ParameterBytes(); f.Offset < 0 || size > s.Size-f.Offset {
			return fmt.Errorf("a field of %d bytes at offset %d lies outside a struct of %d", size, f.Offset, s.Size)
		}
	}
	return nil
}

// ParameterBytes implements Arg.
func (s Struct) ParameterBytes() int { return s.Size }
