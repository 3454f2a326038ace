package kernels

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A Tensor is a matrix in global memory.
type Tensor struct {
	// Type is a PTX type, or 2of4 or 1of2 for the codes of a sparse matrix.
	Name, Type string
	Rows, Cols int
	// Order is row, col, or scale for the tiles that block-scaled kernels read.
	Order string
	// Steps, if it is set, is the order: how far each bit of a row's number moves an element, and then each bit of a column's.
	Steps [][]int
	// Role is in, out, or zero for memory that the kernel needs cleared.
	Role string
}

func (t Tensor) format() minifloat.Format {
	for f := minifloat.F16; f <= minifloat.UE4M3; f++ {
		if f.String() == t.Type {
			return f
		}
	}
	return 0
}

// values returns an input's elements, row by row. They are exact in every type, and
// so are sums of their products in f32, whatever the order.
func (t Tensor) values() []float32 {
	choices := []float32{-3, -2, -1, 0, 1, 2, 3}
	switch {
	case strings.HasPrefix(t.Name, "SF"):
		choices = []float32{0.5, 1, 2, 4}
	case t.Type == "2of4":
		choices = []float32{0b0100, 0b1000, 0b1001, 0b1100, 0b1101, 0b1110}
	case t.Type == "1of2":
		choices = []float32{0b0100, 0b1110}
	}
	random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name))), 1))
	values := make([]float32, t.Rows*t.Cols)
	for i := range values {
		values[i] = choices[random.IntN(len(choices))]
	}
	return values
}

// index returns an element's place in memory. It does not call package layout, which is under test.
func (t Tensor) index(row, col int) (index int) {
	if t.Steps != nil {
		for axis, at := range [...]int{row, col} {
			for bit, step := range t.Steps[axis] {
				index += at >> bit & 1 * step
			}
		}
		return index
	}
	switch t.Order {
	case "col":
		return col*t.Rows + row
	case "scale":
		return (row/128*(t.Cols/4)+col/4)*512 + row%32*16 + row%128/32*4 + col%4
	}
	return row*t.Cols + col
}

func (t Tensor) encode() []byte {
	stored := make([]float32, t.Rows*t.Cols)
	if t.Role == "in" {
		for i, v := range t.values() {
			stored[t.index(i/t.Cols, i%t.Cols)] = v
		}
	}
	var data []byte
	switch t.Type {
	case "s4", "2of4", "1of2":
		for pair := range slices.Chunk(convert[int8](stored), 2) {
			data = append(data, byte(pair[0]&15|pair[1]<<4))
		}
	case "s8":
		data = device.Bytes(convert[int8](stored))
	case "s32":
		data = device.Bytes(convert[int32](stored))
	default:
		data = t.format().Pack(nil, stored, minifloat.NearestEven)
	}
	if t.Role == "out" {
		return bytes.Repeat([]byte{0xff}, len(data))
	}
	return data
}

func (t Tensor) decode(data []byte) (values []float32) {
	switch t.Type {
	case "s8":
		return convert[float32](convert[int8](data))
	case "s32":
		for i := 0; i < len(data); i += 4 {
			values = append(values, float32(int32(binary.LittleEndian.Uint32(data[i:]))))
		}
		return values
	}
	return t.format().Unpack(nil, data)
}

func convert[To, From device.Number](from []From) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = To(v)
	}
	return to
}
