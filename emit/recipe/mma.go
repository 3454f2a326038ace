package recipe

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// MMA returns a GEMM in f16 or bf16 for the warp-level tensor cores of sm_80 and later. A tile is 32, 64, 128 or 256 rows
// by 64, 128 or 256 columns, and 32 or 64 deep. Its parameters are the pointers A, B, C and D, then M, N and K as u32,
// α as an f32, and the epilogue's.
//
// Data moves in two overlapping steps. cp.async fills a ring of stages in shared memory, several steps along K ahead.
// ldmatrix fills one set of registers from there while mma works on another. Shared memory is swizzled so that
// neither meets a bank conflict.
func MMA(c GEMMConfig) (*GEMM, error) { return mmaCore.gemm(c) }

// MMAConfigs returns the complete configs that are worth timing and keep what c sets. The first is the default.
func MMAConfigs(c GEMMConfig) ([]GEMMConfig, error) { return mmaCore.configs(c) }

// MMATargets returns the targets of MMA.
func MMATargets() []ptx.Target { return targetsWith(ptx.SM80) }

var mmaCore = tensorCore{
	name: "mma", targets: MMATargets(), types: []dtype.Type{dtype.BF16, dtype.F16}, products: 1024,
	tiles: func(dtype.Type) (usual, more []Size) {
		return []Size{{128, 256, 64}, {128, 256, 32}, {128, 128, 32}, {64, 128, 64}, {64, 64, 64}, {32, 64, 64}},
			[]Size{{256, 128, 32}, {256, 128, 64}, {128, 128, 64}, {128, 64, 64}, {32, 128, 64}}
	},
	clusters: []Cluster{{M: 1, N: 1}},
	shape:    shapeMMA,
	write:    writeMMA,
}

// One mma computes 16×8 sums over 16 of K.
const mmaM, mmaN, mmaK = 16, 8, 16

// warpExtent returns a warp's share of one side of a tile. At 64×64, each ldmatrix feeds four mma.
func warpExtent(tile int) int { return min(max(tile/2, 32), 64) }

func shapeMMA(t *tiling) error {
	const registerFile, addressRegisters = 64 << 10, 64
	if err := cmp.Or(
		checkExtent("its M", t.Tile.M, 32, 64, 128, 256), checkExtent("its N", t.Tile.N, 64, 128, 256), checkExtent("its K", t.Tile.K, 32, 64),
		checkExtent("the cluster's M", t.Cluster.M, 1), checkExtent("the cluster's N", t.Cluster.N, 1),
	); err != nil {
		return err
	}
	rows, columns := warpExtent(t.Tile.M), warpExtent(t.Tile.N)
	t.threads = t.Tile.M / rows * t.Tile.N / columns * warpSize
	// A thread holds its sums, and two sets of fragments.
	registers := t.threads * (rows*columns/warpSize + (rows+columns)/2 + addressRegisters)
	if registers > registerFile {
		return fmt.Errorf("it needs about %d registers, and a multiprocessor has %d", registers, registerFile)
	}
	t.stageBytes = (t.Tile.M + t.Tile.N) * t.Type.Bytes(t.Tile.K)
	t.deepest, t.resident, t.epilogue.Columns = 2+64/t.Tile.K, min(registerFile/registers, 4), columns
	return nil
}

// An mmaOperand is A or B on its way through shared memory to a warp's registers.
type mmaOperand struct {
	input
	pointer ptx.Operand
	// tileRows are in each stage, and warpRows of them are the warp's.
	tileRows, warpRows int
	// Where the thread writes and reads in the first stage.
	writeAt, readAt ptx.Operand
	// source is the next 16 bytes of the thread's first row, and rowsLeft the matrix's rows from that one on, as an S32.
	source, rowsLeft ptx.Operand
	// fragments has two sets, each with four registers for every 16 rows.
	fragments [2][]ptx.Operand
}

type mmaKernel struct {
	*gemmKernel
	a, b     *mmaOperand
	swizzle  layout.Swizzle
	rowBytes ptx.Operand // in global memory
	// The thread copies the chunk at this row and offset of a stage, and again every passRows rows.
	copyRow, copyOffset ptx.Operand
	passRows            int
	// sums has a strip of the warp's tile for every 16 rows.
	sums [][]ptx.Operand
}

func writeMMA(base *gemmKernel) {
	k, t := &mmaKernel{gemmKernel: base, swizzle: layout.Swizzle64B}, base.plan
	if t.Type.Bytes(t.Tile.K) == layout.Swizzle128B.Bytes() {
		k.swizzle = layout.Swizzle128B
	}
	k.a, k.b = k.operand(inputA, t.Tile.M), k.operand(inputB, t.Tile.N)
	stages := k.DynamicShared(t.Stages*t.stageBytes, k.swizzle.Alignment())
	out := k.beginEpilogue(stages)

	chunks := k.swizzle.Bytes() / chunkBytes
	k.rowBytes, k.passRows = k.Mul(k.depth, ptx.Imm(t.Type.Bytes(1))), t.threads/chunks
	k.copyRow, k.copyOffset = k.Div(ptx.TidX, ptx.Imm(chunks)), k.Mul(k.Rem(ptx.TidX, ptx.Imm(chunks)), ptx.Imm(chunkBytes))
	warpsDown := ptx.Imm(t.Tile.M / k.a.warpRows)
	top, left := k.Mul(k.Rem(k.warp, warpsDown), ptx.Imm(k.a.warpRows)), k.Mul(k.Div(k.warp, warpsDown), ptx.Imm(k.b.warpRows))
	// Each 8 lanes name the rows of one of ldmatrix's four matrices. A's go down and then along K; B's the other way.
	k.locate(k.a, stages, top, 3, 4)
	k.locate(k.b, k.Add(stages, ptx.Imm(t.Tile.M*k.swizzle.Bytes())), left, 4, 3)
	for range k.a.warpRows / mmaM {
		k.sums = append(k.sums, k.Regs(ptx.F32, k.b.warpRows*mmaM/warpSize))
	}

	k.eachTile(func(tile parts.Tile) {
		row, column := k.Add(tile.Row, top), k.Add(tile.Column, left)
		for i := 0; i < k.a.warpRows; i += warpSize {
			out.Prefetch(k.Add(row, ptx.Imm(i)), column, warpSize, k.b.warpRows)
		}
		k.multiply(tile)
		// The epilogue borrows the stages, once no copy and no warp is at work in them.
		k.WaitCopies(0)
		k.SyncBlock()
		for i, strip := range k.sums {
			out.Store(k.Add(row, ptx.Imm(i*mmaM)), column, strip)
		}
		k.SyncBlock()
	})
}

func (k *mmaKernel) operand(in input, tileRows int) *mmaOperand {
	o := &mmaOperand{input: in, tileRows: tileRows, warpRows: warpExtent(tileRows)}
	o.pointer = k.parameter(in.name, k.Pointer, func(p Problem) device.Arg { _, data, _ := in.of(p); return data })
	for i := range o.fragments {
		o.fragments[i] = k.Regs(ptx.B32, o.warpRows/4)
	}
	return o
}

// locate finds the thread's places in an operand's tile. Two bits of its number choose ldmatrix's half of 16 rows, and of 32 bytes.
func (k *mmaKernel) locate(o *mmaOperand, tile, firstRow ptx.Operand, rowBit, chunkBit int) {
	bit := func(n int) ptx.Operand { return k.ExtractBits(ptx.TidX, ptx.Imm(n), ptx.Imm(1)) }
	row := k.Add(firstRow, k.Mad(bit(rowBit), ptx.Imm(8), k.Rem(ptx.TidX, ptx.Imm(8))))
	o.readAt = k.Add(tile, parts.Swizzled(k.Function, k.swizzle, row, k.Mul(bit(chunkBit), ptx.Imm(chunkBytes))))
	o.writeAt = k.Add(tile, parts.Swizzled(k.Function, k.swizzle, k.copyRow, k.copyOffset))
}

// multiply leaves a tile's product in sums.
func (k *mmaKernel) multiply(tile parts.Tile) {
	t := k.plan
	for _, o := range []*mmaOperand{k.a, k.b} {
		row, rows := k.Add(o.first(tile), k.copyRow), k.m
		if o == k.b {
			rows = k.n
		}
		o.source = k.MadWide(row, k.rowBytes, k.Index(o.pointer, k.copyOffset, 1))
		o.rowsLeft = k.Bitcast(ptx.S32, k.Sub(rows, row))
	}
	writing, reading := parts.NewRing(k.Function, t.Stages), parts.NewRing(k.Function, t.Stages)
	depthLeft := k.Bitcast(ptx.S32, k.Sub(k.depth, k.Div(k.copyOffset, ptx.Imm(t.Type.Bytes(1)))))
	for range t.Stages - 1 {
		for _, start := range k.copies(writing, depthLeft) {
			start()
		}
		k.CommitCopies()
	}
	for _, strip := range k.sums {
		for _, sum := range strip {
			k.Assign(sum, ptx.ImmF32(0))
		}
	}
	k.WaitCopies(t.Stages - 2)
	k.SyncBlock()
	k.loadFragments(reading, 0)

	slices := t.Tile.K / mmaK
	times(k.Function, k.steps, func(ptx.Operand) {
		// These fill the stage that was read in the step before. They are spread among the mma, to hide their issue.
		copies := k.copies(writing, depthLeft)
		for slice := range slices {
			if slice < slices-1 {
				k.loadFragments(reading, slice+1)
				for _, start := range copies[slice*len(copies)/(slices-1) : (slice+1)*len(copies)/(slices-1)] {
					start()
				}
			} else {
				// The last slice is in registers already, so its mma run while the next stage's first is read.
				k.CommitCopies()
				k.WaitCopies(t.Stages - 2)
				k.SyncBlock()
				reading.Advance()
				k.loadFragments(reading, 0)
			}
			k.multiplyFragments(slice % 2)
		}
	})
}

// copies moves on by one stage, and returns a function for each of the thread's copies into it.
// A copy from outside the matrix reads nothing and writes zeros.
func (k *mmaKernel) copies(ring parts.Ring, depthLeft ptx.Operand) (starts []func()) {
	inside := k.Compare(ptx.CmpGT, depthLeft, ptx.Imm(0))
	for _, o := range []*mmaOperand{k.a, k.b} {
		to, from := k.Index(o.writeAt, ring.Index, k.plan.stageBytes), k.Var(ptx.U64, o.source)
		rows := k.Select(inside, o.rowsLeft, ptx.Imm(0))
		for row := 0; row < o.tileRows; row += k.passRows {
			starts = append(starts, func() {
				ptx.CpAsync{
					Cache: ptx.CacheCG, Space: ptx.Shared, PrefetchSize: ptx.PrefetchSize128, Size: ptx.Imm(chunkBytes),
					Dst: to.Offset(int64(row * k.swizzle.Bytes())), Src: k.Index(from, k.rowBytes, row), IgnoreSrc: k.Compare(ptx.CmpLE, rows, ptx.Imm(row)),
				}.Emit(k)
			})
		}
		k.Assign(o.source, k.Add(o.source, ptx.Imm(k.swizzle.Bytes())))
	}
	k.Assign(depthLeft, k.Sub(depthLeft, ptx.Imm(k.plan.Tile.K)))
	ring.Advance()
	return starts
}

// loadFragments reads one slice of 16 along K into the set of registers that is not in use.
func (k *mmaKernel) loadFragments(ring parts.Ring, slice int) {
	for _, o := range []*mmaOperand{k.a, k.b} {
		at := k.Index(k.Xor(o.readAt, ptx.Imm(slice*k.plan.Type.Bytes(mmaK))), ring.Index, k.plan.stageBytes)
		for row := 0; row < o.warpRows; row += 16 {
			ptx.Ldmatrix{
				Shape: ptx.ShapeM8n8, Num: ptx.NumX4, Space: ptx.Shared, Type: ptx.B16,
				D: o.fragments[slice%2][row/4:][:4], A: at.Offset(int64(row * k.swizzle.Bytes())),
			}.Emit(k)
		}
	}
}

func (k *mmaKernel) multiplyFragments(set int) {
	in, columns := nvidia.PTXType(k.plan.Type), k.b.warpRows/mmaN
	for i, strip := range k.sums {
		for j := range columns {
			if i%2 == 1 {
				// Back and forth, so that each mma shares an operand with the one before, which the hardware keeps at hand.
				j = columns - 1 - j
			}
			sums := strip[4*j:][:4]
			ptx.Mma{
				Shape: ptx.MNK(mmaM, mmaN, mmaK), ALayout: ptx.LayoutRow, BLayout: ptx.LayoutCol,
				DType: ptx.F32, AType: in, BType: in, CType: ptx.F32,
				D: sums, A: k.a.fragments[set][4*i:][:4], B: k.b.fragments[set][2*j:][:2], C: sums,
			}.Emit(k)
		}
	}
}
