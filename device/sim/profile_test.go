package sim_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

// runWith runs a snippet's body in blocks of one warp, on a simulator of some configuration.
func runWith(t *testing.T, config sim.Config, s snippet) error {
	t.Helper()
	d := config.Open()
	in, out := devicetest.Upload(t, d, make([]int32, bufferWords)), devicetest.Upload(t, d, make([]int32, bufferWords))
	kernel := device.Kernel{Code: []byte(s.text()), Block: device.Dim3{X: max(s.threads, 32)}}
	return device.Run(t.Context(), d, kernel, device.Dim3{X: max(s.blocks, 1)}, in, out, wordRows(in, 30, 8))
}

func profiled(t *testing.T, s snippet) *sim.Profile {
	t.Helper()
	p := new(sim.Profile)
	s.words = 1
	if err := runWith(t, sim.Config{Profile: p}, s); err != nil {
		t.Fatal(err)
	}
	return p
}

// The counts follow from the CUDA programming guide: 32 banks of 4 bytes, one word from each in a pass, for all who want that word.
func TestBankConflicts(t *testing.T) {
	const (
		word, byte1 = "ld.shared.u32 %r1, [%r0];", "ld.shared.u8 %r1, [%r0];"
		pair, quad  = "ld.shared.u64 %d0, [%r0];", "st.shared.v4.u32 [%r0], {%t, %t, %t, %t};"
		matrices    = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r1, %r2, %r3, %r4}, [%r0];"
	)
	stride := func(bytes string) string { return "mad.lo.u32 %r0, %t, " + bytes + ", %s; " }
	for body, want := range map[string][2]int64{ // passes and conflicts
		stride("4") + word:             {1, 0},
		stride("8") + word:             {2, 1},
		stride("12") + word:            {1, 0},
		stride("128") + word:           {32, 31}, // a column of a 32×32 tile
		stride("132") + word:           {1, 0},   // and of one with padding
		stride("0") + word:             {1, 0},   // a broadcast
		stride("1") + byte1:            {1, 0},
		stride("64") + byte1:           {16, 15},
		stride("8") + pair:             {2, 0},
		stride("16") + pair:            {4, 2},
		stride("16") + quad:            {4, 0},
		stride("32") + quad:            {8, 4},
		stride("128") + quad:           {32, 28},
		stride("128") + "@%p0 " + word: {1, 0},
		stride("16") + "@%p0 " + quad:  {1, 0},
		"and.b32 %r0, %t, 1; mad.lo.u32 %r0, %r0, 128, %s;" + word: {2, 1}, // two broadcasts from one bank
		stride("128") + matrices:                                   {32, 28},
		stride("144") + matrices:                                   {4, 0},
		stride("128") + "and.b32 %r1, %t, 7; shl.b32 %r1, %r1, 4; xor.b32 %r0, %r0, %r1;" + matrices: {4, 0},
		stride("64") + "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r0], {%t};":                       {4, 3},
		stride("32") + "cp.async.cg.shared.global [%r0], [%in], 16; cp.async.wait_all;":              {8, 4},
		stride("8") + "cvt.u64.u32 %d0, %r0; cvta.shared.u64 %d0, %d0; red.add.u32 [%d0], 1;":        {2, 1},
	} {
		if c := profiled(t, snippet{body: body}).Total(); [2]int64{c.SharedPasses, c.BankConflicts} != want {
			t.Errorf("%s\ngot %d passes and %d conflicts, want %v", body, c.SharedPasses, c.BankConflicts, want)
		}
	}
}

// A request fetches each 32-byte sector that one of its lanes touches.
func TestSectors(t *testing.T) {
	const wait = `wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16376], 0; @!%p1 bra wait;`
	stride := func(bytes string) string { return "mad.wide.u32 %d0, %t, " + bytes + ", %in; " }
	for body, want := range map[string][2]int64{ // sectors and bytes
		stride("4") + "ld.global.u32 %v, [%d0];":                                       {4, 128},
		stride("4") + "ld.global.nc.u32 %v, [%d0+4];":                                  {5, 128},
		stride("8") + "st.global.u32 [%d0], 0;":                                        {8, 128},
		stride("128") + "ld.u32 %v, [%d0];":                                            {32, 128},
		stride("0") + "ld.global.u32 %v, [%d0];":                                       {1, 4},
		stride("1") + "ld.global.u8 %v, [%d0];":                                        {1, 32},
		stride("16") + "ld.global.v4.u32 {%v, %r1, %r2, %r3}, [%d0];":                  {16, 512},
		stride("4") + "@%p0 atom.global.add.u32 %v, [%d0], 1;":                         {1, 4},
		"xor.b32 %r0, %t, 21; mad.wide.u32 %d0, %r0, 4, %in; ld.global.u32 %v, [%d0];": {4, 128},
		stride("16") + "mad.lo.u32 %r0, %t, 16, %s; selp.u32 %r1, 12, 0, %p0; cp.async.cg.shared.global [%r0], [%d0], 16, %r1; cp.async.wait_all;": {1, 12},
		initBarrier + `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 64;
			@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%in+16], 64, [%s+16376];` + wait: {3, 64},
		initBarrier + `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 128;
			@%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%map, {0, 0}], [%s+16376];` + wait: {4, 120},
	} {
		if c := profiled(t, snippet{body: body}).Total(); [2]int64{c.Sectors, c.GlobalBytes} != want {
			t.Errorf("%s\ngot %d sectors and %d bytes, want %v", body, c.Sectors, c.GlobalBytes, want)
		}
	}
}

func TestDivergence(t *testing.T) {
	// Two warps. The first branch splits them but no warp, the second splits both, and the loop sheds a lane of the first each time.
	p := profiled(t, snippet{threads: 64, blocks: 3, body: `setp.ge.u32 %p1, %t, 32; @%p1 bra upper; upper: and.b32 %r0, %t, 3; setp.ne.u32 %p2, %r0, 0;
		@%p2 bra join;
		neg.s32 %r1, %t;
		join: setp.lt.u32 %p2, %t, 4; selp.u32 %r0, %t, 0, %p2;
		again: sub.u32 %r0, %r0, 1; setp.ge.s32 %p2, %r0, 0; @%p2 bra again;`})
	var got []sim.Counts
	for _, line := range p.Lines() {
		if line.Instruction == "bra" || line.Instruction == "neg.s32" {
			got = append(got, line.Counts)
		}
	}
	want := []sim.Counts{
		{Executions: 6, Lanes: 192}, {Executions: 6, Lanes: 192, DivergentBranches: 6}, {Executions: 6, Lanes: 48},
		{Executions: 3 * (4 + 1), Lanes: 3 * (32 + 3 + 2 + 1 + 32), DivergentBranches: 3 * 3},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if text := p.String(); strings.Count(text, "bra") != 2 {
		t.Errorf("the table must have the two branches that diverge:\n%s", text)
	}
}
