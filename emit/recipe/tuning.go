package recipe

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/tensor"
)

// Tune times the kernels for a shape on the device, and makes the fastest that gives the right numbers this GEMM's choice.
// It keeps that winner in the TuningFile, for later GEMMs; if that fails, the winner is returned with the error.
//
// It takes some seconds, and memory for the operands, and the device should be idle. The kernels are timed without
// the config's epilogue. Work that is queued or captured keeps the kernel that it has.
func (g *DeviceGEMM) Tune(ctx context.Context, shape tune.Shape) (tune.Winner, []tune.Standing, error) {
	winner, standings, err := g.contest(ctx, shape)
	if err != nil {
		return tune.Winner{}, standings, err
	}
	g.tuning.add(winner)
	g.chosen.forget()
	// An interrupt must not lose a contest that took seconds, for a write that takes milliseconds.
	return winner, standings, tune.Keep(context.WithoutCancel(ctx), g.tuning.path, winner)
}

// contest runs on a GEMM of its own, so that the losers' kernels do not stay loaded.
func (g *DeviceGEMM) contest(ctx context.Context, shape tune.Shape) (_ tune.Winner, _ []tune.Standing, err error) {
	c := g.config
	c.Epilogue, c.Fused, c.Tuning = nil, epilogue.Epilogue{}, tune.Off
	bare, err := NewGEMM(g.device, c)
	if err != nil {
		return tune.Winner{}, nil, err
	}
	defer release(&err, bare.Close)
	key, choices, err := bare.choicesFor(shape)
	if err != nil {
		return tune.Winner{}, nil, err
	}
	operands, err := bare.Operands(ctx, shape)
	if err != nil {
		return tune.Winner{}, nil, err
	}
	defer release(&err, operands.Free)
	var candidates []tune.Candidate
	for _, c := range likeliest(choices) {
		tolerance := 0.0
		// One that cannot be built says so when it is queued.
		if kernel, err := bare.kernel(c); err == nil {
			tolerance = kernel.Tolerance
		}
		candidates = append(candidates, operands.Candidate(c.name, tolerance, func(s device.Stream, p Product) error { return bare.enqueueWith(s, c, p) }))
	}
	best, standings, err := tune.Pick(ctx, g.device, candidates)
	if err != nil {
		return tune.Winner{}, standings, err
	}
	winner := tune.Winner{Key: g.tuning.keyOf(key), Name: standings[best].Name, Default: standings[0].Name, Time: standings[best].Time}
	if standings[0].Err == nil {
		winner.DefaultTime = standings[0].Time
	}
	return winner, standings, nil
}

// choicesFor returns the key that a shape's Operands have, and its choices.
func (g *DeviceGEMM) choicesFor(shape tune.Shape) (key gemmKey, _ []gemmChoice, _ error) {
	if err := shape.Validate(); err != nil {
		return key, nil, err
	}
	if key = keyOfShape(shape); takesWeights(shape) {
		kernel, err := g.packing(shape.N, shape.K)
		if err != nil {
			return key, nil, err
		}
		key.packed = kernel.PackB != nil
	}
	choices, err := chooseGEMM(key.narrow(g.config))
	return key, choices, err
}

func takesWeights(s tune.Shape) bool { return !s.Form.TransposedB }

// Operands returns what Tune times a shape on, to time the GEMM against a kernel of your own. A B that is not transposed is uploaded as Weights.
func (g *DeviceGEMM) Operands(ctx context.Context, shape tune.Shape) (*tune.Operands, error) {
	w, err := tune.NewWorkload(ctx, g.config.Types(), shape)
	if err != nil {
		return nil, err
	}
	if !takesWeights(shape) {
		return w.Upload(ctx, g.device, nil)
	}
	return w.Upload(ctx, g.device, func(b ...Matrix) (_, _ tensor.View, _ error) {
		weights, err := g.Weights(b...)
		return weights.B, weights.ScaleB, err
	})
}

// likeliest returns the first choices of each family, since a driver may take a second to compile one.
func likeliest(choices []gemmChoice) (few []gemmChoice) {
	const most = 16
	type kind struct {
		family string
		slices int
	}
	counts := map[kind]int{}
	for _, c := range choices {
		of := kind{c.family.Name, c.config.Slices}
		if counts[of]++; counts[of] <= most {
			few = append(few, c)
		}
	}
	return few
}

// TuningFile returns the file that the GEMM read its winners from, and that Tune adds to. It is empty if there is none.
func (g *DeviceGEMM) TuningFile() string { return g.tuning.path }

// Choice names the kernel that a shape gets, and reports whether it won a contest.
func (g *DeviceGEMM) Choice(shape tune.Shape) (name string, tuned bool, _ error) {
	key, choices, err := g.choicesFor(shape)
	if err != nil {
		return "", false, err
	}
	i := g.tuning.winnerAmong(key, choices)
	return choices[max(i, 0)].name, i >= 0, nil
}

// Untuned returns the shapes that the GEMM has met and has no winner for, up to 4096 of them.
// Run a program's work once and Tune these, and there is no list of sizes to write.
func (g *DeviceGEMM) Untuned() []tune.Shape {
	g.tuning.mu.Lock()
	defer g.tuning.mu.Unlock()
	return slices.Clone(g.tuning.untuned)
}

func keyOfShape(s tune.Shape) gemmKey {
	key := gemmKey{size: s.Size, batch: max(s.Batch, 1), form: s.Form}
	if key.form.Strided = s.Form.Strided || s.Form.Grouped || s.Batch > 1; s.Form.Grouped {
		return key.inGroups(s.Batch)
	}
	return key
}

func (key gemmKey) shape() tune.Shape {
	s := tune.Shape{Size: key.size, Form: key.form, Batch: key.batch}
	if key.form.Grouped {
		s.M *= key.batch
	}
	return s
}

// A tuning is the winners that a GEMM knows.
type tuning struct {
	path string
	// common is what all the GEMM's keys share.
	common tune.Key

	mu      sync.Mutex
	winners map[tune.Key]tune.Winner
	untuned []tune.Shape
}

// readTuning takes the config as the user gave it, but with its device and types filled in.
func readTuning(c GEMMConfig) *tuning {
	on, types := c.Device, c.Types()
	t := &tuning{common: tune.Key{
		Driver: on.Driver, GPU: on.Name, Multiprocessors: on.Multiprocessors,
		Operation: gemmOperation.Name, Types: fmt.Sprintf("%v*%v->%v", types.A(), types.In, types.Out),
	}}
	// The simulator's times mean nothing, and tests that run on it should not depend on who runs them.
	if on.Driver != "sim" || c.Tuning != "" {
		t.path = tune.Path(c.Tuning)
	}
	// A file that cannot be read costs only its winners.
	t.winners, _ = tune.Read(t.path)
	t.common.Fixed = setFields(c, "Device", "Type", "Out", "Activations", "Size", "Batch", "Form", "Epilogue", "Fused", "Tuning")
	return t
}

// setFields returns a text such as "Stages=4 Widen", of the fields of a struct that are not zero, but for some.
func setFields[Struct GEMMConfig | Form](s Struct, but ...string) string {
	var set []string
	for field, value := range reflect.ValueOf(s).Fields() {
		switch {
		case value.IsZero() || slices.Contains(but, field.Name):
		case value.Kind() == reflect.Bool:
			set = append(set, field.Name)
		default:
			set = append(set, fmt.Sprintf("%s=%v", field.Name, value))
		}
	}
	return strings.Join(set, " ")
}

func (t *tuning) keyOf(key gemmKey) tune.Key {
	k := t.common
	k.Shape, k.Form = key.shape().String(), setFields(key.form)
	return k
}

// keysFor returns a problem's own key, and then those of the forms whose kernels have the same main loop.
func (t *tuning) keysFor(key gemmKey) (keys []tune.Key) {
	own := key.form
	for _, key.form.Strided = range [...]bool{own.Strided, !own.Strided} {
		for _, key.form.ConstantB = range [...]bool{own.ConstantB, !own.ConstantB} {
			keys = append(keys, t.keyOf(key))
		}
	}
	return keys
}

// winnerAmong returns the index of the choice that won, or -1.
func (t *tuning) winnerAmong(key gemmKey, choices []gemmChoice) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.winners) == 0 {
		return -1
	}
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = c.name
	}
	for _, k := range t.keysFor(key) {
		if i := t.winners[k].Among(names); i >= 0 {
			return i
		}
	}
	return -1
}

// choose returns the winner, or else the default, and then remembers that the problem has none.
func (t *tuning) choose(key gemmKey, choices []gemmChoice) gemmChoice {
	const mostUntuned = 1 << 12
	if key.job != wholeJob {
		return choices[0]
	}
	if i := t.winnerAmong(key, choices); i >= 0 {
		return choices[i]
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := key.shape(); len(t.untuned) < mostUntuned && s.Validate() == nil && !slices.Contains(t.untuned, s) {
		t.untuned = append(t.untuned, s)
	}
	return choices[0]
}

func (t *tuning) add(w tune.Winner) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.winners[w.Key] = w
	t.untuned = slices.DeleteFunc(t.untuned, func(s tune.Shape) bool { return t.keyOf(keyOfShape(s)) == w.Key })
}

// forget makes the memo make everything anew.
func (m *memo[Key, Value]) forget() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.made = nil
}
