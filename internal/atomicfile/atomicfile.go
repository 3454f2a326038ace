// Package atomicfile replaces files so that a failed or interrupted program leaves the old ones whole.
package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// Write replaces the file at path with data, or leaves it as it was. It keeps
// the file's permissions and follows a symbolic link. What cannot be replaced,
// such as a pipe or /dev/null, is written directly.
func Write(path string, data []byte) error {
	return WriteFrom(path, Bytes(data))
}

// Source writes the contents of a file.
type Source func(io.Writer) error

// Bytes returns the source that writes data.
func Bytes(data []byte) Source {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// WriteFrom is Write for data that is made piece by piece.
func WriteFrom(path string, write Source) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err == nil {
			err = write(file)
			err = cmp.Or(err, file.Close())
		}
		return named(path, err)
	}
	target := followLinks(path)
	temp, err := stage(target, write)
	if err != nil {
		return named(path, err)
	}
	if err := os.Rename(temp, target); err != nil {
		return errors.Join(named(path, err), os.Remove(temp))
	}
	return nil
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// sibling returns an unused name beside path, which the Go tools ignore.
func sibling(path string) string {
	return filepath.Join(filepath.Dir(path), ".gpuisa-"+strconv.FormatUint(rand.Uint64(), 36)+".tmp")
}

// stage writes data to a new file beside target, with target's permissions.
func stage(target string, write Source) (temp string, err error) {
	temp = sibling(target)
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return "", err
	}
	if old, statErr := os.Stat(target); statErr == nil {
		err = file.Chmod(old.Mode().Perm())
	}
	if err == nil {
		err = write(file)
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		_ = os.Remove(temp) // the first failure is the one to report
		return "", err
	}
	return temp, nil
}

// named makes an error speak of the user's file instead of a temporary one.
func named(path string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fs.PathError{Op: "cannot write", Path: path, Err: err}
}
