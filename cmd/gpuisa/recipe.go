package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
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
or a count of elements for a copy.

A kernel that is run, or for which --device is given, is made for that device.
PTX is verified on the simulator, and timed on a GPU if there is one.

mma, wgmma and tcgen05 choose their tile, stages and cluster by the size of the
problem. Flags can set any of them.`,
		Example: `  gpuisa recipe
  gpuisa recipe dpas --target pvc --type i8 -o gemm.spv
  gpuisa recipe coop-matrix --type e4m3 --verify 200,328,192
  gpuisa recipe block-copy --bench 16777216
  gpuisa recipe wgmma --type bf16 --verify 200,328,192
  gpuisa recipe tcgen05 --type nvfp4 --result bf16 --tile 128,128 -o gemm.ptx`,
		ValidArgs: distinct(func(e entry) []string { return []string{e.name} }, catalogue),
		Args:      cobra.MaximumNArgs(1),
	}
	flags := recipeFlags{
		target:   choiceFlag(cmd, "target", "the GPU to write for (default: the device's, or the first listed)", distinct(entry.targetNames, catalogue)),
		typ:      choiceFlag(cmd, "type", "the type of the inputs (default: the first listed)", distinct(entry.typeNames, catalogue)),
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

func (e entry) targetNames() []string { return e.targets }
func (e entry) deviceNames() []string { return e.devices }
func (e entry) typeNames() []string   { return namesOf(e.types) }

// distinct returns the names that some entries have, each once.
func distinct(names func(entry) []string, entries []entry) (all []string) {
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
	for _, e := range catalogue {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", e.name, strings.Join(e.typeNames(), " "), strings.Join(e.devices, " "), strings.Join(e.targets, " "))
	}
	return table.Flush()
}

// choose returns the first entry of a recipe that fits the flags.
func (f recipeFlags) choose(name string) (entry, error) {
	entries, subject := catalogue, "there is"
	driver, _, _ := strings.Cut(*f.device, ":")
	for _, filter := range []struct {
		what, value string
		namesOf     func(entry) []string
	}{
		{"recipe", name, func(e entry) []string { return []string{e.name} }},
		{"target", *f.target, entry.targetNames},
		{"device", driver, entry.deviceNames},
		{"type", *f.typ, entry.typeNames},
	} {
		choices := distinct(filter.namesOf, entries)
		switch {
		case filter.value == "" && filter.what != "recipe":
			continue
		case !slices.Contains(choices, filter.value):
			return entry{}, cli.Usagef("%s no %s %q; choose %s", subject, filter.what, filter.value, oneOf(choices))
		case filter.what == "target":
			subject = fmt.Sprintf("%s for %s has", name, filter.value)
		case filter.what == "recipe":
			subject = name + " has"
		}
		entries = slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !slices.Contains(filter.namesOf(e), filter.value) })
	}
	if *f.spelling != "" && (name != "dpas" || !slices.Contains(dpasSpellings, *f.spelling)) {
		return entry{}, cli.Usagef("--spelling is for dpas, and is %s", oneOf(dpasSpellings))
	}
	return entries[0], nil
}

// prepared is a recipe's kernel, with one way to verify and to time both GEMMs and copies.
type prepared struct {
	kernel   device.Kernel
	describe func(recipe.Size) string
	verify   func(context.Context, device.Device, recipe.Size) (fmt.Stringer, error)
	bench    func(context.Context, device.Device, recipe.Size) (fmt.Stringer, error)
}

func (e entry) build(r request) (prepared, error) {
	if e.copy != nil {
		c, err := e.copy(r)
		if err != nil {
			return prepared{}, err
		}
		return prepared{
			c.Kernel, func(s recipe.Size) string { return strconv.Itoa(s.M) },
			func(ctx context.Context, d device.Device, s recipe.Size) (fmt.Stringer, error) {
				return c.Verify(ctx, d, s.M)
			},
			func(ctx context.Context, d device.Device, s recipe.Size) (fmt.Stringer, error) {
				return c.Bench(ctx, d, s.M)
			},
		}, nil
	}
	g, err := e.gemm(r)
	if err != nil {
		return prepared{}, err
	}
	return prepared{
		g.Kernel, recipe.Size.String,
		func(ctx context.Context, d device.Device, s recipe.Size) (fmt.Stringer, error) {
			return g.Verify(ctx, d, s, recipe.VerifyOptions{})
		},
		func(ctx context.Context, d device.Device, s recipe.Size) (fmt.Stringer, error) {
			return g.Bench(ctx, d, s)
		},
	}, nil
}

func (f recipeFlags) run(cmd *cobra.Command, name string) (err error) {
	e, err := f.choose(name)
	if err != nil {
		return err
	}
	verifySize, verifyErr := e.parseSizes(cmd, "verify")
	benchSize, benchErr := e.parseSizes(cmd, "bench")
	tuning, tuningErr := f.tuning.parse(cmd, e)
	if err := cmp.Or(verifyErr, benchErr, tuningErr); err != nil {
		return err
	}
	r := request{typ: e.types[max(slices.Index(e.typeNames(), *f.typ), 0)], size: cmp.Or(benchSize, verifySize), spelling: *f.spelling, tuning: tuning}
	runs := *f.verify != "" || *f.bench != ""
	writes := !runs || cmd.Flags().Changed("output")

	var d device.Device
	if runs || *f.device != "" {
		suitable := slices.Clone(e.devices)
		if *f.bench != "" {
			slices.Reverse(suitable) // The simulator is the last choice for a rate.
		}
		if d, err = openDevice(*f.device, suitable, devices.Options{SoftwareDPAS: *f.verify != "" && name == "dpas"}); err != nil {
			return err
		}
		defer func() { err = cmp.Or(err, d.Close()) }()
		r.on = d.Info()
	}
	r.target = cmp.Or(*f.target, e.targets[max(slices.Index(e.targets, ownTarget(r.on)), 0)])
	subject := fmt.Sprintf("%s %s %v", name, r.target, r.typ)
	made, err := e.build(r)
	if err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}

	// Reports stay out of a kernel that goes to standard output.
	reports := cmd.OutOrStdout()
	if writes && cli.IsStandardOutput(*f.output) {
		reports = cmd.ErrOrStderr()
	}
	if d != nil {
		fmt.Fprintln(reports, "device:", r.on)
	}
	if d != nil && e.configs != nil {
		configs, _ := e.configs(r.gemmConfig()) // It has just been built.
		fmt.Fprintln(reports, "config:", configs[0])
	}
	if r.on.Driver == "sim" && *f.bench != "" {
		fmt.Fprintln(reports, "note: the simulator's rate says nothing about a GPU's")
	}
	if r.on.Has(device.FeatureSoftwareDPAS) {
		fmt.Fprintln(reports, "note: a software DPAS tests the kernel's addressing and loops, not how hardware lays out its lanes")
	}
	step := func(what, asked string, size recipe.Size, do func(context.Context, device.Device, recipe.Size) (fmt.Stringer, error)) error {
		if asked == "" {
			return nil
		}
		label := fmt.Sprintf("%s %s %s", what, subject, made.describe(size))
		progress := cli.StartProgress(cmd, label, 0)
		result, err := do(cmd.Context(), d, size)
		if progress.Stop(); err != nil {
			return fmt.Errorf("%s: %w", label, err)
		}
		_, err = fmt.Fprintf(reports, "%s: %v\n", label, result)
		return err
	}
	if err := step("verify", *f.verify, verifySize, made.verify); err != nil {
		return err
	}
	if err := step("bench", *f.bench, benchSize, made.bench); err != nil || !writes {
		return err
	}
	if made.kernel.Format() == device.SPIRV {
		return cli.WriteBinary(cmd, *f.output, made.kernel.Code)
	}
	return cli.Write(cmd, *f.output, made.kernel.Code)
}
