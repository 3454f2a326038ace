package tune

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/gpuisa/gpuisa/internal/atomicfile"
)

const (
	// Variable is the environment variable that names the tuning file.
	Variable = "GPUISA_TUNING"
	// Off stands for no file, wherever one can be named.
	Off = "off"
)

// A tuning file has a winner on each line, as JSON. Each line has its own version, so damage costs only the lines that
// it touches, files can be joined with cat, and several releases can share one.
const (
	version   = 1
	lineStart = `{"gpuisa-tuning":`
	// largestFile holds about 50,000 winners.
	largestFile = 16 << 20
)

type line struct {
	Version int `json:"gpuisa-tuning"`
	Winner
}

// A Key is what a winner holds for. All of it must match.
type Key struct {
	// Driver, GPU and Multiprocessors are the device's. A slice of a GPU may differ from the whole in the last alone.
	Driver          string `json:"driver"`
	GPU             string `json:"gpu"`
	Multiprocessors int    `json:"multiprocessors,omitzero"`
	// Operation, Types, Shape and Form describe the problem, as in gemm, bf16*bf16->f32, 16x4096x4096 and ConstantB.
	Operation string `json:"operation"`
	Types     string `json:"types"`
	Shape     string `json:"shape"`
	Form      string `json:"form,omitzero"`
	// Fixed is what the user's config left no choice of.
	Fixed string `json:"fixed,omitzero"`
}

// A Winner is the result of one contest.
type Winner struct {
	Key
	// Name is the winner's, and Default that of the candidate which runs with no tuning. They may be the same.
	Name    string `json:"winner"`
	Default string `json:"default"`
	// Time and DefaultTime are those of one run. DefaultTime is 0 if the default failed.
	Time        time.Duration `json:"ns"`
	DefaultTime time.Duration `json:"default_ns"`
}

// Among returns the winner's index among today's candidates, of which the first is the default. It is -1 if the winner
// is no longer offered, or if the default is a new one, which it has never met.
func (w Winner) Among(names []string) int {
	if len(names) == 0 || names[0] != w.Default {
		return -1
	}
	return slices.Index(names, w.Name)
}

// Path returns the tuning file: the one that is named, or else the one in GPUISA_TUNING, or else gpuisa/tuning.jsonl
// in the user's cache folder. It is empty for Off, and for a user who has no such folder.
func Path(named string) string {
	if path := cmp.Or(named, os.Getenv(Variable), defaultPath()); path != Off {
		return path
	}
	return ""
}

func defaultPath() string {
	folder, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "gpuisa", "tuning.jsonl")
}

// Read returns the winners in a file, of which a missing one has none. Of two lines with one key, the later counts.
// The error says what could not be used, and the winners that come with it are good.
func Read(path string) (map[Key]Winner, error) {
	data, err := readFile(path)
	if err != nil {
		return map[Key]Winner{}, err
	}
	c := parse(data)
	if len(c.damaged) > 0 {
		err = fmt.Errorf("%s:%d: this is no winner; %d such lines are ignored", path, c.damaged[0], len(c.damaged))
	}
	if len(c.newer) > 0 {
		err = errors.Join(err, fmt.Errorf("%s: %d lines are in the format of a newer gpuisa, and are ignored", path, len(c.newer)))
	}
	return c.winners, err
}

func readFile(path string) ([]byte, error) {
	// Opening a pipe would wait for a writer.
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a plain file; name a tuning file, or %s", path, Off)
	case info.Size() > largestFile:
		return nil, fmt.Errorf("%s has %d bytes, and a tuning file at most %d; remove it, or name another", path, info.Size(), largestFile)
	}
	data, err := os.ReadFile(path)
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is in UTF-16; save it as UTF-8, or remove it", path)
	}
	return data, err
}

type contents struct {
	winners map[Key]Winner
	newer   []string
	damaged []int // numbers of lines
}

func parse(data []byte) contents {
	c, number := contents{winners: map[Key]Winner{}}, 0
	for text := range bytes.Lines(data) {
		number++
		// Files that were joined have a byte order mark in the middle.
		text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
		// A newer line may have fields of other types. Its version is decoded all the same.
		var l line
		switch err := json.Unmarshal(text, &l); {
		case len(text) == 0:
		case l.Version > version:
			c.newer = append(c.newer, string(text)+"\n")
		case err != nil || l.Version != version || l.Name == "" || l.Time < 0 || l.DefaultTime < 0:
			c.damaged = append(c.damaged, number)
		default:
			c.winners[l.Key] = l.Winner
		}
	}
	return c
}

// Keep adds a winner to a file, in place of any with its key. Other processes may do so at the same time, and a reader
// sees the old file or the new one. Damaged lines are dropped, and those of a newer format are kept.
// A file that the user named is not touched unless it is empty or a tuning file. With no path, nothing is kept.
func Keep(ctx context.Context, path string, w Winner) error {
	if _, err := readOwn(path); err != nil || path == "" {
		return err
	}
	unlock, err := lock(ctx, path)
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	defer unlock()
	c, err := readOwn(path)
	if err != nil {
		return err
	}
	c.winners[w.Key] = w
	data := c.format()
	if len(data) > largestFile {
		return fmt.Errorf("%s is full, at %d bytes; remove it, or name another", path, largestFile)
	}
	return atomicfile.Write(path, data)
}

// readOwn refuses a file that may be something else, which a slip of the user's would otherwise destroy.
func readOwn(path string) (contents, error) {
	data, err := readFile(path)
	if err != nil {
		return contents{}, err
	}
	// A crash may leave a file cut short, or full of zeros.
	c, remains := parse(data), bytes.Trim(data, "\x00\ufeff \t\r\n")
	ours := len(c.winners)+len(c.newer) > 0 || bytes.HasPrefix(remains, []byte(lineStart)) || bytes.HasPrefix([]byte(lineStart), remains)
	if !ours && path != defaultPath() {
		return contents{}, fmt.Errorf("%s is not a tuning file; remove it, or name another", path)
	}
	return c, nil
}

// lock takes a file beside the tuning file, which is itself replaced by each write. The system frees it if the process dies.
func lock(ctx context.Context, path string) (unlock func(), _ error) {
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	// Another tuner holds it for milliseconds, unless it has been suspended.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	file := flock.New(path+".lock", flock.SetPermissions(0o666))
	_, err := file.TryLockContext(ctx, 5*time.Millisecond)
	return func() { _ = file.Close() }, err
}

// format sorts the lines, so that a file under version control changes only where its winners do.
func (c contents) format() []byte {
	lines := slices.Clone(c.newer)
	for _, w := range c.winners {
		var text bytes.Buffer
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(line{version, w}) // It has only strings and integers.
		lines = append(lines, text.String())
	}
	slices.Sort(lines)
	return []byte(strings.Join(slices.Compact(lines), ""))
}
