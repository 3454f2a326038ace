//go:build linux || darwin

package atomicfile

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func duplicate(descriptor int, name string) (*os.File, error) {
	copied, err := unix.Dup(descriptor)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), name), nil
}

// impersonate gives a new file the owner and mode of the target's, and reports whether it can then stand in for that.
func impersonate(file *os.File, t *Target) bool {
	old := t.info.Sys().(*syscall.Stat_t)
	attributes, _ := unix.Listxattr(t.path, nil)
	return old.Nlink == 1 && attributes <= 0 && file.Chown(int(old.Uid), int(old.Gid)) == nil && file.Chmod(t.info.Mode()) == nil
}
