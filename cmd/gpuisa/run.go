package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/devices"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// runFlags are the flags of gpuisa run.
type runFlags struct {
	kernel      device.Kernel // all but its code
	grid        device.Dim3
	device      *string
	cooperative bool
	checks      checkFlags
	debug       debugFlags
	assembler   func() (spvasm.AssembleOptions, error)
}

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE [ARG...]",
		Short: "Launch a PTX or SPIR-V kernel",
		Long: `Launch one kernel of a file of PTX, SPIR-V or SPIR-V text, or of a cubin, with an ARG for each parameter.

  u32:7  s64:-1  f32:1.5   a number: u, s or b of 8 to 64 bits, f16, bf16, f32 or f64
  f32:1,0,0,1              a vector or an array of numbers
  bytes:01ff               any value, byte by byte
  null                     a null pointer
  in:PATH                  a buffer that holds a file's bytes
  out:PATH:BYTES           a buffer of zeros, which is written to a file afterwards
  inout:PATH               a buffer that is read from a file, and written back to it
  map:TYPE:DIMS:BOX:SWIZZLE:BUFFER
                           a tensor map, as in map:bf16:512,256:64,128:128:in:a.bin
  im2col:LOWER:UPPER:STEPS:TYPE:DIMS:BOX:SWIZZLE:BUFFER
                           one of images, with a filter's corners and steps; also im2col-w and im2col-w128

A Vulkan shader's buffers go to its bindings, and its numbers to its push constants.
By default PTX runs on the simulator, a shader on vulkan, and an OpenCL kernel on opencl.
No file is written unless the kernel runs to its end.`,
		Example: `  gpuisa run vecadd.ptx --grid 4 in:a.bin in:b.bin out:c.bin:4000 u32:1000
  gpuisa run kernels.ptx --kernel sort --block 128 --shared 4096 --device cuda inout:keys.bin
  gpuisa run scale.spv --grid 16 in:x.bin out:-:4096 f32:0.5 | od -t f4`,
		Args: func(cmd *cobra.Command, args []string) error {
			return cli.Args("FILE")(cmd, args[:min(len(args), 1)])
		},
		ValidArgsFunction: completeArguments,
	}
	f := &runFlags{device: deviceFlag(cmd), assembler: assemblerFlags(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&f.kernel.Name, "kernel", "", "the `NAME` of the entry point, if the file has several")
	flags.Var((*extent)(&f.grid), "grid", "the number of blocks or workgroups (default 1)")
	flags.Var((*extent)(&f.kernel.Block), "block", "the threads of each block (default: what the kernel fixes, or 1)")
	flags.Var((*extent)(&f.kernel.Cluster), "cluster", "the blocks of each PTX cluster, unless the kernel fixes them")
	flags.IntVar(&f.kernel.SharedBytes, "shared", 0, "the `BYTES` of dynamic shared memory for each PTX block")
	flags.BoolVar(&f.cooperative, "cooperative", false, "run all the blocks of a PTX kernel at once, as grid.sync() needs")
	f.checks.add(cmd)
	f.debug.add(cmd)
	// It comes with --target-env, but a device takes only what the built-in grammar can check.
	cobra.CheckErr(flags.MarkHidden("overlay"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("kernel", completeKernels))
	for _, name := range []string{"grid", "block", "cluster", "shared"} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1:]) }
	return cmd
}

// An extent is a flag of one to three numbers.
type extent device.Dim3

func (e *extent) Type() string   { return "X,Y,Z" }
func (e *extent) String() string { return "" }

func (e *extent) Set(text string) error {
	n, err := parseCounts(text)
	if err != nil || len(n) > 3 {
		return errors.New("it must be one to three numbers from 1 up, such as 128 or 16,16")
	}
	n = append(n, 1, 1)
	*e = extent{n[0], n[1], n[2]}
	return nil
}

// parseCounts reads a list of positive numbers.
func parseCounts(text string) (counts []int, err error) {
	for part := range strings.SplitSeq(text, ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(part), 10, 32)
		if err != nil || n < 1 {
			return nil, fmt.Errorf("%q is not a number from 1 to below 2^31", part)
		}
		counts = append(counts, int(n))
	}
	return counts, nil
}

func (f *runFlags) run(cmd *cobra.Command, path string, texts []string) error {
	if f.kernel.SharedBytes < 0 {
		return cli.Usagef("--shared is %d; it must be 0 or more", f.kernel.SharedBytes)
	}
	args, err := parseArguments(texts)
	if err != nil {
		return err
	}
	if err := args.checkPaths(cmd, path); err != nil {
		return err
	}
	name, err := f.readKernel(cmd, path)
	if err != nil {
		return err
	}
	if err := f.checkArguments(cmd, name, args); err != nil {
		return err
	}
	if err := args.read(cmd); err != nil {
		return err
	}
	options := devices.Options{Sim: sim.Config{Output: cmd.OutOrStdout(), Ignore: f.checks.ignored, Seed: f.checks.seed}}
	if args.useStandardOutput() {
		options.Sim.Output = cmd.ErrOrStderr()
	}
	chosen := cmp.Or(*f.device, devices.Default(f.kernel))
	if err := cmp.Or(f.checks.suit(chosen), f.debug.apply(chosen, &options.Sim)); err != nil {
		return err
	}
	d, err := openDevice(*f.device, []string{devices.Default(f.kernel)}, options)
	if err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "device:", d.Info())
	err = f.launch(cmd, d, name, args)
	if errors.Is(err, context.Canceled) {
		// A driver's Close would wait for the kernel, which only the end of the process stops.
		return fmt.Errorf("%s: interrupted; no file was written", name)
	}
	if err == nil {
		err = printProfile(options.Sim)
	}
	return cmp.Or(err, d.Close())
}

// readKernel puts a file's code in the kernel, and returns the file's name.
func (f *runFlags) readKernel(cmd *cobra.Command, path string) (name string, err error) {
	options, err := f.assembler()
	if err != nil {
		return "", err
	}
	name, f.kernel.Code, err = readCode(cmd, path, options)
	return name, err
}

func (f *runFlags) launch(cmd *cobra.Command, d device.Device, name string, args arguments) error {
	program, err := d.Load(f.kernel)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	launch := device.Launch{Grid: f.grid.Filled(), Cooperative: f.cooperative}
	if launch.Args, err = args.upload(d); err != nil {
		return err
	}
	// The first signal stops the kernel, or undoes the writing. A second ends the process in the usual way.
	ctx, stop := cli.Interruptible(cmd.Context())
	defer stop()
	context.AfterFunc(ctx, stop)

	progress := cli.StartProgress(cmd, "running "+name, 0)
	err = program.Launch(ctx, launch)
	progress.Stop()
	if report, ok := errors.AsType[*sim.Report](err); ok {
		return fmt.Errorf("%s:%d: %w", name, report.Line, err)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return args.write(ctx, cmd)
}
