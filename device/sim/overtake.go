package sim

import (
	"cmp"
	"slices"
	"strings"
)

// sharedLoads follows a warp's loads from shared memory until their results arrive. An arrival at an mbarrier does not
// wait for that, and a bulk copy does not queue behind them, so it may overwrite what they have yet to read.
//
// A load is known by the warp's time, which no two share. They finish in order.
type sharedLoads struct {
	newest, finished uint32
	into             []uint32 // by slot, the latest load into that register
	lapses           []lapse  // the latest, in order
	fenced           uint32   // another warp has executed a proxy fence that came after the loads up to this one
}

// A lapse says that the loads after one were still in flight when the warp arrived at an mbarrier.
type lapse struct{ finished, arrival uint32 }

func (s *sharedLoads) inFlight() bool { return s.newest > s.finished }

// finish waits for all the loads, as a block's barrier or a fence does.
func (s *sharedLoads) finish() { s.finished = max(s.finished, s.newest) }

// await waits for the loads into the registers that an instruction names.
func (s *sharedLoads) await(slots []slot) {
	for _, r := range slots {
		s.finished = max(s.finished, s.into[r])
	}
}

// startLoad follows the load from shared memory that the warp has just made.
func (w *warp) startLoad(time uint32, to []operand) {
	if !w.launch.bulkFills {
		return
	}
	s := &w.loads
	if len(s.into) == 0 {
		s.into = resized(s.into, len(w.regs))
		clear(s.into)
	}
	for _, o := range to {
		if o.slot >= firstFreeSlot {
			s.into[o.slot] = time
		}
	}
	s.newest = time
	w.time++
}

// noteLapse comes before a release that does not wait for the warp's loads.
func (w *warp) noteLapse() {
	s := &w.loads
	if !s.inFlight() {
		return
	}
	if last := len(s.lapses) - 1; last >= 0 && s.lapses[last].finished == s.finished {
		s.lapses[last].arrival = w.time
		return
	}
	s.lapses = append(s.lapses[max(len(s.lapses)-queueDepth, 0):], lapse{s.finished, w.time})
}

// fenceLoads applies a proxy fence to the warp's own loads, and to those of others that the lanes know of.
func (w *warp) fenceLoads(active mask) {
	w.loads.finish()
	for _, other := range w.cluster.warps {
		if other == w || len(other.loads.lapses) == 0 {
			continue
		}
		var known *clock
		for l := range active.lanes() {
			if w.known[l] == known {
				continue
			}
			known = w.known[l]
			for i := range agent(warpSize) {
				other.loads.fenced = max(other.loads.fenced, known.at(other.agent+i))
			}
		}
	}
}

// mayOvertake reports whether a load that comes before a thread's bulk copy may still be in flight, for all that the thread knows.
func (w *warp) mayOvertake(lane uint8, load *access) bool {
	reader := w.cluster.warps[load.warp]
	s := &reader.loads
	if load.time <= s.fenced || load.time > s.newest {
		return false
	}
	if reader == w {
		return load.time > s.finished
	}
	i, _ := slices.BinarySearchFunc(s.lapses, load.time, func(l lapse, time uint32) int { return cmp.Compare(l.finished, time) })
	if i == 0 || load.time > s.lapses[i-1].arrival {
		return false
	}
	return !w.knowsReached(lane, reader, s.lapses[i-1].arrival+1) && !w.knowsConsumed(lane, load)
}

// knowsReached reports whether a thread knows that any lane of another warp has reached a time.
func (w *warp) knowsReached(lane uint8, other *warp, time uint32) bool {
	return w.unseen(lane, &access{agent: other.agent, lanes: allLanes, time: time}) != allLanes
}

// checkOvertaking reports a bulk copy that may overtake a load. An st.async, which has the same unit, stays in the threads' proxy.
func (v *visit) checkOvertaking(load *access) {
	if v.by.mayOvertake(v.lane, load) && strings.HasPrefix(v.by.code[v.pc].mnemonic, "cp.") {
		v.stop(load, MissingProxyFence, "writes %s, which a load may not have read yet; "+
			"before it releases the buffer, that thread must use the result or execute fence.proxy.async", v.place())
	}
}
