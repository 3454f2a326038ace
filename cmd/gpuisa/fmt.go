package main

import (
	"bytes"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

func newFmtCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fmt FILE...",
		Short: "Print PTX in the standard layout",
		Long: `Print PTX in the standard layout: one statement on a line, tabs for indentation,
and modifiers in the manual's order. Comments, single blank lines and the spelling
of operands and initial values stay.

A file that does not pass gpuisa check is reported in the same way, and left as it is.`,
		Example: `  gpuisa fmt kernel.ptx
  gpuisa fmt -w kernels/*.ptx`,
		Args: cli.Args("FILE..."),
	}
	write := cmd.Flags().BoolP("write", "w", false, "replace each file instead of printing it")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) > 1 && !*write {
			return cli.Usagef("fmt prints one file; give -w to format several in place")
		}
		if *write && slices.Contains(paths, "-") {
			return cli.Usagef("-w needs a file; leave it out to format standard input")
		}
		progress := cli.StartProgress(cmd, "formatting", len(paths))
		defer progress.Stop()
		var errs []error
		for _, path := range paths {
			errs = append(errs, formatFile(cmd, path, *write))
			progress.Step()
		}
		return errors.Join(errs...)
	}
	return cmd
}

func formatFile(cmd *cobra.Command, path string, write bool) error {
	in, err := cli.ReadText(cmd, path, "PTX text")
	if err != nil {
		return err
	}
	defer pauseCollector()()
	formatted, err := parser.Format(in.Name, in.Data)
	switch {
	case err != nil:
		return err
	case !write:
		return cli.Write(cmd, "-", formatted)
	case bytes.Equal(formatted, in.Data):
		return nil // its time stays, so that nothing is rebuilt
	}
	return cli.Write(cmd, path, formatted)
}
