package cuda

import (
	"fmt"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/internal/thread"
	"github.com/gpuisa/gpuisa/internal/nvidia"
)

type allocation struct {
	*Device
	address uint64
}

// Alloc implements device.Device.
func (d *Device) Alloc(size int) (device.Buffer, error) {
	return d.thread.Alloc(size, func(size int) (thread.Allocation, error) {
		a := &allocation{Device: d}
		return a, d.check("cuMemAlloc", d.api.CuMemAlloc(&a.address, uintptr(size)))
	})
}

func (a *allocation) Read(dst []byte, offset int) error {
	return a.check("cuMemcpyDtoH", a.api.CuMemcpyDtoH(dst, a.address+uint64(offset), uintptr(len(dst))))
}

func (a *allocation) Write(src []byte, offset int) error {
	return a.check("cuMemcpyHtoD", a.api.CuMemcpyHtoD(a.address+uint64(offset), src, uintptr(len(src))))
}

func (a *allocation) Free() error { return a.check("cuMemFree", a.api.CuMemFree(a.address)) }

// encoder implements device.Encoder on the device's thread.
type encoder struct{ *Device }

func (e encoder) Address(b device.Buffer) (uint64, error) {
	a, err := thread.Resolve[*allocation](e.thread, b)
	if err != nil {
		return 0, err
	}
	return a.address + uint64(b.Offset), nil
}

func (e encoder) EncodeTensorMap(dst []byte, m device.TensorMap) error {
	address, err := e.Address(m.Buffer)
	if err != nil {
		return err
	}
	// Whole arrays, since the driver refuses null strides even where it reads none.
	var dims, strides [5]uint64
	var box, steps [5]uint32
	for i := range m.Dims {
		dims[i], box[i], steps[i] = uint64(m.Dims[i]), uint32(m.Box[i]), uint32(m.ElementStride(i))
	}
	for i, stride := range m.Strides {
		strides[i] = uint64(stride)
	}
	encoded := alignedBytes(device.TensorMapBytes)
	result := e.api.CuTensorMapEncodeTiled(unsafe.Pointer(&encoded[0]), int32(nvidia.MapTypeOf(m.Element, m.FlushDenormals, m.Padded)), uint32(len(m.Dims)), address,
		dims[:], strides[:], box[:], steps[:], int32(m.Interleave), int32(m.Swizzle), int32(m.L2Promotion), int32(m.Fill))
	copy(dst, encoded)
	return e.check(fmt.Sprintf("encoding a tensor map of %v on %s", m.Element, e.info.Target), result)
}

// alignedBytes returns memory that is aligned for any parameter, of which a tensor map asks the most.
func alignedBytes(size int) []byte {
	const align = device.TensorMapBytes
	b := make([]byte, size+align)
	return b[-uintptr(unsafe.Pointer(&b[0]))%align:][:size]
}
