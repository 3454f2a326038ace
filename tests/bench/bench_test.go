//go:build linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/tests/bench/timing"
)

func runOnce(t *testing.T, j job) cost {
	t.Helper()
	run := j.call(j.makeInput(t))
	// With Repeat's collection this empties every sync.Pool, so that no run gains from the memory of the one before.
	runtime.GC()
	c, err := timing.Repeat(run, 0)
	testfiles.Must(t, err)
	return c
}

func TestEveryRowRuns(t *testing.T) {
	b, seen := newBench(t, 0, 0), map[string]bool{}
	for _, r := range rows() {
		if seen[r.name] {
			t.Errorf("two rows are named %s", r.name)
		}
		seen[r.name] = true
		large := strings.HasSuffix(r.name, "/large")
		if r.slow || (large || r.call == nil) && testing.Short() {
			continue
		}
		t.Run(r.name, func(t *testing.T) {
			if r.call != nil {
				runOnce(t, r.job)
				return
			}
			b.t = t
			b.writeInput(r.job, "IN")
			lines := []string{r.command}
			if r.peerCommand != "" && !large {
				lines = append(lines, r.peerCommand)
			}
			for _, line := range lines {
				words := b.expand(line)
				testfiles.Must(t, errorOf(b.launch(exec.CommandContext(t.Context(), words[0], words[1:]...), false)))
			}
		})
	}
}

// Unlike time, the bytes allocated are the same on every run, so a test can hold them.
func TestMemoryGrowsWithTheInput(t *testing.T) {
	for _, g := range growths() {
		if testing.Short() {
			g.n = max(g.n/20, 1)
		}
		t.Run(g.name(), func(t *testing.T) {
			small, large := runOnce(t, g.job(g.n)), runOnce(t, g.job(10*g.n))
			// A buffer that doubles may be full at one size and half empty at the other.
			const slack = 1 << 16
			if large.Allocated > 2*mostGrowth*small.Allocated+slack {
				t.Errorf("%d parts allocate %d bytes, and ten times as many %d", g.n, small.Allocated, large.Allocated)
			}
		})
	}
}

func TestPeersAndVerdicts(t *testing.T) {
	peers := t.TempDir()
	for name, script := range map[string]string{
		"slow":   `[ $# = 0 ] && echo easy hard || echo 9000000000`,
		"fast":   `[ $# = 0 ] && echo hard || wc -c < "$3"`,
		"broken": `[ $# = 0 ] && echo easy none || exit 1`,
	} {
		testfiles.Must(t, os.WriteFile(filepath.Join(peers, name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	t.Setenv("GPUISA_PEERS", peers)
	// The child finds its call by the row's name.
	r := api("spirv-stream/small", func(testing.TB) []byte { return []byte("four") }, direct(nil))
	var table strings.Builder
	headlines := newBench(t, time.Millisecond, 1).printRows(&table, []row{
		r.beside("easy", 2), r.beside("hard", 2).under(time.Hour).headline("Hard work"), r.beside("none", 2).under(1),
	})
	if want := `^\| Hard work \| spirv-stream/small \| [\d.]+ .s \| fast, 4 ns \| 0.0× \| \*\*2×: missed.*\|\n$`; !regexp.MustCompile(want).MatchString(headlines) {
		t.Errorf("the headlines are %q, want %s", headlines, want)
	}
	const ours = `\| spirv-stream/small \| 4 B \| [\d.]+ .s \| [\d.]+ .s \| [1-9]\d*, [\d.]+ kB \| [\d.]+ MB \| `
	for _, want := range []string{
		`broken fails; slow 9 s, [\d.]+ .B \| [\d.]+× \| 2×: met \|`,
		`fast 4 ns, [\d.]+ .B; slow 9 s, [\d.]+ .B \| 0.0× \| \*\*2×: missed\*\*; under .* s: met \|`,
		`broken fails \|  \| 2×: no peer ran; \*\*under 1 ns: missed\*\* \|`,
	} {
		if !regexp.MustCompile(ours + want).MatchString(table.String()) {
			t.Errorf("no row matches %s in%s", want, &table)
		}
	}
}
