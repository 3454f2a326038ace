package parser_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool/ptxcases"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

const header = ".version 9.0\n.target sm_90a\n.address_size 64\n"

func readFile(t testing.TB, name string) []byte {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// failer is what testing and rapid have in common.
type failer interface {
	Helper()
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

func mistakesIn(t failer, text string) parser.ErrorList {
	t.Helper()
	m, err := parser.Parse("k.ptx", []byte(text))
	list, _ := errors.AsType[parser.ErrorList](err)
	if (m == nil) != (len(list) > 0) || (err == nil) != (m != nil) {
		t.Fatalf("want either a module or an ErrorList, got %v and %v", m, err)
	}
	if checked := parser.Check("k.ptx", []byte(text)); fmt.Sprint(checked) != fmt.Sprint(err) {
		t.Fatalf("Check says %v, and Parse %v", checked, err)
	}
	return list
}

func mustParse(t failer, text string) *ptx.Module {
	t.Helper()
	m, err := parser.Parse("k.ptx", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%.2000s", err, text)
	}
	return m
}

func mustFormat(t failer, text string) string {
	t.Helper()
	formatted, err := parser.Format("k.ptx", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%.2000s", err, text)
	}
	return string(formatted)
}

// printed returns the text of a module's records, which has no comments and one spelling for each value.
func printed(t failer, text string) string {
	t.Helper()
	out, err := mustParse(t, text).Text()
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

// withoutSpace evens out the directives that the records hold as they were written.
func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// checkRoundTrips checks what must hold of any text that passes.
func checkRoundTrips(t failer, text string) {
	t.Helper()
	if list := mistakesIn(t, text); list != nil {
		t.Fatalf("%v\n%.2000s", list, text)
	}
	records, formatted := printed(t, text), mustFormat(t, text)
	if again := mustFormat(t, formatted); again != formatted {
		t.Fatalf("a second run changes\n%s\nto\n%s", formatted, again)
	}
	if after := printed(t, formatted); withoutSpace(after) != withoutSpace(records) {
		t.Fatalf("formatting changes the records from\n%s\nto\n%s", records, after)
	}
	if again := printed(t, records); again != records {
		t.Fatalf("reading the printed records changes them from\n%s\nto\n%s", records, again)
	}
}

func TestCases(t *testing.T) {
	for _, c := range ptxcases.All() {
		t.Run(c.Name, func(t *testing.T) {
			if c.Message == "" {
				checkRoundTrips(t, string(c.Text))
				return
			}
			list := mistakesIn(t, string(c.Text))
			if len(list) != 1 || list[0].Line != c.Line || list[0].Column != c.Column || !strings.Contains(list[0].Message, c.Message) {
				t.Fatalf("got:\n%v\nwant one message, at %d:%d, with %q, for:\n%s", list, c.Line, c.Column, c.Message, c.Text)
			}
			if _, err := parser.Format("k.ptx", c.Text); err == nil || err.Error() != list.Error() {
				t.Errorf("Format says %v, and Parse %v", err, list)
			}
		})
	}
}

// TestEveryDirectiveHasACase keeps the cases in step with the table.
func TestEveryDirectiveHasACase(t *testing.T) {
	var passing []byte
	for _, c := range ptxcases.All() {
		if c.Message == "" {
			passing = append(passing, c.Text...)
		}
	}
	_, section, _ := strings.Cut(string(readFile(t, "../../../grammar/ptx-isa.yaml")), "\ndirectives:\n")
	section, _, _ = strings.Cut(section, "\n\n")
	count := 0
	for row := range strings.Lines(section) {
		if name, _, _ := strings.Cut(strings.TrimSpace(row), ":"); !strings.Contains(name, " ") {
			if count++; !bytes.Contains(passing, []byte("."+name)) {
				t.Errorf("no passing case has .%s", name)
			}
		}
	}
	if count < 30 {
		t.Errorf("found only %d directives in the table", count)
	}
}
