package sim

import (
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A lineage says which pointer arguments and variables, the roots, an integer may have been computed from. Addresses
// stay the true ones, so that slices can alias, and it is by its lineage that one is held to a slice.
// The zero lineage is that of no value at all.
type lineage struct {
	roots   uint64 // a bit for each
	plain   bool   // it may have no root
	foreign bool   // it may be a pointer that came through memory, or as a number
	wild    bool   // it may have been made from pointers in a way that leaves any address possible
}

// confined reports whether the value must lie in one of its roots.
func (l lineage) confined() bool { return l.roots != 0 && !l.plain && !l.wild }

func (l lineage) join(m lineage) lineage {
	return lineage{l.roots | m.roots, l.plain || m.plain, l.foreign || m.foreign, l.wild || m.wild}
}

// A node is a value whose lineage is wanted: a result, all the results that one register takes, or a function's parameter.
type node int32

// The nodes of every program.
const (
	numberNode  node = iota // any value that is not a pointer
	foreignNode             // any 64 bits from memory
	firstNode
)

// A derivation is one way in which a node gets a value.
type derivation struct {
	how      derivationKind
	to, a, b node
}

type derivationKind uint8

const (
	byChoice     derivationKind = iota // it is a or b
	bySum                              // or another way to move a pointer within its memory
	byDifference                       //
	byScrambling                       // any other arithmetic
)

func (how derivationKind) of(a, b lineage) lineage {
	either := a.join(b)
	switch {
	case how == byChoice:
		return either
	case a == lineage{} || b == lineage{}:
		return lineage{}
	case how == byScrambling:
		return lineage{plain: true, wild: either.wild || either.roots != 0}
	case how == byDifference && a.confined() && b.confined() && bits.OnesCount64(either.roots) == 1:
		return lineage{plain: true}
	case how == byDifference && (b.roots != 0 || a.roots != 0 && b.foreign), a.roots != 0 && b.roots != 0:
		return lineage{plain: true, wild: true}
	}
	either.plain = a.plain && b.plain
	either.foreign = either.foreign && either.plain
	return either
}

// A pedigree is how all of a program's integers derive from one another.
type pedigree struct {
	nodes       node
	derivations []derivation
	parameters  map[int]node // 64 bits of the kernel's parameters, by offset
	variables   []node       // by their index in program.extents
}

// solve completes the lineages of the nodes from those of the roots. It returns nil for code so tangled that this would take long.
func (p *pedigree) solve(lineages []lineage) []lineage {
	const mostPasses = 24
	lineages[numberNode], lineages[foreignNode] = lineage{plain: true}, lineage{plain: true, foreign: true}
	for range mostPasses {
		changed := false
		for _, step := range p.derivations {
			was := lineages[step.to]
			lineages[step.to] = was.join(step.how.of(lineages[step.a], lineages[step.b]))
			changed = changed || lineages[step.to] != was
		}
		if !changed {
			return lineages
		}
	}
	return nil
}

// lineageDecoder is the part of a decoder that makes the pedigree.
type lineageDecoder struct {
	symbolNodes    map[ptx.SymbolID]node
	paramAddresses map[node]uint64 // of the nodes that point into the kernel's parameters
	callsByPointer bool

	// These are for the function being decoded.
	registerNodes []registerNode
	labels        int32 // so far
}

func newLineageDecoder(p *program) lineageDecoder {
	p.pedigree.parameters = map[int]node{}
	return lineageDecoder{symbolNodes: map[ptx.SymbolID]node{}, paramAddresses: map[node]uint64{}}
}

// addExtent makes a range of shared, constant or local memory a root, which some symbols name.
func (d *decoder) addExtent(name string, space ptx.Space, address uint64, size int, symbols ...ptx.SymbolID) {
	p, n, from := d.program, d.newNode(), generic(space, address)
	p.extents, p.pedigree.variables = append(p.extents, extent{span{from, from + uint64(size)}, name}), append(p.pedigree.variables, n)
	for _, id := range symbols {
		d.lineages.symbolNodes[id] = n
	}
}

// A registerNode is all the values of a register, and the one that it holds from a write until the next label.
type registerNode struct {
	all, latest node
	labels      int32
}

func (d *decoder) newNode() node {
	d.program.pedigree.nodes++
	return firstNode + d.program.pedigree.nodes - 1
}

func (d *decoder) derive(to node, how derivationKind, a, b node) {
	p := &d.program.pedigree
	p.derivations = append(p.derivations, derivation{how, to, a, b})
}

func (d *decoder) include(to, from node) { d.derive(to, byChoice, from, from) }

func (d *decoder) derived(how derivationKind, a, b node) node {
	if a == b && (a == numberNode || how == byChoice) {
		return a
	}
	to := d.newNode()
	d.derive(to, how, a, b)
	return to
}

func (d *decoder) symbolNode(id ptx.SymbolID) node {
	if d.lineages.symbolNodes[id] == 0 {
		d.lineages.symbolNodes[id] = d.newNode()
	}
	return d.lineages.symbolNodes[id]
}

// startLineages begins a function, whose register parameters and results stand for their symbols.
func (d *decoder) startLineages(f *ptx.Function) {
	l := &d.lineages
	l.registerNodes, l.labels = resized(l.registerNodes, len(f.Registers)), 1
	clear(l.registerNodes)
	for i := 0; !f.Kernel && i < len(f.Registers); i++ {
		if id := f.Registers[i].Declaration; inSignature(f, id) {
			l.registerNodes[i].all = d.symbolNode(id)
		}
	}
}

func holdsAddresses(t ptx.Type) bool { return (t.Bits() == 32 || t.Bits() == 64) && !isFloat(t) }

// nodeOf returns the node of what an operand holds, or of the address that it names.
func (d *decoder) nodeOf(o ptx.Operand) node {
	switch o.Kind() {
	case ptx.RegisterOperand:
		if !holdsAddresses(o.Type()) {
			break
		}
		r := &d.lineages.registerNodes[o.Register()]
		if r.labels == d.lineages.labels || r.labels < 0 {
			return r.latest
		}
		if r.all == 0 {
			r.all = d.newNode()
		}
		return r.all
	case ptx.SymbolOperand, ptx.IndexedOperand:
		if n := d.lineages.symbolNodes[o.Symbol()]; n != 0 && slices.Contains([]ptx.Space{ptx.Shared, ptx.Const, ptx.Local}, d.module.Symbol(o.Symbol()).Space.Base()) {
			return n
		}
		return foreignNode
	}
	return numberNode
}

// assign notes that the instruction writes a node's value to an operand.
func (d *decoder) assign(o ptx.Operand, from node) {
	if o.Kind() != ptx.RegisterOperand || !holdsAddresses(o.Type()) {
		return
	}
	r, life := &d.lineages.registerNodes[o.Register()], &d.registers.lives[o.Register()]
	if life.writes == 1 && r.all == 0 {
		r.latest, r.labels = from, -1 // it never holds another
		return
	}
	if r.all == 0 {
		r.all = d.newNode()
	}
	if !life.temporary {
		d.include(r.all, from)
	}
	if d.template.guard != noGuard {
		from = d.derived(byChoice, from, d.nodeOf(o))
	}
	r.latest, r.labels = from, d.lineages.labels
}

// traceLineage adds the instruction to the pedigree.
func (d *decoder) traceLineage(x ptx.Instruction) {
	of := d.nodeOf
	switch x := x.(type) {
	case *ptx.Mov:
		if x.D.IsSet() && x.A.IsSet() {
			d.assign(x.D, d.moved(x.A))
			return
		}
	case *ptx.Cvta:
		d.assign(x.D, d.moved(x.A))
		return
	case *ptx.Cvt:
		if holdsAddresses(x.AType) && holdsAddresses(x.DType) {
			d.assign(x.D, of(x.A))
			return
		}
	case *ptx.Mapa:
		d.assign(x.D, of(x.A))
		return
	case *ptx.ShflSync:
		d.assign(x.D, d.inAnyLane(x.A))
		return
	case *ptx.Selp:
		d.assign(x.D, d.derived(byChoice, of(x.A), of(x.B)))
		return
	case *ptx.Add:
		if holdsAddresses(x.Type) {
			sum := d.derived(bySum, of(x.A), of(x.B))
			if address, ok := d.lineages.paramAddresses[of(x.A)]; ok && x.B.Kind() == ptx.IntOperand {
				d.lineages.paramAddresses[sum] = address + uint64(x.B.Value())
			}
			d.assign(x.D, sum)
			return
		}
	case *ptx.Or:
		d.assign(x.D, d.derived(bySum, of(x.A), of(x.B)))
		return
	case *ptx.Xor:
		d.assign(x.D, d.derived(bySum, of(x.A), of(x.B)))
		return
	case *ptx.Mad:
		if holdsAddresses(x.Type) {
			d.assign(x.D, d.derived(bySum, d.derived(byScrambling, of(x.A), of(x.B)), of(x.C)))
			return
		}
	case *ptx.Sub:
		if holdsAddresses(x.Type) {
			d.assign(x.D, d.derived(byDifference, of(x.A), of(x.B)))
			return
		}
	case *ptx.And:
		// A mask either aligns an address, or takes bits from it that are too few to be one.
		switch mask := uint64(x.B.Value()); {
		case x.B.Kind() == ptx.IntOperand && mask < sharedStart:
			d.assign(x.D, numberNode)
			return
		case x.B.Kind() == ptx.IntOperand && mask>>choose(flag(x.Type == ptx.B64), regionShift, rankShift-1)&1 != 0:
			d.assign(x.D, of(x.A))
			return
		}
	case *ptx.Ld:
		d.traceLoad(x)
		return
	case *ptx.St:
		for _, o := range either(x.B, x.BVec) {
			if d.isFrameParameter(x.A) {
				d.include(d.symbolNode(x.A.Symbol()), of(o))
			}
		}
		return
	case *ptx.Call:
		d.traceCall(x)
		return
	}
	d.traceAny()
}

// inAnyLane returns the node of what a register may hold in another lane, which may have come another way.
func (d *decoder) inAnyLane(o ptx.Operand) node {
	if n := d.nodeOf(o); o.Kind() != ptx.RegisterOperand || d.lineages.registerNodes[o.Register()].all == 0 {
		return n
	}
	return d.derived(byChoice, d.nodeOf(o), d.lineages.registerNodes[o.Register()].all)
}

// moved is nodeOf for an operand whose address may be taken.
func (d *decoder) moved(o ptx.Operand) node {
	switch {
	case d.isFrameParameter(o):
		d.include(d.symbolNode(o.Symbol()), foreignNode) // anything may be written through it
	case o.Kind() == ptx.SymbolOperand && d.homes[o.Symbol()].space == ptx.Param:
		n := d.newNode()
		d.include(n, numberNode)
		d.lineages.paramAddresses[n] = d.homes[o.Symbol()].address + uint64(o.Value())
		return n
	}
	return d.nodeOf(o)
}

// isFrameParameter reports whether an operand names a .param variable that a call passes.
func (d *decoder) isFrameParameter(o ptx.Operand) bool {
	return (o.Kind() == ptx.SymbolOperand || o.Kind() == ptx.IndexedOperand) &&
		d.homes[o.Symbol()].space == ptx.Local && d.module.Symbol(o.Symbol()).Space.Base() == ptx.Param
}

func (d *decoder) traceLoad(x *ptx.Ld) {
	address, isArgument := d.lineages.paramAddresses[d.nodeOf(x.A)]
	if x.A.Kind() == ptx.SymbolOperand {
		address, isArgument = d.homes[x.A.Symbol()].address, d.homes[x.A.Symbol()].space == ptx.Param
	}
	for i, o := range either(x.D, x.DVec) {
		switch p := &d.program.pedigree; {
		case d.isFrameParameter(x.A):
			d.assign(o, d.symbolNode(x.A.Symbol()))
		case x.Type.Bits() != 64:
			d.assign(o, numberNode)
		case isArgument:
			offset := int(address-paramStart) + int(x.A.Value()) + 8*i
			if p.parameters[offset] == 0 {
				p.parameters[offset] = d.newNode()
			}
			d.assign(o, p.parameters[offset])
		default:
			d.assign(o, foreignNode)
		}
	}
}

func (d *decoder) traceCall(x *ptx.Call) {
	var callee *ptx.Function
	if x.Func.Kind() == ptx.SymbolOperand {
		callee = d.module.Symbol(x.Func.Symbol()).Function
	} else if !d.lineages.callsByPointer {
		d.lineages.callsByPointer = true
		for _, f := range d.order {
			for _, id := range f.source.Params {
				d.include(d.symbolNode(id), foreignNode)
			}
		}
	}
	for i := 0; callee != nil && i < min(len(x.Args), len(callee.Params)); i++ {
		from := d.nodeOf(x.Args[i])
		if d.isFrameParameter(x.Args[i]) {
			from = d.symbolNode(x.Args[i].Symbol())
		}
		d.include(d.symbolNode(callee.Params[i]), from)
	}
	for i, o := range x.Results {
		from := foreignNode
		if d.functionOf[callee] != nil && i < len(callee.Results) {
			from = d.symbolNode(callee.Results[i])
		}
		if d.assign(o, from); d.isFrameParameter(o) {
			d.include(d.symbolNode(o.Symbol()), from)
		}
	}
}

// traceAny takes the results of an instruction to be scrambled from its inputs, unless they come from memory.
func (d *decoder) traceAny() {
	f, from := d.function.source, numberNode
	loads := ptx.Internal.Variant(d.inst).Effects.Reads&^ptx.CarryFlag != 0
	if loads {
		from = foreignNode
	}
	eachRegister(f, d.inst, func(register int, role ptx.Role) {
		if role != ptx.Out && !loads {
			if n := d.nodeOf(f.Register(register)); n != numberNode {
				from = d.derived(byScrambling, from, n)
			}
		}
		if role != ptx.In {
			d.assign(f.Register(register), from)
		}
	})
}
