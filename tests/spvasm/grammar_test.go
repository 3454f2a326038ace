package spvasm_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

// sampler writes instructions from the tables, and prefers the enumerants that it has not yet written.
type sampler struct {
	strings.Builder
	random *rand.Rand
	ids    int
	full   bool // optional operands are there, and repeated ones twice
	used   map[enumerantName]bool
}

type enumerantName struct {
	kind *spirv.Kind
	name string
}

func newSampler() *sampler {
	s := &sampler{random: rand.New(rand.NewPCG(1, 2)), used: map[enumerantName]bool{}}
	s.WriteString("%u32 = OpTypeInt 32 0\n%value = OpConstant %u32 0\n")
	return s
}

func namesOf(name string, aliases []string) []string { return append([]string{name}, aliases...) }

// cover writes an instruction at its shortest, and then in full until it yields no new enumerant.
func (s *sampler) cover(head string, operands []spirv.OperandInfo) {
	s.full = false
	for before := -1; before < len(s.used); s.full = true {
		if s.full {
			before = len(s.used)
		}
		if s.ids++; strings.Contains(head, "%result") {
			s.WriteString(strings.Replace(head, "%result", fmt.Sprintf("%%r%d", s.ids), 1))
		} else {
			s.WriteString(head)
		}
		s.operands(operands)
		s.WriteString("\n")
	}
}

func (s *sampler) operands(operands []spirv.OperandInfo) {
	for _, operand := range operands {
		if operand.Quantifier == spirv.Once || s.full {
			s.operand(operand)
		}
		if operand.Quantifier == spirv.Repeated && s.full {
			s.operand(operand)
		}
	}
}

func (s *sampler) operand(operand spirv.OperandInfo) {
	switch kind := operand.Kind; kind.Class {
	case spirv.ClassResult:
	case spirv.ClassResultType:
		s.WriteString(" %u32")
	case spirv.ClassID:
		fmt.Fprintf(s, " %%%d", 1+s.random.IntN(1000))
	case spirv.ClassFloat:
		fmt.Fprintf(s, " %g", s.random.Float32())
	case spirv.ClassString:
		fmt.Fprintf(s, ` "é\"\\;%s"`, strings.Repeat("x", s.random.IntN(5)))
	case spirv.ClassPair:
		s.operands(kind.Bases)
	case spirv.ClassEnum, spirv.ClassMask:
		row, name := s.choose(kind)
		rows := []*spirv.EnumerantInfo{row}
		// spirv-as takes only one name for a MemoryAccess that is not optional.
		if kind.Class == spirv.ClassMask && s.full && (kind.Name != "MemoryAccess" || operand.Quantifier != spirv.Once) {
			if other := &kind.Enumerants[s.random.IntN(len(kind.Enumerants))]; other != row {
				rows, name = append(rows, other), name+"|"+other.Name
			}
		}
		s.WriteString(" " + name)
		slices.SortFunc(rows, func(a, b *spirv.EnumerantInfo) int { return int(int64(a.Value) - int64(b.Value)) })
		for _, row := range rows {
			s.operands(row.Parameters)
		}
	default:
		fmt.Fprintf(s, " %d", s.random.Uint32()>>s.random.IntN(32))
	}
}

func (s *sampler) choose(kind *spirv.Kind) (*spirv.EnumerantInfo, string) {
	row, name := s.unused(kind)
	if row == nil {
		row = &kind.Enumerants[s.random.IntN(len(kind.Enumerants))]
		name = row.Name
	}
	s.used[enumerantName{kind, name}] = true
	return row, name
}

// unused returns an enumerant that is new, or that has a parameter which can be.
func (s *sampler) unused(kind *spirv.Kind) (*spirv.EnumerantInfo, string) {
	for i := range kind.Enumerants {
		row := &kind.Enumerants[i]
		leadsOn := slices.ContainsFunc(row.Parameters, func(p spirv.OperandInfo) bool { next, _ := s.unused(p.Kind); return next != nil })
		for _, name := range namesOf(row.Name, row.Aliases) {
			if leadsOn || !s.used[enumerantName{kind, name}] {
				return row, name
			}
		}
	}
	return nil, ""
}

// requireUsed checks that each kind which an operand can have was written with all of its names.
func (s *sampler) requireUsed(t *testing.T, operands []spirv.OperandInfo) {
	t.Helper()
	for _, operand := range operands {
		if row, name := s.unused(operand.Kind); row != nil {
			t.Errorf("no sample has %s %s", operand.Kind.Name, name)
		}
	}
}

// TestWhatSpirvDisLoses has these two decorations.
var lostBySpirvDis = regexp.MustCompile(" InitMode| FPMaxError")

// coreSamples returns every instruction of the core grammar under each of its names.
func coreSamples(t *testing.T) *sampler {
	s := newSampler()
	s.WriteString(`%set = OpExtInstImport "NonSemantic.Unheard.Of"` + "\n")
	for info := range spirv.Core().Instructions() {
		for _, name := range namesOf(info.Name, info.Aliases) {
			if info.Traits&spirv.HasResult != 0 {
				name = "%result = " + name
			}
			switch info.Opcode {
			case spirv.OpcodeExtInstImport: // above, and in TestEveryExtendedInstruction
			case spirv.OpcodeExtInst, spirv.OpcodeExtInstWithForwardRefsKHR:
				s.cover(name+" %u32 %set", info.Operands[3:])
			case spirv.OpcodeSwitch:
				s.cover(name+" %value", info.Operands[1:])
			case spirv.OpcodeTypeFloat:
				s.cover(name+" 32", nil)
				for _, encoding := range info.Operands[2].Kind.Enumerants {
					scalar, _ := spvinspect.EncodedFloat(spirv.FPEncoding(encoding.Value))
					s.cover(fmt.Sprint(name, " ", scalar.Width, " ", encoding.Name), nil)
				}
			case spirv.OpcodeSpecConstantOp:
				for nested := range spirv.Core().Instructions() {
					if nested.Traits&spirv.Specializable != 0 {
						s.cover(name+" %u32 "+nested.Name[len("Op"):], nested.Operands[2:])
					}
				}
			default:
				s.cover(name, info.Operands)
				s.requireUsed(t, info.Operands)
			}
		}
	}
	return s
}

func TestEveryOpcodeAndEnumerant(t *testing.T) {
	s := coreSamples(t)
	if _, err := sameWords(t, "samples", []byte(s.String()), false); err != nil {
		t.Fatal(err)
	}
	lines := slices.DeleteFunc(strings.Split(s.String(), "\n"), lostBySpirvDis.MatchString)
	mustAgree(t, "samples", strings.Join(lines, "\n"))
	t.Logf("%d names of enumerants, in %d instructions", len(s.used), s.ids)
}

func TestEveryExtendedInstruction(t *testing.T) {
	count := 0
	for _, set := range spirv.Core().Sets() {
		if set.ImportName == "" {
			t.Logf("grammar/spirv-supplement.yaml does not say what imports %s", set.Package)
			continue
		}
		s := newSampler()
		fmt.Fprintf(s, "%%set = OpExtInstImport %q\n", set.ImportName)
		for info := range set.Instructions() {
			name := info.Name
			if count++; set.Numbered {
				name = fmt.Sprint(uint16(info.Opcode))
			}
			s.cover("%result = OpExtInst %u32 %set "+name, info.Operands)
			s.requireUsed(t, info.Operands)
		}
		mustAgree(t, set.Package, s.String())
	}
	t.Logf("%d instructions", count)
}

func TestEveryBuiltInName(t *testing.T) {
	var text strings.Builder
	for i, builtIn := range spirv.Core().Kind("BuiltIn").Enumerants {
		fmt.Fprintf(&text, "OpDecorate %%%d BuiltIn %s\n", i+1, builtIn.Name)
	}
	mustAgree(t, "builtins", text.String())
}

var mutations = flag.Int("mutations", 200, "how many damaged texts to give to both assemblers")

// Texts with a token dropped, doubled or changed get the same verdict and the same words.
func TestMutations(t *testing.T) {
	s := coreSamples(t)
	lines := slices.DeleteFunc(strings.Split(s.String(), "\n"), lostBySpirvDis.MatchString)
	preamble := strings.Join(lines[:3], "\n") + "\n"
	strays := strings.Fields(`!0 !1 !0x10000 ! = % %0 %010 %u32 %value %set 0 1 -1 1.5 0x10 None | "" " \ ; , ( OpNop OpUnknown(1,2) Op`)
	accepted := 0
	for range *mutations {
		pick := func(from []string) string { return from[s.random.IntN(len(from))] }
		tokens := strings.Fields(pick(lines[3:]) + " " + pick(lines[3:]) + " OpNop")
		at := s.random.IntN(len(tokens))
		tokens[at] = pick([]string{"", pick(strays), pick(tokens), tokens[at] + " " + pick(strays), tokens[at] + pick(strays)})
		text := preamble + strings.Join(tokens, " ")
		if strings.Contains(text, "OpPhi") { // we alone refuse half a pair
			continue
		}
		if module, err := sameWords(t, text[len(preamble):], []byte(text), at%2 == 0); err == nil {
			accepted++
			_, _ = sameText(t, text[len(preamble):], module, spvasm.DisassembleOptions{}) // it may refuse, if we do too
		}
	}
	if accepted < *mutations/10 {
		t.Errorf("only %d texts were accepted", accepted)
	}
}

// The grammar does not say what OpSpecConstantOp may name, so spirv-as is asked about all that the supplement leaves out.
func TestNoOtherInstructionIsSpecializable(t *testing.T) {
	for info := range spirv.Core().Instructions() {
		classes := []string{"Arithmetic", "Bit", "Composite", "Conversion", "Memory", "Relational_and_Logical"}
		if info.Traits&spirv.Specializable != 0 || info.Traits&spirv.HasType == 0 || !slices.Contains(classes, info.Class) {
			continue
		}
		_, err := khronos(t, "spirv-as", []byte("%1 = OpSpecConstantOp %2 "+info.Name[len("Op"):]))
		if err == nil || !strings.Contains(err.Error(), "Invalid OpSpecConstantOp opcode") {
			t.Errorf("%s may belong under Specializable in the supplement: spirv-as says %v", info.Name, err)
		}
	}
}
