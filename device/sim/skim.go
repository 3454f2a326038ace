package sim

import (
	"cmp"
	"maps"
	"slices"
)

// skimAfter is the number of plain reads of an allocation, with no write, after which it is taken to be read-only.
const skimAfter = 256

// A skim is what one goroutine has read of an allocation that it takes to be read-only, such as a model's weights.
// It keeps only a bit for each byte. If the launch turns out to write any of them, it is undone and run again with no skimming there.
type skim struct {
	of     *allocation
	reads  int
	closed bool
	pages  []*skimPage
}

type skimPage [writtenPageBytes / 64]uint64

// skims are those of one goroutine, by region.
type skims struct {
	all    map[uint64]*skim
	latest [4]*skim
}

func (c *cluster) skimAt(address uint64) *skim {
	region := address >> regionShift
	latest := &c.skims.latest[region%uint64(len(c.skims.latest))]
	if a := c.regions[region]; *latest == nil || (*latest).of != a {
		if c.skims.all[region] == nil {
			c.skims.all[region] = &skim{of: a, closed: c.unskimmed[region]}
		}
		*latest = c.skims.all[region]
	}
	return *latest
}

func (l *launch) newSkims() *skims {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.allSkims = append(l.allSkims, &skims{all: map[uint64]*skim{}})
	return l.allSkims[len(l.allSkims)-1]
}

// takes reports whether a visit needs no more than to be added.
func (s *skim) takes(v *visit) bool {
	if s.closed = s.closed || v.writes; s.closed || v.strong {
		return false
	}
	s.reads++
	return s.reads > skimAfter
}

//go:norace
func (s *skim) add(bytes span) {
	if s.pages == nil {
		s.pages = make([]*skimPage, len(s.of.written.pages))
	}
	for offset, end := int(bytes.from-s.of.address), int(bytes.to-s.of.address); offset < end; {
		page := &s.pages[offset/writtenPageBytes]
		if *page == nil {
			*page = new(skimPage)
		}
		word, bits, n := wordAt(offset, end)
		(*page)[word] |= bits
		offset += n
	}
}

// gatherSkims returns all that the goroutines of a launch have skimmed, as a footprint has it.
func (l *launch) gatherSkims() (spans []span) {
	united := map[uint64]*skim{}
	for _, own := range l.allSkims {
		for region, s := range own.all {
			if s.pages != nil {
				united[region] = s.with(united[region])
			}
		}
	}
	for _, region := range slices.Sorted(maps.Keys(united)) {
		s := united[region]
		for i, page := range s.pages {
			for word := 0; page != nil && word < len(page); word += 2 {
				spans = byteSet{page[word], page[word+1]}.appendTo(spans, s.of.address+uint64(i*writtenPageBytes+word*64))
			}
		}
	}
	return spans
}

// with takes in another skim of the allocation, which may be nil.
func (s *skim) with(other *skim) *skim {
	for i := 0; other != nil && i < len(s.pages); i++ {
		if mine, theirs := s.pages[i], other.pages[i]; mine != nil && theirs != nil {
			for word, bits := range theirs {
				mine[word] |= bits
			}
		}
		s.pages[i] = cmp.Or(s.pages[i], other.pages[i])
	}
	return s
}

// misjudged returns the regions in which skimming may have hidden a race, or a release to a dependent launch.
func (l *launch) misjudged() map[uint64]bool {
	if len(l.skimmed) == 0 || !l.checksGlobal {
		return nil
	}
	regions := map[uint64]bool{}
	for _, s := range l.skimmed[:len(l.skimmed)*int(flag(len(l.handedOver) > 0))] {
		regions[s.from>>regionShift] = true
	}
	var written []span
	l.memory.eachPage(func(address uint64, p *globalPage) {
		for i := 0; p.changed && i < len(p.lines); i++ {
			written = p.lines[i].written.appendTo(written, address+uint64(i)*lineBytes)
		}
	})
	for _, s := range written {
		if _, found := firstOverlap(l.skimmed, s); found {
			regions[s.from>>regionShift] = true
		}
	}
	return regions
}
