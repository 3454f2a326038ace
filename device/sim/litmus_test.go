package sim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/device/sim"
)

// A litmus test runs in two clusters of two blocks of two warps, and gives code to a few of those threads.
// X and Y are words of data, F and G flags, and SCOPE the scope under test.
const litmusThreads, litmusBlocks, litmusCluster = 64, 4, 2

func litmus(code map[int]string, scope string) snippet {
	body := "mad.lo.u32 %r9, %b, 64, %t;\n"
	for thread := range litmusThreads * litmusBlocks {
		if text, ok := code[thread]; ok {
			body += fmt.Sprintf("{ setp.ne.u32 %%p1, %%r9, %d; @%%p1 bra over;\n%s\nover: }\n", thread, text)
		}
	}
	body = strings.NewReplacer("[X]", "[%out+2048]", "[Y]", "[%out+2052]", "[F]", "[%out+4096]", "[G]", "[%out+4100]", "SCOPE", scope).Replace(body)
	return snippet{threads: litmusThreads, blocks: litmusBlocks, cluster: litmusCluster, body: body}
}

// until repeats a read into %r0 until it finds a value.
func until(read string, value int) string {
	return fmt.Sprintf("{ again: %s; setp.ne.u32 %%p2, %%r0, %d; @%%p2 bra again; }", read, value)
}

var scopes = []string{"cta", "cluster", "gpu", "sys"}

// holds reports whether one thread's scope holds another.
func holds(scope string, a, b int) bool {
	return scope == "gpu" || scope == "sys" || a/64 == b/64 || scope == "cluster" && a/128 == b/128
}

func TestLitmus(t *testing.T) {
	const write, read = "st.global.u32 [X], 42;", "ld.global.u32 %v, [X];"
	const release, relaxedSet = "st.release.SCOPE.global.u32 [F], 1;", "st.relaxed.sys.global.u32 [F], 1;"
	acquire, relaxedWait := until("ld.acquire.SCOPE.global.u32 %r0, [F]", 1), until("ld.relaxed.sys.global.u32 %r0, [F]", 1)
	lock := until("atom.acquire.SCOPE.global.cas.b32 %r0, [F], 0, 1", 0)
	const add = "ld.global.u32 %r1, [X]; add.u32 %r1, %r1, 21; st.global.u32 [X], %r1;"
	for _, c := range []struct {
		name          string
		first, second string
		racy          bool // at every scope; otherwise only where the scope does not hold both threads
	}{
		{"message passing", write + release, acquire + read, false},
		{"message passing by fences", write + "fence.acq_rel.SCOPE;" + relaxedSet, relaxedWait + "fence.acq_rel.SCOPE;" + read, false},
		{"one-way fences", write + "fence.release.SCOPE;" + relaxedSet, relaxedWait + "fence.acquire.SCOPE;" + read, false},
		{"volatile and fence.sc", write + "fence.sc.SCOPE; st.volatile.global.u32 [F], 1;", until("ld.volatile.global.u32 %r0, [F]", 1) + "fence.sc.SCOPE;" + read, false},
		{"only the writer's fence is narrow", write + "fence.SCOPE;" + relaxedSet, relaxedWait + "fence.sys;" + read, false},
		{"only the reader's fence is narrow", write + "fence.sys;" + relaxedSet, relaxedWait + "fence.SCOPE;" + read, false},
		{"only the flag is narrow", write + "fence.sys; st.relaxed.SCOPE.global.u32 [F], 1;", relaxedWait + "fence.sys;" + read, false},
		{"a reduction releases", write + "red.release.SCOPE.global.add.u32 [F], 1;", acquire + read, false},
		{"a store carries on its thread's release", write + "st.release.SCOPE.global.u32 [F], 2;" + relaxedSet, acquire + read, false},
		{"an acquire after a relaxed read", write + release, relaxedWait + "ld.acquire.SCOPE.global.u32 %r0, [F];" + read, false},
		{"a write after a read", "ld.global.u32 %r1, [X];" + release, acquire + write + read, false},
		{"a write after a write", "st.global.u32 [X], 7;" + release, acquire + write + read, false},
		{"a lock", lock + add + "st.release.SCOPE.global.u32 [F], 0; red.release.sys.global.add.u32 [G], 1;",
			lock + add + "st.release.SCOPE.global.u32 [F], 0;" + until("ld.acquire.sys.global.u32 %r0, [G]", 1) + read, false},
		{"coherence of one word", "st.relaxed.SCOPE.global.u32 [X], 42;", until("ld.relaxed.SCOPE.global.u32 %r0, [X]", 42) + read, false},
		{"atomicity", "red.SCOPE.global.add.u32 [X], 21;", "red.SCOPE.global.add.u32 [X], 21;" + until("ld.relaxed.sys.global.u32 %r0, [X]", 42) + read, false},
		{"store buffering", "st.relaxed.SCOPE.global.u32 [X], 42; fence.sc.SCOPE; ld.relaxed.SCOPE.global.u32 %r1, [Y];",
			"st.relaxed.SCOPE.global.u32 [Y], 1; fence.sc.SCOPE;" + until("ld.relaxed.SCOPE.global.u32 %r0, [X]", 42) + "mov.u32 %v, %r0;", false},

		{"no release", write + relaxedSet, acquire + read, true},
		{"no acquire", write + release, relaxedWait + read, true},
		{"the fence after the flag", write + relaxedSet + "fence.SCOPE;", acquire + read, true},
		{"the fence before the data", "fence.SCOPE;" + write + relaxedSet, acquire + read, true},
		{"the fence before the poll", write + release, "fence.SCOPE;" + relaxedWait + read, true},
		{"data after the release", release + write, acquire + read, true},
		{"fences that face the wrong way", write + "fence.acquire.SCOPE;" + relaxedSet, relaxedWait + "fence.release.SCOPE;" + read, true},
		{"another flag is released", write + "st.release.SCOPE.global.u32 [G], 1;" + relaxedSet, acquire + read, true},
		{"a weak flag", write + "fence.SCOPE; st.global.u32 [F], 1;", acquire + read, true},
		{"a reduction does not acquire", write + release + "st.relaxed.sys.global.u32 [G], 1;",
			until("ld.relaxed.sys.global.u32 %r0, [G]", 1) + "red.sys.global.add.u32 [F], 1; fence.acquire.SCOPE;" + read, true},
		{"load buffering on weak data", "ld.global.u32 %r1, [Y]; fence.sc.SCOPE;" + write, "ld.global.u32 %r1, [X]; fence.sc.SCOPE; st.global.u32 [Y], 1;", true},
		{"an unlock that does not release", lock + add + "atom.SCOPE.global.exch.b32 %r0, [F], 0;", lock + add + "atom.SCOPE.global.exch.b32 %r0, [F], 0;", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, scope := range scopes {
				for _, other := range []int{1, 32, 64, 128} {
					for seed, pair := range [][2]int{{0, other}, {other, 0}, {0, other}} {
						s := litmus(map[int]string{pair[0]: c.first, pair[1]: c.second}, scope)
						s.config.Seed = uint64(seed / 2 * (other + len(c.name)))
						got, err := s.launch(t.Context(), t)
						if racy := c.racy || !holds(scope, 0, other); racy != errors.Is(err, sim.GlobalRace) || !racy && (err != nil || got[pair[1]] != 42) {
							t.Errorf("threads %v at .%s: read %d, %v; is there a race? %v", pair, scope, got[pair[1]], err, racy)
						}
					}
				}
			}
		})
	}
}

func TestLitmusOfThreeThreads(t *testing.T) {
	const write, read = "st.global.u32 [X], 42;", "ld.global.u32 %v, [X];"
	wait := func(order, flag string, value int) string {
		return until("ld."+order+".global.u32 %r0, ["+flag+"]", value)
	}
	first := write + "st.release.gpu.global.u32 [F], 1;"
	for _, c := range []struct {
		name string
		code map[int]string
		racy bool
	}{
		{"causality is transitive", map[int]string{0: first,
			64: wait("acquire.gpu", "F", 1) + "st.release.gpu.global.u32 [G], 1;", 128: wait("acquire.gpu", "G", 1) + read}, false},
		{"from a block's scope to the GPU's", map[int]string{0: write + "st.release.cta.global.u32 [F], 1;",
			32: wait("acquire.cta", "F", 1) + "st.release.gpu.global.u32 [G], 1;", 128: wait("acquire.gpu", "G", 1) + read}, false},
		{"there and back", map[int]string{160: first,
			64: wait("acquire.gpu", "F", 1) + "st.release.gpu.global.u32 [G], 1;", 128: wait("acquire.gpu", "G", 1) + read}, false},
		{"the middle does not acquire", map[int]string{0: first,
			64: wait("relaxed.gpu", "F", 1) + "st.release.gpu.global.u32 [G], 1;", 128: wait("acquire.gpu", "G", 1) + read}, true},
		{"an atomic carries a release on", map[int]string{0: first,
			64: wait("relaxed.gpu", "F", 1) + "red.global.add.u32 [F], 1;", 128: wait("acquire.gpu", "F", 2) + read}, false},
		{"a store ends it", map[int]string{0: first,
			64: wait("relaxed.gpu", "F", 1) + "st.relaxed.gpu.global.u32 [F], 2;", 192: wait("relaxed.gpu", "F", 2) + "st.relaxed.gpu.global.u32 [G], 1;",
			128: until("ld.relaxed.gpu.global.u32 %r0, [G]", 1) + wait("acquire.gpu", "F", 2) + read}, true},
	} {
		got, err := litmus(c.code, "").launch(t.Context(), t)
		if c.racy != errors.Is(err, sim.GlobalRace) || !c.racy && (err != nil || got[128] != 42) {
			t.Errorf("%s: read %d, %v; is there a race? %v", c.name, got[128], err, c.racy)
		}
	}
}

// An event is an access or a fence of the plain model.
type event struct {
	thread                     int
	word                       string // "" for a fence
	reads, writes              bool   // red writes, and carries a release on, but does not read
	atomic, acquires, releases bool
	scope                      string // "" if it is weak
}

func morallyStrong(a, b event) bool {
	return a.thread == b.thread || a.scope != "" && b.scope != "" && holds(a.scope, a.thread, b.thread) && holds(b.scope, a.thread, b.thread)
}

// hasRace follows the manual's definitions on one execution, in which each read finds the last write.
func hasRace(events []event) bool {
	n := len(events)
	observed, base := make([][]bool, n), make([][]bool, n)
	for i := range n {
		observed[i], base[i] = make([]bool, n), make([]bool, n)
	}
	last := map[string]int{}
	for r, e := range events {
		if w, ok := last[e.word]; ok && (e.reads || e.atomic) && morallyStrong(events[w], e) {
			observed[w][r] = true
			for earlier := range w {
				observed[earlier][r] = observed[earlier][w]
			}
		}
		if e.writes {
			last[e.word] = r
		}
	}
	joins := func(end, access event) bool {
		return end.thread == access.thread && access.scope != "" && (end.word == "" || end.word == access.word)
	}
	for x, first := range events {
		for y := x + 1; y < n; y++ {
			base[x][y] = first.thread == events[y].thread
			for w := x; w < y && first.releases && events[y].acquires && morallyStrong(first, events[y]); w++ {
				for r := w + 1; r <= y; r++ {
					base[x][y] = base[x][y] || observed[w][r] && events[r].reads && joins(first, events[w]) && joins(events[y], events[r])
				}
			}
		}
	}
	for via := range n {
		for x := range via {
			for y := via + 1; y < n; y++ {
				base[x][y] = base[x][y] || base[x][via] && base[via][y]
			}
		}
	}
	for x, a := range events {
		for y := x + 1; y < n; y++ {
			// What an access itself acquires does not count: it could as well have come first.
			before := func(z int) bool { return events[y-1].thread == events[y].thread && (z == y-1 || base[z][y-1]) }
			ordered := before(x)
			for z := x + 1; z < y; z++ {
				// One word is coherent, so a read is after all the earlier writes there, and not only the one that it finds.
				ordered = ordered || a.writes && events[z].reads && events[z].word == a.word && morallyStrong(a, events[z]) && before(z)
			}
			if b := events[y]; a.word != "" && a.word == b.word && (a.writes || b.writes) && !ordered && !morallyStrong(a, b) {
				return true
			}
		}
	}
	return false
}

// TestFlagsAreThoseOfThePlainModel gives random accesses and fences to three threads, which then run one after another.
func TestFlagsAreThoseOfThePlainModel(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var events []event
		code := map[int]string{}
		for _, thread := range []int{0, rapid.SampledFrom([]int{32, 64}).Draw(r, "second"), rapid.SampledFrom([]int{96, 128}).Draw(r, "third")} {
			// Each thread takes flags, uses data and gives flags, so that many programs are right.
			for _, kinds := range [][]string{{"ld", "ld", "atom", "red"}, {"fence", "fence", "ld", ""}, {"weak ld", "weak st", ""}, {"fence", "fence", "st", ""}, {"st", "atom", "red", ""}} {
				kind := rapid.SampledFrom(kinds).Draw(r, "kind")
				e := event{thread: thread, word: rapid.SampledFrom([]string{"F", "F", "F", "F", "G"}).Draw(r, "flag")}
				e.scope = rapid.SampledFrom([]string{"gpu", "gpu", "gpu", "gpu", "gpu", "sys", "sys", "cluster", "cta"}).Draw(r, "scope")
				e.acquires, e.releases = rapid.Bool().Draw(r, "acquires") && kind != "st" && kind != "red", rapid.Bool().Draw(r, "releases") && kind != "ld"
				order := []string{"relaxed", "acquire", "release", "acq_rel"}[oneIf(e.acquires)+2*oneIf(e.releases)] + "." + e.scope
				// Every store has a value of its own, since a store that changes nothing is excused.
				var text string
				switch value := 1000 * (len(events) + 1); kind {
				case "":
					continue
				case "ld":
					e.reads, text = true, fmt.Sprintf("ld.%s.global.u32 %%v, [%s];", order, e.word)
				case "st":
					e.writes, text = true, fmt.Sprintf("st.%s.global.u32 [%s], %d;", order, e.word, value)
				case "atom":
					e.reads, e.writes, e.atomic, text = true, true, true, fmt.Sprintf("atom.%s.global.add.u32 %%v, [%s], 1;", order, e.word)
				case "red":
					e.writes, e.atomic, text = true, true, fmt.Sprintf("red.%s.global.add.u32 [%s], 1;", order, e.word)
				case "fence":
					if !e.acquires && !e.releases {
						e.acquires, e.releases, order = true, true, "acq_rel."+e.scope
					}
					e.word, text = "", "fence."+order+";"
				case "weak ld":
					e, text = event{thread: thread, word: "X", reads: true}, "ld.global.u32 %v, [X];"
				default:
					e, text = event{thread: thread, word: "X", writes: true}, fmt.Sprintf("st.global.u32 [X], %d;", value)
				}
				events, code[thread] = append(events, e), code[thread]+text
			}
		}
		s := litmus(code, "")
		if _, err := s.launch(t.Context(), t); errors.Is(err, sim.GlobalRace) != hasRace(events) || !hasRace(events) && err != nil {
			r.Fatalf("got %v; is there a race? %v\n%s", err, hasRace(events), s.body)
		}
	})
}
