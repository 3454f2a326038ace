package nvidia

import (
	"testing"

	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/ptx"
)

func TestEveryElementHasItsPTXType(t *testing.T) {
	for _, e := range dtype.All() {
		if p := PTXType(e); p == 0 || ElementOf(p) != e.Element() || e.IsSigned() != (p.Kind() == ptx.SignedKind) {
			t.Errorf("%v is %v, and back %v", e, p, ElementOf(p))
		}
	}
	if e := ElementOf(ptx.B32) | ElementOf(ptx.F16x2) | ElementOf(0); e != 0 {
		t.Errorf("bits, pairs and nothing have the element %v", e)
	}
}

func TestMapTypes(t *testing.T) {
	for i, m := range MapTypes {
		if got := MapTypeOf(m.Element, m.FlushDenormals, m.Padded); got != i {
			t.Errorf("%s is %d, want %d", m.Name, got, i)
		}
	}
	for e, want := range map[dtype.Type]string{dtype.E5M2: "u8", dtype.I16: "u16", dtype.NVFP4: "b4x16"} {
		if got := MapTypes[MapTypeOf(e, false, false)].Name; got != want {
			t.Errorf("%v moves as %s, want %s", e, got, want)
		}
	}
	if got := max(MapTypeOf(dtype.U32, true, false), MapTypeOf(dtype.U8, false, true), MapTypeOf(dtype.E3M2, false, false), MapTypeOf(0, false, false)); got != -1 {
		t.Errorf("a kind that TMA lacks is %d", got)
	}
}

func TestResidentBlocks(t *testing.T) {
	for _, c := range []struct {
		target                ptx.Target
		threads, shared, want int
	}{{ptx.SM90a, 384, 113 << 10, 2}, {ptx.SM90a, 384, 114 << 10, 1}, {ptx.SM80, 256, 0, 8}, {ptx.SM86, 32, 0, 16}, {ptx.SM120, 128, 49 << 10, 2}} {
		if got := LimitsOf(c.target).Resident(c.threads, c.shared); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
