package parser

import "hash/maphash"

// labelTable holds the innermost label of each name in one function. A map would do, but compilers
// make very many labels with long names, and it would hash each again whenever it grows or forgets one.
type labelTable struct {
	entries []labelEntry
	slots   []int32 // open addressing, at most half full: 1 + an index of entries, or 0
}

type labelEntry struct {
	name      string
	hash      uint32
	slot      uint32
	innermost *label
}

var labelSeed = maphash.MakeSeed()

// search returns the slot that has a name, or else the empty one where it belongs.
func (t *labelTable) search(name string, hash uint32) uint32 {
	for mask, i := uint32(len(t.slots)-1), hash; ; i++ {
		if n := t.slots[i&mask]; n == 0 || t.entries[n-1].hash == hash && t.entries[n-1].name == name {
			return i & mask
		}
	}
}

// find returns the innermost label of a name, or nil.
func (t *labelTable) find(name string) *label {
	if len(t.entries) == 0 {
		return nil
	}
	if n := t.slots[t.search(name, uint32(maphash.String(labelSeed, name)))]; n != 0 {
		return t.entries[n-1].innermost
	}
	return nil
}

// entry returns the index of a name's entry, which it adds if there is none.
func (t *labelTable) entry(name string) int {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	hash := uint32(maphash.String(labelSeed, name))
	slot := t.search(name, hash)
	if t.slots[slot] == 0 {
		t.entries = append(t.entries, labelEntry{name: name, hash: hash, slot: slot})
		t.slots[slot] = int32(len(t.entries))
	}
	return int(t.slots[slot] - 1)
}

func (t *labelTable) grow() {
	t.slots = make([]int32, max(2*len(t.slots), 16))
	t.entries = append(make([]labelEntry, 0, len(t.slots)/2), t.entries...)
	for i := range t.entries {
		e := &t.entries[i]
		e.slot = t.search(e.name, e.hash)
		t.slots[e.slot] = int32(i + 1)
	}
}

// empty forgets all names, in a time that does not depend on the room that an earlier function needed.
func (t *labelTable) empty() {
	for i := range t.entries {
		t.slots[t.entries[i].slot] = 0
	}
	t.entries = t.entries[:0]
}
