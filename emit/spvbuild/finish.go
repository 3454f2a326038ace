package spvbuild

import (
	"errors"
	"fmt"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// Finish returns the module as a .spv file holds it, or the first error. It is an error to add to the module afterwards.
//
// It adds the capabilities and extensions that the instructions need to any that were emitted. The
// version is the lowest whose core has all that the module uses; an extension stands in where the
// environment has no such version. Each entry point gets the variables that it uses.
//
// Unless OpMemoryModel was emitted, a shader gets the Vulkan memory model if something needs it, as a
// cooperative matrix does. Loads, stores and copies of workgroup memory that do not say
// NonPrivatePointer are then made coherent, so that they mean what they would under GLSL450.
func (b *Builder) Finish() ([]byte, error) {
	p, err := b.conclude()
	if err != nil {
		return nil, err
	}
	var shared *coherence
	if p.memoryModel.Present && p.memoryModel.Value.MemoryModel == spirv.MemoryModelVulkan {
		shared = &coherence{Builder: b, workgroup: b.U32(uint32(spirv.ScopeWorkgroup))}
		shared.bound = b.stream.Bound()
	}
	const roomForPreamble = 48
	size := len(b.stream.Words) + roomForPreamble
	for _, f := range b.functions {
		size += f.size()
	}
	runs := b.appendRuns(make([]run, 0, 32))

	module := make([]uint32, spirv.HeaderWords, size)
	for section := range spirv.SectionAnywhere {
		if section == spirv.SectionFunction {
			module = b.appendFunctions(module, shared)
		}
		for _, r := range runs {
			switch {
			case r.section != section:
			case section == spirv.SectionEntryPoints:
				if module, err = p.appendEntryPoints(module, b.stream.Words[r.start:r.end]); err != nil {
					return nil, err
				}
			default:
				module = append(module, b.stream.Words[r.start:r.end]...)
			}
		}
		for _, in := range p.additions(section) {
			module = appendWhole(module, in)
		}
	}
	header := spirv.Header{Version: p.features.Version, Bound: b.stream.Bound()}
	if shared != nil {
		header.Bound = shared.bound
	}
	header.Append(module[:0])
	if !b.finished {
		b.finished = true
		b.returnLists()
	}
	return spirv.Bytes(module), nil
}

// A run is the words of declarations that follow each other, both in the builder's stream and in their section.
type run struct {
	section    spirv.Section
	start, end uint32
}

func (b *Builder) appendRuns(runs []run) []run {
	for d := range b.allDeclarations {
		if len(runs) == 0 || runs[len(runs)-1].section != d.section || runs[len(runs)-1].end != d.at {
			runs = append(runs, run{section: d.section, start: d.at})
		}
		runs[len(runs)-1].end = d.at + b.stream.Words[d.at]>>16
	}
	return runs
}

func (p *preamble) appendEntryPoints(module, words []uint32) (_ []uint32, err error) {
	for err == nil && len(words) > 0 {
		var in spirv.Raw
		if in, words, _ = spirv.Cut(words); in.Opcode() == spirv.OpcodeEntryPoint {
			entry := p.withInterface(in)
			module, err = entry.Append(module)
		} else {
			module = append(module, in...)
		}
	}
	return module, err
}

// conclude makes the checks that must wait for the whole module, and infers what it lacks.
func (b *Builder) conclude() (*preamble, error) {
	b.grammar()
	if err := b.Err(); err != nil {
		return nil, err
	}
	for _, f := range b.functions {
		if err := f.check(); err != nil {
			return nil, err
		}
	}
	if err := b.checkForwardUses(); err != nil {
		return nil, err
	}
	return b.resolve()
}

func (p *preamble) additions(section spirv.Section) (list []spirv.Instruction) {
	switch {
	case section == spirv.SectionCapabilities:
		for _, c := range p.capabilities {
			list = append(list, &spirv.OpCapability{Capability: c})
		}
	case section == spirv.SectionExtensions:
		for _, name := range p.extensions {
			list = append(list, &spirv.OpExtension{Name: name})
		}
	case section == spirv.SectionMemoryModel && p.memoryModel.Present:
		list = append(list, &p.memoryModel.Value)
	}
	return list
}

// appendFunctions puts those with no body first. shared is set if their accesses must be made coherent.
func (b *Builder) appendFunctions(module []uint32, shared *coherence) []uint32 {
	for _, hasBody := range []bool{false, true} {
		for _, f := range b.functions {
			switch {
			case (f.block != 0) != hasBody:
			case shared != nil:
				module = shared.appendAll(module, f.appendTo(nil))
			default:
				module = f.appendTo(module)
			}
		}
	}
	return module
}

// withInterface returns an entry point that lists the variables that its function and those it calls use.
// Before SPIR-V 1.4 only inputs and outputs are listed.
func (p *preamble) withInterface(in spirv.Raw) (entry spirv.OpEntryPoint) {
	_ = entry.Decode(in) // It has been walked.
	pending, seen := append(append(make([]spirv.ID, 0, 16), entry.Interface...), entry.EntryPoint), map[spirv.ID]bool{}
	entry.Interface = nil
	for i := 0; i < len(pending); i++ {
		id := pending[i]
		if seen[id] {
			continue
		}
		seen[id] = true
		if f := p.functionOf(id); f != nil {
			pending = append(pending, f.uses...)
		} else if variable := p.words(p.declarationOf(id)); isVariable(variable) {
			class := spirv.StorageClass(variable[3])
			if p.features.Version >= spirv.Version1_4 || class == spirv.StorageClassInput || class == spirv.StorageClassOutput {
				entry.Interface = append(entry.Interface, id)
			}
			for _, initializer := range variable[4:] {
				pending = append(pending, spirv.ID(initializer))
			}
		}
	}
	return entry
}

// Infer adds to a decoded module what it lacks for an environment, as after a pass that edits it:
// capabilities, extensions, a memory model, and the variables in its entry points' interfaces. It raises
// the version only for what no extension gives. On an error the module is left as it was.
func Infer(m *spirv.Module, env Environment, overlays ...*spirv.Overlay) error {
	b := New(env)
	for _, overlay := range overlays {
		b.stream.Use(overlay)
	}
	if err := b.replay(m); err != nil {
		return err
	}
	p, err := b.conclude()
	if err != nil {
		return err
	}
	list := make([]spirv.Instruction, 0, len(m.Instructions)+len(p.capabilities)+len(p.extensions)+1)
	next := spirv.SectionCapabilities
	addUpTo := func(section spirv.Section) {
		for ; next < section; next++ {
			list = append(list, p.additions(next)...)
		}
	}
	for _, in := range m.Instructions {
		addUpTo(b.grammar().Instruction(in.Opcode()).Section)
		if in.Opcode() == spirv.OpcodeEntryPoint {
			in = new(p.withInterface(appendWhole(nil, in)))
		}
		list = append(list, in)
	}
	addUpTo(spirv.SectionAnywhere)
	m.Version, m.Instructions = p.features.Version, list
	return nil
}

// replay emits a module's instructions with the ids that they have.
func (b *Builder) replay(m *spirv.Module) error {
	words, err := m.Append(nil)
	switch {
	case err != nil:
		return err
	case m.Version < spirv.Version1_0 || m.Version > b.env.newest():
		return fmt.Errorf("the module is SPIR-V %v, and %v takes %v to %v", m.Version, b.env, spirv.Version1_0, b.env.newest())
	case m.Bound > MaxID+1:
		return fmt.Errorf("the module's bound is %d, and may be at most %d", m.Bound, MaxID+1)
	}
	b.needs.oldest, b.needs.preferred = m.Version, m.Version
	b.stream.Reserve(m.Bound)
	// The builder trusts the structs to have all their operands, which a Raw need not.
	walker := spirv.NewWalker(b.grammar(), len(words))
	rest := words[spirv.HeaderWords:]
	for i := 0; len(rest) > 0 && b.Err() == nil; i++ {
		in, after, err := spirv.Cut(rest)
		if err == nil {
			err = walker.Walk(in)
		}
		if err == nil {
			b.stream.Put(append(b.stream.Words, in...), nil, spirv.Form{Section: walker.Info.Section, Traits: walker.Info.Traits})
			err = errors.Unwrap(b.Err()) // The place in the module says more than the caller's line.
		}
		if err != nil {
			return &spirv.Fault{Instruction: i + 1, Word: len(words) - len(rest), Err: err}
		}
		rest = after
	}
	return b.Err()
}
