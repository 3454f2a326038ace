package ptxgemm

import (
	"fmt"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// A Signature is a kernel under construction, each of whose parameters comes with what makes its argument from a product.
// The grid's y counts a batch.
type Signature struct {
	*ptxbuild.Function
	arguments []func(contract.Product) (device.Arg, error)
	// fused makes the arguments of a Fused epilogue.
	fused *kernel.Signature
}

// An Operand picks one of a product's operands.
type Operand func(contract.Product) tensor.View

func (k *Signature) always(of func(contract.Product) device.Arg) {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) { return of(p), nil })
}

// U32 adds a parameter.
func (k *Signature) U32(name string, of func(contract.Product) int) ptx.Operand {
	k.arguments = append(k.arguments, func(p contract.Product) (device.Arg, error) {
		n := of(p)
		if n > math.MaxUint32 {
			return nil, fmt.Errorf("%s is %d; it must be below 2^32", name, n)
		}
		return device.U32(uint32(n)), nil
	})
	return k.Param(name, ptx.U32)
}

// Sizes adds the U32s M, N and K.
func (k *Signature) Sizes() (m, n, depth ptx.Operand) {
	return k.U32("M", func(p contract.Product) int { return p.Size.M }),
		k.U32("N", func(p contract.Product) int { return p.Size.N }),
		k.U32("K", func(p contract.Product) int { return p.Size.K })
}

// Alpha adds the F32 parameter α.
func (k *Signature) Alpha() ptx.Operand {
	k.always(func(p contract.Product) device.Arg { return device.F32(p.Alpha) })
	return k.Param("alpha", ptx.F32)
}

// Beta adds the F32 parameter β.
func (k *Signature) Beta() ptx.Operand {
	k.always(func(p contract.Product) device.Arg { return device.F32(p.Beta) })
	return k.Param("beta", ptx.F32)
}

func (k *Signature) pointer(name string, of Operand) ptx.Operand {
	k.always(func(p contract.Product) device.Arg { return of(p).Buffer })
	return k.Pointer(name)
}

// Batch adds the address and the strides of an operand that threads reach by address. It returns what finds one of its matrices,
// and the bytes between their rows.
func (k *Signature) Batch(name string, of Operand) (at func(matrix ptx.Operand) ptx.Operand, rowBytes ptx.Operand) {
	first := k.pointer(name, of)
	rowBytes = k.U32(name+"_row_bytes", func(p contract.Product) int { return strideBytes(of(p), -2) })
	k.always(func(p contract.Product) device.Arg { return device.U64(uint64(strideBytes(of(p), -3))) })
	batchBytes := k.Param(name+"_batch_bytes", ptx.U64)
	return func(matrix ptx.Operand) ptx.Operand {
		return k.Index(first, k.Mul(k.Convert(ptx.U64, matrix), batchBytes), 1)
	}, rowBytes
}

// ColumnBytes adds the U32 distance between an operand's columns.
func (k *Signature) ColumnBytes(name string, of Operand) ptx.Operand {
	return k.U32(name+"_column_bytes", func(p contract.Product) int { return strideBytes(of(p), -1) })
}

// strideBytes is 0 along an axis of one index, which so serves every index.
func strideBytes(v tensor.View, axis int) int {
	return v.Type().Bytes(v.Stride(axis)) * min(v.Extent(axis)-1, 1)
}

// Map adds the parameter of a tensor that TMA moves.
func (k *Signature) Map(name string, t parts.Tensor, of func(contract.Product) (tensor.View, error)) ptx.Operand {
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

// Input is Map for an operand that is loaded. If the tensor has more than two axes its first is the batch, and last is the
// U32 that no index along that may pass: one matrix that serves the whole batch is a batch of one.
func (k *Signature) Input(name string, t parts.Tensor, of Operand) (_ parts.Global, last ptx.Operand) {
	batched := t.Rank > 2
	view := func(p contract.Product) tensor.View {
		v := of(p)
		if batched && v.Rank() == t.Rank && strideBytes(v, 0) == 0 {
			return v.Index(0, 0)
		}
		return v
	}
	global := t.At(k.Function, k.Map(name, t, func(p contract.Product) (tensor.View, error) { return view(p), nil }))
	if batched {
		last = k.U32(name+"_last", func(p contract.Product) int { return view(p).Extent(-t.Rank) - 1 })
	}
	return global, last
}

// Epilogue returns a config's, of either kind, or nil if it has none. matrix is a U32 that holds the number of a pair's whenever
// one is computed, and beside returns a pair's second column.
func (k *Signature) Epilogue(c contract.GEMMConfig, matrix ptx.Operand, beside func(column ptx.Operand) ptx.Operand) parts.PairFunction {
	if !c.HasEpilogue() {
		return nil
	}
	return func(f *ptxbuild.Function) func(row, column, x, y ptx.Operand) (_, _ ptx.Operand) {
		on := kernel.OnPTX(f)
		if c.Epilogue == nil {
			k.fused = on.Signature()
		}
		function := c.BeginEpilogue(on)
		return func(row, column, x, y ptx.Operand) (_, _ ptx.Operand) {
			number := func(x ptx.Operand) kernel.Value { return on.FromPTX(dtype.U32, x) }
			values := function.Apply(epilogue.Pair{
				Matrix: number(matrix), Row: number(row), Columns: [2]kernel.Value{number(column), number(beside(column))},
				Values: [2]kernel.Value{on.FromPTX(dtype.F32, x), on.FromPTX(dtype.F32, y)},
			})
			return values[0].PTX()[0], values[1].PTX()[0]
		}
	}
}

// Launcher returns what adds a product's launches to a plan, once the kernel has all its parameters.
// blocks gives the grid's x for a part of a batch that one launch takes.
func (k *Signature) Launcher() func(plan *contract.Plan, code *device.Kernel, whole contract.Product, blocks func(batch int) int) {
	arguments, fused, dependent := k.arguments, k.fused, k.Target().Has(ptx.SM90)
	return func(plan *contract.Plan, code *device.Kernel, whole contract.Product, blocks func(batch int) int) {
		extra, err := whole.Extra, error(nil)
		if fused != nil {
			extra, err = fused.Args(extra...)
		}
		if whole.Batch() > math.MaxUint16 && (fused != nil || contract.IsPacked(whole.ScaleA)) {
			// A second launch would count its matrices from 0.
			err = fmt.Errorf("the batch is %d; with packed scale factors or a fused epilogue it may be %d", whole.Batch(), math.MaxUint16)
		}
		if plan.Fail(err); err != nil {
			return
		}
		for p := range whole.Batches(math.MaxUint16) {
			launch := device.Launch{Grid: device.Dim3{X: blocks(p.Batch()), Y: p.Batch()}, Dependent: dependent, Args: make([]device.Arg, 0, len(arguments)+len(extra))}
			for _, argument := range arguments {
				arg, err := argument(p)
				plan.Fail(err)
				launch.Args = append(launch.Args, arg)
			}
			launch.Args = append(launch.Args, extra...)
			plan.Launch(code, launch)
		}
	}
}
