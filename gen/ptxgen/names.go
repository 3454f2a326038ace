package ptxgen

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/gpuisa/gpuisa"
	"github.com/gpuisa/gpuisa/gen/source"
)

// neededByCore are the generated names that the hand-written half uses.
const neededByCore = `Shape Pred U32 F32 F64 Reg Const Global Local Param Shared B128 TexRef SamplerRef TexSpace PTX14 ParamEntry ParamFunc`

// goNames records who holds each name in one scope.
type goNames map[string]claim

type claim struct {
	owner string
	line  int
}

// claim gives a package-level Go name to its owner.
func (l *loader) claim(at *yaml.Node, name, owner string) { l.claimIn(l.model.names, at, name, owner) }

func (l *loader) claimIn(names goNames, at *yaml.Node, name, owner string) {
	if !token.IsIdentifier(name) || name[0] < 'A' || name[0] > 'Z' {
		l.failf(at, "%s gets the Go name %q; give it one that starts with a capital from A to Z", owner, name)
	}
	if holder, taken := names[name]; taken {
		l.failf(at, "%s and %s both get the Go name %s; give one of them another", holder.owner, owner, name)
	}
	names[name] = claim{owner, at.Line}
}

func (l *loader) checkNeededByCore(root *yaml.Node) {
	for name := range strings.FieldsSeq(neededByCore) {
		if _, defined := l.model.names[name]; !defined {
			l.failf(root, "package ptx needs the table to define %s", name)
		}
	}
}

// checkCoreNames finds a generated name that the hand-written half of package ptx has too.
func (m *Model) checkCoreNames() error {
	names, err := coreNames()
	for _, name := range names {
		if holder, taken := m.names[name]; taken {
			message := fmt.Sprintf("%s gets the Go name %s, which package ptx already has; give it another", holder.owner, name)
			return &source.Error{Path: m.path, Line: holder.line, Message: message}
		}
	}
	return err
}

var coreNames = sync.OnceValues(func() ([]string, error) {
	names := []string{"GrammarRevision"} // package gen writes it
	paths, err := fs.Glob(gpuisa.Sources, "isa/ptx/*.go")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(gpuisa.Sources, path)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		names = append(names, declaredNames(file)...)
	}
	return names, nil
})

// declaredNames returns the package-level names of a file.
func declaredNames(file *ast.File) (names []string) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if n.Recv == nil {
				names = append(names, n.Name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, n.Name.Name)
		case *ast.ValueSpec:
			for _, name := range n.Names {
				names = append(names, name.Name)
			}
		}
		return false
	})
	return names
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
