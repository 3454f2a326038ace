package dtype_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
)

func Example() {
	t, _ := dtype.Parse("nvfp4")
	fmt.Println(t.Element(), t.Bytes(100), t.Scale(), t.Scales(100))
	fmt.Println(dtype.E4M3.Format().Max())
	// Output:
	// e2m1 50 ue4m3 7
	// 448
}

func TestEveryTypeIsComplete(t *testing.T) {
	for _, of := range dtype.All() {
		if got, err := dtype.Parse(of.String()); got != of || err != nil {
			t.Errorf("%v parses to %v, %v", of, got, err)
		}
		if of.IsFloat() == of.IsInteger() || of.Element().Bits() != of.Bits() {
			t.Errorf("%v has no one kind and width", of)
		}
		if of.Element().IsFloat() && of != dtype.F64 && of.Format().String() != of.Element().String() {
			t.Errorf("%v rounds as %v", of, of.Format())
		}
	}
}

func TestWhatIsNoType(t *testing.T) {
	if _, err := dtype.Parse("fp8"); err == nil || !strings.Contains(err.Error(), "e4m3, e5m2") {
		t.Errorf("got %v, want the list of names", err)
	}
	if got := fmt.Sprint(dtype.Type(0), dtype.Type(200), dtype.Type(200).Valid(), dtype.Type(200).Bytes(8)); got != "none Type(200) false 0" {
		t.Errorf("got %q", got)
	}
}
