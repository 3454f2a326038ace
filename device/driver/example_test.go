package driver_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
)

// host is the least back end: it has memory but no kernels, and its queues do their work at once.
type host struct{}

type memory struct{ data []byte }

func (m *memory) Bytes() []byte { return m.data }
func (m *memory) Free() error   { return nil }

func bytesOf(s driver.Span) []byte { return s.Memory.(driver.HostMemory).Bytes()[s.Offset:][:s.Size] }

func (host) Info() device.Info {
	return device.Info{Driver: "host", Name: "Go's memory", Format: device.PTX, BlockThreads: 1}
}

func (h host) Alloc(size int) (driver.Memory, error)       { return h.AllocHost(size) }
func (host) AllocHost(size int) (driver.HostMemory, error) { return &memory{make([]byte, size)}, nil }
func (host) Load(device.Kernel) (driver.Program, error)    { return nil, device.ErrUnsupported }
func (h host) NewQueue(string) (driver.Queue, error)       { return h, nil }
func (host) Close() error                                  { return nil }
func (host) Launch(driver.Call) error                      { return nil }
func (host) Copy(dst, src driver.Span) error               { copy(bytesOf(dst), bytesOf(src)); return nil }
func (h host) Upload(dst, src driver.Span) error           { return h.Copy(dst, src) }
func (h host) Download(dst, src driver.Span) error         { return h.Copy(dst, src) }
func (host) Mark(bool) (driver.Mark, error)                { return passed(time.Now().UnixNano()), nil }
func (host) Wait(driver.Mark) error                        { return nil }

func (host) Fill(dst driver.Span, word uint32) error {
	for data := bytesOf(dst); len(data) > 0; data = data[4:] {
		copy(data, device.U32(word))
	}
	return nil
}

// passed is a mark that is done.
type passed time.Duration

func (passed) Done() (bool, error)            { return true, nil }
func (passed) Wait(context.Context) error     { return nil }
func (m passed) Time() (time.Duration, error) { return time.Duration(m), nil }
func (passed) Close() error                   { return nil }

// The front end adds checks, graphs, the pool and the rest.
func Example() {
	d := driver.New(host{})
	b, err := device.Upload(d, []byte("a device"))
	if err != nil {
		log.Fatal(err)
	}
	graph, err := d.Capture(func(s device.Stream) { s.Fill(b.Slice(3, 2), '*') })
	if err != nil {
		log.Fatal(err)
	}
	s, text := d.NewStream(), make([]byte, b.Size)
	s.Replay(graph)
	s.Download(text, b)
	s.Copy(b, b)
	err = s.Sync(context.Background())
	fmt.Printf("%s\n%v\n", text, err)
	// Output:
	// a d**ice
	// Copy: the 8 bytes at offsets 0 and 0 overlap
}
