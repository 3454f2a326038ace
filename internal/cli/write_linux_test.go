package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

const writerVariable = "GPUISA_TEST_WRITER"

// TestMain makes the test program, given a path, one that writes each line of its input there and answers it.
func TestMain(m *testing.M) {
	if os.Getenv(writerVariable) == "" {
		os.Exit(m.Run())
	}
	os.Exit(cli.Run(&cobra.Command{Args: cli.Args("OUT"), RunE: func(cmd *cobra.Command, args []string) error {
		return cli.WriteFrom(cmd, args[0], func(w io.Writer) error {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				if _, err := fmt.Fprintln(w, lines.Text()); err != nil {
					return err
				}
				fmt.Fprintln(os.Stderr, "written")
			}
			return nil
		})
	}}, os.Args[1:]))
}

// shell returns a script in which $W is that program.
func shell(t *testing.T, dir, script string) *exec.Cmd {
	self, err := os.Executable()
	testfiles.Must(t, err)
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "W="+self, writerVariable+"=1")
	return cmd
}

func TestWritingAsUsersDo(t *testing.T) {
	const fails = "; test $? = 1"
	long := strings.Repeat("old\n", 1000)
	for script, want := range map[string]testfiles.Files{
		`echo new | $W /dev/stdout >> f`:                                         {"f": "old\nnew\n"},
		`ln -s /dev/stdout l; echo new | $W l >> f; rm l`:                        {"f": "old\nnew\n"},
		`{ echo a >&3; echo b | $W /dev/fd/3; echo c >&3; } 3> f`:                {"f": "a\nb\nc\n"},
		`echo new | $W /proc/self/fd/4 4>> f`:                                    {"f": "old\nnew\n"},
		`echo new | $W /dev/stderr 2>> f`:                                        {"f": "old\nnew\nwritten\n"},
		`mkfifo p; cat p > f & echo new | $W p; wait; rm p`:                      {"f": "new\n"},
		`mkdir d; ln -s ../made d/l; ln -s d/l l; echo new | $W l; rm l d/l`:     {"f": "old\n", "made": "new\n"},
		`mkdir -p d/e; ln -s d/e l; echo new | $W l/../g; rm l`:                  {"f": "old\n", "d/g": "new\n"},
		`ln -s l l; echo new | $W l` + fails + `; rm l`:                          {"f": "old\n"},
		`ln -s no/g l; echo new | $W l` + fails + `; rm l`:                       {"f": "old\n"},
		`ln f g; echo n | $W f; test f -ef g`:                                    {"f": "n\n", "g": "n\n"},
		`chmod 444 f; echo new | $W f` + fails:                                   {"f": "old\n"},
		`chmod 555 .; echo new | $W f; chmod 755 .`:                              {"f": "new\n"},
		`chmod 640 f; echo new | $W f; test $(stat -c %a f) = 640`:               {"f": "new\n"},
		`umask 27; echo new | $W g; test $(stat -c %a g) = 640`:                  {"f": "old\n", "g": "new\n"},
		`ulimit -f 1; seq 2000 | $W f` + fails:                                   {"f": "old\n"},
		`yes old | head -1000 > f; ln f g; ulimit -f 1; seq 2000 | $W f` + fails: {"f": long, "g": long},
	} {
		dir := testfiles.New(t, testfiles.Files{"f": "old\n"})
		if output, err := shell(t, dir, strings.ReplaceAll(script, fails, " && exit 9; test $? = 1 || exit 9")).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", script, err, output)
		}
		if diff := cmp.Diff(want, testfiles.Read(t, dir)); diff != "" {
			t.Errorf("%s:\n%s", script, diff)
		}
	}
}

func TestSignalsLeaveNothingBehind(t *testing.T) {
	for _, c := range []struct {
		script string
		signal syscall.Signal
		ends   bool
	}{
		{"exec $W f", syscall.SIGTERM, true}, {"exec $W new", syscall.SIGTERM, true}, {"trap '' HUP; exec $W f", syscall.SIGHUP, false},
	} {
		dir := testfiles.New(t, testfiles.Files{"f": "old"})
		cmd := shell(t, dir, c.script)
		in, err := cmd.StdinPipe()
		testfiles.Must(t, err)
		answers, err := cmd.StderrPipe()
		testfiles.Must(t, err)
		testfiles.Must(t, cmd.Start())
		reader := bufio.NewReader(answers)
		writes := func() bool {
			fmt.Fprintln(in, "half")
			_, err := reader.ReadString('\n')
			return err == nil
		}
		if !writes() {
			t.Fatal("the program does not write")
		}
		testfiles.Must(t, cmd.Process.Signal(c.signal))
		want := testfiles.Files{"f": "old"}
		if !c.ends {
			writes()
			want["f"] = "half\nhalf\n"
		}
		for c.ends && writes() { //nolint:revive // until the signal arrives
		}
		_ = in.Close()
		_ = cmd.Wait() // its state is what counts
		if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() != c.ends {
			t.Errorf("%s: %v", c.script, cmd.ProcessState)
		}
		if diff := cmp.Diff(want, testfiles.Read(t, dir)); diff != "" {
			t.Errorf("%s:\n%s", c.script, diff)
		}
	}
}

func TestWritingKeepsOwnerAndAttributes(t *testing.T) {
	path := filepath.Join(testfiles.New(t, testfiles.Files{"f": "old"}), "f")
	t.Run("owner", func(t *testing.T) {
		if os.Chown(path, 1234, 5678) != nil {
			t.Skip("only root can give a file away")
		}
		testfiles.Must(t, cli.Write(&cobra.Command{}, path, []byte("new")))
		var stat syscall.Stat_t
		if err := syscall.Stat(path, &stat); err != nil || stat.Uid != 1234 || stat.Gid != 5678 {
			t.Errorf("the owner is %d:%d: %v", stat.Uid, stat.Gid, err)
		}
	})
	t.Run("attributes", func(t *testing.T) {
		if syscall.Setxattr(path, "user.note", []byte("kept"), 0) != nil {
			t.Skip("this file system has no extended attributes")
		}
		testfiles.Must(t, cli.Write(&cobra.Command{}, path, []byte("new")))
		if _, err := syscall.Getxattr(path, "user.note", nil); err != nil {
			t.Error(err)
		}
	})
}
