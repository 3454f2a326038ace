//go:build linux

// Package timing measures the CPU time of a piece of work, in the process that does it.
package timing

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A Cost is that of one run. What is not known is zero.
type Cost struct {
	Time, First            time.Duration // CPU time: the mean, and that of a process's first run
	Allocations, Allocated int64
	Peak                   int64 // resident bytes of a process that runs once
}

// cpuTime counts every thread of the process, the garbage collector's included.
func cpuTime() time.Duration {
	var now unix.Timespec
	check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Repeat runs at least once, and until the budget is spent.
func Repeat(run func() error, budget time.Duration) (c Cost, err error) {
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
			c.First = spent
		}
	}
	runtime.ReadMemStats(&after)
	c.Time = spent / time.Duration(runs)
	c.Allocations = int64(after.Mallocs-before.Mallocs) / runs
	c.Allocated = int64(after.TotalAlloc-before.TotalAlloc) / runs
	return c, nil
}

// Serve speaks the peers' protocol: the command line has a workload, a budget in milliseconds and an input file.
func Serve(prepare func(workload string, input []byte) (run func() error)) {
	if len(os.Args) != 4 {
		log.Fatalf("usage: %s WORKLOAD MILLISECONDS FILE", os.Args[0])
	}
	milliseconds, err := strconv.Atoi(os.Args[2])
	check(err)
	input, err := os.ReadFile(os.Args[3])
	check(err)
	c, err := Repeat(prepare(os.Args[1], input), time.Duration(milliseconds)*time.Millisecond)
	check(err)
	fmt.Println(int64(c.Time), int64(c.First), c.Allocations, c.Allocated)
}
