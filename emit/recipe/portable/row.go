package portable

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/kernel"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/internal/intmath"
	"github.com/gpuisa/gpuisa/internal/nvidia"
	"github.com/gpuisa/gpuisa/tensor"
)

const (
	// mostHeld is the elements of a row that a thread keeps in registers. A block of 1,024 has 64 registers for each.
	mostHeld = 32
	// teamsThreads is the size of a block in which short rows go side by side.
	teamsThreads = 128
)

// A sharing says how threads share rows. A team of them takes one row, or one segment of it, in pieces that go round the team.
type sharing struct {
	rank, threads, team int
	// width is the elements in a piece, and pieces how many a thread holds. That is 0 for a row that is too long to hold, and is read in each pass.
	width, pieces int
	// whole is how many of the pieces every thread has.
	whole int
	// cut is set if a row has several segments.
	cut bool
}

// A rowLaunch is a sharing with the sizes of one problem.
type rowLaunch struct {
	sharing
	segments, length, parts int
}

// ValidateThreads says why a block cannot be limited to so many threads on a device. A 0 is no limit.
func ValidateThreads(threads int, on device.Info) error {
	if most := kernel.MaxThreads(on); threads < 0 || threads > most || threads%nvidia.WarpSize != 0 {
		return fmt.Errorf("a block cannot have %d threads; choose a multiple of %d up to %d", threads, nvidia.WarpSize, most)
	}
	return nil
}

// mostThreads returns the limit that was asked for, or else the device's.
func mostThreads(plan *contract.Plan, asked int) int {
	plan.Fail(ValidateThreads(asked, plan.Device))
	most := nvidia.BlockThreads
	if plan.Device.Driver == "opencl" {
		most = 256 // A kernel's own limit there is often below the device's.
	}
	if plan.Err != nil {
		return most
	}
	return cmp.Or(asked, min(most, kernel.MaxThreads(plan.Device)))
}

// share cuts rows into segments of a length, and gives each a team in which a thread has about so many elements.
// The first view has the rows; it and the others, whose axes have been joined, are all that are moved in pieces.
func share(most, perThread, length int, views ...tensor.View) rowLaunch {
	x := views[0]
	columns, rows := x.Extent(-1), 1
	for _, n := range x.Shape()[:x.Rank()-1] {
		rows *= n
	}
	l := rowLaunch{sharing: sharing{rank: x.Rank(), cut: length < columns}, length: min(length, columns), parts: 1}
	if l.cut {
		l.parts = intmath.CeilDiv(columns, length)
	}
	l.segments, l.width = rows*l.parts, pieceWidth(columns|l.length, views...)

	count := max(l.length/l.width, 1)
	l.team = min(intmath.RoundUp(intmath.CeilDiv(count, max(perThread/l.width, 1)), nvidia.WarpSize), most)
	if count < nvidia.WarpSize {
		l.team = 1 << bits.Len(uint(count-1))
	}
	if l.threads = l.team; l.team <= nvidia.WarpSize {
		l.threads = min(teamsThreads, most)
	}
	if l.pieces = intmath.CeilDiv(count, l.team); l.pieces*l.width > mostHeld {
		l.pieces = 0
	} else if l.segments%l.teams() == 0 && (!l.cut || columns%length == 0) {
		l.whole = l.length / l.width / l.team
	}
	return l
}

func (s sharing) teams() int { return s.threads / s.team }

// launchRows adds a launch of a kernel that calls sharing.begin after it has declared the other arguments.
func launchRows[V variant](plan *contract.Plan, v V, l rowLaunch, args ...device.Arg) {
	if l.segments > kernel.MaxSize {
		plan.Fail(fmt.Errorf("there are %d rows, or parts of rows; one problem may have %d", l.segments, kernel.MaxSize))
	}
	args = append(args, device.U32(uint32(l.segments)), device.U32(uint32(l.length)), device.U32(uint32(l.parts)))
	launch(plan, v, intmath.CeilDiv(l.segments, l.teams()), args...)
}

// A row is one thread's part in its team's row or segment.
type row struct {
	k *kernel.Kernel
	sharing
	// at has the index along each axis but the last, and part the segment's number within the row.
	at   []kernel.Value
	part kernel.Value
	// start is the column of the thread's first piece, and left the columns from there to the segment's end.
	start, left kernel.Value
	// leads holds in one thread of each team that has a segment.
	leads kernel.Cond
}

// A portion is one of a thread's pieces: that which lies so many columns after the thread's start. Its index counts those that a thread holds.
type portion struct {
	index  int
	offset kernel.Value
}

// A source gives the pieces of something.
type source func(portion) kernel.Value

func (s sharing) begin(k *kernel.Kernel, x kernel.Tensor) row {
	k.SetThreads(s.threads)
	segments, length, parts := k.Param("segments", dtype.U32), k.Param("length", dtype.U32), k.Param("parts", dtype.U32)
	segment, member := k.Block(), k.Thread()
	if s.teams() > 1 {
		segment, member = segment.MulAdd(k.Int(s.teams()), member.Div(k.Int(s.team))), member.Rem(k.Int(s.team))
	}
	r := row{k: k, sharing: s, part: k.Int(0), start: member.Mul(k.Int(s.width)), leads: member.Equal(k.Int(0))}
	number, skipped := segment, r.start
	if s.cut {
		number, r.part = segment.Div(parts), segment.Rem(parts)
		r.start, length = r.part.MulAdd(length, r.start), length.Min(x.Extent(-1).Sub(r.part.Mul(length)))
	}
	if s.teams() > 1 {
		// The last block may have teams to spare, which still meet the others.
		length, r.leads = segment.Less(segments).Select(length, k.Int(0)), r.leads.And(segment.Less(segments))
	}
	r.at, r.left = unravel(number, s.rank-1, x.Extent), length.Max(skipped).Sub(skipped)
	return r
}

// tensor declares a tensor with the row's axes, unless its type is 0.
func (s sharing) tensor(k *kernel.Kernel, name string, t dtype.Type) kernel.Tensor {
	if t == 0 {
		return kernel.Tensor{}
	}
	return k.Tensor(name, t, s.rank)
}

// in returns a tensor's row, from the thread's first piece on.
func (r row) in(t kernel.Tensor) kernel.Buffer { return t.Row(r.at...).From(r.start) }

// storeOne has the team write one number, to a tensor that has one for each segment.
func (r row) storeOne(t kernel.Tensor, v func() kernel.Value) {
	r.k.If(r.leads, func() { t.Store(v(), append(slices.Clip(r.at), r.part)...) })
}

func (r row) portion(i int) portion { return portion{i, r.k.Int(i * r.team * r.width)} }

// each runs body for every piece that the thread has.
func (r row) each(body func(portion)) {
	if r.pieces == 0 {
		r.k.For(r.k.Int(0), r.left, r.portion(1).offset, func(offset kernel.Value) { body(portion{offset: offset}) })
	}
	for i := range r.pieces {
		r.ifThere(r.portion(i), func() { body(r.portion(i)) })
	}
}

func (r row) ifThere(p portion, body func()) {
	if p.index < r.whole {
		body()
	} else {
		r.k.If(p.offset.Less(r.left), body)
	}
}

// keep computes all the pieces of a source now, if the thread holds its part of the row. Otherwise each use computes them anew.
func (r row) keep(compute source) source {
	if r.pieces == 0 {
		return compute
	}
	held := make([]kernel.Value, r.pieces)
	for i := range held {
		held[i] = compute(r.portion(i))
	}
	return func(p portion) kernel.Value { return held[p.index] }
}

// load is keep for a buffer. The pieces stay packed until they are used, and then come as F32.
func (r row) load(b kernel.Buffer) source {
	packed := r.keep(func(p portion) kernel.Value {
		if r.pieces == 0 || p.index < r.whole {
			return b.LoadVector(p.offset, r.width)
		}
		v := r.k.Var(r.k.Int(0).To(b.Type()).Repeat(r.width))
		r.ifThere(p, func() { v.Set(b.LoadVector(p.offset, r.width)) })
		return v.Get()
	})
	return func(p portion) kernel.Value { return packed(p).To(dtype.F32) }
}

// fold combines a number of each of the thread's pieces.
func (r row) fold(first float64, combine func(a, b kernel.Value) kernel.Value, number source) kernel.Value {
	total := r.k.Var(r.k.Float(first))
	r.each(func(p portion) { total.Set(combine(total.Get(), number(p))) })
	return total.Get()
}

// sum gives every thread the sum of a source over the row.
func (r row) sum(x source) kernel.Value {
	return r.k.TeamSum(r.fold(0, kernel.Value.Add, func(p portion) kernel.Value { return x(p).Sum() }), r.team)
}

// largest gives every thread the greatest element of a source in the row.
func (r row) largest(x source) kernel.Value {
	return r.k.TeamMax(r.fold(negativeInfinity, kernel.Value.Max, func(p portion) kernel.Value { return x(p).Largest() }), r.team)
}

// joinRows gives views that have the same rows as few axes for them as it can.
func joinRows(views ...*tensor.View) { joinAxes(0, views[0].Rank()-1, views...) }
