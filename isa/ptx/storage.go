package ptx

// This file holds the containers behind a module. A JIT builds many small modules and a compiler
// a few huge ones, so they start with no allocation of their own and grow with little copying.

// operandStore holds the operands of a module in chunks, which never move.
type operandStore struct {
	chunks [][]Operand
	last   []Operand
	used   int // of last
	count  int
}

// An operand's index is the number of its chunk, above so many bits of position.
const chunkBits = 12

// room returns space for n operands, which is used again unless keep is called.
func (s *operandStore) room(n int) []Operand {
	if s.used+n >= len(s.last) {
		s.open(n)
	}
	return s.last[s.used:][:n]
}

// open starts a chunk. A chunk above the usual size holds only one list, so its positions still fit in chunkBits.
func (s *operandStore) open(n int) {
	s.last, s.used = make([]Operand, max(min(max(s.count/3, 256), 1<<chunkBits), n)), 0
	s.chunks = append(s.chunks, s.last)
}

// keep claims the first n operands of the latest room, and returns their index.
func (s *operandStore) keep(n int) uint32 {
	index := (len(s.chunks)-1)<<chunkBits | s.used
	s.used += n
	s.count += n
	return uint32(index)
}

// next returns an index that is above those of all operands so far, and at most that of the next.
func (s *operandStore) next() uint32 {
	s.room(1)
	return s.keep(0)
}

func (s *operandStore) at(index uint32, n int) []Operand {
	return s.chunks[index>>chunkBits][index&(1<<chunkBits-1):][:n:n]
}

// scopedName is a name in one function, in the module, or in any function.
type scopedName struct {
	name  string
	scope int32 // a function's number, or one of the constants
}

const (
	moduleScope = -1
	anyFunction = -2
)

// nameTable maps names to symbols. Searching the first few is quicker than making a map for them.
type nameTable struct {
	first [12]scopedName
	ids   [12]SymbolID
	count int
	rest  map[scopedName]SymbolID
}

func (t *nameTable) add(name scopedName, id SymbolID) {
	if t.count < len(t.first) {
		t.first[t.count], t.ids[t.count] = name, id
		t.count++
		return
	}
	if t.rest == nil {
		t.rest = map[scopedName]SymbolID{}
	}
	t.rest[name] = id
}

func (t *nameTable) find(name scopedName) (id SymbolID, found bool) {
	for i := range t.first[:t.count] {
		if first := &t.first[i]; first.scope == name.scope && first.name == name.name {
			return t.ids[i], true
		}
	}
	if t.rest != nil {
		id, found = t.rest[name]
	}
	return id, found
}

// newModule allocates a module together with the room that a small kernel needs.
func newModule(target Target, versions versionRange) *Module {
	all := new(struct {
		Module
		functions [1]*Function
		chunks    [1][]Operand
		symbols   [12]Symbol
		body      [1]Inst
		operands  [72]Operand
	})
	m := &all.Module
	m.AddressSize, m.target, m.versions, m.owner = 64, target, versions, newOwner()
	m.Functions, m.Body, m.symbols = all.functions[:0], all.body[:0], all.symbols[:0]
	all.chunks[0] = all.operands[:]
	m.operands = operandStore{chunks: all.chunks[:], last: all.operands[:]}
	return m
}

// newRoomyFunction allocates a function together with the room that a small kernel needs.
func newRoomyFunction() *Function {
	all := new(struct {
		Function
		params    [6]SymbolID
		preamble  [6]Inst
		body      [28]Inst
		registers [24]Register
	})
	f := &all.Function
	f.Params, f.Preamble, f.Body, f.Registers = all.params[:0], all.preamble[:0], all.body[:0], all.registers[:0]
	return f
}
