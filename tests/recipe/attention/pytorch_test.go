package attention_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/tensor"
)

// A recording is one of testdata/pytorch.json, which testdata/README.md describes.
type recording struct {
	Name                     string
	Size                     recipe.AttentionSize
	Causal                   bool
	Window                   int
	Scale                    float64
	QueryLengths, KeyLengths []int32
	Out                      [][][][2]float64
	LogSums                  [][][]*float64
}

func (r recording) problem(family string) problem {
	operand := func(number, heads, rows int) tensor.Host {
		values := make([]float32, r.Size.Batch*heads*rows*64)
		for i := range values {
			values[i] = float32((31*i*i+17*i+101*number)%251-125) / 64
		}
		return must(tensor.New(dtype.F16, values, r.Size.Batch, heads, rows, 64))
	}
	return problem{family: family, Attention: check.Attention{
		Q: operand(0, r.Size.Heads, r.Size.Queries), K: operand(1, r.Size.KVHeads, r.Size.Keys), V: operand(2, r.Size.KVHeads, r.Size.Keys),
		Causal: r.Causal, Window: r.Window, Scale: r.Scale, QueryLengths: r.QueryLengths, KeyLengths: r.KeyLengths,
	}}
}

// compare holds the first and last element and the log sum of each recorded query against what got gives for it.
func (r recording) compare(t *testing.T, who string, tolerance float64, got func(sequence, head, query int) [3]float64) {
	t.Helper()
	for sequence, heads := range r.Out {
		for head, rows := range heads {
			for query, ends := range rows {
				want := [3]float64{ends[0], ends[1], math.Inf(-1)}
				if logSum := r.LogSums[sequence][head][query]; logSum != nil {
					want[2] = *logSum
				}
				for i, x := range got(sequence, head, query) {
					if x != want[i] && !(math.Abs(x-want[i]) <= tolerance) {
						t.Fatalf("%s, %s: query %d of head %d of sequence %d has %v, and PyTorch %v", r.Name, who, query, head, sequence, got(sequence, head, query), want)
					}
				}
			}
		}
	}
}

func TestOptionsMeanWhatTheyDoInPyTorch(t *testing.T) {
	var file struct{ Cases []recording }
	testfiles.Must(t, json.Unmarshal(must(os.ReadFile("testdata/pytorch.json")), &file))
	if len(file.Cases) == 0 {
		t.Fatal("nothing is recorded")
	}
	for _, r := range file.Cases {
		reference := r.problem("")
		reference.Scale = cmp.Or(r.Scale, 0.125)
		r.compare(t, "the reference", 1e-5, func(sequence, head, query int) [3]float64 {
			row := reference.Head(sequence, head)(query)
			return [3]float64{row.Out[0], row.Out[63], row.LogSum}
		})
		for _, family := range families {
			got := must(r.problem(family).run(t, simulator(0)))
			r.compare(t, family, 2e-3, func(sequence, head, query int) [3]float64 {
				return [3]float64{got[0].At(sequence, head, query, 0), got[0].At(sequence, head, query, 63), got[1].At(sequence, head, query)}
			})
		}
	}
}
