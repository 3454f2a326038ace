package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/devices"
)

// deviceFlag adds --device to cmd, and returns where its value will be.
func deviceFlag(cmd *cobra.Command) *string {
	return choiceFlag(cmd, "device", "where to run: "+oneOf(devices.Names)+", or a second GPU as in cuda:1 (default: by the kernel)", devices.Names)
}

// choiceFlag adds a flag whose values the shell can complete.
func choiceFlag(cmd *cobra.Command, name, usage string, choices []string) *string {
	value := cmd.Flags().String(name, "", usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // The flag is new.
	return value
}

// oneOf returns a text such as "a, b or c".
func oneOf(choices []string) string {
	last := len(choices) - 1
	if last < 1 {
		return strings.Join(choices, "")
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

// openDevice opens the device that the user named, or else the first suitable one that is there.
func openDevice(named string, suitable []string, options devices.Options) (d device.Device, err error) {
	if named != "" {
		suitable = []string{named}
	}
	for _, name := range suitable {
		if d, err = devices.Open(name, options); !errors.Is(err, device.ErrUnavailable) {
			break
		}
	}
	if errors.Is(err, device.ErrName) {
		return nil, cli.Usagef("%v", err)
	}
	return d, err
}
