package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func TestRunStopsAtNaNOrInfinity(t *testing.T) {
	t.Chdir(testfiles.New(t, testfiles.Files{"k.ptx": runKernels, "x": floats(1, 3e38, 0, 4)}))
	scale := "k.ptx --kernel scale --block 4 in:x out:" + os.DevNull + ":16 "
	checkRuns(t, "", []runStep{
		{scale + "f32:2", 0, "", nil},
		{scale + "f32:2 --stop-at nan", 0, "", nil},
		{scale + "f32:2 --stop-at nan,inf", 1, "thread (1,0,0): it computes +Inf from 3e+38, 2", nil},
		{scale + "f32:-inf --stop-at inf", 0, "", nil},
		{scale + "f32:-inf --stop-at nan", 1, "thread (2,0,0): it computes NaN from 0, -Inf", nil},
		{scale + "f32:2 --stop-at zero", 2, "it takes nan, inf or nan,inf", nil},
		{scale + "f32:2 --profile --device cuda", 2, "are for the simulator", nil},
	})
}

func TestRunPrintsAProfile(t *testing.T) {
	t.Chdir(testfiles.New(t, testfiles.Files{"k.ptx": runKernels, "x": floats(1, 2, 3, 4)}))
	for _, out := range []string{"y", "-"} {
		got := clitest.Run(newRoot(), "", "run", "k.ptx", "--kernel", "scale", "--block", "4", "--profile", "in:x", "out:"+out+":16", "f32:2")
		table := got.Stdout
		if out == "-" {
			if table = got.Stderr; got.Stdout != floats(2, 4, 6, 8) {
				t.Errorf("the buffer is %q", got.Stdout)
			}
		}
		if got.Code != 0 || strings.Count(table, "0.5 of 1 (50%)") != 2 {
			t.Errorf("got %+v, want half a sector for the load and for the store", got)
		}
	}
}

func TestTheHazardsThatHaveNoRow(t *testing.T) {
	folder := hazards(t)
	if got := clitest.Run(newRoot(), "", "run", filepath.Join(folder, "endless-recursion.ptx"), "--block", "1024"); !strings.Contains(got.Stderr, "the stack overflows") {
		t.Errorf("endless recursion: %+v", got)
	}
	// The command makes only dense tensor maps, and this one's rows have a pitch.
	code, err := os.ReadFile(filepath.Join(folder, "tma-store-tail.ptx"))
	if err != nil {
		t.Fatal(err)
	}
	d := sim.Config{}.Open()
	rows := device.TensorMap{Buffer: devicetest.Output[int32](t, d, 8), Element: dtype.I32, Dims: []int{6, 1}, Strides: []int{32}, Box: []int{8, 1}}
	if err := device.Run(t.Context(), d, device.Kernel{Code: code, Block: device.Dim3{X: 8}}, device.Dim3{X: 1}, rows); !errors.Is(err, sim.RaggedStore) {
		t.Errorf("a store into rows of 6 words: %v", err)
	}
}
