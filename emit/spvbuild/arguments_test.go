package spvbuild_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
)

func TestPushConstantsGrowAfterTheirLastMember(t *testing.T) {
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("grown", 8, 2, 1)
	f.Load(f.Member(f.PushConstants(f.Uint(32), f.Vector(f.Uint(32), 3)), 0))
	out := f.StorageBuffer(0, 4, f.Float(32))
	// The type f32 follows the struct, so a u32 stands in for it.
	f.Store(f.Element(out, f.AddPushConstant(f.Uint(32))()), f.Exp(f.Log(f.AddPushConstant(f.Float(32))())))
	next := f.NextBinding()
	kernel, err := f.Build()
	if err != nil {
		t.Fatal(err)
	}
	testtool.MustValidate(t, kernel.Code, spvbuild.Vulkan1_3.String())
	m, err := spirv.Decode(kernel.Code)
	if err != nil {
		t.Fatal(err)
	}
	var offsets []uint32
	for _, in := range spirv.All[*spirv.OpMemberDecorate](m) {
		words, _ := in.Append(nil)
		offsets = append(offsets, words[len(words)-1])
	}
	if !slices.Equal(offsets, []uint32{0, 16, 0, 28, 32}) || next != 5 || kernel.Name != "grown" || kernel.Block != (device.Dim3{X: 8, Y: 2, Z: 1}) {
		t.Errorf("the offsets are %v and the next binding %d, in %s with blocks of %v", offsets, next, kernel.Name, kernel.Block)
	}
}

func TestMathsAndGroupsRefuseWrongOperands(t *testing.T) {
	for want, mistake := range map[string]func(f *spvbuild.Function){
		"Rsqrt: it is given":         func(f *spvbuild.Function) { f.Rsqrt(f.U32(1)) },
		"only for f16 and f32":       func(f *spvbuild.Function) { f.Exp(f.Constant(f.Float(64), 1)) },
		"all of one type":            func(f *spvbuild.Function) { f.Fma(f.F32(1), f.F32(1), f.U32(1)) },
		"needs a u32":                func(f *spvbuild.Function) { f.Decode(minifloat.F16, f.F32(1)) },
		"one of minifloat's formats": func(f *spvbuild.Function) { f.Encode(0, f.F32(1)) },
		"a reduction that suits it":  func(f *spvbuild.Function) { f.SubgroupReduce(spvbuild.ReduceSignedMin, f.F32(1)) },
		"cannot be cut into teams": func(f *spvbuild.Function) {
			f.TeamReduce(spvbuild.ReduceAdd, f.F32(1), f.WorkgroupScratch(f.Float(32)), 3)
		},
		"numbers of 32 bits":          func(f *spvbuild.Function) { f.AddPushConstant(f.Uint(64)) },
		"call Uint(32) before PushCo": func(f *spvbuild.Function) { f.PushConstants(f.Float(64)); f.AddPushConstant(f.Float(32)) },
	} {
		f := spvbuild.New(spvbuild.Vulkan1_3).Compute("main", 8, 1, 1)
		mistake(f)
		if _, err := f.Build(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
