package spirv_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
)

// The ids that samples can rely on.
const (
	preamble = "%1 = OpTypeInt 32 0\n%2 = OpConstant %1 0\n"
	u32      = 1
	selector = 2
	setID    = 3
)

// sample is one instruction, made twice from the grammar: as a struct and as assembly text.
type sample struct {
	value spirv.Decodable
	text  string
	kinds []*spirv.Kind // one for each operand that the walker should find
}

// choice is the enumerant that operands of a kind get, and the name to write for it.
type choice struct {
	row  *spirv.EnumerantInfo
	name string
}

// sampler gives every operand a value of its own, so that a swap shows.
type sampler struct {
	last    uint32
	full    bool // optional operands are there, repeated ones twice, and masks have all their bits
	choices map[*spirv.Kind]choice

	oneBit bool
	result string
	tokens []string
	kinds  []*spirv.Kind
}

// make fills a struct's fields, in order, from an instruction's operands.
func (s *sampler) make(value spirv.Decodable, name string, info *spirv.InstructionInfo, set *spirv.ExtSet) sample {
	s.result, s.tokens, s.kinds = "", nil, nil
	fields, operands := reflect.ValueOf(value).Elem(), info.Operands
	first := 0
	if set != nil {
		ext := spirv.Core().Instruction(spirv.OpcodeExtInst).Operands
		s.operand(fields.Field(0), ext[0])
		s.operand(fields.Field(1), ext[1])
		fields.Field(2).SetUint(setID)
		if set.Numbered {
			name = fmt.Sprint(uint16(info.Opcode))
		}
		s.write(ext[2].Kind, "%%%d", setID)
		s.write(ext[3].Kind, "%s", name)
		name, first = "OpExtInst", 3
	}
	for i, operand := range operands {
		s.operand(fields.Field(first+i), operand)
	}
	switch in := value.(type) { // spirv-as looks at these operands
	case *spirv.OpSwitch:
		in.Selector, s.tokens[0] = selector, fmt.Sprintf("%%%d", selector)
	case *spirv.OpTypeFloat:
		scalar, _ := spvinspect.EncodedFloat(in.FloatingPointEncoding.Value)
		in.Width = scalar.Width
		s.tokens[0] = fmt.Sprint(in.Width)
	}
	return sample{value, s.result + name + " " + strings.Join(s.tokens, " "), s.kinds}
}

func (s *sampler) write(kind *spirv.Kind, format string, value any) {
	s.tokens, s.kinds = append(s.tokens, fmt.Sprintf(format, value)), append(s.kinds, kind)
}

func (s *sampler) next() uint32 {
	s.last++
	return s.last + setID
}

func (s *sampler) operand(field reflect.Value, operand spirv.OperandInfo) {
	// spirv-as takes only one name for a MemoryAccess that is not optional.
	s.oneBit = operand.Kind.Name == "MemoryAccess" && operand.Quantifier == spirv.Once
	switch {
	case operand.Quantifier != spirv.Once && !s.full:
	case operand.Quantifier == spirv.Repeated:
		field.Set(reflect.MakeSlice(field.Type(), 2, 2))
		s.fill(field.Index(0), operand.Kind)
		s.fill(field.Index(1), operand.Kind)
	case strings.HasPrefix(field.Type().Name(), "Optional["):
		field.FieldByName("Present").SetBool(true)
		s.fill(field.FieldByName("Value"), operand.Kind)
	default:
		s.fill(field, operand.Kind)
		if operand.Quantifier == spirv.AtMostOnce && field.Kind() == reflect.Struct && field.Field(0).IsZero() {
			field.FieldByName("Present").SetBool(true)
		}
	}
}

func (s *sampler) fill(field reflect.Value, kind *spirv.Kind) {
	switch {
	case kind.Class == spirv.ClassPair:
		s.fill(field.Field(0), kind.Bases[0].Kind)
		s.fill(field.Field(1), kind.Bases[1].Kind)
	case kind.Class == spirv.ClassString:
		field.SetString(s.text(kind))
	case field.Kind() != reflect.Struct:
		field.SetUint(uint64(s.words(kind)[0]))
	case kind.Class == spirv.ClassMask:
		s.fillMask(field, kind)
	default: // a Number, or an enumerant with its parameters
		words := s.words(kind)
		field.Field(0).SetUint(uint64(words[0]))
		if len(words) > 1 {
			field.Field(1).Set(reflect.ValueOf(words[1:]))
		}
	}
}

func (s *sampler) fillMask(args reflect.Value, kind *spirv.Kind) {
	words := s.words(kind)
	args.Field(0).SetUint(uint64(words[0]))
	params, field := words[1:], 1
	for _, row := range kind.Enumerants {
		for range row.Parameters {
			if words[0]&row.Value != 0 {
				args.Field(field).SetUint(uint64(params[0]))
				params = params[1:]
			}
			field++
		}
	}
}

func (s *sampler) text(kind *spirv.Kind) string {
	text := "é" + strings.Repeat("x", int(s.next()%7))
	s.write(kind, `"%s"`, text)
	return text
}

// words writes an operand, and returns its words with those of its parameters.
func (s *sampler) words(kind *spirv.Kind) []uint32 {
	n := s.next()
	switch kind.Class {
	case spirv.ClassResultType:
		s.write(kind, "%%%d", u32)
		return []uint32{u32}
	case spirv.ClassResult:
		s.result, s.kinds = fmt.Sprintf("%%%d = ", n), append(s.kinds, kind)
	case spirv.ClassID:
		s.write(kind, "%%%d", n)
	case spirv.ClassFloat:
		s.write(kind, "%d.5", n)
		return []uint32{math.Float32bits(float32(n) + 0.5)}
	case spirv.ClassString:
		return spirv.AppendString(nil, s.text(kind))
	case spirv.ClassEnum, spirv.ClassMask:
		return s.enumerants(kind, n)
	default:
		s.write(kind, "%d", n)
	}
	return []uint32{n}
}

func (s *sampler) enumerants(kind *spirv.Kind, n uint32) []uint32 {
	rows := []spirv.EnumerantInfo{kind.Enumerants[int(n)%len(kind.Enumerants)]}
	if chosen, ok := s.choices[kind]; ok {
		rows[0] = *chosen.row
		rows[0].Name = chosen.name
	} else if kind.Class == spirv.ClassMask && s.full && !s.oneBit {
		rows = slices.Clone(kind.Enumerants)
	}
	words := []uint32{0}
	var names []string
	for _, row := range rows {
		words[0] |= row.Value
		names = append(names, row.Name)
	}
	slices.Reverse(names) // parameters follow the order of bits, not of names
	s.write(kind, "%s", strings.Join(names, "|"))
	for _, row := range rows {
		for _, parameter := range row.Parameters {
			words = append(words, s.words(parameter.Kind)...)
		}
	}
	return words
}
