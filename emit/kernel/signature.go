package kernel

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/tensor"
)

// A format is a way to pass arguments.
type format uint8

const (
	cuda format = iota
	vulkan
	openCL
)

// A Signature turns the arguments that were declared through a [Kernel] into those of its target.
// Once the kernel is built, it is safe from any goroutine.
type Signature struct {
	name      string
	format    format
	arguments []*argument
	slots     []slot
}

// An argument is one that the user passes, with what the kernel's code has come to demand of it.
type argument struct {
	name  string
	index int
	kind  argumentKind
	t     dtype.Type
	rank  int
	// align and strideAlign are in bytes.
	align, strideAlign  int
	contiguous, written bool
}

type argumentKind uint8

const (
	numberArgument argumentKind = iota
	bufferArgument
	tensorArgument
)

// A slot is one that the target takes. Its axis counts from the end.
type slot struct {
	kind           slotKind
	argument, axis int
}

type slotKind uint8

const (
	literal slotKind = iota
	pointer
	extent
	stride
	launchSize
	blockCount
)

// Signature returns what makes the arguments of a kernel from [OnPTX] or [OnSPIRV]. It grows with the kernel.
func (k *Kernel) Signature() *Signature { return k.signature }

func (k *Kernel) declare(a *argument) bool {
	s := k.signature
	if !isIdentifier(a.name) || slices.ContainsFunc(s.arguments, func(other *argument) bool { return other.name == a.name }) {
		k.failf("an argument cannot be named %q; give each a name of its own, of letters, digits and underscores", a.name)
		return false
	}
	a.index, s.arguments = len(s.arguments), append(s.arguments, a)
	return k.validType(a.name, a.t)
}

func (k *Kernel) hidden(s slot, name string, t dtype.Type) (read func() Value) {
	if s.kind >= launchSize {
		name = "$" + name
	}
	k.signature.slots = append(k.signature.slots, s)
	get := k.target.param(name, regType(t))
	return func() Value { return k.scalar(t, get()) }
}

// Param adds an argument that is one number, such as device.F32(2), and returns it. That of a float under 32 bits is its code, as a uint16 or a uint8.
func (k *Kernel) Param(name string, t dtype.Type) Value {
	a := &argument{name: name, t: t}
	if !k.declare(a) {
		return Value{k: k}
	}
	return k.hidden(slot{kind: literal, argument: a.index}, name, t.Element())()
}

// A view is a tensor among a launch's arguments. No device takes it.
type view struct {
	device.Buffer
	layout tensor.Layout
}

// View returns a tensor as an argument of a kernel of this package.
func View(v tensor.View) device.Arg { return view{v.Buffer, v.Layout} }

// Args checks one argument for each Buffer, Param and Tensor, and returns those that the target takes for them.
func (s *Signature) Args(args ...device.Arg) ([]device.Arg, error) { return s.encode(args, 0, 0) }

// Holds returns an error unless the Buffer of a name has at least so many elements, among arguments that Args takes.
func (s *Signature) Holds(args []device.Arg, name string, elements int) error {
	i := slices.IndexFunc(s.arguments, func(a *argument) bool { return a.name == name && a.kind == bufferArgument })
	if i < 0 || i >= len(args) {
		return fmt.Errorf("%s is given no buffer named %s", s.name, name)
	}
	b, err := s.arguments[i].buffer(args[i])
	if t := s.arguments[i].t; err == nil && b.Size < t.Bytes(elements) {
		err = fmt.Errorf("it has %d bytes, and %d of %v take %d", b.Size, elements, t, t.Bytes(elements))
	}
	if err != nil {
		return fmt.Errorf("argument %s of %s: %w", name, s.name, err)
	}
	return nil
}

func (s *Signature) encode(args []device.Arg, size, blocks int) ([]device.Arg, error) {
	if len(args) != len(s.arguments) {
		names := make([]string, len(s.arguments))
		for i, a := range s.arguments {
			names[i] = a.name
		}
		return nil, fmt.Errorf("%s takes %d arguments (%s), and is given %d", s.name, len(names), strings.Join(names, ", "), len(args))
	}
	encoded := make([]device.Arg, 0, len(s.slots)+len(args))
	for _, slot := range s.slots {
		var err error
		switch slot.kind {
		case launchSize:
			encoded = append(encoded, device.U32(uint32(size)))
		case blockCount:
			encoded = append(encoded, device.U32(uint32(blocks)))
		default:
			a := s.arguments[slot.argument]
			if encoded, err = s.fill(encoded, slot, a, args[slot.argument]); err != nil {
				return nil, fmt.Errorf("argument %s of %s: %w", a.name, s.name, err)
			}
		}
	}
	return encoded, nil
}

func (s *Signature) fill(encoded []device.Arg, slot slot, a *argument, arg device.Arg) ([]device.Arg, error) {
	switch slot.kind {
	case literal:
		number, err := a.number(arg)
		return append(encoded, number), err
	case pointer:
		b, err := a.buffer(arg)
		if err != nil {
			return nil, err
		}
		return s.format.bind(encoded, b, a.t)
	}
	l := arg.(view).layout // Its pointer came first, and has been checked.
	n := l.Extent(slot.axis)
	if slot.kind == stride && n > 1 {
		n = l.Stride(slot.axis)
	} else if slot.kind == stride {
		n = 0 // So a tensor repeats along an axis of extent 1.
	}
	if n > math.MaxUint32 {
		return nil, fmt.Errorf("it is %v, and kernels hold extents and strides in 32 bits", l)
	}
	return append(encoded, device.U32(uint32(n))), nil
}

// number returns the bits that a parameter takes, which for a narrow type are a word.
func (a *argument) number(arg device.Arg) (device.Scalar, error) {
	bits, fits := arg.(device.Scalar)
	if numbers, ok := arg.(interface {
		Split() (device.Scalar, reflect.Type)
	}); ok {
		var t reflect.Type
		bits, t = numbers.Split()
		fits = (t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64) == (a.t.IsFloat() && !isNarrow(a.t)) && int(t.Size()) == len(bits)
	}
	if !fits || len(bits) != unitBytes(a.t) {
		return nil, fmt.Errorf("it is a %T, and must be one %v", arg, a.t)
	}
	if isNarrow(a.t) {
		var word [4]byte
		copy(word[:], bits)
		return binary.LittleEndian.AppendUint32(nil, binary.LittleEndian.Uint32(word[:])&(1<<a.t.Bits()-1)), nil
	}
	return bits, nil
}

func (a *argument) buffer(arg device.Arg) (device.Buffer, error) {
	b, isBuffer := arg.(device.Buffer)
	v, isView := arg.(view)
	switch {
	case isView:
		if err := a.admit(tensor.View{Layout: v.layout, Buffer: v.Buffer}); err != nil {
			return b, err
		}
		b = v.Buffer
	case a.kind == tensorArgument:
		return b, fmt.Errorf("it is a %T, and must be a tensor, as kernel.View gives it", arg)
	case !isBuffer:
		return b, fmt.Errorf("it is a %T, and must be a device.Buffer", arg)
	}
	if b.Offset%a.align != 0 {
		return b, fmt.Errorf("it starts at offset %d, and the kernel moves %d aligned bytes of it at a time", b.Offset, a.align)
	}
	return b, b.Validate()
}

func (a *argument) admit(v tensor.View) error {
	switch err := v.Err(); {
	case err != nil:
		return err
	case v.Type().Element() != a.t.Element():
		return fmt.Errorf("it is %v, and must be of %v", v.Layout, a.t)
	case a.kind == bufferArgument && !v.IsDense():
		return fmt.Errorf("it is %v, and must be dense; a kernel's Tensor takes strides", v.Layout)
	case a.kind == tensorArgument && v.Rank() > a.rank:
		return fmt.Errorf("it is %v, and must have at most %d axes", v.Layout, a.rank)
	case a.contiguous && !v.IsContiguous(-1):
		return fmt.Errorf("it is %v, and the kernel needs the elements of a row side by side", v.Layout)
	case a.written && v.Repeats():
		return fmt.Errorf("it is %v, so that some of the elements that the kernel writes lie in one place", v.Layout)
	}
	for axis := range v.Rank() - 1 {
		if a.strideAlign > 0 && v.Extent(axis) > 1 && v.Stride(axis)*storedBits(a.t)%(8*a.strideAlign) != 0 {
			return fmt.Errorf("it is %v, and the kernel moves %d aligned bytes of a row at a time", v.Layout, a.strideAlign)
		}
	}
	return nil
}

// bind appends what a target takes for a buffer. Vulkan and OpenCL take buffers only at aligned offsets, so they get the rest as a number.
func (f format) bind(encoded []device.Arg, b device.Buffer, t dtype.Type) ([]device.Arg, error) {
	whole := b.Whole()
	switch {
	case f == cuda:
		return append(encoded, b), nil
	case b.Offset+b.Size > whole.Size:
		return nil, errors.New("it reaches past the end of its allocation")
	case f == openCL:
		// Two parts of one allocation that overlap, as two ranges of a matrix's columns do, are undefined there.
		return append(encoded, whole, device.U64(uint64(b.Offset))), nil
	}
	skipped := b.Offset % device.Alignment
	size := min(intmath.RoundUp(skipped+b.Size, widestAccess), whole.Size-b.Offset+skipped)
	if elements := size * 8 / storedBits(t); elements > math.MaxInt32 || size > math.MaxUint32 {
		return nil, fmt.Errorf("%w: it spans %d elements in %d bytes, and Vulkan indexes with 32 bits; launch on parts of it", device.ErrUnsupported, elements, size)
	}
	return append(encoded, whole.Slice(b.Offset-skipped, size), device.U32(uint32(skipped/unitBytes(t)))), nil
}

// MaxSize is the largest size of a launch.
const MaxSize = math.MaxInt32

// A Built is a finished kernel. It is safe from any goroutine.
type Built struct {
	// Kernel is what a device loads.
	Kernel device.Kernel

	signature     *Signature
	itemsPerBlock int
	dependent     bool
}

// Launch checks one argument for each Buffer, Param and Tensor, and returns the launch of so many items, or blocks if the kernel has no [Kernel.Each].
// Its grid is folded to suit the device. A size of 0 gives an empty grid, which no device takes: skip that launch.
func (b *Built) Launch(size int, args ...device.Arg) (device.Launch, error) {
	if size < 0 || size > MaxSize {
		return device.Launch{}, fmt.Errorf("the size of a launch of %s is %d; it must be 0 to %d", b.signature.name, size, MaxSize)
	}
	blocks := intmath.CeilDiv(size, b.itemsPerBlock)
	grid := device.Dim3{X: blocks}
	// Every Vulkan device allows 65,535 blocks each way, and some no more.
	if b.signature.format == vulkan && blocks > math.MaxUint16 {
		grid.Y = (blocks + math.MaxUint16 - 1) / math.MaxUint16
		grid.X = intmath.CeilDiv(blocks, grid.Y)
	}
	encoded, err := b.signature.encode(args, size, blocks)
	if err != nil {
		return device.Launch{}, err
	}
	return device.Launch{Grid: grid, Args: encoded, Dependent: b.dependent}, nil
}

// Run loads the kernel, launches it once, waits for it, and releases it.
func (b *Built) Run(ctx context.Context, d device.Device, size int, args ...device.Arg) error {
	launch, err := b.Launch(size, args...)
	if err != nil || size == 0 {
		return err
	}
	return device.Run(ctx, d, b.Kernel, launch.Grid, launch.Args...)
}
