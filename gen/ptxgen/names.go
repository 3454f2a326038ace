package ptxgen

import (
	"go/token"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// coreNames are the exported names of the hand-written half of package ptx, which generated ones must avoid.
// A test keeps the list complete.
const coreNames = `
GrammarRevision AllSpaces AnyLength AppendLiteral Attribute BitsKind Blank BlankOperand BranchTargetsSymbol
CallTargetsSymbol CarryFlag CloseStatement Common DeclarationStatement Effects Error Extern F32Operand F64Operand
FloatKind Function FunctionHeaderStatement FunctionStatement FunctionSymbol Imm ImmF32 ImmF64 In InOut Inst Instruction
InstructionStatement IntOperand Integer IsIdentifier LabelStatement LabelSymbol Lift Linkage Lookup MNK Module
NewModule NewModuleAt OpaqueKind Opcode Opcodes OpenStatement Operand OperandError OperandInfo OperandKind Out
ParseSpace ParseSpecial ParseTarget ParseType ParseVersion PredKind PrototypeSymbol Register RegisterOperand Resources
Role SignedKind Sink SpecialOperand StatementKind Stream Symbol SymbolID SymbolKind SymbolOperand Target Targets
TensorMemory TextStatement TrailingCommentStatement TypeKind TypeOf UnsetOperand UnsignedKind VariableSymbol Variant
IndexedOperand Initial Initializer InnerCommentStatement OpaqueField Place Pointer UUID
Delimiters InModule InBody InKernelParams InParams InResults
VectorOperand Version Versions Visible Weak`

// neededByCore are the generated names that the hand-written half uses.
const neededByCore = `Shape Pred U32 F32 F64 Reg Const Global Local Param Shared B128 TexRef SamplerRef TexSpace PTX14 ParamEntry ParamFunc`

// goNames records who holds each package-level name.
type goNames map[string]string

// claim gives a package-level Go name to its owner.
func (l *loader) claim(at *yaml.Node, name, owner string) {
	if l.names == nil {
		l.names = goNames{}
		for core := range strings.FieldsSeq(coreNames) {
			l.names[core] = "the hand-written core"
		}
	}
	l.claimIn(l.names, at, name, owner)
}

func (l *loader) claimIn(names goNames, at *yaml.Node, name, owner string) {
	if !token.IsIdentifier(name) || name[0] < 'A' || name[0] > 'Z' {
		l.failf(at, "%s gets the Go name %q; give it one that starts with a capital from A to Z", owner, name)
	}
	if holder, taken := names[name]; taken {
		l.failf(at, "%s and %s both get the Go name %s; give one of them another", holder, owner, name)
	}
	names[name] = owner
}

func (l *loader) checkNeededByCore(root *yaml.Node) {
	for name := range strings.FieldsSeq(neededByCore) {
		if l.names[name] == "" {
			l.failf(root, "package ptx needs the table to define %s", name)
		}
	}
}

// camel turns "wgmma.mma_async" into "WgmmaMmaAsync".
func camel(spelling string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(spelling, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// Number returns the version as package ptx counts it: 800 for 8.0.
func (v Version) Number() int {
	majorText, minorText, _ := strings.Cut(string(v), ".")
	major, _ := strconv.Atoi(majorText)
	minor, _ := strconv.Atoi(minorText)
	return 100*major + minor
}

// GoName returns the version's constant, such as PTX80.
func (v Version) GoName() string { return "PTX" + strings.Replace(string(v), ".", "", 1) }

// GoName returns the target's constant, such as SM90a.
func (t *Target) GoName() string { return "SM" + strconv.Itoa(t.Number) + t.Suffix }
