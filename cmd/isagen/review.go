package main

import (
	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/internal/cli"
)

func newReviewCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "review OLD NEW",
		Short: "Report in Markdown on what changed between two revisions of the grammars",
		Long: `review lists what was added, removed and renamed, whose operands or availability
changed, and which of those changes break Go code, for a pull request.

OLD and NEW are each a folder of grammar files, a git revision whose grammar/
is read, or REVISION:FOLDER. A file that one of them lacks, such as the PTX
table in a Khronos folder, is taken from the grammars that isagen would use.`,
		Example: `  isagen review HEAD grammar
  isagen review main my-branch
  isagen review grammar ../SPIRV-Headers/include/spirv/unified1`,
		Args: cli.Args("OLD", "NEW"),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := gen.FindProject(".").Review(cmd.Context(), args[0], args[1])
			if err != nil {
				return err
			}
			return cli.Write(cmd, "-", []byte(report))
		},
	}
}
