//go:build linux

package bench

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
	"github.com/gpuisa/gpuisa/isa/spirv/spvinspect"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
	"github.com/gpuisa/gpuisa/tests/sim/kernels"
)

// The inputs and calls of this file serve both the rows and the growth tables.

type (
	spirvShape func(n int) *spvbuild.Builder
	ptxShape   func(n int) *ptxbuild.Function
)

func (shape spirvShape) build(n int) call {
	return direct(func() error { return errorOf(shape(n).Finish()) })
}

func (shape spirvShape) module(n int) input {
	return func(testing.TB) []byte { return must(shape(n).Finish()) }
}

func (shape ptxShape) build(n int) call {
	return direct(func() error { return errorOf(shape(n).Module().Text()) })
}

func (shape ptxShape) text(n int) input {
	return func(testing.TB) []byte { return must(shape(n).Module().Text()) }
}

// schedule includes building, because a kernel that is already in order is another input.
func (shape ptxShape) schedule(n int, strategy ptxbuild.Strategy) call {
	return direct(func() error {
		k := shape(n)
		k.Schedule(strategy)
		return k.Module().PTX().Err()
	})
}

func vectorAdd(int) *ptxbuild.Function { return workload.PTXVectorAdd() }
func reduction(int) *ptxbuild.Function { return workload.PTXReduction() }

// file reads a file, whose path is absolute or from the project's root.
func file(path string) input {
	return func(t testing.TB) []byte {
		if filepath.IsAbs(path) {
			return must(os.ReadFile(path))
		}
		return must(os.ReadFile(filepath.Join(testtool.Root(t), path)))
	}
}

func disassembled(module input, options spvasm.DisassembleOptions) input {
	return func(t testing.TB) []byte {
		var text bytes.Buffer
		return must(&text, spvasm.Disassemble(&text, module(t), options)).Bytes()
	}
}

var (
	friendly = spvasm.DisassembleOptions{}
	rawIDs   = spvasm.DisassembleOptions{RawIDs: true}

	walkSPIRV     = on(func(module []byte) error { return errorOf(workload.WalkSPIRV(module)) })
	decodeSPIRV   = on(func(module []byte) error { return errorOf(spirv.Decode(module)) })
	checkSPIRV    = on(func(module []byte) error { return errors.Join(spirv.Check(module, spirv.Core())...) })
	assembleSPIRV = on(func(text []byte) error { return errorOf(spvasm.Assemble(text, spvasm.AssembleOptions{})) })
	parsePTX      = on(func(text []byte) error { return errorOf(parser.Parse("k.ptx", text)) })
	formatPTX     = on(func(text []byte) error { return errorOf(parser.Format("k.ptx", text)) })
	checkPTX      = on(func(text []byte) error { return parser.Check("k.ptx", text) })
)

func encodeSPIRV(data []byte) func() error {
	module := must(spirv.Decode(data))
	return func() error { return errorOf(module.Bytes()) }
}

func inferSPIRV(data []byte) func() error {
	module := must(spirv.Decode(data))
	return func() error { return spvbuild.Infer(module, spvbuild.Universal) }
}

func inspectSPIRV(data []byte) func() error {
	module := must(spirv.Decode(data))
	return func() error { return errorOf(spvinspect.NewIndex(module, spirv.Core())) }
}

func disassembleSPIRV(options spvasm.DisassembleOptions) call {
	return on(func(module []byte) error { return spvasm.Disassemble(io.Discard, module, options) })
}

// simulate loads and runs a kernel on a new simulator, with a buffer of zeros for each of its pointers.
func simulate(threads, pointers, words int, scalars ...device.Arg) call {
	zeros := sync.OnceValue(func() []uint32 { return make([]uint32, words) })
	return on(func(text []byte) error {
		d := sim.Config{}.Open()
		var args []device.Arg
		for range pointers {
			args = append(args, must(device.Upload(d, zeros())))
		}
		block := min(threads, workload.BlockThreads)
		kernel := device.Kernel{Code: text, Block: device.Dim3{X: block}}
		return errors.Join(device.Run(context.Background(), d, kernel, device.Dim3{X: threads / block}, append(args, scalars...)...), d.Close())
	})
}

func simulateVectorAdd(threads int) call {
	return simulate(threads, 3, threads, device.U32(uint32(threads)))
}

// simulateCompiled runs one of the kernels from Triton and CUTLASS, and includes making its operands.
func simulateCompiled(name string) call {
	return func([]byte) func() error {
		for _, k := range must(kernels.All()) {
			if k.Name == name {
				return func() error { return errorOf(k.Run(context.Background(), sim.Config{}.Open())) }
			}
		}
		panic("no kernel is named " + name)
	}
}

// floats are spread from far below to far above the range of FP8.
func floats(n int) []float32 {
	random, values := rand.New(rand.NewPCG(1, 2)), make([]float32, n)
	for i := range values {
		values[i] = float32(math.Ldexp(random.NormFloat64(), random.IntN(24)-14))
	}
	return values
}
