package kernel_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/tensor"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// judge has the vendor's tool accept a kernel.
func judge(t testing.TB, on device.Info, k device.Kernel) {
	t.Helper()
	switch on.Driver {
	case "vulkan":
		testtool.MustValidate(t, k.Code, spvbuild.Vulkan1_3.String())
	case "opencl":
		testtool.MustValidate(t, k.Code, spvbuild.OpenCL.String())
	default:
		testtool.MustAssemble(t, k.Code, cmp.Or(on.Target, "sm_90"))
	}
}

// run builds a kernel, has it judged, and launches it.
func run(t testing.TB, d device.Device, k *kernel.Kernel, size int, args ...device.Arg) {
	t.Helper()
	runFor(t, d, d.Info(), k, size, args...)
}

// runFor is run for a kernel that was written for another target that the device runs.
func runFor(t testing.TB, d device.Device, on device.Info, k *kernel.Kernel, size int, args ...device.Arg) {
	t.Helper()
	built, err := k.Build()
	must(t, err)
	judge(t, on, built.Kernel)
	must(t, built.Run(t.Context(), d, size, args...))
}

func equal[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d elements, want %d", what, len(got), len(want))
	}
	for i := range got {
		if got[i] != want[i] {
			t.Errorf("%s: element %d is %v, want %v", what, i, got[i], want[i])
			return
		}
	}
}

func sequenceOf[T any](n int, f func(i int) T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func TestNarrowStoresTouchNoOtherByte(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const count = 301
		k := kernel.New(d.Info(), "narrow")
		bytes, halves, add := k.Buffer("bytes", dtype.U8), k.Buffer("halves", dtype.I16), k.Param("add", dtype.I16)
		k.Buffer("unused", dtype.E4M3)
		k.Each(func(i kernel.Value) {
			bytes.Store(i, bytes.Load(i).Add(i.To(dtype.U8)))
			halves.Store(i, i.To(dtype.I16).Add(add))
		})
		b, h := devicetest.Output[uint8](t, d, count+8), devicetest.Output[int16](t, d, count+2)
		run(t, d, k, count, b.Slice(3, count), h.Slice(2, 2*count), device.Value[int16](-7), device.Null)
		poison := slices.Repeat([]uint8{devicetest.Poison}, 5)
		equal(t, "bytes", devicetest.Download[uint8](t, b), slices.Concat(poison[:3], sequenceOf(count, func(i int) uint8 { return uint8(i - 1) }), poison))
		equal(t, "halves", devicetest.Download[int16](t, h), slices.Concat([]int16{-1}, sequenceOf(count, func(i int) int16 { return int16(i - 7) }), []int16{-1}))
	})
}

func TestTensorsTakeAnyView(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const rows, columns = 3, 512
		host, err := tensor.New(dtype.BF16, sequenceOf(rows*3*columns, func(i int) float32 { return float32(i%23 - 9) }), rows, 3*columns)
		must(t, err)
		all, err := tensor.Upload(d, host)
		must(t, err)
		sums, err := tensor.Alloc(d, dtype.F32, 2, rows)
		must(t, err)

		k := kernel.New(d.Info(), "dot")
		k.SetThreads(64)
		out, a, b := k.Tensor("out", dtype.F32, 2), k.Tensor("a", dtype.BF16, 2), k.Tensor("b", dtype.BF16, 2)
		row, at := k.Block(), k.Thread().Mul(k.Int(8))
		products := a.Row(row).LoadVector(at, 8).To(dtype.F32).Mul(b.Row(row).LoadVector(at, 8).To(dtype.F32))
		sum, top := k.BlockSum(products.Sum()), k.BlockMax(products.Largest())
		k.If(k.Thread().Equal(k.Int(0)), func() {
			out.Store(sum.Div(a.Extent(-1).To(dtype.F32)), row, k.Int(0))
			out.Store(top, row, k.Int(1))
		})
		run(t, d, k, rows, kernel.View(sums.Transposed()), kernel.View(all.Columns(8, 8+columns)), kernel.View(all.Columns(600, 600+columns)))

		want := make([]float32, 2*rows)
		for r := range rows {
			for c := range columns {
				product := float32(host.At(r, 8+c) * host.At(r, 600+c))
				want[r], want[rows+r] = want[r]+product/columns, max(want[rows+r], product)
			}
		}
		equal(t, "means and maxima", devicetest.Download[float32](t, sums.Buffer), want)
	})
}

func TestSharedMemoryOfEveryWidth(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const threads = 64
		types := []dtype.Type{dtype.U8, dtype.F16, dtype.F32, dtype.I64}
		k := kernel.New(d.Info(), "reverse")
		k.SetThreads(threads)
		out, own := k.Buffer("out", dtype.I32), k.Thread()
		var want []int32
		for i, typ := range types {
			shared := k.Shared("staged", typ, threads)
			shared.Store(k.Int(threads-1).Sub(own), own)
			k.Barrier()
			out.From(own).Store(k.Int(i*threads), shared.Load(own).Add(shared.LoadVector(own.And(k.Int(threads-4)), 4).Lane(1)))
			want = append(want, sequenceOf(threads, func(i int) int32 { return int32(threads - 1 - i + threads - 1 - (i&^3 + 1)) })...)
		}
		got := devicetest.Output[int32](t, d, len(want))
		run(t, d, k, 1, got)
		equal(t, "reversed", devicetest.Download[int32](t, got), want)
	})
}

func TestControlFlow(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const count, from = 40, -5
		k := kernel.New(d.Info(), "flow")
		out, first := k.Buffer("out", dtype.I64), k.Param("first", dtype.I64)
		k.Each(func(i kernel.Value) {
			sum, left := k.Var(first), k.Var(i)
			k.For(k.Int(from), i.To(dtype.I32), k.Int(2), func(j kernel.Value) {
				k.If(j.Equal(k.Int(3)), k.Continue)
				k.If(j.Greater(k.Int(20)), k.Break)
				sum.Set(sum.Get().Add(j.To(dtype.I64)))
			})
			k.While(func() kernel.Cond { return left.Get().Greater(k.Int(0)) }, func() {
				k.IfElse(left.Get().And(k.Int(1)).Equal(k.Int(1)), func() { sum.Set(sum.Get().Mul(k.Int(3))) }, func() { sum.Set(sum.Get().Neg()) })
				left.Set(left.Get().Shr(k.Int(1)))
			})
			k.If(i.Equal(k.Int(7)), k.Return)
			out.Store(i, sum.Get())
		})
		got := devicetest.Output[int64](t, d, count)
		run(t, d, k, count, got, device.Value[int64](1<<40))
		equal(t, "sums", devicetest.Download[int64](t, got), sequenceOf(count, func(i int) int64 {
			sum := int64(1 << 40)
			for j := from; j < min(i, 21); j += 2 {
				if j != 3 {
					sum += int64(j)
				}
			}
			for left := i; left > 0; left /= 2 {
				sum *= []int64{-1, 3}[left%2]
			}
			return map[bool]int64{true: -1, false: sum}[i == 7]
		}))
	})
}

func TestALargeGridIsFolded(t *testing.T) {
	d := drivers.Lavapipe(t)
	const blocks = math.MaxUint16 + 2
	k := kernel.New(d.Info(), "count")
	k.SetThreads(32)
	out := k.Buffer("out", dtype.U32)
	k.If(k.Thread().Equal(k.Int(0)), func() { out.Store(k.Block(), k.Size().Sub(k.Block())) })
	got := devicetest.Output[uint32](t, d, blocks+1)
	run(t, d, k, blocks, got)
	equal(t, "blocks", devicetest.Download[uint32](t, got), append(sequenceOf(blocks, func(i int) uint32 { return uint32(blocks - i) }), math.MaxUint32))
}

// epilogue is written once, for kernels that each builder has begun. It declares its arguments inside their control flow.
func epilogue(k *kernel.Kernel, x, i kernel.Value) kernel.Value {
	return x.MulAdd(k.Param("scale", dtype.F32), k.Tensor("bias", dtype.BF16, 1).Load(i).To(dtype.F32))
}

func TestAKernelOfABuilderBorrowsTheVocabulary(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const count = 20
		var (
			k     *kernel.Kernel
			build func() (device.Kernel, error)
		)
		if d.Info().Format == device.PTX {
			f := ptxbuild.New(ptx.SM90).Kernel("own")
			f.Block(32)
			data, n := f.Pointer("data"), f.Param("n", ptx.U32)
			k, build = kernel.OnPTX(f), f.Build
			f.If(f.Compare(ptx.CmpLT, ptx.TidX, n), func() {
				at := f.Index(data, ptx.TidX, 4)
				f.Store(ptx.Global, at, epilogue(k, k.FromPTX(dtype.F32, f.Load(ptx.Global, ptx.F32, at)), k.FromPTX(dtype.U32, ptx.TidX)).PTX()...)
			})
		} else {
			var f *spvbuild.Function
			var data, n spirv.ID
			if d.Info().Driver == "opencl" {
				b := spvbuild.New(spvbuild.OpenCL)
				f = b.Kernel("own", b.Pointer(spirv.StorageClassCrossWorkgroup, b.Float(32)), b.Uint(32))
				f.Mode(spirv.ExecutionModeLocalSizeWith(32, 1, 1))
				data, n = f.Param(0), f.Param(1)
			} else {
				f = spvbuild.New(spvbuild.Vulkan1_3).Compute("own", 32, 1, 1)
				n = f.Load(f.Member(f.PushConstants(f.Uint(32)), 0))
				data = f.StorageBuffer(0, 0, f.Float(32))
			}
			k, build = kernel.OnSPIRV(f), f.Build
			i := k.Thread().SPIRV()[0]
			f.If(f.Less(i, n), func() {
				at := f.Element(data, i)
				f.Store(at, epilogue(k, k.FromSPIRV(dtype.F32, f.Load(at)), k.FromSPIRV(dtype.U32, i)).SPIRV()[0])
			})
		}
		code, err := build()
		must(t, err)
		judge(t, d.Info(), code)

		host, err := tensor.New(dtype.BF16, sequenceOf(2*count, func(i int) float32 { return float32(i) }), count, 2)
		must(t, err)
		bias, err := tensor.Upload(d, host)
		must(t, err)
		extra, err := k.Signature().Args(device.F32(3), kernel.View(bias.Index(1, 1)))
		must(t, err)
		data := devicetest.Upload(t, d, sequenceOf(count, func(i int) float32 { return float32(i) }))
		devicetest.Run(t, d, code, device.Dim3{X: 1}, append([]device.Arg{data, device.U32(count)}, extra...)...)
		equal(t, "results", devicetest.Download[float32](t, data), sequenceOf(count, func(i int) float32 { return float32(3*i + 2*i + 1) }))
	})
}

// TestALoadKeepsItsValueAcrossBarriers is for pocl 7.1, which would rather load again than keep a value.
func TestALoadKeepsItsValueAcrossBarriers(t *testing.T) {
	drivers.Everywhere(t, func(t *testing.T, d device.Device) {
		const threads = 64
		k := kernel.New(d.Info(), "kept")
		k.SetThreads(threads)
		out, data, shared, own := k.Buffer("out", dtype.U32), k.Buffer("data", dtype.U32), k.Shared("shared", dtype.U32, threads), k.Thread()
		shared.Store(own, own)
		k.Barrier()
		fromShared, fromGlobal := shared.Load(own.Xor(k.Int(1))), data.Load(own)
		k.Barrier()
		shared.Store(own, k.Int(0))
		data.Store(own, k.Int(0))
		k.Barrier()
		out.Store(own, fromShared.Add(fromGlobal).Add(shared.Load(own.Xor(k.Int(2)))))
		got := devicetest.Output[uint32](t, d, threads)
		run(t, d, k, 1, got, devicetest.Upload(t, d, slices.Repeat([]uint32{1000}, threads)))
		equal(t, "sums", devicetest.Download[uint32](t, got), sequenceOf(threads, func(i int) uint32 { return uint32(1000 + (i ^ 1)) }))
	})
}
