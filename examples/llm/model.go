package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/tensor"
)

// A model is on a device with its cache of one text, until the device is closed.
type model struct {
	config
	// room is the tokens that the cache can hold, used those that it does, and chunk the most that one pass takes.
	room, used, chunk int
	// weightBytes is what a pass reads of the matrices.
	weightBytes int

	// linear leaves f32, so that the residual and the logits are never rounded. The other two have an epilogue.
	linear, rotating, gating *recipe.DeviceGEMM
	attention                *recipe.Attention
	norm                     *recipe.Rows[recipe.NormProblem]
	gather                   *recipe.Rows[recipe.GatherProblem]
	scatter                  *recipe.Rows[recipe.ScatterProblem]
	argmax                   *recipe.Rows[recipe.ReduceProblem]

	embedding, lastNorm tensor.View
	layers              []layer
	head                recipe.Weights
	rotations           device.Buffer

	// inputs has the length of the text, and then a chunk's tokens and their positions.
	inputs, x, normed, qkv, attended, inner, logits, best tensor.View
	// pinnedInputs and pinnedBest are the host's ends of the copies that begin and end a pass.
	pinnedInputs, pinnedBest []int32
	stream                   device.Stream
	// step is a pass of one token.
	step device.Graph
}

type layer struct {
	attentionNorm, mlpNorm tensor.View
	qkv, out, gateUp, down recipe.Weights
	// cache has a row for each position: its keys, and then its values.
	cache tensor.View
}

// must ends newModel with an error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(loadError{err})
	}
	return value
}

type loadError struct{ error }

// newModel uploads the weights, and captures the graph for one token.
func newModel(gpu device.Device, c config, read source, room, chunk int) (_ *model, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = r.(loadError).error // Any other panic goes on.
		}
	}()
	m := &model{config: c, room: room, chunk: chunk, stream: gpu.NewStream()}
	embedding, t := must(read("model.embed_tokens.weight", c.Vocabulary, c.Width)), dtype.BF16
	if embedding.Type() == dtype.F16 {
		t = dtype.F16
	}
	queries, keys := c.Heads*c.HeadSize, c.KVHeads*c.HeadSize
	m.attention = must(recipe.NewAttention(gpu, recipe.AttentionConfig{Type: t, HeadSize: c.HeadSize, Causal: true, Window: *c.Window}))
	m.linear = must(recipe.NewGEMM(gpu, recipe.GEMMConfig{Type: t, Out: dtype.F32}))
	m.rotating = must(recipe.NewGEMM(gpu, recipe.GEMMConfig{Type: t, Out: t, Fused: epilogue.Rotary(c.HeadSize, queries+keys)}))
	m.gating = must(recipe.NewGEMM(gpu, recipe.GEMMConfig{Type: t, Out: t, Fused: epilogue.SwiGLU()}))
	m.norm, m.argmax = must(recipe.NewRMSNorm(gpu, recipe.NormConfig{Epsilon: c.Epsilon})), must(recipe.NewArgmax(gpu, recipe.RowConfig{}))
	m.gather, m.scatter = must(recipe.NewGather(gpu, recipe.RowConfig{})), must(recipe.NewScatter(gpu, recipe.RowConfig{}))

	alloc := func(t dtype.Type, shape ...int) tensor.View { return must(tensor.Alloc(gpu, t, shape...)) }
	vector := func(name string) tensor.View {
		return must(tensor.Upload(gpu, must(read(name+".weight", c.Width)).To(dtype.F32)))
	}
	matrix := func(name string, rows, columns int) tensor.Host {
		return must(read(name+".weight", rows, columns)).To(t)
	}
	upload := func(gemm *recipe.DeviceGEMM, h tensor.Host) recipe.Weights {
		m.weightBytes += t.Bytes(h.Count())
		return must(gemm.Weights(must(h.Matrix())))
	}
	// The files pair the two halves of a head, and the epilogue neighbours. Scores are the same in any order that Q and K share.
	paired := func(name string, rows int) tensor.Host {
		return matrix(name, rows, c.Width).Reshape(rows/c.HeadSize, 2, c.HeadSize/2, c.Width).Permute(0, 2, 1, 3).Dense().Reshape(rows, c.Width)
	}
	for i := range c.Layers {
		at := fmt.Sprintf("model.layers.%d.", i)
		q, k, v := paired(at+"self_attn.q_proj", queries), paired(at+"self_attn.k_proj", keys), matrix(at+"self_attn.v_proj", keys, c.Width)
		gate, up := matrix(at+"mlp.gate_proj", c.Inner, c.Width), matrix(at+"mlp.up_proj", c.Inner, c.Width)
		m.layers = append(m.layers, layer{
			attentionNorm: vector(at + "input_layernorm"),
			mlpNorm:       vector(at + "post_attention_layernorm"),
			qkv:           upload(m.rotating, tensor.Concat(0, q, k, v)),
			out:           upload(m.linear, matrix(at+"self_attn.o_proj", c.Width, queries)),
			gateUp:        upload(m.gating, tensor.Concat(1, gate, up).Reshape(2*c.Inner, c.Width)), // their rows in turn
			down:          upload(m.linear, matrix(at+"mlp.down_proj", c.Width, c.Inner)),
			cache:         alloc(t, room, 2*keys),
		})
	}
	head := embedding
	if !c.Tied {
		head = matrix("lm_head", c.Vocabulary, c.Width)
	}
	m.lastNorm, m.head = vector("model.norm"), upload(m.linear, head.To(t))
	// A tied embedding needs no copy, unless the device keeps weights in an order of its own.
	if m.embedding = m.head.B; !c.Tied || m.embedding.Type() != t {
		m.embedding = must(tensor.Upload(gpu, embedding.To(t)))
	}
	m.rotations = must(device.Upload(gpu, epilogue.Rotations(c.frequencies(), room)))

	m.inputs, m.best, m.logits = alloc(dtype.I32, 1+2*chunk), alloc(dtype.I32, 1), alloc(dtype.F32, 1, c.Vocabulary)
	m.x, m.normed, m.inner = alloc(dtype.F32, chunk, c.Width), alloc(t, chunk, c.Width), alloc(t, chunk, c.Inner)
	m.qkv, m.attended = alloc(t, chunk, queries+2*keys), alloc(t, chunk, queries)
	pinned := device.View[int32](must(gpu.AllocPinned(m.best.Bytes() + m.inputs.Bytes())).Bytes())
	m.pinnedBest, m.pinnedInputs = pinned[:1], pinned[1:]
	m.step = must(gpu.Capture(func(s device.Stream) { err = m.pass(s, 1) }))
	return m, err
}

// pass queues the whole model for n tokens. It reads them and their positions from memory, so one graph serves every step.
func (m *model) pass(s device.Stream, n int) error {
	length, tokens, positions := m.inputs.Columns(0, 1), m.inputs.Columns(1, 1+n), m.inputs.Columns(1+n, 1+2*n)
	x, normed, qkv, attended, inner := m.x.Rows(0, n), m.normed.Rows(0, n), m.qkv.Rows(0, n), m.attended.Rows(0, n), m.inner.Rows(0, n)
	queries, keys := m.Heads*m.HeadSize, m.KVHeads*m.HeadSize
	byHead := func(v tensor.View) tensor.View {
		return v.Reshape(v.Extent(0), v.Extent(1)/m.HeadSize, m.HeadSize).Permute(1, 0, 2)
	}

	s.Upload(m.inputs.Buffer, device.Bytes(m.pinnedInputs[:1+2*n]))
	err := m.gather.Enqueue(s, recipe.GatherProblem{Out: x, X: m.embedding, Indexes: tokens})
	for _, l := range m.layers {
		project, out, down := l.qkv.Times(normed, qkv), l.out.Times(attended, x), l.down.Times(inner, x)
		project.Extra, out.C, down.C = []device.Arg{positions.Buffer, m.rotations}, x, x
		err = cmp.Or(err,
			m.norm.Enqueue(s, recipe.NormProblem{Out: normed, X: x, Weight: l.attentionNorm}),
			m.rotating.Enqueue(s, project),
			m.scatter.Enqueue(s, recipe.ScatterProblem{Out: l.cache, X: qkv.Columns(queries, queries+2*keys), Indexes: positions}),
			m.attention.Enqueue(s, recipe.AttentionProblem{
				Q: byHead(qkv.Columns(0, queries)), K: byHead(l.cache.Columns(0, keys)), V: byHead(l.cache.Columns(keys, 2*keys)),
				Out: byHead(attended), KeyLengths: length,
			}),
			m.linear.Enqueue(s, out),
			m.norm.Enqueue(s, recipe.NormProblem{Out: normed, X: x, Weight: l.mlpNorm}),
			m.gating.Enqueue(s, l.gateUp.Times(normed, inner)),
			m.linear.Enqueue(s, down),
		)
	}
	err = cmp.Or(err,
		m.norm.Enqueue(s, recipe.NormProblem{Out: normed.Rows(0, 1), X: x.Rows(n-1, n), Weight: m.lastNorm}),
		m.linear.Enqueue(s, m.head.Times(normed.Rows(0, 1), m.logits)),
		m.argmax.Enqueue(s, recipe.ReduceProblem{Out: m.best, X: m.logits}),
	)
	s.Download(device.Bytes(m.pinnedBest), m.best.Buffer)
	return err
}

// feed adds tokens to the text, and returns the likeliest to come next.
func (m *model) feed(ctx context.Context, tokens ...int32) (_ int32, err error) {
	if len(tokens) == 0 || m.used+len(tokens) > m.room {
		return 0, fmt.Errorf("there are %d tokens; the cache has room for 1 to %d", len(tokens), m.room-m.used)
	}
	if highest := slices.Max(tokens); int(highest) >= m.Vocabulary {
		return 0, fmt.Errorf("the text has token %d, and the model's vocab_size is %d", highest, m.Vocabulary)
	}
	for chunk := range slices.Chunk(tokens, m.chunk) {
		for i, token := range chunk {
			m.pinnedInputs[1+i], m.pinnedInputs[1+len(chunk)+i] = token, int32(m.used+i)
		}
		m.used += len(chunk)
		if m.pinnedInputs[0] = int32(m.used); len(chunk) == 1 {
			m.stream.Replay(m.step)
		} else {
			err = m.pass(m.stream, len(chunk))
		}
		if err = cmp.Or(err, m.stream.Sync(ctx)); err != nil {
			return 0, err
		}
	}
	return m.pinnedBest[0], nil
}

// bytesRead returns what the last step had to read: the matrices, and as much of the cache as it saw.
func (m *model) bytesRead() int {
	return m.weightBytes + m.Layers*m.layers[0].cache.Rows(0, min(m.used, cmp.Or(*m.Window, m.used))).Bytes()
}
