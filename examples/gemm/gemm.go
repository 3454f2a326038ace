// Package gemm is a whole GEMM for Hopper, D = A·Bᵀ in bf16: persistent blocks, TMA, a pipeline and wgmma.
package gemm

import (
	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

var input = parts.Tensor{Tile: parts.Shape{Type: dtype.BF16, Rows: 128, Columns: 64}}
var output, schedule = parts.Epilogue{Type: ptx.BF16, Columns: 128, Buffers: 2}, parts.Schedule{Rows: 128, Columns: 128}

// Kernel returns the kernel, which Launch has the arguments for.
func Kernel() (device.Kernel, error) {
	k := ptxbuild.New(ptx.SM90a).Kernel("gemm")
	a, b, d := input.Param(k, "A"), input.Param(k, "B"), output.Param(k, "D")
	m, n, depth := k.Param("M", ptx.U32), k.Param("N", ptx.U32), k.Param("K", ptx.U32)
	as, bs := parts.NewShared(k, input.Tile, 6), parts.NewShared(k, input.Tile, 6)
	out := output.Begin(k, parts.Result{D: d, M: m, N: n, Warps: 8, Warp: parts.Warp(k)})
	pipeline := parts.NewPipeline(k, parts.PipelineConfig{Stages: 6, Releases: 8})
	parts.Start(k, 1)
	parts.Roles(k, 1, parts.Role{Warps: 8, Registers: 240, Run: func(warp ptx.Operand) {
		cursor, group := pipeline.Consumer(), k.Div(warp, ptx.Imm(4))
		schedule.ForEach(k, m, n, func(t parts.Tile) {
			sums, rows := parts.Warpgroup(k).Zeros(64, 128), as.RowBlock(group, 64)
			k.For(ptx.Imm(0), depth, ptx.Imm(64), func(ptx.Operand) {
				stage := cursor.Next().Index
				sums.Accumulate(rows.Stage(stage), bs.Stage(stage).Transposed()).Wait()
				cursor.Release(stage)
			})
			out.Write(sums, k.Mad(group, ptx.Imm(64), t.Row), t.Column)
		})
		out.Finish()
	}}, parts.Role{Warps: 1, Registers: 24, OneThread: true, Run: func(ptx.Operand) {
		cursor := pipeline.Producer()
		schedule.ForEach(k, m, n, func(t parts.Tile) {
			k.For(ptx.Imm(0), depth, ptx.Imm(64), func(along ptx.Operand) {
				stage := cursor.Next()
				k.MbarrierExpect(stage.Full, ptx.Imm(as.Bytes()+bs.Bytes()))
				a.Load(as.Stage(stage.Index), stage.Full, t.Row, along)
				b.Load(bs.Stage(stage.Index), stage.Full, t.Column, along)
			})
		})
	}})
	return k.Build()
}
