package main

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/edsrzf/mmap-go"
	"github.com/nlpodyssey/safetensors"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// A source gives the tensor of a name, which must have the shape.
type source func(name string, shape ...int) (tensor.Host, error)

// A checkpoint is a model's safetensors, mapped into memory.
type checkpoint struct {
	files   []mmap.MMap
	tensors map[string]safetensors.TensorView
}

// open maps model.safetensors, or the shards that an index lists.
func (c *checkpoint) open(dir string) error {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if _, err := readJSON(dir, "model.safetensors.index.json", &index); os.IsNotExist(err) {
		index.Files = map[string]string{"": "model.safetensors"}
	} else if err != nil {
		return err
	}
	c.tensors = map[string]safetensors.TensorView{}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(index.Files))) {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("model.safetensors.index.json lists %q, which is outside its folder", name)
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		data, err := mmap.Map(file, mmap.RDONLY, 0)
		c.files = append(c.files, data)
		all, damage := safetensors.Deserialize(data)
		if err = cmp.Or(damage, err, file.Close()); err != nil {
			return fmt.Errorf("%s is not a whole safetensors file: %w", name, err)
		}
		for _, t := range all.Tensors() {
			c.tensors[t.Name] = t.TensorView
		}
	}
	return nil
}

func (c *checkpoint) close() {
	for _, data := range c.files {
		_ = data.Unmap() // Nothing was written.
	}
}

// tensor is a source.
func (c *checkpoint) tensor(name string, shape ...int) (tensor.Host, error) {
	stored, ok := c.tensors[name]
	if !ok {
		return tensor.Host{}, fmt.Errorf("the safetensors have no %s", name)
	}
	t, _ := dtype.Parse(strings.ToLower(stored.DType().String()))
	if !t.IsFloat() || !slices.EqualFunc(stored.Shape(), shape, func(a uint64, b int) bool { return a == uint64(b) }) {
		return tensor.Host{}, fmt.Errorf("%s is %v of %v; config.json wants %v of floats", name, stored.Shape(), stored.DType(), shape)
	}
	return tensor.Dense(t, shape...).Over(stored.Data()), nil
}

// randomTensor is a source whose numbers depend only on the name. A matrix keeps the size of what it multiplies, and a norm's weights
// are near 1. The rows overlap in one short run of numbers, so that billions of weights take no time to make.
func randomTensor(name string, shape ...int) (tensor.Host, error) {
	const rowStride = 37
	l, mean, spread := tensor.Dense(dtype.BF16, shape...), 1.0, 0.5
	if len(shape) == 2 {
		l, mean, spread = tensor.Strided(dtype.BF16, shape, []int{rowStride, 1}), 0, math.Sqrt(3/float64(shape[1]))
	}
	random, values := rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(name))), 0), make([]float32, l.Bytes()/dtype.BF16.Bytes(1))
	for i := range values {
		values[i] = float32(mean + spread*float64(int16(random.Uint64()))/(1<<15))
	}
	run, err := tensor.New(dtype.BF16, values, len(values))
	return l.Over(run.Data), err
}
