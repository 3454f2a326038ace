// Package device_test runs the Vulkan and OpenCL devices on lavapipe and pocl, with modules that glslang and spirv-as make.
package device_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// compile runs a tool that takes a source file and -o.
func compile(t testing.TB, name, source, tool string, args ...string) device.Kernel {
	t.Helper()
	path := testtool.WriteTemp(t, name, []byte(source))
	out := filepath.Join(filepath.Dir(path), "out.spv")
	if report, err := testtool.Run(t, tool, append(args, "-o", out, path)...); err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, report)
	}
	return device.Kernel{Code: []byte(readFile(t, out))}
}

func glsl(t testing.TB, env, source string) device.Kernel {
	t.Helper()
	return compile(t, "kernel.comp", "#version 460\n"+source, "glslang", "--target-env", env)
}

func assemble(t testing.TB, source string) device.Kernel {
	t.Helper()
	return compile(t, "kernel.spvasm", source, "spirv-as", "--target-env", "spv1.2")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func wantRefusal(t *testing.T, d device.Device, k device.Kernel, text string) {
	t.Helper()
	_, err := d.Load(k)
	if wantError(t, err, text); !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
}
