package ptxattention

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

// Nearly every overflow ends in a result that is not finite, and is redone. One does not: a dot product of bf16 can pass -∞
// on its way to being the greatest score, and would then count as a hidden key. A kernel either checks each score
// with Finite, or rules that out with Shrink. No dot product of f16 overflows.

func (k *Kernel) overflows() bool { return k.Config.Type == dtype.BF16 }

// Finite returns a score, or NaN if it is infinite.
func (k *Kernel) Finite(score ptx.Operand) ptx.Operand {
	if !k.overflows() {
		return score
	}
	return k.Mad(score, ptx.ImmF32(0), score)
}

// A query below 2³¹, once divided by this, has a finite dot product with any key.
const shrinkage = 0x1p40

// ShrunkScale is Scale for the scores of queries that went through Shrink.
func (k *Kernel) ShrunkScale() ptx.Operand {
	if !k.overflows() {
		return k.Scale
	}
	return k.Mul(k.Scale, ptx.ImmF32(shrinkage))
}

// Shrink divides queries by a power of two, so that no score overflows. A row that is too large for that, or loses a bit, gets a NaN.
func (k *Kernel) Shrink(queries parts.Registers) parts.Registers {
	if !k.overflows() {
		return queries
	}
	both := func(x float64) ptx.Operand {
		return k.Bitcast(ptx.BF16x2, k.Var(ptx.B32, ptx.Imm(0x10001*minifloat.BF16.FromFloat64(x))))
	}
	down, up, toInfinity := both(1/shrinkage), both(shrinkage), both(0x1p128/0x1p31)
	eachRow(queries, func(_ int, pairs []ptx.Operand) {
		greatest, lost := both(0), k.Var(ptx.U32, ptx.Imm(0))
		for _, pair := range pairs {
			shrunk := k.Mul(pair, down)
			greatest, lost = k.Max(greatest, k.Abs(pair)), k.Or(lost, k.Bitcast(ptx.U32, k.Mad(shrunk, up, k.Neg(pair))))
			k.Assign(pair, shrunk)
		}
		unfit := k.Or(k.NotFinite([]ptx.Operand{k.Mul(greatest, toInfinity)}), sm.Is(k.Function, lost, 0).Not())
		k.Assign(pairs[0], k.Select(unfit, k.Bitcast(ptx.BF16x2, k.Var(ptx.U32, ptx.Imm(0x7fff7fff))), pairs[0]))
	})
	return queries
}

// ShrinkShared is Shrink for a warpgroup's queries in shared memory, which wgmma can then read. The warps meet at a barrier.
func (k *Kernel) ShrinkShared(queries parts.Shared, barrier ptx.Operand) {
	const columns = 64
	if !k.overflows() {
		return
	}
	for i := 0; i < k.Config.HeadSize; i += columns {
		panel := queries.Columns(i, columns)
		k.Shrink(parts.Warpgroup(k.Function).Registers(panel.Shape()).Load(panel)).Store(panel)
	}
	k.FenceAsync()
	k.SyncThreads(barrier, parts.GroupWarps*nvidia.WarpSize)
}
