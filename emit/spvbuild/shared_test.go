package spvbuild_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func TestKeptWordsOutliveTheirBuilder(t *testing.T) {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	for range 100 {
		f.Not(f.U32(1))
	}
	f.Return()
	kept := f.Stream().Words
	want := slices.Clone(kept)
	_, err := f.Finish()
	testfiles.Must(t, err)
	workload.SPIRVArithmetic(10_000)
	if len(kept) == 0 || !slices.Equal(kept, want) {
		t.Error("the next builder wrote over the words")
	}
}

func TestBuildersPassOnNothingButMemory(t *testing.T) {
	want := map[int][]byte{}
	rapid.Check(t, func(t *rapid.T) {
		var finished []*spvbuild.Builder
		sizes := rapid.SliceOfN(rapid.IntRange(0, 20), 1, 6).Draw(t, "loops")
		check := func(b *spvbuild.Builder, loops int) {
			got, err := b.Finish()
			if want[loops] == nil {
				want[loops] = got
			}
			if err != nil || !bytes.Equal(got, want[loops]) || b.TypeOf(b.U32(0)) != b.Uint(32) {
				t.Fatalf("the module of %d loops has changed; the error is %v", loops, err)
			}
		}
		for _, loops := range sizes {
			b := workload.SPIRVLoops(loops + 1)
			for id := range spirv.ID(100) {
				if typ := b.TypeOf(b.Stream().Bound() + id); typ != 0 {
					t.Fatalf("an id past the bound has the type %%%d", typ)
				}
			}
			check(b, loops+1)
			finished = append(finished, b)
			// Another kind of module writes over the same memory.
			if _, err := workload.SPIRVArrayTypes(30).Finish(); err != nil {
				t.Fatal(err)
			}
		}
		for i, b := range finished {
			check(b, sizes[i]+1)
		}
	})
}

func TestChangingTheGrammarChangesNoModule(t *testing.T) {
	build := func() []byte {
		f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
		f.Float(64)
		f.Return()
		module, err := f.Finish()
		testfiles.Must(t, err)
		var text bytes.Buffer
		testfiles.Must(t, spvasm.Disassemble(&text, module, spvasm.DisassembleOptions{}))
		return text.Bytes()
	}
	want := build()
	sizes := spirv.Core().Instruction(spirv.OpcodeTypeFloat).Sizes
	needed := sizes[slices.IndexFunc(sizes, func(s spirv.SizeInfo) bool { return s.Value == 64 })].Needs.Capabilities
	needed[0] = spirv.CapabilityInt64
	rows := spirv.Core().Kind("ExecutionModel").Enumerants
	slices.Reverse(rows)
	defer func() { needed[0] = spirv.CapabilityFloat64; slices.Reverse(rows) }()
	if got := build(); !bytes.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestNothingFollowsFinishInAnOpenBlock(t *testing.T) {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	x := f.Not(f.U32(1))
	f.IfElse(f.Truth(true), f.Return, f.Return)
	_, err := f.Finish()
	testfiles.Must(t, err)
	if f.Not(x); f.Err() == nil {
		t.Error("an instruction after Finish is taken")
	}
}

// Helpers write most instructions with no look at the grammar.
func TestHelpersMissNoNeed(t *testing.T) {
	narrow := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 1, 1, 1)
	one := narrow.F32(1)
	narrow.Max(narrow.Neg(one), one)
	halves := narrow.StorageBuffer(0, 0, narrow.Float(16))
	half := narrow.Load(narrow.Element(halves, narrow.Not(narrow.U32(0))))
	narrow.Max(half, half) // Only this computes with an f16.
	narrow.Return()
	builders := []*spvbuild.Builder{narrow.Builder}
	for _, mix := range workload.Mixes {
		builders = append(builders, mix.SPIRV())
	}
	for _, b := range builders {
		module, err := b.Finish()
		testfiles.Must(t, err)
		testtool.MustValidate(t, module, "vulkan1.3")
	}
}

func TestNoConstantFollowsFinish(t *testing.T) {
	b := workload.SPIRVHelpers(1)
	_, err := b.Finish()
	testfiles.Must(t, err)
	if b.F32(2); b.Err() == nil {
		t.Error("a constant after Finish is taken")
	}
}
