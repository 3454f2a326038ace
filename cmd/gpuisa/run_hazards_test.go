package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/internal/cli/clitest"
)

// hazardReports is part of what gpuisa run must say of each faulty kernel, so that no row passes by failing for another reason.
var hazardReports = map[string]string{
	"global-increment.ptx":     "race at",
	"global-no-barrier.ptx":    "race at",
	"last-block.ptx":           "race at",
	"no-proxy-fence.ptx":       "no fence.proxy.async",
	"shuffle-no-fence.ptx":     "race at",
	"unwritten-register.ptx":   "undefined value at",
	"unwritten-shared.ptx":     "undefined value at",
	"shuffle-outside-mask.ptx": "undefined value at",
	"split-barrier.ptx":        "divergent barrier at",
	"register-budget.ptx":      "more registers for each thread",
	"shared-overrun.ptx":       "out of bounds at",
	"static-shared-limit.ptx":  "shared memory",
	"empty.ptx":                "64",
	"tmem-two-writers.ptx":     "another thread's work for the tensor core",
	"tmem-pair-order.ptx":      "to free tensor memory too",
	"tmem-growing.ptx":         "larger than an earlier one",
}

func hazards(t *testing.T) (folder string) {
	folder, err := filepath.Abs("testdata/hazards")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	return folder
}

func TestRunJudgesTheHazards(t *testing.T) {
	folder := hazards(t)
	index, err := os.ReadFile(filepath.Join(folder, "index.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	_, rows, _ := strings.Cut(string(index), "\n")
	for row := range strings.Lines(rows) {
		fields := strings.Split(row, "\t")
		file, args, outcome := fields[0], strings.Fields(fields[1]), fields[2]
		t.Run(file+" "+fields[1], func(t *testing.T) {
			for _, seed := range []string{"0", "1", "2"} {
				got := clitest.Run(newRoot(), "", append([]string{"run", filepath.Join(folder, file), "--seed", seed}, args...)...)
				if outcome == "clean" && got.Code != 0 || outcome == "report" && (got.Code == 0 || !strings.Contains(got.Stderr, hazardReports[file])) {
					t.Errorf("with seed %s: %+v, want %s", seed, got, outcome)
				}
			}
		})
	}
}

func TestRunIgnoresAndSeeds(t *testing.T) {
	folder := hazards(t)
	for _, c := range []struct {
		file, args string
		code       int
		says       string
	}{
		{"no-proxy-fence.ptx", "--ignore missing-proxy-fence out:o:16", 0, ""},
		{"no-proxy-fence.ptx", "--ignore race,missing-fence out:o:16", 0, ""},
		{"no-proxy-fence.ptx", "--ignore race out:o:16", 1, "missing fence at"},
		{"global-increment.ptx", "--ignore global-race --block 64 out:o:4", 0, ""},
		{"global-increment.ptx", "--seed 77 --grid 2 out:o:4", 1, "the seed is 77"},
		{"empty.ptx", "--ignore deadlock", 2, `"deadlock" is not a kind of report that can be ignored`},
		{"empty.ptx", "--seed 1 --device cuda", 2, "for the simulator"},
	} {
		got := clitest.Run(newRoot(), "", append([]string{"run", filepath.Join(folder, c.file)}, strings.Fields(c.args)...)...)
		if got.Code != c.code || !strings.Contains(got.Stderr, c.says) {
			t.Errorf("run %s %s: %+v, want exit %d and %q", c.file, c.args, got, c.code, c.says)
		}
	}
}
