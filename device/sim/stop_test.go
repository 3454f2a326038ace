package sim_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
)

func TestStoppingAtNaNAndInfinity(t *testing.T) {
	const (
		// A softmax's weight, from a score in %r0 and the row's maximum in %r1.
		weight     = `max.f32 %r1, %r1, %r0; mul.f32 %r0, %r0, 0f3fb8aa3b; sub.f32 %r2, %r0, %r1; ex2.approx.f32 %v, %r2;`
		maskedOnes = `selp.f32 %r0, 0f3f800000, 0fff800000, %p0; `
		halves     = `mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%v, %r9}, {%r1, %r1, %r1, %r1}, {%r1, %r1}, {%v, %v};`
		group      = `wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%v, %r5, %r6, %r7}, {%r3, %r1, %r1, %r1}, %d0, 0, 1, 1, 0;
			wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;`
	)
	for _, s := range []snippet{
		{name: "a mask", body: maskedOnes + `mov.f32 %r1, 0f3f800000;` + weight},
		{name: "a row that is all masked", body: maskedOnes + `mov.f32 %r1, 0fff800000;` + weight, fault: sim.NaN, says: "(sub.f32), block (0,0,0), thread (1,0,0): it computes NaN from -Inf, -Inf"},
		{name: "no maximum taken off", body: `mov.f32 %v, 0f43480000; ex2.approx.f32 %v, %v;`, fault: sim.Infinity, says: "it computes +Inf from 200"},
		{name: "a division by zero", body: `div.rn.f64 %d0, -1.0, 0.0;`, fault: sim.Infinity, says: "-Inf from -1, 0"},
		{name: "too large for f16", body: `cvt.rn.f16x2.f32 %v, 0f47800000, 0f3f800000;`, fault: sim.Infinity, says: "from 65536, 1"},
		{name: "saturated", body: `cvt.rn.satfinite.f16x2.f32 %v, 0f47800000, 0f3f800000;`},
		{name: "beside a mask", body: `mov.b32 %r0, 0x7bfffc00; add.f16x2 %v, %r0, %r0;`, fault: sim.Infinity, says: "+Inf from 65504, 65504"},
		{name: "a NaN that was given", body: `mov.b32 %r0, -1; add.f32 %v, %r0, 0f3f800000;`, fault: sim.NaN, says: "from NaN, 1"},
		{name: "padding", body: `ld.shared.f32 %r0, [%s]; add.f32 %r1, %r0, %r0;`},
		{name: "an atomic sum", body: `red.global.add.f32 [%in], 0f7f000000;`, fault: sim.Infinity, says: "thread (1,0,0)"},
		{name: "sums in f16", body: `mov.b32 %r1, 0x54005400;` + halves, fault: sim.Infinity, says: "+Inf in row 0, column 0 of D"},
		{name: "sums that fit", body: `mov.b32 %r1, 0x50005000;` + halves},
		{name: "wgmma", threads: 128, body: ones + `setp.eq.u32 %p1, %t, 68; selp.b32 %r3, 0x7c00fc00, %r1, %p1;` + group, fault: sim.NaN, says: "thread (64,0,0): it computes NaN in row 33, column 0"},
	} {
		t.Run(s.name, func(t *testing.T) {
			err := runWith(t, sim.Config{StopAtNaN: true, StopAtInfinity: true}, s)
			if s.fault == "" && err != nil || s.fault != "" && (!errors.Is(err, s.fault) || !strings.Contains(err.Error(), s.says)) {
				t.Errorf("got %v\nwant %q with %q", err, s.fault, s.says)
			}
			if err := runWith(t, sim.Config{StopAtNaN: s.fault != sim.NaN, StopAtInfinity: s.fault != sim.Infinity}, s); err != nil {
				t.Errorf("stopping only at the other kind: %v", err)
			}
		})
	}
}
