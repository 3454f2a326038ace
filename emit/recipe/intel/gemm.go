package intel

import (
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// GEMM returns the family dpas, for Intel's matrix engine.
//
// One DPAS multiplies up to 8 rows of A, 32 bytes of each, by one column of B in each lane:
//
//   - A row of A is cut evenly among the lanes, which is just what a block read of that row gives.
//   - Lane n holds the 32 bytes of column n of B, as 8 words.
//   - Lane n holds column n of the result.
//
// Each subgroup loads its operands straight to registers, and those of a workgroup meet in the cache. From PVC on,
// one 2D block load brings many rows, and turns B on the way. For few rows, subgroups take turns along K and add up at the end.
func GEMM() contract.GEMMFamily {
	return contract.GEMMFamily{Offer: offer("dpas", dtype.BF16, dtype.F16, dtype.I8, dtype.Int4), Configs: configs, Write: write}
}

// A gemm is the kernel under construction.
type gemm struct {
	*spvgemm.Kernel
	shape
	multiplyAdd func(a, b, c spirv.ID) spirv.ID
	builtins    map[block]spirv.ID

	lane, subgroup spirv.ID
	// turn is the subgroup's place among those that split K, and y and x its place in the workgroup.
	turn, y, x spirv.ID
	// top and left are where its part starts in D.
	top, left spirv.ID
	// sums has a variable for each of its products, row by row.
	sums []spirv.ID
}

// A feed starts on a slab of A or B, and returns what gives the subgroup's operands for each of its steps.
type feed func(slab spirv.ID) func(step int) []spirv.ID

func write(c contract.GEMMConfig) (*contract.GEMM, error) {
	s, err := resolve(c)
	if err != nil {
		return nil, err
	}
	s = s.tiled(c)
	f, finish := begin(spvbuild.New(spvbuild.OpenCL), c.GPU, "dpas_gemm", s.subgroups())
	k := &gemm{Kernel: spvgemm.Begin(f, c), shape: s, multiplyAdd: s.spelled(f, c.Builtin), builtins: map[block]spirv.ID{}}
	k.begin()
	switch {
	case s.blocks != noBlocks:
		k.blockLoop()
	case c.Form.Strided:
		k.rowLoop()
	default:
		k.packedLoop()
	}
	k.storeResults()
	built, err := finish()
	if err != nil {
		return nil, err
	}
	return s.withRules(k.GEMM(built)), nil
}

func (s shape) withRules(g *contract.GEMM) *contract.GEMM {
	var check func(contract.Product) error
	switch {
	case s.blocks != noBlocks:
		g.Multiple, g.Align, g.Reason, check = spvgemm.Multiple(s.GEMMConfig, lineBytes), lineBytes, "2D blocks need rows that start at a cache line", s.checkRegions
	case s.Form.Strided:
		g.Multiple, g.Align, g.Reason = spvgemm.Multiple(s.GEMMConfig, spvgemm.UnitBytes), spvgemm.UnitBytes, "the kernel reads aligned rows, a cache line at a time"
		g.Multiple.K = s.slabDepth()
		return g
	default:
		g.Multiple, g.Align, g.Reason, check = contract.Size{K: 4 / s.Type.Bytes(1)}, 4, "a block read needs rows of whole 4-byte words", s.checkPacked
		g.PackB = func(data []byte, rows, rowBytes int) []byte { return packForDPAS(data, rows, rowBytes, s.lanes()) }
	}
	launch := g.Steps
	g.Steps = func(plan *contract.Plan, kernel *device.Kernel, p contract.Product) {
		plan.Fail(check(p))
		launch(plan, kernel, p)
	}
	return g
}

func (s shape) checkPacked(p contract.Product) error {
	if size := intmath.RoundUp(p.Size.N, s.lanes()) * intmath.RoundUp(s.Type.Bytes(p.Size.K), dpasDepthBytes); p.B.Buffer.Size < size {
		return fmt.Errorf("matrix B has %d bytes, and takes %d once it is packed for DPAS; use PackB or Upload", p.B.Buffer.Size, size)
	}
	return nil
}

func (k *gemm) begin() {
	k.lane, k.subgroup = k.Function.Builtin(spirv.BuiltInSubgroupLocalInvocationId), k.Function.Builtin(spirv.BuiltInSubgroupId)
	place := k.Div(k.subgroup, k.U(k.Split))
	k.turn, k.y, k.x = k.Rem(k.subgroup, k.U(k.Split)), k.Div(place, k.U(k.wide)), k.Rem(place, k.U(k.wide))
	k.top, k.left = k.Add(k.Top, k.Times(k.y, k.down*k.Instruction.M)), k.Add(k.Left, k.Times(k.x, k.across*k.lanes()))
	k.sums = k.zeros()
}

func (k *gemm) zeros() (sums []spirv.ID) {
	for range k.down * k.across {
		sums = append(sums, k.Variable(k.Null(laneType(k.Builder, k.accumulator))))
	}
	return sums
}

// eachTurn runs body for the subgroup's slab in each of so many turns.
func (k *gemm) eachTurn(turns spirv.ID, body func(slab spirv.ID)) {
	k.For(k.U(0), turns, k.U(1), func(i spirv.ID) { body(k.Add(k.Times(i, k.Split), k.turn)) }, spirv.LoopControlDontUnroll)
}

// multiply adds the products of one step. Those that follow each other share B, which the engine then keeps.
func (k *gemm) multiply(sums, as, bs []spirv.ID) {
	for j, b := range bs {
		for i, a := range as {
			sum := sums[i*len(bs)+j]
			k.Store(sum, k.multiplyAdd(a, b, k.Load(sum)))
		}
	}
}

func (k *gemm) multiplySlab(sums []spirv.ID, a, b feed, slab spirv.ID) {
	as, bs := a(slab), b(slab)
	for step := range steps {
		k.multiply(sums, as(step), bs(step))
	}
}

// rowLoop takes views whose K is whole slabs, with no 2D blocks.
func (k *gemm) rowLoop() {
	a, b, slabs := k.readRows(k.rowsOfA()), k.gatherB(), k.Div(k.K, k.U(k.slabDepth()))
	multiply := k.multiplySlab
	if k.Type == dtype.Int4 {
		multiply = k.multiplyScaled
	}
	whole := k.Div(slabs, k.U(k.Split))
	k.eachTurn(whole, func(slab spirv.ID) { multiply(k.sums, a, b, slab) })
	if k.Split > 1 {
		// A last turn has too few slabs to go round. Those who get none multiply zeros, since a software DPAS needs every subgroup.
		k.If(k.Less(k.Times(whole, k.Split), slabs), func() {
			slab := k.Add(k.Times(whole, k.Split), k.turn)
			exists := k.Less(slab, slabs)
			multiply(k.sums, k.zeroUnless(exists, a), k.zeroUnless(exists, b), k.Clamp(slab, slabs))
		})
	}
}

func (k *gemm) zeroUnless(exists spirv.ID, f feed) feed {
	return func(slab spirv.ID) func(int) []spirv.ID {
		operands := f(slab)
		return func(step int) (kept []spirv.ID) {
			for _, operand := range operands(step) {
				kept = append(kept, k.Select(exists, operand, k.Null(k.TypeOf(operand))))
			}
			return kept
		}
	}
}

// multiplyScaled is multiplySlab for int4. A lane holds one column, and so one scale factor serves all its sums of a product.
func (k *gemm) multiplyScaled(sums []spirv.ID, a, b feed, slab spirv.ID) {
	own := k.zeros()
	k.multiplySlab(own, a, b, slab)
	for i, sum := range sums {
		scale := k.ScaleOfB(k.columnOfB(i%k.across), k.Times(slab, k.slabDepth())).SPIRV()[0]
		k.Store(sum, k.Add(k.Load(sum), k.Mul(k.Load(own[i]), scale)))
	}
}

// packedLoop takes a dense A whose rows are whole words, and a packed B.
func (k *gemm) packedLoop() {
	rows, readB, slabs := k.rowsOfA(), k.packedB(), k.Div(k.K, k.U(k.slabDepth()))
	b := func(slab spirv.ID) func(int) []spirv.ID {
		return func(step int) []spirv.ID { return readB(k.Plus(k.Times(slab, steps), step)) }
	}
	k.eachTurn(slabs, func(slab spirv.ID) { k.multiplySlab(k.sums, k.readRows(rows), b, slab) })
	k.For(k.Times(slabs, steps), k.CeilDiv(k.K, k.Instruction.K), k.U(1), func(step spirv.ID) {
		k.multiply(k.sums, k.readEnds(rows, step), readB(step))
	}, spirv.LoopControlDontUnroll)
}

// storeResults passes the sums through local memory, where a thread finds neighbouring columns, unless 2D blocks can take them as they are.
func (k *gemm) storeResults() {
	if k.storesBlocks() {
		k.IfElse(k.HasC, func() { k.storeBlocks(true) }, func() { k.storeBlocks(false) })
		return
	}
	rows, columns := k.Instruction.M, k.across*k.lanes()
	pieces := k.Values.Shared("pieces", k.sum, k.subgroups()*k.pieceSums())
	index := func(id spirv.ID) kernel.Value { return k.Lanes(dtype.U32, id, 1) }
	// A piece lies column by column, so that a lane puts its own with one store.
	own, team := k.Add(k.Times(k.subgroup, columns), k.lane), k.Times(k.Sub(k.subgroup, k.turn), columns)
	k.StorePieces(spvgemm.Pieces{
		Top: k.Sub(k.top, k.Top), Left: k.Sub(k.left, k.Left), Count: k.down, Rows: rows, Columns: columns, Unrolled: true,
		Worker: k.Add(k.Times(k.turn, k.lanes()), k.lane), Workers: k.Split * k.lanes(),
		Put: func(i int) {
			for j, sum := range k.sums[i*k.across:][:k.across] {
				pieces.Store(index(k.Times(k.Plus(own, j*k.lanes()), rows)), k.Lanes(k.sum, k.Load(sum), rows))
			}
		},
		Sums: func(turn int, row, column spirv.ID, n int) kernel.Value {
			first, sums := pieces.From(index(k.Add(k.Times(k.Add(team, column), rows), row))), make([]kernel.Value, n)
			for i := range sums {
				sums[i] = first.Load(k.Values.Int((turn*columns + i) * rows))
			}
			return k.Values.Vector(sums...)
		},
	})
}
