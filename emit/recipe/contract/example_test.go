package contract_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/hopper"
)

// The packages ampere, hopper, blackwell, intel, coopmatrix and portable each have families like this one.
func ExampleFamily() {
	family := hopper.GEMM()
	configs, err := family.Configs(contract.GEMMConfig{Tile: contract.Size{M: 64, N: 64}, Stages: 2})
	if err != nil {
		log.Fatal(err)
	}
	gemm, err := family.Write(configs[0])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(family.Name, configs[0].Tile, gemm.In, "to", gemm.Out)

	// NewGEMM takes this error as the cue to ask the next family.
	_, err = family.Configs(contract.GEMMConfig{Type: dtype.F32})
	fmt.Println(errors.Is(err, device.ErrUnsupported))
	// Output:
	// wgmma 64x64x64 bf16 to f32
	// true
}
