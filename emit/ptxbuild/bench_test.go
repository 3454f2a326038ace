package ptxbuild_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// small builds a bounds-checked vector add.
func small() *ptxbuild.Function {
	k := ptxbuild.New(ptx.SM80).Kernel("vecadd")
	a, b, c, n := k.Pointer("a"), k.Pointer("b"), k.Pointer("c"), k.Param("n", ptx.U32)
	i := k.GlobalID(ptxbuild.X)
	k.If(k.Compare(ptx.CmpLT, i, n), func() {
		x := k.Load(ptx.Global, ptx.F32, k.Index(a, i, 4))
		y := k.Load(ptx.Global, ptx.F32, k.Index(b, i, 4))
		k.Store(ptx.Global, k.Index(c, i, 4), k.Add(x, y))
	})
	return k
}

// large builds one block of five instructions for each step, each result in a fresh register.
func large(steps int) *ptxbuild.Function {
	k := ptxbuild.New(ptx.SM80).Kernel("large")
	p, scale := k.Pointer("p"), k.Param("scale", ptx.F32)
	sum := scale
	for range steps {
		p = k.Add(p, ptx.Imm(4))
		x := k.Load(ptx.Global, ptx.F32, p)
		sum = k.Add(k.Mad(x, scale, sum), x)
		k.Store(ptx.Global, p, sum)
	}
	return k
}

const largeSteps = 19_999

func benchmarkText(b *testing.B, build func() *ptxbuild.Function) {
	instructions := len(build().Stream().Function().Body)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := build().Module().Text(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*instructions), "ns/instruction")
}

func BenchmarkBuildAndPrint(b *testing.B) {
	b.Run("small", func(b *testing.B) { benchmarkText(b, small) })
	b.Run("large", func(b *testing.B) { benchmarkText(b, func() *ptxbuild.Function { return large(largeSteps) }) })
}

func BenchmarkSchedule(b *testing.B) {
	for name, steps := range map[string]int{"small": 5, "large": largeSteps} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				k := large(steps)
				b.StartTimer()
				k.Schedule(ptxbuild.MostParallelism)
			}
		})
	}
}
