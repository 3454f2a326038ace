//go:build linux

package bench

import (
	"flag"
	"fmt"
	"io"
	"math"
	"os"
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
	tableFile = flag.String("table", "", "measure, and write the tables to this `file` too")
	rowFilter = flag.String("rows", "", "measure only the rows that match this `regexp`")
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
	b.printRows(out, slices.DeleteFunc(rows(), func(r row) bool { return !filter.MatchString(r.name) }))
	b.slice = 30 * time.Millisecond
	b.printGrowth(out, slices.DeleteFunc(growths(), func(g growth) bool { return !filter.MatchString(g.name()) }))
	if filter.MatchString("size") {
		b.printSizes(out)
	}
	testfiles.Must(t, os.WriteFile(*tableFile, []byte(tables.String()), 0o644))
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
	return fmt.Sprintf("%s %s, %s", peer.name, timeText(peer.time), bytesText(peer.peak))
}

func (b *bench) printRows(out io.Writer, rows []row) {
	for i, r := range rows {
		if i == 0 {
			printHeading(out, "Time and memory", "Row", "Input", "CPU time", "First call", "Allocations", "Peak memory", "Peers: time, peak memory", "Speed-up", "Target")
		}
		ours, inputBytes, peers := b.measureRow(r)
		var allocations, speedUp string
		var others, targets []string
		if r.call != nil {
			allocations = strings.TrimSuffix(fmt.Sprintf("%d, %s", ours.allocations, bytesText(ours.allocated)), ", ")
		}
		for _, peer := range peers {
			others = append(others, b.describe(peer))
		}
		if fastest := slices.IndexFunc(peers, func(s *side) bool { return s.err == nil }); fastest >= 0 {
			// Rounding up would show a missed target as reached.
			times := math.Floor(10*ratio(peers[fastest].time, ours.time)) / 10
			speedUp = fmt.Sprintf("%.1f×", times)
			if r.speedUp > 0 {
				targets = append(targets, verdict(fmt.Sprintf("%g×", r.speedUp), times >= r.speedUp))
			}
		} else if r.speedUp > 0 {
			targets = append(targets, fmt.Sprintf("%g×: no peer ran", r.speedUp))
		}
		if r.limit > 0 {
			targets = append(targets, verdict("under "+timeText(r.limit), ours.time < r.limit))
		}
		printCells(out, r.name, bytesText(inputBytes), timeText(ours.time), timeText(ours.first), allocations,
			bytesText(ours.peak), strings.Join(others, "; "), speedUp, strings.Join(targets, "; "))
	}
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
	slower, larger := math.Round(ratio(large.time, small.time)), math.Round(ratio(large.allocated+1, small.allocated+1))
	cell := fmt.Sprintf("%s: %.0f×, %.0f×", timeText(large.time), slower, larger)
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
