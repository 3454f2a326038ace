package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/layout"
)

// Size is the size of a GEMM: A is M×K, B is N×K, and C and D are M×N.
type Size struct{ M, N, K int }

// String returns a text such as 200x328x192.
func (s Size) String() string { return fmt.Sprintf("%dx%dx%d", s.M, s.N, s.K) }

// Operations returns the number of multiplications and additions in the product.
func (s Size) Operations() float64 { return 2 * float64(s.M) * float64(s.N) * float64(s.K) }

// A GEMM is a kernel that computes D = α·A·Bᵀ + C, with what it takes to launch it.
//
// Multiply takes matrices of any size on the host. For data that stays on the device, load
// Kernel and launch it with what Launch returns; Upload makes buffers that keep the kernel's rules.
type GEMM struct {
	Kernel device.Kernel
	// In is the type of A and B, and Out that of C and D.
	In, Out dtype.Type
	// Multiple is what the hardware needs M, N and K to be multiples of. A 0 allows any.
	Multiple Size
	// Align is what the hardware needs each buffer's offset to be a multiple of. A 0 allows any whole element.
	Align int
	// Reason ends the error for a problem that breaks Multiple or Align: "TMA needs rows of whole 16 bytes".
	Reason string
	// PackA, PackB and PackScales put an operand in the order that the kernel reads. Nil keeps it row-major.
	PackA, PackB, PackScales Packer
	// Tolerance is the error that Verify allows the sum, as a fraction of the sum of its terms'
	// magnitudes. A 0 suits an f32 accumulator. Integers must always be exact.
	Tolerance float64
	// Plan gives the grid and the arguments for a problem that keeps the rules above.
	Plan func(p Problem, on device.Info) (device.Launch, error)
}

// A Packer returns a row-major matrix of bytes in another order, padded as it likes.
type Packer func(data []byte, rows, rowBytes int) []byte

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

// A Problem is one GEMM's operands in a device's memory, dense and packed as the kernel wants them.
type Problem struct {
	Size
	// Alpha multiplies the product; 0 really means 0. An integer GEMM has none, and takes 0 or 1 to say so.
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

// Padded returns the least size, no smaller than s, that the kernel takes.
func (g *GEMM) Padded(s Size) Size {
	return Size{roundUp(s.M, g.Multiple.M), roundUp(s.N, g.Multiple.N), roundUp(s.K, g.Multiple.K)}
}

func (g *GEMM) checkSize(s Size) error {
	if err := cmp.Or(checkShape(g.In, s.M, s.K), checkShape(g.In, s.N, s.K), checkShape(g.Out, s.M, s.N)); err != nil {
		return fmt.Errorf("a GEMM of %v: %w", s, err)
	}
	return nil
}

// Launch checks a problem against the kernel's rules, and returns its grid and arguments.
func (g *GEMM) Launch(p Problem, on device.Info) (device.Launch, error) {
	if err := g.checkSize(p.Size); err != nil {
		return device.Launch{}, err
	}
	if g.In.IsInteger() && p.Alpha != 0 && p.Alpha != 1 {
		return device.Launch{}, fmt.Errorf("α is %v, but an integer GEMM has none", p.Alpha)
	}
	in, out, scales := g.In.Bytes(p.K), g.Out.Bytes(p.N), g.In.Scales(p.K)
	inAlign, outAlign := max(g.Align, g.In.Bytes(1)), max(g.Align, g.Out.Bytes(1))
	err := cmp.Or(
		g.checkMultiple("M", p.M, g.Multiple.M), g.checkMultiple("N", p.N, g.Multiple.N), g.checkMultiple("K", p.K, g.Multiple.K),
		checkBuffer("A", p.A, p.M*in, inAlign, g.Reason), checkBuffer("B", p.B, p.N*in, inAlign, g.Reason),
		checkBuffer("D", p.D, p.M*out, outAlign, g.Reason),
		checkBuffer("ScaleA", p.ScaleA, p.M*scales, inAlign, g.Reason), checkBuffer("ScaleB", p.ScaleB, p.N*scales, inAlign, g.Reason),
	)
	if err == nil && !p.C.IsNull() {
		err = checkBuffer("C", p.C, p.M*out, outAlign, g.Reason)
	}
	if err != nil {
		return device.Launch{}, err
	}
	return g.Plan(p, on)
}

func (g *GEMM) checkMultiple(name string, n, multiple int) error {
	if padded := roundUp(n, multiple); padded != n {
		return fmt.Errorf("%s is %d, and must be a multiple of %d%s; pad it to %d with zeros, as Upload and Multiply do",
			name, n, multiple, because(g.Reason), padded)
	}
	return nil
}

func checkBuffer(name string, b device.Buffer, size, align int, reason string) error {
	if b.Size < size {
		return fmt.Errorf("%s has %d bytes, and needs %d", name, b.Size, size)
	}
	if b.Offset%align != 0 {
		return fmt.Errorf("%s starts at offset %d, which must be a multiple of %d bytes%s", name, b.Offset, align, because(reason))
	}
	return nil
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

// Operands are one GEMM's operands on the host, of any size.
type Operands struct {
	// Alpha and Extra are as in Problem. Whatever in Extra goes by row or column must cover the Padded size.
	Alpha float32
	Extra []device.Arg
	// C is the zero Matrix when there is none.
	A, B, C Matrix
}

// Size returns the size of the product.
func (o Operands) Size() Size { return Size{o.A.Rows, o.B.Rows, o.A.Columns} }

// Upload pads and packs operands as the kernel needs, copies them to a device, and allocates D.
// The problem has the Padded size. The caller frees it.
func (g *GEMM) Upload(d device.Device, o Operands) (Problem, error) {
	p, err := g.uploadInputs(d, o)
	if err != nil {
		return Problem{}, err
	}
	if p.D, err = d.Alloc(p.M * g.Out.Bytes(p.N)); err != nil {
		return Problem{}, errors.Join(err, p.Free())
	}
	return p, nil
}

func (g *GEMM) uploadInputs(d device.Device, o Operands) (Problem, error) {
	s, hasC := o.Size(), o.C.Type != 0
	err := cmp.Or(g.checkSize(s), checkMatrix("A", o.A, g.In, s.M, s.K), checkMatrix("B", o.B, g.In, s.N, s.K))
	if err == nil && hasC {
		err = checkMatrix("C", o.C, g.Out, s.M, s.N)
	}
	if err != nil {
		return Problem{}, err
	}
	upload := func(data []byte, rows int, pack Packer) (b device.Buffer) {
		if err != nil || len(data) == 0 {
			return device.Null
		}
		if pack != nil {
			data = pack(data, rows, len(data)/rows)
		}
		b, err = device.Upload(d, data)
		return b
	}
	p := Problem{Size: g.Padded(s), Alpha: o.Alpha, Extra: o.Extra}
	a, b := o.A.Resized(p.M, p.K), o.B.Resized(p.N, p.K)
	p.A, p.ScaleA = upload(a.Data, p.M, g.PackA), upload(a.Scales, p.M, g.PackScales)
	p.B, p.ScaleB = upload(b.Data, p.N, g.PackB), upload(b.Scales, p.N, g.PackScales)
	if hasC {
		p.C = upload(o.C.Resized(p.M, p.N).Data, p.M, nil)
	}
	if err != nil {
		return Problem{}, errors.Join(err, p.Free())
	}
	return p, nil
}

// Multiply computes D on a device, for operands of any size.
func (g *GEMM) Multiply(ctx context.Context, d device.Device, o Operands) (result Matrix, err error) {
	program, err := d.Load(g.Kernel)
	if err != nil {
		return Matrix{}, err
	}
	defer release(ctx, &err, program.Close)
	p, err := g.Upload(d, o)
	if err != nil {
		return Matrix{}, err
	}
	defer release(ctx, &err, p.Free)
	if err := g.run(ctx, d, program, p); err != nil {
		return Matrix{}, err
	}
	data, err := device.Download[byte](p.D)
	if err != nil {
		return Matrix{}, err
	}
	return g.result(data, o.Size()), nil
}

func (g *GEMM) run(ctx context.Context, d device.Device, program device.Program, p Problem) error {
	launch, err := g.Launch(p, d.Info())
	if err != nil {
		return err
	}
	return program.Launch(ctx, launch)
}

// result cuts the padding off D.
func (g *GEMM) result(data []byte, s Size) Matrix {
	padded := g.Padded(s)
	return Matrix{Type: g.Out, Rows: padded.M, Columns: padded.N, Data: data}.Resized(s.M, s.N)
}

// release runs a deferred clean-up, and keeps the first error. Once ctx has ended a kernel may still
// be running, and would hold the clean-up back; it is then left to the device's Close.
func release(ctx context.Context, err *error, cleanUp func() error) {
	if ctx.Err() == nil {
		*err = cmp.Or(*err, cleanUp())
	}
}
