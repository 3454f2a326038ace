package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/devices"
	"github.com/gpuisa/gpuisa/internal/ptxentry"
	"github.com/gpuisa/gpuisa/internal/shader"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
	"github.com/gpuisa/gpuisa/isa/spirv"
	"github.com/gpuisa/gpuisa/isa/spirv/spvasm"
)

// readCode returns a file as a device takes it: PTX text, or binary SPIR-V.
func readCode(cmd *cobra.Command, path string, options spvasm.AssembleOptions) (name string, code []byte, err error) {
	in, err := cli.ReadCode(cmd, path)
	switch {
	case err != nil:
		return "", nil, err
	case len(in.Data) == 0:
		return "", nil, fmt.Errorf("%s: this file is empty; expected PTX or SPIR-V", in.Name)
	case spirv.IsBinary(in.Data), ptxentry.IsCubin(in.Data):
	case in.IsBinary():
		return "", nil, fmt.Errorf("%s: this file is neither UTF-8 text nor a SPIR-V module nor a cubin", in.Name)
	case !isPTX(in):
		if in.Data, err = spvasm.Assemble(in.Data, options); err != nil {
			return "", nil, inSPIRVFile(in.Name, err)
		}
	}
	return in.Name, in.Data, nil
}

// completeKernels offers the entry points of FILE.
func completeKernels(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 && args[0] != "-" {
		// A file that cannot be read has nothing to offer.
		name, code, _ := readCode(cmd, args[0], spvasm.AssembleOptions{})
		if m, err := spirv.Decode(code); err == nil {
			for _, entry := range spirv.All[*spirv.OpEntryPoint](m) {
				names = append(names, entry.Name)
			}
		} else if m, err := parser.Parse(name, code); err == nil {
			_, names = ptxentry.Kernels(m)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// example says what to write for a parameter.
func example(p driver.Parameter) string {
	const buffer = "in:PATH, out:PATH:BYTES"
	text, numbers := fmt.Sprintf("%d bytes, as bytes:HEX or a list of numbers", p.Size), p.Class&(driver.Integer|driver.Float)
	switch {
	case p.Class == driver.Pointer:
		return buffer + " or null"
	case p == (shader.Parameter{Kind: shader.Local}).Takes():
		return "the bytes to point to, such as u32:1024"
	case numbers == driver.Float && p.Size == 0:
		text = "a list of floats"
	case numbers == driver.Integer && p.Size == 0:
		text = "a list of integers"
	case p.Size == 0:
		text = "bytes:HEX or a list of numbers"
	case numbers == driver.Float && p.Size > p.Width:
		text = fmt.Sprintf("a list of %d floats, as f%d:1.5,…", p.Size/p.Width, 8*p.Width)
	case numbers == driver.Float && slices.Contains([]int{2, 4, 8}, p.Size):
		text = fmt.Sprintf("f%d:1.5", 8*p.Size)
	case slices.Contains([]int{1, 2, 4, 8}, p.Size):
		text = fmt.Sprintf("u%d:7", 8*p.Size)
	}
	switch {
	case p.Class&driver.Pointer != 0:
		return buffer + " or " + text
	case p.Class&driver.TensorMap != 0:
		return "a tensor map, or " + text
	}
	return text
}

// checkArguments applies the devices' rules before any file is read, and in the command's own words.
func (f *runFlags) checkArguments(cmd *cobra.Command, name string, args arguments) (err error) {
	switch devices.Default(f.kernel) {
	case "cuda":
		return nil // Only the driver can read a cubin's parameters.
	case "opencl":
		err = checkOpenCLArguments(f.kernel, args)
	case "vulkan":
		err = checkPushConstants(f.kernel, args)
	default:
		var m *ptx.Module
		if m, err = parser.Parse(name, f.kernel.Code); err == nil {
			err = f.checkPTXArguments(cmd, m, args)
		} else if strings.HasPrefix(*f.device, "cuda") && f.kernel.Block != (device.Dim3{}) {
			return nil // The driver judges, since it may know a newer PTX than we do.
		} else {
			return err
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func match(kernel string, parameters []driver.Parameter, args arguments) error {
	if len(args) != len(parameters) {
		text := fmt.Sprintf("%s has %d parameters, and was given %d arguments", kernel, len(parameters), len(args))
		for i, p := range parameters {
			text += fmt.Sprintf("\n\t%d: %s takes %s", i+1, p.Name, example(p))
		}
		return errors.New(text)
	}
	for i, p := range parameters {
		if !p.Accepts(args[i].shape()) {
			return mismatch(i, args[i], p)
		}
	}
	return nil
}

func mismatch(i int, a argument, p driver.Parameter) error {
	return fmt.Errorf("argument %d is %s, but %s takes %s", i+1, a.text, p.Name, example(p))
}

func (f *runFlags) checkPTXArguments(cmd *cobra.Command, m *ptx.Module, args arguments) error {
	entry, err := ptxentry.Find(m, f.kernel)
	if err != nil {
		return err
	}
	if err := match(entry.Name, ptxentry.Parameters(m, entry), args); err != nil {
		return err
	}
	if cmp.Or(f.kernel.Block, ptxentry.Shape(entry, "reqntid")) == (device.Dim3{}) {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: %s has no .reqntid and there is no --block, so each block has one thread\n", entry.Name)
	}
	return nil
}

func checkOpenCLArguments(k device.Kernel, args arguments) error {
	m, err := shader.Read(k, spirv.ExecutionModelKernel)
	if err != nil {
		return err
	}
	declared, err := m.Parameters()
	if err != nil {
		return err
	}
	parameters := make([]driver.Parameter, len(declared))
	for i, p := range declared {
		parameters[i] = p.Takes()
	}
	return match(m.Entry.Name, parameters, args)
}

// checkPushConstants checks the types of a shader's numbers. The device says if there are too many or too few.
func checkPushConstants(k device.Kernel, args arguments) error {
	m, err := shader.Read(k, spirv.ExecutionModelGLCompute)
	if err != nil {
		return err
	}
	bindings, err := m.Bindings()
	if err != nil {
		return err
	}
	const anyDevice = 1 << 16 // bytes of push constants; the device applies its own limit
	slots, err := m.PushConstants(anyDevice)
	if err != nil {
		return err
	}
	unbound := 0
	for _, b := range bindings {
		unbound += int(b.Count)
	}
	for i, a := range args {
		if a.class == driver.Pointer && unbound > 0 {
			unbound--
			continue
		}
		part := a.shape()
		for left := part.Size; left > 0 && len(slots) > 0; left, slots = left-slots[0].Size, slots[1:] {
			p := slots[0].Takes()
			if part.Size = p.Size; a.class&(driver.Integer|driver.Float) != 0 && !p.Accepts(part) {
				return mismatch(i, a, p)
			}
		}
	}
	return nil
}
