package ptxbuild

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/emit/ptxbuild/internal/origin"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file checks what shows only in the paths through a finished function.

// checkPaths checks returns and skipped results. The function must already end with a ret.
func (f *Function) checkPaths() error {
	if !f.returned.IsSet() && !f.hasLabels {
		return nil
	}
	blocks := f.function.Blocks()
	if f.returned.IsSet() && f.returnsNothing(blocks) {
		return origin.Error(f.declared, fmt.Errorf("function %s has a result, but a path through it has no Return", f.function.Name))
	}
	if f.hasLabels {
		return f.checkSkippedResults(blocks)
	}
	return nil
}

// returnsNothing reports whether a ret can be reached with no store to the result before it.
func (f *Function) returnsNothing(blocks []ptx.Block) bool {
	code := f.function
	stores := func(in ptx.Inst) bool {
		return in.Opcode() == ptx.OpcodeSt && !code.Guard(in).IsSet() && code.Operands(in)[0] == f.returned
	}
	reached := make([]bool, len(blocks))
	for work := []int{0}; len(work) > 0; {
		number := work[len(work)-1]
		work = work[:len(work)-1]
		b := blocks[number]
		if reached[number] || slices.ContainsFunc(code.Body[b.Start:b.End], stores) {
			reached[number] = true
			continue
		}
		if code.Body[b.End-1].Opcode() == ptx.OpcodeRet {
			return true
		}
		reached[number], work = true, append(work, b.Next...)
	}
	return false
}

// checkSkippedResults finds a helper's result that is used where a branch to one of the user's labels may have passed over it.
func (f *Function) checkSkippedResults(blocks []ptx.Block) error {
	const unwritten, rewritten = 0, -1
	code := f.function
	writers := make([]int, len(code.Registers)) // 1 + the block
	for number, b := range blocks {
		for _, in := range code.Body[b.Start:b.End] {
			for use := range code.Uses(in) {
				if w := &writers[use.Register]; use.Writes && *w == unwritten {
					*w = number + 1
				} else if use.Writes && *w != number+1 {
					*w = rewritten // written in several blocks, like a Var, so the user answers for its paths
				}
			}
		}
	}
	tree := newDominators(blocks)
	for number, b := range blocks {
		for _, in := range code.Body[b.Start:b.End] {
			for use := range code.Uses(in) {
				if w := writers[use.Register]; w > 0 && f.factsOf(code.Register(use.Register))&isResult != 0 && !tree.dominates(w-1, number) {
					return origin.Error(f.module.origins.Of(in), fmt.Errorf("%s: a branch passes over the helper that made %s; %s",
						ptx.Internal.Variant(in).Mnemonic, code.AppendRegister(nil, use.Register), useVar))
				}
			}
		}
	}
	return nil
}
