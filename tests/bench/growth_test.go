//go:build linux

package bench

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
	"github.com/gpuisa/gpuisa/minifloat"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

// A growth is one path on one shape of input, which is measured with n parts and with 10n.
type growth struct {
	table, shape, path string
	n                  int
	at                 func(n int) (input, call)
}

func (g growth) name() string { return "growth/" + g.table + "/" + g.shape + "/" + g.path }

func (g growth) job(n int) job {
	in, c := g.at(n)
	return job{name: g.name() + "/" + strconv.Itoa(n), input: in, call: c}
}

func growths() []growth {
	return slices.Concat(spirvGrowths(), ptxGrowths(), textGrowths(), otherGrowths())
}

// reading applies a call to inputs of each size.
func reading(in func(n int) input, c call) func(n int) (input, call) {
	return func(n int) (input, call) { return in(n), c }
}

// making is for calls that need no input.
func making(c func(n int) call) func(n int) (input, call) {
	return func(n int) (input, call) { return nil, c(n) }
}

func spirvGrowths() (all []growth) {
	for _, s := range []struct {
		name string
		n    int
		spirvShape
	}{
		{"steps", 4000, workload.SPIRVHelpers},
		{"types", 4000, workload.SPIRVArrayTypes},
		{"loops", 1000, workload.SPIRVLoops},
		{"nesting", 100, workload.SPIRVNesting},
		{"functions", 2000, workload.SPIRVFunctions},
		{"entry-points", 500, workload.SPIRVEntryPoints},
		{"same-names", 4000, workload.SPIRVSameNames},
	} {
		text := func(n int) input { return disassembled(s.module(n), friendly) }
		all = append(all,
			growth{"spirv", s.name, "build", s.n, making(s.build)},
			growth{"spirv", s.name, "to-structs", s.n, reading(s.module, decodeSPIRV)},
			growth{"spirv", s.name, "encode", s.n, reading(s.module, encodeSPIRV)},
			growth{"spirv", s.name, "check", s.n, reading(s.module, checkSPIRV)},
			growth{"spirv", s.name, "infer", s.n, reading(s.module, inferSPIRV)},
			growth{"spirv", s.name, "dis", s.n, reading(s.module, disassembleSPIRV(friendly))},
			growth{"spirv", s.name, "as", s.n, reading(text, assembleSPIRV)})
	}
	return all
}

func ptxGrowths() (all []growth) {
	for _, s := range []struct {
		name string
		n    int
		ptxShape
	}{
		{"one-block", 2000, workload.PTXBlock},
		{"independent", 2000, workload.PTXIndependent},
		{"loops", 500, workload.PTXLoops},
		{"nesting", 1000, workload.PTXNesting},
		{"calls", 500, workload.PTXCalls},
		{"inline", 1000, workload.PTXInline},
		{"kernels", 300, workload.PTXKernels},
	} {
		schedule := func(strategy ptxbuild.Strategy) func(int) (input, call) {
			return making(func(n int) call { return s.schedule(n, strategy) })
		}
		all = append(all,
			growth{"ptx", s.name, "build", s.n, making(s.build)},
			growth{"ptx", s.name, "parse", s.n, reading(s.text, parsePTX)},
			growth{"ptx", s.name, "fmt", s.n, reading(s.text, formatPTX)})
		// Scheduling and running take one kernel.
		if s.name != "kernels" {
			all = append(all,
				growth{"ptx", s.name, "schedule-parallel", s.n, schedule(ptxbuild.MostParallelism)},
				growth{"ptx", s.name, "schedule-pressure", s.n, schedule(ptxbuild.LeastPressure)},
				growth{"ptx", s.name, "simulate", s.n, func(n int) (input, call) { return s.text(n), simulate(1, 1, n+1) }})
		}
	}
	return all
}

func textGrowths() (all []growth) {
	for _, s := range []struct {
		name string
		n    int
		make func(n int) []byte
	}{
		{"functions", 2000, workload.PTXTextFunctions},
		{"labels", 5000, workload.PTXTextLabels},
		{"scopes", 2000, workload.PTXTextScopes},
		{"names", 5000, workload.PTXTextNames},
		{"data", 5000, workload.PTXTextData},
		{"debug", 5000, workload.PTXTextDebug},
	} {
		text := func(n int) input { return func(testing.TB) []byte { return s.make(n) } }
		all = append(all,
			growth{"ptx-text", s.name, "parse", s.n, reading(text, parsePTX)},
			growth{"ptx-text", s.name, "fmt", s.n, reading(text, formatPTX)})
	}
	return all
}

func otherGrowths() []growth {
	return []growth{
		{"other", "vector-add-threads", "cost", 25_600, func(n int) (input, call) { return ptxShape(vectorAdd).text(0), simulateVectorAdd(n) }},
		{"other", "reduction-threads", "cost", 5120, func(n int) (input, call) { return ptxShape(reduction).text(0), simulate(n, 1, n) }},
		{"other", "arithmetic-rounds", "cost", 200, reading(ptxShape(workload.PTXArithmetic).text, simulate(256, 1, 256))},
		{"other", "pack-e4m3-values", "cost", 100_000, making(func(n int) call { return pack(minifloat.E4M3, n) })},
		{"other", "quantize-nvfp4-rows", "cost", 100, making(func(n int) call { return quantize(n, 1024) })},
		{"other", "ptx-mistakes", "cost", 500, reading(mistakes(".version 9.0\n.target sm_80\n.entry k() {\n", "add.f32 %r#, x#, 1;\n"), reportPTX)},
		{"other", "spirv-mistakes", "cost", 500, reading(mistakes("", "%a# = OpIAdd %t# %x %y\n"), reportSPIRV)},
		{"other", "overlay-instructions", "cost", 300, reading(overlay, generateOverlay)},
	}
}

// mistakes is a text of n wrong lines.
func mistakes(start, line string) func(n int) input {
	return func(n int) input {
		return func(testing.TB) []byte { return []byte(start + workload.Numbered(n, line)) }
	}
}

// refused succeeds if there is an error, after making its message.
func refused(err error) error {
	if err == nil || err.Error() == "" {
		return errors.New("the mistakes went unreported")
	}
	return nil
}

var (
	reportPTX = on(func(text []byte) error {
		return refused(errorOf(parser.Config{MaxErrors: math.MaxInt}.Parse("k.ptx", text)))
	})
	reportSPIRV = on(func(text []byte) error {
		return refused(errors.Join(spvasm.Check(text, spvasm.AssembleOptions{})...))
	})
)

// overlay is a grammar of n more instructions, with opcodes above those of Khronos.
func overlay(n int) input {
	return func(testing.TB) []byte {
		instructions := make([]string, n)
		for i := range instructions {
			instructions[i] = fmt.Sprintf(`{"opname": "OpAcme%d", "opcode": %d, "operands": [{"kind": "IdRef", "name": "X"}]}`, i, 20_000+i)
		}
		return []byte(`{"instructions": [` + strings.Join(instructions, ",\n") + "]}")
	}
}

func generateOverlay(grammar []byte) func() error {
	set, file := must(gen.FindProject(".").Grammars("")), must(source.NewFile("acme.json", grammar))
	return func() error { return errorOf(gen.GenerateOverlay(set, file, "acme")) }
}
