package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/gen/ptxgen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func loadTable(t *testing.T) *ptxgen.Model {
	t.Helper()
	files, err := source.BuiltIn(ptxgen.TableName)
	testfiles.Must(t, err)
	model, err := ptxgen.Load(files)
	testfiles.Must(t, err)
	return model
}

// plan collects distinct trials.
type plan struct {
	frames
	model  *ptxgen.Model
	trials []*trial
	seen   map[string]bool
}

// trials returns all trials for the instructions whose headings match.
func (all frames) trials(t *testing.T, model *ptxgen.Model, chosen *regexp.Regexp) []*trial {
	t.Helper()
	byHand := writtenTrials(t)
	var trials []*trial
	for _, in := range model.Instructions {
		if !chosen.MatchString(in.Name) {
			continue
		}
		p := plan{frames: all, model: model, seen: map[string]bool{}}
		for _, form := range in.Forms {
			for _, e := range all.examples(in, form) {
				p.addAround(e)
			}
		}
		if in.Name == string(ptx.OpcodeMov) {
			p.addSpecialRegisters()
		}
		for _, tr := range p.trials {
			tr.heading = in.Name
		}
		trials = append(append(trials, p.trials...), byHand[in.Name]...)
	}
	return trials
}

func writtenTrials(t *testing.T) map[string][]*trial {
	t.Helper()
	byHeading := map[string][]*trial{}
	for _, line := range readLines(t, "written.txt") {
		if words := strings.SplitN(line, " ", 4); words[0] != "#" {
			byHeading[words[0]] = append(byHeading[words[0]], &trial{platform: parsePlatform(t, words[1]+" "+words[2]), heading: words[0], text: words[3]})
		}
	}
	return byHeading
}

func readLines(t *testing.T, name string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	testfiles.Must(t, err)
	return strings.Split(strings.TrimSpace(string(source.CleanText(data))), "\n")
}

// first reports whether this is the first call with such a key.
func (p *plan) first(key ...any) bool {
	text := fmt.Sprintln(key...)
	seen := p.seen[text]
	p.seen[text] = true
	return !seen
}

func (p *plan) add(on platform, statements ...statement) {
	for _, s := range statements {
		if text := s.String(); p.of(scopeOf(on, text)).declares(s) && p.first(on, text) {
			p.trials = append(p.trials, &trial{platform: on, text: text})
		}
	}
}

func (p *plan) addAtBoundaries(s statement, variants []*ptx.Variant, home platform) {
	for _, on := range p.boundaries(s, variants, home) {
		p.add(on, s)
	}
}

// addAround adds an example, and those of its neighbours that earlier examples do not stand for.
func (p *plan) addAround(e example) {
	p.add(e.home, e.statement)
	if e.rank <= newValue || len(e.form.Rules)+len(e.instruction.Rules) > 3 {
		p.add(e.home, slices.Concat(e.withoutWords(), e.withWords(e.formWords()), e.withValues(e.formValues))...)
	}
	if e.rank == firstOfForm {
		p.add(e.home, slices.Concat(e.withWords(vocabulary(p.model, e.instruction.Root)), e.withValues(enumValues))...)
	}
	if e.rank == firstOfForm || e.rank == newValue && len(e.instruction.Forms) < 20 {
		p.add(e.home, e.reordered()...)
	}
	if boundaries := p.boundaries(e.statement, e.variants, e.home); p.first(e.form.Line, boundaries) || e.rank <= newValue {
		for _, on := range boundaries {
			p.add(on, e.statement)
		}
	}
	if p.first(e.form.Line, e.layout) {
		p.add(e.home, e.withLayouts()...)
	}
	for i, info := range e.variant.Operands {
		// Many forms share an entry for an operand, and ptxas treats it alike in them.
		entry := fmt.Sprint(info.Name, e.entry(info.Name).Text, min(info.Len, 2), e.home.option)
		if p.first(entry, info.Type, info.Space, e.peculiarity(info)) {
			p.add(e.home, e.withKinds(i)...)
		}
		if p.first(entry, info.Type.Kind(), info.Type.Bits() < 32) {
			p.add(e.home, e.withDetails(i)...)
		}
		if p.first(entry) {
			p.addKindsAtBoundaries(e, i)
		}
		if p.first(entry, info.Len) {
			p.add(e.home, e.withLengths(i)...)
		}
		p.addWhatWeAccept(e, i)
	}
}

// generations has a target for each kind of tensor core.
var generations = []ptx.Target{ptx.SM70, ptx.SM75, ptx.SM80, ptx.SM89, ptx.SM90a, ptx.SM100a, ptx.SM120a}

// addWhatWeAccept tries an operand's neighbours in every form, but to save time only those that we accept.
// Where a target lacks a form, ptxas pastes the operands into a text of its own, which may take less than the form's siblings do.
func (p *plan) addWhatWeAccept(e example, operand int) {
	add := func(targets []ptx.Target, statements ...statement) {
		for _, s := range statements {
			for _, target := range targets {
				if on := e.home.at(e.home.version, target); p.allows(on, s, e.variant) {
					p.add(on, s)
				}
			}
		}
	}
	home, kinds := []ptx.Target{e.home.target}, e.withKinds(operand)
	add(home, slices.Concat(kinds, e.withDetails(operand))...)
	if names, isVector := elements(e.operands[operand]); isVector {
		add(home, e.withEach(operand, atEitherEnd(names, integers))...)
	} else {
		add(ptx.Targets(), e.withOperand(operand, vector(names...)))
	}
	if e.instruction.Root == string(ptx.OpcodeMma) {
		add(generations, kinds...)
	}
}

// addKindsAtBoundaries looks for a kind of operand that needs more than its instruction does.
func (p *plan) addKindsAtBoundaries(e example, operand int) {
	for _, s := range e.withEach(operand, []string{register(ptx.B32), register(ptx.B64), "1", "_", "inShared"}) {
		if p.allows(e.home, s, e.variants...) {
			p.addAtBoundaries(s, e.variants, e.home)
		}
	}
}

// addSpecialRegisters reads each special register as each type, and at its boundaries.
func (p *plan) addSpecialRegisters() {
	home := platform{version: newest, target: ptx.SM100a}
	for _, special := range p.model.Registers {
		for _, t := range registerTypes {
			s := statement{[]string{"mov", t.String()}, "_,_", []string{register(t), special.Name}}
			variants := s.lookup()
			if variants == nil {
				continue
			}
			if p.add(home, s); t.String() == special.Type.Spelling {
				p.addAtBoundaries(s, variants, home)
			}
		}
	}
}

func (e example) entry(operand string) *ptxgen.Operand {
	return e.form.Operands[slices.IndexFunc(e.form.Operands, func(o *ptxgen.Operand) bool { return o.Field.Name == operand })]
}

// peculiarity tells apart the forms of instructions in which ptxas checks an operand with an eye on the other types, or on the shape.
func (e example) peculiarity(info ptx.OperandInfo) [2]int {
	if e.instruction.Name == string(ptx.OpcodeCvt) || e.instruction.Class == "mma" {
		return [2]int{e.form.Line, info.Len}
	}
	return [2]int{}
}
