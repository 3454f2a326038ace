package driver

import "sync/atomic"

// A resource is an object of the back end. It is released when its user has ended it, and
// nothing holds it any more.
//
// Queuing work takes no hold, which keeps it cheap. It checks, under its stream's lock, that what it
// uses has not ended. So whoever ends a resource and then takes each stream's lock finds all the work that may
// use it, by an argument or by a pointer in memory, and has those streams hold it until that work is done.
type resource struct {
	device  *Device
	serial  uint64
	ended   atomic.Bool
	holds   atomic.Int64
	release func() error // runs under any stream's lock or none, so it must take none
}

// own returns a resource that Close will find. The device must have been entered.
func (d *Device) own(release func() error) *resource {
	r := &resource{device: d, release: release}
	r.holds.Store(1)
	d.unreleased.Add(1)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serial++
	r.serial, d.live[r] = d.serial, struct{}{}
	return r
}

// hold keeps the resource until drop. It fails if that is too late.
func (r *resource) hold() bool {
	for {
		n := r.holds.Load()
		if n == 0 || r.holds.CompareAndSwap(n, n+1) {
			return n != 0
		}
	}
}

func (r *resource) drop() {
	if r.holds.Add(-1) > 0 {
		return
	}
	d := r.device
	d.noteLate(r.release())
	d.mu.Lock()
	delete(d.live, r)
	d.mu.Unlock()
	d.unreleased.Done()
}

// An urgency says how soon a resource must be released once its work is done.
type urgency bool

const (
	// soon is for large resources. It costs each busy stream a mark.
	soon urgency = true
	// eventually waits for a mark that comes anyway, or for many such resources.
	eventually urgency = false
)

// end releases the resource after all the work that is queued. It reports whether this was its first end.
func (r *resource) end(when urgency) bool {
	if r.ended.Swap(true) {
		return false
	}
	for _, s := range r.device.allStreams() {
		s.mu.Lock()
		if s.busy() {
			r.hold()
			s.afterQueued(when, r.drop)
		}
		s.mu.Unlock()
	}
	r.drop()
	return true
}

// endIdle is end for a resource that no work uses.
func (r *resource) endIdle() {
	if !r.ended.Swap(true) {
		r.drop()
	}
}

// close is end, for a user.
func (r *resource) close(what string) error {
	if r.device.closed.Load() || !r.end(soon) {
		return errEnded(what)
	}
	return nil
}

// holding is resources that one caller holds.
type holding []*resource

func (h *holding) add(r *resource) bool {
	held := r.hold()
	if held {
		*h = append(*h, r)
	}
	return held
}

func (h *holding) drop() {
	for _, r := range *h {
		r.drop()
	}
}
