package ptxgen

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// syntaxLine is a syntax line split up, with no word resolved yet.
type syntaxLine struct {
	at       *yaml.Node
	text     string
	root     string
	words    []syntaxWord
	trailing string // the last word, if it is written after the address
	operands []syntaxOperand
}

type syntaxWord struct {
	text   string
	slot   string // if written .slot=value
	braces int    // words with the same number, other than 0, are optional together
}

type syntaxOperand struct {
	name     string
	braces   int // as for a word
	piped    bool
	group    int
	opener   string
	kinds    []string
	selector string
}

var (
	mnemonicPattern = pattern(`^(\w+)((?:\.[\w:=]+|\{(?:\.[\w:=]+)+\})*)$`)
	modifierPattern = pattern(`\.[\w:=]+|\{[^}]*\}`)
	trailingPattern = pattern(`\]\{\.(\w+)\}`)
	operandToken    = pattern(`\{[!-]\}|\{\.\w+\}|\.?\w+|\S`)
)

func (l *loader) parseSyntax(n *yaml.Node) syntaxLine {
	line := syntaxLine{at: n, text: strings.TrimSuffix(l.text(n), ";")}
	mnemonic, operands, _ := strings.Cut(line.text, " ")
	found := mnemonicPattern().FindStringSubmatch(mnemonic)
	if found == nil {
		l.failf(n, "cannot read %q; write it like add{.rnd}.type, with one level of braces", mnemonic)
		return line
	}
	line.root = found[1]
	for i, modifier := range modifierPattern().FindAllString(found[2], -1) {
		for text := range strings.SplitSeq(strings.Trim(modifier, "{.}"), ".") {
			word := syntaxWord{text: text}
			if slot, value, explicit := strings.Cut(text, "="); explicit {
				word = syntaxWord{text: value, slot: slot}
				line.text = strings.Replace(line.text, "."+text, "."+value, 1)
			}
			if modifier[0] == '{' {
				word.braces = i + 1
			}
			line.words = append(line.words, word)
		}
	}
	if found := trailingPattern().FindStringSubmatch(operands); found != nil {
		line.trailing, operands = found[1], strings.Replace(operands, found[0], "]", 1)
		line.words = append(line.words, syntaxWord{text: line.trailing, braces: -1})
	}
	if len(line.words) > maxParts {
		l.failf(n, "a syntax line has at most %d modifiers", maxParts)
	}
	line.operands = l.parseOperands(n, operands)
	return line
}

func (l *loader) parseOperands(at *yaml.Node, text string) []syntaxOperand {
	var operands []syntaxOperand
	var next syntaxOperand
	closers := map[string]string{"[": "]", "(": ")"}
	for i, token := range operandToken().FindAllString(text, -1) {
		var last *syntaxOperand
		if len(operands) > 0 {
			last = &operands[len(operands)-1]
		}
		switch {
		case token == ",":
		case token == "|":
			next.piped = true
		case token == "{" && next.braces == 0:
			next.braces = i + 1
		case token == "}" && next.braces != 0:
			next.braces = 0
		case closers[token] != "" && next.group == 0:
			next.group, next.opener = len(operands)+1, token
		case token == closers[next.opener]:
			next.group, next.opener = 0, ""
		case token == "{!}" || token == "{-}":
			next.kinds = append(next.kinds, token[1:2])
		case strings.HasPrefix(token, "{.") && last != nil:
			last.selector, last.kinds = strings.Trim(token, "{.}"), append(last.kinds, "noselector")
		case len(token) > 1 && token[0] == '.' && last != nil:
			last.selector = token[1:]
		case wordPattern().MatchString(token):
			next.name = token
			operands = append(operands, next)
			next.piped, next.kinds = false, nil
		default:
			l.failf(at, "unexpected %q among the operands; braces and brackets do not nest, and a vector is one name", token)
		}
	}
	if next.braces != 0 || next.group != 0 {
		l.failf(at, "a brace or bracket among the operands is not closed")
	}
	return operands
}
