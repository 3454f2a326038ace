//go:build linux

// Command spirv-build times the rows of that name for make bench. It is a program of its own, as a user's would be,
// because the garbage collector's cost depends on all that a program holds. Package workload also brings in some PTX tables.
package main

import (
	"github.com/gpuisa/gpuisa/tests/bench/timing"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func main() {
	timing.Serve(func(name string, _ []byte) func() error { return workload.Named(workload.SPIRVBuilds(), name) })
}
