package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Sample returns the four channels of a texture, each an F32, F16, S32 or U32, at one to three coordinates.
// F32 coordinates are filtered, and integer ones name a texel. The texture is a U64 handle or a .texref variable.
func (f *Function) Sample(t ptx.Type, texture ptx.Operand, coordinates ...ptx.Operand) []ptx.Operand {
	kind := ptx.S32
	for _, c := range coordinates {
		if c.Type().Kind() == ptx.FloatKind {
			kind = ptx.F32
		}
	}
	d := f.results(t, 4)
	geometry, at := f.position(kind, coordinates)
	ptx.Tex{Geom: geometry, Vec: ptx.Vec4, DType: t, CType: kind, D: d, Texture: texture, Coords: at}.Emit(f.s)
	return d
}

// SurfaceLoad reads a t from a surface at one to three integer coordinates, the first in bytes. It traps out of bounds.
// The surface is a U64 handle or a .surfref variable.
func (f *Function) SurfaceLoad(t ptx.Type, surface ptx.Operand, coordinates ...ptx.Operand) ptx.Operand {
	d := f.result(t)
	geometry, at := f.position(ptx.S32, coordinates)
	ptx.Suld{Geom: geometry, Type: bitsType(t), Bound: ptx.BoundTrap, D: d, Surface: surface, Coords: at}.Emit(f.s)
	return d
}

// SurfaceStore is the inverse of [Function.SurfaceLoad].
func (f *Function) SurfaceStore(surface, value ptx.Operand, coordinates ...ptx.Operand) {
	value = f.register(value)
	geometry, at := f.position(ptx.S32, coordinates)
	ptx.Sust{
		Addressing: ptx.SurfaceBytes, Geom: geometry, Type: bitsType(value.Type()), Bound: ptx.BoundTrap,
		Surface: surface, Coords: at, Value: value,
	}.Emit(f.s)
}

// position pads three coordinates to the four that PTX wants.
func (f *Function) position(t ptx.Type, coordinates []ptx.Operand) (ptx.Geom, []ptx.Operand) {
	switch at := f.allAs(t, coordinates); len(at) {
	case 1:
		return ptx.Geom1D, at
	case 2:
		return ptx.Geom2D, at
	case 3:
		return ptx.Geom3D, append(at, at[2])
	}
	f.fail(fmt.Sprintf("an image has 1 to 3 coordinates, not %d", len(coordinates)))
	return 0, nil
}
