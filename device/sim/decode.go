package sim

import (
	"fmt"
	"math"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// families lists the decoders of instructions. Each makes the ops for the instructions that
// it models and returns true, or returns false for one that is not its own.
var families = [...]func(*decoder, ptx.Instruction) bool{
	(*decoder).vectorArithmetic,
	(*decoder).floatArithmetic,
	(*decoder).integerArithmetic,
	(*decoder).logic,
	(*decoder).comparison,
	(*decoder).conversion,
	(*decoder).floatFunction,
	(*decoder).bitField,
	(*decoder).carryChain,
	(*decoder).acrossWarp,
	(*decoder).move,
	(*decoder).control,
	(*decoder).loadStore,
	(*decoder).atomic,
	(*decoder).addressing,
	(*decoder).barrier,
	(*decoder).mbarrier,
	(*decoder).asyncCopy,
	(*decoder).bulkCopy,
	(*decoder).tensorCopy,
	(*decoder).matrixMove,
	(*decoder).mma,
	(*decoder).wgmma,
	(*decoder).tensorMemory,
	(*decoder).tensorCore,
	(*decoder).video,
}

// A decoder turns a module's instruction records into a program's ops.
type decoder struct {
	program    *program
	module     *ptx.Module
	sourceMap  sourceMap
	functionOf map[*ptx.Function]*function
	order      []*function
	homes      map[ptx.SymbolID]home
	labels     map[ptx.SymbolID]*int32
	constants  map[uint64]*values
	specials   map[ptx.Operand]slot
	places     map[placesKey]places
	err        error
	flowDecoder
	lineages lineageDecoder

	atomics atomicFacts

	// These describe what is being decoded.
	function  *function
	registers registerMap
	inst      ptx.Inst
	template  op
}

func newDecoder(p *program, m *ptx.Module, origins []uintptr) *decoder {
	return &decoder{
		program: p, module: m, sourceMap: sourceMap{m, origins}, functionOf: map[*ptx.Function]*function{},
		homes: map[ptx.SymbolID]home{}, labels: map[ptx.SymbolID]*int32{}, constants: map[uint64]*values{}, specials: map[ptx.Operand]slot{},
		places: map[placesKey]places{}, lineages: newLineageDecoder(p),
	}
}

// decodeKernel puts callees at lower addresses than their callers. Lanes at
// the lowest address run first, so those in a call return before the rest go on.
func (d *decoder) decodeKernel(entry *ptx.Function) error {
	d.reach(entry)
	if err := d.placeVariables(entry); err != nil {
		return err
	}
	d.program.entry = d.functionOf[entry]
	for _, f := range d.order {
		d.decodeFunction(f)
	}
	return d.err
}

func (d *decoder) decodeFunction(f *function) {
	d.function, f.entry = f, int32(len(d.program.code))
	d.program.code = slices.Grow(d.program.code, len(f.source.Body)+1)
	d.registers = newRegisterMap(d.program, f.source)
	d.bindSignature(f)
	d.startLineages(f.source)
	for i, in := range f.source.Body {
		switch {
		case d.err != nil:
			return
		case in.Kind() == ptx.LabelStatement:
			*d.label(in.Symbol()) = int32(len(d.program.code))
			d.lineages.labels++
		case in.Kind() == ptx.InstructionStatement:
			d.decodeInstruction(in, i)
			d.registers.retire(i)
		}
	}
	d.template.guard = noGuard
	d.ret()
	f.slots, f.lasting = d.registers.all, d.registers.lasting
}

func (d *decoder) decodeInstruction(in ptx.Inst, statement int) {
	f := d.function.source
	d.inst, d.template = in, op{guard: noGuard, line: in.Line, mnemonic: ptx.Internal.Variant(in).Mnemonic, function: d.function, statement: int32(statement)}
	if guard := f.Guard(in); guard.IsSet() {
		d.template.guard = d.registers.slotOf(guard)
		if guard.Negated() {
			d.template.invert = allLanes
		}
	}
	x := ptx.Lift(f, in)
	if tooNew(ptx.Internal.Variant(in), x) {
		d.refuse(newFeatureOf(ptx.Internal.Variant(in)))
		return
	}
	d.checkWgmmaRegisters(x)
	d.keepInStep()
	d.profile(x)
	first := len(d.program.code)
	for _, family := range families {
		if family(d, x) {
			d.addFlow(x, first)
			d.traceLineage(x)
			return
		}
	}
	d.refuse(featureOf(d.template.mnemonic))
}

// keepInStep orders an access to shared or global memory after all those of its warp, on a target whose lanes run in lockstep.
func (d *decoder) keepInStep() {
	if e := d.inst.Effects(); d.program.lockstep && (e.Reads|e.Writes)&(ptx.Shared.Resources()|ptx.Global.Resources()) != 0 {
		d.emit(func(w *warp, _ mask) { w.synchronise(w.alive) })
	}
}

// refuse fails the load, because the instruction, or the given aspect of it, is not modelled. It returns true, as a family does for its own.
func (d *decoder) refuse(aspect string) bool {
	if aspect != "" {
		aspect = " " + aspect
	}
	if d.err == nil {
		d.err = fmt.Errorf("line %d%s: %w: the simulator does not model %s%s", d.inst.Line, d.template.source().suffix(), device.ErrUnsupported, d.template.mnemonic, aspect)
	}
	return true
}

// emit adds an op under the instruction's guard. It returns true, as a family does for its own.
func (d *decoder) emit(run action) bool {
	o := d.template
	o.run = run
	d.program.code = append(d.program.code, o)
	return true
}

// collective adds an op that waits for the lanes named by a member mask, and then runs once
// for all of them. An unset mask names the whole warp. The action must not block. It orders no memory.
func (d *decoder) collective(memberMask ptx.Operand, run action) bool {
	members := d.constant(uint64(allLanes))
	if memberMask.IsSet() {
		members = d.source(memberMask, ptx.B32)
	}
	return d.emit(func(w *warp, active mask) {
		named := w.reg(members)
		all := mask(named[0])
		if members.constant == nil && named.differences() != 0 {
			all = 0
			for l := range active.lanes() {
				all |= mask(named[l])
			}
		}
		if active = w.gather(active, all); active != 0 {
			run(w, active)
		}
	})
}

// wholeWarp adds a collective op that needs all 32 lanes.
func (d *decoder) wholeWarp(run func(w *warp)) bool {
	return d.collective(ptx.Operand{}, func(w *warp, active mask) {
		if active != allLanes {
			w.fail(active.first(), Illegal, "only lanes %#08x of the warp exist or have not exited; it needs all 32", uint32(active))
		}
		run(w)
	})
}

// aligned is wholeWarp for an instruction that comes after the earlier accesses of all the lanes.
func (d *decoder) aligned(run func(w *warp)) bool {
	return d.wholeWarp(func(w *warp) {
		w.synchronise(allLanes)
		run(w)
	})
}

// uniform returns an operand that must be the same in all 32 lanes.
func (w *warp) uniform(o operand, bits int, name string) uint64 {
	v, keep := w.reg(o), lowBits(bits)
	if v.differences()&keep == 0 {
		return v[0] & keep
	}
	for l := range v {
		if (v[l]^v[0])&keep != 0 {
			w.fail(l, Illegal, "%s is %#x here and %#x in lane 0; it must be the same in the whole warp", name, v[l]&keep, v[0]&keep)
		}
	}
	return v[0] & keep
}

func lowBits(n int) uint64 { return math.MaxUint64 >> (64 - min(n, 64)) }

func (d *decoder) label(id ptx.SymbolID) *int32 {
	if d.labels[id] == nil {
		d.labels[id] = new(int32)
	}
	return d.labels[id]
}

func (d *decoder) constant(x uint64) operand {
	if d.constants[x] == nil {
		d.constants[x] = new(values)
		d.constants[x].fill(allLanes, x)
	}
	return operand{constant: d.constants[x]}
}

// computed returns an operand that an op of its own fills just before the instruction runs.
//
//go:noinline
func (d *decoder) computed(value func(w *warp, lane int) uint64) operand {
	result := operand{slot: d.registers.scratch()}
	d.emit(func(w *warp, active mask) {
		to := w.reg(result)
		for l := range active.lanes() {
			to[l] = value(w, l)
		}
	})
	return result
}

// source returns an operand that the instruction reads as a t. One that is unset reads as 0.
func (d *decoder) source(o ptx.Operand, t ptx.Type) operand {
	if o.Negated() && o.Type() == ptx.Pred {
		p := d.source(o.Not(), t)
		return d.computed(func(w *warp, lane int) uint64 { return w.reg(p)[lane]&1 ^ 1 })
	}
	switch o.Kind() {
	case ptx.RegisterOperand:
		r := operand{slot: d.registers.slotOf(o)}
		if offset := uint64(o.Value()); offset != 0 {
			return d.computed(func(w *warp, lane int) uint64 { return w.reg(r)[lane] + offset })
		}
		return r
	case ptx.SpecialOperand:
		return d.special(o)
	case ptx.SymbolOperand, ptx.IndexedOperand:
		a := d.symbolAddress(o)
		if a.base.constant != nil {
			return d.constant(a.offset)
		}
		return d.computed(a.in)
	}
	return d.constant(literal(o, t))
}

// sourceOr is source for an operand with a default.
func (d *decoder) sourceOr(o ptx.Operand, t ptx.Type, absent uint64) operand {
	if !o.IsSet() {
		return d.constant(absent)
	}
	return d.source(o, t)
}

func literal(o ptx.Operand, t ptx.Type) uint64 {
	bits := uint64(o.Value())
	switch {
	case t == ptx.Pred:
		return flag(bits != 0 != o.Negated())
	case o.Kind() == ptx.F64Operand && t.Bits() == 32:
		return uint64(math.Float32bits(float32(math.Float64frombits(bits))))
	case o.Kind() == ptx.F32Operand && t == ptx.F64:
		return math.Float64bits(float64(math.Float32frombits(uint32(bits))))
	}
	return bits
}

func flag(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// dest returns an operand that the instruction writes. One that is unset or _ goes nowhere.
func (d *decoder) dest(o ptx.Operand) operand {
	if o.Kind() != ptx.RegisterOperand {
		return operand{slot: sinkSlot}
	}
	return operand{slot: d.registers.slotOf(o)}
}

func (d *decoder) sources(list []ptx.Operand, t ptx.Type) []operand {
	out := make([]operand, len(list))
	for i, o := range list {
		out[i] = d.source(o, t)
	}
	return out
}

func (d *decoder) dests(list []ptx.Operand) []operand {
	out := make([]operand, len(list))
	for i, o := range list {
		out[i] = d.dest(o)
	}
	return out
}

// either returns the elements of an operand that a struct holds as a scalar or as a vector.
func either(scalar ptx.Operand, vector []ptx.Operand) []ptx.Operand {
	if scalar.IsSet() {
		return []ptx.Operand{scalar}
	}
	return vector
}

// eachLane adds an op that does its work one lane after another. It is not inlined because the
// compiler does not optimise the copy of a closure that inlining makes, whose loop would then allocate.
//
//go:noinline
func (d *decoder) eachLane(run func(w *warp, lane int)) bool {
	return d.emit(func(w *warp, active mask) {
		for l := range active.lanes() {
			run(w, l)
		}
	})
}
