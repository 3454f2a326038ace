package cuda

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/cu"
)

type memory struct {
	gpu     *gpu // nil for another library's
	address uint64
}

func addressIn(s driver.Span) uint64 { return s.Memory.(*memory).address + uint64(s.Offset) }

func (g *gpu) Alloc(size int) (driver.Memory, error) {
	m := &memory{gpu: g}
	return m, g.allocate("cuMemAlloc", func() cu.Result { return g.api.CuMemAlloc(&m.address, uintptr(size)) })
}

func (m *memory) Free() error {
	if g := m.gpu; g != nil {
		g.release("cuMemFree", func() cu.Result { return g.api.CuMemFree(m.address) })
	}
	return nil
}

type hostMemory struct {
	gpu   *gpu
	start *byte
	size  int
}

func startOf(s driver.Span) *byte { return &s.Memory.(*hostMemory).Bytes()[s.Offset] }

func (g *gpu) AllocHost(size int) (driver.HostMemory, error) {
	m := &hostMemory{gpu: g, size: size}
	return m, g.allocate("cuMemHostAlloc", func() cu.Result { return g.api.CuMemHostAlloc(&m.start, uintptr(size), 0) })
}

func (m *hostMemory) Bytes() []byte { return unsafe.Slice(m.start, m.size) }

func (m *hostMemory) Free() error {
	m.gpu.release("cuMemFreeHost", func() cu.Result { return m.gpu.api.CuMemFreeHost(m.start) })
	return nil
}

// allocate asks again if the janitor may have made room.
func (g *gpu) allocate(what string, alloc func() cu.Result) error {
	return g.do(what, func() cu.Result {
		result := alloc()
		if result == cu.CUDA_ERROR_OUT_OF_MEMORY {
			_ = g.janitor.wait() // Close returns its error.
			result = alloc()
		}
		return result
	})
}

func (g *gpu) release(what string, free func() cu.Result) {
	g.janitor.add(func() error { return g.do(what, free) })
}

// A janitor frees memory and unloads modules in the background, one after another.
// The driver may make those calls wait for all the GPU's work, even work that has nothing to do with them.
type janitor struct {
	mu     sync.Mutex
	chores []func() error
	idle   chan struct{} // closed when it has run out of chores; nil while it has none
	err    error
}

func (j *janitor) add(chore func() error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.chores = append(j.chores, chore); j.idle == nil {
		j.idle = make(chan struct{})
		go j.work()
	}
}

func (j *janitor) work() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.chores) > 0 {
		chore := j.chores[0]
		j.chores = j.chores[1:]
		j.mu.Unlock()
		err := chore()
		j.mu.Lock()
		j.err = cmp.Or(j.err, err)
	}
	close(j.idle)
	j.chores, j.idle = nil, nil
}

// wait returns when the chores so far are done, with the first error of any.
func (j *janitor) wait() error {
	j.mu.Lock()
	idle := j.idle
	j.mu.Unlock()
	if idle != nil {
		<-idle
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.err
}
