package spirv_test

import (
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// onBothSizes runs a benchmark on a small shader and on libclc's module, and reports the time for one instruction.
func onBothSizes(b *testing.B, prepare func(b *testing.B, data []byte) func()) {
	for _, size := range []string{"small", "large"} {
		b.Run(size, func(b *testing.B) {
			data := shader(b, 20)
			if size == "large" {
				data = testtool.Libclc(b)
			}
			count := len(mustDecode(b, data).Instructions)
			run := prepare(b, data)
			b.ReportAllocs()
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/instruction")
		})
	}
}

// BenchmarkWalk finds every operand, as spvBinaryParse does.
func BenchmarkWalk(b *testing.B) {
	onBothSizes(b, func(b *testing.B, data []byte) func() {
		return func() {
			if _, err := walkAll(data); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	onBothSizes(b, func(b *testing.B, data []byte) func() { return func() { mustDecode(b, data) } })
}

func BenchmarkEncode(b *testing.B) {
	onBothSizes(b, func(b *testing.B, data []byte) func() {
		module := mustDecode(b, data)
		return func() {
			if _, err := module.Bytes(); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkAppend encodes into a buffer that it uses again.
func BenchmarkAppend(b *testing.B) {
	onBothSizes(b, func(b *testing.B, data []byte) func() {
		module, words := mustDecode(b, data), make([]uint32, 0, len(data)/4)
		return func() {
			if _, err := module.Append(words); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	onBothSizes(b, func(b *testing.B, data []byte) func() {
		return func() {
			if faults := spirv.Check(data, spirv.Core()); faults != nil {
				b.Fatal(faults)
			}
		}
	})
}

func BenchmarkEmit(b *testing.B) {
	for _, size := range []struct {
		name  string
		steps int
	}{{"small", 20}, {"large", 20_000}} {
		b.Run(size.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				shader(b, size.steps)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*5*size.steps), "ns/instruction")
		})
	}
}
