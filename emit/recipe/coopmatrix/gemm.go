// Package coopmatrix has the Vulkan kernels for SPV_KHR_cooperative_matrix, written to be read as a lesson in it.
package coopmatrix

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

const (
	// A workgroup is a square of subgroups, coopSide on each side.
	coopSide = 2
	// coopDepth is the least number of elements of each row that are staged at a time.
	coopDepth = 32
	// coopPadding is the words after each staged row. They spread rows over the banks, and keep them aligned to 16 bytes.
	coopPadding = 4
)

// A coopKernel is the GEMM under construction.
type coopKernel struct {
	*spvbuild.Function
	contract.GEMMConfig
	// Each subgroup accumulates so many matrices.
	tilesM, tilesN int
	staged, out    dtype.Type // what the matrices hold

	thread spirv.ID // within the workgroup
}

// GEMM returns the family coop-matrix. Its bindings are A, B, C and D. Its
// push constants are M, N and K as u32, α as an f32 unless it is of integers, and a u32 that is 1 if there is a C.
//
// A cooperative matrix is spread over a subgroup in a way that only the driver knows, and is loaded
// and stored whole. So all passes through workgroup memory: that is where the edges of the matrices
// are filled with zeros or cut off, and where FP8 becomes f16 for a device that needs it.
func GEMM() contract.GEMMFamily {
	return contract.GEMMFamily{
		Offer:   contract.Offer{Name: name, Targets: []string{"vulkan"}, Types: []dtype.Type{dtype.E4M3, dtype.E5M2, dtype.F16, dtype.I8}, Devices: []string{"vulkan"}},
		Configs: configs, Write: write,
	}
}

const name = "coop-matrix"

// configs takes e4m3, natively, at 16x16x16 in subgroups of 32, unless the config or its device says otherwise.
func configs(c contract.GEMMConfig) ([]contract.GEMMConfig, error) {
	c.Type, c.SubgroupSize, c.Form = cmp.Or(c.Type, dtype.E4M3), cmp.Or(c.SubgroupSize, c.Device.SubgroupSize, 32), contract.Form{}
	k := &coopKernel{GEMMConfig: c}
	if err := k.resolve(); err != nil {
		return nil, err
	}
	return spvgemm.Tilings(name, k.GEMMConfig, k.out, coopSide, k.depth())
}

func write(c contract.GEMMConfig) (*contract.GEMM, error) {
	k := &coopKernel{GEMMConfig: c}
	if err := k.resolve(); err != nil {
		return nil, err
	}
	k.tilesM, k.tilesN = spvgemm.Products(c, coopSide)
	code, err := k.build()
	if err != nil {
		return nil, err
	}
	rows, columns := k.block()
	g := &contract.GEMM{
		Kernel: device.Kernel{Code: code, Name: "main", Block: device.Dim3{X: k.threads()}, SubgroupSize: c.SubgroupSize},
		In:     c.Type, Out: k.out, Align: 4, Reason: "the shader reads whole words",
		Plan: func(p contract.Problem, _ device.Info) (device.Launch, error) {
			hasC := uint32(1)
			if p.C.IsNull() {
				hasC = 0
			}
			// Every device allows 65,535 workgroups each way, and some no more, so the tiles are counted through both.
			tiles := choice.CeilDiv(p.M, rows) * choice.CeilDiv(p.N, columns)
			grid := device.Dim3{Y: choice.CeilDiv(tiles, math.MaxUint16)}
			grid.X = choice.CeilDiv(tiles, grid.Y)
			return device.Launch{Grid: grid, Args: append(spvgemm.Args(p, c.Type), device.U32(hasC))}, nil
		},
	}
	if k.staged == dtype.E4M3 || k.staged == dtype.E5M2 {
		// Vulkan leaves the precision open, and some FP8 engines keep only about 14 bits while they sum.
		g.Tolerance = 0x1p-11
	}
	return g, nil
}

// resolve chooses what the matrices hold, and their shape.
func (k *coopKernel) resolve() error {
	k.staged, k.out = k.Type, dtype.F32
	switch k.Type {
	case dtype.E4M3, dtype.E5M2:
		if k.Widen || k.Device.Name != "" && len(k.shapes()) == 0 {
			k.staged = dtype.F16
		}
	case dtype.I8:
		k.out = dtype.I32
	case dtype.F16:
	default:
		return fmt.Errorf("%w: the cooperative-matrix GEMM cannot multiply %v; choose e4m3, e5m2, f16 or i8", device.ErrUnsupported, k.Type)
	}
	if k.Device.Name != "" {
		shapes := k.shapes()
		if len(shapes) == 0 {
			return fmt.Errorf("%w: %v has no cooperative matrices that take %v to %v; it has %v",
				device.ErrUnsupported, k.Device, k.staged, k.out, k.Device.MatrixShapes)
		}
		k.Instruction = cmp.Or(k.Instruction, slices.MaxFunc(shapes, func(a, b contract.Size) int { return cmp.Compare(a.Operations(), b.Operations()) }))
	}
	k.Instruction = cmp.Or(k.Instruction, contract.Size{M: 16, N: 16, K: 16})
	if k.Instruction.K%4 != 0 {
		return fmt.Errorf("the instruction is %v; its K must be a multiple of 4", k.Instruction)
	}
	return cmp.Or(
		choice.Within("the instruction's M", k.Instruction.M, 1, 256), choice.Within("the instruction's N", k.Instruction.N, 1, 256), choice.Within("the instruction's K", k.Instruction.K, 1, 256),
		choice.Within("SubgroupSize", k.SubgroupSize, 1, 128),
	)
}

// shapes returns the device's shapes for the staged type: all, or the one that was asked for.
func (k *coopKernel) shapes() (sizes []contract.Size) {
	in, out := k.staged, k.out
	for _, s := range k.Device.MatrixShapes {
		if size := (contract.Size{M: s.M, N: s.N, K: s.K}); s.A == in && s.B == in && s.C == out && s.Result == out && cmp.Or(k.Instruction, size) == size {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// block returns the part of D that a workgroup computes.
func (k *coopKernel) block() (rows, columns int) {
	return coopSide * k.tilesM * k.Instruction.M, coopSide * k.tilesN * k.Instruction.N
}

func (k *coopKernel) threads() int { return coopSide * coopSide * k.SubgroupSize }

// depth returns the number of elements in a staged row, and stride the words from one row to the next.
func (k *coopKernel) depth() int { return choice.RoundUp(coopDepth, k.Instruction.K) }
func (k *coopKernel) stride() int {
	return choice.RoundUp(k.staged.Bytes(k.depth())/4, 4) + coopPadding
}

// n returns a u32 constant.
func (k *coopKernel) n(v int) spirv.ID { return k.U32(uint32(v)) }

func (k *coopKernel) scalar(t dtype.Type) spirv.ID {
	switch t {
	case dtype.E4M3:
		return k.EncodedFloat(spirv.FPEncodingFloat8E4M3EXT)
	case dtype.E5M2:
		return k.EncodedFloat(spirv.FPEncodingFloat8E5M2EXT)
	case dtype.I8, dtype.I32:
		return k.Int(uint32(t.Bits()))
	}
	return k.Float(uint32(t.Bits()))
}

func (k *coopKernel) build() ([]byte, error) {
	k.Function = spvbuild.New(spvbuild.Vulkan1_3).Compute("main", uint32(k.threads()), 1, 1)
	u32, in, out := k.Uint(32), k.scalar(k.staged), k.scalar(k.out)
	tileM, tileN, tileK := uint32(k.Instruction.M), uint32(k.Instruction.N), uint32(k.Instruction.K)
	aTile := k.CooperativeMatrix(in, tileM, tileK, spirv.CooperativeMatrixUseMatrixAKHR)
	bTile := k.CooperativeMatrix(in, tileK, tileN, spirv.CooperativeMatrixUseMatrixBKHR)
	sumTile := k.CooperativeMatrix(out, tileM, tileN, spirv.CooperativeMatrixUseMatrixAccumulatorKHR)

	a, b := k.input(0), k.input(1)
	c, d := k.Decorate(k.StorageBuffer(0, 2, out), spirv.DecorationNonWritable.With()), k.StorageBuffer(0, 3, out)
	members := []spirv.ID{u32, u32, u32, out, u32}
	if k.Type.IsInteger() {
		members = slices.Delete(members, 3, 4)
	}
	push := k.PushConstants(members...)
	constant := func(i int) spirv.ID { return k.Load(k.Member(push, uint32(i))) }
	m, n, depth, hasC := constant(0), constant(1), constant(2), k.Convert(k.Bool(), constant(len(members)-1))

	rows, columns := k.block()
	stagedA, stagedB := k.Workgroup(k.Array(u32, uint32(rows*k.stride()))), k.Workgroup(k.Array(u32, uint32(columns*k.stride())))
	workgroup, subgroup := k.Function.Builtin(spirv.BuiltInWorkgroupId), k.Function.Builtin(spirv.BuiltInSubgroupId)
	// A workgroup past the last tile lies right of the matrix, and so reads and writes nothing of B and D.
	tile, tall := k.Add(k.Mul(k.Extract(workgroup, 1), k.Extract(k.Function.Builtin(spirv.BuiltInNumWorkgroups), 0)), k.Extract(workgroup, 0)), k.Div(k.Add(m, k.n(rows-1)), k.n(rows))
	top, left := k.Mul(k.Rem(tile, tall), k.n(rows)), k.Mul(k.Div(tile, tall), k.n(columns))
	k.thread = k.Function.Builtin(spirv.BuiltInLocalInvocationIndex)

	// Where each of the subgroup's tiles starts within the workgroup's block.
	tileRow := func(i int) spirv.ID {
		return k.Add(k.Mul(k.Div(subgroup, k.n(coopSide)), k.n(rows/coopSide)), k.n(i*k.Instruction.M))
	}
	tileColumn := func(j int) spirv.ID {
		return k.Add(k.Mul(k.Rem(subgroup, k.n(coopSide)), k.n(columns/coopSide)), k.n(j*k.Instruction.N))
	}
	sums := make([]spirv.ID, k.tilesM*k.tilesN)
	for i := range sums {
		sums[i] = k.Variable(k.Constant(sumTile, 0))
	}

	k.For(k.n(0), depth, k.n(k.depth()), func(start spirv.ID) {
		k.stage(stagedA, rows, a, top, m, start, depth)
		k.stage(stagedB, columns, b, left, n, start, depth)
		k.Barrier()
		for within := 0; within < k.depth(); within += k.Instruction.K {
			// B is N×K and row-major, which is K×N and column-major.
			bs := make([]spirv.ID, k.tilesN)
			for j := range bs {
				bs[j] = k.loadTile(bTile, stagedB, tileColumn(j), within, spirv.CooperativeMatrixLayoutColumnMajorKHR)
			}
			for i := range k.tilesM {
				as := k.loadTile(aTile, stagedA, tileRow(i), within, spirv.CooperativeMatrixLayoutRowMajorKHR)
				for j, sum := range sums[i*k.tilesN:][:k.tilesN] {
					k.Store(sum, k.multiplyAdd(as, bs[j], k.Load(sum)))
				}
			}
		}
		k.Barrier()
	})

	// Each subgroup has room for one tile of results, from which its lanes pick those that D has.
	elements := k.Instruction.M * k.Instruction.N
	results, own := k.Workgroup(k.Array(out, uint32(coopSide*coopSide*elements))), k.Mul(subgroup, k.n(elements))
	lane := k.Function.Builtin(spirv.BuiltInSubgroupLocalInvocationId)
	for i, sum := range sums {
		tile := k.Load(sum)
		if !k.Type.IsInteger() {
			tile = k.Mul(tile, constant(3))
		}
		spirv.OpCooperativeMatrixStoreKHR{
			Pointer: k.Element(results, own), Object: tile, MemoryLayout: k.U32(uint32(spirv.CooperativeMatrixLayoutRowMajorKHR)), Stride: k.n(k.Instruction.N),
		}.Emit(k)
		k.Barrier()
		firstRow, firstColumn := k.Add(top, tileRow(i/k.tilesN)), k.Add(left, tileColumn(i%k.tilesN))
		k.For(lane, k.n(elements), k.n(k.SubgroupSize), func(e spirv.ID) {
			row, column := k.Add(firstRow, k.Div(e, k.n(k.Instruction.N))), k.Add(firstColumn, k.Rem(e, k.n(k.Instruction.N)))
			k.If(k.And(k.Less(row, m), k.Less(column, n)), func() {
				spvgemm.StoreResult(k.Function, k.Load(k.Element(results, k.Add(own, e))), c, d, k.Add(k.Mul(row, n), column), hasC)
			})
		})
		k.Barrier()
	}
	k.Return()
	return k.Finish()
}

// loadTile loads a matrix from a staged row on. The stride counts what the pointer points to: words.
func (k *coopKernel) loadTile(typ, staged, row spirv.ID, within int, order spirv.CooperativeMatrixLayout) spirv.ID {
	first := k.Element(staged, k.Add(k.Mul(row, k.n(k.stride())), k.n(k.staged.Bytes(within)/4)))
	return spirv.OpCooperativeMatrixLoadKHR{Type: typ, Pointer: first, MemoryLayout: k.U32(uint32(order)), Stride: k.n(k.stride())}.Emit(k)
}

func (k *coopKernel) multiplyAdd(a, b, c spirv.ID) spirv.ID {
	in := spirv.OpCooperativeMatrixMulAddKHR{Type: k.TypeOf(c), A: a, B: b, C: c}
	if k.Type.IsInteger() {
		// The types' own signedness counts for nothing here.
		in.CooperativeMatrixOperands = spirv.Some(
			spirv.CooperativeMatrixOperandsMatrixASignedComponentsKHR | spirv.CooperativeMatrixOperandsMatrixBSignedComponentsKHR |
				spirv.CooperativeMatrixOperandsMatrixCSignedComponentsKHR | spirv.CooperativeMatrixOperandsMatrixResultSignedComponentsKHR)
	}
	return in.Emit(k)
}
