// Package judge is what the tests of the Vulkan and OpenCL devices share. Their modules come from glslang and spirv-as.
package judge

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// ReadFile returns a file's text.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Compile runs a tool that takes a source file and -o.
func Compile(t testing.TB, name, source, tool string, args ...string) device.Kernel {
	t.Helper()
	path := testtool.WriteTemp(t, name, []byte(source))
	out := filepath.Join(filepath.Dir(path), "out.spv")
	if report, err := testtool.Run(t, tool, append(args, "-o", out, path)...); err != nil {
		t.Fatalf("%s: %v\n%s", tool, err, report)
	}
	return device.Kernel{Code: []byte(ReadFile(t, out))}
}

// GLSL compiles a compute shader for an environment such as vulkan1.3.
func GLSL(t testing.TB, env, source string) device.Kernel {
	t.Helper()
	return Compile(t, "kernel.comp", "#version 460\n"+source, "glslang", "--target-env", env)
}

// Assemble assembles a SPIR-V 1.2 module.
func Assemble(t testing.TB, source string) device.Kernel {
	t.Helper()
	return Compile(t, "kernel.spvasm", source, "spirv-as", "--target-env", "spv1.2")
}

// WantError fails the test unless the error holds the text.
func WantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// WantRefusal fails the test unless the device refuses the kernel as unsupported, in words that hold the text.
func WantRefusal(t *testing.T, d device.Device, k device.Kernel, text string) {
	t.Helper()
	_, err := d.Load(k)
	if WantError(t, err, text); !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("%v is not ErrUnsupported", err)
	}
}

// Copies checks that data comes back from a device as it went.
func Copies(t *testing.T, d device.Device) {
	// Longer than a chunk of staging memory, and not aligned.
	data := make([]byte, 9<<20+3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	whole := devicetest.Output[byte](t, d, len(data)+2)
	if err := whole.Slice(1, len(data)).Write(data); err != nil {
		t.Fatal(err)
	}
	if got := devicetest.Download[byte](t, whole.Slice(1, len(data)+1)); !bytes.Equal(got, append(data, devicetest.Poison)) {
		t.Errorf("%v changed the data", d.Info())
	}
	_, err := d.Alloc(1 << 50)
	WantError(t, err, "out of memory")
}
