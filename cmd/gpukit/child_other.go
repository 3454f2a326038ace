//go:build !linux

package main

import "os/exec"

func outputOfChild(program *exec.Cmd) ([]byte, error) { return program.CombinedOutput() }
