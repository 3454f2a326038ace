package ptxbuild_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

// branches adds to each list that may lie in scratch memory: statements, registers and symbols.
func (k scene) branches(n int) {
	for i := range n {
		k.If(k.p, func() { k.Store(ptx.Global, k.address, k.Add(k.u, ptx.Imm(i))) })
	}
}

// useScratch builds another module, which takes what scratch memory there is and writes over it.
func useScratch() { _, _ = workload.PTXLoops(20).Module().Text() }

func TestScratchMemoryChangesNoModule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// A module that its user has had never grows in scratch memory.
		k, reference := newScene(ptx.SM80), newScene(ptx.SM80)
		reference.Module().PTX()
		count := rapid.IntRange(0, 20)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				n := count.Draw(t, "branches")
				k.branches(n)
				reference.branches(n)
			},
			"build another": func(*rapid.T) { useScratch() },
			"print inside a Try that fails": func(t *rapid.T) {
				n := count.Draw(t, "branches")
				for _, k := range []scene{k, reference} {
					k.Stream().Try(func() {
						k.branches(n)
						_, _ = k.Module().Text()
						useScratch()
						k.Fail(errors.New("dropped"))
					})
				}
			},
			"compare": func(t *rapid.T) {
				got, err := k.Module().Text()
				want, _ := reference.Module().Text()
				if err != nil || !bytes.Equal(got, want) {
					t.Fatalf("the error %v, and\n%s\nwant\n%s", err, got, want)
				}
			},
		})
	})
}

func TestKeptListsOutliveTheirBuilder(t *testing.T) {
	for name, reveal := range map[string]func(k scene) *ptx.Function{
		"Function": func(k scene) *ptx.Function { return k.Stream().Function() },
		"PTX":      func(k scene) *ptx.Function { return k.Module().PTX().Functions[0] },
	} {
		useScratch()
		k := newScene(ptx.SM80)
		k.branches(50)
		f := reveal(k)
		k.branches(50)
		body, registers, symbol := f.Body, f.Registers, f.Module().Symbol(f.Params[0])
		wantBody, wantRegisters := slices.Clone(body), slices.Clone(registers)
		_, err := k.Build()
		testfiles.Must(t, err)
		useScratch()
		if !slices.Equal(body, wantBody) || !slices.Equal(registers, wantRegisters) || symbol.Name != "a" {
			t.Errorf("after %s, the next builder wrote over the lists", name)
		}
	}
}
