// Package spirv_test holds isa/spirv to account with spirv-as and spirv-val.
package spirv_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/amdballot"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/amdgcn"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/amdminmax"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/amdvertex"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/clspvreflection"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/debugbreak"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/debuginfo"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/debugprintf"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/glsl"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/motionengine"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/opencl"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/opencldebuginfo"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/shaderdebuginfo"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/shaderdebuginfo100"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/tosa"
	"github.com/gpuisa/gpuisa/isa/spirv/ext/vkspreflection"
)

var extStructs = map[string]*spirv.ExtStructs{
	"amdballot": &amdballot.Structs, "amdgcn": &amdgcn.Structs, "amdminmax": &amdminmax.Structs, "amdvertex": &amdvertex.Structs,
	"clspvreflection": &clspvreflection.Structs, "debugbreak": &debugbreak.Structs, "debuginfo": &debuginfo.Structs,
	"debugprintf": &debugprintf.Structs, "glsl": &glsl.Structs, "motionengine": &motionengine.Structs, "opencl": &opencl.Structs,
	"opencldebuginfo": &opencldebuginfo.Structs, "shaderdebuginfo": &shaderdebuginfo.Structs,
	"shaderdebuginfo100": &shaderdebuginfo100.Structs, "tosa": &tosa.Structs, "vkspreflection": &vkspreflection.Structs,
}

// assembleFile returns what spirv-as makes of a file, or its report.
func assembleFile(t testing.TB, path, env string) (module []byte, report string, err error) {
	t.Helper()
	out := testtool.WriteTemp(t, "out.spv", nil)
	if report, err = testtool.Run(t, "spirv-as", "--target-env", env, "--preserve-numeric-ids", "-o", out, path); err != nil {
		return nil, report, err
	}
	module, err = os.ReadFile(out)
	return module, "", err
}

func assemble(t testing.TB, text, env string) []byte {
	t.Helper()
	module, report, err := assembleFile(t, testtool.WriteTemp(t, "in.spvasm", []byte(text)), env)
	if err != nil {
		var line int
		_, _ = fmt.Sscanf(report, "error: %d:", &line) // without a line, the first is shown
		lines := strings.Split(text, "\n")
		t.Fatalf("spirv-as: %v\n%s%s", err, report, lines[min(max(line, 1), len(lines))-1])
	}
	return module
}

func validates(t testing.TB, module []byte) bool {
	t.Helper()
	_, err := testtool.Run(t, "spirv-val", testtool.WriteTemp(t, "module.spv", module))
	return err == nil
}

func split(t testing.TB, module []byte) []spirv.Raw {
	t.Helper()
	_, words, err := spirv.ReadBinary(module)
	var all []spirv.Raw
	for err == nil && len(words) > 0 {
		var in spirv.Raw
		in, words, err = spirv.Cut(words)
		all = append(all, in)
	}
	if err != nil {
		t.Fatal(err)
	}
	return all
}
