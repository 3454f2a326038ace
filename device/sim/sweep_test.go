package sim_test

import (
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/device/sim/internal/avx"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

var sweepRows = flag.Int("sweep-rows", 0, "rows of values for every variant in TestEveryVariant; by default, fewer where there are many variants")

func notModelled(c sweep.Case) bool { return !c.Modelled() }

// allCases returns each variant once, under the first target that has it.
func allCases(opcode ptx.Opcode) map[ptx.Target][]sweep.Case {
	byTarget, seen := map[ptx.Target][]sweep.Case{}, map[*ptx.Variant]bool{}
	for _, target := range []ptx.Target{ptx.SM100a, ptx.SM120a, ptx.SM62} {
		for _, c := range sweep.Cases(opcode, target) {
			if !seen[c.Variant] {
				byTarget[target], seen[c.Variant] = append(byTarget[target], c), true
			}
		}
	}
	return byTarget
}

// TestEveryVariant compares each variant of each instruction of the sweep with a reference that shares no code with the simulator.
func TestEveryVariant(t *testing.T) {
	for _, opcode := range slices.DeleteFunc(sweep.Opcodes(), func(o ptx.Opcode) bool { return slices.Contains(sweep.ScalarVideo, o) }) {
		t.Run(string(opcode), func(t *testing.T) {
			t.Parallel()
			d, byTarget := sim.Config{}.Open(), allCases(opcode)
			if len(byTarget) == 0 {
				t.Fatal("no target has the instruction")
			}
			for target, cases := range byTarget {
				for _, c := range cases {
					if notModelled(c) {
						_, err := sweep.Batch{Cases: []sweep.Case{c}, Target: target, Rows: 32}.Run(t.Context(), d)
						if !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), c.Mnemonic) {
							t.Errorf("%s: got %v, want it refused by name", c.Mnemonic, err)
						}
					}
				}
				rows := max(min(2*sweep.EdgeRows, 1<<15/len(cases)&^31), 64, *sweepRows)
				if testing.Short() {
					rows = 32
				}
				checkBatches(t, d, sweep.Batches(slices.DeleteFunc(cases, notModelled), target, rows))
			}
		})
	}
}

// withoutVectorCode makes the simulator run as on a host with no AVX2. The test must not be parallel.
func withoutVectorCode(t *testing.T) {
	was := avx.Available
	t.Cleanup(func() { avx.Available = was })
	avx.Available = false
}

// TestThePlainCodeOfVectorInstructions is TestEveryVariant for the code that it passes over on a host with AVX2.
func TestThePlainCodeOfVectorInstructions(t *testing.T) {
	withoutVectorCode(t)
	for opcode := range strings.FieldsSeq("add sub mul mad fma and or xor shl shr selp setp min max cvt") {
		cases := slices.DeleteFunc(sweep.Cases(ptx.Opcode(opcode), ptx.SM90), func(c sweep.Case) bool {
			return notModelled(c) || slices.ContainsFunc([]string{"ftz", "sat", "rz", "rm", "rp", "f16", "f64"}, c.Has)
		})
		if len(cases) == 0 {
			t.Fatal("no variant of", opcode)
		}
		checkBatches(t, sim.Config{}.Open(), sweep.Batches(cases, ptx.SM90, 64))
	}
}

// TestConversionsAtBoundaries gives each pair of types, in each rounding mode, the values at which its result changes.
func TestConversionsAtBoundaries(t *testing.T) {
	t.Parallel()
	for target, cases := range allCases(ptx.OpcodeCvt) {
		cases = slices.DeleteFunc(cases, func(c sweep.Case) bool { return notModelled(c) || testing.Short() && !c.Has("e2m1x2") })
		checkBatches(t, sim.Config{}.Open(), sweep.Boundaries(cases, target))
	}
}

func checkBatches(t *testing.T, d device.Device, batches []sweep.Batch) {
	for _, batch := range batches {
		outcomes, err := batch.Run(t.Context(), d)
		if err != nil {
			t.Fatal(err)
		}
		for _, o := range outcomes {
			checkOutcome(t, o)
		}
	}
}

func checkOutcome(t *testing.T, o sweep.Outcome) {
	c := o.Case
	for row := range o.Results[0] {
		in, got := sweep.Row(o.Inputs, row), sweep.Row(o.Results, row)
		want := expected(o, row, in)[:len(got)]
		for i, result := range c.Results {
			want[i] &= 1<<result.Bits() - 1
		}
		// Which NaN an f64 is, and the last bits of an approximation, are open. All else is fixed, if only by us.
		open := c.Results[0] == ptx.F64 || c.Has("approx")
		if !slices.Equal(got, want) && (!open || !c.Agree(in, want, got)) {
			t.Errorf("%s\nof %#x is %#x, want %#x", c.Text, in, got, want)
			return
		}
	}
}

func expected(o sweep.Outcome, row int, in []uint64) []uint64 {
	c := o.Case
	switch {
	case c.IsAtomic():
		return atomicReference(c, in)
	case c.Effects.Convergent != "" || slices.Contains([]ptx.Opcode{ptx.OpcodeShfl, ptx.OpcodeVote, ptx.OpcodeActivemask}, c.Opcode):
		return warpReference(o, row)
	case c.Opcode[0] == 'v':
		return []uint64{videoReference(c, in)}
	case c.Opcode == ptx.OpcodeCvt:
		return []uint64{conversionReference(c, in)}
	case c.Opcode == ptx.OpcodeSet, c.Opcode == ptx.OpcodeSetp, c.Opcode == ptx.OpcodeSelp, c.Opcode == ptx.OpcodeSlct:
		return comparisonReference(c, in)
	case c.Opcode == ptx.OpcodeLop3:
		return truthTableReference(c, in)
	case (c.Effects.Reads|c.Effects.Writes)&ptx.CarryFlag != 0:
		return carryReference(c, in)
	}
	reference, t := integerReference, c.Results[0]
	if c.Inputs[0].Kind() == ptx.FloatKind {
		reference = floatReference
	}
	var packed uint64
	for i := range t.Lanes() {
		elements := make([]uint64, len(in))
		for j := range in {
			elements[j] = sweep.Element(c.Inputs[j], in[j], i)
		}
		packed |= reference(c, elements) & (1<<widthOf(t) - 1) << (i * widthOf(t))
	}
	return []uint64{packed}
}

func widthOf(t ptx.Type) int { return t.Bits() / t.Lanes() }

func oneIf(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
