package ggml

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/devicetest"
	"github.com/gpuisa/gpuisa/minifloat"
)

func half(b []byte) float64 {
	return float64(minifloat.F16.Float32(uint32(binary.LittleEndian.Uint16(b))))
}

// nibble returns one of 32 elements, of which the first 16 are the bytes' low halves.
func nibble(b []byte, i int) float64 { return float64(b[i%16] >> (i / 16 * 4) & 15) }

func fifthBit(b []byte, i int) float64 { return float64(b[i/8] >> (i % 8) & 1 << 4) }

// quantisations has ggml's number for each type, and a block's elements and bytes. For the
// types that have no weight function, the kernels for different batches are compared with one another.
var quantisations = []struct {
	name                    string
	number, elements, bytes int
	weight                  func(block []byte, i int) float64
}{
	{"q4_0", 2, 32, 18, func(b []byte, i int) float64 { return half(b) * (nibble(b[2:], i) - 8) }},
	{"q4_1", 3, 32, 20, func(b []byte, i int) float64 { return half(b)*nibble(b[4:], i) + half(b[2:]) }},
	{"q5_0", 6, 32, 22, func(b []byte, i int) float64 { return half(b) * (nibble(b[6:], i) + fifthBit(b[2:], i) - 16) }},
	{"q5_1", 7, 32, 24, func(b []byte, i int) float64 { return half(b)*(nibble(b[8:], i)+fifthBit(b[4:], i)) + half(b[2:]) }},
	{"q8_0", 8, 32, 34, func(b []byte, i int) float64 { return half(b) * float64(int8(b[2+i])) }},
	{"q2_K", 10, 256, 84, func(b []byte, i int) float64 {
		return half(b[80:])*float64(b[i/16]&15)*float64(b[16+i/128*32+i%32]>>(i/32%4*2)&3) - half(b[82:])*float64(b[i/16]>>4)
	}},
	{"q4_K", 12, 256, 144, func(b []byte, i int) float64 {
		packed, j := b[4:], i/32
		scale, offset := packed[j]&63, packed[j+4]&63
		if j >= 4 {
			scale, offset = packed[j+4]&15|packed[j-4]>>6<<4, packed[j+4]>>4|packed[j]>>6<<4
		}
		return half(b)*float64(scale)*float64(b[16+j/2*32+i%32]>>(j%2*4)&15) - half(b[2:])*float64(offset)
	}},
	{"q6_K", 14, 256, 210, func(b []byte, i int) float64 {
		code := b[i/128*64+i%64]>>(i/64%2*4)&15 | b[128+i/128*32+i%32]>>(i/32%4*2)&3<<4
		return half(b[208:]) * float64(int8(b[192+i/16])) * (float64(code) - 32)
	}},
	{"q3_K", 11, 256, 110, nil}, {"q5_K", 13, 256, 176, nil}, {"iq2_xxs", 16, 256, 66, nil}, {"iq2_xs", 17, 256, 74, nil},
	{"iq3_xxs", 18, 256, 98, nil}, {"iq1_s", 19, 256, 50, nil}, {"iq4_nl", 20, 32, 18, nil}, {"iq3_s", 21, 256, 110, nil},
	{"iq2_s", 22, 256, 82, nil}, {"iq4_xs", 23, 256, 136, nil}, {"iq1_m", 29, 256, 56, nil}, {"mxfp4", 39, 32, 17, nil},
}

func TestQuantisedProducts(t *testing.T) {
	const depth, batch, activationBytes = 1536, 5, 36
	quantiser := open(t, "quantize")
	x, in := quantiser.random(batch * depth)
	activations := quantiser.output(len(x) / 32 * activationBytes)
	quantiser.launch("quantize_q8_1", device.Dim3{X: depth / 256, Y: batch}, line(256), 0,
		in, activations, i64(depth), i64(depth), i64(len(x)), i64(len(x)), i64(depth), i32(batch), divisor(1))
	for i, block := range slices.Collect(slices.Chunk(devicetest.Download[byte](t, activations), activationBytes)) {
		for j, code := range block[4:] {
			rounded := half(block) * float64(int8(code))
			if math.Abs(rounded-x[32*i+j]) > 0.6*half(block) {
				t.Fatalf("activation %d is %v, want %v", 32*i+j, rounded, x[32*i+j])
			}
			x[32*i+j] = rounded
		}
	}
	products := quantiser.beside("mmvq")
	for _, q := range quantisations {
		t.Run(q.name, func(t *testing.T) {
			m, blocks, random := products, depth/q.elements, rand.New(rand.NewPCG(1, 2))
			m.T = t
			data := make([]byte, rows*blocks*q.bytes)
			for i := range data {
				data[i] = byte(random.Uint32()) &^ 0x40 // keeps every scale finite
			}
			weights := devicetest.Upload(t, m.gpu, data)
			multiply := func(vectors, warps, rowsPerBlock int) device.Buffer {
				out := m.output(4 * rows * vectors)
				m.launch(fmt.Sprintf("mul_mat_vec_qIL9ggml_type%dELi%dELb0ELb0ELb0", q.number, vectors), line(rows/rowsPerBlock), device.Dim3{X: 32, Y: warps}, 0,
					weights, activations, device.Null, device.Struct{Size: 48}, out, i32(depth), divisor(1), i32(blocks), i32(depth/32), i32(rows),
					divisor(1), i32(0), i32(0), i32(0), divisor(1), i32(0), i32(0), i32(0), i32(0))
				return out
			}
			all := multiply(batch, 2, 2)
			var want []float64
			for i, got := range devicetest.Download[float32](t, all) {
				want = append(want, float64(got))
				if q.weight != nil {
					want[i] = 0
					for k := range depth {
						want[i] += q.weight(data[(i%rows*blocks+k/q.elements)*q.bytes:], k%q.elements) * x[i/rows*depth+k]
					}
				}
			}
			// The kernels take a block's sum from before its activations were rounded.
			tolerance := 0.04 * math.Sqrt(dot(want, want)/float64(len(want)))
			if tolerance == 0 {
				t.Fatal("every sum is 0")
			}
			m.check(all, want, tolerance)
			m.check(multiply(1, 4, 1), want, tolerance)
		})
	}
}
