package main

import (
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/cli/clitest"
)

func TestRecipeWritesAllThatItLists(t *testing.T) {
	list := clitest.Run(newRoot(), "", "recipe")
	for _, e := range recipe.Catalogue() {
		if !strings.Contains(list.Stdout, e.Name) || !strings.Contains(list.Stdout, strings.Join(e.Targets, " ")) {
			t.Errorf("%s is not listed with its targets:\n%s", e.Name, list.Stdout)
		}
		for i, target := range e.Targets {
			for j, typ := range typeNames(e) {
				// The row recipes are many, and written alike for every target.
				if e.Operation.Sizes[0] == "ROWS" && (i+j)%8 != 0 && strings.HasPrefix(target, "sm_") {
					continue
				}
				made := clitest.Run(newRoot(), "", "recipe", e.Name, "--target", target, "--type", typ)
				// Not every target has every type, but the first of each must work.
				if strings.Contains(made.Stderr, "unsupported by the device") && (typ != e.Types[0].String() || e.Name == "gemm") {
					continue
				}
				checked := clitest.Run(newRoot(), made.Stdout, "check", "-")
				if made.Code != cli.ExitOK || checked.Code != cli.ExitOK {
					t.Errorf("%s %s %s: %s%s", e.Name, target, typ, made.Stderr, checked.Stderr)
				}
			}
		}
	}
}

func TestRecipeSpellings(t *testing.T) {
	for spelling, imports := range map[string]bool{"": false, "opcode": false, "builtin": true} {
		made := clitest.Run(newRoot(), "", "recipe", "dpas", "--spelling", spelling)
		if strings.Contains(made.Stdout, "_Z40intel_sub_group_bf16_bf16_matrix_mad_k16Dv8_iS_Dv8_f") != imports || made.Code != cli.ExitOK {
			t.Errorf("--spelling %q: the builtin should be imported: %v; %s", spelling, imports, made.Stderr)
		}
	}
}

func TestRecipeUsage(t *testing.T) {
	for line, want := range map[string]string{
		"gemv":                              `there is no recipe "gemv"; choose block-copy, dpas`,
		"--type f16":                        "missing NAME",
		"dpas --target sm_90a":              `dpas has no target "sm_90a"; choose dg2, pvc or xe2`,
		"dpas --target pvc --type e4m3":     `dpas for pvc has no type "e4m3"; choose bf16, f16, i8 or int4`,
		"coop-matrix --device sim":          `coop-matrix has no device "sim"; choose vulkan`,
		"coop-matrix --device vulkan:first": "no such device",
		"coop-matrix --spelling builtin":    "--spelling is for dpas",
		"dpas --verify 8,8":                 "dpas takes M,N,K",
		"dpas --verify 8,-1,8":              "dpas takes M,N,K",
		"dpas --verify=":                    "dpas takes M,N,K",
		"dpas --bench 1,1,4294967296":       "below 2^31",
		"block-copy --verify 1,2,3":         "block-copy takes COUNT",
		"wgmma --target sm_90":              `wgmma has no target "sm_90"; choose sm_90a`,
		"mma --type nvfp4":                  `mma has no type "nvfp4"; choose bf16, f16`,
		"block-copy --tile 8,8":             "block-copy has no --tile",
		"wgmma --causal":                    "wgmma has no --causal",
		"attention --window 0":              "attention takes one number",
		"attention --verify 1,2,3":          "takes BATCH,HEADS,KVHEADS,QUERIES,KEYS,SIZE",
		"wgmma --tile 128":                  "wgmma takes M,N or M,N,K",
		"wgmma --stages 0":                  "wgmma takes one number",
		"wgmma --cluster 2,1,1":             "wgmma takes M,N, such as 2,1",
		"wgmma --result i8":                 "choose f32, f16, bf16 or i32",
	} {
		got := clitest.Run(newRoot(), "", append([]string{"recipe"}, strings.Fields(line)...)...)
		if got.Code != cli.ExitUsage || !strings.Contains(got.Stderr, want) || got.Stdout != "" {
			t.Errorf("%s: exit code %d and %q, want %q", line, got.Code, got.Stderr, want)
		}
	}
}

func TestPTXRecipesRunOnTheSimulator(t *testing.T) {
	for line, want := range map[string]string{
		"wgmma --type bf16 --verify 200,328,192":                                     "verify wgmma sm_90a bf16 200x328x192: 65600 of 65600 elements compared",
		"wgmma --result bf16 --tile 64,96 --stages 2 --cluster 1,2 --verify 9,9,200": "config: tile 64x96x64, 2 stages, cluster 1x2",
		"gemm --verify 9,9,9":                                   "config: wgmma-few, tile",
		"gemm --target sm_89 --type e4m3 --verify 9,9,9":        "config: mma-few, tile",
		"gemm --type nvfp4 --verify 9,9,9":                      "verify gemm sm_100",
		"attention --causal --window 9 --verify 1,2,1,20,30,64": "config: wgmma, heads of 64, causal, window of 9",
		"attention --target sm_80 --verify 2,2,1,1,30,64":       "verify attention sm_80 bf16 2x2x1x1x30x64: 256 of 256 elements compared",
		"attention --device sim --bench 1,1,1,1,8,64":           "B/s",
		"wgmma --verify 0,9,9":                                  "0 of 0 elements compared",
		"mma --verify 9,9,0":                                    "81 of 81 elements compared",
		"tcgen05 --type mxfp4 --verify 3,5,7":                   "15 of 15 elements compared",
		"mma --device sim --bench 8,8,8":                        "says nothing about a GPU",
		"block-copy --target sm_90 --verify 1001":               "1001 of 1001 elements compared, all exact",
	} {
		got := clitest.Run(newRoot(), "", append([]string{"recipe"}, strings.Fields(line)...)...)
		if got.Code != cli.ExitOK || !strings.HasPrefix(got.Stdout, "device: sim") || !strings.Contains(got.Stdout, want) {
			t.Errorf("%s: exit code %d and %q %q, want %q", line, got.Code, got.Stdout, got.Stderr, want)
		}
	}
	if got := clitest.Run(newRoot(), "", "recipe", "wgmma", "--tile", "128,256", "--stages", "5"); got.Code == cli.ExitOK || got.Stdout != "" ||
		!strings.Contains(got.Stderr, "a block on sm_90a has 232448") {
		t.Errorf("too many stages: exit code %d and %q", got.Code, got.Stderr)
	}
}
