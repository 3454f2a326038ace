package spirvgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

// Pages returns a page of reference for each instruction, enum, mask and enumerant,
// of the core grammar, then of the overlays, then of the extended sets.
func (m *Model) Pages(overlays ...source.File) ([]source.Page, error) {
	pages := m.corePrinter().pages(libraryPath)
	for _, overlay := range overlays {
		p, err := m.overlayPrinter(overlay, "overlay")
		if err != nil {
			return nil, err
		}
		pages = append(pages, p.pages("the package that isagen --overlay "+overlay.Path+" writes")...)
	}
	for _, set := range m.Sets {
		pages = append(pages, m.setPrinter(set, libraryPath).pages(libraryPath+"/ext/"+set.Package)...)
	}
	return pages, nil
}

func (p *printer) pages(home string) (pages []source.Page) {
	for _, in := range p.Instructions {
		page := p.newPage(in.names(), append([]string{in.Struct}, in.OldStructs...))
		if p.Set == nil {
			page.Name = in.Name
			page.Also = append(page.Also, in.Opcode, fmt.Sprint(in.Number), strings.TrimPrefix(in.Name, "Op"))
		}
		page.Text = func() string { return p.instructionPage(in, home) }
		pages = append(pages, page)
	}
	for _, kind := range p.Kinds {
		if kind.Declared && kind.enumerated() {
			page := p.newPage([]string{kind.Name}, kind.names())
			page.Text = func() string { return p.kindPage(kind, home) }
			pages = append(pages, page)
		}
		for _, e := range kind.Constants {
			page := p.newPage(e.names(), kind.enumerantNames(e))
			page.Also = append(page.Also, kind.Name+"."+e.Name)
			page.Text = func() string { return p.enumerantPage(kind, e, home) }
			pages = append(pages, page)
		}
	}
	return pages
}

// newPage returns a page that is named after the first of its declarations in Go.
func (p *printer) newPage(spellings, goNames []string) source.Page {
	page := source.Page{Name: p.Package + "." + goNames[0], Spellings: spellings}
	for _, name := range goNames {
		page.Also = append(page.Also, name, p.Package+"."+name)
	}
	return page
}

// origin names the grammar, as in "SPIR-V" or "GLSL.std.450".
func (p *printer) origin() string {
	if p.Set != nil {
		return cmp.Or(p.Set.ImportName, p.Set.Prefix+"*")
	}
	return "SPIR-V"
}

func (p *printer) instructionPage(in goInstruction, home string) string {
	title := fmt.Sprintf("%s: %s opcode %d", in.Name, p.origin(), in.Number)
	form, needs := in.Name, in.Needs.facts(false)
	if p.Set != nil {
		title = fmt.Sprintf("%s: instruction %d of the SPIR-V extended set %s", in.Name, in.Number, p.origin())
		if p.Set.Numbered {
			form = fmt.Sprint(in.Number)
		}
		form = "%result = OpExtInst %type %set " + form
		for _, fact := range p.Set.Needs.facts(false) {
			needs = append(needs, "its set "+fact)
		}
	} else if in.Result {
		form = "%result = " + form
	}
	if in.Class != "" && !strings.HasPrefix(in.Class, "@") {
		title += ", " + in.Class
	}
	for _, size := range in.Sizes {
		needs = append(needs, fmt.Sprintf("where %s is %d, it %s", placeholder(in.Operands[size.Word-1]), size.Value, strings.Join(size.Needs.facts(false), "; ")))
	}
	var declaration strings.Builder
	if err := templates().ExecuteTemplate(&declaration, "struct", in); err != nil {
		declaration.WriteString("// " + err.Error())
	}
	return title + "\n" + in.description() + entrySections(&in.Entry, form, needs) + source.GoSection(home, declaration.String())
}

// description says the little that the grammar knows of what an instruction does.
func (in goInstruction) description() string {
	var sentences []string
	for _, trait := range in.Traits {
		sentences = append(sentences, map[string]string{
			"DeclaresType":         "It declares a type.",
			"DeclaresConstant":     "It declares a constant.",
			"DeclaresSpecConstant": "It declares a constant that specialisation can change.",
			"EndsBlock":            "It ends a block.",
			"Specializable":        "OpSpecConstantOp may name it.",
		}[trait])
	}
	place := map[string]string{"Function": "in a function", "Anywhere": "among the globals or in a function"}[in.Section]
	sentences = append(sentences, "It stands "+cmp.Or(place, "in the module's section "+in.Section)+".")
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ") + "\n"
}

// entrySections shows the text, the operands and the needs of an instruction or an enumerant.
func entrySections(e *Entry, form string, needs []string) string {
	var rows [][]string
	for _, operand := range e.Operands {
		if operand.Kind.Class == classResult {
			continue
		}
		form += " " + quantified(operand)
		if operand.Kind.Class != classResultType {
			often := map[string]string{"?": "optional", "*": "any number"}[operand.Quantifier]
			rows = append(rows, []string{placeholder(operand), operand.Kind.Name, often})
		}
	}
	if len(needs) == 0 {
		needs = []string{"nothing: it is in every version"}
	}
	for i, fact := range needs {
		needs[i] = strings.TrimPrefix(fact, "needs ")
	}
	return source.Section("Other names", e.Aliases...) + source.Section("Form", form) +
		source.Section("Operands", source.Columns(rows)...) + source.Section("Needs", needs...)
}

// placeholder returns what stands for an operand in a form.
func placeholder(operand Operand) string {
	switch name := fieldName(operand); operand.Kind.Class {
	case classResultType:
		return "%type"
	case classID:
		return "%" + name
	case classString:
		return `"` + name + `"`
	case classPair:
		first, second := operand.Kind.Bases[0], operand.Kind.Bases[1]
		first.Name, second.Name = "First", "Second"
		if operand.Kind.isCase() {
			first.Name, second.Name = "Literal", "Label"
		}
		return placeholder(first) + " " + placeholder(second)
	default:
		return name
	}
}

func quantified(operand Operand) string {
	switch text := placeholder(operand); operand.Quantifier {
	case "?":
		return "[" + text + "]"
	case "*":
		return "[" + text + "]..."
	default:
		return text
	}
}

func (p *printer) kindPage(kind goKind, home string) string {
	sort, declaration := "enum", "type "+kind.Type+" uint32"
	if kind.Mask {
		sort = "mask, whose bits combine with |"
	}
	if kind.Args {
		declaration += "\n// With its parameters it is a " + kind.Type + "Args."
	}
	var rows [][]string
	for _, e := range kind.Constants {
		form := e.Name
		for _, parameter := range e.Operands {
			form += " " + quantified(parameter)
		}
		if e.Doc != "" {
			form += "  (" + e.Doc + ")"
		}
		rows = append(rows, []string{e.Value, form})
	}
	return fmt.Sprintf("%s: %s %s\n", kind.Name, p.origin(), sort) +
		source.Section("Enumerants", source.Columns(rows)...) + source.GoSection(home, declaration)
}

func (p *printer) enumerantPage(kind goKind, e goEnumerant, home string) string {
	declarations := fmt.Sprintf("const %s %s = %s\n", e.Constant, kind.Type, e.Value)
	if len(e.Params) > 0 && kind.Mask && kind.Declared {
		declarations += fmt.Sprintf("// %sArgs holds its parameters: %s\n", kind.Type, e.Signature())
	} else if len(e.Params) > 0 && !kind.Mask {
		declarations += fmt.Sprintf("func %sWith(%s) %sArgs\n", e.Constant, e.Signature(), kind.Type)
	}
	return fmt.Sprintf("%s: %s %s %s\n", e.Name, p.origin(), kind.Name, e.Value) +
		entrySections(e.Entry, e.Name, e.Needs.facts(kind.Name == "Capability")) + source.GoSection(home, declarations)
}
