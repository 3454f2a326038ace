package sim_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device/sim"
)

// TestGlobalRacesAreThoseOfAPlainModel is TestRacesAreThoseOfAPlainModel for several blocks, with reductions too.
// Steps repeat often enough for the shadow to forget some.
func TestGlobalRacesAreThoseOfAPlainModel(t *testing.T) {
	const threads, blocks, bytes = 96, 3, 512
	type access struct {
		block, thread, blockBarriers, warpBarriers int
		kind                                       string
	}
	rapid.Check(t, func(r *rapid.T) {
		history := map[int][]access{}
		body, racy, now := "", false, access{}
		apart := rapid.SampledFrom([]int{1024, 1024, 1024, 496, 0}).Draw(r, "bytes between blocks")
		for step := range rapid.IntRange(2, 16).Draw(r, "steps") {
			now.kind = rapid.SampledFrom([]string{"ld", "ld", "ld", "ld", "st", "st", "red", "bar.sync 0", "bar.sync 0", "bar.warp.sync -1"}).Draw(r, "kind")
			if len(now.kind) > 3 {
				body += now.kind + ";\n"
				now.blockBarriers += int(oneIf(now.kind == "bar.sync 0"))
				now.warpBarriers++
				continue
			}
			size := rapid.SampledFrom([]int{2, 4, 8, 16}).Draw(r, "size")
			if now.kind == "red" {
				size = 4
			}
			first, count := rapid.SampledFrom([]int{0, 0, 1, 30, 32, 64}).Draw(r, "first"), rapid.SampledFrom([]int{1, 2, 5, 32, threads}).Draw(r, "count")
			start, stride := rapid.SampledFrom([]int{0, 0, 1, 3, 27}).Draw(r, "start"), rapid.SampledFrom([]int{1, 1, 1, 3, 0}).Draw(r, "stride")
			// Every store has a value of its own, since a store that changes nothing is excused.
			body += fmt.Sprintf("sub.u32 %%r0, %%t, %d; setp.lt.u32 %%p1, %%r0, %d; mad.lo.u32 %%r0, %%r0, %d, %d; and.b32 %%r0, %%r0, %d; mad.lo.u32 %%r0, %%b, %d, %%r0;"+
				"mad.wide.u32 %%d0, %%r0, 1, %%out; mad.lo.u32 %%r1, %%b, %d, %%t; add.u32 %%r1, %%r1, %d; mul.lo.u32 %%r1, %%r1, 0x10001;",
				first, count, stride*size, start*size, bytes-1, apart, threads, 1+step*threads*blocks)
			shape := map[int][2]string{2: {"b16", "%r1"}, 4: {"b32", "%r1"}, 8: {"v2.b32", "{%r1, %r1}"}, 16: {"v4.b32", "{%r1, %r1, %r1, %r1}"}}[size]
			switch now.kind {
			case "st":
				body += "@%p1 st.global." + shape[0] + " [%d0+1792], " + shape[1] + ";\n"
			case "red":
				body += "@%p1 red.global.or.b32 [%d0+1792], 0x80008000;\n"
			default:
				body += "@%p1 ld.global." + shape[0] + " " + map[int]string{2: "%r1", 4: "%r1", 8: "{%r1, %r2}", 16: "{%r1, %r2, %r3, %r4}"}[size] + ", [%d0+1792];\n"
			}
			for now.block = 0; now.block < blocks; now.block++ {
				for now.thread = first; now.thread < min(first+count, threads); now.thread++ {
					for i := 0; i < size; i += 2 {
						at := now.block*apart + ((now.thread-first)*stride+start)*size%bytes + i
						for _, a := range history[at] {
							ordered := a.thread == now.thread || a.blockBarriers < now.blockBarriers || a.thread/32 == now.thread/32 && a.warpBarriers < now.warpBarriers
							racy = racy || (a.block != now.block || !ordered) && (a.kind != now.kind || a.kind == "st")
						}
						history[at] = append(history[at], now)
					}
				}
			}
		}
		s := snippet{threads: threads, blocks: blocks, words: 1, body: body}
		if _, err := s.launch(t.Context(), t); errors.Is(err, sim.GlobalRace) != racy || !racy && err != nil {
			r.Fatalf("got %v; is there a race? %v\n%s", err, racy, body)
		}
	})
}

func TestGlobalMemory(t *testing.T) {
	again := snippet{name: "a launch that is run again starts from the same memory", threads: 256, body: `
		ld.global.u32 %v, [%mine]; add.u32 %v, %v, 1; st.global.u32 [%mine], %v; mad.wide.u32 %d0, %t, 4, %in; red.global.add.u32 [%d0+4096], 1;
		ld.global.u32 %r0, [%in+8]; bar.sync 0; ld.global.u32 %r1, [%d0+4096]; add.u32 %v, %v, %r1; @%p0 st.global.u32 [%in+8], 77;`,
		want: func(i int) int { return 1 + 1024 + i + 1 }}
	late := snippet{name: "a reader that was forgotten", threads: 256, fault: sim.GlobalRace, says: "thread (224,0,0)", body: `
		ld.global.u32 %r0, [%in+8]; setp.lt.u32 %p1, %t, 224; @%p1 bar.sync 1, 224; @%p0 st.global.u32 [%in+8], 77;`}
	constant := snippet{name: "ld.global.nc of what only an earlier launch wrote", threads: 64, body: `
		mad.wide.u32 %d0, %t, 4, %in; ld.global.nc.u32 %v, [%d0]; st.global.u32 [%d0], 5;`, want: same}
	ignored := snippet{name: "switched off", blocks: 3, words: 1, body: `red.global.add.u32 [%in], 0; ld.global.u32 %v, [%out]; add.u32 %v, %v, 1; st.global.u32 [%out], %v;`, want: always(3)}
	ignored.config.Ignore = []sim.Fault{sim.GlobalRace}
	stillShared := snippet{name: "shared memory is still checked", threads: 2, body: `st.shared.u32 [%s], %t;`, fault: sim.Race, config: ignored.config}
	guess := snippet{name: "a plain load that is the first guess of a swap", threads: 40, blocks: 3, words: 1, want: always(120), body: `
		ld.global.u32 %r1, [%out]; retry: mov.u32 %r2, %r1; add.u32 %r3, %r2, 1; atom.global.cas.b32 %r1, [%out], %r2, %r3; setp.ne.u32 %p1, %r1, %r2; @%p1 bra retry;`}
	checkSnippets(t, []snippet{
		guess, guess.edited("and one that is not", "retry:", "mov.u32 %r1, 0; ld.global.u32 %r4, [%out]; retry:", sim.GlobalRace, "ld.global"),
		again, late, constant, ignored, stillShared,
		constant.edited("and after this one did", "5;", "5; bar.sync 0; ld.global.nc.u32 %v, [%in];", sim.GlobalRace, "non-coherent"),
		{name: "all store one value", threads: 96, blocks: 40, body: `st.global.u32 [%in+4], 9; ld.global.u32 %v, [%in+4];`, want: always(9)},
		{name: "one block stores another", threads: 96, blocks: 40, body: `setp.eq.u32 %p1, %b, 33; selp.u32 %r0, 8, 9, %p1; st.global.u32 [%in+4], %r0;`,
			fault: sim.GlobalRace, says: "(byte 4 of in), which another block writes"},
		{name: "lanes store different values", threads: 32, body: `st.global.u32 [%in], %t;`, fault: sim.GlobalRace, says: "thread (1,0,0)"},
		{name: "blocks share a word but no byte", threads: 1, blocks: 8, words: 2, want: func(i int) int { return 0x03020100 + i*0x04040404 },
			body: `mad.wide.u32 %d0, %b, 1, %out; st.global.u8 [%d0], %b;`},
		{name: "before sm_70 lanes need no barrier", target: "sm_61", threads: 32, want: func(i int) int { return i ^ 1 },
			body: `st.global.u32 [%mine+256], %t; xor.b64 %d0, %mine, 4; ld.global.u32 %v, [%d0+256];`},
	})
}

func TestAGlobalRaceIsReportedAlikeOnAnyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	// Early blocks are slow, and each would trap if it saw what the next one writes.
	s := snippet{threads: 32, blocks: 16, body: `mad.lo.s32 %r0, %b, -500, 8000; slow: sub.u32 %r0, %r0, 1; setp.gt.s32 %p1, %r0, 0; @%p1 bra slow;
		ld.global.u32 %r1, [%mine+128]; setp.ne.u32 %p1, %r1, 0; @%p1 trap; mov.u32 %v, 1;`}
	var first string
	for _, cores := range []int{1, 2, 3, 8, 8, 8} {
		runtime.GOMAXPROCS(cores)
		got, err := s.launch(t.Context(), t)
		if outcome := fmt.Sprint(err, got[:512]); first == "" {
			first = outcome
		} else if outcome != first || !errors.Is(err, sim.GlobalRace) {
			t.Fatalf("on %d cores: %.400s\non one: %.400s", cores, outcome, first)
		}
	}
}

func TestSharingGlobalMemoryForEverTakesBoundedMemory(t *testing.T) {
	for name, step := range map[string]string{
		"reads":                    `ld.global.u32 %v, [%in]; bar.sync 0;`,
		"reads of what it wrote":   `@%p0 st.global.u32 [%in], %r0; bar.sync 0; ld.global.u32 %v, [%in]; bar.sync 0;`,
		"reads beside a write":     `@%p0 st.global.u32 [%in+4], %r0; ld.global.u32 %v, [%in]; bar.sync 0;`,
		"a counter between fences": `fence.gpu; bar.sync 0; @%p0 atom.global.add.u32 %r0, [%in], 1; fence.gpu; @%p0 st.global.u32 [%in+4], %r0;`,
	} {
		t.Run(name, func(t *testing.T) {
			watch := &heapWatch{Context: t.Context(), turns: 40000}
			if _, err := (snippet{threads: 64, body: "mov.u32 %r0, 0; again:" + step + "bra again;"}).launch(watch, t); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			if grown := watch.heap[1] - watch.heap[0]; grown > 2<<20 {
				t.Errorf("the heap grew by %d bytes in the second half of the run", grown)
			}
		})
	}
}
