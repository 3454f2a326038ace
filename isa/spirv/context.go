package spirv

import "slices"

// NumberType is an integer or float type.
type NumberType struct {
	Width    uint32 // in bits
	Float    bool
	Signed   bool
	Encoding Optional[uint32] // a float's FPEncoding
}

// Words returns how many words a literal of the type takes.
func (t NumberType) Words() int { return max(1, int((uint64(t.Width)+31)/32)) }

// Context remembers what decides how later instructions of a module are read:
// the types of values, the widths of types, and the imported sets.
type Context struct {
	grammar *Grammar
	types   IDTable[ID]
	owner   valueTypes // if set, it stands in for types
	numbers numberTypes
	imports map[ID]importedSet
}

type valueTypes interface{ TypeOf(value ID) ID }

// numberTypes is a map that is quick to make and to search while it is as small as a module's usually is.
type numberTypes struct {
	ids   [6]ID
	first [6]NumberType
	count int
	rest  map[ID]NumberType
}

func (n *numberTypes) set(id ID, number NumberType) {
	i := slices.Index(n.ids[:n.count], id)
	if i < 0 && n.count < len(n.ids) {
		i, n.ids[n.count] = n.count, id
		n.count++
	}
	if i >= 0 {
		n.first[i] = number
		return
	}
	if n.rest == nil {
		n.rest = map[ID]NumberType{}
	}
	n.rest[id] = number
}

type importedSet struct {
	set  *ExtSet
	name string
}

// NewContext returns an empty context. Ids below size are quickest, and take
// memory for all before them, so it should not exceed the input's length: see [Header.IDs].
func NewContext(grammar *Grammar, size int) Context {
	return Context{grammar: grammar, types: NewIDTable[ID](size)}
}

// Grammar returns the grammar that instructions are read by.
func (c *Context) Grammar() *Grammar { return c.grammar }

// Define notes what an instruction defines. It passes over one that is too short to define anything.
func (c *Context) Define(info *InstructionInfo, in Raw) {
	if len(in) < 3 {
		return
	}
	if info.Traits.ResultWord() == 2 {
		if c.owner == nil {
			c.types.Set(ID(in[2]), ID(in[1]))
		}
		return
	}
	switch result := ID(in[1]); info.Opcode {
	case OpcodeTypeInt:
		c.numbers.set(result, NumberType{Width: in[2], Signed: len(in) > 3 && in[3] != 0})
	case OpcodeTypeFloat:
		number := NumberType{Width: in[2], Float: true}
		if len(in) > 3 {
			number.Encoding = Some(in[3])
		}
		c.numbers.set(result, number)
	case OpcodeExtInstImport:
		name, _ := StringBytes(in[2:])
		if c.imports == nil {
			c.imports = map[ID]importedSet{}
		}
		c.imports[result] = importedSet{c.grammar.Set(string(name)), string(name)}
	}
}

// TypeOf returns the type of a value, or 0.
func (c *Context) TypeOf(value ID) ID {
	if c.owner != nil {
		return c.owner.TypeOf(value)
	}
	return c.types.Get(value)
}

// NumberType returns what an id stands for, if it is an integer or float type.
func (c *Context) NumberType(id ID) (NumberType, bool) {
	if i := slices.Index(c.numbers.ids[:c.numbers.count], id); i >= 0 {
		return c.numbers.first[i], true
	}
	number, ok := c.numbers.rest[id]
	return number, ok
}

// Import returns the set that an id imports, nil if the grammar lacks it, and its name in the module.
func (c *Context) Import(id ID) (set *ExtSet, name string) {
	imported := c.imports[id]
	return imported.set, imported.name
}

// IDTable maps ids to values, in memory that is bounded by the input and not by the ids in it.
type IDTable[T any] struct {
	limit  int // ids below it are kept in dense
	dense  []T
	sparse map[ID]T
}

// NewIDTable returns an empty table. Size is as for [NewContext].
func NewIDTable[T any](size int) IDTable[T] { return IDTable[T]{limit: size} }

// Get returns the value of an id, or the zero value.
func (t *IDTable[T]) Get(id ID) T {
	if uint(id) < uint(len(t.dense)) {
		return t.dense[id]
	}
	return t.sparse[id]
}

// Set gives an id a value.
func (t *IDTable[T]) Set(id ID, value T) {
	if uint(id) < uint(len(t.dense)) {
		t.dense[id] = value
	} else {
		t.grow(id, value)
	}
}

func (t *IDTable[T]) grow(id ID, value T) {
	if int64(id) >= int64(t.limit) {
		if t.sparse == nil {
			t.sparse = map[ID]T{}
		}
		t.sparse[id] = value
		return
	}
	dense := make([]T, min(t.limit, 8*int(id)+256))
	copy(dense, t.dense)
	dense[id], t.dense = value, dense
}
