package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
)

const (
	// maxUnmarked is how many releases may wait in a stream for a mark that nobody asks for.
	maxUnmarked = 512
	// maxSuspects is how many kernels an error names.
	maxSuspects = 12
)

// A stream implements device.Stream on a queue.
type stream struct {
	commands
	life  *resource
	queue Queue // nil if there could be none

	closed atomic.Bool
	// done counts the commands that are known to be over, and marked says that there are marks to poll.
	done   atomic.Uint64
	marked atomic.Bool
	// abandoned says that the last wait ended with its context.
	abandoned atomic.Bool

	// mu is never held while waiting for the device, nor with another stream's.
	mu     sync.Mutex
	queued uint64 // commands, marks and waits
	// shared says that another library has the queue, and may have put work on it.
	shared bool
	marks  []*mark // that are not known to be done, oldest first
	later  []deferred
	// unmarked counts the last of later, which no mark follows.
	unmarked int
	staging  staging
	suspects []*program // launched since the stream was last idle

	// err is the first error, and failure the first of work that had been queued.
	err, failure error
	reported     bool
}

// deferred is something to do, under the stream's lock, when so many commands are over.
type deferred struct {
	at uint64
	do func()
}

// NewStream implements device.Device.
func (d *Device) NewStream() device.Stream {
	return d.newStream(fmt.Sprintf("stream %d", d.streamCount.Add(1)), d.backend.NewQueue)
}

// AdoptQueue returns a stream on a queue that another library also uses.
func (d *Device) AdoptQueue(q Queue) device.Stream {
	s := d.newStream("", func(string) (Queue, error) { return q, nil })
	_, _ = d.ExportQueue(s) // The stream has the error too.
	return s
}

// ExportQueue returns a stream's queue, to hand to another library. From then on, Sync and Free reckon with that library's work.
func (d *Device) ExportQueue(user device.Stream) (Queue, error) {
	if _, capturing := user.(*recorder); capturing {
		return nil, errors.New("a stream that is being captured has no queue")
	}
	s, ok := user.(*stream)
	if !ok || s.device != d {
		return nil, errForeign("stream")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.open() {
		return nil, s.err
	}
	s.shared = true
	return s.queue, nil
}

func (d *Device) newStream(name string, newQueue func(string) (Queue, error)) *stream {
	s := new(stream)
	s.commands = commands{d, s}
	if s.err = d.enter(); s.err != nil {
		return s
	}
	defer d.leave()
	queue, err := newQueue(name)
	if err != nil {
		s.err = fmt.Errorf("creating a stream: %w", err)
		return s
	}
	s.queue, s.life = queue, d.own(s.release)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.streams = append(slices.Clip(d.streams), s)
	return s
}

func (s *stream) release() error {
	d := s.device
	d.mu.Lock()
	d.streams = slices.DeleteFunc(slices.Clone(d.streams), func(other *stream) bool { return other == s })
	d.mu.Unlock()
	return s.queue.Close()
}

func (s *stream) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keep(err)
}

// keep makes an error stick, if it is the first. Like the methods down to submit, it needs the lock.
func (s *stream) keep(err error) {
	if s.err == nil {
		s.err = err
		// Work that was refused because the device is closing is no error of that Close.
		s.reported = s.reported || s.device.closed.Load() && errors.Is(err, device.ErrClosed)
	}
}

// open reports whether the stream takes work.
func (s *stream) open() bool {
	if s.closed.Load() && s.err == nil {
		s.err, s.reported = errEnded("stream"), true
	}
	return s.err == nil
}

// busy reports whether work may be unfinished.
func (s *stream) busy() bool {
	if s.shared {
		s.queued++
	}
	return s.queued > s.done.Load()
}

// afterQueued has something done when the work that is queued is over, which may be now.
func (s *stream) afterQueued(when urgency, do func()) {
	if s.queued == s.done.Load() {
		do()
		return
	}
	s.later = append(s.later, deferred{s.queued, do})
	if s.unmarked++; when == soon || s.unmarked >= maxUnmarked {
		s.markEnd()
		s.poll()
	}
}

// send gives the queue a command, and reports whether it took it.
func (s *stream) send(c *command) bool {
	if c.call != nil {
		c.binding = c.call.binding.Load()
	}
	err := c.usableBy(s, false)
	if err == nil {
		s.queued++
		err = c.sendTo(s.queue)
	}
	if err != nil {
		s.keep(c.blame(err))
	} else if c.kind == launch {
		s.suspect(c.binding.program)
	}
	return err == nil
}

func (s *stream) suspect(p *program) {
	if len(s.suspects) <= maxSuspects && !slices.Contains(s.suspects, p) {
		s.suspects = append(s.suspects, p)
	}
}

// accuse names the kernels that may have caused a failure.
func (s *stream) accuse(err error) error {
	if _, known := errors.AsType[*KernelError](err); known || len(s.suspects) == 0 || s.device.simulator != nil {
		return err
	}
	var names []string
	for _, p := range s.suspects {
		names = append(names, p.info.Name)
	}
	if len(names) == 1 {
		return &KernelError{names[0], err}
	}
	if len(names) > maxSuspects {
		names[maxSuspects] = "and more"
	}
	return fmt.Errorf("one of the kernels %s: %w", strings.Join(names, ", "), err)
}

func (s *stream) submit(c command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open() {
		s.send(&c)
	}
}

// Launch binds without making a Call, whose means of changing arguments a single launch does not need.
func (s *stream) Launch(user device.Program, l device.Launch) {
	p, ok := user.(*program)
	if !ok || p.device != s.device {
		s.commands.Launch(user, l)
		return
	}
	b, err := p.bind(l, false)
	if err != nil {
		s.fail(&KernelError{p.info.Name, err})
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open() {
		s.send(&command{kind: launch, binding: b})
	}
	if b.life != nil && !b.life.ended.Swap(true) {
		s.afterQueued(eventually, b.life.drop)
	}
}

// position returns the end of what is queued, and whether any of that may be unfinished.
// If another stream will want to know when it is, the point is marked.
func (s *stream) position(mark bool) (at uint64, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if busy = s.busy(); busy && mark {
		s.markEnd()
	}
	return s.queued, busy
}

// settle returns a mark after all that is queued, or nil if that is over.
func (s *stream) settle() *mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.busy() {
		return nil
	}
	return s.markEnd()
}

// lastHolding returns a mark after which the stream holds nothing that has ended, or nil if that is so now.
func (s *stream) lastHolding() *mark {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.later) == 0 {
		return nil
	}
	at := s.later[len(s.later)-1].at
	if i := slices.IndexFunc(s.marks, func(m *mark) bool { return m.at >= at }); i >= 0 {
		return s.marks[i]
	}
	return s.markEnd()
}

// report returns the stream's error, which somebody has then been told.
func (s *stream) report() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reported = s.err != nil
	return s.err
}

func (s *stream) Sync(ctx context.Context) error {
	if s.closed.Load() {
		return errEnded("stream")
	}
	if err := s.settle().wait(ctx); err != nil {
		return err
	}
	return s.report()
}

// stop drops the work of a simulator's stream.
func (s *stream) stop() {
	if s.device.simulator == nil || s.life == nil || !s.life.hold() {
		return
	}
	defer s.life.drop()
	s.mu.Lock()
	s.keep(errEnded("stream"))
	s.reported = true
	s.mu.Unlock()
	s.device.simulator.Stop(s.queue)
}

func (s *stream) Close() error {
	s.mu.Lock()
	var err error
	if s.poll(); !s.reported && s.err != nil {
		err, s.reported = s.err, true
	}
	s.mu.Unlock()
	if !s.shut() {
		return errEnded("stream")
	}
	return err
}

// shut ends the stream, and reports whether this was its first end. An error that nobody is told goes to the device's Close.
func (s *stream) shut() bool {
	s.mu.Lock()
	if s.closed.Swap(true) {
		s.mu.Unlock()
		return false
	}
	s.busy()
	s.shared = false
	s.retireChunk()
	s.afterQueued(soon, func() {
		if !s.reported {
			s.device.noteLate(s.err)
		}
	})
	s.mu.Unlock()
	if s.life != nil {
		// Other queues may have yet to wait for this one's marks.
		s.life.end(eventually)
	}
	return true
}
