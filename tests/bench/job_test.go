//go:build linux

package bench

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// An input makes the file that a job reads. Another process does the job, so making it costs the job nothing.
type input func(t testing.TB) []byte

// A call prepares for an input, and returns the work to be timed.
type call func(input []byte) (run func() error)

// A job is one piece of work, done through the Go API or by a command.
type job struct {
	name  string
	input input // or nil
	// One of these is set. See [bench.expand] for the words of a command.
	call    call
	command string
}

// must is for the preparation of workloads, whose failure is a fault in this package.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

// direct is a call that needs no input and no preparation.
func direct(run func() error) call {
	return func([]byte) func() error { return run }
}

// on is a call that needs no preparation.
func on(run func(input []byte) error) call {
	return func(input []byte) func() error { return func() error { return run(input) } }
}

func (j job) makeInput(t testing.TB) []byte {
	if j.input == nil {
		return nil
	}
	return j.input(t)
}

func allJobs() (jobs []job) {
	for _, r := range rows() {
		jobs = append(jobs, r.job)
	}
	for _, g := range growths() {
		jobs = append(jobs, g.job(g.n), g.job(10*g.n))
	}
	return jobs
}

// childVariable makes the test binary do one job and speak the peers' protocol. A process for each
// job keeps the heap of one from slowing, or sparing, the garbage collection of the next.
const childVariable = "GPUISA_BENCH_CHILD"

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) == "" {
		os.Exit(m.Run())
	}
	jobs := allJobs()
	j := jobs[slices.IndexFunc(jobs, func(j job) bool { return j.name == os.Args[1] })]
	budget := time.Duration(must(strconv.Atoi(os.Args[2]))) * time.Millisecond
	c := must(repeat(j.call(must(os.ReadFile(os.Args[3]))), budget))
	fmt.Println(int64(c.time), int64(c.first), c.allocations, c.allocated)
}

// A cost is that of one run. What is not known is zero.
type cost struct {
	time, first            time.Duration // CPU time: the mean, and that of a process's first run
	allocations, allocated int64
	peak                   int64 // resident bytes of a process that runs once
}

// cpuTime counts every thread of the process, the garbage collector's included.
func cpuTime() time.Duration {
	var now unix.Timespec
	return time.Duration(must(&now, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now)).Nano())
}

// repeat runs at least once, and until the budget is spent.
func repeat(run func() error, budget time.Duration) (c cost, err error) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start, runs, spent := cpuTime(), int64(0), time.Duration(0)
	for runs == 0 || spent < budget {
		// Reading the clock is a system call, so batches grow.
		for range runs/4 + 1 {
			if err := run(); err != nil {
				return c, err
			}
			runs++
		}
		if spent = cpuTime() - start; runs == 1 {
			c.first = spent
		}
	}
	runtime.ReadMemStats(&after)
	c.time = spent / time.Duration(runs)
	c.allocations = int64(after.Mallocs-before.Mallocs) / runs
	c.allocated = int64(after.TotalAlloc-before.TotalAlloc) / runs
	return c, nil
}

// Benchmark offers the Go API's jobs to go test's profilers, under the names that the table gives them.
func Benchmark(b *testing.B) {
	for _, j := range allJobs() {
		if j.call == nil {
			continue
		}
		b.Run(j.name, func(b *testing.B) {
			input := j.makeInput(b)
			run := j.call(input)
			b.SetBytes(int64(len(input)))
			b.ReportAllocs()
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
