package contract

import (
	"fmt"
	"slices"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/choice"
	"github.com/gpuisa/gpuisa/tensor"
)

// A rowOperand is one of a row recipe's, with what it must be.
type rowOperand struct {
	operand
	shape []int
	types []dtype.Type
	// single is set where threads take one element at a time, so that any strides will do.
	written, single, mayBeUnset, mustLieApart bool
}

func input(name string, v tensor.View, shape []int) rowOperand {
	return rowOperand{operand: operand{name, v}, shape: shape, types: rowTypes()}
}

func output(name string, v tensor.View, shape []int) rowOperand {
	o := input(name, v, shape)
	o.written = true
	return o
}

// perRow is an output with an element for each row of x.
func perRow(name string, v, x tensor.View) rowOperand {
	o := output(name, v, x.Shape()[:max(x.Rank()-1, 0)]).apart()
	if o.single = true; v.Rank() == x.Rank() {
		o.shape = append(o.shape, 1)
	}
	return o
}

func indexList(name string, v tensor.View, count int) rowOperand {
	o := input(name, v, []int{count}).of(indexTypes()...).apart()
	if o.single = true; v.Rank() == 0 && count == 1 {
		o.shape = nil
	}
	return o
}

func (o rowOperand) of(types ...dtype.Type) rowOperand { o.types = types; return o }
func (o rowOperand) optional() rowOperand              { o.mayBeUnset = true; return o }

// apart forbids the operand to share its memory, even with the very same view.
func (o rowOperand) apart() rowOperand { o.mustLieApart = true; return o }

func checkRows(operands ...rowOperand) error {
	operands = slices.DeleteFunc(operands, func(o rowOperand) bool { return o.mayBeUnset && !o.IsSet() })
	for i, o := range operands {
		if err := o.check(); err != nil {
			return err
		}
		for _, other := range operands[:i] {
			inPlace := o.View == other.View && o.written != other.written && !o.mustLieApart && !other.mustLieApart
			if (o.written || other.written) && !inPlace && o.Overlaps(other.View) {
				return fmt.Errorf("%s overlaps %s; threads would overwrite what others have yet to read", o.name, other.name)
			}
		}
	}
	return nil
}

func (o rowOperand) check() error {
	switch err := o.Err(); {
	case err != nil:
		return fmt.Errorf("%s: %w", o.name, err)
	case !slices.Contains(o.types, o.Type()):
		return fmt.Errorf("%s is %v; its type must be %s", o.name, o.Layout, choice.List(o.types))
	case !slices.Equal(o.Shape(), o.shape):
		return fmt.Errorf("%s is %v; its shape must be %v", o.name, o.Layout, o.shape)
	case o.written && o.Repeats():
		return fmt.Errorf("%s is %v, so that some of its elements lie in one place", o.name, o.Layout)
	case o.single:
	case o.Rank() == 0 || o.Extent(-1) > MaxElements:
		return fmt.Errorf("%s is %v; it must have rows, of at most %d elements", o.name, o.Layout, MaxElements)
	case !o.IsContiguous(-1):
		return fmt.Errorf("%s is %v; the elements of a row must be neighbours, as a copy can make them", o.name, o.Layout)
	}
	return nil
}
