package kernel_test

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// TestGroupsOfAnySize learns from the kernel which threads form a subgroup. They are 32 on the simulator and 8 on lavapipe, and pocl takes any size.
func TestGroupsOfAnySize(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		for _, size := range map[bool][]int{true: {0, 4}, false: {0}}[d.Info().Driver == "opencl"] {
			checkGroups(t, d, size)
		}
	})
}

func checkGroups(t *testing.T, d device.Device, subgroupSize int) {
	const threads, passes = 96, 2
	k := kernel.New(d.Info(), "groups")
	if k.SetThreads(threads); subgroupSize != 0 {
		k.SPIRV().Mode(spirv.ExecutionModeSubgroupSizeWith(uint32(subgroupSize)))
	}
	out, x := k.Buffer("out", dtype.F32).From(k.Thread()), k.Buffer("x", dtype.F32).Load(k.Thread())
	whole := x.To(dtype.I32) // 0 for the NaN
	results := 0
	// The second pass takes the same shared memory again.
	k.For(k.Int(0), k.Int(passes), k.Int(1), func(kernel.Value) {
		for _, v := range []kernel.Value{
			k.Subgroup(), k.Lane(), k.SubgroupSize().Mul(k.Subgroups()), k.Shuffle(whole.To(dtype.I64), k.Lane().Xor(k.Int(3))),
			k.SubgroupSum(whole), k.SubgroupMin(whole), k.SubgroupMax(x), k.SubgroupScan(whole.To(dtype.F32)),
			k.BlockSum(whole.To(dtype.F32)), k.BlockMin(x), k.BlockMax(whole), k.BlockScan(whole),
		} {
			out.Store(k.Int(results*threads), v)
			results++
		}
	})
	inputs := sequenceOf(threads, func(i int) float32 { return float32(i*37%101 - 60) })
	wholes := slices.Clone(inputs)
	inputs[8], wholes[8] = float32(math.NaN()), 0
	b := devicetest.Output[float32](t, d, results*threads)
	run(t, d, k, 1, b, devicetest.Upload(t, d, inputs))

	got := slices.Collect(slices.Chunk(devicetest.Download[float32](t, b), threads))
	for own := range threads {
		subgroup, lane := got[0][own], got[1][own]
		want := []float32{subgroup, lane, threads, 0, 0, 1e9, -1e9, 0, 0, 1e9, -1e9, 0}
		for other, v := range wholes {
			want[8], want[9], want[10] = want[8]+v, min(want[9], v), max(want[10], v)
			if other <= own {
				want[11] += v
			}
			if got[0][other] != subgroup {
				continue
			}
			if want[4], want[5] = want[4]+v, min(want[5], v); other != 8 {
				want[6] = max(want[6], v)
			}
			if got[1][other] <= lane {
				want[7] += v
			}
			if int(got[1][other]) == int(lane)^3 {
				want[3] = v
			}
		}
		if equal(t, "the results of a thread", sequenceOf(results, func(i int) float32 { return got[i][own] }), want); t.Failed() {
			return
		}
	}
}

func TestAtomics(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const threads, blocks = 32, 3
		k := kernel.New(d.Info(), "atomics")
		k.SetThreads(threads)
		words, tickets, total, long := k.Buffer("words", dtype.I32), k.Buffer("tickets", dtype.U32), k.Buffer("total", dtype.F32), k.Buffer("long", dtype.U64)
		id := k.Block().MulAdd(k.Int(threads), k.Thread()).To(dtype.I32)
		signed, bit := id.Sub(k.Int(40)), k.Int(1).Shl(k.Thread().Shr(k.Int(1))).To(dtype.I32)
		tickets.Store(id, words.AtomicAdd(k.Int(0), k.Int(1)))
		words.AtomicMin(k.Int(1), signed)
		words.AtomicMax(k.Int(2), signed)
		words.AtomicAnd(k.Int(3), bit.Not())
		words.AtomicOr(k.Int(4), bit)
		words.AtomicXor(k.Int(5), id.Mul(id))
		words.AtomicAdd(k.Int(7), words.AtomicSwap(k.Int(6), k.Int(5)))
		k.If(words.CompareAndSwap(k.Int(8), k.Int(0), k.Int(9)).Equal(k.Int(0)), func() { words.AtomicAdd(k.Int(9), k.Int(1)) })
		// spirv-val knows no OpenCL device with the extension for these.
		step := map[bool]int{false: 1 << 31}[d.Info().Driver == "opencl"]
		if step != 0 {
			long.AtomicAdd(k.Int(0), k.Int(step))
		}

		part, first := k.Shared("part", dtype.F32, 1), k.Thread().Equal(k.Int(0))
		k.If(first, func() { part.Store(k.Int(0), k.Float(0)) })
		k.Barrier()
		part.AtomicAdd(k.Int(0), id.To(dtype.F32))
		k.Barrier()
		k.If(first, func() { total.AtomicAdd(k.Int(0), part.Load(k.Int(0))) })

		const count = threads * blocks
		w, drawn := devicetest.Upload(t, d, []int32{0, 0, -1, -1, 0, 0, 2, 0, 0, 0}), devicetest.Output[uint32](t, d, count)
		sum, wide := devicetest.Upload(t, d, []float32{0.5}), devicetest.Upload(t, d, []uint64{1})
		run(t, d, k, blocks, w, drawn, sum, wide)
		var squares int32
		for i := range int32(count) {
			squares ^= i * i
		}
		equal(t, "words", devicetest.Download[int32](t, w), []int32{count, -40, count - 41, -1 << 16, 1<<16 - 1, squares, 5, 2 + 5*(count-1), 9, 1})
		equal(t, "tickets", slices.Sorted(slices.Values(devicetest.Download[uint32](t, drawn))), sequenceOf(count, func(i int) uint32 { return uint32(i) }))
		equal(t, "the sum", devicetest.Download[float32](t, sum), []float32{0.5 + count*(count-1)/2})
		equal(t, "the wide sum", devicetest.Download[uint64](t, wide), []uint64{uint64(1 + count*step)})
	})
}

// The CPU drivers would pass without the barrier's semantics or the decoration, so the test also reads the module.
func TestABarrierOrdersBuffers(t *testing.T) {
	const threads = 64
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		k := kernel.New(d.Info(), "mirror")
		k.SetThreads(threads)
		out, between, x := k.Buffer("out", dtype.U32), k.Buffer("between", dtype.U32), k.Buffer("x", dtype.U32)
		between.Store(k.Thread(), x.Load(k.Thread()))
		k.Barrier()
		out.Store(k.Thread(), between.Load(k.Int(threads-1).Sub(k.Thread())))
		built, err := k.Build()
		must(t, err)
		judge(t, d.Info(), built.Kernel)

		values, result := sequenceOf(threads, func(i int) uint32 { return uint32(i * i) }), devicetest.Output[uint32](t, d, threads)
		must(t, built.Run(t.Context(), d, 1, result, devicetest.Output[uint32](t, d, threads), devicetest.Upload(t, d, values)))
		slices.Reverse(values)
		equal(t, "out", devicetest.Download[uint32](t, result), values)
		if !spirv.IsBinary(built.Kernel.Code) {
			return
		}

		var text strings.Builder
		must(t, spvasm.Disassemble(&text, built.Kernel.Code, spvasm.DisassembleOptions{}))
		want := map[string][]string{
			"vulkan": {"OpDecorate %between Coherent", "OpControlBarrier %uint_2 %uint_2 %uint_328"},
			"opencl": {"OpControlBarrier %uint_2 %uint_2 %uint_776"},
		}
		equal(t, "the module", regexp.MustCompile(`OpControlBarrier.*|OpDecorate.*Coherent`).FindAllString(text.String(), -1), want[d.Info().Driver])
	})
}
