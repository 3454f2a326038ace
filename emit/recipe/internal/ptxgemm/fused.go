package ptxgemm

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A Bridge runs a config's Fused epilogue in a PTX kernel.
type Bridge struct {
	Fused epilogue.Epilogue
	// Matrix is a U32 that holds the pair's, whenever one is computed.
	Matrix    ptx.Operand
	signature *kernel.Signature
}

// Pairs returns the epilogue as the tile layer takes it, or nil if there is none.
func (b *Bridge) Pairs() parts.PairFunction {
	if b.Fused.Begin == nil {
		return nil
	}
	return func(f *ptxbuild.Function) func(row, column, x, y ptx.Operand) (_, _ ptx.Operand) {
		k := kernel.OnPTX(f)
		b.signature = k.Signature()
		function := b.Fused.Begin(k)
		return func(row, column, x, y ptx.Operand) (_, _ ptx.Operand) {
			even := k.FromPTX(dtype.U32, column)
			values := function.Apply(epilogue.Pair{
				Matrix: k.FromPTX(dtype.U32, b.Matrix), Row: k.FromPTX(dtype.U32, row),
				Columns: [2]kernel.Value{even, even.Add(k.Int(1))}, Values: [2]kernel.Value{k.FromPTX(dtype.F32, x), k.FromPTX(dtype.F32, y)},
			})
			return values[0].PTX()[0], values[1].PTX()[0]
		}
	}
}

// Args returns the kernel's last arguments, given a product's Extra.
func (b *Bridge) Args(extra []device.Arg) ([]device.Arg, error) {
	if b.signature == nil {
		return extra, nil
	}
	return b.signature.Args(extra...)
}
