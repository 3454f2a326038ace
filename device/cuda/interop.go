package cuda

import (
	"errors"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
)

// Address returns a buffer's address on the GPU, to hand to another CUDA library. That of device.Null is 0.
// Free waits for that library's work only if it is on one of this device's streams.
func (d *Device) Address(b device.Buffer) (uint64, error) {
	if b.IsNull() {
		return 0, nil
	}
	span, err := d.front.Export(b)
	if err != nil {
		return 0, err
	}
	return addressIn(span), nil
}

// Wrap returns a buffer for memory that another library has allocated on this GPU. That library still owns it:
// Free only ends the buffer. Two buffers that wrap the same bytes are not known to overlap, so slice one instead.
func (d *Device) Wrap(address uint64, size int) (device.Buffer, error) {
	if address == 0 {
		return device.Null, errors.New("cannot wrap the address 0; a null pointer is device.Null")
	}
	// A buffer's Offset tells how it is aligned.
	offset := address % device.Alignment
	return d.front.Adopt(&memory{address: address - offset}, int(offset), size)
}

// Handle returns a stream's CUstream, which is also a cudaStream_t. It is valid until the stream's Close.
// From then on Sync, and the freeing of memory, also wait for what another library has put on it.
func (d *Device) Handle(s device.Stream) (uintptr, error) {
	q, err := d.front.ExportQueue(s)
	if err != nil {
		return 0, err
	}
	return q.(*queue).stream, nil
}

// WrapStream returns a stream for another library's CUstream, of this GPU's primary context; 0 is the default stream.
// That library still owns it, and must keep it, and not capture it, until the stream is closed and its work is done.
func (d *Device) WrapStream(handle uintptr) device.Stream {
	return d.front.AdoptQueue(&queue{gpu: d.gpu, stream: handle, borrowed: true})
}

// Enqueue calls work with the GPU's context current, for it to put another library's work on the CUstream of s.
// Its error becomes the stream's. In a capture it is called once, before Capture returns, and what it queues becomes
// part of the graph. It must not call the device, so get its addresses first.
//
// The error is for a stream of another device.
func (d *Device) Enqueue(s device.Stream, work func(stream uintptr) error) error {
	return d.front.Native(s, func(to driver.Commands) error {
		return d.gpu.within(func() error { return work(to.(interface{ handle() uintptr }).handle()) })
	})
}
