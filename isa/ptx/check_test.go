package ptx_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// stream is embedded under another name than that of the method Stream.
type stream = ptx.Stream

// kernel has a register of each common type.
type kernel struct {
	*stream
	p, u, f, h, address ptx.Operand
}

func newKernel(m *ptx.Module) kernel {
	s := m.Kernel("k")
	return kernel{s, s.Reg(ptx.Pred), s.Reg(ptx.U32), s.Reg(ptx.F32), s.Reg(ptx.F16), s.Reg(ptx.U64)}
}

func TestErrorsSayWhatWouldBeRight(t *testing.T) {
	for _, c := range []struct {
		target ptx.Target
		emit   func(k kernel)
		want   string
	}{
		// Targets
		{ptx.SM90, func(k kernel) { ptx.WgmmaFence{}.Emit(k) },
			"wgmma.fence.sync.aligned needs sm_90a with PTX 8.0 or later; the module has sm_90"},
		{ptx.SM100a, func(k kernel) { ptx.WgmmaFence{}.Emit(k) },
			"wgmma.fence.sync.aligned needs sm_90a with PTX 8.0 or later; the module has sm_100a"},
		{ptx.SM75, func(k kernel) { ptx.Max{Type: ptx.F16, D: k.h, A: k.h, B: k.h}.Emit(k) },
			"max.f16 needs sm_80 or later with PTX 7.0 or later; the module has sm_75"},
		{ptx.SM120a, func(k kernel) { ptx.Tcgen05Wait{WaitFor: ptx.WaitForLd}.Emit(k) },
			"tcgen05.wait::ld.sync.aligned needs sm_100a, sm_100f, sm_101a, sm_101f, sm_103a, sm_103f, sm_107a, sm_107f, sm_110a or sm_110f; the module has sm_120a"},
		{ptx.SM80, func(k kernel) { ptx.Mov{Type: ptx.U32, D: k.u, A: ptx.ClusterCtarank}.Emit(k) },
			"%cluster_ctarank needs sm_90 or later with PTX 7.8 or later; the module has sm_80"},
		{ptx.SM13, func(k kernel) { ptx.Suq{Query: ptx.QueryWidth, D: k.u, Surface: k.address}.Emit(k) },
			"suq.width.b32 with the .u64 register %ud0 needs sm_20 or later with PTX 3.1 or later; the module has sm_13"},
		// Modifiers
		{ptx.SM80, func(k kernel) { ptx.Mul{Type: ptx.U32, D: k.u, A: k.u, B: k.u}.Emit(k) },
			"mul.u32: its mode is missing, want .lo, .hi or .wide; the form is mul.mode.type d, a, b"},
		{ptx.SM80, func(k kernel) { ptx.Sin{D: k.f, A: k.f}.Emit(k.When(k.u)) },
			"the guard is the .u32 register %u0; want a .pred register"},
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.U32, FTZ: true, D: k.u, A: k.u, B: k.u}.Emit(k) },
			"add.u32.ftz: .ftz is not allowed here; the form is add{.sat}.type d, a, b"},
		{ptx.SM80, func(k kernel) { ptx.Popc{Type: ptx.U32, D: k.u, A: k.u}.Emit(k) },
			"popc.u32: its type cannot be .u32 here, want .b32 or .b64; the form is popc.type d, a"},
		{ptx.SM80, func(k kernel) { ptx.Setp{Cmp: ptx.CmpLO, Type: ptx.S32, P: k.p, A: k.u, B: k.u}.Emit(k) },
			"setp.lo.s32: with .lo, its type must be .u16, .u32 or .u64"},
		{ptx.SM80, func(k kernel) { ptx.Ld{Type: ptx.U32, CacheHint: true, D: k.u, A: k.address}.Emit(k) },
			"ld.L2::cache_hint.u32: with .L2::cache_hint, operand policy is required"},
		// Operands
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.F32, D: k.f, A: k.f}.Emit(k) },
			"add.f32: operand b is not set; the form is add{.rnd}{.ftz}{.sat}.type d, a, b"},
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.F32, D: k.f, A: k.u, B: k.f}.Emit(k) },
			"add.f32: operand a is the .u32 register %u0; want a .b32 or .f32 register or a floating-point literal"},
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.F32, D: k.f, A: k.f, B: ptx.Imm(1)}.Emit(k) },
			"add.f32: operand b is the integer 1; want a .b32 or .f32 register or a floating-point literal"},
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.U32, D: k.u, A: ptx.TidX, B: k.u}.Emit(k) },
			"add.u32: operand a is the .u32 special register %tid.x; want a .b32, .u32 or .s32 register or an integer of 32 bits"},
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.U32, D: k.u, A: k.u, B: ptx.Imm(1 << 32)}.Emit(k) },
			"add.u32: operand b is the integer 0x0000000100000000; want a .b32, .u32 or .s32 register or an integer of 32 bits"},
		{ptx.SM80, func(k kernel) { ptx.Add{Type: ptx.U32, D: k.u, A: k.u.Offset(1), B: k.u}.Emit(k) },
			"add.u32: operand a is the sum %u0+1; want a .b32, .u32 or .s32 register or an integer of 32 bits"},
		{ptx.SM80, func(k kernel) { ptx.Ld{Space: ptx.Global, Type: ptx.U32, D: k.u, A: k.u}.Emit(k) },
			"ld.global.u32: operand a is the .u32 register %u0; want a .b64, .u64 or .s64 register or a .global variable"},
		{ptx.SM90a, func(k kernel) { ptx.Setmaxnreg{Action: ptx.ActionDec, Count: ptx.Imm(60)}.Emit(k) },
			"setmaxnreg.dec.sync.aligned.u32: operand count is the integer 60; want an integer from 24 to 256 in steps of 8"},
		{ptx.SM80, func(k kernel) {
			ptx.Not{Type: ptx.B32, D: k.u, A: k.Function().Module().Func("other").Reg(ptx.U32)}.Emit(k)
		},
			"not.b32: operand a is a register of another function; want a .b32, .u32, .s32, .f16x2 or .f32 register, an integer of 32 bits or a literal like 0f3F800000"},
		// Vectors
		{ptx.SM80, func(k kernel) { ptx.St{Vec: ptx.Vec4, Type: ptx.F32, A: k.address, BVec: k.Regs(ptx.F32, 2)}.Emit(k) },
			"st.v4.f32: operand b is a vector of 2; want a vector of 4, each a .b32, .b64 or .f32 register or a floating-point literal"},
		{ptx.SM80, func(k kernel) {
			ptx.St{Vec: ptx.Vec2, Type: ptx.B32, A: k.address, BVec: []ptx.Operand{k.u, k.f}}.Emit(k)
		},
			"st.v2.b32: operand b has integers beside floating-point values, or two floating-point types; use one kind, or bit registers"},
		{ptx.SM80, func(k kernel) {
			ptx.Ld{Vec: ptx.Vec2, Type: ptx.B32, A: k.address, DVec: []ptx.Operand{ptx.Blank, ptx.Blank}}.Emit(k)
		},
			"ld.v2.b32: operand d names no register; give at least one in place of _"},
		// What text may have, and what spans a function
		{ptx.SM80, func(k kernel) { ptx.Mov{Type: ptx.B32, D: k.u, AVec: []ptx.Operand{k.u}}.Emit(k) },
			"mov.b32: the manual does not allow this form: a vector of one element is not a pack"},
		{ptx.SM80, func(k kernel) { ptx.St{Space: ptx.Param, Type: ptx.U32, A: k.Param("n", ptx.U32), B: k.u}.Emit(k) },
			"st.param.u32: operand a is a parameter of this function, which is read-only; store to a result or an argument of a call"},
		{ptx.SM100a, func(k kernel) {
			ptx.Tcgen05RelinquishAllocPermit{CTAGroup: ptx.CTAGroup1}.Emit(k)
			ptx.Tcgen05RelinquishAllocPermit{CTAGroup: ptx.CTAGroup2}.Emit(k)
		},
			"tcgen05.relinquish_alloc_permit.cta_group::2.sync.aligned: this function already uses .cta_group::1, and may use only one ctagroup"},
	} {
		m := ptx.NewModule(c.target)
		c.emit(newKernel(m))
		_, err := m.Text()
		if place, got, _ := strings.Cut(fmt.Sprint(err), ": "); !strings.Contains(place, "check_test.go:") || got != c.want {
			t.Errorf("\n got %v\nwant %s", err, c.want)
		}
	}
}

func TestTheVersionRisesUnlessItIsFixed(t *testing.T) {
	m := ptx.NewModule(ptx.SM90)
	ptx.CpAsyncBulkCommitGroup{}.Emit(m.Kernel("k"))
	if m.Version() != ptx.PTX80 {
		t.Errorf("the version is %v, want 8.0", m.Version())
	}
	m = ptx.NewModuleAt(ptx.PTX78, ptx.SM90)
	ptx.CpAsyncBulkCommitGroup{}.Emit(m.Kernel("k"))
	const want = "needs sm_90 or later with PTX 8.0 or later; the module has sm_90 with PTX 7.8"
	if _, err := m.Text(); !strings.HasSuffix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want ... %s", err, want)
	}
}

func TestLookup(t *testing.T) {
	for _, c := range []struct{ mnemonic, layout, want string }{
		{"cvt.f32.f64.rn", "_,_", "cvt.rn.f32.f64"},
		{"shfl.up.b32.sync", "_|_,_,_,_,_", "shfl.sync.up.b32"},
		{"ld.u32 .unified", "_,[_]", "ld.u32"},
		{"frob.b32", "_", "unknown instruction frob"},
		{"add.f32.fast", "_,_,_",
			".fast is not allowed here; the form is add{.rnd}{.ftz}{.sat}.type d, a, b"},
		{"add.f32", "_,_",
			"wrong number or grouping of operands; the form is add{.rnd}{.ftz}{.sat}.type d, a, b"},
		{"mul.u32.lo", "_,_,_",
			".lo is out of place; the form is mul.mode.type d, a, b"},
		{"wgmma.fence.aligned", "",
			".sync is missing; the form is wgmma.fence.sync.aligned"},
		{"tensormap.cp_fenceproxy.shared::cta.global.tensormap::generic.release.gpu.sync.aligned", "[_],[_],_",
			".shared::cta is out of place; the form is tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.scope.sync.aligned [dst], [src], size"},
	} {
		variants, err := ptx.Internal.Lookup(c.mnemonic, c.layout)
		got := strings.TrimPrefix(fmt.Sprint(err), c.mnemonic+": ")
		if err == nil {
			got = variants[0].Mnemonic
		}
		if got != c.want {
			t.Errorf("\n got %s\nwant %s", got, c.want)
		}
	}
}

func TestEffectsAndRoles(t *testing.T) {
	global, shared := ptx.Global.Resources(), ptx.Shared.Resources()
	for _, c := range []struct {
		mnemonic, layout string
		written          []string
		want             ptx.Effects
	}{
		{"setp.lt.s32", "_|_,_,_", []string{"p", "q"}, ptx.Effects{}},
		{"addc.cc.u32", "_,_,_", []string{"d"}, ptx.Effects{Reads: ptx.CarryFlag, Writes: ptx.CarryFlag}},
		{"addc.u32", "_,_,_", []string{"d"}, ptx.Effects{Reads: ptx.CarryFlag}},
		{"ld.u32", "_,[_]", []string{"d"}, ptx.Effects{Reads: ptx.AllSpaces}},
		{"ld.acquire.gpu.global.u32", "_,[_]", []string{"d"}, ptx.Effects{Reads: global, Orders: true}},
		{"st.shared::cluster.u32", "[_],_", nil, ptx.Effects{Writes: shared}},
		{"cp.async.bulk.global.shared::cta.bulk_group", "[_],[_],_", nil, ptx.Effects{Reads: shared, Writes: global, Async: []string{"bulk"}}},
		{"wgmma.mma_async.sync.aligned.m64n8k32.s32.s8.s8", "_,_,_,_", []string{"d"}, ptx.Effects{Reads: shared, Async: []string{"wgmma"}, Convergent: "warpgroup"}},
		{"bra", "_", nil, ptx.Effects{Control: true}},
	} {
		variants, err := ptx.Internal.Lookup(c.mnemonic, c.layout)
		if err != nil {
			t.Fatal(err)
		}
		var written []string
		for _, info := range variants[0].Operands {
			if info.Role != ptx.In {
				written = append(written, info.Name)
			}
		}
		if got := variants[0].Effects; fmt.Sprint(got) != fmt.Sprint(c.want) || !slices.Equal(written, c.written) {
			t.Errorf("%s writes %v with %+v, want %v with %+v", c.mnemonic, written, got, c.written, c.want)
		}
	}
}
