package drivers

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// CompileWithRADV has Mesa's AMD driver compile a shader, with no GPU, for one such as gfx1201.
// It returns all that was printed: the assembly and a line such as "96 registers, and 0 bytes of spills", or why the shader was refused.
//
// The test is skipped unless GPUISA_RADV names a folder into which Debian's mesa-vulkan-drivers
// and mesa-drm-shim, 26.1 or later, are unpacked with all that they depend on.
func CompileWithRADV(t testing.TB, kernel device.Kernel, gpu string) (string, error) {
	t.Helper()
	root := testtool.OptionalDir(t, "GPUISA_RADV")
	lib, loader := filepath.Join(root, "usr/lib/x86_64-linux-gnu"), filepath.Join(t.TempDir(), "loadshader")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", loader, "./internal/testtool/drivers/loadshader")
	build.Dir = testtool.Root(t)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	input, err := json.Marshal(kernel)
	if err != nil {
		t.Fatal(err)
	}
	run := exec.CommandContext(t.Context(), filepath.Join(lib, "ld-linux-x86-64.so.2"),
		"--library-path", lib, "--preload", filepath.Join(lib, "libamdgpu_noop_drm_shim.so"), loader)
	run.Stdin = bytes.NewReader(input)
	run.Env = append(os.Environ(),
		"GPUISA_VULKAN_LIBRARY="+filepath.Join(lib, "libvulkan.so.1"),
		"VK_DRIVER_FILES="+filepath.Join(root, "usr/share/vulkan/icd.d/radeon_icd.json"),
		"AMDGPU_GPU_ID="+gpu, "RADV_DEBUG=shaders", "MESA_SHADER_CACHE_DISABLE=true")
	out, err := run.CombinedOutput()
	return string(out), err
}
