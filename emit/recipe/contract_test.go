package recipe

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
)

type unusedMemory struct{ device.Memory }

func TestLaunchNamesTheBrokenRule(t *testing.T) {
	g := GEMM{
		In: dtype.NVFP4, Out: dtype.F16, Multiple: Size{K: 32}, Align: 16, Reason: "TMA says so",
		Plan: func(Problem, device.Info) (device.Launch, error) { return device.Launch{}, errors.New("planned") },
	}
	for want, change := range map[string]func(*Problem){
		"planned": func(*Problem) {},
		"K is 33, and must be a multiple of 32 (TMA says so); pad it to 64": func(p *Problem) { p.K = 33 },
		"a matrix is 0x32":                   func(p *Problem) { p.M = 0 },
		"a matrix is 65536x65536":            func(p *Problem) { p.M, p.N = 1<<16, 1<<16 },
		"B has 47 bytes, and needs 48":       func(p *Problem) { p.B.Size = 47 },
		"C has 2 bytes, and needs 12":        func(p *Problem) { p.C = p.D.Slice(0, 2) },
		"ScaleB has 0 bytes, and needs 6":    func(p *Problem) { p.ScaleB = device.Null },
		"D starts at offset 8, which must b": func(p *Problem) { p.D.Offset = 8 },
	} {
		b := device.Buffer{Memory: unusedMemory{}, Size: 64}
		p := Problem{Size: Size{2, 3, 32}, A: b, B: b, D: b, ScaleA: b, ScaleB: b}
		change(&p)
		if _, err := g.Launch(p, device.Info{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	g.In = dtype.I8
	if _, err := g.Launch(Problem{Size: Size{1, 1, 32}, Alpha: 2}, device.Info{}); err == nil || !strings.Contains(err.Error(), "has none") {
		t.Errorf("got %v", err)
	}
	if _, err := g.Upload(nil, Operands{A: Matrix{Type: dtype.I8, Rows: 1, Columns: 2}, B: Matrix{Rows: 1}}); err == nil || !strings.Contains(err.Error(), "A: 1x2 of i8 has 0 bytes") {
		t.Errorf("got %v", err)
	}
}

// A kernel that gets any one tile wrong must not slip through the sample.
func TestSampleMeetsEveryTile(t *testing.T) {
	const m, n, k, tile = 4099, 4101, 2, 8
	a, b := randomMatrix(dtype.BF16, m, k, rand.NewPCG(0, 0)), randomMatrix(dtype.BF16, n, k, rand.NewPCG(0, 1))
	sums, err := referenceSums(t.Context(), a, b, 0)
	if err != nil || len(sums) >= m*n/4 {
		t.Fatalf("%d sums, %v", len(sums), err)
	}
	met, edge := make([]bool, ceilDiv(m, tile)*ceilDiv(n, tile)), 0
	for index, s := range sums {
		i, j := int(s.row), int(s.column)
		met[i/tile*ceilDiv(n, tile)+j/tile] = true
		if i == m-1 || j == n-1 {
			edge++
		}
		if index%101 == 0 && s.value != a.At(i, 0)*b.At(j, 0)+a.At(i, 1)*b.At(j, 1) {
			t.Fatalf("the sum at %d,%d is %v", i, j, s.value)
		}
	}
	if i := slices.Index(met, false); i >= 0 || edge != m+n-1 {
		t.Errorf("tile %d was missed, and %d elements are on the edge", i, edge)
	}
}

func TestMeasure(t *testing.T) {
	var batches []int
	times := []time.Duration{900, 4, 9, 1, 5, 7, 3}
	got, err := Measure(func(runs int) (time.Duration, error) {
		batches = append(batches, runs)
		return times[len(batches)-1] * time.Millisecond, nil
	})
	if got != 5*time.Millisecond || err != nil || !slices.Equal(batches, []int{1, 1, 6, 6, 6, 6, 6}) {
		t.Errorf("got %v, %v from batches of %v", got, err, batches)
	}
	if got, want := (Rate{180 * time.Microsecond, Size{4096, 4096, 4096}.Operations(), "FLOP"}).String(), "763.5 TFLOP/s (180µs a run)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// BenchmarkReference is the host's share of Verify before the kernel runs.
func BenchmarkReference(b *testing.B) {
	for name, size := range map[string]Size{"small": {200, 328, 192}, "large": {8192, 8192, 8192}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				o, err := (&GEMM{In: dtype.BF16, Out: dtype.BF16}).RandomOperands(size, 0)
				if err == nil {
					_, err = referenceSums(b.Context(), o.A, o.B, 0)
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
