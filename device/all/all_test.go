package all_test

import (
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	_ "github.com/gpuisa/gpuisa/device/all"
)

func Example() {
	gpu, err := device.Open("sim") // or "cuda:1", or "" for the best one present
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(gpu.Info(), gpu.Close())
	// Output: sim (PTX on the CPU) <nil>
}

func TestTheBestDevicePresent(t *testing.T) {
	if got := device.Names(); !slices.Equal(got, []string{"cuda", "vulkan", "opencl", "sim"}) {
		t.Errorf("got %v", got)
	}
	for _, name := range device.Names()[:3] {
		t.Setenv("GPUISA_"+strings.ToUpper(name)+"_LIBRARY", filepath.Join(t.TempDir(), "missing"))
	}
	for _, name := range []string{"cuda", "vulkan:1", "opencl:0", "sim:1"} {
		if d, err := device.Open(name); d != nil || !errors.Is(err, device.ErrUnavailable) {
			t.Errorf("%s: got %v, %v", name, d, err)
		}
	}
	if d, err := device.Open(""); err != nil || d.Info().Driver != "sim" || d.Close() != nil {
		t.Errorf("got %v, %v; want the simulator", d, err)
	}
	// A driver that is there, and fails, is not passed over.
	device.Register(device.Driver{Name: "cuda", Rank: 3, Open: func(int) (device.Device, error) { return nil, errors.New("broken") }})
	if _, err := device.Open(""); err == nil || err.Error() != "broken" {
		t.Errorf("got %v", err)
	}
}
