// Package spirv_test holds isa/spirv to account with spirv-as and spirv-val.
package spirv_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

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
