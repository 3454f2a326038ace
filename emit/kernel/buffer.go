package kernel

import (
	"cmp"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// widestAccess is the most bytes that a thread moves at once.
const widestAccess = 16

// A Buffer is elements of one type in global or shared memory, numbered from 0. An index is one integer of 32 bits.
// Nothing checks it against the buffer's end.
type Buffer struct {
	k      *Kernel
	t      dtype.Type
	memory memory
	// argument is nil for shared memory.
	argument *argument
	// start is the element of the memory that has the index 0. It may be unset.
	start Value
	// strided is set once start depends on a tensor's strides.
	strided bool
}

// Buffer adds an argument that is a device.Buffer, or the [View] of a dense tensor of this type.
func (k *Kernel) Buffer(name string, t dtype.Type) Buffer {
	return k.buffer(&argument{name: name, kind: bufferArgument, t: t})
}

func (k *Kernel) buffer(a *argument) Buffer {
	if !k.declare(a) {
		return Buffer{k: k}
	}
	a.align = unitBytes(a.t)
	k.signature.slots = append(k.signature.slots, slot{kind: pointer, argument: a.index})
	return Buffer{k: k, t: a.t.Element(), memory: k.target.global(a.name, a.align), argument: a}
}

// unitBytes returns the size of what a memory's indexes count: elements, or pairs of those of 4 bits.
func unitBytes(t dtype.Type) int { return max(storedBits(t)/8, 1) }

// Shared returns a new array that the threads of a block share. Its contents are undefined.
// On Vulkan, to store less than a word of it at a time takes two atomic operations.
func (k *Kernel) Shared(name string, t dtype.Type, count int) Buffer {
	most := cmp.Or(k.on.SharedBytes, nvidia.StaticSharedBytes)
	switch {
	case !k.validType("Shared", t):
	case !isIdentifier(name) || count < 1:
		k.failf("Shared: the array %q has %d elements; it needs at least one, and a name of letters, digits and underscores", name, count)
	case count > 2*most || k.sharedBytes+(count*storedBits(t)+7)/8 > most:
		k.failf("Shared: %s has %d of %v, and other arrays %d bytes; the device has %d bytes for a block", name, count, t, k.sharedBytes, most)
	default:
		bytes := (count*storedBits(t) + 7) / 8
		k.sharedBytes += bytes
		return Buffer{k: k, t: t.Element(), memory: k.target.shared(name, unitBytes(t), bytes/unitBytes(t))}
	}
	return Buffer{k: k}
}

// Type returns the type of the elements.
func (b Buffer) Type() dtype.Type { return b.t }

// wide returns an index in the type that can count all of the memory's elements.
func (b Buffer) wide(i Value) Value {
	if b.argument == nil || b.k.signature.format == vulkan {
		return i.To(dtype.U32)
	}
	return i.To(dtype.U64)
}

func (b Buffer) index(what string, i Value) (Value, bool) {
	switch i = i.typed(dtype.U32); {
	case b.memory == nil:
		cmp.Or(b.k, i.k).failf("%s: the buffer is unset", what)
	case !b.k.usable(what, i):
	case i.n != 1 || !words.has(i.t):
		b.k.failf("%s: the index is %s, and must be one u32 or i32", what, i.describe())
	default:
		return i, true
	}
	return Value{k: b.k}, false
}

// From returns the buffer that starts at element i. Constant indexes into it cost no arithmetic.
func (b Buffer) From(i Value) Buffer {
	i, ok := b.index("From", i)
	if !ok {
		return Buffer{k: b.k}
	}
	return b.moved(b.wide(i))
}

// SPIRV returns an OpenCL kernel's pointer to the buffer's first byte, for instructions that the vocabulary lacks.
func (b Buffer) SPIRV() spirv.ID {
	m, ok := b.memory.(*spirvMemory)
	if !ok || !m.f.IsKernel() {
		b.k.failf("SPIRV: only the buffers of an OpenCL kernel have pointers")
		return 0
	}
	at, _ := b.address(b.k.Int(0))
	return m.pointer(at, dtype.U8, 1)
}

func (b Buffer) moved(by Value) Buffer {
	if b.start.IsSet() {
		by = b.start.Add(by)
	}
	b.start = by
	return b
}

// address returns where element i lies, and for a type of 4 bits its number in the whole memory.
func (b Buffer) address(i Value) (at address, element Value) {
	switch {
	case b.t.Bits() == 4:
		element = b.moved(b.wide(i)).start
		return address{start: element.Shr(b.k.Int(1))}, element
	case i.constant != nil && i.constant.whole >= 0 && i.constant.whole < 1<<24:
		return address{start: b.start, bytes: int(i.constant.whole) * unitBytes(b.t)}, element
	}
	return address{start: b.start, index: i}, element
}

// pieces splits an access to so many bytes into the widest that are all alike, and notes the alignment that they need.
func (b Buffer) pieces(bytes int) (size int, t dtype.Type, n int) {
	size = min(bytes&-bytes, widestAccess)
	if a := b.argument; a != nil {
		if a.align = max(a.align, size); b.strided {
			a.strideAlign = max(a.strideAlign, size)
		}
	}
	switch size {
	case 1:
		return size, dtype.U8, 1
	case 2:
		return size, dtype.U16, 1
	}
	t = regType(b.t)
	return size, t, size / t.Bytes(1)
}

// Load returns element i.
func (b Buffer) Load(i Value) Value { return b.LoadVector(i, 1) }

// LoadVector returns n elements from i on. Their address must be a multiple of the largest power of two, up to 16, that divides their bytes;
// a launch checks the part that the arguments have in that. Elements of 4 bits come one at a time, or in pairs.
func (b Buffer) LoadVector(i Value, n int) Value {
	k := b.k
	i, ok := b.index("Load", i)
	if !ok || n < 1 || n > maxLanes || n > 1 && n*b.t.Bits() == n*4 && n%2 != 0 {
		return k.failf("LoadVector: a vector cannot have %d of %v; it has 1 to %d lanes, in whole bytes", n, b.t, maxLanes)
	}
	at, element := b.address(i)
	bytes := n * storedBits(b.t) / 8
	if bytes == 0 {
		shift := element.To(dtype.U32).And(k.Int(1)).Shl(k.Int(2))
		return k.fromLanes(b.t, k.scalar(dtype.U32, b.memory.load(at, dtype.U8, 1)[0]).Shr(shift).And(k.Int(15)).regs)
	}
	size, t, count := b.pieces(bytes)
	v := Value{k: k, t: b.t, n: n}
	for range bytes / size {
		v.regs = append(v.regs, b.memory.load(at, t, count)...)
		at.bytes += size
	}
	if size < 4 {
		v.regs = k.join(v.regs, 8*size)
	}
	return v
}

// Store converts the lanes of v to the buffer's type, as [Value.To] does, and writes them from element i on.
// They are aligned as for [Buffer.LoadVector], and no other byte is touched. Elements of 4 bits go in pairs.
func (b Buffer) Store(i, v Value) {
	k := b.k
	i, ok := b.index("Store", i)
	if !ok || !k.usable("Store", v) {
		return
	}
	bits := v.n * storedBits(b.t)
	if v = v.To(b.t); !v.IsSet() || bits%8 != 0 {
		k.failf("Store: %s make no whole bytes; store them in pairs", v.describe())
		return
	}
	at, _ := b.address(i)
	size, t, count := b.pieces(bits / 8)
	regs := v.regs
	if size < 4 {
		regs = k.cut(regs, bits, 8*size)
	}
	for piece := range slices.Chunk(regs, count) {
		b.memory.store(at, t, piece)
		at.bytes += size
	}
	b.written()
}

func (b Buffer) written() {
	if b.argument != nil {
		b.argument.written = true
	}
}

// AtomicAdd adds v to element i as one step, and returns what was there before. Like the other atomic operations it orders no other access,
// and takes U32 and I32, and U64 and I64 where the device has such atomics. This one takes F32 too, and may flush its subnormals.
func (b Buffer) AtomicAdd(i, v Value) Value { return b.atomic("AtomicAdd", opAdd, i, v) }

// AtomicMin keeps the lesser of element i and v.
func (b Buffer) AtomicMin(i, v Value) Value { return b.atomic("AtomicMin", opMin, i, v) }

// AtomicMax keeps the greater of element i and v.
func (b Buffer) AtomicMax(i, v Value) Value { return b.atomic("AtomicMax", opMax, i, v) }

// AtomicAnd clears the bits of element i that v lacks.
func (b Buffer) AtomicAnd(i, v Value) Value { return b.atomic("AtomicAnd", opAnd, i, v) }

// AtomicOr sets the bits of element i that v has.
func (b Buffer) AtomicOr(i, v Value) Value { return b.atomic("AtomicOr", opOr, i, v) }

// AtomicXor flips the bits of element i that v has.
func (b Buffer) AtomicXor(i, v Value) Value { return b.atomic("AtomicXor", opXor, i, v) }

// AtomicSwap stores v as element i.
func (b Buffer) AtomicSwap(i, v Value) Value { return b.atomic("AtomicSwap", opSwap, i, v) }

// CompareAndSwap stores v as element i if that equals expected.
func (b Buffer) CompareAndSwap(i, expected, v Value) Value {
	return b.atomic("CompareAndSwap", opCompareAndSwap, i, v, expected)
}

func (b Buffer) atomic(what string, o op, i Value, operands ...Value) Value {
	k := b.k
	i, ok := b.index(what, i)
	if !ok || !k.usable(what, operands...) {
		return Value{k: k}
	}
	if isNarrow(b.t) || b.t.IsFloat() && (b.t != dtype.F32 || o != opAdd) {
		return k.failf("%s does not work on %v; it takes integers of 32 and 64 bits, and AtomicAdd also f32", what, b.t)
	}
	x := make([]reg, len(operands))
	for j, v := range operands {
		if v = v.typed(b.t); v.t != b.t || v.n != 1 {
			return k.failf("%s: the operand is %s, and must be one %v", what, v.describe(), b.t)
		}
		x[j] = v.regs[0]
	}
	at, _ := b.address(i)
	b.written()
	return k.scalar(b.t, b.memory.atomic(o, at, b.t, x...))
}
