// Package coopmatrix has the Vulkan kernels for SPV_KHR_cooperative_matrix, written to be read as a lesson in it.
package coopmatrix

import (
	"math"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const name = "coop-matrix"

// GEMM returns the family coop-matrix.
//
// A cooperative matrix is spread over a subgroup in a way that only the driver knows, and is loaded and stored whole.
// So all passes through workgroup memory: that is where the edges are filled with zeros or cut off, and where a type
// that the device lacks becomes f16. While the subgroups multiply one slab of A and B, the next is on its way to registers.
//
// Four subgroups have a quarter of the tile each. For few rows they have all of it, take turns along K, and add up at the end.
func GEMM() contract.GEMMFamily {
	return contract.GEMMFamily{
		Offer:   contract.Offer{Name: name, Targets: []string{"vulkan"}, Types: types(), Devices: []string{"vulkan"}},
		Configs: configs, Write: write,
	}
}

func types() []dtype.Type {
	return []dtype.Type{dtype.E4M3, dtype.E5M2, dtype.F16, dtype.BF16, dtype.I8, dtype.Int4}
}

// A gemm is the kernel under construction.
type gemm struct {
	*spvgemm.Kernel
	shape
	// unit is the type of four words.
	unit spirv.ID
	// shared holds the slabs, and at the end the pieces of the results. For marks, see mend.
	shared, marks spirv.ID
	inputs        [2]*input

	thread, subgroup spirv.ID
	// turn is the subgroup's place among those that split K.
	turn spirv.ID
	// sums has a variable for each of the subgroup's matrices, row by row.
	sums []spirv.ID
}

func write(c contract.GEMMConfig) (*contract.GEMM, error) {
	s, err := resolve(c)
	if err != nil {
		return nil, err
	}
	k := &gemm{Kernel: spvgemm.Begin(spvbuild.New(spvbuild.Vulkan1_3).Compute("main", uint32(s.threads()), 1, 1), c), shape: s}
	k.begin()
	if c.Form.Strided {
		k.mainLoop()
	} else {
		k.IfElse(k.Equal(k.Rem(k.K, k.U(k.inputs[0].perUnit())), k.U(0)), k.mainLoop, k.slowLoop)
	}
	k.storeResults()
	k.Return()
	code, err := k.Finish()
	if err != nil {
		return nil, err
	}
	g := k.GEMM(device.Kernel{Code: code, Name: "main", Block: device.Dim3{X: s.threads()}, SubgroupSize: c.SubgroupSize})
	g.Align, g.Reason = 4, "the shader reads whole words"
	if c.Form.Strided {
		g.Multiple, g.Align, g.Reason = spvgemm.Multiple(c, unitBytes), unitBytes, "the shader moves 16 bytes at a time"
	}
	if s.staged == dtype.E4M3 || s.staged == dtype.E5M2 {
		// Vulkan leaves the precision open, and some FP8 engines keep only about 14 bits while they sum.
		g.Tolerance = 0x1p-11
	}
	return g, nil
}

func (k *gemm) begin() {
	k.unit = k.Vector(k.Uint(32), 4)
	k.shared = k.Workgroup(k.Array(k.Vector(k.Uint(32), uint32(4/k.cells())), uint32(k.sharedUnits()*k.cells())))
	k.thread, k.subgroup = k.Function.Builtin(spirv.BuiltInLocalInvocationIndex), k.Function.Builtin(spirv.BuiltInSubgroupId)
	k.turn = k.Rem(k.subgroup, k.U(k.Split))
	quarter, slabs := k.Div(k.subgroup, k.U(k.Split)), k.slabs()
	a := &input{slab: slabs[0], matrix: k.A, extent: k.M, top: k.Top, shift: k.shiftOf(slabs[0].Type, shiftOfA)}
	b := &input{slab: slabs[1], matrix: k.B, extent: k.N, top: k.Left, shift: k.shiftOf(slabs[1].Type, shiftOfB), marks: k.Tile.M}
	a.own, b.own = k.Times(k.Div(quarter, k.U(k.side())), k.Tile.M/k.side()), k.Times(k.Rem(quarter, k.U(k.side())), k.Tile.N/k.side())
	k.inputs = [2]*input{a, b}
	k.shareOut(a)
	k.shareOut(b)
	for range k.down() * k.across() {
		k.sums = append(k.sums, k.Variable(k.Constant(k.matrix(k.sum, k.Instruction.M, k.Instruction.N, spirv.CooperativeMatrixUseMatrixAccumulatorKHR), 0)))
	}
	if k.mends() {
		k.clearMarks()
	}
}

func (k *gemm) matrix(t dtype.Type, rows, columns int, use spirv.CooperativeMatrixUse) spirv.ID {
	var component spirv.ID
	switch t {
	case dtype.E4M3:
		component = k.EncodedFloat(spirv.FPEncodingFloat8E4M3EXT)
	case dtype.E5M2:
		component = k.EncodedFloat(spirv.FPEncodingFloat8E5M2EXT)
	case dtype.BF16:
		component = k.EncodedFloat(spirv.FPEncodingBFloat16KHR)
	case dtype.I8, dtype.I32:
		component = k.Int(uint32(t.Bits()))
	default:
		component = k.Float(uint32(t.Bits()))
	}
	return k.CooperativeMatrix(component, uint32(rows), uint32(columns), use)
}

// mainLoop multiplies the slab at the end of K, which may be partial, and then the others from the first on.
func (k *gemm) mainLoop() {
	slabs := k.CeilDiv(k.K, k.Tile.K)
	last := k.Sub(slabs, k.U(1))
	k.fetch(last, true)
	k.For(k.U(0), slabs, k.U(1), func(next spirv.ID) {
		k.put(k.Min(k.Sub(next, k.U(1)), last))
		k.Barrier()
		k.fetch(next, false)
		k.multiply()
		k.Barrier()
	}, spirv.LoopControlDontUnroll)
}

// slowLoop is for dense rows that are not whole units.
func (k *gemm) slowLoop() {
	k.For(k.U(0), k.CeilDiv(k.K, k.Tile.K), k.U(1), func(slab spirv.ID) {
		k.gather(slab)
		k.put(slab)
		k.Barrier()
		k.multiply()
		k.Barrier()
	}, spirv.LoopControlDontUnroll)
}

// multiply adds the products of the subgroup's turns at the staged slab.
func (k *gemm) multiply() {
	in := k.Instruction
	aType, bType := k.matrix(k.staged, in.M, in.K, spirv.CooperativeMatrixUseMatrixAKHR), k.matrix(k.staged, in.K, in.N, spirv.CooperativeMatrixUseMatrixBKHR)
	for step := 0; step < k.Tile.K; step += k.Split * in.K {
		// B is N×K and row-major, which is K×N and column-major.
		as := k.loadMatrices(k.inputs[0], aType, k.down(), in.M, step, k.Form.TransposedA)
		bs := k.loadMatrices(k.inputs[1], bType, k.across(), in.N, step, !k.Form.TransposedB)
		for i, sum := range k.sums {
			c := k.Load(sum)
			product := spirv.OpCooperativeMatrixMulAddKHR{Type: k.TypeOf(c), A: as[i/len(bs)], B: bs[i%len(bs)], C: c}
			if k.Type.IsInteger() {
				// The types' own signedness counts for nothing here.
				product.CooperativeMatrixOperands = spirv.Some(
					spirv.CooperativeMatrixOperandsMatrixASignedComponentsKHR | spirv.CooperativeMatrixOperandsMatrixBSignedComponentsKHR |
						spirv.CooperativeMatrixOperandsMatrixCSignedComponentsKHR | spirv.CooperativeMatrixOperandsMatrixResultSignedComponentsKHR)
			}
			k.Store(sum, product.Emit(k))
		}
	}
}

// loadMatrices loads the subgroup's matrices of an operand, each with so many of its rows, for one step along K.
func (k *gemm) loadMatrices(in *input, typ spirv.ID, count, rows, step int, columnMajor bool) (matrices []spirv.ID) {
	order := spirv.CooperativeMatrixLayoutRowMajorKHR
	if columnMajor {
		order = spirv.CooperativeMatrixLayoutColumnMajorKHR
	}
	// Places and the stride count what the pointer points to. These are the bytes from one row, and one step along K, to the next.
	cell, down, along := unitBytes/k.cells(), in.stride*unitBytes, k.staged.Bytes(1)
	if in.transposed {
		down, along = along, down
	}
	first := k.Add(k.Div(k.Times(in.own, down), k.U(cell)), k.Times(k.turn, k.Instruction.K*along/cell))
	for i := range count {
		at := k.Element(k.shared, k.Plus(first, (in.first*unitBytes+i*rows*down+step*along)/cell))
		matrices = append(matrices, spirv.OpCooperativeMatrixLoadKHR{Type: typ, Pointer: at, MemoryLayout: k.U(int(order)), Stride: k.U(in.stride * k.cells())}.Emit(k))
	}
	return matrices
}

// storeResults has each subgroup pass its sums through workgroup memory, a row of matrices at a time. Those that split K share the work of adding up.
func (k *gemm) storeResults() {
	a, b := k.inputs[0], k.inputs[1]
	own, team := k.Times(k.subgroup, k.pieceUnits()), k.Times(k.Sub(k.subgroup, k.turn), k.pieceUnits())
	unitAt := func(row, column spirv.ID) spirv.ID {
		return k.Add(k.Add(team, k.Times(row, k.pieceStride())), k.Div(column, k.U(4)))
	}
	p := spvgemm.Pieces{
		Top: a.own, Left: b.own, Count: k.down(), Rows: k.Instruction.M, Columns: k.Tile.N / k.side(),
		Worker: k.Add(k.Times(k.turn, k.SubgroupSize), k.Function.Builtin(spirv.BuiltInSubgroupLocalInvocationId)), Workers: k.Split * k.SubgroupSize,
		Put: func(i int) { k.storeMatrices(own, k.sums[i*k.across():][:k.across()]) },
		Sums: func(turn int, row, column spirv.ID, n int) kernel.Value {
			at := k.Plus(unitAt(row, column), turn*k.pieceUnits())
			if n == 1 {
				return k.Lanes(k.sum, k.Load(k.wordAt(at, column)), 1)
			}
			var parts []kernel.Value
			for i := range n / 4 {
				parts = append(parts, k.Lanes(k.sum, k.loadUnit(k.Plus(at, i)), 4))
			}
			return k.Values.Vector(parts...)
		},
	}
	if k.mends() {
		p.Amend = func(top spirv.ID) {
			k.For(p.Worker, k.U(p.Rows*p.Columns), k.U(p.Workers), func(i spirv.ID) {
				row, column := k.Div(i, k.U(p.Columns)), k.Rem(i, k.U(p.Columns))
				k.mend(k.wordAt(unitAt(row, column), column), k.Add(top, row), k.Add(p.Left, column))
			}, spirv.LoopControlDontUnroll)
		}
	}
	k.StorePieces(p)
}

func (k *gemm) storeMatrices(at spirv.ID, sums []spirv.ID) {
	for j, variable := range sums {
		sum := k.Load(variable)
		if shift := k.inputs[0].shift + k.inputs[1].shift; shift != 0 {
			sum = k.Mul(sum, k.F32(float32(math.Ldexp(1, -shift))))
		}
		spirv.OpCooperativeMatrixStoreKHR{
			Pointer: k.Element(k.shared, k.Times(k.Plus(at, j*k.Instruction.N/4), k.cells())), Object: sum,
			MemoryLayout: k.U(int(spirv.CooperativeMatrixLayoutRowMajorKHR)), Stride: k.U(k.pieceStride() * k.cells()),
		}.Emit(k)
	}
}
