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

// Names returns up to limit known names that resemble name, the nearest first.
// Case does not count, and a name that contains the given one resembles it.
func Names(name string, known iter.Seq[string], limit int) []string {
	if name == "" || len(name) > longestName {
		return nil
	}
	name = strings.ToLower(name)
	allowed := min(1+len(name)/5, 4)
	scores := map[string]int{}
	var found []string
	for candidate := range known {
		lower := strings.ToLower(candidate)
		score := distance(name, lower)
		if _, seen := scores[candidate]; seen || score > allowed && (len(name) < 3 || !strings.Contains(lower, name)) {
			continue
		}
		scores[candidate], found = score, append(found, candidate)
	}
	slices.SortStableFunc(found, func(a, b string) int { return cmp.Compare(scores[a], scores[b]) })
	return found[:min(len(found), limit)]
}

// Hint returns the end of a message, such as "; did you mean A or B?", or "" if nothing is near.
func Hint(name string, known iter.Seq[string], limit int) string {
	names := Names(name, known, limit)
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
