package sim_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

// runNewest runs one thread of a kernel in PTX 9.5, and returns the word at %out, which starts as 7.
func runNewest(t *testing.T, target, body string) (int32, error) {
	t.Helper()
	d := sim.Config{}.Open()
	out := devicetest.Upload(t, d, []int32{7})
	code := ".version 9.5\n.target " + target + `
.address_size 64
.entry k(.param .u64 out) .minperctamemory 1024 {
.shared .align 128 .b8 s[256];
.reg .b32 %r<4>; .reg .b64 %out, %d; .reg .pred %p<2>; .reg .b16 %h; .reg .b8 %b;
ld.param.u64 %out, [out];
` + body + "\n}\n"
	err := device.Run(t.Context(), d, device.Kernel{Code: []byte(code), Block: device.Dim3{X: 1}}, device.Dim3{X: 1}, out)
	return devicetest.Download[int32](t, out)[0], err
}

// Each of these would run as the older form does if its new modifier were passed over.
func TestNewModifiersOfKnownInstructionsAreRefused(t *testing.T) {
	const toShared = "shared::cluster.global.mbarrier::complete_tx::bytes"
	for _, statement := range []string{
		"add.rz.bf16x2.f32x2.f32x2 %r0, %d, %d;",
		"mul.f16x2.f16x2.bf16x2 %r0, %r1, %r2;",
		"sin.approx.ftz.2pi.f32 %r0, %r1;",
		"set.eq.u8x4 %r0, %r1, %r2;",
		"cvt.rn.pzo.f16.f32 %h, %r0;",
		"cvt.rz.satfinite.e4m3x2.f32 %h, %r0, %r1;",
		"red.global.add.noftz.f32 [%out], %r0;",
		"mov.u32 %r0, %perctamemorysize;",
		"mov.u32 %r0, %locality_domain_id;",
		"cp.async.bulk." + toShared + ".multicast::cluster::16b [s], [%out], 16, [s+128], 3;",
		"cp.async.bulk.tensor.1d." + toShared + ".override::global_address [s], [%d, %out, {%r0}], [s+128];",
		"cp.async.bulk.wait_group.sync_restrict::proxy::async 0;",
		"tensormap.replace.tile.global_address.alloc_same.b1024.b64 [%out], %d;",
		"fence.proxy.async::generic.release.sync_restrict::shared::cluster::read.cluster;",
		"mbarrier.init.layout::v1.shared.b64 [s], 1;",
		"mbarrier.arrive.shared::cluster.multicast::cluster::32b.b64 _, [s], 3;",
		"mbarrier.try_wait.phase_type::primary.shared.b64 %p0|%p1, %b, [s], %d;",
		"ldmatrix.sync.aligned.m8n16.x1.shared.s8.s4 {%r0}, [s];",
		"tcgen05.alloc.exclusive.cta_group::1.sync.aligned.shared::cta.b32 [s], 96;",
		"tcgen05.mma.cta_group::1.kind::f16.collector::b::fill [%r0], %d, %d, %r1, 1;",
		"tcgen05.commit.cta_group::1.mbarrier::arrive::one.sync_restrict::shared::read::mma::a.b64 [%d];",
	} {
		mnemonic, _, _ := strings.Cut(strings.TrimSuffix(statement, ";"), " ")
		if _, err := runNewest(t, "sm_107a", statement); !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), mnemonic) || !strings.HasSuffix(err.Error(), ")") {
			t.Errorf("%s\ngot %v, want it refused by name and feature", statement, err)
		}
	}
}

func TestNewSpellingsOfOldMeaningsRun(t *testing.T) {
	const (
		barrier = "mbarrier.init.layout::v0.shared.b64 [s], 1; mbarrier.arrive.shared.b64 %d, [s]; "
		keep    = " selp.b32 %r0, 8, 0, %p0; st.global.u32 [%out], %r0;"
	)
	for _, body := range []string{
		"ld.global.mmio.acquire.sys.u32 %r0, [%out]; add.u32 %r0, %r0, 1; st.global.mmio.release.sys.u32 [%out], %r0;",
		barrier + "mbarrier.test_wait.phase_type::primary.shared.b64 %p0, [s], %d;" + keep,
		barrier + "mbarrier.try_wait.parity.phase_type::conditional.shared.b64 %p0, [s], 0;" + keep,
	} {
		if got, err := runNewest(t, "sm_90a", body); got != 8 || err != nil {
			t.Errorf("%s\ngot %d and %v, want 8", body, got, err)
		}
	}
}
