package recipe

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A gemmKernel is a PTX GEMM under construction.
type gemmKernel struct {
	*ptxbuild.Function
	plan *tiling

	// arguments has the host's side of each parameter so far.
	arguments []func(Problem) device.Arg

	m, n, depth ptx.Operand
	// steps is the number of stages that each tile goes through.
	steps ptx.Operand
	warp  ptx.Operand
}

func (core tensorCore) gemm(c GEMMConfig) (*GEMM, error) {
	tilings, err := core.tilings(c)
	if err != nil {
		return nil, err
	}
	t := tilings[0]
	k := &gemmKernel{Function: ptxbuild.New(t.Target).Kernel(core.name + "_gemm"), plan: t}
	k.Comment(fmt.Sprintf("D = alpha * A * transpose(B) + C, from %v to %v: %v.", t.Type, t.Out, t.GEMMConfig))
	k.Comment(launchComment(t.sharedBytes(), t.resident))
	k.Block(t.threads)
	k.MinBlocks(t.resident)
	if t.Cluster.Blocks() > 1 {
		k.Cluster(t.Cluster.Blocks())
	}
	k.warp = parts.Warp(k.Function)
	core.write(k)
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	arguments := k.arguments
	g := &GEMM{
		Kernel: kernel, In: t.Type, Out: t.Out,
		Multiple: Size{N: 8 * chunkBytes / t.Out.Bits(), K: 8 * chunkBytes / t.Type.Bits()},
		Align:    chunkBytes, Reason: "asynchronous copies need rows of whole, aligned 16 bytes",
		Plan: func(p Problem, on device.Info) (launch device.Launch, err error) {
			gpu := t.gpu.as(on)
			launch.Grid, _ = t.schedule().Grid(p.M, p.N, gpu.multiprocessors, min(t.resident, gpu.resident(kernel.SharedBytes)))
			for _, argument := range arguments {
				launch.Args = append(launch.Args, argument(p))
			}
			launch.Args = append(launch.Args, p.Extra...)
			return launch, checkTiledScales(t.Type, p)
		},
	}
	if t.Type.ScaleBlock() > 0 {
		g.PackScales = TileScales
	}
	return g, nil
}

// parameter declares a parameter, and keeps the way to get its argument.
func (k *gemmKernel) parameter(name string, declare func(string) ptx.Operand, argument func(Problem) device.Arg) ptx.Operand {
	k.arguments = append(k.arguments, argument)
	// Whoever launches the text from another language must make the same tensor maps.
	if m, ok := argument(Problem{}).(device.TensorMap); ok {
		k.Comment(fmt.Sprintf("%s is a tensor map of %v with box %v and swizzle %v.", name, m.Element, m.Box, m.Swizzle))
	}
	return declare(name)
}

// beginEpilogue adds the parameters that follow the inputs: C, D, M, N, K and α, and then the user's.
func (k *gemmKernel) beginEpilogue(staging ptx.Operand) *parts.Writer {
	e := k.plan.epilogue
	scalar := func(t ptx.Type) func(string) ptx.Operand {
		return func(name string) ptx.Operand { return k.Param(name, t) }
	}
	c := k.parameter("C", k.Pointer, func(p Problem) device.Arg { return p.C })
	d := k.parameter("D", func(name string) ptx.Operand { return e.Param(k.Function, name) }, func(p Problem) device.Arg { return e.Arg(p.D, p.M, p.N) })
	k.m = k.parameter("M", scalar(ptx.U32), func(p Problem) device.Arg { return device.U32(uint32(p.M)) })
	k.n = k.parameter("N", scalar(ptx.U32), func(p Problem) device.Arg { return device.U32(uint32(p.N)) })
	k.depth = k.parameter("K", scalar(ptx.U32), func(p Problem) device.Arg { return device.U32(uint32(p.K)) })
	alpha := k.parameter("alpha", scalar(ptx.F32), func(p Problem) device.Arg { return device.F32(p.Alpha) })
	k.steps = k.Div(k.Add(k.depth, ptx.Imm(k.plan.Tile.K-1)), ptx.Imm(k.plan.Tile.K))
	return e.Begin(k.Function, parts.Result{C: c, D: d, M: k.m, N: k.n, Alpha: alpha, Staging: staging, Warp: k.warp})
}

func (k *gemmKernel) eachTile(body func(parts.Tile)) {
	k.plan.schedule().ForEach(k.Function, k.m, k.n, body)
}

// An input is A or B.
type input struct {
	name string
	// of returns its rows, elements and scale factors in a problem.
	of func(Problem) (rows int, data, scales device.Buffer)
	// first returns the first of its rows that a tile needs.
	first func(parts.Tile) ptx.Operand
}

var (
	inputA = input{"A", func(p Problem) (int, device.Buffer, device.Buffer) { return p.M, p.A, p.ScaleA }, func(t parts.Tile) ptx.Operand { return t.Row }}
	inputB = input{"B", func(p Problem) (int, device.Buffer, device.Buffer) { return p.N, p.B, p.ScaleB }, func(t parts.Tile) ptx.Operand { return t.Column }}
)
