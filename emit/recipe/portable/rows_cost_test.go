package portable_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// TestRowsMoveEachElementOnce counts the bytes that the requests for vectors move. Indexes, positions and results for a whole row go singly.
func TestRowsMoveEachElementOnce(t *testing.T) {
	// The bytes for each element of bf16. Weights count again for each row.
	traffic := map[string][2]int64{
		"rmsnorm": {4, 2}, "layernorm": {6, 2}, "add-rmsnorm": {6, 4}, "add-layernorm": {8, 4}, "softmax": {2, 2}, "swiglu": {4, 2}, "gelu": {2, 2},
		"rotary": {2, 2}, "gather": {2, 2}, "scatter": {2, 2}, "argmax": {2, 0}, "sum": {2, 0}, "quantize": {2, 1}, "transpose": {2, 2},
	}
	vector := regexp.MustCompile(`^(ld|st)\.global\.v[24]\.`)
	for _, e := range rowEntries() {
		for _, sizes := range [][]int{{32, 128}, {2, 5120}, {1, 32768}} {
			if e.Name == "transpose" && sizes[0] < 32 {
				sizes = []int{64, sizes[1] / 64}
			}
			var profile sim.Profile
			verify(t, sim.Config{Profile: &profile}.Open(), e, dtype.BF16, 0, sizes...)
			var moved [2]int64
			for _, line := range profile.Lines() {
				switch kind := vector.FindStringSubmatch(line.Instruction); {
				case kind == nil && line.GlobalBytes > 4*line.Executions*int64(min(sizes[0], 8)):
					t.Errorf("%s at %v: %s moves %d bytes singly", e.Name, sizes, line.Instruction, line.GlobalBytes)
				case kind != nil && line.GlobalBytes != 32*line.Sectors:
					t.Errorf("%s at %v: %s uses %d bytes of %d sectors", e.Name, sizes, line.Instruction, line.GlobalBytes, line.Sectors)
				case e.Name == "rotary" && strings.Contains(line.Instruction, "v4"): // its table
				case kind != nil:
					moved[map[string]int{"ld": 0, "st": 1}[kind[1]]] += line.GlobalBytes
				}
			}
			count, want := int64(sizes[0]*sizes[1]), traffic[e.Name]
			if conflicts := profile.Total().BankConflicts; moved[0] > want[0]*count || moved[0] < 2*count || moved[1] != want[1]*count || conflicts != 0 {
				t.Errorf("%s at %v: %v bytes read and written with %d bank conflicts; want %v for each of %d elements, and none", e.Name, sizes, moved, conflicts, want, count)
			}
		}
	}
}

func TestARaggedTransposeHasNoBankConflict(t *testing.T) {
	var profile sim.Profile
	entries := rowEntries()
	verify(t, sim.Config{Profile: &profile}.Open(), entries[len(entries)-1], dtype.BF16, 0, 67, 45)
	if total := profile.Total(); total.SharedPasses == 0 || total.BankConflicts != 0 {
		t.Errorf("%d passes through shared memory, with %d conflicts", total.SharedPasses, total.BankConflicts)
	}
}

func TestTheVendorsToolsTakeTheRowKernels(t *testing.T) {
	for i, e := range rowEntries() {
		code := func(target string, typ dtype.Type, sizes ...int) []byte {
			return ok(ok(e.Candidates(recipe.Request{Target: target, Type: typ, Sizes: sizes}))(t)[0].Build())(t).Kernel.Code
		}
		testtool.MustValidate(t, code("vulkan", e.Types[i%3], 3, 1030), spvbuild.Vulkan1_3.String())
		testtool.MustValidate(t, code("opencl", e.Types[i%3], 3, 1030), spvbuild.OpenCL.String())
		// The longest rows that are held leave the fewest registers.
		for target, text := range map[string][]byte{"sm_90": code("sm_90", dtype.BF16, 8, 32768), "sm_75": code("sm_75", e.Types[i%3], 8, 4096)} {
			if _, report, err := testtool.Ptxas(t, text, target, "-v"); err != nil || !strings.Contains(report, " 0 bytes spill stores") {
				t.Errorf("%s for %s: %v, %s", e.Name, target, err, report)
			}
		}
	}
}
