// Package ptxattention has what the PTX attention kernels share: their parameters, who sees which keys, the online softmax,
// and the slow way to redo a query for which f32 was not enough.
package ptxattention

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"

	"github.com/gpuisa/gpuisa/device"
	"github.com/gpuisa/gpuisa/dtype"
	"github.com/gpuisa/gpuisa/emit/ptxbuild"
	"github.com/gpuisa/gpuisa/emit/recipe/contract"
	"github.com/gpuisa/gpuisa/emit/recipe/internal/sm"
	"github.com/gpuisa/gpuisa/emit/recipe/parts"
	"github.com/gpuisa/gpuisa/isa/ptx"
	"github.com/gpuisa/gpuisa/tensor"
)

func init() { ptx.HelperPackage() }

// Family returns the family whose kernel write writes. It returns the rest of the Attention, whose arguments follow the shared ones.
func Family(name string, targets []ptx.Target, pages bool, write func(*Kernel) contract.Attention) contract.AttentionFamily {
	return contract.AttentionFamily{
		Offer: sm.Offer(name, targets, contract.AttentionTypes()...),
		Configs: func(c contract.AttentionConfig) ([]contract.AttentionConfig, error) {
			c, err := c.Filled()
			if c.Device.Target == "" {
				c.Target = cmp.Or(c.Target, ptx.SM90a) // The simulator then takes an H100's kernels.
			}
			gpu, unserved := sm.Choose(name, targets, c.Target, c.Device)
			if c.Target == 0 && gpu.Target == ptx.SM90a && c.Device.Target != ptx.SM90a.String() {
				unserved = fmt.Errorf("%w: %v is %s, and %s needs sm_90a", device.ErrUnsupported, c.Device, c.Device.Target, name)
			}
			if err = cmp.Or(err, unserved); err == nil && c.Paged && !pages {
				err = fmt.Errorf("%w: %s reads no pages", device.ErrUnsupported, name)
			}
			if c.Target = gpu.Target; err != nil {
				return nil, err
			}
			return []contract.AttentionConfig{c}, nil
		},
		Write: func(c contract.AttentionConfig) (_ *contract.Attention, err error) {
			k := newKernel(c, "attention_"+name)
			a := write(k)
			own := a.Launch
			a.Launch = func(plan *contract.Plan, p contract.AttentionProblem) device.Launch {
				launch := own(plan, p)
				launch.Args, launch.Dependent = append(k.args(plan, p), launch.Args...), c.Target.Has(ptx.SM90)
				return launch
			}
			if a.Kernel, err = k.Build(); err != nil {
				return nil, err
			}
			return &a, sm.For(c.Target, c.Device).CheckShared(c, a.Kernel.SharedBytes)
		},
	}
}

// A Kernel is an attention kernel while it is written. It must await the previous kernel before it touches global memory.
type Kernel struct {
	*ptxbuild.Function
	Config       contract.AttentionConfig
	Q, K, V, Out parts.Strided
	// Share is the heads for each KV head, as a U32. Scale is an F32 that turns a score into an exponent of 2.
	Share, Scale ptx.Operand

	// The addresses may each be 0.
	logSums, keyLengths, queryLengths, pages ptx.Operand
	logSumBytes                              [3]ptx.Operand
	room, before, after                      ptx.Operand
	tableBytes, pageBits, lastPage           ptx.Operand
}

func newKernel(c contract.AttentionConfig, name string) *Kernel {
	k := &Kernel{Function: ptxbuild.New(c.Target).Kernel(name), Config: c}
	k.FlushDenormals()
	heads := func(name string) parts.Strided {
		s := parts.NewStrided(k.Function, name, c.Type, 4)
		s.Columns = k.Var(ptx.U32, ptx.Imm(c.HeadSize))
		return s
	}
	k.Q, k.K, k.V, k.Out = heads("q"), heads("k"), heads("v"), heads("out")
	k.logSums = k.Pointer("log_sums")
	for i := range k.logSumBytes {
		k.logSumBytes[i] = k.Param(fmt.Sprint("log_sums_bytes", i), ptx.U64)
	}
	k.keyLengths, k.queryLengths = k.Pointer("key_lengths"), k.Pointer("query_lengths")
	k.room, k.before, k.after = k.Param("keys", ptx.U32), k.Param("before", ptx.S32), k.Param("after", ptx.S32)
	k.Share, k.Scale = k.Param("share", ptx.U32), k.Param("scale", ptx.F32)
	if c.Paged {
		k.pages, k.tableBytes = k.Pointer("pages"), k.Param("pages_row_bytes", ptx.U64)
		k.pageBits, k.lastPage = k.Param("page_bits", ptx.U32), k.Param("last_page", ptx.U32)
	}
	return k
}

func (k *Kernel) args(plan *contract.Plan, p contract.AttentionProblem) (args []device.Arg) {
	for _, v := range []tensor.View{p.Q, p.K, p.V, p.Out} {
		if v.Count() == 0 {
			v = p.Q // No key is read, and an empty view need not be aligned.
		}
		more, err := k.Q.Args(v)
		plan.Fail(err)
		args = append(args, more...)
	}
	wordBytes := func(v tensor.View, axis int) device.Arg { return device.U64(uint64(dtype.I32.Bytes(v.Stride(axis)))) }
	before, after := k.Config.Reach()
	args = append(args, p.LogSums.Buffer, wordBytes(p.LogSums, -3), wordBytes(p.LogSums, -2), wordBytes(p.LogSums, -1), p.KeyLengths.Buffer, p.QueryLengths.Buffer,
		U32(p.Size().Keys), device.S32(int32(before)), device.S32(int32(after)), U32(p.Size().Share()), device.F32(float32(math.Log2E*float64(k.Config.Scale))))
	if k.Config.Paged {
		args = append(args, p.Pages.Buffer, wordBytes(p.Pages, -2), U32(bits.TrailingZeros(uint(p.K.Extent(-2)))), U32(p.K.Extent(-4)-1))
	}
	return args
}

// U32 returns a count as an argument.
func U32(n int) device.Arg { return device.U32(uint32(n)) }

// Signed returns a U32 as an S32.
func (k *Kernel) Signed(x ptx.Operand) ptx.Operand { return k.Bitcast(ptx.S32, x) }

// Unsigned returns an S32 as a U32.
func (k *Kernel) Unsigned(x ptx.Operand) ptx.Operand { return k.Bitcast(ptx.U32, x) }

// Shape returns the shape of a tile of so many queries, keys or values.
func (k *Kernel) Shape(rows int) parts.Shape {
	return parts.Shape{Type: k.Config.Type, Rows: rows, Columns: k.Config.HeadSize}
}

// Pair returns the type of a register with two of the operands' elements.
func (k *Kernel) Pair() ptx.Type {
	if k.Config.Type == dtype.F16 {
		return ptx.F16x2
	}
	return ptx.BF16x2
}

// A Sequence is one of the batch. Its Number is a U32, and its lengths are S32s.
type Sequence struct{ Number, Queries, Keys ptx.Operand }

// Sequence reads a sequence's lengths.
func (k *Kernel) Sequence(number ptx.Operand) Sequence {
	length := func(lengths, extent ptx.Operand) ptx.Operand {
		n := k.Var(ptx.S32, k.Signed(extent))
		ptx.Ld{Space: ptx.Global, Type: ptx.S32, D: n, A: k.Index(lengths, number, 4)}.Emit(k.When(sm.Is(k.Function, lengths, 0).Not()))
		return k.Min(k.Max(n, ptx.Imm(0)), k.Signed(extent))
	}
	return Sequence{number, length(k.queryLengths, k.Q.Rows), length(k.keyLengths, k.room)}
}

// Sees returns the keys that a query sees, from first up to end. All are S32s.
func (k *Kernel) Sees(s Sequence, query ptx.Operand) (first, end ptx.Operand) {
	position := k.Add(query, k.Sub(s.Keys, s.Queries))
	return k.Max(k.Sub(position, k.before), ptx.Imm(0)), k.Min(k.Add(k.Add(position, k.after), ptx.Imm(1)), s.Keys)
}

// Span returns the keys that any of the queries from one to another sees. A query past the sequence's length sees none, and end is never negative.
func (k *Kernel) Span(s Sequence, from, last ptx.Operand) (first, end ptx.Operand) {
	first, _ = k.Sees(s, from)
	_, end = k.Sees(s, last)
	return first, k.Select(k.Compare(ptx.CmpLT, from, s.Queries), k.Max(end, ptx.Imm(0)), ptx.Imm(0))
}

// Page returns which of the matrices of K and V holds a key of a sequence: its page, or without pages the sequence's own.
func (k *Kernel) Page(s Sequence, key ptx.Operand) ptx.Operand {
	if !k.Config.Paged {
		return s.Number
	}
	table := k.Index(k.pages, k.Mul(k.Convert(ptx.U64, s.Number), k.tableBytes), 1)
	return k.Min(k.Load(ptx.Global, ptx.U32, k.Index(table, k.Shr(key, k.pageBits), 4)), k.lastPage)
}

// InPage returns a key's row in that matrix, as a U32.
func (k *Kernel) InPage(key ptx.Operand) ptx.Operand {
	if !k.Config.Paged {
		return k.Unsigned(key)
	}
	return k.And(k.Unsigned(key), k.Sub(k.K.Rows, ptx.Imm(1)))
}

// A Place is a query of a head, or the first of a tile. Head is a U32, and Query an S32.
type Place struct {
	Sequence
	Head, Query ptx.Operand
}

// Below returns the place so many queries further on, given as a U32.
func (k *Kernel) Below(p Place, queries ptx.Operand) Place {
	p.Query = k.Add(p.Query, k.Signed(queries))
	return p
}

// StoreLogSum writes a query's log sum where a predicate holds, if the problem asks for them.
func (k *Kernel) StoreLogSum(p Place, where ptx.Operand, logSum func() ptx.Operand) {
	k.If(k.And(where, sm.Is(k.Function, k.logSums, 0).Not()), func() {
		address := k.logSums
		for i, index := range []ptx.Operand{p.Number, p.Head, k.Unsigned(p.Query)} {
			address = k.Index(address, k.Mul(k.Convert(ptx.U64, index), k.logSumBytes[i]), 1)
		}
		k.Store(ptx.Global, address, logSum())
	})
}

// LogSum returns ln(sum·2^exponent).
func (k *Kernel) LogSum(sum, exponent ptx.Operand) ptx.Operand {
	return k.Mul(k.Add(exponent, k.Log2(sum)), ptx.ImmF32(math.Ln2))
}
