// Package contract holds every device to what package device promises. It does not import
// package testing, so that the GPU kit runs on hardware just what the tests run without.
package contract

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// A Case is one promise, or a few that belong together.
type Case struct {
	Name  string
	check func(*trial)
}

// Cases returns the whole contract.
func Cases() []Case {
	return []Case{
		{"arguments", checkArguments},
		{"order", checkOrder},
		{"transfers", checkTransfers},
		{"bad-commands", checkBadCommands},
		{"sticky-errors", checkStickyErrors},
		{"events", checkEvents},
		{"calls", checkCalls},
		{"launch-modes", checkLaunchModes},
		{"graphs", checkGraphs},
		{"graph-memory", checkGraphMemory},
		{"bad-captures", checkBadCaptures},
		{"pool", checkPool},
		{"random-work", checkRandomWork},
		{"goroutines", checkGoroutines},
		{"contexts", checkContexts},
		{"ending-while-queued", checkEndingWhileQueued},
		{"ending-twice", checkEndingTwice},
		{"closing-while-busy", checkClosingWhileBusy},
		{"two-devices", checkTwoDevices},
	}
}

// Run checks a case on a device that it opens and closes. It may open a second.
func (c Case) Run(ctx context.Context, open func() (device.Device, error)) error {
	return catch(func() {
		t := newTrial(ctx, open)
		defer t.finish()
		c.check(t)
	})
}

// A breach is a broken promise. It unwinds to catch.
type breach struct{ error }

func catch(f func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case breach:
			err = r.error
		default:
			panic(r)
		}
	}()
	f()
	return nil
}

// failf names the line of the case that it was called for.
func failf(format string, args ...any) {
	where := ""
	for skip := 1; where == ""; skip++ {
		if _, file, line, ok := runtime.Caller(skip); !ok || filepath.Base(file) != "contract.go" {
			where = fmt.Sprintf("%s:%d", filepath.Base(file), line)
		}
	}
	panic(breach{fmt.Errorf("%s: %w", where, fmt.Errorf(format, args...))})
}

func succeed(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		failf("%w", err)
	}
}

func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func wantText(err error, texts ...string) {
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			failf("got the error %v; want one with %q", err, text)
		}
	}
}

func wantIs(target error, errs ...error) {
	for i, err := range errs {
		if !errors.Is(err, target) {
			failf("error %d of %d is %v; want %v", i+1, len(errs), err, target)
		}
	}
}

func wantEqual[T comparable](got, want []T) {
	if len(got) != len(want) {
		failf("got %d values; want %d", len(got), len(want))
	}
	if slices.Equal(got, want) {
		return
	}
	for i := range want {
		if got[i] != want[i] {
			failf("value %d of %d is %v; want %v", i, len(want), got[i], want[i])
		}
	}
}

var (
	//go:embed step.ptx
	stepPTX string
	//go:embed step_vulkan.spvasm
	stepVulkan []byte
	//go:embed step_opencl.spvasm
	stepOpenCL []byte
)

const (
	// block is the threads of a block of the kernel, and words the length of most buffers.
	block = 32
	words = 2 * block
	// slow turns make a launch last. lavapipe ends any loop after 65,535.
	slow = 20_000
)

// Kernel returns the contract's kernel for a device. It takes two buffers of 32-bit words, out and in, then a u32 add,
// an f32 more and a u32 turns. Each of its threads, 32 to a block, sets a word of out to that of in after so many turns of x = 3x + add + more.
func Kernel(on device.Info) (k device.Kernel, err error) {
	switch {
	case on.Driver == "vulkan":
		k.Code, err = spvasm.Assemble(stepVulkan, spvasm.AssembleOptions{Version: spirv.Version1_3})
	case on.Format == device.SPIRV:
		k.Code, err = spvasm.Assemble(stepOpenCL, spvasm.AssembleOptions{Version: spirv.Version1_0})
	case on.Target == "" || strings.HasSuffix(on.Target, "a"):
		k.Code = []byte(strings.NewReplacer("7.0", "7.8", "sm_75", "sm_90", "// griddepcontrol", "griddepcontrol").Replace(stepPTX))
	default:
		k.Code = []byte(stepPTX)
	}
	return k, err
}

// A trial is a case's device, with the kernel loaded and one stream.
type trial struct {
	device.Device
	ctx     context.Context
	open    func() (device.Device, error)
	kernel  device.Kernel
	program device.Program
	stream  device.Stream
}

func newTrial(ctx context.Context, open func() (device.Device, error)) *trial {
	t := &trial{Device: must(open()), ctx: ctx, open: open}
	t.kernel = must(Kernel(t.Info()))
	t.program, t.stream = must(t.Load(t.kernel)), t.NewStream()
	return t
}

// finish is deferred. It leaves the closing of all else to the device, which must manage without an error.
func (t *trial) finish() {
	failure := recover()
	err := t.Close()
	if failure != nil {
		panic(failure)
	}
	if !errors.Is(err, device.ErrClosed) {
		succeed(err)
	}
}

func step(out, in device.Buffer, add, turns uint32) device.Launch {
	return device.Launch{Grid: device.Dim3{X: out.Size / 4 / block}, Args: []device.Arg{out, in, device.U32(add), device.F32(0), device.U32(turns)}}
}

// The index of add among the arguments.
const addIndex = 2

// stepped is the kernel, on the host.
func stepped(in []uint32, add, turns uint32) []uint32 {
	out := slices.Clone(in)
	for i := range out {
		for range turns {
			out[i] = 3*out[i] + add
		}
	}
	return out
}

func counting(from uint32) []uint32 {
	values := make([]uint32, words)
	for i := range values {
		values[i] = from + uint32(i)
	}
	return values
}

func (t *trial) upload(values []uint32) device.Buffer { return must(device.Upload(t.Device, values)) }

// output returns a buffer of zeros.
func (t *trial) output() device.Buffer { return t.upload(make([]uint32, words)) }

func (t *trial) bind(l device.Launch) device.Call { return must(t.program.Bind(l)) }

func (t *trial) pinned(values []uint32) (device.Pinned, []uint32) {
	p := must(t.AllocPinned(4 * len(values)))
	view := device.View[uint32](p.Bytes())
	copy(view, values)
	return p, view
}

func (t *trial) sync() { succeed(t.stream.Sync(t.ctx)) }

// want waits for the stream, and compares a buffer.
func (t *trial) want(b device.Buffer, values []uint32) {
	t.sync()
	wantEqual(must(device.Download[uint32](b)), values)
}

// errorIn returns the error of a new stream that is given some work.
func (t *trial) errorIn(work func(device.Stream)) error {
	s := t.NewStream()
	work(s)
	err := s.Sync(t.ctx)
	if closing := s.Close(); !errors.Is(err, device.ErrClosed) {
		succeed(closing)
	}
	return err
}
