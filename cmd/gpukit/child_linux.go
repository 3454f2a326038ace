package main

import (
	"os/exec"
	"runtime"
	"syscall"
)

// outputOfChild runs a program that ends if the worker is killed, so that it cannot keep the GPU.
func outputOfChild(program *exec.Cmd) ([]byte, error) {
	// The signal comes when the thread that started the child ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	program.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return program.CombinedOutput()
}
