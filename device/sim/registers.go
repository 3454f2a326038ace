package sim

import (
	"maps"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Slots that every program has.
const (
	sinkSlot   slot = iota // takes results that are not wanted, up to 128 bits
	_                      //
	frameSlot              // the local address of the running function's variables
	stackSlot              // the first local address not in use
	windowSlot             // the part of a shared address that names the warp's own block
	carrySlot              // the carry flag, 0 or 1
	firstFreeSlot
)

// A registerMap gives a function's registers their slots. Compilers write each value to a fresh
// register, so most live only inside one basic block; those share slots, which keeps the file in cache.
type registerMap struct {
	program  *program
	function *ptx.Function
	lives    []life
	free     []slot
	// Scratch slots are kept apart from registers', so that they never have marks.
	scratchy   []slot
	scratchUse int // by the current instruction
	all        []slot
	lasting    []lastingRegister
	// watched marks the registers that may hold an operand of a wgmma. It is nil if there is none.
	watched []bool
}

// A lastingRegister is one that is not a temporary, and so may be read before it is written.
type lastingRegister struct {
	slot  slot
	index int32 // in its function
}

// registerName names the lasting register that has a slot.
func (p *program) registerName(s slot) string {
	for _, f := range append(slices.Collect(maps.Values(p.functions)), p.entry) {
		if i := slices.IndexFunc(f.lasting, func(r lastingRegister) bool { return r.slot == s }); i >= 0 {
			return string(f.source.AppendRegister([]byte("the register "), int(f.lasting[i].index)))
		}
	}
	return carryOperand.Name
}

type life struct {
	slot      slot // or 0 before the first use
	block     int  // counted from 1
	last      int  // statement
	writes    int  // the instructions that do
	temporary bool
}

// eachRegister visits the registers of an instruction, those that it reads first.
func eachRegister(f *ptx.Function, in ptx.Inst, visit func(register int, role ptx.Role)) {
	if guard := f.Guard(in); guard.IsSet() {
		visit(guard.Register(), ptx.In)
	}
	for _, results := range [...]bool{false, true} {
		for i, info := range ptx.Internal.Variant(in).Operands {
			for _, o := range f.Elements(in, i) {
				if o.Kind() == ptx.IndexedOperand {
					register, _ := o.Index()
					visit(register, ptx.In)
				}
				if o.Kind() == ptx.RegisterOperand && (info.Role == ptx.Out) == results {
					visit(o.Register(), info.Role)
				}
			}
		}
	}
}

func newRegisterMap(p *program, f *ptx.Function) registerMap {
	m := registerMap{program: p, function: f, lives: make([]life, len(f.Registers)), watched: wgmmaRegisters(f)}
	block := 1
	for i, in := range f.Body {
		if in.Kind() == ptx.LabelStatement {
			block++
		}
		if in.Kind() != ptx.InstructionStatement {
			continue
		}
		eachRegister(f, in, func(register int, role ptx.Role) {
			l := &m.lives[register]
			if l.block == 0 {
				r := f.Registers[register]
				l.block = block
				l.temporary = role == ptx.Out && !f.Guard(in).IsSet() && r.Type != ptx.B128 && r.Element == 0 &&
					!m.watches(register) && !inSignature(f, r.Declaration)
			}
			l.writes += int(flag(role != ptx.In))
			l.last, l.temporary = i, l.temporary && l.block == block
		})
	}
	return m
}

func (m *registerMap) watches(register int) bool { return m.watched != nil && m.watched[register] }

func (m *registerMap) fresh() slot {
	m.all = append(m.all, m.program.slots)
	m.program.slots++
	return m.program.slots - 1
}

func (m *registerMap) reused() slot {
	if len(m.free) == 0 {
		return m.fresh()
	}
	s := m.free[len(m.free)-1]
	m.free = m.free[:len(m.free)-1]
	return s
}

func (m *registerMap) slotOf(o ptx.Operand) slot { return m.slotAt(o.Register()) }

func (m *registerMap) slotAt(register int) slot {
	l := &m.lives[register]
	switch {
	case l.slot != 0:
	case l.temporary:
		l.slot = m.reused()
	default:
		l.slot = m.fresh()
		m.lasting = append(m.lasting, lastingRegister{l.slot, int32(register)})
		if m.function.Registers[register].Type == ptx.B128 {
			m.lasting = append(m.lasting, lastingRegister{m.fresh(), int32(register)})
		}
	}
	return l.slot
}

// scratch returns a slot that is good until the end of the current instruction.
func (m *registerMap) scratch() slot {
	if m.scratchUse++; m.scratchUse > len(m.scratchy) {
		m.scratchy = append(m.scratchy, m.fresh())
	}
	return m.scratchy[m.scratchUse-1]
}

// retire frees the slots that a statement was the last to use.
func (m *registerMap) retire(statement int) {
	m.scratchUse = 0
	eachRegister(m.function, m.function.Body[statement], func(register int, _ ptx.Role) {
		if l := &m.lives[register]; l.temporary && l.last == statement && l.slot != 0 {
			m.free, l.temporary = append(m.free, l.slot), false
		}
	})
}
