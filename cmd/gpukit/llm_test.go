package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
)

func modelIn(folder string) *result {
	b := newBench(request{Device: "sim", Examples: folder}, sim.Config{}.Open(), func() {})
	return check{run: b.languageModel}.outcome()
}

// The real program runs, since the kit depends on its flags and its words.
func TestTheLanguageModelIsUnderstood(t *testing.T) {
	if testing.Short() {
		t.Skip("builds examples/llm")
	}
	folder := testfiles.New(t, testfiles.Files{"llama-8b/config.json": `{"model_type": "llama", "hidden_size": 64, "intermediate_size": 64,
		"num_hidden_layers": 1, "num_attention_heads": 1, "vocab_size": 64}`})
	testfiles.Run(t, filepath.Join(testtool.Root(t), "examples", "llm"), "go", "build", "-o", filepath.Join(folder, "llm"))
	if r := modelIn(folder); r.Status != passed || r.Sustained.Rate.Time <= 0 || r.Sustained.Peer != driversCopy {
		t.Errorf("got %v", r)
	}
}

func TestWhatALanguageModelMaySay(t *testing.T) {
	for script, want := range map[string]string{
		"": "skip make gpu-kit builds it",
		"echo cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY; exit 1": "skip OUT_OF_MEMORY",
		"echo illegal address; exit 1":                      "FAIL illegal address",
		"echo $GPUISA_TUNING":                               "FAIL no speed:\noff",
	} {
		files := testfiles.Files{}
		if script != "" {
			files["llm"] = "#!/bin/sh\n" + script
		}
		status, detail, _ := strings.Cut(want, " ")
		if r := modelIn(testfiles.New(t, files)); string(r.Status) != status || !strings.Contains(r.Detail, detail) {
			t.Errorf("%s: got %v, want %q", script, r, want)
		}
	}
	r, err := speedOfModel("a prompt\n9 steps at 125 tokens/s read 1 TB/s, which is 85% of a copy's 2 TB/s")
	testfiles.Must(t, err)
	r.Name = "targets/llm/"
	var table strings.Builder
	(&report{device: "H100", results: []result{r}}).writeTargets(&table)
	wantInOrder(t, table.String(), "1 of 1 the driver's copy - 0.850x 0.85x yes\n")
}
