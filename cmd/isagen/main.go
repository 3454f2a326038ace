// Command isagen generates the Go packages for SPIR-V and PTX from their
// grammars, and reports on the difference between two revisions of them.
package main

import (
	"cmp"
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/gen"
	"github.com/gpuisa/gpuisa/gen/source"
	"github.com/gpuisa/gpuisa/internal/cli"
)

func main() {
	// go/format makes much garbage and keeps little, so 40 MB more saves an eighth of the time.
	debug.SetGCPercent(400)
	os.Exit(cli.Run(newRoot(), os.Args[1:]))
}

type options struct {
	grammar, out, overlay string
	check, diff           bool
}

func newRoot() *cobra.Command {
	var o options
	root := &cobra.Command{
		Use:   "isagen [--grammar DIR] [--overlay FILE] [--out DIR] [--check | --diff]",
		Short: "Generate Go packages from the SPIR-V grammar and the PTX table",
		Long: `isagen generates the Go packages spirv and ptx from the SPIR-V grammar and the PTX table.

In a checkout of gpuisa it reads grammar/ and, without --out, writes isa/.
Anywhere else it uses its built-in grammars, and writes whole packages under
--out that need only the standard library.

It writes all files or none, removes those it no longer generates, and never
touches a file that it did not write. The exit code is 0 for success, 1 for a
fault in the input or a failed --check, and 2 for wrong usage.`,
		Example: `  isagen --out internal/isa
  isagen --grammar SPIRV-Headers/include/spirv/unified1 --out internal/isa
  isagen --overlay acme.grammar.json --out acme
  isagen --check
  isagen --diff | git apply
  isagen review HEAD grammar`,
		DisableFlagsInUseLine: true,
		RunE:                  func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := root.Flags()
	flags.StringVar(&o.grammar, "grammar", "", "use the grammar files in `DIR` in place of those of the same name")
	flags.StringVar(&o.out, "out", "", "write the packages under `DIR`")
	flags.StringVar(&o.overlay, "overlay", "", "write one package of the SPIR-V additions in `FILE`")
	flags.BoolVar(&o.check, "check", false, "write nothing; fail if the output is out of date")
	flags.BoolVar(&o.diff, "diff", false, "write nothing; print the changes as a unified diff")
	cobra.CheckErr(errors.Join(root.MarkFlagDirname("grammar"), root.MarkFlagDirname("out"), root.MarkFlagFilename("overlay", "json")))
	cli.AddVersion(root, o.revisions)
	root.AddCommand(newReviewCommand())
	return root
}

func (o *options) run(cmd *cobra.Command) error {
	if o.check && o.diff {
		return cli.Usagef("give --check or --diff, not both")
	}
	tree, err := o.generate(cmd)
	if err != nil {
		return err
	}
	changes, err := tree.Changes()
	switch {
	case err != nil:
		return err
	case len(changes) == 0:
		return nil
	case o.diff:
		return cli.Write(cmd, "-", tree.Diff(changes))
	case o.check:
		for _, change := range changes {
			cmd.PrintErrln(change)
		}
		return errors.New("the generated code is out of date; run isagen without --check")
	}
	// From here an interrupt must restore the old files instead of ending the process.
	ctx, stop := cli.Interruptible(cmd.Context())
	defer stop()
	return tree.Apply(ctx, changes)
}

func (o *options) generate(cmd *cobra.Command) (*gen.Tree, error) {
	project := gen.FindProject(".")
	out := cmp.Or(o.out, project.ISADir())
	switch {
	case o.overlay != "" && o.out == "":
		return nil, cli.Usagef("--overlay needs --out DIR, the folder of the new package")
	case out == "":
		return nil, cli.Usagef("outside a checkout of gpuisa, say where the packages go, as in: isagen --out internal/isa")
	}
	set, err := project.Grammars(o.grammar)
	if err != nil {
		return nil, err
	}
	if o.overlay == "" {
		defer cli.StartProgress(cmd, "generating", 0).Stop()
		return project.Generate(set, out)
	}
	in, err := cli.Read(cmd, o.overlay)
	if err != nil {
		return nil, err
	}
	overlay, err := source.NewFile(in.Name, in.Data)
	if err != nil {
		return nil, err
	}
	return gen.GenerateOverlay(set, overlay, out)
}

// revisions names the grammars that a run with the same flags would use.
func (o *options) revisions() ([]string, error) {
	set, err := gen.FindProject(".").Grammars(o.grammar)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, g := range gen.Generators() {
		model, err := g.Load(set)
		if err != nil {
			return nil, err
		}
		lines = append(lines, g.Revision(model))
	}
	return lines, nil
}
