package atomicfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Edit gives one file new contents, or removes it if Data is nil.
type Edit struct {
	Path string
	Data []byte
}

// Apply makes all of the edits or none, creating folders as needed. It stops
// and restores the old files on an error, or when ctx ends. No path may be a stream.
func Apply(ctx context.Context, edits []Edit) error {
	var b batch
	for _, edit := range edits {
		if err := b.stageEdit(ctx, edit); err != nil {
			return b.end(err)
		}
	}
	return b.end(b.commit(ctx))
}

// A batch writes everything to the side first, so that a full disk shows before any file is touched.
type batch struct {
	changes []*change
	undo    []func() error // one for each step taken
	litter  []string       // what to remove if all goes well
}

// A change is a file's new contents, in a temporary file or else in memory.
type change struct {
	*Target
	remove    bool
	temp      string
	held      bytes.Buffer
	renamable bool
}

func (b *batch) stageEdit(ctx context.Context, edit Edit) error {
	if edit.Data == nil {
		info, err := os.Lstat(edit.Path)
		if err == nil && info.IsDir() {
			return named(edit.Path, errFolder)
		}
		if err == nil {
			b.changes = append(b.changes, &change{Target: &Target{name: edit.Path, path: edit.Path, info: info}, remove: true})
		}
		return nil
	}
	dir, _ := filepath.Split(edit.Path)
	if _, err := os.Stat(dir); err != nil {
		if err := b.makeDir(filepath.Clean(dir)); err != nil {
			return named(edit.Path, err)
		}
	}
	t, err := Resolve(edit.Path)
	if err != nil {
		return err
	}
	if t.IsStream() {
		return named(edit.Path, errors.New("it is not a file"))
	}
	return b.stage(ctx, t, Bytes(edit.Data))
}

// sibling returns an unused name beside path, which the Go tools ignore.
func sibling(path string) string {
	return filepath.Join(filepath.Dir(path), ".gpuisa-"+strconv.FormatUint(rand.Uint64(), 36)+".tmp")
}

func (b *batch) stage(ctx context.Context, t *Target, write Source) error {
	c, temp, mode := &change{Target: t}, sibling(t.path), fs.FileMode(0o666)
	b.changes = append(b.changes, c)
	if t.info != nil {
		mode = 0o600
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil && t.info != nil {
		// The file is writable, though its folder is not.
		return named(t.name, write(interruptible{ctx, &c.held}))
	} else if err != nil {
		return named(t.name, err)
	}
	b.undo = append(b.undo, func() error { return os.Remove(temp) })
	err = write(interruptible{ctx, file})
	c.temp, c.renamable = temp, t.info == nil || impersonate(file, t)
	return named(t.name, cmp.Or(err, file.Close()))
}

type interruptible struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptible) Write(data []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

func (b *batch) commit(ctx context.Context) error {
	for i, c := range b.changes {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := b.put(c, i == len(b.changes)-1); err != nil {
			return named(c.name, err)
		}
	}
	return nil
}

// put changes one file. The last is never undone, so it needs no backup and is there at every moment.
func (b *batch) put(c *change, last bool) error {
	var err error
	if c.remove || c.renamable && c.info != nil && !last {
		backup := sibling(c.path)
		if err = b.rename(c.path, backup); err == nil {
			b.litter = append(b.litter, backup)
		}
	}
	if c.renamable && err == nil {
		err = b.rename(c.temp, c.path)
	}
	// A file that is mounted on its own, as in a container, cannot be renamed over.
	if c.remove || c.info == nil || c.renamable && err == nil {
		return err
	}
	return b.overwrite(c)
}

func (b *batch) rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	b.undo = append(b.undo, func() error { return os.Rename(to, from) })
	return nil
}

// overwrite keeps the temporary file to the end, so that even a killed process leaves the new contents whole somewhere.
func (b *batch) overwrite(c *change) error {
	old, err := os.ReadFile(c.path)
	data := c.held.Bytes()
	if err == nil && c.temp != "" {
		data, err = os.ReadFile(c.temp)
		b.litter = append(b.litter, c.temp)
	}
	if err != nil {
		return err
	}
	written, err := writeOver(c.path, data, len(data))
	if written > 0 || err == nil {
		spoilt := old
		if written < len(data) {
			// Whatever stopped the writing would stop that of the rest.
			spoilt = old[:min(written, len(old))]
		}
		b.undo = append(b.undo, func() error {
			_, err := writeOver(c.path, spoilt, len(old))
			return err
		})
	}
	return err
}

// writeOver truncates only afterwards, so that the old contents keep their room on the disk.
func writeOver(path string, data []byte, size int) (int, error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	written, err := file.Write(data)
	if err == nil {
		err = file.Truncate(int64(size))
	}
	return written, cmp.Or(err, file.Close())
}

// end undoes every step after an error, and else tidies up.
func (b *batch) end(err error) error {
	if err != nil {
		for _, undo := range slices.Backward(b.undo) {
			err = errors.Join(err, undo())
		}
		return err
	}
	for _, path := range b.litter {
		err = errors.Join(err, os.Remove(path))
	}
	return err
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
