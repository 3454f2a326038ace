package spirvgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// field is an operand as a field of a struct or a parameter of a function.
type field struct {
	Name    string
	Type    string
	Comment string
	Encode  string // statements that give it to the Encoder e
	Decode  string // statements that take it from the Decoder d

	// For an optional field, Present is the condition that it is there, and Given encodes it.
	Present, Given string

	word bool // it is always one word, and converts to and from uint32
	id   bool // it is an id that must be set
}

// codec is the Go for a single operand of a kind.
type codec struct {
	typ    string
	encode func(label, value string) string
	decode string
	word   bool
}

func (p *printer) codecOf(kind *Kind) codec {
	method := func(typ, name string) codec {
		return codec{typ: typ, decode: "d." + name + "()", encode: func(label, value string) string {
			return fmt.Sprintf("e.%s(%q, %s)", name, label, value)
		}}
	}
	word := func(typ string) codec {
		return codec{typ: typ, word: true, decode: convert(typ, "uint32", "d.Word()"), encode: func(_, value string) string {
			return "e.Word(" + convert("uint32", typ, value) + ")"
		}}
	}
	switch kind.Class {
	case classResultType, classResult, classID:
		c := method(p.Core+"ID", "ID")
		c.word = true
		return c
	case classInteger, classExtInstruction:
		return word("uint32")
	case classOpcode:
		return codec{typ: p.Core + "Opcode", decode: "d.Opcode()", encode: word(p.Core + "Opcode").encode}
	case classFloat:
		return codec{typ: "float32", decode: "d.Float()", encode: func(_, value string) string { return "e.Float(" + value + ")" }}
	case classString:
		return method("string", "Text")
	case classNumber:
		return method(p.Core+"Number", "Number")
	case classPair:
		first, second := p.codecOf(kind.Bases[0].Kind), p.codecOf(kind.Bases[1].Kind)
		return codec{
			typ:    p.typeOf(kind),
			decode: fmt.Sprintf("%s{First: %s, Second: %s}", p.typeOf(kind), first.decode, second.decode),
			encode: func(label, value string) string {
				return first.encode(label, value+".First") + "\n" + second.encode(label, value+".Second")
			},
		}
	}
	if !kind.hasParameters() {
		return word(p.typeOf(kind))
	}
	typ := p.typeOf(kind) + "Args"
	return codec{typ: typ, decode: typ + "{}.From(&d)", encode: func(label, value string) string {
		return fmt.Sprintf("%s.To(&e, %q)", value, label)
	}}
}

func convert(to, from, value string) string {
	if to == from {
		return value
	}
	return to + "(" + value + ")"
}

// fieldOf returns the Go for an operand that is held in prefix+name.
// If ordered, the encoder must hear whether an optional operand is there.
func (p *printer) fieldOf(operand Operand, prefix, name string, ordered bool) field {
	kind, value, c := operand.Kind, prefix+name, p.codecOf(operand.Kind)
	f := field{Name: name, Type: c.typ, Encode: c.encode(name, value), Decode: value + " = " + c.decode}
	var present string
	switch {
	case operand.Quantifier == "":
		f.word, f.id = c.word, kind.Class == classID || kind.Class == classResultType
		return f
	case kind.isCase():
		f.Type = "[]" + p.Core + "Case"
		f.Encode, f.Decode = fmt.Sprintf("e.Cases(%q, %s, i.Wide)", name, value), value+" = d.Cases(i.Wide)"
		return f
	case operand.Quantifier == "*":
		f.Type = "[]" + c.typ
		switch kind.Class {
		case classID:
			f.Encode, f.Decode = fmt.Sprintf("e.IDs(%q, %s)", name, value), value+" = d.IDs()"
		case classInteger:
			f.Encode, f.Decode = "e.Rest("+value+")", value+" = d.Rest()"
		default:
			f.Encode = fmt.Sprintf("for _, v := range %s {\n%s\n}", value, c.encode(name, "v"))
			f.Decode = fmt.Sprintf("for d.More() {\n%s = append(%[1]s, %s)\n}", value, c.decode)
		}
		if ordered {
			f.Encode = fmt.Sprintf("e.Optional(%q, len(%s) > 0)\n%s", name, value, f.Encode)
		}
		return f
	case kind.Class == classID:
		present = value + " != 0"
	case kind.Class == classMask && kind.hasParameters():
		present = fmt.Sprintf("%s.Mask != 0 || %[1]s.Present || %[1]s.Bits() != 0", value)
		f.Decode += fmt.Sprintf("\n%s.Present = %[1]s.Mask == 0", value)
	default:
		present = value + ".Present"
		f.Type = p.Core + "Optional[" + c.typ + "]"
		f.Encode, f.Decode = c.encode(name, value+".Value"), fmt.Sprintf("%s = %sSome(%s)", value, p.Core, c.decode)
	}
	if ordered {
		present = fmt.Sprintf("e.Optional(%q, %s)", name, present)
	}
	f.Comment, f.Present, f.Given = "optional", present, f.Encode
	f.Encode, f.Decode = "if "+present+" {\n"+f.Encode+"\n}", "if d.More() {\n"+f.Decode+"\n}"
	return f
}

func isOrdered(operands []Operand) bool {
	return len(operands) > 1 && operands[len(operands)-2].Quantifier != ""
}

// goInstruction is an instruction as a struct.
type goInstruction struct {
	*Instruction
	Struct     string
	OldStructs []string
	Fixed      []field // each is one word, at a place that never varies
	Varying    []field // those after them
	Wide       bool    // it has cases, and so a field that says how wide they are
	Opcode     string  // the constant in its first word
	Result     bool
	Words      []string // the expression for each word after the first, up to the varying ones
	Loads      []string // the keyed element that decodes each fixed field
	Form       string

	// The code in flat.go serves a struct of package spirv that has only fixed fields.
	// It also emits one that is in common use when its one optional field is left out.
	Flat, FlatUnlessOption bool
}

// Fields returns all the fields.
func (in goInstruction) Fields() []field { return slices.Concat(in.Fixed, in.Varying) }

// Length returns the number of words before the varying fields.
func (in goInstruction) Length() int { return 1 + len(in.Words) }

// Option returns the only varying field if that is optional, or else nil.
func (in goInstruction) Option() *field {
	if len(in.Varying) != 1 || in.Varying[0].Present == "" {
		return nil
	}
	return &in.Varying[0]
}

// First returns the first word of the instruction without its varying fields.
func (in goInstruction) First() string {
	return fmt.Sprintf("%d<<16|uint32(%s)", in.Length(), in.Opcode)
}

var (
	resultTypeKind = &Kind{Class: classResultType}
	resultKind     = &Kind{Class: classResult}
	idKind         = &Kind{Class: classID}
	wordKind       = &Kind{Class: classInteger}
)

// structOperands returns the operands that an instruction's struct holds.
func structOperands(in *Instruction) []Operand {
	for i, operand := range in.Operands {
		// What follows these is decided by their values, and need not be ids.
		if class := operand.Kind.Class; class == classExtInstruction || class == classOpcode {
			return append(in.Operands[:i+1:i+1], Operand{wordKind, "Operands", "*"})
		}
	}
	return in.Operands
}

func (p *printer) instructionOf(in *Instruction) goInstruction {
	g := goInstruction{Instruction: in, Struct: structName(p.grammar, in.Name), Opcode: opcodeName(in.Name)}
	for _, alias := range in.Aliases {
		g.OldStructs = append(g.OldStructs, structName(p.grammar, alias))
	}
	operands, traits := structOperands(in), in.Traits
	names := reservedScope("Type", "Result", "Wide", "Opcode", "Append", "Decode", "Emit")
	if p.grammar.extended {
		names["Set"], g.Opcode, traits = false, p.Core+"OpcodeExtInst", []string{"HasType", "HasResult"}
		operands = append([]Operand{{Kind: resultTypeKind}, {Kind: resultKind}, {Kind: idKind}}, operands...)
	}
	labels, ids := []string{g.Struct}, 0
	for i, operand := range operands {
		var name, comment string
		switch {
		case operand.Kind.Class == classResultType:
			name = "Type"
		case operand.Kind.Class == classResult:
			name, comment, g.Result = "Result", "0 lets Emit choose", true
		case operand.Kind == idKind:
			name, comment = "Set", p.setComment()
		case i == len(operands)-1 && !p.grammar.extended:
			name = names.claim(cmp.Or(exported(p.model.supplement.LastFields[in.Name]), fieldName(operand)))
		default:
			name = names.claim(fieldName(operand))
		}
		f := p.fieldOf(operand, "i.", name, isOrdered(operands))
		f.Comment = cmp.Or(comment, f.Comment)
		g.Wide = g.Wide || operand.Kind.isCase()
		const maskBits = 32
		if !f.word || len(g.Varying) > 0 || g.Length() == maskBits {
			g.Varying = append(g.Varying, f)
			continue
		}
		if f.id {
			ids |= 1 << g.Length()
		}
		g.Loads = append(g.Loads, name+": "+convert(f.Type, "uint32", fmt.Sprintf("in[%d]", g.Length())))
		g.Fixed, g.Words, labels = append(g.Fixed, f), append(g.Words, convert("uint32", f.Type, "i."+name)), append(labels, name)
		if operand.Kind == idKind {
			g.Words, labels = append(g.Words, fmt.Sprint(in.Number)), append(labels, "Instruction")
		}
	}
	g.Flat = p.Core == "" && len(g.Varying) == 0
	g.FlatUnlessOption = p.Core == "" && g.Option() != nil && g.Doc() == ""
	g.Form = literal(p.Core+"Form", "Fields", quoted(strings.Join(labels, " ")), "Section", p.Core+"Section"+in.Section,
		"Traits", p.flags(traits), "IDs", nonZero(ids, "%#b"))
	return g
}

func (p *printer) setComment() string {
	if p.Set.ImportName == "" {
		return "the result of OpExtInstImport"
	}
	return "0 lets Emit import the set"
}
