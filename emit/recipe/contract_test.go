package recipe

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
)

func TestLaunchNamesTheBrokenRule(t *testing.T) {
	gpu := sim.Config{}.Open()
	buffer := func() device.Buffer { return devicetest.Output[byte](t, gpu, 128).Slice(0, 64) }
	g := GEMM{
		In: dtype.NVFP4, Out: dtype.F16, Multiple: Size{K: 32}, Align: 16, Reason: "TMA says so",
		Plan: func(Problem, device.Info) (device.Launch, error) { return device.Launch{}, errors.New("planned") },
	}
	for want, change := range map[string]func(*Problem){
		"D overlaps A":      func(p *Problem) { p.D = p.A.Slice(16, 16) },
		"D overlaps C":      func(p *Problem) { p.C = p.D.Slice(2, 16) },
		"D overlaps ScaleB": func(p *Problem) { p.D = p.ScaleB },
		"planned":           func(*Problem) {},
		"K is 33, and must be a multiple of 32 (TMA says so); pad it to 64": func(p *Problem) { p.K = 33 },
		"takes 0 launches":                   func(p *Problem) { p.M = 0 },
		"a matrix is 65536x65536":            func(p *Problem) { p.M, p.N = 1<<16, 1<<16 },
		"B has 47 bytes, and needs 48":       func(p *Problem) { p.B.Size = 47 },
		"C has 2 bytes, and needs 12":        func(p *Problem) { p.C = p.D.Slice(0, 2) },
		"ScaleB has 0 bytes, and needs 6":    func(p *Problem) { p.ScaleB = device.Null },
		"D starts at offset 8, which must b": func(p *Problem) { p.D.Offset = 8 },
	} {
		p := Problem{Size: Size{M: 2, N: 3, K: 32}, A: buffer(), B: buffer(), D: buffer(), ScaleA: buffer(), ScaleB: buffer()}
		change(&p)
		if _, err := g.Launch(p, device.Info{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	g.In, g.Out = dtype.I8, dtype.I32
	if _, err := g.Launch(Problem{Size: Size{M: 1, N: 1, K: 32}, Alpha: 2, A: buffer(), B: buffer(), D: buffer()}, device.Info{}); err == nil || !strings.Contains(err.Error(), "has none") {
		t.Errorf("got %v", err)
	}
	if _, err := g.Upload(nil, Operands{A: Matrix{Type: dtype.I8, Rows: 1, Columns: 2}, B: Matrix{Rows: 1}}); err == nil || !strings.Contains(err.Error(), "A: 1x2 of i8 has 0 bytes") {
		t.Errorf("got %v", err)
	}
}
