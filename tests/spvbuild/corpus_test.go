package spvbuild_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/gpuisa/gpuisa/emit/spvbuild"
	"github.com/gpuisa/gpuisa/internal/testfiles"
	"github.com/gpuisa/gpuisa/internal/testtool"
	"github.com/gpuisa/gpuisa/internal/testtool/spirvcorpus"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// stripped decodes a module, less its capabilities, its extensions and its entry points' interfaces.
func stripped(t *testing.T, data []byte) *spirv.Module {
	t.Helper()
	m, err := spirv.Decode(data)
	testfiles.Must(t, err)
	m.Instructions = slices.DeleteFunc(m.Instructions, func(in spirv.Instruction) bool {
		return in.Opcode() == spirv.OpcodeCapability || in.Opcode() == spirv.OpcodeExtension
	})
	for _, entry := range spirv.All[*spirv.OpEntryPoint](m) {
		entry.Interface = nil
	}
	return m
}

// rebuilt emits a module's instructions to a builder, which then chooses the version too.
func rebuilt(t *testing.T, m *spirv.Module, env spvbuild.Environment) ([]byte, error) {
	t.Helper()
	b := spvbuild.New(env)
	s := b.Stream()
	s.Reserve(m.Bound)
	for _, in := range m.Instructions {
		info := spirv.Core().Instruction(in.Opcode())
		words, err := in.Append(s.Words)
		s.Put(words, err, spirv.Form{Section: info.Section, Traits: info.Traits})
	}
	return b.Finish()
}

func inferred(m *spirv.Module, env spvbuild.Environment) ([]byte, error) {
	if err := spvbuild.Infer(m, env); err != nil {
		return nil, err
	}
	return m.Bytes()
}

func TestInferenceOnLibclc(t *testing.T) {
	module, err := inferred(stripped(t, testtool.Libclc(t)), spvbuild.OpenCL)
	testfiles.Must(t, err)
	if report, err := validate(t, module, spvbuild.Universal); err != nil {
		t.Error(report)
	}
}

// TestInferenceOnCorpus strips each valid module, in the strictest environment that takes it.
func TestInferenceOnCorpus(t *testing.T) {
	counts, lost := map[spvbuild.Environment]int{}, map[string]int{}
	spirvcorpus.Each(t, func(path string, data []byte) {
		envs := []spvbuild.Environment{spvbuild.Vulkan1_1, spvbuild.Vulkan1_3, spvbuild.OpenCL, spvbuild.Universal}
		i := slices.IndexFunc(envs, func(env spvbuild.Environment) bool {
			_, err := validate(t, data, env)
			return err == nil
		})
		if i < 0 {
			return
		}
		env := envs[i]
		counts[env]++
		judge := func(way string, module []byte, err error) bool {
			report := ""
			if err == nil {
				report, err = validate(t, module, env)
			}
			if err != nil {
				t.Errorf("%s, %s for %v: %v %s", path, way, env, err, report)
			}
			return err == nil
		}
		module, err := inferred(stripped(t, data), env)
		if !judge("inferred", module, err) {
			return
		}
		has := featuresOf(t, module)
		for _, c := range summarize(t, data).capabilities {
			if !has.HasCapability(c) {
				lost[c.String()]++
			}
		}
		// A version above the module's own has rules that its author did not have to keep.
		if module, err = rebuilt(t, stripped(t, data), env); err != nil || decode(t, module).Version <= decode(t, data).Version {
			judge("rebuilt", module, err)
		}
	})
	t.Logf("modules: %v", counts)
	for _, name := range slices.Sorted(maps.Keys(lost)) {
		t.Logf("%s is declared but not inferred in %d", name, lost[name])
	}
}
