package atomicfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Edit gives one file new contents, or removes it if Data is nil.
type Edit struct {
	Path string
	Data []byte
}

// Apply makes all of the edits or none, creating folders as needed. It stops
// and restores the old files on an error, or when ctx ends.
func Apply(ctx context.Context, edits []Edit) error {
	var b batch
	if err := b.apply(ctx, edits); err != nil {
		for _, undo := range slices.Backward(b.undo) {
			err = errors.Join(err, undo())
		}
		return err
	}
	var err error
	for _, backup := range b.backups {
		err = errors.Join(err, os.Remove(backup))
	}
	return err
}

type batch struct {
	undo    []func() error // one for each step taken
	backups []string
}

// apply writes everything to the side first, so that a full disk shows before any file is touched.
func (b *batch) apply(ctx context.Context, edits []Edit) error {
	staged := make([]string, len(edits))
	for i, edit := range edits {
		if edit.Data == nil {
			continue
		}
		if err := b.makeDir(filepath.Dir(edit.Path)); err != nil {
			return named(edit.Path, err)
		}
		temp, err := stage(edit.Path, Bytes(edit.Data))
		if err != nil {
			return named(edit.Path, err)
		}
		staged[i] = temp
		b.undo = append(b.undo, func() error { return os.Remove(temp) })
	}
	for i, edit := range edits {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := b.swap(edit.Path, staged[i]); err != nil {
			return named(edit.Path, err)
		}
	}
	return nil
}

// swap moves the file at path aside, and the staged one, if any, into its place.
func (b *batch) swap(path, staged string) error {
	if info, err := os.Lstat(path); err == nil {
		if info.IsDir() {
			return errors.New("it is a folder")
		}
		backup := sibling(path)
		if err := b.rename(path, backup); err != nil {
			return err
		}
		b.backups = append(b.backups, backup)
	}
	if staged == "" {
		return nil
	}
	return b.rename(staged, path)
}

func (b *batch) rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	b.undo = append(b.undo, func() error { return os.Rename(to, from) })
	return nil
}

func (b *batch) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := b.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	b.undo = append(b.undo, func() error { return os.Remove(dir) })
	return nil
}
