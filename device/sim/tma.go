package sim

import (
	"bytes"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

func (d *decoder) tensorCopy(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.CpAsyncBulkTensor:
		if x.DstSpace == ptx.Global {
			return d.storeBox(d.boxOperands(x.TensorMap, x.Coords, x.Mode), d.address(x.Src, ptx.Shared), 0)
		}
		return d.loadBox(x)
	case *ptx.CpReduceAsyncBulkTensor:
		d.program.ordered = true
		return d.storeBox(d.boxOperands(x.TensorMap, x.Coords, x.Mode), d.address(x.Src, ptx.Shared), x.Op)
	case *ptx.TensormapReplace:
		return d.replaceField(x)
	case *ptx.TensormapCpFenceproxy:
		return d.publishMap(x)
	}
	return false
}

type boxOperands struct {
	tensorMap address
	coords    []operand
	fourRows  bool // the coordinates are a column and four rows
	mode      ptx.LoadMode
	offsets   []operand // of an im2col load
	meter     int       // its index in launch.meters, or -1
}

func (d *decoder) boxOperands(tensorMap ptx.Operand, coords []ptx.Operand, mode ptx.LoadMode) boxOperands {
	fourRows := mode == ptx.LoadModeGather4 || mode == ptx.LoadModeScatter4
	return boxOperands{tensorMap: d.address(tensorMap, 0), coords: d.sources(coords, ptx.S32), fourRows: fourRows, mode: mode, meter: len(d.program.profiled) - 1}
}

// A box is what one TMA copy moves: rows along the innermost dimension, which follow one another in shared memory.
type box struct {
	*device.TensorMap
	image *chunkList
	rows  [][]byte // the part of each row that lies inside the tensor
	spans []span
	skip  int // bytes of a row before that part
	width int // bytes of a row in global memory
	// A chunk of shared memory holds this many bytes of a row; the rest is padding.
	perChunk int
	pitch    int // between rows in shared memory
}

const boxAlign = 128

func (w *warp) tensorMapAt(lane int, o *boxOperands) *device.TensorMap {
	p, v := o.tensorMap.find(w, lane, device.TensorMapBytes, tensorMapAlign), w.visit(lane, false)
	if p.global() {
		v.crossesProxy, v.readsMap = true, true
		w.note(&v, &p)
	}
	m, err := w.cluster.decodeMap([device.TensorMapBytes]byte(p.data))
	switch mode, unrolls := im2colModes[o.mode]; {
	case err != nil:
		w.fail(lane, InvalidDescriptor, "%v", err)
	case m.Im2col == nil && unrolls:
		w.fail(lane, InvalidDescriptor, "the tensor map is for tiled copies; set its Im2col")
	case m.Im2col != nil && (!unrolls || mode != m.Im2col.Mode):
		w.fail(lane, InvalidDescriptor, "the tensor map is for %s copies", [...]string{"im2col", "im2col::w", "im2col::w::128"}[m.Im2col.Mode])
	case o.fourRows && (len(m.Dims) != 2 || m.Box[1] != 1):
		w.fail(lane, InvalidDescriptor, "the tensor map's box is %v; four-row copies need two dimensions and a box of one row", m.Box)
	case !o.fourRows && len(m.Dims) != len(o.coords):
		w.fail(lane, InvalidDescriptor, "the tensor map has %d dimensions, and the instruction %d", len(m.Dims), len(o.coords))
	}
	return m
}

func (c *cluster) decodeMap(data [device.TensorMapBytes]byte) (*device.TensorMap, error) {
	if m := c.maps[data]; m != nil {
		return m, nil
	}
	var r mapRecord
	r.read(slices.Clone(data[:]))
	m, err := r.decode(c.regions)
	if err != nil {
		return nil, err
	}
	return keep(&c.maps, data, &m), nil
}

func (w *warp) findBox(lane int, o *boxOperands, stores bool) *box {
	b := &box{TensorMap: w.tensorMapAt(lane, o), perChunk: chunkBytes}
	bits := b.Element.Bits()
	var corner point
	for i, c := range o.coords {
		if corner[i] = int(int32(w.reg(c)[lane])); corner[i] < 0 && stores {
			w.fail(lane, Illegal, "coordinate %d is %d; those of a store cannot be negative", i, corner[i])
		}
	}
	if corner[0]*bits%(8*chunkBytes) != 0 {
		w.fail(lane, Misaligned, "the box starts %g bytes into a row; that must be a multiple of %d", float64(corner[0]*bits)/8, chunkBytes)
	}
	if b.Padded {
		if stores && bits == 4 {
			w.fail(lane, InvalidDescriptor, "the tensor map has padded %v, which TMA can only load", b.Element)
		}
		b.perChunk = chunkBytes * bits / 8
	}
	b.width = b.Box[0] * bits / 8
	b.pitch = max(b.width/b.perChunk*chunkBytes, b.Swizzle.Bytes())
	counts, count := [maxRank]int{1: 4}, 4
	var pixels []point
	if b.Im2col != nil {
		pixels = w.pixels(lane, b.TensorMap, corner, o, stores)
		count = len(pixels)
	} else if !o.fourRows {
		count = 1
		for i := 1; i < len(b.Dims); i++ {
			counts[i] = (b.Box[i] + b.ElementStrides[i] - 1) / b.ElementStrides[i]
			count *= counts[i]
		}
	}
	if count > nvidia.MostSharedBytes()/b.pitch {
		w.fail(lane, OutOfBounds, "the box has %d rows of %d bytes, which no shared memory holds", count, b.pitch)
	}
	first, end := max(corner[0], 0), min(corner[0]+b.Box[0], b.Dims[0])
	b.rows, b.spans, b.skip = make([][]byte, count), make([]span, 0, count), (first-corner[0])*bits/8
	start := b.Buffer.Memory.(mapped).of.address + uint64(b.Buffer.Offset+first*bits/8)
	var steps [maxRank]int // that the row is along each dimension
	for row := range b.rows {
		address, inside, carry := start, first < end, true
		for i := 1; i < len(b.Dims); i++ {
			var at int
			switch {
			case pixels != nil:
				at = pixels[row][i]
			case o.fourRows:
				at = corner[1+row]
			default:
				if at = corner[i] + steps[i]*b.ElementStrides[i]; carry {
					steps[i]++
					carry = steps[i] == counts[i]
					steps[i] *= int(flag(!carry))
				}
			}
			address, inside = address+uint64(at)*uint64(b.Strides[i-1]), inside && at >= 0 && at < b.Dims[i]
		}
		if inside {
			b.rows[row] = w.locate(lane, ptx.Global, address, (end-first)*bits/8, 1).data
			if avx.Available {
				avx.Prefetch(b.rows[row])
			}
			b.spans = append(b.spans, span{address, address + uint64(len(b.rows[row]))})
		}
	}
	if b.confine(w, lane); stores {
		b.checkTail(w, lane)
	}
	w.countRows(o.meter, b.spans)
	return b
}

// An imagePlace is all that decides where the chunks of a box's image lie.
type imagePlace struct {
	address             uint64
	swizzle             layout.Swizzle
	rows, pitch, perRow int
}

// locate lists and checks the chunks of the box's image, whose address has a lineage. It is at the same place in every block.
func (b *box) locate(w *warp, lane int, image location, from node) {
	c, place := w.cluster, imagePlace{image.address, b.Swizzle, len(b.rows), b.pitch, b.width / b.perChunk}
	if b.image = c.images[place]; b.image == nil {
		b.image = keep(&c.images, place, newChunkList(place.rows*place.perRow, func(i int) uint32 {
			return b.Swizzle.Apply(uint32(int(image.address) + i/place.perRow*b.pitch + i%place.perRow*chunkBytes))
		}))
	}
	if i := b.image.outside(image.block); i >= 0 {
		w.fail(lane, OutOfBounds, "the box reaches shared address %#x; %s", sharedStart+b.image.offsets[i], image.block.extent())
	}
	b.image.confine(w, lane, from)
}

// chunks visits the chunks of the box's image, with the row and the byte of it that each holds.
func (b *box) chunks(visit func(offset uint32, row, at int)) {
	perRow := b.width / b.perChunk
	for row := range b.rows {
		for i, offset := range b.image.offsets[row*perRow:][:perRow] {
			visit(offset, row, i*b.perChunk)
		}
	}
}

// inside returns the bytes of a chunk that lie in the tensor. A box starts at a whole chunk, so they are its first.
func (b *box) inside(row, at int) []byte {
	data := b.rows[row]
	if at -= b.skip; at < 0 || at >= len(data) {
		return nil
	}
	return data[at:min(at+b.perChunk, len(data))]
}

// outsideNaN is a NaN in every float type of 16 bits or more.
const outsideNaN = "\xf7\x7f"

//go:norace
func (b *box) load(shared []byte) {
	var fill [chunkBytes]byte
	if b.Fill == device.FillNaN {
		copy(fill[:], bytes.Repeat([]byte(outsideNaN), chunkBytes/2))
	}
	rounds, perRow := b.Element == dtype.TF32, b.width/b.perChunk
	for row, data := range b.rows {
		offsets := b.image.offsets[row*perRow:][:perRow]
		if len(data) == perRow*chunkBytes && !rounds {
			for i, offset := range offsets {
				*(*[chunkBytes]byte)(shared[offset:]) = [chunkBytes]byte(data[i*chunkBytes:])
			}
			continue
		}
		for i, offset := range offsets {
			chunk := shared[offset:][:b.perChunk]
			n := copy(chunk, b.inside(row, i*b.perChunk))
			copy(chunk[n:], fill[:])
			for i := 0; rounds && i < n; i += 4 {
				putBytes(chunk[i:][:4], uint64(minifloat.TF32.FromFloat32(minifloat.F32.Float32(uint32(getBytes(chunk[i:][:4]))))))
			}
		}
	}
}

func (d *decoder) loadBox(x *ptx.CpAsyncBulkTensor) bool {
	operands, ranks := d.boxOperands(x.TensorMap, x.Coords, x.Mode), d.source(x.CtaMask, ptx.B16)
	to, barrier := d.address(x.Dst, x.DstSpace), d.address(x.Mbar, x.DstSpace)
	operands.offsets = d.sources(x.Im2col, ptx.U16)
	d.program.bulkFills = true
	paired := x.CTAGroup == ptx.CTAGroup2
	barrier.cluster = barrier.cluster || paired
	return d.eachLane(func(w *warp, l int) {
		b := w.findBox(l, &operands, false)
		target, signal := to.shared(w, l, 0, boxAlign), barrier.mbarrierPlace(w, l)
		b.locate(w, l, target, to.from)
		use := w.useGlobal(l, byBulk, false, b.spans)
		for i, receiver := range w.receivers(l, target.block, x.Multicast, ranks) {
			image, listener := target.within(receiver), receiver
			if paired {
				// The barrier's address chooses the even or the odd block of each pair that receives.
				listener = w.pairOf(l, receiver)[signal.block.rank&1]
			}
			v := w.track(l, w.mbarrierAt(l, w.signalled(l, signal, listener, x.Multicast)), len(b.rows)*b.width, func() {
				b.load(image.block.shared)
				w.cluster.endUse(use)
			})
			if v.touchChunks(&receiver.shadow, b.image.offsets); i == 0 {
				v.copiesFrom(b.spans, x.Multicast)
			}
			b.loadMarks(w, l, image)
		}
	})
}

// packSixes returns the low six bits of each byte of a chunk, end to end.
func packSixes(chunk []byte) []byte {
	packed := make([]byte, 0, chunkBytes)
	for four := range slices.Chunk(chunk, 4) {
		packed = append(packed, four[0]&63|four[1]<<6, four[1]&63>>2|four[2]<<4, four[2]&63>>4|four[3]<<2)
	}
	return packed
}

// reducedType returns the type in which a tensor is reduced, or 0 if it cannot be.
func reducedType(e dtype.Type) ptx.Type {
	if e.IsInteger() && e.Bits() >= 32 || e == dtype.F16 || e == dtype.BF16 || e == dtype.F32 {
		return nvidia.PTXType(e)
	}
	return 0
}

func (d *decoder) storeBox(operands boxOperands, from address, op ptx.Op) bool {
	return d.eachLane(func(w *warp, l int) {
		b, image := w.findBox(l, &operands, true), from.shared(w, l, 0, boxAlign)
		b.locate(w, l, image, from.from)
		var combine combiner
		if t := reducedType(b.Element); op != 0 {
			if t == 0 || t.Kind() == ptx.FloatKind && op != ptx.OpAdd && op != ptx.OpMin && op != ptx.OpMax {
				w.fail(l, InvalidDescriptor, "the tensor holds %v, which has no reduction %v", b.Element, op)
			}
			combine = reducer(op, t, true)
		}
		source := image.block.shared[image.address-sharedStart:]
		v := w.storeLater(l, b.spans, source[:min(len(source), len(b.rows)*b.pitch)], op != 0, func() {
			b.chunks(func(offset uint32, row, at int) {
				chunk := image.block.shared[offset:][:chunkBytes]
				if b.Padded {
					chunk = packSixes(chunk)
				}
				combine.apply(b.inside(row, at), chunk)
			})
		})
		v.touchChunks(&image.block.shadow, b.image.offsets)
		b.storeMarks(w, l, image, reducedBytes(op, reducedType(b.Element)))
	})
}
