package recipe_test

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/ampere"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
	"github.com/gpuisa/gpuisa/tests/recipe/trial"
)

// A fewRowsTrial is a problem for one of the families for few rows.
type fewRowsTrial struct {
	config recipe.GEMMConfig
	// size is mostly the one that the config is for.
	size recipe.Size
	// candidate picks one of the family's configs.
	candidate, multiprocessors, batch int
	// The batch may share its B. Strided operands have so many more columns than they use.
	sharedB, withC bool
	spare          int
	seed           uint64
}

func drawFewRows(t *rapid.T, target ptx.Target, typ dtype.Type, mostRows int) fewRowsTrial {
	// rapid prefers small numbers, and these sizes should be spread evenly.
	even := func(label string, n int) int {
		return int(rapid.Uint64().Draw(t, label) * 0x9e3779b97f4a7c15 >> 33 % uint64(n))
	}
	pick := func(label string, choices ...int) int { return choices[even(label, len(choices))] }
	c := recipe.GEMMConfig{Target: target, Type: typ, Out: []dtype.Type{0, dtype.BF16, dtype.F32, dtype.F16}[even("result", 4)]}
	if typ == dtype.I8 && c.Out == dtype.F16 {
		c.Out = dtype.I32 // The sums are too large.
	}
	if typ == dtype.Int4 {
		c.Activations = []dtype.Type{dtype.F16, dtype.BF16}[even("activations", 2)]
	}
	c.Form = recipe.Form{Strided: even("strided", 2) == 0, ConstantB: even("constant", 2) == 0}
	c.Size = recipe.Size{M: 1 + even("M", pick("most M", 8, 16, 32, mostRows)), N: 1 + even("N", pick("most N", 40, 200)), K: pick("K unit", 16, 128, 512)}
	c.Size.K *= 1 + even("K", 1536/c.Size.K)
	if even("epilogue", 3) == 0 && cmp.Or(c.Out, typ).IsFloat() {
		c.Epilogue = biasReLU
	}
	if even("shallow", 2) == 0 {
		c.Stages, c.Split = 2, pick("split", 1, 2)
	}
	drawn := fewRowsTrial{config: c, size: c.Size, candidate: pick("candidate", 0, 0, 1, 2), multiprocessors: pick("multiprocessors", 1, 2, 4, 132), batch: 1}
	if drawn.withC, drawn.seed = even("C", 2) == 0, uint64(even("seed", 100)); c.Form.Strided {
		drawn.batch, drawn.sharedB, drawn.spare = pick("batch", 1, 2), even("shared B", 2) == 0, pick("spare", 0, 16, 48)
	}
	if even("another size", 4) == 0 {
		drawn.size = recipe.Size{M: 1 + even("other M", 80), N: 1 + even("other N", 100), K: 1 + even("other K", 700)}
	}
	return drawn
}

// stack uploads a batch whose rows have room for so many columns.
func stack(t *testing.T, gpu device.Device, room int, batch []tensor.Host) tensor.View {
	t.Helper()
	rows, columns := batch[0].Extent(0), batch[0].Extent(1)
	all := tensor.Zeros(batch[0].Type(), len(batch), rows, room)
	for i := range all.Data {
		all.Data[i] = 0xff // a NaN, for whatever reads between the rows
	}
	for i, h := range batch {
		testfiles.Must(t, all.Index(0, i).Columns(0, columns).Set(h))
	}
	v, err := tensor.Upload(gpu, all)
	testfiles.Must(t, err)
	return v.Columns(0, columns)
}

// packAll uploads what a Packer makes of some matrices, end to end.
func packAll(t *testing.T, gpu device.Device, pack contract.Packer, batch []tensor.Host) tensor.View {
	t.Helper()
	var data []byte
	for _, h := range batch {
		data = append(data, pack(h.Data, h.Extent(0), len(h.Data)/h.Extent(0))...)
	}
	return contract.Packed(devicetest.Upload(t, gpu, data))
}

// enqueuePlan queues what a kernel makes of a product, with none of NewGEMM's help.
func enqueuePlan(gpu device.Device, s device.Stream, g *contract.GEMM, p recipe.Product) error {
	p, err := p.Checked(g.Types())
	plan := contract.Plan{Device: gpu.Info(), Alloc: gpu.Alloc, Err: cmp.Or(err, g.Takes(p))}
	if plan.Err == nil {
		g.Add(&plan, p)
	}
	return enqueueSteps(gpu, s, plan)
}

func enqueueSteps(gpu device.Device, s device.Stream, plan contract.Plan) error {
	if plan.Err != nil {
		return plan.Err
	}
	for _, step := range plan.Steps {
		program, err := gpu.Load(*step.Kernel)
		if err != nil {
			return err
		}
		call, err := program.Bind(step.Launch)
		if err != nil {
			return err
		}
		s.Enqueue(call)
	}
	return nil
}

func (drawn fewRowsTrial) run(t *testing.T, g *contract.GEMM, gpu device.Device) {
	t.Helper()
	size, room := (*recipe.GEMM)(g).Padded(drawn.size), drawn.size.N
	if g.Form.Strided {
		room = (size.N+7)/8*8 + drawn.spare
	}
	var operands []recipe.Operands
	var a, b, c, scaleA, scaleB []tensor.Host
	for i := range drawn.batch {
		o, err := (*recipe.GEMM)(g).RandomOperands(size, drawn.seed+uint64(i))
		testfiles.Must(t, err)
		o.C, err = check.Random(g.Out, size.M, size.N, uint64(1000+i))
		testfiles.Must(t, err)
		if i > 0 && drawn.sharedB {
			o.B = operands[0].B
		} else {
			b, scaleB = append(b, o.B.Elements()), append(scaleB, o.B.Factors())
		}
		operands, a, c, scaleA = append(operands, o), append(a, o.A.Elements()), append(c, o.C.Elements()), append(scaleA, o.A.Factors())
	}
	p := recipe.Product{Alpha: operands[0].Alpha, Beta: 1, A: stack(t, gpu, size.K+drawn.spare, a), ConstantB: g.Form.ConstantB}
	if g.PackB != nil {
		p.B, p.ScaleB = packAll(t, gpu, g.PackB, b), packAll(t, gpu, g.PackScales, scaleB)
	} else if p.B = stack(t, gpu, size.K+2*drawn.spare, b); g.In == dtype.E4M3Block {
		for i := range scaleA {
			scaleA[i] = scaleA[i].Transposed()
		}
		p.ScaleA, p.ScaleB = stack(t, gpu, size.M+1, scaleA).Transposed(), stack(t, gpu, g.In.Scales(size.K)+1, scaleB)
	}
	if g.Form.Strided && g.Out.IsFloat() {
		p.Beta = -1.5
	}
	if drawn.withC {
		p.C = stack(t, gpu, room+drawn.spare, c)
	}
	epilogue := check.Epilogue{Alpha: float64(p.Alpha), Beta: float64(p.Beta), Tolerance: g.Tolerance}
	if drawn.config.Epilogue != nil {
		byRow, err := check.Random(dtype.F32, 1, size.M, 1)
		testfiles.Must(t, err)
		byColumn, err := check.Random(dtype.F32, 1, size.N, 2)
		testfiles.Must(t, err)
		p.Extra = []device.Arg{devicetest.Upload(t, gpu, byRow.Data), devicetest.Upload(t, gpu, byColumn.Data)}
		epilogue.Function = func(row, column int, x float64) float64 {
			return max(x+float64(float32(byRow.At(0, row)+byColumn.At(0, column))), 0)
		}
	}
	d := tensor.Strided(g.Out, []int{drawn.batch, size.M, size.N}, []int{size.M * room, room, 1})
	got, err := check.Run(t.Context(), gpu, []tensor.Layout{d}, func(s device.Stream, outputs []tensor.View) error {
		p.D = outputs[0]
		return enqueuePlan(gpu, s, g, p)
	})
	testfiles.Must(t, err)
	for i, o := range operands {
		if drawn.withC {
			epilogue.C = c[i]
		}
		reference, err := check.Multiply(t.Context(), o.A, o.B, 0)
		testfiles.Must(t, err)
		_, err = reference.Compare(got[0].Index(0, i), epilogue)
		testfiles.Must(t, err)
	}
}

func TestFewRowsAreRightOnRandomProblems(t *testing.T) {
	for _, f := range []struct {
		contract.GEMMFamily
		targets            []ptx.Target
		mostRows, withInt4 int
	}{
		{ampere.FewRows(), []ptx.Target{ptx.SM80, ptx.SM89, ptx.SM100a, ptx.SM120, ptx.SM90a}, 32, 64},
		{hopper.FewRows(), []ptx.Target{ptx.SM90a}, 64, 150},
	} {
		types := append([]dtype.Type{dtype.Int4, dtype.Int4}, f.Types...)
		for seed := range trial.Count(4 * len(types)) {
			typ, target, mostRows := types[seed%len(types)], f.targets[seed%len(f.targets)], f.mostRows
			if typ == dtype.Int4 {
				mostRows = f.withInt4
			} else if target == ptx.SM80 && typ.Bits() == 8 && typ.IsFloat() {
				target = ptx.SM89
			}
			drawn := rapid.Custom(func(t *rapid.T) fewRowsTrial { return drawFewRows(t, target, typ, mostRows) }).Example(seed)
			t.Run(fmt.Sprint(f.Name, "/", seed), func(t *testing.T) {
				t.Parallel()
				gpu := sim.Config{Multiprocessors: drawn.multiprocessors, Seed: drawn.seed}.Open()
				drawn.config.Device = gpu.Info()
				configs, err := f.Configs(drawn.config)
				testfiles.Must(t, err)
				c := configs[drawn.candidate%len(configs)]
				t.Logf("%v %v to %v, %v, %+v, size %v, batch %d", c.Target, c.Type, c.Out, c, c.Form, drawn.size, drawn.batch)
				g, err := f.Write(c)
				testfiles.Must(t, err)
				drawn.run(t, g, gpu)
				if wide || seed%16 == 0 {
					assemble(t, g.Kernel.Code, target)
				}
			})
		}
	}
}

// Two products in a row, of which the second takes the first's result as its B.
func TestFewRowsReadBEarlyOnlyIfItIsConstant(t *testing.T) {
	const side = 64
	for _, f := range []contract.GEMMFamily{hopper.FewRows(), ampere.FewRows()} {
		for _, constant := range []bool{false, true} {
			gpu := sim.Config{}.Open()
			g, err := f.Build(recipe.GEMMConfig{Target: ptx.SM90a, Out: dtype.BF16, Tile: recipe.Size{M: 16}, Size: recipe.Size{M: side, N: side, K: side}, Form: recipe.Form{ConstantB: constant}})
			testfiles.Must(t, err)
			var v [3]tensor.View
			for i := range v {
				v[i], err = tensor.Upload(gpu, tensor.Zeros(dtype.BF16, side, side))
				testfiles.Must(t, err)
			}
			err = check.Once(t.Context(), gpu, func(s device.Stream) error {
				return cmp.Or(
					enqueuePlan(gpu, s, g, recipe.Product{A: v[0], B: v[0], D: v[1], ConstantB: constant}),
					enqueuePlan(gpu, s, g, recipe.Product{A: v[1], B: v[0], C: v[1], D: v[2], ConstantB: constant}),
				)
			})
			if err != nil {
				t.Errorf("%s, with the result before as A and C: %v", f.Name, err)
			}
			err = check.Once(t.Context(), gpu, func(s device.Stream) error {
				return cmp.Or(
					enqueuePlan(gpu, s, g, recipe.Product{A: v[0], B: v[0], D: v[1], ConstantB: constant}),
					enqueuePlan(gpu, s, g, recipe.Product{A: v[0], B: v[1], D: v[2], ConstantB: constant}),
				)
			})
			if (err != nil) != constant || constant && !strings.Contains(err.Error(), "griddepcontrol.wait") {
				t.Errorf("%s, with the result before as a B that is promised to be constant: %v: %v", f.Name, constant, err)
			}
		}
	}
}

// The random problems would mean little if the kernels passed without their waits.
func TestFewRowsNeedEachWait(t *testing.T) {
	size := recipe.Size{M: 16, N: 32, K: 1024}
	for _, c := range []struct {
		contract.GEMMFamily
		lines []string
	}{
		{ampere.FewRows(), []string{`bar\.sync`}},
		{hopper.FewRows(), []string{`bar\.sync`, `barrier\.cluster`, `wgmma\.wait_group`, `mbarrier\.arrive\.shared`}},
	} {
		for _, line := range c.lines {
			g, err := c.Build(recipe.GEMMConfig{Size: size, Split: 2, Stages: 2})
			testfiles.Must(t, err)
			g.Kernel.Code = regexp.MustCompile(`(?m)^.*\b`+line+`.*$`).ReplaceAll(g.Kernel.Code, nil)
			var report *sim.Report
			if err := verify(t, (*recipe.GEMM)(g), size, 1, false); !errors.As(err, &report) {
				t.Errorf("%s without %s: %v, want a report", c.Name, line, err)
			}
		}
	}
}

func TestFewRowsGiveTheSameBitsInAnyOrder(t *testing.T) {
	size := recipe.Size{M: 20, N: 40, K: 1024}
	for _, f := range []contract.GEMMFamily{hopper.FewRows(), ampere.FewRows()} {
		built, err := f.Build(recipe.GEMMConfig{Type: dtype.Int4, Size: size})
		testfiles.Must(t, err)
		g := (*recipe.GEMM)(built)
		o, err := g.RandomOperands(size, 1)
		testfiles.Must(t, err)
		results := map[string]bool{}
		for seed := range uint64(3) {
			d, err := g.Multiply(t.Context(), sim.Config{Seed: seed}.Open(), o)
			testfiles.Must(t, err)
			results[string(d.Data)] = true
		}
		if len(results) != 1 {
			t.Errorf("%s gives %d different results", f.Name, len(results))
		}
	}
}

// The lines for wgmma-few are the tilings that were timed, or that the rule fitted to them gives.
func TestFewRowsAreChosenForTheirProblems(t *testing.T) {
	all := recipe.Catalogue()
	gemm := all[slices.IndexFunc(all, func(e recipe.Entry) bool { return e.Name == "gemm" })]
	for _, c := range []struct {
		request recipe.Request
		want    string
	}{
		{recipe.Request{Sizes: []int{16, 4096, 4096}}, "wgmma-few, tile 16x32x128, 9 stages, split 2 ways"},
		{recipe.Request{Sizes: []int{1, 28672, 4096}}, "wgmma-few, tile 8x56x128, 6 stages, split 2 ways"},
		{recipe.Request{Sizes: []int{64, 6144, 4096}}, "wgmma-few, tile 64x96x64, 4 stages, split 2 ways"},
		{recipe.Request{Sizes: []int{64, 28672, 4096}}, "wgmma-few, tile 64x112x64, 5 stages"},
		{recipe.Request{Sizes: []int{16, 4096, 4096}, Type: dtype.Int4}, "wgmma-few, tile 16x64x512, 3 stages, split 2 ways"},
		{recipe.Request{Sizes: []int{512, 4096, 4096}, Type: dtype.Int4}, "wgmma-few, tile 64x128x128"},
		{recipe.Request{Sizes: []int{513, 4096, 4096}, Type: dtype.Int4}, "wgmma-int4,"},
		{recipe.Request{Sizes: []int{65, 4096, 4096}}, "wgmma,"},
		{recipe.Request{}, "wgmma,"},
		{recipe.Request{Sizes: []int{16, 4096, 4096}, Tile: recipe.Size{M: 64, N: 64}}, "wgmma, tile 64x64x64"},
		{recipe.Request{Sizes: []int{16, 4096, 4096}, Stages: 4}, "wgmma,"},
		{recipe.Request{Sizes: []int{16, 4096, 4096}, Cluster: recipe.Cluster{N: 2}}, "wgmma,"},
		{recipe.Request{Sizes: []int{16, 4096, 4096}, Tile: recipe.Size{M: 16, N: 64}}, "wgmma-few, tile 16x64x128"},
		{recipe.Request{Sizes: []int{16, 4096, 4096}, Target: "sm_80"}, "mma-few, tile 16x16x64, 2 stages, split 8 ways"},
		{recipe.Request{Sizes: []int{33, 4096, 4096}, Target: "sm_80"}, "mma,"},
		{recipe.Request{Sizes: []int{1, 4096, 4096}, Target: "sm_120", Type: dtype.E4M3}, "mma-few, tile 8x16x128"},
		{recipe.Request{Sizes: []int{64, 4096, 4096}, Target: "sm_100a", Type: dtype.Int4}, "mma-few, tile 32x64x128"},
		{recipe.Request{Sizes: []int{65, 4096, 4096}, Target: "sm_100a", Type: dtype.Int4}, "tcgen05-int4,"},
	} {
		if list, err := gemm.Candidates(c.request); err != nil {
			t.Errorf("%+v: %v", c.request, err)
		} else if !strings.HasPrefix(list[0].Config, c.want) {
			t.Errorf("%v of %v on %q gets %s, want %s", c.request.Sizes, c.request.Type, c.request.Target, list[0].Config, c.want)
		}
	}
}

func TestFewRowsNameTheLimit(t *testing.T) {
	mmaFew, wgmmaFew := ampere.FewRows(), hopper.FewRows()
	for _, c := range []struct {
		contract.GEMMFamily
		config      recipe.GEMMConfig
		want        string
		unsupported bool
	}{
		{mmaFew, recipe.GEMMConfig{Type: dtype.E4M3}, "mma-few has no type e4m3; choose bf16, f16, i8 or int4", true},
		{mmaFew, recipe.GEMMConfig{Type: dtype.Int4, Activations: dtype.F32}, "no type of activations f32; choose bf16 or f16", true},
		{mmaFew, recipe.GEMMConfig{Form: recipe.Form{TransposedB: true}}, "no transposed operand", true},
		{wgmmaFew, recipe.GEMMConfig{Form: recipe.Form{Grouped: true, TransposedB: true}}, "no transposed operand", true},
		{mmaFew, recipe.GEMMConfig{Split: 3}, "the split must be 1, 2, 4 or 8", false},
		{mmaFew, recipe.GEMMConfig{Split: 1, Stages: 4, Tile: recipe.Size{N: 64}}, "it must be 0 to 255", false},
		{wgmmaFew, recipe.GEMMConfig{Split: -1}, "the split must be 1 or 2", false},
		{wgmmaFew, recipe.GEMMConfig{Type: dtype.Int4, Tile: recipe.Size{M: 8, N: 24}}, "its N must be a multiple of 16", false},
		{wgmmaFew, recipe.GEMMConfig{Tile: recipe.Size{M: 8, N: 1 << 62}}, "it must be 16 to 128", false},
		{wgmmaFew, recipe.GEMMConfig{Tile: recipe.Size{M: 16, N: 128, K: 256}, Stages: 4}, "bytes of shared memory", false},
		{wgmmaFew, recipe.GEMMConfig{Type: dtype.I8, Epilogue: biasReLU}, "an epilogue works on f32", false},
	} {
		c.config.Size = recipe.Size{M: 4, N: 4096, K: 4096}
		if _, err := c.Build(c.config); err == nil || !strings.Contains(err.Error(), c.want) || errors.Is(err, device.ErrUnsupported) != c.unsupported {
			t.Errorf("%s with %v: %v, want %q", c.Name, c.config, err, c.want)
		}
	}
}

// These go through NewGEMM, with operands that lie in any way and epilogues that take pairs.
func TestFewRowsTakeFusedEpilogues(t *testing.T) {
	for seed := range trial.Count(16) {
		p := trial.Random(seed/2, []ptx.Target{ptx.SM90a, ptx.SM89}[seed%2], []dtype.Type{dtype.Int4, dtype.BF16, dtype.E4M3Block})
		// A dense D reaches the kernel whatever its N, which for marks is odd.
		p.Size.M, p.Size.N, p.Epilogue = 1+5*seed%32, 23+2*seed, "marks"
		if p.Groups, p.Config.Slices, p.A.Transposed, p.B.Transposed = nil, 0, false, false; seed/2%2 == 1 {
			p.Size.N, p.Epilogue, p.C = 16*(1+seed%5), "swiglu", "none"
		} else if seed%8 < 4 {
			p.Batch, p.Beta, p.A, p.B, p.D, p.E = 0, 0, trial.Placement{}, trial.Placement{}, trial.Placement{}, trial.Placement{}
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p.Check(t, sim.Config{}.Open())
		})
	}
}
