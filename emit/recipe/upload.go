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
func (u *uploader) packed(h tensor.Host, pack Packer) tensor.View {
	if u.err != nil || !h.IsSet() {
		return tensor.View{}
	}
	if h = h.Dense(); h.Count() == 0 {
		return h.On(device.Null)
	}
	if pack != nil {
		data := pack(h.Data, h.Extent(0), len(h.Data)/h.Extent(0))
		h = tensor.Dense(dtype.U8, len(data)).Over(data)
	}
	return u.keep(tensor.Upload(u.device, h))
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
