package cuda

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
	"github.com/gpuisa/gpuisa/internal/nvidia"
)

// An encoder implements driver.Encoder for one Bind. It enters the context, and pins itself, at its first tensor map.
type encoder struct {
	gpu     *gpu
	entered bool
	pinner  runtime.Pinner

	args [12]uintptr
	// Whole arrays, since the driver refuses null strides even where it reads none.
	dims, strides [5]uint64
	box, steps    [5]uint32
	// room holds a map at a multiple of its size.
	room [2 * device.TensorMapBytes]byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func (e *encoder) finish() {
	if e.entered {
		e.pinner.Unpin()
		e.gpu.leave()
	}
	e.gpu, e.entered = nil, false
	encoders.Put(e)
}

func (*encoder) Address(s driver.Span) (uint64, error) { return addressIn(s), nil }

func (e *encoder) EncodeTensorMap(dst []byte, address uint64, m device.TensorMap) error {
	g := e.gpu
	if !e.entered {
		if err := g.check("cuCtxPushCurrent", g.enter()); err != nil {
			return err
		}
		e.entered = true
		e.pinner.Pin(e)
	}
	for i := range m.Dims {
		e.dims[i], e.steps[i] = uint64(m.Dims[i]), uint32(m.ElementStride(i))
	}
	for i, size := range m.Box {
		e.box[i] = uint32(size)
	}
	for i, stride := range m.Strides {
		e.strides[i] = uint64(stride)
	}
	encoded := e.room[-addressOf(&e.room)%device.TensorMapBytes:][:device.TensorMapBytes]
	clear(encoded)
	if m.Im2col != nil && m.Im2col.Mode != device.Im2colAll && g.api.CuTensorMapEncodeIm2colWide == nil {
		return fmt.Errorf("%w: a tensor map for im2col along the width needs a driver for CUDA 12.8", device.ErrUnsupported)
	}
	if result := e.call(unsafe.Pointer(&encoded[0]), address, &m); result != cu.CUDA_SUCCESS {
		return g.check(fmt.Sprintf("encoding a tensor map of %v on %s", m.Element, g.info.Target), result)
	}
	if g.version <= lastMisjudgingDriver && isSmall(&m) {
		encoded[largeTensorBit/8] &^= 1 << (largeTensorBit % 8)
	}
	copy(dst, encoded)
	return nil
}

// call has the driver encode a map whose lists are in the encoder.
func (e *encoder) call(to unsafe.Pointer, address uint64, m *device.TensorMap) cu.Result {
	kind, rank, api := int32(nvidia.MapTypeOf(m.Element, m.FlushDenormals, m.Padded)), uint32(len(m.Dims)), e.gpu.api
	if m.Im2col == nil {
		e.args = [...]uintptr{
			uintptr(to), uintptr(kind), uintptr(rank), uintptr(address),
			addressOf(&e.dims), addressOf(&e.strides), addressOf(&e.box), addressOf(&e.steps),
			uintptr(m.Interleave), uintptr(m.Swizzle), uintptr(m.L2Promotion), uintptr(m.Fill),
		}
		return invoke(e.gpu.hot.encodeMap, e.args[:])
	}
	var lower, upper []int32
	for i := range m.Im2col.Lower {
		lower, upper = append(lower, int32(m.Im2col.Lower[i])), append(upper, int32(m.Im2col.Upper[i]))
	}
	if m.Im2col.Mode == device.Im2colAll {
		return api.CuTensorMapEncodeIm2col(to, kind, rank, address, e.dims[:], e.strides[:], lower, upper, e.box[0], e.box[1], e.steps[:],
			int32(m.Interleave), int32(m.Swizzle), int32(m.L2Promotion), int32(m.Fill))
	}
	return api.CuTensorMapEncodeIm2colWide(to, kind, rank, address, e.dims[:], e.strides[:], lower[0], upper[0], e.box[0], e.box[1], e.steps[:],
		int32(m.Interleave), int32(m.Im2col.Mode-device.Im2colW), int32(m.Swizzle), int32(m.L2Promotion), int32(m.Fill))
}

// A bit of a tensor map tells Blackwell that the tensor spans 128 KiB or more. Drivers up to CUDA 13.1 also set it for
// some smaller ones with strides, and TMA then faults. As CUTLASS does, we clear it on any GPU: older ones ignore it.
const (
	lastMisjudgingDriver = 13010
	largeTensorBit       = 64 + 21
	largeTensorBytes     = 128 << 10
)

// isSmall reports whether a tensor's last byte lies less than largeTensorBytes from its start.
func isSmall(m *device.TensorMap) bool {
	span := (m.Dims[0]*m.Element.Bits() + 7) / 8
	for i, stride := range m.Strides {
		// A factor is cut where it alone decides, lest the product overflow.
		span += min(m.Dims[i+1]-1, largeTensorBytes) * min(stride, largeTensorBytes)
	}
	return span < largeTensorBytes
}
