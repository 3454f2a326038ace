package ptxgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

// Items lists what the table names, for a review of two revisions.
func (m *Model) Items() []source.Item {
	var items []source.Item
	add := func(kind, name, goName string, availability ...string) {
		item := source.Item{Kind: kind, Key: name, Name: name}
		item.Availability = slices.DeleteFunc(availability, func(text string) bool { return text == "" })
		if goName != "" {
			item.Go = []string{"ptx." + goName}
		}
		items = append(items, item)
	}
	for _, v := range m.Versions {
		add("version", string(v), v.GoName())
	}
	for _, t := range m.Targets {
		add("target", t.Name, t.GoName(), "needs ptx"+string(t.Since), "family "+t.Family, fmt.Sprintf("limits %+v", t.Limits))
	}
	for _, enum := range m.Enums {
		for _, value := range enum.Values {
			add(enum.Name+" modifier", "."+value.Spelling, value.GoName)
		}
	}
	for _, r := range m.Registers {
		add("special register", r.Name, r.GoName, r.Needs.Text)
	}
	for _, d := range m.Directives {
		add("directive", "."+d.Name, "", d.Needs.Text)
	}
	for _, in := range m.Instructions {
		items = append(items, in.item())
	}
	return items
}

func (in *Instruction) item() source.Item {
	item := source.Item{Kind: "instruction", Key: in.Name, Name: in.Name}
	for _, name := range append([]Alias{{in.Name, in.GoName}}, in.Aliases...) {
		if name.Name != in.Name {
			item.Aliases = append(item.Aliases, name.Name)
		}
		item.Go = append(item.Go, "ptx."+name.GoName, "ptx.Opcode"+name.GoName)
		for _, field := range in.GoFields() {
			item.Go = append(item.Go, "ptx."+name.GoName+"."+field.Name+" "+field.Type)
		}
	}
	addOnce := func(list *[]string, text string) {
		if !slices.Contains(*list, text) {
			*list = append(*list, text)
		}
	}
	addRules := func(prefix string, rules []Rule) {
		for _, r := range rules {
			if r.LimitsPlatform() {
				addOnce(&item.Availability, prefix+r.Text)
			} else if !r.Implied {
				addOnce(&item.Operands, prefix+r.Text)
			}
		}
	}
	addRules("", in.Rules)
	for _, f := range in.Forms {
		mnemonic, _, _ := strings.Cut(f.Syntax, " ")
		addOnce(&item.Operands, f.Syntax)
		for _, p := range f.Parts {
			if p.Named {
				addOnce(&item.Operands, mnemonic+": ."+p.Slot.Name+" is "+strings.Join(p.Values, " "))
			}
		}
		for _, o := range f.Operands {
			addOnce(&item.Operands, o.Field.Name+": "+o.Text)
		}
		addRules(mnemonic+": ", f.Rules)
	}
	return item
}

// GoField is one field of an instruction's struct.
type GoField struct{ Name, Type string }

// GoFields returns the fields of the instruction's struct: its modifiers, then its operands.
func (in *Instruction) GoFields() (fields []GoField) {
	for _, slot := range in.Slots {
		if slot.Enum == nil {
			fields = append(fields, GoField{slot.Field, "bool"})
		} else {
			fields = append(fields, GoField{slot.Field, slot.Enum.Name})
		}
	}
	for _, field := range in.Fields {
		if field.Scalar {
			fields = append(fields, GoField{field.GoName, "Operand"})
		}
		if field.Vector {
			fields = append(fields, GoField{field.VectorName(), "[]Operand"})
		}
	}
	return fields
}
