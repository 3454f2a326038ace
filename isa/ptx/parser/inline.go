package parser

import (
	"strings"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

func init() { ptx.HelperPackage() }

// Inline reads statements into a function that is being built, and checks them like any others.
//
// In the text, %0, %1 and so on stand for the operands, and the variables and functions of the module go by their names.
// The text may declare registers and labels of its own: they are printed inside braces, so it can be used more than once.
// A guard that the stream has applies to each instruction, beside its own. A version that is not fixed is raised as needed.
//
// An error is an [ErrorList], and then no statement is added. It is not recorded in the module.
func Inline(s *ptx.Stream, text string, operands ...ptx.Operand) error {
	const file = "inline PTX"
	if len(text) > MaxSize {
		return tooLarge(file, len(text), MaxSize)
	}
	body := ptx.Internal.Body(s)
	p := newParser(text, 0)
	defer p.release()
	p.module, p.fragment = s.Function().Module(), &fragment{stream: s, operands: operands}
	p.enter(s)
	first := len(*body)
	ptx.Internal.Add(s, ptx.Internal.TextStatement(p.module, ptx.OpenStatement, ""))
	p.openBlock(0)
	p.run()
	if len(p.blocks) > 1 {
		p.report(p.blocks[1].at, "this block never ends; want a closing }")
	}
	for len(p.blocks) > 0 {
		p.closeBlock()
	}
	if err := p.errors(file); err != nil {
		*body = (*body)[:first]
		return err
	}
	p.redirectJumps((*body)[first:])
	for i := range (*body)[first:] {
		(*body)[first+i].Line = 0
	}
	if p.fragment.declares {
		ptx.Internal.Add(s, ptx.Internal.TextStatement(p.module, ptx.CloseStatement, ""))
	} else {
		*body = append((*body)[:first], (*body)[first+1:]...)
	}
	return nil
}

// fragment is the operands and names that inline text can use. It is nil when a whole module is read, and its methods then do nothing.
type fragment struct {
	stream   *ptx.Stream
	operands []ptx.Operand
	declares bool
}

// operand returns what a name such as %0 stands for, or an unset operand.
func (f *fragment) operand(name string) ptx.Operand {
	if f == nil {
		return ptx.Operand{}
	}
	if stem, number := splitNumber(name); stem == "%" && uint64(number) < uint64(len(f.operands)) {
		return f.operands[number]
	}
	return ptx.Operand{}
}

// find returns an operand, or a variable or function from outside the text.
func (f *fragment) find(name string) ptx.Operand {
	if o := f.operand(name); o.IsSet() || f == nil {
		return o
	}
	return f.stream.Find(name)
}

// rename returns the name under which something that the text declares is printed.
// Operands print as names too, so it must not hide any that a builder could have made.
func (f *fragment) rename(name string) string {
	if f == nil {
		return name
	}
	f.declares = true
	if rest, found := strings.CutPrefix(name, "%"); found {
		return "%_" + rest
	}
	return "%$" + name
}
