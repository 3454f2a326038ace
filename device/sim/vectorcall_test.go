package sim_test

import "testing"

func TestVectorRegistersInCalls(t *testing.T) {
	const swap = `.func (.reg .v2 .u32 r) swap(.reg .v2 .u32 a) { mov.u32 r.x, a.y; mov.u32 r.y, a.x; ret; }`
	checkSnippets(t, []snippet{
		{name: "to and from", threads: 32, module: swap, body: `
			.reg .v2 .u32 v; mov.v2.u32 v, {%t, 100}; add.u32 %r0, %t, 1; add.u32 %r1, %r0, 1;
			call (v), swap, (v); sub.u32 %v, v.x, v.y;`, want: func(i int) int { return 100 - i }},
		{name: "of a range", module: swap, body: `
			.reg .v2 .u32 v<3>; mov.v2.u32 v1, {3, 8}; mov.v2.u32 v0, {0, 0}; call (v2), swap, (v1); mad.lo.u32 %v, v2.x, 10, v2.y;`, want: always(83)},
		{name: "of four", module: `.func (.reg .u32 r) third(.reg .v4 .u32 a) { mov.u32 r, a.z; ret; }`, body: `
			.reg .v4 .u32 p; mov.v4.u32 p, {1, 2, 3, 4}; call (%v), third, (p);`, want: always(3)},
	})
}
