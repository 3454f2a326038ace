package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/devices"
)

type recipeFlags struct {
	target, typ, spelling, device, output, verify, bench *string
	tuning                                               tuningFlags
}

var dpasSpellings = []string{"opcode", "builtin"}

func newRecipeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recipe [NAME]",
		Short: "Write, verify or time the kernel of a recipe",
		Long: `Write the kernel of a recipe. With no name, list the recipes with their targets and types.

--verify runs the kernel on random data against a float64 reference, and --bench
times it. With either, the kernel is written only if -o is given. SIZES is M,N,K,
a count of elements for a copy, ROWS,COLUMNS for rmsnorm and the other recipes on
rows, or BATCH,HEADS,KVHEADS,QUERIES,KEYS,SIZE for attention.

A kernel that is run, or for which --device is given, is made for that device.
PTX is verified on the simulator, and timed on a GPU if there is one.

gemm takes the family that suits --target or --device. A GEMM chooses its tile,
stages and cluster by the size of the problem. Flags can set any of them.`,
		Example: `  gpuisa recipe
  gpuisa recipe gemm --target sm_100a --type e4m3 --verify 200,328,192
  gpuisa recipe dpas --target pvc --type i8 -o gemm.spv
  gpuisa recipe coop-matrix --type e4m3 --verify 200,328,192
  gpuisa recipe attention --target sm_90a --causal --verify 1,4,2,200,300,128
  gpuisa recipe block-copy --bench 16777216
  gpuisa recipe wgmma --type bf16 --verify 200,328,192
  gpuisa recipe tcgen05 --type nvfp4 --result bf16 --tile 128,128 -o gemm.ptx`,
		ValidArgs: distinct(recipeNames, recipe.Catalogue()),
		Args:      cobra.MaximumNArgs(1),
	}
	flags := recipeFlags{
		target:   choiceFlag(cmd, "target", "the GPU to write for (default: the device's, or the first listed)", distinct(targetNames, recipe.Catalogue())),
		typ:      choiceFlag(cmd, "type", "the type of the inputs (default: the first listed)", distinct(typeNames, recipe.Catalogue())),
		spelling: choiceFlag(cmd, "spelling", "for dpas: opcode, or builtin for older drivers (default: builtin on Intel hardware, else opcode)", dpasSpellings),
		device:   deviceFlag(cmd),
		output:   cli.OutputFlag(cmd),
		verify:   cmd.Flags().String("verify", "", "check the results for `SIZES`"),
		bench:    cmd.Flags().String("bench", "", "print the rate for `SIZES`"),
		tuning:   addTuningFlags(cmd),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return flags.run(cmd, args[0])
		}
		if cmd.Flags().NFlag() > 0 {
			return cli.Usagef("missing NAME: %s", oneOf(cmd.ValidArgs))
		}
		return listRecipes(cmd.OutOrStdout())
	}
	return cmd
}

func recipeNames(e recipe.Entry) []string { return []string{e.Name} }
func targetNames(e recipe.Entry) []string { return e.Targets }
func deviceNames(e recipe.Entry) []string { return e.Devices }
func typeNames(e recipe.Entry) []string   { return namesOf(e.Types) }

func namesOf[T fmt.Stringer](values []T) (names []string) {
	for _, value := range values {
		names = append(names, value.String())
	}
	return names
}

// distinct returns the names that some entries have, each once.
func distinct(names func(recipe.Entry) []string, entries []recipe.Entry) (all []string) {
	for _, e := range entries {
		for _, name := range names(e) {
			if !slices.Contains(all, name) {
				all = append(all, name)
			}
		}
	}
	return all
}

func listRecipes(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "RECIPE\tTYPES\tDEVICES\tTARGETS")
	for _, e := range recipe.Catalogue() {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", e.Name, strings.Join(typeNames(e), " "), strings.Join(e.Devices, " "), strings.Join(e.Targets, " "))
	}
	return table.Flush()
}

// choose returns the first entry of a recipe that fits the flags.
func (f recipeFlags) choose(name string) (recipe.Entry, error) {
	entries, subject := recipe.Catalogue(), "there is"
	driver, _, _ := strings.Cut(*f.device, ":")
	for _, filter := range []struct {
		what, value string
		namesOf     func(recipe.Entry) []string
	}{
		{"recipe", name, recipeNames},
		{"target", *f.target, targetNames},
		{"device", driver, deviceNames},
		{"type", *f.typ, typeNames},
	} {
		choices := distinct(filter.namesOf, entries)
		switch {
		case filter.value == "" && filter.what != "recipe":
			continue
		case !slices.Contains(choices, filter.value):
			return recipe.Entry{}, cli.Usagef("%s no %s %q; choose %s", subject, filter.what, filter.value, oneOf(choices))
		case filter.what == "target":
			subject = fmt.Sprintf("%s for %s has", name, filter.value)
		case filter.what == "recipe":
			subject = name + " has"
		}
		entries = slices.DeleteFunc(slices.Clone(entries), func(e recipe.Entry) bool { return !slices.Contains(filter.namesOf(e), filter.value) })
	}
	if *f.spelling != "" && (name != "dpas" || !slices.Contains(dpasSpellings, *f.spelling)) {
		return recipe.Entry{}, cli.Usagef("--spelling is for dpas, and is %s", oneOf(dpasSpellings))
	}
	return entries[0], nil
}

func (f recipeFlags) run(cmd *cobra.Command, name string) (err error) {
	e, err := f.choose(name)
	if err != nil {
		return err
	}
	verifySizes, verifyErr := parseSizes(cmd, "verify", e)
	benchSizes, benchErr := parseSizes(cmd, "bench", e)
	r, tuningErr := f.tuning.parse(cmd, e)
	if err := cmp.Or(verifyErr, benchErr, tuningErr); err != nil {
		return err
	}
	if r.Sizes = benchSizes; r.Sizes == nil {
		r.Sizes = verifySizes
	}
	r.Target, r.Type = *f.target, e.Types[max(slices.Index(typeNames(e), *f.typ), 0)]
	runs := *f.verify != "" || *f.bench != ""
	writes := !runs || cmd.Flags().Changed("output")

	var d device.Device
	if runs || *f.device != "" {
		suitable := slices.Clone(recipe.DevicesOf(cmp.Or(r.Target, e.Targets[0])))
		if *f.bench != "" {
			slices.Reverse(suitable) // The simulator is the last choice for a rate.
		}
		if d, err = openDevice(*f.device, suitable, devices.Options{SoftwareDPAS: *f.verify != "" && e.Operation.Name == "gemm"}); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, d.Close()) }()
		r.Device = d.Info()
	}
	// Every driver for the hardware has the builtin, and only recent ones the opcode.
	r.Builtin = *f.spelling == "builtin" || *f.spelling == "" && r.Device.Has(device.FeatureDPAS)
	candidates, err := e.Candidates(r)
	if err != nil {
		return fmt.Errorf("%s %s %v: %w", name, cmp.Or(r.Target, r.Device.Target, e.Targets[0]), r.Type, err)
	}
	subject := fmt.Sprintf("%s %s %v", name, candidates[0].Target, r.Type)
	made, err := candidates[0].Build()
	if err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}

	// Reports stay out of a kernel that goes to standard output.
	reports := cmd.OutOrStdout()
	if writes && cli.IsStandardOutput(*f.output) {
		reports = cmd.ErrOrStderr()
	}
	if d != nil {
		fmt.Fprintln(reports, "device:", r.Device)
		fmt.Fprintln(reports, "config:", candidates[0].Config)
	}
	if r.Device.Driver == "sim" && *f.bench != "" {
		fmt.Fprintln(reports, "note: the simulator's rate says nothing about a GPU's")
	}
	if r.Device.Has(device.FeatureSoftwareDPAS) {
		fmt.Fprintln(reports, "note: a software DPAS tests the kernel's addressing and loops, not how hardware lays out its lanes")
	}
	step := func(what string, sizes []int, do func() (fmt.Stringer, error)) error {
		if sizes == nil {
			return nil
		}
		label := fmt.Sprintf("%s %s %s", what, subject, strings.ReplaceAll(strings.Trim(fmt.Sprint(sizes), "[]"), " ", "x"))
		progress := cli.StartProgress(cmd, label, 0)
		result, err := do()
		if progress.Stop(); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		_, err = fmt.Fprintf(reports, "%s: %v\n", label, result)
		return err
	}
	if err := step("verify", verifySizes, func() (fmt.Stringer, error) { return made.Verify(cmd.Context(), d, verifySizes) }); err != nil {
		return err
	}
	if err := step("bench", benchSizes, func() (fmt.Stringer, error) { return made.Bench(cmd.Context(), d, benchSizes) }); err != nil || !writes {
		return err
	}
	if made.Kernel.Format() == device.SPIRV {
		return cli.WriteBinary(cmd, *f.output, made.Kernel.Code)
	}
	return cli.Write(cmd, *f.output, made.Kernel.Code)
}
