// Package spvbuild builds valid SPIR-V modules, and does the bookkeeping.
//
// A [Builder] and its functions are sinks for every instruction of package spirv, of its
// extended sets and of overlays. Instructions go to their section in any order of calls, and equal
// types and constants are shared. [Builder.Finish] infers the capabilities, extensions, version,
// memory model and entry points' interfaces. Helpers write the common cases: resources with their
// layouts, structured control flow, and operations that work out their result's type.
//
// The first error sticks, with the caller's file and line, and Finish returns it. A builder must
// not be used by two goroutines at once; separate builders need no locks.
package spvbuild

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// MaxID is the largest id that a module may have, by the specification's universal limits.
const MaxID = 1<<22 - 2

// A Builder collects one module.
type Builder struct {
	env Environment
	// stream holds all that stands outside functions, in the order of the calls.
	stream   spirv.Stream
	shared   sharing
	walker   *spirv.Walker
	overlays int // how many of the stream's the walker knows

	lists
	scratch *lists // where they grow, until Finish

	forward  []forwardUse
	reserved map[spirv.ID]callSite // where the user reserved each id
	plain    *[plainOpcodes]plainForm
	extended [8]extendedForm

	// These spare the helpers a search of the declarations.
	scalarTypes [classes][4]spirv.ID // of 8, 16, 32 and 64 bits
	barrier     [3]spirv.ID          // the operands of Barrier, once their needs are noted

	functions      []*Function
	laterFunctions map[spirv.ID]*Function // all but the first, by id
	spelled        *Function              // the function under way, if the user emitted its OpFunction to the builder
	inGraph        bool

	needs   needs
	layouts layouts
	builtin map[spirv.BuiltIn]spirv.ID

	finished bool

	// room spares a small module some allocations.
	room struct {
		walker    spirv.Walker
		operands  [8]spirv.Operand
		functions [1]*Function
	}
}

// core returns the grammar that no user can change.
func core() *spirv.Grammar { return spirv.Internal.Core() }

var ownPackage = reflect.TypeFor[definition]().PkgPath()

// New returns a builder of a module for an environment.
func New(env Environment) *Builder {
	b := &Builder{env: env, plain: plainForms(), needs: needs{oldest: spirv.Version1_0, preferred: spirv.VersionNone}}
	b.walker, b.functions = &b.room.walker, b.room.functions[:0]
	b.borrowLists()
	b.scopes = append(b.scopes, nobody, nobody) // for undefined and scopeOfFunctions
	b.startWalker(core())
	b.stream = spirv.Stream{Words: make([]uint32, 0, 96), Hook: b.place, Library: ownPackage}
	if !env.valid() {
		b.env = Universal
		b.failf("%v is not an environment; choose one such as Vulkan1_3 or OpenCL", env)
	}
	return b
}

func (b *Builder) startWalker(grammar *spirv.Grammar) {
	spirv.Internal.StartWalker(b.walker, grammar, b, b.room.operands[:0])
	b.needs.capabilityKind = nil
}

// set gives a key a value in a map that is made when it is first needed. Most modules need few of the builder's maps.
func set[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// Stream makes the builder a [spirv.Sink]. Instructions of a function go to a [Function], or
// to the builder between an OpFunction and an OpFunctionEnd.
func (b *Builder) Stream() *spirv.Stream { return &b.stream }

// Err returns the first error so far. Some are found only by Finish.
func (b *Builder) Err() error { return b.stream.Err() }

// NewID reserves an id, to be used before the instruction that has it as its Result, as a label is.
// A type or a constant that is given such a Result is not shared.
func (b *Builder) NewID() spirv.ID {
	id := b.stream.NewID()
	set(&b.reserved, id, b.stream.Callers(2))
	return id
}

// Helper marks the calling function as part of a library, as testing's Helper does:
// errors then name the line that called it. See [spirv.Stream.Helper].
func (b *Builder) Helper() { b.stream.Helper() }

// A callSite is the top of a stack, kept for an error that only Finish can find.
type callSite []uintptr

// TypeOf returns the type of a value, or 0 if id is not one.
func (b *Builder) TypeOf(id spirv.ID) spirv.ID { return b.definition(id).typ }

// Name gives an id a name for debuggers and disassemblers, and returns the id.
func (b *Builder) Name(id spirv.ID, name string) spirv.ID {
	spirv.OpName{Target: id, Name: name}.Emit(b)
	return id
}

// Decorate decorates an id, and returns it.
func (b *Builder) Decorate(id spirv.ID, decorations ...spirv.DecorationArgs) spirv.ID {
	for _, decoration := range decorations {
		spirv.OpDecorate{Target: id, Decoration: decoration}.Emit(b)
	}
	return id
}

// failf records an error, and returns an id to go on with.
func (b *Builder) failf(format string, args ...any) spirv.ID {
	if b.Err() == nil {
		b.stream.Fail(fmt.Errorf(format, args...))
	}
	return b.stream.NewID()
}

const outsideFunction = "%s belongs in a function; emit it to a Function, not to the Builder"

// place is the hook of the builder's own stream.
func (b *Builder) place(in spirv.Raw, form spirv.Form) spirv.ID {
	switch op := in.Opcode(); {
	case op == spirv.OpcodeFunction && b.spelled == nil:
		b.spelled = b.newFunction(b.stream.Callers(6))
		return b.spelled.placeWithCare(in, form)
	case b.spelled != nil && fitsInFunction(in, form):
		f := b.spelled
		if op == spirv.OpcodeFunctionEnd {
			b.spelled = nil
		}
		return f.body.Put(append(f.body.Words, in...), nil, form)
	case b.inGraph && fitsInFunction(in, form), form.Section == spirv.SectionGraphs:
		b.inGraph = op != spirv.OpcodeGraphEndARM && (b.inGraph || op == spirv.OpcodeGraphARM)
		form.Section = spirv.SectionGraphs
	case form.Section == spirv.SectionFunction, isVariable(in) && fitsInFunction(in, form):
		name, _, _ := strings.Cut(form.Fields, " ")
		return b.failf(outsideFunction, cmp.Or(name, b.nameOf(op)))
	}
	return b.declare(in, form)
}

func fitsInFunction(in spirv.Raw, form spirv.Form) bool {
	if isVariable(in) {
		return spirv.StorageClass(in[3]) == spirv.StorageClassFunction
	}
	return form.Section == spirv.SectionFunction || form.Section == spirv.SectionAnywhere
}

func isVariable(in spirv.Raw) bool {
	return in.Opcode() == spirv.OpcodeVariable || in.Opcode() == spirv.OpcodeUntypedVariableKHR
}

// grammar returns the core grammar with the overlays that are in use by now.
func (b *Builder) grammar() *spirv.Grammar {
	if overlays := b.stream.Overlays(); len(overlays) != b.overlays {
		b.overlays = len(overlays)
		grammar, err := core().Extend(overlays...)
		if err != nil {
			b.stream.Fail(err)
			return b.walker.Grammar()
		}
		b.startWalker(grammar)
		for d := range b.allDeclarations {
			in := b.words(d)
			b.walker.Define(grammar.Instruction(in.Opcode()), in)
		}
	}
	return b.walker.Grammar()
}

func (b *Builder) nameOf(op spirv.Opcode) string {
	if info := b.grammar().Instruction(op); info != nil {
		return info.Name
	}
	return op.String()
}

// inspect checks an instruction's operands and notes what it needs. f is nil outside functions.
// It reports whether the builder is still free of errors.
func (b *Builder) inspect(in spirv.Raw, f *Function) bool {
	b.grammar()
	if b.finished {
		b.failf("%s follows Finish, after which the module cannot change", b.nameOf(in.Opcode()))
	}
	if b.Err() != nil {
		return false
	}
	if err := b.walker.Walk(in); err != nil {
		b.stream.Fail(err)
		return false
	}
	b.checkIDs(in, f)
	if b.Err() == nil {
		b.noteNeeds(in)
	}
	return b.Err() == nil
}
