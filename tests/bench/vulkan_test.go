//go:build linux

package bench

import (
	"context"
	"os"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/vulkan"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

const dispatches = 300

// vulkanRows run small dispatches on lavapipe. It hands each to a worker thread and sleeps until
// that is done, which no caller can avoid; the "inline" rows switch its workers off.
func vulkanRows() (all []row) {
	for _, inline := range []bool{false, true} {
		name := map[bool]string{false: "/300", true: "/300-inline"}[inline]
		launches := api("vulkan-launch"+name, increment, onLavapipe(inline, launchEach))
		all = append(all, launches,
			api("vulkan-stream"+name, increment, onLavapipe(inline, enqueueEach)).besideRow(launches, 5),
			api("vulkan-graph"+name, increment, onLavapipe(inline, replay)).besideRow(launches, 0))
	}
	return all
}

// increment returns a shader that adds to one word.
func increment(t testing.TB) []byte {
	drivers.UseLavapipeAlone(t)
	f := spvbuild.New(spvbuild.Vulkan1_3).Compute("increment", 1, 1, 1)
	word := f.Element(f.StorageBuffer(0, 0, f.Uint(32)), f.U32(0))
	f.Store(word, f.Add(f.Load(word), f.Load(f.Member(f.PushConstants(f.Uint(32)), 0))))
	f.Return()
	return must(f.Finish())
}

// A dispatcher prepares to run launches, each of which depends on the one before.
type dispatcher func(device.Device, device.Program, []device.Launch) (run func() error)

func onLavapipe(inline bool, prepare dispatcher) call {
	return func(code []byte) func() error {
		if inline {
			must(0, os.Setenv("LP_NUM_THREADS", "0"))
			defer func() { must(0, os.Unsetenv("LP_NUM_THREADS")) }()
		}
		d := must(vulkan.Open(vulkan.Options{}))
		word := must(device.Upload(d, []uint32{0}))
		launches := make([]device.Launch, dispatches)
		for i := range launches {
			launches[i] = device.Launch{Grid: device.Dim3{X: 1}, Args: []device.Arg{word, device.U32(uint32(i))}}
		}
		run := prepare(d, must(d.Load(device.Kernel{Code: code})), launches)
		// Lavapipe compiles a shader when it first runs.
		return must(run, run())
	}
}

func launchEach(_ device.Device, program device.Program, launches []device.Launch) func() error {
	return func() error {
		for _, launch := range launches {
			if err := program.Launch(context.Background(), launch); err != nil {
				return err
			}
		}
		return nil
	}
}

func bindEach(program device.Program, launches []device.Launch) (enqueue func(device.Stream)) {
	var calls []device.Call
	for _, launch := range launches {
		calls = append(calls, must(program.Bind(launch)))
	}
	return func(s device.Stream) {
		for _, c := range calls {
			s.Enqueue(c)
		}
	}
}

func enqueueEach(d device.Device, program device.Program, launches []device.Launch) func() error {
	s, enqueue := d.NewStream(), bindEach(program, launches)
	return func() error {
		enqueue(s)
		return s.Sync(context.Background())
	}
}

func replay(d device.Device, program device.Program, launches []device.Launch) func() error {
	s, graph := d.NewStream(), must(d.Capture(bindEach(program, launches)))
	return func() error {
		s.Replay(graph)
		return s.Sync(context.Background())
	}
}
