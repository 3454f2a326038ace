package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/cli"
)

// checkFlags are the flags of gpuisa run that steer the simulator's checks.
type checkFlags struct {
	ignored faultList
	seed    uint64
}

func (f *checkFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(&f.ignored, "ignore", "what the simulator must not report: "+oneOf(ignorableNames()))
	cmd.Flags().Uint64Var(&f.seed, "seed", 0, "the `NUMBER` of another order for the simulator's warps, blocks and asynchronous work")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(ignorableNames(), cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("seed", cobra.NoFileCompletions))
}

// suit refuses the flags for a device on which they would do nothing.
func (f *checkFlags) suit(device string) error {
	if device != "sim" && (f.ignored != nil || f.seed != 0) {
		return cli.Usagef("--ignore and --seed are for the simulator, and the device is %s", device)
	}
	return nil
}

func ignorableNames() (names []string) {
	for _, fault := range sim.Ignorable() {
		names = append(names, strings.ReplaceAll(string(fault), " ", "-"))
	}
	return names
}

// A faultList is a flag that names kinds of report.
type faultList []sim.Fault

func (l *faultList) Type() string   { return "KIND,..." }
func (l *faultList) String() string { return "" }

func (l *faultList) Set(text string) error {
	names := ignorableNames()
	for name := range strings.SplitSeq(text, ",") {
		i := slices.Index(names, strings.TrimSpace(name))
		if i < 0 {
			return fmt.Errorf("%q is not a kind of report that can be ignored; choose from %s", name, oneOf(names))
		}
		*l = append(*l, sim.Ignorable()[i])
	}
	return nil
}
