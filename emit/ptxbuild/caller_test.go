package ptxbuild_test

import (
	"fmt"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestAUsersFolderMayBeNamedLikeOurs(t *testing.T) {
	k := newScene(ptx.SM80)
	mistakeInAUsersFile(k)
	if _, err := k.Build(); !strings.Contains(fmt.Sprint(err), "user/ptx/kernel.go:7: ") {
		t.Errorf("got %v, want the place user/ptx/kernel.go:7", err)
	}
}

// library calls emit from a closure, at the bottom of a deep stack.
func library(k scene, emit func(scene)) {
	k.Helper()
	k.If(k.p, func() { recursive(k, 100, emit) })
}

func recursive(k scene, depth int, emit func(scene)) {
	k.Helper()
	if depth == 0 {
		emit(k)
	} else {
		recursive(k, depth-1, emit)
	}
}

func mixTypes(k scene)  { k.Helper(); k.Add(k.u, k.x) }
func loseLabel(k scene) { k.Module().Helper(); k.Branch(k.Label()) }
func negate(k scene)    { k.Stream().Helper(); k.Neg(k.x) }

func TestAnErrorNamesTheLineThatCalledALibrary(t *testing.T) {
	for _, m := range []mistake{
		saying("one type", func(k scene) { library(k, mixTypes) }),
		saying("never placed", func(k scene) { library(k, loseLabel) }),
		saying("one type", func(k scene) { library(k, func(k scene) { k.Add(k.u, k.x) }) }),
		saying("stages", func(k scene) { parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: -1}) }),
		saying("needs sm_90", func(k scene) { parts.NewPipeline(k.Function, parts.PipelineConfig{Stages: 1}) }),
	} {
		k := newScene(ptx.SM80)
		m.make(k)
		_, err := k.Build()
		if got := fmt.Sprint(err); !strings.Contains(got, fmt.Sprintf("caller_test.go:%d: ", m.line)) || !strings.Contains(got, m.want) {
			t.Errorf("line %d: got %v", m.line, err)
		}
	}
}

func TestEachInstructionKnowsItsLine(t *testing.T) {
	for _, m := range []mistake{
		saying("neg.f32", func(k scene) { k.Neg(k.x) }),
		saying("neg.f32", func(k scene) { library(k, negate) }),
		saying("brkpt", func(k scene) { ptx.Brkpt{}.Emit(k) }),
		saying("brkpt", func(k scene) { k.Inline("brkpt;") }),
		saying("shfl", func(k scene) { parts.Warp(k.Function) }),
		saying("ld.global", func(k scene) { k.Load(ptx.Global, ptx.F32, k.address) }),
	} {
		k := newScene(ptx.SM80)
		k.Module().Func("before", 0).SyncWarp()
		k.Sqrt(k.Sqrt(k.x))
		m.make(k)
		k.Schedule(ptxbuild.MostParallelism)
		kernel, err := k.Build()
		if err != nil {
			t.Fatal(err)
		}
		instructions := regexp.MustCompile(`(?m)^\t+[@a-z].*;$`).FindAllString(string(kernel.Code), -1)
		i := slices.IndexFunc(instructions, func(text string) bool { return strings.Contains(text, m.want) })
		if len(kernel.Origins) != len(instructions) {
			t.Fatalf("%d origins for %d instructions", len(kernel.Origins), len(instructions))
		}
		if frame, _ := runtime.CallersFrames(kernel.Origins[i : i+1]).Next(); frame.Line != m.line || path.Base(frame.File) != "caller_test.go" {
			t.Errorf("line %d: %s comes from %s:%d", m.line, m.want, frame.File, frame.Line)
		}
	}
}

func mistakeInAUsersFile(k scene) {
//line user/ptx/kernel.go:7
	k.Add(k.u, k.x)
}
