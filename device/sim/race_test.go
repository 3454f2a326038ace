package sim_test

import (
	"errors"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device/sim"
)

// TestRacesAreThoseOfAPlainModel compares the reports on random loads, stores and barriers with the
// definition: two threads touch one byte, one writes, and no barrier that both pass lies between.
func TestRacesAreThoseOfAPlainModel(t *testing.T) {
	const threads, bytes = 96, 512
	type access struct {
		thread, blockBarriers, warpBarriers int
		writes                              bool
	}
	rapid.Check(t, func(r *rapid.T) {
		var history [bytes][]access
		body, racy, now := "", false, access{}
		for step := range rapid.IntRange(2, 12).Draw(r, "steps") {
			kind := rapid.SampledFrom([]string{"ld", "ld", "st", "st", "bar.sync 0", "bar.warp.sync -1"}).Draw(r, "kind")
			if len(kind) > 2 {
				if body += kind + ";\n"; kind == "bar.sync 0" {
					now.blockBarriers++
				}
				now.warpBarriers++
				continue
			}
			size := rapid.SampledFrom([]int{2, 4, 8, 16}).Draw(r, "size")
			first, count := rapid.IntRange(0, threads-1).Draw(r, "first"), rapid.SampledFrom([]int{1, 2, 5, 32}).Draw(r, "count")
			start, stride := rapid.IntRange(0, 3).Draw(r, "start"), rapid.SampledFrom([]int{1, 1, 1, 3, 0}).Draw(r, "stride")
			// Every store has a value of its own, since a store that changes nothing is excused.
			body += fmt.Sprintf("sub.u32 %%r0, %%t, %d; setp.lt.u32 %%p1, %%r0, %d; mad.lo.u32 %%r0, %%r0, %d, %d; and.b32 %%r0, %%r0, %d; add.u32 %%r0, %%r0, %%s;"+
				"add.u32 %%r1, %%t, %d; mul.lo.u32 %%r1, %%r1, 0x10001;", first, count, stride*size, start*size, bytes-1, step*threads)
			shape := map[int][2]string{2: {"b16", "%r1"}, 4: {"b32", "%r1"}, 8: {"v2.b32", "{%r1, %r2}"}, 16: {"v4.b32", "{%r1, %r2, %r3, %r4}"}}[size]
			if now.writes = kind == "st"; now.writes {
				body += "mov.b32 %r2, %r1; mov.b32 %r3, %r1; mov.b32 %r4, %r1; @%p1 st.shared." + shape[0] + " [%r0], " + shape[1] + ";\n"
			} else {
				body += "@%p1 ld.shared." + shape[0] + " " + shape[1] + ", [%r0];\n"
			}
			for now.thread = first; now.thread < min(first+count, threads); now.thread++ {
				for i := range size {
					at := ((now.thread-first)*stride+start)*size%bytes + i
					for _, a := range history[at] {
						ordered := a.thread == now.thread || a.blockBarriers < now.blockBarriers || a.thread/32 == now.thread/32 && a.warpBarriers < now.warpBarriers
						racy = racy || !ordered && (a.writes || now.writes)
					}
					history[at] = append(history[at], now)
				}
			}
		}
		if _, err := (snippet{threads: threads, body: body}).launch(t.Context(), t); errors.Is(err, sim.Race) != racy || !racy && err != nil {
			r.Fatalf("got %v; is there a race? %v\n%s", err, racy, body)
		}
	})
}
