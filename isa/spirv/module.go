package spirv

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
)

// Module is a decoded module, to be read or edited. Untouched, it encodes to the bytes it came from.
type Module struct {
	Header
	BigEndian bool

	// Instructions holds pointers to structs, such as *OpIAdd. An instruction
	// that no struct can hold word for word, such as one with an unknown opcode, is a [Raw].
	Instructions []Instruction

	words int // how many it had when decoded
}

// Structs is a source of more structs for [Decode]: an overlay's package has
// one named Overlay, and an extended set's package one named Structs.
type Structs interface {
	structFor(in Raw, context *Context) Decodable
}

func (o *Overlay) structFor(in Raw, _ *Context) Decodable {
	if o.New == nil {
		return nil
	}
	return o.New(in.Opcode())
}

// ExtStructs makes the structs of an extended set. Its names are those of [ExtSet].
type ExtStructs struct {
	ImportName, Prefix string
	New                func(number uint32) Decodable
}

func (s *ExtStructs) structFor(in Raw, context *Context) Decodable {
	var ext OpExtInst
	if in.Opcode() != OpcodeExtInst || ext.Decode(in) != nil {
		return nil
	}
	if _, name := context.Import(ext.Set); !imports(name, s.ImportName, s.Prefix) {
		return nil
	}
	return s.New(ext.Instruction)
}

// Fault is a mistake at one instruction of a module.
type Fault struct {
	Instruction int // counted from 1
	Word        int // where it starts, counted from 0 at the magic number
	Err         error
}

// Error returns the place and the mistake.
func (f *Fault) Error() string {
	return fmt.Sprintf("instruction %d, at word %d: %v", f.Instruction, f.Word, f.Err)
}

// Unwrap returns the mistake.
func (f *Fault) Unwrap() error { return f.Err }

// Decode reads a binary module of either byte order. It fails only if the
// data is not a header and whole instructions: use [Check] to judge them.
func Decode(data []byte, more ...Structs) (*Module, error) {
	header, words, err := ReadBinary(bytes.Clone(data))
	if err != nil {
		return nil, err
	}
	var pool structPool
	count, err := pool.count(words)
	if err != nil {
		return nil, err
	}
	var overlays []*Overlay
	for _, structs := range more {
		if overlay, ok := structs.(*Overlay); ok {
			overlays = append(overlays, overlay)
		}
	}
	grammar, err := core.Extend(overlays...)
	if err != nil {
		return nil, err
	}
	m := &Module{header, isBigEndian(data), make([]Instruction, count), len(words)}
	context := NewContext(grammar, header.IDs(words))
	for i := range m.Instructions {
		length := words[0] >> 16
		in := Raw(words[:length:length])
		m.Instructions[i], words = decodeOne(in, &context, &pool, more), words[length:]
		if info := grammar.Instruction(in.Opcode()); info != nil {
			context.Define(info, in)
		}
	}
	return m, nil
}

func decodeOne(in Raw, context *Context, pool *structPool, more []Structs) Instruction {
	for _, structs := range more {
		if typed := structs.structFor(in, context); typed != nil && typed.Decode(in) == nil {
			return typed
		}
	}
	typed := pool.next(in.Opcode())
	if cases, ok := typed.(*OpSwitch); ok && len(in) > 1 {
		selector, known := context.NumberType(context.TypeOf(ID(in[1])))
		if !known || selector.Words() > 2 {
			return in
		}
		cases.Wide = selector.Words() == 2
	}
	if typed == nil || typed.Decode(in) != nil {
		return in
	}
	return typed
}

// NewID returns an id that the module does not use yet, and raises its Bound.
func (m *Module) NewID() ID {
	m.Bound = max(m.Bound, 1) + 1
	return m.Bound - 1
}

// Append adds the encoded module to dst. On an error it adds nothing.
func (m *Module) Append(dst []uint32) ([]uint32, error) {
	if size := HeaderWords + m.words; cap(dst)-len(dst) < size {
		dst = append(make([]uint32, 0, len(dst)+size+size/32), dst...)
	}
	words := m.Header.Append(dst)
	for i, in := range m.Instructions {
		if in == nil {
			return dst, &Fault{i + 1, len(words) - len(dst), errors.New("it is nil; delete it from Instructions")}
		}
		var err error
		if words, err = in.Append(words); err != nil {
			return dst, &Fault{i + 1, len(words) - len(dst), err}
		}
	}
	return words, nil
}

// Bytes returns the encoded module, in its byte order.
func (m *Module) Bytes() ([]byte, error) {
	words, err := m.Append(nil)
	if err != nil {
		return nil, err
	}
	if m.BigEndian {
		words = swapBytes(words)
	}
	return Bytes(words), nil
}

// All yields the index and the struct of each instruction of one type, as in All[*OpVariable](m).
func All[T Instruction](m *Module) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i, in := range m.Instructions {
			if typed, ok := in.(T); ok && !yield(i, typed) {
				return
			}
		}
	}
}
