// Llm generates text with a Llama-style model from a folder of safetensors, on any device, from recipes alone. See docs/llm.md.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/gpuisa/gpuisa/device"
	_ "github.com/gpuisa/gpuisa/device/all"
	"github.com/gpuisa/gpuisa/device/sim"
	"github.com/gpuisa/gpuisa/emit/recipe/tune"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

type options struct {
	device, target, dir, prompt string
	tokens                      int
	random                      bool
}

func main() {
	var o options
	flag.StringVar(&o.device, "device", "", "sim, cuda, vulkan or opencl, or such as cuda:1 (default: the best that is present)")
	flag.StringVar(&o.target, "target", "", "the GPU that the simulator stands for, such as sm_80 or sm_90a")
	flag.IntVar(&o.tokens, "tokens", 64, "the most tokens to generate")
	flag.BoolVar(&o.random, "random", false, "time random weights; the folder needs only config.json")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: llm [flags] FOLDER PROMPT\n       llm [flags] -random FOLDER")
		flag.PrintDefaults()
	}
	if flag.Parse(); o.random && flag.NArg() != 1 || !o.random && flag.NArg() != 2 {
		flag.Usage()
		os.Exit(2)
	}
	o.dir, o.prompt = flag.Arg(0), flag.Arg(1)
	if err := o.run(context.Background(), os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "llm:", err)
		os.Exit(1)
	}
}

func (o options) open() (device.Device, error) {
	if o.target == "" {
		return device.Open(o.device)
	}
	if cmp.Or(o.device, "sim") != "sim" {
		return nil, fmt.Errorf("-target is for the simulator, not for %s", o.device)
	}
	target, err := ptx.ParseTarget(o.target)
	return sim.Config{Target: target}.Open(), err
}

// run writes the text that follows the prompt to out, and the speed to log.
func (o options) run(ctx context.Context, out, log io.Writer) (err error) {
	const chunk = 512
	c, err := readConfig(o.dir)
	if err != nil {
		return err
	}
	var words vocabulary
	read, prompt := source(randomTensor), []int32{0}
	if !o.random {
		var files checkpoint
		defer files.close()
		if words, err = readVocabulary(o.dir); err != nil {
			return err
		} else if err := files.open(o.dir); err != nil {
			return err
		}
		read, prompt = files.tensor, words.encode(o.prompt)
	}
	if len(prompt) == 0 {
		return errors.New("the prompt is empty")
	} else if o.tokens < 1 || o.tokens > c.Positions-len(prompt) {
		return fmt.Errorf("-tokens is %d; it must be positive, and with the prompt's %d within the model's %d positions", o.tokens, len(prompt), c.Positions)
	}
	gpu, err := o.open()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, gpu.Close()) }()
	m, err := newModel(gpu, c, read, len(prompt)+o.tokens, min(len(prompt), chunk))
	if err != nil {
		return err
	}

	start := time.Now()
	token, err := m.feed(ctx, prompt...)
	reading, start := time.Since(start), time.Now()
	steps, bytesRead := 0, 0
	for ; err == nil && (o.random || !words.IsEOS(token)); steps++ {
		if !o.random {
			fmt.Fprint(out, words.Decode([]int32{token}))
		}
		if steps+1 == o.tokens {
			break
		}
		token, err = m.feed(ctx, token)
		bytesRead += m.bytesRead()
	}
	seconds := time.Since(start).Seconds()
	if fmt.Fprintln(out); err != nil {
		return err
	}
	if fmt.Fprintf(log, "%v: a prompt of %d tokens in %.3g s\n", gpu.Info(), len(prompt), reading.Seconds()); steps == 0 {
		return nil
	}
	peak, err := copySpeed(ctx, gpu, min(m.weightBytes/2, 1<<30))
	if speed := float64(bytesRead) / seconds; err == nil {
		fmt.Fprintf(log, "%d steps at %.4g tokens/s read %.4g GB/s, which is %.3g%% of a copy's %.4g GB/s\n",
			steps, float64(steps)/seconds, speed/1e9, 100*speed/peak, peak/1e9)
	}
	return err
}

// copySpeed returns the bytes a second that the driver's own copy of a size reads and writes.
func copySpeed(ctx context.Context, gpu device.Device, size int) (float64, error) {
	from, err := device.Upload(gpu, make([]byte, size))
	to, toErr := gpu.Alloc(size)
	if err = cmp.Or(err, toErr); err != nil {
		return 0, err
	}
	took, err := tune.Time(ctx, gpu, func(s device.Stream, _ int) error { s.Copy(to, from); return nil })
	return 2 * float64(size) / took.Seconds(), cmp.Or(err, from.Free(), to.Free())
}
