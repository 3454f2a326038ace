package parts_test

import (
	"context"
	"fmt"
	"log"
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// attention returns causal attention with scores in powers of two, for heads of 64. A team takes its rows of the queries.
// The same lines give mma for one warp, and wgmma for a warpgroup.
func attention(target ptx.Target, team func(*ptxbuild.Function) parts.Team) (device.Kernel, parts.Strided) {
	k := ptxbuild.New(target).Kernel("attention")
	k.FlushDenormals()
	t, minusInf := team(k), ptx.ImmF32(float32(math.Inf(-1)))
	threads, block := 2*t.Rows(), parts.Shape{Type: dtype.BF16, Rows: 64, Columns: 64}
	k.Block(threads)
	matrix := func(name string) parts.Strided { return parts.NewStrided(k, name, dtype.BF16, 2) }
	allQueries, allKeys, allValues, result := matrix("q"), matrix("k"), matrix("v"), matrix("out")
	keys, values := parts.NewShared(k, block, 1), parts.NewShared(k, block, 1)
	first, zero := k.Mul(ptx.CtaidX, ptx.Imm(t.Rows())), ptx.Imm(0)
	q := t.Registers(parts.Shape{Type: dtype.BF16, Rows: t.Rows(), Columns: 64}).LoadGlobal(allQueries, first, zero)
	out := t.Zeros(t.Rows(), 64)
	before, sums := out.PerRow(minusInf), out.ZeroSums()

	k.For(zero, k.Add(first, ptx.Imm(t.Rows())), ptx.Imm(64), func(key ptx.Operand) {
		allKeys.Copier(k, block, threads, key, zero).Copy(keys)
		allValues.Copier(k, block, threads, key, zero).Copy(values)
		k.CommitCopies()
		k.WaitCopies(0)
		if target.Has(ptx.SM90) {
			k.FenceAsync()
		}
		k.SyncBlock()
		scores := t.Product(q, keys.Transposed()).Wait().MaskAbove(k.Bitcast(ptx.S32, k.Sub(first, key)), minusInf)
		top := scores.RowMax(before)
		shrink := before.Copy().Zip(top, k.Sub).Map(k.Exp2)
		p := scores.SubRows(top).Map(k.Exp2).AddTo(sums.Zip(shrink, k.Mul))
		out.ScaleRows(shrink).Accumulate(p.To(dtype.BF16), values).Wait()
		before.Set(top)
		k.SyncBlock()
	})
	out.ScaleRows(sums.Total().Map(k.Rcp)).To(dtype.BF16).StoreGlobal(result, first, zero)
	return must(k.Build()), result
}

func runAttention(target ptx.Target, team func(*ptxbuild.Function) parts.Team, q, k, v tensor.Host) tensor.Host {
	gpu := sim.Config{}.Open()
	kernel, matrix := attention(target, team)
	var args []device.Arg
	out := must(tensor.Alloc(gpu, dtype.BF16, q.Shape()...))
	for _, view := range []tensor.View{must(tensor.Upload(gpu, q)), must(tensor.Upload(gpu, k)), must(tensor.Upload(gpu, v)), out} {
		args = append(args, must(matrix.Args(view))...)
	}
	rows := kernel.Block.X / 2
	if err := device.Run(context.Background(), gpu, kernel, device.Dim3{X: (q.Extent(0) + rows - 1) / rows}, args...); err != nil {
		log.Fatal(err)
	}
	return must(out.Download())
}

// With equal scores, query i gets the mean of the values 0 to i.
func Example_attention() {
	values := make([]float32, 100*64)
	for i := range values {
		values[i] = float32(i / 64)
	}
	zeros := tensor.Zeros(dtype.BF16, 100, 64)
	out := runAttention(ptx.SM90a, parts.Warpgroup, zeros, zeros, must(tensor.New(dtype.BF16, values, 100, 64)))
	fmt.Println(out.At(0, 0), out.At(7, 9), out.At(99, 63))
	// Output: 0 3.5 49.5
}
