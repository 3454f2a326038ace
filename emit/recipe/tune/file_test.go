package tune

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// The first format, which later releases must still read.
const (
	lineA = `{"gpuisa-tuning":1,"driver":"cuda","gpu":"G","multiprocessors":132,"operation":"gemm","types":"bf16*bf16->f32","shape":"a","winner":"quick","default":"usual","ns":900,"default_ns":1000}` + "\n"
	newer = `{"gpuisa-tuning":2,"gpu":{"name":"G"},"winner":["quick"]}` + "\n"
)

var lineB = strings.Replace(lineA, `"a"`, `"b"`, 1)

func winner(shape string) Winner {
	key := Key{Driver: "cuda", GPU: "G", Multiprocessors: 132, Operation: "gemm", Types: "bf16*bf16->f32", Shape: shape}
	return Winner{key, "quick", "usual", 900, 1000}
}

func fileWith(t *testing.T, text string) string {
	return filepath.Join(testfiles.New(t, testfiles.Files{"t.jsonl": text}), "t.jsonl")
}

func textOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	testfiles.Must(t, err)
	return string(data)
}

func TestReadAndKeep(t *testing.T) {
	older := strings.Replace(lineA, "quick", "earlier", 1)
	for name, c := range map[string]struct {
		text, complaint string
		hasA            bool
		// after is the file once b has been kept. If it is empty, Keep must refuse.
		after string
	}{
		"clean":            {lineA, "", true, lineA + lineB},
		"empty":            {"", "", false, lineB},
		"from Windows":     {"\ufeff" + strings.ReplaceAll(lineA+"\n", "\n", "\r\n"), "", true, lineA + lineB},
		"no final newline": {"\t" + strings.ReplaceAll(strings.TrimSpace(lineA), ",", ",\t"), "", true, lineA + lineB},
		"joined with cat":  {older + "\ufeff" + lineA + strings.Replace(lineB, "900", "1", 1), "", true, lineA + lineB},
		"one bad line":     {lineB[:50] + "\n" + lineA, "t.jsonl:1: this is no winner", true, lineA + lineB},
		"a wrong type":     {lineA + strings.Replace(lineB, "900", `"900"`, 1), "t.jsonl:2: ", true, lineA + lineB},
		"cut short":        {lineA[:5], "t.jsonl:1: ", false, lineB},
		"zeros":            {"\x00\x00\x00", "t.jsonl:1: ", false, lineB},
		"a newer format":   {newer + lineA + newer, "of a newer gpuisa", true, lineA + lineB + newer},
		"only newer":       {newer, "of a newer gpuisa", false, lineB + newer},
		"something else":   {"package main\n", "t.jsonl:1: ", false, ""},
		"other JSON":       {`{"winner":"me"}`, "t.jsonl:1: ", false, ""},
		"UTF-16":           {"\xff\xfe{\x00", "UTF-16", false, ""},
		"too large":        {lineA + strings.Repeat(" ", largestFile), "at most", false, ""},
	} {
		t.Run(name, func(t *testing.T) {
			path := fileWith(t, c.text)
			got, err := Read(path)
			if (got[winner("a").Key] == winner("a")) != c.hasA || (err == nil) != (c.complaint == "") || !strings.Contains(fmt.Sprint(err), c.complaint) {
				t.Errorf("Read gave %v and %v", got, err)
			}
			err = Keep(t.Context(), path, winner("b"))
			if after := textOf(t, path); c.after == "" && (err == nil || after != c.text) || c.after != "" && (err != nil || after != c.after) {
				t.Errorf("Keep gave %v, and left %.999q", err, after)
			}
		})
	}
}

func TestDamageCostsOnlyItsLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(lineB)-1).Draw(t, "from")
		to := rapid.IntRange(from, len(lineB)-1).Draw(t, "to")
		c := parse([]byte(lineB[:from] + string(rapid.SliceOf(rapid.Byte()).Draw(t, "noise")) + lineB[to:] + lineA))
		if again := parse(c.format()); c.winners[winner("a").Key] != winner("a") || !maps.Equal(again.winners, c.winners) || again.damaged != nil {
			t.Fatalf("got %+v, and then %+v", c, again)
		}
	})
}

func TestPath(t *testing.T) {
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv(Variable, "")
	usual := Path("")
	if winners, err := Read(usual); len(winners) > 0 || err != nil || !strings.HasSuffix(usual, filepath.Join("gpuisa", "tuning.jsonl")) {
		t.Errorf("%s has %v and %v", usual, winners, err)
	}
	// The usual file is ours, whatever has become of it.
	testfiles.Must(t, Keep(t.Context(), usual, winner("a")))
	testfiles.Must(t, os.WriteFile(usual, []byte("noise"), 0o666))
	if err := Keep(t.Context(), usual, winner("b")); err != nil || textOf(t, usual) != lineB {
		t.Errorf("got %v and %q", err, textOf(t, usual))
	}
	for _, c := range [][3]string{{"mine", "", "mine"}, {"mine", "other", "other"}, {"mine", Off, ""}, {Off, "", ""}, {Off, "other", "other"}} {
		if t.Setenv(Variable, c[0]); Path(c[1]) != c[2] {
			t.Errorf("%q: got %q", c, Path(c[1]))
		}
	}
	t.Chdir(t.TempDir())
	if err := Keep(t.Context(), Path(Off), winner("a")); err != nil || len(testfiles.Read(t, ".")) > 0 {
		t.Errorf("with no file: got %v and %q", err, testfiles.Read(t, "."))
	}
	if _, err := Read(t.TempDir()); err == nil || Keep(t.Context(), t.TempDir(), winner("a")) == nil {
		t.Error("a folder passed for a file")
	}
}

// Each Keep opens the lock anew, so goroutines exclude one another as processes do.
func TestTunersAtOnce(t *testing.T) {
	const tuners = 12
	path := fileWith(t, lineA)
	names := []string{path, filepath.Join(t.TempDir(), "link")}
	testfiles.Must(t, os.Symlink(path, names[1]))
	var group sync.WaitGroup
	for i := range tuners {
		group.Go(func() {
			kept := Keep(t.Context(), names[i%2], winner(fmt.Sprint(i)))
			if seen, err := Read(path); kept != nil || err != nil || seen[winner("a").Key] != winner("a") {
				t.Errorf("Keep gave %v, and then Read %v and %v", kept, seen, err)
			}
		})
	}
	group.Wait()
	if lines := slices.Collect(strings.Lines(textOf(t, path))); len(lines) != tuners+1 || !slices.IsSorted(lines) {
		t.Errorf("got %q", lines)
	}
}

func TestAnInterruptEndsTheWaitForTheLock(t *testing.T) {
	path := fileWith(t, lineA)
	unlock, err := lock(t.Context(), path)
	testfiles.Must(t, err)
	defer unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if err := Keep(ctx, path, winner("b")); !errors.Is(err, context.DeadlineExceeded) || textOf(t, path) != lineA {
		t.Errorf("got %v and %q", err, textOf(t, path))
	}
}

func TestAWinnerLapses(t *testing.T) {
	for names, want := range map[string]int{"usual other quick": 2, "usual other": -1, "better usual quick": -1, "": -1} {
		if got := winner("a").Among(strings.Fields(names)); got != want {
			t.Errorf("among %q: got %d, want %d", names, got, want)
		}
	}
}
