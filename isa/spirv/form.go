package spirv

import "strconv"

// Section is a part of a module. Sections stand in the order of their values.
type Section uint8

// The sections of a module.
const (
	SectionCapabilities Section = iota
	SectionExtensions
	SectionImports
	SectionMemoryModel
	SectionSamplerAddressing
	SectionEntryPoints
	SectionExecutionModes
	SectionSources
	SectionNames
	SectionProcesses
	SectionAnnotations
	SectionGlobals  // types, constants and global variables
	SectionFunction // from OpFunction to OpFunctionEnd
	SectionGraphs
	// SectionAnywhere is not a place: the instruction may stand among the globals or in a function.
	SectionAnywhere
)

var sectionNames = [...]string{
	"Capabilities", "Extensions", "Imports", "MemoryModel", "SamplerAddressing", "EntryPoints", "ExecutionModes",
	"Sources", "Names", "Processes", "Annotations", "Globals", "Function", "Graphs", "Anywhere",
}

// String returns the section's name, such as "Globals".
func (s Section) String() string {
	if int(s) < len(sectionNames) {
		return sectionNames[s]
	}
	return "Section(" + strconv.Itoa(int(s)) + ")"
}

// Traits is a set of facts about an instruction.
type Traits uint8

// The traits of instructions.
const (
	HasType   Traits = 1 << iota // word 1 is the result's type
	HasResult                    // the result is word 1, or word 2 after a type
	DeclaresType
	DeclaresConstant // of a value that specialisation cannot change
	DeclaresSpecConstant
	EndsBlock
	Specializable // OpSpecConstantOp may name it
)

// ResultWord returns the index of the word that holds the result, or 0 if there is none.
func (t Traits) ResultWord() int {
	if t&HasResult == 0 {
		return 0
	}
	return 1 + int(t&HasType)
}

// Form is what an Emit method tells a [Stream] about its instruction, so that neither needs the tables.
type Form struct {
	// Fields names the instruction and then the fields of its leading words, with
	// spaces between, as in "OpIAdd Type Result Operand1 Operand2".
	Fields  string
	Section Section
	Traits  Traits
	IDs     uint32 // bit n is set if word n is one of those fields, and an id other than the result
}
