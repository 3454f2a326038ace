package main

import (
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

// checkPTX returns the mistakes in PTX text, each starting with its place.
func checkPTX(in cli.Input) []error {
	defer pauseCollector()()
	if err := parser.Check(in.Name, in.Data); err != nil {
		return []error{err}
	}
	return nil
}
