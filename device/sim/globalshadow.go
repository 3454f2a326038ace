package sim

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
)

const (
	lineBytes       = 128
	pageLines       = 16
	globalPageBytes = pageLines * lineBytes
	directoryPages  = 128
	directoryBytes  = directoryPages * globalPageBytes

	// lineRepeats is how many accesses to bytes already seen a line remembers while nothing conflicts with them.
	lineRepeats = 4
	// spareAtomics is how many more a launch remembers if they are strong, since a counter is often reset in the end.
	spareAtomics = 1 << 18
)

// A globalShadow remembers a launch's accesses to global memory, for all its clusters.
//
// Most memory is only read, or only added to, and by many threads. Remembering them all would take memory without
// bound, so a line forgets them. If an access then comes that might conflict with one, the launch is undone and
// run again, and that line forgets nothing. The outcome is thus always that of a shadow which never forgets.
type globalShadow struct {
	mu          sync.Mutex
	directories map[uint64]*directory // by address/directoryBytes

	thorough map[uint64]uint16 // for a page's address, a bit for each line that must forget nothing
	doubted  atomic.Bool       // an access may have conflicted with one that was forgotten
	atomics  int               // of spareAtomics that are used; a launch that has any runs on one goroutine
}

type directory [directoryPages]atomic.Pointer[globalPage]

// A directoryCache spares a cluster the shadow's lock.
type directoryCache [32]struct {
	key uint64
	*directory
}

type globalPage struct {
	mu    sync.Mutex // held only while clusters run side by side
	lines [pageLines]line
	// accesses has the strong ones in the order in which they were made. Those with no bytes left are dead.
	accesses []globalAccess
	vacant   int32 // a dead one that is in no list, as in line.newest
	stale    int   // how many of them tidy may be able to drop
	thorough uint16
	changed  bool
	before   []byte // what the page held when the launch started, if it has changed and was not all zeros
	// unwritten has a bit for each byte that then held no value. It is nil if all did.
	unwritten *pageBits
	room      [pageLines]globalAccess // for accesses, as long as there is one for each line
}

type line struct {
	read, written byteSet
	newest        [classCount]int32 // of each class's list: 1 + an index into accesses, or 0
	// owner is the one block that has made strong accesses, or severalOwners.
	owner              uint32
	classes, forgotten classSet
	repeats            uint8
	narrow             bool // a strong access had a scope below the GPU
}

const severalOwners = ^uint32(0)

// A class is what decides whether two accesses can conflict.
type class uint8

const (
	weakRead class = iota
	weakWrite
	strongRead
	strongWrite
	classCount
)

type classSet uint8

// rivals gives the classes that conflict with each whatever the scopes.
var rivals = [classCount]classSet{
	weakRead:    1<<weakWrite | 1<<strongWrite,
	weakWrite:   1<<classCount - 1,
	strongRead:  1 << weakWrite,
	strongWrite: 1<<weakRead | 1<<weakWrite,
}

// A globalAccess is what one instruction of one warp did to some neighbouring bytes of a line.
type globalAccess struct {
	access
	cluster uint32
	next    int32 // the older one in its list
	// If step is 0 all the lanes touched all the bytes. Otherwise lane l touched step bytes from origin + l*step.
	origin   int16
	step     uint8
	from, to uint8
	// contents is a checksum of what a bulk store writes, and where.
	contents uint16
	observes bool // it is strong, and gave its thread the value that it found
}

func (a *globalAccess) class() class { return class(flag(a.writes) | flag(a.strong)<<1) }

func (a *globalAccess) overlaps(from, to uint8) bool { return a.from < to && from < a.to }

// A piece is some lanes of an access that all touched the same bytes.
type piece struct {
	lanes    mask
	from, to uint8
}

// pieceAt returns the piece that holds a byte, from there up to at most an end.
func (a *globalAccess) pieceAt(from, end uint8) piece {
	if a.step == 0 {
		return piece{a.lanes, from, min(a.to, end)}
	}
	lane := (int(from) - int(a.origin)) / int(a.step)
	return piece{1 << lane, from, min(uint8(int(a.origin)+(lane+1)*int(a.step)), a.to, end)}
}

func (c *cluster) globalPage(address uint64) *globalPage {
	key, m := address/directoryBytes, &c.memory
	cached := &c.directories[(key+key>>18*5)%uint64(len(c.directories))]
	if cached.key != key {
		m.mu.Lock()
		if m.directories[key] == nil {
			m.directories[key] = new(directory)
		}
		cached.key, cached.directory = key, m.directories[key]
		m.mu.Unlock()
	}
	place := &cached.directory[address%directoryBytes/globalPageBytes]
	if place.Load() == nil {
		p := &globalPage{thorough: m.thorough[address&^(globalPageBytes-1)]}
		p.accesses = p.room[:0]
		place.CompareAndSwap(nil, p)
	}
	return place.Load()
}

// pageData returns the bytes of the page that holds an address, and nothing if they were freed.
func (l *launch) pageData(address uint64) []byte {
	a := l.regions[address>>regionShift]
	data := a.data.Load()
	if data == nil {
		return nil
	}
	page := (*data)[pageOffset(a, address):]
	return page[:min(len(page), globalPageBytes)]
}

type pageBits [globalPageBytes / 64]uint64

var (
	zeroPage [globalPageBytes]byte
	// wholePage stands for every page that nothing had written.
	wholePage = new(pageBits)
)

func pageOffset(a *allocation, address uint64) int {
	return int(address-a.address) &^ (globalPageBytes - 1)
}

// save keeps what a page holds, before its first change.
func (p *globalPage) save(l *launch, address uint64) {
	p.changed = true
	data, a := l.pageData(address), l.regions[address>>regionShift]
	if !bytes.Equal(data, zeroPage[:len(data)]) {
		p.before = slices.Clone(data)
	}
	offset := pageOffset(a, address)
	if a.written.has(offset, len(data)) {
		return
	}
	var unwritten pageBits
	some := uint64(0)
	for i, bits := 0, a.written.pages[offset/writtenPageBytes].Load(); bits != nil && i < len(unwritten); i++ {
		word := bits[offset%writtenPageBytes/64+i].Load()
		unwritten[i], some = ^word, some|word
	}
	if p.unwritten = wholePage; some != 0 {
		p.unwritten = new(unwritten)
	}
}

func (p *globalPage) restore(l *launch, address uint64) {
	data, a := l.pageData(address), l.regions[address>>regionShift]
	clear(data[copy(data, p.before):])
	switch offset := pageOffset(a, address); p.unwritten {
	case nil:
	case wholePage:
		a.written.remove(offset, len(data))
	default:
		for i := range data {
			if p.unwritten[i/64]>>(i%64)&1 != 0 {
				a.written.remove(offset+i, 1)
			}
		}
	}
}

// undo puts global memory back as the launch found it, and returns the lines in which accesses met that might conflict.
func (l *launch) undo() (thorough map[uint64]uint16) {
	thorough = l.memory.thorough
	if thorough == nil {
		thorough = map[uint64]uint16{}
	}
	l.memory.eachPage(func(address uint64, p *globalPage) {
		if p.changed {
			p.restore(l, address)
		}
		for i := range p.lines {
			if p.lines[i].contested() {
				thorough[address] |= 1 << i
			}
		}
	})
	return thorough
}

func (ln *line) contested() bool {
	return ln.classes&(1<<weakWrite) != 0 || ln.classes&rivals[strongWrite] != 0 && ln.classes&(1<<strongWrite) != 0 || ln.scoped()
}

// scoped reports whether strong accesses to the line may be out of one another's scope.
func (ln *line) scoped() bool { return ln.narrow && ln.owner == severalOwners }

// remember adds an access to a line, unless the line can forget it. Again says that its bytes were all touched so before.
func (p *globalPage) remember(m *globalShadow, index uint64, a *globalAccess, again bool) {
	ln, class := &p.lines[index], a.class()
	if i := ln.newest[class]; i != 0 && p.accesses[i-1].absorb(a, int(i) == len(p.accesses)) {
		return
	}
	switch {
	case !again:
	case ln.repeats < lineRepeats:
		ln.repeats++
	case p.thorough>>index&1 != 0 || ln.contested():
		p.stale++
	case a.strong && m.atomics < spareAtomics:
		m.atomics++
	default:
		ln.forgotten |= 1 << class
		return
	}
	if p.vacant != 0 && !a.strong {
		a.next, ln.newest[class] = ln.newest[class], p.vacant
		p.accesses[p.vacant-1], p.vacant = *a, 0
		p.stale--
		return
	}
	if len(p.accesses) == cap(p.accesses) {
		if p.stale > len(p.accesses)/2 {
			p.tidy()
		}
		p.accesses = slices.Grow(p.accesses, max(len(p.accesses), pageLines))
	}
	p.link(ln, a)
}

func (p *globalPage) link(ln *line, a *globalAccess) {
	a.next = ln.newest[a.class()]
	p.accesses = append(p.accesses, *a)
	ln.newest[a.class()] = int32(len(p.accesses))
}

// absorb makes an access stand for a later one of the same instruction too, if it can.
// Strong ones must keep their order, so they merge only if nothing has come between.
func (a *globalAccess) absorb(b *globalAccess, latest bool) bool {
	if a.pc != b.pc || a.agent != b.agent || a.time != b.time || a.cluster != b.cluster || a.contents != b.contents || a.from == a.to || a.strong && !latest {
		return false
	}
	single := func(x *globalAccess) bool { return x.step == 0 || x.lanes.count() == 1 }
	switch {
	case a.step != 0 && a.step == b.step && a.origin == b.origin && (a.to == b.from || a.from == b.from && a.to == b.to):
		a.lanes, a.to = a.lanes|b.lanes, b.to
	case !single(a) || !single(b):
		return false
	case a.from == b.from && a.to == b.to:
		a.lanes, a.step = a.lanes|b.lanes, 0
	case a.lanes == b.lanes && a.to == b.from:
		a.to, a.step = b.to, 0
	default:
		return false
	}
	return true
}

// tidy drops the dead accesses, and those that the same threads have since made again.
func (p *globalPage) tidy() {
	lineOf, seen := make([]*line, len(p.accesses)), map[globalAccess]bool{}
	for i := range p.lines {
		ln := &p.lines[i]
		for class, next := range ln.newest {
			for clear(seen); next != 0; next = p.accesses[next-1].next {
				key := p.accesses[next-1]
				if key.time, key.pc, key.next = 0, 0, 0; key.from != key.to && !seen[key] {
					seen[key], lineOf[next-1] = true, ln
				}
			}
			ln.newest[class] = 0
		}
	}
	all := p.accesses
	p.accesses, p.stale, p.vacant = all[:0], 0, 0
	for i, ln := range lineOf {
		if ln != nil {
			p.link(ln, &all[i])
		}
	}
}

// overwrite drops what a line remembers of some bytes, now that a write has been ordered after it all.
func (p *globalPage) overwrite(ln *line, from, to uint8) {
	for class := range classCount {
		var tail globalAccess
		for link := &ln.newest[class]; *link != 0; {
			switch a := &p.accesses[*link-1]; {
			case !a.overlaps(from, to):
			case a.from >= from && a.to <= to:
				a.to, p.vacant, *link = a.from, *link, a.next
				p.stale++
				continue
			case a.from >= from:
				a.from = to
			case a.to <= to:
				a.to = from
			case class == weakWrite && tail.to == 0:
				// Only a write could mislead by staying whole: a reader that knew it would seem to know these bytes.
				tail, a.to = *a, from
				tail.from = to
			}
			link = &p.accesses[*link-1].next
		}
		if tail.to != 0 {
			p.link(ln, &tail)
		}
	}
}
