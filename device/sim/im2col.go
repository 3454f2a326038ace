package sim

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A point is coordinates in a tensor.
type point [maxRank]int

// im2colModes gives the kind of tensor map that each mode of a copy needs. The tiled ones are absent.
var im2colModes = map[ptx.LoadMode]device.Im2colMode{
	ptx.LoadModeIm2col: device.Im2colAll, ptx.LoadModeIm2colNoOffs: device.Im2colAll,
	ptx.LoadModeIm2colW: device.Im2colW, ptx.LoadModeIm2colW128: device.Im2colW128,
}

// A pixelWalk goes through the places of a filter's corner, along the width first and from image to image last.
type pixelWalk struct {
	*device.TensorMap
	at    point
	shift int // of the places along the width
}

func (p *pixelWalk) bounds(axis int) (first, end int) {
	return p.Im2col.Lower[axis-1] + p.shift, p.Dims[axis] + p.Im2col.Upper[axis-1] + p.shift
}

// next returns the place, and moves on.
func (p *pixelWalk) next() point {
	at := p.at
	for axis := 1; axis <= len(p.Im2col.Lower); axis++ {
		first, end := p.bounds(axis)
		if p.at[axis] += p.ElementStrides[axis]; p.at[axis] < end {
			return at
		}
		p.at[axis] = first
	}
	p.at[len(p.Dims)-1] += p.ElementStrides[len(p.Dims)-1]
	return at
}

// pixels returns where each row of an im2col copy comes from or goes to.
func (w *warp) pixels(lane int, m *device.TensorMap, corner point, o *boxOperands, stores bool) (rows []point) {
	offset := func(i int, name string, limit int) int {
		n := int(uint16(w.reg(o.offsets[i])[lane]))
		if n >= limit {
			w.fail(lane, Illegal, "%s is %d; it must be below %d", name, n, limit)
		}
		return n
	}
	walk, count, groups, halo, tap := pixelWalk{TensorMap: m, at: corner}, m.Box[1], 1, 0, point{}
	switch {
	case len(o.offsets) == 0:
	case m.Im2col.Mode == device.Im2colAll:
		for i := range o.offsets {
			tap[1+i] = offset(i, "an im2col offset", 1<<(16/len(o.offsets)))
		}
	default:
		halo, walk.shift = offset(0, "wHalo", [...]int{device.Im2colW: 512, device.Im2colW128: 32}[m.Im2col.Mode]), offset(1, "wOffset", 32)
		walk.at[1] += walk.shift
	}
	if m.Im2col.Mode == device.Im2colW128 {
		count, groups = 128, 4
	}
	for axis := 1; axis <= len(m.Im2col.Lower); axis++ {
		switch first, end := walk.bounds(axis); {
		case stores && (first < 0 || end > m.Dims[axis]):
			w.fail(lane, InvalidDescriptor, "the im2col corners are %v and %v; those of a store must lie inside the image", m.Im2col.Lower, m.Im2col.Upper)
		case walk.at[axis] >= end || walk.at[axis] < first && m.Im2col.Mode == device.Im2colAll:
			w.fail(lane, Illegal, "coordinate %d is %d; the tensor map's corners allow %d to %d", axis, corner[axis], first-walk.shift, end-walk.shift-1)
		}
	}
	rows = make([]point, count+groups*halo)
	for i := range count {
		rows[i] = walk.next()
		for axis, by := range tap {
			rows[i][axis] += by
		}
		// Each group's halo is the pixels after it. The halos follow all the groups, a pixel of each in turn.
		for ahead, j := walk, 0; (i+1)%(count/groups) == 0 && j < halo; j++ {
			rows[count+j*groups+i/(count/groups)] = ahead.next()
		}
	}
	return rows
}
