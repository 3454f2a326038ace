package sim_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
)

// A snippet is the body of a kernel. It starts with %t its thread, %b its block, %s the address of 16 KiB of
// shared memory, %in and %out two buffers of 4096 words, the first counting up from 0, and %mine the word
// of %out for this thread of the grid. When it ends it stores %v there.
type snippet struct {
	name, target, module, body string
	directives                 string // of the kernel
	threads, blocks, cluster   int
	cooperative                bool
	config                     sim.Config
	// tensorMap makes the parameter whose generic address is %map.
	tensorMap func(in, out device.Buffer) device.TensorMap

	want  func(i int) int // the words of %out, for each thread or else up to words
	words int
	fault sim.Fault // and then says is part of the report
	says  string
}

const bufferWords = 4096

func (s snippet) text() string {
	if s.target == "" {
		s.target = "sm_90a"
	}
	store := "st.global.u32 [%mine], %v;"
	if s.words > 0 {
		store = ""
	}
	if strings.Contains(s.body, "%map") {
		s.body = "cvta.param.u64 %map, map; " + s.body
	}
	return fmt.Sprintf(`.version 9.0
.target %s
.address_size 64
%s
.entry k(.param .u64 in, .param .u64 out, .param .align 64 .b8 map[128]) %s {
.shared .align 1024 .b8 smem[16384];
.reg .b32 %%t, %%b, %%s, %%v, %%r<40>; .reg .b64 %%in, %%out, %%mine, %%map, %%d<8>; .reg .pred %%p<4>; .reg .b16 %%h<2>;
ld.param.u64 %%in, [in]; ld.param.u64 %%out, [out];
mov.u32 %%t, %%tid.x; mov.u32 %%b, %%ctaid.x; mov.u32 %%s, smem; mov.u32 %%v, %%ntid.x;
mad.lo.u32 %%v, %%v, %%b, %%t; mad.wide.u32 %%mine, %%v, 4, %%out; mov.u32 %%v, 0; setp.eq.u32 %%p0, %%t, 0;
%s
%s
}
`, s.target, s.module, s.directives, s.body, store)
}

func (s snippet) launch(ctx context.Context, t *testing.T) ([]int32, error) {
	d := s.config.Open()
	counting := make([]int32, bufferWords)
	for i := range counting {
		counting[i] = int32(i)
	}
	in, out := devicetest.Upload(t, d, counting), devicetest.Upload(t, d, make([]int32, bufferWords))
	var tensorMap device.Arg = device.Struct{Size: device.TensorMapBytes}
	if s.tensorMap != nil {
		tensorMap = s.tensorMap(in, out)
	}
	kernel := device.Kernel{Code: []byte(s.text()), Block: device.Dim3{X: s.threads}, Cluster: device.Dim3{X: s.cluster}}
	program, err := d.Load(kernel)
	if err == nil {
		err = program.Launch(ctx, device.Launch{Grid: device.Dim3{X: max(s.blocks, s.cluster, 1)}, Args: []device.Arg{in, out, tensorMap}, Cooperative: s.cooperative})
	}
	return devicetest.Download[int32](t, out), err
}

func checkSnippets(t *testing.T, snippets []snippet) {
	for _, s := range snippets {
		t.Run(s.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			got, err := s.launch(ctx, t)
			if s.fault != "" {
				if !errors.Is(err, s.fault) || !strings.Contains(err.Error(), s.says) {
					t.Fatalf("got %v\nwant %v with %q", err, s.fault, s.says)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if s.words == 0 {
				s.words = max(s.threads, 1) * max(s.blocks, s.cluster, 1)
			}
			for i := range s.words {
				if want := int32(s.want(i)); got[i] != want {
					t.Fatalf("word %d is %d (%#[2]x), want %d (%#[3]x)", i, got[i], want)
				}
			}
		})
	}
}

// edited returns a snippet with one piece of its body replaced, and the fault that this brings, if any.
func (s snippet) edited(name, from, to string, fault sim.Fault, says string) snippet {
	if !strings.Contains(s.body, from) {
		panic(s.name + " has no " + from)
	}
	s.name, s.body, s.fault, s.says = s.name+"/"+name, strings.Replace(s.body, from, to, 1), fault, says
	return s
}

func always(n int) func(int) int { return func(int) int { return n } }
func same(i int) int             { return i }
