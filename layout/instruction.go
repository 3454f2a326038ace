package layout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
)

// Kind is the family of a tcgen05.mma, which decides how its instruction descriptor is read.
type Kind uint8

// The kinds. Those from KindMXF8F6F4 on are block-scaled.
const (
	KindF16 Kind = iota
	KindTF32
	KindF8F6F4
	KindI8
	KindMXF8F6F4
	KindMXF4
	KindMXF4NVF4
)

// kinds lists, for each kind, the format that each value of a descriptor's field stands for.
var kinds = [...]struct {
	name     string
	k        int
	operands [8]dtype.Type
	results  [4]dtype.Type
	scales   [2]dtype.Type
}{
	KindF16:      {"f16", 16, [8]dtype.Type{dtype.F16, dtype.BF16}, [4]dtype.Type{dtype.F16, dtype.F32}, [2]dtype.Type{}},
	KindTF32:     {"tf32", 8, [8]dtype.Type{2: dtype.TF32}, [4]dtype.Type{1: dtype.F32}, [2]dtype.Type{}},
	KindF8F6F4:   {"f8f6f4", 32, [8]dtype.Type{dtype.E4M3, dtype.E5M2, 0, dtype.E2M3, dtype.E3M2, dtype.E2M1}, [4]dtype.Type{dtype.F16, dtype.F32}, [2]dtype.Type{}},
	KindI8:       {"i8", 32, [8]dtype.Type{dtype.U8, dtype.I8}, [4]dtype.Type{2: dtype.I32}, [2]dtype.Type{}},
	KindMXF8F6F4: {"mxf8f6f4", 32, [8]dtype.Type{dtype.E4M3, dtype.E5M2, 0, dtype.E2M3, dtype.E3M2, dtype.E2M1}, [4]dtype.Type{dtype.F32}, [2]dtype.Type{1: dtype.UE8M0}},
	KindMXF4:     {"mxf4", 64, [8]dtype.Type{1: dtype.E2M1}, [4]dtype.Type{dtype.F32}, [2]dtype.Type{1: dtype.UE8M0}},
	KindMXF4NVF4: {"mxf4nvf4", 64, [8]dtype.Type{1: dtype.E2M1}, [4]dtype.Type{dtype.F32}, [2]dtype.Type{dtype.UE4M3, dtype.UE8M0}},
}

// BlockScaled reports whether the kind multiplies by scale factors.
func (k Kind) BlockScaled() bool { return k >= KindMXF8F6F4 }

// K returns the depth of one dense multiplication, which is always 32 bytes of shared memory.
func (k Kind) K() int {
	if int(k) >= len(kinds) {
		return 0
	}
	return kinds[k].k
}

// String returns a name such as "mxf4".
func (k Kind) String() string {
	if int(k) >= len(kinds) {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kinds[k].name
}

// InstructionDescriptor gives the shape and types of a tcgen05.mma.
type InstructionDescriptor struct {
	// Kind, Pair and WeightStationary repeat the instruction's .kind, .cta_group::2 and .ws. They are not encoded.
	Kind                   Kind
	Pair, WeightStationary bool

	M, N             int // of the whole pair, if there is one
	A, B, D          dtype.Type
	MajorA, MajorB   Major
	NegateA, NegateB bool
	Saturate         bool // KindI8 only

	// Scale is the format of the scale factors of a block-scaled kind. ScaleIDA and ScaleIDB
	// say at which byte of their tensor-memory cells the factors for this instruction start.
	Scale              dtype.Type
	ScaleIDA, ScaleIDB int

	// Sparse goes with the instruction's .sp. For kinds f16 and tf32, Selector is the column of the metadata past its address.
	Sparse   bool
	Selector int
	// K96 makes a dense FP4 product 96 deep, which only sm_103a can do.
	K96 bool
	// MaxShift is 0, 8, 16 or 32: how far later .ws instructions that reuse B will shift its columns.
	MaxShift int
}

// K returns the depth of the multiplication. A sparse A stores half of it.
func (d InstructionDescriptor) K() int {
	if d.K96 {
		return 96
	}
	return d.Kind.K() << flag(d.Sparse)
}

var maxShifts = []int{0, 8, 16, 32}

// Validate returns an error if the tensor core has no such multiplication.
func (d InstructionDescriptor) Validate() error {
	if int(d.Kind) >= len(kinds) {
		return fmt.Errorf("instruction descriptor: unknown %v", d.Kind)
	}
	if err := cmp.Or(d.validateTypes(), d.validateModes(), d.validateShape()); err != nil {
		return fmt.Errorf("instruction descriptor of kind %v: %w", d.Kind, err)
	}
	return nil
}

func oneOf(name string, e dtype.Type, allowed []dtype.Type) error {
	if e != 0 && slices.Contains(allowed, e) {
		return nil
	}
	allowed = slices.DeleteFunc(slices.Clone(allowed), func(e dtype.Type) bool { return e == 0 })
	return fmt.Errorf("the type of %s is %v; want one of %v", name, e, allowed)
}

func (d InstructionDescriptor) validateTypes() error {
	kind := &kinds[d.Kind]
	for _, err := range [...]error{oneOf("A", d.A, kind.operands[:]), oneOf("B", d.B, kind.operands[:]), oneOf("D", d.D, kind.results[:])} {
		if err != nil {
			return err
		}
	}
	switch {
	case d.Kind == KindF16 && (d.A != d.B || d.A == dtype.BF16 && d.D == dtype.F16):
		return fmt.Errorf("%v times %v into %v; want operands of one type, and f32 results for bf16", d.A, d.B, d.D)
	case d.MajorA > MNMajor || d.MajorB > MNMajor:
		return fmt.Errorf("majors are %d and %d; want KMajor or MNMajor", d.MajorA, d.MajorB)
	case d.MajorA == MNMajor && d.A.Bits() < 8 || d.MajorB == MNMajor && d.B.Bits() < 8:
		return fmt.Errorf("an operand narrower than 8 bits is MN-major; want K-major")
	case d.Kind == KindI8 && (d.NegateA || d.NegateB):
		return fmt.Errorf("an integer operand is negated; want no negation")
	case d.Kind != KindI8 && d.Saturate:
		return fmt.Errorf("saturation is set; only kind i8 has it")
	case !d.Kind.BlockScaled() && (d.Scale != 0 || d.ScaleIDA != 0 || d.ScaleIDB != 0):
		return fmt.Errorf("scale factors are named; only the block-scaled kinds have them")
	case !d.Kind.BlockScaled():
		return nil
	}
	step := d.Kind.K() / 32
	if d.K96 {
		step = 1
	}
	for _, id := range [...]int{d.ScaleIDA, d.ScaleIDB} {
		if id < 0 || id > 3 || id%step != 0 {
			return fmt.Errorf("a scale-factor id is %d; want a multiple of %d from 0 to 3", id, step)
		}
	}
	return oneOf("the scale factors", d.Scale, kind.scales[:])
}

func (d InstructionDescriptor) validateModes() error {
	switch {
	case d.WeightStationary && (d.Pair || d.Kind.BlockScaled()):
		return fmt.Errorf("it is weight-stationary; that needs one CTA, and a kind with no scale factors")
	case !slices.Contains(maxShifts, d.MaxShift) || d.MaxShift != 0 && !d.WeightStationary:
		return fmt.Errorf("the maximum shift is %d; want 0, or for .ws one of %v", d.MaxShift, maxShifts)
	case d.K96 && (d.Sparse || d.Kind < KindMXF4):
		return fmt.Errorf("the shape's K is 96; only dense products of kinds mxf4 and mxf4nvf4 have that")
	case d.Selector < 0 || d.Selector > 3 || d.Selector != 0 && (!d.Sparse || d.Kind > KindTF32):
		return fmt.Errorf("the sparsity selector is %d; want 0, or up to 3 for sparse products of kinds f16 and tf32", d.Selector)
	}
	return nil
}

func (d InstructionDescriptor) validateShape() error {
	ctas := d.CTAs()
	switch {
	case d.WeightStationary:
		widths := []int{64, 128, 256}[:3-flag(d.Sparse)]
		if !slices.Contains([]int{32, 64, 128}, d.M) || !slices.Contains(widths, d.N) {
			return fmt.Errorf("the shape's M is %d and its N %d; .ws wants 32, 64 or 128, and one of %v", d.M, d.N, widths)
		}
		return nil
	case d.Kind.BlockScaled() && d.Pair && (d.Sparse || d.K96) && d.M != 256:
		return fmt.Errorf("the shape's M is %d; want 256", d.M)
	case d.Kind.BlockScaled() && !d.Pair && d.M != 128:
		return fmt.Errorf("the shape's M is %d; want 128", d.M)
	case d.M != 64*ctas && d.M != 128*ctas:
		return fmt.Errorf("the shape's M is %d; want %d or %d", d.M, 64*ctas, 128*ctas)
	}
	step := 8 * ctas
	if d.Kind == KindI8 && (d.Pair || d.N > 32) || d.MajorB == MNMajor && d.B.Bits() == 8 {
		step *= 2
	}
	if d.N < step || d.N > 256 || d.N%step != 0 {
		return fmt.Errorf("the shape's N is %d; want a multiple of %d up to 256", d.N, step)
	}
	return nil
}

// CTAs returns the number of CTAs that share the multiplication.
func (d InstructionDescriptor) CTAs() int { return 1 + flag(d.Pair) }

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Encode returns the descriptor as tcgen05.mma takes it.
func (d InstructionDescriptor) Encode() (uint32, error) {
	if err := d.Validate(); err != nil {
		return 0, err
	}
	kind := &kinds[d.Kind]
	word := slices.Index(kind.operands[:], d.A)<<7 | slices.Index(kind.operands[:], d.B)<<10 |
		flag(d.NegateA)<<13 | flag(d.NegateB)<<14 | int(d.MajorA)<<15 | int(d.MajorB)<<16 | d.N>>3<<17 | d.M>>4<<24 |
		d.Selector | flag(d.Sparse)<<2
	if d.Kind.BlockScaled() {
		return uint32(word|d.ScaleIDB<<4|slices.Index(kind.scales[:], d.Scale)<<23|d.ScaleIDA<<29) | uint32(flag(d.K96))<<31, nil
	}
	return uint32(word|flag(d.Saturate)<<3|slices.Index(kind.results[:], d.D)<<4) | uint32(slices.Index(maxShifts, d.MaxShift))<<30, nil
}

// DecodeInstruction is the inverse of InstructionDescriptor.Encode.
func DecodeInstruction(kind Kind, pair bool, word uint32) (InstructionDescriptor, error) {
	return InstructionDescriptor{Kind: kind, Pair: pair}.decode(word)
}

// DecodeWeightStationary is DecodeInstruction for tcgen05.mma.ws.
func DecodeWeightStationary(kind Kind, word uint32) (InstructionDescriptor, error) {
	return InstructionDescriptor{Kind: kind, WeightStationary: true}.decode(word)
}

func (d InstructionDescriptor) decode(word uint32) (InstructionDescriptor, error) {
	kind := d.Kind
	if int(kind) >= len(kinds) {
		return d, d.Validate()
	}
	field := func(shift, width int) int { return int(word >> shift & (1<<width - 1)) }
	formats := &kinds[kind]
	d.A, d.B = formats.operands[field(7, 3)], formats.operands[field(10, 3)]
	d.NegateA, d.NegateB = field(13, 1) != 0, field(14, 1) != 0
	d.MajorA, d.MajorB = Major(field(15, 1)), Major(field(16, 1))
	d.N, d.M = field(17, 6)<<3, field(24, 5)<<4
	d.Selector, d.Sparse = field(0, 2), field(2, 1) != 0
	if kind.BlockScaled() {
		d.K96 = field(31, 1) != 0
		d.D, d.Scale, d.ScaleIDA, d.ScaleIDB = dtype.F32, formats.scales[field(23, 1)], field(29, 2), field(4, 2)
	} else {
		d.D, d.Saturate, d.MaxShift = formats.results[field(4, 2)], field(3, 1) != 0, maxShifts[field(30, 2)]
	}
	again, err := d.Encode()
	if err == nil && again != word {
		err = fmt.Errorf("instruction descriptor of kind %v: bits %#x are set, which are reserved; want 0", kind, again^word)
	}
	return d, err
}
