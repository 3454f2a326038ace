package ptxbuild

import (
	"fmt"

	"github.com/gpuisa/gpuisa/emit/ptxbuild/internal/origin"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// This file holds what the builder knows of each register, and refuses any instruction, a helper's or not, that goes against it.

// facts is an [addressKind] in its low bits, and the flags.
type facts uint8

const (
	isResult facts = (addressBits + 1) << iota // a helper made it
	hasEnded                                   // with the body that made it
	isFixed                                    // it is the counter of a For, or the predicate of a Guarded, that is being written
)

func (f *Function) factsOf(o ptx.Operand) facts {
	if i := o.Register(); o.Kind() == ptx.RegisterOperand && i < len(f.facts) {
		return f.facts[i]
	}
	return 0
}

// note replaces some of the facts of a register.
func (f *Function) note(o ptx.Operand, which, now facts) {
	if o.Kind() != ptx.RegisterOperand {
		return
	}
	i := o.Register()
	if i >= len(f.facts) {
		f.facts = append(f.facts, make([]facts, i+1)...)
	}
	f.facts[i] = f.facts[i]&^which | now
}

// result returns a new register for what a helper returns. It ends with the body that is being written.
func (f *Function) result(t ptx.Type) ptx.Operand {
	d := f.s.Reg(t)
	if f.note(d, 0, isResult); f.depth > 0 && d.IsSet() {
		f.open = append(f.open, uint32(d.Register()))
	}
	return d
}

// results returns n of [Function.result].
func (f *Function) results(t ptx.Type, n int) []ptx.Operand {
	if n < 0 {
		return f.Regs(t, n)
	}
	all := make([]ptx.Operand, n)
	for i := range all {
		all[i] = f.result(t)
	}
	return all
}

// nested writes a body that may not run, or may run again.
func (f *Function) nested(body func()) {
	outer := len(f.open)
	f.depth++
	body()
	f.depth--
	for _, register := range f.open[outer:] {
		f.facts[register] |= hasEnded
	}
	f.open = f.open[:outer]
}

// nestedFixing is like nested, and also refuses any write to one register inside the body.
func (f *Function) nestedFixing(register ptx.Operand, body func()) {
	before := f.factsOf(register) & isFixed
	f.note(register, isFixed, isFixed)
	f.nested(body)
	f.note(register, isFixed, before)
}

// watcher is a Function with the Watch method that package ptx calls. A type of its own keeps that method out of Function's API.
type watcher Function

func (w *watcher) Watch(in ptx.Inst, v *ptx.Variant, operands []ptx.Operand) error {
	f := (*Function)(w)
	if guard := f.function.Guard(in); f.factsOf(guard)&hasEnded != 0 {
		return f.endedError(in, guard)
	}
	// From the last, since an instruction reads its sources before it writes.
	for i := len(operands) - 1; i >= 0; i-- {
		if o := operands[i]; f.factsOf(o)&^isResult != 0 || o.Kind() >= ptx.VectorOperand {
			if err := f.watchOperand(in, v, i, operands[i:i+1]); err != nil {
				return err
			}
		}
	}
	f.module.origins.Add(in, origin.Here())
	return nil
}

func (f *Function) watchOperand(in ptx.Inst, v *ptx.Variant, operand int, elements []ptx.Operand) error {
	switch o := elements[0]; o.Kind() {
	case ptx.VectorOperand:
		elements = f.function.Elements(in, operand)
	case ptx.IndexedOperand:
		index, _ := o.Index()
		elements = []ptx.Operand{f.function.Register(index)}
	}
	info := &v.Operands[operand]
	for _, o := range elements {
		switch known := f.factsOf(o); {
		case known&^isResult == 0:
		case known&hasEnded != 0:
			return f.endedError(in, o)
		case info.Role == ptx.In:
			if address := addressKind(known & addressBits); info.Address && !address.suitsInstruction(v, info.Space) {
				return fmt.Errorf("%s: operand %s %w", v.Mnemonic, info.Name, address.mismatch(info.Space))
			}
		case known&isFixed != 0 && o.Type() == ptx.Pred:
			return fmt.Errorf("%s writes the predicate of a Guarded inside its body; guard by a copy from Var", v.Mnemonic)
		case known&isFixed != 0:
			return fmt.Errorf("%s writes the counter of a For inside its body; use While with a Var", v.Mnemonic)
		default:
			f.note(o, addressBits, 0)
		}
	}
	return nil
}

func (f *Function) endedError(in ptx.Inst, register ptx.Operand) error {
	return fmt.Errorf("%s: %s ended with the branch or loop body that made it; %s",
		ptx.Internal.Variant(in).Mnemonic, f.function.AppendRegister(nil, register.Register()), useVar)
}

const useVar = "to carry a value out, make a Var before it and Assign to that"
