package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// This file checks declarations and functions' headers, for builders and parsers alike.

// place is where a variable is declared.
type place = uint8

// The places of a declaration.
const (
	inModule place = iota
	inBody
	inKernelParams
	inParams // of a device function or a prototype
	inResults
)

// maxVariableBytes is far above any memory, and keeps [Symbol.Size] from overflowing.
const maxVariableBytes = 1 << 48

const maxArgumentAlign = 128

// checkVariable returns an error unless the module may declare a variable in a place.
// The values of its initializer are for checkInitial.
func (m *Module) checkVariable(s *Symbol, place place) error {
	if problem := cmp.Or(s.wrongSpace(place), s.wrongType(place), s.wrongShape(place), s.wrongExtras(place)); problem != "" {
		return errors.New("variable " + strconv.Quote(s.Name) + ": " + problem)
	}
	var err error
	require := func(used bool, directive string) {
		if used && err == nil {
			err = m.RequireDirective(directive)
		}
	}
	require(s.Linkage == Weak, "weak")
	require(s.Linkage == Common, "common")
	require(s.Space == TexSpace, "tex")
	require(s.Space == Reg && place == inModule, "reg with module scope")
	require(s.Space == Local && place == inModule, "local with module scope")
	require(s.Space == Param && place >= inParams, "func with .param parameters")
	require(s.unsized() && place == inParams, "func with an unsized array")
	require(s.Bank != 0, "const with a bank")
	require(s.Type.Kind() == OpaqueKind || s.Type == B128 || s.Type == F16x2, s.Type.String())
	require(s.Managed, "attribute with .managed")
	require(s.Hidden, "entry with a hidden parameter")
	require(s.Unified != nil, "attribute with .unified")
	require(s.Pointer != nil && !s.Pointer.Bare, "ptr")
	return err
}

var spacesIn = [...][]Space{
	inModule:       {Global, Const, Shared, Local, Reg, TexSpace},
	inBody:         {Reg, Local, Shared, Param, Global, Const},
	inKernelParams: {Param},
	inParams:       {Param, Reg},
	inResults:      {Param, Reg},
}

func (s *Symbol) wrongSpace(place place) string {
	switch {
	case !slices.Contains(spacesIn[place], s.Space):
		spaces := spacesIn[place]
		if place == inModule {
			spaces = spaces[:3] // the others are for old versions
		}
		var names []string
		for _, space := range spaces {
			names = append(names, space.String())
		}
		return "here its space must be " + dotted(names)
	case s.Linkage != 0 && place != inModule:
		return fmt.Sprintf("only a variable outside functions can be %v", s.Linkage)
	case s.Hidden && place != inKernelParams:
		return "only a kernel's parameter can be .hidden"
	case s.Linkage == Common && s.Space != Global:
		return "a .common variable must be .global"
	case (s.Managed || s.Unified != nil) && s.Space != Global:
		return "a variable with an .attribute must be .global"
	case s.Bank != 0 && (s.Linkage != Extern || !s.unsized()):
		return "a bank other than 0 holds only .extern arrays of unstated length"
	}
	return ""
}

func (s *Symbol) wrongType(place place) string {
	switch {
	case s.Type.Kind() == OpaqueKind:
		if (place != inModule || s.Space != Global) && place != inKernelParams {
			return fmt.Sprintf("a .%v must be a kernel's parameter, or .global and outside functions", s.Type)
		}
	case s.Type == 0 || s.Type.Register() != s.Type:
		return fmt.Sprintf("a variable cannot have the type .%v; use a bit type of that size, such as .b16", s.Type)
	case s.Type == Pred && (s.Space != Reg || s.Vector != 0):
		return "a variable cannot have the type .pred, unless it is a scalar register"
	case s.Space == TexSpace && (s.Type != U32 && s.Type != U64 || len(s.Dims) > 0):
		return "a .tex variable is one .u32 or .u64"
	case s.Space == Param && s.Type == F16x2 && len(s.Dims) == 0:
		return "a .param variable cannot have the type .f16x2; use .b32"
	}
	return ""
}

func (s *Symbol) wrongShape(place place) string {
	switch {
	case s.Align < 0 || s.Align&(s.Align-1) != 0:
		return fmt.Sprintf("its alignment, %d, must be a power of two", s.Align)
	case s.Vector != 0 && s.Vector != 2 && s.Vector != 4 || int(s.Vector)*s.Type.Bits() > 128:
		return "a vector has 2 or 4 elements and at most 128 bits"
	case s.Vector != 0 && s.Type.Kind() == OpaqueKind:
		return fmt.Sprintf("a .%v cannot be a vector", s.Type)
	case s.Space == Param && place != inKernelParams && s.Align > maxArgumentAlign:
		return fmt.Sprintf("an argument or result may be aligned to at most %d bytes", maxArgumentAlign)
	case place >= inKernelParams && len(s.Dims) > 1:
		return "a parameter has at most one dimension"
	case s.Vector != 0 && s.Space == Param && len(s.Dims) == 0:
		return "a .param variable cannot be a vector; use an array"
	case len(s.Dims) > 0 && s.Space == Reg:
		return "a register cannot be an array; use a name such as %r<4> for several"
	}
	size := int64(16)
	for i, n := range s.Dims {
		if n < 0 || n == 0 && (i > 0 || s.Linkage != Extern && place != inParams) {
			return "its dimensions must be positive; only the first of an extern array may be 0"
		}
		if int64(n) > maxVariableBytes/size {
			return "it has too many elements for any memory"
		}
		size *= int64(max(n, 1))
	}
	return ""
}

func (s *Symbol) wrongExtras(place place) string {
	switch p := s.Pointer; {
	case p == nil:
	case place != inKernelParams && p.Bare:
		return "its .align goes before its type"
	case place != inKernelParams:
		return "only a kernel's parameter can have .ptr"
	case !slices.Contains([]Space{0, Global, Const, Shared, Local}, p.Space):
		return "a .ptr points to .global, .const, .shared or .local memory"
	case p.Opaque != 0 && (p.Opaque.Kind() != OpaqueKind || p.Space != 0):
		return "a .ptr points either to a space or to a .texref, .samplerref or .surfref"
	case p.Align < 0 || p.Align&(p.Align-1) != 0:
		return fmt.Sprintf("the alignment of its .ptr, %d, must be a power of two", p.Align)
	}
	switch {
	case s.Initializer == nil:
	case s.Space != Global && s.Space != Const:
		return "only .global and .const variables have initial values"
	case s.Linkage == Extern:
		return "an .extern variable gets its initial value where it is defined"
	case s.Type.Kind() == FloatKind && s.Type.Bits()/s.Type.Lanes() == 16:
		return fmt.Sprintf("a .%v variable cannot have an initial value; use a bit type of that size", s.Type)
	}
	return ""
}

// attributeShape is how an [Attribute] is written.
type attributeShape struct {
	kernel   bool // it is for kernels, and else for device functions
	values   int  // the most that it takes; at least one, unless this is 0
	least    int  // the least that a value may be
	excludes string
}

func shapeOf(attribute string) (shape attributeShape, known bool) {
	switch attribute {
	case "maxntid":
		return attributeShape{true, 3, 1, "reqntid"}, true
	case "reqntid":
		return attributeShape{true, 3, 1, "maxntid"}, true
	case "reqnctapercluster":
		return attributeShape{true, 3, 0, "maxclusterrank"}, true
	case "maxclusterrank":
		return attributeShape{true, 1, 0, "reqnctapercluster"}, true
	case "maxnreg", "minnctapersm", "maxnctapersm":
		return attributeShape{true, 1, 1, ""}, true
	case "minperctamemory":
		return attributeShape{true, 1, 0, ""}, true
	case "explicitcluster", "blocksareclusters", "pragma":
		return attributeShape{kernel: true}, true
	case "abi_preserve", "abi_preserve_control":
		return attributeShape{values: 1}, true
	}
	return attributeShape{}, attribute == "noreturn"
}

// AddAttribute adds a directive such as .maxntid to the function, or says why it cannot have it.
func (f *Function) AddAttribute(a Attribute) error {
	shape, known := shapeOf(a.Name)
	switch {
	case len(f.Attributes) >= maxAttributes:
		return fmt.Errorf("a function may have at most %d directives before its body", maxAttributes)
	case a.Name == languageAttribute:
		if err := checkLanguages(a); err != nil {
			return err
		}
	case !known:
		return fmt.Errorf(".%s cannot follow a function's parameters; want a directive such as .maxntid or .noreturn", a.Name)
	case shape.kernel && !f.Kernel:
		return fmt.Errorf("only a kernel can have .%s", a.Name)
	case !shape.kernel && f.Kernel:
		return fmt.Errorf("only a device function can have .%s", a.Name)
	case len(a.Values) > shape.values || len(a.Values) == 0 && shape.values > 0:
		return fmt.Errorf(".%s takes %s", a.Name, [...]string{0: "no number", 1: "one number", 3: "one to three numbers"}[shape.values])
	case len(a.Values) > 0 && slices.Min(a.Values) < shape.least:
		return fmt.Errorf("the numbers of .%s must be at least %d", a.Name, shape.least)
	case (a.Name == "pragma") != (len(a.Strings) > 0):
		return errors.New(".pragma takes strings, and no other directive does")
	case f.hasAttribute(shape.excludes):
		return fmt.Errorf("a kernel cannot have both .%s and .%s", shape.excludes, a.Name)
	case !shape.kernel && f.hasAttribute(a.Name):
		return fmt.Errorf("the function has .%s already", a.Name)
	case a.Name == "noreturn" && len(f.Attributes) > 0:
		return fmt.Errorf(".noreturn goes before .%s", f.Attributes[0].Name)
	case a.Name == "noreturn" && len(f.Results) > 0:
		return errors.New("a function with a result cannot be .noreturn")
	}
	f.Attributes = append(f.Attributes, a)
	return f.module.RequireDirective(a.Name)
}

const maxAttributes = 100

func (f *Function) hasAttribute(name string) bool {
	return slices.ContainsFunc(f.Attributes, func(a Attribute) bool { return a.Name == name })
}

// checkHeader returns an error unless the function's parameters and attributes suit each other.
func (f *Function) checkHeader() error {
	m := f.module
	if f.hasAttribute("blocksareclusters") && (!f.hasAttribute("reqntid") || !f.hasAttribute("reqnctapercluster")) {
		return fmt.Errorf("%s: .blocksareclusters needs .reqntid and .reqnctapercluster too", f.Name)
	}
	for _, id := range f.Results {
		if len(f.Results) > 1 && m.symbols[id].Space != Reg {
			return fmt.Errorf("%s: a function with several results must return them in .reg", f.Name)
		}
	}
	size := 0
	for i, id := range f.Params {
		param := &m.symbols[id]
		if param.unsized() && i < len(f.Params)-1 {
			return fmt.Errorf("%s: only the last parameter can be an array of unstated length", f.Name)
		}
		if align := param.Alignment(); f.Kernel && param.Type.Kind() != OpaqueKind {
			size = (size+align-1)/align*align + param.Size()
		}
		if limit := m.target.Limit(Param); size > limit {
			return fmt.Errorf("%s: a kernel's parameters may take at most %d bytes; pass a pointer to larger data", f.Name, limit)
		}
	}
	for _, step := range paramByteSteps {
		if size > step {
			return m.RequireDirective(fmt.Sprintf("entry with over %d bytes of parameters", step))
		}
	}
	return nil
}

// paramByteSteps are the former limits, each of which the table says how to pass.
var paramByteSteps = [...]int{4352, 256}
