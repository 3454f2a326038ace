package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpuisa/gpuisa/internal/atomicfile"
)

// MaxInput is the size in bytes of the largest file that the commands read.
const MaxInput = 1 << 30

// Input is the contents of a file argument.
type Input struct {
	Name string // as messages name it: the path, or <stdin>
	Data []byte
}

// Read reads the file at path, or standard input if path is "-".
func Read(cmd *cobra.Command, path string) (Input, error) {
	in := Input{Name: path}
	var err error
	if path == "-" {
		in.Name = "<stdin>"
		in.Data, err = readAll(cmd.InOrStdin(), MaxInput)
	} else {
		in.Data, err = readFile(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return Input{}, fmt.Errorf("%s: %w", in.Name, err)
	}
	return in, nil
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	return readAll(file, MaxInput)
}

func readAll(r io.Reader, limit int64) ([]byte, error) {
	tooLarge := func() error { return fmt.Errorf("larger than the limit of %d MiB", limit>>20) }
	if file, ok := r.(*os.File); ok {
		// A known size saves both reading what will be refused and growing the buffer.
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			if info.Size() > limit {
				return nil, tooLarge()
			}
			data := make([]byte, info.Size())
			n, err := io.ReadFull(file, data)
			if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
				err = nil // standard input need not be at the start of its file
			}
			return data[:n], err
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge()
	}
	return data, err
}

// IsBinary reports whether the input has a NUL near its start, as a SPIR-V header
// or a cubin does. One final NUL, which NVRTC puts after PTX text, does not count.
func (in Input) IsBinary() bool {
	data := bytes.TrimSuffix(in.Data, []byte{0})
	return bytes.IndexByte(data[:min(len(data), 64)], 0) >= 0
}

// ReadCode is Read for a program, as text or as a binary. It refuses UTF-16, which is
// what Windows PowerShell makes of any output that is redirected to a file.
func ReadCode(cmd *cobra.Command, path string) (Input, error) {
	in, err := Read(cmd, path)
	if bytes.HasPrefix(in.Data, []byte{0xff, 0xfe}) || bytes.HasPrefix(in.Data, []byte{0xfe, 0xff}) {
		return Input{}, fmt.Errorf("%s: this file is UTF-16; save text as UTF-8, and write files with -o, not with PowerShell's >", in.Name)
	}
	return in, err
}

// ReadText is ReadCode for a file that must be text. Want ends the message if it is not,
// as in "SPIR-V assembly text; to read a binary module, use gpuisa dis".
func ReadText(cmd *cobra.Command, path, want string) (Input, error) {
	in, err := ReadCode(cmd, path)
	if err == nil && in.IsBinary() {
		return Input{}, fmt.Errorf("%s: this file is binary, not UTF-8 text; expected %s", in.Name, want)
	}
	return in, err
}

// ReadBinary is ReadCode for a file that must be binary. Want ends the message if it is not.
func ReadBinary(cmd *cobra.Command, path, want string) (Input, error) {
	in, err := ReadCode(cmd, path)
	switch {
	case err != nil:
		return Input{}, err
	case len(in.Data) == 0:
		return Input{}, fmt.Errorf("%s: this file is empty; expected %s", in.Name, want)
	case !in.IsBinary() && utf8.Valid(in.Data):
		return Input{}, fmt.Errorf("%s: this file is text; expected %s", in.Name, want)
	}
	return in, nil
}

// OutputFlag adds -o to cmd, and returns where its value will be.
func OutputFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("output", "o", "-", "write to the file `OUT`; - is standard output")
}

// IsStandardOutput reports whether an output's path is "-", /dev/stdout or another name for that.
func IsStandardOutput(path string) bool {
	if path == "-" {
		return true
	}
	target, err := atomicfile.Resolve(path)
	return err == nil && target.IsStandardOutput()
}

// Write writes the file at path whole or not at all, even if a signal ends the process. A path of "-" is standard output.
func Write(cmd *cobra.Command, path string, data []byte) error {
	return WriteFrom(cmd, path, atomicfile.Bytes(data))
}

// WriteFrom is Write for data that is made piece by piece.
func WriteFrom(cmd *cobra.Command, path string, write atomicfile.Source) error {
	if path == "-" {
		return write(cmd.OutOrStdout())
	}
	switch target, err := atomicfile.Resolve(path); {
	case err != nil:
		return err
	case target.IsStandardOutput():
		return write(cmd.OutOrStdout())
	case target.IsStream():
		// There is nothing to undo, and a pipe may block for ever.
		return target.Write(context.Background(), write)
	default:
		return tidily(func(ctx context.Context) error { return target.Write(ctx, write) })
	}
}

// WriteBinary is Write for data that would garble a terminal.
func WriteBinary(cmd *cobra.Command, path string, data []byte) error {
	if isTerminal(cmd.OutOrStdout()) && IsStandardOutput(path) {
		return Usagef("the output is binary; name a file with -o, or redirect it")
	}
	return Write(cmd, path, data)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
