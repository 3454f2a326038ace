package conformance

import (
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/ptxgen"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// example is a statement that the table allows.
type example struct {
	statement
	instruction *ptxgen.Instruction
	form        *ptxgen.Form
	variant     *ptx.Variant
	variants    []*ptx.Variant // all with its spelling and layout
	home        platform       // where it is legal
	slots       []*ptxgen.Slot // of each word; nil for the root and for fixed words
	rank        rank
}

// rank says why an example was kept. Each rank is a covering set together with those before it.
type rank int

const (
	firstOfForm rank = iota
	newValue         // it is the form's first with some modifier or set of operands
	newPair          // or with some two of them together
)

// seeded returns a generator that depends on nothing but a name, so that a change to one form leaves the others' cases alone.
func seeded(name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

var (
	operandMarks  = regexp.MustCompile(`\{[!-]\}|\{\.\w+\}|\.\w+| `)
	optionalGroup = regexp.MustCompile(`\{([^}]*)\}`)
	operandName   = regexp.MustCompile(`\w+`)
)

// layouts returns the punctuation of a syntax line with each choice of its optional operands.
func layouts(syntax string) []string {
	_, operands, _ := strings.Cut(syntax, " ")
	var expand func(text string) []string
	expand = func(text string) []string {
		at := optionalGroup.FindStringSubmatchIndex(text)
		if at == nil {
			return []string{operandName.ReplaceAllString(text, "_")}
		}
		return append(expand(text[:at[0]]+text[at[1]:]), expand(text[:at[0]]+text[at[2]:at[3]]+text[at[1]:])...)
	}
	return expand(operandMarks.ReplaceAllString(operands, ""))
}

// choices returns ways to pick one entry of each list: all of them if there are at most limit,
// or else that many at random. An entry "" is picked half the time, since rules forbid most crowded spellings.
func choices(lists [][]string, limit int, random *rand.Rand) [][]string {
	product := 1
	for _, list := range lists {
		product *= len(list)
	}
	all := make([][]string, min(product, limit))
	for n := range all {
		rest := n
		for _, list := range lists {
			i := rest % len(list)
			if rest /= len(list); product > limit && n > 0 {
				if i = random.IntN(len(list)); list[0] == "" && random.IntN(2) == 0 {
					i = 0
				}
			}
			all[n] = append(all[n], list[i])
		}
	}
	return all
}

// coverage remembers which entries, and pairs of entries, a form's examples have had.
type coverage map[[4]string]bool

func (c coverage) add(choice []string, pairs bool) (fresh bool) {
	for i := range choice {
		for j := range choice[:i+1] {
			key := [4]string{string(rune(i)), choice[i], string(rune(j)), choice[j]}
			if (pairs || i == j) && !c[key] {
				c[key], fresh = true, true
			}
		}
	}
	return fresh
}

// examples returns legal statements of a form that cover each pair of its modifiers.
func (all frames) examples(in *ptxgen.Instruction, form *ptxgen.Form) (found []example) {
	const limit = 1024 // spellings tried
	if in.Root == string(ptx.OpcodeCall) {
		return nil // Its operands depend on the callee: see testdata/written.txt.
	}
	lists := [][]string{layouts(form.Syntax)}
	for _, part := range form.Parts {
		if lists = append(lists, part.Values); part.Optional {
			lists[len(lists)-1] = append([]string{""}, part.Values...)
		}
	}
	covered := coverage{}
	for _, choice := range choices(lists, limit, seeded(form.Syntax)) {
		e := example{statement: statement{words: []string{in.Root}, layout: choice[0]}, instruction: in, form: form, slots: []*ptxgen.Slot{nil}}
		for i, word := range choice[1:] {
			if word != "" {
				e.words, e.slots = append(e.words, word), append(e.slots, form.Parts[i].Slot)
			}
		}
		e.variants = e.lookup()
		if e.variant = variantOf(e); e.variant == nil {
			continue
		}
		isNewValue := covered.add(choice, false)
		switch isNewPair := covered.add(choice, true); {
		case len(found) == 0:
			e.rank = firstOfForm
		case isNewValue:
			e.rank = newValue
		case isNewPair:
			e.rank = newPair
		default:
			continue
		}
		if all.complete(&e) {
			found = append(found, e)
		}
	}
	return found
}

// variantOf returns the variant that the example's own form gives, among those of forms with the same spelling.
func variantOf(e example) *ptx.Variant {
	index := slices.Index(e.instruction.Forms, e.form)
	for _, v := range e.variants {
		if string(v.Opcode) == e.instruction.Name && v.Form == index {
			return v
		}
	}
	return nil
}

// integers are the literals that operands are tried with.
var integers = strings.Fields("1 0 -1 2 3 4 5 8 12 13 15 16 24 32 33 128 255 256 264 512 1024 1056 65535 65536 1048576 16777224 4294967296")

// rareIntegers are all that some operands take.
var rareIntegers = []string{"576", "4294967295"}

// complete finds operands for an example, by asking the checker, and a platform.
func (all frames) complete(e *example) bool {
	candidates := make([][]string, len(e.variant.Operands))
	for i, info := range e.variant.Operands {
		candidates[i] = candidatesFor(info)
		e.operands = append(e.operands, candidates[i][0])
	}
	f := all.of(scopeOf(platform{newest, ptx.SM100a, independentTextures}, e.mnemonic()))
	for {
		wrong, ok := errors.AsType[*ptx.OperandError](f.add(e.statement, e.variant))
		if !ok {
			break
		}
		i := wrong.Operand
		if candidates[i] = candidates[i][1:]; len(candidates[i]) == 0 {
			return false
		}
		e.operands[i] = candidates[i][0]
	}
	options := []string{"", independentTextures}
	if slices.Contains(e.operands, "sampler") {
		options = options[1:]
	}
	for _, version := range slices.Backward(versions) {
		for _, option := range options {
			for _, target := range homeTargets {
				if e.home = (platform{version, target, option}); all.allows(e.home, e.statement, e.variant) {
					return true
				}
			}
		}
	}
	return false
}

// homeTargets lists the targets with the most instructions first, and then all, for the instructions of a new one.
var homeTargets = append([]ptx.Target{ptx.SM100a, ptx.SM120a, ptx.SM90a, ptx.SM103a, ptx.SM107a, ptx.SM70, ptx.SM62, ptx.SM20, ptx.SM13}, ptx.Targets()...)

func (all frames) allows(p platform, s statement, variants ...*ptx.Variant) bool {
	return p.exists() && all.of(scopeOf(p, s.mnemonic())).add(s, variants...) == nil
}

// candidatesFor lists what an operand might be, the plainest first.
func candidatesFor(info ptx.OperandInfo) []string {
	var names []string
	switch {
	case info.Address && info.Space.Base() == ptx.Param:
		names = []string{"inParam", "inArgument"}
	case info.Address:
		names = []string{register(ptx.B64), register(ptx.B32)}
	case info.Type.Kind() == ptx.OpaqueKind:
		names = slices.Clone(handles)
	default:
		names = []string{plainRegister(info.Type)}
	}
	names = slices.Concat(names, []string{register(ptx.B64), register(ptx.B32) + ".b0", numbered(0), numbered(longestVector)}, integers, handles, []string{"_"}, rareIntegers)
	var vectors []string
	for _, name := range names {
		vectors = append(vectors, repeated(name, max(info.Len, 1)))
	}
	if info.Len > 1 {
		return vectors
	}
	return append(names, vectors...)
}

// plainRegister returns the register of a bit type that holds a t.
func plainRegister(t ptx.Type) string {
	if t == ptx.Pred {
		return register(t)
	}
	return register(ptx.TypeOf(ptx.BitsKind, t.Register().Bits()))
}
