package spirv

import (
	"reflect"
	"slices"
	"testing"
)

// addresses adds all the memory that a value's pointers and slices lead to.
func addresses(v reflect.Value, found map[uintptr]bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && !found[v.Pointer()] {
			found[v.Pointer()] = true
			addresses(v.Elem(), found)
		}
	case reflect.Slice:
		for i := range v.Len() {
			found[v.Index(i).UnsafeAddr()] = true
			addresses(v.Index(i), found)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			addresses(v.Field(i), found)
		}
	}
}

func TestNewCoreIsWholeAndSharesNothing(t *testing.T) {
	fresh := NewCore()
	if !reflect.DeepEqual(fresh, &core) {
		t.Error("the copy differs from the tables")
	}
	original, copied := map[uintptr]bool{}, map[uintptr]bool{}
	addresses(reflect.ValueOf(&core), original)
	addresses(reflect.ValueOf(fresh), copied)
	for address := range copied {
		if original[address] {
			t.Fatal("the copy shares memory with the tables")
		}
	}
}

func TestFailWithNilIsNoError(t *testing.T) {
	var s Stream
	s.Fail(nil)
	if _, err := s.Finish(Version1_0); err != nil {
		t.Error(err)
	}
}

func TestImportLeavesKeptWords(t *testing.T) {
	var s Stream
	OpTypeBool{}.Emit(&s)
	kept := s.Words
	want := slices.Clone(kept)
	if s.Import("GLSL.std.450"); !slices.Equal(kept, want) {
		t.Errorf("got %v, want %v", kept, want)
	}
}

func BenchmarkNewCore(b *testing.B) {
	for b.Loop() {
		NewCore()
	}
}
