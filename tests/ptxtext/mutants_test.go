package ptxtext_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

var (
	mutantCount = flag.Int("mutants", 100, "how many damaged texts to compare with ptxas")
	mutantSeed  = flag.Uint64("seed", 1, "the seed of the damage")
)

var token = regexp.MustCompile(`"[^"\n]*"|//[^\n]*|/\*(?s:.*?)\*/|[.%]?[\w$]+(?:::\w+)*|\S`)

// mutate deletes, inserts or replaces one token or line after the header, and says what it did.
func mutate(random *rand.Rand, text []byte) (mutant []byte, change string) {
	start := regexp.MustCompile(`\.address_size.*`).FindIndex(text)[1]
	tokens := slices.DeleteFunc(token.FindAllIndex(text, -1), func(at []int) bool { return at[0] < start || text[at[0]] == '/' })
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

// TestMutants damages the parser's own sample files.
func TestMutants(t *testing.T) {
	var files []file
	for _, name := range []string{"features.ptx", "vecadd.ptx"} {
		text, err := os.ReadFile(filepath.Join(testtool.Root(t), "isa/ptx/parser/testdata", name))
		testfiles.Must(t, err)
		files = append(files, file{name, text})
	}
	compareMutants(t, files, true)
}

// TestCorpusMutants damages the small files of a corpus. It lists and counts the verdicts that differ.
func TestCorpusMutants(t *testing.T) {
	const small = 6000
	compareMutants(t, slices.DeleteFunc(corpus(t), func(f file) bool {
		if len(f.text) > small || !strings.Contains(string(f.text), "\n.address_size 64") {
			return true
		}
		return parser.Check(f.name, f.text) != nil
	}), false)
}

func compareMutants(t *testing.T, files []file, mustAgree bool) {
	var bothAccept, bothRefuse, oneMessage, differ atomic.Int64
	t.Cleanup(func() {
		t.Logf("both accept %d; both refuse %d, %d of them with one message of ours; the verdicts differ on %d",
			bothAccept.Load(), bothRefuse.Load(), oneMessage.Load(), differ.Load())
	})
	count := *mutantCount
	if testing.Short() {
		count /= 10
	}
	for i := range count {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*mutantSeed, uint64(i)))
			f := files[random.IntN(len(files))]
			mutant, change := mutate(random, f.text)
			ours := parser.Check(f.name, mutant)
			_, report, theirs := assemble(t, mutant)
			list, _ := errors.AsType[parser.ErrorList](ours)
			switch {
			case ours == nil && theirs == nil:
				bothAccept.Add(1)
			case ours != nil && theirs != nil:
				if bothRefuse.Add(1); len(list) == 1 {
					oneMessage.Add(1)
				} else {
					t.Logf("several messages: %s\n%.600v", change, ours)
				}
			case ours == nil && refused(t, f.text): // the damage is not to blame
			default:
				differ.Add(1)
				if t.Logf("verdicts differ: %s: %s\nwe: %v\nptxas: %s", f.name, change, ours, report); mustAgree {
					t.Fail()
				}
			}
		})
	}
}

func refused(t *testing.T, text []byte) bool {
	t.Helper()
	_, _, err := assemble(t, text)
	return err != nil
}
