package intel

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/layout/xe"
)

// A workgroup is a square of subgroups, so many on each side.
const side = 2

// dpasDepthBytes is how much of each row of A and B one DPAS takes.
const dpasDepthBytes = 32

// Instruction returns the largest product that one DPAS computes: on DG2, 8x8x16 for bf16 and f16 and
// 8x8x32 for i8. On PVC, N is 16.
func Instruction(gpu layout.IntelGPU, t dtype.Type) contract.Size {
	return contract.Size{M: 8, N: gpu.SubgroupSize(), K: dpasDepthBytes / max(t.Bytes(1), 1)}
}

type dpasType struct {
	in, sum  dtype.Type
	out      dtype.Type
	operands spirv.MatrixMultiplyAccumulateOperands
}

func dpasTypeOf(t dtype.Type) (dpasType, error) {
	switch t {
	case dtype.BF16:
		return dpasType{dtype.I16, dtype.F32, dtype.F32,
			spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedBFloat16INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedBFloat16INTEL}, nil
	case dtype.F16:
		return dpasType{dtype.F16, dtype.F32, dtype.F32,
			spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedFloat16INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedFloat16INTEL}, nil
	case dtype.I8:
		return dpasType{dtype.I8, dtype.I32, dtype.I32,
			spirv.MatrixMultiplyAccumulateOperandsMatrixAPackedInt8INTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBPackedInt8INTEL |
				spirv.MatrixMultiplyAccumulateOperandsMatrixASignedComponentsINTEL | spirv.MatrixMultiplyAccumulateOperandsMatrixBSignedComponentsINTEL}, nil
	}
	return dpasType{}, fmt.Errorf("%w: DPAS cannot multiply %v; choose bf16, f16 or i8", device.ErrUnsupported, t)
}

// A dpasKernel is the GEMM under construction.
type dpasKernel struct {
	intelKernel
	contract.GEMMConfig
	// Each subgroup accumulates so many products of one DPAS.
	tilesM, tilesN int
	dpasType
	// What each lane holds of one DPAS's operands.
	a, b, accumulator xe.ResolvedMatrix
}

// GEMM returns the family dpas, for Intel's matrix engine. Its parameters are the pointers A, B, C and D,
// then M, N and K as u32 and, unless it is of integers, α as an f32. B must be packed by the GEMM's PackB.
//
// One DPAS multiplies up to 8 rows of A, 32 bytes of each, by one column of B in each lane:
//
//   - A row of A is cut evenly among the lanes, which is just what a block read of that row gives.
//   - Lane n holds the 32 bytes of column n of B as 8 words. PackB interleaves the columns so that one block read gives those.
//   - Lane n holds column n of the result.
func GEMM() contract.GEMMFamily {
	return contract.GEMMFamily{Offer: offer("dpas", dtype.BF16, dtype.F16, dtype.I8), Configs: configs, Write: write}
}

func configs(c contract.GEMMConfig) ([]contract.GEMMConfig, error) {
	gpu, err := chooseGPU(c.GPU, c.Device)
	c.GPU, c.Type, c.Form = gpu, cmp.Or(c.Type, dtype.BF16), contract.Form{}
	c.Instruction = cmp.Or(c.Instruction, Instruction(c.GPU, c.Type))
	if on := c.Device; on.Name != "" && !on.Has(device.FeatureDPAS) && !on.Has(device.FeatureSoftwareDPAS) {
		return nil, fmt.Errorf("%w: %v has no DPAS", device.ErrUnsupported, on)
	}
	k := &dpasKernel{GEMMConfig: c}
	if err := cmp.Or(err, k.resolve()); err != nil {
		return nil, err
	}
	return spvgemm.Tilings("dpas", c, k.out, side, c.Instruction.K)
}

func write(c contract.GEMMConfig) (*contract.GEMM, error) {
	k := &dpasKernel{GEMMConfig: c}
	if err := k.resolve(); err != nil {
		return nil, err
	}
	k.tilesM, k.tilesN = spvgemm.Products(c, side)
	kernel, err := k.build()
	if err != nil {
		return nil, err
	}
	return &contract.GEMM{
		Kernel: kernel, In: c.Type, Out: k.out,
		Multiple: contract.Size{K: 4 / c.Type.Bytes(1)}, Align: 4, Reason: "a block read needs rows of whole 4-byte words",
		PackB: func(data []byte, rows, rowBytes int) []byte {
			return packForDPAS(data, rows, rowBytes, c.Instruction.N)
		},
		Plan: func(p contract.Problem, _ device.Info) (device.Launch, error) { return plan(c, p) },
	}, nil
}

func (k *dpasKernel) resolve() (err error) {
	if k.dpasType, err = dpasTypeOf(k.Type); err != nil {
		return err
	}
	resolve := func(component dtype.Type, rows, columns int, role xe.Role) xe.ResolvedMatrix {
		m, failure := xe.CooperativeMatrixKHR(component, rows, columns, role).Resolve(k.GPU)
		err = cmp.Or(err, failure)
		return m
	}
	k.a = resolve(k.in, k.Instruction.M, k.Instruction.K, xe.RoleA)
	k.b = resolve(k.in, k.Instruction.K, k.Instruction.N, xe.RoleB)
	k.accumulator = resolve(k.sum, k.Instruction.M, k.Instruction.N, xe.RoleAccumulator)
	if err == nil && k.Instruction.M&(k.Instruction.M-1) != 0 {
		err = fmt.Errorf("the instruction is %v; OpenCL's DPAS has 1, 2, 4 or 8 rows", k.Instruction)
	}
	return err
}

// packForDPAS orders B by group of lanes rows, then by word within the row, then by row within
// the group. Zeros fill the last group, and each row up to a whole DPAS.
func packForDPAS(data []byte, rows, rowBytes, lanes int) []byte {
	paddedRow := choice.RoundUp(rowBytes, dpasDepthBytes)
	packed := make([]byte, choice.RoundUp(rows, lanes)*paddedRow)
	for row := range rows {
		at := row/lanes*lanes*paddedRow + row%lanes*4
		for word := range slices.Chunk(data[row*rowBytes:][:rowBytes], 4) {
			copy(packed[at:], word)
			at += lanes * 4
		}
	}
	return packed
}

func plan(c contract.GEMMConfig, p contract.Problem) (device.Launch, error) {
	if size := choice.RoundUp(p.N, c.Instruction.N) * choice.RoundUp(c.Type.Bytes(p.K), dpasDepthBytes); p.B.Size < size {
		return device.Launch{}, fmt.Errorf("matrix B has %d bytes, and takes %d once it is packed for DPAS; use PackB or Upload", p.B.Size, size)
	}
	return device.Launch{Grid: device.Dim3{X: choice.CeilDiv(p.M, c.Tile.M) * choice.CeilDiv(p.N, c.Tile.N)}, Args: spvgemm.Args(p, c.Type)}, nil
}

// laneTypes returns the scalar and the vector that each lane holds of a matrix.
func laneTypes(b *spvbuild.Builder, m xe.ResolvedMatrix) (scalar, vector spirv.ID) {
	if scalar = b.Uint(uint32(m.Lane.Bits())); m.Lane == dtype.F32 {
		scalar = b.Float(32)
	}
	return scalar, b.Vector(scalar, uint32(m.Count))
}

func (k *dpasKernel) build() (device.Kernel, error) {
	b := spvbuild.New(spvbuild.OpenCL)
	u32 := b.Uint(32)
	aPart, aTile := laneTypes(b, k.a)
	bPart, bTile := laneTypes(b, k.b)
	sum, sumTile := laneTypes(b, k.accumulator)
	params := []spirv.ID{globalPointer(b, aPart), globalPointer(b, bPart), globalPointer(b, sum), globalPointer(b, sum), u32, u32, u32}
	if !k.Type.IsInteger() {
		params = append(params, sum)
	}
	k.intelKernel = beginIntelKernel(b, k.GPU, "dpas_gemm", params...)
	multiplyAdd := k.multiplyAdd(aTile, bTile, sumTile)
	m, n := k.Param(4), k.Param(5)
	ceilDiv := func(x spirv.ID, by int) spirv.ID { return k.Div(k.Add(x, k.n(by-1)), k.n(by)) }
	atMost := func(x, end spirv.ID) spirv.ID { return k.Min(x, k.Sub(end, k.n(1))) }

	// A row of A is rowParts of what one lane holds, and takes steps DPAS.
	rowParts := k.Div(k.Param(6), k.n(k.a.Lane.Bits()/k.Type.Bits()))
	steps := ceilDiv(rowParts, k.lanes)
	across, workgroup, within := ceilDiv(n, k.Tile.N), k.Div(k.subgroup, k.n(intelSubgroups)), k.Rem(k.subgroup, k.n(intelSubgroups))
	top := k.Mul(k.Add(k.Mul(k.Div(workgroup, across), k.n(side)), k.Div(within, k.n(side))), k.n(k.tilesM*k.Instruction.M))
	firstTile := k.Mul(k.Add(k.Mul(k.Rem(workgroup, across), k.n(side)), k.Rem(within, k.n(side))), k.n(k.tilesN))

	// Past the edge the last row or tile is read again, and what comes of it is not stored.
	aRows, bTiles, bWords := make([]spirv.ID, k.tilesM*k.Instruction.M), make([]spirv.ID, k.tilesN), k.n(k.b.Count*k.lanes)
	for i := range aRows {
		aRows[i] = k.row(k.Param(0), atMost(k.Add(top, k.n(i)), m), rowParts)
	}
	for j := range bTiles {
		bTiles[j] = k.row(k.Param(1), k.Mul(atMost(k.Add(firstTile, k.n(j)), ceilDiv(n, k.lanes)), steps), bWords)
	}
	sums := make([]spirv.ID, k.tilesM*k.tilesN)
	for i := range sums {
		sums[i] = k.Variable(k.Null(sumTile))
	}

	k.For(k.n(0), steps, k.n(1), func(step spirv.ID) {
		as := k.readA(aRows, k.Mul(step, k.n(k.lanes)), rowParts, aPart, aTile)
		for j, tile := range bTiles {
			bs := spirv.OpSubgroupBlockReadINTEL{Type: bTile, Ptr: k.row(tile, step, bWords)}.Emit(k)
			for i, a := range as {
				sum := sums[i*k.tilesN+j]
				k.Store(sum, multiplyAdd(a, bs, k.Load(sum)))
			}
		}
	})

	for i, sum := range sums {
		column := k.Add(k.Mul(k.Add(firstTile, k.n(i%k.tilesN)), k.n(k.lanes)), k.lane)
		k.If(k.Less(column, n), func() { k.storeColumn(k.Load(sum), k.Add(top, k.n(i/k.tilesN*k.Instruction.M)), column) })
	}
	return k.finish()
}

// readA returns the tiles of A that start some parts into the rows.
func (k *dpasKernel) readA(rows []spirv.ID, start, rowParts, part, tile spirv.ID) []spirv.ID {
	tiles := make([]spirv.ID, k.tilesM)
	for i := range tiles {
		tiles[i] = k.Variable(k.Null(tile))
	}
	fill := func(read func(row spirv.ID) spirv.ID) {
		for i, variable := range tiles {
			parts := make([]spirv.ID, k.Instruction.M)
			for r := range parts {
				parts[r] = read(rows[i*k.Instruction.M+r])
			}
			if len(parts) > 1 {
				parts[0] = k.Construct(tile, parts...)
			}
			k.Store(variable, parts[0])
		}
	}
	k.IfElse(k.LessEqual(k.Add(start, k.n(k.lanes)), rowParts), func() {
		fill(func(row spirv.ID) spirv.ID {
			return spirv.OpSubgroupBlockReadINTEL{Type: part, Ptr: k.Element(row, start)}.Emit(k)
		})
	}, func() {
		// The rows end within this step, where a block read would run past them. The lanes beyond keep zeros.
		own := k.Add(start, k.lane)
		k.If(k.Less(own, rowParts), func() { fill(func(row spirv.ID) spirv.ID { return k.Load(k.Element(row, own)) }) })
	})
	for i, variable := range tiles {
		tiles[i] = k.Load(variable)
	}
	return tiles
}

// multiplyAdd returns what emits a·b + c, in either spelling.
func (k *dpasKernel) multiplyAdd(aTile, bTile, sumTile spirv.ID) func(a, b, c spirv.ID) spirv.ID {
	if k.Builtin {
		name := fmt.Sprintf("intel_sub_group_%v_%[1]v_matrix_mad_k%d", k.Type, k.Instruction.K)
		builtin := k.Import(mangle(name, k.a, k.b, k.accumulator), sumTile, aTile, bTile, sumTile)
		return func(a, b, c spirv.ID) spirv.ID { return k.Call(builtin, a, b, c) }
	}
	return func(a, b, c spirv.ID) spirv.ID {
		return spirv.OpSubgroupMatrixMultiplyAccumulateINTEL{
			Type: sumTile, KDim: k.n(k.Instruction.K), MatrixA: a, MatrixB: b, MatrixC: c, MatrixMultiplyAccumulateOperands: spirv.Some(k.operands),
		}.Emit(k)
	}
}

// mangle returns the Itanium C++ name by which an overloaded OpenCL builtin is linked.
func mangle(name string, params ...xe.ResolvedMatrix) string {
	mangled := fmt.Sprintf("_Z%d%s", len(name), name)
	var vectors []string
	for _, m := range params {
		code := map[dtype.Type]string{dtype.I16: "s", dtype.I32: "i", dtype.F32: "f"}[m.Lane]
		if m.Count > 1 {
			code = fmt.Sprintf("Dv%d_%s", m.Count, code)
			if earlier := slices.Index(vectors, code); earlier >= 0 {
				code = []string{"S_", "S0_"}[earlier]
			} else {
				vectors = append(vectors, code)
			}
		}
		mangled += code
	}
	return mangled
}

// storeColumn writes α·sums + C to the rows of D from top down, as far as D goes.
func (k *dpasKernel) storeColumn(sums, top, column spirv.ID) {
	c, d, m, n := k.Param(2), k.Param(3), k.Param(4), k.Param(5)
	if !k.Type.IsInteger() {
		sums = k.Mul(sums, k.Param(7))
	}
	hasC := k.NotEqual(spirv.OpConvertPtrToU{Type: k.Uint(64), Pointer: c}.Emit(k), k.U64(0))
	for r := range k.Instruction.M {
		row, sum := k.Add(top, k.n(r)), sums
		if k.Instruction.M > 1 {
			sum = k.Extract(sums, uint32(r))
		}
		k.If(k.Less(row, m), func() { spvgemm.StoreResult(k.Function, sum, c, d, k.Add(k.Mul(row, n), column), hasC) })
	}
}
