package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/driver"
	"github.com/gpuisa/gpuisa/internal/atomicfile"
	"github.com/gpuisa/gpuisa/internal/cli"
)

// A bufferFile is a buffer of gpuisa run, and the file that it comes from or goes to.
type bufferFile struct {
	path          string
	read, written bool
	isStream      bool // it is written to such as a pipe or /dev/stdout
	size          int  // of a buffer that is not read
	least         int  // the bytes of the tensor that it holds

	data   []byte
	buffer device.Buffer
}

func parseBuffer(text string) (*bufferFile, error) {
	kind, path, _ := strings.Cut(text, ":")
	f := &bufferFile{path: path, read: kind != "out", written: kind != "in"}
	switch kind {
	case "in", "inout":
	case "out":
		// A path may have colons of its own.
		colon := strings.LastIndexByte(path, ':')
		size, err := parseUnsigned(path[colon+1:], 64)
		if colon < 0 || err != nil || size > cli.MaxInput {
			return nil, fmt.Errorf("write out:PATH:BYTES, with 0 to %d bytes", cli.MaxInput)
		}
		f.path, f.size = path[:colon], int(size)
	default:
		return nil, errors.New("write a type and a value, such as u32:7 or f32:1.5, or in:PATH, or out:PATH:BYTES")
	}
	if f.path == "" {
		return nil, errors.New("the path is empty")
	}
	return f, nil
}

func (args arguments) files() (files []*bufferFile) {
	for _, a := range args {
		if a.file != nil {
			files = append(files, a.file)
		}
	}
	return files
}

func (args arguments) useStandardOutput() bool {
	return slices.ContainsFunc(args.files(), func(f *bufferFile) bool { return f.written && cli.IsStandardOutput(f.path) })
}

// checkPaths finds, before a long run, the outputs that could not be written or would overwrite one another.
func (args arguments) checkPaths(cmd *cobra.Command, kernelPath string) error {
	if args.useStandardOutput() && cli.WriteBinary(cmd, "-", nil) != nil {
		return cli.Usagef("a buffer is binary; give out: a file, or redirect the output")
	}
	readsStdin := kernelPath == "-"
	var targets []*atomicfile.Target
	for _, f := range args.files() {
		if f.read && f.path == "-" {
			if readsStdin {
				return cli.Usagef("standard input can be read only once")
			}
			readsStdin = true
		}
		if f.isStream = f.path == "-"; !f.written || f.isStream {
			continue
		}
		target, err := atomicfile.Resolve(f.path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(targets, target.Overwrites) {
			return cli.Usagef("two buffers would be written to %s", f.path)
		}
		targets, f.isStream = append(targets, target), target.IsStream()
	}
	return nil
}

func (args arguments) read(cmd *cobra.Command) error {
	for _, f := range args.files() {
		f.data = make([]byte, f.size)
		if f.read {
			in, err := cli.Read(cmd, f.path)
			if err != nil {
				return err
			}
			f.data = in.Data
		}
		if len(f.data) < f.least {
			return fmt.Errorf("%s: it has %d bytes, and its tensor map needs %d", f.path, len(f.data), f.least)
		}
	}
	return nil
}

// upload leaves the buffers for the device's Close to free.
func (args arguments) upload(d device.Device) (values []device.Arg, err error) {
	for _, a := range args {
		buffer := device.Null
		if a.file != nil {
			if buffer, err = device.Upload(d, a.file.data); err != nil {
				return nil, fmt.Errorf("%s: %w", a.text, err)
			}
			a.file.buffer = buffer
		}
		switch a.class {
		case driver.Pointer:
			values = append(values, buffer)
		case driver.TensorMap:
			a.tensorMap.Buffer = buffer
			values = append(values, a.tensorMap)
		default:
			values = append(values, a.value)
		}
	}
	return values, nil
}

// write replaces all the files or none. Streams go first, since they cannot be taken back.
func (args arguments) write(ctx context.Context, cmd *cobra.Command) error {
	var edits []atomicfile.Edit
	for _, f := range args.files() {
		if !f.written {
			continue
		}
		if err := f.buffer.Read(f.data); err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
		if !f.isStream {
			edits = append(edits, atomicfile.Edit{Path: f.path, Data: f.data})
		} else if err := cli.Write(cmd, f.path, f.data); err != nil {
			return err
		}
	}
	return atomicfile.Apply(ctx, edits)
}
