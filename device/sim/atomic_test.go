package sim_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// atomicReference returns what memory holds afterwards, and then what it held before.
func atomicReference(c sweep.Case, in []uint64) []uint64 {
	if c.Has("cas") {
		return []uint64{in[2*oneIf(in[0] == in[1])], in[0]}
	}
	t, old, b := c.Inputs[0], in[:len(in)/2], in[len(in)/2:]
	next := make([]uint64, len(old))
	for i := range next {
		for lane := range t.Lanes() {
			next[i] |= updated(c, sweep.Element(t, old[i], lane), sweep.Element(t, b[i], lane)) << (lane * widthOf(t))
		}
	}
	return slices.Concat(next, old)
}

func updated(c sweep.Case, old, b uint64) uint64 {
	switch t := c.Inputs[0]; {
	case t.Kind() == ptx.FloatKind:
		e, flush := encodingOf(t), t == ptx.F32 && c.Has("global")
		x, y := e.decode(old, flush), e.decode(b, flush)
		if !c.Has("add") {
			return e.encode(c, extremeReference(c, c.Has("min"), []*big.Float{x, y}), flush)
		}
		if x == nil || y == nil {
			return e.encode(c, nil, flush)
		}
		return e.encode(c, orNaN(func() *big.Float { return exactSum(c, x, y) }), flush)
	case c.Has("inc") && old >= b:
		return 0
	case c.Has("inc"):
		return old + 1
	case c.Has("exch"), c.Has("dec") && (old == 0 || old > b):
		return b
	case c.Has("dec"):
		return old - 1
	default:
		return low64(combined(c.Modifier("op"), whole(t, old), whole(t, b)))
	}
}

// The sweep gives each thread a word of its own, of at most 64 bits.
func TestAtomicsThatMeet(t *testing.T) {
	const quad = `.reg .b128 %q<3>; mov.b64 %d0, 7; mov.b64 %d1, 9; mov.b128 %q0, {%d0, %d1}; mov.b128 %q1, {%d1, %d0}; st.shared.b128 [smem], %q0; `
	const digits = ` mov.b128 {%d2, %d3}, %q2; ld.shared.v2.u64 {%d4, %d5}, [smem];
		mad.lo.u64 %d2, %d2, 10, %d3; mad.lo.u64 %d2, %d2, 10, %d4; mad.lo.u64 %d2, %d2, 10, %d5; cvt.u32.u64 %v, %d2;`
	checkSnippets(t, []snippet{
		{name: "every thread of a grid gets its own ticket", threads: 48, blocks: 3, body: `atom.add.u32 %v, [%in], 1;`, want: same},
		{name: "a counter wraps", threads: 32, body: `atom.global.inc.u32 %v, [%in], 4;`, want: func(i int) int { return i % 5 }},
		{name: "one lane wins a compare and swap", threads: 32, body: `add.u32 %r0, %t, 5; atom.global.cas.b32 %v, [%in], 0, %r0;`,
			want: func(i int) int { return 5 * int(oneIf(i > 0)) }},
		{name: "a histogram in shared memory", threads: 96, body: `
			mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], 0; bar.sync 0;
			rem.u32 %r1, %t, 5; mad.lo.u32 %r1, %r1, 4, %s; red.shared.add.u32 [%r1], 1; bar.sync 0; ld.shared.u32 %v, [%r0];`,
			want: func(i int) int { return int(19*oneIf(i < 5) + oneIf(i == 0)) }},
		{name: "a 16-bit atomic leaves its neighbour", body: `
			mov.b16 %h0, 0x3c00; red.global.add.noftz.f16 [%in+22], %h0; ld.global.u32 %v, [%in+20];`, want: always(0x3c000005)},
		{name: "a generic address of shared memory keeps subnormals", body: `
			cvta.shared.u64 %d0, smem; st.u32 [%d0], 1; red.add.f32 [%d0], 0f00000002; ld.u32 %v, [%d0];`, want: always(3)},
		{name: "a 128-bit exchange", body: quad + `atom.shared.exch.b128 %q2, [smem], %q1;` + digits, want: always(7997)},
		{name: "a 128-bit swap that matches", body: quad + `atom.shared.cas.b128 %q2, [smem], %q0, %q1;` + digits, want: always(7997)},
		{name: "a 128-bit swap that half matches", body: quad + `mov.b128 %q0, {%d0, %d0}; atom.shared.cas.b128 %q2, [smem], %q0, %q1;` + digits, want: always(7979)},
	})
}
