// Package recipe_test gives the recipes' kernels to the vendors' tools. Its subfolders run
// them, each on one driver, since the pinned drivers cannot share a process.
package recipe_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/layout"
)

var (
	intelGPUs = []layout.IntelGPU{layout.DG2, layout.PVC}
	dpasTypes = []dtype.Type{dtype.BF16, dtype.F16, dtype.I8}
)

func dpasKernel(t *testing.T, c recipe.DPASConfig) device.Kernel {
	t.Helper()
	g, err := recipe.DPAS(c)
	testfiles.Must(t, err)
	return g.Kernel
}

func TestSPIRVRecipesAreValid(t *testing.T) {
	for _, gpu := range intelGPUs {
		for _, typ := range []dtype.Type{dtype.F32, dtype.I32, dtype.F16, dtype.BF16, dtype.I8, dtype.E4M3, dtype.E5M2} {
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
	for _, typ := range []dtype.Type{dtype.E4M3, dtype.E5M2, dtype.F16, dtype.I8} {
		for _, c := range []recipe.CoopMatrixConfig{{}, {Widen: true}, {Instruction: recipe.Size{M: 16, N: 8, K: 32}, Tile: recipe.Size{M: 128, N: 16}, SubgroupSize: 64}} {
			c.Type = typ
			g, err := recipe.CoopMatrix(c)
			testfiles.Must(t, err)
			testtool.MustValidate(t, g.Kernel.Code, "vulkan1.3")
		}
	}
}

// An ocloc is the command line that starts Intel's offline compiler, and its environment.
type ocloc struct{ command, env []string }

// debianOcloc is 22.43, which writes assembly only if it finds its disassembler as libiga64.so.
func debianOcloc(t *testing.T) ocloc {
	t.Helper()
	libraries, _ := filepath.Glob("/usr/lib/*/libiga64.so.*") // The pattern is well formed.
	if _, err := exec.LookPath("ocloc"); err != nil || len(libraries) == 0 {
		testtool.Missing(t, "ocloc, from Debian's intel-opencl-icd,")
	}
	dir := t.TempDir()
	testfiles.Must(t, os.Symlink(libraries[0], filepath.Join(dir, "libiga64.so")))
	return ocloc{[]string{"ocloc"}, []string{"LD_LIBRARY_PATH=" + dir}}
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
	return ocloc{command: []string{filepath.Join(libraries, "ld-linux-x86-64.so.2"), "--library-path", libraries, programs[0]}}
}

// assembly compiles a kernel for a GPU, and returns its machine code as text.
func (o ocloc) assembly(t *testing.T, gpu layout.IntelGPU, kernel device.Kernel) string {
	t.Helper()
	dir := filepath.Dir(testtool.WriteTemp(t, "k.spv", kernel.Code))
	run := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), o.command[0], append(append(o.command[1:], args...), "-device", gpu.String())...)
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

func (o ocloc) checkDPAS(t *testing.T, builtin bool) {
	for _, gpu := range intelGPUs {
		for i, typ := range dpasTypes {
			for _, rows := range []int{8, 1 << i} {
				t.Run(fmt.Sprint(gpu, "/", typ, "/", rows), func(t *testing.T) {
					tile := recipe.DPASTile(gpu, typ)
					tile.M = rows
					text := o.assembly(t, gpu, dpasKernel(t, recipe.DPASConfig{GPU: gpu, Type: typ, Instruction: tile, Builtin: builtin}))
					operand := map[dtype.Type]string{dtype.BF16: "bf", dtype.F16: "hf", dtype.I8: "b"}[typ]
					dpas := regexp.MustCompile(fmt.Sprintf(`dpas\.8x%d \(%d\|M0\).*:%s\s.*:%[3]s\s`, rows, gpu.SubgroupSize(), operand))
					if count := len(dpas.FindAllString(text, -1)); count < 4 {
						t.Errorf("%d matches of %v, want one for each of 4 tiles:\n%s", count, dpas, text)
					}
				})
			}
		}
	}
}

func TestBuiltinCompilesToDPAS(t *testing.T) { debianOcloc(t).checkDPAS(t, true) }

func TestOpcodeCompilesToDPAS(t *testing.T) {
	o := newerOcloc(t)
	t.Run("opcode", func(t *testing.T) { o.checkDPAS(t, false) })
	t.Run("builtin", func(t *testing.T) { o.checkDPAS(t, true) })
}

// A message with one address is an oword block on DG2, and a transposed one on PVC.
func TestCopyCompilesToBlockMessages(t *testing.T) {
	o := debianOcloc(t)
	for _, gpu := range intelGPUs {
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

func TestCoopMatrixCompilesToWMMA(t *testing.T) {
	for typ, want := range map[dtype.Type]string{
		dtype.E4M3: "v_wmma_f32_16x16x16_fp8_fp8", dtype.E5M2: "v_wmma_f32_16x16x16_bf8_bf8",
		dtype.F16: "v_wmma_f32_16x16x16_f16", dtype.I8: "v_wmma_i32_16x16x16_iu8",
	} {
		g, err := recipe.CoopMatrix(recipe.CoopMatrixConfig{Type: typ})
		testfiles.Must(t, err)
		if text, err := drivers.CompileWithRADV(t, g.Kernel, "gfx1201"); err != nil || !strings.Contains(text, want) {
			t.Errorf("%v: no %s (%v) in:\n%s", typ, want, err, text)
		}
	}
}
