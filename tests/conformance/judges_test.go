package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// trial is one line of a kernel, and what each side says of it.
type trial struct {
	platform
	heading string // of the instruction that it was made for
	text    string // without its last semicolon

	refusal   string       // why our checker refuses it, or ""
	variant   *ptx.Variant // of its last instruction, if our checker accepts it
	emitted   string       // that instruction as its struct writes it, unless the struct refuses
	rejection string       // why ptxas rejects it, or ""
}

func (tr *trial) String() string { return fmt.Sprintf("%v: %s", tr.platform, tr.text) }

// page is the text around a batch of trials.
type page struct{ head, tail string }

func (p page) with(batch []*trial, line func(*trial) string) []byte {
	text := []byte(p.head)
	for _, tr := range batch {
		if text = append(text, line(tr)...); !strings.HasPrefix(tr.text, "{") {
			text = append(text, ';')
		}
		text = append(text, '\n')
	}
	return append(text, p.tail...)
}

func (p page) firstLine() int { return strings.Count(p.head, "\n") + 1 }

func asGiven(tr *trial) string { return tr.text }

func asEmitted(tr *trial) string {
	if tr.emitted == "" || strings.Contains(tr.text, ";") {
		return tr.text
	}
	return tr.emitted
}

// inBatches judges trials of one scope together, on all processors.
func inBatches(t *testing.T, trials []*trial, size int, pageOf func(scope) page, judge func(page, []*trial) error) {
	t.Helper()
	byScope := map[scope][]*trial{}
	for _, tr := range trials {
		s := scopeOf(tr.platform, tr.text)
		byScope[s] = append(byScope[s], tr)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for s, trials := range byScope {
		p := pageOf(s)
		for batch := range slices.Chunk(trials, size) {
			group.Go(func() error { return judge(p, batch) })
		}
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// check gives our verdicts. Only a run without errors clears a trial, since the parser reports a bad name once.
func check(t *testing.T, trials []*trial, pageOf func(scope) page) {
	t.Helper()
	inBatches(t, trials, 1000, pageOf, func(p page, batch []*trial) error {
		for {
			module, err := parser.Config{MaxErrors: -1}.Parse("batch.ptx", p.with(batch, asGiven))
			if err == nil {
				return emitAgain(module, batch, p.firstLine())
			}
			mistakes, _ := errors.AsType[parser.ErrorList](err)
			for _, mistake := range mistakes {
				n := mistake.Line - p.firstLine()
				if n < 0 || n >= len(batch) {
					return fmt.Errorf("the frame itself is refused: %w\n%s", mistake, p.head)
				}
				batch[n].refusal = cmp.Or(batch[n].refusal, mistake.Message)
			}
			batch = slices.DeleteFunc(slices.Clone(batch), func(tr *trial) bool { return tr.refusal != "" })
		}
	})
}

// emitAgain lifts each instruction of a parsed kernel into its struct, and emits that at the end of the kernel.
func emitAgain(parsed *ptx.Module, batch []*trial, firstLine int) error {
	kernel := parsed.Functions[slices.IndexFunc(parsed.Functions, func(f *ptx.Function) bool { return f.Kernel })]
	end := kernel.Stream()
	for _, in := range kernel.Body {
		n := int(in.Line) - firstLine
		if in.Opcode() == "" || n < 0 || n >= len(batch) {
			continue
		}
		tr := batch[n]
		tr.variant, tr.emitted = ptx.Internal.Variant(in), ""
		end.SetGuard(kernel.Guard(in))
		if !end.Try(func() { ptx.Lift(kernel, in).Emit(end) }) {
			continue
		}
		f := end.Function()
		again := f.Body[len(f.Body)-1]
		read, written := string(kernel.AppendInstruction(nil, in)), string(f.AppendInstruction(nil, again))
		if again.Opcode() != in.Opcode() || braceless.Replace(read) != braceless.Replace(written) {
			return fmt.Errorf("%v\nis read as %s\nbut its struct writes %s", tr, read, written)
		}
		tr.emitted = strings.TrimSuffix(written, ";")
	}
	return nil
}

// braceless hides that a struct leaves out an empty list, and the braces of a vector of one where it may.
var braceless = strings.NewReplacer("{", "", "}", "", ", ()", "")

// assemble gives the verdicts of ptxas: first of its front end on each trial as given,
// and then of all of it, for a real GPU, on those that passed, as our structs write them.
func assemble(t *testing.T, trials []*trial, pageOf func(scope) page) {
	t.Helper()
	assembleFor(t, trials, pageOf, 1000, platform.virtualArch, asGiven)
	assembleFor(t, unrejected(trials), pageOf, 250, platform.realArch, asEmitted)
}

// assembleAlone compiles each trial in a kernel of its own that stores the results, so that code is made for it.
func assembleAlone(t *testing.T, trials []*trial, pageOf func(scope) page) {
	t.Helper()
	assembleFor(t, trials, pageOf, 1, platform.realArch, func(tr *trial) string {
		text := asEmitted(tr)
		if strings.Contains(text, ";") {
			return text
		}
		var loads, stores string
		for _, t := range []ptx.Type{ptx.B8, ptx.B16, ptx.B32, ptx.B64} {
			loads += fmt.Sprintf("ld.global.%v %s, [inGlobal+%d]; ", t, register(t), t.Bits())
			stores += fmt.Sprintf("; @%s st.global.%v [inGlobal+%d], %s", register(ptx.Pred), t, 128+t.Bits(), register(t))
		}
		return loads + text + stores
	})
}

func unrejected(trials []*trial) []*trial {
	return slices.DeleteFunc(slices.Clone(trials), func(tr *trial) bool { return tr.rejection != "" })
}

func assembleFor(t *testing.T, trials []*trial, pageOf func(scope) page, size int, arch func(platform) string, line func(*trial) string) {
	t.Helper()
	program, scratch := testtool.Path(t, "ptxas"), t.TempDir()
	inBatches(t, trials, size, pageOf, func(p page, batch []*trial) error {
		dir, err := os.MkdirTemp(scratch, "")
		if err != nil {
			return err
		}
		a := assembler{program, arch(batch[0].platform), filepath.Join(dir, "batch.ptx"), p, line}
		return errors.Join(a.settle(batch), os.RemoveAll(dir))
	})
}

// assembler runs ptxas for one architecture.
type assembler struct {
	program, arch, source string
	page
	line func(*trial) string
}

var ptxasError = regexp.MustCompile(`batch.ptx, line (\d+); (error|fatal) *: (.*)`)

// no32Bits is all that ptxas has to say of any module with 32-bit addresses, so there its front end decides.
const no32Bits = "32-Bit compilation is no longer supported"

// settle reads as many verdicts as it can from each run. Only a run without errors clears a trial,
// because some checks wait for all earlier ones to pass.
func (a assembler) settle(batch []*trial) error {
	if batch = unrejected(batch); len(batch) == 0 {
		return nil
	}
	if err := os.WriteFile(a.source, a.with(batch, a.line), 0o600); err != nil {
		return err
	}
	// Some nonsense makes ptxas loop for ever. A limit on processor time, unlike a clock, is fair on a busy machine.
	report, err := exec.Command("sh", "-c", `ulimit -t 20 && exec "$@"`, "sh", a.program, "-w", "-arch="+a.arch, "-o", a.source+".cubin", a.source).CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); !ran {
		return err
	}
	blamed, stop := false, 0
	for _, found := range ptxasError.FindAllStringSubmatch(string(report), -1) {
		line, _ := strconv.Atoi(found[1])
		if n := line - a.firstLine(); n >= 0 && n < len(batch) {
			blamed, batch[n].rejection = true, cmp.Or(batch[n].rejection, found[3])
			if found[2] == "fatal" {
				stop = n
			}
		}
	}
	switch {
	case blamed && stop < len(batch)/4:
		return a.settle(batch)
	case !blamed && len(batch) == 1 && strings.Contains(string(report), no32Bits) && !strings.Contains(a.head, ".address_size"):
		return nil
	case !blamed && len(batch) == 1:
		batch[0].rejection = fmt.Sprintf("%s: %s (%v)", a.arch, strings.Join(strings.Fields(string(report)), " "), err)
		return nil
	case !blamed: // A crash, or an error without a line.
		stop = len(batch) / 2
	}
	return errors.Join(a.settle(batch[:stop]), a.settle(batch[stop:]))
}
