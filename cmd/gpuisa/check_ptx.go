package main

import (
	"fmt"

	"github.com/gpuisa/gpuisa/internal/cli"
)

// checkPTX returns the mistakes in PTX text, each starting with its place.
func checkPTX(in cli.Input) []error {
	return []error{fmt.Errorf("%s: this build cannot read PTX", in.Name)}
}
