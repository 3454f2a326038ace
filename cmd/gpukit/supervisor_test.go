package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// The test binary is its own worker.
func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) != "" {
		os.Exit(cli.Run(newRoot(openForTest), nil))
	}
	os.Exit(m.Run())
}

// openForTest adds a device named script, whose checks go wrong in every way.
func openForTest(r request, progress func()) (device.Device, []check, error) {
	if r.Device != "script" {
		return openBench(r, progress)
	}
	var checks []check
	poisoned := false
	add := func(name, family string, run func() (result, error)) {
		checks = append(checks, check{Name: name, Family: family, run: func(context.Context) (result, error) {
			if poisoned {
				return result{}, errors.New("the context is poisoned")
			}
			return run()
		}})
	}
	pass := func() (result, error) { return says("fine") }
	timed := func(config string, ours time.Duration) func() (result, error) {
		return func() (result, error) {
			return result{Timing: &measurement{"gemm", config, config == "usual", bout{recipe.Rate{Time: ours, Work: 1e9, Unit: "FLOP"}, "rival", time.Millisecond}}}, nil
		}
	}
	add("device/noisy", "", func() (result, error) { fmt.Print("{a driver's words"); return pass() })
	add("device/wrong", "", func() (result, error) { return result{}, wrong("two\nlines") })
	add("device/fault", "", func() (result, error) { poisoned = true; return result{}, errors.New("illegal address") })
	add("device/after-fault", "", pass)
	add("device/crash", "", func() (result, error) { panic("in the driver") })
	add("device/elsewhere", "", func() (result, error) { return result{}, fmt.Errorf("%w: not here", errSkipped) })
	add("recipes/hang", "stuck", func() (result, error) { time.Sleep(time.Hour); return pass() })
	add("recipes/relative", "stuck", pass)
	add("recipes/slow", "", func() (result, error) {
		for range 60 {
			time.Sleep(50 * time.Millisecond)
			progress()
		}
		return pass()
	})
	add("bench/usual", "", timed("usual", 2*time.Millisecond))
	add("tune/quick", "", timed("quick", 800*time.Microsecond))
	add("tune/slow", "", timed("slow", 4*time.Millisecond))
	return sim.Config{}.Open(), checks, nil
}

func kit(dir, line string) clitest.Result {
	return clitest.Run(newRoot(openForTest), "", append(strings.Fields(line), "--out", dir)...)
}

var spaces, seconds = regexp.MustCompile(`[ \t]+`), regexp.MustCompile(` \d+\.\ds `)

// wantInOrder looks for texts in a report, whose columns and durations it ignores.
func wantInOrder(t *testing.T, report string, texts ...string) {
	t.Helper()
	rest := spaces.ReplaceAllString(seconds.ReplaceAllString(report, " "), " ")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", text, report)
		}
	}
}

func TestNoCheckLosesAnother(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	got := kit(dir, "--device script --timeout 2s")
	wantInOrder(t, got.Stdout,
		"ok device/noisy fine", "FAIL device/wrong wrong result: two\n lines", "FAIL device/fault illegal address", "ok device/after-fault",
		"CRASH device/crash the worker ended with exit status 2\n panic: in the driver", "skip device/elsewhere not here",
		"HANG recipes/hang no progress in 2s", "ok recipes/slow", "ok tune/slow", "ok recipes/relative",
		"gemm 3 0.500x rival 1.250x rival 1.25 TFLOP/s (800µs a run) quick",
		"device 2 1 2 1 0 0\nrecipes 2 0 0 0 1 0\n", "FAIL device/wrong\nFAIL device/fault\nCRASH device/crash\nHANG recipes/hang\n")
	if files := testfiles.Read(t, dir); got.Code != cli.ExitFault || files["report.txt"] != got.Stdout || strings.Count(files["results.jsonl"], "\n") != 12 {
		t.Errorf("exit code %d, and the files %q", got.Code, files)
	}
}

func TestBudgetAndResume(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := kit(dir, "--device script --only noisy|hang|usual --budget 5s")
	wantInOrder(t, first.Stdout, "ok device/noisy", "recipes 0 0 0 0 0 1", "Stopped with 2 checks left, which --resume runs: the budget of 5s ran out")

	// The kit may have been killed in the middle of a line.
	testfiles.Write(t, dir, testfiles.Files{"results.jsonl": testfiles.Read(t, dir)["results.jsonl"] + `{"Name":"bench/us`})
	second := kit(dir, "--device script --only noisy|usual --resume")
	wantInOrder(t, second.Stdout, "ok bench/usual", "device 1 0 0 0 0 0\nbench 1 0 0 0 0 0\n")
	third := kit(dir, "--device script --only quick --resume")
	wantInOrder(t, third.Stdout, "gemm 2 0.500x rival 1.250x rival")
	if strings.Contains(second.Stdout, "noisy") || first.Code+second.Code+third.Code != cli.ExitOK || testfiles.Read(t, dir)["report.txt"] != first.Stdout+second.Stdout+third.Stdout {
		t.Errorf("got %+v, %+v and %+v", first, second, third)
	}

	kept := testfiles.Read(t, dir)["results.jsonl"]
	testfiles.Write(t, dir, testfiles.Files{"results.jsonl": `{"Name":"device/noisy","Device":"another GPU"}` + "\n"})
	wantInOrder(t, kit(dir, "--device script --resume").Stderr, "these results are of another GPU")
	testfiles.Write(t, dir, testfiles.Files{"results.jsonl": strings.Replace(kept, `"Version":1,`, "", 1)})
	wantInOrder(t, kit(dir, "--device script --resume").Stderr, "from another release of the kit")
}

func TestRefusals(t *testing.T) {
	t.Setenv("GPUISA_CUDA_LIBRARY", t.TempDir()+"/libcuda.so.1")
	for line, want := range map[string]string{
		"":                              "no NVIDIA driver",
		"--device gpu":                  "no such device",
		"benchmarks":                    `there is no section "benchmarks"`,
		"--shape 1,2":                   "it must be M,N,K",
		"--shape 1,2,3,4":               "it must be M,N,K",
		"--tuning absent":               "absent has no winners",
		"--budget 0s":                   "more than 0",
		"--only (":                      "missing closing )",
		"--device script --only absent": "has no check",
	} {
		dir := t.TempDir()
		if got := kit(dir, line); got.Code == cli.ExitOK || !strings.Contains(got.Stderr, want) || len(testfiles.Read(t, dir)) > 0 {
			t.Errorf("%s: got %+v, want %q and no report", line, got, want)
		}
	}
}
