package spirvgen

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gpuisa/gpuisa/gen/source"
)

// supplement is spirv-supplement.yaml, whose comments explain each key.
type supplement struct {
	Encodings  map[string]Class
	Cases      []string
	Sections   selectors
	Traits     selectors
	LastFields map[string]string `yaml:"lastFields"`
	Sizes      []struct {
		Instruction, Operand string
		Values               []uint32
		Capabilities         []string
	}
	VersionChecked      []string `yaml:"versionChecked"`
	CapabilityUnchecked []string `yaml:"capabilityUnchecked"`
	Waivers             map[string][]string
	NonSemantic         struct{ Prefix, Version, Extension string } `yaml:"nonSemantic"`
	Sets                map[string]setSupplement

	file *source.File
}

type setSupplement struct {
	Package, Import, Prefix string
	Anywhere, Numbered      bool
}

// What package spirv has constants for.
var (
	sectionNames = []string{
		"Capabilities", "Extensions", "Imports", "MemoryModel", "SamplerAddressing", "EntryPoints", "ExecutionModes",
		"Sources", "Names", "Processes", "Annotations", "Globals", "Function", "Graphs", "Anywhere",
	}
	traitNames    = []string{"DeclaresType", "DeclaresConstant", "DeclaresSpecConstant", "EndsBlock", "Specializable"}
	encodingNames = []Class{classResultType, classResult, classInteger, classFloat, classString, classNumber, classExtInstruction, classOpcode}
)

func loadSupplement(file source.File) (*supplement, error) {
	s := &supplement{file: &file}
	decoder := yaml.NewDecoder(bytes.NewReader(file.Data))
	decoder.KnownFields(true)
	if err := decoder.Decode(s); err != nil {
		return nil, yamlError(file, err)
	}
	var f firstError
	checkNames(&f, s, "section", maps.Keys(s.Sections), sectionNames)
	checkNames(&f, s, "trait", maps.Keys(s.Traits), traitNames)
	checkNames(&f, s, "encoding", maps.Values(s.Encodings), encodingNames)
	for _, name := range slices.Sorted(maps.Keys(s.Sets)) {
		if p := s.Sets[name].Package; !isPackageName(p) {
			f.failf(s.find(name+":"), "the package %q must be lower-case letters and digits, and no Go keyword", p)
		}
	}
	if _, ok := parseVersion(s.NonSemantic.Version); !ok {
		f.failf(s.find("nonSemantic:"), "nonSemantic needs a version such as \"1.6\"")
	}
	return s, f.err
}

func yamlError(file source.File, err error) error {
	mistake := &source.Error{Path: file.Path, Line: 1, Message: err.Error()}
	if match := regexp.MustCompile(`line (\d{1,9}): (.*)`).FindStringSubmatch(err.Error()); match != nil {
		mistake.Line, _ = strconv.Atoi(match[1])
		mistake.Message = match[2]
	}
	return mistake
}

func checkNames[S ~string](f *firstError, s *supplement, what string, names func(func(S) bool), known []S) {
	for _, name := range slices.Sorted(names) {
		if !slices.Contains(known, name) {
			f.failf(s.find(string(name)), "unknown %s %q; it must be one of %v", what, name, known)
		}
	}
}

func (s *supplement) find(text string) place {
	return place{s.file, bytes.Index(s.file.Data, []byte(text))}
}

func (s *supplement) nonSemanticNeeds() Needs {
	since, _ := parseVersion(s.NonSemantic.Version)
	return Needs{Extensions: []string{s.NonSemantic.Extension}, Since: since}
}

// relax notes where a check may ask for less than the needs of the named thing.
func (s *supplement) relax(needs *Needs, name string) {
	if len(needs.Capabilities) == 0 {
		return
	}
	if slices.Contains(s.CapabilityUnchecked, name) {
		needs.Unchecked = append(needs.Unchecked, "LacksCapability")
	}
	for extension, names := range s.Waivers {
		if slices.Contains(names, name) {
			needs.Waivers = append(needs.Waivers, extension)
		}
	}
	slices.Sort(needs.Waivers)
}

// selectors lists, for each section or trait, what selects the instructions that have it.
type selectors map[string][]string

// of returns the key that selects an instruction most closely, or "".
func (s selectors) of(in *Instruction) string {
	best, bestRank := "", 0
	for key, patterns := range s {
		for _, pattern := range patterns {
			if rank := closeness(pattern, in); rank > bestRank || rank > 0 && rank == bestRank && key < best {
				best, bestRank = key, rank
			}
		}
	}
	return best
}

func closeness(pattern string, in *Instruction) int {
	prefix, isPrefix := strings.CutSuffix(pattern, "*")
	class, isClass := strings.CutPrefix(pattern, "class ")
	switch {
	case pattern == in.Name || slices.Contains(in.Aliases, pattern):
		return 3
	case isPrefix && strings.HasPrefix(in.Name, prefix):
		return 2
	case isClass && class == in.Class:
		return 1
	}
	return 0
}
