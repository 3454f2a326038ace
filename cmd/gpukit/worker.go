package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/devices"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// workerVariable is set in the environment of a worker. It reads a request and then names of checks
// from standard input, and writes messages to standard output, all as lines of JSON.
const workerVariable = "GPUISA_KIT_WORKER"

// A message has one of these set, or none to say that the worker is still making progress.
type message struct {
	Offer  *offer  `json:",omitempty"`
	Result *result `json:",omitempty"`
}

// An offer is a worker's first message.
type offer struct {
	Device string
	Checks []check
}

// A check is the unit that passes or fails, and all that a crash or a hang can lose.
type check struct {
	// Name starts with the section and a slash.
	Name string
	// Family names the checks that are likely to hang if this one does. It may be empty.
	Family string `json:",omitempty"`
	// poisons says that the check leaves the device unusable even if it passes.
	poisons bool
	run     func(context.Context) (result, error)
}

// A bench is a worker's devices, and what it keeps from one check to the next.
type bench struct {
	request
	gpu, sim device.Device
	// target is the GPU's. The simulator, which runs every target, has none.
	target ptx.Target
	// progress tells the supervisor that a long check has not hung.
	progress func()
	timing
}

type opener func(r request, progress func()) (device.Device, []check, error)

func openBench(r request, progress func()) (device.Device, []check, error) {
	gpu, err := devices.Open(r.Device, devices.Options{Sim: sim.Config{Output: io.Discard}})
	if err != nil {
		return nil, nil, err
	}
	checks, err := newBench(r, gpu, progress).checks()
	return gpu, checks, err
}

func newBench(r request, gpu device.Device, progress func()) *bench {
	return &bench{request: r, gpu: gpu, sim: sim.Config{Output: io.Discard}.Open(), progress: progress, timing: timing{verified: map[string]bool{}}}
}

func (b *bench) checks() (all []check, err error) {
	info := b.gpu.Info()
	if info.Target != "" {
		if b.target, err = ptx.ParseTarget(info.Target); err != nil {
			return nil, fmt.Errorf("%v is newer than the PTX table: %w", info, err)
		}
	}
	lists := map[string]func() ([]check, error){
		"device": b.deviceChecks, targetsSection: b.targetChecks,
		"contract": b.contractChecks, "recipes": b.recipeChecks, "bench": b.benchChecks, "tune": b.tuneChecks,
	}
	if info.Format == device.PTX {
		lists["kernels"], lists["examples"], lists["instructions"] = b.kernelChecks, b.exampleChecks, b.instructionChecks
	}
	for _, section := range b.Sections {
		if lists[section] == nil {
			continue
		}
		checks, err := lists[section]()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", section, err)
		}
		for _, c := range checks {
			c.Name = section + "/" + c.Name
			all = append(all, c)
		}
	}
	return all, nil
}

// runs reports whether the GPU runs code for a target.
func (b *bench) runs(t ptx.Target) bool { return b.target == 0 || b.target.Has(t) }

// simulated reports whether the kit is being tried with no GPU, which calls for small sizes.
func (b *bench) simulated() bool { return b.gpu.Info().Driver == "sim" }

// errSkipped is wrapped by the error of a check that does not apply to the device.
var errSkipped = errors.New("skipped")

// oldDriver reports whether the driver refused PTX for its version alone.
func oldDriver(err error) bool {
	return err != nil && strings.Contains(err.Error(), "CUDA_ERROR_UNSUPPORTED_PTX_VERSION")
}

func work(in io.Reader, out io.Writer, open opener) error {
	var r request
	orders := json.NewDecoder(in)
	if err := orders.Decode(&r); err != nil {
		return err
	}
	// A worker must not outlive a supervisor that was killed, even in the middle of an endless kernel.
	names := make(chan string)
	go func() {
		for name := ""; orders.Decode(&name) == nil; {
			names <- name
		}
		os.Exit(0)
	}()
	// The line break first keeps a message apart from whatever a driver has printed.
	send := func(m message) {
		line, _ := json.Marshal(m) // It has only strings and finite numbers.
		fmt.Fprintf(out, "\n%s\n", line)
	}
	gpu, checks, err := open(r, func() { send(message{}) })
	if err != nil {
		return err
	}
	byName := map[string]check{}
	for _, c := range checks {
		byName[c.Name] = c
	}
	send(message{Offer: &offer{describe(gpu.Info()), checks}})
	for name := range names {
		send(message{Result: byName[name].outcome()})
	}
	return nil
}

func describe(info device.Info) string {
	text := strings.TrimSpace(fmt.Sprintf("%v %s", info, info.Target))
	if info.Multiprocessors > 0 {
		text += fmt.Sprintf(" with %d multiprocessors", info.Multiprocessors)
	}
	return text
}

func (c check) outcome() *result {
	r, err := c.run(context.Background())
	switch {
	case err == nil:
		r.Status, r.Poisoned = passed, c.poisons
	case errors.Is(err, errSkipped), oldDriver(err):
		r = result{Status: skipped, Detail: strings.TrimPrefix(err.Error(), errSkipped.Error()+": ")}
	default:
		// A wrong number does the device no harm. Anything else may have.
		r = result{Status: failed, Detail: err.Error(), Poisoned: !errors.Is(err, recipe.ErrWrong)}
	}
	return &r
}

// says makes the result of a check that has passed.
func says(format string, args ...any) (result, error) {
	return result{Detail: fmt.Sprintf(format, args...)}, nil
}

// wrong makes the error of a check whose kernel ran, but gave the wrong numbers.
func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", recipe.ErrWrong, fmt.Sprintf(format, args...))
}
