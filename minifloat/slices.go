package minifloat

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
)

// Pack appends the codes for src to dst as a GPU keeps them in memory: little
// endian, FP6 in the low bits of a byte, and FP4 two to a byte, low half first.
// An odd number of FP4 values is followed by a zero.
func (f Format) Pack(dst []byte, src []float32, mode Mode) []byte {
	r := f.rounder(mode)
	dst, out := extend(dst, (len(src)*f.Bits()+7)/8)
	switch f.Bits() {
	case 4:
		table := r.byteCodes()
		for i := range len(src) / 2 {
			out[i] = table.code(src[2*i]) | table.code(src[2*i+1])<<4
		}
		if len(src)%2 != 0 {
			out[len(out)-1] = table.code(src[len(src)-1])
		}
	case 8:
		table := r.byteCodes()
		out = out[:len(src)]
		for i, x := range src {
			out[i] = table.code(x)
		}
	case 16:
		r.pack16(out, src)
	default:
		for i, x := range src {
			binary.LittleEndian.PutUint32(out[4*i:], r.round(math.Float64bits(float64(x))))
		}
	}
	return dst
}

// Unpack appends the values of the codes in src, laid out as by Pack, to dst.
// Bytes at the end that do not make up a whole code are ignored.
func (f Format) Unpack(dst []float32, src []byte) []float32 {
	dst, out := extend(dst, len(src)*8/f.Bits())
	switch f.Bits() {
	case 4:
		values := f.values()[:1<<4]
		for i, pair := range src {
			out[2*i], out[2*i+1] = values[pair&0xf], values[pair>>4]
		}
	case 8:
		values, out := f.values()[:1<<8], out[:len(src)]
		for i, code := range src {
			out[i] = values[code]
		}
	case 16:
		values := f.values()[:1<<16]
		for i := range out {
			out[i] = values[binary.LittleEndian.Uint16(src[2*i:])]
		}
	default:
		for i := range out {
			out[i] = f.Float32(binary.LittleEndian.Uint32(src[4*i:]))
		}
	}
	return dst
}

// extend lengthens s by n elements, and also returns those.
func extend[T byte | float32](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}

var valueTables [formatCount]struct {
	once   sync.Once
	values []float32
}

// values returns the value of every code of a format of up to 16 bits.
func (f Format) values() []float32 {
	table := &valueTables[f]
	table.once.Do(func() {
		table.values = make([]float32, 1<<f.Bits())
		for code := range table.values {
			table.values[code] = f.Float32(uint32(code))
		}
	})
	return table.values
}

// stickyBits is how many low bits of a float32 a format of up to 8 bits only
// needs to know are not all zero. Above them are 3 bits to keep and 1 to round by.
const stickyBits = 19

// codeTable holds the code for every float32, with its sticky bits reduced to one.
type codeTable [1 << (32 - stickyBits + 1)]byte

func (t *codeTable) code(x float32) byte {
	// The floor and the ceiling add up to twice the floor, plus one if any sticky bit is set.
	bits := uint64(math.Float32bits(x))
	return t[(bits>>stickyBits+(bits+1<<stickyBits-1)>>stickyBits)%uint64(len(t))]
}

func (r *rounder) newCodeTable() *codeTable {
	table := new(codeTable)
	for i := range table {
		x := math.Float32frombits(uint32(i>>1<<stickyBits | i&1))
		table[i] = byte(r.round(math.Float64bits(float64(x))))
	}
	return table
}

// binadeTable is indexed by the sign and exponent of a float64.
type binadeTable [1 << (64 - mantissa64)]binade

func (r *rounder) newBinadeTable() *binadeTable {
	table := new(binadeTable)
	for i := range table {
		table[i] = r.binade(uint64(i) << mantissa64)
	}
	return table
}

func (r *rounder) pack16(out []byte, src []float32) {
	table, toEven := r.binades(), r.toEven
	for i, value := range src {
		var code uint32
		if x := math.Float64bits(float64(value)); isFinite(x) {
			code = table[x>>mantissa64].round(x, toEven)
		} else {
			code = r.roundSpecial(x)
		}
		binary.LittleEndian.PutUint16(out[2*i:2*i+2], uint16(code))
	}
}
