package sim_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
)

// A mistake is an edit that breaks the simulator, and the one test that must notice.
type mistake struct{ name, file, from, to, caughtBy string }

var mistakes = []mistake{
	{"no swizzle anywhere", "layout/swizzle.go",
		"return 3, uint32(s.Bytes() - 16)", "return 3, 0",
		"TestCompiledKernels/triton_sm90_wgmma_bf16"},
	{"leading-byte offset ignored", "layout/shared.go",
		"nextLines, nextBytes := d.Stride, d.Leading", "nextLines, nextBytes := d.Stride, width",
		"TestCompiledKernels/triton_sm90_wgmma_bf16_mn_tma"},
	{"scale-factor id of A ignored", "device/sim/coreproduct.go",
		"{p.ScaleIDA, p.ScaleIDB}[side]", "{0, p.ScaleIDB}[side]",
		"TestCompiledKernels/triton_sm100_tcgen05_mxfp4"},
	{"scale-factor id of B ignored", "device/sim/coreproduct.go",
		"{p.ScaleIDA, p.ScaleIDB}[side]", "{p.ScaleIDA, 0}[side]",
		"TestCompiledKernels/triton_sm100_tcgen05_mxfp4"},
	{"halves of B swapped between the CTAs", "device/sim/coreproduct.go",
		"shared.b[i] =", "shared.b[len(blocks)-1-i] =",
		"TestCompiledKernels/cute_sm100_tcgen05_f16_pair"},
	// Between two FP4 operands this cancels. Between FP8 and FP4 it does not.
	{"FP4 nibbles swapped", "device/sim/product.go",
		"uint32(chunk[at/8]) >> (at % 8)", "uint32(chunk[at/8]) >> (at%8 ^ bits%8)",
		"TestCompiledKernels/triton_sm100_tcgen05_mxfp8_mxfp4"},
	{"asynchronous work needs no wait", "device/sim/visit.go",
		"a.unit&v.excused != 0", "a.unit&synchronous == 0",
		"TestDeletingANeededStatementIsReported/triton_sm80_mma_f16/cp.async.wait_group"},
	{"one thread's wait serves its warp", "device/sim/mbarrier.go",
		"w.acquire(alike, m.released)", "w.acquire(allLanes, m.released)",
		"TestBulkCopies/load/one_lane_does_not_wait"},
}

// TestMistakes builds the simulator with each mistake in it, which takes -exhaustive.
// Without that it checks that each edit still fits the code, and skips the rest.
func TestMistakes(t *testing.T) {
	for _, m := range mistakes {
		t.Run(m.name, func(t *testing.T) {
			path := filepath.Join(testtool.Root(t), m.file)
			source, err := os.ReadFile(path)
			if n := strings.Count(string(source), m.from); n != 1 {
				t.Fatalf("%s has %q %d times, want once (%v)", m.file, m.from, n, err)
			}
			if !*exhaustive {
				t.Skip("the edit still fits the code; make sim-mutants builds it and runs its test")
			}
			broken := testtool.WriteTemp(t, "broken.go", []byte(strings.Replace(string(source), m.from, m.to, 1)))
			overlay, err := json.Marshal(map[string]map[string]string{"Replace": {path: broken}})
			if err != nil {
				t.Fatal(err)
			}
			out, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", testtool.WriteTemp(t, "overlay.json", overlay),
				"-run", "^"+strings.ReplaceAll(m.caughtBy, "/", "$/^")+"$", ".", "../../device/sim").CombinedOutput()
			if !strings.Contains(string(out), "--- FAIL: "+m.caughtBy+" ") {
				t.Fatalf("%s did not fail:\n%s", m.caughtBy, out)
			}
			t.Logf("%s", out)
		})
	}
}
