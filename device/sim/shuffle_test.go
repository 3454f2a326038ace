package sim_test

import (
	"math/big"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// warpReference gives one lane's results when the whole warp takes part.
func warpReference(o sweep.Outcome, row int) []uint64 {
	c, lane := o.Case, row%32
	if len(o.Inputs) == 0 {
		return []uint64{0xffffffff * oneIf(c.Opcode == ptx.OpcodeActivemask), oneIf(lane == 0)}
	}
	a := o.Inputs[0][row-lane:][:32]
	alike := fromBits(32, func(l int) uint64 { return oneIf(a[l] == a[lane]) })
	uniform := oneIf(alike == 0xffffffff)
	switch c.Opcode {
	case ptx.OpcodeVote, ptx.OpcodeVoteSync:
		return []uint64{map[string]uint64{
			"all": slices.Min(a), "any": slices.Max(a), "uni": uniform, "ballot": fromBits(32, func(l int) uint64 { return a[l] }),
		}[c.Modifier("votemode")]}
	case ptx.OpcodeMatchSync:
		return []uint64{alike * max(uniform, oneIf(c.Has("any"))), uniform}
	case ptx.OpcodeReduxSync:
		return []uint64{reductionReference(c, a)}
	}
	b, control := int(o.Inputs[1][row]%32), int(o.Inputs[2][row])
	// within takes the bits that name the segment from the lane, and the others from x.
	within := func(x int) int {
		return int(fromBits(5, func(i int) uint64 { return uint64([]int{x, lane}[control>>(8+i)&1] >> i) }))
	}
	source := map[string]int{"up": lane - b, "down": lane + b, "bfly": lane ^ b, "idx": within(b)}[c.Modifier("shuffle")]
	if c.Has("up") && source < within(control) || !c.Has("up") && source > within(control) {
		return []uint64{a[lane], 0}
	}
	return []uint64{a[source], 1}
}

func reductionReference(c sweep.Case, a []uint64) uint64 {
	t := ptx.ParseType(c.Modifier("type"))
	if t == ptx.F32 {
		var v []*big.Float
		for _, code := range a {
			v = append(v, encodingOf(t).decode(code, false))
		}
		return encodingOf(t).encode(c, extremeReference(c, c.Has("min"), v), false)
	}
	x := whole(t, a[0])
	for _, code := range a[1:] {
		x = combined(c.Modifier("op"), x, whole(t, code))
	}
	return low64(x)
}

func TestPartsOfAWarp(t *testing.T) {
	const halves = `setp.lt.u32 %p1, %t, 16; selp.b32 %r9, 0xffff, 0xffff0000, %p1; `
	checkSnippets(t, []snippet{
		{name: "each half reduces its own lanes", threads: 32, body: halves + `redux.sync.add.u32 %v, %t, %r9;`,
			want: func(i int) int { return 120 + i/16*256 }},
		{name: "each half elects its lowest lane", threads: 32, body: halves + `elect.sync %v|%p2, %r9; @%p2 add.u32 %v, %v, 100;`,
			want: func(i int) int { return i&16 + 100*int(oneIf(i%16 == 0)) }},
		{name: "each half agrees with itself", threads: 32, body: halves + `
			match.all.sync.b32 %r0|%p2, %r9, %r9; vote.sync.all.pred %p3, !%p1, %r9; vote.sync.uni.pred %p1, %p1, %r9;
			selp.u32 %v, %r0, 0, %p2; @%p3 add.u32 %v, %v, 1; @%p1 add.u32 %v, %v, 2;`,
			want: func(i int) int { return []int{0xffff + 2, -0x10000 + 3}[i/16] }},
		{name: "lanes that have exited do not vote", threads: 32, body: `
			setp.ge.u32 %p1, %t, 5; @%p1 exit; vote.sync.ballot.b32 %v, !%p1, -1;`, want: func(i int) int { return 31 * int(oneIf(i < 5)) }},
		{name: "a shuffle in place", threads: 32, body: `mov.u32 %v, %t; shfl.sync.bfly.b32 %v, %v, 31, 31, -1;`, want: func(i int) int { return 31 - i }},
		{name: "one lane reduces alone", target: "sm_100a", body: `redux.sync.min.abs.f32 %v, 0fBF800000, 1;`, want: always(0x3f800000)},
		{name: "a lane outside its own mask", threads: 32, body: `shfl.sync.idx.b32 %v, %t, 0, 31, 0xffff;`, fault: sim.Illegal, says: "leaves out its own lane, 16"},
	})
}
