//go:build linux

// Command ptx-build times the rows of that name for make bench. It links one builder and no more, as a user's
// program would, because the garbage collector's cost depends on all that a program holds.
package main

import (
	"github.com/gpuisa/gpuisa/tests/bench/timing"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func main() {
	timing.Serve(func(name string, _ []byte) func() error { return workload.Named(workload.PTXBuilds(), name) })
}
