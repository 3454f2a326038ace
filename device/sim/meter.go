package sim

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A meter holds an instruction's counts in one launch, which clusters on all cores add to.
type meter struct {
	mu     sync.Mutex
	counts Counts
}

func (m *meter) add(c Counts) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counts.add(c)
}

// A probe adds to the counts what an instruction is about to do in the lanes that pass its guard, of which there is at least one.
type probe func(w *warp, active mask, c *Counts)

// profile adds an op that counts the instruction. A program that is not profiled has none.
func (d *decoder) profile(x ptx.Instruction) {
	p := d.program
	if p.gpu.config.Profile == nil {
		return
	}
	p.profiled = append(p.profiled, ProfileLine{Kernel: p.name, Line: int(d.inst.Line), Instruction: d.template.mnemonic, Source: d.template.source()})
	index, probes, guarded := len(p.profiled)-1, d.probes(x), d.template
	d.template.guard = noGuard
	d.emit(func(w *warp, running mask) {
		c, active := Counts{Executions: 1, Lanes: int64(running.count())}, running
		if guarded.guard != noGuard {
			active &= w.regs[guarded.guard].set() ^ guarded.invert
		}
		for i := 0; active != 0 && i < len(probes); i++ {
			probes[i](w, active, &c)
		}
		w.launch.meters[index].add(c)
	})
	d.template = guarded
}

func (d *decoder) probes(x ptx.Instruction) []probe {
	access := func(o ptx.Operand, space ptx.Space, t ptx.Type, elements []ptx.Operand) []probe {
		size := t.Bits() / 8 * max(len(elements), 1)
		return []probe{request(d.address(o, space), allLanes, size, func(*warp, int) int { return size })}
	}
	rows := func(o ptx.Operand, matrices int) []probe {
		return []probe{request(d.address(o, ptx.Shared), mask(lowBits(8*matrices)), chunkBytes, nil)}
	}
	switch x := x.(type) {
	case *ptx.Ld:
		return access(x.A, x.Space, x.Type, x.DVec)
	case *ptx.LdGlobalNC:
		return access(x.A, ptx.Global, x.Type, x.DVec)
	case *ptx.Ldu:
		return access(x.A, x.Space, x.Type, x.DVec)
	case *ptx.St:
		return access(x.A, x.Space, x.Type, x.BVec)
	case *ptx.Atom:
		return access(x.A, x.Space, x.Type, x.BVec)
	case *ptx.Red:
		return access(x.A, x.Space, x.Type, x.BVec)
	case *ptx.Ldmatrix:
		return rows(x.A, len(x.D))
	case *ptx.Stmatrix:
		return rows(x.A, len(x.B))
	case *ptx.CpAsync:
		size := int(x.Size.Value())
		given, ignored := d.sourceOr(x.SrcSize, ptx.U32, uint64(size)), d.source(x.IgnoreSrc, ptx.Pred)
		read := func(w *warp, l int) int { return min(int(uint32(w.reg(given)[l])), size) * int(w.reg(ignored)[l]&1^1) }
		return []probe{request(d.address(x.Dst, ptx.Shared), allLanes, size, nil), request(d.address(x.Src, ptx.Global), allLanes, size, read)}
	case *ptx.CpAsyncBulk:
		return d.bulkProbes(x.Dst, x.DstSpace, x.Src, x.SrcSpace, x.Size)
	case *ptx.CpReduceAsyncBulk:
		return d.bulkProbes(x.Dst, x.DstSpace, x.Src, x.SrcSpace, x.Size)
	case *ptx.Bra, *ptx.Ret, *ptx.Exit:
		return []probe{branching(d.constant(0), nil)}
	case *ptx.BrxIdx:
		return []probe{branching(d.source(x.Index, ptx.U32), d.module.Symbol(x.Targets.Symbol()).Targets)}
	case *ptx.Call:
		return []probe{branching(d.source(x.Func, ptx.U64), nil)}
	}
	return nil
}

// branching counts a branch whose guard some lanes fail, or whose lanes choose different targets, by address or from a list.
func branching(choice operand, list []ptx.SymbolID) probe {
	return func(w *warp, active mask, c *Counts) {
		target := func(lane int) uint64 {
			if i := uint32(w.reg(choice)[lane]); uint64(i) < uint64(len(list)) {
				return uint64(list[i])
			}
			return w.reg(choice)[lane]
		}
		parts := active != w.running
		for l := range active.lanes() {
			parts = parts || target(l) != target(active.first())
		}
		c.DivergentBranches = int64(flag(parts))
	}
}

// request counts an access of some lanes, each of a size. In global memory each uses as many bytes as used says.
func request(a address, lanes mask, size int, used func(w *warp, lane int) int) probe {
	return func(w *warp, active mask, c *Counts) {
		var shared mask
		var addresses [warpSize]uint32
		spans := make([]span, 0, warpSize)
		for l := range (active & lanes).lanes() {
			switch address := generic(a.space, a.in(w, l)); {
			case address>>regionShift == sharedWindow>>regionShift:
				shared, addresses[l] = shared|1<<l, uint32(address)
			case address>>regionShift >= firstAllocation:
				spans = append(spans, span{address, address + uint64(used(w, l))})
			}
		}
		c.addBanks(shared, &addresses, size)
		c.addSectors(spans)
	}
}

func (d *decoder) bulkProbes(to ptx.Operand, toSpace ptx.Space, from ptx.Operand, fromSpace ptx.Space, size ptx.Operand) []probe {
	if toSpace == ptx.Global {
		from = to
	} else if fromSpace != ptx.Global {
		return nil
	}
	a, bytes := d.address(from, ptx.Global), d.source(size, ptx.U32)
	return []probe{func(w *warp, active mask, c *Counts) {
		for l := range active.lanes() {
			c.addSectors([]span{{a.in(w, l), a.in(w, l) + uint64(uint32(w.reg(bytes)[l]))}})
		}
	}}
}

// countRows counts the rows of a TMA copy, which only its action finds, if the launch is profiled.
func (w *warp) countRows(index int, spans []span) {
	if index >= 0 {
		var c Counts
		c.addSectors(slices.Clone(spans))
		w.launch.meters[index].add(c)
	}
}

const (
	banks     = 32
	bankBytes = 4
)

// addBanks counts one request to shared memory. It goes in phases of as many neighbouring lanes as fill the
// banks once: the warp, its halves or its quarters. In a phase a bank gives one word in each pass, to all who want it.
func (c *Counts) addBanks(lanes mask, addresses *[warpSize]uint32, size int) {
	words := max(size/bankBytes, 1)
	for first := 0; first < warpSize; first += banks / words {
		var depth [banks]int64
		seen := make([]uint32, 0, banks)
		for l := range (lanes & mask(lowBits(banks/words)<<first)).lanes() {
			for i := range uint32(words) {
				if word := addresses[l]/bankBytes + i; !slices.Contains(seen, word) {
					seen = append(seen, word)
					depth[word%banks]++
				}
			}
		}
		passes := slices.Max(depth[:])
		c.SharedPasses += passes
		c.BankConflicts += max(passes-1, 0)
	}
}

// addSectors counts one request to global memory. It sorts the spans.
func (c *Counts) addSectors(spans []span) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var counted uint64 // the end of the bytes so far
	sectorsBelow := func(address uint64) int64 { return int64((address + SectorBytes - 1) / SectorBytes) }
	for _, s := range spans {
		if from := max(s.from, counted); from < s.to {
			c.GlobalBytes += int64(s.to - from)
			c.Sectors += sectorsBelow(s.to) - max(int64(from/SectorBytes), sectorsBelow(counted))
			counted = s.to
		}
	}
}
