package spvasm

import (
	"bytes"
	"strings"

	"github.com/gpuisa/gpuisa/isa/spirv"
)

// names says how ids are written. The zero value writes them all as numbers.
type names struct {
	of   spirv.IDTable[nameIndex]
	list []string
}

// nameIndex is one of the two constants, or firstName plus a place in the list.
type nameIndex uint32

const (
	unnamed  nameIndex = iota
	numbered           // the id is written as its own number, which no other id may then take as a name
	firstName
)

// name returns "" for an id that is written as its number.
func (n *names) name(id spirv.ID) string {
	if len(n.list) == 0 {
		return ""
	}
	if index := n.of.Get(id); index >= firstName {
		return n.list[index-firstName]
	}
	return ""
}

func (n *names) append(out []byte, id spirv.ID) []byte {
	if name := n.name(id); name != "" {
		return append(out, name...)
	}
	return appendDecimal(out, uint32(id))
}

// maxName is spirv-dis's limit on a friendly name, above which an id keeps its number.
// The names of nested types contain each other, so without it a few of them could fill any memory.
const maxName = 256

// namer gives ids the friendly names of spirv-dis: the first suggestion for an
// id wins, and a name that another id has gets _0, _1 and so on.
type namer struct {
	names
	walker    *spirv.Walker
	taken     map[string]struct{}
	suffixes  map[string]uint32 // for each name that was wanted twice, the first suffix that may be free
	hasDigits bool              // some name in the list is a number
	storage   strings.Builder
	scratch   []byte
}

// friendlyNames names a module's ids, which may be used before they are defined.
// It stops at a mistake, which printing will find again.
func friendlyNames(grammar *spirv.Grammar, words []uint32, ids int) names {
	count := likelyNames(grammar, words)
	n := namer{
		names:  names{of: spirv.NewIDTable[nameIndex](ids), list: make([]string, 0, count)},
		walker: spirv.NewWalker(grammar, ids), taken: make(map[string]struct{}, count), suffixes: map[string]uint32{},
	}
	for {
		in, rest, err := spirv.Cut(words)
		info := grammar.Instruction(in.Opcode())
		if err != nil || info == nil || len(in) <= info.Traits.ResultWord() || maySuggest(info) && n.walker.Walk(in) != nil {
			return n.names
		}
		n.visit(info, in)
		words = rest
	}
}

// likelyNames counts the names and declarations before the first function. A map that grows costs more than this does.
func likelyNames(grammar *spirv.Grammar, words []uint32) (count int) {
	for {
		in, rest, err := spirv.Cut(words)
		info := grammar.Instruction(in.Opcode())
		if err != nil || info == nil || info.Section == spirv.SectionFunction {
			return count
		}
		if info.Opcode == spirv.OpcodeName || info.Section == spirv.SectionGlobals && len(in) > 2 {
			count++
		}
		words = rest
	}
}

// maySuggest is false for most of a module, which then needs no walking.
func maySuggest(info *spirv.InstructionInfo) bool { return info.Section <= spirv.SectionGlobals }

// visit names what an instruction defines or describes.
func (n *namer) visit(info *spirv.InstructionInfo, in spirv.Raw) {
	at := info.Traits.ResultWord()
	if info.Opcode == spirv.OpcodeName || info.Opcode == spirv.OpcodeDecorate {
		at = 1
	}
	id := spirv.ID(in[at])
	if at == 0 || n.of.Get(id) != unnamed {
		return
	}
	var name []byte
	if maySuggest(info) {
		name = n.suggest(n.scratch[:0], in)
	}
	switch {
	case len(name) > 0 && len(name) <= maxName:
		n.save(id, name)
	case len(name) == 0 && info.Traits&spirv.HasResult == 0:
	case n.hasDigits:
		n.save(id, appendDecimal(n.scratch[:0], uint32(id)))
	default:
		n.of.Set(id, numbered)
	}
}

func (n *namer) save(id spirv.ID, name []byte) {
	for i, c := range name {
		if !isNameByte(c) {
			name[i] = '_'
		}
	}
	number, isNumber := plainDecimal(name)
	n.hasDigits = n.hasDigits || isNumber
	stored, free := n.claim(name)
	if !free || isNumber && n.of.Get(spirv.ID(number)) == numbered {
		base, suffix := stored, n.suffixes[stored]
		for free = false; !free; suffix++ {
			name = appendDecimal(append(name[:len(base)], '_'), suffix)
			stored, free = n.claim(name)
		}
		n.suffixes[base] = suffix
	}
	n.of.Set(id, firstName+nameIndex(len(n.list)))
	n.list, n.scratch = append(n.list, stored), name
}

// claim keeps a name, and reports whether it was free. That takes one visit to the map, not two.
func (n *namer) claim(name []byte) (stored string, free bool) {
	if n.storage.Cap()-n.storage.Len() < len(name) { // growing it would copy names that are still held
		size := max(len(name), min(2*n.storage.Cap()+512, 64<<10))
		n.storage.Reset()
		n.storage.Grow(size)
	}
	n.storage.Write(name)
	stored, before := n.storage.String()[n.storage.Len()-len(name):], len(n.taken)
	n.taken[stored] = struct{}{}
	return stored, len(n.taken) > before
}

// suggest appends the name that an instruction suggests, if there is one.
func (n *namer) suggest(name []byte, in spirv.Raw) []byte {
	text := func(s string) { name = append(name, s...) }
	number := func(at int) { name = appendDecimal(name, in[at]) }
	id := func(at int) { name = n.append(name, spirv.ID(in[at])) }
	operand := func(index int) {
		o := n.walker.Operands[index]
		if o.Class == spirv.ClassEnum {
			text(o.Kind.Enumerant(in[o.Offset]).Name)
		} else if s, _ := spirv.StringBytes(in[o.Offset:]); len(s) > 0 {
			name = append(name, s...)
		} else {
			text("_")
		}
	}

	switch info := n.walker.Info; info.Opcode {
	case spirv.OpcodeName:
		operand(1)
	case spirv.OpcodeDecorate:
		if spirv.Decoration(in[2]) == spirv.DecorationBuiltIn {
			return appendBuiltInName(name, spirv.BuiltIn(in[3]))
		}
	case spirv.OpcodeTypeVoid:
		text("void")
	case spirv.OpcodeTypeBool:
		text("bool")
	case spirv.OpcodeTypeInt, spirv.OpcodeTypeFloat:
		scalar, _ := n.walker.NumberType(spirv.ID(in[1]))
		text(scalarName(scalar))
	case spirv.OpcodeTypeVector:
		text("v")
		number(3)
		id(2)
	case spirv.OpcodeTypeMatrix:
		text("mat")
		number(3)
		id(2)
	case spirv.OpcodeTypeArray:
		text("_arr_")
		id(2)
		text("_")
		id(3)
	case spirv.OpcodeTypeRuntimeArray:
		text("_runtimearr_")
		id(2)
	case spirv.OpcodeTypeNodePayloadArrayAMDX:
		text("_payloadarr_")
		id(2)
	case spirv.OpcodeTypePointer:
		text("_ptr_")
		operand(1)
		text("_")
		id(3)
	case spirv.OpcodeTypeUntypedPointerKHR:
		text("_ptr_")
		operand(1)
	case spirv.OpcodeTypePipe:
		text("Pipe")
		operand(1)
	case spirv.OpcodeTypeEvent, spirv.OpcodeTypeDeviceEvent, spirv.OpcodeTypeReserveId, spirv.OpcodeTypeQueue,
		spirv.OpcodeTypePipeStorage, spirv.OpcodeTypeNamedBarrier:
		text(strings.TrimPrefix(info.Name, "OpType"))
	case spirv.OpcodeTypeOpaque:
		text("Opaque_")
		operand(1)
	case spirv.OpcodeTypeStruct:
		text("_struct_")
		number(1)
	case spirv.OpcodeConstantTrue:
		text("true")
	case spirv.OpcodeConstantFalse:
		text("false")
	case spirv.OpcodeConstant:
		id(1)
		text("_")
		if scalar, _ := n.walker.LiteralType(in); hasLiterals(scalar) {
			name = appendNumber(name, scalar, in[3:])
		}
		for i := bytes.IndexByte(name, '-'); i >= 0; i = bytes.IndexByte(name, '-') {
			name[i] = 'n'
		}
	}
	return name
}

func scalarName(t spirv.NumberType) string {
	width := string(appendDecimal(nil, t.Width))
	if t.Float {
		if format := floatFormatOf(t); format != nil {
			return format.name
		}
		return "fp" + width
	}
	name, usual := map[uint32]string{8: "char", 16: "short", 32: "int", 64: "long"}[t.Width]
	switch {
	case usual && t.Signed:
		return name
	case usual:
		return "u" + name
	case t.Signed:
		return "i" + width
	}
	return "u" + width
}

// appendBuiltInName appends the name in GLSL or OpenCL, for the builtins that spirv-dis names.
func appendBuiltInName(name []byte, builtIn spirv.BuiltIn) []byte {
	switch builtIn {
	case spirv.BuiltInPosition, spirv.BuiltInPointSize, spirv.BuiltInClipDistance, spirv.BuiltInCullDistance,
		spirv.BuiltInVertexId, spirv.BuiltInInstanceId, spirv.BuiltInPrimitiveId, spirv.BuiltInInvocationId,
		spirv.BuiltInLayer, spirv.BuiltInViewportIndex, spirv.BuiltInTessLevelOuter, spirv.BuiltInTessLevelInner,
		spirv.BuiltInTessCoord, spirv.BuiltInPatchVertices, spirv.BuiltInFragCoord, spirv.BuiltInPointCoord,
		spirv.BuiltInFrontFacing, spirv.BuiltInSampleId, spirv.BuiltInSamplePosition, spirv.BuiltInSampleMask,
		spirv.BuiltInFragDepth, spirv.BuiltInHelperInvocation, spirv.BuiltInNumWorkgroups, spirv.BuiltInWorkgroupSize,
		spirv.BuiltInWorkgroupId, spirv.BuiltInLocalInvocationId, spirv.BuiltInGlobalInvocationId,
		spirv.BuiltInLocalInvocationIndex, spirv.BuiltInVertexIndex, spirv.BuiltInInstanceIndex, spirv.BuiltInBaseInstance:
		glsl := strings.Replace(strings.Replace(builtIn.String(), "Id", "ID", 1), "group", "Group", 1)
		return append(append(name, "gl_"...), glsl...)
	case spirv.BuiltInWorkDim, spirv.BuiltInGlobalSize, spirv.BuiltInEnqueuedWorkgroupSize, spirv.BuiltInGlobalOffset,
		spirv.BuiltInGlobalLinearId, spirv.BuiltInSubgroupSize, spirv.BuiltInSubgroupMaxSize, spirv.BuiltInNumSubgroups,
		spirv.BuiltInNumEnqueuedSubgroups, spirv.BuiltInSubgroupId, spirv.BuiltInSubgroupLocalInvocationId:
		return append(name, builtIn.String()...)
	case spirv.BuiltInSubgroupEqMask, spirv.BuiltInSubgroupGeMask, spirv.BuiltInSubgroupGtMask,
		spirv.BuiltInSubgroupLeMask, spirv.BuiltInSubgroupLtMask:
		return append(append(name, builtIn.String()...), "KHR"...)
	}
	return name
}
