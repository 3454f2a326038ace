//go:build linux

package bench

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

// A bench measures jobs and their peers.
type bench struct {
	t         *testing.T
	root, dir string
	// Each side runs once for its memory, then for a slice of CPU time in each round. Its best round counts.
	slice  time.Duration
	rounds int
	// peers holds the outside programs that offer each workload.
	peers map[string][]string
}

// enough ends the rounds of a slow side early.
const enough = 2 * time.Second

func newBench(t *testing.T, slice time.Duration, rounds int) *bench {
	b := &bench{t: t, root: testtool.Root(t), dir: t.TempDir(), slice: slice, rounds: rounds, peers: map[string][]string{}}
	for _, dir := range filepath.SplitList(os.Getenv("GPUISA_PEERS")) {
		programs, err := os.ReadDir(dir)
		testfiles.Must(t, err)
		for _, program := range programs {
			path := filepath.Join(dir, program.Name())
			for workload := range strings.FieldsSeq(testfiles.Run(t, b.root, path)) {
				b.peers[workload] = append(b.peers[workload], path)
			}
		}
	}
	return b
}

// program builds one of the project's programs, the first time it is asked for.
func (b *bench) program(pkg string) string {
	path := filepath.Join(b.dir, filepath.Base(pkg))
	if _, err := os.Stat(path); err != nil {
		testfiles.Run(b.t, b.root, "go", "build", "-o", path, pkg)
	}
	return path
}

// expand splits a command into words. The first is go, a package of the project or a pinned tool.
// $IN is the job's input, $OUT a file to write, and $FRESH differs each time.
func (b *bench) expand(command string) []string {
	words := strings.Fields(command)
	for i, word := range words {
		words[i] = os.Expand(word, func(name string) string {
			if name == "FRESH" {
				return strconv.FormatInt(time.Now().UnixNano(), 10)
			}
			return filepath.Join(b.dir, name)
		})
	}
	if strings.HasPrefix(words[0], "./") {
		words[0] = b.program(words[0])
	} else if words[0] != "go" {
		words[0] = testtool.Path(b.t, words[0])
	}
	return words
}

// launch runs a process, and returns its CPU time and, if it is to be weighed, its peak memory.
// GNU time does the weighing, because Linux charges a child of ours with our own peak.
func (b *bench) launch(cmd *exec.Cmd, weigh bool) (c cost, err error) {
	report := filepath.Join(b.dir, "peak")
	if weigh {
		const gnuTime = "/usr/bin/time"
		if _, err := os.Stat(gnuTime); err != nil {
			testtool.Missing(b.t, gnuTime)
		}
		cmd.Path, cmd.Args = gnuTime, append([]string{gnuTime, "-f", "%M", "-o", report}, cmd.Args...)
	}
	var complaint bytes.Buffer
	cmd.Dir, cmd.Stderr = b.root, &complaint
	if err := cmd.Run(); err != nil {
		return c, fmt.Errorf("%s: %w\n%.1000s", cmd, err, &complaint)
	}
	c.Time = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if weigh {
		_, err = fmt.Sscan(string(must(os.ReadFile(report))), &c.Peak)
		c.Peak *= 1024
	}
	return c, err
}

// A side is us or a peer. It runs for a budget of CPU time, or once, to be weighed, for a budget of zero.
type side struct {
	name string
	run  func(budget time.Duration) (cost, error)
	cost
	err error
}

func (b *bench) commandSide(command string) *side {
	return &side{name: strings.Fields(command)[0], run: func(budget time.Duration) (c cost, err error) {
		var runs, spent time.Duration
		for err == nil && (runs == 0 || spent < budget) {
			words := b.expand(command)
			c, err = b.launch(exec.CommandContext(b.t.Context(), words[0], words[1:]...), budget == 0)
			runs, spent = runs+1, spent+c.Time
		}
		c.Time = spent / runs
		return c, err
	}}
}

// protocolSide is a program that times itself: our own test binary, or an outside peer.
func (b *bench) protocolSide(program, workload, input string) *side {
	return &side{name: filepath.Base(program), run: func(budget time.Duration) (cost, error) {
		var answer bytes.Buffer
		cmd := exec.CommandContext(b.t.Context(), program, workload, fmt.Sprint(budget.Milliseconds()), input)
		cmd.Env, cmd.Stdout = append(os.Environ(), childVariable+"=1"), &answer
		c, err := b.launch(cmd, budget == 0)
		// Peers give only the first figure.
		if n, _ := fmt.Sscan(answer.String(), &c.Time, &c.First, &c.Allocations, &c.Allocated); n == 0 && err == nil {
			err = fmt.Errorf("%s printed %q, not a number of nanoseconds", cmd, &answer)
		}
		return c, err
	}}
}

// writeInput makes a job's input under a name, and returns its path.
func (b *bench) writeInput(j job, name string) string {
	path := filepath.Join(b.dir, name)
	testfiles.Must(b.t, os.WriteFile(path, j.makeInput(b.t), 0o600))
	return path
}

func (b *bench) ourSide(j job, input string) *side {
	if j.call == nil {
		return b.commandSide(j.command)
	}
	if j.program != "" {
		return b.protocolSide(b.program(j.program), j.name, input)
	}
	return b.protocolSide(must(os.Executable()), j.name, input)
}

// measure has the sides take turns, so that a change in the machine's load meets them all.
// Only a peer may fail.
func (b *bench) measure(ours, peers []*side) {
	for round := range 1 + b.rounds {
		for _, s := range slices.Concat(ours, peers) {
			s.takeTurn(round, b.slice)
		}
	}
	for _, s := range ours {
		if s.err != nil {
			b.t.Error(s.err)
		}
	}
}

// measureRow returns what a row costs, how large its input is, and its peers, the fastest first.
func (b *bench) measureRow(r row) (ours cost, inputBytes int64, peers []*side) {
	input := b.writeInput(r.job, "IN")
	us := b.ourSide(r.job, input)
	for _, program := range b.peers[r.peerWorkload] {
		peers = append(peers, b.protocolSide(program, r.peerWorkload, input))
	}
	if r.peerCommand != "" {
		peers = append(peers, b.commandSide(r.peerCommand))
	}
	if r.peerRow != "" {
		other := b.protocolSide(must(os.Executable()), r.peerRow, input)
		other.name, peers = r.peerRow, append(peers, other)
	}
	b.measure([]*side{us}, peers)
	slices.SortFunc(peers, func(a, b *side) int { return cmp.Compare(a.Time, b.Time) })
	return us.cost, must(os.Stat(input)).Size(), peers
}

func (s *side) takeTurn(round int, slice time.Duration) {
	if round == 0 {
		s.cost, s.err = s.run(0)
	} else if s.err == nil && s.Time*time.Duration(round) < enough {
		var c cost
		c, s.err = s.run(slice)
		s.Time, s.First = min(s.Time, c.Time), min(s.First, c.First)
		s.Allocations, s.Allocated = c.Allocations, c.Allocated
	}
}
