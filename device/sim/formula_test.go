package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
)

// repeating returns a kernel whose threads execute some statements 16 times in each turn of a loop.
func repeating(t testing.TB, statements string) device.Program {
	p, err := sim.Config{}.Open().Load(device.Kernel{Block: device.Dim3{X: 128}, Code: fmt.Appendf(nil, `.version 8.0
		.target sm_90
		.address_size 64
		.entry k(.param .u32 turns) {
		.reg .b32 n, i, j, x, y, z; .reg .b64 d, e; .reg .pred p;
		ld.param.u32 n, [turns]; mov.u32 i, %%tid.x; mul.lo.u32 j, i, 2654435761; cvt.rn.f32.u32 x, j; sin.approx.f32 x, x; cos.approx.f32 y, x;
		cvt.f64.f32 d, x; setp.lt.s32 p, j, 0;
		loop: %s sub.u32 n, n, 1; { .reg .pred more; setp.ne.u32 more, n, 0; @more bra loop; } }`, strings.Repeat(statements, 16))})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var commonStatements = []string{
	"add.u32 z, i, j;", "@p add.u32 z, i, j;", "mad.lo.u32 z, i, j, i;", "mad.wide.s32 e, i, j, d;", "and.b32 z, i, j;", "shl.b32 z, i, 3;",
	"min.s32 z, i, j;", "setp.lt.s32 p, i, j;", "selp.b32 z, i, j, p;", "cvt.s64.s32 e, j;", "addc.cc.u32 z, i, j;", "div.u32 z, j, 7;",
	"add.f32 z, x, y;", "mul.f32 z, x, y;", "fma.rn.f32 z, x, y, x;", "fma.rn.ftz.f32 z, x, y, x;", "fma.rz.f32 z, x, y, x;", "max.f32 z, x, y;",
	"div.rn.f32 z, x, y;", "setp.lt.f32 p, x, y;", "ex2.approx.ftz.f32 z, x;", "fma.rn.f64 e, d, d, d;", "fma.rn.f16x2 z, x, y, x;",
	"cvt.rn.bf16x2.f32 z, x, y;", "shfl.sync.bfly.b32 z, x, 4, 31, -1;",
}

func launchTurns(t testing.TB, p device.Program, turns int) {
	if err := p.Launch(t.Context(), device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{device.U32(uint32(turns))}}); err != nil {
		t.Fatal(err)
	}
}

func TestArithmeticDoesNotAllocate(t *testing.T) {
	p := repeating(t, strings.Join(commonStatements, " "))
	short, long := testing.AllocsPerRun(2, func() { launchTurns(t, p, 1) }), testing.AllocsPerRun(2, func() { launchTurns(t, p, 11) })
	if long-short > 100 { // one instruction that allocated would add 640
		t.Errorf("%v allocations in 1 turn, and %v in 11", short, long)
	}
}

// BenchmarkInstruction reports the time for one thread to execute one instruction, on one core.
func BenchmarkInstruction(b *testing.B) {
	for _, statement := range commonStatements {
		b.Run(strings.ReplaceAll(strings.Split(statement, " z")[0], ",", ""), func(b *testing.B) {
			const turns = 200
			p := repeating(b, statement)
			for b.Loop() {
				launchTurns(b, p, turns)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*turns*16*128), "ns/thread")
		})
	}
}
