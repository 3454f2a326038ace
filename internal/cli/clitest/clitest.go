// Package clitest runs a command inside a test's own process.
package clitest

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
)

// Result is all that a user sees of a run.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs a new root command with the given standard input and arguments.
func Run(root *cobra.Command, stdin string, args ...string) Result {
	var stdout, stderr strings.Builder
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := cli.Run(root, args)
	return Result{Code: code, Stdout: stdout.String(), Stderr: stderr.String()}
}
