package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

// sample matches a few checks of each section, and all the quick ones but that of the clock, which a busy machine can fail.
const sample = `^device/([^t]|tensor|trap)|^examples/|^kernels/.*(softmax|wgmma_e5m2)|^instructions/(red|ex2|shfl.sync)$|` +
	`^targets/(gemm-small/bf16|gemm-int4|decoding-one|rmsnorm|copy)/|^recipes/(wgmma/e4m3-to-bf16|block-copy/i8(-as-sm_80)?/)|^bench/(mma/bf16|block-copy/f32/)|^tune/block-copy/f32/.*chunks-of-4096-bytes,2`

func examples(t *testing.T) string {
	files := testfiles.Files{}
	for _, name := range []string{"vecadd", "reduce", "softmax"} {
		files[name+".ptx"] = testfiles.Run(t, testtool.Root(t), "go", "run", "./examples/"+name)
	}
	return testfiles.New(t, files)
}

func checksOn(t *testing.T, gpu device.Device, r request, only string) []check {
	t.Helper()
	checks, err := newBench(r, gpu, func() {}).checks()
	testfiles.Must(t, err)
	pattern := regexp.MustCompile(only)
	if checks = slices.DeleteFunc(checks, func(c check) bool { return !pattern.MatchString(c.Name) }); len(checks) == 0 {
		t.Fatalf("no check matches %s", only)
	}
	return checks
}

func TestOnTheSimulator(t *testing.T) {
	folder := examples(t)
	t.Run("as users run it", func(t *testing.T) {
		got := kit(t.TempDir(), "--device sim --timeout 5m --examples "+folder+" --only "+sample)
		wantInOrder(t, got.Stdout, "its times say nothing about a GPU", "ok device/trap reported as: trap", "\nGEMM, M up to 64 1 of 16 - ", "ok kernels/",
			"\nblock-copy/f32/4096 2 ",
			"\ndevice 10 0 0 0 0 0\ntargets 5 0 0 0 0 0\nkernels 2 0 0 0 0 0\nexamples 3 0 0 0 0 0\nrecipes 3 0 0 0 0 0\ninstructions 3 0 0 0 0 0\nbench 2 0 0 0 0 0\ntune 1 0 0 0 0 0\n")
		if got.Code != cli.ExitOK {
			t.Errorf("exit code %d", got.Code)
		}
	})
	t.Run("a GPU that computes wrongly fails every check", func(t *testing.T) {
		for _, c := range checksOn(t, spoiling{sim.Config{}.Open()}, request{Sections: sections, Examples: folder}, sample) {
			computes := c.Name != "device/compiler-log" && c.Name != "device/trap"
			if r := c.outcome(); computes && (r.Status != failed || r.Poisoned || r.Timing != nil || r.Bursts != nil) {
				t.Errorf("%s: %v", c.Name, r)
			}
		}
	})
	t.Run("ptxas takes what an H100 is given", func(t *testing.T) {
		gpu := hopper{sim.Config{}.Open(), func(k device.Kernel) {
			if !strings.Contains(string(k.Code), "undeclared") {
				testtool.MustAssemble(t, k.Code, "sm_90a")
			}
		}}
		for _, c := range checksOn(t, gpu, request{Sections: []string{"device", "kernels", "examples"}, Examples: folder}, `^device/|^examples/|softmax|wgmma_e5m2|tcgen05_f16$`) {
			want := passed
			if strings.Contains(c.Name, "sm100") {
				want = skipped
			}
			if r := c.outcome(); r.Status != want && !strings.Contains(r.Detail, "a loop took") {
				t.Errorf("%s: %v", c.Name, r)
			}
		}
	})
}

// A spoiling device flips a high bit in every word that is read from it.
type spoiling struct{ device.Device }

type spoiledMemory struct{ device.Memory }

func (s spoiling) Alloc(size int) (device.Buffer, error) {
	b, err := s.Device.Alloc(size)
	b.Memory = spoiledMemory{b.Memory}
	return b, err
}

func (m spoiledMemory) Read(dst []byte, offset int) error {
	err := m.Memory.Read(dst, offset)
	for i := 2; i < len(dst); i += 4 {
		dst[i] ^= 0x40
	}
	return err
}

func (s spoiling) Load(k device.Kernel) (device.Program, error) {
	program, err := s.Device.Load(k)
	return spoiledProgram{program}, err
}

func (s spoiling) NewStream() device.Stream { return spoiledStream{s.Device.NewStream()} }

type spoiledStream struct{ device.Stream }

func (s spoiledStream) Copy(dst, src device.Buffer) {
	s.Stream.Copy(unspoiled(dst).(device.Buffer), unspoiled(src).(device.Buffer))
}

type spoiledProgram struct{ device.Program }

func (p spoiledProgram) Launch(ctx context.Context, l device.Launch) error {
	return p.Program.Launch(ctx, unspoiledLaunch(l))
}

func (p spoiledProgram) Bind(l device.Launch) (device.Call, error) {
	return p.Program.Bind(unspoiledLaunch(l))
}

func unspoiledLaunch(l device.Launch) device.Launch {
	l.Args = slices.Clone(l.Args)
	for i, arg := range l.Args {
		l.Args[i] = unspoiled(arg)
	}
	return l
}

// unspoiled gives the simulator its own buffers back.
func unspoiled(arg device.Arg) device.Arg {
	switch a := arg.(type) {
	case device.Buffer:
		if m, ok := a.Memory.(spoiledMemory); ok {
			a.Memory = m.Memory
		}
		return a
	case device.TensorMap:
		a.Buffer = unspoiled(a.Buffer).(device.Buffer)
		return a
	case device.Struct:
		a.Fields = slices.Clone(a.Fields)
		for i, f := range a.Fields {
			a.Fields[i].Value = unspoiled(f.Value)
		}
		return a
	}
	return arg
}

// A hopper is the simulator, passing for an H100.
type hopper struct {
	device.Device
	loads func(device.Kernel)
}

func (h hopper) Info() device.Info {
	info := h.Device.Info()
	info.Driver, info.Target, info.Multiprocessors = "cuda", "sm_90a", 132
	return info
}

func (h hopper) Load(k device.Kernel) (device.Program, error) {
	h.loads(k)
	return h.Device.Load(k)
}

func TestAnH100sChecks(t *testing.T) {
	var names []string
	for _, c := range checksOn(t, hopper{Device: sim.Config{}.Open()}, request{Sections: sections}, "") {
		if slices.Contains(names, c.Name) || strings.Contains(c.Name, "/tcgen05/") {
			t.Errorf("%s is listed twice, or is for another GPU", c.Name)
		}
		names = append(names, c.Name)
	}
	wantInOrder(t, strings.Join(names, "\n"), "device/clusters", "targets/gemm-large/bf16/3000x5000x2040", "targets/gemm-int4/int4/16x4096x14336", "targets/vulkan/", "targets/llm/",
		"recipes/wgmma/e4m3-to-f32/128x256x16384", "recipes/mma/f16-to-f16/",
		"instructions/cvt-boundaries", "bench/wgmma/bf16-to-bf16/4096x4096x4096/", "bench/wgmma/e4m3-to-bf16/16x8192x8192/", "bench/block-copy/f32/268435456/",
		"tune/wgmma/bf16-to-bf16/8192x8192x8192/")
}

func TestAnOldDriverGetsTheLowestVersion(t *testing.T) {
	const text = ".version 9.2\n.target sm_90a\n.address_size 64\n.entry k() { .reg .b32 x; .reg .b16 h; %s ret; }"
	for body, want := range map[string]string{"": ".version 8.0\n", "fma.rn.oob.f16 h, h, h, h;": ".version 8.1\n"} {
		got, err := new(bench).forThisGPU("k", fmt.Appendf(nil, text, body))
		if err != nil || !strings.HasPrefix(string(got), want) {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestOnLavapipe(t *testing.T) {
	for _, c := range checksOn(t, drivers.Lavapipe(t), request{Sections: sections}, `^device/|^recipes/coop-matrix/i8/200x`) {
		if r := c.outcome(); r.Status != passed {
			t.Errorf("%s: %v", c.Name, r)
		}
	}
}
