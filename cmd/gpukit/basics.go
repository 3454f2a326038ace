package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
)

func (b *bench) deviceChecks() ([]check, error) {
	checks := []check{{Name: "copies", run: b.checkCopies}}
	if b.gpu.Info().Format != device.PTX {
		return checks, nil
	}
	checks = append(checks,
		check{Name: "parameters", run: b.checkParameters},
		check{Name: "shared-memory", run: b.checkSharedMemory},
		check{Name: "compiler-log", run: b.checkCompilerLog},
		check{Name: "timing", run: b.checkTiming},
	)
	if b.runs(ptx.SM90) {
		checks = append(checks, check{Name: "clusters", run: b.checkClusters})
		for swizzle := range layout.Swizzle128B + 1 {
			checks = append(checks, check{
				Name: fmt.Sprintf("tensor-map/rows-of-%d-bytes", swizzle.Bytes()), Family: "tensor-map",
				run: func(ctx context.Context) (result, error) { return b.checkTensorMap(ctx, swizzle) },
			})
		}
	}
	return append(checks, check{Name: "trap", run: b.checkTrap, poisons: true}), nil
}

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(data) // It never fails.
	return data
}

// checkCopies works from many goroutines, whose threads are not the one that holds the context.
func (b *bench) checkCopies(context.Context) (result, error) {
	errs := make([]error, 16)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() {
			want, patch := randomBytes(1000+i<<18), randomBytes(i+1)
			buffer, err := device.Upload(b.gpu, want)
			if errs[i] = err; err != nil {
				return
			}
			copy(want[333:], patch)
			err = buffer.Slice(333, len(patch)).Write(patch)
			got, readErr := device.Download[byte](buffer)
			if errs[i] = errors.Join(err, readErr, buffer.Free()); errs[i] == nil && !bytes.Equal(got, want) {
				errs[i] = wrong("%d bytes came back changed", len(want))
			}
		})
	}
	group.Wait()
	return result{}, errors.Join(errs...)
}

// probe returns a kernel that starts with the registers out, its first parameter, t, its thread, and mine, that thread's word of out.
func probe(target ptx.Target, parameters, body string) device.Kernel {
	return device.Kernel{Block: device.Dim3{X: 32}, Code: fmt.Appendf(nil, `.version 8.0
.target %v
.address_size 64
.extern .shared .align 1024 .b8 dynamic[];
.visible .entry probe(.param .u64 output%s) {
	.reg .b64 out, mine, a; .reg .b32 t, x, y, z; .reg .b16 h; .reg .pred p;
	ld.param.u64 out, [output]; mov.u32 t, %%tid.x; mov.u32 x, %%ctaid.x; mad.lo.u32 x, x, 32, t; mad.wide.u32 mine, x, 4, out;
	%s
	ret;
}
`, target, parameters, body)}
}

// oldest is a target that every GPU runs whose driver the cuda device takes.
const oldest = ptx.SM52

func (b *bench) checkParameters(ctx context.Context) (result, error) {
	return b.compare(ctx, trial{
		kernel: probe(oldest, ", .param .u8 b, .param .f64 d, .param .u16 half, .param .align 16 .b8 s[32], .param .u32 w", `
	ld.param.u8 x, [b]; ld.param.u16 y, [half]; mad.lo.u32 x, x, 65537, y; ld.param.u32 y, [w]; xor.b32 x, x, y;
	ld.param.b64 a, [d]; mov.b64 {y, z}, a; add.u32 x, x, y; xor.b32 x, x, z; ld.param.u32 y, [s+28]; add.u32 x, x, y;
	ld.param.u64 a, [s+8]; mad.wide.u32 a, t, 4, a; ld.global.u32 y, [a]; add.u32 x, x, y; st.global.u32 [mine], x;`),
		input: randomBytes(256), outputBytes: 128,
		args: func(in, out device.Buffer) []device.Arg {
			s := device.Struct{Size: 32, Fields: []device.Field{{Offset: 8, Value: in.Slice(64, 128)}, {Offset: 28, Value: device.U32(77)}}}
			return []device.Arg{out, device.Value[uint8](201), device.F64(0.1), device.Value[uint16](54321), s, device.U32(0xdeadbeef)}
		},
	})
}

// checkSharedMemory takes all that a block can have, which is more than the 48 KB that it gets unasked.
func (b *bench) checkSharedMemory(ctx context.Context) (result, error) {
	// The simulator gives a block only what the kernel's target has, and these are the targets that have more than those before.
	target := oldest
	for _, t := range []ptx.Target{ptx.SM70, ptx.SM80, ptx.SM90} {
		if b.runs(t) {
			target = t
		}
	}
	kernel := probe(target, "", `
	mov.u32 z, %dynamic_smem_size; mov.u32 y, dynamic; add.u32 y, y, z; mad.lo.s32 x, t, -4, y; add.u32 z, z, t; st.shared.u32 [x+-4], z;
	bar.sync 0; mad.lo.s32 x, t, 4, y; ld.shared.u32 x, [x+-128]; st.global.u32 [mine], x;`)
	kernel.SharedBytes = min(b.gpu.Info().SharedBytes, b.sim.Info().SharedBytes) - 1024 // what the alignment may cost
	return b.compare(ctx, trial{kernel: kernel, outputBytes: 128})
}

func (b *bench) checkClusters(ctx context.Context) (result, error) {
	kernel := probe(ptx.SM90, "", `
	mov.u32 y, dynamic; mad.lo.u32 y, t, 4, y; st.shared.u32 [y], x; barrier.cluster.arrive; barrier.cluster.wait;
	mov.u32 z, %cluster_ctarank; xor.b32 z, z, 3; mapa.shared::cluster.u32 y, y, z; ld.shared::cluster.u32 x, [y]; st.global.u32 [mine], x;
	barrier.cluster.arrive; barrier.cluster.wait;`)
	kernel.SharedBytes, kernel.Cluster = 128, device.Dim3{X: 4}
	return b.compare(ctx, trial{kernel: kernel, blocks: 8, outputBytes: 8 * 128})
}

// checkTensorMap loads a box that hangs over two edges of its tensor, and copies out shared memory as it lies.
func (b *bench) checkTensorMap(ctx context.Context, swizzle layout.Swizzle) (result, error) {
	const rows, columns, stride, boxRows = 20, 68, 72, 16
	boxBytes := boxRows * swizzle.Bytes()
	kernel := probe(ptx.SM90, ", .param .align 64 .b8 map[128]", fmt.Sprintf(`
	setp.eq.u32 p, t, 0; mov.u32 y, dynamic; add.u32 z, y, %[1]d; cvta.param.u64 a, map;
	@p mbarrier.init.shared.b64 [z], 1; fence.proxy.async; bar.sync 0;
	@p mbarrier.arrive.expect_tx.shared.b64 _, [z], %[1]d;
	@p cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [y], [a, {%[2]d, 9}], [z];
	wait: mbarrier.try_wait.parity.shared.b64 p, [z], 0; @!p bra wait;
	mad.lo.u32 y, t, 4, y;
	copy: ld.shared.u32 x, [y]; st.global.u32 [mine], x; add.u32 y, y, 128; add.u64 mine, mine, 128; setp.lt.u32 p, y, z; @p bra copy;`,
		boxBytes, stride-swizzle.Bytes()/2))
	kernel.SharedBytes = boxBytes + 8
	return b.compare(ctx, trial{
		kernel: kernel, input: randomBytes(2 * rows * stride), outputBytes: boxBytes,
		args: func(in, out device.Buffer) []device.Arg {
			return []device.Arg{out, device.TensorMap{
				Buffer: in, Element: dtype.F16, Dims: []int{columns, rows}, Strides: []int{2 * stride},
				Box: []int{swizzle.Bytes() / 2, boxRows}, Swizzle: swizzle,
			}}
		},
	})
}

func (b *bench) checkCompilerLog(context.Context) (result, error) {
	program, err := b.gpu.Load(probe(oldest, "", "add.u32 x, x, undeclared;"))
	switch {
	case err == nil:
		return result{}, errors.Join(errors.New("PTX with an undeclared name was loaded"), program.Close())
	case !strings.Contains(err.Error(), "undeclared"):
		return result{}, fmt.Errorf("the error does not quote the undeclared name: %w", err)
	}
	return result{}, nil
}

// checkTiming wants the device's clock to follow the work, and not to run ahead of the host's.
func (b *bench) checkTiming(ctx context.Context) (_ result, err error) {
	program, err := b.gpu.Load(probe(oldest, ", .param .u32 turns", `
	ld.param.u32 y, [turns]; again: mad.lo.u32 x, x, x, y; sub.u32 y, y, 1; setp.ne.u32 p, y, 0; @p bra again;
	setp.ne.u64 p, out, 0; @p st.global.u32 [mine], x;`))
	if err != nil {
		return result{}, err
	}
	defer func() { err = errors.Join(err, program.Close()) }()
	var times [2]time.Duration
	for i, turns := range []uint32{1 << 10, 1 << 16} {
		times[i], err = recipe.Measure(func(runs int) (time.Duration, error) {
			start := time.Now()
			mean, err := program.Time(ctx, device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{device.Null, device.U32(turns)}}, runs)
			if wall := time.Since(start); mean*time.Duration(runs) > wall+wall/10 {
				return 0, fmt.Errorf("%d runs took %v each by the device's clock, and %v in all by the host's", runs, mean, wall)
			}
			return mean, err
		})
		if err != nil {
			return result{}, err
		}
	}
	if times[0] <= 0 || times[1] < 2*times[0] {
		return result{}, fmt.Errorf("a loop took %v, and one 64 times as long took %v", times[0], times[1])
	}
	return says("a loop took %v, and one 64 times as long %v", times[0], times[1])
}

// checkTrap also has the supervisor replace a worker whose context is poisoned, on every run.
func (b *bench) checkTrap(ctx context.Context) (result, error) {
	program, err := b.gpu.Load(probe(oldest, "", "trap;"))
	if err != nil {
		return result{}, err
	}
	if err = program.Launch(ctx, device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{device.Null}}); err == nil {
		return result{}, errors.New("a kernel that traps gave no error")
	}
	return says("reported as: %v", err)
}
