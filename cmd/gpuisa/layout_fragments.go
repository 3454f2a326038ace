package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/internal/near"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

// fragmentOpcodes are the instructions whose registers hold parts of a matrix in an order that the manual gives.
var fragmentOpcodes = []ptx.Opcode{
	ptx.OpcodeMma, ptx.OpcodeMmaSp, ptx.OpcodeMmaSpOrderedMetadata, ptx.OpcodeWgmmaMmaAsync, ptx.OpcodeWgmmaMmaAsyncSp,
	ptx.OpcodeLdmatrix, ptx.OpcodeStmatrix, ptx.OpcodeTcgen05Ld, ptx.OpcodeTcgen05St,
}

// variantNamed returns the variant that has all the words of a name, in any order, and the fewest others.
func variantNamed(name string) (*ptx.Variant, error) {
	words := strings.Split(name, ".")
	var candidates []*ptx.Variant
	roots := []string{"swizzle"}
	for _, opcode := range fragmentOpcodes {
		root, _, _ := strings.Cut(string(opcode), ".")
		if roots = append(roots, root); root == words[0] {
			candidates = slices.AppendSeq(candidates, opcode.Variants())
		}
	}
	// A form of wgmma with A in shared memory has a twin with A in registers, which there is more to draw of.
	candidates = slices.DeleteFunc(candidates, func(v *ptx.Variant) bool { return strings.Contains(v.Syntax, "aDesc") })
	if len(candidates) == 0 {
		return nil, fmt.Errorf("no layout is named %q; want one of %s", name, strings.Join(slices.Compact(roots), ", "))
	}
	for i, word := range words {
		var known []string
		wanted := countOf(words[:i+1], word)
		candidates = slices.DeleteFunc(candidates, func(v *ptx.Variant) bool {
			has := strings.Split(v.Mnemonic, ".")
			known = append(known, has...)
			return countOf(has, word) < wanted
		})
		if len(candidates) == 0 {
			slices.Sort(known)
			return nil, fmt.Errorf("no form of %s has %q%s", strings.Join(words[:i], "."), "."+word, near.Hint(word, slices.Values(slices.Compact(known)), 4))
		}
	}
	if i := slices.IndexFunc(candidates, func(v *ptx.Variant) bool { return v.Mnemonic == name }); i >= 0 {
		return candidates[i], nil
	}
	return slices.MinFunc(candidates, func(a, b *ptx.Variant) int { return strings.Count(a.Mnemonic, ".") - strings.Count(b.Mnemonic, ".") }), nil
}

func countOf(words []string, word string) (n int) {
	for _, w := range words {
		if w == word {
			n++
		}
	}
	return n
}

// A held matrix is an operand that lies in the registers of some threads.
type held struct {
	layout.Fragment
	bits          int // of a value
	rows, columns string
}

func variantPictures(v *ptx.Variant) (pictures []picture) {
	threads := 32
	if strings.HasPrefix(v.Mnemonic, "wgmma") {
		threads = 128
	}
	for _, operand := range v.Operands {
		var h held
		switch {
		case operand.Name == "metadata":
			h = held{layout.SparseMetadata(factorBits(v, "atype")), 4, "M", "chunks of K; the selector picks a run of them"}
		case operand.Len == 0 || len(operand.Name) > 1:
			continue
		case strings.Contains(string(v.Opcode), "mma"):
			h = productOperand(v, operand.Name)
		default:
			h = movedOperand(v, operand.Len)
		}
		perRegister := max(32/h.bits, 1)
		p := picture{part: operand.Name, title: v.Mnemonic + ", operand " + operand.Name, rowStep: 1, columnStep: 1}
		p.place(h.Fragment, threads, max(operand.Len, 1)*perRegister)
		p.legend = fmt.Sprintf("%d rows (%s) by %d columns (%s). A cell is thread:value.", len(p.cells), h.rows, len(p.cells[0]), h.columns)
		if perRegister > 1 {
			p.legend += fmt.Sprintf(" A register has %d values, the first lowest.", perRegister)
		}
		pictures = append(pictures, p)
	}
	return pictures
}

// place sizes a picture to a fragment, and fills it in.
func (p *picture) place(f layout.Fragment, threads, values int) {
	last := f.At(threads-1, values-1)
	p.cells = slices.Collect(slices.Chunk(make([]cell, (last.Row+1)*(last.Col+1)), last.Col+1))
	for thread := range threads {
		for value := range values {
			at := f.At(thread, value)
			p.cells[at.Row][at.Col] = cell{fmt.Sprintf("%d:%d", thread, value), thread}
		}
	}
}

// factorBits returns the room that an element of the type in a slot takes in a register.
func factorBits(v *ptx.Variant, slot string) int {
	t := ptx.ParseType(v.Modifier(slot))
	if strings.Contains(v.Mnemonic, "f8f6f4") {
		return max(t.Bits(), 8)
	}
	return t.Bits()
}

func productOperand(v *ptx.Variant, operand string) held {
	bits, depth := factorBits(v, operand+"type"), "K"
	quadPairs := v.Modifier("shape") == "m8n8k4" && v.Modifier("atype") == "f16"
	if strings.Contains(string(v.Opcode), ".sp") {
		depth = "the half of K that is stored"
	}
	switch {
	case operand == "a" && quadPairs:
		return held{layout.QuadPairOperand(v.Modifier("alayout") == "row"), bits, "M of four products", "K"}
	case operand == "b" && quadPairs:
		return held{layout.QuadPairOperand(v.Modifier("blayout") == "col").Transposed(), bits, "K", "N of four products"}
	case quadPairs:
		return held{layout.QuadPairAccumulator(bits), bits, "M of four products", "their N"}
	case operand == "a":
		return held{layout.OperandA(bits), bits, "M", depth}
	case operand == "b":
		return held{layout.OperandB(bits), bits, "K", "N"}
	}
	return held{layout.Accumulator(), bits, "M", "N"}
}

func movedOperand(v *ptx.Variant, registers int) held {
	words := strings.Split(v.Mnemonic, ".")
	shared := func(f layout.Fragment, bits int) held {
		return held{f, bits, "at the address that the lane of that number gives", fmt.Sprint(bits, " bits each")}
	}
	tensor := func(f layout.Fragment) held {
		if strings.Contains(v.Mnemonic, "pack::16b") {
			return held{f, 32, "lanes of tensor memory", "each two of tensor memory's"}
		}
		return held{f, 32, "lanes of tensor memory", "of tensor memory"}
	}
	byShape := map[string]held{
		"m8n8": shared(layout.Matrix8x8(slices.Contains(words, "trans")), 16), "m8n16": shared(layout.Matrix8x16(), 8),
		"m16n16": shared(layout.Matrix16x16(), 8), "m16n8": shared(layout.Matrix16x8(), 8),
		"32x32b": tensor(layout.Tensor32x32b()), "16x64b": tensor(layout.Tensor16x64b()), "16x128b": tensor(layout.Tensor16x128b()),
		"16x256b": tensor(layout.Tensor16x256b()), "16x32bx2": tensor(layout.Tensor16x32bx2(registers)),
	}
	return byShape[words[slices.IndexFunc(words, func(word string) bool { return byShape[word].bits != 0 })]]
}
