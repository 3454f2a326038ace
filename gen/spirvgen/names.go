package spirvgen

import (
	"go/token"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

func notAlphanumeric(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

func lowerAlphanumeric(s string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(s, notAlphanumeric), ""))
}

func isWord(s string) bool {
	return s != "" && s[0] != '_' && !strings.ContainsFunc(s, func(r rune) bool { return r != '_' && notAlphanumeric(r) })
}

func isPackageName(s string) bool {
	return s == lowerAlphanumeric(s) && token.IsIdentifier(s) && s != "main"
}

func capitalised(word string) string {
	if word == "" {
		return ""
	}
	return strings.ToUpper(word[:1]) + word[1:]
}

// exported joins the ASCII words of any text into a Go name, or returns "" if there are none.
func exported(text string) string {
	var name string
	for _, word := range strings.FieldsFunc(text, notAlphanumeric) {
		name += capitalised(word)
	}
	if name != "" && unicode.IsDigit(rune(name[0])) {
		return "N" + name
	}
	return name
}

// structName returns the Go name of an instruction: sets write theirs as Sqrt, s_abs or AVG_POOL2D.
func structName(g *Grammar, name string) string {
	if !g.extended {
		return name
	}
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	return exported(name)
}

func opcodeName(name string) string { return "Opcode" + strings.TrimPrefix(name, "Op") }

func constantName(kind *Kind, enumerant string) string {
	return exported(kind.Name) + capitalised(enumerant)
}

// typeName returns the Go name of a kind. Debug sets have instructions and kinds of one name.
func typeName(kind *Kind) string {
	name := exported(kind.Name)
	if home := kind.home; home.extended && slices.ContainsFunc(home.Instructions, func(in *Instruction) bool { return structName(home, in.Name) == name }) {
		return name + "Kind"
	}
	return name
}

var unnamedFields = map[Class]string{
	classID: "ID", classInteger: "Literal", classFloat: "Literal", classString: "Text", classNumber: "Value",
	classExtInstruction: "Instruction", classOpcode: "Opcode",
}

// fieldName returns the Go name of an operand, which may be unnamed, a list or a sentence.
func fieldName(operand Operand) string {
	text := operand.Name
	if before, link, isLink := strings.Cut(text, "<<"); isLink { // as in "Number of <<Invocation,invocations>>"
		text = before + link[strings.Index(link, ",")+1:]
	}
	if first, _, isList := strings.Cut(text, ","); isList && operand.Quantifier == "*" { // as in "Member 0 type, member 1 type, ..."
		text = strings.TrimSpace(strings.Join(strings.FieldsFunc(first, unicode.IsDigit), "")) + "s"
	}
	if name := exported(text); name != "" && !strings.HasSuffix(text, ".") {
		return name
	}
	if kind := operand.Kind; kind.Class == classID && kind.Name != "IdRef" {
		return exported(strings.TrimPrefix(kind.Name, "Id") + " ID")
	}
	if name, ok := unnamedFields[operand.Kind.Class]; ok {
		return name
	}
	return exported(operand.Kind.Name)
}

// scope hands out names that differ within a struct or a parameter list.
type scope map[string]bool

// reservedScope returns a scope where an operand with one of the names gets the suffix Operand.
func reservedScope(names ...string) scope {
	s := scope{}
	for _, name := range names {
		s[name] = false
	}
	return s
}

func (s scope) claim(wanted string) string {
	if given, taken := s[wanted]; taken && !given || token.IsKeyword(wanted) {
		wanted += "Operand"
	}
	name := wanted
	for n := 2; s[name]; n++ {
		name = wanted + strconv.Itoa(n)
	}
	s[name] = true
	return name
}

// unexported returns a Go name with its leading capitals in lower case, as in "xfbStride" for "XFBStride".
func unexported(name string) string {
	n := strings.IndexFunc(name, unicode.IsLower)
	if n < 0 {
		return strings.ToLower(name)
	}
	n = max(1, n-1)
	return strings.ToLower(name[:n]) + name[n:]
}
