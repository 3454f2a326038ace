package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// An operand is one of a product's, by name.
type operand struct {
	name string
	tensor.View
}

func (p Product) inputs() []operand {
	return []operand{{"A", p.A}, {"B", p.B}, {"C", p.C}, {"ScaleA", p.ScaleA}, {"ScaleB", p.ScaleB}, {"Groups", p.Groups}}
}

// Checked returns the product with its Size, α and β filled in, once it has what every GEMM of these types asks of its operands.
func (p Product) Checked(t Types) (Product, error) {
	given := p.Size
	if p = p.sized(t); given.N != 0 && t.Columns(given.N) != t.Columns(p.Size.N) || given.K != 0 && given.K != p.Size.K {
		return p, fmt.Errorf("matrix B is %dx%d, which does not suit an A of %v and a D of %v", given.N, given.K, p.A.Layout, p.D.Layout)
	}
	if err := p.validate(t); err != nil {
		return p, err
	}
	return p.filled(), nil
}

func (p Product) validate(t Types) error {
	s, out, batch, batchOfB := p.Size, t.Out, p.Batch(), p.Batch()
	if p.Groups.IsSet() {
		if batchOfB = p.Groups.Count(); p.Groups.Err() != nil || p.Groups.Rank() != 1 || !p.Groups.IsDense() || p.Groups.Type() != dtype.I32 && p.Groups.Type() != dtype.U32 || batch != 1 {
			return fmt.Errorf("the groups are %v, and D is %v; want a dense vector of i32 or u32, and one matrix", p.Groups.Layout, p.D.Layout)
		}
	}
	err := cmp.Or(
		operand{"D", p.D}.is(out, batch, s.M, t.Columns(s.N)), s.Validate(),
		operand{"A", p.A}.is(t.A(), batch, s.M, s.K), operand{"B", p.B}.is(t.In, batchOfB, s.N, s.K),
		operand{"ScaleA", p.ScaleA}.is(t.A().Scale(), batch, s.M, t.A().Scales(s.K)),
	)
	// Packed weights may have their scale factors inside.
	if p.ScaleB.IsSet() || !IsPacked(p.B) {
		err = cmp.Or(err, operand{"ScaleB", p.ScaleB}.is(t.In.Scale(), batchOfB, intmath.CeilDiv(s.N, t.BlockRows()), t.In.Scales(s.K)))
	}
	if p.C.IsSet() {
		err = cmp.Or(err, operand{"C", p.C}.is(out, batch, s.M, s.N))
	}
	switch {
	case err != nil:
		return err
	case out.IsInteger() && (orOne(p.Alpha) != 1 || orOne(p.Beta) != 1):
		return fmt.Errorf("α is %v and β %v, but an integer GEMM has none", p.Alpha, p.Beta)
	case t.Halves && p.C.IsSet():
		return errors.New("an epilogue that halves the columns takes no C")
	case p.D.Repeats():
		return fmt.Errorf("the result is %v, so that some of its elements lie in one place", p.D.Layout)
	}
	for _, o := range append(p.inputs(), operand{"D", p.D}) {
		if o.IsSet() {
			err = cmp.Or(err, CheckOffset(o.name, o.Buffer, o.Type().Bytes(1), ""))
		}
	}
	for _, o := range p.inputs() {
		if o.Overlaps(p.D) && (o.name != "C" || o.View != p.D) {
			return fmt.Errorf("matrix D overlaps %s; blocks would overwrite what others have yet to read. Only C may share D's memory, and then all of it", o.name)
		}
	}
	return err
}

// is checks an operand's type and shape. With no type, there must be no operand.
func (o operand) is(t dtype.Type, batch, rows, columns int) error {
	switch err := o.Err(); {
	case t == 0 && o.IsSet():
		return fmt.Errorf("%s is given, but its matrix's type has no scale factors; a tensor's own scale goes in α", o.name)
	case t == 0:
		return nil
	case err != nil:
		return fmt.Errorf("%s: %w", o.name, err)
	case IsPacked(o.View) && o.name != "C" && o.name != "D":
		return nil
	case o.Type() != t || o.Rank() < 2 || o.Rank() > 3 || o.Extent(-2) != rows || o.Extent(-1) != columns || o.Extent(-3) != 1 && o.Extent(-3) != batch:
		return fmt.Errorf("%s is %v; it must be %dx%d of %v, or a batch of %d such", o.name, o.Layout, rows, columns, t, batch)
	}
	return nil
}

// orOne returns 1 for a factor that is left out. Negative zero is not left out.
func orOne(x float32) float32 {
	if math.Float32bits(x) == 0 {
		return 1
	}
	return x
}

// filled returns the product with 1 for an α or a β that is left out, without a C that a β of zero drops, and with no batch of one.
// A matrix and its scale factors then have a batch, or neither has.
func (p Product) filled() Product {
	for _, v := range p.matrices() {
		if v.Rank() == 3 && v.Extent(0) == 1 {
			*v = v.Index(0, 0)
		}
	}
	for _, pair := range [...][2]*tensor.View{{&p.A, &p.ScaleA}, {&p.ScaleA, &p.A}, {&p.B, &p.ScaleB}, {&p.ScaleB, &p.B}} {
		if one, other := pair[0], pair[1]; one.Rank() == 2 && other.Rank() == 3 {
			*one = one.Repeated(other.Extent(0))
		}
	}
	if p.Alpha, p.Beta = orOne(p.Alpha), orOne(p.Beta); p.Beta == 0 || !p.C.IsSet() {
		p.C, p.Beta = tensor.View{}, 1
	}
	return p
}

// Stacked returns a checked batch that shares its B as one product, which reads B once, if its other matrices lie one below another.
// Any other product is returned as it is.
func (p Product) Stacked(t Types) Product {
	s, stacked := p.Size, p
	stacked.Size.M *= p.Batch()
	// Packed matrices lie end to end, and padding makes none smaller.
	severalOfB := p.B.Rank() == 3 || IsPacked(p.B) && p.B.Count() >= 2*t.In.Bytes(s.N*s.K)
	if p.Batch() == 1 || severalOfB || stacked.Size.Validate() != nil {
		return p
	}
	for _, v := range [...]*tensor.View{&stacked.A, &stacked.ScaleA, &stacked.C, &stacked.D} {
		if !v.IsSet() {
			continue
		}
		whole := v.Reshape(stacked.Size.M, v.Extent(-1))
		if v.Rank() != 3 || whole.Err() != nil {
			return p
		}
		*v = whole
	}
	return stacked
}

// Form returns the plainest form that takes a checked product as it lies.
func (p Product) Form() Form {
	turned := func(v tensor.View) bool { return !v.IsContiguous(-1) && v.IsContiguous(-2) }
	f := Form{TransposedA: turned(p.A), TransposedB: turned(p.B), Grouped: p.Groups.IsSet(), ConstantB: p.ConstantB}
	f.Strided = f.Grouped || p.Batch() > 1 || p.Beta != 1 ||
		!stored(p.A, f.TransposedA).IsDense() || !stored(p.B, f.TransposedB).IsDense() || !p.C.IsDense() || !p.D.IsDense()
	return f
}

func stored(v tensor.View, transposed bool) tensor.View {
	if transposed {
		return v.Transposed()
	}
	return v
}

// Takes returns an error that names the kernel's rule which a checked product breaks, if it breaks any.
func (g *GEMM) Takes(p Product) error {
	s := p.Size
	switch {
	case s.K == 0:
		return errors.New("the problem's K is 0; pad it with zeros, as Upload and Multiply do")
	case g.Form.Grouped != p.Groups.IsSet() || g.Form.ConstantB && !p.ConstantB:
		return fmt.Errorf("%w: the product has groups: %v, and a constant B: %v; the kernel's form is %+v", device.ErrUnsupported, p.Groups.IsSet(), p.ConstantB, g.Form)
	case !g.Form.Strided && (p.Batch() > 1 || p.Beta != 1):
		return fmt.Errorf("the batch is %d and β %v; both must be 1, unless the kernel's Form is Strided", p.Batch(), p.Beta)
	}
	return cmp.Or(
		g.checkMultiple("M", s.M, g.Multiple.M), g.checkMultiple("N", s.N, g.Multiple.N), g.checkMultiple("K", s.K, g.Multiple.K),
		g.Reads("A", p.A, g.Form.TransposedA, g.PackA), g.Reads("B", p.B, g.Form.TransposedB, g.PackB), g.Reads("C", p.C, false, nil), g.Reads("D", p.D, false, nil),
		g.Reads("ScaleA", p.ScaleA, false, g.PackScales), g.Reads("ScaleB", p.ScaleB, false, g.PackScales),
	)
}

func (g *GEMM) checkMultiple(name string, n, multiple int) error {
	if padded := intmath.RoundUp(n, multiple); padded != n {
		return fmt.Errorf("%s is %d, and must be a multiple of %d%s; pad it to %d with zeros, as Upload and Multiply do", name, n, multiple, because(g.Reason), padded)
	}
	return nil
}

// Reads returns an error unless the kernel can reach an operand as it lies.
func (g *GEMM) Reads(name string, v tensor.View, transposed bool, pack Packer) error {
	if !v.IsSet() {
		return nil
	}
	if IsPacked(v) != (pack != nil) {
		return fmt.Errorf("%s is %v; a kernel that has a Packer for it takes it packed, as Upload gives it, and no other does", name, v.Layout)
	}
	// The scale factors of these types are read one by one, unless they are packed.
	if g.AnyStrides || (g.In == dtype.E4M3Block || g.In == dtype.Int4 && pack == nil) && strings.HasPrefix(name, "Scale") {
		return nil
	}
	align := max(g.Align, v.Type().Bytes(1))
	if err := CheckOffset(name, v.Buffer, align, g.Reason); err != nil {
		return err
	}
	s := stored(v, transposed)
	fits := s.IsDense() || g.Form.Strided && s.IsContiguous(-1) && (s.Stride(-2) > 0 || s.Extent(-2) == 1)
	for axis := -3; axis < -1 && g.Form.Strided; axis++ {
		fits = fits && (s.Extent(axis) == 1 || s.Stride(axis)*s.Type().Bits()%(8*align) == 0)
	}
	if !fits {
		return fmt.Errorf("%s is %v; a kernel of the form %+v needs it to lie that way, with strides of a multiple of %d bytes%s", name, v.Layout, g.Form, align, because(g.Reason))
	}
	return nil
}

// CheckOffset returns an error, which ends with the reason, unless a buffer starts at a multiple of so many bytes.
func CheckOffset(name string, b device.Buffer, align int, reason string) error {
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

// Add adds the work for a checked product that the kernel Takes.
func (g *GEMM) Add(plan *Plan, p Product) {
	if g.Steps != nil {
		g.Steps(plan, &g.Kernel, p)
		return
	}
	launch, err := g.Plan(Problem{p.Size, p.Alpha, p.A.Buffer, p.B.Buffer, p.C.Buffer, p.D.Buffer, p.ScaleA.Buffer, p.ScaleB.Buffer, p.Extra}, plan.Device)
	plan.Fail(err)
	plan.Launch(&g.Kernel, launch)
}
