//go:build !amd64 || !gc || purego

package avx

// Available reports whether the host can run the functions of this package.
var Available = false

// These exist only so that their callers compile.
var (
	Add, Sub, And, Or, Xor, MulAddU32, MulAddS32, MulAdd64, ShiftLeft, ShiftRight, ShiftRightS32,
	Compare, Extreme, Select, Extend, Pack, AddF32, MulF32, FusedF32, WidenBF16, RoundToBF16 Formula

	Fill                      func(*Register, uint64)
	Blend                     func(_, _ *Register, _ uint32)
	Holds                     func(*Register) uint32
	Differences               func(*Register) uint64
	Raise                     func(_, _ *uint32, _ int)
	Prefetch                  func([]byte)
	Gather                    func(*Codes, *Register, *Register)
	DecodeRows, DecodeColumns func(*Tile, *Codes, *Format)
	Multiply                  func(_, _, _, _ *Register, _, _ *Tile, _, _ int) bool
)
