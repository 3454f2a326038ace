//go:build linux

package bench

import (
	"os"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/tests/bench/timing"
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
	// program, if set, is the package that makes the call when it is timed, in place of the test binary.
	program string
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
	timing.Serve(func(name string, input []byte) func() error {
		jobs := allJobs()
		return jobs[slices.IndexFunc(jobs, func(j job) bool { return j.name == name })].call(input)
	})
}

type cost = timing.Cost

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
