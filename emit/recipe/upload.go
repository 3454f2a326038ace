package recipe

import (
	"cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// An uploader puts tensors on a device, and remembers them. Its first error sticks.
type uploader struct {
	device device.Device
	made   []device.Buffer
	err    error
}

// view copies a tensor. One that is not set stays so.
func (u *uploader) view(h tensor.Host) tensor.View { return u.packed(h, nil) }

// packed is view by way of a Packer, if there is one.
func (u *uploader) packed(h tensor.Host, pack Packer) (v tensor.View) {
	u.oneOf(&v, 0, 1, h, pack)
	return v
}

// oneOf copies the i-th of so many matrices of one size. The first allocates room for all: as a batch, or if they are packed end to end.
func (u *uploader) oneOf(all *tensor.View, i, count int, h tensor.Host, pack Packer) {
	if u.err != nil || !h.IsSet() {
		return
	}
	h = h.Dense()
	data, l := h.Data[:h.Bytes()], h.Layout
	if count > 1 {
		l = tensor.Dense(h.Type(), count, h.Extent(0), h.Extent(1))
	}
	if h.Count() == 0 {
		*all = l.On(device.Null)
		return
	}
	if pack != nil {
		data = pack(data, h.Extent(0), len(data)/h.Extent(0))
		l = tensor.Dense(dtype.U8, count*len(data))
	}
	if i == 0 {
		*all = u.alloc(l)
	}
	if u.err == nil {
		u.err = all.Buffer.Slice(i*len(data), len(data)).Write(data)
	}
}

func (u *uploader) alloc(l tensor.Layout) tensor.View {
	if u.err != nil {
		return tensor.View{}
	}
	return u.keep(tensor.Alloc(u.device, l.Type(), l.Shape()...))
}

func (u *uploader) keep(v tensor.View, err error) tensor.View {
	u.made, u.err = append(u.made, v.Buffer), err
	return v
}

// free releases all that it made, and returns any error so far.
func (u *uploader) free() error {
	for _, b := range u.made {
		u.err = cmp.Or(u.err, b.Free())
	}
	return u.err
}
