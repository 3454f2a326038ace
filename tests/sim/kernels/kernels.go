// Package kernels holds PTX that Triton and nvcc compiled from the sources in tools/testkernels,
// each kernel with its launch, and checks their results on any device. None of their
// layout code is this project's, so they judge the simulator from outside.
package kernels

import (
	"context"
	"embed"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/layout"
)

//go:embed testdata
var committed embed.FS

// A Kernel is PTX and one launch of it.
type Kernel struct {
	Name string
	PTX  []byte
	// Entry names the kernel, if the PTX has several.
	Entry string

	// Computes names the function, such as gemm or softmax, that the result is compared with.
	Computes             string
	Window               Window
	Grid, Block, Cluster [3]int
	Shared               int
	Tensors              []Tensor
	Params               []Param
}

// A Param is a kernel parameter: zeros, overlaid with its fields in order.
type Param struct {
	Size   int
	Fields []Field
}

// A Field is bytes in hexadecimal, a tensor's address, or a map of a tensor.
type Field struct {
	Offset int
	Bytes  string
	Tensor string
	Map    *Map
}

// A Map holds arguments of cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col.
type Map struct {
	Type               int
	Dims, Strides, Box []int
	ElementStrides     []int
	Im2col             *device.Im2col
	Swizzle            layout.Swizzle
}

// All returns the committed kernels.
func All() ([]Kernel, error) {
	folder, err := fs.Sub(committed, "testdata")
	if err != nil {
		return nil, err
	}
	return Read(folder)
}

// Read returns the kernels in a folder, each a NAME.ptx with a NAME.json.
func Read(folder fs.FS) ([]Kernel, error) {
	files, err := fs.Glob(folder, "*.json")
	if err != nil {
		return nil, err
	}
	all := make([]Kernel, len(files))
	for i, file := range files {
		k := &all[i]
		k.Name = strings.TrimSuffix(file, ".json")
		launch, err := fs.ReadFile(folder, file)
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(launch, k); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		if k.PTX, err = fs.ReadFile(folder, k.Name+".ptx"); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func dim3(d [3]int) device.Dim3 { return device.Dim3{X: d[0], Y: d[1], Z: d[2]} }

// Run launches the kernel on inputs that are the same every time, and returns the values of its result, row by row.
// Extra arguments follow its own.
func (k Kernel) Run(ctx context.Context, d device.Device, extra ...device.Arg) (result []float32, err error) {
	buffers := map[string]device.Buffer{}
	for _, t := range k.Tensors {
		if buffers[t.Name], err = device.Upload(d, t.encode()); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, buffers[t.Name].Free()) }()
	}
	args := make([]device.Arg, len(k.Params))
	for i, p := range k.Params {
		if args[i], err = p.arg(buffers); err != nil {
			return nil, err
		}
	}
	kernel := device.Kernel{Code: k.PTX, Name: k.Entry, Block: dim3(k.Block), SharedBytes: k.Shared}
	if cluster := dim3(k.Cluster); cluster.Count() > 1 {
		kernel.Cluster = cluster
	}
	if err := device.Run(ctx, d, kernel, dim3(k.Grid), append(args, extra...)...); err != nil {
		return nil, err
	}
	out := k.result()
	data, err := device.Download[byte](buffers[out.Name])
	return out.decode(data), err
}

func (p Param) arg(buffers map[string]device.Buffer) (device.Arg, error) {
	s := device.Struct{Size: p.Size}
	for _, f := range p.Fields {
		var value device.Arg = buffers[f.Tensor]
		if m := f.Map; m != nil {
			kind := nvidia.MapTypes[m.Type]
			value = device.TensorMap{
				Buffer: buffers[f.Tensor], Element: kind.Element, FlushDenormals: kind.FlushDenormals, Padded: kind.Padded,
				Dims: m.Dims, Strides: m.Strides, Box: m.Box, ElementStrides: m.ElementStrides, Swizzle: m.Swizzle, Im2col: m.Im2col,
			}
		} else if f.Tensor == "" {
			data, err := hex.DecodeString(f.Bytes)
			if err != nil {
				return nil, err
			}
			value = device.Scalar(data)
		}
		s.Fields = append(s.Fields, device.Field{Offset: f.Offset, Value: value})
	}
	return s, nil
}
