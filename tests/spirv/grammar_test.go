package spirv_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/ext"
)

// exceptions are the instructions that the samples leave out, and why.
var exceptions = map[string]string{
	"OpExtInst":                   "TestEveryExtendedInstruction covers it",
	"OpExtInstWithForwardRefsKHR": "its operands depend on the set: see TestContextDependentOperands",
	"OpSpecConstantOp":            "its operands depend on the opcode: see TestContextDependentOperands",
	"OpExtInstImport":             "spirv-as takes only sets that it knows: TestEveryExtendedInstruction covers it",
}

// agree checks that each struct gives the words that spirv-as makes of its text, and comes back from them.
func agree(t *testing.T, header string, samples []sample) {
	t.Helper()
	text := []string{header}
	for _, s := range samples {
		text = append(text, s.text+"\n")
	}
	all := split(t, assemble(t, strings.Join(text, ""), "spv1.6"))
	skipped := strings.Count(header, "\n")
	if len(all) != skipped+len(samples) {
		t.Fatalf("spirv-as made %d instructions of %d", len(all), skipped+len(samples))
	}
	walker := spirv.NewWalker(spirv.Core(), 1<<16)
	for i, want := range all {
		if err := walker.Walk(want); err != nil {
			t.Errorf("%s: %v", text[max(0, i-skipped+1)], err)
		}
		if i >= skipped {
			checkSample(t, samples[i-skipped], want, walker.Operands)
		}
	}
}

func checkSample(t *testing.T, s sample, want spirv.Raw, operands []spirv.Operand) {
	t.Helper()
	if got, err := s.value.Append(nil); err != nil || !slices.Equal(got, want) || s.value.Opcode() != want.Opcode() {
		t.Errorf("%s: Append gives %v, %v; spirv-as gives %v", s.text, got, err, want)
	}
	var stream spirv.Stream
	results := reflect.ValueOf(s.value).MethodByName("Emit").Call([]reflect.Value{reflect.ValueOf(&stream)})
	if stream.Err() != nil || !slices.Equal(stream.Words, want) {
		t.Errorf("%s: Emit gives %v, %v; spirv-as gives %v", s.text, stream.Words, stream.Err(), want)
	}
	if len(results) > 0 && !strings.HasPrefix(s.text, fmt.Sprintf("%%%d = ", results[0].Uint())) {
		t.Errorf("%s: Emit returns %v", s.text, results[0])
	}
	back := reflect.New(reflect.TypeOf(s.value).Elem()).Interface().(spirv.Decodable)
	if err := back.Decode(want); err != nil || !reflect.DeepEqual(back, s.value) {
		t.Errorf("%s: Decode: %v\n%s", s.text, err, cmp.Diff(s.value, back))
	}
	sameKind := func(o spirv.Operand, kind *spirv.Kind) bool { return o.Kind.Name == kind.Name }
	if !slices.EqualFunc(operands, s.kinds, sameKind) {
		t.Errorf("%s: the walker finds %d operands, not the %d of the text, or other kinds", s.text, len(operands), len(s.kinds))
	}
}

func TestEveryInstruction(t *testing.T) {
	var s sampler
	var samples []sample
	count := 0
	for info := range spirv.Core().Instructions() {
		if count++; exceptions[info.Name] != "" {
			continue
		}
		for _, name := range append([]string{info.Name}, info.Aliases...) {
			if spirv.Core().InstructionNamed(name) != info {
				t.Errorf("the name %s does not find %s", name, info.Name)
			}
			for _, s.full = range []bool{false, true} {
				samples = append(samples, s.make(spirv.New(info.Opcode), name, info, nil))
			}
		}
	}
	agree(t, preamble, samples)
	t.Logf("%d instructions, %d samples", count, len(samples))
}

// host is an instruction that can hold a kind, and the enumerants that lead there.
type host struct {
	info *spirv.InstructionInfo
	via  map[*spirv.Kind]choice
}

func hostsIn(instructions func(func(*spirv.InstructionInfo) bool)) map[*spirv.Kind]host {
	hosts := map[*spirv.Kind]host{}
	for info := range instructions {
		for _, operand := range info.Operands {
			if _, found := hosts[operand.Kind]; found {
				continue
			}
			hosts[operand.Kind] = host{info, map[*spirv.Kind]choice{}}
			for i, row := range operand.Kind.Enumerants {
				for _, parameter := range row.Parameters {
					if _, found := hosts[parameter.Kind]; !found {
						hosts[parameter.Kind] = host{info, map[*spirv.Kind]choice{operand.Kind: {&operand.Kind.Enumerants[i], row.Name}}}
					}
				}
			}
		}
	}
	return hosts
}

// enumerantSamples returns a sample for each name of each enumerant, and the kinds that no instruction holds.
func (s *sampler) enumerantSamples(kinds []*spirv.Kind, hosts map[*spirv.Kind]host, make func(*spirv.InstructionInfo) sample) (samples []sample, homeless []string) {
	s.full = true
	for _, kind := range kinds {
		h, ok := hosts[kind]
		if !ok && len(kind.Enumerants) > 0 {
			homeless = append(homeless, kind.Name)
			continue
		}
		for i, row := range kind.Enumerants {
			for _, name := range append([]string{row.Name}, row.Aliases...) {
				s.choices = h.via
				s.choices[kind] = choice{&kind.Enumerants[i], name}
				samples = append(samples, make(h.info))
			}
		}
	}
	return samples, homeless
}

func TestEveryEnumerant(t *testing.T) {
	var s sampler
	samples, homeless := s.enumerantSamples(spirv.Core().Kinds(), hostsIn(spirv.Core().Instructions()), func(info *spirv.InstructionInfo) sample {
		return s.make(spirv.New(info.Opcode), info.Name, info, nil)
	})
	agree(t, preamble, samples)
	t.Logf("%d samples", len(samples))

	// No operand holds these: they are the values of constants, which have no names in assembly text.
	// TestConstantsMatchTheGrammar covers them.
	grammar, err := os.ReadFile(filepath.Join(testtool.Root(t), "grammar", "spirv.core.grammar.json"))
	testfiles.Must(t, err)
	for _, kind := range homeless {
		if mentions := regexp.MustCompile(`"kind"\s*:\s*"`+kind+`"`).FindAll(grammar, -1); len(mentions) != 1 {
			t.Errorf("the kind %s has no sample, though the grammar names it %d times", kind, len(mentions))
		}
	}
}

func TestEveryExtendedInstruction(t *testing.T) {
	for i, set := range spirv.Core().Sets() {
		t.Run(set.Package, func(t *testing.T) {
			structs := ext.Structs()[i].(*spirv.ExtStructs)
			if structs.ImportName == "" {
				t.Skip("grammar/spirv-supplement.yaml does not say what imports the set")
			}
			var s sampler
			make := func(info *spirv.InstructionInfo) sample {
				return s.make(structs.New(uint32(info.Opcode)), info.Name, info, set)
			}
			var samples []sample
			for info := range set.Instructions() {
				if set.InstructionNamed(info.Name) != info {
					t.Errorf("the name %s does not find its instruction", info.Name)
				}
				for _, s.full = range []bool{false, true} {
					samples = append(samples, make(info))
				}
			}
			more, _ := s.enumerantSamples(set.Kinds, hostsIn(set.Instructions()), make)
			agree(t, fmt.Sprintf("%%%d = OpExtInstImport %q\n", setID, structs.ImportName)+preamble, append(samples, more...))
		})
	}
}
