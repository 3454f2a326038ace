package kernel

// A Var is a value that can change, and that outlasts the branches and loops that set it.
type Var struct {
	like Value // for its type and length
	get  []func() reg
	set  []func(reg)
}

// Var returns a new variable with the type, the length and the first value of initial.
func (k *Kernel) Var(initial Value) Var {
	if initial = initial.settled(); !k.usable("Var", initial) {
		return Var{like: Value{k: k}}
	}
	v := Var{like: Value{k: k, t: initial.t, n: initial.n}}
	for _, r := range initial.regs {
		get, set := k.target.variable(regType(initial.t), r)
		v.get, v.set = append(v.get, get), append(v.set, set)
	}
	return v
}

// Get returns what the variable holds now.
func (v Var) Get() Value {
	now := v.like
	for _, get := range v.get {
		now.regs = append(now.regs, get())
	}
	return now
}

// Set changes the variable. A scalar goes to every lane.
func (v Var) Set(value Value) {
	x := []Value{v.like, value}
	k, _, n := agree("Set", x)
	if n == 0 || n != v.like.n {
		k.failf("Set: the variable has %d lanes, and the value %d", v.like.n, n)
		return
	}
	for i, r := range x[1].Repeat(n / value.n).regs {
		v.set[i](r)
	}
}

func (k *Kernel) decides(what string, c Cond) bool {
	if !k.usable(what, c.asValue()) || c.Len() != 1 {
		k.failf("%s: the condition has %d lanes, and must have one; Select chooses lane by lane", what, c.Len())
		return false
	}
	return true
}

func (k *Kernel) nested(body func()) func() {
	return func() {
		if k.depth++; body != nil {
			body()
		}
		k.depth--
	}
}

// If runs then in the threads where c holds.
func (k *Kernel) If(c Cond, then func()) {
	if k.decides("If", c) {
		k.target.branch(c.regs[0], k.nested(then), nil)
	}
}

// IfElse runs then in the threads where c holds, and otherwise in the rest.
func (k *Kernel) IfElse(c Cond, then, otherwise func()) {
	if k.decides("IfElse", c) {
		k.target.branch(c.regs[0], k.nested(then), k.nested(otherwise))
	}
}

// For runs body for i = from, from+step and so on, while i < to. The three are integers of one type of 32 or 64 bits, and the step must be positive.
// It stops in time even next to the type's limit. For a count that is known in Go, a Go loop unrolls it.
func (k *Kernel) For(from, to, step Value, body func(i Value)) {
	x := []Value{from, to, step}
	if !k.usable("For", x...) {
		return
	}
	switch _, t, n := agree("For", x); {
	case n != 1 || !t.IsInteger() || isNarrow(t):
		k.failf("For counts in one integer of 32 or 64 bits, not in %s", x[0].describe())
	case step.constant != nil && step.constant.whole < 1:
		k.failf("For: the step is %v, and must be positive; count down with While", step.constant)
	default:
		k.target.count(t, x[0].regs[0], x[1].regs[0], x[2].regs[0], func(i reg) { k.nested(func() { body(k.scalar(t, i)) })() })
	}
}

// While runs body for as long as what condition computes holds.
func (k *Kernel) While(condition func() Cond, body func()) {
	k.target.repeat(func() reg {
		if c := condition(); k.decides("While", c) {
			return c.regs[0]
		}
		return reg{}
	}, k.nested(body))
}

// Break leaves the innermost loop. Like Continue and Return, it must be the last thing in the body of an If.
func (k *Kernel) Break() { k.target.jump(jumpBreak) }

// Continue goes on with the next pass of the innermost loop.
func (k *Kernel) Continue() { k.target.jump(jumpContinue) }

// Return ends the thread. If a barrier, a reduction or a scan follows, all the threads of a block must return or none.
func (k *Kernel) Return() { k.target.jump(jumpReturn) }
