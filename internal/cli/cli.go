// Package cli holds what the isagen and gpuisa commands share: exit codes,
// --version, reading input, writing output and showing progress.
package cli

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// The exit codes of both commands.
const (
	ExitOK    = 0
	ExitFault = 1 // a fault in the input, or a failed check
	ExitUsage = 2
)

// ErrReported ends a command with ExitFault after it has printed its own messages.
var ErrReported = errors.New("failed")

type usageError struct{ error }

// Usagef returns an error that ends a command with ExitUsage and a pointer to --help.
func Usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// Run executes root with the arguments, prints any error and returns the exit code.
// What cobra refuses before a command's RunE starts is wrong usage; what RunE
// returns is a fault, and is printed as it is, so it should start with the place.
func Run(root *cobra.Command, args []string) int {
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.InitDefaultCompletionCmd(args...)
	started := false
	noteStart(root, &started)

	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return ExitOK
	case errors.Is(err, ErrReported):
		return ExitFault
	case started && !errors.As(err, new(usageError)):
		fmt.Fprintln(root.ErrOrStderr(), err)
		return ExitFault
	}
	fmt.Fprintf(root.ErrOrStderr(), "%s: %v\nRun '%[1]s --help' for usage.\n", cmd.CommandPath(), err)
	return ExitUsage
}

func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		noteStart(sub, started)
	}
}

// AddVersion gives root, which must have a RunE, a --version flag that prints the
// module's version and the grammars' revisions. Only that flag calls revisions.
func AddVersion(root *cobra.Command, revisions func() ([]string, error)) {
	wanted := root.Flags().Bool("version", false, "print the version and the revisions of the grammars")
	run := root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		if !*wanted {
			return run(cmd, args)
		}
		lines, err := revisions()
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), root.Name(), moduleVersion())
		for _, line := range lines {
			fmt.Fprintln(cmd.OutOrStdout(), line)
		}
		return nil
	}
}

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Args accepts exactly the named arguments, and says which one is missing.
// A last name that ends in "..." stands for one or more.
func Args(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s", strings.Join(names[len(args):], " "))
		case len(args) > len(names) && !repeats:
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
