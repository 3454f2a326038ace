package spvbuild

import "github.com/gpuisa/gpuisa/isa/spirv"

// For runs a body for i = from, from+step and so on, while i < to; if the step is negative, while i > to.
// from and to are integers of one type. The step is as wide, and may be signed though they are not.
// The loop ends where i+step would overflow. A constant step of 0 is an error; a computed one gives no rounds.
func (f *Function) For(from, to, step spirv.ID, body func(i spirv.ID), hints ...spirv.LoopControl) {
	typ := f.TypeOf(from)
	if !f.isScalarInteger(typ) || f.TypeOf(to) != typ || !f.alikeButForSign(typ, f.TypeOf(step)) {
		f.failf("For: it goes from %s to %s by %s; all must be integers of one type, but for the step's sign",
			f.describe(from), f.describe(to), f.describe(step))
		return
	}
	if home := f.definition(from).home; home > scopeOfFunctions && f.scopes[home] == nobody {
		// No other check would see this: often only an OpPhi reads the first value, and that may take values from any block.
		f.failf("For: the first value was computed in a branch or a loop that has ended; keep it in a Variable that is made before that")
	}
	c := f.newCount(from, to, step)
	var i, more, entered spirv.ID
	before, following, goesOn := f.block, f.body.NewID(), spirv.ID(0)
	if c.mayOverflow {
		entered, goesOn = c.isShortOfEnd(from), f.body.NewID()
	}
	f.repeat(loopParts{
		header: func(latch spirv.ID) {
			phi := func(first, later spirv.ID) spirv.ID {
				result := f.body.NewID()
				f.write(f.isQuick() && f.sees(first), spirv.OpcodePhi, f.TypeOf(first), result, first, before, later, latch)
				return result
			}
			if i = phi(from, following); c.mayOverflow {
				more = phi(entered, goesOn)
			}
		},
		condition: func() spirv.ID {
			if c.mayOverflow {
				return more
			}
			return c.isShortOfEnd(i)
		},
		body: func() {
			if body != nil {
				body(i)
			}
		},
		latch: func() {
			f.write(f.isQuick() && f.sees(step), spirv.OpcodeIAdd, typ, following, i, step)
			if c.mayOverflow {
				// Both the distance and the stride are exact as unsigned numbers, whatever the type.
				spirv.OpUGreaterThan{Type: f.Bool(), Result: goesOn, Operand1: c.distanceToEnd(i), Operand2: c.stride}.Emit(f)
			}
		},
	}, hints)
}

// A count holds what a For needs to tell whether its counter has reached the end.
type count struct {
	f        *Function
	end      spirv.ID
	down     bool     // the step is a negative constant
	downward spirv.ID // for a signed step that is computed, whether it is negative
	moves    spirv.ID // for a step that is computed, whether it is not 0
	// mayOverflow is false if comparing the counter with the end is enough. If not, stride is the step's magnitude.
	mayOverflow bool
	stride      spirv.ID
}

func (f *Function) newCount(from, to, step spirv.ID) count {
	c, stepType := count{f: f, end: to, stride: step, mayOverflow: true}, f.TypeOf(step)
	by, isConstant := f.integerConstant(step)
	if !isConstant {
		zero := f.Constant(stepType, 0)
		if c.moves = f.NotEqual(step, zero); f.declarationOf(stepType).class == classSigned {
			c.downward = f.Less(step, zero)
			c.stride = f.Select(c.downward, f.Neg(step), step)
		}
		return c
	}
	counter := f.declarationOf(f.TypeOf(from))
	switch {
	case by.magnitude == 0:
		f.failf("For: the step is 0, so the loop would never end")
	case !by.negative && by.magnitude>>(counter.width-1) != 0:
		f.failf("For: the step is the unsigned %d, which may be meant as a negative one; count down with a signed step, or with While", by.magnitude)
	}
	c.down = by.negative
	end, isConstant := f.integerConstant(to)
	if c.mayOverflow = by.magnitude > 1 && (!isConstant || by.magnitude-1 > end.roomIn(counter.shape, c.down)); c.mayOverflow && c.down {
		c.stride = f.Neg(step)
	}
	return c
}

func (c *count) isShortOfEnd(i spirv.ID) spirv.ID {
	f := c.f
	if c.down {
		return f.Greater(i, c.end)
	}
	short := f.Less(i, c.end)
	if c.downward != 0 {
		short = f.Select(c.downward, f.Greater(i, c.end), short)
	}
	if c.moves != 0 {
		short = f.And(short, c.moves)
	}
	return short
}

func (c *count) distanceToEnd(i spirv.ID) spirv.ID {
	switch f := c.f; {
	case c.down:
		return f.Sub(i, c.end)
	case c.downward != 0:
		return f.Select(c.downward, f.Sub(i, c.end), f.Sub(c.end, i))
	default:
		return f.Sub(c.end, i)
	}
}
