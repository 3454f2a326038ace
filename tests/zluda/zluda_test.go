// Package zluda_test runs ZLUDA's single-instruction kernels on the simulator. Their expected outputs are
// those of NVIDIA's GPUs. GPUISA_ZLUDA names a clone of github.com/vosen/ZLUDA.
package zluda_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// stopped names the kernels that do not run to their end, with part of the error that each must give.
var stopped = map[string]string{
	// ptxas refuses these two as well.
	"vector8_extract":    ".v8",
	"vote_ballot_nosync": "vote.ballot.b32 needs",
}

// oneWarp names the kernels whose buffers are made for one warp. ZLUDA launches two, and the second runs out of bounds.
var oneWarp = map[string]bool{"ldmatrix": true, "mma_m16n8k16_f32_bf16_bf16_f32_2x": true}

func TestExpectedOutputs(t *testing.T) {
	dir := filepath.Join(testtool.OptionalDir(t, "GPUISA_ZLUDA"), "ptx/src/test/spirv_run")
	source, err := os.ReadFile(filepath.Join(dir, "mod.rs"))
	testfiles.Must(t, err)
	cases, err := readCases(string(source))
	testfiles.Must(t, err)
	right := 0
	for _, c := range cases {
		code, err := os.ReadFile(filepath.Join(dir, c.name+".ptx"))
		testfiles.Must(t, err)
		got, err := c.run(t, code)
		switch want, stops := stopped[c.name]; {
		case stops && (err == nil || !strings.Contains(err.Error(), want)):
			t.Errorf("%s: got %v, want an error with %q", c.name, err, want)
		case stops:
			t.Logf("%s: %v", c.name, err)
		case err != nil:
			t.Errorf("%s: %v", c.name, err)
		case !bytes.Equal(got, c.output):
			t.Errorf("%s:\n got % x\nwant % x", c.name, got, c.output)
		default:
			right++
		}
	}
	if t.Logf("%d of %d kernels gave their expected output", right, len(cases)); right == 0 {
		t.Error("no kernel ran")
	}
}

var twoParameters = regexp.MustCompile(`\.entry[^)]*,`)

// run launches a kernel as ZLUDA's tests do.
func (c testCase) run(t *testing.T, code []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	d := sim.Config{}.Open()
	out := devicetest.Upload(t, d, make([]byte, len(c.output)))
	kernel, args := device.Kernel{Code: code, Name: c.name, Block: device.Dim3{X: 64}, SharedBytes: 1024}, []device.Arg{out}
	switch {
	case c.input != nil:
		kernel.Block.X, args = 1, []device.Arg{devicetest.Upload(t, d, c.input), out}
	case oneWarp[c.name]:
		kernel.Block.X = 32
	case twoParameters.Match(code):
		args = append(args, out)
	}
	err := device.Run(ctx, d, kernel, device.Dim3{X: 1}, args...)
	return devicetest.Download[byte](t, out), err
}
