package kernel

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// ptxTarget spells the vocabulary on ptxbuild. Its constants are literals.
type ptxTarget struct {
	f           *ptxbuild.Function
	arrays      int
	sharedBytes int
}

func (p *ptxTarget) fail(err error)                { p.f.Fail(err) }
func (p *ptxTarget) setThreads(threads int)        { p.f.Block(threads) }
func (p *ptxTarget) build() (device.Kernel, error) { return p.f.Build() }

func (p *ptxTarget) constant(t dtype.Type, bits uint64) reg {
	switch t {
	case dtype.F32:
		return reg{ptx: ptx.ImmF32(math.Float32frombits(uint32(bits)))}
	case dtype.F64:
		return reg{ptx: ptx.ImmF64(math.Float64frombits(bits))}
	case dtype.I32:
		return reg{ptx: ptx.Imm(int32(bits))}
	case dtype.I64:
		return reg{ptx: ptx.Imm(int64(bits))}
	}
	return reg{ptx: ptx.Imm(bits)}
}

// register puts a literal in a register, from which a helper can tell the type.
func (p *ptxTarget) register(t dtype.Type, x reg) ptx.Operand {
	if x.ptx.IsRegister() || t == truth {
		return x.ptx
	}
	return p.f.Var(nvidia.PTXType(t), x.ptx)
}

var (
	ptxUnary = map[op]func(*ptxbuild.Function, ptx.Operand) ptx.Operand{
		opNeg: (*ptxbuild.Function).Neg, opAbs: (*ptxbuild.Function).Abs, opNot: (*ptxbuild.Function).Not,
		opOnesCount: (*ptxbuild.Function).OnesCount, opLeadingZeros: (*ptxbuild.Function).LeadingZeros,
		opFloor: (*ptxbuild.Function).Floor, opCeil: (*ptxbuild.Function).Ceil, opTrunc: (*ptxbuild.Function).Trunc, opRound: (*ptxbuild.Function).RoundToEven,
		opSqrt: (*ptxbuild.Function).Sqrt, opRsqrt: (*ptxbuild.Function).Rsqrt, opRcp: (*ptxbuild.Function).Rcp,
		opExp2: (*ptxbuild.Function).Exp2, opLog2: (*ptxbuild.Function).Log2, opSin: (*ptxbuild.Function).Sin, opCos: (*ptxbuild.Function).Cos,
	}
	ptxBinary = map[op]func(*ptxbuild.Function, ptx.Operand, ptx.Operand) ptx.Operand{
		opAdd: (*ptxbuild.Function).Add, opSub: (*ptxbuild.Function).Sub, opMul: (*ptxbuild.Function).Mul, opMulHi: (*ptxbuild.Function).MulHi,
		opDiv: (*ptxbuild.Function).Div, opRem: (*ptxbuild.Function).Rem, opMin: (*ptxbuild.Function).Min, opMax: (*ptxbuild.Function).Max,
		opAnd: (*ptxbuild.Function).And, opOr: (*ptxbuild.Function).Or, opXor: (*ptxbuild.Function).Xor,
		opShl: (*ptxbuild.Function).Shl, opShr: (*ptxbuild.Function).Shr,
	}
	ptxComparisons = map[op]ptx.Cmp{opEqual: ptx.CmpEQ, opNotEqual: ptx.CmpNE, opLess: ptx.CmpLT, opLessEqual: ptx.CmpLE}
	ptxCombiners   = map[op]ptx.Op{opAdd: ptx.OpAdd, opMin: ptx.OpMin, opMax: ptx.OpMax, opAnd: ptx.OpAnd, opOr: ptx.OpOr, opXor: ptx.OpXor, opSwap: ptx.OpExch}
)

func (p *ptxTarget) apply(o op, t dtype.Type, x ...reg) reg {
	f, first := p.f, p.register(t, x[0])
	switch {
	case len(x) == 1:
		return reg{ptx: ptxUnary[o](f, first)}
	case o == opMulAdd:
		return reg{ptx: f.Mad(first, x[1].ptx, x[2].ptx)}
	case o == opSelect:
		return reg{ptx: f.Select(x[2].ptx, first, x[1].ptx)}
	case o == opNotEqual && t.IsFloat():
		return reg{ptx: f.Compare(ptx.CmpNEU, first, x[1].ptx)}
	case ptxBinary[o] == nil:
		return reg{ptx: f.Compare(ptxComparisons[o], first, x[1].ptx)}
	}
	return reg{ptx: ptxBinary[o](f, first, x[1].ptx)}
}

func (p *ptxTarget) convert(to, from dtype.Type, x reg) reg {
	return reg{ptx: p.f.Convert(nvidia.PTXType(to), p.register(from, x))}
}

// saturates is false where cvt makes something other than 0 of a NaN.
func (p *ptxTarget) saturates(to, from dtype.Type) bool { return to.Bits() == 32 && from == dtype.F32 }

func (p *ptxTarget) bitcast(to, from dtype.Type, x reg) reg {
	return reg{ptx: p.f.Bitcast(nvidia.PTXType(to), p.register(from, x))}
}

// ptxPairs has the types that one instruction converts two of.
var ptxPairs = map[dtype.Type]ptx.Type{dtype.F16: ptx.F16x2, dtype.BF16: ptx.BF16x2, dtype.E4M3: ptx.E4M3x2, dtype.E5M2: ptx.E5M2x2}

// fromCode returns the low bits of a U32 as a register of a type, and code is its inverse.
func (p *ptxTarget) fromCode(t ptx.Type, code ptx.Operand) ptx.Operand {
	if bits := t.Register().Bits(); bits < 32 {
		code = p.f.Convert(ptx.TypeOf(ptx.UnsignedKind, bits), code)
	}
	return p.f.Bitcast(t, code)
}

func (p *ptxTarget) code(x ptx.Operand) ptx.Operand {
	if x = p.f.Bitcast(ptx.TypeOf(ptx.UnsignedKind, x.Type().Register().Bits()), x); x.Type() == ptx.U32 {
		return x
	}
	return p.f.Convert(ptx.U32, x)
}

func (p *ptxTarget) decode(t dtype.Type, codes reg, n int) []reg {
	f, word, values := p.f, p.register(dtype.U32, codes), make([]reg, n)
	var lanes []ptx.Operand
	switch {
	case t == dtype.BF16:
		values[0].ptx = f.Bitcast(ptx.F32, f.Shl(word, ptx.Imm(16)))
		if n == 2 {
			values[1].ptx = f.Bitcast(ptx.F32, f.And(word, ptx.Imm(uint32(0xffff0000))))
		}
		return values
	case t == dtype.F16:
		lanes = f.Unpack(f.Bitcast(ptx.F16x2, word))
	case ptxPairs[t] != 0 && f.Target().Has(ptx.SM89):
		lanes = f.Unpack(f.Convert(ptx.F16x2, p.fromCode(ptxPairs[t], word)))
	default:
		// FP6 and UE4M3 leave the top of their byte unused.
		width := bits.Len32(max(t.Format().NaN(), t.Format().FromFloat32(-1)))
		for i := range n {
			lanes = append(lanes, p.fromCode(nvidia.PTXType(t), f.ExtractBits(word, ptx.Imm(i*storedBits(t)), ptx.Imm(width))))
		}
	}
	for i := range values {
		values[i].ptx = f.Convert(ptx.F32, lanes[i])
	}
	return values
}

func (p *ptxTarget) encode(t dtype.Type, values []reg) reg {
	f, low := p.f, p.register(dtype.F32, values[0])
	switch {
	case len(values) == 1:
		return reg{ptx: p.code(f.Convert(nvidia.PTXType(t), low))}
	case ptxPairs[t] != 0:
		return reg{ptx: p.code(f.Pack(ptxPairs[t], low, p.register(dtype.F32, values[1])))}
	}
	return reg{ptx: f.Or(p.encode(t, values[:1]).ptx, f.Shl(p.encode(t, values[1:]).ptx, ptx.Imm(storedBits(t))))}
}

func (p *ptxTarget) variable(t dtype.Type, initial reg) (func() reg, func(reg)) {
	typ := nvidia.PTXType(t)
	v := p.f.Var(typ, initial.ptx)
	return func() reg { return reg{ptx: p.f.Var(typ, v)} }, func(x reg) { p.f.Assign(v, x.ptx) }
}

func (p *ptxTarget) branch(condition reg, then, otherwise func()) {
	if otherwise == nil {
		p.f.If(condition.ptx, then)
	} else {
		p.f.IfElse(condition.ptx, then, otherwise)
	}
}

func (p *ptxTarget) count(t dtype.Type, from, to, step reg, body func(reg)) {
	p.f.For(p.register(t, from), to.ptx, step.ptx, func(i ptx.Operand) { body(reg{ptx: i}) })
}

func (p *ptxTarget) repeat(condition func() reg, body func()) {
	p.f.While(func() ptx.Operand { return condition().ptx }, body)
}

func (p *ptxTarget) jump(to jump) {
	switch to {
	case jumpBreak:
		p.f.Break()
	case jumpContinue:
		p.f.Continue()
	case jumpReturn:
		ptx.Ret{}.Emit(p.f)
	}
}

func (p *ptxTarget) place(which place) reg {
	f, warp := p.f, ptx.Imm(nvidia.WarpSize)
	switch which {
	case placeThread:
		return reg{ptx: f.Var(ptx.U32, ptx.TidX)}
	case placeBlock:
		return reg{ptx: f.Var(ptx.U32, ptx.CtaidX)}
	case placeLane:
		return reg{ptx: f.Rem(ptx.TidX, warp)}
	case placeSubgroup:
		return reg{ptx: f.Div(ptx.TidX, warp)}
	case placeSubgroups:
		return reg{ptx: f.Div(ptx.NtidX, warp)}
	}
	return reg{ptx: warp}
}

func (p *ptxTarget) barrier() { p.f.SyncBlock() }

func (p *ptxTarget) gather(o op, over group, t dtype.Type, x reg) reg {
	switch v := p.register(t, x); {
	case o == opScan && over == overBlock:
		return reg{ptx: p.f.BlockScan(v)}
	case o == opScan:
		return reg{ptx: p.f.WarpScan(v)}
	case over == overBlock:
		return reg{ptx: p.f.BlockReduce(ptxCombiners[o], v)}
	case over == overSubgroup:
		return reg{ptx: p.f.WarpReduce(ptxCombiners[o], v)}
	default:
		return reg{ptx: p.f.LanesReduce(ptxCombiners[o], v, int(over))}
	}
}

func (p *ptxTarget) shuffle(t dtype.Type, x, lane reg) reg {
	return reg{ptx: p.f.Shuffle(ptx.ShuffleIdx, p.register(t, x), lane.ptx)}
}

// kept returns what gives the last result of compute while that is in scope, and computes it again elsewhere.
func (p *ptxTarget) kept(compute func() ptx.Operand) func() ptx.Operand {
	last := compute()
	return func() ptx.Operand {
		if !p.f.InScope(last) {
			last = compute()
		}
		return last
	}
}

// ptxName keeps a user's name apart from PTX's own words, and from those of a kernel's author.
func ptxName(name string) string { return "$" + name }

func (p *ptxTarget) param(name string, t dtype.Type) func() reg {
	read := p.kept(p.f.LateParam(ptxName(name), nvidia.PTXType(t)))
	return func() reg { return reg{ptx: read()} }
}

func (p *ptxTarget) global(name string, unit int) memory {
	read := p.f.LateParam(ptxName(name), ptx.U64)
	return &ptxMemory{p, ptx.Global, unit, p.kept(func() ptx.Operand {
		pointer := read()
		ptx.Cvta{To: true, Space: ptx.Global, Type: ptx.U64, D: pointer, A: pointer}.Emit(p.f)
		return pointer
	})}
}

func (p *ptxTarget) shared(name string, unit, count int) memory {
	// Reductions take static shared memory too, so a large array goes to the launch's.
	roomForStatic := nvidia.StaticSharedBytes - 4096
	var base ptx.Operand
	if p.sharedBytes += unit * count; p.sharedBytes > roomForStatic {
		base = p.f.DynamicShared(unit*count, widestAccess)
	} else {
		p.arrays++
		base = p.f.Shared(fmt.Sprint(ptxName(name), "$", p.arrays), unit*count, widestAccess)
	}
	return &ptxMemory{p, ptx.Shared, unit, func() ptx.Operand { return base }}
}

type ptxMemory struct {
	*ptxTarget
	space ptx.Space
	unit  int
	base  func() ptx.Operand
}

func (m *ptxMemory) address(at address) ptx.Operand {
	address := m.base()
	for _, part := range [...]Value{at.start, at.index} {
		if part.IsSet() {
			address = m.f.Index(address, part.regs[0].ptx, m.unit)
		}
	}
	return address.Offset(int64(at.bytes))
}

func (m *ptxMemory) load(at address, t dtype.Type, n int) []reg {
	if isNarrow(t) {
		address, word := m.address(at), m.f.Reg(ptx.U32)
		ptx.Ld{Space: m.space, Type: nvidia.PTXType(t), D: word, A: address}.Emit(m.f)
		return []reg{{ptx: m.f.Var(ptx.U32, word)}}
	}
	values := make([]reg, n)
	for i, r := range m.f.LoadVector(m.space, nvidia.PTXType(t), n, m.address(at)) {
		values[i].ptx = r
	}
	return values
}

func (m *ptxMemory) store(at address, t dtype.Type, values []reg) {
	registers := make([]ptx.Operand, len(values))
	for i, v := range values {
		registers[i] = m.register(regType(t), v)
	}
	if isNarrow(t) {
		ptx.St{Space: m.space, Type: nvidia.PTXType(t), A: m.address(at), B: registers[0]}.Emit(m.f)
	} else {
		m.f.Store(m.space, m.address(at), registers...)
	}
}

func (m *ptxMemory) atomic(o op, at address, t dtype.Type, x ...reg) reg {
	if o == opCompareAndSwap {
		return reg{ptx: m.f.CompareAndSwap(m.space, m.address(at), x[1].ptx, m.register(t, x[0]))}
	}
	return reg{ptx: m.f.Atomic(ptxCombiners[o], m.space, m.address(at), m.register(t, x[0]))}
}
