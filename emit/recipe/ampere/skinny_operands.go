package ampere

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/fewrows"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A source is a step along K that is to be loaded. A whole step has a predicate that says whether it exists.
// The last, partial one has its number of columns instead.
type source struct{ step, exists, columns ptx.Operand }

// vectorWords is the registers that one load fills.
const vectorWords = sm.ChunkBytes / 4

// loadVector reads 16 bytes where a predicate holds, or always if it is unset. B passes by the L1 cache, which is left to A.
func (k *skinny) loadVector(p ptx.Operand, into []ptx.Operand, address ptx.Operand, ofB bool) {
	load := ptx.Ld{Space: ptx.Global, Vec: ptx.Vec4, Type: ptx.B32, DVec: into, A: address}
	if ofB {
		load.L1, load.PrefetchSize, load.CacheHint, load.Policy = ptx.L1NoAllocate, ptx.PrefetchSize256, true, k.Policy
	}
	load.Emit(k.where(p))
}

func (k *skinny) where(p ptx.Operand) ptx.Sink {
	if p.IsSet() {
		return k.When(p)
	}
	return k
}

// A rowReader reads a dense operand. The four lanes that share a row take runs of its bytes in turn.
type rowReader struct {
	k   *skinny
	of  dtype.Type
	ofB bool
	// run is a lane's neighbouring bytes, and inset the bytes before its first.
	run   int
	inset ptx.Operand
	// starts has the lane's first address in each 8 rows. A row that the matrix lacks repeats its last.
	starts []ptx.Operand
}

func (k *skinny) newRowReader(m parts.Strided, first, rows ptx.Operand, count, run int) rowReader {
	g, t := int4.Quad(k.Function)
	r := rowReader{k: k, of: m.Type, run: run, inset: k.Mul(t, ptx.Imm(run))}
	for row := 0; row < count; row += fewrows.UnitColumns {
		r.starts = append(r.starts, k.Index(m.At(k.Function, k.Clamp(k.Add(k.Add(first, g), ptx.Imm(row)), rows), ptx.Imm(0)), r.inset, 1))
	}
	return r
}

// load fills the registers of the lane's row in the i-th 8.
func (r rowReader) load(i int, registers []ptx.Operand, from source) {
	k, address := r.k, r.k.Index(r.starts[i], from.step, r.of.Bytes(r.k.Config.Tile.K))
	for word := 0; word < len(registers); word += vectorWords {
		into, offset, inside := registers[word:word+vectorWords], 4*word/r.run*4*r.run+4*word%r.run, from.exists
		if from.columns.IsSet() {
			inside = k.Compare(ptx.CmpLT, k.Add(r.inset, ptx.Imm(offset)), k.Mul(from.columns, ptx.Imm(r.of.Bytes(1))))
			for _, register := range into {
				k.Assign(register, ptx.Imm(0))
			}
		}
		k.loadVector(inside, into, address.Offset(int64(offset)), r.ofB)
	}
}

// activations is A on its way to the registers, where it is the mma's B.
type activations struct {
	reader rowReader
	stages []parts.Registers
}

func (k *skinny) newActivations(stages int) (a activations) {
	c, run := k.Config, sm.ChunkBytes
	if c.Type == dtype.Int4 {
		run *= 2 // The lane has 16 neighbouring weights.
	}
	t := c.Types().A().Element()
	a.reader = k.newRowReader(k.Matrix("A", t, fewrows.A), k.FirstOfA, k.M, c.Tile.M, run)
	for range stages {
		a.stages = append(a.stages, k.team.RightRegisters(parts.Shape{Type: t, Rows: c.Tile.K, Columns: c.Tile.M}))
	}
	return a
}

func (a activations) load(stage int, from source) {
	for i := range a.reader.starts {
		a.reader.load(i, a.stages[stage].Columns(i*fewrows.UnitColumns, fewrows.UnitColumns).Operands(), from)
	}
}

// weights is B on its way to the registers, where it is the mma's A.
type weights interface {
	load(stage int, from source)
	// multiply adds the product of one of a stage's strips to sums.
	multiply(sums parts.Registers, stage, strip int, a parts.Registers)
	// loadUnits starts to read what amplify needs, which brings the finished sums to their true size.
	loadUnits()
	amplify()
}

func (k *skinny) newWeights() weights {
	c := k.Config
	if c.Type == dtype.Int4 {
		return k.newInt4Weights()
	}
	w := denseWeights{reader: k.newRowReader(k.Matrix("B", c.Type.Element(), fewrows.B), k.FirstOfB, k.N, c.Tile.N, sm.ChunkBytes)}
	w.reader.ofB = true
	for range c.Stages {
		w.stages = append(w.stages, k.team.Registers(parts.Shape{Type: c.Type.Element(), Rows: c.Tile.N, Columns: c.Tile.K}))
	}
	return w
}

type denseWeights struct {
	reader rowReader
	stages []parts.Registers
}

func (w denseWeights) load(stage int, from source) {
	for i := range w.reader.starts {
		w.reader.load(i, w.stages[stage].Rows(i*fewrows.UnitColumns, fewrows.UnitColumns).Operands(), from)
	}
}

func (w denseWeights) multiply(sums parts.Registers, stage, strip int, a parts.Registers) {
	sums.Accumulate(w.stages[stage].Strip(strip), a)
}

func (denseWeights) loadUnits() {}
func (denseWeights) amplify()   {}

type int4Weights struct {
	k             *skinny
	codes, scales parts.Strided
	// The lane's codes and scale factors of the first block lie at these addresses.
	codesAt, scalesAt ptx.Operand
	strips            []int4Strip
}

type int4Strip struct {
	// row is the strip's first, and number its place in a group.
	row, number ptx.Operand
	// Each stage is the words of two pieces, and then that of the scale factors.
	stages [][]ptx.Operand
	units  ptx.Operand
}

func (k *skinny) newInt4Weights() weights {
	w := int4Weights{k: k, codes: k.Matrix("B", dtype.U32, fewrows.B), scales: k.Matrix("ScaleB", dtype.U32, fewrows.ScaleB)}
	g, _ := int4.Quad(k.Function)
	w.codesAt, w.scalesAt = k.Index(w.codes.Address, int4.PieceBytes(k.Function), 1), k.Index(w.scales.Address, g, 4)
	for row := 0; row < k.Config.Tile.N; row += parts.StripRows {
		s := int4Strip{row: k.Add(k.FirstOfB, ptx.Imm(row))}
		s.number = k.StripOf(s.row)
		for range k.Config.Stages {
			s.stages = append(s.stages, k.Regs(ptx.U32, 2*vectorWords+1))
		}
		w.strips = append(w.strips, s)
	}
	return w
}

// load needs no care for a partial step, since the last group is packed whole.
func (w int4Weights) load(stage int, from source) {
	k := w.k
	group, scales := k.Index(w.codesAt, k.MulWide(from.step, w.codes.RowBytes), 1), k.Index(w.scalesAt, k.MulWide(from.step, w.scales.RowBytes), 1)
	for _, s := range w.strips {
		words, codes := s.stages[stage], k.Index(group, s.number, int4.BlockBytes)
		for piece := range 2 {
			k.loadVector(from.exists, words[piece*vectorWords:][:vectorWords], codes.Offset(int64(piece*int4.BlockBytes/2)), true)
		}
		ptx.Ld{
			Space: ptx.Global, L1: ptx.L1NoAllocate, CacheHint: true, Policy: k.Policy, Type: ptx.B32,
			D: words[2*vectorWords], A: k.Index(scales, s.number, int4.ScaleBytes),
		}.Emit(k.where(from.exists))
	}
}

func (w int4Weights) multiply(sums parts.Registers, stage, strip int, a parts.Registers) {
	k, piece := w.k, parts.Shape{Type: w.k.Config.Activations, Rows: parts.StripRows, Columns: int4.Group / 2}
	words := w.strips[strip].stages[stage]
	widener := int4.NewWidener(k.Function, piece.Type, words[2*vectorWords])
	for i := range 2 {
		sums.Accumulate(k.team.Holding(piece, widener.Piece(words[i*vectorWords:][:vectorWords])), a.Rows(i*piece.Columns, piece.Columns))
	}
}

func (w int4Weights) loadUnits() {
	for i, s := range w.strips {
		w.strips[i].units = w.k.LoadUnits(w.scales, s.row)
	}
}

func (w int4Weights) amplify() {
	for i, s := range w.strips {
		w.k.Amplify(w.k.sums.Strip(i), s.units)
	}
}
