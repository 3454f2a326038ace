package ptxtext_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/ptxcases"
	"github.com/gpuisa/gpuisa/isa/ptx/parser"
)

var (
	mutantCount = flag.Int("mutants", 100, "how many damaged texts to compare with ptxas")
	mutantSeed  = flag.Uint64("seed", 1, "the seed of the damage")
)

// TestMutants damages the parser's own sample files and cases.
func TestMutants(t *testing.T) {
	var files []file
	for _, name := range []string{"features.ptx", "vecadd.ptx"} {
		text, err := os.ReadFile(filepath.Join(testtool.Root(t), "isa/ptx/parser/testdata", name))
		testfiles.Must(t, err)
		files = append(files, file{name, text})
	}
	files = slices.Repeat(files, 100) // they are as likely to be chosen as the many small cases
	for _, c := range ptxcases.All() {
		if c.Message == "" && c.PtxasAccepts {
			files = append(files, file{c.Name, c.Text})
		}
	}
	compareMutants(t, files)
}

// TestCorpusMutants damages the small files of a corpus.
func TestCorpusMutants(t *testing.T) {
	const small = 6000
	compareMutants(t, slices.DeleteFunc(corpus(t), func(f file) bool {
		if len(f.text) > small || !strings.Contains(string(f.text), "\n.address_size 64") {
			return true
		}
		return parser.Check(f.name, f.text) != nil
	}))
}

// compareMutants allows for a few differences: ptxas reads debug data, and passes oddities such as .sync.sync.
func compareMutants(t *testing.T, files []file) {
	count := *mutantCount
	if testing.Short() {
		count /= 10
	}
	var bothAccept, bothRefuse, oneMessage, differ atomic.Int64
	t.Cleanup(func() {
		t.Logf("both accept %d; both refuse %d, %d of them with one message of ours; the verdicts differ on %d",
			bothAccept.Load(), bothRefuse.Load(), oneMessage.Load(), differ.Load())
		if differ.Load() > int64(count/50) {
			t.Error("the verdicts differ on more than 2%")
		}
	})
	for i := range count {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*mutantSeed, uint64(i)))
			f := files[random.IntN(len(files))]
			mutant, change := ptxcases.Mutate(random, f.text)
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
				t.Logf("verdicts differ: %s: %s\nwe: %v\nptxas: %s", f.name, change, ours, report)
			}
		})
	}
}

func refused(t *testing.T, text []byte) bool {
	t.Helper()
	_, _, err := assemble(t, text)
	return err != nil
}
