package sim_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/layout"
)

// kernelsIn returns the kernels of a text that passes gpuisa check, and none for another.
func kernelsIn(code []byte) (found []*ptx.Function) {
	m, err := parser.Parse("", code)
	for i := 0; err == nil && i < len(m.Body); i++ {
		if in := m.Body[i]; in.Kind() == ptx.FunctionStatement && m.FunctionOf(in).Kernel && !m.FunctionOf(in).Bodiless {
			found = append(found, m.FunctionOf(in))
		}
	}
	return found
}

// launchBlind runs a kernel of which nothing is known but its text. Each 64-bit
// parameter gets a buffer of zeros, each of 128 bytes a tensor map, each 32-bit integer 64, and all else zero.
// It returns what the buffers hold afterwards.
func launchBlind(t *testing.T, code []byte, f *ptx.Function, bufferBytes int, patience time.Duration) (memory []byte, err error) {
	d := sim.Config{Output: io.Discard}.Open()

	var args []device.Arg
	var buffers []device.Buffer
	buffer := func() device.Buffer {
		buffers = append(buffers, devicetest.Upload(t, d, make([]byte, bufferBytes)))
		return buffers[len(buffers)-1]
	}
	for _, id := range f.Params {
		switch s := f.Module().Symbol(id); {
		case s.Size() == 8:
			args = append(args, buffer())
		case s.Size() == device.TensorMapBytes:
			args = append(args, device.TensorMap{
				Buffer: buffer(), Element: dtype.F16, Dims: []int{72, 20}, Strides: []int{160}, Box: []int{64, 8}, Swizzle: layout.Swizzle128B,
			})
		case s.Size() == 4 && s.Type != ptx.F32:
			args = append(args, device.U32(64))
		default:
			args = append(args, device.Struct{Size: s.Size()})
		}
	}
	kernel, grid := device.Kernel{Code: code, Name: f.Name, Block: device.Dim3{X: 128}, SharedBytes: 80 << 10}, device.Dim3{X: 1}
	for _, a := range f.Attributes {
		v := append(slices.Clone(a.Values), 0, 0, 0)
		switch shape := (device.Dim3{X: v[0], Y: v[1], Z: v[2]}); a.Name {
		case "reqntid", "maxntid":
			kernel.Block = shape
		case "reqnctapercluster":
			grid = shape
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	err = device.Run(ctx, d, kernel, grid, args...)
	for _, b := range buffers {
		memory = append(memory, devicetest.Download[byte](t, b)...)
	}
	return memory, err
}

// TestRealFiles launches every kernel under a folder blind. Most need arguments that
// make sense, so a report is no failure; a crash is, and so is a refusal with no reason.
func TestRealFiles(t *testing.T) {
	outcomes := map[string]int{}
	err := filepath.WalkDir(testtool.OptionalDir(t, "GPUISA_PTX_CORPUS"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".ptx" {
			return err
		}
		code, err := os.ReadFile(path)
		for _, f := range kernelsIn(code) {
			t.Run(f.Name, func(t *testing.T) {
				var report *sim.Report
				switch _, err := launchBlind(t, code, f, 1<<20, 2*time.Second); {
				case err == nil:
					outcomes["ran to the end"]++
				case errors.As(err, &report):
					outcomes[string(report.Fault)]++
					t.Logf("%s: %v", path, err)
				case errors.Is(err, context.DeadlineExceeded):
					outcomes["stopped"]++
					t.Logf("%s: %v", path, err)
				case errors.Is(err, device.ErrUnsupported):
					outcomes["refused"]++
					t.Logf("%s: %v", path, err)
				default:
					t.Errorf("%s: %v", path, err)
				}
			})
		}
		return err
	})
	if err != nil || len(outcomes) == 0 {
		t.Fatalf("no kernels: %v", err)
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%5d %s", outcomes[outcome], outcome)
	}
}
