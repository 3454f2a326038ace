package devices

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func TestOpen(t *testing.T) {
	if d, err := Open("sim", Options{}); err != nil || d.Info().Driver != "sim" || d.Close() != nil {
		t.Errorf("sim: %v", err)
	}
	for _, name := range Names[1:] {
		variable := "GPUISA_" + strings.ToUpper(name) + "_LIBRARY"
		t.Setenv(variable, filepath.Join(t.TempDir(), "missing"))
		if d, err := Open(name+":1", Options{}); d != nil || !errors.Is(err, device.ErrUnavailable) || !strings.Contains(err.Error(), variable) {
			t.Errorf("%s: got %v, %v", name, d, err)
		}
	}
	for _, name := range []string{"metal", "cuda:", "cuda:-1", "sim:x"} {
		if _, err := Open(name, Options{}); !errors.Is(err, device.ErrName) {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestDefault(t *testing.T) {
	module := func(model spirv.MemoryModel) []byte {
		code, err := (&spirv.Module{Instructions: []spirv.Instruction{&spirv.OpMemoryModel{MemoryModel: model}}}).Bytes()
		if err != nil {
			t.Fatal(err)
		}
		return code
	}
	for want, code := range map[string][]byte{
		"sim": []byte(".version 8.0"), "opencl": module(spirv.MemoryModelOpenCL), "vulkan": module(spirv.MemoryModelGLSL450),
	} {
		if got := Default(device.Kernel{Code: code}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
