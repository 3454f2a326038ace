package ffi

import "syscall"

func open(name string) (uintptr, error) {
	handle, err := syscall.LoadLibrary(name)
	return uintptr(handle), err
}

func symbol(handle uintptr, name string) uintptr {
	address, _ := syscall.GetProcAddress(syscall.Handle(handle), name)
	return address
}
