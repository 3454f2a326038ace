package ptxgemm

import (
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

// groups is what a grouped kernel knows of its groups.
type groups struct {
	// counts is the address of the rows that each has, and number how many there are.
	counts, number ptx.Operand
	// end is the row after the last of the group in hand.
	end ptx.Operand
}

func (k *Kernel) addGroups() groups {
	counts, number := k.Groups()
	return groups{counts, number, k.Var(ptx.U32, ptx.Imm(0))}
}

// Groups adds the address of the groups' counts, and the U32 number of groups.
func (k *Signature) Groups() (counts, number ptx.Operand) {
	return k.pointer("groups", func(p contract.Product) tensor.View { return p.Groups }),
		k.U32("group_count", func(p contract.Product) int { return p.Groups.Count() })
}

// GroupedForm returns what a kernel makes of a form that has groups. Which matrix of B a block needs is known only once the kernel
// before has written the counts. A group may start at any row, which in a transposed A would not be aligned.
func GroupedForm(f contract.Form) contract.Form {
	if f.Grouped {
		f.Strided, f.ConstantB, f.TransposedA = true, false, false
	}
	return f
}

// EachTile runs body for each of the block's tiles.
func (k *Kernel) EachTile(body func(parts.Tile)) {
	k.EachTileUnplaced(func(place func() parts.Tile) { body(place()) })
}

// EachTileUnplaced is EachTile as [parts.Schedule.ForEachUnplaced] has it.
// The tiles of all groups are numbered in one row, so that small groups still keep every block busy.
func (k *Kernel) EachTileUnplaced(body func(place func() parts.Tile)) {
	s, g := k.Tiling.Schedule(), k.groups
	if !k.Tiling.Form.Grouped {
		s.ForEachUnplaced(k.Function, k.M, k.N, body)
		return
	}
	first, stride := s.Turns(k.Function)
	turn := k.Var(ptx.U32, first)
	sm.Times(k.Function, g.number, func(group ptx.Operand) {
		top := k.Var(ptx.U32, g.end)
		count := k.Max(k.Load(ptx.Global, ptx.S32, k.Index(g.counts, group, 4)), ptx.Imm(0))
		rows := k.Min(k.Bitcast(ptx.U32, count), k.Sub(k.M, top))
		k.Assign(g.end, k.Add(top, rows))
		k.Assign(k.Matrix, group)
		tiles, place := s.Order(k.Function, rows, k.N)
		k.While(func() ptx.Operand { return k.Compare(ptx.CmpLT, turn, tiles) }, func() {
			body(func() parts.Tile {
				tile := place(turn)
				tile.Row = k.Add(tile.Row, top)
				return tile
			})
			k.Assign(turn, k.Add(turn, stride))
		}, ptxbuild.NoUnroll())
		k.Assign(turn, k.Sub(turn, tiles))
	})
}
