package sim_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/layout"
	"github.com/gpuisa/gpuisa/minifloat"
)

// A chain is products of 16×8 elements, each computed by a run of mma or wgmma along k.
type chain struct {
	gpu     ptx.Target
	wgmma   bool
	in, sum minifloat.Format
	k       int
}

// An element gives a matrix of a chain's numbered product. The columns of A and B are both k.
type element func(product, row, col int) float32

func zeros(_, _, _ int) float32 { return 0 }

func registerList(first, count int) string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("%%r%d", first+i))
	}
	return "{" + strings.Join(names, ", ") + "}"
}

// Each thread's input is the sums in 4 words, and then 4 words of A and 2 of B for each step.
const sumWords, stepWords = 4, 6

func (c chain) step() int { return 256 / c.in.Bits() }

func (c chain) steps() int { return (c.k + c.step() - 1) / c.step() }

func (c chain) text() string {
	words, sums, target := sumWords+stepWords*c.steps(), registerList(0, c.sum.Bits()/8), "sm_80"
	if c.in.Bits() == 8 {
		target = "sm_89"
	}
	var body strings.Builder
	for i := range words {
		fmt.Fprintf(&body, "ld.global.b32 %%r%d, [%%mine+%d];\n", i, 4*i)
	}
	for step := range c.steps() {
		a, b := sumWords+stepWords*step, sumWords+stepWords*step+4
		if !c.wgmma {
			fmt.Fprintf(&body, "mma.sync.aligned.m16n8k%d.row.col.%v.%v.%[3]v.%[2]v %[4]s, %s, %s, %[4]s;\n", c.step(), c.sum, c.in, sums, registerList(a, 4), registerList(b, 2))
			continue
		}
		// A register of B, lane after lane, is one 8×8 core matrix. Every warp has the same.
		target = "sm_90a"
		fmt.Fprintf(&body, `bar.sync 0; @%%first st.shared.b32 [%%s], %%r%d; @%%first st.shared.b32 [%%s+128], %%r%d; fence.proxy.async; bar.sync 0;
wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k%d.%v.%v.%[5]v %s, %s, %%desc, 1, 1, 1%s;
wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
`, b, b+1, c.step(), c.sum, c.in, sums, registerList(a, 4), map[int]string{16: ", 0"}[c.in.Bits()])
	}
	return fmt.Sprintf(`.version 8.7
.target %s
.address_size 64
.entry k(.param .u64 data) {
.shared .align 128 .b8 tile[256];
.reg .b32 %%r<%d>, %%t, %%s; .reg .b64 %%mine, %%desc; .reg .pred %%first;
mov.u32 %%s, tile; cvt.u64.u32 %%desc, %%s; shr.u64 %%desc, %%desc, 4; and.b64 %%desc, %%desc, 0x3fff; or.b64 %%desc, %%desc, 0x80000;
mov.u32 %%t, %%tid.x; setp.lt.u32 %%first, %%t, 32; and.b32 %%t, %%t, 31; mad.lo.u32 %%s, %%t, 4, %%s;
mov.u32 %%r0, %%ctaid.x; mad.lo.u32 %%t, %%r0, 32, %%t; ld.param.u64 %%mine, [data]; mad.wide.u32 %%mine, %%t, %d, %%mine;
%s
@%%first st.global.v2.b32 [%%mine], {%%r0, %%r1}; @%%first st.global.v2.b32 [%%mine+8], {%%r2, %%r3};
}`, target, words, 4*words, &body)
}

func (c chain) run(t testing.TB, products int, a, b, sums element) element {
	t.Helper()
	var words []uint32
	pack := func(count int, f minifloat.Format, value func(i int) float32) {
		for i := range count * 32 / f.Bits() {
			if i*f.Bits()%32 == 0 {
				words = append(words, 0)
			}
			words[len(words)-1] |= f.FromFloat32(value(i)) << (i * f.Bits() % 32)
		}
	}
	fromA, fromB, fromSums := layout.OperandA(c.in.Bits()), layout.OperandB(c.in.Bits()).Transposed(), layout.Accumulator()
	for thread := range 32 * products {
		part := func(e element, f layout.Fragment, first, width int) func(int) float32 {
			return func(i int) float32 {
				if at := f.At(thread%32, i); first+at.Col < width {
					return e(thread/32, at.Row, first+at.Col)
				}
				return 0
			}
		}
		pack(sumWords, c.sum, part(sums, fromSums, 0, 8))
		for step := range c.steps() {
			pack(4, c.in, part(a, fromA, step*c.step(), c.k))
			pack(2, c.in, part(b, fromB, step*c.step(), c.k))
		}
	}
	gpu, kernel := sim.Config{TensorCores: c.gpu}.Open(), device.Kernel{Code: []byte(c.text()), Block: device.Dim3{X: 32}}
	if c.wgmma {
		kernel.Block.X = 128
	}
	data := devicetest.Upload(t, gpu, words)
	devicetest.Run(t, gpu, kernel, device.Dim3{X: products}, data)
	words = devicetest.Download[uint32](t, data)
	return func(product, row, col int) float32 {
		bit := (row/8*2 + col%2) * c.sum.Bits()
		return c.sum.Float32(words[(32*product+row%8*4+col/2)*(sumWords+stepWords*c.steps())+bit/32] >> (bit % 32))
	}
}

var inputFormats = map[string]minifloat.Format{
	"f16": minifloat.F16, "fp16": minifloat.F16, "bf16": minifloat.BF16, "tf32": minifloat.TF32, "e4m3": minifloat.E4M3, "e5m2": minifloat.E5M2,
}

func TestTensorCoresGiveAnH100sBits(t *testing.T) {
	var recorded []struct {
		Recipe, Type, Data string
		M, N, K            int
		A, B, D            []byte
	}
	text, err := os.ReadFile("testdata/h100/tensor-cores.json")
	if err == nil {
		err = json.Unmarshal(text, &recorded)
	}
	if err != nil {
		t.Fatal(err)
	}
	compared := 0
	for _, r := range recorded {
		c, across := chain{wgmma: r.Recipe == "wgmma", in: inputFormats[r.Type], sum: minifloat.F32, k: r.K}, r.N/8
		a, b := c.in.Unpack(nil, r.A), c.in.Unpack(nil, r.B)
		d := c.run(t, r.M/16*across,
			func(p, row, k int) float32 { return a[(p/across*16+row)*r.K+k] },
			func(p, col, k int) float32 { return b[(p%across*8+col)*r.K+k] }, zeros)
		for i := range r.M * r.N {
			row, col := i/r.N, i%r.N
			got, want := math.Float32bits(d(row/16*across+col/8, row%16, col%8)), binary.LittleEndian.Uint32(r.D[4*i:])
			if got != want {
				t.Errorf("%s, %s, %s data, K of %d: D[%d][%d] is %#08x; an H100 gave %#08x", r.Recipe, r.Type, r.Data, r.K, row, col, got, want)
				break
			}
			compared++
		}
	}
	if compared != 36864 {
		t.Errorf("%d results agree, want 36864", compared)
	}
}

// TestTensorCoresOfOtherGPUs repeats the dot products that north-numerical-computing/MATLAB-tensor-core recorded.
func TestTensorCoresOfOtherGPUs(t *testing.T) {
	root := filepath.Join(testtool.OptionalDir(t, "GPUISA_TENSOR_CORES"), "model_validation")
	gpus := map[string]ptx.Target{"A100": ptx.SM80, "A2": ptx.SM86, "Ada": ptx.SM89, "L40S": ptx.SM89, "H100": ptx.SM90, "H200": ptx.SM90, "B200": ptx.SM100}
	results, _ := filepath.Glob(filepath.Join(root, "*", "*", "d_*.txt"))
	results = slices.DeleteFunc(results, func(path string) bool { return gpus[strings.Split(filepath.Base(path), "_")[1]] == 0 })
	if len(results) == 0 {
		t.Fatalf("%s has no recordings", root)
	}
	for _, path := range results {
		folder, gpu := filepath.Dir(path), strings.Split(filepath.Base(path), "_")[1]
		t.Run(filepath.Base(folder)+"/"+filepath.Base(path), func(t *testing.T) {
			read := func(name string, base int) (values []float32) {
				text, err := os.ReadFile(filepath.Join(folder, name))
				if err != nil {
					t.Fatal(err)
				}
				for word := range strings.FieldsSeq(string(text)) {
					code, err := strconv.ParseUint(word, base, 32)
					if err != nil {
						t.Fatal(err)
					}
					values = append(values, math.Float32frombits(uint32(code)))
				}
				return values
			}
			inputs := "_" + gpu + "_" + filepath.Base(folder) + ".txt"
			a, b, sums, want := read("a"+inputs, 16), read("b"+inputs, 16), read("c_"+gpu+"_fp32.txt", 2), read(filepath.Base(path), 2)
			c := chain{gpu: gpus[gpu], in: inputFormats[strings.ToLower(filepath.Base(folder))], sum: minifloat.F32, k: len(a) / len(want)}
			if strings.HasSuffix(path, "fp16.txt") {
				c.sum = minifloat.F16
			}
			// These were recorded with wgmma, and no old sum.
			if c.wgmma = c.gpu == ptx.SM90 && c.in.Bits() == 8; c.wgmma && c.sum == minifloat.F32 {
				clear(sums)
			}
			if c.sum == minifloat.F16 {
				c.wgmma = false
			}
			// Each product has eight of them on its diagonal.
			d := c.run(t, len(want)/8,
				func(p, row, k int) float32 { return a[(8*p+row%8)*c.k+k] },
				func(p, col, k int) float32 { return b[(8*p+col)*c.k+k] },
				func(p, _, col int) float32 { return sums[8*p+col] })
			wrong := 0
			for i, w := range want {
				if math.Float32bits(d(i/8, i%8, i%8)) != math.Float32bits(w) {
					wrong++
				}
			}
			if wrong > 0 {
				t.Errorf("%d of %d results differ", wrong, len(want))
			}
		})
	}
}

// TestEachGPUHasItsOwnAdder adds 1 and fifteen terms of 2^-25, and the same in FP8 with terms of 2^-14.
func TestEachGPUHasItsOwnAdder(t *testing.T) {
	for _, c := range []struct {
		chain
		small, want float32
	}{
		{chain{in: minifloat.BF16}, 0x1p-25, 1 + 0x3p-23},
		{chain{in: minifloat.BF16, gpu: ptx.SM80}, 0x1p-25, 1},
		{chain{in: minifloat.E5M2, wgmma: true}, 0x1p-14, 1},
		{chain{in: minifloat.E5M2, gpu: ptx.SM89}, 0x1p-14, 1},
		{chain{in: minifloat.E5M2}, 0x1p-14, 1 + 0xfp-14}, // an H100 runs this mma in f16
		{chain{in: minifloat.E5M2, gpu: ptx.SM120}, 0x1p-14, 1 + 0xfp-14},
	} {
		c.sum, c.k = minifloat.F32, 16
		d := c.run(t, 1, func(_, _, k int) float32 { return max(c.small, float32(1-k)) }, func(_, _, _ int) float32 { return 1 }, zeros)
		if got := d(0, 0, 0); got != c.want {
			t.Errorf("%+v gives %x, want %x", c.chain, got, c.want)
		}
	}
}

func TestTensorCoresPassOnInfinityAndNaN(t *testing.T) {
	inf := float32(math.Inf(1))
	a, b := [][2]float32{{inf, 1}, {inf, -inf}, {0x1p127, 0x1p127}, {1, 1}}, [][2]float32{{1, 1}, {0, 1}}
	d := chain{in: minifloat.BF16, sum: minifloat.F32, k: 2}.run(t, 1,
		func(_, row, k int) float32 { return a[row%4][k] }, func(_, col, k int) float32 { return b[col%2][k] }, zeros)
	for i, want := range []uint32{0x7f800000, 0x7fffffff, 0x7fffffff, 0x7fffffff, 0x7f800000, 0x7f000000, 0x40000000, 0x3f800000} {
		if got := math.Float32bits(d(0, i/2, i%2)); got != want {
			t.Errorf("%v · %v is %#x, want %#x", a[i/2], b[i%2], got, want)
		}
	}
}

func TestTensorCoresWithoutVectorCode(t *testing.T) {
	withoutVectorCode(t)
	t.Run("recorded", TestTensorCoresGiveAnH100sBits)
	t.Run("wgmma", TestWgmma)
	t.Run("tcgen05", TestTensorMemory)
}
