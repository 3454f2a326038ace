package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/emit/recipe/tune"
)

const targetsSection = "targets"

// writeTargets writes the table of targets, for those that have any result.
func (r *report) writeTargets(table io.Writer) {
	heading := "\nTARGET\tTIMED\tPEER\tIN BURSTS\tSUSTAINED\tGOAL ON AN H100\tMET\n"
	for _, t := range targets() {
		var bursts, sustained score
		tried := 0
		for _, result := range r.results {
			if !strings.HasPrefix(result.Name, targetsSection+"/"+t.name+"/") {
				continue
			}
			if tried++; result.Sustained != nil {
				sustained = append(sustained, *result.Sustained)
			}
			if result.Bursts != nil {
				bursts = append(bursts, *result.Bursts)
			}
		}
		if tried == 0 {
			continue
		}
		// Only a complete row gets a verdict, since the problems that ran may be its best.
		verdict, all := "-", max(len(t.problems), tried)
		if strings.Contains(r.device, "H100") && len(sustained) == all {
			verdict = t.goal.verdict(bursts, sustained)
		}
		fmt.Fprintf(table, "%s%s\t%d of %d\t%s\t%v\t%v\t%v\t%s\n", heading, t.title, len(sustained), all, cmp.Or(sustained.peers(), "-"), bursts, sustained, t.goal, verdict)
		heading = ""
	}
}

// A score is a row's bouts by one method.
type score []bout

// peers names them. It is empty unless every bout had one.
func (s score) peers() string {
	var names []string
	for _, b := range s {
		if b.Peer == "" {
			return ""
		} else if !slices.Contains(names, b.Peer) {
			names = append(names, b.Peer)
		}
	}
	return strings.Join(names, ", ")
}

// sum returns the geometric mean and the least of a figure.
func (s score) sum(figure func(bout) float64) (mean, least float64) {
	least = math.Inf(1)
	for _, b := range s {
		mean, least = mean+math.Log(figure(b))/float64(len(s)), min(least, figure(b))
	}
	return math.Exp(mean), least
}

func perSecond(b bout) float64 { return b.Rate.PerSecond() }

func (s score) String() string {
	if len(s) == 0 {
		return "-"
	}
	if s.peers() == "" {
		mean, _ := s.sum(perSecond)
		return tune.FormatRate(mean, s[0].Rate.Unit)
	}
	mean, least := s.sum(bout.ratio)
	if len(s) == 1 {
		return fmt.Sprintf("%.3fx", mean)
	}
	return fmt.Sprintf("%.3fx, least %.3fx", mean, least)
}

func (g goal) String() string {
	switch {
	case g.rate != 0:
		return tune.FormatRate(g.rate, "FLOP")
	case g.least != 0:
		return fmt.Sprintf("%.2fx, least %.2fx", g.mean, g.least)
	case g.mean != 0:
		return fmt.Sprintf("%.2fx", g.mean)
	}
	return "-"
}

func (g goal) metBy(s score) bool {
	// The logarithms must not cost a ratio that is the goal exactly.
	const rounding = 1 + 1e-9
	if g.rate != 0 {
		mean, _ := s.sum(perSecond)
		return mean*rounding >= g.rate
	}
	mean, least := s.sum(bout.ratio)
	return mean*rounding >= g.mean && least >= g.least
}

func (g goal) verdict(bursts, sustained score) string {
	if len(bursts) == 0 {
		bursts = sustained
	}
	switch inBursts, inLongRuns := g.metBy(bursts), g.metBy(sustained); {
	case g == goal{}, g.rate == 0 && sustained.peers() == "":
		return "-"
	case inBursts && inLongRuns:
		return "yes"
	case inBursts:
		return "in bursts only"
	case inLongRuns:
		return "sustained only"
	}
	return "no"
}
