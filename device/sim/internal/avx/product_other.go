//go:build !amd64 || !gc || purego

package avx

// Available reports whether the host can run the functions of this package.
var Available = false

const unavailable = "avx: the host has no vector code"

// Gather needs amd64.
func Gather(*Codes, *Register, *Register) { panic(unavailable) }

// DecodeRows needs amd64.
func DecodeRows(*Tile, *Codes, *Format) { panic(unavailable) }

// DecodeColumns needs amd64.
func DecodeColumns(*Tile, *Codes, *Format) { panic(unavailable) }

// Multiply needs amd64.
func Multiply(_, _, _, _ *Register, _, _ *Tile, _, _ int) bool { panic(unavailable) }
