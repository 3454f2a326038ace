package sim

import "sync/atomic"

// writtenBytes records which bytes of an allocation hold values. Global memory needs no more than a bit
// for each, since an undefined value is reported before it gets there. Clusters on all cores share it.
type writtenBytes struct {
	size  int
	all   atomic.Bool
	pages []atomic.Pointer[writtenPage] // nil if no byte is written
}

const writtenPageBytes = 1 << 14

type writtenPage [writtenPageBytes / 64]atomic.Uint64

// fullPage stands for every page that was written in one piece.
var fullPage = func() *writtenPage {
	p := new(writtenPage)
	for i := range p {
		p[i].Store(lowBits(64))
	}
	return p
}()

func (b *writtenBytes) init(size int) {
	b.size, b.pages = size, make([]atomic.Pointer[writtenPage], (size+writtenPageBytes-1)/writtenPageBytes)
}

// wordAt returns where the bits of a range start in their page, and those of them that are in that word, which stand for n bytes.
func wordAt(offset, end int) (word int, bits uint64, n int) {
	n = min(64-offset&63, end-offset)
	return offset & (writtenPageBytes - 1) / 64, lowBits(n) << (offset & 63), n
}

// has reports whether all of a range is written.
func (b *writtenBytes) has(offset, size int) bool {
	for end := offset + size; offset < end && !b.all.Load(); {
		page := b.pages[offset/writtenPageBytes].Load()
		word, bits, n := wordAt(offset, end)
		switch {
		case page == fullPage:
			n = writtenPageBytes - offset%writtenPageBytes
		case page == nil || page[word].Load()&bits != bits:
			return false
		}
		offset += n
	}
	return true
}

func (b *writtenBytes) add(offset, size int) {
	for end := offset + size; offset < end && !b.all.Load(); {
		page := &b.pages[offset/writtenPageBytes]
		if offset%writtenPageBytes == 0 && end >= min(offset+writtenPageBytes, b.size) {
			page.Store(fullPage)
			offset += writtenPageBytes
			continue
		}
		if page.Load() == nil {
			page.CompareAndSwap(nil, new(writtenPage))
		}
		word, bits, n := wordAt(offset, end)
		if to := &page.Load()[word]; to.Load()&bits != bits {
			to.Or(bits)
		}
		offset += n
	}
	if size == b.size {
		b.all.Store(true)
	}
}

// addFromHost is add for a transfer, which is often one piece of many. It notes the pages that are now full, and whether all are.
func (b *writtenBytes) addFromHost(offset, size int) {
	b.add(offset, size)
	if size == 0 || b.all.Load() {
		return
	}
	for _, i := range [...]int{offset / writtenPageBytes, (offset + size - 1) / writtenPageBytes} {
		if from := i * writtenPageBytes; b.has(from, min(writtenPageBytes, b.size-from)) {
			b.pages[i].Store(fullPage)
		}
	}
	if offset+size == b.size {
		b.all.Store(b.has(0, b.size))
	}
}

// remove makes a range unwritten. No cluster may be running on another goroutine.
func (b *writtenBytes) remove(offset, size int) {
	b.all.Store(false)
	for end := offset + size; offset < end; {
		page := &b.pages[offset/writtenPageBytes]
		if page.Load() == nil || offset%writtenPageBytes == 0 && end >= min(offset+writtenPageBytes, b.size) {
			page.Store(nil)
			offset += writtenPageBytes - offset%writtenPageBytes
			continue
		}
		word, bits, n := wordAt(offset, end)
		if page.Load() == fullPage {
			own := new(writtenPage)
			for i := range own {
				own[i].Store(lowBits(64))
			}
			page.Store(own)
		}
		page.Load()[word].And(^bits)
		offset += n
	}
}
