package sim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
)

func TestSeedsChooseOrders(t *testing.T) {
	for name, s := range map[string]snippet{
		"warps":  {threads: 256, body: `atom.global.add.u32 %v, [%in], 1;`},
		"blocks": {blocks: 70, body: `atom.global.add.u32 %v, [%in], 1;`},
		// Floats that differ so much add up to another sum in another order.
		"completions": {threads: 3, words: 1, body: `mad.lo.u32 %r0, %t, 16, %s; setp.eq.u32 %p1, %t, 1; selp.f32 %r1, 1e30, -1e30, %p0; selp.f32 %r1, 1.0, %r1, %p1;
			st.shared.v4.b32 [%r0], {%r1, %r1, %r1, %r1}; fence.proxy.async;
			cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%out], [%r0], 16; bar.sync 0; bar.sync 0;`},
	} {
		outcomes := map[string]bool{}
		for s.config.Seed = 0; s.config.Seed < 12; s.config.Seed++ {
			got, err := s.launch(t.Context(), t)
			if again, _ := s.launch(t.Context(), t); err != nil || fmt.Sprint(got) != fmt.Sprint(again) {
				t.Fatalf("%s, seed %d: %v, or two runs differ", name, s.config.Seed, err)
			}
			outcomes[fmt.Sprint(got)] = true
		}
		if len(outcomes) < 2 {
			t.Errorf("every seed gives one order of %s", name)
		}
	}
}

func TestASeedFindsWhatTheUsualOrderHides(t *testing.T) {
	for name, s := range map[string]snippet{
		// It never looks at the flag, which in the usual order is set.
		"an acquire that does not wait": {blocks: 2, body: `setp.eq.u32 %p1, %b, 0; @%p1 st.global.u32 [%in+4], 9; @%p1 st.release.gpu.global.u32 [%in], 1;
			ld.acquire.gpu.global.u32 %r0, [%in]; ld.global.u32 %v, [%in+4];`},
		"a lock that is tested and then set": {blocks: 4, body: `lock: ld.acquire.gpu.global.u32 %r0, [%in]; setp.ne.u32 %p1, %r0, 0; @%p1 bra lock;
			st.relaxed.gpu.global.u32 [%in], 1; ld.global.u32 %v, [%in+4]; add.u32 %v, %v, 1; st.global.u32 [%in+4], %v; st.release.gpu.global.u32 [%in], 0;`},
	} {
		var err error
		for s.config.Seed = 0; s.config.Seed < 20; s.config.Seed++ {
			if _, err = s.launch(t.Context(), t); err != nil {
				break
			}
		}
		r, _ := errors.AsType[*sim.Report](err)
		if r == nil || r.Seed == 0 || r.Fault != sim.Race || r.Kind != sim.GlobalRace || !strings.HasSuffix(err.Error(), fmt.Sprint("the seed is ", s.config.Seed)) {
			t.Errorf("%s, seed %d: got %v", name, s.config.Seed, err)
		}
	}
}

func TestEveryBlockRunsOnceWithASeed(t *testing.T) {
	// Each block waits for the one before it, as a scan with look-back does.
	checkInEveryOrder(t, []snippet{{name: "a chain", blocks: 150, words: 150, want: func(i int) int { return i + 1 }, body: `
		setp.eq.u32 %p1, %b, 0; @%p1 bra first; poll: ld.relaxed.gpu.global.u32 %v, [%mine+-4]; setp.eq.u32 %p1, %v, 0; @%p1 bra poll;
		first: add.u32 %v, %v, 1; red.global.add.u32 [%mine], %v;`}})
}

func TestOnlySomeFaultsCanBeIgnored(t *testing.T) {
	s := snippet{config: sim.Config{Ignore: []sim.Fault{sim.Deadlock}}}
	if _, err := s.launch(t.Context(), t); err == nil || !strings.Contains(err.Error(), `Ignore has "deadlock"`) {
		t.Errorf("got %v", err)
	}
}
