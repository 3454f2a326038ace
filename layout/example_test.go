package layout_test

import (
	"fmt"
	"log"

	"github.com/gpuisa/gpuisa/layout"
)

// A tile that TMA stored with 128-byte swizzle at shared address 1024, as an operand of wgmma.
func Example() {
	tile := layout.KMajorTile(layout.Swizzle128B)
	tile.Start = 1024
	word, err := tile.Wgmma()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("descriptor %#x\n", word)
	fmt.Println("row 1 starts at", tile.Address(layout.KMajor, 1, 0))
	fmt.Printf("thread 37 holds its sum 6 at %+v\n", layout.Accumulator().At(37, 6))
	// Output:
	// descriptor 0x4000004000010040
	// row 1 starts at 1168
	// thread 37 holds its sum 6 at {Row:25 Col:10}
}

func ExampleSwizzle_Apply() {
	for row := range uint32(4) {
		fmt.Print(layout.Swizzle128B.Apply(128*row)%128, " ")
	}
	// Output: 0 16 32 48
}

func ExampleScaleLayout() {
	scales := layout.ScaleLayout{Rows: 200, Blocks: 8}
	fmt.Println(scales.Bytes(), scales.Offset(33, 5))
	// Output: 2048 533
}
