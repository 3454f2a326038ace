package ptxgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

const libraryPath = "github.com/gpuisa/gpuisa/isa/ptx"

// Pages returns a page of reference for each instruction, special register and directive.
func (m *Model) Pages() []source.Page {
	var pages []source.Page
	for _, in := range m.Instructions {
		pages = append(pages, m.instructionPage(in, in.Forms))
	}
	for _, r := range m.Registers {
		pages = append(pages, m.registerPage(r))
	}
	var names []string
	for _, d := range m.Directives {
		if name, _, _ := strings.Cut(d.Name, " "); !slices.Contains(names, name) {
			names = append(names, name)
			pages = append(pages, source.Page{Name: "." + name, Also: []string{name}, Text: func() string { return m.directivePage(name) }})
		}
	}
	return pages
}

// directivePage shows a directive with its special uses, whose entries are named as in "loc with inlined_at".
func (m *Model) directivePage(name string) string {
	text := "." + name + ": PTX directive\n"
	var uses [][]string
	line := 0
	for _, d := range m.Directives {
		if use, isUse := strings.CutPrefix(d.Name, name+" "); isUse {
			uses, line = append(uses, []string{use, d.Needs.Text, d.Doc}), cmp.Or(line, d.Line)
		} else if d.Name == name {
			text, line = text+d.Doc+"\n"+needsSection(d.Needs), d.Line
		}
	}
	return text + source.Section("Uses", source.Columns(uses)...) + m.entrySection(line)
}

// PagesFor returns the instructions that a spelling such as ld.global.f32 comes
// nearest to, each with only the forms that have all of its modifiers.
func (m *Model) PagesFor(spelling string) (pages []source.Page) {
	root, modifiers, _ := strings.Cut(spelling, ".")
	words := strings.Split(modifiers, ".")
	fewest := -1
	for _, in := range m.Instructions {
		if in.Root != root {
			continue
		}
		var forms []*Form
		var lacks []int
		for _, f := range in.Forms {
			if lacking, ok := f.lacking(words); ok {
				forms, lacks = append(forms, f), append(lacks, lacking)
			}
		}
		if len(forms) == 0 {
			continue
		}
		if least := slices.Min(lacks); least < fewest || pages == nil {
			pages, fewest = []source.Page{m.instructionPage(in, forms)}, least
		} else if least == fewest {
			pages = append(pages, m.instructionPage(in, forms))
		}
	}
	return pages
}

// lacking returns how many more modifiers than words the form requires, and whether it has all of words.
func (f *Form) lacking(words []string) (count int, ok bool) {
	parts := slices.Clone(f.Parts)
	for _, word := range words {
		i := slices.IndexFunc(parts, func(p Part) bool { return slices.Contains(p.Values, word) })
		if i < 0 {
			return 0, false
		}
		parts = slices.Delete(parts, i, i+1)
	}
	return len(slices.DeleteFunc(parts, func(p Part) bool { return p.Optional })), true
}

func inGo(name string) []string { return []string{name, "ptx." + name} }

// entrySection says where a thing is defined, as an editor takes it.
func (m *Model) entrySection(line int) string {
	return source.Section("Entry", fmt.Sprintf("%s:%d", m.path, line))
}

func (m *Model) instructionPage(in *Instruction, forms []*Form) source.Page {
	page := source.Page{Name: in.Name, Also: inGo(in.GoName)}
	for _, alias := range in.Aliases {
		page.Spellings, page.Also = append(page.Spellings, alias.Name), append(page.Also, inGo(alias.GoName)...)
	}
	page.Text = func() string {
		heading := "Forms"
		if len(forms) < len(in.Forms) {
			heading = fmt.Sprintf("Forms with these modifiers (%d of %d; gpuisa doc %s shows all)", len(forms), len(in.Forms), in.Name)
		}
		var listing, rules, effects []string
		for _, f := range forms {
			listing = append(listing, f.Listing()...)
		}
		for _, r := range in.Rules {
			rules = append(rules, r.Text)
		}
		for _, e := range in.Effects {
			effects = append(effects, e.Text)
		}
		for _, f := range forms {
			for _, e := range f.Effects {
				if text := e.Text + " (some forms)"; !slices.Contains(effects, text) {
					effects = append(effects, text)
				}
			}
		}
		return fmt.Sprintf("%s: PTX instruction, %s\n%s\n", in.Name, in.Class, in.Doc) +
			source.Section(heading, listing...) +
			source.Section("Operands", in.operandLines(forms)...) +
			source.Section("Needs, in every form (A => B: where A holds, so must B)", rules...) +
			source.Section("Effects", effects...) +
			m.entrySection(in.Line) +
			source.GoSection(libraryPath, in.goStruct())
	}
	return page
}

// operandLines lists all that each operand accepts in any of the forms.
func (in *Instruction) operandLines(forms []*Form) []string {
	var rows [][]string
	for _, field := range in.Fields {
		var seen []string
		label := field.Name
		for _, f := range forms {
			for _, o := range f.Operands {
				if o.Field == field && !slices.Contains(seen, o.Text) {
					rows, seen, label = append(rows, []string{label, o.Text}), append(seen, o.Text), " or"
				}
			}
		}
	}
	return source.Columns(rows)
}

func (in *Instruction) goStruct() string {
	notes := map[string]string{}
	for _, slot := range in.Slots {
		if notes[slot.Field] = " // ." + slot.Name; slot.Enum != nil {
			notes[slot.Field] += ": " + strings.Join(abridged(in.constants(slot)), " ")
		}
	}
	var fields strings.Builder
	for _, field := range in.GoFields() {
		fmt.Fprintf(&fields, "\n%s %s%s", field.Name, field.Type, notes[field.Name])
	}
	if fields.Len() > 0 {
		fields.WriteString("\n")
	}
	return fmt.Sprintf("type %s struct{%s}", in.GoName, &fields)
}

// constants returns the Go names of the values that a slot has in any form.
func (in *Instruction) constants(slot *Slot) (names []string) {
	used := map[string]bool{}
	for _, f := range in.Forms {
		for _, part := range f.Parts {
			for _, spelling := range part.Values {
				used[spelling] = used[spelling] || part.Slot == slot
			}
		}
	}
	for _, value := range slot.Enum.Values {
		if used[value.Spelling] && value.GoName != "" {
			names = append(names, value.GoName)
		}
	}
	return names
}

func (m *Model) registerPage(r *Register) source.Page {
	whole, _, _ := strings.Cut(r.Name, ".")
	return source.Page{
		Name: r.Name,
		// %tid finds its components, and %envreg its numbers.
		Spellings: []string{whole, strings.TrimRight(whole, "0123456789")},
		Also:      append(inGo(r.GoName), r.Name[1:], whole[1:]),
		Text: func() string {
			types := "." + r.Type.Spelling
			for _, also := range r.Also {
				types += " or ." + also.Spelling
			}
			doc := r.Doc
			if r.Volatile {
				doc += " Two reads may differ."
			}
			if r.Directive != "" {
				doc += " A kernel that reads it needs ." + r.Directive + "."
			}
			return fmt.Sprintf("%s: PTX special register, read as %s\n%s\n", r.Name, types, doc) +
				needsSection(r.Needs) + m.entrySection(r.Line) + source.GoSection(libraryPath, "var "+r.GoName+" Operand")
		},
	}
}

func needsSection(needs Rule) string {
	if needs.Text == "" {
		return ""
	}
	return source.Section("Needs", strings.TrimPrefix(needs.Text, "needs "))
}
