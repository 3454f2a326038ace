package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

func runTune(line string) clitest.Result {
	return clitest.Run(newRoot(), "", strings.Fields("tune "+line)...)
}

func TestTuneOnLavapipe(t *testing.T) {
	gpu, path := drivers.Lavapipe(t), filepath.Join(t.TempDir(), "tuning.jsonl")
	t.Setenv(tune.Variable, path)
	const line = "--device vulkan --constant 48,32,64"
	first := runTune(line)
	winners, err := tune.Read(path)
	if first.Code != cli.ExitOK || err != nil || len(winners) != 1 || strings.Contains(first.Stdout, " out ") {
		t.Fatalf("got %+v, %v and %v", first, winners, err)
	}
	gemm, err := recipe.NewGEMM(gpu, recipe.GEMMConfig{})
	testfiles.Must(t, err)
	name, tuned, err := gemm.Choice(tune.Shape{Size: recipe.Size{M: 48, N: 32, K: 64}})
	if !tuned || err != nil || !strings.Contains(first.Stdout, "48x32x64: "+name+": ") {
		t.Errorf("NewGEMM chooses %s, tuned: %v, %v, after:\n%s", name, tuned, err, first.Stdout)
	}

	kept, err := os.ReadFile(path)
	testfiles.Must(t, err)
	testfiles.Must(t, os.WriteFile(path, append(kept, "damage"...), 0o666))
	for line, want := range map[string]string{line: "48x32x64: " + name + ": tuned before", "--list": "bf16*bf16->f32  48x32x64  ConstantB"} {
		if got := runTune(line); got.Code != cli.ExitOK || !strings.Contains(got.Stdout, want) || !strings.Contains(got.Stderr, "warning: "+path+":2: ") {
			t.Errorf("%s: got %+v, want %q and a warning", line, got, want)
		}
	}
}

func TestTuneUsage(t *testing.T) {
	for line, want := range map[string]string{
		"":                           "missing M,N,K",
		"8,8,8 1,2":                  `"1,2" is no size`,
		"1,2,3,4":                    "is no size",
		"0,8,8":                      "it is empty",
		"99999,99999,8":              "each operand may have",
		"--type f64 8,8,8":           `--type is "f64"; choose bf16`,
		"--result= 8,8,8":            `--result is ""`,
		"--activations f16 8,8,8":    "is for --type int4",
		"--transposed c 8,8,8":       "choose a, b or both",
		"--batch 0 8,8,8":            `--batch is "0"`,
		"--batch 2 --groups 2 8,8,8": "batch groups",
		"--device gpu 8,8,8":         "no such device",
		"--file - 8,8,8":             "must name a file",
		"--list 8,8,8":               "takes no sizes",
	} {
		if got := runTune(line); got.Code != cli.ExitUsage || !strings.Contains(got.Stderr, want) || got.Stdout != "" {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
	if got := runTune("--list"); got.Stdout != "file: none\nwinners: 0\n" {
		t.Errorf("a test has a tuning file: %+v", got)
	}
}
