package sim

import (
	"cmp"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A flow is how one instruction passes marks from its operands to its results. It is made from the roles
// that the table gives them, so an instruction needs no code of its own to be followed soundly.
type flow struct {
	// slots is all that is looked at while values are defined: so many that it reads, the guard among them, and then its results.
	slots           []slot
	reads           int32
	inputs, results []port
	guard           operand
	// rule marks the results before the instruction runs. It is called only if an input has undefined bits in some lane.
	rule       rule
	pure       bool  // the instruction does nothing but write its results
	first, end int32 // its ops
	variant    *ptx.Variant
	// addressLanes are the lanes whose addresses the instruction looks at.
	addressLanes mask
}

type rule func(f *flow, w *warp, active mask)

// A port is a register or a constant that an instruction reads or writes.
type port struct {
	operand
	of       uint8 // which of the variant's operands it is, or is an element of
	width    uint8 // the bits that an input gives, or that the register of a result has
	conveyed bool  // the instruction's action moves its marks
}

// carryOperand stands for the carry flag, which no syntax shows.
var carryOperand = ptx.OperandInfo{Name: "the carry flag", Type: ptx.Pred}

func (f *flow) info(p port) *ptx.OperandInfo {
	if p.slot == carrySlot {
		return &carryOperand
	}
	return &f.variant.Operands[p.of]
}

func (w *warp) markIn(p port, lane int) mark {
	return w.markOf(p.operand, lane).only(lowBits(int(p.width)))
}

func (w *warp) markOut(p port, lane int, m mark) {
	w.setMark(p.operand, lane, m.only(lowBits(int(p.width))))
}

// follow passes the marks on for the running lanes, of which the active ones pass the guard.
func (w *warp) follow(f *flow, active mask) {
	if w.loads.inFlight() {
		w.loads.await(f.slots)
	}
	summary := w.marks.summary
	var spoiled mask
	for _, s := range f.slots[:f.reads] {
		spoiled |= summary[s].spoiled
	}
	if spoiled != 0 {
		w.followUndefined(f, active)
		return
	}
	for _, s := range f.slots[f.reads:] {
		summary[s].spoiled &^= active
	}
}

func (w *warp) followUndefined(f *flow, active mask) {
	// A guard on arithmetic is a select: what is not known is whether the results were written.
	var guards [warpSize]mark
	unsure := w.spoiled(f.guard) & w.running
	for l := range unsure.lanes() {
		if guards[l] = w.markOf(f.guard, l).only(1); !f.pure {
			w.useUndefined(l, guards[l], "guards the instruction")
		}
	}
	if active != 0 {
		f.rule(f, w, active)
	}
	for l := range unsure.lanes() {
		for _, p := range f.results {
			w.markOut(p, l, guards[l].spread(lowBits(64)).or(w.markOf(p.operand, l)))
		}
	}
}

// eachSpoiled calls mark for the active lanes that have an undefined input, and defines the results of the rest.
func (f *flow) eachSpoiled(w *warp, active mask, mark func(lane int)) {
	spoiled := f.spoiled(w) & active
	for l := range spoiled.lanes() {
		mark(l)
	}
	for _, p := range f.results {
		w.define(active&^spoiled, p.operand)
	}
}

func (f *flow) spoiled(w *warp) (lanes mask) {
	for _, p := range f.inputs {
		lanes |= w.spoiled(p.operand)
	}
	return lanes
}

// anyMark joins the marks of some inputs.
func (w *warp) anyMark(inputs []port, lane int) (m mark) {
	for _, p := range inputs {
		m = m.or(w.markIn(p, lane))
	}
	return m
}

// spoilResults makes a lane's results undefined if the mark is of an undefined value, and otherwise defined.
func (f *flow) spoilResults(w *warp, lane int, m mark) {
	for _, p := range f.results {
		bits := lowBits(64)
		if t := f.info(p).Type; t != 0 && !isSigned(t) {
			bits = lowBits(t.Bits())
		}
		w.markOut(p, lane, m.spread(bits))
	}
}

// mixing is the rule for arithmetic of which nothing more is known: any undefined bit spoils all the results.
func mixing(f *flow, w *warp, active mask) {
	f.eachSpoiled(w, active, func(l int) { f.spoilResults(w, l, w.anyMark(f.inputs, l)) })
}

// acting is the rule for an instruction with effects: all that it reads must be defined, but for what it only conveys.
func acting(f *flow, w *warp, active mask) {
	for _, p := range f.inputs {
		if lanes := w.spoiled(p.operand) & active; lanes != 0 && !p.conveyed {
			if f.info(p).Address {
				lanes &= f.addressLanes
			}
			f.demand(w, p, lanes)
		}
	}
	for _, p := range f.results {
		if !slices.ContainsFunc(f.inputs, func(in port) bool { return in.conveyed && in.slot == p.slot }) {
			w.define(active, p.operand)
		}
	}
}

// demand reports an input that is undefined in any of some lanes.
func (f *flow) demand(w *warp, p port, lanes mask) {
	for l := range lanes.lanes() {
		m := w.markIn(p, l)
		switch info := f.info(p); {
		case m.bits == 0:
			continue
		case info.Address:
			w.useUndefined(l, m, isAnAddress)
		default:
			w.useUndefined(l, m, "is used as the operand "+info.Name)
		}
		return
	}
}

// flowDecoder is the part of a decoder that makes flows.
type flowDecoder struct {
	flows    slab[flow]
	portSlab slab[port]
	portList []port
	slotSlab slab[slot]

	// The instruction's family may set these.
	conveyed     [][]operand
	addressLanes mask
}

// conveys says that the instruction's action moves the marks of these operands itself, and sets those of any result among them.
func (d *decoder) conveys(lists ...[]operand) { d.conveyed = append(d.conveyed, lists...) }

// addFlow gives the ops of the instruction, from first on, their flow.
func (d *decoder) addFlow(x ptx.Instruction, first int) {
	code, v := d.program.code, ptx.Internal.Variant(d.inst)
	conveyed, addressLanes := d.conveyed, cmp.Or(d.addressLanes, allLanes)
	if d.conveyed, d.addressLanes = d.conveyed[:0], 0; first == len(code) || d.err != nil {
		return
	}
	e := &v.Effects
	f := flow{
		variant: v, first: int32(first), end: int32(len(code)), guard: operand{slot: max(d.template.guard, sinkSlot)},
		inputs: d.ports(ptx.Out, e.Reads), results: d.ports(ptx.In, e.Writes), addressLanes: addressLanes,
	}
	if len(f.inputs)+len(f.results) == 0 && d.template.guard == noGuard {
		return
	}
	acts := (e.Reads|e.Writes)&^ptx.CarryFlag != 0 || e.Orders || e.Control || len(e.Async)+len(e.Waits) > 0
	switch f.rule = d.ruleOf(x); {
	case f.rule != nil:
	case acts || len(conveyed) > 0 || len(f.results) == 0:
		f.rule = acting
	case e.Convergent != "":
		f.rule = pooling
	default:
		f.rule = mixing
	}
	_, allocates := x.(*ptx.Alloca)
	f.pure = !acts && !allocates && e.Convergent == "" && len(f.results) > 0
	for i := range f.inputs {
		if p := &f.inputs[i]; len(conveyed) > 0 && !f.info(*p).Address {
			p.conveyed = slices.ContainsFunc(conveyed, func(list []operand) bool { return slices.Contains(list, p.operand) })
		}
	}
	slots := append(make([]slot, 0, 16), f.guard.slot)
	for _, p := range f.inputs {
		slots = append(slots, p.slot)
	}
	slots = slices.DeleteFunc(slots, func(s slot) bool { return s == sinkSlot })
	f.reads = int32(len(slots))
	for _, p := range f.results {
		slots = append(slots, p.slot)
	}
	f.slots = d.slotSlab.take(slots...)
	code[first].flow = &d.flows.take(f)[0]
	if d.program.gpu.config.stops() {
		d.watchResults(code[first].flow)
	}
}

// ports lists the elements of the instruction's operands, but for those of one role, and the carry flag if it is among the resources.
func (d *decoder) ports(except ptx.Role, resources ptx.Resources) []port {
	f, operands, list := d.function.source, ptx.Internal.Variant(d.inst).Operands, d.portList[:0]
	for i := range operands {
		info := &operands[i]
		if info.Role == except {
			continue
		}
		for _, o := range f.Elements(d.inst, i) {
			p := port{of: uint8(i), width: uint8(min(info.Type.Bits(), 64))}
			switch o.Kind() {
			case ptx.IndexedOperand:
				register, _ := o.Index()
				o = f.Register(register)
				fallthrough
			case ptx.RegisterOperand:
				bits := o.Type().Bits()
				if p.slot = d.registers.slotOf(o); except == ptx.In || p.width == 0 || info.Address || bits < int(p.width) {
					p.width = uint8(min(bits, 64))
				}
				if bits == 128 && (except == ptx.In || info.Type == 0 || info.Type.Bits() == 128) {
					list = append(list, p)
					p.slot++
				}
			case ptx.IntOperand, ptx.F32Operand, ptx.F64Operand:
				p.operand = d.constant(literal(o, info.Type))
			case ptx.SpecialOperand:
				p.slot = d.specials[o]
			case ptx.BlankOperand:
			default:
				continue
			}
			list = append(list, p)
		}
	}
	if resources&ptx.CarryFlag != 0 {
		list = append(list, port{operand: operand{slot: carrySlot}, width: 1})
	}
	d.portList = list
	return d.portSlab.take(list...)
}

// A slab hands out small slices from few allocations.
type slab[T any] struct{ room []T }

func (s *slab[T]) take(items ...T) []T {
	if len(items) > cap(s.room)-len(s.room) {
		s.room = make([]T, 0, max(len(items), min(cap(s.room)+cap(s.room)/2, 1024), 8))
	}
	s.room = append(s.room, items...)
	return slices.Clip(s.room[len(s.room)-len(items):])
}
