// Package atomicfile writes files so that a failed or interrupted program leaves the old ones whole.
//
// To users it is as if each file were opened and written: symbolic links are followed, a read-only
// file is refused, and a file keeps its hard links, owner, mode and extended attributes. A finished
// copy is renamed over the file where that loses none of these. Elsewhere the file is overwritten,
// as gofmt does it, and restored if that fails.
package atomicfile

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// Write gives the file at path new contents, or leaves it as it was.
func Write(path string, data []byte) error {
	target, err := Resolve(path)
	if err != nil {
		return err
	}
	return target.Write(context.Background(), Bytes(data))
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

// Write gives a file new contents, or leaves it as it was on an error or when ctx ends. A stream is written directly.
func (t *Target) Write(ctx context.Context, write Source) error {
	if t.IsStream() {
		return named(t.name, t.writeStream(write))
	}
	var b batch
	if err := b.stage(ctx, t, write); err != nil {
		return b.end(err)
	}
	return b.end(b.commit(ctx))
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
