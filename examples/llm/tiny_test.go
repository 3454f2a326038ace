package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/nlpodyssey/safetensors"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// A tiny model has random weights, two layers, and the sizes below.
type tiny struct {
	// settings is the rest of its config.json.
	settings        string
	heads, headSize int
	tied, sharded   bool
	stored          dtype.Type
	// prompt must lead to no step whose two best logits are so near that rounding chooses between them.
	prompt string
	chunk  int
}

const tinyWidth, tinyInner, tinyKVHeads, tinyVocabulary = 192, 136, 2, 99

var (
	// Its first chunk is long enough for the kernels for many rows.
	tinyLlama = tiny{
		settings: `"model_type": "llama", "rope_theta": 500, "rms_norm_eps": 1e-3, "rope_scaling":
			{"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}`,
		heads: 6, headSize: 64, tied: true, stored: dtype.BF16,
		prompt: "Two driven jocks help fax my big quiz, while 12 waltzing nymphs vex the bud", chunk: 70,
	}
	// Its last chunk is one token.
	tinyMistral = tiny{
		settings: `"model_type": "mistral", "sliding_window": 9, "rope_parameters": {"rope_type": "linear", "factor": 2.0, "rope_theta": 1000}`,
		heads:    2, headSize: 128, sharded: true, stored: dtype.F16, prompt: "Good morning", chunk: 6,
	}
)

func (m tiny) shapes() map[string][]int {
	shapes := map[string][]int{"model.embed_tokens": {tinyVocabulary, tinyWidth}, "model.norm": {tinyWidth}}
	if !m.tied {
		shapes["lm_head"] = []int{tinyVocabulary, tinyWidth}
	}
	queries, keys := m.heads*m.headSize, tinyKVHeads*m.headSize
	for layer := range 2 {
		for name, shape := range map[string][]int{
			"input_layernorm": {tinyWidth}, "post_attention_layernorm": {tinyWidth},
			"self_attn.q_proj": {queries, tinyWidth}, "self_attn.k_proj": {keys, tinyWidth},
			"self_attn.v_proj": {keys, tinyWidth}, "self_attn.o_proj": {tinyWidth, queries},
			"mlp.gate_proj": {tinyInner, tinyWidth}, "mlp.up_proj": {tinyInner, tinyWidth}, "mlp.down_proj": {tinyWidth, tinyInner},
		} {
			shapes[fmt.Sprintf("model.layers.%d.%s", layer, name)] = shape
		}
	}
	return shapes
}

// files returns the model's folder.
func (m tiny) files(t *testing.T) testfiles.Files {
	files := testfiles.Files{"tokenizer.json": tinyTokenizer(), "config.json": fmt.Sprintf(`{
		"num_hidden_layers": 2, "hidden_size": %d, "intermediate_size": %d, "num_key_value_heads": %d, "vocab_size": %d,
		"num_attention_heads": %d, "head_dim": %d, "tie_word_embeddings": %v, "max_position_embeddings": 512,
		%s}`, tinyWidth, tinyInner, tinyKVHeads, tinyVocabulary, m.heads, m.headSize, m.tied, m.settings)}
	shards, index := map[string]map[string]safetensors.TensorView{}, map[string]string{}
	for name, shape := range m.shapes() {
		name, file := name+".weight", "model.safetensors"
		if m.sharded {
			file = fmt.Sprintf("model-%05d-of-00002.safetensors", 1+len(name)%2)
		}
		if index[name] = file; shards[file] == nil {
			shards[file] = map[string]safetensors.TensorView{}
		}
		var extents []uint64
		for _, n := range shape {
			extents = append(extents, uint64(n))
		}
		stored := must(safetensors.ParseDType(strings.ToUpper(m.stored.String())))
		shards[file][name] = must(safetensors.NewTensorView(stored, extents, must(randomTensor(name, shape...)).To(m.stored).Dense().Data))
	}
	for file, tensors := range shards {
		data, err := safetensors.Serialize(tensors, map[string]string{"format": "pt"})
		testfiles.Must(t, err)
		files[file] = string(data)
	}
	if m.sharded {
		files["model.safetensors.index.json"] = fmt.Sprintf(`{"metadata": {}, "weight_map": %s}`, must(json.Marshal(index)))
	}
	return files
}

// tinyTokenizer has a token for each printable character. It parts digits as SmolLM's does, and starts a text as Llama 3's does.
func tinyTokenizer() string {
	tokens := map[string]int{"<s>": 0, "</s>": 1, "Ġ": 2, "ĠĠ": 3, "12": 4}
	for c := '!'; c <= '~'; c++ {
		tokens[string(c)] = len(tokens)
	}
	const (
		special = `"special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false`
		bytes   = `{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}`
		text    = `[{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]`
	)
	return `{"version": "1.0", "normalizer": null, "decoder": ` + bytes + `,
		"added_tokens": [{"id": 0, "content": "<s>", ` + special + `}, {"id": 1, "content": "</s>", ` + special + `}],
		"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Digits", "individual_digits": true}, ` + bytes + `]},
		"post_processor": {"type": "Sequence", "processors": [` + bytes + `, {"type": "TemplateProcessing", "single": ` + text + `, "pair": ` + text + `,
			"special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}}}]},
		"model": {"type": "BPE", "merges": ["Ġ Ġ", "1 2"], "vocab": ` + string(must(json.Marshal(tokens))) + `}}`
}
