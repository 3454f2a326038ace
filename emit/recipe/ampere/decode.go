package ampere

import (
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxattention"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// SplitAttention returns the family split, for decoding, where the time goes in reading the cache.
//
// A row is one query of one head. Eight rows of a KV head make a group, and up to 16 blocks of eight warps split a group's keys
// in chunks. The warps merge their parts in shared memory, and the block that ends last merges the blocks', all in a fixed order.
//
// A warp loads a chunk straight into mma's fragments. A sum may take its terms in any order,
// so each lane keeps the 16 bytes that it loaded, and the queries and the result are permuted to match.
func SplitAttention() contract.AttentionFamily {
	return ptxattention.Family("split", sm.TargetsWith(ptx.SM80), true, writeSplit)
}

const (
	// groupRows is also the warps of a block, since each finishes one row.
	groupRows = 8
	maxSplits = 16
	// lineElements fill the 128 bytes that eight lanes load together.
	lineElements = 64
)

type decoder struct {
	*ptxattention.Kernel
	sequence                     ptxattention.Sequence
	kvHead, firstRow, warp, lane ptx.Operand
	// A lane is number t of the four in quad g, as mma's fragments go.
	g, t ptx.Operand
	// A chunk has so many keys, and a key so many lines.
	chunkKeys, lines int
}

func writeSplit(base *ptxattention.Kernel) contract.Attention {
	size := base.Config.HeadSize
	k := &decoder{Kernel: base, chunkKeys: min(2048/size, 16), lines: size / lineElements}
	k.Block(groupRows * nvidia.WarpSize)
	k.MinBlocks(1)
	records, tickets := k.Pointer("records"), k.Pointer("tickets")
	kvHeads, groups := k.Param("kv_heads", ptx.U32), k.Param("groups", ptx.U32)
	k.warp, k.lane = parts.Warp(k.Function), k.Lane()
	k.g, k.t = k.Div(k.lane, ptx.Imm(4)), k.Rem(k.lane, ptx.Imm(4))
	head := k.Div(ptx.CtaidX, groups)
	k.kvHead, k.firstRow = k.Rem(head, kvHeads), k.Mul(k.Rem(ptx.CtaidX, groups), ptx.Imm(groupRows))
	number := k.Div(head, kvHeads)
	k.AdmitNext()
	k.AwaitPrevious()
	k.sequence = k.Sequence(number)

	meeting := k.DynamicShared(groupRows*groupRows*k.recordBytes(), sm.ChunkBytes)
	k.attend(func(row ptx.Operand) ptx.Operand {
		return k.Index(meeting, k.Mad(row, ptx.Imm(groupRows), k.warp), k.recordBytes())
	})
	k.SyncBlock()
	mine := k.merge(ptx.Shared, k.Index(meeting, k.warp, groupRows*k.recordBytes()), groupRows, k.Var(ptx.U32, ptx.Imm(groupRows)))
	k.IfElse(sm.Is(k.Function, ptx.NctaidY, 1), func() { k.finish(mine) }, func() {
		ofRow := k.Index(records, k.Mul(k.Mad(ptx.CtaidX, ptx.Imm(groupRows), k.warp), ptx.NctaidY), k.recordBytes())
		k.If(k.exists(k.warp), func() { k.put(k.Index(ofRow, ptx.CtaidY, k.recordBytes()), mine) })
		k.If(k.And(k.endsLast(k.Index(tickets, ptx.CtaidX, 4)), k.exists(k.warp)), func() { k.finish(k.merge(ptx.Global, ofRow, maxSplits, ptx.NctaidY)) })
	})

	return contract.Attention{Launch: func(plan *contract.Plan, p contract.AttentionProblem) device.Launch {
		s := p.Size()
		groups := intmath.CeilDiv(s.Queries*s.Share(), groupRows)
		grid := device.Dim3{X: s.Batch * s.KVHeads * groups}
		var records, tickets device.Buffer
		if grid.Y = k.splits(grid.X, s, sm.For(k.Config.Target, plan.Device).Multiprocessors); grid.Y > 1 {
			records, tickets = plan.Scratch(tensor.Dense(dtype.U8, grid.Count()*groupRows, k.recordBytes())).Buffer, plan.Counters(grid.X)
		}
		return device.Launch{Grid: grid, Args: []device.Arg{records, tickets, ptxattention.U32(s.KVHeads), ptxattention.U32(groups)}}
	}}
}

// splits splits a group's keys until the last wave of blocks can saturate memory, or there are four waves.
func (k *decoder) splits(groups int, s contract.AttentionSize, multiprocessors int) int {
	before, after := k.Config.Reach()
	keys, splits := min(s.Keys, before+after+groupRows), 1
	for ; splits < maxSplits && 2*splits*groupRows*k.chunkKeys <= keys; splits *= 2 {
		if blocks := groups * splits; (blocks-1)%multiprocessors >= multiprocessors/2 || blocks >= 4*multiprocessors {
			break
		}
	}
	return splits
}

func (k *decoder) lastRow() ptx.Operand { return k.Sub(k.Mul(k.Q.Rows, k.Share), ptx.Imm(1)) }

// exists returns whether the group has a row.
func (k *decoder) exists(row ptx.Operand) ptx.Operand {
	return k.Compare(ptx.CmpLE, k.Add(k.firstRow, row), k.lastRow())
}

// place returns a row of the group, or the last if there is no such row.
func (k *decoder) place(row ptx.Operand) ptxattention.Place {
	row = k.Min(k.Add(k.firstRow, row), k.lastRow())
	query := k.Div(row, k.Share)
	return ptxattention.Place{Sequence: k.sequence, Head: k.Mad(k.Sub(k.kvHead, query), k.Share, row), Query: k.Signed(query)}
}

// A fetcher loads chunks of K or V. Of each four keys the lane takes one, and 16 bytes of each of its lines.
type fetcher struct {
	// from starts at the lane's piece of the KV head's first key, and has one outer axis.
	from parts.Strided
	key  ptx.Operand
	// words has the lane's part of each of its keys.
	words [][]ptx.Operand
}

func (k *decoder) fetcher(from parts.Strided, key, piece ptx.Operand) fetcher {
	head := parts.Strided{Address: k.Index(from.Address, piece, sm.ChunkBytes), OuterBytes: from.OuterBytes[1:]}
	from.Address, from.OuterBytes = head.Matrix(k.Function, k.kvHead).Address, from.OuterBytes[:1]
	f := fetcher{from: from, key: k.Signed(key)}
	for range k.chunkKeys / 4 {
		f.words = append(f.words, k.Regs(ptx.B32, 4*k.lines))
	}
	return f
}

// request starts to load the chunk at a key, if that is before the end. The last key stands in for those after it, which may be NaN.
func (k *decoder) request(f fetcher, page, key, end ptx.Operand) {
	matrix, wanted := f.from.Matrix(k.Function, page), k.Compare(ptx.CmpLT, key, end)
	for j, words := range f.words {
		row := k.InPage(k.Min(k.Add(k.Add(key, f.key), ptx.Imm(4*j)), k.Sub(end, ptx.Imm(1))))
		address := k.MadWide(row, matrix.RowBytes, matrix.Address)
		for line := range k.lines {
			ptx.Ld{
				Space: ptx.Global, L1: ptx.L1NoAllocate, PrefetchSize: ptx.PrefetchSize128, Vec: ptx.Vec4, Type: ptx.B32,
				DVec: words[4*line:][:4], A: address.Offset(int64(2 * lineElements * line)),
			}.Emit(k.When(wanted))
		}
	}
}

func (k *decoder) mma(d, a, b []ptx.Operand) {
	in := nvidia.PTXType(k.Config.Type)
	ptx.Mma{
		Shape: ptx.MNK(16, 8, 8*len(b)), ALayout: ptx.LayoutRow, BLayout: ptx.LayoutCol,
		DType: ptx.F32, AType: in, BType: in, CType: ptx.F32, D: d, A: a, B: b, C: d,
	}.Emit(k)
}

func (k *decoder) zeros(n int) (registers []ptx.Operand) {
	for range n {
		registers = append(registers, k.Var(ptx.F32, ptx.Imm(0)))
	}
	return registers
}

// loadQuery returns the fragments of A for row g. A column of K's fragment is half of a key's line,
// so rows 0 to 7 of A have the first halves of the queries' lines, and rows 8 to 15 the second.
func (k *decoder) loadQuery(at ptxattention.Place) (fragments [][]ptx.Operand) {
	mine := k.Q.Matrix(k.Function, at.Number, at.Head).At(k.Function, k.Unsigned(at.Query), k.Mul(k.t, ptx.Imm(8)))
	for line := range k.lines {
		var halves [2][]ptx.Operand
		for i := range halves {
			halves[i] = k.Regs(ptx.B32, 4)
			// Were it not volatile, ptxas would sink this load to after the lengths have come.
			ptx.Ld{Sem: ptx.SemVolatile, Space: ptx.Global, Vec: ptx.Vec4, Type: ptx.B32, DVec: halves[i], A: mine.Offset(int64(lineElements * (2*line + i)))}.Emit(k)
		}
		for i := 0; i < 4; i += 2 {
			fragments = append(fragments, []ptx.Operand{halves[0][i], halves[1][i], halves[0][i+1], halves[1][i+1]})
		}
	}
	return fragments
}

// attend takes the warp's chunks, and leaves its part of each row in a record.
// The lane has the softmax of row g for keys t, t+4 and so on, and the transposed result for rows 2t and 2t+1.
func (k *decoder) attend(record func(row ptx.Operand) ptx.Operand) {
	at := k.place(k.g)
	query := k.loadQuery(at)
	myFirst, myEnd := k.Span(k.sequence, at.Query, at.Query)
	seen := k.Unsigned(k.Max(k.Sub(myEnd, myFirst), ptx.Imm(0)))
	first, end := k.Span(k.sequence, k.place(ptx.Imm(0)).Query, k.place(ptx.Imm(groupRows-1)).Query)
	turn := k.Signed(k.Mad(ptx.CtaidY, ptx.Imm(groupRows), k.warp))
	start, stride := k.Mul(k.Add(k.Div(first, ptx.Imm(k.chunkKeys)), turn), ptx.Imm(k.chunkKeys)), k.Signed(k.Mul(ptx.NctaidY, ptx.Imm(groupRows*k.chunkKeys)))
	keys, values := k.fetcher(k.K, k.Div(k.lane, ptx.Imm(8)), k.Rem(k.lane, ptx.Imm(8))), k.fetcher(k.V, k.t, k.g)
	out, top, sum := k.zeros(16*k.lines), k.Var(ptx.F32, ptxattention.Lowest), k.Var(ptx.F32, ptx.Imm(0))

	k.If(k.Compare(ptx.CmpLT, start, end), func() {
		pageOf := func(key ptx.Operand) ptx.Operand { return k.Page(k.sequence, k.Min(key, k.Sub(end, ptx.Imm(1)))) }
		page, nextPage := pageOf(start), k.Var(ptx.U32, pageOf(k.Add(start, stride)))
		k.request(keys, page, start, end)
		k.request(values, page, start, end)
		key := k.Var(ptx.S32, start)
		k.While(func() ptx.Operand { return k.Compare(ptx.CmpLT, key, end) }, func() {
			next, distance := k.Add(key, stride), k.Unsigned(k.Sub(k.Add(key, k.Signed(k.t)), myFirst))
			var weights []ptx.Operand
			for j, words := range keys.words {
				d := k.zeros(4)
				for i, a := range query {
					k.mma(d, a, words[2*i:][:2])
				}
				score := k.Finite(k.Mul(k.Add(d[0], d[3]), k.Scale))
				weights = append(weights, k.Select(k.Compare(ptx.CmpLT, k.Add(distance, ptx.Imm(4*j)), seen), score, ptxattention.Hidden))
			}
			k.request(keys, nextPage, next, end)
			shrink := k.weigh(weights, top, sum)
			k.accumulate(out, shrink, k.Round(weights), values.words)
			k.request(values, nextPage, next, end)
			k.Assign(nextPage, pageOf(k.Add(next, stride)))
			k.Assign(key, next)
		}, ptxbuild.NoUnroll())
	})

	total := k.LanesReduce(ptx.OpAdd, sum, 4)
	k.If(sm.Is(k.Function, k.t, 0), func() { k.Store(ptx.Shared, record(k.g).Offset(k.weightOffset()), top, total) })
	for odd := range 2 {
		mine := k.Index(record(k.Mad(k.t, ptx.Imm(2), ptx.Imm(odd))), k.g, 32)
		for i := range 2 * k.lines {
			x := out[8*i+odd:]
			k.Store(ptx.Shared, mine.Offset(int64(i/2*4*lineElements+i%2*16)), x[0], x[2], x[4], x[6])
		}
	}
}

// weigh turns scores into weights, and follows the row's maximum and sum. It returns the factor by which earlier weights have shrunk.
func (k *decoder) weigh(scores []ptx.Operand, top, sum ptx.Operand) ptx.Operand {
	raised := top
	for _, score := range scores {
		raised = k.Max(raised, score)
	}
	raised = k.LanesReduce(ptx.OpMax, raised, 4)
	shrink := k.Exp2(k.Sub(top, raised))
	k.Assign(top, raised)
	k.Assign(sum, k.Mul(sum, shrink))
	for j, score := range scores {
		scores[j] = k.Exp2(k.Sub(score, top))
		k.Assign(sum, k.Add(sum, scores[j]))
	}
	return shrink
}

// accumulate sets out to shrink·out + Vᵀ·Pᵀ. A register of A has one element of two keys.
func (k *decoder) accumulate(out []ptx.Operand, shrink ptx.Operand, weights []ptx.Operand, values [][]ptx.Operand) {
	for odd := range 2 {
		factor := k.Shuffle(ptx.ShuffleIdx, shrink, k.Mad(k.t, ptx.Imm(8), ptx.Imm(4*odd)))
		for i := odd; i < len(out); i += 2 {
			k.Assign(out[i], k.Mul(out[i], factor))
		}
	}
	const lowHalves, highHalves = 0x5410, 0x7632
	for word := range values[0] {
		var a []ptx.Operand
		for two := range slices.Chunk(values, 2) {
			for _, halves := range []int{lowHalves, highHalves} {
				a = append(a, k.Reg(ptx.B32))
				ptx.Prmt{D: a[len(a)-1], A: two[0][word], B: two[1][word], C: ptx.Imm(halves)}.Emit(k)
			}
		}
		k.mma(out[4*word:][:4], a, weights)
	}
}

// A part is a lane's elements of a row's result over some keys. They are not yet divided by sum, and both count in units of 2^top.
// In memory, a record has the whole row and then those two.
type part struct {
	out      []ptx.Operand
	top, sum ptx.Operand
}

func (k *decoder) weightOffset() int64 { return int64(4 * k.Config.HeadSize) }
func (k *decoder) recordBytes() int    { return int(k.weightOffset()) + sm.ChunkBytes }

// eachVector visits the lane's elements in a record, up to four at a time.
func (k *decoder) eachVector(record ptx.Operand, visit func(address ptx.Operand, first, count int)) {
	elements := k.Config.HeadSize / nvidia.WarpSize
	mine := k.Index(record, k.lane, 4*elements)
	for i := 0; i < elements; i += 4 {
		visit(mine.Offset(int64(4*i)), i, min(elements, 4))
	}
}

func (k *decoder) put(record ptx.Operand, p part) {
	k.eachVector(record, func(address ptx.Operand, first, count int) { k.Store(ptx.Global, address, p.out[first:][:count]...) })
	k.If(sm.Is(k.Function, k.lane, 0), func() { k.Store(ptx.Global, record.Offset(k.weightOffset()), p.top, p.sum) })
}

// merge adds up a count of records, in order. It reads the most that there can be with no branch, so that the loads overlap.
func (k *decoder) merge(space ptx.Space, records ptx.Operand, most int, count ptx.Operand) part {
	all, merged := make([]part, most), part{k.zeros(k.Config.HeadSize / nvidia.WarpSize), ptxattention.Lowest, ptx.ImmF32(0)}
	for i := range all {
		record := k.Index(records, k.Min(k.Sub(count, ptx.Imm(1)), ptx.Imm(i)), k.recordBytes())
		weight := k.LoadVector(space, ptx.F32, 2, record.Offset(k.weightOffset()))
		p := part{top: k.Select(k.Compare(ptx.CmpGT, count, ptx.Imm(i)), weight[0], ptxattention.Hidden), sum: weight[1]}
		k.eachVector(record, func(address ptx.Operand, _, count int) {
			p.out = append(p.out, k.LoadVector(space, ptx.F32, count, address)...)
		})
		all[i], merged.top = p, k.Max(p.top, merged.top)
	}
	for _, p := range all {
		weight := k.Exp2(k.Sub(p.top, merged.top))
		merged.sum = k.Mad(weight, p.sum, merged.sum)
		for i, x := range p.out {
			merged.out[i] = k.Mad(weight, x, merged.out[i])
		}
	}
	return merged
}

// endsLast publishes what the block has written, and returns whether all the group's other blocks have done so before.
// The last ticket leaves the counter at 0.
func (k *decoder) endsLast(counter ptx.Operand) ptx.Operand {
	ticket, lastTicket, last := k.Var(ptx.U32, ptx.Imm(0)), k.Sub(ptx.NctaidY, ptx.Imm(1)), k.Reg(ptx.Pred)
	k.SyncBlock()
	k.Inline("@%3 atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;", ticket, counter, lastTicket, sm.Is(k.Function, ptx.TidX, 0))
	k.Inline("bar.red.or.pred %0, 0, %1;", last, k.Compare(ptx.CmpEQ, ticket, lastTicket))
	return last
}

// finish writes the warp's row, or redoes it if the result is not finite.
func (k *decoder) finish(p part) {
	k.If(k.exists(k.warp), func() {
		at, inverse, values := k.place(k.warp), k.Rcp(p.sum), make([]ptx.Operand, len(p.out))
		for i, x := range p.out {
			values[i] = k.Mul(x, inverse)
		}
		result := k.Round(values)
		k.IfElse(k.Vote(ptx.VoteModeAny, k.NotFinite(result)), func() { k.Redo(at) }, func() {
			k.StoreRow(at, result)
			k.StoreLogSum(at, sm.Is(k.Function, k.lane, 0), func() ptx.Operand { return k.LogSum(p.sum, p.top) })
		})
	})
}
