package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/gpuisa/gpuisa/internal/cli"
)

// A worker is the supervisor's end of a worker process.
type worker struct {
	offer
	process  *exec.Cmd
	orders   *json.Encoder
	messages chan message // closed when the process has ended
	timeout  time.Duration
	// Once messages is closed, last has the start of what the process printed since its last message.
	last strings.Builder
}

var (
	errCrashed = errors.New("the worker ended")
	errHung    = errors.New("no progress")
)

// startTime is the least that a worker gets to open its device: a driver's first start is slow.
const startTime = 2 * time.Minute

func startWorker(ctx context.Context, o options) (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	w := &worker{process: exec.Command(self), messages: make(chan message), timeout: max(o.timeout, startTime)}
	w.process.Env = append(os.Environ(), workerVariable+"=1")
	in, inErr := w.process.StdinPipe()
	out, outErr := w.process.StdoutPipe()
	w.process.Stderr = w.process.Stdout
	if err := cmp.Or(inErr, outErr, w.process.Start()); err != nil {
		return nil, err
	}
	w.orders = json.NewEncoder(in)
	go w.listen(out)
	m, err := w.ask(ctx, o.request)
	if err != nil {
		w.stop()
		return nil, fmt.Errorf("cannot start on %s: %w", o.Device, err)
	}
	w.offer, w.timeout = *m.Offer, o.timeout
	return w, nil
}

func (w *worker) listen(out io.Reader) {
	const kept = 2000 // bytes: a crash gives its cause first, and then every goroutine
	defer close(w.messages)
	for lines := bufio.NewReader(out); ; {
		line, err := lines.ReadBytes('\n')
		if m := new(message); len(line) > 0 && line[0] == '{' && json.Unmarshal(line, m) == nil {
			w.last.Reset()
			w.messages <- *m
		} else {
			w.last.Write(line[:min(len(line), kept-w.last.Len())])
		}
		if err != nil {
			_ = w.process.Wait() // ProcessState says how it ended.
			return
		}
	}
}

// ask sends the worker a request or a name, and waits for the answer.
func (w *worker) ask(ctx context.Context, order any) (message, error) {
	_ = w.orders.Encode(order) // A worker that cannot be written to has ended, which shows below.
	for {
		select {
		case m, alive := <-w.messages:
			if !alive {
				return m, fmt.Errorf("%w with %v\n%s", errCrashed, w.process.ProcessState, strings.TrimSpace(w.last.String()))
			}
			if m != (message{}) {
				return m, nil
			}
		case <-time.After(w.timeout):
			return message{}, fmt.Errorf("%w in %v", errHung, w.timeout)
		case <-ctx.Done():
			return message{}, context.Cause(ctx)
		}
	}
}

// stop kills the worker, and gives the driver some time to take the GPU back from it.
func (w *worker) stop() {
	_ = w.process.Process.Kill() // It may have ended by itself.
	for patience := time.After(10 * time.Second); ; {
		select {
		case _, alive := <-w.messages:
			if !alive {
				return
			}
		case <-patience:
			return
		}
	}
}

// run returns an error only if ctx ends first.
func (w *worker) run(ctx context.Context, c check) (r result, err error) {
	start := time.Now()
	m, err := w.ask(ctx, c.Name)
	if errors.Is(err, errCrashed) {
		// Ctrl-C reaches both processes, and may end the worker first.
		select {
		case <-ctx.Done():
		case <-time.After(100 * time.Millisecond):
		}
	}
	switch {
	case err == nil:
		r = *m.Result
	case ctx.Err() != nil:
		return r, context.Cause(ctx)
	case errors.Is(err, errHung):
		r = result{Status: hung, Detail: err.Error(), Poisoned: true}
	default:
		r = result{Status: crashed, Detail: err.Error(), Poisoned: true}
	}
	r.Name, r.Seconds = c.Name, time.Since(start).Seconds()
	return r, nil
}

func supervise(ctx context.Context, o options, stdout io.Writer) error {
	w, err := startWorker(ctx, o)
	if err != nil {
		return err
	}
	s := supervisor{options: o, worker: w}
	defer s.dismiss()
	s.queue = slices.DeleteFunc(w.Checks, func(c check) bool { return !o.only.MatchString(c.Name) })
	if len(s.queue) == 0 {
		return cli.Usagef("%s has no check in those sections that matches %q; --list shows what it has", w.Device, o.only)
	}
	if o.list {
		for _, c := range s.queue {
			fmt.Fprintln(stdout, c.Name)
		}
		return nil
	}
	report, err := openReport(o, w.Device, stdout)
	if err != nil {
		return err
	}
	s.queue = slices.DeleteFunc(s.queue, func(c check) bool { return report.has(c.Name) })
	stopped := s.runQueue(ctx, report)
	if err := report.finish(s.queue, stopped); err != nil {
		return err
	}
	// A budget that runs out is no failure: the report says what is left.
	if report.anyFailed() || stopped != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return cli.ErrReported
	}
	return nil
}

type supervisor struct {
	options
	worker *worker // nil between one and the next
	queue  []check
}

func (s *supervisor) dismiss() {
	if s.worker != nil {
		s.worker.stop()
		s.worker = nil
	}
}

// runQueue returns why it stopped, if any checks are left.
func (s *supervisor) runQueue(ctx context.Context, report *report) (err error) {
	for len(s.queue) > 0 {
		if s.worker == nil {
			if s.worker, err = startWorker(ctx, s.options); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		c := s.queue[0]
		r, err := s.worker.run(ctx, c)
		if err != nil {
			return err
		}
		s.queue = s.queue[1:]
		if err := report.add(r); err != nil {
			return err
		}
		if isTarget(c) && len(s.queue) > 0 && !slices.ContainsFunc(s.queue, isTarget) {
			if err := report.showTargets(); err != nil {
				return err
			}
		}
		if r.Poisoned {
			s.dismiss()
		}
		if r.Status == hung && c.Family != "" {
			s.postpone(c.Family)
		}
	}
	return nil
}

func isTarget(c check) bool { return strings.HasPrefix(c.Name, targetsSection+"/") }

// postpone puts a family's checks last, so that a recipe that always hangs cannot use up the budget before the others have run.
func (s *supervisor) postpone(family string) {
	var first, last []check
	for _, c := range s.queue {
		if c.Family == family {
			last = append(last, c)
		} else {
			first = append(first, c)
		}
	}
	s.queue = append(first, last...)
}
