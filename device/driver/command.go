package driver

import (
	"cmp"
	"fmt"

	"github.com/gpuisa/gpuisa/device"
)

const wordBytes = 4

type commandKind uint8

const (
	launch commandKind = iota
	copying
	upload
	download
	fill
	discard
	native
)

func (k commandKind) String() string {
	return [...]string{"Enqueue", "Copy", "Upload", "Download", "Fill", "Free", "another library's work"}[k]
}

// A command is one piece of work, for a stream to send at once or a graph to keep.
type command struct {
	kind     commandKind
	word     uint32
	call     *call
	binding  *binding // of the call, when it was last looked at
	dst, src region
	native   func(Commands) error
}

// usableBy checks that nothing that the command uses has ended.
func (c *command) usableBy(s *stream, inGraph bool) error {
	if c.kind == launch {
		return c.binding.usableBy(s, inGraph)
	}
	for _, a := range [...]*allocation{c.dst.allocation, c.src.allocation} {
		if a != nil {
			if err := a.usableBy(s, inGraph); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *command) sendTo(to Commands) error {
	switch {
	case c.kind == launch:
		return to.Launch(c.binding.call)
	case c.kind == native:
		return c.native(to)
	case c.dst.size == 0:
		return nil
	case c.kind == discard:
		c.dst.block.device.simulator.Discard(to, c.dst.span())
		return nil
	case c.kind == copying:
		return to.Copy(c.dst.span(), c.src.span())
	case c.kind == upload:
		return to.Upload(c.dst.span(), c.src.span())
	case c.kind == download:
		return to.Download(c.dst.span(), c.src.span())
	}
	return to.Fill(c.dst.span(), c.word)
}

// blame names the command in an error.
func (c *command) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case c.kind == launch:
		return &KernelError{c.binding.program.info.Name, err}
	}
	return fmt.Errorf("%v: %w", c.kind, err)
}

// A sink is a stream, or the recorder of a graph.
type sink interface {
	submit(command)
	stage(kind commandKind, host []byte, r region)
	// fail keeps the first error.
	fail(error)
}

// commands turns the methods that streams and recorders share into commands.
type commands struct {
	device *Device
	sink   sink
}

// refuse fails the sink if there is an error, and reports whether there is.
func (c commands) refuse(method string, err error) bool {
	if err != nil {
		c.sink.fail(fmt.Errorf("%s: %w", method, err))
	}
	return err != nil
}

func (c commands) Enqueue(bound device.Call) {
	if own, ok := bound.(*call); ok && own.program.device == c.device {
		c.sink.submit(command{kind: launch, call: own})
	} else {
		c.refuse("Enqueue", errForeign("call"))
	}
}

func (c commands) Launch(p device.Program, l device.Launch) {
	if p == nil {
		c.refuse("Launch", errForeign("program"))
	} else if bound, err := p.Bind(l); err != nil {
		c.sink.fail(&KernelError{p.Info().Name, err})
	} else {
		c.Enqueue(bound)
	}
}

func (c commands) Copy(dst, src device.Buffer) {
	from, errFrom := c.device.resolve(src)
	to, errTo := c.device.resolveFirst(dst, from.size)
	err := cmp.Or(errFrom, errTo)
	if err == nil && to.overlaps(from) {
		err = fmt.Errorf("the %d bytes at offsets %d and %d overlap", from.size, from.offset, to.offset)
	}
	if !c.refuse("Copy", err) {
		c.sink.submit(command{kind: copying, dst: to, src: from})
	}
}

func (c commands) Upload(dst device.Buffer, src []byte)   { c.transfer(upload, src, dst) }
func (c commands) Download(dst []byte, src device.Buffer) { c.transfer(download, dst, src) }

func (c commands) transfer(kind commandKind, host []byte, b device.Buffer) {
	r, err := c.device.resolveFirst(b, len(host))
	if c.refuse(kind.String(), err) || len(host) == 0 {
		return
	}
	switch pinned, ok := c.device.pinnedRegion(host); {
	case !ok:
		c.sink.stage(kind, host, r)
	case kind == upload:
		c.sink.submit(command{kind: upload, dst: r, src: pinned})
	default:
		c.sink.submit(command{kind: download, dst: pinned, src: r})
	}
}

func (c commands) Fill(dst device.Buffer, value byte) {
	r, err := c.device.resolve(dst)
	if c.refuse("Fill", err) {
		return
	}
	head := min(-r.offset&(wordBytes-1), r.size)
	words := (r.size - head) &^ (wordBytes - 1)
	c.sink.submit(command{kind: fill, dst: r.slice(head, words), word: uint32(value) * 0x01010101})
	for _, end := range [...]region{r.slice(0, head), r.slice(head+words, r.size-head-words)} {
		if end.size == 0 {
			continue
		}
		if from, err := c.device.repeated(value); !c.refuse("Fill", err) {
			c.sink.submit(command{kind: upload, dst: end, src: from.slice(0, end.size)})
		}
	}
}

func (c commands) FillWords(dst device.Buffer, word uint32) {
	r, err := c.device.resolve(dst)
	if err == nil && (r.offset|r.size)%wordBytes != 0 {
		err = fmt.Errorf("the buffer is %d bytes at offset %d; both must be multiples of %d", r.size, r.offset, wordBytes)
	}
	if !c.refuse("FillWords", err) {
		c.sink.submit(command{kind: fill, dst: r, word: word})
	}
}

// discard tells a simulator that an allocation is about to be freed, and then lent again in this stream's order.
func (c commands) discard(a *allocation) {
	if c.device.simulator != nil && !a.freed.Load() {
		c.sink.submit(command{kind: discard, dst: a.whole()})
	}
}

func (c commands) base() commands { return c }

// Native has work put on a stream's own queue, in its turn, and makes its error the stream's. In a capture, work is
// called later, with the commands of each graph that is recorded. It must not call the device.
func (d *Device) Native(s device.Stream, work func(Commands) error) error {
	own, ok := s.(interface{ base() commands })
	if !ok || own.base().device != d {
		return errForeign("stream")
	}
	own.base().sink.submit(command{kind: native, native: work})
	return nil
}
