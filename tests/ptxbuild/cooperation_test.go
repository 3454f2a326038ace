package ptxbuild_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// eachThread assembles and runs a kernel that stores one U32 for each thread of one block or cluster. It returns those, the text, and what it printed.
func eachThread(t *testing.T, threads, blocks int, value func(k *ptxbuild.Function, scratch ptx.Operand) ptx.Operand) ([]uint32, string, string) {
	t.Helper()
	k := ptxbuild.New(ptx.SM90).Kernel("k")
	k.Block(threads)
	k.Cluster(blocks)
	out, scratch := k.Pointer("out"), k.Pointer("scratch")
	k.Store(ptx.Global, k.Index(out, k.GlobalID(ptxbuild.X), 4), value(k, scratch))
	kernel, err := k.Build()
	testfiles.Must(t, err)
	testtool.MustAssemble(t, kernel.Code, "sm_90")
	var printed bytes.Buffer
	gpu := sim.Config{Output: &printed}.Open()
	result := devicetest.Output[uint32](t, gpu, threads*blocks)
	devicetest.Run(t, gpu, kernel, device.Dim3{X: blocks}, result, devicetest.Upload(t, gpu, []uint16{1, 2, 3, 4, 5, 6, 7, 8}))
	return devicetest.Download[uint32](t, result), string(kernel.Code), printed.String()
}

func TestReductionsOverPartsOfAWarpAndOverABlock(t *testing.T) {
	got, _, _ := eachThread(t, 32, 1, func(k *ptxbuild.Function, _ ptx.Operand) ptx.Operand { return k.LanesReduce(ptx.OpAdd, ptx.TidX, 4) })
	if got[0] != 6 || got[3] != 6 || got[31] != 28+29+30+31 {
		t.Errorf("sums of four lanes: %v", got)
	}
	for _, threads := range []int{32, 96, 224, 1024} {
		got, _, _ := eachThread(t, threads, 1, func(k *ptxbuild.Function, _ ptx.Operand) ptx.Operand {
			total := k.Var(ptx.U32, ptx.Imm(0))
			k.For(k.Var(ptx.U32, ptx.Imm(1)), ptx.Imm(3), ptx.Imm(1), func(i ptx.Operand) {
				k.Assign(total, k.Add(total, k.Convert(ptx.U32, k.BlockReduce(ptx.OpAdd, k.Convert(ptx.F32, k.Mul(ptx.TidX, i))))))
			})
			return k.Add(total, k.BlockReduce(ptx.OpMax, ptx.TidX))
		})
		if want := uint32(3*threads*(threads-1)/2 + threads - 1); slices.Min(got) != want || slices.Max(got) != want {
			t.Errorf("%d threads have %d to %d, want %d", threads, slices.Min(got), slices.Max(got), want)
		}
	}
}

func TestEightHalvesAreOneAccess(t *testing.T) {
	got, text, _ := eachThread(t, 1, 1, func(k *ptxbuild.Function, scratch ptx.Operand) ptx.Operand {
		policy := k.CachePolicy(ptx.L2EvictFirst)
		halves := k.LoadCached(policy, ptx.BF16, 8, scratch)
		slices.Reverse(halves)
		k.StoreCached(policy, scratch, halves...)
		bytes := k.LoadVector(ptx.Global, ptx.U8, 16, scratch)
		return k.Mad(k.Convert(ptx.U32, bytes[0]), ptx.Imm(10), k.Convert(ptx.U32, bytes[14]))
	})
	if got[0] != 81 || strings.Count(text, ".v4.b32") != 3 {
		t.Errorf("got %d, want 81, from three accesses of 16 bytes:\n%s", got[0], text)
	}
}

func TestFlushDenormals(t *testing.T) {
	got, text, _ := eachThread(t, 1, 1, func(k *ptxbuild.Function, _ ptx.Operand) ptx.Operand {
		exponent := k.Var(ptx.F32, ptx.ImmF32(-130))
		kept := k.Exp2(exponent)
		k.FlushDenormals()
		return k.Add(k.Bitcast(ptx.U32, kept), k.Bitcast(ptx.U32, k.Add(k.Exp2(exponent), k.Mul(kept, k.Rcp(k.Var(ptx.F32, ptx.ImmF32(1)))))))
	})
	if got[0] != 1<<19 || strings.Count(text, ".ftz") != 4 {
		t.Errorf("got %#x, want one denormal:\n%s", got[0], text)
	}
}

func TestStorePeerAndNamedBarriers(t *testing.T) {
	got, _, _ := eachThread(t, 64, 2, func(k *ptxbuild.Function, _ ptx.Operand) ptx.Operand {
		k.AdmitNext()
		k.AwaitPrevious()
		landed, slot, first := k.Shared("landed", 8, 8), k.Shared("slot", 8, 8), k.Compare(ptx.CmpEQ, ptx.TidX, ptx.Imm(0))
		k.If(first, func() {
			k.MbarrierInit(landed, 1)
			k.MbarrierExpect(landed, ptx.Imm(8))
		})
		k.SyncCluster()
		k.If(first, func() {
			k.StorePeer(slot, landed, k.Xor(ptx.CtaidX, ptx.Imm(1)), k.Add(ptx.CtaidX, ptx.Imm(5)), ptx.Imm(0))
		})
		// The second warp learns of the bytes only from the first.
		k.IfElse(k.Compare(ptx.CmpLT, ptx.TidX, ptx.Imm(32)), func() {
			k.MbarrierWait(landed, ptx.Imm(0))
			k.ArriveThreads(ptx.Imm(1), 64)
		}, func() { k.SyncThreads(ptx.Imm(1), 64) })
		defer k.SyncCluster()
		return k.Load(ptx.Shared, ptx.U32, slot)
	})
	if got[0] != 6 || got[63] != 6 || got[127] != 5 {
		t.Errorf("got %v", got)
	}
}

func TestPrintfTakesPackedHalves(t *testing.T) {
	_, _, printed := eachThread(t, 1, 1, func(k *ptxbuild.Function, _ ptx.Operand) ptx.Operand {
		k.Printf("%g %g %d\n", k.Pack(ptx.BF16x2, ptx.ImmF32(1.5), ptx.ImmF32(-2)), ptx.TidX)
		return ptx.TidX
	})
	if printed != "1.5 -2 0\n" {
		t.Errorf("printed %q", printed)
	}
}
