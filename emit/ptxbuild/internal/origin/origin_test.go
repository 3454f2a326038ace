package origin

import (
	"sync"
	"testing"
)

func TestTheTableKeepsEveryCallAsItGrows(t *testing.T) {
	const count = 2000
	here := Here()
	first := counters()[here] - count // The addresses only have to lie in the program's code.
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range uintptr(count) {
				learn(first + i)
			}
		})
	}
	group.Wait()
	for i := range uintptr(count) {
		_, entry := calls().cell(uint32(first + i))
		if got, want := counters()[uint32(entry)], usersCall(first+i); entry == 0 || got != want {
			t.Fatalf("the address %#x has the entry %#x and the origin %#x, want %#x", first+i, entry, got, want)
		}
	}
}
