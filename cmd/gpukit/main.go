// Gpukit runs every check and benchmark that needs a GPU, and writes a report. See docs/gpu-kit.md.
//
// The process that the user starts only supervises. The checks run in a worker, a second process of the same
// program, because a fault leaves CUDA unusable in its process and only the end of a process stops a kernel.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/cli"
)

func main() {
	os.Exit(cli.Run(newRoot(openBench), os.Args[1:]))
}

// sections lists the sections in the order in which they run: what is quickest and tells most comes first.
var sections = []string{"device", targetsSection, "kernels", "examples", "contract", "recipes", "instructions", "bench", "tune"}

// A request is what the worker needs to know of the command line.
type request struct {
	Device   string
	Sections []string
	Shapes   []recipe.Size
	Examples string // a folder
	Tuning   string
}

type options struct {
	request
	only            *regexp.Regexp
	budget, timeout time.Duration
	out             string
	resume, list    bool
}

// newRoot takes the function that gives a worker its device and checks.
func newRoot(open opener) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gpu-kit [SECTION...]",
		Short: "Check and time gpuisa's kernels on a GPU",
		Long: `Check and time gpuisa's kernels on a GPU. With no SECTION, run them all:

  device        the driver's basics: copies, parameters, shared memory, clusters, tensor maps, timing
  targets       the recipes as a runtime calls them, beside their peers, summed up in one table
  kernels       kernels compiled by Triton and nvcc, on the GPU and on the simulator
  examples      the builder's examples, on both
  contract      what package device promises of streams, events, graphs, memory and closing
  recipes       every recipe against a float64 reference
  instructions  every variant of the arithmetic, conversion, warp and atomic instructions, on both
  bench         every family's default config, timed beside cuBLASLt or the driver's copy
  tune          the recipes' other configs, timed likewise

The exit code is 1 if a check fails, crashes or hangs.`,
		Example: `  ./gpu-kit
  ./gpu-kit targets
  ./gpu-kit --resume
  ./gpu-kit bench tune --only 'wgmma/bf16' --shape 4096,4096,4096 --budget 3m
  ./gpu-kit --device sim device examples`,
		ValidArgs: sections,
		Args:      cobra.ArbitraryArgs,
	}
	var o options
	flags := cmd.Flags()
	flags.StringVar(&o.Device, "device", "cuda", "cuda or cuda:1; vulkan or opencl for the SPIR-V recipes; sim to try the kit with no GPU")
	flags.DurationVar(&o.budget, "budget", 9*time.Minute, "stop after this long; for targets alone, 5m")
	flags.DurationVar(&o.timeout, "timeout", time.Minute, "count a check as hung when it makes no progress for this long")
	flags.StringVar(&o.out, "out", "report", "the `FOLDER` for report.txt and results.jsonl")
	flags.BoolVar(&o.resume, "resume", false, "keep the results in the folder, and run only the checks that have none")
	flags.BoolVar(&o.list, "list", false, "print the names of the checks, and run none")
	flags.StringVar(&o.Examples, "examples", filepath.Join(filepath.Dir(os.Args[0]), "examples"), "the `FOLDER` with the examples' PTX and the language model")
	flags.StringVar(&o.Tuning, "tuning", "", "have targets use the winners in a `FILE` from gpuisa tune (default: none)")
	only := flags.String("only", "", "run only the checks whose names match a regular `EXPRESSION`")
	shapes := flags.StringArray("shape", nil, "time GEMMs of `M,N,K` in place of the usual shapes; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if os.Getenv(workerVariable) != "" {
			return work(cmd.InOrStdin(), cmd.OutOrStdout(), open)
		}
		if err := o.complete(args, *only, *shapes); err != nil {
			return cli.Usagef("%w", err)
		}
		if slices.Equal(o.Sections, []string{targetsSection}) && !flags.Changed("budget") {
			o.budget = 5 * time.Minute
		}
		ctx, stop := cli.Interruptible(cmd.Context())
		defer stop()
		ctx, cancel := context.WithTimeoutCause(ctx, o.budget, fmt.Errorf("the budget of %v ran out", o.budget))
		defer cancel()
		return supervise(ctx, o, cmd.OutOrStdout())
	}
	return cmd
}

func (o *options) complete(named []string, only string, shapes []string) (err error) {
	for _, name := range named {
		if !slices.Contains(sections, name) {
			return fmt.Errorf("there is no section %q; choose among %s", name, strings.Join(sections, ", "))
		}
	}
	o.Sections = slices.DeleteFunc(slices.Clone(sections), func(name string) bool { return len(named) > 0 && !slices.Contains(named, name) })
	if o.budget <= 0 || o.timeout <= 0 {
		return errors.New("--budget and --timeout must be more than 0")
	}
	if o.Tuning != "" && o.Tuning != tune.Off {
		if winners, err := tune.Read(o.Tuning); len(winners) == 0 {
			return errors.Join(fmt.Errorf("--tuning: %s has no winners", o.Tuning), err)
		}
	}
	for _, text := range shapes {
		var s recipe.Size
		if _, err := fmt.Sscanf(text+"\n", "%d,%d,%d\n", &s.M, &s.N, &s.K); err != nil || min(s.M, s.N, s.K) < 1 {
			return fmt.Errorf("--shape is %q; it must be M,N,K, such as 4096,4096,4096", text)
		}
		if !slices.Contains(o.Shapes, s) {
			o.Shapes = append(o.Shapes, s)
		}
	}
	o.only, err = regexp.Compile(only)
	return err
}
