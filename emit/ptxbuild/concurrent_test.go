package ptxbuild_test

import (
	"bytes"
	"sync"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// Builders share only the table of spellings that have been seen, which these fill at the same time.
func TestBuildersInSeparateGoroutines(t *testing.T) {
	types := []ptx.Type{ptx.U8, ptx.S16, ptx.S32, ptx.U64, ptx.F16, ptx.BF16, ptx.F32, ptx.F64, ptx.E4M3, ptx.E2M1}
	var texts [8][]byte
	var builders sync.WaitGroup
	for i := range texts {
		builders.Go(func() {
			k := newScene(ptx.SM100a)
			for _, from := range types {
				for _, to := range types {
					k.Store(ptx.Global, k.address, k.Convert(to, k.Load(ptx.Global, from, k.address)))
				}
			}
			k.Inline("brev.b32 %0, %0;", k.u)
			k.Schedule(ptxbuild.MostParallelism)
			var err error
			if texts[i], err = k.Module().Text(); err != nil {
				t.Error(err)
			}
		})
	}
	builders.Wait()
	for i, text := range texts {
		if !bytes.Equal(text, texts[0]) {
			t.Errorf("builder %d wrote another text", i)
		}
	}
}
