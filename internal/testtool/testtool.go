// Package testtool finds and runs the vendors' tools for tests. A missing tool
// skips the test, or fails it when the environment variable CI is set.
package testtool

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the top folder of the project, also to a module that lies inside it.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "tools", "install.sh")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("no tools/install.sh above the working directory")
		}
		dir = parent
	}
}

// Missing ends a test that cannot run without what.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is missing", what)
	}
	t.Skipf("%s is missing", what)
}

// File returns the path of a file that tools/install.sh puts in a tool set,
// such as File(t, "main", "lib/libvulkan.so.1").
func File(t testing.TB, set, name string) string {
	t.Helper()
	path := filepath.Join(Root(t), ".tools", set, name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, filepath.Join(".tools", set, name))
	}
	return path
}

// Path returns the path of a pinned program, such as ptxas or spirv-val.
// Other versions on PATH are not used, because their verdicts differ.
func Path(t testing.TB, program string) string {
	t.Helper()
	if program == "ptxas" || program == "nvdisasm" {
		return CUDAFile(t, filepath.Join("bin", program))
	}
	return File(t, "main", filepath.Join("bin", program))
}

// wheelRoot is where NVIDIA's wheels put their files.
const wheelRoot = "nvidia/cu13"

// CUDAFile returns the path of a file of the pinned CUDA toolkit, such as "include/cccl".
func CUDAFile(t testing.TB, name string) string {
	t.Helper()
	return File(t, "cuda", filepath.Join(wheelRoot, name))
}

// Run runs a pinned program and returns all that it printed.
func Run(t testing.TB, program string, args ...string) (string, error) {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), Path(t, program), args...).CombinedOutput()
	return string(out), err
}

// WriteTemp writes data to a new file of the given base name that lasts as long as the test.
func WriteTemp(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// OptionalDir returns the folder that an environment variable names. Such
// folders hold what CI cannot have, so the test is skipped there too when it is unset.
func OptionalDir(t testing.TB, variable string) string {
	t.Helper()
	dir := os.Getenv(variable)
	if dir == "" {
		t.Skipf("%s is not set", variable)
	}
	return dir
}
