package sim_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

func TestDependentLaunches(t *testing.T) {
	const wait, signal = "griddepcontrol.wait;", "griddepcontrol.launch_dependents;"
	// The first kernel reads the first row of %in, and writes the first row of %out.
	const mine = "mad.wide.u32 %d0, %t, 4, %in;"
	const produce, consume = mine + "ld.global.u32 %v, [%d0]; st.global.u32 [%mine], %v;", "ld.global.u32 %v, [%mine]; st.global.u32 [%mine+1024], %v;"
	const many = "mov.u32 %r0, 0; again: ld.global.u32 %v, [%in+4096]; add.u32 %r0, %r0, 1; setp.lt.u32 %p1, %r0, 300; @%p1 bra again;"
	const load = `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 256;
		@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s], [%out], 256, [%s+16376];` +
		waitBarrier + "ld.shared.u32 %v, [%r0]; st.global.u32 [%mine+1024], %v; st.global.u32 [%mine], 0;"
	for _, c := range []struct {
		name    string
		kernels []string // all but the first are dependent, unless they start with //
		says    string   // if the last is reported
	}{
		{"it waits", []string{signal + produce, wait + consume}, ""},
		{"it does not", []string{signal + produce, consume}, "(byte 0 of out), which the earlier kernel k writes"},
		{"with no signal either", []string{produce, consume}, "griddepcontrol.wait"},
		{"a plain launch need not", []string{signal + produce, "//\n" + consume}, ""},
		{"the load is above the wait", []string{signal + produce, strings.Replace(consume, ";", ";"+wait, 1)}, "ld.global"},
		{"it reads the inputs first", []string{signal + produce, mine + "ld.global.u32 %r1, [%d0];" + wait + consume}, ""},
		{"it overwrites the inputs first", []string{signal + produce, mine + "st.global.u32 [%d0], 0;" + wait + consume}, "which the earlier kernel k reads"},
		{"which were read last of many", []string{signal + many + produce, mine + "st.global.u32 [%d0], 0;" + wait + consume}, "which the earlier kernel k reads"},
		{"and released", []string{many + produce + "fence.gpu;" + signal, mine + "st.global.u32 [%d0], 0;" + consume}, ""},
		{"it adds to the output first", []string{signal + produce, "red.global.add.u32 [%mine], 0;" + wait + consume}, "red.global"},
		{"one thread waits", []string{signal + produce, "@%p0 " + wait + consume}, "thread (1,0,0)"},
		{"and tells the rest", []string{signal + produce, "@%p0 " + wait + "bar.sync 0;" + consume}, ""},
		{"the thread that copies waits", []string{signal + produce, initBarrier + "@%p0 " + wait + load}, ""},
		{"the others wait", []string{signal + produce, initBarrier + "@!%p0 " + wait + load}, "cp.async.bulk"},
		{"a fence before the signal releases", []string{produce + "fence.gpu;" + signal, consume}, ""},
		{"but not what follows it", []string{"fence.gpu;" + signal + produce, consume}, "griddepcontrol.wait"},
		{"nor does the signal alone", []string{produce + signal, consume}, "griddepcontrol.wait"},
		{"a flag between the kernels", []string{signal + produce + "bar.sync 0; @%p0 st.release.gpu.global.u32 [%out+4096], 1;",
			until("ld.acquire.gpu.global.u32 %r0, [%out+4096]", 1) + consume}, ""},
		{"the kernel between signals before it waits", []string{signal + produce, signal + wait, consume}, "griddepcontrol.wait"},
		{"or after", []string{signal + produce, wait + signal, consume}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, counting := sim.Config{}.Open(), make([]int32, bufferWords)
			for i := range counting {
				counting[i] = int32(i)
			}
			in, out := devicetest.Upload(t, d, counting), devicetest.Upload(t, d, make([]int32, bufferWords))
			stream := d.NewStream()
			for i, body := range c.kernels {
				program, err := d.Load(device.Kernel{Code: []byte(snippet{body: body, words: 1}.text()), Block: device.Dim3{X: 64}})
				if err != nil {
					t.Fatal(err)
				}
				stream.Launch(program, device.Launch{
					Grid: device.Dim3{X: 1}, Args: []device.Arg{in, out, device.Struct{Size: device.TensorMapBytes}}, Dependent: i > 0 && !strings.HasPrefix(body, "//"),
				})
			}
			switch err := stream.Sync(t.Context()); {
			case c.says != "" && (!errors.Is(err, sim.MissingWait) || !strings.Contains(err.Error(), c.says)):
				t.Errorf("got %v, want a missing wait with %q", err, c.says)
			case c.says == "" && (err != nil || devicetest.Download[int32](t, out)[256+63] != 63):
				t.Errorf("got %v, or a wrong result", err)
			}
		})
	}
}

func TestGridSync(t *testing.T) {
	// This is the protocol of cooperative groups. The arrivals of a round add up to the top bit of the workspace's second word.
	const sync = `{ setp.eq.u64 %p1, %d7, 0; @%p1 trap; barrier.sync 0; @!%p0 bra met;
		mov.u32 %r7, %nctaid.x; sub.u32 %r7, 0x80000001, %r7; setp.eq.u32 %p1, %b, 0; selp.b32 %r7, %r7, 1, %p1; atom.add.release.gpu.u32 %r7, [%d7+4], %r7;
		poll: ld.acquire.gpu.u32 %r8, [%d7+4]; xor.b32 %r8, %r8, %r7; setp.ge.s32 %p1, %r8, 0; @%p1 bra poll; met: barrier.sync 0; }`
	rounds := snippet{name: "each round reads another block", threads: 64, blocks: 8, cooperative: true, want: func(i int) int { return i/64 ^ 7 + 3 }, body: `
		mov.b32 %r0, %envreg1; mov.b32 %r1, %envreg2; mov.b64 %d7, {%r1, %r0}; xor.b64 %d0, %mine, 1792; mov.u32 %v, %b; mov.u32 %r2, 0;
		round: st.global.u32 [%mine], %v;` + sync + `ld.global.u32 %v, [%d0]; add.u32 %v, %v, 1; /**/` + sync + `
		add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 3; @%p1 bra round;`}
	plain := rounds.edited("in a launch that is not cooperative", "", "", sim.Trap, "unless the launch is cooperative")
	plain.cooperative = false
	checkInEveryOrder(t, []snippet{
		rounds, plain,
		rounds.edited("a block's barrier in its place", "/**/"+sync, "bar.sync 0;", sim.GlobalRace, "another block"),
		rounds.edited("one block leaves early", "round:", "setp.eq.u32 %p1, %b, 5; @%p1 exit; round:", sim.Deadlock, "a change in memory"),
	})
}
