//go:build linux

// Command jit builds kernels for make bench. It links only the builders, as a user's program would:
// the garbage collector's cost depends on all that a program holds.
package main

import (
	"log"

	"github.com/gpuisa/gpuisa/tests/bench/timing"
	"github.com/gpuisa/gpuisa/tests/bench/workload"
)

func main() {
	timing.Serve(func(name string, _ []byte) func() error {
		for _, build := range workload.Builds() {
			if build.Name == name {
				return func() error {
					_, err := build.Code()
					return err
				}
			}
		}
		log.Fatalf("no workload is named %s", name)
		return nil
	})
}
