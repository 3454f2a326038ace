package spvbuild

import (
	"fmt"
	"math"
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

	head *spirv.Stream // up to the last variable
	body *spirv.Stream
	full [][]uint32 // earlier parts of the body

	block      spirv.ID // the last label
	open       bool     // that block has no terminator yet
	dead       bool     // nothing branches to it
	ended      bool
	outerScope int32
	scope      int32
	loop       *loop      // the innermost
	uses       []spirv.ID // global variables and functions
}

// Function begins a function with a result type, which may be Void, and parameters of the given types.
func (b *Builder) Function(result spirv.ID, params ...spirv.ID) *Function {
	f := b.prototype(result, params)
	spirv.OpLabel{}.Emit(f)
	return f
}

// Import declares a function that is linked in by name, as an OpenCL builtin is.
func (b *Builder) Import(name string, result spirv.ID, params ...spirv.ID) spirv.ID {
	return b.Decorate(b.prototype(result, params).id, spirv.DecorationLinkageAttributesWith(name, spirv.LinkageTypeImport))
}

// EntryPoint begins an entry point. Only a kernel may have parameters.
func (b *Builder) EntryPoint(model spirv.ExecutionModel, name string, params ...spirv.ID) *Function {
	if len(params) > 0 && model != spirv.ExecutionModelKernel {
		b.failf("the shader %q has parameters, which only a kernel may; use PushConstants", name)
	}
	f := b.Function(b.Void(), params...)
	spirv.OpEntryPoint{ExecutionModel: model, EntryPoint: f.id, Name: name}.Emit(b)
	return f
}

// Compute begins a compute shader whose workgroups have x by y by z invocations.
func (b *Builder) Compute(name string, x, y, z uint32) *Function {
	if min(x, y, z) == 0 {
		b.failf("the workgroup is %dx%dx%d; each extent must be at least 1", x, y, z)
	}
	f := b.EntryPoint(spirv.ExecutionModelGLCompute, name)
	f.Mode(spirv.ExecutionModeLocalSizeWith(x, y, z))
	return f
}

// Kernel begins an OpenCL kernel with parameters of the given types.
func (b *Builder) Kernel(name string, params ...spirv.ID) *Function {
	return b.EntryPoint(spirv.ExecutionModelKernel, name, params...)
}

func (b *Builder) prototype(result spirv.ID, params []spirv.ID) *Function {
	b.requireTypes("a function's result and parameters", params...)
	f := b.newFunction()
	f.id = spirv.OpFunction{Type: result, FunctionType: spirv.OpTypeFunction{ReturnType: result, ParameterTypes: params}.Emit(b)}.Emit(f)
	for _, typ := range params {
		spirv.OpFunctionParameter{Type: typ}.Emit(f)
	}
	return f
}

func (b *Builder) newFunction() *Function {
	f := &Function{Builder: b, number: int32(len(b.functions) + 1), origin: b.stream.Callers(6), head: b.stream.Fork(), body: b.stream.Fork()}
	// One allocation is enough for a small function.
	room := make([]uint32, 96)
	f.head.Words, f.body.Words, f.body.Hook = room[:0:32], room[32:32], f.hook()
	f.outerScope = f.openScope()
	b.functions = append(b.functions, f)
	return f
}

func (f *Function) openScope() int32 {
	f.scope = int32(len(f.scopes))
	f.scopes = append(f.scopes, f.number)
	return f.scope
}

// Stream makes the function a [spirv.Sink].
func (f *Function) Stream() *spirv.Stream { return f.body }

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

// plainOpcodes covers the instructions that make up most of any function.
const plainOpcodes = 256

// A plainForm is learnt from the first instruction of an opcode. It says that another of up to length
// words needs nothing new, and is right if the function sees the ids in its words before idsEnd.
type plainForm struct{ length, idsEnd uint8 }

// sees reports whether an operand needs no more thought.
func (f *Function) sees(id spirv.ID) bool {
	home := f.definition(id).home
	if home < 0 {
		seenBy := f.declarations.at(uint(^home)).seenBy
		return seenBy == everybody || seenBy == f.number
	}
	return home == f.scope || f.scopes[home] == f.number
}

// recent remembers what has lately passed the checks, so that most operands cost one comparison.
type recent struct {
	operands [64]uint64 // an id and a scope that sees it
	types    [16]spirv.ID
}

func (r *recent) operand(id uint32, scope int32) (place *uint64, want uint64) {
	return &r.operands[id%uint32(len(r.operands))], uint64(scope)<<32 | uint64(id)
}

// hook returns the hook of the function's stream, which deals with plain instructions itself.
// It is a closure because a method value would add a call to each of them.
//
//go:noinline
func (f *Function) hook() func(spirv.Raw, spirv.Form) spirv.ID {
	b, body := f.Builder, f.body
	return func(in spirv.Raw, form spirv.Form) spirv.ID {
		op := uint16(in[0])
		if op >= plainOpcodes || len(in) > int(b.plain[op].length) || !f.open {
			return f.placeWithCare(in, form)
		}
		word := form.Traits.ResultWord()
		for i, idsEnd := word+1, min(len(in), int(b.plain[op].idsEnd)); i < idsEnd; i++ {
			if place, want := b.recent.operand(in[i], f.scope); *place != want {
				if !f.sees(spirv.ID(in[i])) {
					return f.placeWithCare(in, form)
				}
				*place = want
			}
		}
		var id spirv.ID
		if word != 0 {
			typ := spirv.ID(in[1])
			last := &b.recent.types[typ%spirv.ID(len(b.recent.types))]
			if in[word] != 0 || (*last != typ || typ == 0) && !b.declarationOf(typ).isType() {
				return f.placeWithCare(in, form)
			}
			id, *last = b.stream.NewID(), typ
			in[word] = uint32(id)
			place, want := b.recent.operand(uint32(id), f.scope)
			*place = want
			if page := uint(id / pageSize); page < uint(len(b.ids.list)) && id <= MaxID {
				b.ids.list[page][id%pageSize] = definition{typ, f.scope}
			} else {
				b.define(id, definition{typ, f.scope})
			}
		}
		end := len(body.Words) + len(in) // it lies there already
		// Most modules are one function, so the first takes a part at once.
		if body.Words = body.Words[:end]; cap(body.Words)-end < 64 && (end > firstPartWords/2 || f.number == 1) {
			f.beginPart()
		}
		return id
	}
}

// beginPart goes on with a large body in new memory, so that it is copied only by Finish.
// No part is ever used again, since the user may have kept the stream's Words.
func (f *Function) beginPart() {
	f.full, f.body.Words = append(f.full, f.body.Words), make([]uint32, 0, firstPartWords<<min(len(f.full), 4))
}

const firstPartWords = 1 << 9

func (f *Function) placeWithCare(in spirv.Raw, form spirv.Form) spirv.ID {
	if !fitsInFunction(in, form) {
		return f.declare(in, form)
	}
	op, to := in.Opcode(), f.body
	if f.block == 0 || isVariable(in) {
		to = f.head
	}
	start := len(to.Words)
	id := to.Keep(in, form)
	if in = to.Words[start:]; !f.inspect(in, f) {
		return id
	}
	if problem := f.misplaced(in, form); problem != "" {
		return f.failf("%s %s", f.nameOf(op), problem)
	}
	d := definition{resultType(in, form), f.scope}
	switch {
	case op == spirv.OpcodeFunction:
		f.id, f.result, f.functionOf[id], d = id, d.typ, f, definition{home: scopeOfFunctions}
	case op == spirv.OpcodeFunctionParameter:
		f.params = append(f.params, id)
	case op == spirv.OpcodeFunctionEnd:
		f.ended, to.Words = true, to.Words[:start]
	case op == spirv.OpcodeLabel:
		f.block, f.open, f.dead, d.home = id, true, false, f.outerScope
	case isVariable(in):
		d.home = f.outerScope
	case form.Traits&spirv.EndsBlock != 0:
		f.open = false
	default:
		f.learnPlainForm(f.walker.Info)
	}
	if id != 0 {
		f.define(id, d)
	}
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

func (b *Builder) learnPlainForm(info *spirv.InstructionInfo) {
	if info.Opcode >= plainOpcodes || info.Section != spirv.SectionFunction || b.needs.undecided != 0 || ruleFor(info) != nil {
		return
	}
	form := plainForm{1, 1}
	for _, operand := range info.Operands {
		class, end := operand.Kind.Class, form.length+1
		if operand.Quantifier == spirv.Repeated {
			end = math.MaxUint8
		}
		if class <= spirv.ClassID && form.idsEnd == form.length && enumKindOf(operand.Kind) == "" {
			form.idsEnd = end
		} else if class != spirv.ClassInteger {
			break
		}
		form.length = end
	}
	b.plain[info.Opcode] = form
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

func (f *Function) size() int {
	size := len(f.head.Words) + len(f.body.Words) + 2
	for _, part := range f.full {
		size += len(part)
	}
	return size
}

// appendTo adds the whole function to a module.
func (f *Function) appendTo(module []uint32) []uint32 {
	module = append(module, f.head.Words...)
	for _, part := range f.full {
		module = append(module, part...)
	}
	module = append(module, f.body.Words...)
	if f.open {
		module = appendWhole(module, &spirv.OpUnreachable{})
	}
	return appendWhole(module, &spirv.OpFunctionEnd{})
}

// appendWhole adds an instruction that cannot fail to encode.
func appendWhole(module []uint32, in spirv.Instruction) []uint32 {
	module, _ = in.Append(module)
	return module
}
