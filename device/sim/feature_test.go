package sim_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
)

func TestARefusalNamesTheFeature(t *testing.T) {
	for body, want := range map[string]string{
		"mov.u32 %v, %envreg7;":                                   "%envreg7 (values that the driver passes",
		"mov.u32 %v, %pm3;":                                       "%pm3 (performance counters)",
		"mov.u64 %d0, %current_graph_exec;":                       "(graphs that kernels launch)",
		"tex.1d.v4.u32.s32 {%v, %r1, %r2, %r3}, [%in, {%t}];":     "(textures)",
		"suld.b.1d.b32.trap {%v}, [%in, {%t}];":                   "(surfaces)",
		"multimem.ld_reduce.relaxed.sys.add.u32 %v, [%in];":       "(multicast memory",
		"fma.rn.oob.f16x2 %v, %t, %t, %t;":                        "the NaN with which TMA fills",
		"tensormap.replace.tile.swizzle_mode.b1024.b32 [%in], 4;": "swizzle of 96 bytes",
	} {
		_, err := snippet{target: "sm_103a", body: body}.launch(t.Context(), t)
		if !errors.Is(err, device.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", body, err, want)
		}
	}
}
