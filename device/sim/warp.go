package sim

import (
	"fmt"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
)

const warpSize = 32

// A mask has a bit for each lane of a warp.
type mask uint32

const allLanes = ^mask(0)

func (m mask) has(lane int) bool { return m>>(lane&31)&1 != 0 }
func (m mask) first() int        { return bits.TrailingZeros32(uint32(m)) & 31 }
func (m mask) count() int        { return bits.OnesCount32(uint32(m)) }

// lanes yields the lanes of the mask, lowest first.
func (m mask) lanes() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := m; rest != 0 && yield(rest.first()); rest &= rest - 1 {
		}
	}
}

// values is one register of a whole warp. The bits above a value's width mean nothing, so readers
// truncate. A predicate is 0 or 1.
type values [warpSize]uint64

// set returns the lanes in which a predicate holds.
func (v *values) set() (m mask) {
	if avx.Available {
		return mask(avx.Holds(v.vector()))
	}
	for l := 0; l < warpSize; l += 4 {
		m |= mask(v[l]&1|v[l+1]&1<<1|v[l+2]&1<<2|v[l+3]&1<<3) << l
	}
	return m
}

func (v *values) fill(active mask, x uint64) {
	if active == allLanes && avx.Available {
		avx.Fill(v.vector(), x)
		return
	}
	for l := range active.lanes() {
		v[l] = x
	}
}

// A slot is an index into a warp's register file.
type slot int32

// An operand is a register or a constant, as an action reads it with warp.reg.
type operand struct {
	constant *values
	slot     slot
}

// high returns the upper half of a 128-bit register.
func (o operand) high() operand {
	if o.constant != nil {
		return operand{constant: new(values)}
	}
	return operand{slot: o.slot + 1}
}

// An action does an instruction's work for the lanes that execute it, of which there is at least one.
type action func(w *warp, active mask)

// An op is one decoded step. Most instructions make one.
type op struct {
	run      action
	flow     *flow // of the first op of an instruction that has registers
	guard    slot  // or noGuard
	invert   mask  // all lanes if the guard is negated
	line     uint32
	meeting  meeting
	mnemonic string
	// These lead to its Source.
	function  *function
	statement int32
}

const noGuard slot = -1

// A meeting lets lanes at different instructions of one sort wait for one another.
type meeting uint8

const (
	sameInstruction meeting = iota
	warpBarrier
	blockBarrier
	alignedBarrier // of the cluster
)

// A condition is what blocked lanes wait for.
type condition interface {
	met() bool
	fmt.Stringer
}

// A path is lanes of a warp that are at the same op, and not running now.
type path struct {
	pc      int32
	lanes   mask
	until   condition // if they are blocked
	missing mask      // if they wait for these lanes of their own warp
	spin    spin      // if they gave up their turn in a loop that polls
}

// A spin is a poll that found nothing.
type spin struct {
	pc      int32
	barrier *mbarrier // nil for a word of memory
	active  bool
}

// A warp runs its lanes together while they agree. When they part, those at the lowest address run
// first, which brings them together again; lanes that poll let the others go ahead.
type warp struct {
	regs    []values
	marks   registerMarks
	code    []op
	pc      int32 // of the next op
	at      int32 // of the op that is running
	limit   int32 // the running lanes stop at this op or later, for another path's sake
	running mask
	alive   mask
	paths   []path
	spin    spin
	budget  int // backward jumps left in this turn

	launch  *launch
	cluster *cluster
	block   *block
	index   int    // in the block
	number  uint16 // in the cluster

	knowledge

	stacks  *[warpSize]stack
	deepest int // of its calls so far
	arrival arrival
	copies  *copyQueue // nil until it is needed, like tensor.core; most kernels have neither
	bulk    [warpSize]*bulkQueue
	loads   sharedLoads
	wgmma   wgmmaState
	tensor  tensorQueues
}

func (w *warp) reg(o operand) *values {
	if o.constant != nil {
		return o.constant
	}
	return &w.regs[o.slot]
}

// turnLength bounds a turn in backward jumps, so that a loop cannot starve other warps.
const turnLength = 512

// turn runs the warp until it ends, blocks, polls in vain or has had its share.
func (w *warp) turn() {
	if w.regs == nil {
		w.takeRegisters()
	}
	w.budget = w.cluster.turnBudget()
	for i := range w.paths {
		w.paths[i].spin.active = false
	}
	for w.budget > 0 && w.pick() {
		w.execute()
		w.park(w.running, path{pc: w.pc})
	}
	// The tensor cores may still have work on the registers of a warp that has exited.
	if w.alive == 0 && w.wgmma.issued == 0 && w.block.tensor == nil {
		w.giveBackRegisters()
	}
}

func (w *warp) execute() {
	for w.running != 0 && w.pc < w.limit {
		o := &w.code[w.pc]
		w.at = w.pc
		w.pc++
		active := w.running
		if o.guard != noGuard {
			active &= w.regs[o.guard].set() ^ o.invert
		}
		if o.flow != nil {
			w.follow(o.flow, active)
		}
		if active != 0 {
			o.run(w, active)
		}
	}
}

func (p *path) runnable() bool {
	return p.missing == 0 && !p.spin.active && (p.until == nil || p.until.met())
}

// pick starts the runnable lanes at the lowest op, and reports whether there are any.
func (w *warp) pick() bool {
	w.pc, w.limit = math.MaxInt32, math.MaxInt32
	for i := range w.paths {
		if p := &w.paths[i]; p.runnable() && p.pc != w.pc {
			w.pc, w.limit = min(w.pc, p.pc), min(w.limit, max(w.pc, p.pc))
		}
	}
	w.paths = slices.DeleteFunc(w.paths, func(p path) bool {
		chosen := p.pc == w.pc && p.runnable()
		if chosen {
			w.running |= p.lanes
		}
		return chosen
	})
	w.spin.active = false
	return w.running != 0
}

// park takes lanes out of the running ones.
func (w *warp) park(lanes mask, p path) {
	if p.lanes = lanes; lanes != 0 {
		w.running &^= lanes
		w.paths = append(w.paths, p)
	}
}

// jump sends some of the running lanes to an op.
func (w *warp) jump(lanes mask, target int32) {
	if target <= w.at {
		w.budget--
		if w.spin.active {
			w.park(lanes, path{pc: target, spin: w.spin})
			return
		}
	}
	if lanes == w.running && w.budget > 0 {
		w.pc = target
		return
	}
	w.park(lanes, path{pc: target})
	w.limit = min(w.limit, target)
	if w.budget <= 0 {
		w.limit = 0
	}
}

// await reports whether a condition is met. If not, the lanes execute the op again when it is.
func (w *warp) await(active mask, c condition) bool {
	if c.met() {
		return true
	}
	w.park(active, path{pc: w.at, until: c})
	return false
}

// polled notes that the running lanes looked for something that another thread must do.
func (w *warp) polled(barrier *mbarrier) { w.spin = spin{w.at, barrier, true} }

// gather waits for those of the members that have not exited. It returns all the lanes that have met,
// or 0 if some are still to come, in which case the last of them executes the op for all.
func (w *warp) gather(active, members mask) mask {
	members &= w.alive
	if members&^active == 0 {
		return active
	}
	kind := w.code[w.at].meeting
	meets := func(p *path) bool {
		return p.missing&active != 0 && (p.pc == w.at || kind != sameInstruction && w.code[p.pc].meeting == kind)
	}
	met := active
	for i := range w.paths {
		if p := &w.paths[i]; meets(p) {
			met |= p.lanes
		}
	}
	if missing := members &^ met; missing != 0 {
		w.park(active, path{pc: w.at, missing: members &^ active})
		return 0
	}
	for i := range w.paths {
		if p := &w.paths[i]; meets(p) {
			*p = path{pc: p.pc + 1, lanes: p.lanes}
			w.limit = min(w.limit, p.pc)
		}
	}
	return met
}

// exit ends some threads. Whoever waits for them stops waiting.
func (w *warp) exit(lanes mask) {
	w.running &^= lanes
	w.alive &^= lanes
	w.limit = 0
	for i := range w.paths {
		w.paths[i].missing = 0
	}
	w.cluster.progress++
	w.finishBulk(lanes)
	w.leaveClusterBarrier(lanes)
	if w.alive == 0 {
		w.block.retire(w, lanes.first())
	}
}

// waitsFor says at which op a path of a deadlocked warp waits, and for what.
func (w *warp) waitsFor(p path) (pc int32, what string) {
	switch {
	case p.missing != 0:
		return p.pc, fmt.Sprintf("lanes %#08x of their warp", uint32(p.missing&w.alive))
	case p.until != nil:
		return p.pc, p.until.String()
	case p.spin.barrier != nil:
		return p.spin.pc, p.spin.barrier.String()
	}
	return p.spin.pc, "a change in memory"
}
