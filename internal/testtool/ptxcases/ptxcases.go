// Package ptxcases holds small PTX texts with their verdicts, for the parser's tests and for those that ask ptxas.
package ptxcases

import (
	_ "embed"
	"fmt"
	"strings"
)

//go:embed cases.txt
var listing string

// Case is a whole module and what the parser must say of it.
type Case struct {
	Name string // its place in cases.txt
	Text []byte
	// Message is a part of the one message about it, or "" if it passes.
	Message      string
	Line, Column int
	PtxasAccepts bool
}

const (
	header = ".version 9.5\n.target %s\n.address_size 64\n"
	kernel = ".entry k(.param .u64 arg) {\n.reg .pred %p<2>; .reg .b32 %r<4>; .reg .f32 %f<2>; .reg .b64 %rd<2>;\n"

	callees = `.func none() { ret; }
.func (.param .u32 r) one(.param .u32 a) { ret; }
.func wide(.param .u64 a) { ret; }
.func blob(.param .align 4 .b8 a[8]) { ret; }
.func rest(.param .u32 n, .param .align 8 .b8 a[]) { ret; }
`
)

// All returns the cases in the order of cases.txt.
func All() (cases []Case) {
	var kind string
	for i, line := range strings.Split(listing, "\n") {
		if heading, found := strings.CutPrefix(line, "== "); found {
			kind, _, _ = strings.Cut(heading, ":")
		} else if kind != "" && line != "" {
			cases = append(cases, newCase(fmt.Sprint("cases.txt:", i+1), kind, line))
		}
	}
	return cases
}

func newCase(name, kind, line string) Case {
	c := Case{Name: name}
	line, c.Message, _ = strings.Cut(line, "  ⇒ ")
	c.PtxasAccepts = c.Message == ""
	target := "sm_90"
	for strings.HasPrefix(line, "[") {
		var tag string
		if tag, line, _ = strings.Cut(line[1:], "] "); strings.HasPrefix(tag, "ptxas ") {
			c.PtxasAccepts = tag == "ptxas accepts"
		} else {
			target = tag
		}
	}
	text := strings.ReplaceAll(line, `\n`, "\n") + "\n"
	switch start := fmt.Sprintf(header, target); {
	case kind == "calls":
		text = start + callees + kernel + text + "}\n"
	case kind == "body":
		text = start + kernel + text + "}\n"
	case !strings.HasPrefix(text, ".version"):
		text = start + text
	}
	before, after, _ := strings.Cut(text, "»")
	c.Text = []byte(before + after)
	c.Line, c.Column = 1+strings.Count(before, "\n"), len(before)-strings.LastIndexByte(before, '\n')
	return c
}
