package driver

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/gpuisa/gpuisa/device"
)

// pinned implements device.Pinned.
type pinned struct {
	allocation *allocation
	data       []byte
}

// AllocPinned implements device.Device.
func (d *Device) AllocPinned(size int) (device.Pinned, error) {
	a, err := d.allocHost(size)
	if err != nil {
		return nil, err
	}
	p := &pinned{a, a.whole().bytes()}
	if size > 0 {
		d.mu.Lock()
		defer d.mu.Unlock()
		i, _ := d.findPinned(p.data)
		d.pinned = slices.Insert(d.pinned, i, p)
	}
	return p, nil
}

func (d *Device) allocHost(size int) (*allocation, error) {
	b, err := d.newBlock(size, func(size int) (Memory, error) { return d.backend.AllocHost(size) })
	if err != nil {
		return nil, err
	}
	return b.lend(size), nil
}

func (p *pinned) Bytes() []byte { return p.data }

func (p *pinned) Free() error {
	d := p.allocation.block.device
	d.mu.Lock()
	if i, found := d.findPinned(p.data); found && d.pinned[i] == p {
		d.pinned = slices.Delete(d.pinned, i, i+1)
	}
	d.mu.Unlock()
	return p.allocation.Free()
}

func address(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

// findPinned searches for the memory that starts where data does. The device must be locked.
func (d *Device) findPinned(data []byte) (int, bool) {
	return slices.BinarySearchFunc(d.pinned, address(data), func(p *pinned, start uintptr) int { return cmp.Compare(address(p.data), start) })
}

// pinnedRegion returns where data lies, if that is in pinned memory.
func (d *Device) pinnedRegion(data []byte) (region, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	i, found := d.findPinned(data)
	if !found {
		i--
	}
	if i < 0 {
		return region{}, false
	}
	p := d.pinned[i]
	offset := address(data) - address(p.data)
	return region{p.allocation, int(offset), len(data)}, offset+uintptr(len(data)) <= uintptr(len(p.data))
}

func (a *allocation) whole() region { return region{a, 0, a.size} }

// bytes returns a region of host memory.
func (r region) bytes() []byte {
	return r.block.memory.(HostMemory).Bytes()[r.offset:][:r.size:r.size]
}

// repeated returns a word of host memory in which every byte has a value. Back ends fill
// only whole words, so the ragged ends of a Fill are uploaded from here.
func (d *Device) repeated(value byte) (region, error) {
	d.mu.Lock()
	table := d.repeats
	d.mu.Unlock()
	if table == nil {
		var err error
		if table, err = d.allocHost(256 * wordBytes); err != nil {
			return region{}, err
		}
		if !table.block.hold() {
			return region{}, errEnded("device")
		}
		data := table.whole().bytes()
		for i := range data {
			data[i] = byte(i / wordBytes)
		}
		table.block.drop()
		// If two goroutines get here, Close frees both tables.
		d.mu.Lock()
		d.repeats = table
		d.mu.Unlock()
	}
	return region{table, int(value) * wordBytes, wordBytes}, nil
}
