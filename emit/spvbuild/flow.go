package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// A target is a block that is yet to come.
type target struct {
	label   spirv.ID
	reached bool
}

type loop struct{ next, exit target }

func (f *Function) newTarget() target { return target{label: f.body.NewID()} }

// reach returns the label for a branch from the current block.
func (f *Function) reach(t *target) spirv.ID {
	t.reached = t.reached || !f.dead
	return t.label
}

func (f *Function) begin(t target) {
	f.write(!f.ended, spirv.OpcodeLabel, t.label)
	f.dead = !t.reached
}

func (f *Function) branch(to *target) { f.write(true, spirv.OpcodeBranch, f.reach(to)) }

func (f *Function) branchOn(condition spirv.ID, yes, no *target) {
	f.write(f.sees(condition), spirv.OpcodeBranchConditional, condition, f.reach(yes), f.reach(no))
}

// mergeAt says where the arms of the branch that follows meet again.
func (f *Function) mergeAt(t target) {
	f.write(true, spirv.OpcodeSelectionMerge, t.label, spirv.ID(spirv.SelectionControlNone))
}

// nest runs a body whose values cannot be used after it.
func (f *Function) nest(body func()) {
	outer := f.scope
	inner := f.openScope()
	if body != nil {
		body()
	}
	f.scope, f.scopes[inner] = outer, nobody
}

// arm writes a body that begins at one block and, unless it leaves in another way, goes on to a second.
func (f *Function) arm(start target, body func(), next *target) {
	f.begin(start)
	f.nest(body)
	if f.open {
		f.branch(next)
	}
}

func (f *Function) requireCondition(helper string, condition spirv.ID) {
	if f.declarationOf(f.TypeOf(condition)).op != spirv.OpcodeTypeBool {
		f.failf("%s: the condition is %s, and must be a bool", helper, f.describe(condition))
	}
}

// If runs what then emits only where the condition holds. As in Go, the values that a body
// computes cannot be used after it; a [Function.Variable] carries them out.
func (f *Function) If(condition spirv.ID, then func()) { f.IfElse(condition, then, nil) }

// IfElse runs what then emits where the condition holds, and what otherwise emits elsewhere.
func (f *Function) IfElse(condition spirv.ID, then, otherwise func()) {
	f.requireCondition("If", condition)
	yes, merge := f.newTarget(), f.newTarget()
	no := &merge
	if otherwise != nil {
		no = new(f.newTarget())
	}
	f.mergeAt(merge)
	f.branchOn(condition, &yes, no)
	f.arm(yes, then, &merge)
	if otherwise != nil {
		f.arm(*no, otherwise, &merge)
	}
	f.begin(merge)
}

// A Case is one arm of a Switch. One with no values is the default.
type Case struct {
	Values []int64
	Body   func()
}

// Switch runs the case that has the value of an integer, or else the default if there is one.
// No case falls through to the next.
func (f *Function) Switch(selector spirv.ID, cases ...Case) {
	typ := f.TypeOf(selector)
	if f.declarationOf(typ).op != spirv.OpcodeTypeInt {
		f.failf("Switch: the selector is %s, and must be an integer", f.describe(selector))
	}
	merge, arms, taken := f.newTarget(), make([]target, len(cases)), map[int64]bool{}
	choice := spirv.OpSwitch{Selector: selector, Wide: f.declarationOf(typ).width > 32}
	for i, c := range cases {
		arms[i] = f.newTarget()
		label := f.reach(&arms[i])
		if len(c.Values) == 0 {
			if choice.Default != 0 {
				f.failf("Switch: two cases have no values, and only one can be the default")
			}
			choice.Default = label
		}
		for _, value := range c.Values {
			if taken[value] {
				f.failf("Switch: the value %d is given twice", value)
			}
			taken[value] = true
			choice.Cases = append(choice.Cases, spirv.Case{Literal: f.integerLiteral(typ, value).Bits, Label: label})
		}
	}
	if choice.Default == 0 {
		choice.Default = f.reach(&merge)
	}
	f.mergeAt(merge)
	choice.Emit(f)
	for i, c := range cases {
		f.arm(arms[i], c.Body, &merge)
	}
	f.begin(merge)
}

// Loop repeats a body until it breaks or returns. Hints, such as LoopControlUnroll, are for the driver.
func (f *Function) Loop(body func(), hints ...spirv.LoopControl) { f.While(nil, body, hints...) }

// While repeats a body for as long as the bool holds that condition computes before each round.
func (f *Function) While(condition func() spirv.ID, body func(), hints ...spirv.LoopControl) {
	f.repeat(loopParts{condition: condition, body: body}, hints)
}

// loopParts write the blocks of a loop. Any may be nil.
type loopParts struct {
	header    func(latch spirv.ID)
	condition func() spirv.ID
	body      func()
	latch     func()
}

func (f *Function) repeat(parts loopParts, hints []spirv.LoopControl) {
	header, start := f.newTarget(), f.newTarget()
	l, outer := loop{f.newTarget(), f.newTarget()}, f.loop
	merge := spirv.OpLoopMerge{MergeBlock: l.exit.label, ContinueTarget: l.next.label}
	for _, hint := range hints {
		merge.LoopControl.Mask |= hint
	}
	f.branch(&header)
	f.begin(header)
	if parts.header != nil {
		parts.header(l.next.label)
	}
	if len(hints) == 0 {
		f.write(true, spirv.OpcodeLoopMerge, l.exit.label, l.next.label, spirv.ID(spirv.LoopControlNone))
	} else {
		merge.Emit(f)
	}
	f.branch(&start)

	f.loop = l
	f.arm(start, func() {
		// The test has blocks of its own, since a header is one block and a condition may branch.
		if parts.condition != nil {
			condition, round := parts.condition(), f.newTarget()
			f.requireCondition("While", condition)
			f.branchOn(condition, &round, &f.loop.exit)
			f.begin(round)
		}
		f.nest(parts.body)
	}, &f.loop.next)
	l, f.loop = f.loop, outer

	f.arm(l.next, parts.latch, &header)
	f.begin(l.exit)
}

// Break leaves the innermost loop, from inside a Switch too.
func (f *Function) Break() {
	if f.inLoop("Break") {
		f.branch(&f.loop.exit)
	}
}

// Continue goes on with the next round of the innermost loop.
func (f *Function) Continue() {
	if f.inLoop("Continue") {
		f.branch(&f.loop.next)
	}
}

func (f *Function) inLoop(helper string) bool {
	if f.loop.exit.label == 0 {
		f.failf("%s is outside any Loop, While or For", helper)
	}
	return f.loop.exit.label != 0
}

// Return leaves a function whose result type is Void.
func (f *Function) Return() {
	if f.declarationOf(f.result).op != spirv.OpcodeTypeVoid {
		f.failf("Return: the function's result is %s; use ReturnValue", f.typeName(f.result))
	}
	f.write(true, spirv.OpcodeReturn)
}

// ReturnValue leaves the function with a result.
func (f *Function) ReturnValue(value spirv.ID) {
	if f.TypeOf(value) != f.result {
		f.failf("ReturnValue: it is given %s, but the function's result is %s", f.describe(value), f.typeName(f.result))
	}
	spirv.OpReturnValue{Value: value}.Emit(f)
}

// Call calls a function that has been begun or imported, and returns its result.
func (f *Function) Call(function spirv.ID, args ...spirv.ID) spirv.ID {
	callee := f.functionOf(function)
	if callee == nil {
		return f.failf("Call: it is given %s, and needs the ID of a Function or an Import", f.describe(function))
	}
	if len(args) != len(callee.params) {
		return f.failf("Call: it is given %d arguments, but the function has %d parameters", len(args), len(callee.params))
	}
	for i, arg := range args {
		if want := f.TypeOf(callee.params[i]); f.TypeOf(arg) != want {
			return f.failf("Call: argument %d is %s, but the parameter is %s", i, f.describe(arg), f.typeName(want))
		}
	}
	return spirv.OpFunctionCall{Type: callee.result, Function: function, Arguments: args}.Emit(f)
}

// Barrier waits for all the invocations of a workgroup, and lets each see what the others wrote to workgroup memory.
func (f *Function) Barrier() {
	noted := f.barrier[0] != 0
	if !noted {
		workgroup := f.U32(uint32(spirv.ScopeWorkgroup))
		f.barrier = [3]spirv.ID{workgroup, workgroup, f.U32(uint32(spirv.MemorySemanticsAcquireRelease | spirv.MemorySemanticsWorkgroupMemory))}
	}
	f.write(noted, spirv.OpcodeControlBarrier, f.barrier[:]...)
}
