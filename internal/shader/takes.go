package shader

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
)

// Takes returns what fits a slot. An argument may cover several, and must fit each.
func (s Slot) Takes() driver.Parameter {
	p := s.Number.takes(fmt.Sprintf("push constant at offset %d", s.Offset), s.Size)
	if p.Width = s.Size; s.Number != Float && s.Size == device.Null.ParameterBytes() {
		p.Class = p.Class&^driver.Float | driver.Pointer
	}
	return p
}

// Takes returns what fits a parameter.
func (p Parameter) Takes() driver.Parameter {
	switch p.Kind {
	case Global:
		return driver.Parameter{Name: "a global pointer", Shape: driver.Shape{Class: driver.Pointer}}
	case Local:
		return driver.Parameter{Name: "a local pointer", Shape: driver.Shape{Class: driver.Integer | driver.Bits}}
	}
	takes := p.Number.takes("parameter", p.Size)
	takes.Width = max(takes.Width, p.Width)
	return takes
}

func (n Number) takes(what string, size int) driver.Parameter {
	switch n {
	case Integer:
		return driver.Parameter{Name: "an integer " + what, Shape: driver.Shape{Class: driver.Integer | driver.Bits, Size: size}}
	case Float:
		return driver.Parameter{Name: "a float " + what, Shape: driver.Shape{Class: driver.Float | driver.Bits, Size: size, Width: size}}
	}
	return driver.Parameter{Name: "a " + what, Shape: driver.Shape{Class: driver.Integer | driver.Float | driver.Bits, Size: size}}
}
