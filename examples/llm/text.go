package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/ollama/ollama/mlxrunner/tokenizer"
	"github.com/tidwall/gjson"
)

// A vocabulary turns text into tokens and back.
type vocabulary struct {
	*tokenizer.Tokenizer
	// start is the tokens that come before every prompt.
	start []int32
}

// The library lacks the step of SmolLM's tokenizer that parts digits, but has one that parts by a pattern.
var digitsStep = regexp.MustCompile(`"type":\s*"Digits",\s*"individual_digits":\s*true`)

const digitsPattern = `"type": "Split", "pattern": {"Regex": "\\p{N}"}, "behavior": "Isolated"`

func readVocabulary(dir string) (v vocabulary, _ error) {
	text, err := readJSON(dir, "tokenizer.json", &struct{}{})
	model, modelErr := readJSON(dir, "config.json", &struct{}{})
	generation, generationErr := readJSON(dir, "generation_config.json", &struct{}{})
	if cmp.Or(err, modelErr) != nil || generationErr != nil && !os.IsNotExist(generationErr) {
		return v, cmp.Or(err, modelErr, generationErr)
	}
	// The library would ignore any other normalizer.
	if kind := gjson.GetBytes(text, "normalizer.type").Str; kind != "" && kind != "NFC" {
		return v, fmt.Errorf("tokenizer.json: the normalizer is a %s; only NFC is supported", kind)
	}
	ends := &tokenizer.TokenizerConfig{ConfigJSON: model, GenerationConfigJSON: generation}
	if v.Tokenizer, err = tokenizer.LoadFromBytesWithConfig(digitsStep.ReplaceAllLiteral(text, []byte(digitsPattern)), ends); err != nil {
		return v, fmt.Errorf("tokenizer.json: %w", err)
	}
	// The template of a single text stands alone, or among other steps.
	for _, template := range []string{"post_processor", `post_processor.processors.#(type=="TemplateProcessing")`} {
		if token, ok := v.GetSpecialToken(gjson.GetBytes(text, template+".single.0.SpecialToken.id").Str); ok {
			v.start = []int32{token}
		}
	}
	return v, nil
}

func (v vocabulary) encode(prompt string) []int32 {
	return slices.Concat(v.start, v.Encode(prompt, false))
}
