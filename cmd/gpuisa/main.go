// Command gpuisa assembles, disassembles, formats, checks and runs SPIR-V and PTX,
// and writes the kernels of the recipes.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

func main() {
	os.Exit(cli.Run(newRoot(), os.Args[1:]))
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "gpuisa",
		Short: "Work with SPIR-V and PTX, with no C toolchain",
		Long: `gpuisa assembles, disassembles, formats, checks and runs SPIR-V and PTX, and writes,
verifies and tunes the kernels of its recipes.

A FILE of - is standard input. The exit code is 0 for success, 1 for a fault in
the input or a failed check, and 2 for wrong usage.`,
		Example: `  gpuisa dis shader.spv
  gpuisa check kernel.ptx shader.spv
  gpuisa doc wgmma.mma_async
  gpuisa recipe wgmma --target sm_90a --type bf16 -o gemm.ptx`,
		RunE: func(*cobra.Command, []string) error { return cli.Usagef("missing a command") },
	}
	cli.AddVersion(root, revisions)
	addCommands(root)
	return root
}

func revisions() ([]string, error) {
	return []string{spirv.GrammarRevision, ptx.GrammarRevision}, nil
}

func addCommands(root *cobra.Command) {
	root.AddCommand(newAsCommand())
	root.AddCommand(newDisCommand())
	root.AddCommand(newFmtCommand())
	root.AddCommand(newCheckCommand())
	root.AddCommand(newDocCommand())
	root.AddCommand(newLayoutCommand())
	root.AddCommand(newRecipeCommand())
	root.AddCommand(newRunCommand())
	root.AddCommand(newTuneCommand())
}
