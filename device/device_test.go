package device_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

// hostMemory is the least Memory.
type hostMemory struct{ data []byte }

func (m *hostMemory) Read(dst []byte, offset int) error  { copy(dst, m.data[offset:]); return nil }
func (m *hostMemory) Write(src []byte, offset int) error { copy(m.data[offset:], src); return nil }
func (m *hostMemory) Free() error                        { return nil }

func buffer(size int) device.Buffer {
	return device.Buffer{Memory: &hostMemory{make([]byte, size)}, Size: size}
}

// wantError wants no error when text is empty.
func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want %q", err, text)
	}
}

func ExampleTensorMap() {
	matrix := buffer(1000 * 500 * 2)
	tile := device.TensorMap{
		Buffer: matrix, Element: dtype.BF16,
		Dims: []int{500, 1000}, Strides: []int{500 * 2},
		Box: []int{64, 128}, Swizzle: layout.Swizzle128B,
	}
	fmt.Println(tile.Validate())
	// Output: tensor map: the stride of dimension 1 is 1000 bytes; it must be a multiple of 16, from 0 to below 2^40
}

func TestTensorMapRules(t *testing.T) {
	type M = device.TensorMap
	corners := func(lower, upper int) *device.Im2col { return &device.Im2col{Lower: []int{lower}, Upper: []int{upper}} }
	for _, c := range []struct {
		change func(*M)
		want   string
	}{
		{func(*M) {}, ""},
		{func(m *M) { m.Dims, m.Strides, m.Box = []int{1 << 32}, nil, []int{8} }, ""},
		{func(m *M) { m.Element, m.Box[0] = dtype.E2M1, 256 }, ""},
		{func(m *M) { m.Element, m.Padded, m.Box[0] = dtype.E2M3, true, 128 }, ""},
		{func(m *M) { m.Interleave, m.Box[0] = device.Interleave16B, 3 }, ""},
		{func(m *M) { m.Buffer = device.Null }, "is null"},
		{func(m *M) { m.Buffer.Offset = 8 }, "multiple of 16 bytes"},
		{func(m *M) { m.Buffer.Offset, m.Element, m.Padded = 16, dtype.E2M1, true }, "multiple of 32 bytes"},
		{func(m *M) { m.Element = 0 }, "Element is not set"},
		{func(m *M) { m.L2Promotion = 4 }, "not a declared constant"},
		{func(m *M) { m.Element, m.Fill = dtype.E4M3, device.FillNaN }, "NaN fill"},
		{func(m *M) { m.Interleave = device.Interleave32B }, "needs the 32-byte swizzle"},
		{func(m *M) { m.Interleave, m.Element, m.Padded = device.Interleave16B, dtype.E3M2, true }, "cannot be interleaved"},
		{func(m *M) { m.Interleave, m.Dims = device.Interleave16B, m.Dims[:2] }, "3 to 5"},
		{func(m *M) { m.Swizzle, m.Element, m.Padded = layout.Swizzle64B, dtype.E2M1, true }, "128-byte swizzle or none"},
		{func(m *M) { m.Dims = make([]int, 6) }, "1 to 5"},
		{func(m *M) { m.Strides = append(m.Strides, 16) }, "3 dimensions need 2"},
		{func(m *M) { m.Box = nil }, "its box has 0"},
		{func(m *M) { m.ElementStrides = []int{1} }, "1 element strides"},
		{func(m *M) { m.ElementStrides = []int{1, 9, 1} }, "element stride 1 is 9"},
		{func(m *M) { m.Dims[1] = 0 }, "dimension 1 is 0"},
		{func(m *M) { m.Dims[2] = 1<<32 + 1 }, "1 to 2^32"},
		{func(m *M) { m.Box[1] = 257 }, "box dimension 1 is 257"},
		{func(m *M) { m.Strides[1] = 1 << 40 }, "stride of dimension 2"},
		{func(m *M) { m.Box[0] = 12 }, "is 24 bytes"},
		{func(m *M) { m.Box[0] = 72 }, "wider than the swizzle's 128"},
		{func(m *M) { m.Element, m.Dims[0] = dtype.E2M1, 255 }, "even"},
		{func(m *M) { m.Element, m.Padded = dtype.E2M1, true }, "a multiple of 128, and 128"},
		{func(m *M) { m.Element = dtype.E2M3 }, "6 must"},
		{func(m *M) { m.Box, m.Im2col = []int{64, 1024}, corners(0, -9) }, ""},
		{func(m *M) { m.Im2col = corners(0, 0) }, "1 to 256 channels"},
		{func(m *M) { m.Box, m.Im2col = m.Box[:2], &device.Im2col{} }, "each must have 1 numbers"},
		{func(m *M) { m.Box, m.Im2col = m.Box[:2], corners(1, -9) }, "no place for a filter"},
		{func(m *M) { m.Box, m.Im2col = m.Box[:2], corners(-32769, 0) }, "from -32768 to 32767"},
		{func(m *M) { m.Box, m.Swizzle, m.Im2col = m.Box[:2], 0, corners(0, 0); m.Im2col.Mode = device.Im2colW }, "needs 64B or more"},
		{func(m *M) { m.FlushDenormals = true }, "only f32 and tf32 are flushed"},
	} {
		m := M{
			Buffer: buffer(64), Element: dtype.F16, Swizzle: layout.Swizzle128B,
			Dims: []int{256, 10, 2}, Strides: []int{512, 5120}, Box: []int{64, 256, 1},
		}
		c.change(&m)
		wantError(t, m.Validate(), c.want)
	}
}

func TestKernelAndLaunchRules(t *testing.T) {
	on := device.Info{Driver: "test", Format: device.PTX, SharedBytes: 100, BlockThreads: 64}
	code := []byte(".version")
	for want, k := range map[string]device.Kernel{
		"":                    {Code: code, Block: device.Dim3{X: 8, Z: 8}, SharedBytes: 100, Cluster: device.Dim3{Y: 16}},
		"no code":             {},
		"runs PTX":            {Code: []byte{3, 2, 0x23, 7}},
		"101 bytes":           {Code: code, SharedBytes: 101},
		"is 72 threads":       {Code: code, Block: device.Dim3{X: 8, Y: 9}},
		"the block is -1x1x1": {Code: code, Block: device.Dim3{X: -1}},
		"is 32 blocks":        {Code: code, Cluster: device.Dim3{X: 8, Y: 4}},
	} {
		wantError(t, k.Validate(on), want)
	}
	for want, launch := range map[string]device.Launch{
		"":                       {Args: []device.Arg{device.Null, device.U32(0)}},
		"argument 1: it is nil":  {Args: []device.Arg{nil}},
		"pass the value":         {Args: []device.Arg{(*device.TensorMap)(nil)}},
		"pass the argument":      {Args: []device.Arg{struct{ device.Buffer }{}}},
		"argument 2: the scalar": {Args: []device.Arg{device.Null, device.Scalar{}}},
		"argument 1: the scalar": {Args: []device.Arg{device.Value[int8]()}},
		"outside a struct of 8":  {Args: []device.Arg{device.Struct{Size: 8, Fields: []device.Field{{Offset: 4, Value: device.Null}}}}},
		"offset 0: it is nil":    {Args: []device.Arg{device.Struct{Size: 8, Fields: []device.Field{{}}}}},
	} {
		launch.Grid.X = 1
		wantError(t, launch.Validate(), want)
	}
	for grid, want := range map[device.Dim3]string{
		{X: 5}: "", {X: 5, Y: 2}: "", device.Grid(5, 1, 2): "", {X: 1, Y: 1 << 16}: "the grid is 1x65536x1", {X: -1}: "the grid is -1x1x1",
		{}: "empty", {Y: 2}: "empty", {X: 5, Z: 2}: "empty",
	} {
		wantError(t, device.Launch{Grid: grid}.Validate(), want)
	}
	wantError(t, device.Launch{Grid: device.Grid(5, 0, 1)}.Validate(), "empty")
	wantError(t, device.Launch{Grid: device.Grid(5, 1, 0)}.Validate(), "empty")
}

func TestBufferBounds(t *testing.T) {
	whole := buffer(8)
	part := whole.Slice(2, 6).Slice(2, 2)
	wantError(t, part.Write([]byte{1, 2}), "")
	wantError(t, part.Write([]byte{1, 2, 3}), "the buffer has 2")
	wantError(t, device.Null.Read(nil), "is null")
	if got, err := device.Download[uint32](whole); err != nil || got[0] != 0 || got[1] != 0x0201 {
		t.Errorf("got %x, %v", got, err)
	}
	defer func() {
		if recover() == nil {
			t.Error("a slice past the end did not panic")
		}
	}()
	part.Slice(1, 2)
}
