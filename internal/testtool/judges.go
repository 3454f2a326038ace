package testtool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Ptxas assembles PTX text for an architecture such as sm_90a, or only checks it
// for one such as compute_90a. It returns the cubin's path and ptxas's report.
func Ptxas(t testing.TB, text []byte, arch string, flags ...string) (cubin, report string, err error) {
	t.Helper()
	source := WriteTemp(t, "kernel.ptx", text)
	cubin = filepath.Join(filepath.Dir(source), "kernel.cubin")
	report, err = Run(t, "ptxas", append(flags, "-arch="+arch, "-o", cubin, source)...)
	return cubin, report, err
}

// MustAssemble fails the test unless ptxas accepts the text, and returns the cubin's path.
func MustAssemble(t testing.TB, text []byte, arch string) string {
	t.Helper()
	cubin, report, err := Ptxas(t, text, arch)
	if err != nil {
		t.Fatalf("ptxas -arch=%s: %v\n%s\n%s", arch, err, report, text)
	}
	return cubin
}

// DeployedPtxas is [Ptxas] with ptxas 13.0, which most installed drivers have.
func DeployedPtxas(t testing.TB, text []byte, arch string, flags ...string) (cubin, report string, err error) {
	t.Helper()
	ptxas, source := File(t, "cuda-13.0", filepath.Join(wheelRoot, "bin", "ptxas")), WriteTemp(t, "kernel.ptx", text)
	cubin = source + ".cubin"
	out, err := exec.CommandContext(t.Context(), ptxas, append([]string{"-arch=" + arch, "-o", cubin, source}, flags...)...).CombinedOutput()
	return cubin, string(out), err
}

// MustAssembleOnDeployedDrivers fails the test unless [DeployedPtxas] accepts the text.
// Its front end decides, which knows what each version and target allows. With GPUISA_WIDE set it also makes the machine code.
func MustAssembleOnDeployedDrivers(t testing.TB, text []byte, arch string) {
	t.Helper()
	if strings.HasPrefix(arch, "sm_107") {
		return // No driver that old runs this GPU.
	}
	if os.Getenv("GPUISA_WIDE") == "" {
		arch = strings.Replace(arch, "sm_", "compute_", 1)
	}
	if _, report, err := DeployedPtxas(t, text, arch); err != nil {
		t.Fatalf("ptxas 13.0 -arch=%s: %v\n%s", arch, err, report)
	}
}

// MustValidate fails the test unless spirv-val accepts the module for an environment such as vulkan1.3.
func MustValidate(t testing.TB, module []byte, env string) {
	t.Helper()
	path := WriteTemp(t, "module.spv", module)
	if report, err := Run(t, "spirv-val", "--target-env", env, path); err != nil {
		text, _ := Run(t, "spirv-dis", path)
		t.Fatalf("spirv-val --target-env %s: %v\n%s\n%s", env, err, report, text)
	}
}
