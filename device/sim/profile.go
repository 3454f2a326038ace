package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
)

// A Profile counts what would make kernels slow on a GPU, line by line, by NVIDIA's documented rules.
// Point [Config.Profile] at a zero one; it then adds up every launch on that device.
type Profile struct {
	mu    sync.Mutex
	lines map[ProfileLine]Counts // the keys have no counts
}

// A ProfileLine is the counts of the instructions of one kind on one line.
type ProfileLine struct {
	Kernel      string
	Line        int    // in the PTX text, from 1
	Instruction string // with its modifiers
	Source      Source
	Counts
}

// Counts is what some instructions did. A request is one execution by a warp in which some lane passes the guard.
type Counts struct {
	// Executions is how often a warp came to the instruction, and Lanes how many of its lanes did, in all.
	// A warp that has diverged comes once for each of its parts.
	Executions, Lanes int64
	// DivergentBranches is the executions of a branch after which those lanes went different ways.
	DivergentBranches int64
	// SharedPasses is the passes through the banks of shared memory that the requests took.
	// BankConflicts is those of them that a request of its width need not have.
	SharedPasses, BankConflicts int64
	// Sectors is the 32-byte sectors of global memory that the requests touched, and GlobalBytes the bytes that they
	// used of them. Both count again in each request: caches are not modelled.
	Sectors, GlobalBytes int64
}

// SectorBytes is the size of the pieces in which a GPU moves global memory.
const SectorBytes = 32

func (c *Counts) add(other Counts) {
	c.Executions += other.Executions
	c.Lanes += other.Lanes
	c.DivergentBranches += other.DivergentBranches
	c.SharedPasses += other.SharedPasses
	c.BankConflicts += other.BankConflicts
	c.Sectors += other.Sectors
	c.GlobalBytes += other.GlobalBytes
}

// add takes in the counts of a launch. The profile may be nil if there are none.
func (p *Profile) add(lines []ProfileLine, meters []meter) {
	if len(lines) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lines == nil {
		p.lines = map[ProfileLine]Counts{}
	}
	for i, line := range lines {
		if c := p.lines[line]; meters[i].counts.Executions > 0 {
			c.add(meters[i].counts)
			p.lines[line] = c
		}
	}
}

// Lines returns the lines that have run, in order of kernel and line.
func (p *Profile) Lines() (lines []ProfileLine) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for line, counts := range p.lines {
		line.Counts = counts
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b ProfileLine) int {
		return cmp.Or(cmp.Compare(a.Kernel, b.Kernel), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Instruction, b.Instruction),
			cmp.Compare(a.Source.String(), b.Source.String()))
	})
	return lines
}

// Total returns the counts of all lines together.
func (p *Profile) Total() (total Counts) {
	for _, line := range p.Lines() {
		total.add(line.Counts)
	}
	return total
}

// String returns a table of the lines that access shared or global memory or that diverge, with a total for each kernel.
func (p *Profile) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for lines := p.Lines(); len(lines) > 0; {
		kernel, total := lines[0].Kernel, Counts{}
		fmt.Fprintf(table, "%s\tinstruction\twarps\tlanes\tdivergent\tbank conflicts\tsectors used\n", kernel)
		for ; len(lines) > 0 && lines[0].Kernel == kernel; lines = lines[1:] {
			line := lines[0]
			if total.add(line.Counts); line.DivergentBranches+line.SharedPasses+line.Sectors > 0 {
				fmt.Fprintf(table, "line %d%s\t%s\t%s\n", line.Line, line.Source.short().suffix(), line.Instruction, line.cells())
			}
		}
		fmt.Fprintf(table, "all lines\t\t%s\n", total.cells())
	}
	_ = table.Flush() // a strings.Builder does not fail
	return text.String()
}

func (c Counts) cells() string {
	divergent, conflicts, sectors := "-", "-", "-"
	if c.DivergentBranches > 0 {
		divergent = fmt.Sprint(c.DivergentBranches)
	}
	if c.SharedPasses > 0 {
		conflicts = fmt.Sprintf("%d of %d passes", c.BankConflicts, c.SharedPasses)
	}
	if c.Sectors > 0 {
		sectors = fmt.Sprintf("%.10g of %d (%.0f%%)", float64(c.GlobalBytes)/SectorBytes, c.Sectors, 100*float64(c.GlobalBytes)/float64(SectorBytes*c.Sectors))
	}
	return fmt.Sprintf("%d\t%.3g\t%s\t%s\t%s", c.Executions, float64(c.Lanes)/float64(c.Executions), divergent, conflicts, sectors)
}
