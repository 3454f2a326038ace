//go:build linux

package bench

import (
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gpuisa/gpuisa/internal/testfiles"
)

var (
	tableFile   = flag.String("table", "", "measure, and write the tables to this `file` too")
	rowFilter   = flag.String("rows", "", "measure only the rows that match this `regexp`")
	rewriteDocs = flag.Bool("docs", false, "put the figures into docs/performance.md and the README")
)

// TestTable is "make bench". A missed target is printed, and fails nothing.
func TestTable(t *testing.T) {
	if *tableFile == "" {
		t.Skip("make bench runs this")
	}
	filter, err := regexp.Compile(*rowFilter)
	testfiles.Must(t, err)
	var tables strings.Builder
	out := io.MultiWriter(os.Stdout, &tables)
	b := newBench(t, 100*time.Millisecond, 7)
	printMachine(out)
	headlines := b.printRows(out, slices.DeleteFunc(rows(), func(r row) bool { return !filter.MatchString(r.name) }))
	b.slice = 30 * time.Millisecond
	b.printGrowth(out, slices.DeleteFunc(growths(), func(g growth) bool { return !filter.MatchString(g.name()) }))
	if filter.MatchString("size") {
		b.printSizes(out)
	}
	headlines = "| Job | Row | CPU time | Fastest peer | Speed-up | Target |\n|---|---|--:|--:|--:|--:|\n" + headlines
	fmt.Print("\n### Headlines\n\n", headlines)
	testfiles.Must(t, os.WriteFile(*tableFile, []byte(tables.String()), 0o644))
	if *rewriteDocs && !t.Failed() {
		page := filepath.Join(b.root, "docs/performance.md")
		rewrite(t, page, `(?m)^\| Job \|.*\n(\|.*\n)+`, headlines)
		rewrite(t, page, `(?s)\n## All rows\n.*`, "\n## All rows\n"+tables.String())
		// The README leaves out the names of the rows, and the targets.
		brief := regexp.MustCompile(`(?m)^(\|[^|]*\|)[^|]*\|(.*\|)[^|]*\|$`).ReplaceAllString(headlines, "$1$2")
		rewrite(t, filepath.Join(b.root, "README.md"), `(?m)^\| Job \|.*\n(\|.*\n)+`, brief)
	}
}

// rewrite replaces the one part of a file that matches a pattern.
func rewrite(t *testing.T, path, pattern, text string) {
	t.Helper()
	old, part := string(must(os.ReadFile(path))), regexp.MustCompile(pattern)
	if n := len(part.FindAllString(old, -1)); n != 1 {
		t.Fatalf("%s matches %s %d times, want once", path, pattern, n)
	}
	testfiles.Must(t, os.WriteFile(path, []byte(part.ReplaceAllLiteralString(old, text)), 0o644))
}

func printMachine(out io.Writer) {
	processor := runtime.GOARCH
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(must(os.ReadFile("/proc/cpuinfo"))); model != nil {
		processor = string(model[1])
	}
	load, _, _ := strings.Cut(string(must(os.ReadFile("/proc/loadavg"))), " ")
	fmt.Fprintf(out, "\n%s, %d cores, load average %s at the start; %s on Linux.\n", processor, runtime.NumCPU(), load, runtime.Version())
}

func printCells(out io.Writer, cells ...string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func printHeading(out io.Writer, title string, columns ...string) {
	fmt.Fprintf(out, "\n### %s\n\n", title)
	printCells(out, columns...)
	fmt.Fprintf(out, "|---%s|\n", strings.Repeat("|--:", len(columns)-1))
}

// scaled writes three digits and a unit, each unit being a thousand of the one before. Zero is left blank.
func scaled(value int64, units ...string) string {
	if value == 0 {
		return ""
	}
	x := float64(value)
	for ; x >= 999.5 && len(units) > 1; units = units[1:] {
		x /= 1000
	}
	return fmt.Sprintf("%.3g %s", x, units[0])
}

func timeText(d time.Duration) string { return scaled(int64(d), "ns", "µs", "ms", "s") }
func bytesText(n int64) string        { return scaled(n, "B", "kB", "MB", "GB") }

func ratio[T time.Duration | int64](a, b T) float64 { return float64(a) / float64(b) }

func verdict(target string, met bool) string {
	if met {
		return target + ": met"
	}
	return "**" + target + ": missed**"
}

func (b *bench) describe(peer *side) string {
	if peer.err != nil {
		b.t.Log(peer.err)
		return peer.name + " fails"
	}
	return fmt.Sprintf("%s %s, %s", peer.name, timeText(peer.Time), bytesText(peer.Peak))
}

// printRows returns the lines of the table of headlines.
func (b *bench) printRows(out io.Writer, rows []row) string {
	var headlines strings.Builder
	for i, r := range rows {
		if i == 0 {
			printHeading(out, "Time and memory", "Row", "Input", "CPU time", "First call", "Allocations", "Peak memory", "Peers: time, peak memory", "Speed-up", "Target")
		}
		ours, inputBytes, peers := b.measureRow(r)
		var allocations, speedUp, rival string
		var others, targets []string
		if r.call != nil {
			allocations = strings.TrimSuffix(fmt.Sprintf("%d, %s", ours.Allocations, bytesText(ours.Allocated)), ", ")
		}
		for _, peer := range peers {
			others = append(others, b.describe(peer))
		}
		if fastest := slices.IndexFunc(peers, func(s *side) bool { return s.err == nil }); fastest >= 0 {
			// Rounding up would show a missed target as reached.
			times := math.Floor(10*ratio(peers[fastest].Time, ours.Time)) / 10
			speedUp, rival = fmt.Sprintf("%.1f×", times), peers[fastest].name+", "+timeText(peers[fastest].Time)
			if r.speedUp > 0 {
				targets = append(targets, verdict(fmt.Sprintf("%g×", r.speedUp), times >= r.speedUp))
			}
		} else if r.speedUp > 0 {
			targets = append(targets, fmt.Sprintf("%g×: no peer ran", r.speedUp))
		}
		if r.limit > 0 {
			targets = append(targets, verdict("under "+timeText(r.limit), ours.Time < r.limit))
		}
		printCells(out, r.name, bytesText(inputBytes), timeText(ours.Time), timeText(ours.First), allocations,
			bytesText(ours.Peak), strings.Join(others, "; "), speedUp, strings.Join(targets, "; "))
		if r.title != "" {
			printCells(&headlines, r.title, r.name, timeText(ours.Time), rival, speedUp, strings.Join(targets, "; "))
		}
	}
	return headlines.String()
}

// mostGrowth is what ten times the input may cost. The margin is for caches and for buffers
// that double; a cost that grows with the square of the input shows as 100.
const mostGrowth = 15

func (b *bench) printGrowth(out io.Writer, growths []growth) {
	for len(growths) > 0 {
		title := growths[0].table
		var shapes, paths []string
		cells := map[[2]string]string{}
		for ; len(growths) > 0 && growths[0].table == title; growths = growths[1:] {
			g := growths[0]
			shape := fmt.Sprintf("%s, %d to %d", g.shape, g.n, 10*g.n)
			shapes, paths = appendNew(shapes, shape), appendNew(paths, g.path)
			cells[[2]string{shape, g.path}] = b.measureGrowth(g)
		}
		printHeading(out, "Growth: "+title, append([]string{"Input"}, paths...)...)
		for _, shape := range shapes {
			line := []string{shape}
			for _, path := range paths {
				line = append(line, cells[[2]string{shape, path}])
			}
			printCells(out, line...)
		}
	}
}

func appendNew(list []string, name string) []string {
	if slices.Contains(list, name) {
		return list
	}
	return append(list, name)
}

func (b *bench) measureGrowth(g growth) string {
	sized := func(n int) *side { return b.ourSide(g.job(n), b.writeInput(g.job(n), strconv.Itoa(n))) }
	small, large := sized(g.n), sized(10*g.n)
	b.measure([]*side{small, large}, nil)
	slower, larger := math.Round(ratio(large.Time, small.Time)), math.Round(ratio(large.Allocated+1, small.Allocated+1))
	cell := fmt.Sprintf("%s: %.0f×, %.0f×", timeText(large.Time), slower, larger)
	if slower > mostGrowth || larger > mostGrowth {
		return "**" + cell + "**"
	}
	return cell
}

func (b *bench) printSizes(out io.Writer) {
	size := func(pkg string) int64 { return must(os.Stat(b.program(pkg))).Size() }
	printHeading(out, "Binary size", "Program", "Size", "More than a program that only prints")
	for _, pkg := range []string{"./tests/spirv/testdata/five", "./tests/bench/testdata/fiveptx", "./examples/compute", "./examples/vecadd", "./cmd/gpuisa", "./cmd/isagen"} {
		printCells(out, "`"+pkg+"`", bytesText(size(pkg)), bytesText(size(pkg)-size(emptyProgram)))
	}
}
