package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

// The number of names that are shown of a kind that is new or gone as a whole.
const sampleSize = 8

// Markdown reports on one instruction set, under a second-level heading.
func Markdown(title string, before, after Revision) string {
	r := report{oldGo: goNamesOf(before.Items), newGo: goNamesOf(after.Items), keptKinds: map[string]bool{}}
	pairs := match(before.Items, after.Items)
	for _, p := range pairs {
		if p.before != nil && p.after != nil {
			r.keptKinds[p.after.Kind] = true
		}
	}
	for _, p := range pairs {
		r.note(p)
	}

	var body strings.Builder
	r.breaks.write(&body, "Breaks Go code")
	r.added.write(&body, "Added")
	r.removed.write(&body, "Removed")
	r.renamed.write(&body, "Renamed")
	r.renumbered.write(&body, "Renumbered")
	r.operands.write(&body, "Operands changed")
	r.availability.write(&body, "Availability changed")

	revisions := before.Name
	if after.Name != before.Name {
		revisions += " → " + after.Name
	}
	verdict := ""
	switch {
	case body.Len() == 0:
		verdict = " No changes."
	case len(r.breaks.rows) == 0:
		verdict = " No Go name is removed or changes its type."
	}
	return fmt.Sprintf("## %s\n\n%s.%s\n%s", title, revisions, verdict, &body)
}

type report struct {
	oldGo, newGo goNames
	keptKinds    map[string]bool

	breaks, added, removed, renamed, renumbered, operands, availability section
}

func (r *report) note(p pair) {
	if p.before == nil {
		r.added.add(p.after, "").sampled = !r.keptKinds[p.after.Kind]
		return
	}
	lost := r.newGo.lost(p.before)
	if p.after == nil {
		sampled := !r.keptKinds[p.before.Kind]
		r.removed.add(p.before, "").sampled = sampled
		if len(lost) > 0 {
			r.breaks.add(p.before, "removed").sampled = sampled
		}
		return
	}
	if len(lost) > 0 {
		r.breaks.add(p.after, lostAndGained(lost, r.oldGo.lost(p.after)))
	}
	if change := nameChange(p.before, p.after, p.before.Name); change != "" {
		r.renamed.add(p.after, nameChange(p.before, p.after, abbreviate(p.before.Name, p.after.Name))).alone = change
	}
	if p.before.Key != p.after.Key {
		r.renumbered.add(p.after, "was "+code(p.before.Key)+", now "+code(p.after.Key))
	}
	if before, after := p.before.Operands, p.after.Operands; !slices.Equal(before, after) {
		change := setChange(before, after)
		if change == "" {
			change = "was " + codes(before) + "; now " + codes(after)
		}
		r.operands.add(p.after, change)
	}
	if change := setChange(p.before.Availability, p.after.Availability); change != "" {
		r.availability.add(p.after, change)
	}
}

// abbreviate shortens an old name that differs from the new one only in its vendor's
// suffix, so that all that one extension's promotion renames shares a row.
func abbreviate(before, after string) string {
	const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	common := 0
	for common < min(len(before), len(after)) && before[common] == after[common] {
		common++
	}
	if common == 0 || common == len(before) || strings.Trim(before[common:]+after[common:], capitals) != "" {
		return before
	}
	return "…" + before[common:]
}

func nameChange(before, after *source.Item, oldName string) string {
	var parts []string
	if before.Name != after.Name {
		part := "was " + code(oldName)
		if slices.Contains(after.Aliases, before.Name) {
			part += ", which stays as an alias"
		}
		parts = append(parts, part)
	}
	primary := setOf([]string{before.Name, after.Name})
	if change := setChange(without(before.Aliases, primary), without(after.Aliases, primary)); change != "" {
		parts = append(parts, "among its aliases, "+change)
	}
	return strings.Join(parts, "; ")
}

func setChange(before, after []string) string {
	return lostAndGained(without(before, setOf(after)), without(after, setOf(before)))
}

func lostAndGained(lost, gained []string) string {
	var parts []string
	if len(lost) > 0 {
		parts = append(parts, "loses "+codes(lost))
	}
	if len(gained) > 0 {
		parts = append(parts, "gains "+codes(gained))
	}
	return strings.Join(parts, "; ")
}

// section is a list in which items of one kind that changed in the same way share a row.
type section struct {
	rows  []*row
	index map[[2]string]*row
	count int
}

type row struct {
	kind, change string
	names        []string
	alone        string // a fuller wording of change, for a row of one name
	sampled      bool
}

func (s *section) add(item *source.Item, change string) *row {
	key := [2]string{item.Kind, change}
	if s.index == nil {
		s.index = map[[2]string]*row{}
	}
	r := s.index[key]
	if r == nil {
		r = &row{kind: item.Kind, change: change}
		s.index[key], s.rows = r, append(s.rows, r)
	}
	r.names = append(r.names, item.Name)
	s.count++
	return r
}

func (s *section) write(out *strings.Builder, heading string) {
	if s.count == 0 {
		return
	}
	fmt.Fprintf(out, "\n### %s (%d)\n\n", heading, s.count)
	for _, r := range s.rows {
		change := r.change
		switch n := len(r.names); {
		case n == 1:
			fmt.Fprintf(out, "- %s %s", r.kind, codes(r.names))
			change = cmp.Or(r.alone, change)
		case r.sampled && n > sampleSize:
			fmt.Fprintf(out, "- all %d %ss: %s and %d more", n, r.kind, codes(r.names[:sampleSize]), n-sampleSize)
		default:
			fmt.Fprintf(out, "- %d %ss: %s", n, r.kind, codes(r.names))
		}
		if change != "" {
			out.WriteString(": " + change)
		}
		out.WriteByte('\n')
	}
}

func codes(texts []string) string {
	spans := make([]string, len(texts))
	for i, text := range texts {
		spans[i] = code(text)
	}
	return strings.Join(spans, ", ")
}

// code makes a code span that no text from a grammar can end early.
func code(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	fence := strings.Repeat("`", 1+strings.Count(text, "`"))
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}
