package main

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Report the mistakes in PTX and SPIR-V files",
		Long: `Report the mistakes in PTX text, SPIR-V text and binary SPIR-V modules.
It prints nothing for a file that passes.

For SPIR-V it checks what the grammar can know: operands, ids, layout,
capabilities, extensions and version. It is not spirv-val, which also knows
the rules for types, control flow and each environment.`,
		Example: `  gpuisa check kernel.ptx shader.spv shader.spvasm
  gpuisa check --overlay joint-matrix.json gemm.spv`,
		Args: cli.Args("FILE..."),
	}
	readFlags := assemblerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		options, err := readFlags()
		if err != nil {
			return err
		}
		progress := cli.StartProgress(cmd, "checking", len(paths))
		defer progress.Stop()
		for _, path := range paths {
			for _, mistake := range checkFile(cmd, path, options) {
				fmt.Fprintln(progress, mistake)
				err = cli.ErrReported
			}
			progress.Step()
		}
		return err
	}
	return cmd
}

// checkFile returns a file's mistakes, each starting with its place.
func checkFile(cmd *cobra.Command, path string, options spvasm.AssembleOptions) []error {
	in, err := cli.ReadCode(cmd, path)
	switch {
	case err != nil:
		return []error{err}
	case len(in.Data) == 0:
		return []error{fmt.Errorf("%s: this file is empty; expected PTX or SPIR-V", in.Name)}
	case spirv.IsBinary(in.Data):
		return allInSPIRVFile(in.Name, spirv.Check(in.Data, options.Grammar))
	case in.IsBinary():
		return []error{fmt.Errorf("%s: this file is neither UTF-8 text nor a SPIR-V module, which starts with the word %#08x", in.Name, spirv.Magic)}
	case isPTX(in):
		return checkPTX(in)
	}
	return allInSPIRVFile(in.Name, spvasm.Check(in.Data, options))
}

func allInSPIRVFile(name string, errs []error) []error {
	for i, err := range errs {
		errs[i] = inSPIRVFile(name, err)
	}
	return errs
}

// isPTX goes by the name, and then by the text: only PTX starts with a directive or a C comment.
func isPTX(in cli.Input) bool {
	switch strings.ToLower(filepath.Ext(in.Name)) {
	case ".ptx":
		return true
	case ".spvasm":
		return false
	}
	text := bytes.TrimLeft(in.Data, "\ufeff \t\r\n")
	return len(text) > 0 && strings.IndexByte("./#", text[0]) >= 0
}
