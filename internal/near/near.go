// Package near suggests what a mistyped name may have meant.
package near

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// longestName is above the length of any name, and bounds the time that a long mistake takes.
const longestName = 200

// nearest returns up to limit of the known names that resemble name most, the shortest first.
// Case does not count. A name that starts with the given one is as near as one slip
// of the hand, and one that only contains it is the last resort.
func nearest(name string, known iter.Seq[string], limit int) []string {
	if len(name) < 2 || len(name) > longestName {
		return nil
	}
	name = strings.ToLower(name)
	lastResort := min(2+len(name)/5, 5)
	best := lastResort
	var found []string
	for candidate := range known {
		lower := strings.ToLower(candidate)
		score := distance(name, lower)
		switch {
		case strings.HasPrefix(lower, name):
			score = min(score, 1)
		case strings.Contains(lower, name):
			score = min(score, lastResort)
		case score >= min(lastResort, len(name)-1):
			continue
		}
		if score < best {
			best, found = score, found[:0]
		}
		if score == best {
			found = append(found, candidate)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	found = slices.Compact(found)
	return found[:min(len(found), limit)]
}

// Hint returns the end of a message, such as "; did you mean A or B?", or "" if nothing is near.
func Hint(name string, known iter.Seq[string], limit int) string {
	names := nearest(name, known, limit)
	if len(names) == 0 {
		return ""
	}
	list := names[len(names)-1]
	if len(names) > 1 {
		list = strings.Join(names[:len(names)-1], ", ") + " or " + list
	}
	return "; did you mean " + list + "?"
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range last {
		last[j] = j
	}
	for i := range len(a) {
		row[0] = i + 1
		for j := range len(b) {
			change := last[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, last[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
		older, last, row = last, row, older
	}
	return last[len(b)]
}
