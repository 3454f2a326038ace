package ptxgemm

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Kernel is a PTX GEMM under construction. The grid's y counts a batch.
type Kernel struct {
	*ptxbuild.Function
	Tiling *Tiling
	A, B   Input

	// Begin sets these U32s: the problem's size, and the number of stages that each tile goes through.
	M, N, K, Steps ptx.Operand
	// Warp is the number of the thread's warp.
	Warp ptx.Operand

	// arguments has the host's side of each parameter so far.
	arguments []Argument
}

// An Argument makes the argument of one parameter.
type Argument func(contract.Product) (device.Arg, error)

// An Input is A or B.
type Input struct {
	Name string
	// Rows is the number that a tile needs.
	Rows       int
	Transposed bool
	// Of returns its elements and its scale factors.
	Of func(contract.Product) (elements, scales tensor.View)
}

func (core Core) build(c contract.GEMMConfig) (*contract.GEMM, error) {
	tilings, err := core.tilings(c)
	if err != nil {
		return nil, err
	}
	t := tilings[0]
	k := &Kernel{
		Function: ptxbuild.New(t.Target).Kernel(core.Name + "_gemm"), Tiling: t,
		A: Input{"A", t.Tile.M, t.Form.TransposedA, func(p contract.Product) (_, _ tensor.View) { return p.A, p.ScaleA }},
		B: Input{"B", t.Tile.N, t.Form.TransposedB, func(p contract.Product) (_, _ tensor.View) { return p.B, p.ScaleB }},
	}
	k.Comment(fmt.Sprintf("D = alpha * A * transpose(B) + C, from %v to %v: %v.", t.Type, t.Out, t.GEMMConfig))
	k.Comment(sm.LaunchComment(t.sharedBytes(), t.Resident))
	if t.Cluster.Blocks() > 1 {
		k.Cluster(t.Cluster.Blocks())
	}
	k.Warp = parts.Warp(k.Function)
	core.Write(k)
	kernel, err := k.Build()
	if err != nil {
		return nil, err
	}
	g := &contract.GEMM{
		Kernel: kernel, In: t.Type, Out: t.Out, Form: t.Form, Multiple: t.multiple(), Tolerance: t.Tolerance,
		Align: sm.ChunkBytes, Reason: "asynchronous copies need rows of whole, aligned 16 bytes", Steps: t.steps(k.arguments),
	}
	if t.Type.ScaleBlock() > 0 {
		g.PackScales = contract.TileScales
	}
	return g, nil
}

// multiple makes every contiguous row whole chunks.
func (t *Tiling) multiple() contract.Size {
	in := 8 * sm.ChunkBytes / t.Type.Bits()
	s := contract.Size{N: 8 * sm.ChunkBytes / t.Out.Bits()}
	if t.Form.TransposedA {
		s.M = in
	}
	if t.Form.TransposedB {
		s.N = max(s.N, in)
	}
	if !t.Form.TransposedA || !t.Form.TransposedB {
		s.K = in
	}
	return s
}

func (t *Tiling) steps(arguments []Argument) func(*contract.Plan, *device.Kernel, contract.Product) {
	return func(plan *contract.Plan, kernel *device.Kernel, whole contract.Product) {
		gpu, size := sm.For(t.Target, plan.Device), whole.Size
		resident := min(t.Resident, gpu.Resident(t.Threads, kernel.SharedBytes))
		for p := range whole.Batches(math.MaxUint16) {
			launch := device.Launch{Args: make([]device.Arg, 0, len(arguments)+len(p.Extra))}
			launch.Grid, _ = t.Schedule().Grid(size.M, size.N, max(gpu.Multiprocessors/p.Batch(), 1), resident)
			launch.Grid.Y = p.Batch()
			for _, argument := range arguments {
				arg, err := argument(p)
				plan.Fail(err)
				launch.Args = append(launch.Args, arg)
			}
			launch.Args = append(launch.Args, p.Extra...)
			plan.Launch(kernel, launch)
		}
	}
}

// U32 adds a parameter.
func (k *Kernel) U32(name string, of func(contract.Product) int) ptx.Operand {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) {
		if n := of(p); n > math.MaxUint32 {
			return nil, fmt.Errorf("%s is %d; it must be below 2^32", name, n)
		}
		return device.U32(uint32(of(p))), nil
	})
	return k.Param(name, ptx.U32)
}

func (k *Kernel) f32(name string, of func(contract.Product) float32) ptx.Operand {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) { return device.F32(of(p)), nil })
	return k.Param(name, ptx.F32)
}

// Address adds the parameters of a matrix that threads reach by its address. It returns that of the block's matrix of the batch,
// and the bytes between its rows, which are unset if it is dense.
func (k *Kernel) Address(name string, of func(contract.Product) tensor.View) (address, rowBytes ptx.Operand) {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) { return of(p).Buffer, nil })
	if address = k.Pointer(name); !k.Tiling.Form.Strided {
		return address, rowBytes
	}
	bytes := func(p contract.Product, axis int) int {
		v := of(p)
		return v.Type().Bytes(v.Stride(axis)) * min(v.Extent(axis)-1, 1)
	}
	rowBytes = k.U32(name+"_row_bytes", func(p contract.Product) int { return bytes(p, -2) })
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) { return device.U64(uint64(bytes(p, -3))), nil })
	return k.Index(address, k.Mul(k.Convert(ptx.U64, ptx.CtaidY), k.Param(name+"_batch_bytes", ptx.U64)), 1), rowBytes
}

// Map adds the parameter of a tensor that TMA moves.
func (k *Kernel) Map(name string, t parts.Tensor, of func(contract.Product) (tensor.View, error)) ptx.Operand {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) {
		v, err := of(p)
		if err != nil {
			return nil, err
		}
		m, err := t.Arg(v)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return m, nil
	})
	// Whoever launches the text from another language must make the same tensor maps.
	m := t.Map()
	k.Comment(fmt.Sprintf("%s is a tensor map of %v with box %v and swizzle %v.", name, m.Element, m.Box, m.Swizzle))
	return k.TensorMap(name)
}

// Begin adds the parameters that follow the inputs: C, D, M, N, K and α, then β if the form is strided, and then the user's.
// The epilogue uses the given shared memory, or if that is unset takes its own.
func (k *Kernel) Begin(staging ptx.Operand) *parts.Writer {
	t := k.Tiling
	r := parts.Result{Staging: staging, Warps: t.StoringWarps, Warp: k.Warp}
	r.C, r.CRowBytes = k.Address("C", func(p contract.Product) tensor.View { return p.C })
	if t.StoringWarps > 0 {
		r.D = k.Map("D", t.Writer.Tensor(), func(p contract.Product) (tensor.View, error) { return p.D, nil })
	} else {
		r.D, r.DRowBytes = k.Address("D", func(p contract.Product) tensor.View { return p.D })
	}
	k.M = k.U32("M", func(p contract.Product) int { return p.Size.M })
	k.N = k.U32("N", func(p contract.Product) int { return p.Size.N })
	k.K = k.U32("K", func(p contract.Product) int { return p.Size.K })
	if t.Out != dtype.I32 {
		r.Alpha = k.f32("alpha", func(p contract.Product) float32 { return p.Alpha })
	}
	if t.Out != dtype.I32 && t.Form.Strided {
		r.Beta = k.f32("beta", func(p contract.Product) float32 { return p.Beta })
	}
	r.M, r.N, k.Steps = k.M, k.N, k.Div(k.Add(k.K, ptx.Imm(t.Tile.K-1)), ptx.Imm(t.Tile.K))
	return t.Writer.Begin(k.Function, r)
}

// InD returns the coordinates in D of a row and a column of the block's matrix.
func (k *Kernel) InD(row, column ptx.Operand) []ptx.Operand {
	if k.Tiling.Writer.Outer > 0 {
		return []ptx.Operand{ptx.CtaidY, row, column}
	}
	return []ptx.Operand{row, column}
}

// EachTile runs body for each of the block's tiles.
func (k *Kernel) EachTile(body func(parts.Tile)) {
	k.Tiling.Schedule().ForEach(k.Function, k.M, k.N, body)
}

// Stored returns the shape in which a stage holds the input.
func (in Input) Stored(t *Tiling) parts.Shape {
	s := parts.Shape{Type: t.Type, Rows: in.Rows, Columns: t.Tile.K}
	if in.Transposed {
		return s.Transposed()
	}
	return s
}

// Seen returns a stored tile with K along its rows, whichever way it lies.
func (in Input) Seen(stored parts.Shared) parts.Shared {
	if in.Transposed {
		return stored.Transposed()
	}
	return stored
}

// Order puts something of the input's rows and something of its K in the order in which it is stored.
func (in Input) Order(ofRows, ofK ptx.Operand) (row, column ptx.Operand) {
	if in.Transposed {
		return ofK, ofRows
	}
	return ofRows, ofK
}

// View returns the input as it is stored, with its contiguous axis last.
func (in Input) View(p contract.Product) tensor.View {
	v, _ := in.Of(p)
	if in.Transposed {
		return v.Transposed()
	}
	return v
}
