package cli

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
)

const (
	progressInterval = 500 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// Progress keeps a line on a terminal up to date during a long run. It shows nothing
// during a short one, or if standard error is not a terminal. It is safe for concurrent use.
type Progress struct {
	label string
	total int
	done  atomic.Int64

	mu    sync.Mutex
	out   io.Writer
	timer *time.Timer // nil if nothing is to be shown
	shown bool
}

// StartProgress starts showing the label, the time taken, and how many of total
// steps are done if total is not 0. The caller must call Stop.
func StartProgress(cmd *cobra.Command, label string, total int) *Progress {
	p := &Progress{label: label, total: total, out: cmd.ErrOrStderr()}
	if isTerminal(p.out) {
		p.start()
	}
	return p
}

func (p *Progress) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	began := time.Now()
	p.timer = time.AfterFunc(progressInterval, func() { p.show(time.Since(began)) })
}

func (p *Progress) show(elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	count := ""
	if p.total > 0 {
		count = fmt.Sprintf(" %d/%d", p.done.Load(), p.total)
	}
	fmt.Fprintf(p.out, "%s%s%s (%.1f s)", eraseLine, p.label, count, elapsed.Seconds())
	p.shown = true
	p.timer.Reset(progressInterval)
}

// Step counts one step as done.
func (p *Progress) Step() { p.done.Add(1) }

// Write prints a message on standard error without mixing it with the progress line.
func (p *Progress) Write(message []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.out.Write(message)
}

// Stop removes the progress line. It may be called more than once.
func (p *Progress) Stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	p.erase()
}

func (p *Progress) erase() {
	if p.shown {
		fmt.Fprint(p.out, eraseLine)
		p.shown = false
	}
}
