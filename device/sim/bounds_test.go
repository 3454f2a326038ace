package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

// inArena runs a kernel on one allocation that holds two neighbouring slices of 32 words, and a table with
// a pointer to a third. It also gets a map of the first that claims two rows of 32 words.
func inArena(t *testing.T, config sim.Config, body string) error {
	d := config.Open()
	whole := devicetest.Upload(t, d, make([]uint32, 512))
	x, y, table := whole.Slice(256, 128), whole.Slice(384, 128), whole.Slice(1024, 16)
	link := device.Kernel{Code: []byte(snippet{words: 1, body: `st.global.u64 [%out], %in;`}.text())}
	devicetest.Run(t, d, link, device.Dim3{X: 1}, whole.Slice(1536, 128), table, device.Struct{Size: device.TensorMapBytes})
	code := `.version 8.0
.target sm_90a
.address_size 64
.func (.param .b64 r) after(.param .b64 p, .reg .b64 n) { .reg .b64 d; ld.param.b64 d, [p]; add.u64 d, d, n; st.param.b64 [r], d; ret; }
.entry k(.param .u64 x, .param .u64 y, .param .align 8 .b8 more[16], .param .align 64 .b8 map[128]) .reqntid 32 {
.shared .align 128 .b8 s[512];
.reg .b64 %x, %y, %table, %at, %map, %d<4>; .reg .b32 %t, %r<4>; .reg .pred %p<2>;
ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; ld.param.u64 %table, [more+8]; cvta.param.u64 %map, map;
mov.u32 %t, %tid.x; mul.wide.u32 %at, %t, 4; setp.eq.u32 %p0, %t, 0;
` + body + "\n}"
	more := device.Struct{Size: 16, Fields: []device.Field{{Value: device.U64(4)}, {Offset: 8, Value: table}}}
	return device.Run(t.Context(), d, device.Kernel{Code: []byte(code)}, device.Dim3{X: 1}, x, y, more, wordRows(x, 32, 2))
}

func TestSlicesOfAnArena(t *testing.T) {
	const (
		pastX    = "at offset 128 of the Buffer of x, which has 128; they reach into the Buffer of y"
		store    = "st.global.u32 [%d0], 1;"
		complete = `cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`
	)
	fill := `mov.u32 %r0, s; mad.lo.u32 %r0, %t, 8, %r0; st.shared.v2.u32 [%r0], {%t, %t}; fence.proxy.async; bar.sync 0; `
	for name, c := range map[string]struct{ body, from, to, says string }{
		"one past the end":  {`add.u64 %d0, %x, %at; ld.global.u32 %r0, [%d0+0];`, "+0", "+4", pastX},
		"before the start":  {`cvta.to.global.u64 %d0, %y; add.u64 %d0, %at, %d0; st.global.u32 [%d0+0], 1;`, "+0", "+-4", "offset -4 of the Buffer of y"},
		"a vector's tail":   {`mad.wide.u32 %d0, %t, 16, %x; setp.lt.u32 %p1, %t, 8; @%p1 ld.v4.u32 {%r0, %r1, %r2, %r3}, [%d0];`, "%t, 8", "%t, 9", "16 bytes " + pastX},
		"a loop":            {`mov.u64 %d0, %x; add.u64 %d1, %x, 128; again: @%p0 ` + store + ` add.u64 %d0, %d0, 4; setp.lt.u64 %p1, %d0, %d1; @%p1 bra again;`, "setp.lt", "setp.le", pastX},
		"one register":      {`mov.u64 %d0, %y; @%p0 ` + store + ` mov.u64 %d0, %x; add.u64 %d0, %d0, 124; @%p0 ` + store, "124", "128", pastX},
		"aligned down":      {`add.u64 %d0, %x, 127; and.b64 %d0, %d0, -16; @%p0 ` + store, "127", "143", pastX},
		"a size_t":          {`ld.param.u64 %d1, [more]; add.u64 %d0, %x, %d1; @%p0 st.global.u32 [%d0+120], 1;`, "120", "124", pastX},
		"an index in hand":  {`sub.u64 %d1, %y, %y; add.u64 %d0, %x, %d1; @%p0 st.global.u32 [%d0+124], 1;`, "124", "128", pastX},
		"a loaded offset":   {`ld.global.u64 %d1, [%table+8]; add.u64 %d0, %x, %d1; @%p0 st.global.u32 [%d0+124], 1;`, "124", "128", pastX},
		"a choice":          {`selp.u64 %d0, %x, %y, %p0; add.u64 %d0, %d0, %at; st.global.u32 [%d0+0], 1;`, "+0", "+4", "offset 128 of the Buffer of y"},
		"a field":           {`mov.b64 %d1, more; ld.param.u64 %d0, [%d1+8]; ld.global.u32 %r0, [%d0+12];`, "12", "16", "offset 16 of the Buffer of more"},
		"a call":            {`{ .param .b64 p; .param .b64 r; st.param.b64 [p], %x; call (r), after, (p, %at); ld.param.b64 %d0, [r]; } st.u32 [%d0+0], 1;`, "+0", "+4", pastX},
		"an atomic":         {`red.global.add.u32 [%x+124], 1;`, "124", "128", pastX},
		"cp.async":          {`@%p0 cp.async.ca.shared.global [s], [%x+112], 16; cp.async.wait_all;`, "112", "128", pastX},
		"a bulk store":      {fill + `@%p0 cp.async.bulk.global.shared::cta.bulk_group [%x], [s], 128;` + complete, "128", "144", "144 bytes at offset 0 of the Buffer of x"},
		"a tensor map":      {fill + `@%p0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%map, {0, 0}], [s];` + complete, "{0, 0}", "{0, 1}", "offset 128 of the Buffer of the tensor map"},
		"a table":           {`ld.global.u64 %d0, [%table]; add.u64 %d0, %d0, %at; st.global.u32 [%d0+0], 1;`, "+0", "+4", "offset 1664 of an allocation"},
		"a stored pointer":  {`st.shared.u64 [s], %y; bar.sync 0; ld.shared.u64 %d0, [s]; @%p0 st.global.u32 [%d0+124], 1;`, "124", "128", "offset 512 of an allocation"},
		"a difference":      {`sub.u64 %d1, %y, %x; add.u64 %d0, %x, %d1; setp.eq.u64 %p1, %d1, 128; @!%p1 trap; @%p0 st.global.u32 [%d0+124], 1;`, "124", "128", "offset 512"},
		"a scaled distance": {`sub.u64 %d1, %y, %x; shr.s64 %d1, %d1, 2; mad.lo.u64 %d0, %d1, 4, %x; @%p0 st.global.u32 [%d0+124], 1;`, "124", "128", "offset 512"},
		"a relocation":      {`ld.global.u64 %d1, [%table]; sub.u64 %d2, %x, %d1; ld.global.u64 %d0, [%table]; add.u64 %d0, %d0, %d2; @%p0 st.global.u32 [%d0+252], 1;`, "252", "256", "offset 512"},
		"a table or a slice": {`ld.global.u64 %d1, [%table]; ld.param.u64 %d2, [more]; add.u64 %d1, %d1, %d2; selp.u64 %d0, %x, %d1, %p0;
			@!%p0 ld.global.u32 %r0, [%d0+120];`, "120", "124", "offset 1664"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := inArena(t, sim.Config{}, c.body); err != nil {
				t.Fatal(err)
			}
			faulty := strings.Replace(c.body, c.from, c.to, 1)
			if err := inArena(t, sim.Config{}, faulty); !errors.Is(err, sim.SliceOverrun) || !errors.Is(err, sim.OutOfBounds) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("got %v\nwant %q", err, c.says)
			}
			if err := inArena(t, sim.Config{Ignore: []sim.Fault{sim.SliceOverrun}}, faulty); err != nil {
				t.Errorf("ignored: %v", err)
			}
		})
	}
}

func TestSlicesAlias(t *testing.T) {
	d := sim.Config{}.Open()
	whole := devicetest.Upload(t, d, make([]int32, 8))
	code := snippet{words: 1, body: `st.global.u32 [%in+8], 7; ld.global.u32 %v, [%out]; st.global.u32 [%out+4], %v;`}.text()
	devicetest.Run(t, d, device.Kernel{Code: []byte(code)}, device.Dim3{X: 1}, whole.Slice(0, 16), whole.Slice(8, 16), device.Struct{Size: device.TensorMapBytes})
	if got := devicetest.Download[int32](t, whole); got[2] != 7 || got[3] != 7 {
		t.Errorf("got %v", got)
	}
}

func TestVariableOverruns(t *testing.T) {
	var all []snippet
	add := func(s snippet, from, to, says string) {
		s.want = always(0)
		all = append(all, s, s.edited("overrun", from, to, sim.VariableOverrun, says))
	}
	const two, pastA = `.shared .align 128 .b8 a[128], b[128]; st.shared.u32 [b+64], 0; `, "at offset 128 of a, which has 128; they reach into b"
	add(snippet{name: "a slot for each warp", threads: 256, body: `.shared .u32 sums[8], total; @%p0 st.shared.u32 [total], 0;
		shr.u32 %r0, %t, 5; mov.u32 %r1, sums; mad.lo.u32 %r0, %r0, 4, %r1; st.shared.u32 [%r0], 1;`}, "sums[8]", "sums[4]", "offset 16 of sums")
	add(snippet{name: "a halo", threads: 32, body: two + `cvta.shared.u64 %d0, b; mad.wide.u32 %d0, %t, 4, %d0; ld.u32 %r0, [%d0+0];`}, "+0", "+-4", "offset -4 of b")
	add(snippet{name: "a swizzle", threads: 32, body: two + `mov.u32 %r0, a; shr.u32 %r1, %r0, 3; and.b32 %r1, %r1, 0x70; xor.b32 %r0, %r0, %r1;
		and.b32 %r0, %r0, -128; ld.shared.u32 %r1, [%r0+124];`}, "124", "128", pastA)
	add(snippet{name: "ldmatrix", threads: 32, body: two + `mov.u32 %r0, a; mad.lo.u32 %r0, %t, 16, %r0;
		ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%r0];`}, "x1.shared.b16 {%r1}", "x2.shared.b16 {%r1, %r2}", pastA)
	add(snippet{name: "another block's", cluster: 2, body: two + `mov.u32 %r0, a; mapa.shared::cluster.u32 %r0, %r0, 0;
		barrier.cluster.arrive; barrier.cluster.wait; ld.shared::cluster.u32 %r1, [%r0+124]; barrier.cluster.arrive; barrier.cluster.wait;`}, "124", "128", pastA)
	add(snippet{name: "a box", tensorMap: func(in, _ device.Buffer) device.TensorMap { return wordRows(in, 32, 2) },
		body: `.shared .align 128 .b8 a[128], b[128]; mov.u32 %r0, b; ` + initBarrier + `mbarrier.arrive.expect_tx.shared.b64 _, [%s+16376], 128;
		cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [a], [%map, {0, 0}], [%s+16376];
		wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16376], 0; @!%p1 bra wait;`}, "a[128]", "a[64]", "offset 64 of a")
	add(snippet{name: "a descriptor", threads: 128, body: `.shared .align 128 .b8 a[256], b[256]; mov.u32 %r0, b; mov.u32 %r0, a;
		bfe.u32 %r2, %r0, 4, 14; cvt.u64.u32 %d0, %r2; or.b64 %d0, %d0, 0x80000; wgmma.fence.sync.aligned;
		wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r4, %r5, %r6, %r7}, {%v, %v, %v, %v}, %d0, 0, 1, 1, 0;
		wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;`}, "0x80000", "0x100000", "offset 256 of a")
	add(snippet{name: "constants", module: `.const .u32 c[2] = {0, 0}; .const .u32 e = 0;`, body: `ld.const.u32 %v, [e]; ld.const.u32 %v, [c+4];`}, "c+4", "c+8", "reach into e")
	checkSnippets(t, append(all, snippet{name: "two buffers that take turns", want: always(0), body: two + `mov.u32 %r0, a; mov.u32 %r1, b; mov.u32 %r3, 0;
		again: st.shared.u32 [%r0+124], 0; mov.u32 %r2, %r0; mov.u32 %r0, %r1; mov.u32 %r1, %r2; add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 4; @%p1 bra again;`}))
}

func TestStoreIntoARowThatEndsInsideAChunk(t *testing.T) {
	for _, c := range []struct {
		width, column, written int
		ignore                 []sim.Fault
		says                   string
	}{
		{width: 8, written: 8},
		{width: 38, written: 32},
		{width: 6, says: "has 24 bytes, and TMA writes whole 16: an H100 overwrites the 8 bytes after"},
		{width: 33, column: 32, says: "the 12 bytes after"},
		{width: 6, written: 8, ignore: []sim.Fault{sim.RaggedStore}},
	} {
		d := sim.Config{Ignore: c.ignore}.Open()
		out := devicetest.Upload(t, d, make([]int32, 64))
		code := snippet{words: 1, body: fmt.Sprintf(`mad.lo.u32 %%r0, %%t, 4, %%s; st.shared.u32 [%%r0], 1; fence.proxy.async; bar.sync 0;
			@%%p0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%%map, {%d, 0}], [%%s]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`, c.column)}.text()
		err := device.Run(t.Context(), d, device.Kernel{Code: []byte(code), Block: device.Dim3{X: 32}}, device.Dim3{X: 1}, out, out, wordRows(out, c.width, 1))
		if c.says != "" {
			if !errors.Is(err, sim.RaggedStore) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%+v: got %v", c, err)
			}
		} else if written := slices.Index(devicetest.Download[int32](t, out), 0); err != nil || written != c.written {
			t.Errorf("%+v: %d words were written, %v", c, written, err)
		}
	}
}
