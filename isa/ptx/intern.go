package ptx

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
)

// Variants are interned for the life of the process, so that a record can name
// one by number and so that checking a spelling again costs one table probe.
// Only legal ones are kept, which bounds their number. Readers take no lock.
var interned struct {
	sync.Mutex
	byID atomic.Pointer[[]*Variant]
}

// variantTable is an open-addressed hash table, at most half full.
type variantTable struct {
	cells []atomic.Pointer[variantEntry]
	count int
}

type variantEntry struct {
	key      choiceKey
	variants []*Variant
}

// choiceKey is a choice as whole words, which compare and hash quickly.
type choiceKey struct {
	low, high uint64
	present   uint32
}

func (k choiceKey) hash() uint64 {
	const golden = 0x9e3779b97f4a7c15
	h := (k.low*golden ^ k.high ^ uint64(k.present)<<40) * golden
	return h>>32 ^ h>>51
}

func (t *variantTable) find(key choiceKey) []*Variant {
	if t == nil {
		return nil
	}
	for i := key.hash(); ; i++ {
		entry := t.cells[i&uint64(len(t.cells)-1)].Load()
		if entry == nil {
			return nil
		}
		if entry.key == key {
			return entry.variants
		}
	}
}

// with adds an entry, and returns the table itself or a larger copy.
func (t *variantTable) with(entry *variantEntry) *variantTable {
	if t == nil {
		t = &variantTable{cells: make([]atomic.Pointer[variantEntry], 16)}
	}
	if 2*(t.count+1) > len(t.cells) {
		old := t.cells
		t = &variantTable{cells: make([]atomic.Pointer[variantEntry], 2*len(old))}
		for i := range old {
			if moved := old[i].Load(); moved != nil {
				t.with(moved)
			}
		}
	}
	for i := entry.key.hash(); ; i++ {
		if t.cells[i&uint64(len(t.cells)-1)].CompareAndSwap(nil, entry) {
			t.count++
			return t
		}
	}
}

// variants returns the variants that allow a choice, in the order of the table.
func (s *spec) variants(mods *modifiers, present uint32) ([]*Variant, error) {
	key := choiceKey{binary.LittleEndian.Uint64(mods[:8]), binary.LittleEndian.Uint64(mods[8:]), present}
	if found := s.known.Load().find(key); found != nil {
		return found, nil
	}
	return s.intern(key)
}

func (s *spec) intern(key choiceKey) ([]*Variant, error) {
	c := choice{present: key.present}
	binary.LittleEndian.PutUint64(c.mods[:8], key.low)
	binary.LittleEndian.PutUint64(c.mods[8:], key.high)
	variants, err := s.resolve(c)
	if err != nil {
		return nil, err
	}
	interned.Lock()
	defer interned.Unlock()
	if found := s.known.Load().find(key); found != nil {
		return found, nil
	}
	var byID []*Variant
	if old := interned.byID.Load(); old != nil {
		byID = *old
	} else {
		byID = make([]*Variant, firstVariantID, 256)
	}
	for _, v := range variants {
		v.id = uint32(len(byID))
		byID = append(byID, v)
	}
	interned.byID.Store(&byID)
	s.known.Store(s.known.Load().with(&variantEntry{key, variants}))
	return variants, nil
}
