package ptxcases

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

var headerLine = regexp.MustCompile(`(?s)^.*?\.target.*?\n(\s*\.address_size \d+)?`)

var token = regexp.MustCompile(`"[^"\n]*"|//[^\n]*|/\*(?s:.*?)\*/|[.%]?[\w$]+(?:::\w+)*|\S`)

// Mutate deletes, inserts or replaces one token or line after the header, and says what it did.
func Mutate(random *rand.Rand, text []byte) (mutant []byte, change string) {
	start := len(headerLine.Find(text))
	tokens := slices.DeleteFunc(token.FindAllIndex(text, -1), func(at []int) bool { return at[0] < start || text[at[0]] == '/' })
	if len(tokens) == 0 {
		return text, "nothing changed"
	}
	pick := func() []int { return tokens[random.IntN(len(tokens))] }
	at, other := pick(), pick()
	var with []byte
	switch random.IntN(8) {
	case 0:
	case 1:
		with = slices.Concat(text[at[0]:at[1]], []byte(" "), text[at[0]:at[1]])
	case 2:
		with = slices.Concat(text[other[0]:other[1]], []byte(" "), text[at[0]:at[1]])
	case 3:
		at = lineAround(text, at[0])
	case 4:
		at, other = lineAround(text, at[0]), lineAround(text, other[0])
		with = slices.Concat(text[other[0]:other[1]], []byte("\n"), text[at[0]:at[1]])
	default:
		// A token of the same kind leaves the syntax whole, and so tries the rules behind it.
		for tries := 0; tries < 50 && (text[other[0]] != text[at[0]] || string(text[other[0]:other[1]]) == string(text[at[0]:at[1]])); tries++ {
			at, other = pick(), pick()
		}
		with = text[other[0]:other[1]]
	}
	line := lineAround(text, at[0])
	change = fmt.Sprintf("%q became %q", text[line[0]:line[1]], slices.Concat(text[line[0]:at[0]], with, text[at[1]:line[1]]))
	return slices.Concat(text[:at[0]], with, text[at[1]:]), change
}

func lineAround(text []byte, at int) []int {
	before, after := string(text[:at]), string(text[at:])
	return []int{strings.LastIndexByte(before, '\n') + 1, at + strings.IndexByte(after+"\n", '\n')}
}
