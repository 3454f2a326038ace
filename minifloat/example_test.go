package minifloat_test

import (
	"fmt"

	"github.com/gpuisa/gpuisa/minifloat"
)

func Example() {
	for _, f := range []minifloat.Format{minifloat.F16, minifloat.BF16, minifloat.E4M3} {
		fmt.Printf("%v: 1.5 is %#x, and 0.3 becomes %v\n", f, f.FromFloat32(1.5), f.Float32(f.FromFloat32(0.3)))
	}
	// Output:
	// f16: 1.5 is 0x3e00, and 0.3 becomes 0.30004883
	// bf16: 1.5 is 0x3fc0, and 0.3 becomes 0.30078125
	// e4m3: 1.5 is 0x3c, and 0.3 becomes 0.3125
}

func ExampleFormat_Round() {
	f := minifloat.E4M3
	fmt.Println(f.Float32(f.Round(1000, minifloat.NearestEven)))
	fmt.Println(f.Float32(f.Round(1000, minifloat.NearestEven|minifloat.Saturate)))
	fmt.Println(f.Float32(f.Round(0.3, minifloat.Down)))
	// Output:
	// NaN
	// 448
	// 0.28125
}

func ExampleFormat_Pack() {
	packed := minifloat.E2M1.Pack(nil, []float32{0.5, -1, 2.4, 100}, minifloat.NearestEven)
	fmt.Printf("% x is %v\n", packed, minifloat.E2M1.Unpack(nil, packed))
	// Output: a1 74 is [0.5 -1 2 6]
}
