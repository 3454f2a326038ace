package vulkan

import (
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/gpuisa/gpuisa/internal/ffi"
)

func TestAMacFallsBackOnMoltenVK(t *testing.T) {
	only := func(present string) error {
		_, err := firstThatOpens(darwinLibraries, func(name string) (ffi.Library, error) {
			if name != present {
				return ffi.Library{}, errors.New(name)
			}
			return ffi.Library{}, nil
		})
		return err
	}
	if err := errors.Join(only("libMoltenVK.dylib"), only("/opt/homebrew/lib/libvulkan.1.dylib")); err != nil {
		t.Error(err)
	}
	if err := only(""); err == nil || err.Error() != "libvulkan.1.dylib" {
		t.Errorf("with no library: %v", err)
	}
}

func TestTimeRunsOnWhenTheCounterWraps(t *testing.T) {
	for _, bits := range []uint32{36, 64} {
		clock, start, first := timer{bits: bits, period: 2}, time.Now(), uint64(1<<bits-5)
		for _, elapsed := range []time.Duration{0, 20, -20, 3 * time.Minute, 100 * time.Hour} {
			ticks := (first + uint64(elapsed/2)) & (1<<bits - 1)
			// A mark is made somewhat before the device reaches it.
			if got := clock.at(ticks, start.Add(elapsed-min(elapsed/2, time.Second))); got != elapsed {
				t.Errorf("%d bits: got %v, want %v", bits, got, elapsed)
			}
		}
		if got := clock.between(first, 5); got != 20 {
			t.Errorf("%d bits: 10 ticks take %v", bits, got)
		}
	}
}

func TestFreeListAgreesWithAMapOfBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const size = 64
		list, used := newFreeList(size), make([]bool, size)
		var taken []span
		mark := func(s span, as bool) { copy(used[s.start:], slices.Repeat([]bool{as}, s.end-s.start)) }
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				length, align := rapid.IntRange(1, 20).Draw(t, "length"), 1<<rapid.IntRange(0, 3).Draw(t, "align")
				fits := false
				for start := 0; start+length <= size; start += align {
					fits = fits || !slices.Contains(used[start:start+length], true)
				}
				s, ok := list.take(length, align)
				if ok != fits || ok && (s.start%align != 0 || s.end-s.start != length || slices.Contains(used[s.start:s.end], true)) {
					t.Fatalf("got %v, %t from %v", s, ok, used)
				}
				if ok {
					taken = append(taken, s)
					mark(s, true)
				}
			},
			"give": func(t *rapid.T) {
				if len(taken) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(taken)-1).Draw(t, "which")
				list.give(taken[i])
				mark(taken[i], false)
				if taken = slices.Delete(taken, i, i+1); list.unused() != (len(taken) == 0) {
					t.Fatalf("%v is free with %v taken", list.free, taken)
				}
			},
		})
	})
}
