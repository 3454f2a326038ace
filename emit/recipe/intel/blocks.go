package intel

import (
	"fmt"
	"math/bits"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/spvgemm"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/tensor"
)

const (
	// lineBytes is a cache line: the alignment and the least width of a region, and the most that a block spans.
	lineBytes = 64
	// largestRegion bounds a region's rows, and the bytes of each.
	largestRegion = 1 << 24
	// tallestBlock is the most rows that one message takes.
	tallestBlock = 32
	// slabsAhead is how many turns before it is loaded a slab is prefetched.
	slabsAhead = 3
)

func (s shape) checkRegions(p contract.Product) error {
	for _, v := range [...]tensor.View{p.A, p.B, p.C, p.D} {
		if v.IsSet() && max(v.Extent(-2), v.Type().Bytes(max(v.Extent(-1), v.Stride(-1), v.Stride(-2)))) > largestRegion {
			return fmt.Errorf("%w: a matrix is %v, and 2D blocks reach %d rows of as many bytes", device.ErrUnsupported, v.Layout, largestRegion)
		}
	}
	return nil
}

// A region is a matrix as 2D blocks see it. Beyond its edges, loads give zeros and stores do nothing, so no code is needed for them.
type region struct {
	// base points to bytes, and width and pitch count them.
	base, width, height, pitch spirv.ID
}

func (k *gemm) region(m spvgemm.Matrix, t dtype.Type, rows, columns spirv.ID) region {
	width := k.Times(columns, t.Bytes(1))
	return region{m.Row(k.U(0)), width, rows, k.Max(k.Times(m.Stride(), t.Bytes(1)), width)}
}

// A block is count rectangles side by side, of elements of so many bytes. In a plain one, lane l holds column l of each.
type block struct {
	order                      order
	size, width, height, count int
}

type order uint8

const (
	plain order = iota
	// In a transposed block, lane l holds row l.
	transposed
	// In a transformed block, lane l holds column l packed into words.
	transformed
)

func (k *gemm) blockLoop() {
	a, b := k.region(k.A, k.in, k.M, k.K), k.region(k.B, k.in, k.N, k.K)
	if k.Form.TransposedB {
		b = k.region(k.B, k.in, k.K, k.N)
	}
	// The subgroups that will load the same rows share the work.
	prefetch := func(slab spirv.ID) {
		k.prefetch(a, k.Times(slab, lineBytes), k.top, k.down*k.Instruction.M, k.x, k.wide)
		if k.Form.TransposedB {
			for line := 0; line < k.in.Bytes(k.across*k.lanes()); line += lineBytes {
				k.prefetch(b, k.Plus(k.Times(k.left, k.in.Bytes(1)), line), k.Times(slab, k.slabDepth()), k.slabDepth(), k.y, k.tall)
			}
		} else {
			k.prefetch(b, k.Times(slab, lineBytes), k.left, k.across*k.lanes(), k.y, k.tall)
		}
	}
	for i := range slabsAhead {
		prefetch(k.Plus(k.turn, i*k.Split))
	}
	k.eachTurn(k.CeilDiv(k.K, k.Tile.K), func(slab spirv.ID) {
		prefetch(k.Plus(slab, slabsAhead*k.Split))
		k.multiplySlab(k.sums, k.blocksOfA(a), k.blocksOfB(b), slab)
	})
}

// blocksOfA loads both steps at once. A lane holds 16 bits of each row, whatever the type.
func (k *gemm) blocksOfA(a region) feed {
	height := k.down * k.Instruction.M
	if k.blocks == blockBuiltins {
		height = k.Instruction.M
	}
	return func(slab spirv.ID) func(int) []spirv.ID {
		var parts [steps][]spirv.ID
		for row := 0; row < k.down*k.Instruction.M; row += height {
			held := k.load(block{plain, 2, k.lanes(), height, steps}, a, k.Times(slab, steps*k.lanes()), k.Plus(k.top, row))
			for step := range parts {
				parts[step] = append(parts[step], held[step*height:][:height]...)
			}
		}
		return func(step int) []spirv.ID { return k.tilesOfA(parts[step]) }
	}
}

// blocksOfB transposes words where K is contiguous, and transforms elements where N is.
func (k *gemm) blocksOfB(b region) feed {
	return func(slab spirv.ID) func(int) []spirv.ID {
		return func(step int) (tiles []spirv.ID) {
			along := k.Plus(k.Times(slab, steps), step)
			for j := range k.across {
				var words []spirv.ID
				if column := k.Plus(k.left, j*k.lanes()); k.Form.TransposedB {
					words = k.load(block{transformed, k.in.Bytes(1), k.lanes(), k.Instruction.K, 1}, b, column, k.Times(along, k.Instruction.K))
				} else {
					words = k.load(block{transposed, 4, k.b.Count, k.lanes(), 1}, b, k.Times(along, k.b.Count), column)
				}
				tiles = append(tiles, k.Construct(laneType(k.Builder, k.b), words...))
			}
			return tiles
		}
	}
}

// access returns the operands that every 2D instruction has. Its x counts the block's elements.
func (k *gemm) access(b block, r region, x, y spirv.ID) spirv.OpSubgroup2DBlockPrefetchINTEL {
	return spirv.OpSubgroup2DBlockPrefetchINTEL{
		ElementSize: k.U(b.size), BlockWidth: k.U(b.width), BlockHeight: k.U(b.height), BlockCount: k.U(b.count),
		SrcBasePointer: k.Bitcast(globalPointer(k.Builder, k.Uint(uint32(8*b.size))), r.base), MemoryWidth: r.width, MemoryHeight: r.height, MemoryPitch: r.pitch,
		Coordinate: k.Construct(k.Vector(k.Uint(32), 2), x, y),
	}
}

// load returns what the lane holds of a block.
func (k *gemm) load(b block, r region, x, y spirv.ID) []spirv.ID {
	size, at := b.size, k.access(b, r, x, y)
	if b.order == transformed {
		size = 4
	}
	element, held := k.Uint(uint32(8*size)), make([]spirv.ID, b.size*b.width*b.height*b.count/k.lanes()/size)
	var whole spirv.ID
	if k.blocks == blockBuiltins {
		whole = k.Call(k.builtin(b, k.Vector(element, uint32(len(held)))), r.base, r.width, r.height, r.pitch, at.Coordinate)
	} else {
		array := k.Variable(k.Null(k.Array(element, uint32(len(held)))))
		in := spirv.OpSubgroup2DBlockLoadINTEL{
			ElementSize: at.ElementSize, BlockWidth: at.BlockWidth, BlockHeight: at.BlockHeight, BlockCount: at.BlockCount, SrcBasePointer: at.SrcBasePointer,
			MemoryWidth: r.width, MemoryHeight: r.height, MemoryPitch: r.pitch, Coordinate: at.Coordinate, DstPointer: k.Element(array, k.U(0)),
		}
		switch b.order {
		case transposed:
			spirv.OpSubgroup2DBlockLoadTransposeINTEL(in).Emit(k)
		case transformed:
			spirv.OpSubgroup2DBlockLoadTransformINTEL(in).Emit(k)
		default:
			in.Emit(k)
		}
		whole = k.Load(array)
	}
	for i := range held {
		held[i] = k.Extract(whole, uint32(i))
	}
	return held
}

// builtin returns the function of cl_intel_subgroup_extended_block_read that loads a block.
func (k *gemm) builtin(b block, result spirv.ID) spirv.ID {
	if k.builtins[b] == 0 {
		name := [...]string{
			plain:       fmt.Sprintf("u%d_m%dk%dv%d", 8*b.size, b.height, b.width, b.count),
			transposed:  fmt.Sprintf("transpose_u%d_k%d", 8*b.size, b.width),
			transformed: fmt.Sprintf("transform_u%d_k%d", 8*b.size, b.height),
		}[b.order]
		u32 := k.Uint(32)
		k.builtins[b] = k.Import("intel_subgroup_block_read_"+name, result, globalPointer(k.Builder, k.Uint(8)), u32, u32, u32, k.Vector(u32, 2))
	}
	return k.builtins[b]
}

// prefetch asks for this subgroup's share of a cache line in each of some rows, from a byte on.
func (k *gemm) prefetch(r region, first, top spirv.ID, rows int, sharer spirv.ID, sharers int) {
	if k.blocks != blockOpcodes {
		return
	}
	shares := min(1<<(bits.Len(uint(sharers))-1), rows)
	height := rows / shares
	top = k.Add(top, k.Times(k.Rem(sharer, k.U(shares)), height))
	for row := 0; row < height; row += tallestBlock {
		k.access(block{plain, 2, k.lanes(), min(height, tallestBlock), lineBytes / 2 / k.lanes()}, r, k.Div(first, k.U(2)), k.Plus(top, row)).Emit(k)
	}
}

// storeBlocks stores each product as it lies in the lanes.
func (k *gemm) storeBlocks(withC bool) {
	c, d := k.region(k.C, k.Out, k.M, k.N), k.region(k.D, k.Out, k.M, k.N)
	b, element := block{plain, k.Out.Bytes(1), k.lanes(), k.Instruction.M, 1}, k.Uint(uint32(k.Out.Bits()))
	for i, sum := range k.sums {
		x, y := k.Plus(k.left, i%k.across*b.width), k.Plus(k.top, i/k.across*b.height)
		results := k.Scaled(k.Lanes(k.sum, k.Load(sum), b.height))
		if withC {
			held := k.load(b, c, x, y)
			for r := range held {
				held[r] = k.Convert(k.Uint(32), held[r])
			}
			results = k.PlusC(results, k.Values.FromSPIRV(k.Out, held...))
		}
		held := results.To(k.Out).SPIRV()
		for r := range held {
			held[r] = k.Convert(element, k.Bitcast(k.Uint(32), held[r]))
		}
		at, array := k.access(b, d, x, y), k.Variable(k.Construct(k.Array(element, uint32(len(held))), held...))
		spirv.OpSubgroup2DBlockStoreINTEL{
			ElementSize: at.ElementSize, BlockWidth: at.BlockWidth, BlockHeight: at.BlockHeight, BlockCount: at.BlockCount, SrcPointer: k.Element(array, k.U(0)),
			DstBasePointer: at.SrcBasePointer, MemoryWidth: d.width, MemoryHeight: d.height, MemoryPitch: d.pitch, Coordinate: at.Coordinate,
		}.Emit(k)
	}
}
