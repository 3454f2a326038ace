package main

import (
	"os"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

const storeSeven = `.version 7.0
.target sm_80
.address_size 64
.entry k(.param .u64 a, .param .u64 b) { .reg .b64 p; ld.param.u64 p, [a]; st.global.u8 [p], 55; ld.param.u64 p, [b]; st.global.u8 [p], 56; ret; }
`

func TestEveryCommandWritesThroughLinks(t *testing.T) {
	t.Chdir(testfiles.New(t, testfiles.Files{"a.spvasm": library, "k.ptx": storeSeven}))
	gpuisa := func(args string) clitest.Result { return clitest.Run(newRoot(), "", strings.Fields(args)...) }
	gpuisa("as -o a.spv a.spvasm")
	for _, command := range []string{"as a.spvasm -o @", "dis a.spv -o @", "recipe dpas -o @", "run k.ptx out:@:1 out:/dev/null:1"} {
		to := func(path string) clitest.Result { return gpuisa(strings.ReplaceAll(command, "@", path)) }
		want := to("-").Stdout
		if got := to("/dev/stdout"); want == "" || got.Stdout != want {
			t.Errorf("%s: /dev/stdout is not standard output: %v", command, got)
		}
		testfiles.Must(t, os.Symlink("made", "dangling"))
		testfiles.Write(t, ".", testfiles.Files{"linked": "old", "locked": "old"})
		testfiles.Must(t, os.Link("linked", "twin"))
		testfiles.Must(t, os.Chmod("locked", 0o444))
		to("dangling")
		to("linked")
		refused := to("locked")
		if files := testfiles.Read(t, "."); files["made"] != want || files["twin"] != want || files["locked"] != "old" || refused.Stderr != "cannot write locked: it is read-only\n" {
			t.Errorf("%s: the links hold %.9q and %.9q, and the read-only file %.9q: %s", command, files["made"], files["twin"], files["locked"], refused.Stderr)
		}
		for _, name := range []string{"dangling", "made", "linked", "twin", "locked"} {
			testfiles.Must(t, os.Remove(name))
		}
	}

	testfiles.Must(t, os.Link("k.ptx", "twin.ptx"))
	if got := gpuisa("run k.ptx out:k.ptx:1 out:twin.ptx:1"); !strings.Contains(got.Stderr, "two buffers would be written to twin.ptx") {
		t.Errorf("two names of one file: %v", got)
	}
	gpuisa("fmt -w k.ptx")
	if files := testfiles.Read(t, "."); files["twin.ptx"] == storeSeven || files["twin.ptx"] != files["k.ptx"] {
		t.Error("fmt -w breaks a hard link")
	}
}
