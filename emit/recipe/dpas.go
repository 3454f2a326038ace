package recipe

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/layout/xe"
)

// DPASConfig configures DPAS. The zero value multiplies bf16 on DG2.
type DPASConfig struct {
	GPU layout.IntelGPU
	// Type is BF16 or F16, with results in F32, or I8, with results in I32.
	Type dtype.Type
	// Tile is the product of one DPAS: by default DPASTile's. Its M may also be 1, 2 or 4.
	Tile Size
	// TilesM by TilesN tiles are accumulated by each subgroup: each 1 to 4, and by default 2.
	TilesM, TilesN int
	// Builtin calls the imported OpenCL builtin, for drivers that are older than OpSubgroupMatrixMultiplyAccumulateINTEL.
	Builtin bool
}

// dpasDepthBytes is how much of each row of A and B one DPAS takes.
const dpasDepthBytes = 32

// DPASTile returns the largest product that one DPAS computes: on DG2, 8x8x16 for bf16 and f16 and
// 8x8x32 for i8. On PVC, N is 16.
func DPASTile(gpu layout.IntelGPU, t dtype.Type) Size {
	return Size{M: 8, N: gpu.SubgroupSize(), K: dpasDepthBytes / max(t.Bytes(1), 1)}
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
	return dpasType{}, fmt.Errorf("DPAS cannot multiply %v; choose bf16, f16 or i8", t)
}

// A dpasKernel is the GEMM under construction.
type dpasKernel struct {
	intelKernel
	DPASConfig
	dpasType
	// What each lane holds of one DPAS's operands.
	a, b, accumulator xe.ResolvedMatrix
}

// DPAS returns an OpenCL GEMM for Intel's matrix engine. Its parameters are the pointers A, B, C and D,
// then M, N and K as u32 and, unless it is of integers, α as an f32. B must be packed by the GEMM's PackB.
//
// One DPAS multiplies up to 8 rows of A, 32 bytes of each, by one column of B in each lane:
//
//   - A row of A is cut evenly among the lanes, which is just what a block read of that row gives.
//   - Lane n holds the 32 bytes of column n of B as 8 words. PackB interleaves the columns so that one block read gives those.
//   - Lane n holds column n of the result.
func DPAS(c DPASConfig) (*GEMM, error) {
	c.GPU, c.Type, c.TilesM, c.TilesN = cmp.Or(c.GPU, layout.DG2), cmp.Or(c.Type, dtype.BF16), cmp.Or(c.TilesM, 2), cmp.Or(c.TilesN, 2)
	c.Tile = cmp.Or(c.Tile, DPASTile(c.GPU, c.Type))
	k := &dpasKernel{DPASConfig: c}
	if err := k.resolve(); err != nil {
		return nil, err
	}
	kernel, err := k.build()
	if err != nil {
		return nil, err
	}
	return &GEMM{
		Kernel: kernel, In: c.Type, Out: k.out,
		Multiple: Size{K: 4 / c.Type.Bytes(1)}, Align: 4, Reason: "a block read needs rows of whole 4-byte words",
		PackB: func(data []byte, rows, rowBytes int) []byte { return packForDPAS(data, rows, rowBytes, c.Tile.N) },
		Plan:  c.plan,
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
	k.a = resolve(k.in, k.Tile.M, k.Tile.K, xe.RoleA)
	k.b = resolve(k.in, k.Tile.K, k.Tile.N, xe.RoleB)
	k.accumulator = resolve(k.sum, k.Tile.M, k.Tile.N, xe.RoleAccumulator)
	if err == nil && k.Tile.M&(k.Tile.M-1) != 0 {
		err = fmt.Errorf("the tile is %v; OpenCL's DPAS has 1, 2, 4 or 8 rows", k.Tile)
	}
	return cmp.Or(err, checkWithin("TilesM", k.TilesM, 4), checkWithin("TilesN", k.TilesN, 4))
}

// packForDPAS orders B by group of lanes rows, then by word within the row, then by row within
// the group. Zeros fill the last group, and each row up to a whole DPAS.
func packForDPAS(data []byte, rows, rowBytes, lanes int) []byte {
	paddedRow := roundUp(rowBytes, dpasDepthBytes)
	packed := make([]byte, roundUp(rows, lanes)*paddedRow)
	for row := range rows {
		at := row/lanes*lanes*paddedRow + row%lanes*4
		for word := range slices.Chunk(data[row*rowBytes:][:rowBytes], 4) {
			copy(packed[at:], word)
			at += lanes * 4
		}
	}
	return packed
}

func (c DPASConfig) plan(p Problem, _ device.Info) (device.Launch, error) {
	if size := roundUp(p.N, c.Tile.N) * roundUp(c.Type.Bytes(p.K), dpasDepthBytes); p.B.Size < size {
		return device.Launch{}, fmt.Errorf("matrix B has %d bytes, and takes %d once it is packed for DPAS; use PackB or Upload", p.B.Size, size)
	}
	subgroups := ceilDiv(p.M, c.TilesM*c.Tile.M) * ceilDiv(p.N, c.TilesN*c.Tile.N)
	return device.Launch{Grid: intelGrid(subgroups), Args: spirvArgs(p, c.Type)}, nil
}

// spirvArgs returns the arguments that both SPIR-V GEMMs begin with.
func spirvArgs(p Problem, in dtype.Type) []device.Arg {
	args := []device.Arg{p.A, p.B, p.C, p.D, device.U32(uint32(p.M)), device.U32(uint32(p.N)), device.U32(uint32(p.K))}
	if !in.IsInteger() {
		args = append(args, device.F32(p.Alpha))
	}
	return args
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
	across := ceilDiv(n, k.TilesN*k.lanes)
	top := k.Mul(k.Div(k.subgroup, across), k.n(k.TilesM*k.Tile.M))
	firstTile := k.Mul(k.Rem(k.subgroup, across), k.n(k.TilesN))

	// Past the edge the last row or tile is read again, and what comes of it is not stored.
	aRows, bTiles, bWords := make([]spirv.ID, k.TilesM*k.Tile.M), make([]spirv.ID, k.TilesN), k.n(k.b.Count*k.lanes)
	for i := range aRows {
		aRows[i] = k.row(k.Param(0), atMost(k.Add(top, k.n(i)), m), rowParts)
	}
	for j := range bTiles {
		bTiles[j] = k.row(k.Param(1), k.Mul(atMost(k.Add(firstTile, k.n(j)), ceilDiv(n, k.lanes)), steps), bWords)
	}
	sums := make([]spirv.ID, k.TilesM*k.TilesN)
	for i := range sums {
		sums[i] = k.Variable(k.Null(sumTile))
	}

	k.For(k.n(0), steps, k.n(1), func(step spirv.ID) {
		as := k.readA(aRows, k.Mul(step, k.n(k.lanes)), rowParts, aPart, aTile)
		for j, tile := range bTiles {
			bs := spirv.OpSubgroupBlockReadINTEL{Type: bTile, Ptr: k.row(tile, step, bWords)}.Emit(k)
			for i, a := range as {
				sum := sums[i*k.TilesN+j]
				k.Store(sum, multiplyAdd(a, bs, k.Load(sum)))
			}
		}
	})

	for i, sum := range sums {
		column := k.Add(k.Mul(k.Add(firstTile, k.n(i%k.TilesN)), k.n(k.lanes)), k.lane)
		k.If(k.Less(column, n), func() { k.storeColumn(k.Load(sum), k.Add(top, k.n(i/k.TilesN*k.Tile.M)), column) })
	}
	return k.finish()
}

// readA returns the tiles of A that start some parts into the rows.
func (k *dpasKernel) readA(rows []spirv.ID, start, rowParts, part, tile spirv.ID) []spirv.ID {
	tiles := make([]spirv.ID, k.TilesM)
	for i := range tiles {
		tiles[i] = k.Variable(k.Null(tile))
	}
	fill := func(read func(row spirv.ID) spirv.ID) {
		for i, variable := range tiles {
			parts := make([]spirv.ID, k.Tile.M)
			for r := range parts {
				parts[r] = read(rows[i*k.Tile.M+r])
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
		name := fmt.Sprintf("intel_sub_group_%v_%[1]v_matrix_mad_k%d", k.Type, k.Tile.K)
		builtin := k.Import(mangle(name, k.a, k.b, k.accumulator), sumTile, aTile, bTile, sumTile)
		return func(a, b, c spirv.ID) spirv.ID { return k.Call(builtin, a, b, c) }
	}
	return func(a, b, c spirv.ID) spirv.ID {
		return spirv.OpSubgroupMatrixMultiplyAccumulateINTEL{
			Type: sumTile, KDim: k.n(k.Tile.K), MatrixA: a, MatrixB: b, MatrixC: c, MatrixMultiplyAccumulateOperands: spirv.Some(k.operands),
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
	for r := range k.Tile.M {
		row, sum := k.Add(top, k.n(r)), sums
		if k.Tile.M > 1 {
			sum = k.Extract(sums, uint32(r))
		}
		k.If(k.Less(row, m), func() { storeResult(k.Function, sum, c, d, k.Add(k.Mul(row, n), column), hasC) })
	}
}

// storeResult writes one element of D, with that of C added if there is a C.
func storeResult(f *spvbuild.Function, value, c, d, index, hasC spirv.ID) {
	out := f.Element(d, index)
	f.IfElse(hasC, func() { f.Store(out, f.Add(value, f.Load(f.Element(c, index)))) }, func() { f.Store(out, value) })
}
