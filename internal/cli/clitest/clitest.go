// Package clitest runs a command inside a test's own process.
package clitest

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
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

var flagInHelp = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)

// MustBeDocumented fails the test unless each command has examples in its help, and a synopsis with all its flags in docs/commands.md.
func MustBeDocumented(t *testing.T, root *cobra.Command) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testtool.Root(t), "docs", "commands.md"))
	testfiles.Must(t, err)
	for _, cmd := range append(root.Commands(), root) {
		synopses := regexp.MustCompile(`(?m)^`+cmd.CommandPath()+` .*(\n +\[.*)*`).FindAllString(string(page), -1)
		if cmd.Example == "" || synopses == nil {
			t.Errorf("%s lacks examples in its help, or a synopsis in the docs", cmd.CommandPath())
		}
		for _, flag := range flagInHelp.FindAllStringSubmatch(cmd.Flags().FlagUsages(), -1) {
			if name := cmp.Or(flag[1], flag[2]); name != "--version" && !strings.Contains(strings.Join(synopses, "\n"), name) {
				t.Errorf("the docs' synopsis of %s lacks %s", cmd.CommandPath(), name)
			}
		}
	}
}
