package fewrows

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/int4"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/ptxgemm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// StripOf returns the number of the int4 strip that has a row of B, or that of the last.
func (k *Kernel) StripOf(row ptx.Operand) ptx.Operand {
	return k.Div(k.Clamp(row, k.N), ptx.Imm(parts.StripRows))
}

// LoadUnits reads the lane's word of the units of int4, for the strip that has a row of B.
func (k *Kernel) LoadUnits(scales parts.Strided, row ptx.Operand) ptx.Operand {
	g, _ := int4.Quad(k.Function)
	groups := k.Div(k.Add(k.K, ptx.Imm(int4.Group-1)), ptx.Imm(int4.Group))
	return k.Load(ptx.Global, ptx.U32, scales.At(k.Function, groups, k.Mad(k.StripOf(row), ptx.Imm(int4.ScaleBytes/4), g)))
}

// Amplify brings a strip of the sums of int4 to their true size.
func (k *Kernel) Amplify(strip parts.Registers, units ptx.Operand) {
	gains := int4.Gains(k.Function, k.Config.Activations, units)
	strip.Each(func(at layout.Coord, sum ptx.Operand) { k.Assign(sum, k.Mul(sum, gains[2*at.Row/parts.StripRows])) })
}

// BlockScales is the scale factors of [dtype.E4M3Block] in a kernel, which are read however they lie.
type BlockScales struct {
	k *Kernel
	// These are for A and for B.
	matrices    [2]parts.Strided
	columnBytes [2]ptx.Operand
}

// BlockScales adds their parameters. For another type it returns nil.
func (k *Kernel) BlockScales() *BlockScales {
	if k.Config.Type != dtype.E4M3Block {
		return nil
	}
	s := &BlockScales{k: k}
	for i, of := range []ptxgemm.Operand{func(p contract.Product) tensor.View { return p.ScaleA }, ScaleB} {
		name := []string{"ScaleA", "ScaleB"}[i]
		s.matrices[i] = k.Matrix(name, dtype.F32, of)
		s.columnBytes[i] = k.ColumnBytes(name, of)
	}
	return s
}

// Load starts to read the factors of a chunk, for rows of B that share them with the given one. Each lane reads that of one row of A.
// It returns what adds the chunk's product to sums, which with no scale factors is a plain sum.
func (s *BlockScales) Load(chunk, rowOfB ptx.Operand) (add func(sums, product parts.Registers)) {
	if s == nil {
		return func(sums, product parts.Registers) { sums.Add(product) }
	}
	k := s.k
	// A stage may reach past the last chunk, where it has zeros.
	chunk = k.Min(chunk, k.Div(k.Sub(k.K, ptx.Imm(1)), ptx.Imm(dtype.E4M3Block.ScaleBlock())))
	load := func(operand int, row ptx.Operand) ptx.Operand {
		return k.Load(ptx.Global, ptx.F32, k.Index(s.matrices[operand].At(k.Function, row, ptx.Imm(0)), k.MulWide(chunk, s.columnBytes[operand]), 1))
	}
	ofB := load(1, k.Div(k.Clamp(rowOfB, k.N), ptx.Imm(k.Config.Types().BlockRows())))
	var ofA []ptx.Operand
	for first := 0; first < k.Config.Tile.M; first += nvidia.WarpSize {
		row := k.Add(k.Add(k.FirstOfA, ptx.Imm(first)), k.Rem(ptx.TidX, ptx.Imm(nvidia.WarpSize)))
		ofA = append(ofA, load(0, k.Clamp(row, k.M)))
	}
	factors := map[int]ptx.Operand{}
	return func(sums, product parts.Registers) {
		_, corner := sums.Corner()
		terms := product.Operands()
		sums.Each(func(at layout.Coord, sum ptx.Operand) {
			if !factors[at.Col].IsSet() {
				factors[at.Col] = k.Shuffle(ptx.ShuffleIdx, k.Mul(ofA[at.Col/nvidia.WarpSize], ofB), k.Add(corner, ptx.Imm(at.Col%nvidia.WarpSize)))
			}
			k.Assign(sum, k.Mad(terms[0], factors[at.Col], sum))
			terms = terms[1:]
		})
	}
}
