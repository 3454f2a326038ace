package recipe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/check"
	"github.com/gpuisa/gpuisa/emit/recipe/epilogue"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/internal/testfiles"
)

// A watched device is the simulator under any name, which lets a test see and change each kernel.
type watched struct {
	device.Device
	driver, name string
	loads        func(*device.Kernel)
}

func (w watched) Info() device.Info {
	info := w.Device.Info()
	info.Driver, info.Name, info.Target = w.driver, w.name, "sm_80"
	return info
}

func (w watched) Load(k device.Kernel) (device.Program, error) {
	if w.loads != nil {
		w.loads(&k)
	}
	return w.Device.Load(k)
}

func gpuNamed(name string) watched {
	return watched{Device: sim.Config{}.Open(), driver: "cuda", name: name}
}

func mustGEMM(t *testing.T, d device.Device, c GEMMConfig) *DeviceGEMM {
	t.Helper()
	g, err := NewGEMM(d, c)
	testfiles.Must(t, err)
	return g
}

var tinyShape = tune.Shape{Size: Size{M: 72, N: 16, K: 32}, Batch: 1}

// enqueueShape runs a product as a user would.
func enqueueShape(t *testing.T, g *DeviceGEMM, shape tune.Shape) {
	t.Helper()
	operands, err := g.Operands(t.Context(), shape)
	testfiles.Must(t, err)
	testfiles.Must(t, check.Once(t.Context(), g.device, func(s device.Stream) error { return g.Enqueue(s, operands.Product(0)) }))
}

// lastWins returns a file in which the last choice for tinyShape has won.
func lastWins(t *testing.T) (path string, w tune.Winner, last gemmChoice) {
	g, key := mustGEMM(t, gpuNamed("G"), GEMMConfig{}), keyOfShape(tinyShape)
	choices, err := chooseGEMM(key.narrow(g.config))
	testfiles.Must(t, err)
	path, last = filepath.Join(t.TempDir(), "tuning.jsonl"), choices[len(choices)-1]
	w = tune.Winner{Key: g.tuning.keyOf(key), Name: last.name, Default: choices[0].name}
	testfiles.Must(t, tune.Keep(t.Context(), path, w))
	return path, w, last
}

func TestNewGEMMRunsTheWinner(t *testing.T) {
	path, _, last := lastWins(t)
	want, err := last.build()
	testfiles.Must(t, err)
	for file, tuned := range map[string]bool{path: true, tune.Off: false} {
		t.Setenv(tune.Variable, file)
		gpu, ran := gpuNamed("G"), false
		gpu.loads = func(k *device.Kernel) { ran = ran || slices.Equal(k.Code, want.Kernel.Code) }
		g := mustGEMM(t, gpu, GEMMConfig{})
		if enqueueShape(t, g, tinyShape); ran != tuned || slices.Equal(g.Untuned(), []tune.Shape{tinyShape}) == tuned {
			t.Errorf("with %s: the winner ran: %v; untuned are %v", file, ran, g.Untuned())
		}
	}
	t.Setenv(tune.Variable, path)
	if file := mustGEMM(t, sim.Config{}.Open(), GEMMConfig{}).TuningFile(); file != "" {
		t.Errorf("the simulator read %s", file)
	}
}

func TestWhatAWinnerHoldsFor(t *testing.T) {
	path, w, _ := lastWins(t)
	kept, err := os.ReadFile(path)
	testfiles.Must(t, err)
	type setting struct {
		gpu    watched
		config GEMMConfig
		shape  tune.Shape
		file   string
	}
	for name, c := range map[string]struct {
		holds  bool
		change func(*setting)
	}{
		"the same":         {true, func(*setting) {}},
		"defaults spelled": {true, func(s *setting) { s.config.Type, s.config.Out, s.shape.Batch = dtype.BF16, dtype.F32, 0 }},
		"constant weights": {true, func(s *setting) { s.shape.Form.ConstantB = true }},
		"an epilogue":      {true, func(s *setting) { s.config.Fused = epilogue.ReLU() }},
		"damage elsewhere": {true, func(s *setting) { s.file = "\x00{]\n" + s.file + s.file[:40] }},
		"another GPU":      {false, func(s *setting) { s.gpu.name = "H" }},
		"another driver":   {false, func(s *setting) { s.gpu.driver = "sim" }},
		"another type":     {false, func(s *setting) { s.config.Type = dtype.F16 }},
		"another result":   {false, func(s *setting) { s.config.Out = dtype.BF16 }},
		"another size":     {false, func(s *setting) { s.shape.M++ }},
		"a batch":          {false, func(s *setting) { s.shape.Batch = 2 }},
		"transposed":       {false, func(s *setting) { s.shape.Form.TransposedB = true }},
		"a fixed config":   {false, func(s *setting) { s.config.Slices = 1 }},
		"a lost winner":    {false, func(s *setting) { s.file = strings.Replace(s.file, w.Name, "mma, tile 7x7x7", 1) }},
		"a new default":    {false, func(s *setting) { s.file = strings.Replace(s.file, `"default":"`, `"default":"old `, 1) }},
		"a newer format":   {false, func(s *setting) { s.file = strings.Replace(s.file, `":1,`, `":2,`, 1) }},
		"cut short":        {false, func(s *setting) { s.file = s.file[:len(s.file)-9] }},
	} {
		s := setting{gpuNamed("G"), GEMMConfig{Tuning: path}, tinyShape, string(kept)}
		c.change(&s)
		testfiles.Must(t, os.WriteFile(path, []byte(s.file), 0o666))
		if got, tuned, err := mustGEMM(t, s.gpu, s.config).Choice(s.shape); err != nil || tuned != c.holds || tuned && got != w.Name {
			t.Errorf("%s: got %q, %v and %v", name, got, tuned, err)
		}
	}
}

// The default is made to end at once, so it is by far the fastest, and wrong.
func TestAWrongKernelNeverWins(t *testing.T) {
	config := GEMMConfig{Tile: Size{M: 64, N: 64, K: 64}, Tuning: filepath.Join(t.TempDir(), "new", "tuning.jsonl")}
	usual, err := mustGEMM(t, gpuNamed("G"), config).For(tinyShape.Size, Form{})
	testfiles.Must(t, err)
	gpu := gpuNamed("G")
	gpu.loads = func(k *device.Kernel) {
		if slices.Equal(k.Code, usual.Kernel.Code) {
			k.Code = bytes.Replace(k.Code, []byte("ld.param"), []byte("exit; ld.param"), 1)
		}
	}
	g := mustGEMM(t, gpu, config)
	if verifyShape(t, g, tinyShape) == nil {
		t.Fatal("the default is not wrong")
	}
	winner, standings, err := g.Tune(t.Context(), g.Untuned()[0])
	testfiles.Must(t, err)
	if !errors.Is(standings[0].Err, ErrWrong) || winner.Name == winner.Default || winner.DefaultTime != 0 || len(g.Untuned()) > 0 {
		t.Errorf("got %+v from %+v", winner, standings)
	}
	for _, g := range []*DeviceGEMM{g, mustGEMM(t, gpu, config)} {
		testfiles.Must(t, verifyShape(t, g, tinyShape))
	}
}

func verifyShape(t *testing.T, g *DeviceGEMM, shape tune.Shape) error {
	operands, err := g.Operands(t.Context(), shape)
	if err != nil {
		return err
	}
	return errors.Join(operands.Candidate("", 0x1p-10, g.Enqueue).Verify(t.Context()), operands.Free())
}

// The operands that a shape is timed on must be ones that get that shape's winner.
func TestOperandsHaveTheirShape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	coin := func() bool { return random.IntN(2) == 0 }
	for _, typ := range []dtype.Type{dtype.BF16, dtype.I8, dtype.Int4, dtype.E4M3Block} {
		for range 3 {
			shape := tune.Shape{Size: Size{M: 6 * (1 + random.IntN(4)), N: 2 + random.IntN(40), K: 128}, Batch: 1 + random.IntN(3)}
			shape.Form = Form{TransposedA: coin(), TransposedB: coin() && typ != dtype.Int4, Grouped: coin(), ConstantB: coin()}
			shape.Form.Strided = shape.Form.Grouped || shape.Batch > 1
			g := mustGEMM(t, sim.Config{}.Open(), GEMMConfig{Type: typ})
			if err := verifyShape(t, g, shape); err != nil || !slices.Equal(g.Untuned(), []tune.Shape{shape}) {
				t.Errorf("%v, %v, %+v: got %v, and met %+v", typ, shape, shape.Form, err, g.Untuned())
			}
		}
	}
}

func TestTuningThatCannotEnd(t *testing.T) {
	folder := testfiles.New(t, testfiles.Files{"notes.txt": "mine"})
	config := GEMMConfig{Tile: Size{M: 64, N: 64, K: 64}, Stages: 2, Tuning: filepath.Join(folder, "tuning.jsonl")}
	ctx, interrupt := context.WithCancel(t.Context())
	gpu := gpuNamed("G")
	gpu.loads = func(*device.Kernel) { interrupt() }
	if _, _, err := mustGEMM(t, gpu, config).Tune(ctx, tinyShape); !errors.Is(err, context.Canceled) {
		t.Errorf("after an interrupt: got %v", err)
	}
	config.Tuning = filepath.Join(folder, "notes.txt")
	g := mustGEMM(t, gpu, config)
	winner, _, err := g.Tune(t.Context(), tinyShape)
	if _, tuned, _ := g.Choice(tinyShape); !tuned || winner.Name == "" || !strings.Contains(fmt.Sprint(err), "not a tuning file") {
		t.Errorf("with a file that is something else: got %+v and %v", winner, err)
	}
	if files := testfiles.Read(t, folder); len(files) != 1 || files["notes.txt"] != "mine" {
		t.Errorf("the folder has %q", files)
	}
}
