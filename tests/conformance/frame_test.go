package conformance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// platform is what a module's first two lines say.
type platform struct {
	version ptx.Version
	target  ptx.Target
	option  string // of .target, or ""
}

const independentTextures = "texmode_independent"

// parsePlatform is the inverse of String.
func parsePlatform(t *testing.T, text string) platform {
	t.Helper()
	words := append(strings.Fields(text), "")
	version, badVersion := ptx.ParseVersion(words[0])
	target, badTarget := ptx.ParseTarget(words[1])
	testfiles.Must(t, errors.Join(badVersion, badTarget))
	return platform{version, target, words[2]}
}

func (p platform) at(version ptx.Version, target ptx.Target) platform {
	return platform{version, target, p.option}
}

func (p platform) String() string {
	return strings.TrimSpace(fmt.Sprint(p.version, " ", p.target, " ", p.option))
}

var (
	versions = ptx.Versions()
	newest   = versions[len(versions)-1]
)

func (p platform) exists() bool {
	return p.version >= p.target.Since() && (p.option == "" || p.version >= ptx.PTX15)
}

// realArch returns the oldest GPU that ptxas can compile the platform's code for.
func (p platform) realArch() string {
	if p.target.Number() < ptx.SM75.Number() {
		return ptx.SM75.String()
	}
	return strings.Replace(p.target.String(), "sm_101", "sm_110", 1)
}

// virtualArch makes ptxas stop after its front end.
func (p platform) virtualArch() string { return strings.Replace(p.realArch(), "sm_", "compute_", 1) }

// statement is an instruction as text, without its semicolon, in pieces that can be changed one at a time.
type statement struct {
	words    []string // the root and its modifiers
	layout   string   // the operands' punctuation, as ptx.Internal.Lookup takes it
	operands []string // a vector has its braces
}

func (s statement) mnemonic() string { return strings.Join(s.words, ".") }

func (s statement) String() string {
	var text strings.Builder
	text.WriteString(s.mnemonic() + " ")
	for i, punctuation := range strings.Split(s.layout, "_") {
		if text.WriteString(punctuation); i < len(s.operands) {
			text.WriteString(s.operands[i])
		}
	}
	if before, after, found := strings.Cut(text.String(), trailingFlag); found {
		return strings.Replace(before+after, "]", "]"+trailingFlag, 1)
	}
	return strings.TrimSpace(text.String())
}

// trailingFlag is written after the address.
const trailingFlag = ".unified"

func (s statement) lookup() []*ptx.Variant {
	variants, _ := ptx.Internal.Lookup(strings.Replace(s.mnemonic(), trailingFlag, " "+trailingFlag, 1), s.layout) // An error leaves none.
	return variants
}

func (s statement) withOperand(i int, text string) statement {
	s.operands = slices.Clone(s.operands)
	s.operands[i] = text
	return s
}

func vector(elements ...string) string { return "{" + strings.Join(elements, ",") + "}" }

// repeated returns a vector of one element n times, or of n numbered registers if the element starts either half of those.
func repeated(element string, n int) string {
	all := slices.Repeat([]string{element}, n)
	for i := range all {
		for _, first := range []int{0, longestVector} {
			if element == numbered(first) {
				all[i] = numbered((first + i) % (2 * longestVector))
			}
		}
	}
	return vector(all...)
}

const longestVector = 128

// numbered names one of many .b32 registers, for an instruction whose results must differ.
func numbered(i int) string { return "n" + strconv.Itoa(i) }

func elements(operand string) (all []string, isVector bool) {
	inner, isVector := strings.CutPrefix(operand, "{")
	return strings.Split(strings.TrimSuffix(inner, "}"), ","), isVector
}

// scope is what statements must have in common to share a kernel.
type scope struct {
	platform
	pair bool // the kernel uses cta_group::2
}

func scopeOf(p platform, text string) scope { return scope{p, strings.Contains(text, "cta_group::2")} }

// frame is a kernel that declares one of everything that an operand can name.
type frame struct {
	module *ptx.Module
	kernel *ptx.Stream
	names  map[string]ptx.Operand
	lacks  []string // the names that only other frames have
	head   string   // the module's text up to the kernel's closing brace
}

// The names that a frame declares, or that need no declaration.
var (
	registerTypes = []ptx.Type{
		ptx.B32, ptx.B64, ptx.B16, ptx.B8, ptx.B128, ptx.Pred, ptx.U8, ptx.U16, ptx.U32, ptx.U64,
		ptx.S8, ptx.S16, ptx.S32, ptx.S64, ptx.F16, ptx.F16x2, ptx.F32, ptx.F64,
	}
	variables = []string{"inGlobal", "inShared", "inConst", "inLocal", "inParam", "inArgument"}
	handles   = []string{"texture", "surface", "sampler", "callee", "top"}
	floats    = map[string]ptx.Operand{"0f3F800000": ptx.ImmF32(1), "0d3FF0000000000000": ptx.ImmF64(1)}
)

func register(t ptx.Type) string { return "r_" + t.Register().String() }

func newFrame(p platform) *frame {
	m := ptx.NewModuleAt(p.version, p.target)
	f := &frame{module: m, names: map[string]ptx.Operand{"_": ptx.Blank}}
	if m.RequireDirective("address_size") != nil {
		m.AddressSize = 0
	}
	if p.option != "" {
		m.TargetOptions = []string{p.option}
	}
	array := func(name string, space ptx.Space) ptx.Symbol {
		return ptx.Symbol{Name: name, Space: space, Type: ptx.B8, Align: 16, Dims: []int{256}}
	}
	f.names["inGlobal"] = m.Declare(array("inGlobal", ptx.Global))
	f.names["inShared"] = m.Declare(array("inShared", ptx.Shared))
	f.names["inConst"] = m.Declare(array("inConst", ptx.Const))
	if p.version >= ptx.PTX15 {
		f.names["texture"] = m.Declare(ptx.Symbol{Name: "texture", Space: ptx.Global, Type: ptx.TexRef})
		f.names["surface"] = m.Declare(ptx.Symbol{Name: "surface", Space: ptx.Global, Type: ptx.SurfRef})
	}
	if p.option == independentTextures {
		f.names["sampler"] = m.Declare(ptx.Symbol{Name: "sampler", Space: ptx.Global, Type: ptx.SamplerRef})
	}
	callee := m.Func("callee")
	ptx.Ret{}.Emit(callee)
	f.names["callee"] = callee.Name()

	source := m.Func("source")
	if p.target.Has(ptx.SM20) {
		source.DeclareResult(array("result", ptx.Param))
	}
	ptx.Ret{}.Emit(source)

	k := m.Kernel("kernel")
	f.kernel = k
	if m.RequireDirective("minperctamemory") == nil {
		k.Attribute("minperctamemory", 1024)
	}
	if p.version >= ptx.PTX14 {
		f.names["inParam"] = k.DeclareParam(array("inParam", ptx.Param))
	}
	if p.target.Has(ptx.SM20) {
		// ptxas crashes on a load from an argument that no call has.
		f.names["inArgument"] = k.Declare(array("inArgument", ptx.Param))
		ptx.Call{Results: []ptx.Operand{f.names["inArgument"]}, Func: source.Name()}.Emit(k)
	}
	f.names["inLocal"] = k.Declare(array("inLocal", ptx.Local))
	declare := func(kind ptx.StatementKind, s ptx.Symbol) ptx.Operand {
		name := ptx.Internal.AddSymbol(m, k.Function(), s)
		ptx.Internal.Add(k, ptx.Internal.SymbolStatement(m, kind, name.Symbol()))
		return name
	}
	for _, t := range registerTypes {
		if t == ptx.B128 && (p.version < ptx.PTX83 || !p.target.Has(ptx.SM70)) || t == ptx.F16x2 && (p.version < ptx.PTX42 || !p.target.Has(ptx.SM53)) {
			continue
		}
		name := declare(ptx.DeclarationStatement, ptx.Symbol{Name: register(t), Space: ptx.Reg, Type: t})
		f.names[register(t)] = ptx.Internal.AddRegister(k.Function(), ptx.Register{Declaration: name.Symbol(), Type: t})
	}
	bank := declare(ptx.DeclarationStatement, ptx.Symbol{Name: "n", Space: ptx.Reg, Type: ptx.B32, Count: 2 * longestVector})
	for i := range 2 * longestVector {
		f.names[numbered(i)] = ptx.Internal.AddRegister(k.Function(), ptx.Register{Declaration: bank.Symbol(), Number: uint32(i), Type: ptx.B32})
	}
	f.names["top"] = declare(ptx.LabelStatement, ptx.Symbol{Name: "top", Kind: ptx.LabelSymbol})

	for _, name := range slices.Concat(variables, handles, []string{register(ptx.B128), register(ptx.F16x2)}) {
		if !f.names[name].IsSet() {
			f.lacks = append(f.lacks, name)
		}
	}

	text, err := m.Text()
	if err != nil {
		panic(err)
	}
	f.head = strings.TrimSuffix(string(text), "}\n")
	if p.version < ptx.PTX14 {
		f.head = strings.NewReplacer(".visible ", "", "kernel()", "kernel").Replace(f.head)
	}
	return f
}

// declares reports whether the frame has every name that a statement uses. An old version or target lacks some.
func (f *frame) declares(s statement) bool {
	return !slices.ContainsFunc(s.operands, func(operand string) bool {
		return slices.ContainsFunc(f.lacks, func(name string) bool { return strings.Contains(operand, name) })
	})
}

var markedOperand = regexp.MustCompile(`^([!-]?)(\w+)(?:\.(\w+)|\+(\d+))?$`)

func (f *frame) operand(text string) ptx.Operand {
	if o, ok := f.names[text]; ok {
		return o
	}
	if names, isVector := elements(text); isVector {
		all := make([]ptx.Operand, len(names))
		for i, name := range names {
			all[i] = f.operand(name)
		}
		return f.kernel.Vector(all)
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return ptx.Imm(n)
	}
	if o, ok := floats[text]; ok {
		return o
	}
	found := markedOperand.FindStringSubmatch(text)
	if found == nil {
		return ptx.ParseSpecial(text)
	}
	o := f.names[found[2]]
	switch found[1] {
	case "!":
		o = o.Not()
	case "-":
		o = o.Neg()
	}
	if found[3] != "" {
		return o.Select(found[3])
	}
	if offset, err := strconv.ParseInt(found[4], 10, 64); err == nil {
		return o.Offset(offset)
	}
	return o
}

// add appends a statement to the kernel as one of some variants.
func (f *frame) add(s statement, variants ...*ptx.Variant) error {
	operands := make([]ptx.Operand, len(s.operands))
	for i, text := range s.operands {
		operands[i] = f.operand(text)
	}
	return ptx.Internal.Append(f.kernel, variants, ptx.Operand{}, operands, 0)
}

// frames makes each frame once. It is not safe for concurrent use.
type frames map[scope]*frame

func (all frames) of(s scope) *frame {
	if all[s] == nil {
		all[s] = newFrame(s.platform)
	}
	return all[s]
}

func (all frames) page(s scope) page { return page{all.of(s).head, "}\n"} }
