package spvasm

import (
	"errors"
	"slices"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Check assembles a text and returns what [spirv.Check] finds wrong with the
// module. Each mistake is an [*Error] at its instruction, and names ids as the text does.
func Check(text []byte, options AssembleOptions) []error {
	var words, offsets []int
	a := newAssembler(text, options)
	a.onInstruction = func(word, offset int) { words, offsets = append(words, word), append(offsets, offset) }
	module, err := a.assemble()
	if err != nil {
		return []error{err}
	}
	errs := spirv.Check(module, a.Grammar())
	if len(errs) == 0 {
		return nil
	}
	spellings := a.ids.spellings(len(a.text))
	for i, err := range errs {
		offset := 0
		if fault, ok := errors.AsType[*spirv.Fault](err); ok {
			err = fault.Err
			// A fault of the whole module lies past its end, and is reported at the last instruction.
			if after, _ := slices.BinarySearch(words, fault.Word+1); after > 0 {
				offset = offsets[after-1]
			}
		}
		errs[i] = errorAt(a.text, offset, respell(err, spellings))
	}
	return errs
}
