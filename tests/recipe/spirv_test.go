// Package recipe_test gives the recipes' kernels to the vendors' tools. Its subfolders run
// them, each on one driver, since the pinned drivers cannot share a process.
package recipe_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/coopmatrix"
	"github.com/gpuisa/gpuisa/emit/recipe/intel"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/layout"
)

var dpasTypes = []dtype.Type{dtype.BF16, dtype.F16, dtype.I8}

func dpasKernel(t *testing.T, c recipe.DPASConfig) device.Kernel {
	t.Helper()
	g, err := recipe.DPAS(c)
	testfiles.Must(t, err)
	return g.Kernel
}

func TestSPIRVRecipesAreValid(t *testing.T) {
	for _, gpu := range layout.IntelGPUs() {
		for _, typ := range []dtype.Type{dtype.F32, dtype.F16, dtype.I8} {
			c, err := recipe.IntelBlockCopy(recipe.IntelBlockCopyConfig{GPU: gpu, Type: typ})
			testfiles.Must(t, err)
			testtool.MustValidate(t, c.Kernel.Code, "opencl2.2")
		}
		for _, typ := range dpasTypes {
			for _, builtin := range []bool{false, true} {
				for tile := recipe.DPASTile(gpu, typ); tile.M > 0; tile.M /= 2 {
					testtool.MustValidate(t, dpasKernel(t, recipe.DPASConfig{GPU: gpu, Type: typ, Builtin: builtin, Instruction: tile}).Code, "opencl2.2")
				}
			}
		}
	}
	for _, typ := range []dtype.Type{dtype.E4M3, dtype.BF16, dtype.I8} {
		for _, c := range []recipe.CoopMatrixConfig{{}, {Widen: true}, {Instruction: recipe.Size{M: 16, N: 8, K: 32}, Tile: recipe.Size{M: 128, N: 16}, SubgroupSize: 64}} {
			c.Type = typ
			g, err := recipe.CoopMatrix(c)
			testfiles.Must(t, err)
			testtool.MustValidate(t, g.Kernel.Code, "vulkan1.3")
		}
	}
}

// The tuner builds each candidate as it is listed. The devices have the shapes and limits of each vendor's.
func TestSPIRVCandidatesAreBuiltAsListed(t *testing.T) {
	arc := vulkanDevice(16, 32<<10, recipe.Size{M: 8, N: 16, K: 16}, dtype.F16)
	arc.MatrixShapes = append(arc.MatrixShapes, vulkanDevice(16, 0, recipe.Size{M: 8, N: 16, K: 32}, dtype.I8).MatrixShapes...)
	for _, on := range []struct {
		family contract.GEMMFamily
		config recipe.GEMMConfig
		env    string
	}{
		{coopmatrix.GEMM(), recipe.GEMMConfig{Device: radeons["gfx1201"]}, "vulkan1.3"},
		{coopmatrix.GEMM(), recipe.GEMMConfig{Device: vulkanDevice(32, 48<<10, recipe.Size{M: 16, N: 8, K: 16}, dtype.F16, dtype.BF16, dtype.I8)}, "vulkan1.3"},
		{coopmatrix.GEMM(), recipe.GEMMConfig{Device: arc}, "vulkan1.3"},
		{intel.GEMM(), recipe.GEMMConfig{GPU: layout.DG2}, "opencl2.2"},
		{intel.GEMM(), recipe.GEMMConfig{GPU: layout.PVC}, "opencl2.2"},
		{intel.GEMM(), recipe.GEMMConfig{GPU: layout.PVC, Builtin: true}, "opencl2.2"},
	} {
		for i, typ := range on.family.Types {
			for j, rows := range []int{20, 4096} {
				c := on.config
				c.Type, c.Size, c.Form = typ, recipe.Size{M: rows, N: 4096, K: 4096}, recipe.Form{TransposedA: i%2 == j, TransposedB: i%3 == j}
				configs, err := on.family.Configs(c)
				if err != nil || len(configs) < 3 || (configs[0].Split > 1) != (rows == 20) {
					t.Fatalf("%s of %v for %v: %v, %v", on.family.Name, typ, c.Size, configs, err)
				}
				for n, c := range configs {
					again, _ := on.family.Configs(c)
					g, err := on.family.Write(c)
					if err != nil || len(again) != 1 || again[0].String() != c.String() {
						t.Fatalf("%s of %v, %v: %v; it is listed again as %v", on.family.Name, typ, c, err, again)
					}
					if n == 0 && !testing.Short() {
						testtool.MustValidate(t, g.Kernel.Code, on.env)
					}
				}
			}
		}
	}
}

// An ocloc is the command line that starts Intel's offline compiler, its environment, and the GPUs that it knows.
type ocloc struct {
	command, env []string
	gpus         []layout.IntelGPU
}

// debianOcloc is 22.43, which writes assembly only if it finds its disassembler as libiga64.so.
func debianOcloc(t *testing.T) ocloc {
	t.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/libiga64.so.*") // The pattern is well formed.
	if _, err := exec.LookPath("ocloc"); err != nil || len(libraries) == 0 {
		testtool.Missing(t, "ocloc, from Debian's intel-opencl-icd,")
	}
	dir := t.TempDir()
	testfiles.Must(t, os.Symlink(libraries[0], filepath.Join(dir, "libiga64.so")))
	return ocloc{[]string{"ocloc"}, []string{"LD_LIBRARY_PATH=" + dir}, []layout.IntelGPU{layout.DG2, layout.PVC}}
}

// newerOcloc is Debian unstable's, unpacked with its dependencies in the folder that GPUISA_OCLOC names.
func newerOcloc(t *testing.T) ocloc {
	t.Helper()
	root := testtool.OptionalDir(t, "GPUISA_OCLOC")
	programs, _ := filepath.Glob(filepath.Join(root, "usr/bin/ocloc*"))
	if len(programs) == 0 {
		t.Fatal("no ocloc is unpacked in", root)
	}
	libraries := filepath.Join(root, "usr/lib/x86_64-linux-gnu")
	return ocloc{command: []string{filepath.Join(libraries, "ld-linux-x86-64.so.2"), "--library-path", libraries, programs[0]}, gpus: layout.IntelGPUs()}
}

// assembly compiles a kernel for a GPU, and returns its machine code as text.
func (o ocloc) assembly(t *testing.T, gpu layout.IntelGPU, kernel device.Kernel) string {
	t.Helper()
	dir := filepath.Dir(testtool.WriteTemp(t, "k.spv", kernel.Code))
	chip := gpu.String()
	if gpu == layout.Xe2 {
		chip = "bmg" // The family's name gives an archive of several binaries.
	}
	run := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), o.command[0], append(append(o.command[1:], args...), "-device", chip)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), o.env...)
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "spill") {
			t.Fatalf("%v: %v\n%s", cmd, err, out)
		}
	}
	run("compile", "-spirv_input", "-file", "k.spv", "-output", "binary", "-output_no_suffix")
	binaries, _ := filepath.Glob(filepath.Join(dir, "binary*")) // Some versions add .bin.
	if len(binaries) == 0 {
		t.Fatal("ocloc wrote no binary")
	}
	run("disasm", "-file", binaries[0], "-dump", "dump")
	var text string
	for name, contents := range testfiles.Read(t, filepath.Join(dir, "dump")) {
		if strings.HasSuffix(name, ".asm") {
			text += contents
		}
	}
	return text
}

// loopOf returns the instructions of the loop that has the most matches of a pattern, and their number.
// A loop ends with a jump back to a label, which is the last thing that its line names.
func loopOf(assembly string, pattern *regexp.Regexp) (loop []string, matches int) {
	var instructions []string
	labels, label := map[string]int{}, regexp.MustCompile(`\b(L|BB)\d+\b`)
	for line := range strings.Lines(assembly) {
		named := label.FindAllString(line, -1)
		if len(named) > 0 && strings.HasPrefix(line, named[0]+":") {
			labels[named[0]] = len(instructions)
			continue
		}
		if instructions = append(instructions, line); len(named) == 0 {
			continue
		}
		if start, ok := labels[named[len(named)-1]]; ok {
			if count := len(pattern.FindAllString(strings.Join(instructions[start:], ""), -1)); count > matches {
				loop, matches = instructions[start:], count
			}
		}
	}
	return loop, matches
}

// checkDPAS compiles the default kernels, which must not spill, and logs the figures of docs/spirv-recipes.md.
func (o ocloc) checkDPAS(t *testing.T, builtin bool) {
	// Half the instructions for each DPAS in the loop of the first release. Xe2 is held to PVC's.
	mostForEach := map[layout.IntelGPU]int{layout.DG2: 21, layout.PVC: 19, layout.Xe2: 19}
	large := recipe.Size{M: 4096, N: 4096, K: 4096}
	for _, gpu := range o.gpus {
		for name, c := range map[string]recipe.DPASConfig{
			"plain bf16": {Type: dtype.BF16}, "plain i8": {Type: dtype.I8},
			"bf16": {Type: dtype.BF16, Out: dtype.BF16, Size: large}, "i8": {Type: dtype.I8, Size: large},
			"f16, B transposed": {Type: dtype.F16, Size: large, Form: recipe.Form{TransposedB: true}},
			"i8, B transposed":  {Type: dtype.I8, Size: large, Form: recipe.Form{TransposedB: true}},
			"few rows":          {Type: dtype.BF16, Size: recipe.Size{M: 16, N: 4096, K: 4096}},
			"int4":              {Type: dtype.Int4, Size: large},
			"two rows":          {Type: dtype.F16, Instruction: recipe.Size{M: 2, N: gpu.SubgroupSize(), K: 16}},
		} {
			t.Run(fmt.Sprint(gpu, "/", name), func(t *testing.T) {
				c.GPU, c.Builtin = gpu, builtin
				operand := map[dtype.Type]string{dtype.BF16: "bf", dtype.F16: "hf", dtype.I8: "b"}[c.Types().A()]
				dpas := regexp.MustCompile(fmt.Sprintf(`dpas\.8x%d \(%d\|M0\).*:%s\s.*:%[3]s\s`, cmp.Or(c.Instruction.M, 8), gpu.SubgroupSize(), operand))
				loop, count := loopOf(o.assembly(t, gpu, dpasKernel(t, c)), dpas)
				text := strings.Join(loop, "")
				t.Logf("%d instructions for %d DPAS", len(loop), count)
				if count < 8 || c.Type != dtype.Int4 && len(loop) > mostForEach[gpu]*count {
					t.Errorf("want at least 8 of %v, with at most %d instructions for each:\n%s", dpas, mostForEach[gpu], text)
				}
				if want := gpu != layout.DG2 && c.Size.M > 0 && c.Type != dtype.Int4; strings.Contains(text, "load_block2d") != want {
					t.Errorf("2D block loads are wanted: %v; got:\n%s", want, text)
				}
			})
		}
	}
}

func TestBuiltinCompilesToDPAS(t *testing.T) { debianOcloc(t).checkDPAS(t, true) }

func TestOpcodeCompilesToDPAS(t *testing.T) {
	o := newerOcloc(t)
	t.Run("opcode", func(t *testing.T) { o.checkDPAS(t, false) })
	t.Run("builtin", func(t *testing.T) { o.checkDPAS(t, true) })
}

func TestCopyCompilesToBlockMessages(t *testing.T) {
	t.Run("22.43", func(t *testing.T) { debianOcloc(t).checkCopy(t) })
	t.Run("newer", func(t *testing.T) { newerOcloc(t).checkCopy(t) })
}

// A message with one address is an oword block or a transposed one.
func (o ocloc) checkCopy(t *testing.T) {
	for _, gpu := range o.gpus {
		c, err := recipe.IntelBlockCopy(recipe.IntelBlockCopyConfig{GPU: gpu})
		testfiles.Must(t, err)
		text := o.assembly(t, gpu, c.Kernel)
		for _, access := range []string{`block read x8|load\.ugm\.d\d+x\d\dt`, `block write x8|store\.ugm\.d\d+x\d\dt`} {
			if blocks := regexp.MustCompile(access); len(blocks.FindAllString(text, -1)) < 4 {
				t.Errorf("%v has too few matches of %v:\n%s", gpu, blocks, text)
			}
		}
	}
}

func vulkanDevice(lanes, sharedBytes int, shape recipe.Size, types ...dtype.Type) device.Info {
	info := device.Info{Driver: "vulkan", Name: "a GPU", Format: device.SPIRV, SubgroupSize: lanes, SharedBytes: sharedBytes, BlockThreads: 1024}
	for _, in := range types {
		sum := contract.Types{In: in}.Sums()
		info.MatrixShapes = append(info.MatrixShapes, device.MatrixShape{M: shape.M, N: shape.N, K: shape.K, A: in, B: in, C: sum, Result: sum})
	}
	return info
}

var radeons = map[string]device.Info{
	"navi31":  vulkanDevice(64, 64<<10, recipe.Size{M: 16, N: 16, K: 16}, dtype.F16, dtype.I8),
	"gfx1201": vulkanDevice(64, 64<<10, recipe.Size{M: 16, N: 16, K: 16}, dtype.F16, dtype.I8, dtype.BF16, dtype.E4M3, dtype.E5M2),
}

func TestCoopMatrixCompilesToWMMA(t *testing.T) {
	testtool.OptionalDir(t, "GPUISA_RADV")
	for gpu, on := range radeons {
		for _, typ := range coopmatrix.GEMM().Types {
			operands := "f16"
			if slices.ContainsFunc(on.MatrixShapes, func(s device.MatrixShape) bool { return s.A == typ }) {
				operands = map[dtype.Type]string{dtype.E4M3: "fp8_fp8", dtype.E5M2: "bf8_bf8", dtype.F16: "f16", dtype.BF16: "bf16", dtype.I8: "iu8"}[typ]
			}
			for name, size := range map[string]recipe.Size{"plain": {}, "large": {M: 4096, N: 4096, K: 4096}, "few rows": {M: 16, N: 4096, K: 4096}} {
				t.Run(fmt.Sprint(gpu, "/", typ, "/", name), func(t *testing.T) {
					g, err := recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: typ, Device: on, Size: size})
					testfiles.Must(t, err)
					text, err := drivers.CompileWithRADV(t, g.Kernel, gpu)
					_, assembly, _ := strings.Cut(text, "\ndisasm:")
					loop, count := loopOf(assembly, regexp.MustCompile(`v_wmma_[fi]32_16x16x16_`+operands+`\b`))
					if err != nil || count == 0 || !regexp.MustCompile(`\n[1-9]\d* registers, and 0 bytes of spills`).MatchString(text) {
						t.Fatalf("it spills, or has no loop of v_wmma on %s (%v):\n%s", operands, err, text)
					}
					// The loop's own branches are its test and its jump back.
					body := strings.Join(loop, "")
					if loads := strings.Count(body, "buffer_load"); typ == dtype.F16 && (strings.Count(body, "branch") > 2 || loads == 0 || strings.Count(body, "buffer_load_b128") != loads) {
						t.Errorf("the main loop branches, or loads less than 16 bytes:\n%s", body)
					}
				})
			}
		}
	}
}
