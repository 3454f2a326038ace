package cuda

import (
	"fmt"
	"runtime"
	"sync"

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
		e.dims[i], e.box[i], e.steps[i] = uint64(m.Dims[i]), uint32(m.Box[i]), uint32(m.ElementStride(i))
	}
	for i, stride := range m.Strides {
		e.strides[i] = uint64(stride)
	}
	encoded := e.room[-addressOf(&e.room)%device.TensorMapBytes:][:device.TensorMapBytes]
	clear(encoded)
	e.args = [...]uintptr{
		addressOf(&encoded[0]), uintptr(nvidia.MapTypeOf(m.Element, m.FlushDenormals, m.Padded)), uintptr(len(m.Dims)), uintptr(address),
		addressOf(&e.dims), addressOf(&e.strides), addressOf(&e.box), addressOf(&e.steps),
		uintptr(m.Interleave), uintptr(m.Swizzle), uintptr(m.L2Promotion), uintptr(m.Fill),
	}
	if result := invoke(g.hot.encodeMap, e.args[:]); result != cu.CUDA_SUCCESS {
		return g.check(fmt.Sprintf("encoding a tensor map of %v on %s", m.Element, g.info.Target), result)
	}
	if g.version <= lastMisjudgingDriver && isSmall(&m) {
		encoded[largeTensorBit/8] &^= 1 << (largeTensorBit % 8)
	}
	copy(dst, encoded)
	return nil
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
