package sim

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

// A home is where a variable lies: its address in its space. That of a local variable counts from its function's frame.
type home struct {
	space   ptx.Space
	address uint64
}

// reach finds the functions and the symbols that a function may use. Callees come before their callers.
func (d *decoder) reach(f *ptx.Function) {
	if d.functionOf[f] != nil {
		return
	}
	sources := d.sourceMap
	d.functionOf[f] = &function{source: f, align: stackAlignment, sources: sync.OnceValue(func() []Source { return sources.of(f) })}
	for _, id := range slices.Concat(f.Params, f.Results) {
		d.reachSymbol(id)
	}
	for _, in := range f.Body {
		for i := range f.Operands(in) {
			for _, o := range f.Elements(in, i) {
				if o.Kind() == ptx.SymbolOperand || o.Kind() == ptx.IndexedOperand {
					d.reachSymbol(o.Symbol())
				}
			}
		}
	}
	d.order = append(d.order, d.functionOf[f])
}

func (d *decoder) reachSymbol(id ptx.SymbolID) {
	if _, seen := d.homes[id]; seen {
		return
	}
	d.homes[id] = home{}
	s := d.module.Symbol(id)
	for _, other := range s.Targets {
		d.reachSymbol(other)
	}
	for i := 0; s.Initializer != nil && i < len(s.Initializer.Values); i++ {
		if o := s.Initializer.Values[i].Value; o.Kind() == ptx.SymbolOperand {
			d.reachSymbol(o.Symbol())
		}
	}
	if f := s.Function; s.Kind == ptx.FunctionSymbol {
		address := functionWindow + uint64(id)*8
		d.homes[id] = home{ptx.Global, address}
		if f != nil && !f.Kernel && !f.Bodiless {
			d.reach(f)
			d.program.functions[address] = d.functionOf[f]
		}
	}
}

func alignUp(n, align int) int { return (n + align - 1) / align * align }

// place appends a variable to a space of which some bytes are used, and returns its offset.
func place(used *int, s *ptx.Symbol) uint64 {
	offset := alignUp(*used, s.Alignment())
	*used = offset + s.Size()
	return uint64(offset)
}

// placeVariables gives every variable that was reached its address, in the order of their declarations.
func (d *decoder) placeVariables(entry *ptx.Function) error {
	p := d.program
	for _, id := range entry.Params {
		s := d.module.Symbol(id)
		offset := place(&p.paramBytes, s)
		p.parameters = append(p.parameters, parameter{s.Name, int(offset), s.Size()})
		d.homes[id] = home{ptx.Param, paramStart + offset}
	}
	var dynamic, locals []ptx.SymbolID
	globalBytes, constantBytes, sharedEnd, dynamicAlign := 0, 0, sharedStart, chunkBytes
	ids := slices.Sorted(maps.Keys(d.homes))
	for _, id := range ids {
		s := d.module.Symbol(id)
		if s.Kind != ptx.VariableSymbol || s.Space == ptx.Reg {
			continue
		}
		if size := s.Size(); size < 0 || size > maxVariableBytes-globalBytes || s.Align > maxVariableBytes {
			return fmt.Errorf("%w: with %s the variables take more than %d bytes", device.ErrUnsupported, s.Name, maxVariableBytes)
		}
		switch space := s.Space.Base(); {
		case d.homes[id].space == ptx.Param:
		case space == ptx.Shared && s.Linkage == ptx.Extern && s.Size() == 0:
			dynamic, dynamicAlign = append(dynamic, id), max(dynamicAlign, s.Alignment())
		case space == ptx.Shared:
			d.homes[id] = home{space, place(&sharedEnd, s)}
			d.addExtent(s.Name, space, d.homes[id].address, s.Size(), id)
		case s.Linkage == ptx.Extern || s.Type.Kind() == ptx.OpaqueKind || s.Space == ptx.TexSpace:
			// Left without a home, it is refused by the instruction that names it.
		case space == ptx.Const:
			d.homes[id] = home{space, place(&constantBytes, s)}
			d.addExtent(s.Name, space, d.homes[id].address, s.Size(), id)
		case space == ptx.Global:
			a, err := p.gpu.allocate(s.Size())
			if err != nil {
				return err
			}
			a.written.add(0, s.Size()) // it starts as zeros
			a.expose(0, s.Size())
			p.variables, globalBytes = append(p.variables, a), globalBytes+s.Size()
			d.homes[id] = home{space, a.address}
		case d.functionOf[s.Owner()] != nil:
			f := d.functionOf[s.Owner()]
			f.align = max(f.align, s.Alignment())
			d.homes[id] = home{ptx.Local, place(&f.frameBytes, s)}
			if f.source == entry && space == ptx.Local {
				locals = append(locals, id)
			}
		}
	}
	// Only the kernel's own frame has a fixed address, and a single variable in it has no neighbour to run into.
	for i := 0; len(locals) > 1 && i < len(locals); i++ {
		s := d.module.Symbol(locals[i])
		d.addExtent(s.Name, ptx.Local, uint64(d.functionOf[entry].firstFrame())+d.homes[locals[i]].address, s.Size(), locals[i])
	}
	if len(dynamic) > 0 || p.dynamicBytes > 0 {
		sharedEnd = alignUp(sharedEnd, dynamicAlign)
	}
	for _, id := range dynamic {
		d.homes[id] = home{ptx.Shared, uint64(sharedEnd)}
	}
	if len(dynamic) > 0 || p.dynamicBytes > 0 {
		d.addExtent("dynamic shared memory", ptx.Shared, uint64(sharedEnd), p.dynamicBytes, dynamic...)
	}
	p.sharedBytes = sharedEnd - sharedStart + p.dynamicBytes
	for _, limit := range []struct {
		what       string
		used, most int
	}{
		{"shared memory", p.sharedBytes, nvidia.MostSharedBytes()},
		{"constants", constantBytes, nvidia.ConstantBytes},
		{"parameters", p.paramBytes, nvidia.ParamBytes},
		{"local memory", d.functionOf[entry].frameBytes + d.functionOf[entry].align, nvidia.StackBytes},
	} {
		if limit.used > limit.most {
			return fmt.Errorf("%w: %d bytes of %s; the most is %d", device.ErrUnsupported, limit.used, limit.what, limit.most)
		}
	}
	if err := p.checkTarget(d.module.Target()); err != nil {
		return err
	}
	p.constants = make([]byte, constantBytes)
	for _, id := range ids {
		d.initialise(id)
	}
	return nil
}

func (d *decoder) initialise(id ptx.SymbolID) {
	s, h := d.module.Symbol(id), d.homes[id]
	if s.Initializer == nil || h.space == 0 {
		return
	}
	var memory []byte
	if h.space == ptx.Const {
		memory = d.program.constants[h.address:]
	} else {
		memory = *d.program.gpu.memory()[h.address>>regionShift].data.Load()
	}
	s.Fill(memory, func(id ptx.SymbolID, asGeneric bool) uint64 {
		if named := d.homes[id]; asGeneric {
			return generic(named.space, named.address)
		}
		return d.homes[id].address
	})
}
