package contract

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/tensor"
)

// A GEMMFamily writes GEMMs.
type GEMMFamily = Family[GEMMConfig, GEMM]

// GEMMConfig configures any GEMM. Each zero field gets a default.
type GEMMConfig struct {
	// Target is NVIDIA's GPU to write for, and GPU Intel's. By default it is Device's, or else the family's first.
	Target ptx.Target
	GPU    layout.IntelGPU
	// Device is the one that will run the kernel, if that is known.
	Device device.Info
	// Type is that of A and B. Out is that of C and D: by default F32, or I32 for integers.
	Type, Out dtype.Type
	// Activations is the type of A where B is Int4: BF16, the default, or F16.
	Activations dtype.Type
	// Size is the problem that the defaults are chosen for, and is otherwise a large one. The kernel takes any size.
	Size Size
	// Batch is how many such problems one launch has, as a batch or as groups.
	Batch int
	// Form is the operands that the kernel takes.
	Form Form
	// Epilogue is applied to each element of α·A·Bᵀ + β·C by a PTX kernel. The arguments for its parameters are a problem's Extra.
	Epilogue parts.Function
	// Fused is the same for a pair of columns, and for any device. A config has this or an Epilogue.
	Fused epilogue.Epilogue
	// Tuning names the file of winners that NewGEMM reads, or is "off". By default it is the user's own, as tune.Path finds it.
	Tuning string

	// Tile is the M×N part of D that a block computes at a time, and the K that each stage holds.
	Tile Size
	// Stages is the number of steps along K that shared memory holds.
	Stages int
	// Cluster's blocks share the rows of A and B that they have in common.
	Cluster parts.Cluster
	// Split is the number of parts into which a kernel for few rows cuts K among its own blocks or warps.
	Split int
	// Slices is the number of parts into which NewGEMM cuts a long K, as a batch whose results a second kernel adds up.
	Slices int
	// Deferred is the number of steps of the next tile during which wgmma stores a 16-bit tile: 1 to 4.
	Deferred int

	// Instruction is the product of one multiply-add of a SPIR-V kernel: by default the largest that the device has for the type.
	Instruction Size
	// SubgroupSize is the size that a Vulkan pipeline must be given, as the GEMM's Kernel says too.
	SubgroupSize int
	// Widen multiplies FP8 or bf16 as f16 on Vulkan, as is done anyway for a device that has no shape for the type.
	Widen bool
	// Builtin calls DPAS as an imported OpenCL builtin, for drivers that are older than OpSubgroupMatrixMultiplyAccumulateINTEL.
	Builtin bool
}

// String returns a text such as "tile 128x256x64, 4 stages, cluster 2x1", without what the config leaves at zero.
func (c GEMMConfig) String() string {
	text := fmt.Sprint("tile ", c.Tile)
	if c.Stages != 0 {
		text += fmt.Sprintf(", %d stages", c.Stages)
	}
	if c.Cluster != (parts.Cluster{}) {
		text += fmt.Sprint(", cluster ", c.Cluster)
	}
	if c.Split > 1 {
		text += fmt.Sprintf(", split %d ways", c.Split)
	}
	if c.Slices > 1 {
		text += fmt.Sprintf(", %d slices", c.Slices)
	}
	if c.Deferred != 0 {
		text += fmt.Sprint(", deferred ", c.Deferred)
	}
	return text
}

// Types returns the types of the config's operands.
func (c GEMMConfig) Types() Types { return Types{c.Type, c.Activations, c.Out, c.Fused.Halves} }

// HasEpilogue reports whether the config has one of either kind.
func (c GEMMConfig) HasEpilogue() bool { return c.Epilogue != nil || c.Fused.Begin != nil }

// BeginEpilogue adds the parameters of the config's epilogue, of either kind, and returns its function, or nil if there is none.
func (c GEMMConfig) BeginEpilogue(k *kernel.Kernel) epilogue.Function {
	switch {
	case c.Fused.Begin != nil:
		return c.Fused.Begin(k)
	case c.Epilogue == nil || k.PTX() == nil:
		return nil
	}
	each := c.Epilogue(k.PTX())
	return func(p epilogue.Pair) [2]kernel.Value {
		for i, column := range p.Columns {
			value := each(p.Row.PTX()[0], column.PTX()[0], p.Values[i].PTX()[0])
			if value.Type() != ptx.F32 {
				k.Fail(errors.New("the epilogue's function must return an .f32; see Convert and ImmF32"))
			}
			p.Values[i] = k.FromPTX(dtype.F32, value)
		}
		return p.Values
	}
}

// WithResult fills in the result type, and checks it, the type of A and the epilogue, for a family that has them all.
func (c GEMMConfig) WithResult(family string) (GEMMConfig, error) {
	results := []dtype.Type{dtype.F32, dtype.F16, dtype.BF16}
	if c.Type.IsInteger() {
		results = slices.Insert(results, 0, dtype.I32)
	}
	switch c.Out = cmp.Or(c.Out, results[0]); {
	case c.Epilogue != nil && c.Fused.Begin != nil, c.Fused.Halves && c.Fused.Begin == nil:
		return c, errors.New("a config has an Epilogue, or one that is Fused and has a Begin, but not both")
	case c.HasEpilogue() && c.Out.IsInteger():
		return c, errors.New("an epilogue works on f32, so the result type must be f32, f16 or bf16")
	case c.Epilogue != nil && (c.Device.Driver == "vulkan" || c.Device.Driver == "opencl"):
		return c, fmt.Errorf("the config's Epilogue writes PTX, and %v takes SPIR-V; write it as one that is Fused", c.Device)
	case c.Type == dtype.Int4 && c.Types().A() != dtype.BF16 && c.Types().A() != dtype.F16:
		return c, choice.Offered(family+" of int4", "type of activations", c.Activations, dtype.BF16, dtype.F16)
	}
	return c, choice.Offered(family+" of "+c.Type.String(), "result type", c.Out, results...)
}

// Types is what a GEMM asks of its operands, whichever kernel it gets.
type Types struct {
	// In, Activations and Out are as in a config.
	In, Activations, Out dtype.Type
	// Halves says that D has half of B's rows as its columns.
	Halves bool
}

// A returns the type of A.
func (t Types) A() dtype.Type {
	if t.In == dtype.Int4 {
		return cmp.Or(t.Activations, dtype.BF16)
	}
	return t.In
}

// Sums returns the type in which products are added.
func (t Types) Sums() dtype.Type {
	if t.In.IsInteger() {
		return dtype.I32
	}
	return dtype.F32
}

// BlockRows returns how many rows of B share their scale factors.
func (t Types) BlockRows() int {
	if t.In == dtype.E4M3Block {
		return t.In.ScaleBlock()
	}
	return 1
}

// Columns returns the columns of D for an N.
func (t Types) Columns(n int) int {
	if t.Halves {
		return n / 2
	}
	return n
}

// A Form says which operands a kernel takes. The zero Form is dense row-major matrices, one of each, with a β of 1.
type Form struct {
	// TransposedA has M contiguous, and TransposedB N, where otherwise K is.
	TransposedA, TransposedB bool
	// Strided adds the parameters for strides, batches and β.
	Strided bool
	// Grouped takes a product's Groups.
	Grouped bool
	// ConstantB may read B while the kernel before is still running.
	ConstantB bool
}

// A GEMM is a kernel that computes D = α·A·Bᵀ + β·C, with what it takes to launch it.
type GEMM struct {
	Kernel device.Kernel
	// In is the type of A and B, and Out that of C and D.
	In, Out dtype.Type
	// Activations and Halves are as in Types.
	Activations dtype.Type
	Halves      bool
	Form        Form
	// Multiple is what the hardware needs M, N and K to be multiples of. A 0 allows any.
	Multiple Size
	// Align is what the hardware needs each operand's offset and strides to be multiples of, in bytes. A 0 allows any whole element.
	Align int
	// AnyStrides says that the kernel reaches each element by itself, so that its operands may lie in any way.
	AnyStrides bool
	// Reason ends the error for a problem that breaks Multiple or Align: "TMA needs rows of whole 16 bytes".
	Reason string
	// PackA, PackB and PackScales put an operand in the order that the kernel reads. Nil keeps it row-major.
	PackA, PackB, PackScales Packer
	// Arrange does on the device what the Packers do on the host, for each operand that is not yet packed, and so lets NewGEMM
	// take it as a view. It gets those dense and padded to Multiple.
	Arrange func(plan *Plan, p *Product)
	// Tolerance is the error that Verify allows the sum, as a fraction of the sum of its terms'
	// magnitudes. A 0 suits an f32 accumulator. Integers must always be exact.
	Tolerance float64

	// Steps adds the work for a product that keeps the rules above, is not empty, and has its α and β filled in. It is given Kernel's address.
	Steps func(plan *Plan, kernel *device.Kernel, p Product)
	// Plan stands in for Steps where a kernel of the zero Form is one launch: it gives the grid and the arguments.
	Plan func(p Problem, on device.Info) (device.Launch, error)
}

// Types returns the types of the kernel's operands.
func (g *GEMM) Types() Types { return Types{g.In, g.Activations, g.Out, g.Halves} }

// A Packer returns a row-major matrix of bytes in another order, padded as it likes.
type Packer func(data []byte, rows, rowBytes int) []byte

// A Product is one GEMM's operands, as views of a device's memory.
//
// Each may have a first axis for a batch. One of A, B and C that lacks it serves the whole batch.
// An operand that the kernel's Packer has packed is a vector of U8.
type Product struct {
	// Alpha multiplies A·Bᵀ, and Beta C. Left out, each is 1; negative zero is a true zero. I32 results have neither.
	Alpha, Beta float32
	// A is M×K, B is N×K, and C and D are M×N. C is left out if there is none, and may be D itself. D shares no other memory with the rest.
	A, B, C, D tensor.View
	// ScaleA and ScaleB are the scale factors of the types that have any.
	ScaleA, ScaleB tensor.View
	// Groups, if it is set, is a vector of I32 or U32 with a count of rows for each matrix of B, as a mixture of experts has.
	// The first so many rows of A and D go with B's first matrix, and so on. Rows of D past the last group stay as they are.
	Groups tensor.View
	// ConstantB promises that no work which is queued writes B or its scale factors, so that a kernel may read them early.
	ConstantB bool
	// Size is filled in from the views. Only if A is packed must its K be given. An N or a K that is given must agree.
	Size Size
	// Extra is the arguments of a user's epilogue, such as a bias.
	Extra []device.Arg
}

// IsPacked reports whether an operand is in a kernel's own order.
func IsPacked(v tensor.View) bool { return v.Rank() == 1 && v.Type() == dtype.U8 }

// Packed returns the view of a buffer that a Packer filled.
func Packed(b device.Buffer) tensor.View { return tensor.Dense(dtype.U8, b.Size).On(b) }

// sized returns the product with its Size filled in.
func (p Product) sized(t Types) Product {
	p.Size.M, p.Size.N = p.D.Extent(-2), p.D.Extent(-1)
	if t.Halves {
		p.Size.N *= 2
	}
	if !IsPacked(p.A) {
		p.Size.K = p.A.Extent(-1)
	}
	return p
}

// Batch returns the number of products.
func (p Product) Batch() int { return p.D.Extent(-3) }

// A Problem is one GEMM's operands as buffers: dense, and packed as the kernel wants them.
type Problem struct {
	Size
	// Alpha is as in a Product.
	Alpha float32
	// C is device.Null when there is none.
	A, B, C, D device.Buffer
	// ScaleA and ScaleB are the scale factors of the FP4 types.
	ScaleA, ScaleB device.Buffer
	// Extra is the arguments of a user's epilogue, such as a bias.
	Extra []device.Arg
}

// Free frees the problem's buffers, but not those in Extra.
func (p Problem) Free() error {
	return errors.Join(p.A.Free(), p.B.Free(), p.C.Free(), p.D.Free(), p.ScaleA.Free(), p.ScaleB.Free())
}

func (p *Product) matrices() [6]*tensor.View {
	return [...]*tensor.View{&p.A, &p.B, &p.C, &p.D, &p.ScaleA, &p.ScaleB}
}

// Batches cuts the batch into parts of at most so many products.
func (p Product) Batches(most int) iter.Seq[Product] {
	return func(yield func(Product) bool) {
		for from := 0; from < p.Batch(); from += most {
			part := p
			for _, v := range part.matrices() {
				if p.Batch() > most && v.Extent(-3) > 1 {
					*v = v.Slice(-3, from, min(from+most, p.Batch()))
				}
			}
			if !yield(part) {
				return
			}
		}
	}
}

// TileScales is the Packer for the order of scale factors that tcgen05, cuBLASLt and CUTLASS read.
func TileScales(scales []byte, rows, blocks int) []byte {
	order := layout.ScaleLayout{Rows: rows, Blocks: blocks}
	packed := make([]byte, order.Bytes())
	for row := range rows {
		for block, factor := range scales[row*blocks:][:blocks] {
			packed[order.Offset(row, block)] = factor
		}
	}
	return packed
}
