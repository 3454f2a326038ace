package vulkan

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/device/internal/vk"
)

const (
	// batchCommands is how many commands are gathered before the device is given them, to run while more are recorded.
	batchCommands = 128
	// spareBuffers is how many finished command buffers a queue keeps.
	spareBuffers = 16
)

// An engine is one of the device's own queues. Streams share them when there are too few.
type engine struct {
	mu     sync.Mutex
	handle uintptr
	// users is guarded by backend.mu.
	users int
}

// A queue records a stream's commands, and submits them in batches. Each batch raises a timeline semaphore by 1.
type queue struct {
	*backend
	engine          *engine
	pool, semaphore uintptr
	open            recorder
	// waits are what the open batch waits for.
	waits []point
	// submitted counts the batches, and recent holds the command buffers of the last ones, oldest first.
	submitted uint64
	recent    []batch
	// clock is where StartClock wrote its timestamp, until the next timed mark.
	clock *stamp
	// failure is the first of a submission, which has lost its commands.
	failure error

	submission submission
	undo       undo
}

// A point is the value that a queue's semaphore has after some batch.
type point struct {
	semaphore uintptr
	value     uint64
}

type batch struct {
	buffer uintptr
	value  uint64
}

// A submission is the arguments of vkQueueSubmit2, kept so that none need be allocated.
type submission struct {
	pins    runtime.Pinner
	info    *vk.VkSubmitInfo2
	signal  *vk.VkSemaphoreSubmitInfo
	waits   []vk.VkSemaphoreSubmitInfo
	buffers []vk.VkCommandBufferSubmitInfo
}

func (d *backend) NewQueue(string) (driver.Queue, error) {
	q := &queue{backend: d, open: recorder{backend: d}, submission: submission{info: new(vk.VkSubmitInfo2), signal: new(vk.VkSemaphoreSubmitInfo)}}
	var err error
	if q.pool, err = d.newCommandPool(&q.undo); err == nil {
		var pins runtime.Pinner
		defer pins.Unpin()
		q.semaphore, err = create(d, &q.undo, d.api.VkCreateSemaphore, d.api.VkDestroySemaphore, &vk.VkSemaphoreCreateInfo{
			SType: vk.VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
			PNext: next(&pins, &vk.VkSemaphoreTypeCreateInfo{SType: vk.VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, SemaphoreType: vk.VK_SEMAPHORE_TYPE_TIMELINE}),
		})
	}
	if err != nil {
		return nil, errors.Join(err, q.undo.run())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	q.engine = slices.MinFunc(d.engines, func(a, b *engine) int { return a.users - b.users })
	q.engine.users++
	return q, nil
}

func (q *queue) Close() error {
	q.mu.Lock()
	q.engine.users--
	q.mu.Unlock()
	q.releaseStamp(q.clock)
	return q.undo.run()
}

// prepare has the open batch ready for one more command.
func (q *queue) prepare() error {
	// While the clock runs, the device must not be left waiting for the host.
	if q.open.count >= batchCommands && q.clock == nil {
		if err := q.submit(0); err != nil {
			return err
		}
	}
	if q.open.buffer != 0 {
		return nil
	}
	buffer, err := q.idleBuffer()
	if err != nil {
		return err
	}
	return q.open.begin(buffer, &once)
}

// idleBuffer returns the command buffer of the oldest batch if that is done, or else a new one.
func (q *queue) idleBuffer() (uintptr, error) {
	reached, err := q.reached(q.semaphore)
	if err != nil {
		return 0, err
	}
	done := 0
	for done < len(q.recent) && q.recent[done].value <= reached {
		done++
	}
	if done == 0 {
		return q.newCommandBuffer(q.pool)
	}
	excess := max(done-1-spareBuffers, 0)
	for _, b := range q.recent[:excess] {
		q.api.VkFreeCommandBuffers(q.handle, q.pool, 1, new(b.buffer))
	}
	buffer := q.recent[excess].buffer
	q.recent = slices.Delete(q.recent, 0, excess+1)
	return buffer, nil
}

// submit gives the device the open batch, and after it a graph's command buffer unless that is 0.
func (q *queue) submit(graph uintptr) error {
	if q.failure != nil || q.open.buffer == 0 && graph == 0 && len(q.waits) == 0 {
		return q.failure
	}
	if q.failure = q.send(graph); q.failure != nil {
		// The front end takes a queue that fails for idle, and releases what its work uses.
		_ = q.await(context.Background(), point{q.semaphore, q.submitted})
	}
	return q.failure
}

func (q *queue) send(graph uintptr) (err error) {
	var own uintptr
	if q.open.buffer != 0 {
		if own, err = q.open.end(); err != nil {
			return err
		}
	}
	s := &q.submission
	s.waits, s.buffers = s.waits[:0], s.buffers[:0]
	for _, buffer := range [...]uintptr{own, graph} {
		if buffer != 0 {
			s.buffers = append(s.buffers, vk.VkCommandBufferSubmitInfo{SType: vk.VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, CommandBuffer: buffer})
		}
	}
	for _, p := range q.waits {
		s.waits = append(s.waits, p.info())
	}
	*s.signal = point{q.semaphore, q.submitted + 1}.info()
	defer s.pins.Unpin()
	*s.info = vk.VkSubmitInfo2{
		SType:                  vk.VK_STRUCTURE_TYPE_SUBMIT_INFO_2,
		WaitSemaphoreInfoCount: uint32(len(s.waits)), PWaitSemaphoreInfos: pinAll(&s.pins, s.waits),
		CommandBufferInfoCount: uint32(len(s.buffers)), PCommandBufferInfos: pinAll(&s.pins, s.buffers),
		SignalSemaphoreInfoCount: 1, PSignalSemaphoreInfos: pin(&s.pins, s.signal),
	}
	q.engine.mu.Lock()
	defer q.engine.mu.Unlock()
	if err := check("submitting commands", q.api.VkQueueSubmit2(q.engine.handle, 1, s.info, 0)); err != nil {
		return err
	}
	if q.submitted, q.waits = q.submitted+1, q.waits[:0]; own != 0 {
		q.recent = append(q.recent, batch{own, q.submitted})
	}
	return nil
}

func (p point) info() vk.VkSemaphoreSubmitInfo {
	return vk.VkSemaphoreSubmitInfo{SType: vk.VK_STRUCTURE_TYPE_SEMAPHORE_SUBMIT_INFO, Semaphore: p.semaphore, Value: p.value, StageMask: vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT}
}

// Wait cannot block an engine for good, shared or not: a mark has been submitted before anything can wait for it.
func (q *queue) Wait(other driver.Mark) error {
	// A batch waits before its first command, and those that it has already need not.
	if q.open.buffer != 0 {
		if err := q.submit(0); err != nil {
			return err
		}
	}
	p := other.(*mark).point
	if i := slices.IndexFunc(q.waits, func(w point) bool { return w.semaphore == p.semaphore }); i >= 0 {
		q.waits[i].value = max(q.waits[i].value, p.value)
	} else {
		q.waits = append(q.waits, p)
	}
	return nil
}

func (q *queue) Launch(c driver.Call) error {
	if err := q.prepare(); err != nil {
		return err
	}
	return q.open.Launch(c)
}

func (q *queue) Copy(dst, src driver.Span) error {
	if err := q.prepare(); err != nil {
		return err
	}
	return q.open.Copy(dst, src)
}

func (q *queue) Upload(dst, src driver.Span) error { return q.Copy(dst, src) }

func (q *queue) Download(dst, src driver.Span) error {
	if err := q.prepare(); err != nil {
		return err
	}
	return q.open.Download(dst, src)
}

func (q *queue) Fill(dst driver.Span, word uint32) error {
	if err := q.prepare(); err != nil {
		return err
	}
	return q.open.Fill(dst, word)
}
