package recipe_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

// A watched device tells of each kernel that it loads, and of each launch that is bound.
type watched struct {
	device.Device
	onLoad func(device.Kernel)
	grids  *[]device.Dim3
}

type watchedProgram struct {
	device.Program
	grids *[]device.Dim3
}

func (w watched) Load(k device.Kernel) (device.Program, error) {
	if w.onLoad != nil {
		w.onLoad(k)
	}
	program, err := w.Device.Load(k)
	if w.grids == nil {
		return program, err
	}
	return watchedProgram{program, w.grids}, err
}

func (w watchedProgram) Bind(l device.Launch) (device.Call, error) {
	*w.grids = append(*w.grids, l.Grid)
	return w.Program.Bind(l)
}

func undefined(t *testing.T, d device.Device, of dtype.Type, shape ...int) tensor.View {
	t.Helper()
	v, err := tensor.Alloc(d, of, shape...)
	testfiles.Must(t, err)
	return v
}

// gridsOf returns those of a product's launches, and runs none.
func gridsOf(t *testing.T, d device.Device, c recipe.GEMMConfig, p recipe.Product) (grids []device.Dim3) {
	t.Helper()
	g := newGEMM(t, watched{Device: d, grids: &grids}, c)
	_, err := d.Capture(func(s device.Stream) { testfiles.Must(t, g.Enqueue(s, p)) })
	testfiles.Must(t, err)
	return grids
}

func TestABatchKeepsTheMultiprocessorsBusy(t *testing.T) {
	const multiprocessors, side, tile = 12, 1024, 128
	gpu := sim.Config{Target: ptx.SM90a, Multiprocessors: multiprocessors}.Open()
	c := recipe.GEMMConfig{Out: dtype.BF16, Tile: recipe.Size{M: tile, N: tile}, Cluster: recipe.Cluster{M: 1, N: 1}}
	operand := undefined(t, gpu, dtype.BF16, side, side)
	for _, batch := range []int{7, 13} {
		grid := gridsOf(t, gpu, c, recipe.Product{A: operand, B: operand, D: undefined(t, gpu, dtype.BF16, batch, side, side)})[0]
		tiles := side * side / (tile * tile)
		took := (grid.Count() + multiprocessors - 1) / multiprocessors * ((tiles + grid.X - 1) / grid.X)
		if busy := float64(batch*tiles) / float64(took*multiprocessors); busy < 0.85 {
			t.Errorf("a batch of %d has the grid %v, which keeps %.2f of the multiprocessors busy", batch, grid, busy)
		}
	}
}

func TestABatchReadsItsSharedBOnce(t *testing.T) {
	gpu := sim.Config{Target: ptx.SM90a}.Open()
	for _, typ := range []dtype.Type{dtype.BF16, dtype.Int4} {
		c := recipe.GEMMConfig{Type: typ, Out: dtype.BF16}
		b, err := check.Random(typ, 64, 256, 1)
		testfiles.Must(t, err)
		weights, err := newGEMM(t, gpu, c).Weights(b)
		testfiles.Must(t, err)
		a, d := undefined(t, gpu, dtype.BF16, 4, 2, 256), undefined(t, gpu, dtype.BF16, 4, 2, 64)
		if got, want := gridsOf(t, gpu, c, weights.Times(a, d)), gridsOf(t, gpu, c, weights.Times(a.Reshape(8, 256), d.Reshape(8, 64))); !slices.Equal(got, want) {
			t.Errorf("%v: the batch has the grids %v, and the same rows as one matrix %v", typ, got, want)
		}
		trial.Product{Config: c, Size: recipe.Size{M: 3, N: 32, K: 256}, Batch: 3, Epilogue: "none", C: "D", Weights: true, B: trial.Placement{Shared: true}}.Check(t, gpu)
	}
}

// Where a matrix lacks the batch that its scale factors have, or they lack its, the one serves all.
func TestScaleFactorsHaveABatchOfTheirOwn(t *testing.T) {
	const rows, depth = 128, 128
	for _, typ := range []dtype.Type{dtype.NVFP4, dtype.Int4} {
		gpu := sim.Config{Target: ptx.SM100a}.Open()
		filled := func(of dtype.Type, columns int, values ...float32) tensor.View {
			var all []float32
			for _, x := range values {
				all = append(all, slices.Repeat([]float32{x}, rows*columns)...)
			}
			h, err := tensor.New(of.Element(), all, len(values), rows, columns)
			testfiles.Must(t, err)
			v, err := tensor.Upload(gpu, tensor.Dense(of, h.Shape()...).Over(h.Data))
			testfiles.Must(t, err)
			return v
		}
		c := recipe.GEMMConfig{Type: typ}
		g, p := newGEMM(t, gpu, c), recipe.Product{A: filled(c.Types().A(), depth, 1), D: undefined(t, gpu, dtype.F32, 2, rows, rows)}
		if typ == dtype.NVFP4 {
			p.ScaleA = filled(typ.Scale(), typ.Scales(depth), 1)
		}
		for _, values := range [][2][]float32{{{1}, {1, 2}}, {{1, 2}, {1}}} {
			p.B, p.ScaleB = filled(typ, depth, values[0]...), filled(typ.Scale(), typ.Scales(depth), values[1]...)
			testfiles.Must(t, check.Once(t.Context(), gpu, func(s device.Stream) error { return g.Enqueue(s, p) }))
			d, err := p.D.Download()
			testfiles.Must(t, err)
			if first, second := d.At(0, 5, 7), d.At(1, 5, 7); first != depth || second != 2*depth {
				t.Errorf("%v with B and factors of %v gives %v and %v, want %v and %v", typ, values, first, second, depth, 2*depth)
			}
		}
	}
}

func TestARefusalIsSaidOnce(t *testing.T) {
	gpu, all := sim.Config{Target: ptx.SM90a}.Open(), recipe.Catalogue()
	_, ofResult := recipe.NewGEMM(gpu, recipe.GEMMConfig{Out: dtype.I32})
	_, ofType := recipe.NewGEMM(gpu, recipe.GEMMConfig{Type: dtype.F64})
	_, ofTarget := recipe.NewAttention(gpu, recipe.AttentionConfig{Target: ptx.SM100a})
	_, ofDevice := all[len(all)-1].Candidates(recipe.Request{Target: "pvc", Device: gpu.Info()})
	for want, err := range map[string]error{
		"no result type i32": ofResult, "no type f64; choose bf16": ofType, "cannot run code for sm_100a": ofTarget, "cannot run code for pvc": ofDevice,
	} {
		if !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%v, want one line with %q", err, want)
		}
	}
}

func TestNoGroupsDoNothing(t *testing.T) {
	gpu := sim.Config{Target: ptx.SM90a}.Open()
	p := recipe.Product{
		A: undefined(t, gpu, dtype.BF16, 8, 16), B: undefined(t, gpu, dtype.BF16, 16, 16).Repeated(0), D: undefined(t, gpu, dtype.F32, 8, 16),
		Groups: undefined(t, gpu, dtype.I32, 1).Slice(0, 0, 0),
	}
	if grids := gridsOf(t, gpu, recipe.GEMMConfig{}, p); len(grids) > 0 {
		t.Errorf("it launches %v", grids)
	}
}

// The test would hang if the second product waited for the first one's kernel.
func TestLoadingOneKernelHoldsUpNoOther(t *testing.T) {
	gpu, loading, resume, done := sim.Config{Target: ptx.SM90a}.Open(), make(chan struct{}), make(chan struct{}), make(chan error)
	g := newGEMM(t, watched{Device: gpu, onLoad: func(k device.Kernel) {
		if !strings.Contains(k.Name, "few") {
			close(loading)
			<-resume
		}
	}}, recipe.GEMMConfig{})
	multiply := func(rows int) ([]byte, error) {
		a, b := tensor.Matrix{Type: dtype.BF16, Rows: rows, Columns: 8, Data: make([]byte, 16*rows)}, tensor.Matrix{Type: dtype.BF16, Rows: 8, Columns: 8, Data: make([]byte, 128)}
		d, err := g.Multiply(t.Context(), recipe.Operands{A: a, B: b})
		return d.Data, err
	}
	go func() {
		_, err := multiply(72)
		done <- err
	}()
	<-loading
	if d, err := multiply(1); err != nil || !bytes.Equal(d, make([]byte, 32)) {
		t.Errorf("%v, %v; want zeros", d, err)
	}
	close(resume)
	testfiles.Must(t, <-done)
}
