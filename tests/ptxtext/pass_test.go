package ptxtext_test

import (
	"bytes"
	"flag"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/isa/ptx/schedule"
	"github.com/gpuisa/gpuisa/tests/sim/kernels"
)

var assembleBelow = flag.Int("assemble-below", 1<<30, "the size from which TestPassesOnTheCorpus spares a file ptxas")

// after returns the text of a file once a pass has run on each of its functions.
func after(t *testing.T, f file, pass func(*ptx.Function) error) []byte {
	t.Helper()
	m, err := parser.Parse(f.name, f.text)
	testfiles.Must(t, err)
	for _, function := range m.Functions {
		testfiles.Must(t, pass(function))
	}
	text, err := m.Text()
	testfiles.Must(t, err)
	return text
}

func keepAll(f *ptx.Function) error { return f.Rewrite(func(*ptx.Cursor) {}) }

// tally counts the instructions that were emitted again, and those that only the parser tolerates.
type tally struct{ emitted, tolerated atomic.Int64 }

// emitAllAgain replaces each instruction by itself, given as data.
func (n *tally) emitAllAgain(f *ptx.Function) error {
	return f.Rewrite(func(c *ptx.Cursor) {
		in, s := c.Inst(), c.Before()
		if !s.Try(func() { s.Append(in.Opcode(), in.Modifiers(), f.Operands(in)...) }) {
			n.tolerated.Add(1)
			return
		}
		n.emitted.Add(1)
		c.Delete()
	})
}

// checkIdlePasses returns the text that passes which change nothing must give.
func checkIdlePasses(t *testing.T, f file, n *tally) []byte {
	t.Helper()
	printed := after(t, f, func(*ptx.Function) error { return nil })
	if !bytes.Equal(after(t, f, keepAll), printed) {
		t.Error("keeping every instruction changes the text")
	}
	// An instruction that is emitted has no spelling of its own.
	lines := func(text []byte) []string { return strings.Split(strings.ReplaceAll(string(text), "+0", "+"), "\n") }
	bare := strings.NewReplacer("+]", "]", "+,", ",", "+;", ";")
	want := lines(printed)
	for i, line := range lines(after(t, f, n.emitAllAgain)) {
		if bare.Replace(line) != bare.Replace(want[i]) {
			t.Fatalf("emitted again, %q became %q", want[i], line)
		}
	}
	return printed
}

func scheduled(t *testing.T, f file, strategy schedule.Strategy) (text []byte, moved int) {
	t.Helper()
	return after(t, f, func(function *ptx.Function) error {
		moved += schedule.Function(function, strategy).Moved
		return nil
	}), moved
}

func TestPassesOnCompiledKernels(t *testing.T) {
	all, err := kernels.All()
	testfiles.Must(t, err)
	var n tally
	total := 0
	for i, k := range all {
		t.Run(k.Name, func(t *testing.T) {
			f, moved := file{k.Name, k.PTX}, 0
			checkIdlePasses(t, f, &n)
			k.PTX, moved = scheduled(t, f, schedule.Strategy(i%2))
			total += moved
			result, err := k.Run(t.Context(), sim.Config{}.Open())
			testfiles.Must(t, err)
			testfiles.Must(t, k.Check(result))
		})
	}
	if total < 1000 || n.tolerated.Load() > n.emitted.Load()/20 {
		t.Errorf("%d instructions moved, %d were emitted again and %d were not, which tests little", total, n.emitted.Load(), n.tolerated.Load())
	}
}

func TestPassesOnTheCorpus(t *testing.T) {
	files := slices.DeleteFunc(corpus(t), func(f file) bool { return parser.Check(f.name, f.text) != nil })
	var n tally
	var assembled, reordered atomic.Int64
	t.Cleanup(func() {
		t.Logf("%d files parse; %d instructions emitted again, %d only tolerated; %d files assembled, and %d of those scheduled into another order",
			len(files), n.emitted.Load(), n.tolerated.Load(), assembled.Load(), reordered.Load())
	})
	for i, f := range files {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			printed := checkIdlePasses(t, f, &n)
			text, moved := scheduled(t, f, schedule.Strategy(i%2))
			testfiles.Must(t, parser.Check(f.name, text))
			if len(f.text) >= *assembleBelow {
				return
			}
			cubin, _, err := assemble(t, f.text)
			if err != nil {
				return
			}
			if assembled.Add(1); moved > 0 {
				if _, report, err := assemble(t, text); err != nil {
					t.Errorf("ptxas refuses the scheduled text:\n%s", report)
				}
				reordered.Add(1)
			}
			if changed := changedSections(t, f.text, printed, cubin); len(changed) > 0 {
				t.Errorf("a pass that changes nothing changed the cubin's sections %v", changed)
			}
		})
	}
}
