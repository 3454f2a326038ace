package ptxgen

import (
	"bytes"
	"embed"
	"slices"
	"strings"
	"text/template"
	"unicode"

	"github.com/gpuisa/gpuisa/gen/source"
)

//go:embed templates/*.tmpl
var templateFiles embed.FS

// Generate writes the generated files of package ptx. It imports no other package, so importRoot is not used.
func (m *Model) Generate(_ string) ([]source.Output, error) {
	if err := m.checkCoreNames(); err != nil {
		return nil, err
	}
	templates, err := template.New("").Funcs(template.FuncMap{
		"comment": comment, "sentence": sentence, "private": private, "camel": camel,
		"inc":  func(n int) int { return n + 1 },
		"join": strings.Join, "typeSet": typeSetExpr, "accepts": acceptsExpr, "need": needExpr,
		"part": partExpr, "operand": operandExpr, "rule": ruleExpr, "effect": effectExpr, "keyWords": keyWordsExpr,
	}).ParseFS(templateFiles, "templates/*.tmpl")
	if err != nil {
		return nil, err
	}
	var outputs []source.Output
	write := func(name, templateName string, m *Model) {
		var text bytes.Buffer
		if err == nil {
			err = templates.ExecuteTemplate(&text, templateName+".tmpl", m)
		}
		outputs = append(outputs, source.Output{Path: "ptx/z_" + name + "_gen.go", Text: text.Bytes()})
	}
	for _, name := range []string{"targets", "modifiers", "registers", "opcodes"} {
		write(name, name, m)
	}
	for _, class := range m.classes() {
		name := strings.ReplaceAll(class.Instructions[0].Class, "-", "_")
		write(name+"_structs", "structs", class)
		write(name+"_forms", "forms", class)
	}
	return outputs, err
}

// classes returns a model of the instructions alone for each class.
func (m *Model) classes() (classes []*Model) {
	for _, in := range m.Instructions {
		i := slices.IndexFunc(classes, func(c *Model) bool { return c.Instructions[0].Class == in.Class })
		if i < 0 {
			i, classes = len(classes), append(classes, &Model{})
		}
		classes[i].Instructions = append(classes[i].Instructions, in)
	}
	return classes
}

// comment makes text safe on one line of a Go comment.
func comment(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// sentence makes "Adds two values" follow a name: "adds two values."
func sentence(doc string) string {
	return strings.TrimSuffix(comment(private(doc)), ".") + "."
}

func private(name string) string {
	if name == "" || name[0] > unicode.MaxASCII {
		return name
	}
	return strings.ToLower(name[:1]) + name[1:]
}
