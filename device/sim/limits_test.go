package sim_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func TestWhatIsPastALimitIsRefused(t *testing.T) {
	for want, s := range map[string]snippet{
		"variables take more than": {module: `.global .b8 a[600000000], b[600000000];`, body: `ld.global.u8 %v, [a]; ld.global.u8 %v, [b];`},
		"of shared memory":         {module: `.extern .shared .b8 more[220000];`, body: `ld.shared.u8 %v, [more];`},
		"of local memory":          {body: `.local .b8 l[600000]; ld.local.u8 %v, [l];`},
		"registers take":           {threads: 1024, cluster: 16, body: strings.Repeat(`{ .reg .b32 x; add.u32 %v, %v, x; }`, 9000)},
	} {
		if _, err := s.launch(t.Context(), t); !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAddressSize(t *testing.T) {
	// The kernel also reads a byte past its last parameter, as Rust's compiler does for a bool.
	const kernel = `.entry k(.param .u64 p, .param .u8 n) { .reg .b64 d; .reg .b32 r;
		ld.param.u64 d, [p]; ld.param.u8 r, [n+1]; ld.param.u8 r, [n]; st.global.u32 [d], r; }`
	d := sim.Config{}.Open()
	out := devicetest.Output[uint32](t, d, 1)
	devicetest.Run(t, d, device.Kernel{Code: []byte(".version 9.0\n.target sm_80\n" + kernel)}, device.Dim3{X: 1}, out, device.Scalar{7})
	if got := devicetest.Download[uint32](t, out)[0]; got != 7 {
		t.Errorf("with no .address_size got %d, want 7", got)
	}
	if _, err := d.Load(device.Kernel{Code: []byte(".version 7.0\n.target sm_80\n.address_size 32\n.entry k() { ret; }")}); !errors.Is(err, device.ErrUnsupported) {
		t.Errorf("with .address_size 32 got %v", err)
	}
}

func TestEndlessPrintingStops(t *testing.T) {
	code := snippet{module: `.extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 args);
		.global .b8 wide[7] = {37, 52, 48, 48, 48, 99, 0};`, // %4000c
		body: `cvta.global.u64 %d0, wide; again: { .param .b64 f; .param .b64 a; .param .b32 n;
			st.param.b64 [f], %d0; st.param.b64 [a], %in; call (n), vprintf, (f, a); } bra again;`}.text()
	d := sim.Config{Output: io.Discard}.Open()
	buffer := devicetest.Upload(t, d, []int32{'x'})
	err := device.Run(t.Context(), d, device.Kernel{Code: []byte(code)}, device.Dim3{X: 1}, buffer, buffer, device.Struct{Size: device.TensorMapBytes})
	if !errors.Is(err, sim.Illegal) || !strings.Contains(err.Error(), "printed more than") {
		t.Fatalf("got %v", err)
	}
}

// liveHeap collects twice, because what lies in a sync.Pool, such as an idle parser, outlives one collection.
func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A heapWatch is a context that ends a launch after some turns, and notes the live heap half-way and at the end.
type heapWatch struct {
	context.Context
	turns, looks int
	heap         []int64
}

func (h *heapWatch) Err() error {
	if h.looks++; h.looks%(h.turns/2) == 0 {
		h.heap = append(h.heap, liveHeap())
	}
	if h.looks >= h.turns {
		return context.Canceled
	}
	return nil
}

func TestEndlessAsynchronousWorkTakesBoundedMemory(t *testing.T) {
	const tensorCore = `tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+16368], 32; mov.u32 %r1, 0; mov.b64 %d0, 0x401000080040;`
	for name, c := range map[string]struct {
		snippet
		turns int
	}{
		"bulk stores": {snippet{body: `st.shared.v4.u32 [%s], {%t, %t, %t, %t}; fence.proxy.async;
			again: cp.async.bulk.global.shared::cta.bulk_group [%out], [%s], 16; cp.async.bulk.commit_group; bra again;`}, 100},
		"arrivals": {snippet{body: initBarrier + `again: cp.async.mbarrier.arrive.shared.b64 [%s+16376]; bra again;`}, 100},
		"new barriers": {snippet{body: `again: mbarrier.init.shared.b64 [%s], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%s], 16;
			cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%s+16], [%in], 16, [%s];
			wait: mbarrier.try_wait.parity.shared.b64 %p3, [%s], 0; @!%p3 bra wait; mbarrier.inval.shared.b64 [%s]; bra again;`}, 40000},
		"wgmma": {snippet{threads: 128, body: ones + `wgmma.fence.sync.aligned; again:
			wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%v, %r5, %r6, %r7}, {%r1, %r1, %r1, %r1}, %d0, 1, 1, 1, 0; wgmma.commit_group.sync.aligned; bra again;`}, 10000},
		"tcgen05": {snippet{target: "sm_100a", threads: 32, body: tensorCore + `again: @%p0 tcgen05.cp.cta_group::1.32x128b.warpx4 [%r1], %d0; bra again;`}, 24},
	} {
		t.Run(name, func(t *testing.T) {
			watch := &heapWatch{Context: t.Context(), turns: c.turns}
			if _, err := c.launch(watch, t); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			if grown := watch.heap[1] - watch.heap[0]; grown > 64<<10 {
				t.Errorf("the heap grew by %d bytes in the second half of the run", grown)
			}
		})
	}
}

func TestATargetsOwnLimits(t *testing.T) {
	for _, c := range []struct {
		target string
		kernel device.Kernel
		says   string
	}{
		{"sm_80", device.Kernel{SharedBytes: 147 << 10}, ""},
		{"sm_80", device.Kernel{SharedBytes: 147<<10 + 1}, "a block of sm_80 has at most 166912"},
		{"sm_89", device.Kernel{SharedBytes: 84 << 10}, "at most 101376"},
		{"sm_120a", device.Kernel{SharedBytes: 84 << 10}, "at most 101376"},
		{"sm_90a", device.Kernel{SharedBytes: 211 << 10, Cluster: device.Dim3{X: 2}}, ""},
		{"sm_80", device.Kernel{Cluster: device.Dim3{X: 2}}, "sm_80 has no clusters"},
	} {
		c.kernel.Code = []byte(snippet{target: c.target}.text()) // it has 16 KiB of its own
		_, err := sim.Config{}.Open().Load(c.kernel)
		if refused := errors.Is(err, device.ErrUnsupported) && errors.Is(err, sim.TargetLimit) && strings.Contains(err.Error(), c.says); c.says == "" && err != nil || c.says != "" && !refused {
			t.Errorf("%s: got %v, want %q", c.target, err, c.says)
		}
		if _, err := (sim.Config{Ignore: []sim.Fault{sim.TargetLimit}}).Open().Load(c.kernel); err != nil {
			t.Errorf("%s, ignored: %v", c.target, err)
		}
	}
}

func TestABlocksDepth(t *testing.T) {
	for z, refused := range map[int]bool{64: false, 65: true} {
		_, err := sim.Config{}.Open().Load(device.Kernel{Code: []byte(snippet{}.text()), Block: device.Dim3{Z: z}})
		if errors.Is(err, device.ErrUnsupported) != refused {
			t.Errorf("%d: got %v", z, err)
		}
	}
}

func TestEndlessRecursionIsReported(t *testing.T) {
	for name, f := range map[string]string{
		"bare":           `.func f() { call f; ret; }`,
		"with a frame":   `.func f() { .local .b8 l[4000]; st.local.u8 [l+3999], 1; call f; ret; }`,
		"with a barrier": `.func f() { .reg .b32 r<4>; add.u32 r1, r2, r3; bar.sync 0; call f; ret; }`,
	} {
		var err error
		taken := testtool.BytesAllocated(func() { _, err = snippet{threads: 1024, module: f, body: "call f;"}.launch(t.Context(), t) })
		if !errors.Is(err, sim.OutOfBounds) || !strings.Contains(err.Error(), "the stack overflows") {
			t.Errorf("%s: got %v", name, err)
		}
		if taken > 1<<30 {
			t.Errorf("%s: it allocated %d bytes", name, taken)
		}
	}
}
