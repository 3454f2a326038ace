package spvbuild

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A Function is a sink for the instructions of one function, whose first block is open from the start.
// Types, constants, decorations and global variables that are emitted to it go to the module, and its
// own variables to its first block. Several functions may be under way at once.
type Function struct {
	*Builder

	id, result spirv.ID
	params     []spirv.ID
	number     int32
	origin     callSite // where the user began it

	head      []uint32 // up to the last variable
	body      spirv.Stream
	full      [][]uint32 // earlier parts of the body
	fullWords int

	block      spirv.ID // the last label
	open       bool     // that block has no terminator yet
	dead       bool     // nothing branches to it
	ended      bool
	outerScope int32
	scope      int32
	loop       loop       // the innermost
	uses       []spirv.ID // global variables and functions
}

// Function begins a function with a result type, which may be Void, and parameters of the given types.
func (b *Builder) Function(result spirv.ID, params ...spirv.ID) *Function {
	return b.function(b.stream.Callers(2), result, params)
}

func (b *Builder) function(origin callSite, result spirv.ID, params []spirv.ID) *Function {
	f := b.prototype(origin, result, params)
	spirv.OpLabel{}.Emit(f)
	return f
}

// Import declares a function that is linked in by name, as an OpenCL builtin is.
func (b *Builder) Import(name string, result spirv.ID, params ...spirv.ID) spirv.ID {
	return b.Decorate(b.prototype(nil, result, params).id, spirv.DecorationLinkageAttributesWith(name, spirv.LinkageTypeImport))
}

// EntryPoint begins an entry point. Only a kernel may have parameters.
func (b *Builder) EntryPoint(model spirv.ExecutionModel, name string, params ...spirv.ID) *Function {
	return b.entryPoint(b.stream.Callers(2), model, name, params)
}

func (b *Builder) entryPoint(origin callSite, model spirv.ExecutionModel, name string, params []spirv.ID) *Function {
	if len(params) > 0 && model != spirv.ExecutionModelKernel {
		b.failf("the shader %q has parameters, which only a kernel may; use PushConstants", name)
	}
	f := b.function(origin, b.Void(), params)
	spirv.OpEntryPoint{ExecutionModel: model, EntryPoint: f.id, Name: name}.Emit(b)
	return f
}

// Compute begins a compute shader whose workgroups have x by y by z invocations.
func (b *Builder) Compute(name string, x, y, z uint32) *Function {
	if min(x, y, z) == 0 {
		b.failf("the workgroup is %dx%dx%d; each extent must be at least 1", x, y, z)
	}
	f := b.entryPoint(b.stream.Callers(2), spirv.ExecutionModelGLCompute, name, nil)
	spirv.OpExecutionMode{EntryPoint: f.id, Mode: spirv.ExecutionModeLocalSizeWith(x, y, z)}.Emit(b)
	return f
}

// Kernel begins an OpenCL kernel with parameters of the given types.
func (b *Builder) Kernel(name string, params ...spirv.ID) *Function {
	return b.entryPoint(b.stream.Callers(2), spirv.ExecutionModelKernel, name, params)
}

func (b *Builder) prototype(origin callSite, result spirv.ID, params []spirv.ID) *Function {
	b.requireTypes("a function's result and parameters", params...)
	f := b.newFunction(origin)
	f.id = spirv.OpFunction{Type: result, FunctionType: spirv.OpTypeFunction{ReturnType: result, ParameterTypes: params}.Emit(b)}.Emit(f)
	for _, typ := range params {
		spirv.OpFunctionParameter{Type: typ}.Emit(f)
	}
	return f
}

func (b *Builder) newFunction(origin callSite) *Function {
	f := &Function{Builder: b, number: int32(len(b.functions) + 1), origin: origin, body: *b.stream.Fork()}
	// One allocation is enough for a small function.
	const headWords, bodyWords = 24, 104
	room := make([]uint32, headWords+bodyWords)
	f.head, f.body.Words, f.body.Hook = room[:0:headWords], room[headWords:headWords], f.place
	f.outerScope = f.openScope()
	b.functions = append(b.functions, f)
	return f
}

// functionOf returns the function that has an id, or nil.
func (b *Builder) functionOf(id spirv.ID) *Function {
	if len(b.functions) > 0 && b.functions[0].id == id && id != 0 {
		return b.functions[0]
	}
	return b.laterFunctions[id]
}

func (f *Function) openScope() int32 {
	f.scope = int32(len(f.scopes))
	f.scopes = append(f.scopes, f.number)
	return f.scope
}

// Stream makes the function a [spirv.Sink].
func (f *Function) Stream() *spirv.Stream { return &f.body }

// ID returns the function's id, as Call takes it.
func (f *Function) ID() spirv.ID { return f.id }

// Block returns the label of the current block, as OpPhi takes it.
func (f *Function) Block() spirv.ID { return f.block }

// Param returns a parameter, counted from 0.
func (f *Function) Param(i int) spirv.ID {
	if i < 0 || i >= len(f.params) {
		return f.failf("there is no parameter %d; the function has %d, counted from 0", i, len(f.params))
	}
	return f.params[i]
}

// Mode gives an entry point an execution mode.
func (f *Function) Mode(mode spirv.ExecutionModeArgs) {
	row := f.grammar().Kind("ExecutionMode").Enumerant(uint32(mode.Value))
	if row != nil && slices.ContainsFunc(row.Parameters, func(p spirv.OperandInfo) bool { return p.Kind.Class == spirv.ClassID }) {
		spirv.OpExecutionModeId{EntryPoint: f.id, Mode: mode}.Emit(f)
		return
	}
	spirv.OpExecutionMode{EntryPoint: f.id, Mode: mode}.Emit(f)
}

// placeWithCare takes any instruction that is emitted to the function, with every check.
func (f *Function) placeWithCare(in spirv.Raw, form spirv.Form) spirv.ID {
	if !fitsInFunction(in, form) {
		return f.declare(in, form)
	}
	op, start := in.Opcode(), len(f.body.Words)
	id := f.body.Keep(in, form)
	if in = f.body.Words[start:]; !f.inspect(in, f) {
		return id
	}
	if problem := f.misplaced(in, form); problem != "" {
		return f.failf("%s %s", f.nameOf(op), problem)
	}
	if op == spirv.OpcodeFunctionEnd {
		f.ended, f.body.Words = true, f.body.Words[:start]
	} else if f.block == 0 || isVariable(in) {
		f.head, f.body.Words = append(f.head, in...), f.body.Words[:start]
	}
	d := definition{resultType(in, form.Traits), f.scope}
	switch {
	case op == spirv.OpcodeFunction:
		if f.id, f.result, d = id, d.typ, (definition{home: scopeOfFunctions}); f.number > 1 {
			set(&f.laterFunctions, id, f)
		}
	case op == spirv.OpcodeFunctionParameter:
		f.params = append(f.params, id)
	case op == spirv.OpcodeLabel:
		f.block, f.open, f.dead, d.home = id, true, false, f.outerScope
	case isVariable(in):
		d.home = f.outerScope
	case form.Traits&spirv.EndsBlock != 0:
		f.open = false
	case op == spirv.OpcodeExtInst:
		f.learnExtended(in)
	}
	if id != 0 {
		f.define(id, d)
	}
	f.makeRoom(0)
	return id
}

// misplaced says why the instruction that was last walked cannot come next, if it cannot.
func (f *Function) misplaced(in spirv.Raw, form spirv.Form) string {
	switch op, w := in.Opcode(), f.walker; {
	case f.ended:
		return "follows OpFunctionEnd"
	case op == spirv.OpcodeFunction:
		if f.id != 0 {
			return "cannot start inside a function; use the Builder's Function"
		}
	case op == spirv.OpcodeFunctionParameter:
		if f.block != 0 {
			return "must come before the first block; give its type to the Builder's Function"
		}
	case op == spirv.OpcodeLabel || op == spirv.OpcodeFunctionEnd:
		if f.open {
			return "follows a block that has no terminator; end that with a branch or a return"
		}
	case isVariable(in) && f.block != 0:
		for _, operand := range in[4:] {
			if f.definition(spirv.ID(operand)).home > 0 {
				return "has an Initializer that is not a constant; Store the value"
			}
		}
	case op == spirv.OpcodeReturn && f.open && f.declarationOf(f.result).op != spirv.OpcodeTypeVoid:
		return "gives no value, but the function's result is " + f.typeName(f.result)
	case op == spirv.OpcodeReturnValue && f.open && !f.mayBeOfType(spirv.ID(in[1]), f.result):
		return "gives " + f.describe(spirv.ID(in[1])) + ", but the function's result is " + f.typeName(f.result)
	case f.open, op == spirv.OpcodeLine, op == spirv.OpcodeNoLine:
	case form.Section != spirv.SectionAnywhere || w.Nested == nil || w.Nested.Section != spirv.SectionAnywhere:
		return "is outside any block, since the last has ended with a branch or a return; begin one with OpLabel"
	}
	return ""
}

// mayBeOfType leaves an id that is not defined yet to Finish.
func (b *Builder) mayBeOfType(value, typ spirv.ID) bool {
	return b.TypeOf(value) == typ || b.definition(value).home == undefined
}

// check finds what is left undone in the function.
func (f *Function) check() error {
	if !f.open || f.dead {
		return nil
	}
	remedy := "end it with Return"
	if f.declarationOf(f.result).op != spirv.OpcodeTypeVoid {
		remedy = "end every path with ReturnValue"
	}
	return fmt.Errorf("%s: the last block of the function that begins here has no terminator; %s", f.stream.CallerAmong(f.origin), remedy)
}

// size returns the most words that appendTo adds.
func (f *Function) size() int { return len(f.head) + f.fullWords + len(f.body.Words) + 2 }

// appendTo adds the whole function to a module.
func (f *Function) appendTo(module []uint32) []uint32 {
	module = append(module, f.head...)
	for _, part := range f.full {
		module = append(module, part...)
	}
	module = append(module, f.body.Words...)
	if f.open {
		module = append(module, 1<<16|uint32(spirv.OpcodeUnreachable))
	}
	return append(module, 1<<16|uint32(spirv.OpcodeFunctionEnd))
}

// appendWhole adds an instruction that cannot fail to encode.
func appendWhole(module []uint32, in spirv.Instruction) []uint32 {
	module, _ = in.Append(module)
	return module
}
