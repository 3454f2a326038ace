package sweep

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/minifloat"
)

var arch = flag.String("arch", "compute_90a", "what ptxas assembles the sweep for; sm_90a or sm_100a runs its back end too")

// A GPU can judge the simulator only on kernels that its driver compiles.
func TestPtxasAcceptsTheSweep(t *testing.T) {
	_, number, _ := strings.Cut(*arch, "_")
	target, err := ptx.ParseTarget("sm_" + number)
	if err != nil {
		t.Fatal(err)
	}
	opcodes := Opcodes()
	if testing.Short() {
		opcodes = atomics
	}
	for _, opcode := range opcodes {
		t.Run(string(opcode), func(t *testing.T) {
			for _, batch := range Batches(Cases(opcode, target), target, warpSize) {
				text, err := batch.PTX()
				if err != nil {
					t.Fatal(err)
				}
				if _, report, err := testtool.Ptxas(t, text, *arch); err != nil {
					t.Errorf("the batch that starts with %s: %v\n%s", batch.Cases[0].Text, err, report)
				}
			}
		})
	}
}

func TestBoundariesHoldEveryTie(t *testing.T) {
	codes := boundaryCodes(ptx.F32, ptx.E2M1x2)
	for _, tie := range []float32{0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, 7, -5} {
		for code := math.Float32bits(tie) - 1; code <= math.Float32bits(tie)+1; code++ {
			if !slices.Contains(codes, uint64(code)) {
				t.Errorf("%v is missing", math.Float32frombits(code))
			}
		}
	}
	if !slices.Contains(boundaryCodes(ptx.F32, ptx.F16), uint64(minifloat.F32.FromFloat64(65520))) {
		t.Error("the tie at which f16 overflows is missing")
	}
	if n := len(boundaryCodes(ptx.E4M3x2, ptx.F16x2)); n != 256 {
		t.Errorf("e4m3 has %d codes", n)
	}
}

func TestAgreeLeavesOpenOnlyWhatTheManualDoes(t *testing.T) {
	const one, nan = 0x3f800000, 0x7fffffff
	for _, c := range []struct {
		opcode    ptx.Opcode
		mnemonic  string
		in        []uint64
		want, got uint64
		agree     bool
	}{
		{ptx.OpcodeAdd, "add.f32", []uint64{one, 0}, one, one + 1, false},
		{ptx.OpcodeAdd, "add.f32", []uint64{0, 0}, 0, 1 << 31, false},
		{ptx.OpcodeAdd, "add.f32", []uint64{nan, 0}, nan, 0x7fc00000, true},
		{ptx.OpcodeAdd, "add.f32", []uint64{nan, 0}, nan, 0x7f800000, false},
		{ptx.OpcodeAdd, "add.u32", []uint64{nan, 0}, nan, 0x7fc00000, false},
		{ptx.OpcodeEx2, "ex2.approx.f32", []uint64{0}, one, one + 2, true},
		{ptx.OpcodeEx2, "ex2.approx.f32", []uint64{0}, one, one + 64, false},
		{ptx.OpcodeDiv, "div.u32", []uint64{1, 0}, 1, 2, true},
		{ptx.OpcodeDiv, "div.u32", []uint64{1, 1}, 1, 2, false},
	} {
		cases := Cases(c.opcode, ptx.SM90a)
		i := slices.IndexFunc(cases, func(other Case) bool { return other.Mnemonic == c.mnemonic })
		if got := cases[i].Agree(c.in, []uint64{c.want}, []uint64{c.got}); got != c.agree {
			t.Errorf("%s of %#x: that %#x agrees with %#x is %v", c.mnemonic, c.in, c.got, c.want, got)
		}
	}
}
