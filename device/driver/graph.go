package driver

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gpuisa/gpuisa/device"
)

// A graph implements device.Graph.
type graph struct {
	*resource
	// parts are the graph and those that were replayed into it, whose memory it shares, oldest first.
	parts    []*graph
	programs []*program

	keptMu sync.Mutex
	kept   holding // its own memory

	// mu is taken before a stream's lock.
	mu       sync.Mutex
	commands []command
	// last is the stream of the latest replay.
	last *stream
	// recording is nil for a back end with no graphs.
	recording atomic.Pointer[recording]
}

// A recording is the back end's graph.
type recording struct {
	*resource
	native Graph
}

func (d *Device) newGraph() (*graph, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	g := new(graph)
	g.parts = []*graph{g}
	g.resource = d.own(func() error {
		g.keptMu.Lock()
		defer g.keptMu.Unlock()
		g.kept.drop()
		return nil
	})
	return g, nil
}

// keep makes an allocation's memory last as long as the graph.
func (g *graph) keep(a *allocation) error {
	g.keptMu.Lock()
	defer g.keptMu.Unlock()
	if g.ended.Load() || !g.kept.add(a.block.resource) {
		return errEnded("device")
	}
	a.keeper.Store(g.resource)
	return nil
}

// complete makes a graph whose commands are all there ready to replay.
func (g *graph) complete() error {
	slices.SortFunc(g.parts, func(a, b *graph) int { return cmp.Compare(a.serial, b.serial) })
	g.parts = slices.Compact(g.parts)
	// No stream's lock protects what the back end is about to look at.
	var held holding
	defer held.drop()
	for i := range g.commands {
		c := &g.commands[i]
		if !c.holdAll(&held) {
			return c.blame(errEnded("program or buffer"))
		}
		if err := c.usableBy(nil, true); err != nil {
			return c.blame(err)
		}
		if c.kind == launch && len(g.programs) <= maxSuspects && !slices.Contains(g.programs, c.binding.program) {
			g.programs = append(g.programs, c.binding.program)
		}
	}
	if err := g.checkParts(); err != nil {
		return err
	}
	_, err := g.record()
	return err
}

func (c *command) holdAll(held *holding) bool {
	uses := []*allocation{c.dst.allocation, c.src.allocation}
	if c.kind == launch {
		c.binding = c.call.binding.Load()
		for c.binding.life != nil && !held.add(c.binding.life) {
			if c.binding == c.call.binding.Load() {
				return false
			}
			c.binding = c.call.binding.Load()
		}
		if uses = c.binding.uses; !held.add(c.binding.program.resource) {
			return false
		}
	}
	return !slices.ContainsFunc(uses, func(a *allocation) bool { return a != nil && !held.add(a.block.resource) })
}

func (g *graph) checkParts() error {
	for _, part := range g.parts {
		if part.ended.Load() {
			return fmt.Errorf("Replay: %w", errEnded("graph"))
		}
	}
	return nil
}

func (g *graph) sendTo(to Commands) error {
	for i := range g.commands {
		if err := g.commands[i].sendTo(to); err != nil {
			return g.commands[i].blame(err)
		}
	}
	return nil
}

// record has a back end with graphs record this one. The caller must end the recording that it replaces.
func (g *graph) record() (replaced *recording, err error) {
	d := g.device
	grapher, ok := d.backend.(Grapher)
	if !ok {
		return nil, nil
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.leave()
	native, err := grapher.NewGraph(g.sendTo)
	if err != nil {
		return nil, err
	}
	return g.recording.Swap(&recording{d.own(native.Close), native}), nil
}

func (g *graph) Close() error {
	if err := g.close("graph"); err != nil {
		return err
	}
	if r := g.recording.Load(); r != nil {
		r.end(soon)
	}
	return nil
}

func (s *stream) Replay(user device.Graph) {
	g, ok := user.(*graph)
	if !ok || g.device != s.device {
		s.refuse("Replay", errForeign("graph"))
		return
	}
	for _, part := range g.parts {
		part.mu.Lock()
		if part.last != nil && part.last != s {
			if m := part.last.settle(); m != nil {
				s.follow(m, false)
			}
		}
	}
	var replaced *recording
	s.mu.Lock()
	replays := s.open()
	if replays {
		var err error
		replaced, err = g.replay(s)
		s.keep(err)
	}
	s.mu.Unlock()
	for _, part := range g.parts {
		if replays {
			part.last = s
		}
		part.mu.Unlock()
	}
	if replaced != nil {
		replaced.end(eventually)
	}
}

// replay needs the locks of the graph and of the stream.
func (g *graph) replay(s *stream) (replaced *recording, err error) {
	if err := g.checkParts(); err != nil {
		return nil, err
	}
	stale, err := g.refresh(s)
	if err == nil && stale {
		replaced, err = g.record()
	}
	if err != nil {
		if stale {
			// The recording has yet to see the change.
			for i := range g.commands {
				g.commands[i].binding = nil
			}
		}
		return nil, err
	}
	s.queued++
	for _, p := range g.programs {
		s.suspect(p)
	}
	r := g.recording.Load()
	if r == nil {
		return nil, g.sendTo(s.queue)
	}
	if err := r.native.Replay(s.queue); err != nil {
		return replaced, fmt.Errorf("Replay: %w", err)
	}
	return replaced, nil
}

// refresh checks every command, and takes up the changes of calls. It reports whether the graph must be recorded anew.
func (g *graph) refresh(s *stream) (stale bool, err error) {
	var updater Updater
	if r := g.recording.Load(); r != nil {
		updater, _ = r.native.(Updater)
	}
	launches := 0
	for i := range g.commands {
		c := &g.commands[i]
		if c.kind != launch {
			if err := c.usableBy(s, true); err != nil {
				return stale, c.blame(err)
			}
			continue
		}
		now := c.call.binding.Load()
		err := now.usableBy(s, true)
		if err == nil && now != c.binding && updater != nil {
			err = updater.Update(launches, now.call)
		}
		if err != nil {
			return stale, &KernelError{now.program.info.Name, err}
		}
		stale = stale || now != c.binding && updater == nil
		c.binding = now
		launches++
	}
	return stale, nil
}
