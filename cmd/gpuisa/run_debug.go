package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/cli"
)

// debugFlags are the flags of gpuisa run with which the simulator explains a kernel.
type debugFlags struct {
	stopAt  []string
	profile bool
}

var stopKinds = []string{"nan", "inf"}

func (f *debugFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.stopAt, "stop-at", nil, "stop the simulator at the first `nan,inf` or either; an infinity that is only passed on does not count")
	cmd.Flags().BoolVar(&f.profile, "profile", false, "print each line's bank conflicts, global sectors and divergence, as the simulator counts them")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("stop-at", cobra.FixedCompletions(stopKinds, cobra.ShellCompDirectiveNoFileComp)))
}

// apply puts the flags in the configuration of the simulator, and refuses them for another device.
func (f *debugFlags) apply(device string, config *sim.Config) error {
	if i := slices.IndexFunc(f.stopAt, func(kind string) bool { return !slices.Contains(stopKinds, kind) }); i >= 0 {
		return cli.Usagef("--stop-at has %q; it takes nan, inf or nan,inf", f.stopAt[i])
	}
	if device != "sim" && (f.stopAt != nil || f.profile) {
		return cli.Usagef("--stop-at and --profile are for the simulator, and the device is %s", device)
	}
	config.StopAtNaN, config.StopAtInfinity = slices.Contains(f.stopAt, "nan"), slices.Contains(f.stopAt, "inf")
	if f.profile {
		config.Profile = new(sim.Profile)
	}
	return nil
}

// printProfile prints the profile, if there is one, where the kernel's own text went.
func printProfile(config sim.Config) (err error) {
	if config.Profile != nil {
		_, err = fmt.Fprint(config.Output, config.Profile)
	}
	return err
}
