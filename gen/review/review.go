// Package review compares two revisions of a grammar, and reports the difference in Markdown.
package review

import (
	"slices"
	"strings"

	"github.com/gpuisa/gpuisa/gen/source"
)

// Revision is one side of a comparison.
type Revision struct {
	Name  string
	Items []source.Item
}

// pair is an item on both sides. One of them is nil if it was added or removed.
type pair struct{ before, after *source.Item }

// match pairs the items: first those that kept their name, then those that kept only their key.
func match(before, after []source.Item) []pair {
	type identity struct{ kind, key, name string }
	pairs := make([]pair, len(after))
	for i := range after {
		pairs[i].after = &after[i]
	}
	taken := make([]bool, len(before))
	for _, identify := range []func(*source.Item) identity{
		func(item *source.Item) identity { return identity{item.Kind, item.Key, item.Name} },
		func(item *source.Item) identity { return identity{kind: item.Kind, name: item.Name} },
		func(item *source.Item) identity { return identity{kind: item.Kind, key: item.Key} },
	} {
		free := map[identity]int{}
		for i := range slices.Backward(before) {
			if !taken[i] {
				free[identify(&before[i])] = i
			}
		}
		for i := range pairs {
			id := identify(pairs[i].after)
			if j, ok := free[id]; ok && pairs[i].before == nil {
				pairs[i].before, taken[j] = &before[j], true
				delete(free, id)
			}
		}
	}
	for i := range before {
		if !taken[i] {
			pairs = append(pairs, pair{before: &before[i]})
		}
	}
	return pairs
}

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, entry := range list {
		set[entry] = true
	}
	return set
}

// without returns the entries of list that are not in set.
func without(list []string, set map[string]bool) []string {
	return slices.DeleteFunc(slices.Clone(list), func(entry string) bool { return set[entry] })
}

// goNames is everything that users' code can name in one revision.
type goNames map[string]bool

func goNamesOf(items []source.Item) goNames {
	names := goNames{}
	for _, item := range items {
		for _, name := range item.Go {
			names[name] = true
		}
	}
	return names
}

// lost returns the Go names of an item that are gone. Fields of a type that is gone
// go unsaid, and others are named without their type, which may have several names.
func (names goNames) lost(item *source.Item) []string {
	own := setOf(item.Go)
	var lost []string
	for _, entry := range without(item.Go, names) {
		name, _, _ := strings.Cut(entry, " ")
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 && own[name[:dot]] {
			if !names[name[:dot]] {
				continue
			}
			entry = entry[dot:]
		}
		if !slices.Contains(lost, entry) {
			lost = append(lost, entry)
		}
	}
	return lost
}
