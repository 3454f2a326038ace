package parts_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestExampleAssembles(t *testing.T) {
	if _, report, err := testtool.Ptxas(t, must(gram()).Code, "sm_90a"); err != nil || report != "" {
		t.Fatal(err, report)
	}
}

// passes runs a schedule, and returns for each tile, row by row, how often it was taken, or if counting in which pass, from 1.
func passes(t *testing.T, s parts.Schedule, m, n int, grid device.Dim3, counting bool) []uint32 {
	k := ptxbuild.New(ptx.SM90).Kernel("visit")
	k.Block(1)
	k.Cluster(s.Cluster.Blocks())
	tiles, rows, columns := k.Pointer("tiles"), k.Var(ptx.U32, ptx.Imm(m)), k.Var(ptx.U32, ptx.Imm(n))
	tall, wide, pass := (m+s.Rows-1)/s.Rows, (n+s.Columns-1)/s.Columns, k.Var(ptx.U32, ptx.Imm(1))
	s.ForEach(k, rows, columns, func(tile parts.Tile) {
		k.If(k.And(k.Compare(ptx.CmpLT, tile.Row, rows), k.Compare(ptx.CmpLT, tile.Column, columns)), func() {
			i := k.Mad(k.Div(tile.Row, ptx.Imm(s.Rows)), ptx.Imm(wide), k.Div(tile.Column, ptx.Imm(s.Columns)))
			k.Reduce(ptx.OpAdd, ptx.Global, k.Index(tiles, i, 4), pass)
		})
		if counting {
			k.Assign(pass, k.Add(pass, ptx.Imm(1)))
		}
	})
	gpu := sim.Config{}.Open()
	out := devicetest.Upload(t, gpu, make([]uint32, tall*wide))
	devicetest.Run(t, gpu, must(k.Build()), grid, out)
	return devicetest.Download[uint32](t, out)
}

func TestScheduleTakesEachTileOnce(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		upTo := func(most int, label string) int { return rapid.IntRange(1, most).Draw(r, label) }
		s := parts.Schedule{
			Rows: upTo(9, "rows"), Columns: upTo(9, "columns"), Band: upTo(6, "band") - 1,
			Cluster: parts.Cluster{M: upTo(4, "down") - 1, N: upTo(3, "across") - 1},
		}
		m, n := upTo(70, "m"), upTo(70, "n")
		grid, waves := s.Grid(m, n, upTo(20, "multiprocessors"), upTo(2, "resident"))
		if counts := passes(t, s, m, n, grid, false); slices.Min(counts) != 1 || slices.Max(counts) != 1 {
			r.Errorf("tiles are taken %v times", counts)
		}
		if last := slices.Max(passes(t, s, m, n, grid, true)); int(last) != waves {
			r.Errorf("%v blocks take %d waves, and Grid says %d", grid, last, waves)
		}
	})
}

func TestScheduleGoesAlongBandsAndBack(t *testing.T) {
	want := []uint32{
		1, 3, 5,
		2, 4, 6,
		11, 9, 7,
		12, 10, 8,
		13, 14, 15,
	}
	if got := passes(t, parts.Schedule{Rows: 1, Columns: 1, Band: 2}, 5, 3, device.Dim3{X: 1}, true); !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}
}

func TestFirstWaveIsASquare(t *testing.T) {
	s := parts.Schedule{Rows: 128, Columns: 256, Cluster: parts.Cluster{M: 2}}
	grid, waves := s.Grid(4096, 4096, 132, 1)
	if grid.X != 128 || waves != 4 {
		t.Fatalf("%v blocks take %d waves, want 128 and 4", grid, waves)
	}
	for i, pass := range passes(t, s, 4096, 4096, grid, true) {
		if row, column := i/16*128, i%16*256; (pass == 1) != (row < 2048 && column < 2048) {
			t.Errorf("the tile at %d, %d is in wave %d", row, column, pass)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	type function = *ptxbuild.Function
	two := parts.PipelineConfig{Stages: 2}
	writer := func(k function, e parts.Epilogue) (*parts.Writer, ptx.Operand) {
		x := k.Param("x", ptx.U32)
		return e.Begin(k, parts.Result{D: e.Param(k, "D"), M: x, N: x, Staging: x, Warp: x}), x
	}
	for want, write := range map[string]func(function){
		"1 to 16 stages":           func(k function) { parts.NewPipeline(k, parts.PipelineConfig{}).Consumer().Next() },
		"at most 16 feeders":       func(k function) { parts.NewPipeline(k, parts.PipelineConfig{Stages: 1, Feeders: 40}) },
		"a producer cannot":        func(k function) { c := parts.NewPipeline(k, two).Producer(); c.Release(c.Next().Index) },
		"a consumer cannot":        func(k function) { parts.NewPipeline(k, two).Consumer().Drain() },
		"needs a tile with rows":   func(k function) { parts.Schedule{}.ForEach(k, ptx.TidX, ptx.TidX, func(parts.Tile) {}) },
		"want a multiple of 32 of": func(k function) { w, x := writer(k, parts.Epilogue{}); w.Store(x, x, k.Regs(ptx.F32, 16)) },
		"want a multiple of 16,":   func(k function) { w, x := writer(k, epilogue); w.Store(x, x, k.Regs(ptx.F32, 20)) },
		"prefetches 16 or 32 rows": func(k function) { w, x := writer(k, epilogue); w.Prefetch(x, x, 0, 64) },
	} {
		k := ptxbuild.New(ptx.SM90).Kernel("k")
		write(k)
		if _, err := k.Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
