//go:build linux

package bench

import (
	"slices"
	"strconv"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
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
	return slices.Concat(spirvGrowths(), ptxGrowths(), textGrowths(), dataGrowths())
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

func dataGrowths() []growth {
	return []growth{
		{"data", "vector-add-threads", "run", 25_600, func(n int) (input, call) { return ptxShape(vectorAdd).text(0), simulateVectorAdd(n) }},
		{"data", "reduction-threads", "run", 5120, func(n int) (input, call) { return ptxShape(reduction).text(0), simulate(n, 1, n) }},
		{"data", "arithmetic-rounds", "run", 200, reading(ptxShape(workload.PTXArithmetic).text, simulate(256, 1, 256))},
		{"data", "pack-e4m3-values", "run", 100_000, making(func(n int) call { return pack(minifloat.E4M3, n) })},
		{"data", "quantize-nvfp4-rows", "run", 100, making(func(n int) call { return quantize(n, 1024) })},
	}
}
