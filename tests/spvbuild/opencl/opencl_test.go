// Package opencl_test runs the SPIR-V builder's kernels on pocl, which cannot share a process with lavapipe.
package opencl_test

import (
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/opencl"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func TestUnsignedNumbersStayUnsigned(t *testing.T) {
	b := spvbuild.New(spvbuild.OpenCL)
	u64 := b.Uint(64)
	f := b.Kernel("probe", b.Pointer(spirv.StorageClassCrossWorkgroup, u64), b.Uint(32))
	out, zero := f.Param(0), f.Param(1)
	var want []uint64
	expect := func(value spirv.ID, wanted uint64) {
		f.Store(f.Element(out, f.U32(uint32(len(want)))), f.Convert(u64, value))
		want = append(want, wanted)
	}
	address := func(pointer spirv.ID) spirv.ID { return spirv.OpConvertPtrToU{Type: u64, Pointer: pointer}.Emit(f) }
	for _, c := range [][2]uint32{{8, 200}, {16, 40000}, {32, 3e9}} {
		typ := f.Uint(c[0])
		constant := f.Constant(typ, float64(c[1]))
		for _, index := range []spirv.ID{constant, f.Add(constant, f.Convert(typ, zero))} {
			expect(f.Sub(address(f.Element(out, index)), address(out)), 8*uint64(c[1]))
		}
	}
	rounds := f.Variable(zero)
	f.For(zero, f.U32(4e9), f.Add(zero, f.U32(15e8)), func(spirv.ID) { f.Store(rounds, f.Add(f.Load(rounds), f.U32(1))) })
	expect(f.Load(rounds), 3)
	expect(f.Shl(f.U32(1), f.Add(zero, f.U32(32))), 0)
	expect(f.Shl(f.U64(1), f.Add(zero, f.U32(40))), 1<<40)
	expect(f.Shr(f.Convert(u64, f.Add(zero, f.U32(96))), f.U32(4)), 6)
	expect(f.Shl(f.U32(1), f.Add(f.Convert(u64, zero), f.U64(1<<32+1))), 0)
	f.Return()
	code, err := b.Finish()
	testfiles.Must(t, err)
	testtool.MustValidate(t, code, spvbuild.OpenCL.String())

	d := drivers.Pocl(t, opencl.Options{})
	result := devicetest.Output[uint64](t, d, len(want))
	devicetest.Run(t, d, device.Kernel{Code: code, Name: "probe", Block: device.Dim3{X: 1}}, device.Dim3{X: 1}, result, device.U32(0))
	if got := devicetest.Download[uint64](t, result); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
