package sim

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

const (
	maxRank        = 5
	tensorMapAlign = 64
)

// A mapRecord is how the simulator fills a tensor map's 128 bytes. The hardware's own format is
// not published. The fields hold what tensormap.replace is given, but for Element, which is an index of nvidia.MapTypes.
type mapRecord struct {
	Address                                   uint64
	End                                       uint64 // of the Buffer; 0 once a kernel has replaced the address
	Strides                                   [maxRank - 1]uint64
	Dims, Box, Steps                          [maxRank]uint32
	LastDim                                   uint32 // the rank less one
	Element, Swizzle, Atomicity, FillsWithNaN uint8
	// Im2col is 0, or one more than the mode. The box then has two numbers, and after them the corners, the lower in a word's low half.
	Im2col uint8
}

// mapTypeOfReplace turns an element type of tensormap.replace into the driver's, which has f32.ftz two places later.
func mapTypeOfReplace(code uint8) uint8 {
	if code >= 8 && code <= 10 {
		return [...]uint8{10, 8, 9}[code-8]
	}
	return code
}

// The record has a fixed size that fits, so neither of these can fail.
func (r *mapRecord) read(data []byte)  { _, _ = binary.Decode(data, binary.LittleEndian, r) }
func (r *mapRecord) write(data []byte) { _, _ = binary.Encode(data, binary.LittleEndian, r) }

// EncodeTensorMap implements driver.Encoder.
func (*binding) EncodeTensorMap(dst []byte, address uint64, m device.TensorMap) error {
	if m.Interleave != device.InterleaveNone {
		return fmt.Errorf("%w: the simulator does not model interleaved tensor maps", device.ErrUnsupported)
	}
	r := mapRecord{
		Address: address, End: address + uint64(m.Buffer.Size),
		LastDim: uint32(len(m.Dims) - 1), Element: uint8(nvidia.MapTypeOf(m.Element, m.FlushDenormals, m.Padded)), FillsWithNaN: uint8(m.Fill),
		Swizzle: uint8(min(m.Swizzle, layout.Swizzle128B)), Atomicity: uint8(flag(m.Swizzle == layout.Swizzle128BAtom32B)),
	}
	for i := range m.Dims {
		r.Dims[i], r.Steps[i] = uint32(m.Dims[i]), uint32(m.ElementStride(i))
	}
	for i, size := range m.Box {
		r.Box[i] = uint32(size)
	}
	if c := m.Im2col; c != nil {
		r.Im2col = 1 + uint8(c.Mode)
		for i, lower := range c.Lower {
			r.Box[2+i] = uint32(uint16(lower)) | uint32(c.Upper[i])<<16
		}
	}
	for i, stride := range m.Strides {
		r.Strides[i] = uint64(stride)
	}
	clear(dst)
	r.write(dst)
	return nil
}

// mapped is the memory of a decoded map, which only leads to its allocation.
type mapped struct {
	device.Memory
	of *allocation
}

// decode returns the map that a record stands for, checked by the driver's rules.
func (r *mapRecord) decode(regions []*allocation) (m device.TensorMap, err error) {
	region := r.Address >> regionShift
	if region < firstAllocation || region >= uint64(len(regions)) || r.LastDim >= maxRank || int(r.Element) >= len(nvidia.MapTypes) {
		return m, errors.New("its bytes are not those of a tensor map; pass a device.TensorMap")
	}
	kind := nvidia.MapTypes[r.Element]
	m = device.TensorMap{
		Buffer:  device.Buffer{Memory: mapped{of: regions[region]}, Offset: int(r.Address - regions[region].address)},
		Element: kind.Element, FlushDenormals: kind.FlushDenormals, Padded: kind.Padded,
		Swizzle: layout.Swizzle(r.Swizzle), Fill: device.Fill(r.FillsWithNaN),
	}
	m.Buffer.Size = int(max(r.End, r.Address) - r.Address)
	if m.Swizzle == layout.Swizzle128B && r.Atomicity != 0 {
		m.Swizzle = layout.Swizzle128BAtom32B
	}
	for i := range r.LastDim + 1 {
		m.Dims = append(m.Dims, int(r.Dims[i]-1)+1) // 0 stands for 2^32
		m.Box, m.ElementStrides = append(m.Box, int(r.Box[i])), append(m.ElementStrides, int(r.Steps[i]))
		if i > 0 {
			m.Strides = append(m.Strides, int(r.Strides[i-1]))
		}
	}
	if r.Im2col != 0 && len(m.Box) > 2 {
		c := &device.Im2col{Mode: device.Im2colMode(r.Im2col - 1)}
		for i, corners := range m.Box[2:] {
			if i == 0 || c.Mode == device.Im2colAll {
				c.Lower, c.Upper = append(c.Lower, int(int16(corners))), append(c.Upper, int(int16(corners>>16)))
			}
		}
		m.Box, m.Im2col = m.Box[:2], c
	}
	return m, m.Validate()
}

func (d *decoder) replaceField(x *ptx.TensormapReplace) bool {
	switch n := x.Value.Value(); {
	case x.Field == ptx.MapFieldInterleaveLayout && n != 0:
		return d.refuse("with an interleaved layout, such as NC/8HWC8")
	case x.Field == ptx.MapFieldSwizzleMode && n > int64(layout.Swizzle128B):
		return d.refuse("with the swizzle of 96 bytes")
	case x.Field == ptx.MapFieldSwizzleAtomicity && n > 1:
		return d.refuse("with a swizzle that moves 64 bytes at a time, or flips 8")
	}
	a, value, axis := d.address(x.A, x.Space), d.source(x.Value, x.Type), x.Ord.Value()
	return d.eachLane(func(w *warp, l int) {
		p, v, n := a.find(w, l, device.TensorMapBytes, tensorMapAlign), w.visit(l, true), w.reg(value)[l]
		w.note(&v, &p)
		var r mapRecord
		r.read(p.data)
		switch x.Field {
		case ptx.MapFieldGlobalAddress:
			r.Address, r.End = n, 0
		case ptx.MapFieldRank:
			r.LastDim = uint32(n)
		case ptx.MapFieldBoxDim:
			r.Box[axis] = uint32(n)
		case ptx.MapFieldGlobalDim:
			r.Dims[axis] = uint32(n)
		case ptx.MapFieldGlobalStride:
			copy(r.Strides[axis:], []uint64{n}) // the last dimension has none
		case ptx.MapFieldElementStride:
			r.Steps[axis] = uint32(n)
		case ptx.MapFieldElemType:
			r.Element = mapTypeOfReplace(uint8(n))
		case ptx.MapFieldSwizzleMode:
			r.Swizzle = uint8(n)
		case ptx.MapFieldSwizzleAtomicity:
			r.Atomicity = uint8(n)
		case ptx.MapFieldFillMode:
			r.FillsWithNaN = uint8(n)
		}
		r.write(p.data)
		w.marked(l, p).define()
	})
}

func (d *decoder) publishMap(x *ptx.TensormapCpFenceproxy) bool {
	to, from := d.address(x.Dst, ptx.Global), d.address(x.Src, ptx.Shared)
	return d.aligned(func(w *warp) {
		source, target := from.shared(w, 0, device.TensorMapBytes, tensorMapAlign), to.find(w, 0, device.TensorMapBytes, tensorMapAlign)
		read, write := w.visit(0, false), w.visit(0, true)
		w.note(&read, &source)
		w.note(&write, &target)
		copy(target.data, source.data)
		w.marked(0, target).define()
		w.synchronise(allLanes)
		w.proxyFence(allLanes, mapReleased)
	})
}
