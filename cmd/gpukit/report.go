package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gpuisa/gpuisa/internal/atomicfile"
)

type status string

const (
	passed  status = "ok"
	skipped status = "skip"
	failed  status = "FAIL"
	crashed status = "CRASH"
	hung    status = "HANG"
	notRun  status = "not run"
)

// resultVersion changes with what a line's times mean, since a report must not mix two methods.
const resultVersion = 1

// A result is one line of results.jsonl.
type result struct {
	// Version is that of the line's format.
	Version int
	Name    string
	Device  string
	Status  status
	Seconds float64
	Detail  string       `json:",omitempty"`
	Timing  *measurement `json:",omitempty"`
	// Bursts and Sustained are set for a problem of the table of targets. One that times itself has only the second.
	Bursts, Sustained *bout `json:",omitempty"`
	// Poisoned says that the worker was replaced afterwards.
	Poisoned bool `json:",omitempty"`
}

// A measurement is one config's speed on a problem, and its peer's.
type measurement struct {
	Problem, Config string
	Default         bool
	bout
}

func (r result) bad() bool { return r.Status != passed && r.Status != skipped }

func (r result) String() string {
	return strings.TrimSpace(fmt.Sprintf("%-5s %6.1fs  %s  %s", r.Status, r.Seconds, r.Name, strings.ReplaceAll(r.Detail, "\n", "\n\t")))
}

// A report gets each result onto the disk as it comes, so that it survives the kit's being killed.
type report struct {
	device      string
	text, lines *os.File
	out         io.Writer // the text and standard output
	results     []result
}

func openReport(o options, device string, stdout io.Writer) (_ *report, err error) {
	if err := os.MkdirAll(o.out, 0o777); err != nil {
		return nil, err
	}
	r, linesPath := &report{device: device}, filepath.Join(o.out, "results.jsonl")
	mode := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if o.resume {
		mode = os.O_WRONLY | os.O_CREATE | os.O_APPEND
		if err := r.load(linesPath); err != nil {
			return nil, err
		}
	}
	if r.lines, err = os.OpenFile(linesPath, mode, 0o666); err != nil {
		return nil, err
	}
	if r.text, err = os.OpenFile(filepath.Join(o.out, "report.txt"), mode, 0o666); err != nil {
		return nil, errors.Join(err, r.lines.Close())
	}
	r.out = io.MultiWriter(r.text, stdout)
	fmt.Fprintf(r.out, "gpu-kit on %s, %s\n", device, time.Now().UTC().Format(time.RFC3339))
	if strings.HasPrefix(device, "sim") {
		fmt.Fprintln(r.out, "This is the simulator: it is compared with itself, and its times say nothing about a GPU.")
	}
	return r, nil
}

// load reads the results of earlier runs, and drops a last line that was cut short.
func (r *report) load(path string) error {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	for line := range bytes.Lines(data) {
		var old result
		if err := json.Unmarshal(line, &old); err != nil {
			return fmt.Errorf("%s:%d: %w", path, len(r.results)+1, err)
		}
		if old.Device != r.device {
			return fmt.Errorf("%s: these results are of %s, not %s; give another --out", path, old.Device, r.device)
		}
		if old.Version != resultVersion {
			return fmt.Errorf("%s: these results are from another release of the kit; give another --out, or leave out --resume", path)
		}
		r.results = append(r.results, old)
	}
	return atomicfile.Write(path, data)
}

func (r *report) has(name string) bool {
	return slices.ContainsFunc(r.results, func(old result) bool { return old.Name == name })
}

func (r *report) anyFailed() bool { return slices.ContainsFunc(r.results, result.bad) }

func (r *report) add(next result) error {
	next.Version, next.Device = resultVersion, r.device
	r.results = append(r.results, next)
	_, err := fmt.Fprintln(r.out, next)
	return cmp.Or(json.NewEncoder(r.lines).Encode(next), err)
}

func (r *report) newTable() *tabwriter.Writer { return tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0) }

// showTargets writes their table now, for a user who will not wait for the summary.
func (r *report) showTargets() error {
	table := r.newTable()
	r.writeTargets(table)
	fmt.Fprintln(table)
	return table.Flush()
}

// finish sums up all the results so far, given the checks that are left and why.
func (r *report) finish(left []check, why error) error {
	table := r.newTable()
	r.writeBest(table)
	r.writeTargets(table)
	r.writeCounts(table, left)
	err := table.Flush()
	for _, bad := range r.results {
		if bad.bad() {
			fmt.Fprintln(r.out, bad.Status, bad.Name)
		}
	}
	if why != nil {
		fmt.Fprintf(r.out, "Stopped with %d checks left, which --resume runs: %v\n", len(left), why)
	}
	return errors.Join(err, r.text.Close(), r.lines.Close())
}

func (r *report) writeBest(table io.Writer) {
	var problems []string
	timed := map[string][]measurement{}
	for _, result := range r.results {
		if m := result.Timing; m != nil {
			if timed[m.Problem] = append(timed[m.Problem], *m); len(timed[m.Problem]) == 1 {
				problems = append(problems, m.Problem)
			}
		}
	}
	if len(problems) > 0 {
		fmt.Fprintln(table, "\nPROBLEM\tCONFIGS\tDEFAULT\tBEST\tBEST RATE\tBEST CONFIG")
	}
	for _, problem := range problems {
		all, usual := timed[problem], "-"
		best := slices.MaxFunc(all, func(a, b measurement) int { return cmp.Compare(a.Rate.PerSecond(), b.Rate.PerSecond()) })
		if i := slices.IndexFunc(all, func(m measurement) bool { return m.Default }); i >= 0 {
			usual = all[i].versus()
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%v\t%s\n", problem, len(all), usual, best.versus(), best.Rate, best.Config)
	}
}

func (r *report) writeCounts(table io.Writer, left []check) {
	counts := map[string]map[status]int{}
	count := func(name string, s status) {
		section, _, _ := strings.Cut(name, "/")
		if counts[section] == nil {
			counts[section] = map[status]int{}
		}
		counts[section][s]++
	}
	for _, result := range r.results {
		count(result.Name, result.Status)
	}
	for _, c := range left {
		count(c.Name, notRun)
	}
	fmt.Fprintln(table, "\nSECTION\tPASSED\tSKIPPED\tFAILED\tCRASHED\tHUNG\tNOT RUN")
	for _, section := range sections {
		if n := counts[section]; n != nil {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", section, n[passed], n[skipped], n[failed], n[crashed], n[hung], n[notRun])
		}
	}
}
