// Package ptxentry reads what a PTX kernel takes, for the devices and for gpuisa run.
package ptxentry

import (
	"bytes"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Kernels returns a module's entry points, and their names.
func Kernels(m *ptx.Module) (kernels []*ptx.Function, names []string) {
	for _, f := range m.Functions {
		if f.Kernel && !f.Bodiless {
			kernels, names = append(kernels, f), append(names, f.Name)
		}
	}
	return kernels, names
}

// Find returns the entry point that a kernel names.
func Find(m *ptx.Module, k device.Kernel) (*ptx.Function, error) {
	kernels, names := Kernels(m)
	i, err := k.Entry(names)
	if err != nil {
		return nil, err
	}
	return kernels[i], nil
}

// Shape returns the extents of a directive such as reqntid, or zero if the kernel has none.
func Shape(kernel *ptx.Function, directive string) device.Dim3 {
	for _, a := range kernel.Attributes {
		if a.Name == directive {
			var extent [3]int
			copy(extent[:], a.Values)
			return device.Dim3{X: extent[0], Y: extent[1], Z: extent[2]}.Filled()
		}
	}
	return device.Dim3{}
}

// Settle returns the shape of a block or a cluster, given what a Kernel asks for and what a directive fixes. Either may be zero.
func Settle(what string, given, fixed device.Dim3, directive string) (device.Dim3, error) {
	if fixed == (device.Dim3{}) {
		return given, nil
	}
	if given != (device.Dim3{}) && given.Filled() != fixed.Filled() {
		return given, fmt.Errorf("the %s is %v; its .%s demands %v", what, given, directive, fixed)
	}
	return fixed, nil
}

// IsCubin tells compiled code from PTX by ELF's magic number.
func IsCubin(code []byte) bool { return bytes.HasPrefix(code, []byte("\x7fELF")) }

// Parameters returns what each of a kernel's parameters takes.
func Parameters(m *ptx.Module, kernel *ptx.Function) []driver.Parameter {
	parameters := make([]driver.Parameter, len(kernel.Params))
	for i, id := range kernel.Params {
		parameters[i] = parameter(m.Symbol(id))
	}
	return parameters
}

func parameter(s *ptx.Symbol) driver.Parameter {
	name := fmt.Sprintf(".%v %s", s.Type, s.Name)
	for _, n := range s.Dims {
		name += fmt.Sprintf("[%d]", n)
	}
	p := Untyped(name, s.Size())
	switch kind := s.Type.Kind(); {
	case kind == ptx.FloatKind:
		p.Class, p.Width = driver.Float|driver.Bits, s.Type.Bits()/8
		if s.Type == ptx.F16x2 {
			p.Width /= 2
		}
	case kind != ptx.BitsKind && (s.Type.Bits() > 8 || len(s.Dims) == 0): // an array of bytes is a struct of anything
		p.Class &^= driver.Float
	}
	return p
}

// Untyped returns a parameter of which only the size is known.
func Untyped(name string, size int) driver.Parameter {
	p := driver.Parameter{Name: name, Shape: driver.Shape{Class: driver.Integer | driver.Float | driver.Bits, Size: size}}
	switch size {
	case device.Null.ParameterBytes():
		p.Class |= driver.Pointer
	case device.TensorMapBytes:
		p.Class |= driver.TensorMap
	}
	return p
}
