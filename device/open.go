package device

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrName is wrapped by the error of an Open whose name is no device's.
var ErrName = errors.New("no such device")

// A Driver is what [Open] knows of one kind of device.
type Driver struct {
	// Name is what users call it, such as cuda.
	Name string
	// Rank orders the search for the best device: the highest that opens wins.
	Rank int
	// Open opens the device at an index. If there is none, its error wraps ErrUnavailable.
	Open func(index int) (Device, error)
}

var registry = struct {
	sync.Mutex
	drivers map[string]Driver
}{drivers: map[string]Driver{}}

// Register makes a driver known to [Open]. Each driver's package calls it when it is imported.
func Register(d Driver) {
	registry.Lock()
	defer registry.Unlock()
	registry.drivers[d.Name] = d
}

func registered() []Driver {
	registry.Lock()
	defer registry.Unlock()
	return slices.SortedFunc(maps.Values(registry.drivers), func(a, b Driver) int { return b.Rank - a.Rank })
}

// Names lists the drivers that the program has imported, best first.
func Names() (names []string) {
	for _, d := range registered() {
		names = append(names, d.Name)
	}
	return names
}

// Open opens a device by name: sim, cuda, vulkan or opencl, or a second GPU as in cuda:1.
// The empty name stands for the best one present: the first of cuda, vulkan, opencl and sim that opens.
//
// It knows only the drivers that the program imports. For all four:
//
//	import _ "github.com/gpuisa/gpuisa/device/all"
func Open(name string) (Device, error) {
	drivers := registered()
	if len(drivers) == 0 {
		return nil, fmt.Errorf(`%w: the program has no driver; import _ "github.com/gpuisa/gpuisa/device/all"`, ErrUnavailable)
	}
	if name == "" {
		return openBest(drivers)
	}
	kind, suffix, hasIndex := strings.Cut(name, ":")
	index, err := strconv.ParseUint(suffix, 10, 16)
	i := slices.IndexFunc(drivers, func(d Driver) bool { return d.Name == kind })
	if i < 0 || hasIndex && err != nil {
		return nil, fmt.Errorf("%w: %q; choose one of %s, or a second GPU as in cuda:1", ErrName, name, strings.Join(Names(), ", "))
	}
	return drivers[i].open(int(index))
}

func openBest(drivers []Driver) (Device, error) {
	var missing []error
	for _, driver := range drivers {
		d, err := driver.open(0)
		if !errors.Is(err, ErrUnavailable) {
			return d, err
		}
		missing = append(missing, err)
	}
	return nil, errors.Join(missing...)
}

// open keeps a driver's nil pointer from becoming an interface that is not nil.
func (d Driver) open(index int) (Device, error) {
	opened, err := d.Open(index)
	if err != nil {
		return nil, err
	}
	return opened, nil
}
