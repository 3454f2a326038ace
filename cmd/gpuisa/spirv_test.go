package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

const (
	library = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n%7 = OpTypeVoid\n"
	vendors = `OpCapability Kernel OpCapability Linkage OpCapability Addresses OpCapability JointMatrixINTEL
		OpExtension "SPV_INTEL_joint_matrix" OpMemoryModel Physical64 OpenCL
		%u32 = OpTypeInt 32 0 %n = OpConstant %u32 8 %matrix = OpTypeJointMatrixINTEL %u32 %n %n %n %n`
)

func exampleOverlay(t *testing.T) string {
	return filepath.Join(testtool.Root(t), "examples/overlay/joint-matrix.json")
}

// The steps depend on each other's files.
func TestAsDisAndCheck(t *testing.T) {
	overlayText, err := os.ReadFile(exampleOverlay(t))
	testfiles.Must(t, err)
	t.Chdir(testfiles.New(t, testfiles.Files{
		"a.spvasm": library, "vendor.spvasm": vendors, "overlay.json": string(overlayText), "kept": "old", "empty": "", "cubin": "\x7fELF\x00\x00",
		"wrong.txt": library + "%long = OpTypeInt 64 0\n  %pair = OpTypeVector %lnog 2\n",
		"late.txt":  strings.Repeat("OpNop\n", 10000) + "OpUnknown(9999, 1)",
	}))
	for _, step := range []struct {
		args, stdin string
		code        int
		want        string // on standard output for success, else on standard error
	}{
		{"as a.spvasm -o a.spv", "", 0, ""},
		{"dis a.spv", "", 0, "; Version: 1.6\n"},
		{"dis a.spv", "", 0, "\n       %void = OpTypeVoid\n"},
		{"as --preserve-numeric-ids --target-env vulkan1.1 -o b.spv -", library, 0, ""},
		{"dis b.spv", "", 0, "; Version: 1.3\n"},
		{"dis --raw-id --no-header --no-indent b.spv", "", 0, library},
		{"dis -o b.txt b.spv", "", 0, ""},
		{"as b.txt", "", 0, "\x03\x02\x23\x07\x00\x03\x01\x00"},
		{"check a.spv a.spvasm b.txt -", library, 0, ""},

		{"as --overlay overlay.json -o vendor.spv vendor.spvasm", "", 0, ""},
		{"dis --overlay overlay.json vendor.spv", "", 0, "OpTypeJointMatrixINTEL %uint %uint_8"},
		{"check --overlay overlay.json vendor.spv vendor.spvasm", "", 0, ""},
		{"dis vendor.spv", "", 1, "vendor.spv: instruction 4, at word 11: OpCapability: Capability 6118 is not in the grammar; if it is a vendor's, describe it in an --overlay\n"},
		{"as vendor.spvasm", "", 1, "vendor.spvasm:1:78: "},
		{"as --overlay absent.json a.spvasm", "", 1, "absent.json: "},

		{"as -o kept -", "OpNop\nOpNpo", 1, "<stdin>:2:1: "},
		{"as -o late.spv late.txt", "", 0, ""},
		{"dis -o kept late.spv", "", 1, "late.spv: instruction 10001, at word 10005: "},
		{"dis -o absent/a.txt a.spv", "", 1, "cannot write absent/a.txt: "},
		{"as a.spv", "", 1, "use gpuisa dis"},
		{"dis a.spvasm", "", 1, "use gpuisa as"},
		{"as --target-env vulkan2 a.spvasm", "", 2, `"vulkan2" is not a target environment; use one of opencl1.2, `},
		{"__complete as --target-env vulkan", "", 0, "vulkan1.4\n"},

		{"check wrong.txt a.spv absent", "", 1, "needs the capability Int64\nwrong.txt:6:3: OpTypeVector: %lnog is never defined\nabsent: "},
		{"as -o wrong.spv wrong.txt", "", 0, ""},
		{"check wrong.spv", "", 1, "wrong.spv: instruction 6, at word 18: OpTypeVector: %4 is never defined\n"},
		{"check --target-env spv1.0 -", library + `OpModuleProcessed "x"`, 1, "<stdin>:5:1: OpModuleProcessed needs SPIR-V 1.1"},
		{"check empty", "", 1, "empty: this file is empty"},
		{"check cubin", "", 1, "cubin: this file is neither UTF-8 text nor a SPIR-V module"},
		{"check -", "\xff\xfeO\x00p\x00", 1, "<stdin>: this file is UTF-16"},
		{"as -", "\xfe\xff\x00O\x00p", 1, "<stdin>: this file is UTF-16"},
		{"dis -", "\xff\xfe\x03\x00\x02\x00", 1, "<stdin>: this file is UTF-16"},
		{"check", "", 2, "missing FILE..."},
	} {
		got := clitest.Run(newRoot(), step.stdin, strings.Fields(step.args)...)
		said := got.Stdout
		if step.code != 0 {
			said = got.Stderr
		}
		if got.Code != step.code || !strings.Contains(said, step.want) || step.want == "" && got.Stdout+got.Stderr != "" {
			t.Errorf("gpuisa %s: %+v, want exit %d and %q", step.args, got, step.code, step.want)
		}
	}
	for name, text := range testfiles.Read(t, ".") {
		if name == "kept" && text != "old" || strings.HasSuffix(name, ".tmp") {
			t.Errorf("a failed command wrote %s", name)
		}
	}
}
