package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gpuisa/gpuisa/emit/recipe/tune"
)

var (
	llmSpeed  = regexp.MustCompile(`(?m)^\d+ steps at (\S+) tokens/s .* (\S+)% of a copy's .*$`)
	outOfRoom = regexp.MustCompile(`(?i)out.of.(device.)?memory|ALLOCATION_FAILURE`)
)

// languageModel runs examples/llm, which is a program of its own, on random weights. It times itself, by the host's clock.
func (b *bench) languageModel(ctx context.Context) (result, error) {
	const tokens, patience = "256", 3 * time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it took over %v", patience))
	defer cancel()
	// A bare name would be looked for on PATH.
	folder, err := filepath.Abs(b.Examples)
	if err != nil {
		return result{}, err
	}
	args := []string{"-device", b.Device, "-tokens", tokens, "-random", filepath.Join(folder, "llama-8b")}
	if b.simulated() {
		args[3] = "2"
	}
	llm := exec.CommandContext(ctx, filepath.Join(folder, "llm"), args...)
	llm.Env = append(os.Environ(), tune.Variable+"="+cmp.Or(b.Tuning, tune.Off))
	output, err := b.await(llm)
	switch text := strings.TrimSpace(string(output)); {
	case errors.Is(err, fs.ErrNotExist):
		return result{}, fmt.Errorf("%w: %w; make gpu-kit builds it", errSkipped, err)
	case err != nil && outOfRoom.MatchString(text):
		return result{}, fmt.Errorf("%w: %s", errSkipped, text)
	case err != nil:
		return result{}, fmt.Errorf("%s: %w\n%.2000s", llm.Path, cmp.Or(context.Cause(ctx), err), text)
	default:
		return speedOfModel(text)
	}
}

// await runs a program that prints nothing while it loads, and keeps the supervisor from taking that for a hang.
func (b *bench) await(program *exec.Cmd) (output []byte, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = outputOfChild(program)
	}()
	for tick := time.Tick(time.Second); ; b.progress() {
		select {
		case <-done:
			return output, err
		case <-tick:
		}
	}
}

func speedOfModel(output string) (result, error) {
	if match := llmSpeed.FindStringSubmatch(output); match != nil {
		perSecond, errRate := strconv.ParseFloat(match[1], 64)
		percent, errShare := strconv.ParseFloat(match[2], 64)
		if errRate == nil && errShare == nil && perSecond > 0 {
			step := float64(time.Second) / perSecond
			rate := tune.Rate{Time: time.Duration(step), Work: 1, Unit: "tokens"}
			return result{Detail: match[0], Sustained: &bout{rate, driversCopy, time.Duration(math.Round(step * percent / 100))}}, nil
		}
	}
	return result{}, fmt.Errorf("llm printed no speed:\n%.2000s", output)
}
