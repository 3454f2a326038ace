package coopmatrix

import (
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/isa/spirv"
)

// A coopInput is A or B, seen as words, which are quicker, and as elements, since the buffer may end within a word.
type coopInput struct{ words, elements spirv.ID }

func (k *coopKernel) input(binding uint32) coopInput {
	view := func(bits int) spirv.ID {
		return k.Decorate(k.StorageBuffer(0, binding, k.Uint(uint32(bits))), spirv.DecorationNonWritable.With())
	}
	return coopInput{view(32), view(k.Type.Bits())}
}

// stage has the workgroup copy a slab of a height×width matrix to workgroup memory: rows
// rows from top, each from the element start on. What lies outside the matrix becomes zeros.
func (k *coopKernel) stage(to spirv.ID, rows int, matrix coopInput, top, height, start, width spirv.ID) {
	words, size := k.Type.Bytes(k.depth())/4, k.n(k.Type.Bytes(1))
	rowBytes, firstByte := k.Mul(width, size), k.Mul(start, size)
	k.For(k.thread, k.n(rows*words), k.n(k.threads()), func(i spirv.ID) {
		row, column := k.Div(i, k.n(words)), k.Rem(i, k.n(words))
		sourceRow, sourceByte := k.Add(top, row), k.Add(firstByte, k.Mul(column, k.n(4)))
		word := k.Variable(k.n(0))
		k.If(k.And(k.Less(sourceRow, height), k.Less(sourceByte, rowBytes)), func() {
			k.fetch(word, matrix, k.Add(k.Mul(sourceRow, rowBytes), sourceByte), rowBytes, sourceByte)
		})
		staged := []spirv.ID{k.Load(word)}
		if k.staged != k.Type {
			staged = k.widen(staged[0])
		}
		first := k.Add(k.Mul(row, k.n(k.stride())), k.Mul(column, k.n(len(staged))))
		for j, value := range staged {
			k.Store(k.Element(to, k.Add(first, k.n(j))), value)
		}
	})
}

// fetch sets a variable to the four bytes at an offset into a buffer, with zeros for those past the end of their row.
func (k *coopKernel) fetch(word spirv.ID, matrix coopInput, offset, rowBytes, withinRow spirv.ID) {
	k.IfElse(k.Equal(k.Rem(rowBytes, k.n(4)), k.n(0)), func() {
		k.Store(word, k.Load(k.Element(matrix.words, k.Div(offset, k.n(4)))))
	}, func() {
		size := k.Type.Bytes(1)
		for at := 0; at < 4; at += size {
			k.If(k.Less(k.Add(withinRow, k.n(at)), rowBytes), func() {
				element := k.Load(k.Element(matrix.elements, k.Div(k.Add(offset, k.n(at)), k.n(size))))
				k.Store(word, k.Or(k.Load(word), k.Shl(k.Convert(k.Uint(32), element), k.n(8*at))))
			})
		}
	})
}

// widen returns a word of four FP8 as two words of f16. It is exact, since f16 has every value of both formats.
func (k *coopKernel) widen(word spirv.ID) []spirv.ID {
	four := k.Vector(k.Uint(32), 4)
	all := func(v int) spirv.ID { return k.Constant(four, float64(v)) }
	codes := k.And(k.Shr(k.Splat(four, word), k.Construct(four, k.n(0), k.n(8), k.n(16), k.n(24))), all(0xff))

	// An e5m2 is the upper byte of an f16.
	halves := k.Shl(codes, all(8))
	if k.Type == dtype.E4M3 {
		// The exponent's bias is 7 in e4m3, 15 in f16 and 127 in f32. A subnormal counts units of 2⁻⁹,
		// and converting that count to a float finds its leading bit.
		magnitude := k.And(codes, all(0x7f))
		normal := k.Add(k.Shl(magnitude, all(10-3)), all((15-7)<<10))
		count := k.Bitcast(four, k.Convert(k.Float(32), magnitude))
		subnormal := k.Sub(k.Shr(count, all(23-10)), all((127-15+9)<<10))
		bits := k.Select(k.Less(magnitude, all(1<<3)), subnormal, normal)
		bits = k.Select(k.Equal(magnitude, all(0)), all(0), bits)
		bits = k.Select(k.Equal(magnitude, all(0x7f)), all(0x7e00), bits) // NaN
		halves = k.Or(bits, k.And(halves, all(0x8000)))
	}
	pair := func(i uint32) spirv.ID { return k.Or(k.Extract(halves, i), k.Shl(k.Extract(halves, i+1), k.n(16))) }
	return []spirv.ID{pair(0), pair(2)}
}
