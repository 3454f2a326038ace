package sim

import "slices"

// A unit is the part of the machine that makes an access.
type unit uint8

const (
	byThread      unit = 1 << iota
	byWaitedCopy       // a cp.async that its thread has waited for, and which counts as that thread's since
	byCopy             // cp.async
	byBulk             // bulk copies, TMA and st.async
	byWgmma            // wgmma.mma_async
	byTensorCore       // tcgen05.mma and tcgen05.cp
	byTensorLoad       // tcgen05.ld
	byTensorStore      // tcgen05.st

	synchronous = byThread | byWaitedCopy
)

// remedy names what a thread must do before it counts on the unit's work.
func (u unit) remedy() string {
	switch u {
	case byCopy:
		return "the copying thread needs cp.async.wait_group, and other threads a barrier after that"
	case byBulk:
		return "wait on its mbarrier, or for a store with cp.async.bulk.wait_group and then a barrier"
	case byWgmma:
		return "it needs wgmma.commit_group and wgmma.wait_group, and other warpgroups a barrier after that"
	case byTensorCore:
		return "it needs tcgen05.commit and a wait on that mbarrier"
	case byTensorLoad:
		return "it needs tcgen05.wait::ld, and other warps a barrier after that"
	}
	return "it needs tcgen05.wait::st, and other warps a barrier after that"
}

// An access is what the shadow remembers of a read or write of one cell.
type access struct {
	agent  agent
	lanes  mask // the agents, counted from agent, that made it
	time   uint32
	pc     int32
	warp   uint16 // in the cluster
	lane   uint8  // of the thread that issued asynchronous work
	bytes  uint8  // of each word of the cell, a bit each
	unit   unit
	writes bool
	strong bool // atomic or volatile, so that it does not race with others that are, within their scopes
	scope  scope
}

// A cell holds the accesses to some bytes that a later one may conflict with. Writes come first.
type cell []access

const (
	cellBytes     = 4
	wordsPerChunk = chunkBytes / cellBytes
	pageChunks    = 64
	pageBytes     = pageChunks * chunkBytes
)

// A shadow remembers the accesses to a memory. Its pages are made when they are first touched.
type shadow struct {
	name    string
	pages   []*page
	scratch cell
}

// A page has one cell for each chunk that is only accessed whole, as by TMA and the
// tensor cores. Any other access splits the chunk into a cell for each word.
//
// The chunks of one box or matrix mostly have the same history. They then point to one common cell, which never changes.
type page struct {
	split, own uint64            // a bit for each chunk that is in words, and in chunks
	common     [pageChunks]*cell // nil for a chunk with no accesses
	chunks     []cell
	words      []cell
}

// ownCell returns the cell of a chunk that is not split, for changing.
//
//go:norace
func (p *page) ownCell(chunk uint32) *cell {
	if p.chunks == nil {
		p.chunks = newCells(pageChunks)
	}
	c := &p.chunks[chunk]
	if p.own>>chunk&1 == 0 {
		p.own, *c = p.own|1<<chunk, append((*c)[:0], p.common[chunk].accesses()...)
	}
	return c
}

func (c *cell) accesses() cell {
	if c == nil {
		return nil
	}
	return *c
}

func (s *shadow) pageAt(offset uint32) (p *page, chunk uint32) {
	if s.pages[offset/pageBytes] == nil {
		s.pages[offset/pageBytes] = new(page)
	}
	return s.pages[offset/pageBytes], offset % pageBytes / chunkBytes
}

func newCells(n int) []cell {
	const room = 3 // a write and two readers, which is what a GEMM needs
	cells, slab := make([]cell, n), make([]access, n*room)
	for i := range cells {
		cells[i] = slab[i*room : i*room : (i+1)*room]
	}
	return cells
}

// cell returns the cell of the byte at an offset, and how many bytes from there up to end it stands for.
//
//go:norace
func (s *shadow) cell(offset, end uint32) (*cell, uint32) {
	p, chunk := s.pageAt(offset)
	if p.split>>chunk&1 == 0 {
		if offset%chunkBytes == 0 && end-offset >= chunkBytes {
			return p.ownCell(chunk), chunkBytes
		}
		if p.words == nil {
			p.words = newCells(pageChunks * wordsPerChunk)
		}
		whole := p.common[chunk].accesses()
		if p.own>>chunk&1 != 0 {
			whole = p.chunks[chunk]
		}
		p.split |= 1 << chunk
		for i := chunk * wordsPerChunk; i < (chunk+1)*wordsPerChunk; i++ {
			p.words[i] = append(p.words[i][:0], whole...)
		}
	}
	return &p.words[offset%pageBytes/cellBytes], min(cellBytes-offset%cellBytes, end-offset)
}

// unite gives a split chunk one cell again if a write has left its words alike.
func (s *shadow) unite(offset uint32) {
	p, chunk := s.pages[offset/pageBytes], offset%pageBytes/chunkBytes
	words := p.words[chunk*wordsPerChunk:][:wordsPerChunk]
	if !slices.ContainsFunc(words, func(c cell) bool { return len(c) != 1 || c[0] != words[0][0] }) {
		whole := p.ownCell(chunk)
		*whole = append((*whole)[:0], words[0][0])
		p.split &^= 1 << chunk
	}
}

// forget drops all accesses to a range of whole chunks.
func (s *shadow) forget(offset, size uint32) {
	for end := offset + size; offset < end; offset += chunkBytes {
		if p, chunk := s.pages[offset/pageBytes], offset%pageBytes/chunkBytes; p != nil {
			p.common[chunk], p.own, p.split = nil, p.own&^(1<<chunk), p.split&^(1<<chunk)
		}
	}
}

func (s *shadow) reset(bytes int) {
	if s.pages == nil {
		s.pages = make([]*page, bytes/pageBytes+1)
	}
	for _, p := range s.pages {
		if p != nil {
			p.split, p.own = 0, 0
			clear(p.common[:])
		}
	}
}

// settle turns a thread's cp.async to a range into that thread's own write, once it has waited for it.
func (w *warp) settle(s *shadow, lane int, issued, offset, size uint32) {
	for end := offset + size; offset < end; {
		c, n := s.cell(offset, end)
		offset += n
		i := slices.IndexFunc(*c, func(a access) bool { return a.agent == w.copies.agent && a.time == issued && a.lanes.has(lane) })
		if i < 0 {
			continue
		}
		done := (*c)[i]
		done.agent, done.lanes, done.time, done.unit = w.agent, 1<<lane, w.time, byWaitedCopy
		if (*c)[i].lanes &^= 1 << lane; (*c)[i].lanes == 0 {
			(*c)[i] = done
		} else {
			*c = slices.Insert(*c, 0, done)
		}
	}
}
