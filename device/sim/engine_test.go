package sim_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

const factorial = `.func (.param .u32 r) fact(.param .u32 n) {
	.reg .u32 %n, %x; .reg .pred %p; .local .u32 kept;
	ld.param.u32 %n, [n]; st.local.u32 [kept], %n; mov.u32 %x, 1;
	setp.eq.u32 %p, %n, 0; @%p bra done;
	{ .param .u32 a; .param .u32 b; sub.u32 %x, %n, 1; st.param.u32 [a], %x; call (b), fact, (a); ld.param.u32 %x, [b]; }
	mul.lo.u32 %x, %x, %n; ld.local.u32 %n, [kept]; add.u32 %x, %x, %n;
	done: st.param.u32 [r], %x; ret; }`

func TestControlFlow(t *testing.T) {
	var fact func(n int) int
	fact = func(n int) int {
		if n == 0 {
			return 1
		}
		return fact(n-1)*n + n
	}
	checkSnippets(t, []snippet{
		{name: "lanes reconverge after loops of different lengths", threads: 40, body: `
			mov.u32 %r0, 0; loop: add.u32 %r0, %r0, 1; setp.le.u32 %p1, %r0, %t; @%p1 bra loop;
			activemask.b32 %r1; popc.b32 %r1, %r1; mad.lo.u32 %v, %r0, 100, %r1;`,
			want: func(i int) int { return (i+1)*100 + 32 - i/32*24 }},
		{name: "a lock among the lanes of one warp", threads: 64, body: `
			@%p0 st.shared.v2.u32 [smem], {0, 0}; bar.sync 0;
			spin: atom.acquire.cta.shared.cas.b32 %r0, [smem], 0, 1; setp.ne.u32 %p1, %r0, 0; @%p1 bra spin;
			ld.shared.u32 %r1, [smem+4]; add.u32 %r1, %r1, 1; st.shared.u32 [smem+4], %r1;
			st.release.cta.shared.u32 [smem], 0;
			bar.sync 0; ld.shared.u32 %v, [smem+4];`, want: always(64)},
		{name: "every block waits for all the others", threads: 32, blocks: 20, body: `
			@%p0 red.global.add.u32 [%in], 1;
			spin: ld.acquire.gpu.global.u32 %v, [%in]; setp.lt.u32 %p1, %v, 20; @%p1 bra spin;`, want: always(20)},
		{name: "global atomics run in order", threads: 48, blocks: 30, body: `atom.global.add.u32 %v, [%in], 1;`, want: same},
		{name: "recursion", threads: 12, module: factorial, want: fact,
			body: `{ .param .u32 a; .param .u32 b; st.param.u32 [a], %t; call (b), fact, (a); ld.param.u32 %v, [b]; }`},
		{name: "runaway recursion", module: factorial, fault: sim.OutOfBounds, says: "stack overflows",
			body: `{ .param .u32 a; .param .u32 b; st.param.u32 [a], -1; call (b), fact, (a); }`},
		{name: "calls through a table", threads: 32, module: `
			.func (.reg .u32 r) twice(.reg .u32 n) { add.u32 r, n, n; ret; }
			.func (.reg .u32 r) square(.reg .u32 n) { mul.lo.u32 r, n, n; }
			.global .u64 table[2] = {twice, square};`, body: `
			and.b32 %r0, %t, 1; mov.u64 %d0, table; mad.wide.u32 %d0, %r0, 8, %d0; ld.global.u64 %d0, [%d0];
			shape: .callprototype (.reg .u32 _) _ (.reg .u32 _); call (%v), %d0, (%t), shape;`,
			want: func(i int) int { return []int{2 * i, i * i}[i&1] }},
		{name: "indexed branch", threads: 32, body: `
			and.b32 %r0, %t, 1; list: .branchtargets even, odd; brx.idx %r0, list;
			odd: add.u32 %v, %v, 5; even: add.u32 %v, %v, 2;`, want: func(i int) int { return 2 + i&1*5 }},
		{name: "barriers at different instructions", threads: 64, body: `
			mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t; and.b32 %r1, %t, 1; setp.eq.u32 %p1, %r1, 0;
			@%p1 bra other; barrier.sync 0; bra after; other: barrier.sync 0;
			after: xor.b32 %r0, %r0, 132; ld.shared.u32 %v, [%r0];`, want: func(i int) int { return i ^ 33 }},
		{name: "exited threads do not hold up a barrier", threads: 96, words: 40, body: `
			setp.ge.u32 %p1, %t, 40; @%p1 exit; setp.lt.u32 %p2, %t, 35; bar.red.popc.u32 %v, 0, %p2;
			st.global.u32 [%mine], %v;`, want: always(35)},
		{name: "a barrier that a warp never reaches", threads: 64, fault: sim.Deadlock,
			says: "threads 32 to 63, line 11 (bar.sync): waiting for barrier 1, which 1 of 2 warps",
			body: `shr.u32 %r0, %t, 5; bar.sync %r0;`},
		{name: "a flag that is never set", blocks: 2, fault: sim.Deadlock, says: "a change in memory",
			body: `spin: ld.volatile.global.u32 %v, [%in]; setp.eq.u32 %p1, %v, 0; @%p1 bra spin;`},
		{name: "trap", threads: 64, blocks: 9, fault: sim.Trap, says: "line 11 (trap), block (3,0,0), thread (41,0,0)",
			body: `setp.ge.u32 %p1, %b, 3; setp.eq.and.u32 %p1, %t, 41, %p1; @%p1 trap;`},
	})
}

func TestStateSpaces(t *testing.T) {
	exchange := snippet{name: "distributed shared memory", threads: 32, cluster: 2, blocks: 4, body: `
		mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %b; barrier.cluster.arrive; barrier.cluster.wait;
		mov.u32 %r1, %cluster_ctarank; xor.b32 %r1, %r1, 1; mapa.shared::cluster.u32 %r0, %r0, %r1; ld.shared::cluster.u32 %v, [%r0];
		barrier.cluster.arrive.release; barrier.cluster.wait.acquire;`, want: func(i int) int { return i/32 ^ 1 }}
	checkSnippets(t, []snippet{
		exchange,
		exchange.edited("no barrier before", "barrier.cluster.arrive; barrier.cluster.wait;", "", sim.Race, "block 1 of the cluster"),
		exchange.edited("no barrier after", "barrier.cluster.arrive.release; barrier.cluster.wait.acquire;", "", sim.OutOfBounds, "has exited"),
		{name: "initialised variables", module: `.const .s16 c[3] = {1, -2, 3}; .global .f32 f = 1.5; .global .u64 p = generic(c)+2;`, body: `
			ld.global.u64 %d0, [p]; ld.s16 %v, [%d0]; ld.const.u16 %r0, [c+4]; ld.global.u8 %r1, [f+3]; mad.lo.s32 %v, %r0, %r1, %v;`,
			want: always(3*0x3f - 2)},
		{name: "generic addresses", threads: 2, body: `.local .align 8 .b8 frame[16];
			cvta.local.u64 %d0, frame; st.v2.u32 [%d0+8], {7, %t}; ld.local.u32 %v, [frame+12];
			isspacep.local %p1, %d0; isspacep.global %p2, %d0; @%p1 add.u32 %v, %v, 10; @%p2 add.u32 %v, %v, 100;`,
			want: func(i int) int { return i + 10 }},
		{name: "128-bit registers", body: `.reg .b128 %q<2>;
			ld.global.b128 %q0, [%in+16]; mov.b64 %d0, {1, 2}; mov.b128 %q1, {%d0, %d0};
			atom.global.cas.b128 %q0, [%in+16], %q0, %q1; mov.b128 {%d0, %d1}, %q0; mov.b64 {%r0, %r1}, %d1;
			ld.global.u32 %r2, [%in+28]; mad.lo.u32 %v, %r1, 10, %r2;`, want: always(72)},
		{name: "lanes in different memories", threads: 32, body: `.local .u32 mine; st.local.u32 [mine], 5; mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], 7;
			cvt.u64.u32 %d0, %r0; cvta.shared.u64 %d0, %d0; cvta.local.u64 %d1, mine; rem.u32 %r1, %t, 5;
			setp.eq.u32 %p1, %r1, 2; @%p1 mov.u64 %d0, %d1; setp.gt.u32 %p1, %r1, 2; @%p1 mad.wide.u32 %d0, %t, 4, %in; ld.u32 %v, [%d0];`,
			want: func(i int) int { return []int{7, 7, 5, i, i}[i%5] }},
		{name: "elements left out of a vector", target: "sm_100a", body: `ld.global.v8.u32 {_, %r1, _, _, _, _, _, %r7}, [%in]; mad.lo.u32 %v, %r1, 10, %r7;`, want: always(17)},
		{name: "the last lane past a buffer", threads: 32, body: `mad.wide.u32 %d0, %t, 4, %in; ld.global.u32 %v, [%d0+16260];`,
			fault: sim.OutOfBounds, says: "thread (31,0,0)"},
		{name: "one lane misaligned", threads: 32, body: `mad.lo.u32 %r0, %t, 4, %s; setp.eq.u32 %p1, %t, 9; @%p1 add.u32 %r0, %r0, 2; ld.shared.u32 %v, [%r0];`,
			fault: sim.Misaligned, says: "thread (9,0,0)"},
		{name: "the system's shared memory starts as zeros", blocks: 9, threads: 40, want: always(40), body: `
			mov.u32 %r0, %reserved_smem_offset_1; red.shared.add.u32 [%r0], 1; bar.sync 0; ld.shared.u32 %v, [%r0];`},
		{name: "past a buffer", body: `ld.global.u32 %v, [%in+16384];`, fault: sim.OutOfBounds, says: "offset 16384 of an allocation of 16384"},
		{name: "before a buffer", body: `ld.global.u32 %v, [%in+-4];`, fault: sim.OutOfBounds, says: "offset -4"},
		{name: "null", body: `mov.u64 %d0, 0; st.u32 [%d0], 1;`, fault: sim.OutOfBounds, says: "no allocation"},
		{name: "past shared memory", body: `st.shared.u32 [%s+16384], 1;`, fault: sim.OutOfBounds, says: "16384 bytes of shared memory"},
		{name: "past the stack", body: `.local .u32 x; ld.local.u32 %v, [x+4];`, fault: sim.OutOfBounds, says: "stack"},
		{name: "misaligned vector", body: `ld.global.v2.u32 {%r0, %r1}, [%in+4];`, fault: sim.Misaligned, says: "multiple of 8"},
		{name: "writing a parameter", body: `st.u32 [%map], 1;`, fault: sim.Illegal, says: "read-only"},
	})
}

func TestRaces(t *testing.T) {
	const write, read = `mad.lo.u32 %r0, %t, 4, %s; st.shared.u32 [%r0], %t;`, `ld.shared.u32 %v, [%r0];`
	warps := snippet{name: "between warps", threads: 64, body: write + `bar.sync 0; xor.b32 %r0, %r0, 128;` + read + `bar.sync 1; xor.b32 %r0, %r0, 128; st.shared.u32 [%r0], 99;`,
		want: func(i int) int { return i ^ 32 }}
	lanes := snippet{name: "between lanes", threads: 32, body: write + `bar.warp.sync -1; xor.b32 %r0, %r0, 4;` + read, want: func(i int) int { return i ^ 1 }}
	atomics := snippet{name: "atomics", threads: 96, body: `@%p0 st.shared.u32 [%s], 0; bar.sync 0;
		red.shared.add.u32 [%s], 2; bar.sync 1; ld.shared.u32 %v, [%s];`, want: always(192)}
	halves := snippet{name: "half warps", threads: 32, body: write + `setp.lt.u32 %p1, %t, 16; selp.b32 %r1, 0xffff, 0xffff0000, %p1;
		@%p1 bar.warp.sync %r1; @!%p1 bar.warp.sync %r1; xor.b32 %r0, %r0, 4;` + read, want: func(i int) int { return i ^ 1 }}
	lockstep := lanes.edited("before sm_70 lanes need no barrier", "bar.warp.sync -1;", "", "", "")
	lockstep.target = "sm_61"
	checkSnippets(t, []snippet{
		warps, lanes, atomics, halves, lockstep,
		warps.edited("read after write", "bar.sync 0;", "", sim.Race, "the other side is line 11"),
		warps.edited("write after read", "bar.sync 1;", "", sim.Race, "shared address 0x400"),
		lanes.edited("no warp barrier", "bar.warp.sync -1;", "", sim.Race, "thread (1,0,0)"),
		atomics.edited("unordered with the first write", "bar.sync 0;", "", sim.Race, ""),
		atomics.edited("unordered with the read", "bar.sync 1;", "", sim.Race, ""),
		halves.edited("across the halves", "%r0, %r0, 4;", "%r0, %r0, 64;", sim.Race, "thread (16,0,0)"),
		{name: "different values", threads: 2, body: `st.shared.u32 [%s], %t;`, fault: sim.Race},
		{name: "the same value", threads: 64, body: `st.shared.u32 [%s], 7; ld.shared.u32 %v, [%s];`, want: always(7)},
		{name: "bytes of one word", threads: 64, body: `add.u32 %r0, %s, %t; st.shared.u8 [%r0], %t; ld.shared.u8 %v, [%r0];`, want: same},
		{name: "a flag and a fence", threads: 64, body: `@%p0 st.shared.u32 [%s], 0; bar.sync 0; setp.eq.u32 %p1, %t, 63;
			@%p1 st.shared.u32 [%s+4], 5; @%p1 membar.cta; @%p1 st.volatile.shared.u32 [%s], 1;
			spin: ld.volatile.shared.u32 %r0, [%s]; setp.eq.u32 %p1, %r0, 0; @%p1 bra spin; membar.cta; ld.shared.u32 %v, [%s+4];`, want: always(5)},
	})
}

func TestContextStopsAnEndlessKernel(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := (snippet{blocks: 3, body: `again: bra again;`}).launch(ctx, t); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
}

func TestUnmodelledInstructionsAreRefusedAtLoad(t *testing.T) {
	code := snippet{body: `@%p0 bra skip; multimem.st.global.u32 [%out], %t; skip:`}.text()
	_, err := sim.Config{}.Open().Load(device.Kernel{Code: []byte(code)})
	if !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), "line 11") || !strings.Contains(err.Error(), "multimem.st") {
		t.Fatalf("got %v", err)
	}
}

func TestBadLaunchesAreExplained(t *testing.T) {
	const code = ".version 9.0\n.target sm_90\n.address_size 64\n.entry a(.param .u64 p) .reqntid 64 { ret; }\n.entry b() .reqnctapercluster 2 { ret; }"
	d := sim.Config{}.Open()
	freed, foreign := devicetest.Output[byte](t, d, 4), devicetest.Output[byte](t, sim.Config{}.Open(), 4)
	if err := freed.Free(); err != nil {
		t.Fatal(err)
	}
	run := func(name string, threads int, args ...device.Arg) error {
		return device.Run(t.Context(), d, device.Kernel{Code: []byte(code), Name: name, Block: device.Dim3{X: threads}}, device.Dim3{X: 1}, args...)
	}
	for want, err := range map[string]error{
		"name one of a, b":                   run("", 0),
		`has no kernel "c"`:                  run("c", 0),
		".reqntid demands 64x1x1":            run("a", 32),
		"takes 1 arguments, and was given 0": run("a", 0),
		"has 4 bytes; .u64 p takes 8":        run("a", 0, device.U32(1)),
		"already closed or freed":            run("a", 0, freed),
		"another device":                     run("a", 0, foreign),
		"multiple of the cluster, 2x1x1":     run("b", 0),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
