package spirvgen

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/gen/source"
)

// Items lists every instruction, operand kind, enumerant and extended set, for a review.
func (m *Model) Items() []source.Item {
	items := m.corePrinter().items("")
	for _, set := range m.Sets {
		items = append(items, source.Item{Kind: "extended set", Key: set.file, Name: set.file, Go: []string{"package " + set.Package}})
		items = append(items, m.setPrinter(set, "").items(set.file+" ")...)
	}
	return items
}

func (p *printer) items(prefix string) []source.Item {
	var items []source.Item
	for _, in := range p.Instructions {
		item := p.item(prefix+"instruction", &in.Entry, false, p.instructionNames(in))
		for _, name := range append([]string{in.Struct}, in.OldStructs...) {
			item.Go = append(item.Go, p.fieldNames(name, in.Fields())...)
		}
		items = append(items, item)
	}
	for _, kind := range p.Kinds {
		items = append(items, source.Item{Kind: prefix + "operand kind", Key: kind.Name, Name: kind.Name, Go: p.qualified(kind.names())})
		for _, e := range kind.Constants {
			item := p.item(prefix+kind.Name+" enumerant", e.Entry, kind.Name == "Capability", append([]string{e.Constant}, e.OldConstants...))
			item.Key = valueText(kind.Kind, e.Number)
			if kind.Mask {
				item.Go = append(item.Go, p.fieldNames(kind.Type+"Args", e.Params)...)
			} else if len(e.Params) > 0 {
				for _, name := range slices.Clone(item.Go) {
					item.Go = append(item.Go, name+"With("+joined(e.Params, func(f field) string { return f.Type })+")")
				}
			}
			items = append(items, item)
		}
	}
	return items
}

func (p *printer) item(kind string, e *Entry, isCapability bool, goNames []string) source.Item {
	item := source.Item{
		Kind: kind, Key: fmt.Sprint(e.Number), Name: e.Name, Aliases: e.Aliases,
		Availability: e.Needs.facts(isCapability), Go: p.qualified(goNames),
	}
	for _, operand := range e.Operands {
		item.Operands = append(item.Operands, operand.String())
	}
	return item
}

func (p *printer) qualified(names []string) []string {
	var all []string
	for _, name := range names {
		all = append(all, p.Package+"."+name)
	}
	return all
}

func (p *printer) fieldNames(structName string, fields []field) []string {
	var names []string
	for _, f := range fields {
		names = append(names, structName+"."+f.Name+" "+f.Type)
	}
	return p.qualified(names)
}
