package main

import (
	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

func newAsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "as FILE",
		Short: "Assemble SPIR-V text into a binary module",
		Long: `Assemble SPIR-V text into a binary module, as spirv-as does.

Without --target-env, a comment such as "; Version: 1.3" before the first
instruction gives the module's version; without that, it is the latest.`,
		Example: `  gpuisa as -o shader.spv shader.spvasm
  gpuisa dis --raw-id old.spv | gpuisa as --preserve-numeric-ids -o new.spv -`,
		Args: cli.Args("FILE"),
	}
	output := cli.OutputFlag(cmd)
	preserve := cmd.Flags().Bool("preserve-numeric-ids", false, "make %5 the id 5; other names fill the gaps")
	readFlags := assemblerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := readFlags()
		if err != nil {
			return err
		}
		options.PreserveNumericIDs = *preserve
		defer pauseCollector()()
		in, err := cli.ReadText(cmd, args[0], "SPIR-V assembly text; to read a binary module, use gpuisa dis")
		if err != nil {
			return err
		}
		module, err := spvasm.Assemble(in.Data, options)
		if err != nil {
			return inSPIRVFile(in.Name, err)
		}
		return cli.WriteBinary(cmd, *output, module)
	}
	return cmd
}
