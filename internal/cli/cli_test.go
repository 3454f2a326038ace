package cli_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/gpuisa/gpuisa/internal/cli"
	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

func newTool() *cobra.Command {
	root := &cobra.Command{Use: "tool", RunE: func(*cobra.Command, []string) error { return cli.Usagef("missing a command") }}
	cli.AddVersion(root, func() ([]string, error) { return []string{"Grammar 7"}, nil })
	for name, read := range map[string]func(*cobra.Command, string, string) (cli.Input, error){
		"text": cli.ReadText, "binary": cli.ReadBinary,
		"quiet": func(*cobra.Command, string, string) (cli.Input, error) { return cli.Input{}, cli.ErrReported },
		"fault": func(*cobra.Command, string, string) (cli.Input, error) { return cli.Input{}, errors.New("f:1: wrong") },
	} {
		cmd := &cobra.Command{Use: name, Args: cli.Args("FILE")}
		output := cli.OutputFlag(cmd)
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			in, err := read(cmd, args[0], "a thing")
			if err != nil {
				return err
			}
			return cli.WriteBinary(cmd, *output, in.Data)
		}
		root.AddCommand(cmd)
	}
	return root
}

func TestExitCodesAndMessages(t *testing.T) {
	const module = "\x03\x02\x23\x07\x00\x00\x01\x00"
	t.Chdir(testfiles.New(t, testfiles.Files{"a.spv": module, "huge": "", "out": "old"}))
	testfiles.Must(t, os.Truncate("huge", cli.MaxInput+1))
	for _, test := range []struct {
		args, stdin string
		code        int
		want        string // on standard output for success, else on standard error
	}{
		{"text -", "ret;\x00", 0, "ret;\x00"},
		{"binary a.spv", "", 0, module},
		{"--version", "", 0, "\nGrammar 7\n"},
		{"completion bash", "", 0, "bash completion"},
		{"text a.spv -o out", "", 1, "a.spv: this file is binary, not UTF-8 text; expected a thing\n"},
		{"binary -", "OpNop", 1, "<stdin>: this file is text; expected a thing\n"},
		{"binary -", "", 1, "<stdin>: this file is empty"},
		{"text absent", "", 1, "absent: "},
		{"text huge", "", 1, "huge: larger than the limit of 1024 MiB\n"},
		{"fault f", "", 1, "f:1: wrong\n"},
		{"quiet f", "", 1, ""},
		{"", "", 2, "tool: missing a command\nRun 'tool --help' for usage.\n"},
		{"txet", "", 2, "Did you mean this?\n\ttext"},
		{"text", "", 2, "tool text: missing FILE\n"},
		{"text a b", "", 2, `unexpected argument "b"`},
		{"text --nope a", "", 2, "unknown flag: --nope"},
	} {
		got := clitest.Run(newTool(), test.stdin, strings.Fields(test.args)...)
		said, silent := got.Stdout, got.Stderr
		if test.code != 0 {
			said, silent = silent, said
		}
		if got.Code != test.code || !strings.Contains(said, test.want) || silent != "" || test.want == "" && said != "" {
			t.Errorf("tool %s: %+v, want exit %d and %q", test.args, got, test.code, test.want)
		}
	}
	for _, want := range []string{"old", module} {
		if got, err := os.ReadFile("out"); string(got) != want {
			t.Errorf("the output file holds %q, %v; want %q", got, err, want)
		}
		clitest.Run(newTool(), "", "binary", "a.spv", "-o", "out")
	}
}
