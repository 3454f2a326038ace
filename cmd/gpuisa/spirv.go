package main

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/overlay"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// overlayFlag adds --overlay to cmd, and returns where its paths will be.
func overlayFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("overlay", nil, "add the SPIR-V instructions and enumerants of a grammar `FILE`; may be repeated")
}

// assemblerFlags adds --target-env and --overlay to cmd, and returns a function that reads them.
func assemblerFlags(cmd *cobra.Command) func() (spvasm.AssembleOptions, error) {
	const flag = "target-env"
	environment := cmd.Flags().String(flag, "", "assemble SPIR-V text for `ENV`, such as vulkan1.3, opencl2.2 or spv1.4")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, completeEnvironments))
	overlays := overlayFlag(cmd)
	return func() (options spvasm.AssembleOptions, err error) {
		if *environment != "" {
			if options.Version, err = spvasm.EnvironmentVersion(*environment); err != nil {
				return options, cli.Usagef("%w", err)
			}
		}
		options.Grammar, err = overlay.Grammar(*overlays...)
		return options, err
	}
}

func completeEnvironments(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for name := range spvasm.Environments() {
		names = append(names, name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// pauseCollector stops garbage collection until its result is called. A command
// that reads one input keeps nearly all that it allocates, so collecting would cost a tenth of its time and free nothing.
func pauseCollector() (resume func()) {
	percent := debug.SetGCPercent(-1)
	return func() { debug.SetGCPercent(percent) }
}

// inSPIRVFile puts a file's name before a mistake in SPIR-V of either form.
func inSPIRVFile(name string, err error) error {
	if _, hasLine := errors.AsType[*spvasm.Error](err); hasLine {
		return fmt.Errorf("%s:%w", name, err)
	}
	if errors.Is(err, spirv.ErrUnknown) {
		return fmt.Errorf("%s: %w; if it is a vendor's, describe it in an --overlay", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
