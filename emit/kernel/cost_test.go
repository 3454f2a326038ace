package kernel_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// rmsNormByHand is the example's kernel on ptxbuild.
func rmsNormByHand(target ptx.Target, columns int) (device.Kernel, error) {
	k := ptxbuild.New(target).Kernel("rmsnorm")
	k.Block(columns / 8)
	y, x, w, epsilon := k.Pointer("y"), k.Pointer("x"), k.Pointer("w"), k.Param("epsilon", ptx.F32)
	column := k.Mul(ptx.TidX, ptx.Imm(8))
	i := k.Mad(ptx.CtaidX, ptx.Imm(columns), column)
	load := func(address ptx.Operand) (values []ptx.Operand) {
		for _, word := range k.LoadVector(ptx.Global, ptx.U32, 4, address) {
			values = append(values, k.Bitcast(ptx.F32, k.Shl(word, ptx.Imm(16))), k.Bitcast(ptx.F32, k.And(word, ptx.Imm(uint32(0xffff0000)))))
		}
		return values
	}
	v := load(k.Index(x, i, 2))
	sum := k.Mul(v[0], v[0])
	for _, e := range v[1:] {
		sum = k.Mad(e, e, sum)
	}
	scale := k.Rsqrt(k.Mad(k.BlockReduce(ptx.OpAdd, sum), ptx.ImmF32(1/float32(columns)), epsilon))
	gains := load(k.Index(w, column, 2))
	var pairs []ptx.Operand
	for j := 0; j < len(v); j += 2 {
		pairs = append(pairs, k.Pack(ptx.BF16x2, k.Mul(k.Mul(v[j], scale), gains[j]), k.Mul(k.Mul(v[j+1], scale), gains[j+1])))
	}
	k.Store(ptx.Global, k.Index(y, i, 2), pairs...)
	return k.Build()
}

// machineCode returns the mnemonics that ptxas makes of a kernel, without those that pad it.
func machineCode(t *testing.T, k device.Kernel, target ptx.Target) (mnemonics []string) {
	t.Helper()
	cubin, _, err := testtool.Ptxas(t, k.Code, target.String())
	must(t, err)
	listing, err := testtool.Run(t, "nvdisasm", "-c", cubin)
	must(t, err)
	for _, match := range regexp.MustCompile(`/\*[0-9a-f]{4}\*/\s+(?:@!?\w+ )?([A-Z][\w.]*)`).FindAllStringSubmatch(listing, -1) {
		if match[1] != "NOP" {
			mnemonics = append(mnemonics, match[1])
		}
	}
	return mnemonics
}

func TestTheVocabularyCostsNoInstruction(t *testing.T) {
	const columns = 4096
	for _, target := range []ptx.Target{ptx.SM80, ptx.SM90, ptx.SM120} {
		on, err := kernel.Target(target.String())
		must(t, err)
		once, err := rmsNorm(on, columns)
		must(t, err)
		byHand, err := rmsNormByHand(target, columns)
		must(t, err)
		got, want := machineCode(t, once.Kernel, target), machineCode(t, byHand, target)
		t.Logf("%v: %d instructions, and %d by hand", target, len(got), len(want))
		accesses := strings.Join(regexp.MustCompile(`\b(LDG|STG)\S*`).FindAllString(strings.Join(got, " "), -1), " ")
		if len(got) > len(want) || accesses != "LDG.E.128 LDG.E.128 STG.E.128" {
			t.Errorf("%v: %d instructions with %s; want at most %d, with three accesses of 16 bytes", target, len(got), accesses, len(want))
		}
	}
}
