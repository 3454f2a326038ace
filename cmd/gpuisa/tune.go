package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/devices"
)

type tuneFlags struct {
	problem          problemFlags
	device, file     *string
	again, all, list *bool
}

func newTuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune M,N,K...",
		Short: "Find the fastest GEMM kernels for this GPU, and keep them for NewGEMM",
		Long: `Time the GEMM's kernels on this GPU for each size, and keep the fastest that gives
the right numbers. recipe.NewGEMM then uses it for that GPU, size and types.

A is M×K, and B, the weights, N×K. The types must be those that your program uses.

The winners go to the file that --file names, or else $` + tune.Variable + `, or else
gpuisa/tuning.jsonl in your cache folder. Each is kept as soon as it is found, and a
size that has one is skipped, so a run that was stopped goes on where it was.`,
		Example: `  gpuisa tune --result bf16 4096,4096,4096
  gpuisa tune --type int4 --result bf16 --constant {1,16,64},{4096,6144},4096
  gpuisa tune --device vulkan --type f16 --file tuning.jsonl 1024,1024,1024
  gpuisa tune --list`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args:              cobra.ArbitraryArgs,
	}
	flags := tuneFlags{
		problem: addProblemFlags(cmd),
		device:  choiceFlag(cmd, "device", "the GPU: "+oneOf(gpuNames())+", or a second one as in cuda:1 (default: the first of these that is there)", devices.Names),
		file:    cmd.Flags().String("file", "", "the tuning `FILE`, or "+tune.Off+" to keep nothing"),
		again:   cmd.Flags().Bool("again", false, "also time the sizes that have a winner"),
		all:     cmd.Flags().Bool("all", false, "print every candidate's time"),
		list:    cmd.Flags().Bool("list", false, "print the winners in the file, and time nothing"),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *flags.file == "-":
			return cli.Usagef("--file must name a file, since it is both read and written")
		case *flags.list && len(args) > 0:
			return cli.Usagef("--list takes no sizes")
		case *flags.list:
			return listWinners(cmd, tune.Path(*flags.file))
		case len(args) == 0:
			return cli.Usagef("missing M,N,K, such as 4096,4096,4096")
		}
		return flags.run(cmd, args)
	}
	return cmd
}

func gpuNames() []string {
	return slices.DeleteFunc(device.Names(), func(name string) bool { return name == "sim" })
}

func (f tuneFlags) run(cmd *cobra.Command, args []string) (err error) {
	config, shapes, err := f.problem.parse(cmd, args)
	if err != nil {
		return err
	}
	d, err := openDevice(*f.device, gpuNames(), devices.Options{})
	if *f.device == "" && errors.Is(err, device.ErrUnavailable) {
		return fmt.Errorf("there is no GPU to tune: none of %s opens; name one with --device to see why", oneOf(gpuNames()))
	} else if err != nil {
		return err
	}
	// After an interrupt a slow kernel may still be running, and Close would wait for it.
	ctx, stop := cli.Interruptible(cmd.Context())
	defer func() {
		if ctx.Err() == nil {
			err = cmp.Or(err, d.Close())
		}
		stop()
	}()
	config.Tuning = *f.file
	gemm, err := recipe.NewGEMM(d, config)
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintln(out, "device:", d.Info())
	fmt.Fprintln(out, "file:", cmp.Or(gemm.TuningFile(), "none, so the winners are not kept"))
	if d.Info().Driver == "sim" {
		fmt.Fprintln(out, "note: the simulator's times say nothing about a GPU's")
	}
	readWinners(cmd, gemm.TuningFile())
	for i, shape := range shapes {
		if err := f.tune(ctx, cmd, gemm, config.Type, shape); ctx.Err() != nil {
			return fmt.Errorf("interrupted at size %d of %d; run the command again to go on", i+1, len(shapes))
		} else if err != nil {
			return fmt.Errorf("%v: %w", shape, err)
		}
	}
	return nil
}

func (f tuneFlags) tune(ctx context.Context, cmd *cobra.Command, gemm *recipe.DeviceGEMM, in dtype.Type, shape tune.Shape) error {
	out := cmd.OutOrStdout()
	name, tuned, err := gemm.Choice(shape)
	if err != nil {
		return err
	}
	if tuned && !*f.again {
		_, err := fmt.Fprintf(out, "%v: %s: tuned before; --again times it anew\n", shape, name)
		return err
	}
	progress := cli.StartProgress(cmd, fmt.Sprint("tune ", shape), 0)
	winner, standings, err := gemm.Tune(ctx, shape)
	progress.Stop()
	if winner.Name != "" {
		fmt.Fprintf(out, "%v: %s: %v, %s, of %d candidates\n", shape, winner.Name, shape.Rate(in, winner.Time), gain(winner), len(standings))
	}
	writeStandings(out, standings, *f.all)
	return err
}

func gain(w tune.Winner) string {
	switch {
	case w.Name == w.Default:
		return "the default"
	case w.DefaultTime == 0:
		return "where the default fails"
	}
	return fmt.Sprintf("%.2fx the default", float64(w.DefaultTime)/float64(max(w.Time, 1)))
}

// writeStandings always tells of a candidate that is out, since one that gives wrong numbers is a fault to report.
func writeStandings(out io.Writer, standings []tune.Standing, all bool) {
	// The finalists come first, since they were timed another way.
	round := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(standings, func(a, b tune.Standing) int {
		return cmp.Or(round[a.Finalist]-round[b.Finalist], cmp.Compare(a.Time, b.Time))
	})
	for _, s := range standings {
		switch {
		case s.Err != nil:
			fmt.Fprintf(out, "  %12s  %s: %v\n", "out", s.Name, s.Err)
		case all && s.Finalist:
			fmt.Fprintf(out, "  %12v  %s (finalist)\n", s.Time, s.Name)
		case all:
			fmt.Fprintf(out, "  %12v  %s\n", s.Time, s.Name)
		}
	}
}

// readWinners warns of what it cannot use, as NewGEMM does not.
func readWinners(cmd *cobra.Command, path string) map[tune.Key]tune.Winner {
	winners, err := tune.Read(path)
	if err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning:", err)
	}
	return winners
}

func listWinners(cmd *cobra.Command, path string) error {
	var rows []string
	for _, w := range readWinners(cmd, path) {
		form := strings.TrimSpace(w.Form + " " + w.Fixed)
		rows = append(rows, fmt.Sprintf("%s (%s)\t%s\t%s\t%s\t%v\t%s\t%s\n", w.Driver, w.GPU, w.Types, w.Shape, cmp.Or(form, "-"), w.Time, gain(w), w.Name))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "file: %s\nwinners: %d\n", cmp.Or(path, "none"), len(rows))
	if len(rows) == 0 {
		return nil
	}
	slices.Sort(rows)
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "DEVICE\tTYPES\tSHAPE\tFORM\tTIME\tGAIN\tWINNER\n", strings.Join(rows, ""))
	return table.Flush()
}
