package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/tests/sim/kernels"
	"github.com/gpuisa/gpuisa/tests/sim/sweep"
)

// A trial is a launch that the GPU and the simulator must agree on.
type trial struct {
	kernel      device.Kernel
	blocks      int
	input       []byte
	outputBytes int
	// args gives the arguments. By default the output is the only one.
	args func(in, out device.Buffer) []device.Arg
	// tolerance is the relative error allowed to each word as a float32. With none, the bits must be equal.
	tolerance float64
}

func (t trial) run(ctx context.Context, d device.Device) (words []uint32, err error) {
	in, inErr := device.Upload(d, t.input)
	out, outErr := device.Upload(d, make([]byte, t.outputBytes))
	defer func() { err = errors.Join(err, in.Free(), out.Free()) }()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	args := []device.Arg{out}
	if t.args != nil {
		args = t.args(in, out)
	}
	if err := device.Run(ctx, d, t.kernel, device.Dim3{X: max(t.blocks, 1)}, args...); err != nil {
		return nil, err
	}
	return device.Download[uint32](out)
}

func (b *bench) compare(ctx context.Context, t trial) (result, error) {
	want, err := t.run(ctx, b.sim)
	if err != nil {
		return result{}, fmt.Errorf("on the simulator: %w", err)
	}
	if slices.Max(want) == 0 {
		return result{}, errors.New("on the simulator: the kernel wrote nothing to compare")
	}
	got, err := t.run(ctx, b.gpu)
	if err != nil {
		return result{}, err
	}
	same := 0
	for i := range want {
		x, y := float64(math.Float32frombits(got[i])), float64(math.Float32frombits(want[i]))
		if got[i] == want[i] {
			same++
		} else if near := math.Abs(x-y) < t.tolerance*math.Abs(y); !near {
			return result{}, wrong("word %d is %#x (%g); the simulator has %#x (%g)", i, got[i], x, want[i], y)
		}
	}
	return says("%d of %d words have the simulator's bits", same, len(want))
}

var versionLine = regexp.MustCompile(`(?m)^\.version \S+`)

// forThisGPU lowers the .version of a text as far as its instructions allow, since a compiler writes its own, and a driver refuses any newer than itself.
func (b *bench) forThisGPU(name string, text []byte) ([]byte, error) {
	m, err := parser.Parse(name, text)
	if err != nil {
		return nil, err
	}
	if !b.runs(m.Target()) {
		return nil, fmt.Errorf("%w: it is for %v", errSkipped, m.Target())
	}
	for _, version := range ptx.Versions() {
		if version >= m.Target().Since() && version < m.Version() {
			lowered := versionLine.ReplaceAll(text, []byte(".version "+version.String()))
			if _, err := parser.Parse(name, lowered); err == nil {
				return lowered, nil
			}
		}
	}
	return text, nil
}

func (b *bench) kernelChecks() (checks []check, err error) {
	all, err := kernels.All()
	for _, k := range all {
		checks = append(checks, check{Name: k.Name, Family: "kernels", run: func(ctx context.Context) (result, error) { return b.checkKernel(ctx, k) }})
	}
	return checks, err
}

func (b *bench) checkKernel(ctx context.Context, k kernels.Kernel) (_ result, err error) {
	if k.PTX, err = b.forThisGPU(k.Name, k.PTX); err != nil {
		return result{}, err
	}
	want, err := k.Run(ctx, b.sim)
	if err == nil {
		err = k.Check(want)
	}
	if err != nil {
		return result{}, fmt.Errorf("on the simulator: %w", err)
	}
	b.progress()
	got, err := k.Run(ctx, b.gpu)
	if err != nil {
		return result{}, err
	}
	same := 0
	for i := range want {
		if got[i] == want[i] {
			same++
		}
	}
	if err := k.Check(got); err != nil {
		return result{}, wrong("%v; %d of %d values equal the simulator's, which are right", err, same, len(want))
	}
	return says("right on both; %d of %d values equal", same, len(want))
}

func (b *bench) exampleChecks() (checks []check, _ error) {
	const rows, columns, n = 37, 301, 37 * 301
	values := make([]float32, 2*n)
	for i := range values {
		values[i] = float32(2 + math.Sin(float64(i)))
	}
	inOut := func(count uint32) func(in, out device.Buffer) []device.Arg {
		return func(in, out device.Buffer) []device.Arg { return []device.Arg{in, out, device.U32(count)} }
	}
	for _, example := range []struct {
		name string
		trial
	}{
		{"vecadd", trial{blocks: n/256 + 1, outputBytes: 4*n + 1024, args: func(in, out device.Buffer) []device.Arg {
			return []device.Arg{in, in.Slice(4*n, 4*n), out, device.U32(n)}
		}}},
		// Blocks add to the total in any order, and the exponential is approximate.
		{"reduce", trial{blocks: 8, outputBytes: 4, args: inOut(n), tolerance: 1e-6}},
		{"softmax", trial{blocks: rows, outputBytes: 4 * n, args: inOut(columns), tolerance: 1e-5}},
	} {
		checks = append(checks, check{Name: example.name, run: func(ctx context.Context) (result, error) {
			text, err := os.ReadFile(filepath.Join(b.Examples, example.name+".ptx"))
			if err != nil {
				return result{}, fmt.Errorf("%w; give --examples the folder that make gpu-kit fills", err)
			}
			t := example.trial
			t.input = device.Bytes(values)
			if t.kernel.Code, err = b.forThisGPU(example.name, text); err != nil {
				return result{}, err
			}
			return b.compare(ctx, t)
		}})
	}
	return checks, nil
}

func (b *bench) instructionChecks() (checks []check, _ error) {
	target, rows := b.target, 2*sweep.EdgeRows
	if b.simulated() {
		target, rows = ptx.SM100a, 64
	}
	add := func(name string, opcode ptx.Opcode, batches func([]sweep.Case) []sweep.Batch) {
		checks = append(checks, check{Name: name, run: func(ctx context.Context) (result, error) {
			cases := slices.DeleteFunc(sweep.Cases(opcode, target), func(c sweep.Case) bool { return !c.Modelled() })
			if len(cases) == 0 {
				return result{}, fmt.Errorf("%w: %v does not have it", errSkipped, target)
			}
			return b.checkBatches(ctx, batches(cases))
		}})
	}
	for _, opcode := range sweep.Opcodes() {
		add(string(opcode), opcode, func(cases []sweep.Case) []sweep.Batch { return sweep.Batches(cases, target, rows) })
		if opcode == ptx.OpcodeCvt {
			add(string(opcode)+"-boundaries", opcode, func(cases []sweep.Case) []sweep.Batch { return sweep.Boundaries(cases, target) })
		}
	}
	return checks, nil
}

func (b *bench) checkBatches(ctx context.Context, batches []sweep.Batch) (result, error) {
	var differences []string
	compared, tooNew := 0, 0
	for _, batch := range batches {
		b.progress()
		got, err := batch.Run(ctx, b.gpu)
		if oldDriver(err) {
			tooNew += len(batch.Cases)
			continue
		} else if err != nil {
			return result{}, fmt.Errorf("the batch that starts with %s: %w", batch.Cases[0].Mnemonic, err)
		}
		want, err := batch.Run(ctx, b.sim)
		if err != nil {
			return result{}, fmt.Errorf("on the simulator: %w", err)
		}
		for i := range want {
			if text := difference(want[i], got[i]); text != "" {
				differences = append(differences, text)
			}
		}
		compared += len(want)
	}
	const shown = 24
	switch {
	case len(differences) > 0:
		// The differences that are shown are spread evenly, since neighbours tend to differ for one reason.
		var list strings.Builder
		for i := 0; i < len(differences); i += 1 + len(differences)/shown {
			list.WriteString("\n" + differences[i])
		}
		return result{}, wrong("%d of %d variants differ from the simulator, such as:%s", len(differences), compared, &list)
	case compared == 0:
		return result{}, fmt.Errorf("%w: the driver is too old for it", errSkipped)
	case tooNew > 0:
		return says("%d variants agree; the driver is too old for %d more", compared, tooNew)
	}
	return says("%d variants agree", compared)
}

// difference describes the first row in which two outcomes of a case disagree, or is empty.
func difference(want, got sweep.Outcome) string {
	if slices.EqualFunc(want.Results, got.Results, slices.Equal) {
		return ""
	}
	first, count, c := "", 0, want.Case
	for row := range want.Results[0] {
		in, w, g := sweep.Row(want.Inputs, row), sweep.Row(want.Results, row), sweep.Row(got.Results, row)
		if c.Agree(in, w, g) {
			continue
		}
		if count++; count == 1 {
			first = fmt.Sprintf("%s  of %#x is %#x; the simulator has %#x", c.Text, in, g, w)
		}
	}
	if count == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%d of %d rows differ)", first, count, len(want.Results[0]))
}
