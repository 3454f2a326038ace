package sim

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A Source is the line from which an instruction was made: the Go call that emitted it, if the kernel
// has its [device.Kernel.Origins], or else what its .loc names. It is zero if neither tells.
type Source struct {
	File string
	Line int
	// CallerFile and CallerLine are the outermost call, if a compiler inlined the function that holds the line.
	CallerFile string
	CallerLine int
}

// String returns a text such as "gemm.go:41" or "reduce.h:7 via norm.cu:30", and nothing for the zero Source.
func (s Source) String() string {
	switch {
	case s.File == "":
		return ""
	case s.CallerFile == "":
		return fmt.Sprintf("%s:%d", s.File, s.Line)
	}
	return fmt.Sprintf("%s:%d via %s:%d", s.File, s.Line, s.CallerFile, s.CallerLine)
}

// short leaves out the folders, for a table.
func (s Source) short() Source {
	base := func(file string) string { return file[strings.LastIndexAny(file, `/\`)+1:] }
	return Source{base(s.File), s.Line, base(s.CallerFile), s.CallerLine}
}

// suffix is what follows an instruction's PTX line in a message.
func (s Source) suffix() string {
	if s.File == "" {
		return ""
	}
	return " from " + s.String()
}

// A sourceMap finds the sources of a module's instructions. It works only when it is asked, which few launches do.
type sourceMap struct {
	module  *ptx.Module
	origins []uintptr
}

// of returns the source of each statement of a function.
func (m sourceMap) of(f *ptx.Function) []Source {
	sources := m.located(f)
	first, total := 0, 0
	for _, other := range m.module.Functions {
		if other == f {
			first = total
		}
		for _, in := range other.Body {
			total += int(flag(in.Kind() == ptx.InstructionStatement))
		}
	}
	// Origins of another length were for the code before it was edited.
	if total != len(m.origins) {
		return sources
	}
	for i, in := range f.Body {
		if in.Kind() != ptx.InstructionStatement {
			continue
		}
		if frame, _ := runtime.CallersFrames(m.origins[first:][:1]).Next(); frame.File != "" {
			sources[i] = Source{File: frame.File, Line: frame.Line}
		}
		first++
	}
	return sources
}

// located is of for the .loc directives alone.
func (m sourceMap) located(f *ptx.Function) []Source {
	files := map[int]string{}
	for _, in := range slices.Concat(m.module.Preamble, m.module.Body) {
		if rest, ok := m.directive(in, ".file"); ok {
			number, name, _ := strings.Cut(rest, `"`)
			files[numbersIn(number, 1)[0]] = name[:max(strings.LastIndexByte(name, '"'), 0)]
		}
	}
	var current Source
	sources, known := make([]Source, len(f.Body)), map[[3]int]Source{}
	for i, in := range f.Body {
		if rest, ok := m.directive(in, ".loc"); ok {
			place := [3]int(numbersIn(rest, 3))
			current = Source{File: files[place[0]], Line: place[1]}
			if at := strings.LastIndex(rest, "inlined_at"); at >= 0 {
				caller := known[[3]int(numbersIn(rest[at+len("inlined_at"):], 3))]
				if current.CallerFile, current.CallerLine = caller.CallerFile, caller.CallerLine; caller.CallerFile == "" {
					current.CallerFile, current.CallerLine = caller.File, caller.Line
				}
			}
			known[place] = current
			// Compilers give line 0 to code that they made up.
			if current.Line == 0 {
				current = Source{File: current.CallerFile, Line: current.CallerLine}
			}
		}
		sources[i] = current
	}
	return sources
}

// directive returns what follows a directive's name, if the statement is one.
func (m sourceMap) directive(in ptx.Inst, name string) (rest string, ok bool) {
	if in.Kind() != ptx.TextStatement {
		return "", false
	}
	rest, ok = strings.CutPrefix(m.module.TextOf(in), name)
	return rest, ok && !strings.HasPrefix(rest, "_")
}

// numbersIn returns the numbers that a directive starts with. The parser has checked them.
func numbersIn(text string, count int) []int {
	numbers := make([]int, count)
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, word := range words[:min(count, len(words))] {
		n, _ := strconv.ParseInt(strings.TrimSuffix(word, "U"), 0, 0)
		numbers[i] = int(n)
	}
	return numbers
}

func (o *op) source() Source {
	if o.function == nil { // the return of a function with no instructions
		return Source{}
	}
	return o.function.sources()[o.statement]
}

// String returns a text such as "line 12 (ld.shared.f32) from gemm.go:41".
func (o *op) String() string { return lineText(int(o.line), o.mnemonic, o.source()) }

func lineText(line int, instruction string, s Source) string {
	return fmt.Sprintf("line %d (%s)%s", line, instruction, s.suffix())
}
