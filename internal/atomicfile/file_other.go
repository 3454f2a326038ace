//go:build !linux && !darwin

package atomicfile

import "os"

func duplicate(_ int, name string) (*os.File, error) {
	return os.OpenFile(name, os.O_WRONLY|os.O_APPEND, 0)
}

// impersonate cannot tell what a new file would lose here, so files are overwritten.
func impersonate(*os.File, *Target) bool { return false }
