// Package testfiles makes and reads whole folders for tests, and runs programs in them.
package testfiles

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testtool"
)

// Files maps slash-separated paths to contents.
type Files map[string]string

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// New returns a temporary folder that holds the files.
func New(t testing.TB, files Files) string {
	t.Helper()
	dir := t.TempDir()
	Write(t, dir, files)
	return dir
}

// Write puts the files in dir. Scripts are made executable.
func Write(t testing.TB, dir string, files Files) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		mode := fs.FileMode(0o666)
		if strings.HasPrefix(text, "#!") {
			mode = 0o777
		}
		Must(t, os.WriteFile(path, []byte(text), mode))
	}
}

// Read returns the files below dir, except git's own and the installed tools.
func Read(t testing.TB, dir string) Files {
	t.Helper()
	files, folder := Files{}, os.DirFS(dir)
	Must(t, fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		skipped := name == ".git" || name == ".tools" || name == "build"
		switch {
		case err == nil && skipped && entry.IsDir():
			return fs.SkipDir
		case err != nil || skipped || entry.IsDir():
			return err
		}
		text, err := fs.ReadFile(folder, name)
		files[name] = string(text)
		return err
	}))
	return files
}

// Run runs a program from PATH in dir, which must succeed, and returns all that it printed.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testtool.Missing(t, program)
	}
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// Commit commits all that is in dir, making it a git repository if it is not one.
func Commit(t testing.TB, dir string) {
	t.Helper()
	Run(t, dir, "git", "init", "--quiet")
	Run(t, dir, "git", "add", "--all")
	Run(t, dir, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false",
		"-c", "maintenance.auto=false", "commit", "--quiet", "--message", "Test")
}
