package driver

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
)

// A Class is what an argument is, or a set of those that a parameter takes.
type Class uint8

// The classes.
const (
	Integer Class = 1 << iota
	Float
	// Bits are bytes of no type.
	Bits
	Pointer
	TensorMap
)

// String returns a text such as "an integer or a buffer".
func (c Class) String() string {
	var names []string
	for i, name := range []string{"an integer", "a float", "a device.Scalar", "a buffer", "a tensor map"} {
		if c>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

// A Shape is all that decides whether an argument fits a parameter.
type Shape struct {
	Class Class
	// Size is the bytes of the whole, and Width those of each number. For a parameter, 0 allows any.
	Size, Width int
}

type numbers interface {
	Split() (device.Scalar, reflect.Type)
}

// ShapeOf returns the shape of a valid argument.
func ShapeOf(arg device.Arg) Shape {
	shape := Shape{Class: Bits, Size: arg.ParameterBytes()}
	switch arg := arg.(type) {
	case device.Buffer:
		shape.Class = Pointer
	case device.TensorMap:
		shape.Class = TensorMap
	case device.Scalar, device.Struct:
	case numbers:
		_, t := arg.Split()
		shape.Class, shape.Width = Integer, int(t.Size())
		switch t.Kind() {
		case reflect.Float32, reflect.Float64:
			shape.Class = Float
		case reflect.Uint8, reflect.Uint16:
			shape.Class |= Float
		}
	}
	return shape
}

// ScalarOf returns the bytes of Numbers or of a Scalar, and nil for any other argument.
func ScalarOf(arg device.Arg) (data device.Scalar) {
	switch arg := arg.(type) {
	case device.Scalar:
		data = arg
	case numbers:
		data, _ = arg.Split()
	}
	return data
}

// A Parameter is a place for one argument.
type Parameter struct {
	// Name is what messages call it, such as ".f32 alpha".
	Name string
	Shape
}

// Accepts reports whether an argument of some shape fits.
func (p Parameter) Accepts(arg Shape) bool {
	return p.Class&arg.Class != 0 && (p.Size == 0 || p.Size == arg.Size) && (p.Width == 0 || arg.Width == 0 || p.Width == arg.Width)
}

// Check is Accepts with a reason, which reads on from "argument 2".
func (p Parameter) Check(arg Shape) error {
	switch {
	case p.Accepts(arg):
		return nil
	case p.Size != 0 && p.Size != arg.Size:
		return fmt.Errorf("has %d bytes; %s takes %d", arg.Size, p.Name, p.Size)
	case p.Class&arg.Class == 0:
		return fmt.Errorf("is %v; %s takes %v", arg.Class, p.Name, p.Class)
	}
	return fmt.Errorf("has numbers of %d bytes; %s takes those of %d", arg.Width, p.Name, p.Width)
}

// SpanOf returns the memory behind a buffer, not null, that the front end has passed to Bind.
func SpanOf(b device.Buffer) Span { return region{b.Memory.(*allocation), b.Offset, b.Size}.span() }

// An Encoder is the part of a back end that knows how its pointers and tensor maps look.
type Encoder interface {
	// Address returns the address of a span's first byte.
	Address(Span) (uint64, error)
	// EncodeTensorMap fills dst, which has device.TensorMapBytes, from a valid map of the tensor at an address.
	EncodeTensorMap(dst []byte, address uint64, m device.TensorMap) error
}

// Encode writes an argument that was passed to Bind, as a kernel receives it. dst has its ParameterBytes.
func Encode(dst []byte, arg device.Arg, e Encoder) (err error) {
	var address uint64
	switch value := arg.(type) {
	case device.Buffer:
		if !value.IsNull() {
			address, err = e.Address(SpanOf(value))
		}
		binary.LittleEndian.PutUint64(dst, address)
	case device.TensorMap:
		if address, err = e.Address(SpanOf(value.Buffer)); err == nil {
			err = e.EncodeTensorMap(dst, address, value)
		}
	case device.Struct:
		clear(dst)
		for _, f := range value.Fields {
			if err := Encode(dst[f.Offset:][:f.Value.ParameterBytes()], f.Value, e); err != nil {
				return err
			}
		}
	default:
		copy(dst, ScalarOf(arg))
	}
	return err
}

// eachBuffer visits the buffers in an argument that are not null, until an error.
func eachBuffer(arg device.Arg, visit func(device.Buffer) error) error {
	switch arg := arg.(type) {
	case device.Buffer:
		if !arg.IsNull() {
			return visit(arg)
		}
	case device.TensorMap:
		return visit(arg.Buffer)
	case device.Struct:
		for _, f := range arg.Fields {
			if err := eachBuffer(f.Value, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

// snapshot returns an argument that has been checked, safe from what the user does to its slices. Numbers lose their type.
func snapshot(arg device.Arg) device.Arg {
	switch a := arg.(type) {
	case device.Buffer:
		return arg
	case device.TensorMap:
		a.Dims, a.Strides, a.Box, a.ElementStrides = slices.Clone(a.Dims), slices.Clone(a.Strides), slices.Clone(a.Box), slices.Clone(a.ElementStrides)
		if c := a.Im2col; c != nil {
			a.Im2col = &device.Im2col{Mode: c.Mode, Lower: slices.Clone(c.Lower), Upper: slices.Clone(c.Upper)}
		}
		return a
	case device.Struct:
		a.Fields = slices.Clone(a.Fields)
		for i, f := range a.Fields {
			a.Fields[i].Value = snapshot(f.Value)
		}
		return a
	}
	return slices.Clone(ScalarOf(arg))
}
