package shader

import (
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A Layout is how a type lies in memory by the rules of OpenCL C. End is Size without the padding after the last number.
type Layout struct{ Size, End, Align int }

// layouts returns the layout of every type.
func (m *Module) layouts() map[spirv.ID]Layout {
	const most = 1 << 30 // keeps products from overflowing
	layouts := map[spirv.ID]Layout{}
	for _, in := range m.Instructions {
		var id spirv.ID
		l := Layout{Align: 1}
		switch t := in.(type) {
		case *spirv.OpTypeInt:
			id, l = t.Result, plain(m.sizes[t.Result])
		case *spirv.OpTypeFloat:
			id, l = t.Result, plain(m.sizes[t.Result])
		case *spirv.OpTypePointer:
			id, l = t.Result, plain(m.sizes[t.Result])
		case *spirv.OpTypeVector:
			if id, l = t.Result, plain(m.sizes[t.Result]); t.ComponentCount == 3 {
				l.Align = max(4*m.sizes[t.ComponentType], 1)
			}
		case *spirv.OpTypeArray:
			element := layouts[t.ElementType]
			id, l.End, l.Align = t.Result, (int(m.constants[t.Length])-1)*element.Size+element.End, max(element.Align, 1)
		case *spirv.OpTypeStruct:
			id = t.Result
			_, packed := m.decoration(id, whole, spirv.DecorationCPacked)
			for _, typ := range t.MemberTypes {
				member := layouts[typ]
				if !packed && member.Align > 1 {
					l.Size, l.Align = intmath.RoundUp(l.Size, member.Align), max(l.Align, member.Align)
				}
				l.Size, l.End = l.Size+member.Size, l.Size+member.End
			}
		default:
			continue
		}
		layouts[id] = Layout{min(intmath.RoundUp(max(l.Size, l.End), l.Align), most), min(l.End, most), l.Align}
	}
	return layouts
}

func plain(size int) Layout { return Layout{size, size, max(size, 1)} }
