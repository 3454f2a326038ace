package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// config is a model's config.json.
type config struct {
	Family     string  `json:"model_type"`
	Layers     int     `json:"num_hidden_layers"`
	Width      int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	KVHeads    int     `json:"num_key_value_heads"`
	HeadSize   int     `json:"head_dim"`
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"max_position_embeddings"`
	Window     *int    `json:"sliding_window"`
	Epsilon    float32 `json:"rms_norm_eps"`
	Tied       bool    `json:"tie_word_embeddings"`
	// Rope is where transformers 5 writes what earlier versions have in Theta and Scaling.
	Rope    rope    `json:"rope_parameters"`
	Theta   float64 `json:"rope_theta"`
	Scaling rope    `json:"rope_scaling"`

	// These are read only to refuse them.
	Activation    string    `json:"hidden_act"`
	AttentionBias bool      `json:"attention_bias"`
	MLPBias       bool      `json:"mlp_bias"`
	Quantized     *struct{} `json:"quantization_config"`
}

type rope struct {
	Kind    string  `json:"rope_type"`
	OldKind string  `json:"type"`
	Theta   float64 `json:"rope_theta"`
	Factor  float64 `json:"factor"`
	Low     float64 `json:"low_freq_factor"`
	High    float64 `json:"high_freq_factor"`
	Trained float64 `json:"original_max_position_embeddings"`
}

// readJSON reads a file into a value, and also returns its text.
func readJSON[T any](dir, name string, into *T) ([]byte, error) {
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if err := json.Unmarshal(text, into); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// readConfig gives what the file leaves out the defaults of transformers.
func readConfig(dir string) (config, error) {
	c := config{Positions: 2048, Window: new(4096), Epsilon: 1e-6, Theta: 10_000, Activation: "silu"}
	if _, err := readJSON(dir, "config.json", &c); err != nil {
		return c, err
	}
	c.KVHeads, c.HeadSize, c.Rope = cmp.Or(c.KVHeads, c.Heads), cmp.Or(c.HeadSize, c.Width/max(c.Heads, 1)), cmp.Or(c.Scaling, c.Rope)
	c.Rope.Kind, c.Rope.Theta = cmp.Or(c.Rope.Kind, c.Rope.OldKind, "default"), cmp.Or(c.Rope.Theta, c.Theta)
	if c.Family != "mistral" || c.Window == nil {
		c.Window = new(0)
	}
	return c, c.check()
}

// check says why the model cannot be run, if it cannot.
func (c config) check() error {
	const largest = 1 << 20
	if c.Family != "llama" && c.Family != "mistral" {
		return fmt.Errorf("config.json: model_type is %q; only llama and mistral are supported", c.Family)
	}
	names := []string{"num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "num_key_value_heads", "vocab_size"}
	for i, size := range []int{c.Layers, c.Width, c.Inner, c.Heads, c.KVHeads, c.Vocabulary} {
		if size < 1 || size > largest {
			return fmt.Errorf("config.json: %s is %d; it must be 1 to %d", names[i], size, largest)
		}
	}
	switch r := c.Rope; {
	case c.Heads%c.KVHeads != 0:
		return fmt.Errorf("config.json: num_attention_heads is %d, which is no multiple of num_key_value_heads, %d", c.Heads, c.KVHeads)
	case c.HeadSize < 1 || c.Epsilon <= 0 || r.Theta <= 0:
		return errors.New("config.json: head_dim, rms_norm_eps and rope_theta must be positive")
	case c.Activation != "silu":
		return fmt.Errorf("config.json: hidden_act is %q; only silu is supported", c.Activation)
	case c.AttentionBias || c.MLPBias:
		return errors.New("config.json: attention_bias or mlp_bias is set; biases are not supported")
	case c.Quantized != nil:
		return errors.New("config.json: there is a quantization_config; only weights of bf16, f16 and f32 are supported")
	case r.Kind != "default" && r.Kind != "linear" && r.Kind != "llama3":
		return fmt.Errorf("config.json: rope_type is %q; only default, linear and llama3 are supported", r.Kind)
	case r.Kind != "default" && r.Factor <= 0, r.Kind == "llama3" && (r.Trained <= 0 || r.High <= r.Low):
		return errors.New("config.json: rope scaling needs a factor, and llama3's original_max_position_embeddings and rising freq_factors")
	}
	return nil
}

// frequencies returns the radians by which each pair of a head turns from one position to the next.
func (c config) frequencies() (all []float64) {
	for pair := range c.HeadSize / 2 {
		frequency := math.Pow(c.Rope.Theta, -2*float64(pair)/float64(c.HeadSize))
		switch r := c.Rope; r.Kind {
		case "linear":
			frequency /= r.Factor
		case "llama3":
			// A pair that made few turns in the context of training is slowed, one that made many is not, and those between are blended.
			kept := min(max((frequency*r.Trained/(2*math.Pi)-r.Low)/(r.High-r.Low), 0), 1)
			frequency *= kept + (1-kept)/r.Factor
		}
		all = append(all, frequency)
	}
	return all
}
