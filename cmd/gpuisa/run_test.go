package main

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/ffi/ffitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
)

const runKernels = `.version 8.0
.target sm_90a
.address_size 64
.extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);
.global .b8 hello[4] = {104, 105, 10, 0};
.extern .shared .align 128 .b8 tile[];
.entry scale(.param .u64 in, .param .u64 out, .param .f32 factor) {
	.reg .b32 i, n, t, x, y; .reg .b64 a;
	mov.u32 i, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 t, %tid.x; mad.lo.u32 i, i, n, t; ld.param.f32 y, [factor];
	ld.param.u64 a, [in]; mad.wide.u32 a, i, 4, a; ld.global.f32 x, [a];
	ld.param.u64 a, [out]; mad.wide.u32 a, i, 4, a; mul.f32 x, x, y; st.global.f32 [a], x;
}
.entry echo(.param .u64 out, .param .align 8 .b8 value[8]) .reqntid 1 {
	.reg .b64 a, x; .reg .b32 n;
	ld.param.u64 a, [out]; ld.param.b64 x, [value]; st.global.b64 [a], x;
	cvta.global.u64 a, hello; call (n), vprintf, (a, 0);
}
.entry shape(.param .u64 out) {
	.reg .b64 a; .reg .b32 r<4>;
	mov.u32 r0, %nctaid.z; mov.u32 r1, %ntid.y; mov.u32 r2, %cluster_nctaid.x; mov.u32 r3, %dynamic_smem_size;
	ld.param.u64 a, [out]; st.global.v4.u8 [a], {r0, r1, r2, r3};
}
.entry box(.param .align 64 .b8 map[128], .param .u64 out) .reqntid 1 {
	.shared .align 8 .b64 bar; .reg .b64 a; .reg .b32 x; .reg .pred p;
	cvta.param.u64 a, map; mbarrier.init.shared.b64 [bar], 1; fence.proxy.async;
	mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;
	cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [a, {0, 1}], [bar];
	wait: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra wait;
	ld.param.u64 a, [out]; ld.shared.b32 x, [tile]; st.global.b32 [a], x;
}
.entry endless(.param .u64 out) .reqntid 1 {
	.reg .b64 a, n;
	ld.param.u64 a, [out]; mov.u64 n, 0; again: add.u64 n, n, 1; st.global.u64 [a], n; bra again;
}
`

func floats(values ...float32) string { return string(device.Bytes(values)) }

// A runStep is a command, what it says on standard error, and every file that it changes.
type runStep struct {
	args   string
	code   int
	says   string
	writes testfiles.Files
}

func checkRuns(t *testing.T, stdin string, steps []runStep) {
	t.Helper()
	for _, step := range steps {
		want := testfiles.Read(t, ".")
		for name, text := range step.writes {
			want[name] = text
		}
		got := clitest.Run(newRoot(), stdin, strings.Fields("run "+step.args)...)
		if got.Code != step.code || !strings.Contains(got.Stderr, step.says) {
			t.Errorf("run %s: %+v, want exit %d and %q", step.args, got, step.code, step.says)
		}
		if diff := cmp.Diff(want, testfiles.Read(t, ".")); diff != "" {
			t.Errorf("run %s: the files differ:\n%s", step.args, diff)
		}
	}
}

func TestRunOnTheSimulator(t *testing.T) {
	t.Chdir(testfiles.New(t, testfiles.Files{
		"k.ptx": runKernels, "saved": "\ufeff" + strings.ReplaceAll(runKernels, "\n", "\r\n"), "wrong.ptx": strings.Replace(runKernels, "mul.f32", "mul.f33", 1),
		"x": floats(1, 2, 3, 4), "kept": "old", "rows": "0123456789abcdefnext row, padded", "empty": "", "cubin": "\x7fELF\x00\x00", "folder/file": "",
	}))
	const scale = "k.ptx --kernel scale --block 2 --grid 2 "
	type files = testfiles.Files
	checkRuns(t, runKernels, []runStep{
		{scale + "in:x out:y:20 f32:1.5", 0, "device: sim (", files{"y": floats(1.5, 3, 4.5, 6, 0)}},
		{scale + "in:x inout:y b32:0x40000000", 0, "", files{"y": floats(2, 4, 6, 8, 0)}},
		{scale + "in:y out:y:16 f32:-1", 0, "", files{"y": floats(-2, -4, -6, -8)}},
		{scale + "in:x out:" + os.DevNull + ":16 f32:1", 0, "", nil},
		{"- --kernel scale in:x out:z:8 f32:7", 0, "each block has one thread", files{"z": floats(7, 0)}},
		{"saved --kernel shape --grid 4,1,3 --block 1,5 --cluster 2 --shared 64 out:z:4", 0, "", files{"z": "\x03\x05\x02\x40"}},
		{"k.ptx --kernel box --shared 16 map:f16:8,2:8,1:0:in:rows out:z:4", 0, "", files{"z": "next"}},
		{"k.ptx --kernel echo out:" + os.DevNull + ":8 out:none:0", 0, "", files{"none": ""}},

		{scale + "in:x out:kept:12 f32:1", 1, "k.ptx:11: out of bounds", nil},
		{scale + "null out:kept:16 f32:1", 1, "k.ptx:10: out of bounds", nil},
		{scale + "in:x out:y:16", 1, "k.ptx: scale has 3 parameters, and was given 2 arguments\n\t1: .u64 in takes in:PATH", nil},
		{scale + "in:x out:y:16 u32:2", 1, "argument 3 is u32:2, but .f32 factor takes f32:1.5", nil},
		{scale + "in:x out:y:16 f64:2", 1, "argument 3 is f64:2, but", nil},
		{scale + "f64:0 out:y:16 f32:2", 1, "argument 1 is f64:0, but .u64 in takes", nil},
		{scale + "in:absent out:y:16 f32:2", 1, "absent: ", nil},
		{scale + "in:x out:absent/y:16 f32:2", 1, "cannot write absent/y: there is no folder absent", nil},
		{scale + "in:x out:folder:16 f32:2", 1, "it is a folder", nil},
		{scale + "inout:x out:" + strings.Repeat("n", 300) + ":16 f32:2", 1, "cannot write", nil},
		{"k.ptx --kernel box map:f16:8,3:8,1:0:in:rows out:z:4", 1, "rows: it has 32 bytes, and its tensor map needs 48", nil},
		{"k.ptx --kernel box map:f16:8,2:4,1:0:in:rows out:z:4", 1, "a row of the box is 8 bytes", nil},
		{"k.ptx", 1, "name one of scale, echo, shape, box, endless", nil},
		{"k.ptx --kernel echo --block 2 null null", 1, ".reqntid demands", nil},
		{"wrong.ptx", 1, "wrong.ptx:11:", nil},
		{"empty", 1, "this file is empty", nil},
		{"cubin --device sim", 1, "cannot run a cubin, but it can run its PTX", nil},

		{"", 2, "missing FILE", nil},
		{scale + "inout:y out:./y:16 f32:2", 2, "two buffers would be written to ./y", nil},
		{"- in:-", 2, "standard input can be read only once", nil},
		{"k.ptx --kernel echo --device gpu null null", 2, "no such device", nil},
		{"k.ptx --grid 0", 2, "one to three numbers", nil},
		{"k.ptx --block 1,1,1,1", 2, "one to three numbers", nil},
		{"k.ptx --shared -1", 2, "0 or more", nil},
		{"k.ptx null 7", 2, `argument 2, "7": write a type and a value`, nil},
		{"k.ptx u8:256", 2, "from 0 to 255", nil},
		{"k.ptx s16:1.5", 2, "from -32768 to 32767", nil},
		{"k.ptx f16:65520", 2, "too large", nil},
		{"k.ptx f64:1e999", 2, "too large", nil},
		{"k.ptx f32:", 2, "not a number", nil},
		{"k.ptx bytes:123", 2, "two hexadecimal digits", nil},
		{"k.ptx out:16", 2, "write out:PATH:BYTES", nil},
		{"k.ptx out:y:1073741825", 2, "with 0 to 1073741824 bytes", nil},
		{"k.ptx in:", 2, "the path is empty", nil},
		{"k.ptx map:f17:8:8:0:in:x", 2, `no type "f17"`, nil},
		{"k.ptx map:f16:8:8:16:in:x", 2, "it must be 0, 32, 64 or 128", nil},
		{"k.ptx map:f16:65536,65536:8,8:0:in:x", 2, "larger than the limit", nil},
	})
}

func TestRunWithAMapOfImages(t *testing.T) {
	// The kernel copies three pixels from the padding on, and returns the start of each.
	kernel := strings.NewReplacer("2d.shared::cluster.global.", "3d.shared::cluster.global.im2col.", "{0, 1}], [bar]", "{0, -1, 0}], [bar], {0}", "[bar], 16", "[bar], 48",
		"st.global.b32 [a], x;", "st.global.b32 [a], x; ld.shared.b32 x, [tile+16]; st.global.b32 [a+4], x; ld.shared.b32 x, [tile+32]; st.global.b32 [a+8], x;")
	t.Chdir(testfiles.New(t, testfiles.Files{"k.ptx": kernel.Replace(runKernels), "image": fmt.Sprintf("%-16s%-16s%-16s%-16s", "zero", "one", "two", "last")}))
	const box, image = "k.ptx --kernel box --shared 48 ", "f16:8,4,1:8,3:0:in:image out:z:12"
	checkRuns(t, "", []runStep{
		{box + "im2col:-1:0:1:" + image, 0, "", testfiles.Files{"z": "\x00\x00\x00\x00zeroone "}},
		{box + "im2col:-1:0:2:" + image, 0, "", testfiles.Files{"z": "\x00\x00\x00\x00one last"}},
		{box + "im2col:-1,-1:0:1:" + image, 1, "each must have 1 numbers", nil},
		{box + "im2col-w:-1:0:1:" + image, 1, "im2col along the width needs 64B or more", nil},
		{box + "im2col:-1:0:1,1:" + image, 2, "STEPS has 2 numbers, so DIMS must have 4", nil},
		{box + "im2col:x:0:1:" + image, 2, `"x" is not a whole number`, nil},
		{box + "im2col:" + image, 2, "write im2col:LOWER:UPPER:STEPS:", nil},
	})
}

func TestRunPassesNumbersExactly(t *testing.T) {
	for arg, want := range map[string]string{
		"u64:18446744073709551615": "ffffffffffffffff", "s64:-2": "feffffffffffffff", "i32:-1,010": "ffffffff0a000000",
		"u16:1,0x20,0b11,65535": "010020000300ffff", "s8:-128,127,0,1,2,3,4,5": "807f000102030405", "bytes:0123456789abcdef": "0123456789abcdef",
		"f64:-0": "0000000000000080", "f16:1.5,-inf,65519,6e-8": "003e00fcff7b0100", "bf16:1.5,0,0x1p-1,-2": "c03f0000003f00c0", "null": "0000000000000000",
		// Rounding the second to f64 first would make it a tie, and 1.
		"f32:inf,1.00000005960464477540": "0000807f0100803f",
	} {
		got := clitest.Run(newRoot(), runKernels, "run", "-", "--kernel", "echo", "out:-:8", arg)
		if hex.EncodeToString([]byte(got.Stdout)) != want || !strings.HasSuffix(got.Stderr, "hi\n") {
			t.Errorf("%s: got %x and %q, want %s, and what the kernel prints apart from it", arg, got.Stdout, got.Stderr, want)
		}
	}
}

func TestRunKeepsLinksAndPrints(t *testing.T) {
	t.Chdir(testfiles.New(t, testfiles.Files{"real": "old"}))
	if err := os.Symlink("real", "link"); err != nil {
		t.Skip(err)
	}
	got := clitest.Run(newRoot(), runKernels, "run", "-", "--kernel", "echo", "out:link:8", "bytes:6e65772074657874")
	if text := testfiles.Read(t, ".")["real"]; text != "new text" || got.Stdout != "hi\n" {
		t.Errorf("the link's target holds %q after %+v", text, got)
	}
}

func TestRunCompletes(t *testing.T) {
	t.Chdir(testfiles.New(t, testfiles.Files{"k.ptx": runKernels, "k.spvasm": endlessOpenCL}))
	for line, want := range map[string]string{
		"k.ptx --kernel s": "scale\necho\n", "k.spvasm --kernel e": "endless\n", "absent --kernel e": ":4\n", "k.ptx in": "in:\ninout:\n", "--device s": "sim\n",
	} {
		if got := clitest.Run(newRoot(), "", strings.Fields("__complete run "+line)...); !strings.HasPrefix(got.Stdout, want) {
			t.Errorf("%s: got %q, want %q", line, got.Stdout, want)
		}
	}
}

// inOwnProcess reports whether the test has a process to itself. If not, it runs the test in one.
func inOwnProcess(t *testing.T) bool {
	const variable = "GPUISA_TEST_ALONE"
	if os.Getenv(variable) == t.Name() {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+t.Name())
	out, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if strings.Contains(string(out), "--- SKIP") {
		t.Skipf("%s", out)
	}
	return false
}

// keepInterrupting sends the process Ctrl-C until the test ends. Only a command that listens is affected.
func keepInterrupting(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	self, err := os.FindProcess(os.Getpid())
	testfiles.Must(t, err)
	go func() {
		for t.Context().Err() == nil && self.Signal(os.Interrupt) == nil {
			time.Sleep(100 * time.Millisecond)
		}
	}()
}

func TestRunIsInterrupted(t *testing.T) {
	if inOwnProcess(t) {
		t.Chdir(testfiles.New(t, testfiles.Files{"kept": "old"}))
		keepInterrupting(t)
		checkRuns(t, runKernels, []runStep{{"- --kernel endless out:kept:8", 1, "<stdin>: interrupted; no file was written", nil}})
	}
}

func TestRunOnAFakeCUDADriver(t *testing.T) {
	t.Setenv("GPUISA_CUDA_LIBRARY", ffitest.FakeCUDA(t))
	const kernel = ".version 8.0\n.target sm_90a\n.address_size 64\n.entry describe(.param .u64 out, .param .u32 value, .param .align 64 .b8 map[128]) { ret; }\n"
	args := strings.Fields("run - --device cuda --grid 8,4 --block 32 --cluster 2 --shared 99 out:-:512 u32:5 bytes:" + strings.Repeat("00", 128))
	// The second is PTX that only the driver knows.
	for _, code := range []string{kernel, kernel + ".newer"} {
		got := clitest.Run(newRoot(), code, args...)
		if !strings.HasPrefix(got.Stdout, "grid 8,4,1 block 32,1,1 cluster 2,1,1 shared 99 value 5") || got.Stderr != "device: cuda (Fake GPU 7)\n" {
			t.Errorf("got %+v", got)
		}
	}
}

const scaleShader = `#version 460
layout(local_size_x = 2) in;
layout(binding = 0) buffer In { float x[]; };
layout(binding = 1) buffer Out { float y[]; };
layout(push_constant) uniform Push { uint count; vec2 line; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < count) y[i] = x[i] * line.x + line.y; }`

func TestRunOnLavapipe(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	drivers.UseLavapipe(t)
	glslang := testtool.Path(t, "glslang")
	t.Chdir(testfiles.New(t, testfiles.Files{"s.comp": scaleShader, "x": floats(1, 2, 3, 4)}))
	testfiles.Run(t, ".", glslang, "--target-env", "vulkan1.3", "-o", "s.spv", "s.comp")
	checkRuns(t, clitest.Run(newRoot(), "", "dis", "s.spv").Stdout, []runStep{
		{"s.spv --grid 2 in:x out:y:16 u32:3 f32:2,0.5", 0, "device: vulkan (llvmpipe", testfiles.Files{"y": floats(2.5, 4.5, 6.5, 0)}},
		{"- u32:2 in:x f32:3 inout:y f32:0", 0, "", testfiles.Files{"y": floats(3, 6, 6.5, 0)}},
		{"s.spv in:x out:y:16 u32:3 u32:2,1", 1, "argument 4 is u32:2,1, but a float push constant at offset 8 takes f32:1.5", nil},
		{"s.spv in:x out:y:16 u32:3 f64:2", 1, "argument 4 is f64:2, but", nil},
		{"s.spv in:x u32:3 f32:2,1", 1, "the shader takes 2 buffers", nil},
		{"s.spv --device sim", 1, "use vulkan or opencl", nil},
	})
}

const endlessOpenCL = `; Version: 1.2
OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %endless "endless"
%void = OpTypeVoid %bool = OpTypeBool %u32 = OpTypeInt 32 0 %global = OpTypePointer CrossWorkgroup %u32
%signature = OpTypeFunction %void %global %zero = OpConstant %u32 0
%endless = OpFunction %void None %signature %flag = OpFunctionParameter %global
%entry = OpLabel OpBranch %again
%again = OpLabel %x = OpLoad %u32 %flag Volatile %unset = OpIEqual %bool %x %zero OpBranchConditional %unset %again %end
%end = OpLabel OpReturn OpFunctionEnd`

func TestRunOnPocl(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	drivers.UsePocl(t)
	text, err := os.ReadFile(testtool.Root(t) + "/tests/device/opencl/testdata/scale.spvasm")
	testfiles.Must(t, err)
	t.Chdir(testfiles.New(t, testfiles.Files{"s.spvasm": string(text), "x": floats(1, 2, 3, 4), "set": "1234"}))
	const scale = "s.spvasm --target-env opencl2.2 --grid 2 --block 2 "
	checkRuns(t, endlessOpenCL, []runStep{
		{scale + "out:y:16 in:x f32:3 u32:8", 0, "device: opencl (", testfiles.Files{"y": floats(3, 6, 9, 12)}},
		{scale + "out:y:16 null f32:3 u32:8", 0, "", testfiles.Files{"y": floats(3, 3, 3, 3)}},
		{scale + "out:y:16 in:x u32:3 u32:8", 1, "argument 3 is u32:3, but a float parameter takes f32:1.5", nil},
		{scale + "out:y:16 u64:1 f32:3 u32:8", 1, "a global pointer takes in:PATH", nil},
		{scale + "out:y:16", 1, "4: a local pointer takes the bytes to point to", nil},
		// This leaves the kernel compiled, so that no signal below reaches pocl's linker.
		{"- in:set", 0, "", nil},
	})
	keepInterrupting(t)
	checkRuns(t, endlessOpenCL, []runStep{{"- out:y:4", 1, "interrupted; no file was written", nil}})
}
