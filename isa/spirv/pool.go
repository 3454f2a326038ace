package spirv

import "reflect"

// structPool makes a module's structs. Those of a frequent opcode share one allocation, which
// spares the garbage collector most of its work for as long as the module lives.
type structPool [pooledOpcodes]struct {
	left  int32 // instructions that have no struct yet
	array *reflect.Value
}

const (
	pooledOpcodes = 256 // nearly all instructions of a module have a lower opcode
	fewestPooled  = 32  // fewer are quicker to allocate one by one
)

// count notes the instructions that will need structs, and returns their number.
func (p *structPool) count(words []uint32) (int, error) {
	count := 0
	for rest := words; len(rest) > 0; count++ {
		in, after, err := Cut(rest)
		if err != nil {
			return 0, &Fault{count + 1, HeaderWords + len(words) - len(rest), err}
		}
		if op := in.Opcode(); op < pooledOpcodes {
			p[op].left++
		}
		rest = after
	}
	return count, nil
}

// next is [New] for one of the instructions that were counted.
func (p *structPool) next(op Opcode) Decodable {
	if op >= pooledOpcodes {
		return New(op)
	}
	pool := &p[op]
	if pool.array == nil {
		first := New(op)
		if pool.left--; first != nil && pool.left >= fewestPooled {
			pool.array = new(reflect.MakeSlice(reflect.SliceOf(reflect.TypeOf(first).Elem()), int(pool.left), int(pool.left)))
		}
		return first
	}
	next := pool.array.Index(pool.array.Len() - int(pool.left))
	pool.left--
	return next.Addr().Interface().(Decodable)
}
