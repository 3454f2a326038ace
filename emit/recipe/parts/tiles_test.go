package parts_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

func TestAttentionIsRightOnBothTensorCores(t *testing.T) {
	const length = 150
	random := func(seed uint64) tensor.Host { return must(check.Random(dtype.BF16, length, 64, seed)).Elements() }
	q, k, v := random(1), random(2), random(3)
	for target, team := range map[ptx.Target]func(*ptxbuild.Function) parts.Team{ptx.SM80: parts.OneWarp, ptx.SM90a: parts.Warpgroup} {
		c := check.Compare("out", runAttention(target, team, q, k, v))
		for i := 0; i < length; i += 7 {
			weights, sum := make([]float64, i+1), 0.0
			for j := range weights {
				for x := range 64 {
					weights[j] += q.At(i, x) * k.At(j, x)
				}
				weights[j] = math.Exp2(weights[j])
				sum += weights[j]
			}
			for x := range 64 {
				want := 0.0
				for j, w := range weights {
					want += w / sum * v.At(j, x)
				}
				c.Near(want, 0x1p-8, i, x)
			}
		}
		kernel, _ := attention(target, team)
		_, report, err := testtool.Ptxas(t, kernel.Code, target.String())
		if _, wrong := c.Result(); wrong != nil || err != nil || report != "" {
			t.Error(target, wrong, err, report)
		}
	}
}

// A bench is a kernel of one team, whose inputs TMA brings to shared memory.
type bench struct {
	*ptxbuild.Function
	gpu     device.Device
	args    []device.Arg
	printed bytes.Buffer
}

func newBench(target ptx.Target, threads int) *bench {
	b := &bench{Function: ptxbuild.New(target).Kernel("k")}
	b.gpu = sim.Config{Output: &b.printed}.Open()
	b.Block(threads)
	return b
}

// fetch returns the tile of a tensor at some coordinates.
func (b *bench) fetch(h tensor.Host, moved parts.Tensor, at ...int) parts.Shared {
	global, tile := moved.Param(b.Function, fmt.Sprint("x", len(b.args))), parts.NewShared(b.Function, moved.Tile, 1)
	b.args = append(b.args, must(moved.Arg(must(tensor.Upload(b.gpu, h)))))
	pipeline := parts.NewPipeline(b.Function, parts.PipelineConfig{Stages: 1})
	parts.Start(b.Function, 1)
	b.If(b.Compare(ptx.CmpEQ, ptx.TidX, ptx.Imm(0)), func() {
		var coordinates []ptx.Operand
		for _, n := range at {
			coordinates = append(coordinates, ptx.Imm(n))
		}
		full := pipeline.Producer().Next().Full
		b.MbarrierExpect(full, ptx.Imm(tile.Bytes()))
		global.Load(tile, full, coordinates...)
	})
	pipeline.Consumer().Next()
	return tile
}

// matrix returns a shared tile that is seen as h, and lies in either major.
func (b *bench) matrix(h tensor.Host, transposed bool) parts.Shared {
	if transposed {
		return b.matrix(h.Transposed(), false).Transposed()
	}
	return b.fetch(h, parts.Tensor{Tile: parts.Shape{Type: h.Type(), Rows: h.Extent(0), Columns: h.Extent(1)}}, 0, 0)
}

// run stores a tile, from a row on that is known at run time, and returns all the rows.
func (b *bench) run(r parts.Registers, top ptx.Operand, rows int, last func()) (tensor.Host, error) {
	out, view := parts.NewStrided(b.Function, "out", r.Shape().Type, 2), must(tensor.Alloc(b.gpu, r.Shape().Type, rows, r.Shape().Columns))
	r.StoreGlobal(out, top, ptx.Imm(0))
	last()
	kernel, err := b.Build()
	if err == nil {
		err = device.Run(context.Background(), b.gpu, kernel, device.Dim3{X: 1}, append(b.args, must(out.Args(view))...)...)
	}
	if err != nil {
		return tensor.Host{}, err
	}
	return view.Download()
}

func (b *bench) result(r parts.Registers) tensor.Host {
	return must(b.run(r, ptx.Imm(0), r.Shape().Rows, func() {}))
}

func smallIntegers(t dtype.Type, seed, rows, columns int) tensor.Host {
	values := make([]float32, rows*columns)
	for i := range values {
		values[i] = float32((i*i/3+i*seed+i/columns)%7 - 3)
	}
	return must(tensor.New(t, values, rows, columns))
}

func TestOneProductOnEveryTensorCore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(label string, choices ...int) int { return rapid.SampledFrom(choices).Draw(t, label) }
		core, in := pick("core", 0, 1, 2), rapid.SampledFrom([]dtype.Type{dtype.BF16, dtype.F16, dtype.E4M3, dtype.I8, dtype.TF32}).Draw(t, "type")
		m, n := [...]int{16 * pick("strips", 1, 2, 3), 64 * pick("groups", 1, 2), 128}[core], pick("n", 16, 32, 64, 128)
		depth := pick("slices", 1, 2, 4, 6) * 32 / in.Bytes(1)
		turned := func(name string) bool { return in.Bits() == 16 && rapid.Bool().Draw(t, name) }
		// The factors are the second halves of larger tiles: A's is chosen at run time, and B's now.
		hostA, hostB := smallIntegers(in, 1, 2*m, depth), smallIntegers(in, 2, depth, 2*n)
		b := newBench([...]ptx.Target{ptx.SM90, ptx.SM90a, ptx.SM100a}[core], [...]int{32, 128, 128}[core])
		turnA := turned("A is MN-major") && m != 48
		left, right := b.matrix(hostA, turnA).RowBlock(b.Var(ptx.U32, ptx.Imm(1)), m), b.matrix(hostB, !turned("B is MN-major")).Columns(n, n)
		var got tensor.Host
		var err error
		if core == 2 {
			warp, sum := parts.Warp(b.Function), map[bool]dtype.Type{false: dtype.F32, true: dtype.I32}[in.IsInteger()]
			done := parts.NewPipeline(b.Function, parts.PipelineConfig{Stages: 1})
			memory := parts.NewTensorMemory(b.Function, n, false, b.Compare(ptx.CmpEQ, warp, ptx.Imm(0)))
			sums := memory.Tile(sum, 0, n)
			b.If(b.Compare(ptx.CmpEQ, ptx.TidX, ptx.Imm(0)), func() {
				sums.AccumulateIf(ptx.Imm(0), left, right)
				memory.Commit(done.Producer().Next().Full)
			})
			done.Consumer().Next()
			memory.AfterSync()
			mine := sums.Load(warp)
			memory.WaitLoads()
			got, err = b.run(mine, b.Mul(warp, ptx.Imm(32)), m, memory.Free)
		} else {
			team := [...]parts.Team{parts.OneWarp(b.Function), parts.Warpgroup(b.Function)}[core]
			var a parts.Factor = left
			if rapid.Bool().Draw(t, "A from registers") {
				a = team.Registers(left.Shape()).Load(left)
			}
			got, err = b.run(team.Product(a, right).Wait(), ptx.Imm(0), m, func() {})
		}
		if err != nil {
			t.Fatal(err)
		}
		as, bs := hostA.Rows(m, 2*m).Values(), hostB.Columns(n, 2*n).Transposed().Values()
		for at, value := range got.Values() {
			var want float32
			for x := range depth {
				want += as[at/n*depth+x] * bs[at%n*depth+x]
			}
			if value != want {
				t.Fatalf("element %d, %d is %v, want %v", at/n, at%n, value, want)
			}
		}
	})
}

func TestTilesSurviveSharedMemoryInEitherMajor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		of, warps := rapid.SampledFrom([]dtype.Type{dtype.F32, dtype.F16}).Draw(t, "type"), rapid.SampledFrom([]int{1, 4}).Draw(t, "warps")
		h := smallIntegers(of, 5, 16*warps*rapid.IntRange(1, 2).Draw(t, "strips"), 8*rapid.IntRange(1, 9).Draw(t, "columns"))
		b := newBench(ptx.SM90a, 32*warps)
		team, shape := map[int]parts.Team{1: parts.OneWarp(b.Function), 4: parts.Warpgroup(b.Function)}[warps], parts.Shape{Type: of, Rows: h.Extent(0), Columns: h.Extent(1)}
		between := parts.NewShared(b.Function, shape, 1)
		if rapid.Bool().Draw(t, "stored transposed") {
			between = parts.NewShared(b.Function, shape.Transposed(), 1).Transposed()
		}
		team.Registers(shape).Load(b.matrix(h, rapid.Bool().Draw(t, "loaded transposed"))).Store(between)
		b.SyncBlock()
		if got := b.result(team.Registers(shape).Load(between)).Values(); !slices.Equal(got, h.Values()) {
			t.Fatalf("got %v, want %v", got, h.Values())
		}
	})
}

func TestTensorsOfFiveAxes(t *testing.T) {
	whole := smallIntegers(dtype.F16, 3, 2*3*4*8, 128).Reshape(2, 3, 4, 8, 128)
	shape := parts.Shape{Type: dtype.F16, Rows: 16, Columns: 128}
	for _, c := range []struct {
		from  tensor.Host
		moved parts.Tensor
		at    []int
	}{
		{whole, parts.Tensor{Tile: shape, Rank: 5, Planes: 2}, []int{1, 2, 1, 0, 0}},
		{whole.Index(0, 1), parts.Tensor{Tile: shape, Rank: 4, Planes: 2, Whole: true}, []int{2, 1, 0, 0}},
	} {
		b := newBench(ptx.SM90, 32)
		got := b.result(parts.OneWarp(b.Function).Registers(shape).Load(b.fetch(c.from, c.moved, c.at...)))
		if !slices.Equal(got.Values(), whole.Index(0, 1).Index(0, 2).Slice(0, 1, 3).Values()) {
			t.Errorf("%+v moved other elements", c.moved)
		}
	}
}

func TestMasksCoordinatesAndColumnSums(t *testing.T) {
	b := newBench(ptx.SM80, 32)
	s32 := func(n int) ptx.Operand { return b.Var(ptx.S32, ptx.Imm(n)) }
	r := parts.OneWarp(b.Function).Zeros(32, 24).MapAt(func(row, column, _ ptx.Operand) ptx.Operand {
		return b.Convert(ptx.F32, b.Mad(row, ptx.Imm(100), column))
	})
	r.MaskAbove(s32(2), ptx.Imm(0)).MaskBelow(s32(-9), ptx.Imm(0)).MaskColumns(s32(21), ptx.Imm(0))
	half := r.PerRowAt(func(row ptx.Operand) ptx.Operand { return b.Bitcast(ptx.S32, b.Div(row, ptx.Imm(2))) })
	r.MaskBefore(half, ptx.Imm(0)).MaskFrom(half.Map(func(x ptx.Operand) ptx.Operand { return b.Add(x, ptx.Imm(9)) }), ptx.Imm(0))
	r.Transposed().SubRows(r.Transposed().RowSum())
	got := b.result(r)
	kept := func(row, column int) float64 {
		if column-row > 2 || column-row < -9 || column >= 21 || column < row/2 || column >= row/2+9 {
			return 0
		}
		return float64(100*row + column)
	}
	for i := range 32 * 24 {
		want := kept(i/24, i%24)
		for row := range 32 {
			want -= kept(row, i%24)
		}
		if got.At(i/24, i%24) != want {
			t.Fatalf("element %d, %d is %v, want %v", i/24, i%24, got.At(i/24, i%24), want)
		}
	}
}

func TestPrintsAsAMatrix(t *testing.T) {
	h, b := smallIntegers(dtype.BF16, 1, 64, 16), newBench(ptx.SM90a, 128)
	shared := b.matrix(h, true)
	r := parts.Warpgroup(b.Function).Registers(shared.Shape()).Load(shared)
	b.If(b.Compare(ptx.CmpEQ, ptx.TidX, ptx.Imm(0)), func() { shared.Print("100%") })
	r.Print("100%")
	b.result(r)
	want := "100%: 64x16 of bf16\n"
	for i, v := range h.Values() {
		if want += fmt.Sprintf(" %8.4g", v); i%16 == 15 {
			want += "\n"
		}
	}
	if b.printed.String() != want+want {
		t.Errorf("printed\n%s", &b.printed)
	}
}

func TestMismatchesNameTheUsersLine(t *testing.T) {
	type function = *ptxbuild.Function
	shared := func(k function, of dtype.Type, rows, columns int) parts.Shared {
		return parts.NewShared(k, parts.Shape{Type: of, Rows: rows, Columns: columns}, 1)
	}
	half := func(k function, rows, columns int) parts.Shared { return shared(k, dtype.F16, rows, columns) }
	job := func(ptx.Operand) {}
	tile := parts.Tensor{Tile: parts.Shape{Type: dtype.F16, Rows: 64, Columns: 64}}
	for want, write := range map[string]func(function){
		"must be Transposed":       func(k function) { parts.Warpgroup(k).Product(half(k, 64, 32), half(k, 128, 32)) },
		"want factors of one type": func(k function) { parts.Warpgroup(k).Product(half(k, 64, 32), shared(k, dtype.BF16, 32, 64)) },
		"only with K contiguous": func(k function) {
			parts.Warpgroup(k).Product(shared(k, dtype.E4M3, 64, 32), shared(k, dtype.E4M3, 32, 64))
		},
		"it needs a swizzle":        func(k function) { parts.Warpgroup(k).Product(half(k, 64, 16), half(k, 16, 8)) },
		"a multiple of 64x8":        func(k function) { parts.Warpgroup(k).Zeros(32, 8) },
		"at most 255 registers":     func(k function) { parts.OneWarp(k).Zeros(128, 128) },
		"comes from RightRegisters": func(k function) { a := parts.OneWarp(k).Zeros(16, 16).To(dtype.F16); parts.OneWarp(k).Product(a, a) },
		"they must agree, and the":  func(k function) { tile.Param(k, "x").Load(half(k, 64, 32), ptx.TidX, ptx.TidX, ptx.TidX) },
		"with swizzle none": func(k function) {
			tile.Param(k, "x").Load(parts.NewUnswizzled(k, tile.Tile, 1), ptx.TidX, ptx.TidX, ptx.TidX)
		},
		"was given 1 coordinates":  func(k function) { tile.Param(k, "x").Prefetch(ptx.TidX) },
		"must be declared Written": func(k function) { tile.Param(k, "x").Store(half(k, 64, 64), ptx.TidX, ptx.TidX) },
		"TMA cannot move":          func(k function) { parts.Tensor{Rank: 6}.Param(k, "x") },
		"both must be multiples":   func(k function) { half(k, 64, 64).Rows(4, 8) },
		"a shared tile is": func(k function) {
			parts.SharedAt(k, ptx.TidX, parts.Shape{}, layout.Swizzle64B, 0).ColumnBlock(ptx.TidX, 0)
		},
		"whole registers of every": func(k function) { parts.Warpgroup(k).Zeros(64, 8).Rows(0, 16) },
		"take their Total first":   func(k function) { r := parts.OneWarp(k).Zeros(16, 8); r.ScaleRows(r.ZeroSums()) },
		"must agree in rows":       func(k function) { parts.OneWarp(k).Zeros(16, 8).RowMax(parts.OneWarp(k).Zeros(32, 8).RowSum()) },
		"convert it with To":       func(k function) { parts.OneWarp(k).Zeros(16, 8).To(dtype.F16).RowMax() },
		"lie in four warps":        func(k function) { parts.Warpgroup(k).Zeros(64, 8).Transposed().RowSum() },
		"ask for 66560 registers, and the block has 64512": func(k function) {
			parts.Roles(k, 1, parts.Role{Warps: 8, Registers: 240, Run: job}, parts.Role{Warps: 1, Registers: 40, Run: job})
		},
		"either no budget or": func(k function) {
			parts.Roles(k, 1, parts.Role{Warps: 8, Registers: 240, Run: job}, parts.Role{Warps: 1, Run: job})
		},
	} {
		k := ptxbuild.New(ptx.SM90a).Kernel("k")
		write(k)
		if _, err := k.Build(); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "tiles_test.go:") {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
