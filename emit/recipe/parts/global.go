package parts

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// maxBox is the most elements that one TMA copy moves along an axis.
const maxBox = 256

// A Tensor says how TMA moves tiles of a global tensor. It makes both the kernel's parameter and the launch's argument.
// The tensor's last axis is contiguous. Loads fill with zeros what lies outside it, and stores drop that.
type Tensor struct {
	// Tile is what a copy moves: rows along the last axis but one, and columns along the last.
	Tile Shape
	// Rank is the number of axes: 2, the default, to 5.
	Rank int
	// Planes takes the tile's rows from so many indices of the axis before the rows, an equal share from each.
	Planes int
	// Unswizzled is for tiles from [NewUnswizzled].
	Unswizzled bool
	// Whole moves all of a tile's panels with one copy, not one each. It takes an axis of the five, and rows of whole panels.
	Whole bool
	// Written allows stores. Rows must then be whole 16 bytes, since TMA writes no less.
	Written     bool
	L2Promotion device.L2Promotion
}

func (t Tensor) rank() int { return max(t.Rank, 2) }

func (t Tensor) swizzle() layout.Swizzle {
	if t.Unswizzled {
		return layout.SwizzleNone
	}
	return t.Tile.Swizzle()
}

// panelColumns returns the columns of one panel.
func (t Tensor) panelColumns() int {
	if t.swizzle() == layout.SwizzleNone {
		return max(t.Tile.Columns, 1)
	}
	return perBytes(t.Tile.Type, t.swizzle().Bytes())
}

// element returns the type that TMA is told of, and how many of the tile's elements one of those holds.
// TMA converts nothing, so the narrow types all travel as bytes.
func (t Tensor) element() (dtype.Type, int) {
	if t.Tile.Type.Bits() <= 8 {
		return dtype.U8, perBytes(t.Tile.Type, 1)
	}
	return t.Tile.Type, 1
}

// Map returns the tensor map without its buffer, extents and strides.
func (t Tensor) Map() device.TensorMap {
	element, packed := t.element()
	planes := max(t.Planes, 1)
	box := []int{t.panelColumns() / packed, t.Tile.Rows / planes, planes, 1, 1}[:min(t.rank(), tensor.MaxRank)]
	if t.Whole {
		box = append(box, t.Tile.Columns/t.panelColumns())
	}
	return device.TensorMap{Element: element, Box: box, Swizzle: t.swizzle(), L2Promotion: t.L2Promotion}
}

// Arg returns the argument for a view, which may lack outer axes.
func (t Tensor) Arg(v tensor.View) (device.TensorMap, error) {
	if err := checkRows(v, t.Tile.Type, t.rank(), chunkBytes); err != nil {
		return device.TensorMap{}, err
	}
	m, columns := t.Map(), v.Extent(-1)
	if t.Written && columns%perBytes(v.Type(), chunkBytes) != 0 || t.Whole && columns%t.panelColumns() != 0 {
		return m, fmt.Errorf("the tensor is %v; TMA writes rows of whole %d bytes, and a Whole tile needs rows of whole panels", v.Layout, chunkBytes)
	}
	m.Buffer, m.Dims = v.Buffer, append(make([]int, 0, len(m.Box)), v.Type().Bytes(columns)/m.Element.Bytes(1))
	for axis := -2; axis >= -t.rank(); axis-- {
		stride := v.Type().Bytes(v.Stride(axis))
		if v.Extent(axis) == 1 {
			stride = intmath.RoundUp(max(stride, 1), chunkBytes) // It is never used, and still checked.
		}
		m.Dims, m.Strides = append(m.Dims, v.Extent(axis)), append(m.Strides, stride)
	}
	if t.Whole {
		m.Dims, m.Strides = append(m.Dims, m.Dims[0]/m.Box[0]), append(m.Strides, m.Element.Bytes(m.Box[0]))
		m.Dims[0] = m.Box[0]
	}
	return m, m.Validate()
}

// checkRows refuses a view unless it has the type, at most so many axes, and contiguous rows that start at multiples of align bytes.
func checkRows(v tensor.View, t dtype.Type, rank, align int) error {
	if err := v.Err(); err != nil {
		return err
	}
	if v.Type().Element() != t.Element() || v.Rank() > rank {
		return fmt.Errorf("the tensor is %v; the kernel takes up to %d axes of %v", v.Layout, rank, t)
	}
	aligned := v.IsContiguous(-1) && v.Buffer.Offset%align == 0
	for axis := range v.Rank() - 1 {
		aligned = aligned && (v.Extent(axis) == 1 || v.Stride(axis)*t.Bits()%(8*align) == 0)
	}
	if !aligned {
		return fmt.Errorf("the tensor is %v, at offset %d; its rows must be contiguous, and start at multiples of %d bytes", v.Layout, v.Buffer.Offset, align)
	}
	return nil
}

// A Global is a [Tensor] in a kernel. One thread starts each of its copies. Coordinates are 32-bit integers,
// one for each axis from the outermost, and name a tile's first element.
type Global struct {
	Tensor
	k         *ptxbuild.Function
	tensorMap ptx.Operand
	// These change how copies are spelled.
	ranks, policy ptx.Operand
	paired        bool
}

// Param adds the tensor's parameter to a kernel.
func (t Tensor) Param(k *ptxbuild.Function, name string) Global { return t.At(k, k.TensorMap(name)) }

// At returns the tensor whose tensor map lies at a generic address.
func (t Tensor) At(k *ptxbuild.Function, tensorMap ptx.Operand) Global {
	if box := t.Map().Box; t.Rank < 0 || t.Rank == 1 || t.Rank > tensor.MaxRank || len(box) > tensor.MaxRank || t.Planes > 1 && t.rank() < 3 ||
		!t.Tile.divides(max(t.Planes, 1), perBytes(t.Tile.Type, chunkBytes)) || slices.Max(box) > maxBox {
		k.Fail(fmt.Errorf("TMA cannot move %v of a tensor with %d axes, as a box of %v; it takes 2 to %d axes, rows of whole %d bytes, and up to %d elements along each",
			t.Tile, t.rank(), box, tensor.MaxRank, chunkBytes, maxBox))
		t = Tensor{Tile: Shape{dtype.U8, 1, chunkBytes}}
	}
	return Global{Tensor: t, k: k, tensorMap: tensorMap}
}

// Multicast makes loads go to the same place in each block of the cluster whose bit is set in a U16, and count at each one's mbarrier.
func (g Global) Multicast(ranks ptx.Operand) Global {
	g.ranks = ranks
	return g
}

// Paired lets loads count at an mbarrier in the other block of a tcgen05 pair.
func (g Global) Paired() Global {
	g.paired = true
	return g
}

// Cached gives copies a policy from [ptxbuild.Function.CachePolicy].
func (g Global) Cached(policy ptx.Operand) Global {
	g.policy = policy
	return g
}

// PrefetchMap starts to fetch the tensor map, which the first copy would otherwise wait for.
func (g Global) PrefetchMap() { ptx.Prefetch{Tensormap: true, A: g.tensorMap}.Emit(g.k) }

// Load starts to copy a tile to shared memory. Its Bytes count toward the mbarrier: see [ptxbuild.Function.MbarrierExpect].
func (g Global) Load(to Shared, mbarrier ptx.Operand, at ...ptx.Operand) {
	g.check(to)
	g.eachBox(at, func(column int, dim ptx.Dim, coordinates []ptx.Operand) {
		load := ptx.CpAsyncBulkTensor{
			Dim: dim, DstSpace: ptx.SharedCluster, SrcSpace: ptx.Global, Completion: ptx.CompletionMbarrier,
			Dst: to.panel(column), TensorMap: g.tensorMap, Coords: coordinates, Mbar: mbarrier,
			Multicast: g.ranks.IsSet(), CtaMask: g.ranks, CacheHint: g.policy.IsSet(), Policy: g.policy,
		}
		if g.paired {
			load.CTAGroup = ptx.CTAGroup2
		}
		load.Emit(g.k)
	})
}

// Store starts to copy a tile from shared memory, as part of the thread's open bulk group.
// The threads that wrote the tile need [ptxbuild.Function.FenceAsync] and then a barrier before it.
func (g Global) Store(from Shared, at ...ptx.Operand) {
	if g.check(from); !g.Written {
		g.k.Fail(fmt.Errorf("the tensor of %v is stored to, so it must be declared Written", g.Tile.Type))
	}
	g.eachBox(at, func(column int, dim ptx.Dim, coordinates []ptx.Operand) {
		ptx.CpAsyncBulkTensor{
			Dim: dim, DstSpace: ptx.Global, SrcSpace: ptx.SharedCTA, Completion: ptx.CompletionBulkGroup,
			TensorMap: g.tensorMap, Coords: coordinates, Src: from.panel(column), CacheHint: g.policy.IsSet(), Policy: g.policy,
		}.Emit(g.k)
	})
}

// Prefetch starts to bring a tile into the L2 cache.
func (g Global) Prefetch(at ...ptx.Operand) {
	g.eachBox(at, func(_ int, dim ptx.Dim, coordinates []ptx.Operand) {
		ptx.CpAsyncBulkPrefetchTensor{Dim: dim, TensorMap: g.tensorMap, Coords: coordinates, CacheHint: g.policy.IsSet(), Policy: g.policy}.Emit(g.k)
	})
}

func (s Shared) panel(column int) ptx.Operand {
	return s.address.Offset(int64(s.offset(0, s.stored.Type.Bytes(column))))
}

func (g Global) check(s Shared) {
	if s.transposed || s.stored != g.Tile || s.swizzle != g.swizzle() || s.width != g.Tile.Type.Bytes(g.panelColumns()) ||
		s.left%s.width != 0 || s.inset.IsSet() || g.Whole && s.panelBytes != g.Tile.Rows*s.width {
		g.k.Fail(fmt.Errorf("the tensor moves %v with swizzle %v, and the shared tile is %v with swizzle %v; they must agree, and the tile be whole panels, not transposed",
			g.Tile, g.swizzle(), s.Shape(), s.swizzle))
	}
}

// eachBox calls visit for each copy of a tile, with its first column and its coordinates as PTX orders them.
func (g Global) eachBox(at []ptx.Operand, visit func(column int, dim ptx.Dim, coordinates []ptx.Operand)) {
	k := g.k
	if len(at) != g.rank() {
		k.Fail(fmt.Errorf("the tensor has %d axes, and was given %d coordinates", g.rank(), len(at)))
		return
	}
	signed := func(x ptx.Operand, divisor int) ptx.Operand {
		if x.Kind() == ptx.IntOperand {
			return k.Var(ptx.S32, ptx.Imm(x.Value()/int64(divisor)))
		}
		if divisor > 1 {
			x = k.Div(x, ptx.Imm(divisor))
		}
		return k.Bitcast(ptx.S32, x)
	}
	coordinates, left := make([]ptx.Operand, 1, tensor.MaxRank), at[len(at)-1]
	for _, x := range slices.Backward(at[:len(at)-1]) {
		coordinates = append(coordinates, signed(x, 1))
	}
	dims := [...]ptx.Dim{2: ptx.Dim2D, ptx.Dim3D, ptx.Dim4D, ptx.Dim5D}
	if g.Whole {
		coordinates[0] = signed(ptx.Imm(0), 1)
		visit(0, dims[len(at)+1], append(coordinates, signed(left, g.panelColumns())))
		return
	}
	_, packed := g.element()
	for column := 0; column < g.Tile.Columns; column += g.panelColumns() {
		coordinates[0] = signed(plus(k, left, column), packed)
		visit(column, dims[len(at)], coordinates)
	}
}
