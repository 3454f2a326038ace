package spirv

import (
	"errors"
	"fmt"
)

// layout follows a module through its sections, functions and blocks.
type layout struct {
	section      Section
	memoryModels int
	inFunction   bool
	inBlock      bool
	hasBlocks    bool // the current function has
	hasBodies    bool // some function has had blocks
}

// place moves on to an instruction of a section, and says if it cannot stand there.
func (l *layout) place(info *InstructionInfo, section Section) error {
	if section == SectionMemoryModel {
		if l.memoryModels++; l.memoryModels > 1 {
			return errors.New("a module must have only one OpMemoryModel")
		}
	}
	switch {
	case section == SectionAnywhere:
		l.section = max(l.section, SectionGlobals)
	case section == SectionFunction && l.section == SectionGraphs:
		// Graphs hold some of the instructions that functions do.
	case section < l.section:
		return fmt.Errorf("%s belongs in the section %v, which must come before the section %v", info.Name, section, l.section)
	case section == SectionFunction:
		return l.placeInFunction(info)
	default:
		l.section = section
	}
	return nil
}

func (l *layout) placeInFunction(info *InstructionInfo) error {
	was, problem := *l, ""
	switch info.Opcode {
	case OpcodeFunction:
		l.section, l.inFunction, l.inBlock, l.hasBlocks = SectionFunction, true, false, false
		if was.inFunction {
			problem = "cannot start inside a function; end that with OpFunctionEnd"
		}
	case OpcodeFunctionParameter:
		if !l.inFunction || l.hasBlocks {
			problem = "must follow OpFunction, before the first label"
		}
	case OpcodeLabel, OpcodeFunctionEnd:
		isLabel := info.Opcode == OpcodeLabel
		l.inFunction, l.inBlock, l.hasBlocks, l.hasBodies = isLabel, isLabel, isLabel, l.hasBodies || isLabel
		switch {
		case !was.inFunction:
			problem = "must be inside a function"
		case was.inBlock:
			problem = "follows a block that has no end; give that a branch or a return"
		case !isLabel && !was.hasBlocks && was.hasBodies:
			problem = "ends a function with no body, which must come before those with one"
		}
	default:
		l.inBlock = l.inBlock && info.Traits&EndsBlock == 0
		if !was.inBlock {
			problem = "must be inside a block, which starts with OpLabel"
		}
	}
	if problem != "" {
		return errors.New(info.Name + " " + problem)
	}
	return nil
}

func (l *layout) end() error {
	switch {
	case l.memoryModels == 0:
		return errors.New("the module ends without an OpMemoryModel")
	case l.inFunction:
		return errors.New("the module ends inside a function; end that with OpFunctionEnd")
	}
	return nil
}
