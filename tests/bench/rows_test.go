//go:build linux

package bench

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/minifloat"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

// A row is a job with its peers and targets.
type row struct {
	job
	peerWorkload string        // what outside peers call this work
	peerCommand  string        // a vendor's tool that does it
	peerRow      string        // another row that does it
	speedUp      float64       // the target against the fastest peer
	limit        time.Duration // the target in time
	slow         bool          // too slow for the quick test
	title        string        // of a row that is among the headlines
}

func api(name string, in input, c call) row {
	return row{job: job{name: name, input: in, call: c}}
}

func command(name string, in input, line string) row {
	return row{job: job{name: "command/" + name, input: in, command: line}}
}

func gpuisa(name string, in input, arguments string) row {
	return command(name, in, "./cmd/gpuisa "+arguments)
}

func (r row) beside(peerWorkload string, speedUp float64) row {
	r.peerWorkload, r.speedUp = peerWorkload, speedUp
	return r
}

func (r row) besideTool(peerCommand string, speedUp float64) row {
	r.peerCommand, r.speedUp = peerCommand, speedUp
	return r
}

func (r row) besideRow(other row, speedUp float64) row {
	r.peerRow, r.speedUp = other.name, speedUp
	return r
}

func (r row) under(limit time.Duration) row {
	r.limit = limit
	return r
}

func (r row) headline(title string) row {
	r.title = title
	return r
}

func (r row) slowly() row {
	r.slow = true
	return r
}

// headlines gives the titles of the rows that the README shows.
var headlines = map[string]string{
	"spirv-build/mixed":       "Build SPIR-V: 2,000 mixed instructions",
	"spirv-build/mixed-300":   "Build SPIR-V: 300 mixed instructions",
	"spirv-build/small":       "Build SPIR-V: the smallest shader, 115 instructions",
	"ptx-build/mixed":         "Build and print PTX: 2,000 mixed instructions",
	"ptx-build/mixed-300":     "Build and print PTX: 300 mixed instructions",
	"ptx-build/small":         "Build and print PTX: a vector add, 21 instructions",
	"spirv-decode/large":      "Decode 2.6 MB of SPIR-V",
	"command/dis/large":       "`gpuisa dis` of that module",
	"command/as/large":        "`gpuisa as` of its text",
	"command/check-ptx/large": "`gpuisa check` of 3.6 MB of PTX",
	"cuda-enqueue":            "Enqueue a bound call, on a fake CUDA driver",
	"command/isagen":          "Regenerate both instruction sets",
}

func rows() []row {
	all := slices.Concat(buildRows(), spirvRows(), ptxRows(), recipeRows(), simulatorRows(), cudaRows(), vulkanRows(), hostRows(), toolRows())
	for i := range all {
		all[i] = all[i].headline(headlines[all[i].name])
	}
	for path := range strings.FieldsSeq(os.Getenv("GPUISA_BENCH_FILES")) {
		if filepath.Ext(path) == ".ptx" {
			all = append(all, readPTXRows(filepath.Base(path), file(path), withoutTargets)...)
		} else {
			all = append(all, readSPIRVRows(filepath.Base(path), file(path), withoutTargets)...)
		}
	}
	return all
}

// These multiply the speed-ups that reading is to reach, which are set for the large input alone.
const (
	withTargets    = 1
	withoutTargets = 0
)

// buildRows have our own output for their input, against which a peer checks that it writes as many instructions.
func buildRows() (all []row) {
	targets := map[string][2]float64{"spirv-build": {2, 1}, "ptx-build": {3, 1.5}}
	for _, build := range slices.Concat(workload.SPIRVBuilds(), workload.PTXBuilds()) {
		set, size, _ := strings.Cut(build.Name, "/")
		speedUp := targets[set][0]
		switch size {
		case "small":
			speedUp = targets[set][1]
		case "mixed-300", "large":
			speedUp = 0
		}
		output := func(testing.TB) []byte { return must(build.Code()) }
		r := api(build.Name, output, direct(func() error { return errorOf(build.Code()) })).beside(build.Name, speedUp)
		r.program = "./tests/bench/" + set
		all = append(all, r)
	}
	return all
}

func spirvRows() []row {
	stream := func(n int) call {
		return direct(func() error {
			s := new(spirv.Stream)
			workload.SPIRVSteps(s, n, s.NewID(), s.NewID(), s.NewID())
			return s.Err()
		})
	}
	return slices.Concat([]row{
		api("spirv-stream/small", nil, stream(20)),
		api("spirv-stream/large", nil, stream(20_000)),
		api("spirv-array-types", nil, spirvShape(workload.SPIRVArrayTypes).build(20_000)).under(10 * time.Millisecond),
	}, readSPIRVRows("small", spirvShape(workload.SPIRVHelpers).module(20), withoutTargets), readSPIRVRows("large", testtool.Libclc, withTargets))
}

func readSPIRVRows(size string, module input, targets float64) []row {
	raw, named := disassembled(module, rawIDs), disassembled(module, friendly)
	// The two commands take the same arguments.
	likeTools := func(name string, in input, arguments string, speedUp float64) row {
		return gpuisa(name+"/"+size, in, arguments).besideTool("spirv-"+arguments, targets*speedUp)
	}
	return []row{
		api("spirv-decode/"+size, module, walkSPIRV).beside("spirv-decode", targets*8),
		api("spirv-to-structs/"+size, module, decodeSPIRV).beside("spirv-module", 0),
		api("spirv-encode/"+size, module, encodeSPIRV).beside("spirv-encode", targets*2),
		api("spirv-check/"+size, module, checkSPIRV),
		api("spirv-infer/"+size, module, inferSPIRV),
		api("spirv-inspect/"+size, module, inspectSPIRV),
		api("spirv-dis/"+size, module, disassembleSPIRV(friendly)),
		api("spirv-dis-raw/"+size, module, disassembleSPIRV(rawIDs)),
		api("spirv-as/"+size, named, assembleSPIRV),
		api("spirv-as-raw/"+size, raw, assembleSPIRV),
		likeTools("dis", module, "dis -o $OUT $IN", 10),
		likeTools("dis-raw", module, "dis --raw-id -o $OUT $IN", 0),
		likeTools("as", named, "as -o $OUT $IN", 7),
		likeTools("as-raw", raw, "as -o $OUT $IN", 0),
		gpuisa("check-spirv/"+size, module, "check $IN"),
	}
}

func ptxRows() []row {
	small, block := ptxShape(vectorAdd), ptxShape(workload.PTXBlock)
	const compiled = "tests/sim/kernels/testdata/"
	return slices.Concat([]row{
		api("ptx-inline/small", nil, ptxShape(workload.PTXInline).build(1)),
		api("ptx-schedule/small", nil, small.schedule(0, ptxbuild.MostParallelism)),
		api("ptx-schedule/large", nil, block.schedule(workload.LargeSteps, ptxbuild.MostParallelism)),
	},
		readPTXRows("small", small.text(0), withoutTargets),
		readPTXRows("triton", file(compiled+"triton_sm90_wgmma_bf16.ptx"), withoutTargets),
		readPTXRows("large", block.text(workload.LargeSteps), withTargets))
}

func readPTXRows(size string, text input, targets float64) []row {
	return []row{
		api("ptx-parse/"+size, text, parsePTX).beside("ptx-parse", targets*4),
		api("ptx-check/"+size, text, checkPTX),
		api("ptx-fmt/"+size, text, formatPTX),
		gpuisa("check-ptx/"+size, text, "check $IN").besideTool("ptxas -arch=compute_90a -o $OUT $IN", targets*12),
		gpuisa("fmt/"+size, text, "fmt $IN"),
	}
}

func simulatorRows() []row {
	add, arithmetic, sum := ptxShape(vectorAdd).text(0), ptxShape(workload.PTXArithmetic), ptxShape(reduction).text(0)
	const many = 1 << 20
	return []row{
		api("sim-vector-add/small", add, simulateVectorAdd(256)),
		api("sim-vector-add/large", add, simulateVectorAdd(many)),
		api("sim-arithmetic/small", arithmetic.text(10), simulate(256, 1, 256)),
		api("sim-arithmetic/large", arithmetic.text(1000), simulate(4096, 1, 4096)),
		api("sim-reduction/small", sum, simulate(256, 1, 256)),
		api("sim-reduction/large", sum, simulate(many/4, 1, many/4)),
		api("sim-softmax/small", nil, simulateCompiled("triton_sm80_softmax")),
		api("sim-mma/small", nil, simulateCompiled("triton_sm80_mma_f16")),
		api("sim-wgmma/small", nil, simulateCompiled("triton_sm90_wgmma_bf16_tma")),
		api("sim-wgmma/large", nil, simulateCompiled("triton_sm90_wgmma_f16_512")).under(2 * time.Second).slowly(),
		api("sim-tcgen05/small", nil, simulateCompiled("triton_sm100_tcgen05_e4m3_tma")),
		api("sim-tcgen05/large", nil, simulateCompiled("cutlass_sm100_nvfp4_pair")).slowly(),
		gpuisa("run/small", sum, "run $IN --device sim --grid 1 --block 256 out:$OUT:1024"),
		gpuisa("run/large", sum, "run $IN --device sim --grid 1024 --block 256 out:$OUT:1048576").slowly(),
		gpuisa("verify-wgmma/small", nil, "recipe wgmma --device sim --verify 64,64,64"),
		gpuisa("verify-wgmma/large", nil, "recipe wgmma --device sim --verify 512,512,512").under(2 * time.Second).slowly(),
	}
}

// hostRows prepare operands: a 16×16 matrix, and one of 2048×2048.
func hostRows() (all []row) {
	for _, size := range []struct {
		name string
		side int
	}{{"small", 16}, {"large", 2048}} {
		n := size.side * size.side
		for _, f := range []minifloat.Format{minifloat.E4M3, minifloat.E2M1, minifloat.BF16} {
			all = append(all,
				api("pack-"+f.String()+"/"+size.name, nil, pack(f, n)),
				api("unpack-"+f.String()+"/"+size.name, nil, unpack(f, n)))
		}
		all = append(all, api("quantize-nvfp4/"+size.name, nil, quantize(size.side, size.side)))
	}
	return all
}

func pack(f minifloat.Format, n int) call {
	return func([]byte) func() error {
		values := floats(n)
		packed := f.Pack(nil, values, minifloat.Saturate)
		return func() error { f.Pack(packed[:0], values, minifloat.Saturate); return nil }
	}
}

func unpack(f minifloat.Format, n int) call {
	return func([]byte) func() error {
		values := floats(n)
		packed := f.Pack(nil, values, minifloat.Saturate)
		return func() error { f.Unpack(values[:0], packed); return nil }
	}
}

func quantize(rows, columns int) call {
	return func([]byte) func() error {
		values := floats(rows * columns)
		return func() error {
			_, _, err := recipe.Quantize(dtype.NVFP4, rows, columns, values)
			return err
		}
	}
}

const emptyProgram = "./tests/bench/testdata/empty"

func toolRows() []row {
	regenerate := func() error {
		project := gen.FindProject(".")
		return errorOf(must(project.Generate(must(project.Grammars("")), project.ISADir())).Changes())
	}
	review := func() error {
		return errorOf(gen.FindProject(".").Review(context.Background(), "HEAD", "HEAD"))
	}
	thousandFiles := "check" + strings.Repeat(" $IN", 1000)
	return []row{
		gpuisa("check-spirv/1000-small", spirvShape(workload.SPIRVArithmetic).module(20), thousandFiles),
		gpuisa("check-ptx/1000-small", ptxShape(vectorAdd).text(0), thousandFiles),
		command("start-up/any-go-program", nil, emptyProgram),
		command("start-up/first-ptx-kernel", nil, "./examples/vecadd"),
		gpuisa("start-up/gpuisa", nil, "--version"),
		command("start-up/isagen", nil, "./cmd/isagen --help").slowly(),
		gpuisa("doc/spirv", nil, "doc OpLoad"),
		gpuisa("doc/ptx", nil, "doc wgmma.mma_async"),
		api("regenerate", nil, direct(regenerate)).under(time.Second).slowly(),
		api("review", nil, direct(review)).slowly(),
		command("isagen", nil, "./cmd/isagen --check").under(time.Second).slowly(),
		command("isagen-overlay", nil, "./cmd/isagen --overlay examples/overlay/joint-matrix.json --out examples/overlay/jointmatrix --check").slowly(),
		command("isagen-review", nil, "./cmd/isagen review HEAD grammar").slowly(),
		// A flag that the compiler ignores keeps these two packages, and no others, out of the build cache.
		command("cold-compile", nil, "go build -gcflags=-D=$FRESH ./isa/spirv ./isa/ptx").slowly(),
	}
}
