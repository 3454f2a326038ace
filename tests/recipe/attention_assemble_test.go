package recipe_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func assembleAttention(t *testing.T, f contract.AttentionFamily, c contract.AttentionConfig) (cubin string) {
	t.Helper()
	a, err := f.Build(c)
	testfiles.Must(t, err)
	return assemble(t, a.Kernel.Code, c.Target)
}

// The timed kernels are those that first ran these designs on an H100, with bf16 heads of 128.
func TestAttentionLoopsAreAsShortAsThoseTimed(t *testing.T) {
	const timedPrompt, timedWithoutRetry, timedDecoding = 690, 323, 208
	c := contract.AttentionConfig{Target: ptx.SM90a}
	loop := disassemble(t, assembleAttention(t, hopper.Attention(), c)).loop(t, "HGMMA")
	// A branch after the vote skips the second weighing, up to the sums and the loop's own six instructions.
	withoutRetry := slices.IndexFunc(loop, func(line string) bool { return strings.HasPrefix(line, "VOTE") }) + 2 + 6
	t.Logf("%d instructions, %d without the retry", len(loop), withoutRetry)
	if len(loop) > timedPrompt*105/100 || withoutRetry > timedWithoutRetry*105/100 || loop.count("HGMMA") != 16 || loop.count(`WARPGROUP\.(ARRIVE|DEPBAR)`) != 4 {
		t.Errorf("want 16 HGMMA with two fences and two waits, in about %d instructions:\n%v", timedPrompt, loop)
	}
	loop = disassemble(t, assembleAttention(t, ampere.SplitAttention(), c)).loop(t, "HMMA")
	if t.Logf("%d instructions for decoding", len(loop)); len(loop) > timedDecoding*105/100 || loop.count(`LDG.*\.128`) != 16 {
		t.Errorf("want 16 wide loads in about %d instructions:\n%v", timedDecoding, loop)
	}
}

// The simulator reads at once. On a GPU, TMA can refill a stage while an ldmatrix that came before its release is still on its way.
func TestAttentionFencesItsQueriesBeforeItReleasesThem(t *testing.T) {
	for _, typ := range contract.AttentionTypes() {
		a, err := hopper.Attention().Build(contract.AttentionConfig{Target: ptx.SM90a, Type: typ})
		testfiles.Must(t, err)
		steps := strings.Join(regexp.MustCompile(`ldmatrix|fence\.proxy\.async|mbarrier\.arrive`).FindAllString(string(a.Kernel.Code), -1), " ")
		if !strings.Contains(steps, "ldmatrix") || strings.Contains(steps, "ldmatrix mbarrier") {
			t.Errorf("%v: want a fence after the last ldmatrix of each tile: %s", typ, steps)
		}
	}
}

func TestAttentionAssembles(t *testing.T) {
	usual := map[string][]string{
		"wgmma": {"sm_90a/64/bf16", "sm_90a/256/f16"}, "mma": {"sm_80/128/bf16", "sm_103/128/f16", "sm_120/256/f16"}, "split": {"sm_80/256/bf16", "sm_100/64/f16"},
	}
	for _, f := range []contract.AttentionFamily{hopper.Attention(), ampere.Attention(), ampere.SplitAttention()} {
		for _, name := range f.Targets {
			target, err := ptx.ParseTarget(name)
			testfiles.Must(t, err)
			for _, size := range []int{64, 128, 256} {
				for _, typ := range f.Types {
					if name := fmt.Sprint(target, "/", size, "/", typ); wide || !testing.Short() && slices.Contains(usual[f.Name], name) {
						t.Run(f.Name+"/"+name, func(t *testing.T) {
							t.Parallel()
							assembleAttention(t, f, contract.AttentionConfig{Target: target, Type: typ, HeadSize: size, Paged: f.Name == "split" && typ == dtype.BF16})
						})
					}
				}
			}
		}
	}
}
