package sim

import (
	"math/bits"
	"slices"
	"strconv"

	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A function is a kernel or a device function. Its registers have the same slots in every call,
// so a call saves them only if it is recursive. Its .local and .param variables lie in a frame on each thread's stack.
type function struct {
	source            *ptx.Function
	sources           func() []Source // of its statements
	entry             int32
	slots             []slot
	lasting           []lastingRegister
	frameBytes, align int
	params, results   []argument
}

// An argument is one side of a value that a call or a return passes: registers, or else bytes of a frame.
type argument struct {
	registers []operand
	offset    uint64
	size      int
}

// A stack is a thread's local memory and the calls that it is in.
type stack struct {
	memory     []byte // grows as it is touched
	marks      memoryMarks
	calls      []call
	saved      []uint64
	savedMarks []savedMark
}

type call struct {
	callee       *function
	results      *[]argument
	resume       int32
	frame, stack uint32
	recursive    bool
}

// The sizes of a call and of a savedMark.
const callBytes, savedMarkBytes = 32, 32

// A savedMark is that of a saved register that has undefined bits.
type savedMark struct {
	mark
	index int // in saved
}

// A parcel is the bytes of an argument on their way, and their marks.
type parcel struct {
	data  []byte
	marks memoryMarks
}

func (p *parcel) marked() marked { return marked{&p.marks, nil, 0, len(p.data)} }

// resize makes the parcel some defined bytes.
func (p *parcel) resize(size int) {
	p.data = resized(p.data, size)
	p.marks.bits = resized(p.marks.bits, size)
	clear(p.marks.bits)
}

const (
	localStart     = 256 // so that a null local pointer is out of bounds
	stackAlignment = 16
)

// firstFrame returns the local address of a kernel's frame.
func (f *function) firstFrame() int { return alignUp(localStart, f.align) }

func (w *warp) resetStacks() {
	for l := 0; w.stacks != nil && l < warpSize; l++ {
		s := &w.stacks[l]
		*s = stack{s.memory[:0], s.marks, s.calls[:0], s.saved[:0], s.savedMarks[:0]}
		s.marks.reset(0, fromLocal)
	}
	w.marks.reset(w.launch.program)
	entry := w.launch.entry
	frame := entry.firstFrame()
	w.regs[frameSlot].fill(allLanes, uint64(frame))
	w.regs[stackSlot].fill(allLanes, uint64(frame+entry.frameBytes))
}

func (w *warp) stackOf(lane int) *stack {
	if w.stacks == nil {
		w.stacks = new([warpSize]stack)
	}
	return &w.stacks[lane]
}

// local returns a range of a thread's local memory.
func (w *warp) local(lane int, address uint64, size int) []byte {
	top := w.regs[stackSlot][lane]
	if address < localStart || address > top || uint64(size) > top-address {
		w.fail(lane, OutOfBounds, "%d bytes at local address %#x; the thread's stack runs from %#x to %#x", size, address, localStart, top)
	}
	s := w.stackOf(lane)
	if had, end := len(s.memory), int(address)+size; end > had {
		s.memory = slices.Grow(s.memory, end-had)[:end]
		clear(s.memory[had:])
		s.marks.source = fromLocal
		s.marks.grow(end)
	}
	return s.memory[address:][:size]
}

// reserve takes bytes from the top of a thread's stack.
func (w *warp) reserve(lane int, size uint64, align int) uint64 {
	s, start := w.stackOf(lane), uint64(alignUp(int(w.regs[stackSlot][lane]), align))
	if size > nvidia.StackBytes || start+size+uint64(8*len(s.saved)+stackAlignment*len(s.calls)) > nvidia.StackBytes {
		w.fail(lane, OutOfBounds, "the stack overflows its %d bytes, %d calls deep", nvidia.StackBytes, len(s.calls))
	}
	w.regs[stackSlot][lane] = start + size
	if used := uint64(len(s.memory)); start < used {
		s.marks.forget(int(start), int(min(size, used-start)))
	}
	return start
}

func (d *decoder) stack(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Stacksave:
		to := d.dest(x.D)
		return d.eachLane(func(w *warp, l int) { w.reg(to)[l] = w.regs[stackSlot][l] })
	case *ptx.Stackrestore:
		saved, keep := d.source(x.A, x.Type), lowBits(x.Type.Bits())
		return d.eachLane(func(w *warp, l int) {
			top := w.reg(saved)[l] & keep
			if top < w.regs[frameSlot][l] || top > w.regs[stackSlot][l] {
				w.fail(l, Illegal, "%#x is no value that stacksave gave in this call", top)
			}
			w.regs[stackSlot][l] = top
		})
	case *ptx.Alloca:
		size, to, keep := d.source(x.Size, x.Type), d.dest(x.D), lowBits(x.Type.Bits())
		align := int(min(max(x.Align.Value(), 8), nvidia.StackBytes))
		return d.eachLane(func(w *warp, l int) { w.reg(to)[l] = w.reserve(l, w.reg(size)[l]&keep, align) })
	}
	return false
}

func inSignature(f *ptx.Function, id ptx.SymbolID) bool {
	return !f.Kernel && (slices.Contains(f.Params, id) || slices.Contains(f.Results, id))
}

func (d *decoder) bindSignature(f *function) {
	if f.source.Kernel {
		return
	}
	bind := func(ids []ptx.SymbolID) (list []argument) {
		for _, id := range ids {
			s := d.module.Symbol(id)
			a := argument{offset: d.homes[id].address, size: s.Size()}
			if s.Space == ptx.Reg {
				a = d.declaredArgument(id)
			}
			list = append(list, a)
		}
		return list
	}
	f.params, f.results = bind(f.source.Params), bind(f.source.Results)
}

// declaredArgument returns the registers that a .reg symbol stands for. Those that the function never uses go nowhere.
func (d *decoder) declaredArgument(id ptx.SymbolID) argument {
	s := d.module.Symbol(id)
	elements, found := slices.Repeat([]operand{{slot: sinkSlot}}, max(int(s.Vector), 1)), 0
	for i, r := range d.function.source.Registers {
		// A call names one vector of a range such as v<4> by a symbol of its own.
		declared := d.module.Symbol(r.Declaration)
		if r.Declaration == id || r.Element != 0 && declared.Count != 0 && declared.Name+strconv.Itoa(int(r.Number)) == s.Name {
			if found++; found > len(elements) {
				d.refuse("with a vector register whose name two ranges declare")
				break
			}
			elements[max(r.Element, 1)-1] = operand{slot: d.registers.slotAt(i)}
		}
	}
	if s.Vector == 0 {
		return registerArgument(elements[0], s.Type)
	}
	return argument{registers: elements, size: 8 * len(elements)}
}

func registerArgument(o operand, t ptx.Type) argument {
	registers, _ := halves([]operand{o}, t.Bits())
	return argument{registers: registers, size: 8 * len(registers)}
}

// arguments describes the caller's side of a call, given the callee's symbols for it.
func (d *decoder) arguments(operands []ptx.Operand, formals []ptx.SymbolID) (list []argument) {
	for i, o := range operands {
		t := o.Type()
		if o.Kind() != ptx.RegisterOperand && i < len(formals) {
			t = d.module.Symbol(formals[i]).Type
		}
		switch {
		case o.Kind() == ptx.SymbolOperand && d.module.Symbol(o.Symbol()).Space.Base() == ptx.Param:
			if d.homes[o.Symbol()].space != ptx.Local {
				d.refuse("with a kernel's own parameter as an argument")
			}
			list = append(list, argument{offset: d.homes[o.Symbol()].address, size: d.module.Symbol(o.Symbol()).Size()})
		case o.Kind() == ptx.SymbolOperand && d.module.Symbol(o.Symbol()).Space == ptx.Reg:
			list = append(list, d.declaredArgument(o.Symbol()))
		case o.Kind() == ptx.BlankOperand:
			list = append(list, registerArgument(d.dest(o), t))
		default:
			list = append(list, registerArgument(d.source(o, t), t))
		}
	}
	return list
}

// frameArgument returns the bytes of an argument in a thread's current frame, and their marks.
func (w *warp) frameArgument(lane int, a argument) ([]byte, marked) {
	address := w.regs[frameSlot][lane] + a.offset
	data := w.local(lane, address, a.size)
	return data, w.marked(lane, location{data: data, address: localWindow + address})
}

// fetch returns some arguments of a thread. They last until the next fetch.
func (w *warp) fetch(lane int, list []argument) []parcel {
	passed := slices.Grow(w.cluster.passed[:0], len(list))[:len(list)]
	w.cluster.passed = passed
	for i, a := range list {
		p := &passed[i]
		if p.resize(a.size); a.registers == nil {
			data, marks := w.frameArgument(lane, a)
			copy(p.data, data)
			w.copyMarks(lane, p.marked(), marks)
		}
		for j, r := range a.registers {
			putBytes(p.data[8*j:][:8], w.reg(r)[lane])
			p.marks.set(8*j, 8, w.markOf(r, lane))
		}
	}
	return passed
}

// pass is the inverse of fetch.
func (w *warp) pass(lane int, list []argument, passed []parcel) {
	for i, a := range list[:min(len(list), len(passed))] {
		p := &passed[i]
		if a.registers == nil {
			data, marks := w.frameArgument(lane, a)
			w.copyMarks(lane, marks.part(0, copy(data, p.data)), p.marked())
		}
		var words [32]byte
		copy(words[:], p.data)
		for j, r := range a.registers {
			var m mark
			if size := min(len(p.data)-8*j, 8); size > 0 {
				m = p.marked().part(8*j, 1<<(bits.Len(uint(size))-1)).read(w, lane)
			}
			w.reg(r)[lane] = getBytes(words[8*j:][:8])
			w.setMark(r, lane, m)
		}
	}
}

func (d *decoder) call(x *ptx.Call) bool {
	var formals []ptx.SymbolID
	for _, o := range [...]ptx.Operand{x.Func, x.Targets} {
		if o.Kind() == ptx.SymbolOperand && d.module.Symbol(o.Symbol()).Function != nil {
			formals = d.module.Symbol(o.Symbol()).Function.Params
		}
	}
	args, results := d.arguments(x.Args, formals), d.arguments(x.Results, nil)
	if x.Func.Kind() == ptx.SymbolOperand && d.program.functions[d.homes[x.Func.Symbol()].address] == nil {
		return d.systemCall(d.module.Symbol(x.Func.Symbol()).Name, args, results)
	}
	for _, a := range args {
		d.conveys(a.registers)
	}
	pointer := d.source(x.Func, ptx.U64)
	return d.emit(func(w *warp, active mask) {
		w.scatter(active, func(lane int) int32 {
			callee := w.launch.functions[w.reg(pointer)[lane]]
			if callee == nil || len(callee.params) != len(args) {
				w.fail(lane, Illegal, "%#x is not the address of a function with %d parameters", w.reg(pointer)[lane], len(args))
			}
			w.enter(lane, callee, args, &results)
			return callee.entry
		})
		// A warp that goes deeper than ever keeps its turn, so that endless recursion fills one warp's stacks and not all.
		if depth := len(w.stackOf(active.first()).calls); depth > w.deepest {
			w.deepest, w.budget = depth, w.budget+1
		}
	})
}

// recursionBytes is about what the simulator keeps for one thread's recursive call.
func (f *function) recursionBytes() int {
	return callBytes + 8*len(f.slots) + savedMarkBytes*len(f.lasting) + 2*f.frameBytes
}

func (w *warp) enter(lane int, callee *function, args []argument, results *[]argument) {
	s, passed := w.stackOf(lane), w.fetch(lane, args)
	c := call{callee: callee, results: results, resume: w.at + 1, frame: uint32(w.regs[frameSlot][lane]), stack: uint32(w.regs[stackSlot][lane])}
	if c.recursive = slices.ContainsFunc(s.calls, func(c call) bool { return c.callee == callee }); c.recursive {
		if w.cluster.recursion += callee.recursionBytes(); w.cluster.recursion > maxRecursionBytes {
			w.fail(lane, OutOfBounds, "the stack overflows, %d calls deep: the recursive calls of the cluster's threads take over %d bytes", len(s.calls), maxRecursionBytes)
		}
		for _, r := range callee.slots {
			if m := w.markOf(operand{slot: r}, lane); m.bits != 0 {
				s.savedMarks = append(s.savedMarks, savedMark{m, len(s.saved)})
			}
			s.saved = append(s.saved, w.regs[r][lane])
		}
	}
	s.calls = append(s.calls, c)
	w.regs[frameSlot][lane] = w.reserve(lane, uint64(callee.frameBytes), callee.align)
	w.marks.forget(callee, 1<<lane)
	w.pass(lane, callee.params, passed)
}

func (d *decoder) ret() bool {
	if d.function.source.Kernel {
		return d.emit((*warp).exit)
	}
	return d.emit(func(w *warp, active mask) { w.scatter(active, w.leave) })
}

func (w *warp) leave(lane int) int32 {
	s := w.stackOf(lane)
	c := s.calls[len(s.calls)-1]
	s.calls = s.calls[:len(s.calls)-1]
	passed := w.fetch(lane, c.callee.results)
	if c.recursive {
		from := len(s.saved) - len(c.callee.slots)
		for i, r := range c.callee.slots {
			w.regs[r][lane] = s.saved[from+i]
			w.define(1<<lane, operand{slot: r})
		}
		for n := len(s.savedMarks) - 1; n >= 0 && s.savedMarks[n].index >= from; n-- {
			w.setMark(operand{slot: c.callee.slots[s.savedMarks[n].index-from]}, lane, s.savedMarks[n].mark)
			s.savedMarks = s.savedMarks[:n]
		}
		w.cluster.recursion -= c.callee.recursionBytes()
		s.saved = s.saved[:from]
	}
	w.regs[frameSlot][lane], w.regs[stackSlot][lane] = uint64(c.frame), uint64(c.stack)
	w.pass(lane, *c.results, passed)
	return c.resume
}
