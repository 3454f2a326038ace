package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
)

// A target is a row of the table: some problems, a way to run one beside its peer, and how fast an H100 should be.
type target struct {
	name, title string
	goal        goal
	problems    []problem
	// sample stands in for the sizes on the simulator.
	sample []int
	// drivers lists those that the row is for. With none, it is for all.
	drivers []string
	enter   func(*duel, problem)
	// run stands in for enter where the row is no duel.
	run func(*bench, context.Context) (result, error)
}

// A goal is a geometric mean and a least ratio to the peer, or else a rate in a second. What is 0 is not asked for.
type goal struct{ mean, least, rate float64 }

type problem struct {
	typ   dtype.Type
	sizes []int
}

func (p problem) String() string { return fmt.Sprintf("%v/%s", p.typ, joinSizes(p.sizes)) }

var (
	nvidia = []string{"cuda", "sim"}
	// The N and K of the four products in a layer of Llama 3 8B.
	llamaLayer = [][2]int{{6144, 4096}, {4096, 4096}, {28672, 4096}, {4096, 14336}}
	cubes      = [][]int{{1024, 1024, 1024}, {2048, 2048, 2048}, {4096, 4096, 4096}, {8192, 8192, 8192}}
	// The batch, heads, KV heads, queries, keys and head size.
	prompts = []int{4, 16, 16, 4096, 4096, 128}
	// The rows and columns.
	manyRows = [][]int{{16384, 4096}, {4096, 16384}}
)

// targets returns the rows of the table.
func targets() []target {
	return []target{{
		name: "gemm-large", title: "GEMM, M of 256 and more", goal: goal{mean: 1.08, least: 0.97},
		problems: slices.Concat(
			of(dtype.BF16, cubes...), of(dtype.BF16, []int{3000, 5000, 2040}, []int{8192, 8192, 256}, []int{8192, 128, 8192}),
			layers(dtype.BF16, 256, 512, 2048, 8192), of(dtype.E4M3, cubes...), layers(dtype.E4M3, 512, 8192)),
		sample: []int{256, 128, 64}, drivers: nvidia, enter: (*duel).gemm,
	}, {
		name: "gemm-128", title: "GEMM, M of 128", problems: slices.Concat(layers(dtype.BF16, 128), of(dtype.BF16, []int{128, 128, 65536})),
		sample: []int{128, 128, 64}, drivers: nvidia, enter: (*duel).gemm,
	}, {
		name: "gemm-small", title: "GEMM, M up to 64", goal: goal{mean: 1.15, least: 1},
		problems: slices.Concat(layers(dtype.BF16, 1, 16, 64), layers(dtype.E4M3, 16)),
		sample:   []int{16, 128, 256}, drivers: nvidia, enter: (*duel).gemm,
	}, {
		name: "gemm-int4", title: "int4 weights, M up to 16", goal: goal{mean: 3.4}, problems: layers(dtype.Int4, 1, 16),
		sample: []int{16, 128, 256}, drivers: nvidia, enter: (*duel).gemm,
	}, {
		name: givenShapes, title: "GEMM, of --shape", enter: (*duel).gemm,
	}, {
		// The goals of these two are 1.2 times the best that cuDNN was seen to do on an H100.
		name: "attention-causal", title: "Attention, 4k, causal", goal: goal{rate: 1.2 * 577e12}, problems: of(dtype.BF16, prompts),
		sample: []int{1, 1, 1, 128, 128, 128}, enter: func(d *duel, p problem) { d.attention(p, true) },
	}, {
		name: "attention-full", title: "Attention, 4k, full", goal: goal{rate: 1.2 * 656e12}, problems: of(dtype.BF16, prompts),
		sample: []int{1, 1, 1, 128, 128, 128}, enter: func(d *duel, p problem) { d.attention(p, false) },
	}, {
		name: "decoding-one", title: "Decoding, one sequence", problems: of(dtype.BF16, []int{1, 32, 8, 1, 4096, 128}, []int{1, 32, 8, 1, 32768, 128}),
		sample: []int{1, 4, 1, 1, 128, 128}, enter: func(d *duel, p problem) { d.attention(p, true) },
	}, {
		name: "decoding-many", title: "Decoding, 32 sequences", goal: goal{mean: 0.95}, problems: of(dtype.BF16, []int{32, 32, 8, 1, 4096, 128}),
		sample: []int{2, 4, 1, 1, 64, 128}, enter: func(d *duel, p problem) { d.attention(p, true) },
	}, {
		name: "rmsnorm", title: "RMSNorm", goal: goal{mean: 0.95}, problems: of(dtype.BF16, manyRows...),
		sample: []int{4, 512}, enter: func(d *duel, p problem) { d.norm(p, "rmsnorm", recipe.NewRMSNorm) },
	}, {
		name: "layernorm", title: "Layer norm", goal: goal{mean: 0.95}, problems: of(dtype.BF16, manyRows...),
		sample: []int{4, 512}, enter: func(d *duel, p problem) { d.norm(p, "layernorm", recipe.NewLayerNorm) },
	}, {
		name: "softmax", title: "Softmax", goal: goal{mean: 0.95}, problems: of(dtype.BF16, manyRows...),
		sample: []int{4, 512}, enter: (*duel).softmax,
	}, {
		name: "copy", title: "Copy", goal: goal{mean: 1}, problems: of(dtype.F32, []int{1 << 28}),
		sample: []int{4096}, enter: (*duel).copy,
	}, {
		name: "vulkan", title: "Cooperative matrix, on Vulkan", goal: goal{rate: 300e12}, problems: of(dtype.F16, []int{4096, 4096, 4096}),
		drivers: []string{"cuda", "vulkan"}, enter: func(d *duel, p problem) { d.moveToVulkan(); d.gemm(p) },
	}, {
		// It is last, since it takes longest to load. Its size is the number of sequences.
		name: "llm", title: "Llama 8B, one sequence", goal: goal{mean: 0.85}, problems: of(dtype.BF16, []int{1}),
		drivers: []string{"cuda", "vulkan", "opencl"}, run: (*bench).languageModel,
	}}
}

// givenShapes is the row that takes the place of all others when the user gives shapes.
const givenShapes = "gemm"

func of(t dtype.Type, all ...[]int) (problems []problem) {
	for _, sizes := range all {
		problems = append(problems, problem{t, sizes})
	}
	return problems
}

// layers returns a layer's products for each number of tokens.
func layers(t dtype.Type, tokens ...int) (problems []problem) {
	for _, m := range tokens {
		for _, weights := range llamaLayer {
			problems = append(problems, problem{t, []int{m, weights[0], weights[1]}})
		}
	}
	return problems
}

func (b *bench) targetChecks() (checks []check, _ error) {
	for _, t := range targets() {
		for _, p := range b.problemsOf(t) {
			checks = append(checks, check{Name: fmt.Sprintf("%s/%v", t.name, p), Family: t.name, run: func(ctx context.Context) (result, error) {
				if t.run != nil {
					return t.run(b, ctx)
				}
				return b.fight(ctx, func(d *duel) { t.enter(d, p) })
			}})
		}
	}
	return checks, nil
}

func (b *bench) problemsOf(t target) (problems []problem) {
	on := b.gpu.Info()
	switch {
	case t.name == givenShapes:
		types := []dtype.Type{dtype.BF16, dtype.E4M3, dtype.Int4}
		if on.Format == device.SPIRV {
			types = []dtype.Type{dtype.F16}
		}
		for _, typ := range types {
			problems = append(problems, of(typ, b.shapes()...)...)
		}
	case len(b.Shapes) > 0, t.drivers != nil && !slices.Contains(t.drivers, on.Driver):
	case b.simulated():
		for _, p := range t.problems {
			problems = append(problems, problem{p.typ, t.sample})
		}
		problems = slices.CompactFunc(problems, func(a, b problem) bool { return a.typ == b.typ })
	default:
		problems = t.problems
	}
	return problems
}
