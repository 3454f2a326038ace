package sim

import "github.com/gpuisa/gpuisa/isa/ptx"

func (d *decoder) acrossWarp(x ptx.Instruction) bool {
	switch x := x.(type) {
	case *ptx.Shfl:
		return d.emit(d.shuffle(x.Mode, x.D, x.P))
	case *ptx.ShflSync:
		return d.amongMembers(x.MemberMask, d.shuffle(x.Mode, x.D, x.P))
	case *ptx.Vote:
		return d.emit(d.vote(x.Mode, x.D))
	case *ptx.VoteSync:
		return d.amongMembers(x.MemberMask, d.vote(x.Mode, x.D))
	case *ptx.MatchSync:
		return d.amongMembers(x.MemberMask, d.match(x))
	case *ptx.ReduxSync:
		return d.amongMembers(x.MemberMask, d.reduceLanes(x))
	case *ptx.ElectSync:
		to, p := d.dest(x.D), d.dest(x.P)
		return d.amongMembers(x.MemberMask, func(w *warp, members mask) {
			w.reg(to).fill(members, uint64(members.first()))
			w.reg(p).fill(members, 0)
			w.reg(p)[members.first()] = 1
		})
	case *ptx.Activemask:
		to := d.dest(x.D)
		return d.emit(func(w *warp, active mask) { w.reg(to).fill(active, uint64(active)) })
	}
	return false
}

// amongMembers adds a collective op that runs an action once for each set of lanes that name one another.
func (d *decoder) amongMembers(memberMask ptx.Operand, run action) bool {
	masks := d.source(memberMask, ptx.B32)
	return d.collective(memberMask, func(w *warp, active mask) { w.eachMembers(masks, active, run) })
}

// eachMembers runs an action for each set of the lanes that name one another in their member masks.
func (w *warp) eachMembers(masks operand, rest mask, run action) {
	for named := w.reg(masks); rest != 0; {
		first := rest.first()
		members := mask(named[first])
		if !members.has(first) {
			w.fail(first, Illegal, "its member mask %#08x leaves out its own lane, %d", uint32(members), first)
		}
		members &= rest
		rest &^= members
		run(w, members)
	}
}

func (d *decoder) shuffle(mode ptx.Shuffle, result, inRange ptx.Operand) action {
	in, out, p := d.inputs(), d.dest(result), d.dest(inRange)
	d.conveys(in[:1])
	return func(w *warp, members mask) {
		from, b, c, to, p := *w.reg(in[0]), w.reg(in[1]), w.reg(in[2]), w.reg(out), w.reg(p)
		var sources [warpSize]uint8
		for l := range members.lanes() {
			source, valid := shuffleSource(mode, l, int(b[l]&31), int(c[l]&31), int(c[l]>>8&31))
			if !valid {
				source = l
			}
			to[l], p[l], sources[l] = from[source&31], flag(valid), uint8(source&31)
		}
		if members != allLanes || w.spoiled(in[0]) != 0 {
			w.shuffleMarks(out, in[0], members, &sources)
		}
	}
}

// shuffleSource returns the lane that a lane reads. The bits of segment are those that all the lanes of a segment share.
func shuffleSource(mode ptx.Shuffle, lane, b, clamp, segment int) (source int, valid bool) {
	limit := lane&segment | clamp&^segment
	switch mode {
	case ptx.ShuffleUp:
		return lane - b, lane-b >= limit
	case ptx.ShuffleDown:
		source = lane + b
	case ptx.ShuffleBfly:
		source = lane ^ b
	default:
		source = lane&segment | b&^segment
	}
	return source, source <= limit
}

func (d *decoder) vote(mode ptx.VoteMode, result ptx.Operand) action {
	a, to := d.inputs()[0], d.dest(result)
	return func(w *warp, members mask) {
		ballot := w.reg(a).set() & members
		w.reg(to).fill(members, [...]uint64{
			ptx.VoteModeAll:    flag(ballot == members),
			ptx.VoteModeAny:    flag(ballot != 0),
			ptx.VoteModeUni:    flag(ballot == members || ballot == 0),
			ptx.VoteModeBallot: uint64(ballot),
		}[mode])
	}
}

func (d *decoder) match(x *ptx.MatchSync) action {
	a, to, p, keep := d.source(x.A, x.Type), d.dest(x.D), d.dest(x.P), lowBits(x.Type.Bits())
	return func(w *warp, members mask) {
		a := *w.reg(a)
		for rest := members; rest != 0; {
			var alike mask
			for l := range rest.lanes() {
				alike |= mask(flag((a[l]^a[rest.first()])&keep == 0)) << l
			}
			matched := flag(x.Mode == ptx.VoteModeAny || alike == members)
			w.reg(to).fill(alike, uint64(alike)*matched)
			w.reg(p).fill(alike, matched)
			rest &^= alike
		}
	}
}

func (d *decoder) reduceLanes(x *ptx.ReduxSync) action {
	a, to, combine := d.source(x.A, x.Type), d.dest(x.D), integerOperation(x.Op, x.Type)
	var again mask
	if isFloat(x.Type) {
		// The first lane meets itself too, so that .abs and the rule for NaN apply even when it is alone.
		combine, again = floatOperation(extreme{op: x.Op, nan: x.NaN, abs: x.Abs}, floatingOf(x.Type, 0, false)), allLanes
	}
	return func(w *warp, members mask) {
		a := w.reg(a)
		result := a[members.first()]
		for l := range (members & (again | (members - 1))).lanes() {
			result = combine(result, a[l], 0)
		}
		w.reg(to).fill(members, result)
	}
}
