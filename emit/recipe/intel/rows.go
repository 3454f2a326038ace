package intel

import (
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Without 2D blocks, the last row or column is read again past the edge, and what comes of it is not stored.

// rowsOfA returns pointers to the subgroup's rows, as the parts that lanes hold.
func (k *gemm) rowsOfA() (rows []spirv.ID) {
	for i := range k.down * k.Instruction.M {
		rows = append(rows, k.Bitcast(globalPointer(k.Builder, k.partOfA()), k.A.Row(k.Clamp(k.Plus(k.top, i), k.M))))
	}
	return rows
}

func (k *gemm) partOfA() spirv.ID { return k.Uint(uint32(k.a.Lane.Bits())) }

// tilesOfA joins the parts that a lane holds of each row into the subgroup's operands.
func (k *gemm) tilesOfA(parts []spirv.ID) (tiles []spirv.ID) {
	for rows := range slices.Chunk(parts, k.Instruction.M) {
		tiles = append(tiles, k.vector(laneType(k.Builder, k.a), rows))
	}
	return tiles
}

func (k *gemm) vector(typ spirv.ID, parts []spirv.ID) spirv.ID {
	if len(parts) == 1 {
		return parts[0]
	}
	return k.Construct(typ, parts...)
}

// readRows returns the feed of A by block reads of each row. One fills a register: with a step on DG2, and from PVC on with both.
func (k *gemm) readRows(rows []spirv.ID) feed {
	together := 32 / k.a.Lane.Bits()
	return func(slab spirv.ID) func(step int) []spirv.ID {
		read := make([]spirv.ID, len(rows))
		return func(step int) []spirv.ID {
			parts := make([]spirv.ID, len(rows))
			for i, row := range rows {
				if step%together == 0 {
					at := k.Element(row, k.Times(k.Plus(k.Times(slab, steps), step), k.lanes()))
					read[i] = spirv.OpSubgroupBlockReadINTEL{Type: k.Vector(k.partOfA(), uint32(together)), Ptr: at}.Emit(k)
				}
				if parts[i] = read[i]; together > 1 {
					parts[i] = k.Extract(read[i], uint32(step))
				}
			}
			return k.tilesOfA(parts)
		}
	}
}

// readEnds returns A's operands for a step within which the rows may end, where a block read would run past them. The lanes beyond get zeros.
func (k *gemm) readEnds(rows []spirv.ID, step spirv.ID) []spirv.ID {
	own, end := k.Add(k.Times(step, k.lanes()), k.lane), k.Div(k.K, k.U(k.a.Lane.Bits()/k.in.Bits()))
	var parts []spirv.ID
	for _, row := range rows {
		parts = append(parts, k.Select(k.Less(own, end), k.loadAligned(k.partOfA(), k.Element(row, k.Clamp(own, end)), k.a.Lane.Bytes(1)), k.Null(k.partOfA())))
	}
	return k.tilesOfA(parts)
}

// columnOfB returns the row of B that the lane holds of the subgroup's j-th operand.
func (k *gemm) columnOfB(j int) spirv.ID {
	return k.Clamp(k.Add(k.Plus(k.left, j*k.lanes()), k.lane), k.N)
}

// gatherB returns the feed in which each lane loads from its own row of B, which is just what DPAS wants it to hold.
func (k *gemm) gatherB() feed {
	bytes := k.Type.Bytes(k.Instruction.K)
	part := k.Vector(k.Uint(32), uint32(bytes/4))
	var rows []spirv.ID
	for j := range k.across {
		rows = append(rows, k.Bitcast(globalPointer(k.Builder, part), k.B.Row(k.columnOfB(j))))
	}
	return func(slab spirv.ID) func(int) []spirv.ID {
		return func(step int) (tiles []spirv.ID) {
			for _, row := range rows {
				words := k.loadAligned(part, k.Element(row, k.Plus(k.Times(slab, steps), step)), min(bytes, spvgemm.UnitBytes))
				if k.Type == dtype.Int4 {
					words = k.Words(k.widen(k.Lanes(dtype.U32, words, bytes/4).Bitcast(k.Type)))
				}
				tiles = append(tiles, words)
			}
			return tiles
		}
	}
}

func (k *gemm) loadAligned(typ, pointer spirv.ID, align int) spirv.ID {
	return spirv.OpLoad{Type: typ, Pointer: pointer, MemoryAccess: spirv.MemoryAccessArgs{Mask: spirv.MemoryAccessAligned, Aligned: uint32(align)}}.Emit(k)
}

// widen returns int4 as words of the type of A. They need no rounding, so it only moves the bits of their f32.
func (k *gemm) widen(weights kernel.Value) kernel.Value {
	v, n := weights.To(dtype.F32), k.Values.Int
	top := v.Bitcast(dtype.U32)
	if k.in == dtype.F16 {
		const rebias = 0x1p-112
		top = v.Mul(k.Values.Float(rebias)).Bitcast(dtype.U32).Shl(n(3)).Or(top.And(n(1 << 31)))
	}
	var words []kernel.Value
	for i := 0; i < top.Len(); i += 2 {
		words = append(words, top.Lane(i).Shr(n(16)).Or(top.Lane(i+1)))
	}
	return k.Values.Vector(words...)
}

// packedB returns what block-reads the subgroup's operands for one step from a B that packForDPAS has packed.
func (k *gemm) packedB() func(step spirv.ID) []spirv.ID {
	words, u64 := k.b.Count*k.lanes(), k.Uint(64)
	base := k.Bitcast(globalPointer(k.Builder, k.Uint(32)), k.B.Row(k.U(0)))
	var groups []spirv.ID
	for j := range k.across {
		group := k.Clamp(k.Plus(k.Div(k.left, k.U(k.lanes())), j), k.CeilDiv(k.N, k.lanes()))
		// With its padding, B may have more words than 32 bits count.
		groups = append(groups, k.Element(base, k.Mul(k.Convert(u64, k.Mul(group, k.CeilDiv(k.K, k.Instruction.K))), k.U64(uint64(words)))))
	}
	return func(step spirv.ID) (tiles []spirv.ID) {
		for _, group := range groups {
			at := k.Element(group, k.Mul(k.Convert(u64, step), k.U64(uint64(words))))
			tiles = append(tiles, spirv.OpSubgroupBlockReadINTEL{Type: laneType(k.Builder, k.b), Ptr: at}.Emit(k))
		}
		return tiles
	}
}

// packForDPAS orders B by group of lanes rows, then by word within the row, then by row within
// the group. Zeros fill the last group, and each row up to a whole DPAS.
func packForDPAS(data []byte, rows, rowBytes, lanes int) []byte {
	paddedRow := intmath.RoundUp(rowBytes, dpasDepthBytes)
	packed := make([]byte, intmath.RoundUp(rows, lanes)*paddedRow)
	for row := range rows {
		at := row/lanes*lanes*paddedRow + row%lanes*4
		for word := range slices.Chunk(data[row*rowBytes:][:rowBytes], 4) {
			copy(packed[at:], word)
			at += lanes * 4
		}
	}
	return packed
}
