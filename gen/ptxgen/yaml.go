package ptxgen

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/gpuisa/gpuisa/gen/source"
)

// Limits on what a table may expand to. Aliases, sets and ranges all multiply text.
const (
	maxWords      = 4096      // in one list
	maxText       = 1 << 16   // bytes of one value
	maxWork       = 4_000_000 // entries and words read in all
	maxMergeDepth = 8
)

// reader reads YAML nodes. The first mistake sticks; reading goes on with empty values, which keeps checks out of callers.
type reader struct {
	path string
	sets map[string]string
	work int
	err  error
}

func (r *reader) failf(at *yaml.Node, format string, args ...any) {
	if r.err == nil {
		r.err = &source.Error{Path: r.path, Line: max(at.Line, 1), Message: fmt.Sprintf(format, args...)}
	}
}

// spend counts work against the limit, and reports whether reading should go on.
func (r *reader) spend(at *yaml.Node, work int) bool {
	if r.work += work; r.work > maxWork {
		r.failf(at, "the table expands to more than %d words", maxWork)
	}
	return r.err == nil
}

var yamlError = pattern(`^yaml: (?:line (\d+): )?`)

func (r *reader) parse(data []byte) *yaml.Node {
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		at, message := &yaml.Node{}, err.Error()
		if found := yamlError().FindStringSubmatch(message); found != nil {
			at.Line, _ = strconv.Atoi(found[1])
			message = message[len(found[0]):]
		}
		if at.Line == 0 {
			at.Line = 1 + bytes.Count(data[:max(culprit(data, message), 0)], []byte("\n"))
		}
		r.failf(at, "not valid YAML: %s", message)
	}
	if len(document.Content) == 0 {
		r.failf(&document, "the table is empty")
		return nil
	}
	return document.Content[0]
}

// culprit finds the offset of the mistakes that YAML reports without a line: an unknown anchor and a bad character.
func culprit(data []byte, message string) int {
	if anchor, unknown := strings.CutPrefix(message, "unknown anchor '"); unknown {
		anchor, _, _ = strings.Cut(anchor, "'")
		return bytes.Index(data, []byte("*"+anchor))
	}
	return bytes.IndexFunc(data, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) })
}

func unalias(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

type entry struct {
	name       string
	key, value *yaml.Node
}

// mapping holds the entries of a YAML mapping in order, those that << merges in included.
type mapping struct {
	at      *yaml.Node
	entries []entry
}

func (m mapping) get(name string) *yaml.Node {
	for _, e := range m.entries {
		if e.name == name {
			return e.value
		}
	}
	return nil
}

// mapping reads a mapping with any keys. A nil node is an empty one.
func (r *reader) mapping(n *yaml.Node) mapping {
	m := mapping{at: n}
	r.merge(&m, n, map[string]int{}, 0)
	return m
}

// merge adds the entries of n that a shallower mapping has not given. seen holds the depth of each key so far.
func (r *reader) merge(into *mapping, n *yaml.Node, seen map[string]int, depth int) {
	if n = unalias(n); n == nil || !r.spend(n, 1+len(n.Content)) {
		return
	}
	if n.Kind != yaml.MappingNode || depth > maxMergeDepth {
		r.failf(n, "want keys with values here, merged at most %d deep", maxMergeDepth)
		return
	}
	var merged []*yaml.Node
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		switch earlier, repeated := seen[key.Value]; {
		case key.Value == "<<":
			merged = append(merged, r.list(value)...)
		case !repeated:
			seen[key.Value] = depth
			into.entries = append(into.entries, entry{key.Value, key, unalias(value)})
		case earlier == 0 && depth == 0:
			r.failf(key, "the key %q appears twice", key.Value)
		}
	}
	for _, base := range merged {
		r.merge(into, base, seen, depth+1)
	}
}

// record reads a mapping with known keys. The key ".slot" allows all that start with a dot.
func (r *reader) record(n *yaml.Node, keys ...string) mapping {
	m := r.mapping(n)
	for _, e := range m.entries {
		if !slices.Contains(keys, e.name) && (!strings.HasPrefix(e.name, ".") || !slices.Contains(keys, ".slot")) {
			r.failf(e.key, "unknown key %q; the keys here are %s", e.name, strings.Join(keys, ", "))
		}
	}
	return m
}

// required returns the value of a key that must be there. It is never nil.
func (r *reader) required(m mapping, key string) *yaml.Node {
	if value := m.get(key); value != nil {
		return value
	}
	r.failf(m.at, "the key %q is missing", key)
	return m.at
}

// list returns the items of a sequence, or a lone value as one item.
func (r *reader) list(n *yaml.Node) []*yaml.Node {
	switch n = unalias(n); {
	case n == nil || !r.spend(n, len(n.Content)):
		return nil
	case n.Kind != yaml.SequenceNode:
		return []*yaml.Node{n}
	}
	items := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		items[i] = unalias(item)
	}
	return items
}

// text returns a scalar with its white space, line ends included, folded to single spaces.
func (r *reader) text(n *yaml.Node) string {
	if n == nil || !r.spend(n, 1+len(n.Value)/8) {
		return ""
	}
	if n.Kind != yaml.ScalarNode {
		r.failf(n, "want one line of text here; quote it if it holds brackets, braces or commas")
	}
	if strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!") {
		r.failf(n, "YAML reads a leading ! as a tag; put this line in quotes")
	}
	return strings.Join(strings.Fields(n.Value), " ")
}

func (r *reader) integer(n *yaml.Node, low, high int) int {
	if n == nil {
		return 0
	}
	value, err := strconv.Atoi(r.text(n))
	if err != nil || value < low || value > high {
		r.failf(n, "want a whole number from %d to %d, not %q", low, high, n.Value)
	}
	return value
}

func (r *reader) boolean(n *yaml.Node) bool { return r.choice(n, "true", "false") == "true" }

func (r *reader) choice(n *yaml.Node, choices ...string) string {
	text := r.text(n)
	if n != nil {
		r.oneOf(n, text, choices...)
	}
	return text
}

func (r *reader) oneOf(at *yaml.Node, word string, choices ...string) {
	if !slices.Contains(choices, word) {
		r.failf(at, "want one of %s, not %q", strings.Join(choices, ", "), word)
	}
}

var setName = pattern(`[=|]?\$[\w-]+\|?`)

// expanded returns text with its sets put in. Beside = or |, or with piped set, a set's words are joined by |.
func (r *reader) expanded(n *yaml.Node, piped bool) string {
	text, size := r.text(n), 0
	if !strings.Contains(text, "$") {
		return text
	}
	return setName().ReplaceAllStringFunc(text, func(use string) string {
		name := strings.Trim(use, "=|")
		words, ok := r.sets[name[1:]]
		if !ok {
			r.failf(n, "unknown set %s; define it under sets, above any set that uses it", name)
		}
		if size += len(words); size > maxText {
			r.failf(n, "its sets expand to more than %d bytes", maxText)
			return ""
		}
		if name != use || piped && !strings.Contains(words, ".") {
			words = strings.ReplaceAll(words, " ", "|")
		}
		return strings.Replace(use, name, words, 1)
	})
}

// words returns a list of values with its sets and ranges expanded.
func (r *reader) words(n *yaml.Node) []string {
	return r.expandRanges(n, strings.Fields(r.expanded(n, false)))
}

var rangePattern = pattern(`\{(\d+\.\.\d+(?:/\d+)?)\}`)

func (r *reader) expandRanges(at *yaml.Node, words []string) []string {
	var all []string
	var expand func(word string)
	expand = func(word string) {
		found := rangePattern().FindStringSubmatchIndex(word)
		if found == nil {
			if all = append(all, word); len(all) > maxWords {
				r.failf(at, "the list expands to more than %d values", maxWords)
			}
			return
		}
		span := r.span(at, word[found[2]:found[3]])
		for n := span.First; n <= span.Last && r.spend(at, len(word)); n += span.Step {
			expand(word[:found[0]] + strconv.FormatInt(n, 10) + word[found[1]:])
		}
	}
	for _, word := range words {
		if r.spend(at, 1) {
			expand(word)
		}
	}
	return all
}

// span reads "7", "0..255" or "24..256/8".
func (r *reader) span(at *yaml.Node, text string) Span {
	number := func(text string) int64 {
		n, err := strconv.ParseInt(text, 0, 48)
		if err != nil {
			r.failf(at, "%q is not a number; a range is written 24..256/8", text)
		}
		return n
	}
	bounds, step, stepped := strings.Cut(text, "/")
	first, last, ranged := strings.Cut(bounds, "..")
	span := Span{First: number(first), Step: 1}
	if span.Last = span.First; ranged {
		span.Last = number(last)
	}
	if stepped {
		span.Step = number(step)
	}
	if span.Step < 1 || span.Last < span.First {
		r.failf(at, "the range %s is empty or has no positive step", text)
	}
	return span
}
