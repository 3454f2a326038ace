// Command compute writes a Vulkan compute shader for y = a*x + y to standard output.
package main

import (
	"log"
	"os"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func saxpy() ([]byte, error) {
	b := spvbuild.New(spvbuild.Vulkan1_3)
	f32 := b.Float(32)
	x, y := b.StorageBuffer(0, 0, f32), b.StorageBuffer(0, 1, f32)
	push := b.PushConstants(f32)

	f := b.Compute("main", 64, 1, 1)
	i := f.Extract(f.Builtin(spirv.BuiltInGlobalInvocationId), 0)
	f.If(f.Less(i, f.Length(y)), func() {
		a, out := f.Load(f.Member(push, 0)), f.Element(y, i)
		f.Store(out, f.Add(f.Mul(a, f.Load(f.Element(x, i))), f.Load(out)))
	})
	f.Return()
	return b.Finish()
}

func main() {
	module, err := saxpy()
	if err == nil {
		_, err = os.Stdout.Write(module)
	}
	if err != nil {
		log.Fatal(err)
	}
}
