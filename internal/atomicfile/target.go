package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Target is what writing to a path reaches.
type Target struct {
	name       string      // as the user gave it
	path       string      // with no link in it
	info       fs.FileInfo // nil if there is no such file yet
	descriptor int         // of a path such as /dev/stdout, or else -1
}

// Resolve follows a path's links, the last of which may dangle. It is an error if the path is plainly not writable.
func Resolve(path string) (*Target, error) {
	t := &Target{name: path, descriptor: -1}
	if err := t.resolve(); err != nil {
		return nil, named(path, err)
	}
	return t, nil
}

func (t *Target) resolve() (err error) {
	// This also finds a loop of links, so that followLinks ends.
	if t.info, err = os.Stat(t.name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch err = t.followLinks(); {
	case t.info != nil && t.info.IsDir():
		return errFolder
	case t.IsStream():
		return nil
	case err != nil || t.info == nil:
		return err
	case t.info.Mode()&0o222 == 0: // which would not stop root
		return errors.New("it is read-only")
	}
	file, err := os.OpenFile(t.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

var errFolder = errors.New("it is a folder")

func (t *Target) followLinks() error {
	for path := t.name; ; {
		// Split, unlike Dir, leaves "link/.." for EvalSymlinks.
		written, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(written, "."))
		if err != nil {
			return fmt.Errorf("there is no folder %s", filepath.Clean(written))
		}
		t.path = filepath.Join(dir, base)
		if number, err := strconv.ParseUint(base, 10, 31); err == nil && holdsOwnDescriptors(filepath.Dir(t.path)) {
			t.descriptor = int(number)
			return nil
		}
		if path, err = os.Readlink(t.path); err != nil {
			return nil //nolint:nilerr // it is no link
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
}

func holdsOwnDescriptors(dir string) bool {
	self, _ := os.Readlink("/proc/self")
	return dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/"+self+"/") && filepath.Base(dir) == "fd"
}

// IsStream reports whether what is written cannot be taken back: the target is a pipe, a device, or
// a descriptor that the process was given, which may lead into the middle of a file.
func (t *Target) IsStream() bool {
	return t.descriptor >= 0 || t.info != nil && !t.info.Mode().IsRegular()
}

// IsStandardOutput reports whether the target is /dev/stdout, by any name.
func (t *Target) IsStandardOutput() bool { return t.descriptor == 1 }

// Overwrites reports whether writing either of two targets would undo the writing of the other.
func (t *Target) Overwrites(other *Target) bool {
	if t.info != nil || other.info != nil {
		return (!t.IsStream() || !other.IsStream()) && os.SameFile(t.info, other.info)
	}
	// SameFile is false for a folder that Stat fails on.
	dir, _ := os.Stat(filepath.Dir(t.path))
	otherDir, _ := os.Stat(filepath.Dir(other.path))
	return filepath.Base(t.path) == filepath.Base(other.path) && os.SameFile(dir, otherDir)
}

func (t *Target) writeStream(write Source) (err error) {
	var file *os.File
	if t.descriptor >= 0 {
		// Opening it by name would lose its place in the file.
		file, err = duplicate(t.descriptor, t.name)
	} else {
		file, err = os.OpenFile(t.name, os.O_WRONLY, 0)
	}
	if err != nil {
		return err
	}
	err = write(file)
	return cmp.Or(err, file.Close())
}
