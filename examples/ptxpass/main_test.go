package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/tests/sim/kernels"
)

// Of 32 threads, all load 3 times in the loop, 5 under the guard, 5 through the generic address, and all in the function.
const everyKindOfLoad = `.version 8.0
.target sm_80
.address_size 64
.global .u32 table[4];
.func peek() {
	.reg .u32 x;
	ld.u32 x, [table+4];
	ret;
}
.entry k() {
	.reg .pred p;
	.reg .u32 i, x;
	.reg .u64 a, b;
	.local .u32 mine;
	mov.u32 i, 0;
again:	ld.global.nc.u32 x, [table];
	add.u32 i, i, 1;
	setp.lt.u32 p, i, 3;
	@p bra again;
	st.local.u32 [mine], x;
	ld.u32 x, [mine];
	mov.u32 i, %tid.x;
	setp.lt.u32 p, i, 5;
	@p ld.global.u32 x, [table];
	cvta.global.u64 a, table;
	cvta.local.u64 b, mine;
	selp.u64 a, a, b, p;
	ld.u32 x, [a];
	@!p ld.u32 x, [a];
	call peek;
	ret;
}`

func TestEachLoadIsCountedWhenItRuns(t *testing.T) {
	code, err := instrument("k.ptx", []byte(everyKindOfLoad))
	testfiles.Must(t, err)
	gpu := sim.Config{}.Open()
	counter := devicetest.Upload(t, gpu, []uint64{0})
	devicetest.Run(t, gpu, device.Kernel{Code: code, Block: device.Dim3{X: 32}}, device.Dim3{X: 2}, counter)
	if got, want := devicetest.Download[uint64](t, counter)[0], uint64(2*(3*32+5+5+32)); got != want {
		t.Errorf("%d loads, want %d", got, want)
	}
	testtool.MustAssemble(t, code, "sm_80")
}

func TestTritonsKernelsStillComputeTheirResults(t *testing.T) {
	all, err := kernels.All()
	testfiles.Must(t, err)
	for _, k := range slices.DeleteFunc(all, func(k kernels.Kernel) bool { return !strings.HasPrefix(k.Name, "triton") }) {
		t.Run(k.Name, func(t *testing.T) {
			gpu := sim.Config{}.Open()
			counter := devicetest.Upload(t, gpu, []uint64{0})
			k.PTX, err = instrument(k.Name, k.PTX)
			testfiles.Must(t, err)
			result, err := k.Run(t.Context(), gpu, counter)
			testfiles.Must(t, err)
			testfiles.Must(t, k.Check(result))
			// The softmax reads each of its 6×500 elements once.
			if loads := devicetest.Download[uint64](t, counter)[0]; loads == 0 || k.Computes == "softmax" && loads != 6*500 {
				t.Errorf("%d loads", loads)
			}
			_, target, _ := strings.Cut(string(k.PTX), ".target ")
			testtool.MustAssemble(t, k.PTX, strings.Fields(target)[0])
		})
	}
}
