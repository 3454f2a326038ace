package parser

import (
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// scopes resolves names. Each map holds only the innermost meaning of a name, and a closing brace brings back what it hid.
type scopes struct {
	names    map[string]*binding
	families map[string]*family
	recent   [64]*family // a cache of families, by the hash of their keys
	// Compilers start labels, parameters and registers differently, so a name's first character spares most searches.
	startsName, startsRange [utf8.RuneSelf]bool
	declared                []*binding // of all open blocks, in order
	blocks                  []block
	familyPool              pool[family]
	bindings                pool[binding]
	specials                map[specialName]ptx.Operand
	// excused holds the names whose declaration failed or whose lack was reported, and in which function; nil is all.
	excused map[string]*ptx.Function
	// denseBudget is how many more slots may be made before their registers are used, which bounds memory by the text's size.
	denseBudget       int
	slots             []uint32 // those that the function has been given
	expectedRegisters int64    // those of the ranges that the function has declared

	labels       labelTable
	labelPool    pool[label]
	openLabels   []*label // of all open blocks, in order
	mergedLabels map[ptx.SymbolID]*label
	rangedLabels int // the bytes of the names that ranges such as L<4> have stood for
}

// emptied returns scopes that know no names, but have the memory of these. All blocks must have closed.
func (s *scopes) emptied() scopes {
	for _, b := range s.declared {
		s.bindings.put(b)
	}
	for _, f := range s.families {
		s.familyPool.put(f)
	}
	clear(s.names)
	clear(s.families)
	return scopes{
		names: s.names, families: s.families, labels: s.labels, specials: s.specials,
		declared: s.declared[:0], blocks: s.blocks, openLabels: s.openLabels, slots: s.slots,
		bindings: s.bindings, familyPool: s.familyPool, labelPool: s.labelPool,
	}
}

type block struct {
	at       int // of its brace
	declared int // how many bindings there were before it
	labels   int // and how many labels
}

// binding is the meaning of a name, or of the numbered names that name<count> declares.
type binding struct {
	name   string
	symbol ptx.SymbolID
	depth  int
	hides  *binding
	wider  *binding // the nearest hidden range with more names
	family *family  // of a range, or of a name that ends in digits and starts like one
	before *binding // for such a name, the one declared before it in its family

	count    uint32 // 0 unless it is a range
	register ptx.Type
	vector   uint8
	// A member is made at its first use. Its slot then holds 1 + its index in the registers of user, or 1 + its symbol.
	user   *ptx.Function
	slot   [1]uint32
	dense  []uint32
	sparse map[uint32]uint32
}

// family is all that is declared with one stem, such as %r.
type family struct {
	key      stemKey  // 0 if the stem is too long for one
	numbered *binding // the innermost range
	single   *binding // the latest name such as %r7 that was declared alone
}

// noNumber stands for digits that are absent, or too many for any range.
const noNumber = ^uint32(0)

// safeDigits are so few that they cannot overflow a register's number.
const safeDigits = 9

// splitNumber parts a name from the digits at its end.
func splitNumber(name string) (stem string, number uint32) {
	i, scale, sum := len(name), uint64(1), uint64(0)
	for ; i > 0 && isDigit(name[i-1]); i-- {
		sum += scale * uint64(name[i-1]-'0')
		scale *= 10
	}
	if i == len(name) || len(name)-i > safeDigits+1 || sum > math.MaxInt32 {
		return name[:i], noNumber
	}
	return name[:i], uint32(sum)
}

// stemKey holds the bytes of a short stem, so that comparing two costs nothing.
type stemKey uint64

const stemKeyBytes = 8

func (k stemKey) with(c byte) stemKey { return k<<8 | stemKey(c) }

func (k stemKey) hash() int { return int(k * 0x9e3779b97f4a7c15 >> 58) }

func (p *parser) familyOf(stem string) *family {
	f := p.families[stem]
	if f != nil && f.key != 0 && f.numbered != nil {
		p.recent[f.key.hash()] = f
	}
	return f
}

// lookup returns the innermost binding of a name, and the name's number within it.
func (p *parser) lookup(name string) (*binding, uint32) {
	if !p.startsRange[name[0]] {
		if !p.startsName[name[0]] {
			return nil, 0
		}
		return p.names[name], 0
	}
	stem, number := splitNumber(name)
	if number == noNumber {
		return p.names[name], 0
	}
	f := p.familyOf(stem)
	if f == nil {
		return nil, 0
	}
	covering := f.numbered
	for covering != nil && number >= covering.count {
		covering = covering.wider
	}
	if f.single != nil {
		if b := p.names[name]; b != nil && (covering == nil || b.depth >= covering.depth) {
			return b, 0
		}
	}
	return covering, number
}

// declare adds a symbol to the module and to the current block.
func (p *parser) declare(s *ptx.Symbol, at int) ptx.SymbolID {
	name, id := s.Name, p.addSymbol(p.function, *s).Symbol()
	if p.fragment != nil && s.Kind != ptx.FunctionSymbol {
		p.module.Symbol(id).Name = p.fragment.rename(name)
	}
	b := p.bindings.take()
	*b = binding{name: name, symbol: id, depth: len(p.blocks), count: uint32(s.Count), vector: s.Vector}
	if s.Kind == ptx.VariableSymbol && s.Space == ptx.Reg {
		b.register = s.Type
	}
	if b.count != 0 {
		p.bindRange(b, at)
		if b.register != 0 {
			p.expectedRegisters += int64(b.count)
		}
	} else {
		p.bindName(b, at)
	}
	p.declared = append(p.declared, b)
	return id
}

func (p *parser) joinFamily(b *binding, stem string) *family {
	if b.family = p.familyOf(stem); b.family == nil {
		b.family = p.familyPool.take()
		*b.family = family{}
		for i := 0; i < len(stem) && len(stem) <= stemKeyBytes; i++ {
			b.family.key = b.family.key.with(stem[i])
		}
		put(&p.families, stem, b.family)
	}
	return b.family
}

func (p *parser) bindName(b *binding, at int) {
	b.hides = p.names[b.name]
	taken := b.hides != nil && b.hides.depth == b.depth || p.startsRange[b.name[0]] && p.declaredHere(b.name) != nil
	if l := p.labels.find(b.name); taken || l != nil && l.placed && l.depth == b.depth {
		p.redeclared(b.name, at)
	}
	if b.depth == 0 && ptx.Internal.IsPredefined(b.name) {
		p.report(at, "ptxas defines the name %s for itself; choose another", b.name)
	}
	if p.startsName[b.name[0]] = true; p.startsRange[b.name[0]] {
		p.joinAsSingle(b)
	}
	put(&p.names, b.name, b)
}

func (p *parser) joinAsSingle(b *binding) {
	if stem, number := splitNumber(b.name); number != noNumber {
		f := p.joinFamily(b, stem)
		b.before, f.single = f.single, b
	}
}

func (p *parser) bindRange(b *binding, at int) {
	if first := b.name[0]; !p.startsRange[first] {
		p.startsRange[first] = true
		for _, earlier := range p.declared {
			if earlier.name[0] == first {
				p.joinAsSingle(earlier)
			}
		}
	}
	f := p.joinFamily(b, b.name)
	if b.hides, f.numbered = f.numbered, b; b.hides != nil && b.hides.depth == b.depth {
		p.redeclared(b.name+"<"+strconv.Itoa(int(b.hides.count))+">", at)
		b.count, b.wider, b.hides = max(b.count, b.hides.count), b.hides.hides, b.hides.hides
		return
	}
	for b.wider = b.hides; b.wider != nil && b.wider.count <= b.count; {
		b.wider = b.wider.wider
	}
	for other := f.single; other != nil && other.depth == b.depth; other = other.before {
		if _, number := splitNumber(other.name); number < b.count {
			p.redeclared(other.name, at)
			return
		}
	}
}

func (p *parser) redeclared(name string, at int) {
	p.report(at, "%s is already declared in this scope; choose another name", shorten(name))
}

// declaredHere returns the binding of a name in the current block, or nil.
func (p *parser) declaredHere(name string) *binding {
	if b, _ := p.lookup(name); b != nil && b.depth == len(p.blocks) {
		return b
	}
	return nil
}

func (p *parser) openBlock(at int) {
	if len(p.blocks) >= MaxDepth {
		p.stop(at, "blocks nest more than %d deep", MaxDepth)
	}
	p.blocks = append(p.blocks, block{at: at, declared: len(p.declared), labels: len(p.openLabels)})
}

func (p *parser) closeBlock() {
	closed := p.blocks[len(p.blocks)-1]
	p.blocks = p.blocks[:len(p.blocks)-1]
	for i := len(p.declared) - 1; i >= closed.declared; i-- {
		b := p.declared[i]
		switch p.bindings.put(b); {
		case b.count != 0:
			b.family.numbered = b.hides
		case b.family != nil:
			b.family.single = b.before
			fallthrough
		default:
			p.restoreName(b)
		}
	}
	p.declared = p.declared[:closed.declared]
	p.closeLabels(closed.labels)
}

// pool hands out values in few allocations, and takes back those of blocks that have closed.
type pool[T binding | family | label] struct {
	free  []*T
	fresh []T
	made  int
}

func (p *pool[T]) take() *T {
	if n := len(p.free) - 1; n >= 0 {
		value := p.free[n]
		p.free = p.free[:n]
		return value
	}
	if len(p.fresh) == 0 {
		p.fresh = make([]T, min(p.made+8, 256))
		p.made += len(p.fresh)
	}
	value := &p.fresh[0]
	p.fresh = p.fresh[1:]
	return value
}

func (p *pool[T]) put(value *T) { p.free = append(p.free, value) }

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (p *parser) restoreName(b *binding) {
	if b.hides == nil {
		delete(p.names, b.name)
	} else {
		p.names[b.name] = b.hides
	}
}

// member returns the register or symbol that a number of a binding stands for. Of a vector register, it is the first element.
func (p *parser) member(b *binding, number uint32) ptx.Operand {
	if b.register == 0 && b.count == 0 {
		return p.module.Operand(b.symbol)
	}
	if b.user != p.function && b.register != 0 || b.dense == nil {
		p.makeSlots(b)
	}
	var slot uint32
	if int(number) < len(b.dense) {
		if slot = b.dense[number]; slot == 0 {
			slot = p.makeMember(b, number)
			b.dense[number] = slot
		}
	} else if slot = b.sparse[number]; slot == 0 {
		slot = p.makeMember(b, number)
		put(&b.sparse, number, slot)
	}
	if b.register == 0 {
		return p.module.Operand(ptx.SymbolID(slot - 1))
	}
	return p.function.Register(int(slot - 1))
}

func (p *parser) makeSlots(b *binding) {
	b.user, b.slot, b.sparse = p.function, [1]uint32{}, nil
	if b.dense = b.slot[:]; b.count > 1 && int(b.count) <= p.denseBudget {
		b.dense = p.newSlots(b)
		p.denseBudget -= int(b.count)
		if f := p.function; b.register != 0 {
			// People declare far more registers than they use; compilers do not.
			likely := int(min(p.expectedRegisters, 2*int64(max(cap(f.Body), len(f.Registers)))))
			f.Registers = slices.Grow(f.Registers, max(likely-len(f.Registers), 0))
		}
	}
}

// newSlots returns empty slots for a range. Those of a function's own ranges serve the next function again.
func (p *parser) newSlots(b *binding) []uint32 {
	n := int(b.count)
	if b.depth == 0 {
		return make([]uint32, n)
	}
	if cap(p.slots)-len(p.slots) < n {
		p.slots = make([]uint32, 0, n+cap(p.slots))
	} else {
		clear(p.slots[len(p.slots):][:n])
	}
	p.slots = p.slots[:len(p.slots)+n]
	return p.slots[len(p.slots)-n:]
}

func (p *parser) makeMember(b *binding, number uint32) (slot uint32) {
	if b.register == 0 {
		return uint32(p.memberSymbol(b, number).Symbol()) + 1
	}
	slot = uint32(len(p.function.Registers)) + 1
	for element := min(b.vector, 1); element <= b.vector; element++ {
		ptx.Internal.AddRegister(p.function, ptx.Register{Declaration: b.symbol, Number: number, Type: b.register, Element: element})
	}
	return slot
}

// memberSymbol makes a variable for one name of a range.
func (p *parser) memberSymbol(b *binding, number uint32) ptx.Operand {
	if b.count == 0 {
		return p.module.Operand(b.symbol)
	}
	s := *p.module.Symbol(b.symbol)
	s.Name, s.Count = s.Name+strconv.Itoa(int(number)), 0
	return p.addSymbol(s.Owner(), s)
}

// symbolNamed reads the name of a variable or function, outside any instruction.
func (p *parser) symbolNamed(want string) ptx.Operand {
	at, name := p.here(), p.name(want)
	b, number := p.lookup(name)
	switch {
	case b == nil:
		if o := p.fragment.find(name); o.IsSet() {
			return o
		}
		p.undeclared(name, at)
	case b.register != 0:
		p.fail(at, "%s is a register; want %s", name, want)
	}
	return p.member(b, number)
}

// undeclared abandons the statement, and reports the name unless that would repeat a mistake.
func (p *parser) undeclared(name string, at int) {
	stem, number := splitNumber(name)
	if p.isExcused(name) || p.isExcused(stem) {
		panic(abandon{})
	}
	if p.excuse(name); number != noNumber {
		p.excuse(stem) // one declaration is missing or too short, however many of its names are used
	}
	if f := p.familyOf(stem); f != nil && f.numbered != nil && number != noNumber {
		p.fail(at, "%s is not declared; %s<%d> ends at %[2]s%[4]d", name, stem, f.numbered.count, f.numbered.count-1)
	}
	if p.labels.find(name) != nil {
		p.fail(at, "%s is a label, which only a jump can name", shorten(name))
	}
	if name[0] == '%' {
		p.fail(at, "%s is not declared; declare it with .reg before its first use", shorten(name))
	}
	p.fail(at, "%s is not declared; declare it before its first use", shorten(name))
}

func (p *parser) isExcused(name string) bool {
	where, found := p.excused[name]
	return found && (where == nil || where == p.function)
}

// excuseNames excuses every name in a stretch of text that could not be read.
func (p *parser) excuseNames(start, end int) {
	for s := (scanner{text: p.text[:end], pos: start}); !s.atEnd(); s.pos = s.tokenEnd(s.pos) {
		if name := s.peekName(); name != "" {
			p.excuse(name)
		}
	}
}

func (p *parser) excuse(name string) {
	if !p.isExcused(name) {
		put(&p.excused, name, p.function)
	}
}
