package main

import (
	"errors"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/overlay"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

func newDisCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dis FILE",
		Short: "Disassemble a binary SPIR-V module into text",
		Long:  "Disassemble a binary SPIR-V module of either byte order into the text of spirv-dis.",
		Example: `  gpuisa dis shader.spv
  gpuisa dis --raw-id -o shader.spvasm shader.spv`,
		Args: cli.Args("FILE"),
	}
	var options spvasm.DisassembleOptions
	cmd.Flags().BoolVar(&options.RawIDs, "raw-id", false, "write ids as numbers, not as friendly names")
	cmd.Flags().BoolVar(&options.NoHeader, "no-header", false, "leave out the comments that state the header")
	cmd.Flags().BoolVar(&options.NoIndent, "no-indent", false, "do not line up the instructions")
	output, overlays := cli.OutputFlag(cmd), overlayFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.Grammar, err = overlay.Grammar(*overlays...); err != nil {
			return err
		}
		defer pauseCollector()()
		in, err := cli.ReadBinary(cmd, args[0], "a binary SPIR-V module; to assemble text, use gpuisa as")
		if err != nil {
			return err
		}
		var cause error
		err = cli.WriteFrom(cmd, *output, func(w io.Writer) error {
			cause = spvasm.Disassemble(w, in.Data, options)
			return cause
		})
		if _, inWriting := errors.AsType[*fs.PathError](cause); cause != nil && !inWriting {
			return inSPIRVFile(in.Name, cause)
		}
		return err
	}
	return cmd
}
