package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestItPrintsTheTextAndItsSpeed(t *testing.T) {
	files, tokens := tinyMistral.files(t), recorded(t, "mistral").Tokens
	words, err := readVocabulary(testfiles.New(t, files))
	testfiles.Must(t, err)
	const speed = ` steps at \S+ tokens/s read \S+ GB/s, which is \S+% of a copy's \S+ GB/s\n$`
	end := slices.IndexFunc(tokens, func(token int32) bool { return token != tokens[0] })
	for name, c := range map[string]struct {
		tokens    int
		random    bool
		more      testfiles.Files
		text, log string
	}{
		"three tokens": {3, false, nil, words.Decode(tokens[:3]), `^sim \(sm_80 on the CPU\): a prompt of 13 tokens in \S+ s\n2` + speed},
		"one token":    {1, false, nil, words.Decode(tokens[:1]), ` s\n$`},
		"an end": {16, false, testfiles.Files{"generation_config.json": fmt.Sprintf(`{"eos_token_id": [500, %d]}`, tokens[end])},
			words.Decode(tokens[:end]), fmt.Sprint(`\n`, end, speed)},
		"files from Windows": {2, false, testfiles.Files{
			"config.json": "\uFEFF" + strings.ReplaceAll(files["config.json"], "\n", "\r\n"), "tokenizer.json": "\uFEFF" + files["tokenizer.json"],
		}, words.Decode(tokens[:2]), speed},
		"random weights": {3, true, testfiles.Files{"tokenizer.json": "", "model.safetensors.index.json": ""}, "", `\n2` + speed},
	} {
		folder := maps.Clone(files)
		maps.Copy(folder, c.more)
		var out, log strings.Builder
		err := options{target: "sm_80", dir: testfiles.New(t, folder), prompt: tinyMistral.prompt, tokens: c.tokens, random: c.random}.run(t.Context(), &out, &log)
		if err != nil || out.String() != c.text+"\n" || !regexp.MustCompile(c.log).MatchString(log.String()) {
			t.Errorf("%s: got %q, %q and %v; want %q and %q", name, &out, &log, err, c.text, c.log)
		}
	}
}

func TestWhatItCannotRunIsRefused(t *testing.T) {
	good := tinyLlama.files(t)
	type spoiler func(testfiles.Files, *options)
	// Of two values of a key, the later counts.
	set := func(setting string) spoiler {
		return func(f testfiles.Files, _ *options) {
			f["config.json"] = strings.TrimSuffix(f["config.json"], "}") + "," + setting + "}"
		}
	}
	write := func(name, text string) spoiler { return func(f testfiles.Files, _ *options) { f[name] = text } }
	remove := func(name string) spoiler { return func(f testfiles.Files, _ *options) { delete(f, name) } }
	replace := func(name, from, to string) spoiler { return write(name, strings.Replace(good[name], from, to, 1)) }
	const weights, index = "model.safetensors", "model.safetensors.index.json"
	for _, c := range []struct {
		spoil spoiler
		want  string
	}{
		{remove("config.json"), "config.json: no such file"},
		{write("config.json", "{"), "config.json: unexpected end"},
		{set(`"model_type": "gpt2"`), `model_type is "gpt2"`},
		{set(`"hidden_size": "wide"`), "config.hidden_size"},
		{set(`"num_attention_heads": 0`), "num_attention_heads is 0"},
		{set(`"num_hidden_layers": 1000000000000`), "num_hidden_layers is 1000000000000"},
		{set(`"num_key_value_heads": 4`), "no multiple of num_key_value_heads"},
		{set(`"head_dim": 80`), "head size"},
		{set(`"rms_norm_eps": 0`), "must be positive"},
		{set(`"hidden_act": "gelu"`), `hidden_act is "gelu"`},
		{set(`"attention_bias": true`), "biases are not supported"},
		{set(`"quantization_config": {"bits": 4}`), "quantization_config"},
		{set(`"rope_scaling": {"rope_type": "", "type": "yarn"}`), `rope_type is "yarn"`},
		{set(`"rope_scaling": {"high_freq_factor": 1}`), "rope scaling needs"},
		{set(`"tie_word_embeddings": false`), "have no lm_head.weight"},
		{set(`"intermediate_size": 64`), "model.layers.0.mlp.gate_proj.weight is [136 192] of BF16; config.json wants [64 192]"},
		{remove(weights), "model.safetensors: no such file"},
		{write(weights, ""), "model.safetensors is not a whole safetensors file"},
		{write(weights, good[weights][:5000]), "model.safetensors is not a whole safetensors file"},
		{write(weights, "version https://git-lfs.github.com/spec/v1\n"), "model.safetensors is not a whole safetensors file"},
		{replace(weights, `"BF16"`, `"I16" `), "of I16; config.json wants"},
		{write(index, `{"weight_map": {"x": "second.safetensors"}}`), "second.safetensors: no such file"},
		{write(index, `{"weight_map": {"x": "../model.safetensors"}}`), "outside its folder"},
		{write(index, `[]`), index + ": json"},
		{remove("tokenizer.json"), "tokenizer.json: no such file"},
		{replace("tokenizer.json", `"BPE"`, `"WordPiece"`), "tokenizer.json: unsupported tokenizer type"},
		{replace("tokenizer.json", `"normalizer": null`, `"normalizer": {"type": "Lowercase"}`), "the normalizer is a Lowercase"},
		{replace("tokenizer.json", `"~":98`, `"~":99`), "the text has token 99"},
		{write("generation_config.json", "?"), "generation_config.json: invalid character"},
		{func(f testfiles.Files, o *options) {
			replace("tokenizer.json", "TemplateProcessing", "")(f, o)
			o.prompt = ""
		}, "the prompt is empty"},
		{func(_ testfiles.Files, o *options) { o.tokens = 0 }, "-tokens is 0"},
		{func(_ testfiles.Files, o *options) { o.tokens = 511 }, "the prompt's 2 within the model's 512 positions"},
		{func(_ testfiles.Files, o *options) { o.target = "sm_1" }, "sm_1"},
		{func(_ testfiles.Files, o *options) { o.device = "vulkan" }, "-target is for the simulator"},
		{func(_ testfiles.Files, o *options) { o.device, o.target = "metal", "" }, "no such device"},
	} {
		files, o := maps.Clone(good), options{target: "sm_80", prompt: "~", tokens: 1}
		c.spoil(files, &o)
		o.dir = testfiles.New(t, files)
		if err := o.run(t.Context(), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

// A watched device notes its kernels, and gives streams that can do nothing but replay and wait.
type watched struct {
	device.Device
	kernels []device.Kernel
	replays int
}

func (w *watched) Load(k device.Kernel) (device.Program, error) {
	w.kernels = append(w.kernels, k)
	return w.Device.Load(k)
}

func (w *watched) NewStream() device.Stream {
	return replaying{real: w.Device.NewStream(), count: &w.replays}
}

type replaying struct {
	device.Stream
	real  device.Stream
	count *int
}

func (s replaying) Replay(g device.Graph)          { *s.count++; s.real.Replay(g) }
func (s replaying) Sync(ctx context.Context) error { return s.real.Sync(ctx) }

func TestATokenIsOneReplayOfKernelsThatPtxasTakes(t *testing.T) {
	gpu := &watched{Device: sim.Config{Target: ptx.SM90a}.Open()}
	m := load(t, gpu, testfiles.New(t, tinyLlama.files(t)), 3, 1)
	if _, err := m.feed(t.Context(), 5, 6, 7); err != nil || gpu.replays != 3 {
		t.Errorf("three tokens took %d replays: %v", gpu.replays, err)
	}
	if _, err := m.feed(t.Context(), 8); err == nil {
		t.Error("a full cache took a token")
	}
	want := 2 * 3 * 2 * tinyKVHeads * tinyLlama.headSize
	for _, shape := range tinyLlama.shapes() {
		if len(shape) == 2 {
			want += shape[0] * shape[1]
		}
	}
	if got := m.bytesRead(); got != dtype.BF16.Bytes(want) {
		t.Errorf("a step counts as %d bytes, want %d", got, dtype.BF16.Bytes(want))
	}
	for _, k := range gpu.kernels {
		testtool.MustAssembleOnDeployedDrivers(t, k.Code, ptx.SM90a.String())
	}
}
