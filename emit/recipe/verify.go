package recipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/tensor"
)

// ErrWrong is wrapped by the error of a Verify whose kernel ran, but wrote the wrong thing.
var ErrWrong = errors.New("wrong result")

// maxRandomElements bounds each matrix or copy of Verify and Bench, which hold several on the host.
const maxRandomElements = 1 << 29

// VerifyOptions adjust a GEMM's Verify. The zero value suits every recipe without an epilogue.
type VerifyOptions struct {
	// Seed chooses the random data.
	Seed uint64
	// Epilogue is what the kernel's own epilogue does to an element of α·A·Bᵀ + C.
	Epilogue func(row, column int, value float64) float64
	// Extra is the epilogue's arguments.
	Extra []device.Arg
}

// A Report is what Verify found in a kernel that passed.
type Report struct {
	// Compared of the Total elements were compared with the reference. All were seen to be written.
	Compared, Total int
	// MaxError is the largest difference from the reference, and MaxValue the reference's largest magnitude.
	MaxError, MaxValue float64
}

// String returns the report as one line.
func (r Report) String() string {
	if r.MaxError == 0 {
		return fmt.Sprintf("%d of %d elements compared, all exact", r.Compared, r.Total)
	}
	return fmt.Sprintf("%d of %d elements compared, max error %.3g on values up to %.3g", r.Compared, r.Total, r.MaxError, r.MaxValue)
}

// Verify runs the kernel on random data, with C and without, and compares D with a float64 reference.
// D is poisoned first, and has guard bytes around it. Above about 800³ it compares a sample
// that is spread evenly over D, and the whole last row and column.
func (g *GEMM) Verify(ctx context.Context, d device.Device, size Size, options VerifyOptions) (report Report, err error) {
	program, err := d.Load(g.Kernel)
	if err != nil {
		return Report{}, err
	}
	defer release(ctx, &err, program.Close)
	o, err := g.RandomOperands(size, options.Seed)
	if err != nil {
		return Report{}, err
	}
	o.Extra, o.C = options.Extra, randomMatrix(g.Out, size.M, size.N, rand.NewPCG(options.Seed, 2))
	p, err := g.uploadInputs(d, o)
	if err != nil {
		return Report{}, err
	}
	defer release(ctx, &err, p.Free)
	sums, err := referenceSums(ctx, o.A, o.B, options.Seed)
	if err != nil {
		return Report{}, err
	}
	report = Report{Compared: len(sums), Total: size.M * size.N}
	for _, pass := range []string{"with C", "without C"} {
		data, err := runGuarded(ctx, d, bytes.Repeat([]byte{poison}, p.M*g.Out.Bytes(p.N)), func(out device.Buffer) error {
			p.D = out
			return g.run(ctx, d, program, p)
		})
		if err == nil {
			err = g.compare(g.result(data, size), o, sums, options.Epilogue, &report)
		}
		if err != nil {
			return Report{}, fmt.Errorf("%v %s: %w", size, pass, err)
		}
		o.C, p.C = Matrix{}, device.Null
	}
	return report, nil
}

// RandomOperands returns A, B and α as Verify and Bench make them, with no C.
func (g *GEMM) RandomOperands(size Size, seed uint64) (Operands, error) {
	if err := g.checkSize(size); err != nil {
		return Operands{}, err
	}
	if max(size.M*size.K, size.N*size.K, size.M*size.N) > maxRandomElements {
		return Operands{}, fmt.Errorf("a GEMM of %v is too large for random data; each matrix may have %d elements", size, maxRandomElements)
	}
	o := Operands{
		Alpha: 0.7,
		A:     randomMatrix(g.In, size.M, size.K, rand.NewPCG(seed, 0)),
		B:     randomMatrix(g.In, size.N, size.K, rand.NewPCG(seed, 1)),
	}
	if g.In.IsInteger() {
		o.Alpha = 1
	}
	return o, nil
}

func randomMatrix(t dtype.Type, rows, columns int, source *rand.PCG) Matrix {
	powerOfTwo := func(spread uint64) float32 {
		return float32(int(1)<<(source.Uint64()%(2*spread+1))) / float32(int(1)<<spread)
	}
	m, _ := tensor.Generate(t, rows, columns, func(_ int, row []float32) {
		run := columns
		if t.ScaleBlock() > 0 {
			run = t.ScaleBlock()
		}
		for values := range slices.Chunk(row, run) {
			var limit float32 = 1
			switch t {
			case dtype.I8:
				limit = 127
			case dtype.I32:
				limit = 1 << 20
			case dtype.E4M3, dtype.E5M2:
				// Rows of different magnitudes make most exponents count in some element of D.
				limit = powerOfTwo(4)
			case dtype.NVFP4, dtype.MXFP4:
				// With equal scale factors, reading the wrong one would not show.
				limit = powerOfTwo(2)
			}
			for j := range values {
				values[j] = float32(int32(source.Uint64())) * (limit / (1 << 31))
			}
		}
	})
	return m
}

// poison is every byte of D before a run: a NaN in f16, and far beyond any result in the other types.
const poison = 0x7f

// Whole tiles of rows past the end should land in the guard, and not in a CPU driver's heap.
const (
	guardByte   = 0xa5
	guardBefore = 4 << 10
	guardAfter  = 256 << 10
)

// runGuarded calls run with a buffer that holds the initial bytes and has guards around it,
// and returns what became of those bytes.
func runGuarded(ctx context.Context, d device.Device, initial []byte, run func(device.Buffer) error) (result []byte, err error) {
	guard := bytes.Repeat([]byte{guardByte}, guardAfter)
	image := slices.Concat(guard[:guardBefore], initial, guard)
	whole, err := device.Upload(d, image)
	if err != nil {
		return nil, err
	}
	defer release(ctx, &err, whole.Free)
	// The buffer takes in the guard after it, since a Vulkan driver may drop writes past a binding's end.
	if err := run(whole.Slice(guardBefore, len(image)-guardBefore)); err != nil {
		return nil, err
	}
	if err := whole.Read(image); err != nil {
		return nil, err
	}
	before, result, after := image[:guardBefore], image[guardBefore:][:len(initial)], image[guardBefore+len(initial):]
	if i := firstDifference(before, guard[:guardBefore]); i >= 0 {
		return nil, fmt.Errorf("%w: the kernel wrote %d bytes before its output", ErrWrong, guardBefore-i)
	}
	if i := firstDifference(after, guard); i >= 0 {
		return nil, fmt.Errorf("%w: the kernel wrote at byte %d of an output of %d", ErrWrong, len(initial)+i, len(initial))
	}
	return result, nil
}

// firstDifference returns the first index at which two slices of one length differ, or -1.
func firstDifference(a, b []byte) int {
	if bytes.Equal(a, b) {
		return -1
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	return i
}

// checkWritten finds poison and NaNs anywhere in D, sampled or not.
func checkWritten(d Matrix) error {
	poisoned := float32(Matrix{Type: d.Type, Rows: 1, Columns: 1, Data: bytes.Repeat([]byte{poison}, 4)}.At(0, 0))
	var row []float32
	for i := range d.Rows {
		row = d.AppendRows(row[:0], i, i+1)
		for j, v := range row {
			if v == poisoned || math.IsNaN(float64(v)) {
				return fmt.Errorf("%w: D[%d][%d] was never written, or is NaN", ErrWrong, i, j)
			}
		}
	}
	return nil
}
