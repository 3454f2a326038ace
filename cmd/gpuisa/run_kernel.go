package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/devices"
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
	case spirv.IsBinary(in.Data):
	case in.IsBinary():
		return "", nil, fmt.Errorf("%s: this file is neither UTF-8 text nor a SPIR-V module; a cubin cannot be run, but its PTX can", in.Name)
	case !isPTX(in):
		if in.Data, err = spvasm.Assemble(in.Data, options); err != nil {
			return "", nil, inSPIRVFile(in.Name, err)
		}
	}
	return in.Name, in.Data, nil
}

func ptxKernels(m *ptx.Module) (kernels []*ptx.Function, names []string) {
	for _, f := range m.Functions {
		if f.Kernel && !f.Bodiless {
			kernels, names = append(kernels, f), append(names, f.Name)
		}
	}
	return kernels, names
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
			_, names = ptxKernels(m)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// A parameter is a place for one argument.
type parameter struct {
	description string
	size        int // or 0 for any
	takes       argumentClass
	example     string
}

func (p parameter) accepts(a argument) bool {
	return p.takes&a.class != 0 && (p.size == 0 || p.size == a.size())
}

// numberParameter describes a parameter that takes a class of numbers. Raw bits will always do.
func numberParameter(description string, class argumentClass, size int) parameter {
	p := parameter{description, size, class | bitsClass, fmt.Sprintf("%d bytes, as bytes:HEX or a list of numbers", size)}
	switch {
	case class == floatClass && size == 0:
		p.example = "a list of floats"
	case class == integerClass && size == 0:
		p.example = "a list of integers"
	case size == 0:
		p.example = "bytes:HEX or a list of numbers"
	case class == floatClass && slices.Contains([]int{2, 4, 8}, size):
		p.example = fmt.Sprintf("f%d:1.5", 8*size)
	case slices.Contains([]int{1, 2, 4, 8}, size):
		p.example = fmt.Sprintf("u%d:7", 8*size)
	}
	return p
}

const bufferExample = "in:PATH, out:PATH:BYTES"

// checkArguments compares the arguments with the kernel's parameters. The devices check only sizes,
// and would take the bits of u32:2 for a float.
func (f *runFlags) checkArguments(cmd *cobra.Command, name string, args arguments) (err error) {
	switch devices.Default(f.kernel) {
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

func match(kernel string, parameters []parameter, args arguments) error {
	if len(args) != len(parameters) {
		text := fmt.Sprintf("%s has %d parameters, and was given %d arguments", kernel, len(parameters), len(args))
		for i, p := range parameters {
			text += fmt.Sprintf("\n\t%d: %s takes %s", i+1, p.description, p.example)
		}
		return errors.New(text)
	}
	for i, p := range parameters {
		if !p.accepts(args[i]) {
			return mismatch(i, args[i], p)
		}
	}
	return nil
}

func mismatch(i int, a argument, p parameter) error {
	return fmt.Errorf("argument %d is %s, but %s takes %s", i+1, a.text, p.description, p.example)
}

func (f *runFlags) checkPTXArguments(cmd *cobra.Command, m *ptx.Module, args arguments) error {
	kernels, names := ptxKernels(m)
	i, err := f.kernel.Entry(names)
	if err != nil {
		return err
	}
	var parameters []parameter
	for _, id := range kernels[i].Params {
		parameters = append(parameters, ptxParameter(m.Symbol(id)))
	}
	if err := match(names[i], parameters, args); err != nil {
		return err
	}
	if f.kernel.Block == (device.Dim3{}) && !slices.ContainsFunc(kernels[i].Attributes, func(a ptx.Attribute) bool { return a.Name == "reqntid" }) {
		fmt.Fprintf(cmd.ErrOrStderr(), "note: %s has no .reqntid and there is no --block, so each block has one thread\n", names[i])
	}
	return nil
}

func ptxParameter(s *ptx.Symbol) parameter {
	description := fmt.Sprintf(".%v %s", s.Type, s.Name)
	for _, n := range s.Dims {
		description += fmt.Sprintf("[%d]", n)
	}
	class := integerClass | floatClass
	switch kind := s.Type.Kind(); {
	case kind == ptx.FloatKind:
		class = floatClass
	case kind != ptx.BitsKind && (s.Type.Bits() > 8 || len(s.Dims) == 0): // an array of bytes is a struct of anything
		class = integerClass
	}
	p := numberParameter(description, class, s.Size())
	switch {
	case class == floatClass:
	case p.size == device.SizeOf(device.Null):
		p.takes, p.example = p.takes|pointerClass, bufferExample+" or "+p.example
	case p.size == device.TensorMapBytes:
		p.takes, p.example = p.takes|mapClass, "a tensor map, or "+p.example
	}
	return p
}

func spirvNumber(what string, number shader.Number, size int) parameter {
	switch number {
	case shader.Integer:
		return numberParameter("an integer "+what, integerClass, size)
	case shader.Float:
		return numberParameter("a float "+what, floatClass, size)
	}
	return numberParameter("a "+what, integerClass|floatClass, size)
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
	parameters := make([]parameter, len(declared))
	for i, p := range declared {
		switch p.Kind {
		case shader.Global:
			parameters[i] = parameter{"a global pointer", 0, pointerClass, bufferExample + " or null"}
		case shader.Local:
			parameters[i] = parameter{"a local pointer", 0, integerClass, "the bytes to point to, such as u32:1024"}
		default:
			parameters[i] = spirvNumber("parameter", p.Number, p.Size)
		}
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
		if a.class == pointerClass && unbound > 0 {
			unbound--
			continue
		}
		for left := a.size(); left > 0 && len(slots) > 0; left, slots = left-slots[0].Size, slots[1:] {
			p := spirvNumber(fmt.Sprintf("push constant at offset %d", slots[0].Offset), slots[0].Number, slots[0].Size)
			if a.class&(integerClass|floatClass) != 0 && (p.takes&a.class == 0 || a.width != p.size) {
				return mismatch(i, a, p)
			}
		}
	}
	return nil
}
