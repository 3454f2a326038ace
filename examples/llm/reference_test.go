package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/drivers"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

var record = flag.Bool("record", false, "have transformers remake the results in testdata")

const referenceVersion = 1

// A reference is what transformers makes of a model.
type reference struct {
	Version int
	// Texts are tokenized, and the first is continued for so many Steps.
	Texts []string
	Steps int

	Encoded [][]int32
	// Tokens and Logits are those of each step, in f32.
	Tokens []int32
	Logits [][]float32
	// MeanError, a root mean square, and WorstError are how far from those transformers itself is in bf16.
	MeanError, WorstError float64
}

// askTransformers returns a reference as JSON.
func askTransformers(t *testing.T, dir string, texts ...string) []byte {
	question, err := json.Marshal(reference{Version: referenceVersion, Texts: texts, Steps: 16})
	testfiles.Must(t, err)
	var log bytes.Buffer
	python := exec.CommandContext(t.Context(), testtool.File(t, "transformers", "bin/python"), "testdata/reference.py", dir)
	python.Stdin, python.Stderr = bytes.NewReader(question), &log
	answer, err := python.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	return answer
}

func parseReference(t *testing.T, text []byte) (r reference) {
	testfiles.Must(t, json.Unmarshal(text, &r))
	if r.Version != referenceVersion || len(r.Tokens) != r.Steps || r.Steps == 0 {
		t.Fatalf("the reference has version %d, and %d tokens; run make llm-record", r.Version, len(r.Tokens))
	}
	return r
}

func recorded(t *testing.T, name string) reference {
	text, err := os.ReadFile(filepath.Join("testdata", name+".json"))
	testfiles.Must(t, err)
	return parseReference(t, text)
}

// check holds the tokenizer, and the model on each device, against the reference.
func (r reference) check(t *testing.T, dir string, chunk int) {
	t.Run("tokenizer", func(t *testing.T) {
		words, err := readVocabulary(dir)
		testfiles.Must(t, err)
		for i, text := range r.Texts {
			if got := words.encode(text); !slices.Equal(got, r.Encoded[i]) {
				t.Errorf("%.200q is %v, want %v", text, got, r.Encoded[i])
			} else if back := words.Decode(got[len(words.start):]); back != text {
				t.Errorf("%.200q comes back as %.200q", text, back)
			}
		}
		t.Logf("%d texts, %d tokens", len(r.Texts), len(slices.Concat(r.Encoded...)))
	})
	for _, target := range []ptx.Target{ptx.SM80, ptx.SM90a} {
		t.Run(target.String(), func(t *testing.T) {
			gpu := sim.Config{Target: target}.Open()
			r.checkOn(t, gpu, dir, chunk)
			testfiles.Must(t, gpu.Close())
		})
	}
	t.Run("lavapipe", func(t *testing.T) { r.checkOn(t, drivers.Lavapipe(t), dir, chunk) })
}

func load(t *testing.T, gpu device.Device, dir string, room, chunk int) *model {
	var files checkpoint
	defer files.close()
	c, err := readConfig(dir)
	testfiles.Must(t, err)
	testfiles.Must(t, files.open(dir))
	m, err := newModel(gpu, c, files.tensor, room, chunk)
	testfiles.Must(t, err)
	return m
}

// checkOn wants the same tokens, and logits that are no further from f32's than those of transformers in bf16 are.
func (r reference) checkOn(t *testing.T, gpu device.Device, dir string, chunk int) {
	next := r.Encoded[0]
	m := load(t, gpu, dir, len(next)+r.Steps, chunk)
	var squares, worst float64
	for step, want := range r.Logits {
		token, err := m.feed(t.Context(), next...)
		testfiles.Must(t, err)
		if token != r.Tokens[step] {
			t.Errorf("token %d is %d, want %d", step, token, r.Tokens[step])
		}
		got, err := device.Download[float32](m.logits.Buffer)
		testfiles.Must(t, err)
		for i := range want {
			off := math.Abs(float64(got[i] - want[i]))
			squares, worst = squares+off*off, max(worst, off)
		}
		next = r.Tokens[step : step+1]
	}
	mean := math.Sqrt(squares / float64(r.Steps*m.Vocabulary))
	t.Logf("the logits are off by %.2g, at worst %.2g; in bf16 transformers is off by %.2g, at worst %.2g", mean, worst, r.MeanError, r.WorstError)
	if !(mean <= r.MeanError && worst <= r.WorstError) {
		t.Error("that is more than bf16's error")
	}
}

func TestTinyModels(t *testing.T) {
	for name, model := range map[string]tiny{"llama": tinyLlama, "mistral": tinyMistral} {
		t.Run(name, func(t *testing.T) {
			dir := testfiles.New(t, model.files(t))
			if *record {
				answer := askTransformers(t, dir, model.prompt, "12 x12  3", "  a   b ", "<s>one</s>two")
				testfiles.Must(t, os.WriteFile(filepath.Join("testdata", name+".json"), answer, 0o666))
			}
			recorded(t, name).check(t, dir, model.chunk)
		})
	}
}

func TestWeightsOfF32AreRoundedToBF16(t *testing.T) {
	wide := tinyLlama
	wide.stored = dtype.F32
	recorded(t, "llama").checkOn(t, sim.Config{Target: ptx.SM80}.Open(), testfiles.New(t, wide.files(t)), 512)
}

func TestARealModel(t *testing.T) {
	dir := testtool.OptionalDir(t, "GPUISA_LLM_MODEL")
	texts := []string{
		"Once upon a time", "", " ", "a  12345 b\n\n 3.14e-10, ٣٤ ½ Ⅷ", "I'm sure they'LL say it's  \t\r\n\r\n fine   ",
		"<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n<|im_", "naïve cafe\u0301 Straße Привет 你好，世界 こんにちは مرحبا 👩‍👩‍👧 🇳🇱",
		"no\u00a0break\u2003em\u3000wide\u2028line\u0085next", strings.Repeat("ab", 3000) + strings.Repeat(" ", 300) + "x",
	}
	for _, folder := range []string{"docs", "tensor"} {
		for _, text := range testfiles.Read(t, filepath.Join(testtool.Root(t), folder)) {
			texts = append(texts, text)
		}
	}
	parseReference(t, askTransformers(t, dir, texts...)).check(t, dir, 512)
}
